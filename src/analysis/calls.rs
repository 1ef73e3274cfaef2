//! Calls: what a summary says of the arguments and the result.

use std::sync::Arc;

use super::doubt::Turn;
use super::flow::Harm;
use super::range::Range;
use super::solver::Solver;
use super::state::{Binding, State, push_bounded};
use super::summary::{Answer, Effect, Outcome, Returns, Source, Summary};
use super::terms::{Location, Object, Term, Value};
use crate::c::ast::{Expr, ExprKind};
use crate::c::is_upper;
use crate::project::Form;

/// An argument that has been evaluated.
#[derive(Clone, Copy)]
pub(super) struct Argument<'a> {
    pub expr: &'a Expr,
    pub value: Value,
    pub binding: Option<Binding<'a>>,
}

impl<'a> Solver<'a> {
    pub(super) fn summary_of(&mut self, call: &Expr) -> Arc<Summary> {
        let Some((name, _)) = call.call() else { return self.program.unknown.clone() };
        let (program, scope, depth) = (self.program, &self.scope, self.depth.unwrap_or(0));
        self.flow.summaries.entry(name).or_insert_with(|| program.summary(scope, name, depth)).clone()
    }

    pub(super) fn discarded_call(&mut self, state: &mut State<'a>, call: &'a Expr) -> Value {
        self.work += 1;
        let value = self.call(state, call, true);
        self.observe(state, call, value);
        value
    }

    /// A macro that the project does not define may assign to its arguments, or not evaluate them.
    pub(super) fn unknown_macro(&mut self, state: &mut State<'a>, used: &'a Expr) -> Value {
        self.check_macro_arguments(state, used);
        self.quiet += 1;
        for argument in used.children().skip(1).flat_map(|own| own.operands(",")).map(Expr::uncast) {
            let value = self.evaluate(state, argument);
            self.note_checked(state, value);
            self.lose_sight_of(state, value);
            if !argument.ty.is_number() {
                self.clobber(state, value);
            }
            if argument.is_place() && !argument.has_effects() {
                let place = self.place(state, argument, false);
                self.forget(state, |this, binding| this.terms.is_inside(binding.place, place));
                self.note_write(state, self.terms.object_of(place));
            }
        }
        self.quiet -= 1;
        (self.inferred.has_effects, self.inferred.may_allocate) = (true, true);
        self.decide(state, used, Turn::Call);
        self.terms.unknown(Range::ANY)
    }

    /// A macro that takes a struct and the name of a member, as those of lists and hash tables do, goes through it.
    fn check_macro_arguments(&mut self, state: &mut State<'a>, used: &'a Expr) {
        let is_member = |argument: &Expr, other: &Expr| match other.kind {
            ExprKind::Global(name, None) => argument
                .ty
                .target()
                .and_then(|own| own.record(&self.scope))
                .is_some_and(|own| own.member(name).is_some()),
            _ => false,
        };
        let is_walk =
            |name: &str| name.to_ascii_lowercase().contains("each") || crate::c::has_piece(name, &["find", "iter"]);
        let given = used.call().filter(|own| !is_walk(own.0)).map_or(&[][..], |own| own.1);
        let structs: Vec<_> = given
            .iter()
            .filter(|own| own.variable().is_some() && given.iter().any(|other| is_member(own, other)))
            .collect();
        for argument in structs {
            let place = self.place(state, argument, false);
            if let Some(binding) = state.binding(place).copied() {
                self.last_read = Some(binding);
                self.check_released(state, argument, binding.value, used);
            }
        }
    }

    /// Something that we cannot see into gets a value, and may be what checks it.
    fn note_checked(&mut self, state: &mut State<'a>, value: Value) {
        if let Term::Operation(_, a, b) = self.terms.term(value) {
            return [a, b].into_iter().for_each(|part| self.note_checked(state, part));
        }
        let base = self.terms.linear(value).0;
        if (self.nullable.contains_key(&base) || self.external.contains_key(&base))
            && state.used.iter().all(|(used, _)| *used != base)
        {
            push_bounded(&mut state.used, (base, None));
        }
    }

