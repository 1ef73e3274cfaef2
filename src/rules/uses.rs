//! Where a function uses its variables, and which uses can come next.

use rustc_hash::FxHashSet;

use super::{Context, Parent};
use crate::c::ast::{Expr, ExprKind, LoopForm, Stmt, StmtKind};
use crate::c::{Name, Origin};

/// How many statements are followed from one.
const STEPS: usize = 512;

/// What can follow a statement, as far as one place goes.
#[derive(Default)]
pub struct Sequel<'a> {
    /// The first mentions of the place on each path.
    pub uses: Vec<&'a Expr>,
    /// The `return` statements that are reached with no mention.
    pub returns: Vec<&'a Stmt>,
}

impl<'a> Context<'a> {
    pub fn uses(&self, variable: usize) -> impl Iterator<Item = &'a Expr> {
        self.mentions[variable].iter().copied()
    }

    /// Expressions among which are all that mention a place.
    pub fn involving(&self, place: &Expr) -> Vec<&'a Expr> {
        let Some(variable) = place.variable() else { return self.expressions.clone() };
        self.uses(variable).flat_map(|used| std::iter::successors(Some(used), |own| self.user(own))).collect()
    }

    /// The name that a variable, a member or a constant ends with, past any cast, `&` or `*`.
    pub fn last_name(&self, expr: &Expr) -> Option<Name> {
        let inner = expr.uncast();
        match &inner.unary("&").or(inner.unary("*")).unwrap_or(inner).kind {
            ExprKind::Variable(index) => Some(self.function.variables[*index].name),
            ExprKind::Member(.., name) | ExprKind::Global(name, _) => Some(name),
            _ => self.name_of(inner),
        }
    }

    /// Whether a use only declares a place, or replaces its value.
    pub fn is_store(&self, used: &Expr) -> bool {
        match self.parent(used) {
            Parent::Stmt(statement) => matches!(statement.kind, StmtKind::Declaration(_)),
            Parent::Expr(user) => user.assignment().is_some_and(|(target, _)| target.id == used.id),
        }
    }

    /// Whether nothing unseen can use a variable: no pointer, attribute, other branch or dropped argument.
    pub fn is_in_sight(&self, index: usize) -> bool {
        let (variable, uses) = (&self.function.variables[index], self.uses(index).collect::<Vec<_>>());
        let is_shared = |used: &&Expr| self.user(used).is_some_and(|user| user.unary("&").is_some());
        let is_unseen = |pair: &[crate::c::Token]| {
            pair[1].text == variable.name
                && !matches!(pair[0].text, "." | "->")
                && !uses.iter().any(|used| used.span == pair[1].span)
        };
        self.function.unknowns == 0
            && !variable.is_static
            && !variable.has_cleanup
            && !variable.ty.is_volatile
            && variable.origin == Origin::Code
            && !uses.iter().any(is_shared)
            && !self.words(self.function.body.span).windows(2).any(is_unseen)
    }

    /// The statement that runs when one has ended, and whether that is a loop going round again.
    fn after(&self, statement: &Stmt) -> Option<(&'a Stmt, bool)> {
        let owner = self.owners(statement).next()?;
        match (&owner.kind, self.neighbours(statement).1.first()) {
            (StmtKind::Block(_), Some(next)) => Some((next, false)),
            (StmtKind::Loop(_), _) => Some((owner, true)),
            _ => self.after(owner),
        }
    }

    fn successors(&self, statement: &'a Stmt) -> Vec<(&'a Stmt, bool)> {
        let is_loop = |own: &&Stmt| matches!(own.kind, StmtKind::Loop(_));
        let is_switch = |own: &&Stmt| matches!(own.kind, StmtKind::Switch(..));
        let entered = |inner: &'a Stmt| (inner, false);
        let all = self.statements.iter().copied();
        match &statement.kind {
            StmtKind::Return(_) => Vec::new(),
            StmtKind::Block(inner) if !inner.is_empty() => vec![entered(&inner[0])],
            StmtKind::If(_, then, Some(otherwise)) => vec![entered(then), entered(otherwise)],
            StmtKind::If(_, then, None) => [entered(then)].into_iter().chain(self.after(statement)).collect(),
            StmtKind::Loop(own) if own.runs_once() => self.after(statement).into_iter().collect(),
            StmtKind::Loop(own) => [entered(&own.body)].into_iter().chain(self.after(statement)).collect(),
            StmtKind::Switch(_, body) => {
                let cases = all.filter(|own| own.is_label() && body.span.contains(own.span));
                cases.map(entered).chain(self.after(statement)).collect()
            }
            StmtKind::Goto(label) => {
                all.filter(|own| matches!(own.kind, StmtKind::Label(own) if own == *label)).map(entered).collect()
            }
            StmtKind::Continue => self.owners(statement).find(is_loop).map(|own| (own, true)).into_iter().collect(),
            StmtKind::Break => {
                let left = self.owners(statement).find(|own| is_loop(own) || is_switch(own));
                left.and_then(|own| self.after(own)).into_iter().collect()
            }
            _ => self.after(statement).into_iter().collect(),
        }
    }

    /// What follows a statement's own expressions on any path, possible or not. None if that is not known.
    pub fn sequel(&self, from: &'a Stmt, place: &Expr) -> Option<Sequel<'a>> {
        self.owners(from)
            .last()
            .filter(|top| std::ptr::eq(*top, &self.function.body) && self.function.unknowns == 0)?;
        let (mut sequel, mut waiting, mut seen) = (Sequel::default(), self.successors(from), FxHashSet::default());
        while let Some((statement, is_again)) = waiting.pop() {
            if seen.len() > STEPS {
                return None;
            }
            if !seen.insert((std::ptr::from_ref(statement), is_again)) {
                continue;
            }
            if let StmtKind::Loop(own) = &statement.kind
                && let Some(first) = own.start.as_ref().or((own.form == LoopForm::Do).then_some(&own.body))
                && !is_again
            {
                waiting.push((first, false));
                continue;
            }
            let before = sequel.uses.len();
            let mut note = |part: &'a Expr| sequel.uses.extend(part.same(place).then_some(part));
            statement.expressions().for_each(|expr| expr.walk(&mut note));
            if sequel.uses.len() == before {
                sequel.returns.extend(matches!(statement.kind, StmtKind::Return(_)).then_some(statement));
                waiting.extend(self.successors(statement));
            }
        }
        Some(sequel)
    }

    /// Whether a use replaces a value whenever its statement runs.
    pub fn overwrites(&self, used: &Expr) -> bool {
        let parents = std::iter::successors(Some(used), |own| match self.parent(own) {
            Parent::Expr(parent) => Some(parent),
            Parent::Stmt(_) => None,
        });
        let is_optional = |parent: &Expr| match &parent.kind {
            ExprKind::Binary("&&" | "||", first, _) | ExprKind::Conditional(first, ..) => {
                !first.span.contains(used.span)
            }
            _ => false,
        };
        let statement = self.statement_of(used);
        self.is_store(used)
            && !parents.into_iter().any(is_optional)
            && !matches!(statement.kind, StmtKind::Loop(_))
            && self.owners(statement).last().is_some_and(|top| std::ptr::eq(top, &self.function.body))
    }

    /// What the first `return` in a statement gives. A macro that returns may keep that in a variable of its own first.
    pub fn returned(&self, statement: &'a Stmt) -> Option<&'a Expr> {
        let StmtKind::Return(value) = &statement.kind else {
            return statement.children().find_map(|own| self.returned(own));
        };
        Some(self.as_written(value.as_ref()?))
    }

    /// An expression or, if it is a macro's own variable, what the macro has put in that.
    pub fn as_written(&self, value: &'a Expr) -> &'a Expr {
        let value = value.uncast();
        let kept = value.variable().filter(|&index| self.function.variables[index].origin == Origin::Macro);
        let first = kept.and_then(|index| self.uses(index).find_map(|used| self.user(used)?.assignment()));
        first.map_or(value, |own| own.1.uncast())
    }

    /// Whether some `return` gives a variable.
    pub fn is_returned(&self, variable: &Expr) -> bool {
        let mut returns = self.statements.iter().filter(|own| matches!(own.kind, StmtKind::Return(_)));
        returns.any(|own| self.returned(own).is_some_and(|own| own.same(variable)))
    }
}
