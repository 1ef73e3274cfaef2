use crate::c::{Kind as Lexical, Name, Span, has_piece, pieces};
use crate::rules::prelude::*;

pub static RULE: Rule = Rule {
    id: "text-comparison",
    kinds: &[Kind::InvertedTest, Kind::ConstantCondition],
    finds: "`strcmp` with no `!` where a match is meant, tests of one string that exclude each other, and a string \
        compared with a literal by `==`.",
    why: "`strcmp` gives 0 for a match, so the later test never holds or always does. `==` compares addresses.",
    unless: "The comparing function is not what its name says.",
    faulty: &[
        r#"int level(const char *name)
{
    if (strcmp(name, "low") «!=¦==» 0)
        return 1;
    else if (strcmp(name, "high") == 0)
        return 2;
    return 0;
}"#,
        r#"int level(const char *name) { if («¦!»strcmp(name, "low")) return 1; if (!strcmp(name, "high")) return 2; return 0; }"#,
        r#"int is_dot(const char *name) { return !strcmp(name, ".") «&&¦||» !strcmp(name, ".."); }"#,
        r#"int is_other(const char *line) { return strncmp(line, "Vm", 2) != 0 «||¦&&» strncmp(line, "Threads", 7) != 0; }"#,
        r#"int is_yes(const char *word) { return «word == "yes"¦strcmp(word, "yes") == 0»; }"#,
        r#"int quits(const char *line) { return «¦!»strcmp(line, "quit") || !strcmp(line, "exit"); }"#,
        "struct item { char *name; struct item *next; };
struct item *find(struct item *item, const char *name) { for (; item; item = item->next) if («¦!»strcmp(item->name, name)) return item; return NULL; }",
        r#"void set_device(const char *);
void set(const char *key, const char *value) { if («¦!»strcmp(key, "device")) set_device(value); }"#,
        r#"struct job { int verbose; };
void set(struct job *job, const char *word) { job->verbose = «¦!»strcmp(word, "verbose"); }"#,
    ],
    correct: &[
        r#"int f(const char *s) { if (strncmp(s, "--", 2)) return 0; if (!strcmp(s, "--help")) return 1; return 2; }"#,
        r#"int f(const char *s) { return !strncmp(s, "lib", 3) && !strncmp(s, "libc", 4); }"#,
    ],
    checks: &[Check::Expression(joined), Check::Statement(shadowing), Check::Expression(by_address), Check::Statement(taken_for_match), Check::Expression(kept_as_match)],
};

/// A test of whether a string is, or starts with, a literal.
struct Match<'a> {
    test: &'a Expr,
    subject: &'a Expr,
    text: Name,
    is_prefix: bool,
    holds_if_equal: bool,
}

impl<'a> Match<'a> {
    fn of(cx: &Context<'a>, test: &'a Expr) -> Option<Self> {
        let zero = cx.zero_test(test);
        let (_, [first, second, rest @ ..]) = zero.subject.call()? else { return None };
        let (subject, text) =
            second.string().map(|text| (first, text)).or(first.string().map(|text| (second, text)))?;
        let text = match rest {
            [] => text,
            [count] => count.constant.map_or(
                count.call().is_some_and(|own| own.1.len() == 1 && own.1[0].string() == Some(text)).then_some(text),
                |count| text.get(..text.len().min(count.try_into().ok()?)),
            )?,
            _ => return None,
        };
        let is_order = cx.is_ordering(zero.subject);
        (is_order && !subject.has_effects() && !subject.is_constant() && subject.string().is_none() && test.is_exact)
            .then_some(Self { test, subject, text, is_prefix: !rest.is_empty(), holds_if_equal: zero.holds_if_zero })
    }

    /// Whether no string matches both.
    fn excludes(&self, other: &Self) -> bool {
        let (a, b) = (self.text.to_ascii_lowercase(), other.text.to_ascii_lowercase());
        self.subject.same(other.subject)
            && a != b
            && !(self.is_prefix && b.starts_with(&a))
            && !(other.is_prefix && a.starts_with(&b))
    }
}

/// `!strcmp(name, ".") && !strcmp(name, "..")`
fn joined<'a>(cx: &Context<'a>, expr: &'a Expr) -> Option<Flaw> {
    let (joiner @ ("&&" | "||"), left, right) = expr.binary()? else { return None };
    let (second, first) = (Match::of(cx, right)?, Match::of(cx, left.operands(joiner).pop()?)?);
    if !first.excludes(&second) || cx.has_directive(expr.span) {
        return None;
    }
    let is_and = joiner == "&&";
    if first.holds_if_equal == is_and && second.holds_if_equal == is_and {
        let message = format!("this is {} whatever {} is", !is_and, cx.quote(first.subject));
        let repair = cx.replace_operator(expr, if is_and { "||" } else { "&&" });
        return Some(Flaw::new(expr.operator, CERTAIN, message).kind(Kind::ConstantCondition).guess(repair));
    }
    // In `is a || is not b` the first test says nothing.
    let odd = [&first, &second].into_iter().find(|own| own.holds_if_equal == is_and)?;
    let message = format!("{} decides this alone, so the test beside it changes nothing", cx.quote(odd.test));
    Some(Flaw::new(odd.test.span, LIKELY, message).guess(cx.negate(odd.test)))
}

