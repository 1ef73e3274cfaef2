//! Sizes and indices that fit their buffers.

use super::Proposal;
use super::site::Site;
use crate::analysis::{Harm, Hazard};
use crate::c::Span;
use crate::c::ast::{Expr, ExprKind, StmtKind};
use crate::c::types::{Length, Type, TypeKind};

/// The `sizeof` of an array that a call writes into.
fn size_of(site: &Site, buffer: &Expr) -> Option<String> {
    let buffer = buffer.uncast();
    let is_parameter = buffer.variable().is_some_and(|index| site.cx.function.variables[index].is_parameter);
    let is_sized = matches!(buffer.ty.kind, TypeKind::Array(_, Length::Fixed(2..) | Length::Named(..)));
    (is_sized && buffer.is_place() && !is_parameter && !buffer.has_effects())
        .then(|| format!("sizeof({})", site.code(buffer)))
}

pub fn fit(site: &Site) -> Vec<Proposal> {
    let hazard = site.hazard();
    let of_hazard = [hazard.and_then(|own| enlarge(site, own)), hazard.and_then(|own| lower_index(site, own))];
    of_hazard.into_iter().chain([bound_call(site), bound_print(site)]).flatten().collect()
}

/// A literal, or one more item than was counted, needs a larger array.
fn enlarge(site: &Site, hazard: &Hazard) -> Option<Proposal> {
    let (cx, source) = (site.cx, site.source);
    let (buffer, by) = match (hazard.harm, &hazard.user.kind) {
        (Harm::StringOverrun(by), _) => (hazard.subject.uncast(), by),
        (Harm::Overrun(1), ExprKind::Index(buffer, index)) if index.constant.is_some() => {
            let is_before = |own: &&Expr| matches!(&own.kind, ExprKind::Index(other, at) if other.same(buffer) && at.constant.map(|at| at + 1) == index.constant);
            let is_stored =
                |own: &&&Expr| cx.user(own).and_then(Expr::assignment).is_some_and(|store| store.0.id == own.id);
            cx.expressions.iter().filter(is_stored).any(is_before).then_some((&**buffer, 1))?
        }
        _ => return None,
    };
    let name = source.tokens_in(site.declarator(buffer.variable()?)?.span.range()).start;
    let length = source.number(name + 2).filter(|_| source.word(name + 1) == "[" && source.word(name + 3) == "]")?;
    let part = (Span::of(source.span(name + 2)), (i128::from(length) + by).to_string());
    Proposal::verbatim(site, vec![part], format!("this makes room in {}", cx.quote(buffer)))
}

/// A loop's bound that is a larger number than its array's length, or an index that is that length.
fn lower_index(site: &Site, hazard: &Hazard) -> Option<Proposal> {
    let (Harm::Overrun(by), ExprKind::Index(buffer, index)) = (hazard.harm, &hazard.user.kind) else { return None };
    let reason = format!("this keeps within {}", site.cx.quote(buffer));
    let number = match hazard.cause {
        Some(test) if matches!(site.cx.statement_of(test).kind, StmtKind::Loop(_)) && index.variable().is_some() => {
            test.comparison().filter(|own| own.0.starts_with('<') && by > 1)?.2
        }
        None if by == 1 => &**index,
        _ => return None,
    };
    let value = number.constant.filter(|_| matches!(number.kind, ExprKind::Number) && number.is_written())?;
    Proposal::verbatim(site, vec![(number.span, (value - by).to_string())], reason)
}

/// A size that says how much room there is. A size that says how much to copy is left, since less would lose data.
fn bound_call(site: &Site) -> Option<Proposal> {
    let (_, name, given) = site.call_of(&[
        "memset",
        "bzero",
        "fgets",
        "snprintf",
        "vsnprintf",
        "strncpy",
        "strncat",
        "read",
        "recv",
        "strftime",
    ])?;
    let (buffer, size) = match (name, given) {
        ("read" | "recv", [_, buffer, size, ..]) | ("memset" | "strncpy" | "strncat", [buffer, _, size]) => {
            (buffer, size)
        }
        (_, [buffer, size, ..]) => (buffer, size),
        _ => return None,
    };
    let room = size_of(site, buffer).filter(|_| size.is_constant() || name == "strncat" && !size.mentions(buffer))?;
    let room = match name {
        "strncat" => format!("{room} - strlen({}) - 1", site.code(buffer)),
        _ if size.constant? <= buffer.uncast().ty.size()? => return None,
        "strncpy" => return terminate(site),
        _ => room,
    };
    Proposal::verbatim(site, vec![(size.span, room)], format!("this keeps within {}", site.cx.quote(buffer)))
}

