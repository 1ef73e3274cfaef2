use crate::rules::prelude::*;

pub static RULE: Rule = Rule {
    id: "invalid-release",
    kinds: &[Kind::InvalidRelease],
    finds: "A release of what is not on the heap, with the wrong function, or straight after a call that has kept \
        it.",
    why: "It corrupts the heap, or leaves the keeper with a dangling pointer.",
    unless: "The keeper has finished with it by then.",
    faulty: &[
        r#"void show(int n)
{
    char text[16];
    snprintf(text, sizeof(text), "%d", n);
    puts(text);
«    free(text);
¦»}"#,
        r#"void run(void) { FILE *out = popen("ls", "r"); if (out) «fclose¦pclose»(out); }"#,
        "static char *saved;
static void remember(char *text) { saved = text; }
void note(const char *text) { char *copy = strdup(text); remember(copy);« free(copy);¦» }",
        r#"void f(void) { int fd = open("log", 0); if (fd < 0) return; FILE *log = fdopen(fd, "r"); if (!log) { close(fd); return; } fclose(log);« close(fd);¦» }"#,
        "struct job { char *name; };
int set(struct job *job) { char *name = malloc(8); if (!name) return -1; job->name = name;« free(name);¦» return 0; }",
    ],
    correct: &[
        "void f(int n) { char small[8], *p = small; if (n > 8) p = malloc(n); use(p); if (p != small) free(p); }",
    ],
    checks: &[Check::Hazard(check)],
};

fn check<'a>(cx: &Context<'a>, hazard: &Hazard<'a>) -> Option<Flaw> {
    let Hazard { harm, subject, user: release, cause, is_always, .. } = *hazard;
    let (name, callee) = (|| cx.quote(subject), || cx.callee(release));
    match harm {
        _ if !subject.is_exact => None,
        Harm::NotOnHeap
            if is_always || subject.uncast().is_place() && cause.is_some() && hazard.decisions.is_empty() =>
        {
            let flaw = Flaw::new(
                subject.span,
                if is_always && !hazard.is_doubtful { CERTAIN } else { POSSIBLE },
                format!("{} is not the start of a block on the heap, and {} releases it", name(), callee()),
            );
            Some(
                flaw.steps(cause.map(|cause| cx.step(cause.span, "it gets its value here")))
                    .steps(cx.step_into(release, "releases its argument")),
            )
        }
        Harm::WrongRelease(family) => {
            let flaw = Flaw::new(
                release.operator,
                LIKELY,
                format!("{} comes from {}, so `{family}` must release it, not {}", name(), cx.callee(cause?), callee()),
            )
            .cwe(762);
            Some(
                flaw.since(cause?.span).guess(
                    cx.replace_operator(release, family)
                        .filter(|_| cx.summary(release).is_some_and(|own| own.source == Source::Library)),
                ),
            )
        }
        Harm::ReleaseOfKept if cause.is_some_and(|own| cx.calls_library(own, &["fdopen", "fdopendir"])) => {
            let owner = cx.receiver(cause?)?;
            let closes = |own: &&&Expr| {
                own.call().is_some_and(|(_, given)| matches!(given, [only] if only.same(owner)))
                    && cx.summary(own).is_some_and(|own| own.releases(0).is_some())
            };
            let (before, after) = cx.neighbours(cx.statement_of(release));
            let other = cx.expressions.iter().filter(closes).find(|own| {
                before.iter().chain(after).any(|beside| beside.expression().is_some_and(|expr| expr.id == own.id))
            })?;
            let message =
                format!("{} belongs to {}, so line {} closes it too", name(), cx.quote(owner), cx.line(other.span));
            is_always.then(|| Flaw::new(subject.span, LIKELY, message).cwe(1341).since(other.span))
        }
        Harm::ReleaseOfKept if cause.is_some_and(|own| own.assignment().is_some()) => released_after_store(cx, hazard),
        Harm::ReleaseOfKept if is_always => {
            let keeper = cause
                .filter(|own| cx.summary(own).is_some_and(|own| matches!(own.source, Source::Body | Source::Config)))?;
            let (before, statement) = (cx.statement_of(keeper), cx.statement_of(release));
            let is_next = cx.neighbours(statement).0.last().is_some_and(|own| std::ptr::eq(own, before))
                && before.expression().is_some_and(|own| own.id == keeper.id);
            let index = keeper.call()?.1.iter().position(|own| own.uncast().same(subject.uncast()))?;
            let flaw = Flaw::new(
                subject.span,
                POSSIBLE,
                format!("{} has just kept {}, and this releases it", cx.callee(keeper), name()),
            )
            .cwe(416);
            (is_next && cx.summary(keeper)?.parameter(index).is_always_kept)
                .then(|| flaw.since(keeper.span).steps(cx.step_into(keeper, "stores its argument")))
        }
        _ => None,
    }
}

/// `job->name = name; free(name);`, where nothing between them decides anything and the member keeps its value.
fn released_after_store<'a>(cx: &Context<'a>, hazard: &Hazard<'a>) -> Option<Flaw> {
    let Hazard { subject, user: release, cause, .. } = *hazard;
    let (store, (target, value)) = (cause?, cause?.assignment()?);
    let ExprKind::Member("->", owner, _) = &target.kind else { return None };
    owner
        .variable()
        .filter(|&index| cx.function.variables[index].is_parameter && value.uncast().same(subject.uncast()))?;
    let later = cx.neighbours(cx.statement_of(store)).1;
    let between = &later[..later.iter().position(|own| own.expression().is_some_and(|own| own.id == release.id))?];
    let is_plain = |own: &Stmt| {
        own.is_label() || own.expression().is_some_and(|own| !own.any(&|part| matches!(part.kind, ExprKind::Call(..))))
    };
    let is_undone = |own: &&Expr| {
        own.span.start >= release.span.end
            && (own.changed().is_some_and(|own| own.same(target))
                || own.call().is_some_and(|own| own.1.iter().any(|own| own.uncast().same(owner))))
    };
    (between.iter().all(is_plain) && !cx.expressions.iter().any(is_undone)).then(|| {
        let message = format!(
            "line {} has stored {} in {}, and this releases it",
            cx.line(store.span),
            cx.quote(subject),
            cx.quote(target)
        );
        Flaw::new(subject.span, POSSIBLE, message).cwe(416).since(store.span)
    })
}
