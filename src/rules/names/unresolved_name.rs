use bstr::ByteSlice;

use crate::c::spelling::{is_misspelling, misspellings};
use crate::c::{Name, Origin, Scope, intern};
use crate::project::Item;
use crate::rules::prelude::*;

pub static RULE: Rule = Rule {
    id: "unresolved-name",
    kinds: &[Kind::TypeMismatch],
    finds: "A name that is declared nowhere, where it is a misspelling of one that is, or a variable of the function \
        that the code was copied from.",
    why: "The compiler refuses it. It gets this far in a branch of an `#if` or a file that the author did not build.",
    unless: "A header that is not in the tree declares it.",
    faulty: &[
        "int lowest(int descriptor)
{
#ifdef CLOSE_ALL
    return «descripter¦descriptor» + 1;
#else
    return descriptor;
#endif
}",
        "enum { AUTH_SUCCESS, AUTH_FAILURE };
int check(int ok) { return ok ? «AUTH_SUCESS¦AUTH_SUCCESS» : AUTH_FAILURE; }",
        "struct task { int id; };
int first(struct task *job) { return job->id; }
int second(struct task *next) { return «job¦next»->id + 1; }",
    ],
    correct: &[
        "int f(struct list *entry) { each_link(struct list *, entryp, entry) { if (*entryp) return 1; } return 0; }",
        "int stop(int pid) { return setpgid(pid, 0) + pthread_getspecific(pid) + (pid & S_IFREG); }",
        "int f(int opts) { return opterr + opts; }",
        "int f(void) {
#ifdef A
    int count = 1;
#endif
#if !defined(A) && defined(B)
    return count;
#endif
    return 0;
}
int g(int count) { return count; }",
    ],
    checks: &[Check::Function(check)],
};

/// How many unknown names of one function are looked into.
const NAMES: usize = 32;
/// How many other functions that mention one are read.
const NEIGHBOURS: usize = 6;
/// The longest name that is taken for a local variable's by its look alone.
const SHORT: usize = 8;

fn check(cx: &Context) -> Vec<Flaw> {
    let mut unknown: Vec<(Name, &Expr)> = Vec::new();
    for expr in cx.expressions.iter().filter(|_| cx.function.unknowns == 0) {
        if let ExprKind::Global(name, None) = expr.kind
            && expr.origin != Origin::Macro
            && !name.starts_with("__")
            && cx.text[expr.span.range()] == *name.as_bytes()
        {
            unknown.push((name, expr));
        }
    }
    unknown.sort_by_key(|(name, expr)| (*name, expr.span));
    unknown.dedup_by_key(|(_, expr)| expr.span);
    unknown.chunk_by(|a, b| a.0 == b.0).take(NAMES).filter_map(|uses| unresolved(cx, uses)).collect()
}

/// The places where a name stands as a word, and not as a member.
fn places(text: &[u8], name: &str) -> impl Iterator<Item = usize> {
    text.find_iter(name).filter(move |&at| {
        let before = &text[..at];
        !before.last().is_some_and(is_letter)
            && !text.get(at + name.len()).is_some_and(is_letter)
            && !before.ends_with(b".")
            && !before.ends_with(b"->")
    })
}

fn is_letter(byte: &u8) -> bool {
    byte.is_ascii_alphanumeric() || *byte == b'_'
}

/// A name that is in sight, and that `name` is a misspelling of.
fn intended(cx: &Context, name: Name, used: &Expr, is_variable: bool) -> Option<Name> {
    let is_visible = |own: &&crate::c::ast::Variable| own.is_parameter || own.scope.contains(used.span);
    let is_longer = |own: &str| own.len() >= 4 && name.strip_prefix(own).is_some_and(|rest| rest.len() <= 2);
    let mut locals = cx.function.variables.iter().filter(is_visible).map(|own| own.name);
    if let Some(local) =
        locals.find(|own| is_variable && name.len() > 4 && (is_misspelling(name, own) || is_longer(own)))
    {
        return Some(local);
    }
    // Libraries have many names that are one letter apart, above all short ones and those with another first word.
    let head = name.find('_').map_or(2, |end| end + 1);
    let is_meant = |other: &Name| match cx.scope.standard(other) {
        Some(_) => name.len() >= 10 && other.len() > name.len(),
        None => cx.scope.declared(other).is_some() || cx.scope.macro_named(other, used.span.start as usize).is_some(),
    };
    let is_long = name.len() >= if is_variable { 6 } else { 9 };
    let all = if is_long { misspellings(name) } else { Vec::new() };
    // Another library's name may differ from one of ours only in where it has an underscore.
    let underscores = |own: &str| own.matches('_').count();
    let near = all.iter().filter(|other| {
        underscores(other) == underscores(name)
            && (is_variable || other.get(..head) == name.get(..head))
            && other[..1] == name[..1]
    });
    near.filter(|other| cx.program.project.defines(other)).map(|other| intern(other)).find(is_meant)
}