    pub(super) fn call(&mut self, state: &mut State<'a>, call: &'a Expr, is_discarded: bool) -> Value {
        let ExprKind::Call(callee, given) = &call.kind else { return self.unknown(&call.ty) };
        let summary = self.summary_of(call);
        let undeclared = if let ExprKind::Global(name, None) = callee.kind { Some(name) } else { None };
        let undeclared = undeclared.filter(|_| summary.source == Source::Nothing);
        // No function takes a list in parentheses.
        if undeclared
            .is_some_and(|name| is_upper(name) || given.iter().any(|own| matches!(own.kind, ExprKind::Binary(",", ..))))
        {
            let result = self.unknown_macro(state, call);
            self.guess_locks(state, (call, result, is_discarded), None);
            return result;
        }
        if call.call().is_none() {
            let target = callee.unary("*").unwrap_or(callee);
            let value = self.evaluate(state, target);
            self.use_pointer(state, target, value, self.binding_read(target, value), call);
        }
        self.flow.is_followed &= !summary.returns_twice;
        let evaluated =
            |(index, expr)| self.argument(state, expr, summary.parameter(index).is_used, undeclared.is_some());
        let arguments: Vec<_> = given.iter().enumerate().map(evaluated).collect();
        self.check_arguments(state, call, &summary, &arguments);
        self.note_call(state, &summary, &arguments);
        self.inferred.has_effects |= !summary.is_pure;
        self.inferred.may_allocate |= summary.may_allocate;

        let fits = |outcome: &&Outcome| {
            let range =
                |index: usize| arguments.get(index).map_or(Range::ANY, |own| state.range(&self.terms, own.value));
            outcome.conditions.iter().all(|(index, needed)| range(*index).meet(*needed).is_some())
        };
        let outcomes: Vec<_> = summary.outcomes.iter().filter(fits).collect();
        if outcomes.is_empty() || state.is_dead {
            self.inferred.may_exit = true;
            state.is_dead = true;
            return self.unknown(&call.ty);
        }
        for (index, argument) in arguments.iter().enumerate() {
            let needed = |outcome: &&Outcome| {
                outcome.conditions.iter().find(|own| own.0 == index).map_or(Range::ANY, |own| own.1)
            };
            let range = outcomes.iter().map(needed).reduce(Range::join).filter(|range| *range != Range::ANY);
            range.into_iter().for_each(|range| state.assume(&self.terms, argument.value, range, None, self.time));
        }
        let result = self.result(state, call, &summary, &outcomes, &arguments);
        self.take_effect(state, call, &summary, &outcomes, &arguments, (result, is_discarded));
        self.note_contents(state, call, &summary, &arguments);
        let mut effects = summary.outcomes.iter().flat_map(|outcome| &outcome.effects);
        if summary.source != Source::Library && !effects.any(|own| matches!(own, Effect::Locks(_) | Effect::Unlocks(_)))
        {
            self.guess_locks(state, (call, result, is_discarded), arguments.first().map(|first| first.value));
        }
        self.guess_filled(state, (call, result, is_discarded), &summary, &arguments);
        result
    }

