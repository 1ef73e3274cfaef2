use crate::c::Span;
use crate::rules::prelude::*;

pub static RULE: Rule = Rule {
    id: "stale-test",
    kinds: &[Kind::WrongVariableChecked],
    finds: "A test for failure, straight after a call, of a variable that the call did not set and whose value is \
        already known.",
    why: "The call's own failure is not seen. Either the test names the wrong variable, or the result was not \
        assigned.",
    unless: "The call sets the variable through a pointer that it keeps.",
    faulty: &[
        "struct job { char *input, *output; };
int name(struct job *job, const char *text)
{
    job->input = strdup(text);
    if (!job->input)
        return -1;
    job->output = strdup(text);
    if (!job->«input¦output»)
        return -1;
    return 0;
}",
        "int step(int);
int run(void) { int rc = step(1); if (rc < 0) return rc; «¦rc = »step(2); if (rc < 0) return rc; return 0; }",
        "int make(char **out) { *out = malloc(8); if (!«¦*»out) return -1; return 0; }",
        r#"int serve(int listener) { if (listener < 0) return 1; puts("ready"); int fd = dup(listener); if («listener¦fd» < 0) return 1; return close(fd); }"#,
        "struct log { int level, least; };
int level_of(const char *);
int parse(struct log *log, char **words) { if (words[0]) { log->level = level_of(words[0]); if (log->level < 0) return 1; } if (words[1]) { log->least = level_of(words[1]); if (log->«level¦least» < 0) return 2; } return 0; }",
    ],
    correct: &["int f(int rc) { char *p = malloc(8); if (rc) { free(p); return 1; } free(p); return 0; }"],
    checks: &[Check::Statement(check)],
};

fn check<'a>(cx: &Context<'a>, statement: &'a Stmt) -> Option<Flaw> {
    let StmtKind::If(condition, then, None) = &statement.kind else { return None };
    let (before, after) = cx.neighbours(statement);
    let previous = before.last()?.expression().filter(|previous| previous.is_exact)?;
    let (target, call) =
        previous.assignment().map_or((None, previous), |(target, value)| (Some(target), value.uncast()));
    let first = condition.operands("||")[0].operands("&&")[0];
    let (operator, subject, bound) = match (cx.zero_test(first), first.comparison()) {
        (_, Some((operator, subject, bound))) => (operator, subject, Range::exactly(bound.uncast().constant?)),
        (test, _) => (if test.holds_if_zero { "==" } else { "!=" }, test.subject, Range::ZERO),
    };
    let is_candidate =
        matches!(call.kind, ExprKind::Call(..)) && subject.is_place() && subject.is_written() && !subject.has_effects();
    if !is_candidate
        || !cx.flow.is_reached(subject)
        || cx.has_directive(Span { start: before[before.len().saturating_sub(3)].span.start, end: statement.span.end })
    {
        return None;
    }
    let is_same_test = |earlier: &&Stmt| {
        matches!(&earlier.kind, StmtKind::If(other, body, _)
        if other.same(condition) && cx.leaves(body))
    };
    let earlier =
        before.iter().rev().take(8).take_while(|own| !own.changes(subject) && !own.is_label()).find(is_same_test);
    let is_known = cx.flow.range(subject).decides(operator, bound) == Some(false);
    let was_tested = earlier.is_some()
        && (is_known || subject.ty.is_pointer() && subject.unary("*").is_none() && !call.mentions(subject));
    let already = earlier
        .map(|earlier| cx.step(earlier.span, format!("{} was tested here, and has not changed", cx.quote(subject))));
    let Some(target) = target else {
        let is_status =
            call.ty.is_integer() && subject.ty.is_integer() && subject.variable().is_some() && call.is_written();
        let is_reported = cx.leaves(then) || then.mentions(subject);
        return (is_status
            && is_known
            && was_tested
            && is_reported
            && cx.summary(call).is_none_or(|own| own.source != Source::Library || own.convention.is_some()))
        .then(|| {
            let message = format!(
                "the next line tests {}, but the result of {} is not put in it",
                cx.quote(subject),
                cx.callee(call)
            );
            Flaw::new(call.span, LIKELY, message).steps(already).guess(cx.wrap(
                call,
                &format!("{} = ", cx.code(subject.span)),
                "",
            ))
        });
    };
    let is_base = target.children().next().is_some_and(|base| base.same(subject))
        && (operator, bound) == ("==", Range::ZERO)
        && target.ty.is_pointer();
    let tests_target = |next: &Stmt| matches!(&next.kind, StmtKind::If(other, ..) if other.mentions(target));
    let is_alike = target.ty.is_pointer() == subject.ty.is_pointer() && !target.has_effects() && !target.ty.is_void();
    let is_failure = matches!((operator, bound.single()), ("<" | "<=" | "==" | "!=", Some(0 | -1)))
        && target.ty.same(&subject.ty) != Some(false);
    // A chain may test several results together, or the call's argument along with its result.
    let is_idle =
        is_known && is_failure && (first.id == condition.id || call.mentions(subject) || !condition.mentions(target));
    let is_stale = first.id == condition.id && (was_tested || is_base)
        || is_idle
        || is_failure
            && !condition.mentions(target)
            && !call.mentions(subject)
            && is_copied(cx, condition, subject, call);
    if target.same(subject) || !is_alike || !is_stale || after.iter().take(2).any(tests_target) {
        return None;
    }
    let can_fail =
        first.id == condition.id && (was_tested || is_base) && cx.summary(call).is_some_and(|own| own.null.is_some());
    let message =
        format!("line {} sets {}, but this tests {}", cx.line(previous.span), cx.quote(target), cx.quote(subject));
    let flaw =
        Flaw::new(subject.span, if can_fail { CERTAIN } else { LIKELY }, message).since(previous.span).steps(already);
    Some(flaw.repair(cx.replace(subject.span, cx.code(target.span)), can_fail))
}

/// Whether the subject of a test was itself set by an earlier call of the same function, and then tested so.
fn is_copied(cx: &Context, condition: &Expr, subject: &Expr, call: &Expr) -> bool {
    let is_original = |own: &&Stmt| {
        let set = cx.neighbours(own).0.last().and_then(Stmt::expression).and_then(Expr::assignment);
        own.span.end <= call.span.start
            && matches!(&own.kind, StmtKind::If(other, then, _) if other.same(condition) && cx.leaves(then))
            && set.is_some_and(|(target, value)| {
                target.same(subject) && value.uncast().call().zip(call.call()).is_some_and(|(a, b)| a.0 == b.0)
            })
    };
    cx.statements.iter().any(is_original)
}
