use crate::c::types::Type;
use crate::c::{Name, has_piece};
use crate::rules::prelude::*;

pub static RULE: Rule = Rule {
    id: "wrong-length",
    kinds: &[Kind::WrongSize, Kind::OffByOne],
    finds: "A length that disagrees with the string literal beside it, that belongs to another buffer, or that is \
        the whole buffer's where only a part is filled or left.",
    why: "Too little or too much is compared, copied or sent.",
    unless: "An abbreviation is meant to match, or the two buffers always have one length.",
    faulty: &[
        r#"int is_keytab(const char *name)
{
    return strncmp(name, "KEYTAB:", «6¦7») == 0;
}"#,
        r#"int is_login(const char *entry) { return strncmp(entry, "LOGIN=", «8¦6») == 0; }"#,
        r#"int is_home(const char *entry) { return strncmp(entry, "HOME=", strlen(«"LOGIN="¦"HOME="»)) == 0; }"#,
        "struct cert { char *subject, *issuer; int subject_len, issuer_len; };
void show(const char *text, int len);
void show_issuer(struct cert *cert) { show(cert->issuer, cert->«subject_len¦issuer_len»); }",
        "int is_valid(const char *text, size_t length);
int f(const char *name, const char *topic) { return is_valid(name, strlen(«topic¦name»)); }",
        "void send_all(int fd, const char *data, size_t size) { size_t done = 0; while (done < size) { long n = write(fd, data + done, size«¦ - done»); if (n < 0) return; done += n; } }",
        "void copy(int in, int out) { char block[512]; long n; while ((n = read(in, block, sizeof(block))) > 0) if (write(out, block, «sizeof(block)¦n») < 0) return; }",
        "struct s { char *name, *mail; };
void set(struct s *s, const char *text, size_t n) { memcpy(s->mail, text, n); s->«name¦mail»[n] = 0; }",
        r#"int is_cut(char *out, int size, int id) { return snprintf(out, size, "job-%d", id) «>¦>=» size; }"#,
        "int store(const char *data, size_t size);
int keep(const char *value, size_t value_len) { return store(value, «strlen(value)¦value_len»); }",
    ],
    correct: &[
        r#"int is_left(const char *word) { return strncmp(word, "left", 5) == 0; }"#,
        "int starts(const char *text, const char *prefix) { return strncmp(text, prefix, strlen(prefix)) == 0; }",
    ],
    checks: &[
        Check::Call(against_literal),
        Check::Expression(of_another_buffer),
        Check::Expression(whole_for_rest),
        Check::Expression(whole_for_filled),
        Check::Statement(ends_another),
        Check::Expression(truncation_test),
        Check::Expression(measured_again),
    ],
};

/// The string that a length is taken from, as in `strlen(s)` and `sizeof(s) - 1`, and what is added to its length.
fn measured<'a>(cx: &Context, length: &'a Expr) -> Option<(&'a Expr, i128)> {
    match &length.uncast().kind {
        ExprKind::SizeOf(_, Some(text)) => Some((text, 1)),
        ExprKind::Call(_, given) if cx.calls_library(length.uncast(), &["strlen"]) => Some((given.first()?, 0)),
        ExprKind::Binary("-", whole, less) => {
            measured(cx, whole).zip(less.constant).map(|((text, more), less)| (text, more - less))
        }
        _ => None,
    }
}

