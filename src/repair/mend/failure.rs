//! How a function leaves at some place when something has failed there, with all that it holds released.

use super::site::Site;
use super::{codes, leak};
use crate::analysis::Parting;
use crate::c::ast::{Expr, Stmt, StmtKind};
use crate::c::{Origin, Span};
use crate::rules::{Context, Repair};

/// How many of the function's own jumps are tried.
const JUMPS: usize = 3;
/// How deep in a struct the members that must go before it may lie.
const DEPTH: usize = 3;

/// The `if`s that the author wrote, each with the statements of its first branch, the nearest to a place first.
fn branches<'a>(cx: &Context<'a>, near: Span) -> Vec<(&'a Expr, &'a [Stmt])> {
    let branch = |own: &&'a Stmt| match &own.kind {
        StmtKind::If(test, then, _) if own.origin == Origin::Code && !cx.has_directive(then.span) => {
            Some((test, then.statements()))
        }
        _ => None,
    };
    let mut all: Vec<_> = cx.statements.iter().filter_map(branch).collect();
    all.sort_by_key(|(test, _)| test.span.start.abs_diff(near.start));
    all
}

fn is_null_test<'a>(cx: &Context<'a>, test: &'a Expr) -> bool {
    let own = cx.zero_test(test.operands("||")[0]);
    own.holds_if_zero && own.subject.ty.is_pointer()
}

/// Whether a branch is for a failure: it tests for null or for less than 0, or it prints something and leaves.
pub fn is_for_failure<'a>(cx: &Context<'a>, test: &'a Expr, body: &[Stmt]) -> bool {
    let is_negative = |(operator, _, other): (&str, _, &Expr)| {
        matches!((operator, other.constant), ("<", Some(0)) | ("==", Some(-1)))
    };
    let reports = body.iter().any(|own| own.expression().is_some() && own.any(&|expr| expr.string().is_some()));
    is_null_test(cx, test) || test.comparison().is_some_and(is_negative) || reports
}

pub fn returned<'a>(cx: &Context<'a>) -> impl Iterator<Item = &'a Expr> {
    cx.statements.iter().filter_map(|own| if let StmtKind::Return(value) = &own.kind { value.as_ref() } else { None })
}

fn last_returned<'a>(cx: &Context<'a>) -> Option<&'a Expr> {
    cx.function.body.statements().last().filter(|last| matches!(last.kind, StmtKind::Return(_)))?.expressions().next()
}

/// What the function returns when it fails, which is empty if it returns nothing.
pub fn value(site: &Site, near: Span, is_memory: bool) -> Option<String> {
    let (cx, result) = (site.cx, &site.cx.function.signature.result);
    if result.is_void() || result.is_pointer() {
        return Some(if result.is_void() { "" } else { site.null() }.into());
    }
    let last = last_returned(cx);
    let is_like_success = |value: &Expr| match last {
        Some(last) if last.is_constant() && cx.flow.range(last).high >= 0 => site.code(last) == site.code(value),
        // Where the end returns a status or a failure, 0 is success.
        Some(last) => value.constant == Some(0) && !result.is_bool() && !last.is_truth() && !result.is_unsigned(),
        None => false,
    };
    let of_branch = |(test, body): (&'_ Expr, &'_ [Stmt])| {
        let is_result = |own: &(&Expr, &Expr)| last.is_some_and(|last| last.same(own.0));
        let given = body.iter().rev().find_map(|own| match &own.kind {
            StmtKind::Return(Some(value)) if value.is_constant() => Some(value),
            _ => own.expression()?.assignment().filter(is_result).map(|own| own.1),
        })?;
        let fails = cx.flow.range(given).high < 0 || is_for_failure(cx, test, body) && !is_like_success(given);
        (fails && given.is_constant() && given.is_exact).then(|| site.code(given))
    };
    let own: Vec<_> = branches(cx, near).into_iter().filter_map(of_branch).collect();
    let is_plain = result.is_integer() && !result.is_unsigned() && result.alias.is_none_or(|alias| alias == "ssize_t");
    let is_truth = result.is_bool() || is_plain && returned(cx).any(Expr::is_truth);
    let has = |value: i128| returned(cx).any(|own| own.constant == Some(value));
    let usual = match () {
        () if cx.function.name == "main" => Some("1"),
        () if result.is_bool() && site.has_header("stdbool.h", &["true", "false"]) => Some("false"),
        () if is_truth || last.is_some_and(|last| last.constant == Some(1)) && has(0) => Some("0"),
        () if is_plain && returned(cx).all(|own| own.constant.is_none_or(|value| value <= 0)) => Some("-1"),
        () => None,
    };
    let usual = own.into_iter().next().or(usual.map(String::from));
    codes::apt(site, usual.as_deref(), is_memory).or(usual)
}

