use crate::c::spelling::renaming;
use crate::rules::prelude::*;

pub static RULE: Rule = Rule {
    id: "lost-value",
    kinds: &[Kind::WrongVariable, Kind::WrongConstant, Kind::AssignedTwice],
    finds: "A result or an error code that is replaced or left behind before anything reads it, and a variable that \
        is passed twice while its twin is never read.",
    why: "The caller is told of success, or the wrong value is used.",
    unless: "The failure does not matter, or the variable is left over from older code.",
    faulty: &[
        "int step(int);
void finish(void);
int run(void)
{
    int result = 0;
    if (step(1)) {
        result = -1;
        goto done;
    }
    step(2);
done:
    finish();
    return «0¦result»;
}",
        "int step(int);
int run(void) { int ret = 0, err = step(0); if (err) return err; if (step(1)) { «err¦ret» = -1; goto out; } ret = step(2); out: return ret; }",
        "int get(int); void show(int, int);
void f(void) { int sum_rx = get(0), sum_tx = get(1); show(sum_rx, «sum_rx¦sum_tx»); }",
        "int step(int);
int run(void) { int rc; rc = step(1); «¦if (rc) return rc; »rc = step(2); return rc; }",
        "struct job { struct job *next; } *all;
struct job *add(void) { struct job *job = calloc(1, sizeof(*job)); if (!job) return NULL; job->next = all; all = job; return «NULL¦job»; }",
    ],
    correct: &[
        "int start(void), finish(void);
int f(void)
{
    int status;
    __try {
        if (!start()) {
            status = -1;
            __leave;
        }
        status = finish();
    } __except (1) {
        status = -2;
    }
    return status;
}",
        "int step(int);
int run(int n) { int rc = 0; while (n--) { if (rc) return rc; rc = step(n); } return 0; }",
"int step(int);
int run(void) { int rc = 0; if (step(1)) { rc = -1; goto out; } step(2); out: if (rc) puts(\"failed\"); return 0; }"],
    checks: &[Check::Statement(lost_status), Check::Expression(passed_twice), Check::Function(always_null)],
};

/// How many statements are searched for other stores that nothing reads.
const STORES: usize = 256;

/// `result = -1; goto done;` and `result = step();`, where no path reads `result` next
fn lost_status<'a>(cx: &Context<'a>, statement: &'a Stmt) -> Option<Flaw> {
    let StmtKind::Expr(store) = &statement.kind else { return None };
    let (target, value) = store.assignment().filter(|own| store.is_written() && own.0.ty.target().is_none())?;
    let index = target.variable().filter(|_| target.ty.is_integer() || target.ty.is_unknown())?;
    let jumps = cx.neighbours(statement).1.first().is_some_and(|next| matches!(next.kind, StmtKind::Goto(_)));
    let is_code = jumps && value.is_constant() && value.constant != Some(0);
    if !is_code && !matches!(value.uncast().kind, ExprKind::Call(..)) {
        return None;
    }
    let sequel = cx.sequel(statement, target).filter(|own| own.uses.iter().all(|used| cx.overwrites(used)))?;
    let is_checked = |used: &&Expr| {
        cx.is_tested(used) || cx.user(used).is_some_and(|user| user.comparison().is_some() || user.unary("!").is_some())
    };
    let is_status =
        || cx.is_returned(target) || !sequel.uses.is_empty() && cx.uses(index).filter(is_checked).count() >= 2;
    let is_alike = target.ty.same(&cx.function.signature.result) != Some(false);
    if !(is_code && is_alike || is_status()) || !cx.is_in_sight(index) || cx.is_among_tests() {
        return None;
    }
    // Some code stores every result only to quiet the compiler.
    let is_lost_too = |other: &&Stmt| {
        let is_call = other
            .expression()
            .and_then(Expr::assignment)
            .is_some_and(|own| own.0.same(target) && own.1.uncast().call().is_some());
        is_call
            && !std::ptr::eq(*other, statement)
            && cx.sequel(other, target).is_some_and(|own| own.uses.iter().all(|used| cx.overwrites(used)))
    };
    let is_standard = cx.summary(value.uncast()).is_some_and(|own| own.source == Source::Library);
    let gives_address = value.uncast().children().any(|own| {
        own.unary("&").is_some()
            && cx.neighbours(statement).1.first().is_some_and(|next| matches!(next.kind, StmtKind::If(..)))
    });
    if !is_code && (is_standard || gives_address || cx.statements.iter().take(STORES).any(is_lost_too)) {
        return None;
    }
    let name = cx.quote(target);
    if let Some(next) = sequel.uses.iter().min_by_key(|used| used.span) {
        let message = format!("line {} replaces {name} before anything reads this value", cx.line(next.span));
        let flaw = Flaw::new(target.span, POSSIBLE, message).kind(Kind::AssignedTwice).since(next.span);
        return (!cx.has_directive(store.span.to(next.span))).then_some(flaw);
    }
    let result = cx
        .returned(sequel.returns.iter().max_by_key(|own| own.span)?)
        .filter(|own| own.is_exact && !own.same(value))?;
    if is_code && result.is_constant() {
        let message =
            format!("line {} sets {name} and jumps here, but this returns {}", cx.line(store.span), cx.quote(result));
        let flaw = Flaw::new(result.span, POSSIBLE, message).kind(Kind::WrongConstant).since(store.span);
        return Some(flaw.guess(cx.replace(result.span, cx.code(target.span))));
    }
    let message =
        format!("nothing reads {name} after this, and line {} returns {}", cx.line(result.span), cx.quote(result));
    let repair = cx.replace(target.span, cx.code(result.span)).filter(|_| is_code && result.variable().is_some());
    Some(Flaw::new(target.span, POSSIBLE, message).since(result.span).guess(repair))
}

/// `show(sum_rx, sum_rx)`, where nothing reads `sum_tx`
fn passed_twice<'a>(cx: &Context<'a>, call: &'a Expr) -> Option<Flaw> {
    let ExprKind::Call(_, arguments) = &call.kind else { return None };
    let second = arguments
        .windows(2)
        .find(|pair| pair[0].variable().is_some() && pair[0].same(&pair[1]) && pair[0].span < pair[1].span)
        .map(|pair| &pair[1])?;
    let (variables, name) = (&cx.function.variables, cx.name_of(second)?);
    let is_read =
        |used: &Expr| !cx.is_store(used) && cx.user(used).and_then(Expr::changed).is_none_or(|own| own.id != used.id);
    let is_twin = |&index: &usize| {
        let twin = &variables[index];
        renaming(name, twin.name).is_some()
            && twin.ty.same(&second.ty) == Some(true)
            && (twin.is_parameter || twin.scope.contains(call.span))
            && !cx.uses(index).any(is_read)
            && cx.is_in_sight(index)
    };
    let twin = variables[(0..variables.len()).find(is_twin)?].name;
    let message = format!("this passes `{name}` twice, and nothing reads `{twin}`");
    Some(Flaw::new(second.span, POSSIBLE, message).guess(cx.replace(second.span, twin)))
}

