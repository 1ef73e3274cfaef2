use crate::analysis::{Effect, Exit, LOCK, Loss, Parting, Status};
use crate::rules::prelude::*;

pub static RULE: Rule = Rule {
    id: "missing-unlock",
    kinds: &[Kind::MissingUnlock, Kind::WrongCall],
    finds: "A way out of a function that keeps a lock which its other ways out release, and a lock that is taken \
        twice, released twice or never released.",
    why: "The next thread to want the lock waits for ever.",
    unless: "The function returns with the lock held on purpose, or the lock is recursive.",
    faulty: &[
        "static pthread_mutex_t lock;
static int total;
int add(int count)
{
    pthread_mutex_lock(&lock);
    if (count > 10) {
«¦        pthread_mutex_unlock(&lock);
»        return -1;
    }
    total += count;
    pthread_mutex_unlock(&lock);
    return 0;
}",
        "static pthread_mutex_t lock;
static int total;
void add(void) { pthread_mutex_lock(&lock); total++; pthread_mutex_«¦un»lock(&lock); }",
        "static pthread_mutex_t lock;
static int total;
void add(void) { pthread_mutex_lock(&lock); total++; «¦pthread_mutex_unlock(&lock); »}",
        "static pthread_mutex_t lock;
static int total;
void add(void) { pthread_mutex_lock(&lock); total++; pthread_mutex_unlock(&lock); total--; «pthread_mutex_unlock(&lock); ¦»}",
        "int total;
void add(void) { static pthread_mutex_t lock; «¦pthread_mutex_lock(&lock); »total++; pthread_mutex_unlock(&lock); }",
    ],
    correct: &[
        "struct slot { struct slot *next; int key; };
struct slot *find(pthread_mutex_t *m, struct slot *s, int key) { pthread_mutex_lock(m); for (; s; s = s->next) if (s->key == key) return s; pthread_mutex_unlock(m); return NULL; }",
        "static pthread_mutex_t lock;
static int depth;
void begin(void) { pthread_mutex_lock(&lock); depth++; }
void end(void) { depth--; pthread_mutex_unlock(&lock); }",
        "void enter(pthread_mutex_t *m) { pthread_mutex_lock(m); }",
    ],
    checks: &[Check::Hazard(taken_twice), Check::Hazard(released_twice), Check::Loss(kept), Check::Loss(never_released), Check::Call(never_taken)],
};

fn taken_twice<'a>(cx: &Context<'a>, hazard: &Hazard<'a>) -> Option<Flaw> {
    let Hazard { harm: Harm::Relock, user: second, cause: Some(first), is_always: true, is_doubtful: false, .. } =
        *hazard
    else {
        return None;
    };
    let name = cx
        .words(second.span)
        .first()
        .map(|word| (word.text, word.span))
        .filter(|_| second.is_exact && first.id != second.id && first.same(second))?;
    // A recursive lock is released as often as it is taken.
    let is_released = cx
        .flow
        .exits
        .iter()
        .flat_map(|exit| &exit.resources)
        .any(|own| own.acquired.is_some_and(|call| call.id == second.id) && own.status != Status::Held);
    let opposite = [("_lock", "_unlock"), ("_LOCK", "_UNLOCK"), ("Lock", "Unlock")]
        .iter()
        .find(|own| name.0.contains(own.0))
        .map(|own| name.0.replacen(own.0, own.1, 1));
    let message = format!("line {} has taken this lock already, and nothing has released it", cx.line(first.span));
    (!is_released).then(|| {
        Flaw::new(name.1, LIKELY, message)
            .kind(Kind::WrongCall)
            .cwe(764)
            .since(first.span)
            .guess(opposite.and_then(|own| cx.replace(name.1, own)))
    })
}

fn released_twice<'a>(cx: &Context<'a>, hazard: &Hazard<'a>) -> Option<Flaw> {
    let Hazard { harm: Harm::Reunlock, user: second, cause: Some(first), is_doubtful: false, .. } = *hazard else {
        return None;
    };
    // A recursive lock, or one of several under one name, is released as often as it is taken.
    let name = second.call()?.0;
    let takes = |own: &&&Expr| {
        own.span.start < first.span.start
            && own.call().is_some_and(|(other, _)| other != name && other.to_ascii_lowercase().contains("lock"))
    };
    let is_between = |own: &&Expr| {
        own.span.start >= first.span.end
            && own.span.end <= second.span.start
            && own.call().is_some_and(|(other, _)| other != name && other.to_ascii_lowercase().contains("lock"))
    };
    let is_plain = second.is_exact
        && first.id != second.id
        && first.same(second)
        && !second.children().skip(1).any(Expr::has_effects);
    let is_alone = cx.expressions.iter().filter(takes).count() <= 1
        && !(hazard.is_always && cx.expressions.iter().any(is_between));
    (is_plain && is_alone).then(|| {
        let message = format!("line {} has released this lock already", cx.line(first.span));
        let flaw =
            Flaw::new(second.operator, confidence(false, hazard.is_always), message).kind(Kind::WrongCall).cwe(765);
        flaw.since(first.span).steps(cx.path_steps(&hazard.decisions))
    })
}

