use crate::rules::prelude::*;

pub static RULE: Rule = Rule {
    id: "returned-local",
    kinds: &[Kind::DanglingPointer],
    finds: "The address of a local variable that is returned, left where the caller will find it, or used after its block.",
    why: "The variable ends with the function, and the next call overwrites it.",
    unless: "The address is only compared, as when the depth of the stack is measured.",
    faulty: &[
        r#"const char *name_of(int n)
{
    «¦static »char text[16];
    snprintf(text, sizeof(text), "%d", n);
    return text;
}"#,
        "void get(char **name) { «¦static »char text[4] = {0}; *name = text; }",
        "int f(void) { int *p; «{ int one = 1; p = &one; }¦int one = 1; p = &one;» return *p; }",
    ],
    correct: &[
        "char *fill(char *text) { char *p = text; return p; }",
        "static int *current;
void run(void);
void f(void) { int depth = 0; current = &depth; run(); }",
    ],
    checks: &[Check::Hazard(check), Check::Hazard(outlived)],
};

fn check<'a>(cx: &Context<'a>, hazard: &Hazard<'a>) -> Option<Flaw> {
    let Hazard { harm: Harm::ReturnedLocal(index), subject, is_always, .. } = *hazard else { return None };
    let variable = &cx.function.variables[index];
    let flaw = Flaw::new(
        subject.span,
        if is_always { CERTAIN } else { POSSIBLE },
        format!("this returns the address of `{}`, which ends with the function", variable.name),
    );
    (!variable.has_cleanup).then(|| flaw.steps([cx.step(variable.span, "it is declared here, and is not static")]))
}

fn outlived<'a>(cx: &Context<'a>, hazard: &Hazard<'a>) -> Option<Flaw> {
    let Hazard { harm: Harm::StoredLocal(index) | Harm::EndedLocal(index), subject, cause, .. } = *hazard else {
        return None;
    };
    let variable = (subject.is_exact && cx.function.name != "main").then_some(&cx.function.variables[index])?;
    let message = match subject.changed() {
        Some(target) if cause.is_none() => {
            format!(
                "this leaves the address of `{}` in {}, and it ends with the function",
                variable.name,
                cx.quote(target)
            )
        }
        _ => format!("{} points to `{}`, whose block has ended", cx.quote(subject), variable.name),
    };
    let flaw = Flaw::new(subject.span, POSSIBLE, message).since(cause.map_or(subject.span, |own| own.span));
    Some(flaw.steps([cx.step(variable.span, "it is declared here, and is not static")]))
}
