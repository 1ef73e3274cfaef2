use crate::rules::prelude::*;

pub static RULE: Rule = Rule {
    id: "null-dereference",
    kinds: &[Kind::NullDereference],
    finds: "A pointer that is used on a path where it was set to null, or where a test has shown it to be null.",
    why: "The program crashes there.",
    unless: "The path is impossible for a reason that the function does not show, or a call on it never returns.",
    faulty: &[
        "struct job { struct job *next; };
int is_last(struct job *job)
{
    return !job «&&¦||» !job->next;
}",
        "struct point { int x; };
void reset(struct point *given) { struct point *p = «NULL¦given»; p->x = 0; }",
        "static int length(const char *text) { return strlen(text); }
int f(const char *name) { if (name «==¦!=» NULL) return length(name); return 0; }",
        r#"int first(const char *text)
{
    if (!text)«
        puts("no text");¦ {
        puts("no text");
        return -1;
    }»
    return text[0];
}"#,
        "struct job { int id; };
int id_of(struct job *job) { «int id = job->id; if (!job) return -1;¦if (!job) return -1; int id = job->id;» return id; }",
        "struct job { int id, *result; };
void f(int *out) { struct job job = {0}; «¦job.result = out; »*job.result = 1; }",
        r#"void report(const char *text);
int size(const char *text) { if (!text) { report("no text"); return -1; } return strlen(text); }
int first(const char *text) { if (!text) { report("no text"); «¦return -1; »} return text[0]; }"#,
    ],
    correct: &[
        "struct job { int id; };
int f(struct job *job, int known) { struct job *own = NULL; if (known) own = job; if (is_set(known)) return own->id; return 0; }",
        r#"int f(const char *text) { if (!text) die("no text"); return text[0]; }"#,
    ],
    checks: &[Check::Hazard(used_when_null), Check::Hazard(tested_after_use)],
};

fn used_when_null<'a>(cx: &Context<'a>, hazard: &Hazard<'a>) -> Option<Flaw> {
    let Hazard { harm: Harm::Null, subject, user, cause, is_always, .. } = *hazard else { return None };
    // A macro may go through its argument only in ways that it has made safe.
    if !subject.is_exact
        || cause.is_some_and(|cause| cause.origin == crate::c::Origin::Macro && cause.call().is_none()) && !is_always
    {
        return None;
    }
    // A test of something else has shown it only by way of a comparison.
    let is_indirect = cause.is_some_and(|test| test.comparison().is_some_and(|(.., other)| other.constant.is_none()));
    if is_indirect && !is_always || subject.uncast().binary().is_some() {
        return None;
    }
    let is_callee = user.children().next().is_some_and(|callee| callee.span.contains(subject.span));
    let call = Some(user).filter(|user| user.call().is_some() && !is_callee);
    let message = format!(
        "{} {} null here, and {}",
        cx.quote(subject),
        if is_always { "is" } else { "can be" },
        call.map_or("it is used".into(), |call| format!("{} uses it", cx.callee(call)))
    );
    let is_firm = is_always
        && !hazard.is_doubtful
        && !cx.function.has_conditionals
        && call.and_then(|call| cx.summary(call)).is_none_or(|own| own.source == Source::Library);
    let mut flaw = Flaw::new(subject.span, confidence(is_firm, is_always), message);
    if let Some(cause) = cause {
        let is_test = cause.changed().is_none() && cause.call().is_none() || cx.is_tested(cause);
        let step = if is_test {
            "this test shows that it can be null".into()
        } else if cause.call().is_some() {
            format!("{} sets it to null", cx.callee(cause))
        } else {
            "it is set to null".to_owned()
        };
        flaw = flaw.since(cause.span).steps([cx.step(cause.span, step)]).steps(cx.path_steps(&hazard.decisions));
        if is_test {
            flaw = blame_test(cx, flaw, cause, hazard);
        }
    }
    Some(flaw.steps(call.and_then(|call| cx.step_into(call, "uses it with no test"))))
}

/// Where every path is null, the test or the name is wrong. Otherwise the test's branch may have to leave.
fn blame_test<'a>(cx: &Context<'a>, flaw: Flaw, test: &'a Expr, hazard: &Hazard<'a>) -> Flaw {
    let whole = cx.user(test).filter(|not| not.unary("!").is_some()).unwrap_or(test);
    let statement = cx.statement_of(test);
    if !hazard.is_always {
        let StmtKind::If(condition, then, None) = &statement.kind else { return flaw };
        let only_reports =
            condition.id == whole.id && cx.zero_test(condition).holds_if_zero && !then.changes(hazard.subject.uncast());
        return flaw.guess(
            then.statements().last().filter(|_| only_reports).map(|last| Repair::Leave { at: last.span.after() }),
        );
    }
    let line = cx.line(hazard.subject.span);
    let at_test = |flaw: Flaw, at| Flaw {
        at,
        message: format!(
            "{} is null {}, where it is used",
            cx.quote(hazard.subject),
            if line == cx.line(at) { "on the other side of this".into() } else { format!("at line {line}") }
        ),
        ..flaw
    };
    match cx
        .user(whole)
        .filter(|chain| chain.span.contains(hazard.subject.span))
        .and_then(|chain| Some((chain, chain.binary()?.0)))
    {
        Some((chain, joiner @ ("&&" | "||"))) => {
            let swapped = cx.replace_operator(chain, if joiner == "&&" { "||" } else { "&&" });
            at_test(flaw, chain.operator).guess(swapped).guess(cx.negate(test))
        }
        // In a branch that reports the failure, the test is right and the use is wrong.
        _ if matches!(&statement.kind, StmtKind::If(_, then, _)
            if then.span.contains(hazard.subject.span) && cx.leaves(then))
            && cx.neighbours(statement).1.iter().any(|next| next.mentions(hazard.subject)) =>
        {
            flaw.open(hazard.subject.span)
        }
        _ => at_test(flaw, whole.span).guess(cx.negate(test)),
    }
}

/// `int id = job->id; if (!job) return -1;`
fn tested_after_use<'a>(cx: &Context<'a>, hazard: &Hazard<'a>) -> Option<Flaw> {
    let Hazard { harm: Harm::TestAfterUse, subject, user: test, cause: Some(first), is_always: true, .. } = *hazard
    else {
        return None;
    };
    let statement = cx.statement_of(test);
    let StmtKind::If(_, then, _) = &statement.kind else { return None };
    let whole = cx.user(test).filter(|not| not.unary("!").is_some()).unwrap_or(test);
    let is_guard = cx.zero_test(whole).holds_if_zero
        && cx.leaves(then)
        && statement.origin == crate::c::Origin::Code
        && test.origin == crate::c::Origin::Code;
    let is_near = cx.neighbours(statement).0.iter().rev().take(6).any(|own| own.span.contains(first.span))
        || statement.span.contains(first.span);
    let can_fail = cx.flow.producer(subject).and_then(|call| cx.summary(call)).is_some_and(|own| own.null.is_some());
    let is_parameter = subject.variable().is_some_and(|index| cx.function.variables[index].is_parameter);
    (is_guard
        && is_near
        && (is_parameter || can_fail)
        && first.is_written()
        && !cx.has_directive(first.span.to(test.span)))
    .then(|| {
        let message =
            format!("{} is used here, before line {} tests it for null", cx.quote(subject), cx.line(test.span));
        Flaw::new(first.span, POSSIBLE, message).since(test.span).steps([cx.step(test.span, "the test comes too late")])
    })
}