/// The argument of a call that takes or releases a lock, and whether that is a variable of this function's own.
fn lock_of<'a>(cx: &Context<'a>, call: &'a Expr) -> Option<(&'a Expr, bool)> {
    let (_, [lock]) = call.call().filter(|_| call.is_exact)? else { return None };
    let variable = lock.unary("&").unwrap_or(lock).variable().map(|index| &cx.function.variables[index]);
    let is_made_here = |own: &&Expr| own.unary("&").is_some_and(|own| own.same(lock));
    let is_own = variable.is_some_and(|own| {
        !own.is_parameter && (lock.unary("&").is_some() || own.is_static && cx.expressions.iter().any(is_made_here))
    });
    Some((lock, is_own))
}

/// A lock that neither this function, its callers nor any other function of the file releases.
fn never_released<'a>(cx: &Context<'a>, loss: &Loss<'a>) -> Option<Flaw> {
    let Loss { resource, parting: Parting::Exit(exit), is_mixed: false, .. } = *loss else { return None };
    let taken = resource.acquired.filter(|_| resource.family == LOCK && resource.source < Source::Name)?;
    let (lock, is_own) = lock_of(cx, taken)?;
    let is_unlock = |call: &Expr| call.call().is_some_and(|(name, _)| name.to_ascii_lowercase().contains("unlock"));
    let may_release = |own: &&Expr| {
        let gets_it =
            own.call().is_some_and(|(name, given)| given.iter().any(|own| own.same(lock)) && !name.contains("wait"));
        own.span.start > taken.span.start && gets_it
            || is_unlock(own)
            || cx.summary(own).is_some_and(|own| own.may_unlock)
    };
    let is_of_this_lock = |own: &&Loss| own.resource.acquired.is_some_and(|own| own.id == taken.id);
    let is_last = cx.flow.losses.iter().rfind(is_of_this_lock).is_some_and(|own| std::ptr::eq(own, loss));
    if !is_last || cx.expressions.iter().any(may_release) {
        return None;
    }
    // A function that only takes a lock is there to do so.
    let is_work =
        |own: &&Expr| own.span.start >= taken.span.end && own.changed().is_some_and(|own| own.variable().is_none());
    let is_left_to_others = || {
        let name = cx.words(lock.span).last().map_or("", |word| word.text);
        let others =
            cx.functions_with(cx.scope.file, name).into_iter().flat_map(|item| cx.program.project.parse(&item).pop());
        let mut others = others.map(|own| cx.program.summary(&cx.scope, own.name, 0));
        others.any(|own| own.may_unlock || own.source != Source::Body)
            || cx.users_of(cx.function.name).iter().any(|(_, caller)| caller.body.any(&is_unlock))
    };
    let is_for_callers = resource.source != Source::Library
        || !cx.expressions.iter().any(is_work)
        || cx.function.name.to_ascii_lowercase().contains("lock");
    if !is_own && (is_for_callers || is_left_to_others()) {
        return None;
    }
    let at = exit.map_or(cx.closing_brace(), |own| own.span);
    let message = format!("this leaves with the lock that line {} took still held", cx.line(taken.span));
    let flaw = Flaw::new(at, POSSIBLE, message).since(taken.span);
    Some(flaw.steps([cx.step(taken.span, "it is taken here, and nothing releases it")]))
}

