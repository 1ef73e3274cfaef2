use crate::analysis::Convention;
use crate::c::ast::LoopForm;
use crate::c::types::{Rank, Sign, Type, TypeKind};
use crate::rules::prelude::*;

pub static RULE: Rule = Rule {
    id: "out-of-type-range",
    kinds: &[Kind::ConstantCondition],
    finds: "A test for a value that its variable's type cannot hold, such as an unsigned result below 0.",
    why: "The failure or the end that it waits for is never seen.",
    unless: "The test is there in case the type changes.",
    faulty: &[
        "int fill(int fd, char *buffer)
{
    «size_t¦ssize_t» n = read(fd, buffer, 8);
    if (n < 0)
        return -1;
    return 0;
}",
        "void clear(int *a, int n) { for («unsigned¦int» i = n - 1; i >= 0; i--) a[i] = 0; }",
        "int ends(FILE *in) { «char¦int» c = fgetc(in); return c == EOF; }",
        "int is_wide(«unsigned char¦unsigned» c) { return c == 256; }",
        "void copy(int from) { char block[64]; «size_t¦ssize_t» got; while ((got = read(from, block, sizeof(block))) > 0) fwrite(block, 1, got, stdout); }",
    ],
    correct: &["int is_bad(unsigned i) { return i < 0 || i > 9; }", "int failed(size_t n) { return n == (size_t)-1; }"],
    checks: &[Check::Expression(below_zero), Check::Expression(too_narrow), Check::Expression(failure_as_count)],
};

/// Gives the variable another type, if its declaration declares nothing else.
fn retype(cx: &Context, subject: &Expr, ty: &str) -> Option<Repair> {
    let variable = &cx.function.variables[subject.variable()?];
    cx.replace(variable.specifiers.filter(|_| !variable.is_static && !variable.ty.is_const)?, ty)
}

fn signed(ty: &Type) -> Option<String> {
    match (ty.alias, ty.spelling()?) {
        (Some("size_t"), _) => Some("ssize_t".into()),
        (Some(alias), _) => alias.strip_prefix("uint").map(|rest| format!("int{rest}")),
        (_, spelling) => spelling.strip_prefix("unsigned ").map(String::from),
    }
}

/// `size_t n = read(…); if (n < 0)`, and `for (size_t i = n; i >= 0; i--)`
fn below_zero<'a>(cx: &Context<'a>, expr: &'a Expr) -> Option<Flaw> {
    let (operator @ ("<" | ">="), tested, zero) = expr.comparison()? else { return None };
    let subject = tested.changed().unwrap_or(tested);
    if !subject.ty.is_unsigned()
        || zero.constant != Some(0)
        || !zero.is_written()
        || !subject.is_exact
        || expr.origin != crate::c::Origin::Code
    {
        return None;
    }
    let statement = cx.statement_of(expr);
    // Another bound beside it catches what has wrapped round.
    let bounds = |other: &Expr| {
        other.id != expr.id
            && other.comparison().is_some_and(|(operator, own, _)| own.same(subject) && operator != "==")
    };
    if statement.expressions().any(|whole| whole.any(&bounds)) {
        return None;
    }
    let counts_down = matches!(&statement.kind, StmtKind::Loop(own)
        if own.form != LoopForm::Macro && operator == ">=" && statement.changes(subject));
    let producer = cx.flow.producer(tested).filter(|call| call.id != tested.id);
    let can_fail = producer
        .and_then(|call| cx.summary(call))
        .is_some_and(|summary| summary.is_exhaustive && summary.result().low < 0 && summary.result().high >= 0)
        && producer.is_some_and(|call| !call.ty.is_unsigned() && call.ty.is_integer());
    let is_computed = |own: &&Expr| {
        own.span.start < expr.span.end
            && matches!(&own.kind, ExprKind::Assign(operator, target, value)
                if target.same(subject) && (*operator == "-=" || may_be_negative(value)))
    };
    let is_difference = matches!(subject.kind, ExprKind::Binary("-", ..));
    let confidence = if counts_down || can_fail {
        CERTAIN
    } else {
        (is_difference || cx.expressions.iter().any(is_computed)).then_some(LIKELY)?
    };
    let flaw =
        Flaw::new(expr.operator, confidence, format!("{} is unsigned, so it is never below 0", cx.quote(subject)));
    let declared = subject.variable().map(|index| {
        cx.step(
            cx.function.variables[index].span,
            format!("it is declared as `{}`", subject.ty.spelling().unwrap_or_default()),
        )
    });
    Some(flaw.steps(declared).guess(signed(&subject.ty).and_then(|ty| retype(cx, subject, &ty))))
}

