use bstr::ByteSlice;

use crate::rules::prelude::*;

pub static RULE: Rule = Rule {
    id: "logical-for-bitwise",
    kinds: &[Kind::LogicalForBitwise, Kind::WrongOperator],
    finds: "`&&`, `||` or `!` used on flags, a flag cleared by `|= ~FLAG` or `&= FLAG`, and one set by `=` \
        among others set by `|=`.",
    why: "A logical operator only asks whether a flag is zero, which it never is, so the flag is not tested, set \
        or cleared.",
    unless: "The constant is a switch of the build that happens to be written like a flag.",
    faulty: &[
        "#define MODE_READ 0x4
int can_read(int flags)
{
    return flags «&&¦&» MODE_READ;
}",
        "enum { QUIET = 1, FORCE = 2 };
void calm(int *flags) { *flags &= «!¦~»FORCE; }",
        "int create(const char *path) { return open(path, O_WRONLY «||¦|» O_CREAT, 0600); }",
        "#define BUSY (1 << 3)
void rest(int *flags) { *flags «|=¦&=» ~BUSY; }",
        "#define BUSY 0x8
void work(int *flags) { *flags |= BUSY; }
void rest(int *flags) { *flags &= «¦~»BUSY; }",
        "int mode(int creates, int appends) { int flags = O_WRONLY; if (creates) flags |= O_CREAT; if (appends) flags «=¦|=» O_APPEND; return flags; }",
    ],
    correct: &[
        "#define PARALLEL 0x1
void narrow(int *buses) { *buses &= PARALLEL; }",
        "#define TRACING 1
int traces(int fd) { return fd && TRACING; }",
        "void limit(int *enabled) { *enabled &= !HAVE_PORTS; }",
        "int can(void) { return HAVE_THREADS || HAVE_FORK; }",
    ],
    checks: &[
        Check::Expression(and_on_flag),
        Check::Expression(or_of_flags),
        Check::Expression(wrong_complement),
        Check::Statement(half_cleared),
        Check::Statement(replacing),
    ],
};

fn message(cx: &Context, flag: &Expr, operator: &str) -> String {
    format!(
        "{} is a flag, and `{operator}` only asks whether it is zero; `{}` works on its bits",
        cx.quote(flag),
        &operator[..1]
    )
}

/// `flags && MODE_READ`
fn and_on_flag<'a>(cx: &Context<'a>, expr: &'a Expr) -> Option<Flaw> {
    let ("&&", left, flag) = expr.binary()? else { return None };
    let value = left
        .operands("&&")
        .pop()
        .filter(|value| !value.is_truth() && !value.is_constant() && !value.ty.is_pointer())?;
    if !flag.is_constant() || !flag.is_exact || flag.is_truth() || !value.uncast().is_place() && value.call().is_none()
    {
        return None;
    }
    let is_flag = cx.is_flag(flag);
    let holds_flags = cx
        .words(value.span)
        .last()
        .is_some_and(|last| crate::c::has_piece(last.text, &["flag", "flags", "mask", "events", "revents"]));
    let is_bit = flag.constant.is_none_or(|bits| bits > 1 && bits.count_ones() == 1) && cx.name_of(flag).is_some();
    let confidence = if is_flag { CERTAIN } else { (holds_flags && is_bit).then_some(LIKELY)? };
    Some(Flaw::new(expr.operator, confidence, message(cx, flag, "&&")).repair(cx.replace_operator(expr, "&"), is_flag))
}

/// `O_RDWR || O_CREAT`
fn or_of_flags<'a>(cx: &Context<'a>, expr: &'a Expr) -> Option<Flaw> {
    let ("||", left, right) = expr.binary()? else { return None };
    let user = cx.user(expr);
    let is_mask = matches!(
        user.map(|user| &user.kind),
        Some(ExprKind::Binary("&" | "|", ..) | ExprKind::Assign("|=" | "&=", ..) | ExprKind::Unary("~", _))
    );
    let is_value = user.is_some_and(|user| user.call().is_some() || user.assignment().is_some())
        && !user.is_some_and(|user| user.ty.is_bool());
    let family = |side: &Expr| crate::c::pieces(cx.name_of(side)?).next().filter(|first| first.len() <= 2);
    let are_constants = [left, right].iter().all(|side| side.is_constant() && side.is_exact && !side.is_truth());
    let are_flags = || {
        cx.is_flag(left) && cx.is_flag(right)
            || is_mask && cx.is_flag(left)
            || is_value && family(left).is_some() && family(left) == family(right)
    };
    (are_constants && (is_mask || is_value) && are_flags()).then(|| {
        Flaw::new(expr.operator, CERTAIN, message(cx, right, "||")).repair(cx.replace_operator(expr, "|"), true)
    })
}