/// A release of the function's own lock, which nothing in it takes.
fn never_taken<'a>(cx: &Context<'a>, call: &'a Expr) -> Option<Flaw> {
    let effects = |call: &Expr| {
        cx.summary(call).map(|own| own.outcomes.iter().flat_map(|own| own.effects.clone()).collect::<Vec<_>>())
    };
    let (lock, _) = lock_of(cx, call).filter(|own| own.1)?;
    effects(call)?.iter().find(|effect| matches!(effect, Effect::Unlocks(_)))?;
    let may_take = |other: &&Expr| {
        let gets_it = other.children().skip(1).any(|own| own.mentions(lock.unary("&").unwrap_or(lock)));
        let is_harmless = cx.summary(other).is_some_and(|own| {
            own.source < Source::Name && own.parameter(0).is_kept != crate::analysis::Answer::Yes
                || own.parameter(0).may_release
        }) && effects(other)
            .is_some_and(|all| !all.iter().any(|effect| matches!(effect, Effect::Locks(_))))
            && other
                .call()
                .is_some_and(|(name, _)| !name.contains("try") && !name.contains("timed") && !name.contains("wait"));
        matches!(other.kind, ExprKind::Call(..)) && gets_it && !is_harmless
    };
    let message = format!("nothing takes {} before this releases it", cx.quote(lock));
    (!cx.expressions.iter().any(may_take) && !cx.function.has_conditionals)
        .then(|| Flaw::new(call.operator, POSSIBLE, message).kind(Kind::WrongCall).cwe(832))
}

fn kept<'a>(cx: &Context<'a>, loss: &Loss<'a>) -> Option<Flaw> {
    let Loss { resource, parting: Parting::Exit(exit), is_mixed: false, .. } = *loss else {
        return None;
    };
    let taken = resource.acquired.filter(|own| resource.family == LOCK && own.is_exact)?;
    // What leads to the lock may have been read again since.
    let is_unlocked = |own: &crate::analysis::Resource| {
        let same_arguments = |call: &Expr| {
            call.call()
                .zip(taken.call())
                .is_some_and(|((_, a), (_, b))| a.last().zip(b.last()).is_some_and(|(a, b)| a.same(b)))
        };
        own.status == Status::Released
            || own.status == Status::Returned
                && own.changed.is_some_and(|call| {
                    same_arguments(call) && call.call().is_some_and(|own| own.0.to_ascii_lowercase().contains("unlock"))
                })
    };
    let unlock_at = |exit: &Exit<'a>| {
        exit.resources
            .iter()
            .find(|own| {
                own.acquired.is_some_and(|call| call.id == taken.id)
                    && is_unlocked(own)
                    && resource.verdict.is_within(own.verdict)
            })?
            .changed
    };
    let releasing: Vec<_> = cx.flow.exits.iter().filter_map(|exit| Some((exit, unlock_at(exit)?))).collect();
    let &(_, unlock) = releasing.last()?;
    // A function that returns locked does so when it succeeds, and unlocks when it fails.
    let result = &cx.function.signature.result;
    let is_failure =
        |range: Range| if result.is_pointer() || result.is_bool() { range == Range::ZERO } else { range.high < 0 };
    let is_last = exit.is_none_or(|own| cx.function.last_return().is_some_and(|last| std::ptr::eq(last, own)));
    let is_alike = |(other, _): &(&Exit, _)| {
        result.is_void()
            || other.result == loss.result
            || !is_failure(other.result)
                && (is_failure(loss.result)
                    || !result.is_pointer()
                        && !is_last
                        && other.statement.is_none_or(|own| exit.is_some_and(|exit| exit.span.start < own.span.start)))
    };
    let is_guess = resource.source >= Source::Name
        && !result.is_void()
        && !is_failure(loss.result)
        && (is_last || result.is_pointer());
    if is_guess || !releasing.iter().any(is_alike) || crate::c::has_piece(cx.function.name, &["lock", "trylock"]) {
        return None;
    }
    let way_out = loss
        .jump
        .filter(|_| releasing.iter().any(|(other, _)| other.statement.map(|own| own.span) == exit.map(|own| own.span)))
        .or(exit);
    let at = way_out.map_or(cx.closing_brace(), |own| own.span);
    let is_known = resource.source < Source::Name;
    let message = format!("this leaves with the lock that line {} took still held", cx.line(taken.span));
    let steps = [cx.step(taken.span, "it is taken here"), cx.step(unlock.span, "another way out releases it here")];
    let flaw = Flaw::new(at, if is_known { LIKELY } else { POSSIBLE }, message)
        .since(taken.span)
        .steps(steps)
        .steps(cx.path_steps(&loss.decisions));
    let uses_state =
        way_out.is_some_and(|own| own.any(&|expr| expr.has_effects() || expr.is_place() && expr.variable().is_none()));
    let repair = Repair::Release { at: at.before(), call: cx.code(unlock.span), valid: None };
    Some(
        flaw.facts([
            ("called", true),
            ("released-later", true),
            ("early-exit", true),
            ("standard", resource.source == Source::Library),
        ])
        .guess((is_known && unlock.is_exact && !uses_state).then_some(repair)),
    )
}
