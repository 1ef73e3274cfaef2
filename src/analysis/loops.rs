//! Loops. The first round runs on the values that are known, and one more stands for all the others.

use super::range::Range;
use super::solver::{Solver, States, Target};
use super::state::{Binding, State, Status, Trust};
use super::terms::{Location, Object, Term};
use crate::c::Span;
use crate::c::ast::{Expr, ExprKind, Loop, LoopForm, Stmt, StmtKind};

/// Loops that nest deeper than this get no first round of their own.
const UNROLLED: usize = 2;

/// How some code changes a variable.
#[derive(Clone, Copy, PartialEq)]
enum Change {
    Rises,
    Falls,
    /// It is only given constants, as a flag is.
    Flag,
    Any,
}

#[derive(Default)]
pub(super) struct Changes {
    variables: rustc_hash::FxHashMap<usize, Change>,
    /// Whether it may write to anything else.
    has_others: bool,
    /// The variables that go one up, or one down, exactly once in every round.
    steady: Vec<(usize, i128)>,
}

/// The variables that a loop steps by one in every round, and changes in no other way.
fn steady_steps(statement: &Stmt, own: &Loop) -> Vec<(usize, i128)> {
    let mut all = Vec::new();
    if own.body.has(&|inner| matches!(inner.kind, StmtKind::Continue | StmtKind::Label(_))) {
        return all;
    }
    let forks = |expr: &Expr| {
        matches!(expr.kind, ExprKind::Conditional(..) | ExprKind::Binary("&&" | "||", ..) | ExprKind::Block(_))
    };
    for root in
        own.body.statements().iter().filter_map(Stmt::expression).chain(&own.step).filter(|root| !root.any(&forks))
    {
        root.walk(&mut |expr| {
            let (ExprKind::Postfix(operator, target) | ExprKind::Unary(operator @ ("++" | "--"), target)) = &expr.kind
            else {
                return;
            };
            let changes_too = |other: &Expr| {
                other.id != expr.id && other.changed().or(other.unary("&")).is_some_and(|own| own.same(target))
            };
            if !own.body.any(&changes_too) && !statement.expressions().any(|root| root.any(&changes_too)) {
                all.extend(target.variable().map(|index| (index, if *operator == "++" { 1 } else { -1 })));
            }
        });
    }
    all
}

impl Changes {
    fn add(&mut self, expr: &Expr) {
        let step = |by: &Expr, sign: i128| match by.constant.map(|by| by * sign) {
            Some(1..) => Change::Rises,
            Some(_) => Change::Falls,
            None => Change::Any,
        };
        let (mut target, mut change) = match &expr.kind {
            ExprKind::Postfix("++", target) | ExprKind::Unary("++", target) => (&**target, Change::Rises),
            ExprKind::Postfix(_, target) | ExprKind::Unary("--", target) => (&**target, Change::Falls),
            ExprKind::Assign("+=", target, by) => (&**target, step(by, 1)),
            ExprKind::Assign("-=", target, by) => (&**target, step(by, -1)),
            ExprKind::Assign("=", target, value) if value.constant.is_some() => (&**target, Change::Flag),
            ExprKind::Assign(_, target, _) | ExprKind::Unary("&", target) => (&**target, Change::Any),
            ExprKind::Call(callee, arguments) => {
                let may_be_macro = matches!(callee.kind, ExprKind::Global(name, None) if crate::c::is_upper(name));
                for argument in arguments.iter().filter(|argument| may_be_macro || argument.ty.is_array()) {
                    self.variables.extend(argument.uncast().variable().map(|index| (index, Change::Any)));
                }
                return self.has_others = true;
            }
            _ => return,
        };
        while let ExprKind::Member(".", whole, _) | ExprKind::Index(whole, _) = &target.kind
            && !whole.ty.is_pointer()
        {
            (target, change, self.has_others) = (whole, Change::Any, true);
        }
        match target.variable() {
            Some(index) => {
                let known = self.variables.entry(index).or_insert(change);
                *known = if *known == change { change } else { Change::Any };
            }
            None => self.has_others = true,
        }
    }
}

