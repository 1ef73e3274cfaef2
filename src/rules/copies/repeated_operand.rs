use crate::c::ast::is_comparison;
use crate::rules::prelude::*;

pub static RULE: Rule = Rule {
    id: "repeated-operand",
    kinds: &[Kind::RepeatedOperand],
    finds: "The same operand, test, branch or argument twice, and a variable assigned to itself.",
    why: "One of the two was copied, and was meant to be something else.",
    unless: "The value is a floating-point one in a type that we cannot see, or a device's register.",
    faulty: &[
        "struct box { int width, height; };
int is_same(const struct box *a, const struct box *b)
{
    return a->width == b->width && a->height == «a¦b»->height;
}",
        "int outside(int x, int y) { return x < 0 || «x¦y» < 0; }",
        "int port(int id) { if (id == 1) return 10; else if (id == «1¦2») return 20; return 0; }",
        "int pick(int c, int a, int b) { return c ? a : «a¦b»; }",
        "struct box { int width; };
void copy(struct box *to, struct box *from) { to->width = «to¦from»->width; }",
        "int equal(const char *a, const char *b) { return strcmp(a, «a¦b») == 0; }",
        "void swap(int *a, int *b) { int saved = *a; *a = *b; *b = «*a¦saved»; }",
    ],
    correct: &[
        "int is_nan(double x) { return x != x; }",
        "struct spi { volatile int SR; };
void ack(struct spi *port) { port->SR = port->SR; }",
        "#define EAGAIN_TOO EAGAIN
int again(int e) { return e == EAGAIN || e == EAGAIN_TOO; }",
    ],
    checks: &[
        Check::Expression(both_sides),
        Check::Expression(twice_in_chain),
        Check::Statement(same_condition),
        Check::Expression(same_branches),
        Check::Expression(self_assignment),
        Check::Call(same_arguments),
        Check::Statement(assigned_back),
    ],
};

/// Two macros may have one value, so the spelling must be the same too.
fn is_copy(cx: &Context, a: &Expr, b: &Expr) -> bool {
    a.is_exact && b.is_exact && a.span != b.span && a.same(b) && cx.code(a.span) == cx.code(b.span)
}

fn repeated(second: &Expr, confidence: f32, message: String) -> Flaw {
    Flaw::new(second.span, confidence, message).open(second.span)
}

/// `a->len == a->len`
fn both_sides<'a>(cx: &Context<'a>, expr: &'a Expr) -> Option<Flaw> {
    let (operator, left, right) =
        expr.binary().filter(|(operator, ..)| is_comparison(operator) || matches!(*operator, "-" | "/" | "^" | "%"))?;
    let may_be_nan = (left.ty.is_real() || left.ty.is_unknown()) && matches!(operator, "==" | "!=" | "-" | "/");
    let is_pure = !left.has_effects()
        || left.call().is_some_and(|(name, given)| name == "strlen" && !given.iter().any(Expr::has_effects));
    (!may_be_nan && !left.is_constant() && is_copy(cx, left, right) && is_pure && !cx.is_among_tests())
        .then(|| repeated(right, CERTAIN, format!("both sides of `{operator}` are {}", cx.quote(left))))
}

/// `x < 0 || y < 0 || x < 0`
fn twice_in_chain<'a>(cx: &Context<'a>, expr: &'a Expr) -> Option<Flaw> {
    let (joiner @ ("&&" | "||" | "|"), left, last) = expr.binary()? else { return None };
    let earlier = left.operands(joiner);
    let first = earlier.iter().rposition(|other| is_copy(cx, other, last))?;
    let only_reads = |own: &&Expr| {
        !own.any(&|part| {
            part.changed().is_some()
                || part.ty.is_volatile
                || matches!(part.kind, ExprKind::Call(..)) && !cx.is_ordering(part)
        })
    };
    (earlier[first..].iter().all(only_reads) && !matches!(last.kind, ExprKind::Number) && !cx.has_directive(expr.span))
        .then(|| repeated(last, LIKELY, format!("{} stands twice in this expression", cx.quote(last))))
}

/// `if (a) … else if (a)`
fn same_condition<'a>(cx: &Context<'a>, statement: &'a Stmt) -> Option<Flaw> {
    const REACH: usize = 64;
    let StmtKind::If(condition, ..) = &statement.kind else { return None };
    let mut inner = statement;
    let chain = cx.owners(statement).take(REACH).map_while(|owner| match &owner.kind {
        StmtKind::If(other, _, Some(otherwise)) if std::ptr::eq(&**otherwise, inner) => {
            inner = owner;
            Some(other)
        }
        _ => None,
    });
    let only_reads = |own: &Expr| {
        !own.any(&|part| {
            part.changed().is_some()
                || part.ty.is_volatile
                || matches!(part.kind, ExprKind::Call(..)) && !cx.is_ordering(part)
        })
    };
    let earlier = chain.take_while(|other| only_reads(other)).find(|other| is_copy(cx, other, condition))?;
    let message = format!("line {} tests the same, so this branch never runs", cx.line(earlier.span));
    (!cx.has_directive(earlier.span.to(condition.span))).then(|| repeated(condition, CERTAIN, message))
}

/// `c ? a : a`
fn same_branches<'a>(cx: &Context<'a>, expr: &'a Expr) -> Option<Flaw> {
    let ExprKind::Conditional(_, Some(then), otherwise) = &expr.kind else { return None };
    is_copy(cx, then, otherwise).then(|| repeated(otherwise, LIKELY, format!("both branches are {}", cx.quote(then))))
}

/// `p->x = p->x;`
fn self_assignment<'a>(cx: &Context<'a>, expr: &'a Expr) -> Option<Flaw> {
    let (target, value) = expr.assignment()?;
    // `x = x;` quiets a warning, and a type that we lack may be volatile.
    (target.variable().is_none() && !target.ty.is_unknown() && is_copy(cx, target, value) && !target.has_effects())
        .then(|| repeated(value, CERTAIN, format!("{} is assigned to itself", cx.quote(value))))
}

/// `memcmp(a, a, n)`
fn same_arguments<'a>(cx: &Context<'a>, call: &'a Expr) -> Option<Flaw> {
    let (_, [first, second, ..]) = call.call()? else { return None };
    let is_pairwise =
        || cx.is_ordering(call) || cx.calls_library(call, &["memcpy", "memmove", "strcpy", "strncpy", "strstr"]);
    (is_copy(cx, first, second)
        && !first.has_effects()
        && is_pairwise()
        && call.origin != crate::c::Origin::Argument
        && !cx.is_among_tests())
    .then(|| repeated(second, CERTAIN, format!("{} gets {} twice", cx.callee(call), cx.quote(first))))
}

/// `saved = a; a = b; b = a;`
fn assigned_back<'a>(cx: &Context<'a>, statement: &'a Stmt) -> Option<Flaw> {
    let (target, value) = statement.expression()?.assignment()?;
    let [.., saving, copying] = cx.neighbours(statement).0 else { return None };
    let ((saved, original), (first, second)) =
        (saving.expression()?.assignment()?, copying.expression()?.assignment()?);
    (is_copy(cx, first, value)
        && is_copy(cx, second, target)
        && original.same(first)
        && !value.has_effects()
        && !target.has_effects())
    .then(|| {
        let message = format!(
            "line {} has just copied {} to {}, so this changes nothing",
            cx.line(copying.span),
            cx.quote(target),
            cx.quote(value)
        );
        Flaw::new(value.span, CERTAIN, message).repair(cx.replace(value.span, cx.code(saved.span)), true)
    })
}
