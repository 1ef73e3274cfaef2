use crate::rules::prelude::*;

pub static RULE: Rule = Rule {
    id: "literal-write",
    kinds: &[Kind::TypeMismatch],
    finds: "A write to a string literal, through a pointer or by a function of the C library.",
    why: "Literals are read-only on most systems, so the program crashes.",
    unless: "The path is impossible for a reason that the function does not show.",
    faulty: &[
        r#"void greet(void)
{
    char «*word¦word[]» = "hello";
    word[0] = 'H';
    puts(word);
}"#,
        r#"char first(void) { char «*line¦line[]» = "a b"; return *strtok(line, " "); }"#,
    ],
    correct: &[r#"void show(char *own) { char *word = "none"; if (own) { word = own; word[0] = 'N'; } puts(word); }"#],
    checks: &[Check::Hazard(check)],
};

fn check<'a>(cx: &Context<'a>, hazard: &Hazard<'a>) -> Option<Flaw> {
    let Hazard { harm: Harm::WriteToLiteral, subject, user, is_always: true, .. } = *hazard else { return None };
    let writer = if user.call().is_some() { cx.callee(user) } else { "this".into() };
    (subject.is_exact && user.is_written()).then(|| {
        Flaw::new(subject.span, LIKELY, format!("{} is a string literal, and {writer} writes to it", cx.quote(subject)))
    })
}
