use crate::c::types::Type;
use crate::rules::prelude::*;

pub static RULE: Rule = Rule {
    id: "wrong-size",
    kinds: &[Kind::WrongSize],
    finds: "A `sizeof` that measures a pointer, or another type, where the size of a buffer or an allocation is \
        wanted.",
    why: "Too few bytes are cleared, copied or allocated, or too many.",
    unless: "The buffer really holds a pointer, or one struct starts with the other.",
    faulty: &[
        "struct job { long id; char name[32]; };
void clear(struct job *job)
{
    memset(job, 0, sizeof(«¦*»job));
}",
        "struct job { long id; char name[32]; };
struct job *make(void) { struct job *job = malloc(sizeof(«¦*»job)); return job; }",
        "struct a { int x; }; struct b { int x, y; };
struct b *make(void) { struct b *b = calloc(1, sizeof(«struct a¦*b»)); return b; }",
        r#"void name(char *out, «¦size_t size, »int n) { snprintf(out, «sizeof(out)¦size», "%d", n); }"#,
        "long fill(int fd) { char line[80]; return read(fd, line, sizeof(«line - 1)¦line) - 1»); }",
        "void ask(char *answer, size_t size);
void f(const char *question) { char line[80]; ask(line, sizeof(«question¦line»)); }",
        "int sum(void) { int all[4] = {1, 2, 3, 4}, s = 0; for (int i = 0; i < sizeof(all)«¦ / sizeof(all[0])»; i++) s += all[i]; return s; }",
        "int split(char *line, char **fields, size_t count);
int f(char *line) { char *fields[8]; return split(line, fields, sizeof(fields)«¦ / sizeof(fields[0])»); }",
        "struct head { long id, size; };
int is_whole(struct head *head, long got) { return got == sizeof(«¦*»head); }",
    ],
    correct: &[
        "void copy(char **to, char **from, int n) { memcpy(to, from, n * sizeof(*to)); }",
        "long send_pointer(int fd, void *p) { return write(fd, &p, sizeof(p)); }",
    ],
    checks: &[
        Check::Call(size_of_buffer),
        Check::Call(size_of_allocation),
        Check::Expression(arithmetic_inside),
        Check::Expression(size_of_another),
        Check::Expression(bytes_as_count),
        Check::Expression(pointer_in_sum),
    ],
};

/// The `sizeof` that a size is, or is a multiple of.
fn measure(size: &Expr) -> Option<(&Expr, &Type, Option<&Expr>)> {
    match &size.uncast().kind {
        ExprKind::SizeOf(ty, operand) => Some((size.uncast(), ty, operand.as_deref())),
        ExprKind::Binary("*", a, b) => measure(a).xor(measure(b)),
        ExprKind::Binary("-", a, b) if b.constant.is_some() => measure(a),
        _ => None,
    }
}

/// `memset(p, 0, sizeof(p))`, and `memset(&a, 0, sizeof(b))`
fn size_of_buffer<'a>(cx: &Context<'a>, call: &'a Expr) -> Option<Flaw> {
    let (_, arguments) = call.call().filter(|(_, given)| given.iter().any(|own| measure(own).is_some()))?;
    let (summary, mut buffers) = (cx.summary(call)?, Vec::new());
    for (index, buffer) in arguments.iter().enumerate() {
        let stated = summary.parameter(index).size.iter().filter_map(|&factor| arguments.get(factor));
        // A function that we cannot see into mostly takes a buffer's size straight after it.
        let next = arguments.get(index + 1).filter(|size| {
            summary.source != Source::Library
                && measure(size).is_some_and(|(.., operand)| operand.is_some_and(|own| own.same(buffer.uncast())))
        });
        buffers.extend(stated.chain(next).filter_map(measure).map(|size| (buffer.uncast(), size)));
    }
    let (_, (sizeof, measured, operand)) = *buffers.first().filter(|(_, (sizeof, ..))| sizeof.is_written())?;
    let confidence = if summary.source == Source::Library { CERTAIN } else { LIKELY };
    let holds_pointers = buffers.iter().any(|(buffer, _)| {
        buffer.ty.target().is_none_or(|target| target.is_pointer() || target.is_unknown() && target.alias.is_none())
    });
    if let Some(pointer) = operand
        .filter(|own| measured.is_pointer() && !holds_pointers && buffers.iter().any(|(buffer, _)| buffer.same(own)))
    {
        let is_whole = pointer.ty.target().is_some_and(|target| target.is_record() || target.is_unknown());
        let repair = match pointer.unary("&") {
            Some(_) => cx.replace_operator(pointer, ""),
            None => cx
                .wrap(pointer, "*", "")
                .and(cx.replace(pointer.span.before(), "*"))
                .filter(|_| pointer.ty.target().is_some_and(|target| !target.is_char() && !target.is_void())),
        };
        let flaw = Flaw::new(
            pointer.span,
            confidence,
            format!("this is the size of a pointer, not of what {} points to", cx.quote(pointer)),
        );
        return Some(flaw.repair(
            repair,
            confidence == CERTAIN && (is_whole && pointer.ty.target()?.is_record() || pointer.unary("&").is_some()),
        ));
    }
    let [(buffer, _)] = buffers[..] else { return None };
    let target = buffer
        .ty
        .target()
        .filter(|target| target.is_record() && measured.is_record() && target.same(measured) == Some(false))?;
    let object = buffer.unary("&").filter(|_| {
        cx.calls_library(call, &["memset", "bzero"])
            && !starts_with(cx, measured, target)
            && !starts_with(cx, target, measured)
    })?;
    let message = format!(
        "this is the size of `{}`, and {} is a `{}`",
        measured.spelling()?,
        cx.quote(object),
        target.spelling()?
    );
    Some(
        Flaw::new(sizeof.span, LIKELY, message)
            .guess(cx.replace(sizeof.span, format!("sizeof({})", cx.code(object.span)))),
    )
}

