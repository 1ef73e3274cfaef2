use crate::c::Span;
use crate::rules::prelude::*;

pub static RULE: Rule = Rule {
    id: "overrun",
    kinds: &[Kind::OffByOne, Kind::OutOfBounds],
    finds: "An index, a size or a string that passes the end of an array or an allocation, or an index below its \
        start.",
    why: "It reads or overwrites what lies next to the buffer.",
    unless: "The buffer is the start of a larger block, or another test keeps the index in range.",
    faulty: &[
        "void clear(void)
{
    static int totals[8];
    for (int i = 0; i «<=¦<» 8; i++)
        totals[i] = 0;
}",
        "int get(int i) { static int slots[8]; if (i < 0 || i «>¦>=» 8) return -1; return slots[i]; }",
        "char *copy(const char *text) { char *p = malloc(strlen(text)«¦ + 1»); if (p) strcpy(p, text); return p; }",
        "int first(int fd) { char line[64]; long n = read(fd, line, sizeof(line)«¦ - 1»); if (n < 0) return -1; line[n] = 0; return line[0]; }",
        "void name(const char *text) { char line[8]; memcpy(line, text, «16¦8»); puts(line); }",
        "long *row(int n) { long *p = malloc(n * sizeof(long)); if (p) p[n«¦ - 1»] = 0; return p; }",
        "int last(void) { int a[4] = {1, 2, 3, 4}; return a[«-1¦3»]; }",
        "static void mark(int *row) { row[4] = 1; }
int f(void) { int row[«4¦5»] = {0}; mark(row); return row[0]; }",
        "static void clear(int *row, int count) { for (int i = 0; i < count; i++) row[i] = 0; }
int f(void) { int row[4]; clear(row, «8¦4»); return row[0]; }",
        "static void set(int *row, int at) { row[at] = 1; }
int f(void) { int row[4] = {0}; set(row, «4¦3»); return row[0]; }",
        "void f(void) { static int row[4]; int *p = row; for (int i = 0; i «<=¦<» 4; i++) *p++ = i; }",
        "void f(void) { static int row[4]; for (int i = «-1¦0»; i < 4; i++) row[i] = 1; }",
        r#"void f(void) { char word[«5¦6»]; strcpy(word, "ab"); strcat(word, "cde"); puts(word); }"#,
        "void f(void) { static int row[4]; for (int i = «4¦3»; i >= 0; i--) row[i] = 1; }",
    ],
    correct: &[
        "int *end(void) { static int a[10]; return &a[10]; }",
        "struct packet { int size; char data[1]; };
int second(struct packet *p) { return p->data[1]; }",
        "int get(int i, int n) { static int a[8]; if (i > 8 || i >= n) return 0; return a[i]; }",
    ],
    checks: &[
        Check::Hazard(past_the_end),
        Check::Hazard(before_the_start),
        Check::Hazard(string_too_long),
        Check::Hazard(reached_by_call),
    ],
};

fn buffer_of(user: &Expr) -> Option<&Expr> {
    user.children().nth(usize::from(user.call().is_some()))
}

fn past_the_end<'a>(cx: &Context<'a>, hazard: &Hazard<'a>) -> Option<Flaw> {
    let Hazard { harm: Harm::Overrun(by), subject, user, cause, .. } = *hazard else { return None };
    let buffer = buffer_of(user)
        .filter(|_| subject.is_exact && !hazard.is_doubtful && user.origin != crate::c::Origin::Macro)?;
    let is_call = user.call().is_some();
    // A counter that goes in strides may never get to its bound.
    let strides = |own: &&Expr| {
        matches!(&own.kind, ExprKind::Assign("+=" | "*=" | "<<=", counter, _)
        if subject.mentions(counter))
    };
    if cause.is_none() && !hazard.is_always && !(subject.is_constant() && is_call)
        || cause.is_some() && !subject.is_place() && cx.expressions.iter().any(strides)
        || by > 1 && subject.has_effects()
    {
        return None;
    }
    // A member may be cleared or copied with its neighbours.
    let is_member = |own: &Expr| own.ty.is_array() && !matches!(own.kind, ExprKind::Variable(_) | ExprKind::Global(..));
    let is_loose = user.children().any(|own| is_member(own.uncast()));
    let is_count = cx.summary(user).is_some_and(|own| own.parameters.iter().all(|own| own.size.is_empty()));
    let message = match (is_call, by) {
        (true, _) => format!(
            "{} {} {} more than the buffer given to {} holds",
            cx.quote(subject),
            if cause.is_some() { "can be" } else { "is" },
            crate::rules::plural(by as usize, if is_count { "element" } else { "byte" }),
            cx.callee(user)
        ),
        (_, 1) => format!(
            "{} {} one past the end of {}",
            cx.quote(subject),
            if cause.is_some() { "can be" } else { "is" },
            cx.quote(buffer)
        ),
        _ => format!(
            "{} {} {by} past the last element of {}",
            cx.quote(subject),
            if cause.is_some() { "can be" } else { "is" },
            cx.quote(buffer)
        ),
    };
    let may_be_meant = is_loose || is_count || cx.function.has_conditionals || is_call && cx.is_among_tests();
    let is_start = cause.is_some_and(|own| own.assignment().is_some());
    let is_firm = !may_be_meant && (cause.is_some() && !is_start && by == 1 || hazard.is_always);
    let flaw = Flaw::new(subject.span, if is_firm { CERTAIN } else { LIKELY }, message).kind(if by == 1 {
        Kind::OffByOne
    } else {
        Kind::OutOfBounds
    });
    let Some(cause) = cause else {
        let one_less = cx
            .wrap(subject, "", " - 1")
            .filter(|_| by == 1 && !matches!(subject.kind, ExprKind::Number) && subject.id != buffer.id);
        let allocation = cx.flow.producer(buffer).filter(|_| by == 1).and_then(|call| one_more(cx, call));
        return Some(flaw.guess(allocation).guess(one_less));
    };
    let bounded = Flaw { story: flaw.at.to(cause.span), ..flaw };
    if is_start {
        return Some(bounded.steps([cx.step(cause.span, "it starts here")]));
    }
    let at_cause = |flaw: Flaw, at: Span| Flaw {
        at,
        message: format!("{} at line {}", flaw.message, cx.line(subject.span)),
        ..flaw
    };
    if let Some(most) = cx.summary(cause).and_then(|own| cause.call()?.1.get(own.at_most?)) {
        return Some(at_cause(bounded, most.span).guess(cx.wrap(most, "", " - 1").filter(|_| by == 1)));
    }
    let tighter = match cause.binary().map(|(operator, ..)| operator) {
        Some("<=") => "<",
        Some(">=") => ">",
        Some(">") => ">=",
        Some("<") if !cx.statement_of(cause).span.contains(subject.span) => "<=",
        _ => return Some(bounded.steps([cx.step(cause.span, "this is its bound")])),
    };
    // In a loop that counts from one, a smaller bound would drop the last item.
    let counts_from_one = matches!(&cx.statement_of(cause).kind, StmtKind::Loop(own)
        if own.start.as_ref().and_then(|own| own.expression()?.assignment()?.1.constant) != Some(0));
    let repair = if counts_from_one { cx.wrap(subject, "", " - 1") } else { cx.replace_operator(cause, tighter) };
    let flaw = if counts_from_one || by > 1 {
        bounded.steps([cx.step(cause.span, "this is its bound")])
    } else {
        at_cause(bounded, cause.operator)
    };
    Some(flaw.guess(repair.filter(|_| by == 1)))
}

