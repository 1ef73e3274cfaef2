//! Releases that come too early, twice, or for what was never acquired so.

use super::site::Site;
use super::{Proposal, leak};
use crate::analysis::{Harm, Hazard};
use crate::c::ast::{Expr, Stmt, StmtKind};

pub fn reorder(site: &Site) -> Vec<Proposal> {
    let attempt = |hazard: &Hazard| {
        let release = site.statement(hazard.cause?)?;
        Some(match hazard.harm {
            Harm::DoubleRelease => release_once(site, hazard, release),
            _ => Vec::from_iter(release_later(site, hazard.subject.uncast(), release)),
        })
    };
    site.hazard().and_then(attempt).unwrap_or_default()
}

fn release_once(site: &Site, hazard: &Hazard, first: &Stmt) -> Vec<Proposal> {
    let (cx, subject) = (site.cx, hazard.subject.uncast());
    let reason = format!("this releases {} once", cx.quote(subject));
    let second = site.statement(hazard.user).filter(|own| own.span != first.span);
    // The second may be meant for a member that nothing releases.
    let has_sibling = matches!(subject.kind, crate::c::ast::ExprKind::Member(..))
        && cx.neighbours(first).1.first().map(|own| own.span) == second.map(|own| own.span);
    let takes_null = cx.summary(hazard.user).is_some_and(|own| !own.parameter(0).is_used) && subject.ty.is_pointer();
    let is_same = first.mentions(subject) && subject.is_exact && subject.is_place() && !subject.has_effects();
    let parts = match hazard.is_always {
        true => second.filter(|_| !has_sibling).and_then(|own| site.removing(own)),
        false => {
            (takes_null && is_same).then(|| (first.span.after(), format!("{} = {};", site.code(subject), site.null())))
        }
    };
    parts.map(|part| Proposal::rewrite(vec![part], reason)).into_iter().collect()
}

/// Moves a release past the last use in its block.
fn release_later(site: &Site, subject: &Expr, release: &Stmt) -> Option<Proposal> {
    let cx = site.cx;
    let (later, text) = (cx.neighbours(release).1, cx.code(release.span));
    let last = later.iter().rposition(|own| own.mentions(subject))?;
    let jumps = |own: &Stmt| {
        own.has(&|inner| {
            inner.is_label()
                || matches!(inner.kind, StmtKind::Return(_) | StmtKind::Goto(_) | StmtKind::Break | StmtKind::Continue)
        })
    };
    if later[..last].iter().any(jumps)
        || later[..=last].iter().any(|own| own.changes(subject))
        || !later[last].span.to(release.span).contains(site.at)
    {
        return None;
    }
    let block = cx.owners(release).next()?.span;
    let part = match &later[last].kind {
        StmtKind::Return(_) => leak::before_return(site, &later[last], &text, true)?,
        _ if jumps(&later[last]) => return None,
        _ => (
            later.get(last + 1).map_or(crate::c::Span { start: block.end - 1, ..block }, |next| next.span).before(),
            text,
        ),
    };
    Some(Proposal::rewrite(
        vec![(release.span, String::new()), part],
        format!("this releases {} after its last use", cx.quote(subject)),
    ))
}

pub fn match_origin(site: &Site) -> Option<Proposal> {
    let (cx, hazard) = (site.cx, site.hazard()?);
    let subject = hazard.subject.uncast();
    if hazard.harm == Harm::NotOnHeap {
        // A pointer that has moved on from the start of its block still has a block to release.
        let is_fixed = |own: &Expr| own.ty.is_array() || own.unary("&").is_some_and(|own| own.variable().is_some());
        let mut changes =
            cx.expressions.iter().filter(|own| own.changed().is_some_and(|own| own.same(subject))).peekable();
        let is_never_heap = is_fixed(subject)
            || changes.peek().is_some()
                && changes.all(|own| own.assignment().is_some_and(|own| is_fixed(own.1.uncast())));
        let part = site.removing(site.statement(hazard.user).filter(|_| is_never_heap && hazard.is_always)?)?;
        return Some(Proposal::rewrite(vec![part], format!("{} needs no release", cx.quote(subject))));
    }
    let family = cx.summary(hazard.cause?)?.allocates().filter(|_| hazard.is_always && hazard.user.is_written())?;
    let callee = hazard.user.children().next()?;
    Proposal::verbatim(
        site,
        vec![(callee.span, family.into())],
        format!("what {} gives is released so", cx.callee(hazard.cause?)),
    )
}

/// A buffer that the function fills anew in each call can be static.
pub fn outlive(site: &Site) -> Option<Proposal> {
    let Harm::ReturnedLocal(index) = site.hazard()?.harm else { return None };
    let (variable, declarator) = (&site.cx.function.variables[index], site.declarator(index)?);
    let is_filled = declarator.assignment().is_none()
        && matches!(variable.ty.kind, crate::c::types::TypeKind::Array(_, crate::c::types::Length::Fixed(_)));
    let part = (variable.specifiers.filter(|_| is_filled)?.before(), "static ".into());
    Proposal::verbatim(
        site,
        vec![part],
        format!("this makes `{}` outlive the call, though the next call overwrites it", variable.name),
    )
}
