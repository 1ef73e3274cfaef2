use crate::rules::prelude::*;

pub static RULE: Rule = Rule {
    id: "inverted-result",
    kinds: &[Kind::InvertedTest, Kind::UnaryOperator],
    finds: "A branch that handles a failure when the call has succeeded, and `strerror` of a negative number.",
    why: "Success is reported as failure, and the real failure goes on.",
    unless: "Success is the error here, as when a file must not exist.",
    faulty: &[
        r#"int finish(FILE *file)
{
    if (fclose(file) «==¦!=» 0) {
        perror("fclose");
        return -1;
    }
    return 0;
}"#,
        "int step(void);
void run(void) { int rc = step(); if (rc < 0) puts(strerror(«¦-»rc)); }",
        r#"static int save(int fd) { if (write(fd, "x", 1) < 0) return -1; return 0; }
int run(int fd) { int rc = save(fd); if («!rc¦rc») { puts("cannot save"); return -1; } return 0; }"#,
    ],
    correct: &[
        "int create(const char *path, struct stat *facts) { if (stat(path, facts) == 0) { errno = EEXIST; perror(path); return -1; } return 0; }",
    ],
    checks: &[Check::Statement(success_as_failure), Check::Call(negative_error_number)],
};

fn success_as_failure<'a>(cx: &Context<'a>, statement: &'a Stmt) -> Option<Flaw> {
    let StmtKind::If(condition, then, None) = &statement.kind else { return None };
    let (operator, subject, bound) = match (cx.zero_test(condition), condition.comparison()) {
        (_, Some((operator, subject, bound))) => (operator, subject, bound.constant?),
        (test, _) => (if test.holds_if_zero { "==" } else { "!=" }, test.subject, 0),
    };
    let call = cx.flow.producer(subject).filter(|_| condition.is_written())?;
    let summary = cx.summary(call).filter(|own| own.is_exhaustive && call.ty.is_integer())?;
    let verdict = |range: Range| range.decides(operator, Range::exactly(bound));
    let (failures, others): (Vec<_>, Vec<_>) =
        summary.outcomes.iter().map(|outcome| outcome.result).partition(|range| range.high < 0);
    let is_status = !failures.is_empty() && !others.is_empty() && others.iter().all(|range| *range == Range::ZERO);
    if !is_status
        || verdict(Range::ZERO) != Some(true)
        || failures.iter().any(|range| verdict(*range) != Some(false))
        || cx.flow.range(subject).low >= 0
    {
        return None;
    }
    let is_errno = |expr: &Expr| matches!(expr.kind, ExprKind::Global("errno", _));
    let reads_errno = then.any(&|expr| is_errno(expr) || cx.calls_library(expr, &["perror"]))
        && !then.any(&|expr| expr.changed().is_some_and(is_errno));
    let fails = matches!(then.statements().last().map(|last| &last.kind), Some(StmtKind::Return(Some(value)))
        if cx.flow.range(value).high < 0);
    // A message that names the function's own work, and says that it failed.
    let (name, _) = call.call()?;
    let blames = |text: &str| {
        crate::c::has_piece(text, &["fail", "failed", "cannot", "unable"])
            && crate::c::pieces(name).last().is_some_and(|verb| crate::c::has_piece(text, &[verb]))
            && !crate::c::has_piece(text, &["already", "exists", "should", "expected"])
    };
    let is_first = then.statements().first().is_some_and(|first| {
        first.expression().is_some()
            && first
                .any(&|expr| is_errno(expr) || cx.calls_library(expr, &["perror"]) || expr.string().is_some_and(blames))
    });
    let is_blamed = summary.source == Source::Library && reads_errno
        || fails && then.any(&|expr| expr.string().is_some_and(blames));
    (is_first && is_blamed && cx.leaves(then) && !cx.is_among_tests()).then(|| {
        let message =
            format!("{} returns 0 when it succeeds, and this branch takes that for a failure", cx.callee(call));
        Flaw::new(condition.operator, LIKELY, message)
            .steps(cx.step_into(call, "returns a negative number when it fails"))
            .guess(cx.negate(condition))
    })
}

/// `if (error < 0) puts(strerror(error));`
fn negative_error_number<'a>(cx: &Context<'a>, call: &'a Expr) -> Option<Flaw> {
    let ("strerror", [number]) = call.call()? else { return None };
    let is_negated_errno = number.unary("-").is_some_and(|inner| matches!(inner.kind, ExprKind::Global("errno", _)));
    if !number.is_written() || !is_negated_errno && cx.flow.range(number).high >= 0 {
        return None;
    }
    let flaw = Flaw::new(
        number.span,
        LIKELY,
        format!("{} is negative here, and `strerror` takes a positive number", cx.quote(number)),
    )
    .kind(Kind::UnaryOperator);
    let sets_errno = cx.flow.producer(number).and_then(|own| cx.summary(own)).is_some_and(|own| own.result().low == -1);
    let repair = if number.unary("-").is_some() {
        cx.replace_operator(number, "")
    } else if sets_errno {
        cx.replace(number.span, "errno")
    } else {
        cx.wrap(number, "-", "")
    };
    Some(flaw.guess(repair))
}
