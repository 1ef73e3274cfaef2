//! Taking out what nothing reads.

use super::Proposal;
use super::site::Site;
use crate::c::Span;
use crate::c::ast::{Expr, ExprKind};

pub fn drop_variable(site: &Site) -> Option<Proposal> {
    let (cx, source) = (site.cx, site.source);
    let variable = site.expressions().find(|own| own.variable().is_some() && site.is_quoted(own))?;
    let (own, declarator) = (&cx.function.variables[variable.variable()?], site.declarator(variable.variable()?)?);
    // Another configuration may use it, directly or through a macro.
    let is_named_once = cx.words(Span::of(site.item.clone())).iter().filter(|word| word.text == own.name).count() == 1;
    let is_in_macro = cx.expressions.iter().any(|other| other.same(variable) && other.id != variable.id);
    if !is_named_once
        || is_in_macro
        || own.has_cleanup
        || own.is_static
        || declarator.assignment().is_some_and(|own| own.1.has_effects())
    {
        return None;
    }
    let (statement, reason) = (cx.statement_of(declarator), format!("this drops `{}`", own.name));
    if statement.expressions().count() == 1 {
        return Some(Proposal::rewrite(vec![site.removing(statement)?], reason));
    }
    let (name, whole) = (source.tokens_in(variable.span.range()).start, source.tokens_in(statement.span.range()));
    let is_end = |at: &usize| matches!(source.word(*at), "," | ";") && source.parent(*at) == source.parent(whole.start);
    let end = (name..whole.end).find(is_end)?;
    let span = match (whole.start..name).rfind(is_end) {
        Some(comma) => source.span(comma).start..source.span(end).start,
        None if source.word(name - 1) != "(" => {
            source.span((whole.start..name).rfind(|&at| source.word(at) != "*")? + 1).start..source.span(end + 1).start
        }
        None => return None,
    };
    Proposal::verbatim(site, vec![(Span::of(span.clone()), String::new())], reason)
        .filter(|_| !source.has_comment(span))
}

/// A last step such as `at += size`, or `p = NULL` after its release. Any other value may have been meant for
/// somewhere else, and a result may have been meant to be tested.
pub fn drop_store(site: &Site) -> Option<Proposal> {
    let cx = site.cx;
    let (store, statement) = site.expressions().find_map(|own| Some((own, site.statement(own)?)))?;
    let ExprKind::Assign(operator, target, value) = &store.kind else { return None };
    let variable = &cx.function.variables[target.variable().filter(|_| store.is_written() && !value.has_effects())?];
    let is_release = |own: &Expr| {
        own.children().any(|own| own.uncast().same(target))
            && cx.summary(own).is_some_and(|own| own.releases(0).is_some())
    };
    let is_idle = match *operator {
        "=" => {
            value.constant == Some(0)
                && !target.ty.target().is_some_and(|own| own.is_pointer())
                && cx.neighbours(statement).0.last().and_then(|own| own.expression()).is_some_and(is_release)
        }
        // With a pointer to a number, a `*` may be missing.
        "+=" | "-=" => target.ty.target().is_none_or(|own| own.is_void() || own.size() == Some(1) || own.is_pointer()),
        _ => false,
    };
    let later = cx.words(statement.span.after().to(cx.closing_brace()));
    let is_read = later.iter().any(|word| word.text == variable.name || word.text == "goto")
        || cx.expressions.iter().any(|own| {
            own.span.start >= statement.span.end && own.same(target)
                || own.unary("&").is_some_and(|own| own.same(target))
        });
    let is_dead = !is_read && !cx.is_in_loop(statement) && !variable.is_static && !variable.has_cleanup;
    let part = site.removing(statement).filter(|_| is_idle && is_dead && !target.ty.is_volatile)?;
    Some(Proposal::rewrite(vec![part], format!("nothing reads `{}` after this", variable.name)))
}
