//! A result for a function that can end without one.

use super::site::Site;
use super::{Proposal, failure};
use crate::c::ast::{Expr, StmtKind};

pub fn supply(site: &Site) -> Option<Proposal> {
    let cx = site.cx;
    let is_bare = |own: &&&crate::c::ast::Stmt| matches!(own.kind, StmtKind::Return(None)) && site.is_here(own.span);
    if let Some(bare) = cx.statements.iter().find(is_bare) {
        let StmtKind::If(test, then, _) = &cx.owners(bare).find(|own| !matches!(own.kind, StmtKind::Block(_)))?.kind
        else {
            return None;
        };
        let value = failure::value(site, bare.span, false)
            .filter(|own| !own.is_empty() && failure::is_for_failure(cx, test, then.statements()))?;
        return Some(Proposal::rewrite(vec![(bare.span, site.returning(&value))], "this returns a failure"));
    }
    let reaches_end = !cx.flow.is_followed || cx.flow.exits.iter().any(|exit| exit.statement.is_none());
    let value = computed(site).or_else(|| remaining(site)).filter(|_| reaches_end)?;
    Some(Proposal::rewrite(
        vec![(cx.closing_brace().before(), site.returning(&value))],
        format!("this returns `{value}` at the end"),
    ))
}

/// The one variable of the result's type that the function returns elsewhere, or works out and never hands on.
fn computed(site: &Site) -> Option<String> {
    let (cx, function) = (site.cx, site.cx.function);
    let last = function.body.statements().last()?;
    let is_read = |own: &Expr| {
        let is_use = |other: &&&Expr| other.same(own) && other.id != own.id;
        let is_value = |other: &&Expr| match cx.user(other) {
            Some(user) if own.ty.is_pointer() => {
                user.assignment().is_some_and(|own| own.1.uncast().id == other.id)
                    || cx.summary(user).is_some_and(|own| own.releases(0).is_some())
            }
            _ => cx.statement_of(other).expression().and_then(Expr::changed).is_none_or(|target| !target.same(own)),
        };
        cx.expressions.iter().filter(is_use).any(is_value)
    };
    let declarations = function.body.statements().iter().filter(|own| matches!(own.kind, StmtKind::Declaration(_)));
    let variables = declarations.flat_map(|own| own.expressions()).map(|own| own.assignment().map_or(own, |own| own.0));
    let mut fitting = variables.filter(|own| {
        let is_returned = failure::returned(cx).any(|value| value.same(own));
        own.ty.same(&function.signature.result) == Some(true)
            && function.body.changes(own)
            && if is_returned { last.mentions(own) && !last.has(&|inner| inner.ends_in_jump()) } else { !is_read(own) }
    });
    fitting.next().filter(|_| fitting.next().is_none()).map(|own| site.code(own))
}

/// The answer that the function's other ways out leave for its end.
fn remaining(site: &Site) -> Option<String> {
    let (cx, result) = (site.cx, &site.cx.function.signature.result);
    let last = cx.function.body.statements().last();
    let values: Vec<_> = failure::returned(cx).collect();
    let constants: Option<Vec<_>> =
        values.iter().map(|own| own.constant.or((cx.flow.range(own).high < 0).then_some(-1))).collect();
    let has_found_nothing = last.is_some_and(|last| {
        matches!(last.kind, StmtKind::Loop(_) | StmtKind::Switch(..) | StmtKind::If(..))
            && last.has(&|own| matches!(own.kind, StmtKind::Return(_)))
    });
    let truth = |holds: bool| {
        if site.has_header("stdbool.h", &["true", "false"]) { holds.to_string() } else { u8::from(holds).to_string() }
    };
    // A last call may be what was meant to be returned.
    let ends_with_value = last.and_then(|last| last.expression()).is_some_and(|own| {
        own.call().is_some()
            && own.ty.same(result) == Some(true)
            && cx.summary(own).is_some_and(|own| own.source != crate::analysis::Source::Library)
    });
    match constants {
        _ if result.is_pointer() => has_found_nothing.then(|| site.null().into()),
        _ if !result.is_integer()
            || matches!(result.kind, crate::c::types::TypeKind::Enum(_))
            || ends_with_value && !values.is_empty() =>
        {
            None
        }
        Some(all) if result.is_bool() => {
            all.first().filter(|first| all.iter().all(|own| own == *first)).map(|first| truth(*first == 0))
        }
        Some(all) if !all.contains(&0) => Some("0".into()),
        Some(all)
            if all.iter().all(|own| *own == 0)
                && !has_found_nothing
                && failure::value(site, cx.closing_brace(), false).as_deref() != Some("0") =>
        {
            Some("0".into())
        }
        Some(all) if all.iter().all(|own| *own == 0) => Some("1".into()),
        _ => failure::value(site, cx.closing_brace(), false).filter(|_| has_found_nothing),
    }
}