/// `size_t n; while ((n = read(…)) > 0)`
fn failure_as_count<'a>(cx: &Context<'a>, expr: &'a Expr) -> Option<Flaw> {
    let (">" | "<=", tested, zero) = expr.comparison().filter(|_| expr.origin == crate::c::Origin::Code)? else {
        return None;
    };
    let subject =
        Some(tested.changed().unwrap_or(tested)).filter(|own| own.ty.is_unsigned() && own.variable().is_some())?;
    let call = cx.flow.producer(tested).filter(|own| zero.constant == Some(0) && own.ty.alias == Some("ssize_t"))?;
    let is_other_test = |other: &&Expr| {
        other.id != expr.id
            && other.comparison().is_some_and(|own| own.1.uncast().same(subject) && own.2.constant != Some(0))
    };
    let message =
        format!("{} is unsigned, so the -1 with which {} fails passes for a count", cx.quote(subject), cx.callee(call));
    let flaw = Flaw::new(expr.operator, LIKELY, message).since(call.span);
    (!cx.expressions.iter().any(is_other_test))
        .then(|| flaw.guess(signed(&subject.ty).and_then(|ty| retype(cx, subject, &ty))))
}

/// `char c = getchar(); c == EOF`, and `byte == 256`
fn too_narrow<'a>(cx: &Context<'a>, expr: &'a Expr) -> Option<Flaw> {
    let (operator, tested, bound) = expr.comparison()?;
    let subject = tested.changed().unwrap_or(tested);
    let TypeKind::Integer(Rank::Char | Rank::Short, sign) = subject.ty.kind else { return None };
    let value =
        bound.constant.filter(|_| subject.is_place() && subject.is_exact && expr.origin == crate::c::Origin::Code)?;
    let is_letter = cx
        .flow
        .producer(tested)
        .and_then(|call| cx.summary(call))
        .is_some_and(|own| own.convention == Some(Convention::Letter));
    let ty = subject.ty.spelling()?;
    if is_letter && value == -1 && sign == Sign::Plain {
        let message = format!("{} is a `{ty}`, which cannot tell EOF from a byte", cx.quote(subject));
        return Some(Flaw::new(expr.operator, LIKELY, message).guess(retype(cx, subject, "int")));
    }
    let is_loop = matches!(cx.statement_of(expr).kind, StmtKind::Loop(_));
    let outcome = Range::of_type(&subject.ty).decides(operator, Range::exactly(value))?;
    (bound.ty.size() == Some(4)
        && !bound.ty.is_unsigned()
        && (matches!(operator, "==" | "!=") || is_loop && outcome && value > 0))
        .then(|| {
            let message = format!("{} is a `{ty}`, so it is never {value}", cx.quote(subject));
            Flaw::new(expr.operator, LIKELY, message).guess(retype(
                cx,
                subject,
                if sign == Sign::Unsigned && value > 0 { "unsigned" } else { "int" },
            ))
        })
}

fn may_be_negative(value: &Expr) -> bool {
    matches!(value.kind, ExprKind::Binary("-", ..))
        || value.call().is_some() && value.ty.is_integer() && !value.ty.is_unsigned()
}