/// `strncmp(name, "KEYTAB:", 6)`
fn against_literal<'a>(cx: &Context<'a>, call: &'a Expr) -> Option<Flaw> {
    let (_, [first, second, count]) = call.call()? else { return None };
    let literal = [first, second].into_iter().find(|own| own.string().is_some() && own.is_exact)?;
    let text = literal.string().filter(|text| text.is_ascii() && !text.contains('\0') && count.is_exact)?;
    let (length, source) = (text.len() as i128, measured(cx, count));
    let given = match source {
        Some((other, more)) => other.string()?.len() as i128 + more,
        None => count.constant.filter(|_| count.is_written() && matches!(count.kind, ExprKind::Number))?,
    };
    // No whole word ends so, and the comparison of a prefix must stop before the terminator.
    let is_prefix = text.len() > 1 && text.ends_with(['=', ':', '_', '-', ' ', '.']) && !text.starts_with(['.', '-'])
        || cx.name_of(literal).is_some_and(|name| has_piece(name, &["prefix"]));
    let other = source.map(|own| own.0).filter(|other| other.string() != Some(text));
    let is_wrong = given > 0 && given < length || given > length && (is_prefix || other.is_some());
    if !is_wrong
        || !(cx.is_ordering(call) || call.call().is_some_and(|own| own.0.starts_with("strn") && own.0.contains("eq")))
        || cx.is_among_tests()
    {
        return None;
    }
    let repair = match (other, source) {
        (Some(other), _) => cx.replace(other.span, cx.code(literal.span)).filter(|_| other.is_exact),
        (_, Some(_)) => cx.replace(count.span, format!("strlen({})", cx.code(literal.span))),
        _ => cx.replace(count.span, length.to_string()),
    };
    let message = format!("{} has {length} characters, and this compares {given}", cx.quote(literal));
    let kind = if given.abs_diff(length) == 1 { Kind::OffByOne } else { Kind::WrongSize };
    Some(Flaw::new(count.span, POSSIBLE, message).kind(kind).guess(repair))
}

/// The name of a variable or a member, and what it is a member of.
fn named<'a>(cx: &Context, expr: &'a Expr) -> Option<(Name, Option<&'a Expr>)> {
    match &expr.uncast().kind {
        ExprKind::Variable(index) => Some((cx.function.variables[*index].name, None)),
        ExprKind::Member(_, whole, name) => Some((name, Some(whole))),
        _ => None,
    }
}

/// `show(cert->issuer, cert->subject_len)`, and `is_valid(name, strlen(topic))`
fn of_another_buffer<'a>(cx: &Context<'a>, call: &'a Expr) -> Option<Flaw> {
    let ExprKind::Call(callee, arguments) = &call.kind else { return None };
    let is_passed =
        |name: &str| arguments.iter().any(|own| own.any(&|part| named(cx, part).is_some_and(|own| own.0 == name)));
    let check = |(at, pair): (usize, &'a [Expr])| {
        let (buffer, length) = (pair[0].uncast(), pair[1].uncast());
        let (name, owner) = named(cx, buffer).filter(|_| buffer.ty.target().is_some() && length.is_written())?;
        let is_other_buffer =
            |own: &Expr| own.id != pair[0].id && own.ty.target().is_some_and(|own| own.is_char() || own.is_void());
        let (wrong, right, owns) = if let Some((text, 0)) = measured(cx, length).filter(|_| length.call().is_some()) {
            let parameter = callee.ty.signature().filter(|own| !own.is_variadic)?.parameters.get(at + 1)?;
            let (other, _) =
                named(cx, text).filter(|_| !arguments.iter().any(|own| own.uncast().same(text.uncast())))?;
            if !buffer.ty.target()?.is_char()
                || arguments.iter().any(is_other_buffer)
                || !parameter.name.contains("len")
                || other == name
            {
                return None;
            }
            (text, cx.code(buffer.span), other.to_owned())
        } else {
            let (measure, its_owner) = named(cx, length)?;
            let stem = ["_length", "length", "Length", "_len", "len", "Len", "_size", "size", "Size"]
                .iter()
                .find_map(|end| measure.strip_suffix(end))?;
            let own = format!("{name}{}", &measure[stem.len()..]);
            let (owner, _) = owner.zip(its_owner).filter(|(a, b)| a.same(b))?;
            let record = owner.ty.target().unwrap_or(&owner.ty).record(&cx.scope)?;
            let type_of = |wanted: &str| record.members.iter().find(|own| own.name == wanted).map(|own| &own.ty);
            if stem.is_empty()
                || stem == name
                || is_passed(stem)
                || is_passed(&own)
                || type_of(&own)?.target().is_some()
                || type_of(stem)?.target().is_none()
            {
                return None;
            }
            let code = cx.code(length.span);
            (length, format!("{}{own}", code.strip_suffix(measure)?), stem.to_owned())
        };
        let message = format!("this is the length of `{owns}`, and it is passed with {}", cx.quote(buffer));
        Some(Flaw::new(wrong.span, POSSIBLE, message).guess(cx.replace(wrong.span, right)))
    };
    arguments.windows(2).enumerate().find_map(check)
}