/// `snprintf` for `sprintf`, `strcpy` and the like, where nothing uses their result.
fn bound_print(site: &Site) -> Option<Proposal> {
    let (call, name, [buffer, rest @ ..]) = site.call_of(&["sprintf", "vsprintf", "strcpy"])? else { return None };
    let room = size_of(site, buffer)
        .filter(|_| site.statement(call).is_some() && !rest.iter().any(|own| own.mentions(buffer)))?;
    let (callee, format) = match name {
        "strcpy"
            if rest.first()?.string().is_none() && site.has_header("stdio.h", &["printf", "fprintf", "snprintf"]) =>
        {
            ("snprintf", ", \"%s\"")
        }
        "sprintf" => ("snprintf", ""),
        "vsprintf" => ("vsnprintf", ""),
        _ => return None,
    };
    let parts =
        vec![(call.children().next()?.span, callee.into()), (buffer.outer.after(), format!(", {room}{format}"))];
    Proposal::verbatim(site, parts, format!("this cuts the text to fit {}", site.cx.quote(buffer)))
}

pub fn terminate(site: &Site) -> Option<Proposal> {
    let (call, _, [buffer, _, size]) = site.call_of(&["strncpy"])? else { return None };
    let (cx, statement, room) = (site.cx, site.statement(call)?, size_of(site, buffer)?);
    let ends = |own: &Expr| {
        own.assignment().is_some_and(|(to, from)| {
            from.constant == Some(0) && matches!(&to.kind, ExprKind::Index(own, _) if own.same(buffer))
        })
    };
    let mut text = format!("{} {room} - 1);", cx.code(statement.span.before().to(size.outer.before())));
    if !cx.neighbours(statement).1.first().is_some_and(|next| next.any(&ends)) {
        text += &format!("{}[{room} - 1] = '\\0';", site.code(buffer));
    }
    let is_new = site.code(size) != format!("{room} - 1");
    is_new.then(|| {
        Proposal::rewrite(vec![site.replacing(statement, text)], format!("this terminates {}", cx.quote(buffer)))
    })
}

/// `memmove` for `memcpy`, and `sprintf(line, "%s…", line)` as an append.
pub fn separate(site: &Site) -> Option<Proposal> {
    let (call, name, given) = site.call_of(&["memcpy", "sprintf"])?;
    if name == "memcpy" {
        return Proposal::verbatim(
            site,
            vec![(call.children().next()?.span, "memmove".into())],
            "this allows the two to overlap",
        );
    }
    let [buffer, format, first, rest @ ..] = given else { return None };
    let appends =
        site.code(format).starts_with("\"%s") && first.same(buffer) && !rest.iter().any(|own| own.mentions(buffer));
    let parts = vec![
        (buffer.outer.after(), format!(" + strlen({})", site.code(buffer))),
        (Span { start: format.span.start + 1, end: format.span.start + 3 }, String::new()),
        (format.outer.after().to(first.outer), String::new()),
    ];
    let is_safe =
        appends && buffer.is_place() && !buffer.has_effects() && site.statement(call).is_some() && site.has_strings();
    Proposal::verbatim(site, parts, "this appends, and does not read what it writes").filter(|_| is_safe)
}

/// `a[i] && i < n`
pub fn test_first(site: &Site) -> Option<Proposal> {
    site.expressions().find_map(|chain| {
        let (operator @ ("&&" | "||"), left, bound) = chain.binary()? else { return None };
        let access = *left.operands(operator).last()?;
        let indexes = |own: &Expr| matches!(&own.kind, ExprKind::Index(_, index) if bound.comparison().is_some_and(|own| own.1.same(index)));
        let repair = site.cx.swap(access, bound).filter(|_| access.any(&indexes) && !access.has_effects() && !bound.has_effects())?;
        Some(Proposal { repair, reason: "this tests the index before it is used".into() })
    })
}

/// `memset(p, 0, sizeof(p))`, where `p` points to one struct.
pub fn measure_target(site: &Site) -> Option<Proposal> {
    let pointer = site.expressions().find_map(|own| match &own.kind {
        ExprKind::SizeOf(_, Some(pointer))
            if pointer.ty.is_pointer() && pointer.ty.target().is_some_and(Type::is_record) =>
        {
            Some(pointer)
        }
        _ => None,
    })?;
    let is_plain = pointer.is_written() && pointer.is_place();
    Proposal::verbatim(site, vec![(pointer.span.before(), "*".into())], "this measures what the pointer points to")
        .filter(|_| is_plain)
}

/// `items = malloc(count * sizeof(other))`. The new size is that of what is stored, and is not known to be smaller.
pub fn measure_item(site: &Site) -> Option<Proposal> {
    let (call, ..) = site.call_of(&["malloc", "calloc", "realloc"])?;
    let target = site.cx.receiver(call).filter(|own| own.is_exact && !own.has_effects())?;
    let item = target.ty.target().filter(|own| !own.is_void() && !own.is_char())?;
    let mut sizes =
        site.expressions().filter(|own| call.span.contains(own.span) && matches!(own.kind, ExprKind::SizeOf(..)));
    let size = sizes.next().filter(|own| own.is_written() && sizes.next().is_none())?;
    let ExprKind::SizeOf(old, _) = &size.kind else { return None };
    let is_no_smaller = old.is_pointer() && item.is_record()
        || old.size().zip(item.size()).is_some_and(|(old, new)| old <= new && old > 1);
    let part = (size.span, format!("sizeof(*{})", site.code(target)));
    Proposal::verbatim(site, vec![part], "this measures what is stored there").filter(|_| is_no_smaller)
}
