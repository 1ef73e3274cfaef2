//! How a project releases what one of its functions gives out: as its other callers do, or as its own file provides.

use super::habits::Site;
use super::{Context, Step};
use crate::analysis::{Answer, Source, Summary};
use crate::c::ast::{Expr, ExprKind, StmtKind};
use crate::c::types::Type;
use crate::c::{Name, Scope};
use crate::project::File;

/// What the other callers of a function do with what it gives them.
#[derive(Default)]
pub struct Releasing {
    /// For each caller that releases it, the function that it calls, and where.
    pub releases: Vec<(Name, File, usize)>,
    /// How many neither release it nor hand it on.
    pub dropped: usize,
    /// The functions that have it before those releases.
    pub borrowers: Vec<Name>,
}

impl Releasing {
    /// The release that the most callers use, with their number and an example.
    pub fn usual(&self) -> Option<(Name, usize, Step)> {
        let count = |name: Name| self.releases.iter().filter(|own| own.0 == name).count();
        let &(name, file, byte) = self.releases.iter().rev().max_by_key(|own| count(own.0))?;
        Some((name, count(name), Step { file, byte, message: format!("another caller releases it with `{name}`") }))
    }
}

/// Whether an argument is a place, or its address.
pub fn is_given(argument: &Expr, place: &Expr) -> bool {
    let argument = argument.uncast();
    argument.unary("&").unwrap_or(argument).same(place)
}

impl Context<'_> {
    /// Whether a function frees one block of any type, and nothing that the block points to.
    pub fn is_plain_free(&self, name: Name) -> bool {
        let takes_any = |declared: std::sync::Arc<crate::c::Declared>| {
            let parameters = declared.ty.signature().map_or(&[][..], |own| &own.parameters);
            matches!(parameters, [only] if only.ty.target().is_some_and(Type::is_void))
        };
        let frees = |summary: &Summary| {
            matches!(summary.releases(0), Some("free" | "g_free")) && !summary.parameter(0).releases_members
        };
        self.scope.declared(name).is_some_and(takes_any) && frees(&self.program.summary(&self.scope, name, 0))
    }

    /// Whether the function copies or returns a variable anywhere, or gives it to a call that may keep it.
    pub fn may_hand_on(&self, holder: &Expr) -> bool {
        let Some(index) = holder.variable().filter(|_| !self.function.has_conditionals) else { return true };
        self.uses(index).any(|used| {
            let given = self.user(used).filter(|own| own.unary("&").is_some()).unwrap_or(used);
            match self.user(given) {
                Some(call @ Expr { kind: ExprKind::Call(_, arguments), .. }) => {
                    let at = arguments.iter().position(|own| own.uncast().id == given.id);
                    self.summary(call).zip(at).is_none_or(|(own, at)| own.parameter(at).is_kept != Answer::No)
                }
                _ => {
                    !self.is_store(used)
                        && !self.is_tested(used)
                        && self.user(used).is_none_or(|own| own.comparison().is_none())
                }
            }
        })
    }

    /// `filled` is the argument through which the call gives it, if that is not its result.
    pub fn releasing(&self, call: &Expr, filled: Option<usize>) -> Releasing {
        let mut habit = Releasing::default();
        self.other_calls(call, |site| {
            let holder = match filled {
                Some(index) => site.call.call().and_then(|(_, given)| given.get(index)?.uncast().unary("&")),
                None => site.receiver(),
            };
            if let Some(holder) = holder.filter(|_| !std::ptr::eq(site.function, self.function)) {
                self.follow(site, holder, &mut habit);
            }
        });
        habit
    }

    fn follow(&self, site: &Site, holder: &Expr, habit: &mut Releasing) {
        let scope = self.program.project.scope(site.file);
        let later = || site.expressions.iter().filter(|own| own.span.start >= site.call.span.end);
        let mut borrowers = Vec::new();
        for expr in later() {
            let Some((name, given)) = expr.call() else { continue };
            let Some(index) = given.iter().position(|own| is_given(own, holder)) else { continue };
            let summary = self.program.summary(&scope, name, 0);
            if summary.parameter(index).may_release
                || summary.source != Source::Library && self.program.pairs.may_release(name)
            {
                habit.borrowers.append(&mut borrowers);
                return habit.releases.push((name, site.file, expr.span.start as usize));
            }
            borrowers.push(name);
        }
        let is_stored = |expr: &&Expr| match &expr.kind {
            ExprKind::Assign(_, _, value) => value.uncast().same(holder),
            ExprKind::List(items) => items.iter().any(|item| item.uncast().same(holder)),
            _ => false,
        };
        let is_returned =
            site.function.body.has(&|own| matches!(&own.kind, StmtKind::Return(Some(value)) if value.mentions(holder)));
        let is_local = holder.variable().is_some_and(|index| {
            !site.function.variables[index].is_static && !site.function.variables[index].has_cleanup
        });
        habit.dropped += usize::from(is_local && !is_returned && !later().any(is_stored));
    }

    /// The function beside a constructor that takes its struct apart.
    pub fn destructor(&self, constructor: Name, object: &Type) -> Option<(Name, Step)> {
        let file = self.scope.definitions(constructor).first()?.file;
        let scope = self.program.project.scope(file);
        let takes_apart = |(name, byte): (Name, usize)| {
            let signature = self.scope.declared(name)?.ty.signature()?.clone();
            let is_object =
                |own: &crate::c::types::Member| own.ty.target().is_some_and(|own| own.same(object) == Some(true));
            let index = signature.parameters.iter().position(is_object)?;
            let is_alone = signature.parameters.iter().filter(|own| own.ty.is_pointer()).count() == 1;
            let summary = self.program.summary(&scope, name, 0);
            let own = summary.parameter(index);
            let step = Step { file, byte, message: format!("`{name}` releases its members too") };
            (is_alone && own.may_release && own.releases_members && name != self.function.name).then_some((name, step))
        };
        let names = self.program.project.function_names(file);
        names.into_iter().filter(|(name, _)| self.program.pairs.may_release(name)).find_map(takes_apart)
    }
}