impl<'a> Solver<'a> {
    pub(super) fn changes_in(&mut self, statement: &Stmt) -> Changes {
        let mut changes = Changes::default();
        statement.walk(&mut |expr| changes.add(expr));
        changes
    }

    pub(super) fn changes_after(&mut self, start: u32) -> Changes {
        let mut changes = Changes::default();
        self.work += self.function.expressions;
        self.function.body.walk(&mut |expr| {
            if expr.span.start >= start {
                changes.add(expr);
            }
        });
        changes
    }

    fn change_of(&self, changes: &Changes, binding: &Binding) -> Option<Change> {
        match self.terms.object_of(binding.place) {
            Object::Local(index) if changes.variables.contains_key(&index) => changes.variables.get(&index).copied(),
            object => (changes.has_others && !self.is_private(object)).then_some(Change::Any),
        }
    }

    /// Lowers the trust in what some code might have changed, and did not.
    pub(super) fn distrust(&self, state: &mut State<'a>, changes: &Changes, trust: Trust) {
        for binding in state.store.iter_mut().filter(|binding| self.change_of(changes, binding).is_some()) {
            binding.trust = binding.trust.max(trust);
        }
    }

    /// Forgets what later rounds may change. After a first round, flags and resources stay as it left them.
    pub(super) fn widen(&mut self, state: &mut State<'a>, changes: &Changes, is_after_round: bool) {
        let before = self.steady_values(state, changes);
        for binding in std::mem::take(&mut state.store) {
            let Some(change) = self.change_of(changes, &binding) else {
                state.store.push(binding);
                continue;
            };
            let is_variable = matches!(self.terms.location(binding.place), Location::Local(_));
            let is_unset = matches!(self.terms.term(binding.value), Term::Unset(_));
            let is_followed =
                state.resource(binding.value).is_some_and(|own| matches!(own.status, Status::Held | Status::Released));
            let range = state.range(&self.terms, binding.value);
            let value = match change {
                _ if !is_variable || is_unset => None,
                Change::Flag if is_after_round => Some(binding.value),
                Change::Any if is_after_round && is_followed => Some(binding.value),
                Change::Rises | Change::Falls if binding.is_pointer => {
                    let (base, by) = (self.terms.base(binding.value), self.terms.unknown(Range::ANY));
                    Some(self.terms.value(Term::At(base, by), Range::ANY))
                }
                Change::Rises | Change::Falls => {
                    let Object::Local(index) = self.terms.object_of(binding.place) else { continue };
                    let limits = Range::of_type(&self.function.variables[index].ty);
                    let rest =
                        if change == Change::Rises { Range::at_least(range.low) } else { Range::at_most(range.high) };
                    Some(self.terms.unknown(rest.meet(limits).unwrap_or(limits)))
                }
                _ => None,
            };
            match value {
                Some(value) => {
                    state.store.push(Binding { value, trust: binding.trust.max(Trust::FirstRound), ..binding })
                }
                None => self.lose_sight_of(state, binding.value),
            }
        }
        self.keep_in_step(state, changes, &before);
        state.pending.clear();
        state.epoch = self.tick();
    }

    fn steady_values(&mut self, state: &State<'a>, changes: &Changes) -> Vec<Option<Binding<'a>>> {
        changes
            .steady
            .iter()
            .map(|&(index, _)| state.binding(self.terms.place(Location::Local(index))).copied())
            .collect()
    }

    /// A pointer that is stepped with a counter stays as far from it as it was.
    fn keep_in_step(&mut self, state: &mut State<'a>, changes: &Changes, before: &[Option<Binding<'a>>]) -> Option<()> {
        let all = || changes.steady.iter().zip(before).filter_map(|(&(index, by), old)| Some((index, by, (*old)?)));
        let (_, direction, counter) = all().find(|own| !own.2.is_pointer)?;
        let new = state.binding(counter.place)?.value;
        let start = self.terms.constant_of(counter.value);
        for (index, _, pointer) in all().filter(|own| own.2.is_pointer && own.1 == direction) {
            let ty = &self.function.variables[index].ty;
            let unit = self.size_of(ty.target()?)?;
            let (base, distance) = match (start, self.terms.split(pointer.value)) {
                (Some(start), (base, bytes)) if !matches!(self.terms.term(base), Term::At(..)) => {
                    let each = self.terms.constant_of(unit).filter(|&each| each > 0 && bytes % each == 0)?;
                    (base, bytes / each - start)
                }
                _ => continue,
            };
            let count = self.terms.offset(new, distance);
            let value = self.advance(base, ty, count);
            state.store.iter_mut().find(|own| own.place == pointer.place)?.value = value;
        }
        Some(())
    }

