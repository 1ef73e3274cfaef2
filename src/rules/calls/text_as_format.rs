use crate::analysis::Dialect;
use crate::rules::prelude::*;

pub static RULE: Rule = Rule {
    id: "text-as-format",
    kinds: &[Kind::TextAsFormat],
    finds: "Text from a caller or a buffer as the only argument of a function that takes a printf format.",
    why: "A `%` in the text makes the function read or write memory that it was not given.",
    unless: "The text is known to hold no `%`.",
    faulty: &[r#"void greet(const char *name)
{
    printf(«¦"%s", »name);
}"#],
    correct: &[r#"static const char banner[] = "100%% done\n";
void f(int quiet) { const char *text = quiet ? "ok\n" : "100%% ok\n"; printf(banner); printf(text); }"#],
    checks: &[Check::Call(check)],
};

fn check<'a>(cx: &Context<'a>, call: &'a Expr) -> Option<Flaw> {
    let (_, arguments) = call.call()?;
    let text = arguments
        .last()
        .filter(|last| last.is_written() && (last.is_place() || last.call().is_some()) && last.ty.target().is_some())?;
    let format = cx.summary(call)?.format?;
    let is_outside = |own: &Expr| match &own.kind {
        ExprKind::Variable(index) => {
            let variable = &cx.function.variables[*index];
            let is_buffer = variable.ty.is_array()
                && !variable.ty.target().is_some_and(|target| target.is_const)
                && !cx.function.body.changes(own);
            let is_alias = |other: &&Expr| {
                other.assignment().is_some_and(|(target, value)| {
                    target.same(own)
                        && value.variable().is_some()
                        && value.ty.is_array()
                        && value.ty.target().is_some_and(|own| !own.is_const)
                })
            };
            is_buffer
                || cx.expressions.iter().any(is_alias)
                    && cx.expressions.iter().any(|other| cx.calls_library(other, &["getenv", "fgets", "read", "recv"]))
                || variable.is_parameter && !crate::c::has_piece(variable.name, &["fmt", "format"])
        }
        ExprKind::Index(list, _) => cx.function.name == "main" && list.variable() == Some(1),
        _ => cx.calls_library(own, &["getenv"]),
    };
    let is_only_one = format.has_values && format.dialect == Dialect::Printf && format.index + 1 == arguments.len();
    (is_only_one && (is_outside(text) || cx.flow.producer(text).is_some_and(is_outside))).then(|| {
        let flaw = Flaw::new(
            text.span,
            POSSIBLE,
            format!("{} is the format here, so a `%` in it would be obeyed", cx.quote(text)),
        );
        flaw.steps(cx.step_into(call, "takes a printf format")).guess(cx.wrap(text, "\"%s\", ", ""))
    })
}
