use crate::c::types::{Rank, Type, TypeKind};
use crate::rules::prelude::*;

pub static RULE: Rule = Rule {
    id: "lossy-conversion",
    kinds: &[Kind::TypeMismatch, Kind::Overflow, Kind::WrongCall],
    finds: "A value that its type changes: an error code as a `bool`, a constant that does not fit, a quotient of \
        integers kept as a floating-point number, and a member of one width swapped as another.",
    why: "The failure becomes `true`, or bits or the fraction are lost.",
    unless: "The loss is meant. A cast says so.",
    faulty: &[
        "bool send_all(int fd)
{
    if (fd < 0)
        return «-1¦false»;
    return true;
}",
        "void wait_long(void (*pause)(int)) { «unsigned char¦unsigned» delay = 1000; pause(delay); }",
        "int next(void) { «short¦int» most = 32767, after = most + 1; return after; }",
        "double mean(int sum, int count) { double result = «¦(double)»sum / count; return result; }",
        "struct header { uint32_t length; };
unsigned length_of(struct header *header) { return «ntohs¦ntohl»(header->length); }",
    ],
    correct: &[
        "unsigned char all(void) { unsigned char mask = ~0; return mask; }",
        "double half(int width) { double middle = width / 2; return middle; }",
        "int port_of(int port) { return htons(port); }",
    ],
    checks: &[Check::Statement(returned), Check::Expression(assigned), Check::Expression(byte_order)],
};

/// Whether it is under a test of a constant, such as `sizeof(long) > 4`.
fn is_for_other_builds(cx: &Context, value: &Expr) -> bool {
    cx.owners(cx.statement_of(value)).any(|own| matches!(&own.kind, StmtKind::If(test, ..) if test.is_constant()))
}

fn conversion(cx: &Context, value: &Expr, ty: &Type) -> Option<Flaw> {
    if !value.is_exact || is_for_other_builds(cx, value) || matches!(value.kind, ExprKind::Cast(_)) {
        return None;
    }
    if ty.is_bool() && value.unary("-").is_some_and(Expr::is_constant) && value.is_written() {
        let message = format!("{} becomes `true`, since the type is `bool`", cx.quote(value));
        return Some(Flaw::new(value.span, LIKELY, message).guess(cx.replace(value.span, "false")));
    }
    if let (TypeKind::Integer(rank @ (Rank::Char | Rank::Short | Rank::Int), _), Some(number)) =
        (&ty.kind, value.constant)
    {
        let is_plain = matches!(value.kind, ExprKind::Number) || value.binary().is_some_and(|own| own.0 == "*");
        return (is_plain && number >> (8 * rank.bytes()) > 0 && !(number + 1).unsigned_abs().is_power_of_two()).then(
            || {
                let message = format!(
                    "{number} does not fit `{}`, and becomes {}",
                    ty.spelling().unwrap_or_default(),
                    ty.wrap(number)
                );
                Flaw::new(value.span, LIKELY, message).kind(Kind::Overflow)
            },
        );
    }
    if let Some(flaw) = known_overflow(cx, value, ty) {
        return Some(flaw);
    }
    let quotient = match value.binary()? {
        ("*", a, b) if b.ty.is_real() || b.constant == Some(100) => a,
        _ => value,
    };
    let ("/", dividend, divisor) = quotient.binary().filter(|_| quotient.is_written() && quotient.ty.is_integer())?
    else {
        return None;
    };
    // Whole pixels and whole units are often meant.
    let is_fraction = divisor.constant.is_none() || dividend.constant.zip(divisor.constant).is_some_and(|(a, b)| a < b);
    (ty.is_real() && is_fraction && !divisor.is_constant() == divisor.constant.is_none()).then(|| {
        let message = format!(
            "both sides are integers, so the fraction is lost before the result becomes `{}`",
            ty.spelling().unwrap_or_default()
        );
        Flaw::new(quotient.operator, POSSIBLE, message)
            .guess(cx.wrap(dividend, "(double)", "").filter(|_| dividend.is_place()))
    })
}

/// `short most = 32767; short next = most + 1;`
fn known_overflow(cx: &Context, value: &Expr, ty: &Type) -> Option<Flaw> {
    let TypeKind::Integer(rank @ (Rank::Char | Rank::Short | Rank::Int), _) = ty.kind else { return None };
    let (number, half) = (cx.flow.range(value).single().filter(|_| !ty.is_unsigned())?, 1 << (8 * rank.bytes() - 1));
    // A byte or a word of bits may be meant to set the sign.
    let most = match value.binary() {
        Some(("+" | "-" | "*", first, _)) if first.ty.same(ty) == Some(true) && rank < Rank::Int => half,
        None if value.variable().is_some() => 2 * half,
        _ => return None,
    };
    let message = format!("{} is {number} here, which does not fit `{}`", cx.quote(value), ty.spelling()?);
    (!(-half..most).contains(&number)).then(|| Flaw::new(value.span, LIKELY, message).kind(Kind::Overflow))
}

fn returned<'a>(cx: &Context<'a>, statement: &'a Stmt) -> Option<Flaw> {
    let StmtKind::Return(Some(value)) = &statement.kind else { return None };
    conversion(cx, value, &cx.function.signature.result)
}

fn assigned<'a>(cx: &Context<'a>, expr: &'a Expr) -> Option<Flaw> {
    let (target, value) = expr.assignment()?;
    conversion(cx, value, &target.ty)
}

/// `ntohs(header->length)` of 32 bits, and `header->kind = htonl(kind)` of 16
fn byte_order<'a>(cx: &Context<'a>, call: &'a Expr) -> Option<Flaw> {
    let (name @ ("ntohs" | "ntohl" | "htons" | "htonl"), [given]) = call.call()? else { return None };
    let wire = if name.starts_with('n') { given } else { cx.receiver(call)? };
    let (size, better) = match (name.ends_with('s'), wire.ty.size()?) {
        (true, 4) if wire.ty.alias.is_some_and(|own| own.contains("32")) => (32, format!("{}l", &name[..4])),
        (false, 2) => (16, format!("{}s", &name[..4])),
        _ => return None,
    };
    // A wide member may only be keeping what the narrow call gave.
    let is_narrowed = name == "htons" || !matches!(wire.kind, ExprKind::Member(..));
    let message = format!("{} has {size} bits, and `{name}` swaps {}", cx.quote(wire), 48 - size);
    (!is_narrowed && wire.is_exact).then(|| {
        Flaw::new(call.operator, POSSIBLE, message).kind(Kind::WrongCall).guess(cx.replace(call.operator, better))
    })
}