/// Each buffer of a call, with the argument that says how many bytes of it are used.
fn buffers<'a>(cx: &Context, call: &'a Expr) -> Vec<(&'a Expr, &'a Expr)> {
    let (ExprKind::Call(callee, given), Some(summary)) = (&call.kind, cx.summary(call)) else { return Vec::new() };
    let is_size = |at: &usize| {
        let parameter = callee.ty.signature().and_then(|own| own.parameters.get(*at));
        parameter.is_some_and(|own| {
            own.ty.is_integer() && ["len", "size", "bytes", "count"].iter().any(|word| own.name.contains(word))
        })
    };
    let sized = |at: usize| {
        let size = match summary.parameter(at).size[..] {
            [] => Some(at + 1).filter(is_size),
            ref factors => {
                factors.iter().copied().find(|&own| given.get(own).is_some_and(|own| own.constant != Some(1)))
            }
        };
        Some((given[at].uncast(), given.get(size?)?.uncast())).filter(|own| own.0.ty.target().is_some())
    };
    (0..given.len()).filter_map(sized).collect()
}

/// `write(fd, data + done, size)` while `done < size`, and `snprintf(line + used, sizeof(line), …)`
fn whole_for_rest<'a>(cx: &Context<'a>, call: &'a Expr) -> Option<Flaw> {
    let check = |(buffer, size): (&'a Expr, &'a Expr)| {
        let (ExprKind::Binary("+", start, done) | ExprKind::Index(start, done)) =
            &buffer.unary("&").unwrap_or(buffer).kind
        else {
            return None;
        };
        let is_offset = buffer.binary().is_some() || buffer.unary("&").is_some() && !buffer.ty.target()?.is_array();
        let is_bound = |owner: &Stmt| {
            let StmtKind::Loop(own) = &owner.kind else { return false };
            let is_limit = |test: &&Expr| matches!(test.binary(), Some(("<" | "!=", a, b)) if a.uncast().same(done) && b.uncast().same(size));
            own.condition.as_ref().is_some_and(|test| test.operands("&&").iter().any(is_limit))
                && !owner.changes(size)
                && owner.any(&|own| matches!(&own.kind, ExprKind::Assign("+=", target, _) if target.same(done)))
        };
        let is_whole =
            matches!(measured(cx, size), Some((array, 1)) if array.same(start.uncast()) && array.ty.is_array());
        let is_wrong = is_whole && cx.flow.range(done).high > 0 || cx.owners(cx.statement_of(call)).any(is_bound);
        (is_offset && !done.is_constant() && size.is_written() && is_wrong).then(|| {
            let message =
                format!("this is the size of the whole buffer, and {} of it are used already", cx.quote(done));
            let repair = cx.wrap(size, "", &format!(" - {}", cx.code(done.outer))).filter(|_| done.binary().is_none());
            Flaw::new(size.span, LIKELY, message).guess(repair)
        })
    };
    buffers(cx, call).into_iter().find_map(check)
}

/// `while ((n = read(in, block, sizeof(block))) > 0) write(out, block, sizeof(block));`
fn whole_for_filled<'a>(cx: &Context<'a>, read: &'a Expr) -> Option<Flaw> {
    let (name, _) = read.call().filter(|own| has_piece(own.0, &["read", "fread", "pread", "recv"]))?;
    let count = cx.receiver(read).filter(|own| own.ty.is_integer())?;
    let [(buffer, size)] = buffers(cx, read)[..] else { return None };
    let tests: Vec<_> = cx.uses(count.variable()?).filter(|used| used.span.start >= count.span.start).collect();
    // Nothing asks how many there were, but only whether there were any.
    let asks_any = |used: &&Expr| {
        let test = cx.user(used).and_then(|user| if user.assignment().is_some() { cx.user(user) } else { Some(user) });
        test.and_then(Expr::comparison).is_some_and(|own| matches!(own.2.constant, Some(0 | -1)))
            || test.is_none() && cx.is_store(used)
    };
    let waits_for_more = |used: &&Expr| {
        let test = cx.user(used).and_then(|user| if user.assignment().is_some() { cx.user(user) } else { Some(user) });
        matches!(test.and_then(Expr::comparison), Some((">" | "<=", ..)))
    };
    if !tests.iter().all(asks_any) || !tests.iter().any(waits_for_more) {
        return None;
    }
    let writes = |call: &&Expr| {
        call.span.start >= read.span.end
            && call.call().is_some_and(|own| has_piece(own.0, &["write", "fwrite", "send", "update"]))
    };
    let mut sent = cx.expressions.iter().copied().filter(writes).flat_map(|call| buffers(cx, call));
    let (_, whole) = sent.find(|own| own.0.same(buffer) && own.1.same(size) && own.1.is_exact)?;
    let message = format!("`{name}` has filled only {} bytes of {}", cx.quote(count), cx.quote(buffer));
    Some(Flaw::new(whole.span, POSSIBLE, message).since(read.span).guess(cx.replace(whole.span, cx.code(count.span))))
}

