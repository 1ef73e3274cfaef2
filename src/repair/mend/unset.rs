//! A first value for what is read before it has one.

use super::site::Site;
use super::{Proposal, failure};
use crate::c::Span;
use crate::c::ast::{Expr, ExprKind, StmtKind};
use crate::c::types::{Length, TypeKind};

/// The variable that a place lies in.
fn root(place: &Expr) -> Option<&Expr> {
    match &place.uncast().kind {
        ExprKind::Variable(_) => Some(place.uncast()),
        ExprKind::Member(".", whole, _) | ExprKind::Unary("&", whole) => root(whole),
        ExprKind::Index(whole, _) if whole.ty.is_array() => root(whole),
        _ => None,
    }
}

pub fn initialize(site: &Site) -> Vec<Proposal> {
    if let Some(block) = clear_block(site) {
        return vec![block];
    }
    let Some(variable) = unset_variable(site) else { return Vec::new() };
    let status = fail_at_jumps(site, variable);
    let is_status = status.is_some();
    status.into_iter().chain(first_value(site, variable).filter(|_| !is_status)).collect()
}

/// The variable that is meant, where it is declared with no value.
fn unset_variable<'a>(site: &Site<'a>) -> Option<&'a Expr> {
    let cx = site.cx;
    let declared = |own: &Expr| {
        let index = root(own)?.variable().filter(|&index| !cx.function.variables[index].is_static)?;
        site.declarator(index).filter(|own| own.assignment().is_none())
    };
    if let Some(hazard) = site.hazard() {
        return declared(hazard.subject).or_else(|| declared(hazard.cause?));
    }
    // A compiler may point at the test that skips the assignment.
    let named =
        || site.expressions().chain(cx.expressions.iter().copied()).find(|own| own.is_place() && site.is_quoted(own));
    // A call that is given its address is likelier to fill it than to read it.
    let is_filled = |variable: &&Expr| {
        let is_given = |own: &Expr| {
            own.same(variable) && (own.ty.is_array() || cx.user(own).is_some_and(|own| own.unary("&").is_some()))
        };
        let escapes = |own: &&Expr| {
            let is_read = |call: &Expr| cx.calls_library(call, &["strcat", "strncat", "strlen", "puts", "printf"]);
            is_given(own)
                && cx.user(own).is_some_and(|user| {
                    !matches!(user.kind, ExprKind::Index(..) | ExprKind::SizeOf(..)) && !is_read(user)
                })
        };
        (variable.ty.is_array() || site.expressions().any(is_given)) && cx.expressions.iter().any(escapes)
    };
    if cx.function.unknowns > 0
        || cx.words(Span::of(site.item.clone())).iter().any(|word| word.text.trim_matches('_') == "asm")
    {
        return None;
    }
    if let Some(named) = named() {
        return declared(named).filter(|own| !is_filled(own));
    }
    let is_read = |own: &&Expr| cx.user(own).and_then(Expr::assignment).is_none_or(|(target, _)| target.id != own.id);
    let mut read = site.expressions().filter(|own| own.variable().is_some()).filter(is_read).filter_map(declared);
    // The trail starts at the declaration.
    read.find(|own| site.is_on_trail(own.span) && !is_filled(own))
}

/// Whether the function returns the variable.
fn is_result(site: &Site, variable: &Expr) -> bool {
    failure::returned(site.cx).any(|value| value.same(variable))
}

/// A status that an early `goto` leaves unset must say that something failed, and 0 says the opposite.
fn fail_at_jumps(site: &Site, variable: &Expr) -> Option<Proposal> {
    let cx = site.cx;
    let first = cx.expressions.iter().find(|own| {
        own.changed().or(own.unary("&")).is_some_and(|own| own.same(variable)) && {
            cx.owners(cx.statement_of(own)).next().is_some_and(|owner| std::ptr::eq(owner, &cx.function.body))
        }
    });
    let jumps = cx.statements.iter().filter_map(|own| match &own.kind {
        StmtKind::If(test, then, _)
            if !then.changes(variable) && failure::is_for_failure(cx, test, then.statements()) =>
        {
            then.statements().last().filter(|last| matches!(last.kind, StmtKind::Goto(_)) && !test.mentions(variable))
        }
        _ => None,
    });
    let jumps: Vec<_> = jumps.filter(|jump| first.is_none_or(|first| jump.span.end <= first.span.start)).collect();
    let value = failure::value(
        site,
        jumps.first().filter(|_| variable.ty.is_integer() && is_result(site, variable))?.span,
        false,
    )?;
    let text = format!("{} = {value};", site.code(variable));
    let parts = jumps.iter().map(|jump| (jump.span.before(), text.clone())).collect();
    Some(Proposal::rewrite(parts, format!("this sets {} where the function fails", cx.quote(variable))))
}

