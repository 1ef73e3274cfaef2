//! Repairs within one expression or declaration.

use super::Proposal;
use super::site::Site;
use crate::c::ast::{Expr, ExprKind, StmtKind};
use crate::c::types::{Rank, TypeKind};

/// `text == "yes"`
pub fn compare_text(site: &Site) -> Option<Proposal> {
    let (whole, (operator, left, right)) = site.expressions().filter(|own| own.is_written()).find_map(|own| {
        Some((
            own,
            own.binary().filter(|(operator, a, b)| {
                matches!(*operator, "==" | "!=") && (a.string().is_some() || b.string().is_some())
            })?,
        ))
    })?;
    let is_text = |own: &Expr| own.is_exact && own.ty.target().is_some_and(|target| target.is_char());
    let text = format!("strcmp({}, {}) {operator} 0", site.code(left), site.code(right));
    Proposal::verbatim(site, vec![(whole.span, text)], "this compares the text, not its address")
        .filter(|_| is_text(left) && is_text(right) && site.has_strings())
}

/// `1 << 31`, and `1 << 40` where the result is stored in 64 bits.
pub fn widen_shift(site: &Site) -> Option<Proposal> {
    let cx = site.cx;
    let part = site.expressions().filter(|own| own.is_written()).find_map(|shift| {
        let ("<<", value, count) = shift.binary()? else { return None };
        let whole =
            std::iter::successors(Some(shift), |own| cx.user(own).filter(|user| user.changed().is_none())).last()?;
        let is_returned = matches!(cx.statement_of(shift).kind, StmtKind::Return(_));
        let stored = cx
            .user(whole)
            .and_then(Expr::changed)
            .map(|own| &own.ty)
            .or(is_returned.then_some(&cx.function.signature.result));
        let is_wide = stored.is_some_and(|ty| ty.is_integer() && ty.size() == Some(8));
        let is_literal = matches!(value.kind, ExprKind::Number)
            && value.is_written()
            && matches!(value.ty.kind, TypeKind::Integer(Rank::Int, _));
        let suffix = match cx.flow.range(count).high {
            31..64 if is_wide => "ULL",
            32.. if !site.text.contains("by 31 bits") => return None,
            ..24 => return None,
            // A sign may be meant to spread into a wider value.
            _ if is_wide || value.ty.is_unsigned() => return None,
            _ => "U",
        };
        is_literal.then(|| (value.span, format!("{}{suffix}", site.code(value).trim_end_matches(['u', 'U']))))
    })?;
    Proposal::verbatim(site, vec![part], "this shifts a type that has room")
}

/// `char c = getchar(); if (c == EOF)`
pub fn widen_letter(site: &Site) -> Option<Proposal> {
    let cx = site.cx;
    let compared = site
        .expressions()
        .filter_map(Expr::comparison)
        .map(|own| own.1.changed().unwrap_or(own.1))
        .find(|own| own.ty.is_char())?;
    let is_addressed = cx.expressions.iter().any(|own| own.unary("&").is_some_and(|own| own.same(compared)));
    let variable = &cx.function.variables[compared.variable().filter(|_| !is_addressed)?];
    Proposal::verbatim(
        site,
        vec![(variable.specifiers.filter(|_| !variable.is_static)?, "int".into())],
        "an `int` tells `EOF` from every byte",
    )
}

/// `table[letter]` and `isdigit(letter)`
pub fn unsign_index(site: &Site) -> Option<Proposal> {
    let index = site.expressions().find_map(|own| {
        match (&own.kind, own.call()) {
            (ExprKind::Index(_, index), _) => Some(&**index),
            (_, Some((name, [letter]))) if name.starts_with("is") || name.starts_with("to") => Some(letter),
            _ => None,
        }
        .filter(|own| own.is_exact && own.is_place() && own.ty.is_char() && !own.ty.is_unsigned())
    })?;
    Proposal::verbatim(
        site,
        vec![(index.span.before(), "(unsigned char)".into())],
        "this keeps the index from being negative",
    )
}

/// Writes out the grouping that the code has, where the rules see no slip in it.
pub fn parenthesize(site: &Site) -> Option<Proposal> {
    let cx = site.cx;
    let is_loose = |own: &&Expr| {
        let outer = cx.user(own).and_then(Expr::binary).map(|own| own.0);
        let is_meant = match (own.assignment(), own.binary().map(|own| own.0)) {
            // Only a new pointer or a call's result is often assigned and tested at once.
            (Some((target, value)), _) => {
                cx.is_tested(own)
                    && (value.uncast().call().is_some()
                        || target.ty.is_pointer() && matches!(cx.statement_of(own).kind, StmtKind::Loop(_)))
            }
            (_, Some("&&")) => outer == Some("||"),
            (_, Some("&")) => matches!(outer, Some("|" | "^")),
            _ => false,
        };
        is_meant && own.is_written() && !own.is_parenthesized
    };
    let parts = site
        .expressions()
        .filter(is_loose)
        .flat_map(|own| [(own.span.before(), "(".into()), (own.span.after(), ")".into())]);
    Proposal::verbatim(site, parts.collect(), "this groups it as the compiler already does")
}

/// `24 * 60 * 60 * 1000 * 1000`, where the result is stored in 64 bits.
pub fn widen_product(site: &Site) -> Option<Proposal> {
    let part = site.expressions().find_map(|store| {
        let (target, value) = store.assignment().filter(|own| own.0.ty.is_integer() && own.0.ty.size() == Some(8))?;
        let first = *value.operands("*").first().filter(|own| own.id != value.id && own.is_written())?;
        let is_literal =
            matches!(first.kind, ExprKind::Number) && first.ty.size() == Some(4) && !first.ty.is_unsigned();
        is_literal.then(|| (first.span.after(), if target.ty.is_unsigned() { "ULL" } else { "LL" }.into()))
    });
    Proposal::verbatim(site, vec![part?], "this multiplies in 64 bits")
}