/// `memcpy(s->mail, text, n); s->name[n] = 0;`
fn ends_another<'a>(cx: &Context<'a>, statement: &'a Stmt) -> Option<Flaw> {
    let (target, _) =
        statement.expression()?.assignment().filter(|own| own.1.constant == Some(0) && own.0.ty.is_char())?;
    let ExprKind::Index(other, end) = &target.kind else { return None };
    let (before, after) = cx.neighbours(statement);
    let copy = before.last()?.expression()?.uncast();
    let (_, [to, from, count]) = copy.call().filter(|_| cx.calls_library(copy, &["memcpy", "strncpy"]))? else {
        return None;
    };
    let to = Some(to.uncast()).filter(|own| named(cx, own).is_some() && own.ty.target().is_some_and(Type::is_char))?;
    let is_meant = [to, from].iter().any(|own| own.mentions(other))
        || before.iter().rev().take(3).chain(after.iter().take(3)).any(|own| {
            own.any(&|part| {
                part.assignment().is_some_and(|(set, value)| {
                    matches!(&set.kind, ExprKind::Index(base, _) if base.same(to))
                        || value.mentions(other)
                        || value.mentions(to)
                }) || part.call().is_some_and(|(_, given)| {
                    own.span < statement.span && given.first().is_some_and(|own| own.same(other))
                })
            })
        });
    (end.same(count.uncast()) && named(cx, other).is_some() && other.is_written() && !is_meant).then(|| {
        let message =
            format!("line {} copies to {}, and this ends {}", cx.line(copy.span), cx.quote(to), cx.quote(other));
        Flaw::new(other.span, POSSIBLE, message).since(copy.span).guess(cx.replace(other.span, cx.code(to.span)))
    })
}

/// `snprintf(out, size, …) > size`
fn truncation_test<'a>(cx: &Context<'a>, test: &'a Expr) -> Option<Flaw> {
    let (operator @ (">" | "<="), length, bound) = test.binary()? else { return None };
    let length = length.uncast();
    let call = cx.flow.producer(length).or(length.call().map(|_| length))?;
    let (("snprintf" | "vsnprintf", [_, size, ..]) | ("strlcpy" | "strlcat", [_, _, size])) = call.call()? else {
        return None;
    };
    (size.uncast().same(bound.uncast()) && size.constant != Some(0) && bound.binary().is_none()).then(|| {
        let message = format!("the text is also cut when {} returns exactly {}", cx.callee(call), cx.quote(size));
        let repair = cx.replace_operator(test, if operator == ">" { ">=" } else { "<" });
        Flaw::new(test.operator, POSSIBLE, message).kind(Kind::OffByOne).guess(repair)
    })
}

/// `store(value, strlen(value))`, where nothing reads the parameter `value_len`
fn measured_again<'a>(cx: &Context<'a>, call: &'a Expr) -> Option<Flaw> {
    let ("strlen", [text]) = call.call()? else { return None };
    let (index, variables) = (text.variable()?, &cx.function.variables);
    let length = variables.get(index + 1).filter(|own| own.is_parameter && own.ty.is_integer())?;
    let rest = length.name.strip_prefix(variables[index].name)?;
    (has_piece(rest, &["len", "length", "size"]) && cx.uses(index + 1).next().is_none() && cx.is_in_sight(index + 1))
        .then(|| {
            let message = format!(
                "{} comes with `{}`, which nothing reads, and may have no terminator",
                cx.quote(text),
                length.name
            );
            Flaw::new(call.span, POSSIBLE, message).guess(cx.replace(call.span, length.name))
        })
}
