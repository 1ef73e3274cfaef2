use crate::c::ast::{Loop, LoopForm, mirrored};
use crate::rules::prelude::*;

pub static RULE: Rule = Rule {
    id: "wrong-loop",
    kinds: &[Kind::WrongLoop, Kind::HalfRenamed, Kind::ConstantCondition],
    finds: "A `for` that starts, tests and steps different variables, steps away from its bound, or reuses an outer \
        loop's counter.",
    why: "The loop never ends, never runs, or cuts the outer one short.",
    unless: "The body changes the counter through a pointer.",
    faulty: &[
        "int sum(int **grid, int rows, int columns)
{
    int i, j, total = 0;
    for (i = 0; i < rows; i++)
        for (j = 0; j < columns; «i¦j»++)
            total += grid[i][j];
    return total;
}",
        "void clear(int *a, int n) { for (int i = 0; i < n; i«--¦++») a[i] = 0; }",
        "void clear(int *a, int n) { for (int i = n - 1; i «<=¦>=» 0; i--) a[i] = 0; }",
        "void use(int);
void f(int n) { int i, j; for (i = 0; i < n; i++) { use(i); for («i = 0; i < 4; i++¦j = 0; j < 4; j++») use(1); } }",
        "int sum(int **a, int width, int height) { int s = 0; for (int y = 0; y < height; y++) for (int x = 0; x < «height¦width»; x++) s += a[y][x]; return s + width; }",
        "struct list { int length; struct list **items; };
int count(struct list *all) { int n = 0; for (int i = 0; i < all->length; i++) { struct list *one = all->items[i]; for (int j = 0; j < one->length; j++) n += one->items[«i¦j»]->length; } return n; }",
        "void send(int item, int is_last);
void f(int count) { for (int i = 0; i < count; i++) send(i, i == count«¦ - 1»); }",
    ],
    correct: &[
        "int sum(const int *a) { int s = 0; for (int i = 20; 10 < i; i--) s += a[i]; return s; }",
        "void fill(char *p, char *end) { int i; for (i = 0; p < end; i++) *p++ = i; }",
    ],
    checks: &[
        Check::Statement(wrong_counter),
        Check::Statement(wrong_direction),
        Check::Statement(shared_counter),
        Check::Statement(same_bound),
        Check::Statement(outer_index),
        Check::Statement(bound_inside),
    ],
};

/// `for (set = first; tested operator bound; stepped++)`
struct Header<'a> {
    own: &'a Loop,
    set: &'a Expr,
    first: &'a Expr,
    tested: &'a Expr,
    operator: &'static str,
    bound: &'a Expr,
    step: &'a Expr,
    stepped: &'a Expr,
    rises: bool,
}

impl<'a> Header<'a> {
    fn of(statement: &'a Stmt) -> Option<Self> {
        let StmtKind::Loop(own) = &statement.kind else { return None };
        let (set, first) = own.start.as_ref().filter(|_| own.form == LoopForm::For)?.expression()?.assignment()?;
        let (condition, step) = (own.condition.as_ref()?, own.step.as_ref()?);
        let (ExprKind::Postfix(direction, stepped) | ExprKind::Unary(direction @ ("++" | "--"), stepped)) = &step.kind
        else {
            return None;
        };
        let (mut operator, mut tested, mut bound) = condition.comparison()?;
        if bound.same(stepped) || bound.same(set) {
            (operator, tested, bound) = (mirrored(operator), bound, tested);
        }
        let are_variables = [set, tested, stepped].iter().all(|part| part.variable().is_some() && part.is_written());
        are_variables.then_some(Self {
            own,
            set,
            first,
            tested,
            operator,
            bound,
            step,
            stepped,
            rises: *direction == "++",
        })
    }
}

