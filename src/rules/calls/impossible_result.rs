use crate::analysis::{Convention, Summary};
use crate::rules::prelude::*;

pub static RULE: Rule = Rule {
    id: "impossible-result",
    kinds: &[Kind::WrongResultTest],
    finds: "A test of a call's result for a failure that the function reports in another way.",
    why: "The real failure passes unseen.",
    unless: "The function will return that value later, or does in another build.",
    faulty: &[
        "static int parse(const char *text)
{
    if (!*text)
        return 1;
    return 0;
}
int load(const char *text)
{
    if (parse(text) «< 0¦!= 0»)
        return -1;
    return 0;
}",
        "int start(pthread_t *t, void *(*run)(void *)) { if (pthread_create(t, NULL, run, NULL) «< 0¦!= 0») return -1; return 0; }",
        "char *map(int fd) { char *p = mmap(0, 8, 1, 2, fd, 0); if (p == «NULL¦MAP_FAILED») return NULL; return p; }",
        r#"int open_log(void) { int fd = open("log", 0); if («!fd¦fd < 0») return -1; return fd; }"#,
        "int is_after(const char *a, const char *b) { return strcmp(a, b) «== 1¦> 0»; }",
    ],
    correct: &[
        "static int init(void) { return 0; }
int f(void) { if (init() < 0) return -1; return 0; }",
        "static int get(int n) { if (n) return -1; return 0; }
int f(int n) { int r = get(n); if (r < 0 || r > 0) return 1; return 0; }",
    ],
    checks: &[Check::Expression(compared), Check::Statement(descriptor_as_truth)],
};

/// The values that a function returns, in words.
fn describe(summary: &Summary) -> String {
    let word = |range: Range| match range.single() {
        Some(value) => value.to_string(),
        None if range.high < 0 => "a negative number".into(),
        None if range.low > 0 => "a positive number".into(),
        None => format!("{} or more", range.low),
    };
    let mut ranges: Vec<_> = summary.outcomes.iter().map(|outcome| outcome.result).collect();
    ranges.sort_by_key(|range| range.low);
    let mut words: Vec<_> = ranges.into_iter().map(word).collect();
    words.dedup();
    words.join(" or ")
}

fn compared<'a>(cx: &Context<'a>, test: &'a Expr) -> Option<Flaw> {
    let (operator, subject, bound) = test.comparison().filter(|_| test.origin == crate::c::Origin::Code)?;
    let (value, call) = (bound.constant?, cx.flow.producer(subject)?);
    let (summary, rest) = (cx.summary(call)?, test.operator.to(bound.outer));
    let retest = |text: &str| cx.replace(rest, text).filter(|_| rest.start == test.operator.start);
    let flaw = |confidence, message: String| Flaw::new(test.operator, confidence, message).since(call.span);
    let callee = cx.callee(call);
    // Another test of the same result may cover the real failure.
    let is_only_test = || {
        !cx.expressions.iter().any(|other| {
            other.id != test.id
                && other.id != subject.id
                && !matches!(cx.statement_of(other).kind, StmtKind::Return(_) if summary.source == Source::Library)
                && (other.comparison().is_some() || other.is_place() && cx.is_tested(other))
                && cx.flow.producer(other.comparison().map_or(other, |own| own.1)).is_some_and(|own| own.id == call.id)
        })
    };
    match summary.convention {
        Some(Convention::Mapping) if value == 0 && is_only_test() => {
            let better = if matches!(operator, "==" | "<" | "<=") { "== MAP_FAILED" } else { "!= MAP_FAILED" };
            return Some(flaw(CERTAIN, format!("{callee} returns `MAP_FAILED` when it fails")).guess(retest(better)));
        }
        Some(Convention::Order) if value != 0 && matches!(operator, "==" | "!=") => {
            let better = [["<= 0", "> 0"], [">= 0", "< 0"]][usize::from(value < 0)][usize::from(operator == "==")];
            return Some(flaw(LIKELY, format!("{callee} promises only a sign, not {value}")).guess(retest(better)));
        }
        _ => {}
    }
    let is_signed = |ty: &crate::c::types::Type| ty.is_integer() && !ty.is_unsigned();
    if !summary.is_exhaustive
        || !is_signed(&call.ty)
        || !is_signed(&subject.ty)
        || summary.outcomes.len() < 2 && !call.ty.is_bool()
    {
        return None;
    }
    let mut verdicts = summary.outcomes.iter().map(|outcome| outcome.result.decides(operator, Range::exactly(value)));
    let verdict = verdicts.next()??;
    // A function that can only succeed has no failure to miss.
    let is_for_failure = value < 0
        || value == 0 && matches!(operator, "<" | ">=" | ">")
        || value == 1 && matches!(operator, "==" | "!=");
    let has_failure = call.ty.is_bool()
        || summary
            .outcomes
            .iter()
            .all(|outcome| outcome.result.is_within(Range::new(0, 1)) || !outcome.result.contains(0))
            && summary.outcomes.len() <= 12;
    if !verdicts.all(|other| other == Some(verdict))
        || !is_for_failure
        || !has_failure && summary.source != Source::Library
        || !is_only_test()
    {
        return None;
    }
    let returns = format!("returns {}", describe(&summary));
    let better = match (summary.result().low < 0, summary.convention, verdict) {
        (true, _, false) if value < 0 => Some("< 0"),
        (true, _, true) if value < 0 => Some(">= 0"),
        (_, Some(Convention::Error), _) => Some(if verdict { "== 0" } else { "!= 0" }),
        _ => None,
    };
    let flaw = flaw(LIKELY, format!("{callee} {returns}, so this is always {verdict}"));
    Some(flaw.steps(cx.step_into(call, &returns)).guess(better.and_then(retest)))
}

/// `fd = open(…); if (!fd)`
fn descriptor_as_truth<'a>(cx: &Context<'a>, statement: &'a Stmt) -> Option<Flaw> {
    let StmtKind::If(condition, then, _) = &statement.kind else { return None };
    let test = cx.zero_test(condition);
    let call =
        cx.flow.producer(test.subject).filter(|_| test.holds_if_zero && condition.is_written() && cx.leaves(then))?;
    let is_untested = cx.flow.range(test.subject).low < 0
        && cx
            .neighbours(statement)
            .1
            .first()
            .is_none_or(|next| !matches!(next.kind, StmtKind::If(..)) || !next.mentions(test.subject));
    let summary = cx.summary(call)?;
    let is_standard = summary.convention == Some(Convention::Descriptor);
    ((is_standard || summary.allocates() == Some("close") && summary.result().low < 0) && is_untested).then(|| {
        let flaw = Flaw::new(
            condition.span,
            confidence(is_standard, true),
            format!("{} returns -1 when it fails, not 0", cx.callee(call)),
        )
        .since(call.span);
        flaw.guess(cx.replace(condition.span, format!("{} < 0", cx.code(test.subject.outer))))
    })
}
