use crate::c::{Origin, is_upper};
use crate::rules::prelude::*;

pub static RULE: Rule = Rule {
    id: "error-sign",
    kinds: &[Kind::UnaryOperator],
    finds: "An error code with the wrong sign: `errno == -EINTR`, a negative result compared with `ENOENT`, and one \
        `EINVAL` among a function's `-E…` results.",
    why: "The test never holds, or the caller takes the failure for success.",
    unless: "The function uses the sign to tell two sorts of failure apart.",
    faulty: &[
        "int is_interrupted(void)
{
    return errno == «-¦»EINTR;
}",
        "int attach(void);
int f(void) { int ret = attach(); if (ret < 0) { if (ret != «¦-»ENOSYS) return ret; } return 0; }",
        "int f(int a) { if (a == 1) return -EINVAL; if (a == 2) return -EPERM; if (a == 3) return «¦-»ENOENT; return 0; }",
        "#define ERROR_GONE (-7)
int is_gone(int result) { return result == «-¦»ERROR_GONE; }",
    ],
    correct: &["int f(int ret) { if (ret < 0) errno = -ret; return errno == EINTR ? -EINTR : 0; }"],
    checks: &[Check::Expression(compared), Check::Function(odd_result)],
};

/// Whether an expression is one of the system's error numbers, such as `EINTR`.
fn is_code(cx: &Context, expr: &Expr) -> bool {
    matches!(expr.kind, ExprKind::Global(name, _)
        if name.len() > 2 && name.starts_with('E') && is_upper(name) && !name.contains('_')
            && expr.origin != Origin::Macro && cx.scope.declaration(name).is_none())
}

/// Whether an error number is negated. None if it is no error number.
fn is_negated(cx: &Context, expr: &Expr) -> Option<bool> {
    let inner = expr.unary("-").unwrap_or(expr);
    (is_code(cx, inner) && expr.is_exact).then_some(inner.id != expr.id)
}

fn is_errno(expr: &Expr) -> bool {
    matches!(expr.kind, ExprKind::Global("errno", _))
}

fn other_sign(cx: &Context, expr: &Expr) -> Option<Repair> {
    if expr.unary("-").is_some() {
        cx.replace_operator(expr, "")
    } else {
        cx.wrap(expr, "-", "").filter(|_| expr.height < 2 || expr.is_place())
    }
}

/// `errno == -EINTR`, and `ret < 0 && ret != ENOSYS`
fn compared<'a>(cx: &Context<'a>, expr: &'a Expr) -> Option<Flaw> {
    let ("==" | "!=", subject, code) = expr.comparison()? else { return None };
    if let Some(inner) = code.unary("-").filter(|inner| code.is_written() && inner.constant.is_some_and(|own| own < 0))
    {
        let name = cx.name_of(inner).filter(|name| name.contains("ERR") && subject.unary("-").is_none())?;
        let message = format!("`{name}` is negative already");
        return Some(Flaw::new(code.span, POSSIBLE, message).guess(other_sign(cx, code)));
    }
    let (is_negated, range) = (is_negated(cx, code)?, cx.flow.range(subject));
    if is_errno(subject) {
        let message = format!("`errno` is never negative, so it is never {}", cx.quote(code));
        return is_negated.then(|| Flaw::new(code.span, CERTAIN, message).repair(other_sign(cx, code), true));
    }
    let is_impossible = if is_negated { range.low > 0 } else { range.high < 0 };
    (is_impossible && !subject.ty.is_unsigned() && !subject.is_constant() && !cx.function.has_conditionals).then(|| {
        let sign = if is_negated { "positive" } else { "negative" };
        let message = format!("{} is {sign} here, so it is never {}", cx.quote(subject), cx.quote(code));
        // -1 says only that `errno` has the reason.
        let convention = cx.flow.producer(subject).and_then(|call| cx.summary(call)).and_then(|own| own.convention);
        let repair = if range.single() == Some(-1) || convention.is_some() && !is_negated {
            cx.replace(subject.span, "errno").filter(|_| subject.is_place())
        } else {
            other_sign(cx, code)
        };
        Flaw::new(code.span, LIKELY, message).guess(repair)
    })
}

/// One `return EINVAL;` in a function whose other failures are negative, or the other way round.
fn odd_result(cx: &Context) -> Vec<Flaw> {
    let results = || {
        cx.statements.iter().filter_map(|own| match &own.kind {
            StmtKind::Return(value) => value.as_ref(),
            _ => None,
        })
    };
    let returned: Vec<_> = results().filter_map(Expr::variable).collect();
    let assigned = cx.expressions.iter().filter_map(|own| own.assignment());
    let kept = assigned.filter(|(target, _)| target.variable().is_some_and(|own| returned.contains(&own)));
    let sign = |value: &Expr| {
        is_negated(cx, value)
            .or_else(|| is_errno(value.unary("-").unwrap_or(value)).then(|| value.unary("-").is_some()))
    };
    let codes = results().chain(kept.map(|own| own.1)).filter_map(|value| Some((value, sign(value)?)));
    let (negative, positive): (Vec<_>, Vec<_>) = codes.partition(|own| own.1);
    let (odd, usual, sign) = match (&negative[..], &positive[..]) {
        ([odd], usual @ [_, _, ..]) => (odd.0, usual, "positive"),
        (usual @ [_, _, ..], [odd]) => (odd.0, usual, "negative"),
        _ => return Vec::new(),
    };
    let is_turned = |own: &&Expr| own.unary("-").and_then(Expr::variable).is_some_and(|own| returned.contains(&own));
    if !odd.is_written() || cx.expressions.iter().any(is_turned) {
        return Vec::new();
    }
    let flaw = Flaw::new(odd.span, POSSIBLE, format!("this function's {} other error codes are {sign}", usual.len()));
    vec![flaw.steps([cx.step(usual[0].0.span, "as here")]).guess(other_sign(cx, odd))]
}