    fn argument(&mut self, state: &mut State<'a>, expr: &'a Expr, is_used: bool, may_be_macro: bool) -> Argument<'a> {
        let inner = expr.uncast();
        if let Some(index) = inner.variable().filter(|_| may_be_macro) {
            // It may be a macro that assigns.
            let place = self.terms.place(Location::Local(index));
            self.forget(state, |this, binding| {
                binding.place == place && matches!(this.terms.term(binding.value), Term::Unset(_) | Term::Constant(0))
            });
        }
        let value = match inner.unary("&") {
            Some(operand) if is_used => self.address_of(state, operand, true),
            None if is_used && inner.ty.is_array() && inner.is_place() => self.read(state, inner, true),
            _ => {
                let value = self.evaluate(state, expr);
                return Argument { expr, value, binding: self.binding_read(expr, value) };
            }
        };
        self.observe(state, expr, value);
        Argument { expr, value, binding: None }
    }

    fn check_arguments(
        &mut self,
        state: &mut State<'a>,
        call: &'a Expr,
        summary: &Summary,
        arguments: &[Argument<'a>],
    ) {
        let signature = call.children().next().and_then(|callee| callee.ty.signature());
        for (index, &Argument { expr, value, binding }) in arguments.iter().enumerate() {
            let (parameter, is_number) = (summary.parameter(index), expr.ty.is_number() && expr.constant != Some(0));
            let is_handle = signature.and_then(|own| own.parameters.get(index)).is_some_and(|own| own.ty.is_number());
            let size = parameter.size.iter().filter_map(|&factor| arguments.get(factor));
            let may_be_empty = |factor: &Argument| match state.range(&self.terms, factor.value) {
                // A size is seldom zero just when a null is written out, or when an allocation has failed.
                range if expr.constant == Some(0) || self.nullable.contains_key(&self.terms.base(value)) => {
                    range == Range::ZERO
                }
                range => range.contains(0),
            };
            let is_empty = size.clone().any(may_be_empty);
            self.last_read = binding;
            if parameter.is_used && !is_number && !is_handle && !is_empty {
                let is_released = parameter.may_release
                    && state.resource(value).is_some_and(|own| own.status == super::Status::Released);
                if !is_released {
                    self.use_pointer(state, expr, value, binding, call);
                }
            } else if parameter.is_trusted && !is_empty && self.nullable.get(&value) == Some(&super::Null::Failure) {
                self.check_released(state, expr, value, call);
                self.check_untested(state, expr, value, call);
            } else if !parameter.may_release && (parameter.is_used || self.is_printed(call, summary, index)) {
                if let Object::Behind(pointer) = self.terms.pointed_to(value) {
                    self.check_released(state, expr, pointer, call);
                }
            } else if parameter.is_kept != Answer::No || summary.source == Source::Body && !is_number {
                self.note_checked(state, value);
            }
            if summary.source != Source::Library && is_number {
                self.note_checked(state, value);
            }
            let is_buffer = !parameter.size.is_empty() || summary.inside == Some(index) || summary.copying.is_some();
            if summary.source == Source::Library && parameter.is_written == Answer::Yes && is_buffer && !is_empty {
                self.check_writable(state, expr, self.terms.pointed_to(value), call);
            }
            let only_reads =
                parameter.is_used && parameter.is_written == Answer::No && parameter.is_kept == Answer::No && !is_empty;
            let appends = summary.copying.is_some_and(|copying| copying.appends && copying.to == index);
            let place = match self.terms.term(value) {
                Term::Address(place) | Term::Elements(place) => Some(place),
                Term::Result(..) if summary.source == Source::Library => {
                    Some(self.terms.place(Location::Pointee(value)))
                }
                _ => None,
            };
            if let Some(place) = place
                && (only_reads || appends || self.is_printed(call, summary, index))
                && state
                    .store
                    .iter()
                    .all(|binding| binding.place == place || !self.terms.is_inside(binding.place, place))
                && let Some(unset) = self.unset_binding(state, place)
            {
                self.report(state, Harm::Unset, expr, call, self.cause_of(state, &unset));
            }
        }
        self.check_sizes(state, call, summary, arguments);
        self.check_needs(state, call, summary, arguments);
    }

    /// Whether an argument is a string that a format prints.
    fn is_printed(&self, call: &Expr, summary: &Summary, index: usize) -> bool {
        let (Some(format), Some((_, given))) = (summary.format, call.call()) else { return false };
        let is_text = given[index].ty.target().is_some_and(|target| target.is_char());
        let has_address = given.get(format.index).and_then(Expr::string).is_none_or(|text| text.contains("%p"));
        format.dialect == super::Dialect::Printf && index > format.index && is_text && !has_address
    }

    fn result(
        &mut self,
        state: &mut State<'a>,
        call: &'a Expr,
        summary: &Summary,
        outcomes: &[&Outcome],
        arguments: &[Argument<'a>],
    ) -> Value {
        let argument = |index: Option<usize>| arguments.get(index?).map(|own| own.value);
        if let Returns::Argument(index) = outcomes[0].returns
            && outcomes.iter().all(|outcome| outcome.returns == outcomes[0].returns)
            && let Some(value) = argument(Some(index))
        {
            return value;
        }
        if let Some(text) = argument(summary.length_of) {
            return self.length(state, text);
        }
        let mut range = outcomes.iter().map(|outcome| outcome.result).reduce(Range::join).unwrap_or(Range::ANY);
        let limits = Range::of_type(&call.ty);
        // A function of this file that returns one constant is no stand-in for another.
        let is_own = summary.definition.as_ref().is_some_and(|item| item.file == self.scope.file);
        if let Some(constant) = summary.result().single().filter(|_| is_own && summary.is_pure && !call.ty.is_void()) {
            return self.terms.constant(constant);
        }
        range = range
            .meet(limits)
            .filter(|_| summary.is_exhaustive && (range.is_within(limits) || !call.ty.is_unsigned()))
            .unwrap_or(limits);
        let factors: Option<Vec<_>> = summary.size.iter().map(|&index| argument(Some(index))).collect();
        let size = factors.and_then(|all| all.into_iter().reduce(|a, b| self.terms.operation("*", a, b)));
        let mut result = self.terms.value(Term::Result(call.id, self.round), limits);
        if self.extents.get(&result).is_some_and(|other| Some(*other) != size) {
            let own = self.tick();
            result = self.terms.value(Term::Result(call.id, own), limits);
        }
        self.calls.insert(result, call);
        state.facts.retain(|fact| fact.value != result);
        state.assume(&self.terms, result, range, None, self.time);
        if let Some(most) = argument(summary.at_most) {
            state.assume_comparison(&self.terms, "<=", result, most, Some(call), self.time);
        }
        self.nullable.extend(
            summary.null.filter(|_| outcomes.iter().any(|own| own.result.contains(0))).map(|null| (result, null)),
        );
        self.external.extend(summary.is_external.then_some((result, call)));
        self.extents.extend(size.map(|size| (result, size)));
        if let Some(inside) = argument(summary.inside) {
            // The result may be what the caller goes on with.
            self.lend(state, inside, call);
            self.forget_unset(state, self.terms.pointed_to(inside));
        }
        for outcome in outcomes {
            if let Returns::Argument(index) = outcome.returns {
                argument(Some(index)).into_iter().for_each(|value| self.lose_sight_of(state, value));
            }
        }
        if let Some(family) = summary.allocates() {
            self.acquire(state, result, family, call, summary.source, Form::Assigned);
        } else if self.may_give(call, outcomes) {
            self.acquire(state, result, "", call, Source::Name, Form::Assigned);
        }
        if summary.is_unset {
            let place = self.terms.place(Location::Pointee(result));
            let unset = self.terms.value(Term::Unset(place), Range::ANY);
            self.bind(state, place, unset, Some(call), &call.ty);
        }
        if summary.is_zeroed && self.depth.is_none() {
            let place = self.terms.place(Location::Pointee(result));
            self.bind_zeros(state, place, call);
        }
        result
    }

    pub(super) fn length(&mut self, state: &State<'a>, text: Value) -> Value {
        self.measured.insert(text);
        match self.known_length(state, text) {
            Some(length) => self.terms.constant(length),
            None => self.terms.value(Term::Length(text, state.epoch), Range::new(0, i128::from(i32::MAX) - 64)),
        }
    }

    /// That of a literal, or of an array that still holds one.
    pub(super) fn known_length(&self, state: &State<'a>, text: Value) -> Option<i128> {
        let text = if let Term::Elements(array) = self.terms.term(text) { state.binding(array)?.value } else { text };
        if let Term::Text(_, length) = self.terms.term(text) { length.map(i128::from) } else { None }
    }

    /// What the library has left in a local array or struct: a literal, or zeros.
    fn note_contents(&mut self, state: &mut State<'a>, call: &'a Expr, summary: &Summary, arguments: &[Argument<'a>]) {
        let [to, from, ..] = arguments else { return };
        let (Term::Elements(place) | Term::Address(place)) = self.terms.term(to.value) else { return };
        let Location::Local(index) = self.terms.location(place) else { return };
        let ty = &self.function.variables[index].ty;
        if self.depth.is_some() || summary.source != Source::Library || self.is_exposed[index] {
            return;
        }
        let is_whole = arguments.get(2).is_some_and(|size| Some(size.value) == self.size_of(ty));
        if summary.copying.is_some_and(|own| !own.appends && own.from == Some(1))
            && from.expr.string().is_some()
            && ty.is_array()
        {
            self.bind(state, place, from.value, Some(call), ty);
        } else if summary.fills && from.expr.constant == Some(0) && is_whole && self.has_separate_members(ty) {
            self.bind_zeros(state, place, call);
        }
    }
}