/// `for (j = 0; j < n; i++)`
fn wrong_counter<'a>(cx: &Context<'a>, statement: &'a Stmt) -> Option<Flaw> {
    let Header { own, set, tested, stepped, bound, .. } = Header::of(statement)?;
    let is_fixed = |variable: &Expr| {
        let may_step = |part: &Expr| {
            let is_unknown_macro =
                |callee: &Expr| callee.ty.is_unknown() && part.call().is_some_and(|(name, _)| crate::c::is_upper(name));
            matches!(&part.kind, ExprKind::Call(callee, given)
                if is_unknown_macro(callee) && given.iter().any(|own| own.same(variable)))
        };
        !own.body.changes(variable) && !own.body.any(&may_step)
    };
    let can_end =
        own.body.has(&|inner| matches!(inner.kind, StmtKind::Break | StmtKind::Return(_) | StmtKind::Goto(_)))
            && own.body.mentions(stepped)
            && bound.variable().is_some_and(|_| own.body.changes(bound));
    let (wrong, right, does) = match (set.same(tested), set.same(stepped), tested.same(stepped)) {
        _ if can_end || bound.has_effects() || own.body.changes(bound) => return None,
        (true, false, _) if is_fixed(set) && !bound.mentions(stepped) => (stepped, set, "steps"),
        (false, true, _)
            if is_fixed(tested) && !bound.mentions(set) && bound.variable().is_none_or(|_| is_fixed(bound)) =>
        {
            (tested, set, "tests")
        }
        (false, false, true)
            if !bound.mentions(set)
                && !own.body.mentions(set)
                && cx.owners(statement).filter_map(Header::of).any(|outer| outer.stepped.same(set)) =>
        {
            (set, tested, "starts")
        }
        _ => return None,
    };
    let message = format!("this loop counts with {} but {does} {}", cx.quote(right), cx.quote(wrong));
    Some(
        Flaw::new(wrong.span, CERTAIN, message)
            .repair(cx.replace(wrong.span, cx.code(right.span)), own.body.mentions(right)),
    )
}

/// `for (i = 0; i < n; i--)`
fn wrong_direction<'a>(cx: &Context<'a>, statement: &'a Stmt) -> Option<Flaw> {
    let Header { own, set, first, tested, operator, bound, step, stepped, rises } = Header::of(statement)?;
    let condition =
        own.condition.as_ref().filter(|_| set.same(tested) && set.same(stepped) && !own.body.changes(set))?;
    let (from_zero, to_zero) = (matches!(first.constant, Some(0 | 1)), bound.constant == Some(0));
    let starts_inside =
        first.constant.zip(bound.constant).is_some_and(|(a, b)| crate::c::literals::fold(operator, a, b) == Some(1))
            && !own.body.has(&Stmt::ends_in_jump);
    let turned = condition.binary().and_then(|(written, ..)| cx.replace_operator(condition, mirrored(written)));
    let repair = match (operator, rises) {
        ("<" | "<=", false)
            if from_zero && !to_zero && !set.ty.is_unsigned() || from_zero && first.constant == Some(0) =>
        {
            cx.replace_operator(step, "++")
        }
        (">" | ">=", true) if to_zero && !from_zero => cx.replace_operator(step, "--"),
        (">" | ">=", true) if from_zero && bound.constant.is_none_or(|bound| bound > 1) => turned,
        ("<" | "<=", false) if to_zero => turned,
        (">" | ">=", true) if starts_inside => cx.replace_operator(step, "--"),
        ("<" | "<=", false) if starts_inside && !set.ty.is_unsigned() => cx.replace_operator(step, "++"),
        _ => return None,
    };
    Some(
        Flaw::new(
            step.operator,
            CERTAIN,
            format!("{} moves away from the bound that should end this loop", cx.quote(set)),
        )
        .guess(repair),
    )
}

/// `for (i = 0; …) for (i = 0; …)`
fn shared_counter<'a>(cx: &Context<'a>, statement: &'a Stmt) -> Option<Flaw> {
    let inner = Header::of(statement).filter(|own| own.set.same(own.stepped) && own.first.is_constant())?;
    let outer = cx
        .owners(statement)
        .find(|owner| Header::of(owner).is_some_and(|own| own.stepped.same(inner.set) && own.tested.same(inner.set)))?;
    // It does no harm if the outer loop never goes round again.
    let mut path = std::iter::once(statement).chain(cx.owners(statement)).take_while(|own| !std::ptr::eq(*own, outer));
    let is_last_round = path.any(|own| {
        cx.neighbours(own)
            .1
            .iter()
            .any(|next| cx.leaves(next) && !matches!(next.kind, StmtKind::Continue) || next.changes(inner.set))
    });
    let message = format!(
        "this loop restarts {}, which the loop at line {} counts with",
        cx.quote(inner.set),
        cx.line(outer.span)
    );
    (!is_last_round).then(|| Flaw::new(inner.set.span, LIKELY, message))
}

