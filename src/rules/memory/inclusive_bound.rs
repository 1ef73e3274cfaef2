use crate::c::ast::LoopForm;
use crate::rules::prelude::*;

pub static RULE: Rule = Rule {
    id: "inclusive-bound",
    kinds: &[Kind::OffByOne],
    finds: "A loop from 0 up to and including a count, over the array that the count comes with.",
    why: "Its last round uses the element after the last one.",
    unless: "The array has one more element than its count says.",
    faulty: &[
        "int sum(const int *values, int count)
{
    int total = 0;
    for (int i = 0; i «<=¦<» count; i++)
        total += values[i];
    return total;
}",
        "struct list { int *items, used; };
void clear(struct list *list) { for (int i = 0; i < list->used; i++) list->items[i] = 0; }
int last(struct list *list) { return list->items[list->used - 1]; }
void fill(struct list *list) { for (int i = 0; i < list->used; i++) list->items[i] = i; }
int sum(struct list *list) { int total = 0; for (int i = 0; i «<=¦<» list->used; i++) total += list->items[i]; return total; }",
    ],
    correct: &[
        "int sum(const int *values, int last) { int total = 0; for (int i = 0; i <= last; i++) total += values[i]; return total; }",
        "void copy(char *to, const char *from) { size_t length = strlen(from); for (size_t i = 0; i <= length; i++) to[i] = from[i]; }",
    ],
    checks: &[Check::Statement(check)],
};

/// The counter, the comparison and the bound of `for (i = 0; i < bound; i++)`.
fn counted(statement: &Stmt) -> Option<(&Expr, &Expr, &Expr, &Stmt)> {
    let StmtKind::Loop(own) = &statement.kind else { return None };
    let (counter, start) = own.start.as_ref()?.expression()?.assignment().filter(|_| own.form == LoopForm::For)?;
    let test = own.condition.as_ref()?.operands("&&")[0];
    let ("<" | "<=", tested, bound) = test.binary()? else { return None };
    let is_step = matches!(&own.step.as_ref()?.kind, ExprKind::Postfix("++", stepped) | ExprKind::Unary("++", stepped) if stepped.same(counter));
    (start.constant == Some(0) && is_step && tested.same(counter)).then_some((counter, test, bound.uncast(), &own.body))
}

/// The first array that a body indexes by a counter.
fn indexed<'a>(body: &'a Stmt, counter: &Expr) -> Option<&'a Expr> {
    let mut found = None;
    body.walk(&mut |expr| match &expr.kind {
        ExprKind::Index(array, index) if index.same(counter) => _ = found.get_or_insert(&**array),
        _ => {}
    });
    found
}

fn check<'a>(cx: &Context<'a>, statement: &'a Stmt) -> Option<Flaw> {
    let (counter, test, bound, body) = counted(statement).filter(|own| own.1.is_written() && !own.2.is_constant())?;
    test.binary().filter(|own| own.0 == "<=")?;
    let (array, name) = (indexed(body, counter)?, cx.last_name(bound).filter(|_| bound.unary("*").is_none())?);
    // The function knows of the extra element if it tests for it, makes room for it, or copies a terminator.
    let shows_extra = |expr: &&Expr| match (&expr.kind, expr.assignment()) {
        (ExprKind::Binary("+", a, b), _) => {
            a.uncast().same(bound) && b.constant.is_some() || b.uncast().same(bound) && a.constant.is_some()
        }
        (ExprKind::Index(_, index), _) => index.same(bound),
        (_, Some((target, value))) => {
            target.same(bound)
                && (value.uncast().binary().is_some()
                    || cx.summary(value.uncast()).is_some_and(|own| own.length_of.is_some()))
        }
        _ => expr.changed().is_some_and(|own| own.same(bound)),
    };
    let is_guarded = body.any(&|expr| expr.comparison().is_some_and(|(_, a, b)| a.same(counter) || b.same(counter)));
    if is_guarded || cx.expressions.iter().any(shows_extra) {
        return None;
    }
    let (mut below, mut up_to, mut example) = (0, 0, None);
    if matches!(bound.kind, ExprKind::Member(..) | ExprKind::Global(..)) {
        for function in
            cx.functions_with(cx.scope.file, name).iter().flat_map(|item| cx.program.project.parse(item).pop())
        {
            let mut statements = vec![&function.body];
            while let Some(next) = statements.pop() {
                statements.extend(next.children());
                let Some((counter, test, other, body)) = counted(next) else { continue };
                let is_alike = |own: &Expr, its: &Expr| match (&own.kind, &its.kind) {
                    (ExprKind::Member(.., a), ExprKind::Member(.., b))
                    | (ExprKind::Global(a, _), ExprKind::Global(b, _)) => a == b,
                    _ => false,
                };
                if is_alike(other, bound) && indexed(body, counter).is_some_and(|other| is_alike(other, array)) {
                    let is_below = test.binary().is_some_and(|own| own.0 == "<");
                    *(if is_below { &mut below } else { &mut up_to }) += 1;
                    example = Some(test.span);
                }
            }
        }
    }
    let is_count = crate::c::has_piece(name, &["count", "cnt", "len", "length", "size", "num"])
        && !crate::c::has_piece(name, &["max", "last", "code", "bit"])
        && bound.variable().is_some();
    if up_to > 0 || below < 2 && !is_count {
        return None;
    }
    let message = format!("this also uses {} at {}, which is its count", cx.quote(array), cx.quote(bound));
    let flaw =
        Flaw::new(test.operator, POSSIBLE, message).steps(example.map(|at| cx.step(at, "another loop stops below it")));
    Some(flaw.guess(cx.replace_operator(test, "<")))
}