/// Whether the other functions that mention a name all declare it for themselves.
fn is_local_elsewhere(cx: &Context, name: Name) -> bool {
    let items = cx.program.project.functions(cx.scope.file);
    let mentions = |item: &Item| {
        places(cx.program.project.text(item.file).get(item.bytes.clone()).unwrap_or_default(), name).count() > 0
    };
    let others: Vec<_> = cx.functions_with(cx.scope.file, name).into_iter().filter(mentions).take(NEIGHBOURS).collect();
    let declares =
        |item: &Item| cx.program.project.parse(item).iter().any(|own| own.variables.iter().any(|own| own.name == name));
    let is_global = |item: &Item| {
        let is_it = |own: &Expr| matches!(own.kind, ExprKind::Global(other, None) if other == name);
        cx.program.project.parse(item).iter().any(|own| own.body.any(&is_it))
    };
    let (text, head) = (
        cx.program.project.text(cx.scope.file),
        items.iter().find(|own| own.contains(&(cx.function.name_span.start as usize))),
    );
    let is_tag = |at: usize| text[..at].trim_ascii_end().ends_with(b"struct");
    let is_declared = |at: usize| {
        !items.iter().any(|item| item.contains(&at)) && !is_in_comment(text, at) && !is_tag(at)
            || head.is_some_and(|own| (own.start..cx.function.name_span.start as usize).contains(&at))
    };
    others.iter().any(declares) && !places(text, name).any(is_declared) && !others.iter().any(is_global)
}

/// Whether a byte is on a line that looks like part of a comment.
fn is_in_comment(text: &[u8], at: usize) -> bool {
    let line = text[..at].rsplit(|byte| *byte == b'\n').next().unwrap_or_default().trim_ascii_start();
    line.starts_with(b"* ") || line.contains_str("/*") || line.contains_str("//")
}

fn unresolved(cx: &Context, uses: &[(Name, &Expr)]) -> Option<Flaw> {
    let (name, first) = uses[0];
    let is_called = cx.user(first).and_then(Expr::call).is_some_and(|(callee, _)| callee == name);
    let is_variable = !is_called && name.starts_with(|first: char| first.is_ascii_lowercase());
    if cx.scope.is_macro_anywhere(name) || !is_variable && cx.program.project.defines(name) {
        return None;
    }
    let whole = cx.function.name_span.to(cx.function.body.span);
    let is_alone = places(cx.text, name).all(|at| whole.range().contains(&at));
    if !is_variable && !is_alone || is_called && cx.program.project.callers(name, cx.scope.file).len() > 1 {
        return None;
    }
    // A macro that we cannot see may take the name of a member or a type.
    let is_argument = |own: &(Name, &Expr)| {
        matches!(cx.user(own.1).map(|user| &user.kind), Some(ExprKind::Call(callee, _))
            if callee.id != own.1.id && matches!(callee.kind, ExprKind::Global(_, None)))
    };
    // It may also declare a variable, as a loop does.
    if is_variable && is_argument(&uses[0]) {
        return None;
    }
    let is_value = !uses.iter().all(is_argument);
    let meant = intended(cx, name, first, is_variable).filter(|_| is_alone && (is_value || name.len() >= 9));
    // Another library's variables have long names, and a function is never set or indexed.
    let is_object = |own: &(Name, &Expr)| {
        cx.user(own.1).is_some_and(|user| {
            matches!(user.kind, ExprKind::Member(..) | ExprKind::Index(..))
                || user.changed().is_some_and(|target| target.id == own.1.id)
        })
    };
    let is_short = name.len() <= SHORT
        && name.bytes().all(|byte| byte.is_ascii_lowercase() || byte.is_ascii_digit())
        && !name.starts_with("yy");
    let is_stray = || {
        if is_alone {
            is_short && cx.function.has_conditionals && (name.len() <= 2 || uses.iter().any(is_object))
        } else {
            is_local_elsewhere(cx, name)
        }
    };
    if meant.is_none() && !(is_variable && is_value && is_stray()) {
        return None;
    }
    // Another branch of an `#if`, or a macro, may declare it.
    let is_it = |pair: &&[crate::c::Token]| pair[1].text == name && !matches!(pair[0].text, "." | "->");
    let flaw = match meant {
        Some(meant) => Flaw::new(first.span, LIKELY, format!("nothing declares `{name}`, but there is `{meant}`")),
        None => Flaw::new(first.span, POSSIBLE, format!("nothing declares `{name}` here")),
    };
    (cx.words(whole).windows(2).filter(is_it).count() == uses.len())
        .then(|| flaw.guess(meant.and_then(|meant| cx.replace(first.span, meant))).open(first.span))
}