/// `return NULL;` at the end of a function that builds its result and returns nothing else
fn always_null(cx: &Context) -> Vec<Flaw> {
    let find = || {
        let ty = Some(&cx.function.signature.result)
            .filter(|own| own.target().is_some_and(|own| !own.is_void() && !own.is_const))?;
        let StmtKind::Return(Some(result)) = &cx.function.body.statements().last()?.kind else { return None };
        let results: Vec<_> = cx.statements.iter().filter(|own| matches!(own.kind, StmtKind::Return(_))).collect();
        let is_null = |own: &&&Stmt| own.expressions().all(|own| own.constant == Some(0));
        if results.len() < 2 || !results.iter().all(is_null) || cx.function.has_conditionals || cx.function.unknowns > 0
        {
            return None;
        }
        let is_made = |own: &&Expr| {
            own.assignment().is_some_and(|(target, value)| {
                target.variable().is_some()
                    && target.ty.same(ty) == Some(true)
                    && cx.summary(value.uncast()).is_some_and(|own| own.allocates().is_some() || !own.size.is_empty())
            })
        };
        let (made, _) = cx.expressions.iter().copied().find(is_made)?.assignment()?;
        let is_released = |own: &Stmt| {
            own.expression()
                .and_then(Expr::call)
                .is_some_and(|own| own.1.iter().any(|own| own.same(made)) && cx.program.pairs.may_release(own.0))
        };
        let message = format!("every `return` here gives null, and none gives {}", cx.quote(made));
        let flaw = Flaw::new(result.span, POSSIBLE, message).kind(Kind::WrongConstant);
        (!cx.function.body.statements().iter().any(is_released))
            .then(|| flaw.guess(cx.replace(result.span, cx.code(made.span))))
    };
    find().into_iter().collect()
}
