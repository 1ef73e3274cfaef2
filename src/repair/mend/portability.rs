//! Standard C for what only some compilers or platforms accept. None of these changes what the code does there.

use super::site::Site;
use super::{Proposal, failure};
use crate::c::Span;
use crate::c::ast::{Expr, ExprKind, StmtKind};
use crate::c::types::Type;
use crate::rules::Parent;

fn is_untyped(ty: &Type) -> bool {
    ty.is_pointer() && ty.target().is_some_and(Type::is_void)
}

fn sum(expr: &Expr) -> Option<[&Expr; 2]> {
    expr.binary().filter(|own| matches!(own.0, "+" | "-")).map(|(_, left, right)| [left, right])
}

/// Makes a `char *` of each `void *` in a sum.
fn as_bytes(site: &Site, expr: &Expr, parts: &mut Vec<(Span, String)>) -> Option<()> {
    if !is_untyped(&expr.ty) {
        return Some(());
    }
    let qualifier = if expr.ty.target()?.is_const { "const " } else { "" };
    let words = site.cx.words(expr.span);
    match (sum(expr), &expr.kind, &words[..]) {
        _ if !expr.is_exact || expr.ty.target()?.is_volatile => return None,
        (Some(operands), ..) if expr.is_written() => operands.iter().try_for_each(|own| as_bytes(site, own, parts))?,
        (_, ExprKind::Cast(_), [_, word, ..]) if expr.is_written() && word.text == "void" => {
            parts.push((word.span, "char".into()))
        }
        _ => parts.push((expr.outer.before(), format!("({qualifier}char *)"))),
    }
    Some(())
}

/// Whether a `char *` will do where a `void *` stands.
fn takes_bytes(site: &Site, expr: &Expr) -> bool {
    let fits =
        |ty: &Type| is_untyped(ty) || ty.spelling().is_some_and(|own| matches!(&*own, "char *" | "const char *"));
    match site.cx.parent(expr) {
        Parent::Stmt(own) => matches!(own.kind, StmtKind::Return(_)) && fits(&site.cx.function.signature.result),
        Parent::Expr(user) => match &user.kind {
            ExprKind::Cast(_) => true,
            ExprKind::Assign("=", target, _) => fits(&target.ty),
            ExprKind::Call(callee, given) => {
                let index = given.iter().position(|own| own.id == expr.id);
                callee
                    .ty
                    .signature()
                    .zip(index)
                    .and_then(|(own, index)| own.parameters.get(index))
                    .is_some_and(|own| fits(&own.ty))
            }
            _ => false,
        },
    }
}

/// `buffer + offset`, where `buffer` is a `void *`.
pub fn count_bytes(site: &Site) -> Option<Proposal> {
    let (cx, mut parts) = (site.cx, Vec::new());
    for expr in site.expressions().filter(|own| own.is_written()) {
        let is_part = matches!(cx.parent(expr), Parent::Expr(outer) if sum(outer).is_some() && outer.is_written())
            && is_untyped(&expr.ty);
        match (&expr.kind, sum(expr)) {
            (_, Some(operands)) if !is_part && operands.iter().any(|own| is_untyped(&own.ty)) => {
                let needs_cast = is_untyped(&expr.ty) && !takes_bytes(site, expr);
                parts.extend(
                    needs_cast.then(|| Some((expr.span.before(), format!("({})(", expr.ty.spelling()?)))).flatten(),
                );
                operands.iter().try_for_each(|own| as_bytes(site, own, &mut parts))?;
                parts.extend(needs_cast.then(|| (expr.span.after(), ")".into())));
            }
            (ExprKind::Assign(operator @ ("+=" | "-="), target, value), _)
                if is_untyped(&target.ty) && !target.has_effects() =>
            {
                let qualifier = if target.ty.target()?.is_const { "const " } else { "" };
                parts.push((expr.operator, format!("= ({qualifier}char *){} {}", site.code(target), &operator[..1])));
                let is_loose = !value.is_parenthesized
                    && matches!(value.kind, ExprKind::Binary(..) | ExprKind::Conditional(..) | ExprKind::Assign(..));
                parts.extend(
                    [(value.span.before(), "(".into()), (value.span.after(), ")".into())]
                        .into_iter()
                        .filter(|_| is_loose),
                );
            }
            _ => {}
        }
    }
    Proposal::verbatim(site, parts, "this counts in bytes, as GNU C does")
}

/// `NULL` among the values of a variadic function, where it may be a plain 0.
pub fn cast_nulls(site: &Site) -> Option<Proposal> {
    let call = site.expressions().find_map(|own| {
        let ExprKind::Call(callee, given) = &own.kind else { return None };
        let values = given.get(callee.ty.signature().filter(|own| own.is_variadic)?.parameters.len()..)?;
        let is_text = given.iter().all(|own| own.is_constant() || own.ty.target().is_some_and(Type::is_char));
        let cast = if is_text { "(char *)" } else { "(void *)" };
        let nulls = values.iter().filter(|own| own.is_exact && site.code(own) == "NULL");
        Some(nulls.map(|own| (own.span.before(), cast.to_owned())).collect::<Vec<_>>()).filter(|all| !all.is_empty())
    })?;
    Proposal::verbatim(site, call, "this passes a pointer on every platform")
}

/// `(void *)id`, where `id` has never been an address, since it is too narrow for one.
pub fn widen_address(site: &Site) -> Option<Proposal> {
    let number = site.expressions().find_map(|own| match &own.kind {
        ExprKind::Cast(inner) if own.is_written() && own.ty.is_pointer() && inner.is_exact && inner.is_place() => {
            Some(inner).filter(|inner| is_untyped(&own.ty) && inner.ty.is_integer() && inner.ty.size() < Some(8))
        }
        _ => None,
    })?;
    let cast = match site.has_header("stdint.h", &["intptr_t", "uintptr_t"]) {
        true if number.ty.is_unsigned() => "(uintptr_t)",
        true => "(intptr_t)",
        false => (site.null() == "NULL").then_some("(size_t)")?,
    };
    Proposal::verbatim(site, vec![(number.outer.before(), cast.into())], "this widens the number first")
}

/// `main() { … }`
pub fn state_result(site: &Site) -> Option<Proposal> {
    let (name, source) = (site.cx.function.name_span, site.source);
    let before = source.word(source.tokens_in(name.range()).start - 1);
    let is_bare = name.start as usize == site.item.start || matches!(before, "static" | "extern");
    let has_result = site.cx.function.name == "main" || failure::returned(site.cx).next().is_some();
    Proposal::verbatim(site, vec![(name.before(), "int ".into())], "this states the type that it has")
        .filter(|_| is_bare && has_result)
}
