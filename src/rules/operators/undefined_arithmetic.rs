use crate::c::literals::fold;
use crate::c::types::{Rank, Sign, TypeKind};
use crate::rules::prelude::*;

pub static RULE: Rule = Rule {
    id: "undefined-arithmetic",
    kinds: &[Kind::DivisionByZero, Kind::Overflow],
    finds: "Division by zero, a shift by the width of its type or more, and constants that overflow.",
    why: "The result is undefined, and a division by zero ends the program.",
    unless: "The code is for a platform on which the type is wider.",
    faulty: &[
        "int mean(int sum, int count)
{
    if (count «==¦!=» 0)
        return sum / count;
    return 0;
}",
        "int f(int a) { int parts = «0¦2»; return a % parts; }",
        "long long high(void) { return «1¦1LL» << 40; }",
        "long long month(void) { return «30¦30LL» * 24 * 3600 * 1000; }",
        "int next(void) { int n = «2147483647¦7»; return n + 1; }",
        "int next(void) { int n = «2147483647¦7»; n++; return n; }",
        "static int share(int sum, int parts) { return sum / parts; }
int f(int sum) { return share(sum, «0¦2»); }",
        "static int bit(int n) { return 1 << n; }
int f(void) { return bit(«32¦30»); }",
        "int share(int sum, const char *text) { int parts = atoi(text); «¦if (parts < 1) return 0; »return sum / parts; }",
    ],
    correct: &[
        "double ratio(double a) { return a / 0; }",
        "unsigned f(unsigned x) { return sizeof(x) > 4 ? x >> 32 : 0; }",
    ],
    checks: &[
        Check::Hazard(zero_divisor),
        Check::Hazard(from_elsewhere),
        Check::Expression(wide_shift),
        Check::Expression(overflow),
        Check::Expression(overflow_in_place),
    ],
};

fn zero_divisor<'a>(cx: &Context<'a>, hazard: &Hazard<'a>) -> Option<Flaw> {
    let Hazard { harm: Harm::ZeroDivisor, subject, user, cause, .. } = *hazard else { return None };
    let is_test = cause.is_some_and(|cause| cause.assignment().is_none());
    // A constant may be zero only in this build.
    if !subject.is_exact
        || subject.is_constant() && cx.name_of(subject).is_some()
        || !hazard.is_always && !subject.is_place()
    {
        return None;
    }
    let flaw = Flaw::new(
        subject.span,
        confidence(hazard.is_always && user.call().is_none(), hazard.is_always),
        format!("{} is zero here, and it is a divisor", cx.quote(subject)),
    );
    let flaw = flaw
        .steps(cx.step_into(user, "divides by it"))
        .steps(cause.filter(|_| !is_test).map(|cause| cx.step(cause.span, "it is set to zero")))
        .steps(cause.filter(|_| is_test).map(|cause| cx.step(cause.span, "this test shows that it can be zero")));
    Some(
        flaw.since(cause.map_or(subject.span, |cause| cause.span))
            .guess(cause.filter(|_| is_test && hazard.is_always).and_then(|test| cx.negate(test))),
    )
}

/// A divisor from the input, and a call that shifts by its argument.
fn from_elsewhere<'a>(cx: &Context<'a>, hazard: &Hazard<'a>) -> Option<Flaw> {
    let Hazard { harm, subject, user, cause, is_always, .. } = *hazard;
    match harm {
        Harm::UnboundedDivisor if subject.is_exact && !cx.is_among_tests() => {
            let (name, source) = (cx.quote(subject), cause?);
            let message = format!("{name} comes from {}, and nothing has ruled out zero", cx.callee(source));
            Some(Flaw::new(subject.span, POSSIBLE, message).since(source.span))
        }
        Harm::WideShift(bits) if subject.is_exact && is_always => {
            let message = format!("{} shifts a number of {bits} bits by {}", cx.callee(user), cx.quote(subject));
            let flaw = Flaw::new(subject.span, LIKELY, message).kind(Kind::Overflow).cwe(1335);
            Some(flaw.steps(cx.step_into(user, "has no test before it")))
        }
        _ => None,
    }
}

/// `n++` and `n *= 2`, where `n` is known.
fn overflow_in_place<'a>(cx: &Context<'a>, expr: &'a Expr) -> Option<Flaw> {
    let (operator, target, by) = match &expr.kind {
        ExprKind::Postfix(operator, target) | ExprKind::Unary(operator @ ("++" | "--"), target) => {
            (operator, target, 1)
        }
        ExprKind::Assign(operator @ ("+=" | "-=" | "*="), target, by) => {
            (operator, target, cx.flow.range(by).single()?)
        }
        _ => return None,
    };
    let TypeKind::Integer(_, Sign::Signed) = target.ty.kind else { return None };
    let exact = fold(&operator[..1], cx.flow.range(target).single()?, by).filter(|own| target.ty.wrap(*own) != *own)?;
    let message = format!("this makes {exact}, which does not fit `{}`", target.ty.spelling()?);
    Some(Flaw::new(expr.operator, LIKELY, message).kind(Kind::Overflow))
}

/// `1 << 40`
fn wide_shift<'a>(cx: &Context<'a>, expr: &'a Expr) -> Option<Flaw> {
    let (ExprKind::Binary("<<" | ">>", value, by) | ExprKind::Assign("<<=" | ">>=", value, by)) = &expr.kind else {
        return None;
    };
    let bits = 8 * value.ty.common(&value.ty).size().filter(|_| matches!(value.ty.kind, TypeKind::Integer(..)))?;
    let range = cx.flow.range(by);
    if !cx.flow.is_reached(expr)
        && !cx.user(expr).is_some_and(|user| user.constant.is_some() && cx.flow.is_reached(user))
        || range.high >= 0 && range.low < bits
        || cx.function.has_conditionals
    {
        return None;
    }
    let message = format!(
        "{} has {bits} bits, so it cannot be shifted by {}",
        cx.quote(value),
        range.single().map_or(cx.quote(by), |by| by.to_string())
    );
    let widened = matches!(value.kind, ExprKind::Number) && value.is_written() && range.high < 64 && range.low > 0;
    Some(
        Flaw::new(expr.operator, CERTAIN, message)
            .kind(Kind::Overflow)
            .cwe(1335)
            .guess(cx.wrap(value, "", "LL").filter(|_| widened)),
    )
}

/// `30 * 24 * 3600 * 1000`
fn overflow<'a>(cx: &Context<'a>, expr: &'a Expr) -> Option<Flaw> {
    let (operator @ ("+" | "-" | "*"), left, right) = expr.binary()? else { return None };
    let TypeKind::Integer(rank, Sign::Signed) = expr.ty.kind else { return None };
    let exact = fold(operator, cx.flow.range(left).single()?, cx.flow.range(right).single()?)?;
    if expr.ty.wrap(exact) == exact || [left, right].iter().any(|side| !matches!(side.ty.kind, TypeKind::Integer(..))) {
        return None;
    }
    let first = left.operands(operator)[0];
    let repair = cx
        .wrap(first, "", "LL")
        .filter(|_| matches!(first.kind, ExprKind::Number) && first.is_written() && rank == Rank::Int);
    let message = format!("this is {exact}, which does not fit its type, `{}`", expr.ty.spelling()?);
    Some(Flaw::new(expr.operator, LIKELY, message).kind(Kind::Overflow).guess(repair))
}