/// The function's own jumps to its clean-up, those from above a place first, since they release what is held there.
fn jumps(site: &Site, at: Span, is_memory: bool) -> Vec<String> {
    let cx = site.cx;
    let label = |name: &str| cx.statements.iter().find(|own| matches!(own.kind, StmtKind::Label(own) if own == name));
    let mut all = branches(cx, at);
    all.retain(|(test, body)| is_for_failure(cx, test, body));
    all.sort_by_key(|(test, _)| test.span.start > at.start);
    let mut names = Vec::new();
    for (_, body) in all {
        let Some(StmtKind::Goto(name)) = body.last().map(|last| &last.kind) else { continue };
        names.extend(label(name).filter(|own| own.span.start > at.start && !names.contains(name)).map(|_| *name));
    }
    let status = last_returned(cx).filter(|own| own.variable().is_some() && !own.ty.is_pointer());
    let setting = match status.map(|own| (site.code(own), value(site, at, is_memory))) {
        Some((name, Some(value))) => format!("{name} = {value}; "),
        Some((_, None)) => return Vec::new(),
        None => String::new(),
    };
    names.iter().take(JUMPS).map(|name| format!("{setting}goto {name};")).collect()
}

/// The releases that must come before a `return` in some new code. `with` gives that code for a body.
fn releases(site: &Site, exit: &str, with: &dyn Fn(&str) -> Repair) -> Option<String> {
    let mut all = String::new();
    for _ in 0..DEPTH {
        let edit = site.reviewer.write(site.cx, &with(&format!("{all}{exit}"))).pop()?;
        let written = Span::of(edit.span.start..edit.span.start + edit.text.len());
        let more = site.with_edit(&edit, |contexts| {
            let has_it = |cx: &&Context| cx.statements.iter().any(|own| written.contains(own.span));
            let cx = contexts.iter().find(has_it)?;
            let is_new = |parting: Parting| match parting {
                Parting::Exit(Some(exit)) => written.contains(exit.span),
                Parting::Owner(call) => written.contains(call.span),
                _ => false,
            };
            let mut losses: Vec<_> = cx.flow.losses.iter().filter(|loss| is_new(loss.parting)).collect();
            losses.sort_by_key(|loss| std::cmp::Reverse(loss.resource.acquired.map(|call| call.span)));
            let mut calls = losses.iter().map(|loss| leak::releasing(cx, loss)).collect::<Option<Vec<_>>>()?;
            calls.dedup();
            Some(calls.concat())
        })?;
        if more.is_empty() {
            break;
        }
        all.insert_str(0, &more);
    }
    Some(all)
}

pub fn is_local(cx: &Context, place: &Expr) -> bool {
    place.variable().is_some_and(|index| !cx.function.variables[index].is_static)
}

/// Whether a function has changed something that outlives it before some place.
fn has_acted(cx: &Context, at: Span) -> bool {
    cx.expressions
        .iter()
        .any(|own| own.span.start < at.end && own.changed().is_some_and(|target| !is_local(cx, target)))
}

/// The ways to leave at some place, the likeliest first. `with` gives the whole repair for each. `is_memory` says that
/// an allocation has failed, which ends the program if the function cannot tell its caller.
pub fn ways(site: &Site, at: Span, is_memory: bool, with: &dyn Fn(&str) -> Repair) -> Vec<Repair> {
    let cx = site.cx;
    // A message would be about something else, and so may one of the project's own functions, such as `usage`.
    let is_standard =
        |own: &Stmt| own.expression().is_some_and(|own| cx.calls_library(own, &["exit", "_exit", "abort"]));
    let exit = branches(cx, at).into_iter().filter(|(test, _)| is_null_test(cx, test)).find_map(|(_, body)| {
        body.last()
            .filter(|last| is_standard(last) && last.origin == Origin::Code && !last.any(&|own| own.string().is_some()))
    });
    let mut all = jumps(site, at, is_memory);
    // The clean-up that earlier failures jump to may release what we do not know of.
    let jumps_above = cx.statements.iter().any(|own| matches!(own.kind, StmtKind::Goto(_)) && own.span.end <= at.start);
    let would_hide = is_memory && cx.function.signature.result.is_void() && has_acted(cx, at);
    let value =
        value(site, at, is_memory).filter(|_| !would_hide && (!jumps_above || all.is_empty() && cx.flow.is_followed));
    all.extend(exit.map(|own| cx.code(own.span)));
    let plain = value.as_ref().map(|value| site.returning(value));
    all.extend(plain.and_then(|exit| Some(releases(site, &exit, with)? + &exit)));
    let can_abort = is_memory && value.is_none_or(|value| value.is_empty()) && site.has_stdlib();
    all.extend(can_abort.then(|| "abort();".into()));
    all.iter().map(|body| with(body)).collect()
}

/// `if (test) body`, with braces if the body needs them or the function always has them.
pub fn conditional(cx: &Context, test: &str, body: &str) -> String {
    let is_braced = |own: &&Stmt| match &own.kind {
        StmtKind::If(_, then, _) if then.statements().len() == 1 => Some(matches!(then.kind, StmtKind::Block(_))),
        _ => None,
    };
    let always =
        cx.statements.iter().filter(|own| own.origin == Origin::Code).filter_map(is_braced).reduce(|a, b| a && b);
    match body.matches(';').count() > 1 || always == Some(true) {
        true => format!("if ({test}) {{ {body} }}"),
        false => format!("if ({test}) {body}"),
    }
}
