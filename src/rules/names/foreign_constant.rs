use bstr::ByteSlice;

use crate::c::types::{Type, TypeKind};
use crate::c::{Meaning, Name, is_upper};
use crate::rules::prelude::*;

pub static RULE: Rule = Rule {
    id: "foreign-constant",
    kinds: &[Kind::WrongConstant],
    finds: "A constant of one `enum` that is compared with, assigned to or passed as another, and a constant of one \
        family with a member that the rest of the file uses with another.",
    why: "It means something else there, or works only while the two happen to have one value.",
    unless: "The two are kept in step on purpose.",
    faulty: &[
        "enum state { STATE_IDLE, STATE_BUSY };
enum result { RESULT_FAILED, RESULT_BUSY, RESULT_IDLE };
int is_idle(enum state state)
{
    return state == «RESULT_IDLE¦STATE_IDLE»;
}",
        "enum level { LEVEL_INFO, LEVEL_WARNING };
enum severity { SEVERITY_OKAY, SEVERITY_FAILURE, SEVERITY_WARNING };
void notify(enum severity severity);
void warn_all(void) { notify(«LEVEL_WARNING¦SEVERITY_WARNING»); }",
        "struct link { int state, flags; };
void a(struct link *l) { l->flags |= L_F_UP; l->flags &= ~L_F_NEW; l->flags |= L_F_BUSY; l->flags &= ~L_F_UP; l->flags |= L_F_NEW; }
int b(int s) { return s == L_S_A || s == L_S_B || s == L_S_C || s == L_S_D || s == L_S_E || s == L_S_F; }
int c(int s) { return s == L_S_A || s == L_S_B || s == L_S_C || s == L_S_D || s == L_S_E || s == L_S_F; }
int is_done(struct link *l) { return l->«flags¦state» == L_S_F; }",
    ],
    correct: &["enum state { IDLE, BUSY };
enum { STATES = 2 };
int is_valid(enum state state) { return state != STATES; }"],
    checks: &[Check::Expression(check), Check::Expression(against_habit)],
};

/// The type that a value is used as.
fn expected<'a>(cx: &Context<'a>, value: &Expr) -> Option<&'a Type> {
    match cx.parent(value) {
        Parent::Stmt(statement) => match &statement.kind {
            StmtKind::Return(_) => Some(&cx.function.signature.result),
            StmtKind::Case(..) => cx.owners(statement).find_map(|owner| match &owner.kind {
                StmtKind::Switch(subject, _) => Some(&subject.ty),
                _ => None,
            }),
            _ => None,
        },
        Parent::Expr(user) => match &user.kind {
            ExprKind::Assign("=", target, _) => Some(&target.ty),
            ExprKind::Conditional(condition, ..) if condition.id != value.id => expected(cx, user),
            ExprKind::Call(callee, given) => {
                let at = given.iter().position(|own| own.id == value.id)?;
                Some(&callee.ty.signature()?.parameters.get(at)?.ty)
            }
            _ => user.comparison().filter(|own| !own.1.is_constant()).map(|own| &own.1.ty),
        },
    }
}

fn check<'a>(cx: &Context<'a>, expr: &'a Expr) -> Option<Flaw> {
    let ExprKind::Global(name, Some(declared)) = &expr.kind else { return None };
    let (Meaning::Enumerator(_), TypeKind::Enum(own)) = (declared.meaning, &declared.ty.kind) else { return None };
    let wanted = expected(cx, expr)?;
    let TypeKind::Enum(other) = wanted.kind else { return None };
    let spelling = wanted.alias.map_or(format!("enum {other}"), String::from);
    // A constant with an `enum` to itself is only a number.
    (!other.is_empty() && other != *own && own.strip_prefix("of ") != Some(name) && !cx.is_in_unknown_macro(expr))
        .then(|| Flaw::new(expr.span, POSSIBLE, format!("`{name}` is not a constant of `{spelling}`")).open(expr.span))
}

/// A place has a habit if the file uses it this often, with this many different constants.
const USES: usize = 5;
const KINDS: usize = 3;

/// The constant that some words start with, after one of the operators that tie a constant to a place.
fn partner(text: &[u8], at: usize) -> Option<Name> {
    let line = text[at..].iter().take(120).take_while(|byte| **byte != b'\n').count();
    let words = crate::c::tokenize(text, at..at + line);
    let (_, rest) = words
        .split_first()
        .filter(|own| matches!(own.0.text, "&" | "|=" | "&=" | "==" | "!=" | "=" | "<" | "<=" | ">" | ">="))?;
    let at = rest.iter().position(|word| !matches!(word.text, "(" | "~"))?;
    let is_called = rest.get(at + 1).is_some_and(|next| next.text == "(");
    (is_upper(rest[at].text) && rest[at].text.contains('_') && !is_called).then_some(rest[at].text)
}

/// `connection->flags & STREAM_BLOCKED`, where the file gives that place only `CONNECTION_…` constants
fn against_habit<'a>(cx: &Context<'a>, expr: &'a Expr) -> Option<Flaw> {
    let (ExprKind::Binary("&" | "==" | "!=", place, constant) | ExprKind::Assign("|=" | "&=" | "=", place, constant)) =
        &expr.kind
    else {
        return None;
    };
    let constant = constant.unary("~").unwrap_or(constant);
    let name = cx.name_of(constant).filter(|name| constant.is_constant() && is_upper(name) && name.contains('_'))?;
    let code = matches!(place.kind, ExprKind::Member(..)).then(|| &cx.text[place.span.range()])?;
    let is_letter = |byte: &u8| byte.is_ascii_alphanumeric() || *byte == b'_';
    let places = cx
        .text
        .find_iter(code)
        .filter(|&at| at != place.span.start as usize && !cx.text[..at].last().is_some_and(is_letter));
    let others: Vec<_> = places.take(64).filter_map(|at| partner(cx.text, at + code.len())).collect();
    let mut kinds = others.clone();
    kinds.sort_unstable();
    kinds.dedup();
    if others.len() < USES || kinds.len() < KINDS || !place.is_written() {
        return None;
    }
    let shared = |a: &str, b: &str| a.split('_').zip(b.split('_')).take_while(|(a, b)| a == b).count();
    let family = kinds.iter().map(|own| shared(own, kinds[0])).min()?;
    let nearest = kinds.iter().map(|own| shared(own, name)).max()?;
    if nearest >= family {
        return None;
    }
    // Its own family must be one that the file knows well, and gives to other places.
    let prefix: String = name.split_inclusive('_').take(nearest + 1).collect();
    let is_given =
        |&at: &usize| matches!(cx.text[..at].trim_end_with(|own| " \t(~".contains(own)).last(), Some(b'&' | b'='));
    (family >= 2 && nearest <= 2 && cx.text.find_iter(&prefix).filter(is_given).count() > 2 * USES).then(|| {
        let usual: String = kinds[0].split_inclusive('_').take(family).collect();
        let message =
            format!("the file's {} other constants for {} all start with `{usual}`", others.len(), cx.quote(place));
        Flaw::new(constant.span, POSSIBLE, message).open(expr.span)
    })
}