/// `if (strcmp(name, "low")) … else if (!strcmp(name, "high"))`
fn shadowing<'a>(cx: &Context<'a>, statement: &'a Stmt) -> Option<Flaw> {
    let StmtKind::If(condition, then, otherwise) = &statement.kind else { return None };
    let first = Match::of(cx, condition).filter(|own| !own.holds_if_equal)?;
    let next = match otherwise {
        Some(otherwise) => otherwise.statements().first()?,
        None => cx.neighbours(statement).1.first().filter(|_| cx.leaves(then))?,
    };
    let StmtKind::If(later, ..) = &next.kind else { return None };
    let second = Match::of(cx, later.operands("||")[0].operands("&&")[0]).filter(|own| own.excludes(&first))?;
    let message = format!(
        "this holds unless {} is \"{}\", so line {} never finds \"{}\"",
        cx.quote(first.subject),
        first.text.escape_debug(),
        cx.line(later.span),
        second.text.escape_debug()
    );
    (!cx.has_directive(condition.span.to(later.span)))
        .then(|| Flaw::new(condition.span, CERTAIN, message).since(later.span).guess(cx.negate(condition)))
}

/// `word == "yes"`
fn by_address<'a>(cx: &Context<'a>, expr: &'a Expr) -> Option<Flaw> {
    let (operator @ ("==" | "!="), left, right) = expr.binary()? else { return None };
    let is_literal = |own: &Expr| own.string().is_some() && own.is_written();
    let other = if is_literal(right) { left } else { is_literal(left).then_some(right)? };
    other.ty.target().filter(|target| target.is_char() && other.constant.is_none() && other.is_exact)?;
    let repair = cx.replace(expr.span, format!("strcmp({}, {}) {operator} 0", cx.code(left.span), cx.code(right.span)));
    Some(
        Flaw::new(expr.operator, LIKELY, "this compares the addresses of two strings, and not their text")
            .kind(Kind::ConstantCondition)
            .guess(repair),
    )
}

/// Whether some code has a name that is made of a literal's words.
fn echoes(cx: &Context, code: Span, call: &Expr) -> bool {
    let is_echo = |text: &str| {
        let has_all = |name: &str| pieces(text).all(|piece| piece.len() > 2 && has_piece(name, &[piece]));
        pieces(text).next().is_some()
            && cx.words(code).iter().any(|word| word.kind == Lexical::Name && has_all(word.text))
    };
    call.children().filter_map(Expr::string).any(is_echo)
}

/// `if (strcmp(item->name, name)) return item;`, and `if (strcmp(key, "device")) set_device(…);`
fn taken_for_match<'a>(cx: &Context<'a>, statement: &'a Stmt) -> Option<Flaw> {
    let StmtKind::If(condition, then, _) = &statement.kind else { return None };
    let call = Some(cx.zero_test(condition))
        .filter(|own| !own.holds_if_zero && condition.is_exact && cx.is_ordering(own.subject))?
        .subject;
    let search = cx.owners(statement).take(2).find(|own| matches!(own.kind, StmtKind::Loop(_)));
    let is_found = match (search, &then.statements().last()?.kind) {
        (Some(search), StmtKind::Return(Some(value))) => {
            value.any(&|part| part.variable().is_some() && call.mentions(part) && search.changes(part))
        }
        _ => false,
    };
    let is_bare = call.id == condition.id && !then.any(&|own| own.string().is_some());
    ((is_found || is_bare && echoes(cx, then.span, call)) && !cx.is_among_tests()).then(|| {
        let message = format!("{} gives 0 for a match, so this branch is for all that do not match", cx.callee(call));
        Flaw::new(condition.span, POSSIBLE, message).guess(cx.negate(condition))
    })
}

/// `job->verbose = strcmp(word, "verbose");`
fn kept_as_match<'a>(cx: &Context<'a>, expr: &'a Expr) -> Option<Flaw> {
    let (target, call) = expr.assignment().filter(|own| own.1.is_exact && cx.is_ordering(own.1))?;
    echoes(cx, target.span, call).then(|| {
        let message = format!("{} gives 0 for a match, so a match makes {} false", cx.callee(call), cx.quote(target));
        Flaw::new(call.span, POSSIBLE, message).guess(cx.negate(call))
    })
}
