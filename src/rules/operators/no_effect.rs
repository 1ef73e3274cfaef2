use crate::rules::prelude::*;

pub static RULE: Rule = Rule {
    id: "no-effect",
    kinds: &[Kind::NoEffect, Kind::Precedence],
    finds: "A statement that works out a value and drops it, such as `x == 0;`, `*count++;` or a function's bare \
        name.",
    why: "It was meant to change something, and does not.",
    unless: "It is there to quiet a warning. A cast to `void` says so.",
    faulty: &[
        "void reset(int *state)
{
    *state «==¦=» 0;
}",
        "void count(int *total) { «*total¦(*total)»++; }",
        "void flush(void);
void finish(void) { flush«¦()»; }",
        "void grow(int *size) { *size «+¦+=» 8; }",
    ],
    correct: &["int f(int a) { (void)a; return ({ a == 1; }); }", "const char *skip(const char *p) { p++; return p; }"],
    checks: &[Check::Statement(check)],
};

fn check<'a>(cx: &Context<'a>, statement: &'a Stmt) -> Option<Flaw> {
    let StmtKind::Expr(expr) = &statement.kind else { return None };
    let is_value = cx.owners(statement).last().is_none_or(|top| !std::ptr::eq(top, &cx.function.body));
    if is_value || !expr.is_written() || expr.origin != crate::c::Origin::Code {
        return None;
    }
    match &expr.kind {
        ExprKind::Binary(operator @ ("==" | "!=" | "+" | "-" | "*" | "/" | "|" | "^" | "<<" | ">>" | "&"), left, _)
            if left.is_place() && !left.has_effects() =>
        {
            if matches!(left.kind, ExprKind::Global(_, None)) {
                return None;
            }
            let flaw = Flaw::new(
                expr.operator,
                CERTAIN,
                format!("this statement drops its result, and leaves {} as it was", cx.quote(left)),
            );
            let better = match *operator {
                "==" => "=".into(),
                "!=" => "|=".into(),
                _ => format!("{operator}="),
            };
            Some(flaw.repair(cx.replace_operator(expr, &better), *operator == "=="))
        }
        ExprKind::Unary("*", step) => {
            let ExprKind::Postfix(_, pointer) = &step.kind else { return None };
            let is_parameter = pointer.variable().is_some_and(|index| cx.function.variables[index].is_parameter);
            let is_cursor = !is_parameter || expr.ty.is_char() || expr.ty.is_volatile || expr.ty.is_const;
            let message = format!("this moves the pointer {} and leaves its value as it was", cx.quote(pointer));
            let around = expr.span.start..pointer.outer.end;
            let repair = cx.replace(
                crate::c::Span { start: around.start, end: around.end },
                format!("(*{})", cx.code(pointer.outer)),
            );
            (!is_cursor).then(|| {
                Flaw::new(step.operator, CERTAIN, message).kind(Kind::Precedence).repair(repair, expr.ty.is_integer())
            })
        }
        ExprKind::Global(_, Some(_)) => {
            let signature = expr.ty.signature().filter(|_| !expr.ty.is_pointer())?;
            let flaw = Flaw::new(expr.span, CERTAIN, format!("this names {} and does not call it", cx.quote(expr)));
            Some(flaw.guess(cx.wrap(expr, "", "()").filter(|_| signature.parameters.is_empty())))
        }
        _ => None,
    }
}