/// `for (y = 0; y < height; y++) for (x = 0; x < height; x++)`, in a function that also has `width`
fn same_bound<'a>(cx: &Context<'a>, statement: &'a Stmt) -> Option<Flaw> {
    let (inner, outer) = (Header::of(statement)?, cx.owners(statement).find_map(Header::of)?);
    let crossed = |header: &Header| {
        let last = cx.words(header.bound.span).pop()?;
        match (cx.name_of(header.tested)?, last.text) {
            ("x", "height") => Some((last, "width")),
            ("y", "width") => Some((last, "height")),
            ("col", "rows") => Some((last, "cols")),
            ("row", "cols") => Some((last, "rows")),
            _ => None,
        }
    };
    let (wrong, right) = crossed(&inner)
        .or_else(|| crossed(&outer))
        .filter(|_| inner.bound.is_place() && inner.bound.same(outer.bound))?;
    cx.words(cx.function.body.span).iter().any(|word| word.text == right).then(|| {
        let message = format!("both loops run to `{}`, and neither to `{right}`", wrong.text);
        Flaw::new(wrong.span, LIKELY, message).kind(Kind::HalfRenamed).guess(cx.replace(wrong.span, right))
    })
}

/// `for (i …) for (j = 0; j < one->length; j++) one->items[i]`
fn outer_index<'a>(cx: &Context<'a>, statement: &'a Stmt) -> Option<Flaw> {
    let inner = Header::of(statement).filter(|own| own.set.same(own.stepped) && own.set.same(own.tested))?;
    let ExprKind::Member(_, list, _) = &inner.bound.uncast().kind else { return None };
    let outer = cx
        .owners(statement)
        .find_map(Header::of)
        .filter(|own| !own.bound.mentions(list) && !own.stepped.same(inner.set))?;
    let mut found = None;
    inner.own.body.walk(&mut |expr| {
        if let ExprKind::Index(items, index) = &expr.kind
            && matches!(&items.kind, ExprKind::Member(_, owner, _) if owner.same(list))
            && index.same(outer.stepped)
            && index.is_written()
        {
            found.get_or_insert(&**index);
        }
    });
    let index = found.filter(|_| !inner.own.body.mentions(inner.set))?;
    let message =
        format!("this loop counts through {} with {}, and never uses it", cx.quote(list), cx.quote(inner.set));
    Some(Flaw::new(index.span, LIKELY, message).guess(cx.replace(index.span, cx.code(inner.set.span))))
}

/// `i == count` inside `for (i = 0; i < count; i++)`
fn bound_inside<'a>(cx: &Context<'a>, statement: &'a Stmt) -> Option<Flaw> {
    let Header { own, tested, bound, .. } =
        Header::of(statement).filter(|own| own.operator == "<" && own.rises && own.tested.same(own.stepped))?;
    let mut found = None;
    own.body.walk(&mut |expr| {
        if matches!(expr.binary(), Some(("==" | "!=", left, right)) if left.same(tested) && right.same(bound))
            && expr.origin == crate::c::Origin::Code
        {
            found.get_or_insert(expr);
        }
    });
    let test = found.filter(|_| {
        !own.body.changes(tested)
            && !own.body.changes(bound)
            && !bound.has_effects()
            && !own.body.has(&|inner| matches!(inner.kind, StmtKind::Label(_)))
    })?;
    let (_, _, end) = test.binary().filter(|own| cx.code(own.2.span) == cx.code(bound.span))?;
    let message = format!("{} stays below {} inside this loop", cx.quote(tested), cx.quote(bound));
    Some(Flaw::new(test.operator, LIKELY, message).kind(Kind::ConstantCondition).guess(cx.wrap(end, "", " - 1")))
}
