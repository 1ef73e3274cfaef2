use crate::analysis::{Convention, Summary};
use crate::rules::Step;
use crate::rules::failures::{FailureTest, Signs, failure_tests};
use crate::rules::prelude::*;

pub static RULE: Rule = Rule {
    id: "misread-result",
    kinds: &[Kind::WrongResultTest],
    finds: "A test for a call's failure that disagrees both with what the function returns and with its other callers.",
    why: "Success is handled as a failure, or the real failure passes unseen.",
    unless: "This caller has its own idea of failure, as when something must not exist yet.",
    faulty: &[
        r#"int fetch(char *into);
int load(char *into) { if (!into) return -1; return fetch(into); }
static int size_of(const char *text) { if (!text) return -1; return strlen(text); }
int a(const char *text) { if (size_of(text) < 0) return -1; return 0; }
int b(const char *text) { int size = size_of(text); if (size < 0) return size; return 0; }
int c(const char *text) { if (size_of(text) «!=¦<» 0) return -1; return 0; }"#,
        r#"int start(int port);
static int connect_to(int port) { if (port > 9999) return 1; return start(port); }
int a(void) { if (connect_to(1)) return -1; return 0; }
int b(void) { if (connect_to(2) != 0) return -1; return 0; }
int c(void) { if (connect_to(3) «<¦!=» 0) return -1; return 0; }"#,
        r#"char *name(int n) { char *text; if (asprintf(&text, "%d", n)«¦ < 0») return NULL; return text; }"#,
    ],
    correct: &[r#"static int is_known(int key) { if (key > 9) return 0; return 1; }
int a(int key) { if (!is_known(key)) return -1; return 0; }
int b(int key) { if (!is_known(key)) return -1; return 0; }
int add(int key) { if (is_known(key)) return -1; return 0; }"#],
    checks: &[Check::Function(check), Check::Statement(count_as_status)],
};

/// How many other callers must agree where the body shows the failure, and where it shows only that there is one.
const WITNESSES: usize = 2;
const WITNESSES_OF_SENSE: usize = 3;

enum Doubt {
    /// It takes the usual result for a failure.
    Inverted,
    /// It looks for a negative number, and the failures that the body shows have this sign.
    Blind(Signs),
    /// It takes any count for a failure.
    Count,
}

fn check(cx: &Context) -> Vec<Flaw> {
    let tests = if cx.is_among_tests() { Vec::new() } else { failure_tests(cx.function) };
    tests.iter().filter_map(|own| check_test(cx, own)).collect()
}

fn doubt(summary: &Summary, is_count: bool, fails_for: Signs) -> Option<Doubt> {
    let results = || summary.outcomes.iter().map(|outcome| outcome.result);
    let stated = results().filter_map(Range::single).map(|own| Signs::of_range(Range::exactly(own)));
    let stated =
        stated.chain(results().any(|own| own.high < 0).then_some(Signs::NEGATIVE)).fold(Signs::NONE, Signs::or);
    let is_predicate = results().all(|own| own.is_within(Range::new(0, 1)));
    match fails_for {
        Signs::NEGATIVE if !stated.has(Signs::NEGATIVE) && stated.has(Signs::POSITIVE) => {
            Some(Doubt::Blind(Signs::POSITIVE))
        }
        Signs::NEGATIVE
            if !stated.has(Signs::NEGATIVE) && stated.has(Signs::ZERO) && summary.last_result != Some(0) =>
        {
            Some(Doubt::Blind(Signs::ZERO))
        }
        _ if is_predicate => None,
        _ if fails_for.has(Signs::ZERO)
            && !fails_for.has(Signs::NEGATIVE)
            && (stated.has(Signs::NEGATIVE) || summary.last_result == Some(0)) =>
        {
            Some(Doubt::Inverted)
        }
        _ if fails_for.has(Signs::POSITIVE) && !fails_for.has(Signs::ZERO) && summary.last_result == Some(1) => {
            Some(Doubt::Inverted)
        }
        _ if fails_for.has(Signs::POSITIVE) && !stated.has(Signs::POSITIVE) && is_count => Some(Doubt::Count),
        _ => None,
    }
}

fn check_test(cx: &Context, own: &FailureTest) -> Option<Flaw> {
    let FailureTest { call, test, subject, fails_for } = *own;
    let is_plain =
        test.is_written() && test.origin == crate::c::Origin::Code && call.ty.is_integer() && !call.ty.is_bool();
    let summary = cx.summary(call).filter(|own| is_plain && own.source == Source::Body)?;
    let doubt = doubt(&summary, summary.is_count || call.ty.alias == Some("ssize_t"), fails_for)?;
    let (mut others, mut example) = (Vec::new(), None);
    cx.other_calls(call, |site| {
        if let Some(other) = failure_tests(site.function).into_iter().find(|other| other.call.id == site.call.id) {
            others.push(other.fails_for);
            let message = "another caller tests it here".into();
            example.get_or_insert(Step { file: site.file, byte: other.test.span.start as usize, message });
        }
    });
    let all = |holds: &dyn Fn(Signs) -> bool| others.iter().all(|other| holds(*other));
    let (is_odd, needed, problem) = match doubt {
        Doubt::Inverted => {
            (all(&|other| other.and(fails_for) == Signs::NONE), WITNESSES_OF_SENSE, "takes its success for a failure")
        }
        Doubt::Blind(signs) => {
            (all(&|other| other.has(signs)), WITNESSES, "misses its failures, which are not negative")
        }
        Doubt::Count => {
            (all(&|other| !other.has(Signs::POSITIVE)), WITNESSES, "takes the count that it returns for a failure")
        }
    };
    let usual = others.iter().max_by_key(|&one| others.iter().filter(|&other| other == one).count())?.comparison()?;
    if !is_odd || others.len() < needed {
        return None;
    }
    let message = format!("other callers test {} with `{usual}`, and this {problem}", cx.callee(call));
    let operand =
        if subject.changed().is_some() && !subject.is_parenthesized { None } else { Some(cx.code(subject.outer)) };
    let repair = operand.filter(|_| subject.is_exact).and_then(|own| match test.binary() {
        Some((_, left, right)) if left.id == subject.id && right.constant == Some(0) => {
            cx.replace_operator(test, usual.trim_end_matches(" 0"))
        }
        _ => cx.replace(test.span, format!("{own} {usual}")),
    });
    let flaw = Flaw::new(test.operator, POSSIBLE, message).since(call.span);
    Some(flaw.steps(cx.step_into(call, "is defined here")).steps(example).guess(repair))
}

/// `if (asprintf(&text, …)) fail`, and `if (open(…)) fail`
fn count_as_status<'a>(cx: &Context<'a>, statement: &'a Stmt) -> Option<Flaw> {
    let StmtKind::If(condition, then, None) = &statement.kind else { return None };
    let test = cx.zero_test(condition);
    let call = cx.flow.producer(test.subject).filter(|_| !test.holds_if_zero && condition.is_written())?;
    let summary = cx.summary(call).filter(|own| own.source == Source::Library)?;
    let is_count = summary.convention == Some(Convention::Count)
        && summary.format.is_some_and(|own| own.dialect == crate::analysis::Dialect::Printf);
    let is_descriptor = summary.convention == Some(Convention::Descriptor)
        && summary.allocates().is_some()
        && cx.receiver(call).is_some()
        && !cx.fills_standard_stream(call);
    let uses_it = test.subject.is_place() && then.mentions(test.subject)
        || call.children().filter_map(|own| own.unary("&")).any(|own| then.mentions(own));
    if !is_count && !is_descriptor || !cx.leaves(then) || uses_it || cx.flow.range(test.subject).low >= 0 {
        return None;
    }
    let result = if is_count { "the length of its text" } else { "a descriptor" };
    let message = format!("{} returns {result} when it succeeds, and this takes that for a failure", cx.callee(call));
    let repair = if condition.id == test.subject.id {
        cx.wrap(condition, "", " < 0")
    } else {
        cx.replace_operator(condition, "<")
    };
    let is_plain = test.subject.changed().is_none() || test.subject.is_parenthesized;
    Some(Flaw::new(condition.operator, LIKELY, message).since(call.span).guess(repair.filter(|_| is_plain)))
}