/// Makes an allocation of bytes one larger.
fn one_more(cx: &Context, allocation: &Expr) -> Option<Repair> {
    let [index] = cx.summary(allocation)?.size[..] else { return None };
    let size = allocation.call()?.1.get(index).filter(|size| {
        !matches!(size.kind, ExprKind::Binary("*" | "<<", ..) | ExprKind::SizeOf(..) | ExprKind::Conditional(..))
    })?;
    cx.wrap(size, "", " + 1")
}

fn before_the_start<'a>(cx: &Context<'a>, hazard: &Hazard<'a>) -> Option<Flaw> {
    let Hazard { harm: Harm::Underrun, subject, user, cause, .. } = *hazard else { return None };
    let buffer = buffer_of(user).map(|own| if user.call().is_some() { subject } else { own }).filter(|_| {
        subject.is_exact
            && !hazard.is_doubtful
            && user.is_written()
            && (hazard.is_always || cause.is_some() || user.call().is_some())
    })?;
    let message = format!(
        "{} {} before the start of {}",
        cx.quote(subject),
        if hazard.is_always && cause.is_none() { "is" } else { "can be" },
        if buffer.id == subject.id { "its buffer".into() } else { cx.quote(buffer) }
    );
    let flaw = Flaw::new(subject.span, if subject.is_constant() { CERTAIN } else { POSSIBLE }, message)
        .kind(Kind::OutOfBounds)
        .cwe(786);
    Some(
        flaw.steps(cause.map(|own| {
            cx.step(own.span, if own.changed().is_some() { "it starts here" } else { "this is its bound" })
        })),
    )
}

/// `p = malloc(strlen(s)); strcpy(p, s);`
fn string_too_long<'a>(cx: &Context<'a>, hazard: &Hazard<'a>) -> Option<Flaw> {
    let Hazard { harm: Harm::StringOverrun(by), subject, user, cause, .. } = *hazard else { return None };
    match cause.filter(|_| by == 1) {
        Some(cause) => {
            let message = format!("this leaves no room for the terminator that line {} writes", cx.line(user.span));
            let tighter = cause.binary().and_then(|(operator, ..)| {
                cx.replace_operator(cause, [(">", ">="), ("<=", "<")].iter().find(|own| own.0 == operator)?.1)
            });
            let at = cause.call().and_then(|(_, given)| given.last()).map_or(cause.operator, |size| size.span);
            Some(Flaw::new(at, CERTAIN, message).since(user.span).repair(one_more(cx, cause), true).guess(tighter))
        }
        None => {
            let message = format!(
                "{} writes {} more than {} holds",
                cx.callee(user),
                crate::rules::plural(by as usize, "byte"),
                cx.quote(subject)
            );
            Some(Flaw::new(subject.span, CERTAIN, message).kind(if by == 1 {
                Kind::OffByOne
            } else {
                Kind::OutOfBounds
            }))
        }
    }
}

/// `int row[4]; mark(row);`, where `mark` writes `row[4]`
fn reached_by_call<'a>(cx: &Context<'a>, hazard: &Hazard<'a>) -> Option<Flaw> {
    let Hazard { harm: Harm::Reached(index), subject, user: call, is_always: true, .. } = *hazard else { return None };
    let message = match subject.ty.is_number() {
        true => format!("{} uses {index} as an index, and its array has no such element", cx.callee(call)),
        false => format!("{} uses element {index} of {}, which is outside it", cx.callee(call), cx.quote(subject)),
    };
    let flaw = Flaw::new(subject.span, LIKELY, message).kind(Kind::OutOfBounds);
    // A member may be meant to run on into the next.
    (subject.is_exact && !matches!(subject.uncast().kind, ExprKind::Member(..)))
        .then(|| flaw.steps(cx.step_into(call, "has no test before it")))
}