/// The number to start from: none for the least or the greatest so far, which 0 would make wrong.
fn first_number(site: &Site, variable: &Expr) -> Option<&'static str> {
    let cx = site.cx;
    let first_step = cx.expressions.iter().find_map(|own| match &own.kind {
        ExprKind::Assign(operator, target, value) if target.same(variable) => match value.binary() {
            Some((inner, left, right)) if *operator == "=" && (left.same(variable) || right.same(variable)) => {
                Some(inner)
            }
            _ => Some(operator.trim_end_matches('=')),
        },
        _ => None,
    });
    let is_extreme = cx.statements.iter().any(|own| match &own.kind {
        StmtKind::If(test, then, _) => {
            test.operands("||").iter().filter_map(|own| own.comparison()).any(|(operator, a, b)| {
                let other = if a.same(variable) { b } else { a };
                let takes =
                    |own: &Expr| own.assignment().is_some_and(|(to, from)| to.same(variable) && from.same(other));
                !operator.ends_with("==") && operator != "!=" && !other.is_constant() && then.any(&takes)
            })
        }
        _ => false,
    });
    // A flag that the function only ever clears starts set.
    let values = || cx.expressions.iter().filter_map(|own| own.assignment()).filter(|own| own.0.same(variable));
    let is_only_cleared = values().count() > 0
        && values().all(|own| own.1.constant == Some(0))
        && cx.expressions.iter().all(|own| {
            own.assignment().is_some() || own.changed().or(own.unary("&")).is_none_or(|own| !own.same(variable))
        });
    match first_step {
        _ if is_extreme || is_only_cleared => None,
        Some("&" | "/" | "<<" | ">>" | "%") => None,
        Some("*") => Some("1"),
        _ if variable.ty.is_bool() && site.has_header("stdbool.h", &["true", "false"]) => Some("false"),
        _ => Some("0"),
    }
}

fn first_value(site: &Site, variable: &Expr) -> Option<Proposal> {
    let (cx, source) = (site.cx, site.source);
    let is_closed = || {
        let closes = |own: &&Expr| cx.calls_library(own, &["close"]) && own.children().any(|own| own.same(variable));
        cx.expressions.iter().any(closes)
    };
    let value = match &variable.ty.kind {
        TypeKind::Pointer(_) => site.null(),
        TypeKind::Array(_, Length::Unknown | Length::Open) | TypeKind::Enum(_) => return None,
        TypeKind::Array(..) | TypeKind::Record(..) => "{0}",
        _ if is_closed() => "-1",
        TypeKind::Unknown => return None,
        _ => first_number(site, variable)?,
    };
    // With null, a pointer that the function goes through would only crash in another way.
    if variable.ty.is_pointer()
        && site.expressions().any(|own| {
            site.uses(own, variable)
                && cx.summary(own).is_none_or(|own| own.releases(0).is_none() || own.parameter(0).is_used)
        })
    {
        return None;
    }
    let (name, statement) =
        (source.tokens_in(variable.span.range()).start, source.tokens_in(cx.statement_of(variable).span.range()));
    let depth = source.parent(statement.start);
    let end = (name..statement.end).find(|&at| matches!(source.word(at), "," | ";") && source.parent(at) == depth)?;
    let reason = format!("this starts {} at `{value}`", cx.quote(variable));
    Proposal::verbatim(site, vec![(Span::of(source.span(end - 1)).after(), format!(" = {value}"))], reason)
}

/// `calloc` for a `malloc` whose bytes are read first.
fn clear_block(site: &Site) -> Option<Proposal> {
    let cx = site.cx;
    let is_meant = |call: &&Expr| match site.hazard() {
        Some(hazard) => hazard.cause.is_some_and(|cause| cause.id == call.id),
        None => {
            let is_read = |block: &Expr| {
                site.expressions().any(|own| {
                    site.uses(own, block)
                        && (site.is_quoted(own) || site.is_quoted(block) || site.is_on_trail(call.span))
                })
            };
            call.span.end <= site.at.start && unset_variable(site).is_none() && cx.receiver(call).is_some_and(is_read)
        }
    };
    let call = cx
        .expressions
        .iter()
        .copied()
        .filter(|own| own.is_written() && cx.calls_library(own, &["malloc"]))
        .rfind(is_meant)?;
    let (_, [size]) = call.call()? else { return None };
    let arguments = match size.binary() {
        Some(("*", a, b)) if matches!(a.kind, ExprKind::SizeOf(..)) => {
            format!("{}, {}", cx.code(b.outer), cx.code(a.outer))
        }
        Some(("*", a, b)) if size.is_written() => format!("{}, {}", cx.code(a.outer), cx.code(b.outer)),
        _ => format!("1, {}", site.code(size)),
    };
    Proposal::verbatim(site, vec![(call.span, format!("calloc({arguments})"))], "this clears the block")
}
