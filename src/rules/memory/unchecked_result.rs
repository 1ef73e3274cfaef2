use crate::analysis::Null;
use crate::rules::prelude::*;

pub static RULE: Rule = Rule {
    id: "unchecked-result",
    kinds: &[Kind::UncheckedResult],
    finds: "A result that is used with no test, where the function can return null and the project's other callers \
        test it.",
    why: "The program crashes when the call fails or finds nothing.",
    unless: "The caller knows that it will succeed, or the project has chosen to crash when memory runs out.",
    faulty: &[
        "struct item { int weight; };
struct item *item_new(void)
{
    struct item *item = malloc(sizeof(*item));
«¦    if (!item)
        return NULL;
»    item->weight = 1;
    return item;
}",
        "struct user { int id; };
static struct user all[4];
static struct user *find(int id) { for (int i = 0; i < 4; i++) if (all[i].id == id) return &all[i]; return NULL; }
int a(void) { struct user *u = find(1); return u ? u->id : 0; }
int b(void) { struct user *u = find(2); return u ? u->id : 0; }
int d(void) { struct user *u = find(3); return u ? u->id : 0; }
int c(int id)
{
    struct user *u = find(id);
«¦    if (!u)
        return -1;
»    return u->id;
}",
        "int (*reader)(char *buffer);
static int fill(char *buffer) { return reader(buffer); }
int a(void) { char *p = malloc(1); if (!p) return -1; free(p); p = malloc(2); if (!p) return -1; free(p); p = malloc(3); if (!p) return -1; free(p); return 0; }
int b(void) { char *p = malloc(4); if (!p) return -1; free(p); p = malloc(5); if (!p) return -1; free(p); return 0; }
int c(void) { char *p = malloc(6); «¦if (!p) return -1; »int result = fill(p); free(p); return result; }",
        "struct pair { char *key, *value; };
int set(struct pair *pair) { pair->key = malloc(8); pair->value = malloc(8); if (!pair->key «&&¦||» !pair->value) return -1; return 0; }",
    ],
    correct: &["static void *must(size_t n) { void *p = malloc(n); if (!p) abort(); return p; }
int *f(void) { int *p = must(4); *p = 1; return p; }"],
    checks: &[Check::Hazard(check), Check::Call(never_tested), Check::Statement(only_if_both)],
};

fn check<'a>(cx: &Context<'a>, hazard: &Hazard<'a>) -> Option<Flaw> {
    let Hazard { harm: Harm::MaybeNull, subject, cause: Some(call), .. } = *hazard else { return None };
    let summary = cx.summary(call).filter(|_| !cx.is_among_tests() && call.is_exact)?;
    let (habit, is_failure) = (cx.checking(call), summary.null? == Null::Failure);
    let is_memory = summary.allocates().is_some_and(|family| family == "free");
    let is_standard = matches!(summary.source, Source::Library | Source::Config) && is_failure;
    let is_own = summary.definition.as_ref().is_some_and(|own| own.file == cx.scope.file);
    let is_usual = match (is_standard, is_failure) {
        (true, _) if !is_memory || summary.source == Source::Config => true,
        (true, _) => habit.tested >= 4 * habit.untested,
        (_, true) if is_own => habit.untested == 0,
        (_, true) => habit.tested >= 2 && habit.tested >= 6 * habit.untested,
        // A search that was written for this call has a way to fail that nobody looks at.
        _ if is_own && habit.untested + habit.stored == 0 && ends_with_null(cx, &summary) => true,
        _ if summary.source == Source::Library => {
            is_search_of_input(cx, call) && habit.tested >= 4 && habit.untested == 0
        }
        _ => summary.source == Source::Body && habit.tested >= 3 && habit.untested == 0,
    };
    // An earlier call with the same arguments may have been the test.
    let is_repeated = cx.expressions.iter().any(|other| other.span.end <= call.span.start && other.same(call))
        && summary.allocates().is_none();
    // A call may also tell of its failure through an argument.
    let is_status = |own: &Expr| {
        let status = own.unary("&").filter(|own| own.variable().is_some() && !own.ty.is_pointer());
        let next = cx.neighbours(cx.statement_of(call)).1.first().filter(|next| matches!(next.kind, StmtKind::If(..)));
        status.zip(next).is_some_and(|(status, next)| next.expressions().any(|own| own.mentions(status)))
    };
    if call.children().any(is_status) || !is_usual && summary.source != Source::Body || is_repeated {
        return None;
    }
    let receiver = cx.receiver(call).filter(|own| own.is_exact);
    let message = format!(
        "{} can return null, and line {} uses {} with no test",
        cx.callee(call),
        cx.line(hazard.user.span),
        receiver.map_or("the result".into(), |own| cx.quote(own))
    );
    let others = (habit.tested > 0).then(|| {
        cx.step(
            call.span,
            format!("{} of {} other calls nearby test the result", habit.tested, habit.tested + habit.untested),
        )
    });
    let flaw = Flaw::new(call.operator, if is_usual { confidence(false, is_failure) } else { HINT }, message)
        .since(subject.span);
    let flaw = flaw
        .steps(cx.step_into(call, "can return null"))
        .steps(others)
        .steps([cx.step(hazard.user.span, "it is used here")]);
    let facts = [
        ("standard", is_standard),
        ("dereferenced", true),
        ("usually-checked", !is_standard),
        ("often-checked", !is_standard),
        ("memory", is_memory),
    ];
    let is_apart = !cx.statement_of(call).span.contains(hazard.user.span);
    Some(flaw.facts(facts).guess(receiver.filter(|_| is_apart).and_then(|own| guard(cx, call, own))))
}

