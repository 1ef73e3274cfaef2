use crate::rules::prelude::*;

pub static RULE: Rule = Rule {
    id: "emptied-string",
    kinds: &[Kind::OffByOne],
    finds: "A string that is split at a separator, with the second part read from the terminator and not after it.",
    why: "That part is always empty.",
    unless: "An empty string is wanted there.",
    faulty: &["void set(const char *key, const char *value);
void parse(char *line)
{
    char *value = strchr(line, '=');
    if (!value)
        return;
    *value«¦++» = '\\0';
    set(line, value);
}"],
    correct: &[
        "void set(const char *key, const char *value);
void parse(char *line) { char *cut = strchr(line, '='); if (cut) { *cut = 0; set(line, cut + 1); } }",
        r#"void rename_to(char *path) { char *dot = strrchr(path, '.'); if (dot) { *dot = 0; strcat(dot, "~"); } }"#,
    ],
    checks: &[Check::Statement(check)],
};

fn check<'a>(cx: &Context<'a>, statement: &'a Stmt) -> Option<Flaw> {
    let (target, _) = statement.expression()?.assignment().filter(|own| own.1.constant == Some(0))?;
    let pointer = target.unary("*").filter(|own| target.ty.is_char() && own.is_written())?;
    let index = pointer.variable()?;
    let set = cx.uses(index).filter(|used| used.span < pointer.span && cx.is_store(used)).last()?;
    let (_, found) = cx.user(set)?.assignment()?;
    cx.summary(found.uncast())?.inside.filter(|_| cx.is_in_sight(index))?;
    let uses = cx.sequel(statement, pointer)?.uses;
    let is_read = |used: &&&Expr| {
        let Some(call @ Expr { kind: ExprKind::Call(callee, given), .. }) = cx.user(used) else { return false };
        let parameter =
            given.iter().position(|own| own.id == used.id).and_then(|at| callee.ty.signature()?.parameters.get(at));
        parameter.is_some_and(|own| own.ty.target().is_some_and(|own| own.is_const && own.is_char()))
            || cx.receiver(call).is_some_and(|own| own.same(pointer)) && given.len() == 1
    };
    let read = uses.iter().find(is_read)?;
    uses.iter().all(|used| is_read(&used) || cx.is_store(used)).then(|| {
        let message =
            format!("line {} reads {} as a string, and this makes it empty", cx.line(read.span), cx.quote(pointer));
        Flaw::new(pointer.span, LIKELY, message).since(read.span).guess(cx.wrap(pointer, "", "++"))
    })
}
