use crate::c::ast::LoopForm;
use crate::rules::prelude::*;

pub static RULE: Rule = Rule {
    id: "use-after-release",
    kinds: &[Kind::UseAfterRelease],
    finds: "Memory or a handle that is used after `free`, `fclose` or a function of the project that releases it.",
    why: "It may by then belong to something else.",
    unless: "The path is impossible for a reason that the function does not show.",
    faulty: &[
        "struct item { char *name; };
void item_free(struct item *item)
{
«    free(item);
    free(item->name);
¦    free(item->name);
    free(item);
»}",
        "struct node { struct node *next; };
void clear(struct node *first)
{
«    struct node *n;
    for (n = first; n; n = n->next)
        free(n);
¦    struct node *n, *next;
    for (n = first; n; n = next) {
        next = n->next;
        free(n);
    }
»}",
        "struct item { int weight; };
int take(struct item *item)
{
«    free(item);
    return item->weight;
¦    int weight = item->weight;
    free(item);
    return weight;
»}",
    ],
    correct: &[
        "struct item { int users; };
static void put(struct item *item) { if (--item->users == 0) free(item); }
int f(struct item *item) { put(item); return item->users; }",
        r#"void f(char *p) { free(p); printf("%p\n", p); }"#,
    ],
    checks: &[Check::Hazard(check)],
};

fn check<'a>(cx: &Context<'a>, hazard: &Hazard<'a>) -> Option<Flaw> {
    let Hazard { harm: Harm::UseAfterRelease, subject, user, cause: Some(release), is_always, .. } = *hazard else {
        return None;
    };
    let subject = if subject.is_exact { subject } else { cx.as_written(subject) };
    let is_firm = is_always && !hazard.is_doubtful && subject.variable().is_some() && !cx.function.has_conditionals;
    let message = format!(
        "{} is used after {} has released it at line {}",
        cx.quote(subject),
        cx.callee(release),
        cx.line(release.span)
    );
    let flaw = Flaw::new(subject.span, confidence(is_firm, is_always), message).since(release.span);
    let flaw = flaw
        .steps([cx.step(release.span, "it is released here")])
        .steps(cx.step_into(release, "releases its argument"))
        .steps(cx.path_steps(&hazard.decisions));
    subject.is_exact.then(|| flaw.guess(reorder(cx, subject, user, release)))
}

/// Moves the release down, or saves the value first.
fn reorder<'a>(cx: &Context<'a>, subject: &'a Expr, user: &'a Expr, release: &'a Expr) -> Option<Repair> {
    let (releasing, using) = (cx.statement_of(release), cx.statement_of(user));
    let own = cx.code(releasing.span);
    releasing.expression().filter(|expr| expr.id == release.id && release.is_written())?;
    let fresh =
        |stem: &str| cx.function.variables.iter().all(|variable| variable.name != stem).then(|| stem.to_owned());
    let saved = || match user.kind {
        ExprKind::Member(.., name) => Some((fresh(name)?, user.ty.spelling()?.replace("* ", "*"), cx.code(user.span))),
        _ => None,
    };
    let later = cx.neighbours(releasing).1;
    match &using.kind {
        StmtKind::Loop(looped) if looped.form == LoopForm::For && looped.step.as_ref()?.span.contains(user.span) => {
            let ((name, ty, value), first) = (saved()?, looped.body.statements().first()?);
            Some(Repair::Rewrite(vec![
                (using.span.before(), format!("{ty} {name};")),
                (user.span, name.clone()),
                (first.span.before(), format!("{name} = {value};")),
            ]))
        }
        StmtKind::Return(_) if std::ptr::eq(later.first()?, using) => {
            let (name, ty, value) = saved().filter(|_| user.ty.is_number())?;
            Some(Repair::Rewrite(vec![(releasing.span.before(), format!("{ty} {name} = {value};")), (user.span, name)]))
        }
        _ => {
            let last = later.iter().rposition(|next| next.mentions(subject))?;
            let is_straight = later[..=last].iter().all(|next| next.expression().is_some() && !next.changes(subject));
            is_straight.then(|| Repair::Rewrite(vec![(releasing.span, String::new()), (later[last].span.after(), own)]))
        }
    }
}