fn guard(cx: &Context, call: &Expr, receiver: &Expr) -> Option<Repair> {
    let (statement, name) = (cx.statement_of(call), cx.code(receiver.span));
    matches!(statement.kind, StmtKind::Expr(_) | StmtKind::Declaration(_)).then(|| Repair::Guard {
        at: statement.span.after(),
        failed: vec![format!("!{name}"), format!("{name} == NULL")],
    })
}

fn can_fail(cx: &Context, call: &Expr) -> bool {
    cx.summary(call).is_some_and(|own| own.null == Some(Null::Failure) && own.allocates().is_some())
}

/// An allocation that goes to other functions with no test, where every other caller has one.
fn never_tested<'a>(cx: &Context<'a>, call: &'a Expr) -> Option<Flaw> {
    /// How many other calls must have a test.
    const WITNESSES: usize = 5;
    let receiver = cx.receiver(call).filter(|own| own.is_exact && call.is_exact && can_fail(cx, call))?;
    let index = receiver.variable()?;
    let is_reported = |own: &Hazard| own.harm == Harm::MaybeNull && own.cause.is_some_and(|own| own.id == call.id);
    // A function that tests its argument, or that only may be the test, settles it.
    let takes_it = |used: &Expr| {
        let user = cx.user(used).filter(|_| used.span.start >= call.span.end)?;
        let at = user.call()?.1.iter().position(|own| own.uncast().id == used.id)?;
        let summary = cx.summary(user).filter(|own| !own.parameter(at).may_release)?;
        let is_tested = summary.outcomes.iter().any(|own| own.conditions.contains(&(at, Range::ZERO)));
        let is_check = user.call()?.1.len() == 1 && !user.ty.is_integer()
            || summary.source == Source::Nothing
            || summary.source == Source::Library;
        Some((
            user,
            !is_tested && !is_check && cx.function.variables[index].ty.target().is_some_and(|own| !own.is_record()),
        ))
    };
    let (user, _) = cx.uses(index).find_map(takes_it).filter(|own| own.1)?;
    if Context::tests_after(cx.function, &cx.expressions, receiver, call)
        || cx.flow.hazards.iter().any(is_reported)
        || cx.is_among_tests()
        || cx.function.has_conditionals
    {
        return None;
    }
    let habit = Some(cx.checking(call)).filter(|own| own.tested >= WITNESSES && own.untested + own.stored == 0)?;
    let message = format!(
        "{} can return null, and line {} hands {} on with no test",
        cx.callee(call),
        cx.line(user.span),
        cx.quote(receiver)
    );
    let others = cx.step(call.span, format!("all {} other calls nearby test the result", habit.tested));
    let flaw = Flaw::new(call.operator, POSSIBLE, message).since(user.span).steps([others]);
    Some(flaw.facts([("standard", true), ("dereferenced", true), ("memory", true)]).guess(guard(cx, call, receiver)))
}

/// `if (!key && !value) return -1;` after two allocations
fn only_if_both<'a>(cx: &Context<'a>, statement: &'a Stmt) -> Option<Flaw> {
    let StmtKind::If(condition, then, None) = &statement.kind else { return None };
    let ("&&", left, right) = condition.binary().filter(|_| condition.is_written() && cx.leaves(then))? else {
        return None;
    };
    let is_failure = |test: &'a Expr| {
        let zero = cx.zero_test(test);
        let allocates = |own: &Stmt| {
            own.expression().and_then(Expr::assignment).is_some_and(|(target, value)| {
                target.same(zero.subject)
                    && can_fail(cx, value.uncast())
                    && cx
                        .summary(value.uncast())
                        .is_some_and(|own| own.source == Source::Library && own.allocates() == Some("free"))
            })
        };
        zero.holds_if_zero && cx.neighbours(statement).0.iter().rev().take(4).any(allocates)
    };
    (is_failure(left) && is_failure(right)).then(|| {
        let flaw = Flaw::new(condition.operator, LIKELY, "this leaves only if both allocations fail");
        flaw.guess(cx.replace_operator(condition, "||"))
    })
}

/// Whether a call splits or searches a line that nothing here has looked at.
fn is_search_of_input(cx: &Context, call: &Expr) -> bool {
    let Some((_, [text, ..])) = call.call() else { return false };
    if cx.calls_library(call, &["strtok", "strtok_r"]) {
        return text.constant == Some(0);
    }
    let reads =
        |own: &&Expr| cx.calls_library(own, &["fgets", "getline", "readdir"]) && own.span.end <= call.span.start;
    let looks_at_it = |own: &&Expr| {
        own.span.end <= call.span.start
            && !reads(own)
            && own.call().is_some_and(|own| own.1.iter().any(|own| own.same(text)))
    };
    cx.expressions.iter().any(reads) && !cx.expressions.iter().any(looks_at_it)
}

/// Whether a function returns null straight after a loop.
fn ends_with_null(cx: &Context, summary: &crate::analysis::Summary) -> bool {
    let function = summary
        .definition
        .as_ref()
        .filter(|_| summary.last_result == Some(0))
        .and_then(|item| cx.program.project.parse(item).pop());
    function.is_some_and(|own| matches!(own.body.statements(), [.., Stmt { kind: StmtKind::Loop(_), .. }, _]))
}
