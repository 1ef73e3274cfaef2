use crate::c::ast::negated;
use crate::rules::prelude::*;

pub static RULE: Rule = Rule {
    id: "constant-chain",
    kinds: &[Kind::ConstantCondition],
    finds: "Two comparisons of one value that together are always true or always false, and a bare constant among \
        them.",
    why: "The condition accepts everything or nothing. The operator may be wrong, or one of the bounds.",
    unless: "The bounds are constants that differ in other builds.",
    faulty: &[
        "int is_bad(int level)
{
    return level < 0 «&&¦||» level > 9;
}",
        "enum state { IDLE, BUSY, DONE };
int is_busy(enum state s) { return s != IDLE «||¦&&» s != DONE; }",
        "enum state { S_IDLE, S_BUSY, S_DONE };
int rests(enum state s) { return s == S_IDLE || «¦s == »S_DONE; }",
        "int is_bad(int i, int count) { return i < 0 «&&¦||» i >= count; }",
        "int is_bad(double share) { return share <= 0.0 «&&¦||» share > 100.0; }",
        "int fits(long n, long min, long max) { return n >= min «||¦&&» n <= max; }",
    ],
    correct: &[
        "int is_digit(int c) { return c >= '0' && c <= '9'; }",
        "#define SLOTS 0
int fits(int i) { return i >= 0 && i < SLOTS; }",
    ],
    checks: &[Check::Expression(contradiction), Check::Expression(empty_range), Check::Expression(bare_constant)],
};

/// `x != A || x != B`, `x == A && x == B` and `x < 0 && x > 9`
fn contradiction<'a>(cx: &Context<'a>, expr: &'a Expr) -> Option<Flaw> {
    let (joiner @ ("&&" | "||"), left, right) = expr.binary()? else { return None };
    let as_conjunct = |test: &'a Expr| {
        let (operator, subject, bound) = test.comparison().filter(|_| test.is_written())?;
        Some((if joiner == "&&" { operator } else { negated(operator) }, subject, bound))
    };
    let (second, subject, b) = as_conjunct(right)
        .filter(|(_, subject, _)| !subject.has_effects() && !subject.is_constant() && !subject.ty.is_real())?;
    let clashes = |(first, other, a): (&str, &Expr, &Expr)| match (a.constant, b.constant) {
        _ if !other.same(subject) || a.same(b) => None,
        (Some(x), Some(y)) => {
            let (x, y) = (subject.ty.common(&a.ty).wrap(x), subject.ty.common(&b.ty).wrap(y));
            let both = Range::ANY.compared(first, Range::exactly(x))?.compared(second, Range::exactly(y));
            (both.is_none() && (x - y).abs() > i128::from(first != "==" || second != "==")
                || both.is_none() && cx.name_of(a).is_none() && cx.name_of(b).is_none())
            .then_some(CERTAIN)
        }
        _ if (first, second) == ("==", "==") => (a.is_constant() && b.is_constant()).then_some(CERTAIN),
        (Some(0), None) if first == "<" && matches!(second, ">" | ">=") && b.unary("-").is_none() => Some(LIKELY),
        _ => None,
    };
    let confidence = left.operands(joiner).into_iter().filter_map(as_conjunct).find_map(clashes)?;
    let message = format!("this is {} whatever {} is", joiner == "||", cx.quote(subject));
    Some(
        Flaw::new(expr.operator, confidence, message)
            .guess(cx.replace_operator(expr, if joiner == "&&" { "||" } else { "&&" })),
    )
}

/// `x == RED || BLUE`
fn bare_constant<'a>(cx: &Context<'a>, expr: &'a Expr) -> Option<Flaw> {
    let (joiner @ ("&&" | "||"), left, bare) = expr.binary()? else { return None };
    let (operator, subject, other) = left.operands(joiner).pop()?.comparison()?;
    if !bare.is_constant() || !bare.is_exact || bare.is_truth() || !other.is_constant() || subject.has_effects() {
        return None;
    }
    let family = |constant: &Expr| crate::c::pieces(cx.name_of(constant)?).next();
    let are_characters = [other, bare].iter().all(|own| matches!(own.kind, ExprKind::Character));
    let is_sibling = are_characters
        || family(bare).is_some()
            && family(bare) == family(other)
            && (bare.constant.is_none()
                || bare.ty.same(&other.ty) == Some(true) && matches!(bare.kind, ExprKind::Global(..)))
        || bare.constant.is_some_and(|value| value > 1);
    (is_sibling && matches!((operator, joiner), ("==", "||") | ("!=", "&&"))).then(|| {
        let message = format!("{} is a constant, and is not compared with {}", cx.quote(bare), cx.quote(subject));
        Flaw::new(bare.span, LIKELY, message).guess(cx.wrap(
            bare,
            &format!("{} {operator} ", cx.code(subject.outer)),
            "",
        ))
    })
}

/// `share <= 0.0 && share > 100.0`, and `n >= min || n <= max`
fn empty_range<'a>(cx: &Context<'a>, expr: &'a Expr) -> Option<Flaw> {
    let (joiner @ ("&&" | "||"), left, right) = expr.binary()? else { return None };
    let as_conjunct = |test: &'a Expr| {
        let (operator, subject, bound) = test.comparison().filter(|own| test.is_written() && !own.1.has_effects())?;
        Some((if joiner == "&&" { operator } else { negated(operator) }, subject, bound))
    };
    let (subject, below, above) = match (as_conjunct(left.operands(joiner).pop()?)?, as_conjunct(right)?) {
        (("<" | "<=", a, below), (">" | ">=", b, above)) | ((">" | ">=", a, above), ("<" | "<=", b, below))
            if a.same(b) =>
        {
            (a, below, above)
        }
        _ => return None,
    };
    let value = |bound: &Expr| {
        cx.code(bound.span).trim_end_matches(['f', 'F']).parse::<f64>().ok().filter(|_| bound.is_constant())
    };
    let (low, high) = (cx.last_name(below), cx.last_name(above));
    let confidence = match (value(below).zip(value(above)), low.zip(high)) {
        (Some((low, high)), _) if subject.ty.is_real() && low < high => CERTAIN,
        (_, Some((low, high)))
            if low.to_ascii_lowercase().replace("min", "max") == high.to_ascii_lowercase() && low != high =>
        {
            LIKELY
        }
        _ => return None,
    };
    let message = format!("this is {} whatever {} is", joiner == "||", cx.quote(subject));
    Some(
        Flaw::new(expr.operator, confidence, message)
            .guess(cx.replace_operator(expr, if joiner == "&&" { "||" } else { "&&" })),
    )
}