    pub(super) fn run_loop(
        &mut self,
        statement: &'a Stmt,
        own: &'a Loop,
        mut states: States<'a>,
        ends_branch: bool,
    ) -> States<'a> {
        if let Some(start) = &own.start {
            states = self.execute(start, states);
        }
        if own.runs_once() {
            self.ends_branch = ends_branch;
            let (mut after, breaks) = self.run_body(statement.span, own, states);
            after.extend(breaks);
            return self.merge(after, statement.span.end);
        }
        let mut changes = self.changes_in(&own.body);
        statement.expressions().for_each(|root| root.walk(&mut |expr| changes.add(expr)));
        if self.depth.is_none() && changes.variables.keys().any(|&index| self.function.variables[index].ty.is_pointer())
        {
            changes.steady = steady_steps(statement, own);
        }
        self.loop_conditions.extend(own.condition.iter().map(|condition| condition.id));
        let rounds = if self.loop_depth < UNROLLED { 2 } else { 1 };
        if rounds == 1 {
            states.iter_mut().for_each(|state| self.widen(state, &changes, false));
        }
        let mut done = Vec::new();
        for round in 0..rounds {
            if own.form != LoopForm::Do || round > 0 {
                states = self.go_on(own, states, &changes, &mut done);
            }
            states.iter_mut().for_each(|state| self.distrust(state, &changes, Trust::FirstRound));
            self.loop_depth += 1;
            let (after, breaks) = self.run_body(statement.span, own, states);
            states = after;
            if let Some(step) = &own.step {
                self.start_condition(None, &states);
                states.iter_mut().for_each(|state| _ = self.evaluate(state, step));
            }
            self.loop_depth -= 1;
            done.extend(breaks);
            if own.form == LoopForm::Do && round + 1 == rounds {
                states = self.go_on(own, states, &changes, &mut done);
            }
            states.iter_mut().for_each(|state| self.widen(state, &changes, rounds > 1));
            states = self.merge(states, statement.span.start);
            self.round = self.tick();
        }
        let endless = self.go_on(own, states, &changes, &mut done);
        let has_flags = changes.variables.values().any(|change| *change == Change::Flag);
        self.has_cut_paths |= !endless.is_empty() && has_flags;
        for binding in
            done.iter_mut().flat_map(|state| &mut state.store).filter(|binding| binding.trust == Trust::FirstRound)
        {
            binding.trust = Trust::Doubtful;
        }
        self.merge(done, statement.span.end)
    }

    /// Returns the states that go round again, and adds the others to `done`.
    fn go_on(&mut self, own: &'a Loop, mut states: States<'a>, changes: &Changes, done: &mut States<'a>) -> States<'a> {
        let Some(condition) = &own.condition else { return states };
        let (holds, mut fails) = if own.form == LoopForm::Macro {
            for state in &mut states {
                self.unknown_macro(state, condition);
            }
            (states.clone(), states)
        } else {
            self.test(condition, states)
        };
        fails.iter_mut().for_each(|state| self.distrust(state, changes, Trust::Doubtful));
        done.extend(fails);
        self.merge(holds, own.body.span.start)
    }

    /// Returns the states at the end of a round, and those that break out.
    fn run_body(&mut self, span: Span, own: &'a Loop, states: States<'a>) -> (States<'a>, States<'a>) {
        self.targets.push(Target {
            span,
            breaks: Vec::new(),
            continues: Some(Vec::new()),
            waiting: Vec::new(),
            cases: None,
        });
        let mut after = self.execute(&own.body, states);
        let Some(target) = self.targets.pop() else { return (after, Vec::new()) };
        after.extend(target.continues.into_iter().flatten());
        (self.merge(after, own.body.span.end), target.breaks)
    }
}
