//! Running statements.

use super::doubt::Turn;
use super::flow::Parting;
use super::range::Range;
use super::solver::{Solver, States, Target};
use super::state::{State, Trust};
use super::terms::{Location, Term};
use crate::c::Name;
use crate::c::ast::{Expr, ExprKind, Stmt, StmtKind};
use crate::c::types::Type;

/// The most items of an initializer that are followed.
const ITEMS: usize = 10;

impl<'a> Solver<'a> {
    /// Returns the states that run off its end.
    pub(super) fn execute(&mut self, statement: &'a Stmt, mut states: States<'a>) -> States<'a> {
        let can_be_entered =
            |this: &Self| !this.labels.is_empty() || this.targets.iter().any(|target| target.cases.is_some());
        if self.is_spent() || states.is_empty() && !can_be_entered(self) {
            return Vec::new();
        }
        let ends_branch = std::mem::take(&mut self.ends_branch);
        self.start_condition(None, &states);
        match &statement.kind {
            StmtKind::Unknown | StmtKind::Empty | StmtKind::Attribute => {}
            StmtKind::Expr(expr) => return self.expression_statement(expr, states, ends_branch),
            StmtKind::Declaration(all) => {
                states.iter_mut().for_each(|state| all.iter().for_each(|one| self.declare(state, one)))
            }
            StmtKind::Block(all) => return self.block(statement, all, states, ends_branch),
            StmtKind::If(..) => states = self.choose(statement, states, ends_branch),
            StmtKind::Loop(own) => states = self.run_loop(statement, own, states, ends_branch),
            StmtKind::Switch(subject, body) => states = self.switch(statement, subject, body, states),
            StmtKind::Case(..) | StmtKind::Default => states = self.enter_case(statement, states),
            StmtKind::Label(name) => states = self.arrive(statement, name, states),
            StmtKind::Goto(name) => return self.jump(statement, name, states),
            StmtKind::Break | StmtKind::Continue => return self.cut_short(statement, states),
            StmtKind::Return(value) => {
                self.give_back(statement, value.as_ref(), states);
                return Vec::new();
            }
        }
        if !matches!(statement.kind, StmtKind::Declaration(_) | StmtKind::Empty) {
            self.last_fork = statement.span.end;
        }
        states.retain(|state| !state.is_dead);
        states
    }

    fn block(&mut self, block: &'a Stmt, all: &'a [Stmt], mut states: States<'a>, ends_branch: bool) -> States<'a> {
        for (index, inner) in all.iter().enumerate() {
            let mut rest = all[index + 1..].iter().filter(|next| !matches!(next.kind, StmtKind::Empty));
            self.ends_branch =
                rest.next().map_or(ends_branch, |next| next.is_label() || matches!(next.kind, StmtKind::Break));
            states = self.execute(inner, states);
        }
        if !std::ptr::eq(block, &self.function.body)
            && all.iter().any(|inner| matches!(inner.kind, StmtKind::Declaration(_)))
        {
            let is_macro = block.origin != crate::c::Origin::Code;
            for state in states.iter_mut().filter(|_| !is_macro) {
                self.end_scopes(state, Parting::Scope(block), |scope| scope == block.span);
            }
        }
        states
    }

    fn expression_statement(&mut self, expr: &'a Expr, mut states: States<'a>, ends_branch: bool) -> States<'a> {
        // These fork, as `assert` does, and what they learn must last.
        if matches!(expr.uncast().kind, ExprKind::Conditional(..) | ExprKind::Binary("&&" | "||", ..))
            && self.last_is_unused(expr)
        {
            let (holds, fails) = self.test(expr.uncast(), states);
            return self.merge([holds, fails].concat(), expr.span.end);
        }
        for state in &mut states {
            let is_ignored = expr.ty.is_void() && expr.uncast().is_place();
            state.last = match &expr.uncast().kind {
                _ if is_ignored => None,
                ExprKind::Call(..) => Some(self.discarded_call(state, expr.uncast())),
                _ => Some(self.evaluate(state, expr)),
            };
            let is_unknown_macro = matches!(expr.kind, ExprKind::Global(_, None));
            if is_unknown_macro || ends_branch && self.may_not_return(expr.uncast()) {
                self.decide(state, expr, Turn::MayExit);
            }
        }
        states.retain(|state| !state.is_dead);
        states
    }

    /// A function that we have read ends the program only if a message or a level tells it to.
    fn may_not_return(&mut self, call: &Expr) -> bool {
        let ExprKind::Call(_, arguments) = &call.kind else { return false };
        let summary = self.summary_of(call);
        let is_report = arguments.is_empty()
            || arguments.iter().any(|own| own.is_constant() || own.any(&|part| part.string().is_some()));
        let is_release = (0..arguments.len()).any(|index| self.is_release(call, &summary, index)) && !is_report;
        summary.may_exit && !is_release && (is_report || summary.source != super::Source::Body)
    }

    /// The last statement of `({ … })` gives its value.
    fn last_is_unused(&self, expr: &Expr) -> bool {
        expr.ty.is_void() || expr.ty.is_unknown() || expr.origin == crate::c::Origin::Code
    }

    fn declare(&mut self, state: &mut State<'a>, expr: &'a Expr) {
        let (target, value) = expr.assignment().map_or((expr, None), |(target, value)| (target, Some(value)));
        let Some(index) = target.variable().filter(|&index| !self.function.variables[index].is_static) else { return };
        let place = self.terms.place(Location::Local(index));
        self.forget(state, |this, binding| this.terms.is_inside(binding.place, place));
        if let Some(value) = value {
            self.evaluate(state, expr);
            self.bind_items(state, expr, target, value);
        } else if self.can_be_unset(&target.ty) || self.is_assigned[index] {
            let unset = self.terms.value(Term::Unset(place), Range::ANY);
            self.bind(state, place, unset, Some(expr), &target.ty);
        }
    }

    /// The constants that a short array starts with, and the zeros of a struct.
    fn bind_items(&mut self, state: &mut State<'a>, declaration: &'a Expr, target: &'a Expr, list: &'a Expr) {
        let ExprKind::List(items) = &list.kind else { return };
        let is_zeros = items.iter().all(|item| item.constant == Some(0)) && self.has_separate_members(&target.ty);
        if let Some(index) =
            target.variable().filter(|&index| is_zeros && self.depth.is_none() && !self.is_exposed[index])
        {
            let place = self.terms.place(Location::Local(index));
            return self.bind_zeros(state, place, declaration);
        }
        let Some(element) = target.ty.target().filter(|own| own.is_integer() || own.is_pointer()) else { return };
        let is_in_order = list.is_written() && list.operator.start == list.span.start;
        if self.depth.is_some() || !is_in_order || !(2..=ITEMS).contains(&items.len()) {
            return;
        }
        let first = self.read(state, target, false);
        for (item, index) in items.iter().zip(0..) {
            let Some(number) = item.constant else { continue };
            let (index, value) = (self.terms.constant(index), self.terms.constant(element.wrap(number)));
            let address = self.advance(first, &target.ty, index);
            let place = self.terms.place(Location::Pointee(address));
            self.bind(state, place, value, Some(declaration), element);
        }
    }

    fn can_be_unset(&self, ty: &Type) -> bool {
        ty.is_number() || ty.is_pointer() || ty.is_array() || self.has_separate_members(ty)
    }

    /// Evaluates a condition in each state. Returns the states in which it holds, and the others.
    pub(super) fn test(&mut self, condition: &'a Expr, states: States<'a>) -> (States<'a>, States<'a>) {
        self.start_condition(Some(condition), &states);
        self.branch_all(condition, states)
    }

    /// A whole chain of `else if`.
    fn choose(&mut self, statement: &'a Stmt, mut states: States<'a>, ends_branch: bool) -> States<'a> {
        let (mut next, mut done, mut rejoining) = (Some(statement), Vec::new(), Vec::new());
        let mut last = None;
        while let Some(Stmt { kind: StmtKind::If(condition, then, otherwise), span, .. }) = next {
            let (holds, fails) = self.test(condition, states);
            let (holds, fails) = (self.merge(holds, then.span.start), self.merge(fails, then.span.end));
            self.ends_branch = true;
            let after = self.execute(then, holds);
            rejoining.extend((!after.is_empty()).then_some((condition.id, *span)));
            done.extend(after);
            let is_chain = last.is_some() && otherwise.is_none();
            (states, next, last) = (fails, otherwise.as_deref(), Some(condition));
            if is_chain {
                states.iter_mut().for_each(|state| self.match_nothing(state, statement, condition));
            }
        }
        if let Some(otherwise) = next {
            self.ends_branch = true;
            states = self.execute(otherwise, states);
        }
        self.ends_branch = ends_branch;
        if !states.is_empty() {
            self.rejoins.extend(rejoining);
        }
        done.extend(states);
        self.merge(done, statement.span.end)
    }

    /// The cases may well be all that there are.
    fn match_nothing(&mut self, state: &mut State<'a>, statement: &'a Stmt, subject: &'a Expr) {
        let changes = self.changes_in(statement);
        self.distrust(state, &changes, Trust::Doubtful);
        state
            .facts
            .iter_mut()
            .filter(|fact| fact.test.is_some_and(|test| statement.span.contains(test.span)))
            .for_each(|fact| fact.test = None);
        self.decide(state, subject, Turn::NoMatch);
    }

    fn switch(&mut self, statement: &'a Stmt, subject: &'a Expr, body: &'a Stmt, states: States<'a>) -> States<'a> {
        fn labels<'s>(statement: &'s Stmt, all: &mut Vec<&'s Stmt>) {
            match statement.kind {
                StmtKind::Case(..) | StmtKind::Default => all.push(statement),
                StmtKind::Switch(..) => {}
                _ => statement.children().for_each(|child| labels(child, all)),
            }
        }
        let mut all = Vec::new();
        labels(body, &mut all);
        let cases = all.iter().flat_map(|label| label.expressions()).collect();
        let evaluated = |mut state: State<'a>| {
            let value = self.evaluate(&mut state, subject);
            (!state.is_dead).then_some((state, value))
        };
        let waiting = states.into_iter().filter_map(evaluated).collect();
        self.targets.push(Target {
            span: statement.span,
            breaks: Vec::new(),
            continues: None,
            waiting,
            cases: Some((subject, cases)),
        });
        let mut after = self.execute(body, Vec::new());
        if !all.iter().any(|label| matches!(label.kind, StmtKind::Default)) {
            for mut state in self.dispatch(None) {
                self.match_nothing(&mut state, statement, subject);
                after.push(state);
            }
        }
        after.extend(self.targets.pop().into_iter().flat_map(|target| target.breaks));
        self.merge(after, statement.span.end)
    }

    /// The states of the innermost `switch` that take a case, or that take none.
    fn dispatch(&mut self, case: Option<(&'a Expr, Option<&'a Expr>)>) -> States<'a> {
        let Some(index) = self.targets.iter().rposition(|target| target.cases.is_some()) else { return Vec::new() };
        let waiting = self.targets[index].waiting.clone();
        let Some((subject, cases)) = self.targets[index].cases.take() else { return Vec::new() };
        self.start_condition(Some(subject), &waiting.iter().map(|(state, _)| state.clone()).collect::<Vec<_>>());
        let mut taken = Vec::new();
        for (mut state, value) in waiting {
            let (time, is_open) = (self.tick(), state.range(&self.terms, value).single().is_none());
            let (operator, tested) = match &case {
                Some((low, None)) => ("==", std::slice::from_ref(low)),
                Some(_) => ("==", &[][..]),
                None => ("!=", &cases[..]),
            };
            for label in tested {
                let wanted = self.evaluate(&mut state, label);
                state.assume_comparison(&self.terms, operator, value, wanted, None, time);
            }
            self.settle(&mut state);
            if is_open {
                self.decide(&mut state, case.map_or(subject, |(low, _)| low), self.test_turn(true, false));
            }
            taken.extend((!state.is_dead).then_some(state));
        }
        self.targets[index].cases = Some((subject, cases));
        taken
    }

    fn enter_case(&mut self, label: &'a Stmt, mut states: States<'a>) -> States<'a> {
        let has_exited = |state: &State| {
            self.decisions_since(state, 0).next().is_some_and(|last| matches!(last.turn, Turn::MayExit | Turn::NoMatch))
        };
        if !states.iter().all(has_exited) {
            self.flow.fallthroughs.push(label.span);
        }
        let case = if let StmtKind::Case(low, high) = &label.kind { Some((low, high.as_deref())) } else { None };
        let mut taken = self.dispatch(case);
        if let (None, Some(target)) = (case, self.targets.iter().rfind(|target| target.cases.is_some())) {
            // A `default` is often there for values that never come.
            let before = target.span.start;
            let is_empty = |this: &Self, binding: &super::state::Binding| {
                this.terms.constant_of(binding.value) == Some(0)
                    || matches!(this.terms.term(binding.value), Term::Unset(_))
            };
            for binding in taken.iter_mut().flat_map(|state| &mut state.store) {
                if is_empty(self, binding) && binding.set_by.is_some_and(|set| set.span.end <= before) {
                    binding.trust = Trust::Doubtful;
                }
            }
        }
        states.extend(taken);
        self.merge(states, label.span.end)
    }

    fn arrive(&mut self, label: &'a Stmt, name: Name, mut states: States<'a>) -> States<'a> {
        states.extend(self.jumps.remove(name).into_iter().flatten());
        if self.loop_labels.contains(name) {
            // Only a jump from further down may get here.
            states.extend(states.is_empty().then(State::default));
            let changes = self.changes_after(label.span.end);
            states.iter_mut().for_each(|state| self.widen(state, &changes, false));
        }
        self.merge(states, label.span.end)
    }

    fn jump(&mut self, statement: &'a Stmt, name: Name, mut states: States<'a>) -> States<'a> {
        let Some(&label) = self.labels.get(name).filter(|label| label.start >= statement.span.start) else {
            self.has_cut_paths |= !states.is_empty();
            return Vec::new();
        };
        for state in &mut states {
            self.end_scopes(state, Parting::Scope(statement), |scope| !scope.contains(label));
            state.jump = Some(statement);
        }
        states.extend(self.jumps.remove(name).into_iter().flatten());
        let states = self.merge(states, label.start);
        self.jumps.insert(name, states);
        Vec::new()
    }

    /// `break` and `continue`.
    fn cut_short(&mut self, statement: &'a Stmt, mut states: States<'a>) -> States<'a> {
        let is_break = matches!(statement.kind, StmtKind::Break);
        let Some(index) = self.targets.iter().rposition(|target| is_break || target.continues.is_some()) else {
            return Vec::new();
        };
        let whole = self.targets[index].span;
        for state in states.iter_mut().filter(|_| statement.origin == crate::c::Origin::Code) {
            self.end_scopes(state, Parting::Scope(statement), |scope| whole.contains(scope) && scope != whole);
        }
        let Target { breaks, continues, .. } = &mut self.targets[index];
        let list = continues.as_mut().filter(|_| !is_break).unwrap_or(breaks);
        states.append(list);
        let states = self.merge(states, statement.span.end);
        let Target { breaks, continues, .. } = &mut self.targets[index];
        *continues.as_mut().filter(|_| !is_break).unwrap_or(breaks) = states;
        Vec::new()
    }

    fn give_back(&mut self, statement: &'a Stmt, value: Option<&'a Expr>, states: States<'a>) {
        if let Some(ExprKind::Conditional(condition, Some(then), otherwise)) = value.map(|value| &value.kind) {
            let (holds, fails) = self.test(condition, states);
            self.give_back(statement, Some(then), holds);
            return self.give_back(statement, Some(otherwise), fails);
        }
        for mut state in states {
            let result = value.map(|value| {
                let result = self.evaluate(&mut state, value);
                self.check_return(&state, value, result);
                self.convert(&state, result, &value.ty, &self.function.signature.result)
            });
            self.cases_of(state, result).into_iter().for_each(|state| self.leave(state, Some(statement), result));
        }
    }
}
