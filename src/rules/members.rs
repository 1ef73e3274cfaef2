//! What the functions of a file do with one member of a struct.

use super::Context;
use super::habits::SAMPLE;
use crate::analysis::{Answer, Effect, Source};
use crate::c::ast::{Definition, Expr, ExprKind, StmtKind};
use crate::c::types::Type;
use crate::c::{Name, Span};
use crate::project::Form;

/// A place where a member is given something that a call has made.
pub struct Fill {
    pub at: Span,
    pub callee: Name,
    /// The library's function that releases it, where the callee's body shows that.
    pub family: Option<Name>,
}

#[derive(Default)]
pub struct MemberUses {
    pub fills: Vec<Fill>,
    /// Whether it is given any other pointer, or goes anywhere that may keep it.
    pub is_shared: bool,
    pub releases: Vec<Span>,
    /// Where a function reads it before it has written it.
    pub first_reads: Vec<Span>,
    pub is_assigned: bool,
    /// The functions that write it before they read it.
    pub writers: Vec<Name>,
}

/// The member of a struct of some type that an expression is.
pub fn member_of(expr: &Expr, owner: &Type) -> Option<Name> {
    let ExprKind::Member(operator, whole, name) = &expr.uncast().kind else { return None };
    let ty = if *operator == "->" { whole.ty.target()? } else { &whole.ty };
    (ty.same(owner) == Some(true)).then_some(name)
}

impl Context<'_> {
    /// In the file's other functions. None if too many of them name it.
    pub fn member_uses(&self, owner: &Type, name: Name) -> Option<MemberUses> {
        let mut users = self.functions_with(self.scope.file, &format!(">{name}"));
        if users.len() >= SAMPLE {
            return None;
        }
        let others = self.functions_with(self.scope.file, &format!(".{name}"));
        users.extend(others.into_iter().filter(|item| !users.contains(item)).collect::<Vec<_>>());
        let mut uses = MemberUses::default();
        for function in users.iter().flat_map(|item| self.program.project.parse(item)) {
            uses.is_shared |= function.unknowns > 0;
            self.add_uses(&function, &|expr| member_of(expr, owner) == Some(name), &mut uses);
        }
        Some(uses)
    }

    fn add_uses(&self, function: &Definition, is_it: &dyn Fn(&Expr) -> bool, uses: &mut MemberUses) {
        let mut written = Vec::new();
        let mut first = None;
        function.body.walk(&mut |expr| {
            written.extend(expr.assignment().map(|own| own.0).or(expr.unary("&")).map(|own| own.id));
            uses.is_assigned |= expr.assignment().is_some_and(|(target, value)| is_it(target) && !value.any(is_it));
            if first.is_none() && is_it(expr) && !matches!(expr.kind, ExprKind::Cast(_)) {
                first = Some((expr.span, written.contains(&expr.id)));
            }
            match (expr.assignment(), &expr.kind) {
                (Some((target, value)), _) if is_it(target) && value.constant != Some(0) => {
                    let fill = self.fill_by(value.uncast(), expr.span);
                    uses.is_shared |= fill.is_none();
                    uses.fills.extend(fill);
                }
                (Some((_, value)), _) => uses.is_shared |= is_it(value.uncast().unary("&").unwrap_or(value)),
                (_, ExprKind::Call(_, given)) => {
                    for (index, argument) in given.iter().enumerate() {
                        let address = argument.uncast().unary("&");
                        if is_it(address.unwrap_or(argument)) {
                            self.add_argument(expr, index, address.is_some(), uses);
                        }
                    }
                }
                _ => {}
            }
        });
        uses.is_shared |= function.body.has(&|own| matches!(&own.kind, StmtKind::Return(Some(value)) if is_it(value)));
        match first {
            Some((_, true)) => uses.writers.push(function.name),
            Some((at, false)) => uses.first_reads.push(at),
            None => {}
        }
    }

    fn fill_by(&self, call: &Expr, at: Span) -> Option<Fill> {
        let (callee, _) = call.call()?;
        let summary = self.program.summary(&self.scope, callee, 0);
        let family = summary.allocates();
        let is_open = summary.outcomes.iter().all(|own| {
            !matches!(own.returns, crate::analysis::Returns::Borrowed | crate::analysis::Returns::Argument(_))
        });
        (family.is_some() || is_open && self.program.pairs.may_acquire(Form::Assigned, callee)).then_some(Fill {
            at,
            callee,
            family,
        })
    }

    fn add_argument(&self, call: &Expr, index: usize, is_address: bool, uses: &mut MemberUses) {
        let Some((callee, _)) = call.call() else { return uses.is_shared = true };
        let summary = self.program.summary(&self.scope, callee, 0);
        let given = summary.outcomes.iter().flat_map(|own| &own.effects).find_map(|effect| match effect {
            Effect::Gives(path, family) if path.is_parameter(index) && is_address => Some(*family),
            _ => None,
        });
        let parameter = summary.parameter(index);
        if given.is_some() {
            uses.fills.push(Fill { at: call.span, callee, family: given });
        } else if parameter.may_release || summary.source != Source::Library && self.program.pairs.may_release(callee) {
            uses.releases.push(call.span);
        } else {
            uses.is_shared |=
                is_address || parameter.is_kept == Answer::Yes || parameter.is_kept == Answer::Unknown && index > 0;
        }
    }
}
