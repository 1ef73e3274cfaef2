use crate::rules::prelude::*;

pub static RULE: Rule = Rule {
    id: "double-release",
    kinds: &[Kind::DoubleRelease],
    finds: "Memory or a handle that is released twice on one path.",
    why: "The second release corrupts the heap, or closes what has been opened since.",
    unless: "The path is impossible for a reason that the function does not show.",
    faulty: &[
        "int load(int n)
{
    char *text = malloc(8);
    if (n > 8) {
«        free(text);
¦»        goto out;
    }
    n++;
out:
    free(text);
    return n;
}",
        "struct job { char *input, *output; };
void drop(struct job *job) { free(job->input); free(job->«input¦output»); }",
    ],
    correct: &["void f(char *p) { free(p); p = NULL; free(p); }"],
    checks: &[Check::Hazard(check)],
};

fn check<'a>(cx: &Context<'a>, hazard: &Hazard<'a>) -> Option<Flaw> {
    let Hazard { harm: Harm::DoubleRelease, subject, user: second, cause: Some(first), is_always, .. } = *hazard else {
        return None;
    };
    let is_firm = is_always && !hazard.is_doubtful && !cx.function.has_conditionals;
    let is_handle = cx.summary(second)?.releases(0).is_some_and(|family| !family.contains("free"));
    // Only a name says that the call releases it.
    if !is_always && cx.summary(second)?.releases(0).is_none() && second.children().count() == 2 {
        return None;
    }
    // A loop may try again when a signal interrupts it.
    if is_handle && first.id == second.id {
        return None;
    }
    let flaw = |at: &Expr, message: String| {
        let flaw = Flaw::new(at.span, if is_firm { CERTAIN } else { POSSIBLE }, message)
            .cwe(if is_handle { 1341 } else { 415 })
            .since(first.span.to(second.span));
        flaw.steps([cx.step(first.span, "it is released here")])
            .steps(cx.step_into(first, "releases its argument"))
            .steps(cx.path_steps(&hazard.decisions))
    };
    let removal = |call: &Expr| {
        let statement = cx.statement_of(call);
        let is_alone = statement.expression().is_some_and(|own| own.id == call.id)
            && call.is_exact
            && !cx.neighbours(statement).1.is_empty();
        is_alone.then(|| Repair::Rewrite(vec![(statement.span, String::new())]))
    };
    // Where other paths need the second release, the first is the extra one.
    if !is_always && first.id != second.id && first.is_exact {
        let message = format!("{} is released here, and again at line {}", cx.quote(subject), cx.line(second.span));
        return Some(flaw(first, message).guess(removal(first)));
    }
    let message = format!("line {} has already released {}", cx.line(first.span), cx.quote(subject));
    subject.is_exact.then(|| flaw(subject, message).open(subject.span))
}