/// Whether one struct holds the other at its start, as a subclass does, or is a union.
fn starts_with(cx: &Context, whole: &Type, part: &Type) -> bool {
    whole.record(&cx.scope).is_none_or(|record| {
        let first = record.members.first().map(|first| &first.ty);
        record.is_union
            || first.is_none_or(|first| {
                first.same(part) != Some(false) || first.is_record() && starts_with(cx, first, part)
            })
    })
}

/// `p = malloc(sizeof(p))`
fn size_of_allocation<'a>(cx: &Context<'a>, call: &'a Expr) -> Option<Flaw> {
    let (_, arguments) = call.call().filter(|(_, given)| given.iter().any(|own| measure(own).is_some()))?;
    let (summary, receiver) = (cx.summary(call)?, cx.receiver(call).filter(|own| own.is_exact)?);
    let mut sizes: Vec<_> = summary.size.iter().filter_map(|&index| measure(arguments.get(index)?)).collect();
    // A call that gets the size of the pointer which it sets is an allocation, whatever its body shows.
    let is_of_receiver = |size: &(_, _, Option<&Expr>)| size.2.is_some_and(|own| own.same(receiver));
    sizes.extend(arguments.iter().filter_map(measure).find(is_of_receiver).filter(|_| summary.size.is_empty()));
    let [(sizeof, measured, operand)] = sizes[..] else { return None };
    let wanted = receiver
        .ty
        .target()
        .filter(|own| sizeof.is_written() && own.same(measured) == Some(false) && !own.is_char() && !own.is_void())?;
    let (confidence, is_short) = match (wanted.size(), measured.size()) {
        (Some(wanted), Some(measured)) => (CERTAIN, measured < wanted),
        _ if wanted.record(&cx.scope).is_some() && measured.is_pointer() => (CERTAIN, true),
        _ if wanted.record(&cx.scope).is_some() && measured.is_record() => (LIKELY, !starts_with(cx, measured, wanted)),
        _ => return None,
    };
    let is_itself = operand.filter(|own| own.same(receiver));
    let repair = is_itself.map_or_else(
        || cx.replace(sizeof.span, format!("sizeof(*{})", cx.code(receiver.span))),
        |own| cx.replace(own.span.before(), "*"),
    );
    let message = format!(
        "this is the size of `{}`, and {} points to `{}`",
        measured.spelling()?,
        cx.quote(receiver),
        wanted.spelling()?
    );
    let is_bytes = measured.is_char();
    (is_short && !is_bytes).then(|| {
        Flaw::new(is_itself.map_or(sizeof.span, |own| own.span), confidence, message)
            .cwe(131)
            .repair(repair, is_itself.is_some())
    })
}

/// `sizeof(buffer - 1)`
fn arithmetic_inside<'a>(cx: &Context<'a>, expr: &'a Expr) -> Option<Flaw> {
    let ExprKind::SizeOf(_, Some(operand)) = &expr.kind else { return None };
    let ("+" | "-", array, number) = operand.binary().filter(|_| operand.is_written())? else { return None };
    (array.ty.is_array() && number.is_constant()).then(|| {
        let rest = crate::c::Span { start: array.outer.end, end: operand.outer.end };
        let repair = cx.replace(rest, [b")", &cx.text[rest.start as usize..operand.span.end as usize]].concat());
        Flaw::new(
            operand.operator,
            CERTAIN,
            format!("{} is a pointer, so this is the size of a pointer", cx.quote(operand)),
        )
        .repair(repair, true)
    })
}

