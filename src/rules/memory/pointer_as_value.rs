use crate::analysis::Convention;
use crate::rules::prelude::*;

pub static RULE: Rule = Rule {
    id: "pointer-as-value",
    kinds: &[Kind::MissingDereference],
    finds: "A pointer that is compared with, given, or read as a value, and an output parameter whose own copy is \
        set.",
    why: "A `*` is missing, so the address stands in for what it points to.",
    unless: "The pointer is used to carry a number.",
    faulty: &[
        r"int is_empty(const char *name)
{
    return «¦*»name == '\0';
}",
        "int any(const int *count) { return «¦*»count > 0; }",
        r"char *cut(char *text) { char *end = text + 3; «¦*»end = '\0'; return end; }",
        "int twice(int *value) { int saved = «¦*»value; return 2 * saved; }",
        "void measure(const char *text, size_t *length) { «¦*»length = strlen(text); }",
        "void take(char **text) { free(*text); «¦*»text = NULL; }",
        "void drop(void *address) { void *block; memcpy(&block, address, sizeof(block)); free(block); }
void f(char *text) { drop(«¦&»text); }",
    ],
    correct: &["void drop(char *text) { free(text); text = NULL; }"],
    checks: &[
        Check::Expression(compared),
        Check::Expression(assigned),
        Check::Expression(lost_store),
        Check::Expression(missing_address),
    ],
};

/// The longest function, in bytes, that is read to see what its `void *` is.
const WRAPPER: usize = 600;

fn points_to_number(expr: &Expr) -> bool {
    expr.ty.is_pointer()
        && expr.is_place()
        && expr.is_exact
        && expr.ty.target().is_some_and(|target| target.is_number())
}

fn flaw(cx: &Context, pointer: &Expr, confidence: f32, message: String, is_sure: bool) -> Flaw {
    Flaw::new(pointer.span, confidence, message).repair(cx.wrap(pointer, "*", ""), is_sure)
}

/// `p == '\0'`, and `count > 0`
fn compared<'a>(cx: &Context<'a>, expr: &'a Expr) -> Option<Flaw> {
    let (operator, pointer, value) = expr
        .comparison()
        .filter(|(_, pointer, value)| pointer.ty.is_pointer() && pointer.is_exact && value.ty.is_integer())?;
    let is_character = matches!(value.kind, ExprKind::Character);
    let is_value = is_character
        || value.constant.is_some_and(|number| number > 0 || number == 0 && matches!(operator, "<" | ">="));
    let is_count =
        operator == ">" && value.constant == Some(0) && points_to_number(pointer) && !pointer.ty.target()?.is_char();
    if !is_value && !is_count
        || cx
            .flow
            .producer(pointer)
            .and_then(|call| cx.summary(call))
            .is_some_and(|own| own.convention == Some(Convention::Mapping))
    {
        return None;
    }
    let flaw = Flaw::new(
        pointer.span,
        if is_count { LIKELY } else { CERTAIN },
        format!("{} is a pointer, and {} is a value", cx.quote(pointer), cx.quote(value)),
    );
    Some(
        flaw.guess(
            cx.wrap(pointer, "*", "")
                .filter(|_| points_to_number(pointer) && (is_character || cx.flow.producer(pointer).is_none())),
        ),
    )
}

/// `p = '\0';`, and `int saved = p;`
fn assigned<'a>(cx: &Context<'a>, expr: &'a Expr) -> Option<Flaw> {
    let ExprKind::Assign(operator @ ("=" | "+=" | "-="), target, value) = &expr.kind else { return None };
    if *operator == "="
        && points_to_number(target)
        && matches!(value.kind, ExprKind::Character)
        && matches!(cx.statement_of(expr).kind, StmtKind::Expr(_))
    {
        return Some(flaw(
            cx,
            target,
            CERTAIN,
            format!("{} is a pointer, and {} is a character", cx.quote(target), cx.quote(value)),
            false,
        ));
    }
    (points_to_number(value) && !target.ty.is_bool() && value.ty.target()?.same(&target.ty) == Some(true)).then(|| {
        flaw(
            cx,
            value,
            CERTAIN,
            format!("{} is a pointer, and {} is a number", cx.quote(value), cx.quote(target)),
            false,
        )
    })
}

/// `length = n;`, where `length` is a parameter that is not read again
fn lost_store<'a>(cx: &Context<'a>, expr: &'a Expr) -> Option<Flaw> {
    let (target, value) = expr.assignment()?;
    let pointee = target
        .ty
        .target()
        .filter(|_| target.variable().is_some_and(|index| cx.function.variables[index].is_parameter))?;
    let statement = cx.statement_of(expr);
    let is_output = pointee.is_pointer() || pointee.is_number() && !pointee.is_char();
    let is_used_again = || {
        cx.is_in_loop(statement)
            || cx.expressions.iter().any(|other| other.span.start >= expr.span.end && other.same(target))
    };
    let releases = |own: &Stmt| {
        own.any(&|call| call.call().is_some_and(|(_, given)| given.iter().any(|own| own.uncast().same(target))))
    };
    let fits = value.constant == Some(0)
        || value.ty.same(pointee) == Some(true)
        || value.ty.is_number() && pointee.is_number();
    if !is_output
        || !fits
        || value.same(target)
        || statement.expression().is_none_or(|own| own.id != expr.id)
        || is_used_again()
        || cx.neighbours(statement).0.last().is_some_and(releases)
        || cx.function.has_conditionals
    {
        return None;
    }
    Some(flaw(
        cx,
        target,
        LIKELY,
        format!("this changes only the function's own copy of {}, which is not read again", cx.quote(target)),
        false,
    ))
}

/// `drop(text)`, where `drop` takes a `void *` and uses it as the address of a pointer
fn missing_address<'a>(cx: &Context<'a>, call: &'a Expr) -> Option<Flaw> {
    let (name, arguments) = call.call()?;
    let parameters = &call.children().next()?.ty.signature()?.parameters;
    let is_plain = |own: &Expr| {
        own.is_place()
            && own.is_exact
            && own.ty.is_pointer()
            && own.ty.target().is_some_and(|own| own.is_number() || own.is_record())
    };
    let is_loose = |&at: &usize| {
        parameters[at].ty.target().is_some_and(|own| own.is_void() && !own.is_const) && is_plain(&arguments[at])
    };
    let at = (0..arguments.len().min(parameters.len())).find(is_loose)?;
    let item = cx.summary(call)?.definition.clone().filter(|item| item.bytes.len() <= WRAPPER)?;
    let function = cx.program.project.parse(&item).into_iter().next()?;
    let is_it = |own: &Expr| own.uncast().variable() == Some(at);
    let is_address = |own: &Expr| own.ty.target().and_then(|own| own.target()).is_some_and(|own| own.is_void());
    let holds_pointer = |own: &Expr| match own.call() {
        Some(("memcpy", [to, from, _])) => is_it(to) && is_address(from) || is_it(from) && is_address(to),
        _ => {
            own.unary("*").is_some_and(|own| is_it(own) && is_address(own))
                && arguments[at].ty.target().is_some_and(|own| own.is_number())
        }
    };
    function.body.any(&holds_pointer).then(|| {
        let message =
            format!("`{name}` takes the address of a pointer, and {} is the pointer itself", cx.quote(&arguments[at]));
        Flaw::new(arguments[at].span, LIKELY, message).steps(cx.step_into(call, "uses it so")).guess(cx.wrap(
            &arguments[at],
            "&",
            "",
        ))
    })
}
