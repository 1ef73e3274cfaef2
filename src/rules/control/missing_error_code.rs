use crate::analysis::Null;
use crate::c::{Kind as Lexical, Token, has_piece, is_upper};
use crate::rules::prelude::*;

pub static RULE: Rule = Rule {
    id: "missing-error-code",
    kinds: &[Kind::WrongConstant],
    finds: "A jump to the way out after a failure, while the result still says success.",
    why: "The caller is told that all went well.",
    unless: "The function goes without what has failed.",
    faulty: &["int prepare(void), use(char *);
int run(void)
{
    char *buffer = NULL;
    int result = prepare();
    if (result < 0)
        goto done;
    buffer = malloc(64);
    if (!buffer)«¦ {
        result = -1;»
        goto done;«¦
    }»
    result = use(buffer);
done:
    free(buffer);
    return result;
}"],
    correct: &[
        "int use(char *);
int run(void) { int ok = 0; char *text = malloc(8); if (!text) goto done; if (use(text)) goto done; ok = 1; done: free(text); return ok; }",
"int prepare(void), use(char *);
int run(char *text) { int result = prepare(); if (result) goto done; if (!text) goto done; result = use(text); done: return result; }"],
    checks: &[Check::Statement(check)],
};

/// How many of a function's jumps are looked at to see what it usually does.
const JUMPS: usize = 32;

/// Whether a statement that changes a variable always leaves afterwards.
fn changes_only_to_leave(cx: &Context, statement: &Stmt, result: &Expr) -> bool {
    let is_own =
        || statement.expressions().any(|own| own.any(&|part| part.changed().is_some_and(|own| own.same(result))));
    let leaves =
        |inner: &Stmt| cx.leaves(inner) && !inner.has(&|own| matches!(own.kind, StmtKind::Break | StmtKind::Continue));
    !is_own() && statement.children().all(|inner| leaves(inner) || changes_only_to_leave(cx, inner, result))
}

/// Whether the statement after this one runs only if `result` is not an error.
fn proves_success<'a>(cx: &Context<'a>, statement: &'a Stmt, result: &Expr) -> bool {
    let is_result = |own: &Expr| own.assignment().map_or(own, |own| own.0).same(result);
    match &statement.kind {
        StmtKind::If(condition, then, None) if cx.leaves(then) => condition.operands("||").into_iter().any(|test| {
            let zero = cx.zero_test(test);
            is_result(zero.subject) && !zero.holds_if_zero
                || matches!(test.comparison(), Some(("<", subject, bound)) if is_result(subject) && bound.constant == Some(0))
        }),
        StmtKind::Loop(own) if own.runs_once() => {
            own.body.statements().iter().any(|inner| proves_success(cx, inner, result))
        }
        _ => false,
    }
}

/// The statement before one that shows that `result` says success there.
fn success_before<'a>(cx: &Context<'a>, statement: &'a Stmt, result: &Expr) -> Option<&'a Stmt> {
    for inner in std::iter::once(statement).chain(cx.owners(statement)) {
        if inner.expressions().any(|own| own.mentions(result)) {
            return None;
        }
        if matches!(inner.kind, StmtKind::Loop(_)) && !changes_only_to_leave(cx, inner, result) {
            return None;
        }
        for earlier in cx.neighbours(inner).0.iter().rev() {
            let is_zeroed =
                |own: &Expr| own.assignment().is_some_and(|own| own.0.same(result) && own.1.constant == Some(0));
            let is_simple = matches!(earlier.kind, StmtKind::Expr(_) | StmtKind::Declaration(_));
            if proves_success(cx, earlier, result) || is_simple && earlier.expressions().any(is_zeroed) {
                return Some(earlier);
            }
            if matches!(earlier.kind, StmtKind::Label(_)) || !changes_only_to_leave(cx, earlier, result) {
                return None;
            }
        }
    }
    None
}

/// Whether a branch is taken for a failure: something that can fail gave null, or it reports an error.
fn is_failure<'a>(cx: &Context<'a>, condition: &'a Expr, branch: &Stmt) -> bool {
    let has_failed = |test: &'a Expr| {
        let zero = cx.zero_test(test);
        let call = cx.flow.producer(zero.subject).filter(|_| zero.holds_if_zero && zero.subject.ty.is_pointer());
        call.and_then(|call| cx.summary(call)).is_some_and(|own| own.null == Some(Null::Failure))
    };
    let reports = |pair: &[Token]| {
        (pair[1].text == "(" || is_upper(pair[0].text))
            && pair[0].kind == Lexical::Name
            && has_piece(pair[0].text, &["err", "error", "perror"])
    };
    condition.operands("||").into_iter().any(has_failed) || cx.words(branch.span).windows(2).any(reports)
}

fn check<'a>(cx: &Context<'a>, jump: &'a Stmt) -> Option<Flaw> {
    let StmtKind::Goto(label) = jump.kind else { return None };
    let top = cx.function.body.statements();
    let tail = &top[top.iter().position(|own| matches!(own.kind, StmtKind::Label(own) if own == label))?..];
    let tail = &tail[..=tail.iter().position(Stmt::ends_in_jump)?];
    let result = cx.returned(tail.last()?).filter(|own| !own.ty.is_pointer() && !own.ty.is_bool())?;
    let index = result.variable().filter(|_| {
        !tail.iter().any(|own| own.changes(result) || own.has(&|own| matches!(own.kind, StmtKind::Goto(_))))
    })?;
    let test = cx.owners(jump).take(2).find(|own| matches!(own.kind, StmtKind::If(..)))?;
    let StmtKind::If(condition, then, _) = &test.kind else { return None };
    let proof = success_before(cx, jump, result).filter(|_| then.span.contains(jump.span) && !then.mentions(result))?;
    // In many functions 0 is the failure, and every early way out leaves it so.
    let is_rare = || {
        let jumps: Vec<_> =
            cx.statements.iter().filter(|own| matches!(own.kind, StmtKind::Goto(_))).take(JUMPS).collect();
        3 * jumps.iter().filter(|own| success_before(cx, own, result).is_some()).count() <= jumps.len()
    };
    let is_status = || proves_success(cx, proof, result) || is_rare();
    // The branch may be taken for a failure whose code is in another variable, which is then lost.
    let sets_another = then
        .statements()
        .iter()
        .filter_map(Stmt::expression)
        .filter_map(Expr::assignment)
        .any(|own| own.1.is_constant() && own.0.variable().is_some() && own.0.ty.same(&result.ty) != Some(false));
    (!sets_another
        && is_failure(cx, condition, then)
        && is_status()
        && cx.is_in_sight(index)
        && !cx.has_directive(proof.span.to(jump.span)))
    .then(|| {
        let message = format!("this leaves after a failure, and {} holds no error", cx.quote(result));
        let steps = [cx.step(proof.span, "it holds none after this"), cx.step(result.span, "it is returned here")];
        Flaw::new(jump.span, POSSIBLE, message).since(condition.span).steps(steps)
    })
}