/// `ask(line, sizeof(question))`
fn size_of_another<'a>(cx: &Context<'a>, call: &'a Expr) -> Option<Flaw> {
    let ExprKind::Call(_, arguments) = &call.kind else { return None };
    let check = |(at, pair): (usize, &'a [Expr])| {
        let (buffer, (sizeof, measured, other)) =
            (pair[0].uncast(), measure(&pair[1]).filter(|_| pair[1].binary().is_none_or(|own| own.0 == "-"))?);
        let is_object =
            |own: &&Expr| matches!(own.kind, ExprKind::Variable(_) | ExprKind::Member(..)) && own.is_written();
        let other =
            other.filter(|own| is_object(own) && sizeof.is_written() && is_object(&buffer) && buffer.ty.is_array())?;
        let is_passed = arguments.iter().any(|own| own.id != pair[1].id && own.mentions(other));
        // The array may be the source, and the size that of a destination which is reached in another way.
        let is_source = arguments[..at]
            .iter()
            .any(|own| own.ty.is_unknown() || own.ty.target().is_some_and(|own| own.is_void() || own.is_number()));
        let is_bytes = |ty: &Type| ty.target().is_some_and(Type::is_char);
        // A smaller array may have been copied into it.
        let is_part = measured.is_array() && measured.size().zip(buffer.ty.size()).is_some_and(|(a, b)| a < b);
        if is_part
            || is_passed && measured.is_array()
            || is_source
            || other.same(buffer)
            || !is_bytes(measured)
            || !is_bytes(&buffer.ty)
        {
            return None;
        }
        let message = format!("this is the size of {}, and it is passed with {}", cx.quote(other), cx.quote(buffer));
        Some(Flaw::new(other.span, POSSIBLE, message).guess(cx.replace(other.span, cx.code(buffer.span))))
    };
    arguments.windows(2).enumerate().find_map(check)
}

/// `i < sizeof(all)` before `all[i]`, and `split(line, fields, sizeof(fields))`
fn bytes_as_count<'a>(cx: &Context<'a>, sizeof: &'a Expr) -> Option<Flaw> {
    let ExprKind::SizeOf(measured, Some(array)) = &sizeof.kind else { return None };
    let element = measured.target().filter(|own| {
        measured.is_array() && array.is_exact && (own.size().is_some_and(|size| size > 1) || own.is_record())
    })?;
    let user = cx.user(sizeof)?;
    let (confidence, counts) = match (&user.kind, user.comparison()) {
        (_, Some(("<" | "<=" | ">=" | ">", index, _))) if index.is_place() => {
            let is_element = |own: &Expr| matches!(&own.kind, ExprKind::Index(base, at) if base.same(array) && at.changed().unwrap_or(at).same(index));
            let statement = cx.statement_of(user);
            (statement.any(&is_element) || cx.neighbours(statement).1.iter().take(2).any(|next| next.any(&is_element)))
                .then_some((CERTAIN, format!("{} counts its elements", cx.quote(index))))?
        }
        (ExprKind::Call(callee, given), _) => {
            let at = given
                .iter()
                .position(|own| own.uncast().id == sizeof.id)?
                .checked_sub(1)
                .filter(|&at| given[at].same(array))?;
            let [items, count] = callee.ty.signature()?.parameters.get(at..at + 2)? else { return None };
            let is_count = element.is_pointer()
                || crate::c::has_piece(count.name, &["count", "n", "num", "nr", "nmemb", "cnt", "nfds"])
                    && !count.name.contains("byte");
            (is_count && items.ty.target()?.same(element) == Some(true))
                .then_some((POSSIBLE, format!("{} counts its elements", cx.callee(user))))?
        }
        _ => return None,
    };
    let message = format!("this is the size of {} in bytes, and {counts}", cx.quote(array));
    Some(Flaw::new(sizeof.span, confidence, message).repair(
        cx.wrap(sizeof, "", &format!(" / sizeof({}[0])", cx.code(array.span))),
        confidence == CERTAIN && matches!(cx.parent(sizeof), Parent::Expr(own) if own.id == user.id),
    ))
}

/// `got == sizeof(head)` and `left -= sizeof(head)`, where `head` is a pointer
fn pointer_in_sum<'a>(cx: &Context<'a>, sizeof: &'a Expr) -> Option<Flaw> {
    let ExprKind::SizeOf(measured, Some(pointer)) = &sizeof.kind else { return None };
    let target = measured.target().filter(|own| measured.is_pointer() && (own.is_record() || own.is_number()))?;
    pointer.variable().filter(|_| pointer.is_written() && sizeof.origin == crate::c::Origin::Code)?;
    let user = cx.user(sizeof)?;
    let (ExprKind::Binary("+" | "-" | "==" | "!=" | "<" | "<=" | ">" | ">=", a, b)
    | ExprKind::Assign("+=" | "-=", a, b)) = &user.kind
    else {
        return None;
    };
    // A pointer is itself written or read through its address.
    let is_moved = cx.expressions.iter().any(|own| {
        own.unary("&").is_some_and(|own| own.same(pointer))
            && cx
                .user(own)
                .and_then(Expr::call)
                .is_some_and(|(_, given)| given.iter().any(|own| measure(own).is_some()))
    });
    if is_moved || user.comparison().is_some() && a.is_constant() && b.is_constant() {
        return None;
    }
    let message = format!("this is the size of a pointer, not of what {} points to", cx.quote(pointer));
    Some(
        Flaw::new(pointer.span, POSSIBLE, message)
            .guess(cx.replace(pointer.span.before(), "*").filter(|_| !target.is_char())),
    )
}