/// `flags &= !MODE_READ`, and `flags |= ~MODE_READ`
fn wrong_complement<'a>(cx: &Context<'a>, expr: &'a Expr) -> Option<Flaw> {
    match &expr.kind {
        ExprKind::Assign("&=", _, not) | ExprKind::Binary("&", _, not) if not.is_written() => {
            let flag = not.unary("!").filter(|flag| flag.constant.is_some_and(|bits| bits > 1) || cx.is_flag(flag))?;
            let message =
                format!("{} is 0, so this clears every bit; `~` clears those of {}", cx.quote(not), cx.quote(flag));
            Some(Flaw::new(not.operator, CERTAIN, message).repair(cx.replace_operator(not, "~"), true))
        }
        ExprKind::Assign("|=", _, not) if not.is_written() => {
            let flag = not.unary("~").filter(|flag| {
                cx.name_of(flag).is_some() && flag.constant.is_some_and(|bits| bits.count_ones() == 1)
            })?;
            let flaw = Flaw::new(
                expr.operator,
                LIKELY,
                format!("this sets every bit except {}; `&=` clears it", cx.quote(flag)),
            );
            Some(
                flaw.kind(Kind::WrongOperator)
                    .guess(cx.replace_operator(expr, "&="))
                    .guess(cx.replace_operator(not, "")),
            )
        }
        _ => None,
    }
}

/// `flags &= BUSY` and `flags = ~BUSY`, where `BUSY` is one bit
fn half_cleared<'a>(cx: &Context<'a>, statement: &'a Stmt) -> Option<Flaw> {
    let StmtKind::Expr(expr) = &statement.kind else { return None };
    let ExprKind::Assign(operator @ ("&=" | "="), target, value) = &expr.kind else { return None };
    let flag = if *operator == "=" { value.unary("~").filter(|_| value.is_written())? } else { value };
    let name =
        cx.name_of(flag).filter(|_| flag.is_constant() && flag.constant.is_some_and(|bits| bits.count_ones() == 1))?;
    // Keeping one bit is odd only if the file sets that bit, and has no other way to clear it.
    let follows = |before: &str| {
        cx.text.find_iter(name).filter(|&at| cx.text[..at].trim_ascii_end().ends_with(before.as_bytes())).count()
    };
    let is_odd = *operator == "=" || follows("&=") == 1 && follows("|=") > 0 && follows("~") == 0;
    if !expr.is_written() || crate::c::has_piece(name, &["mask", "msk"]) || !is_odd {
        return None;
    }
    let (message, repair) = match *operator {
        "=" => (
            format!("this sets every bit of {} except `{name}`; `&=` clears it", cx.quote(target)),
            cx.replace_operator(expr, "&="),
        ),
        _ => (
            format!("this clears every bit of {} except `{name}`; `~` clears that one", cx.quote(target)),
            cx.wrap(flag, "~", ""),
        ),
    };
    Some(Flaw::new(expr.operator, POSSIBLE, message).kind(Kind::WrongOperator).guess(repair))
}

/// `if (creates) flags |= O_CREAT; if (appends) flags = O_APPEND;`
fn replacing<'a>(cx: &Context<'a>, statement: &'a Stmt) -> Option<Flaw> {
    let only = |own: &'a Stmt| match &own.kind {
        StmtKind::If(_, then, None) if then.statements().len() == 1 => then.statements()[0].expression(),
        _ => None,
    };
    let expr = only(statement).filter(|own| own.is_written())?;
    let (target, flag) = expr.assignment().filter(|own| own.1.is_constant() && own.1.constant != Some(0))?;
    let (before, after) = cx.neighbours(statement);
    let family = |own: &Expr| cx.name_of(own)?.split_once('_').map(|own| own.0);
    let adds = |own: Option<&'a Stmt>| {
        matches!(own.and_then(only).map(|own| &own.kind), Some(ExprKind::Assign("|=", same, other))
            if same.same(target) && family(other).is_some() && family(other) == family(flag))
    };
    let is_bit = flag.constant.is_none_or(|bits| bits.count_ones() == 1);
    let is_tested = statement.expressions().any(|own| own.mentions(target));
    let was_combined = || {
        let mut sets = before.iter().flat_map(Stmt::expressions).filter_map(Expr::assignment);
        sets.any(|own| own.0.same(target) && own.1.operands("|").len() > 1)
    };
    (is_bit && !is_tested && (adds(before.last()) || adds(after.first()) && was_combined())).then(|| {
        let message =
            format!("this drops the bits that {} has, while the line beside it adds to them", cx.quote(target));
        Flaw::new(expr.operator, POSSIBLE, message).kind(Kind::WrongOperator).guess(cx.replace_operator(expr, "|="))
    })
}
