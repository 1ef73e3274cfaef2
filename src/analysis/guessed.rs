//! Resources that no body shows: a call is taken to acquire what the same function releases, or what its name says.
//! The rules ask for more evidence before they report one.

use std::rc::Rc;

use super::calls::Argument;
use super::range::Range;
use super::solver::Solver;
use super::state::{CONTENTS, Pending, State, Status};
use super::summary::{Answer, Effect, Outcome, Path, Returns, Source, Summary};
use super::terms::{Location, Object, Term, Value};
use crate::c::ast::{Expr, ExprKind};
use crate::c::{has_piece, intern, pieces};
use crate::project::Form;

/// `v`, or `v.member`, for a variable `v`.
fn root_variable(place: &Expr) -> Option<usize> {
    match &place.kind {
        ExprKind::Member(".", whole, _) => root_variable(whole),
        _ => place.variable(),
    }
}

impl<'a> Solver<'a> {
    /// Whether a call releases an argument or what that holds, by its body or else by its name.
    pub(super) fn is_release(&self, call: &Expr, summary: &Summary, index: usize) -> bool {
        let is_named = || call.call().is_some_and(|(name, _)| self.program.pairs.may_release(name));
        summary.parameter(index).may_release || summary.source != Source::Library && is_named()
    }

    /// Finds the variables that the function releases, by value or by address.
    pub(super) fn find_released(&mut self) {
        let mut calls = Vec::new();
        self.function.body.walk(&mut |expr| calls.extend(expr.call().map(|(_, given)| (expr, given))));
        for (call, given) in calls {
            // Contexts and pools come first, and lengths and flags last.
            let Some(index) = given.iter().rposition(|own| !own.ty.is_number() && !own.is_constant()) else { continue };
            let argument = given[index].uncast();
            let place = argument.unary("&").unwrap_or(argument);
            if root_variable(place).is_some() {
                let summary = self.summary_of(call);
                if self.is_release(call, &summary, index) {
                    self.released.push((place, call));
                }
            }
        }
    }

    fn is_released_later(&self, place: &Expr, call: &Expr) -> bool {
        self.released.iter().any(|(own, release)| own.same(place) && release.span.start >= call.span.end)
    }

    /// Whether a call's result, of which its summary does not say, may be the caller's to release.
    pub(super) fn may_give(&self, call: &Expr, outcomes: &[&Outcome]) -> bool {
        let is_open = outcomes.iter().any(|outcome| matches!(outcome.returns, Returns::Unknown | Returns::New(_)))
            && outcomes.iter().all(|outcome| !matches!(outcome.returns, Returns::Borrowed | Returns::Argument(_)));
        // A function whose body releases no more than members shows nothing about the struct.
        let is_whole = |(own, release): &(&Expr, &Expr)| {
            let summary = release.call().and_then(|(name, _)| self.flow.summary(name));
            let index = release.children().skip(1).position(|given| given.uncast().same(own));
            summary
                .zip(index)
                .is_some_and(|(own, index)| own.source != Source::Body || own.parameter(index).may_release)
        };
        let is_released = || {
            let target = self.receiver.filter(|own| own.1 == call.id).map(|own| own.0);
            target.is_some_and(|target| {
                self.released.iter().any(|own| own.0.same(target) && own.1.span.start >= call.span.end && is_whole(own))
            })
        };
        let is_named = || call.call().is_some_and(|(name, _)| self.program.pairs.may_acquire(Form::Assigned, name));
        is_open && !call.ty.is_number() && !call.ty.is_void() && !call.ty.is_record() && (is_released() || is_named())
    }

    /// `get(&pointer)` and `init(&object)`
    pub(super) fn guess_filled(
        &mut self,
        state: &mut State<'a>,
        (call, result, is_discarded): (&'a Expr, Value, bool),
        summary: &Summary,
        arguments: &[Argument<'a>],
    ) {
        if self.depth.is_some() || !summary.may_allocate || summary.source == Source::Library {
            return;
        }
        for (index, argument) in arguments.iter().enumerate() {
            let Some(place) = argument.expr.uncast().unary("&").filter(|own| root_variable(own).is_some()) else {
                continue;
            };
            let gives = |own: &Outcome| {
                own.effects.iter().any(|effect| matches!(effect, Effect::Gives(path, _) if path.is_parameter(index)))
            };
            let is_stated = summary.outcomes.iter().filter(|own| own.result.contains(0)).all(gives);
            let declared =
                call.children().next().and_then(|callee| callee.ty.signature()?.parameters.get(index)?.ty.target());
            if is_stated
                || declared.is_some_and(|own| own.is_const)
                || summary.parameter(index).is_written == Answer::No
                || place.ty.is_number()
                || self.is_release(call, summary, index)
            {
                continue;
            }
            let by_address = |(own, release): &(&Expr, &Expr)| {
                own.same(place)
                    && release.children().any(|given| given.uncast().unary("&").is_some_and(|own| own.same(place)))
            };
            let is_object = !place.ty.is_pointer() && (place.ty.is_record() || self.released.iter().any(by_address));
            let is_released = self.is_released_later(place, call);
            let is_named = || call.call().is_some_and(|(name, _)| self.program.pairs.may_acquire(Form::Filled, name));
            let effect = match is_object {
                true if is_released => Effect::Fills(Path::parameter(index)),
                false if is_released || place.ty.is_pointer() && (summary.outcomes.iter().any(gives) || is_named()) => {
                    Effect::Gives(Path::parameter(index), "")
                }
                _ => continue,
            };
            let values = arguments.iter().map(|own| own.value).collect();
            self.on_success(state, (call, result, is_discarded), effect, values);
        }
    }

    /// Something is taken to happen if a call succeeds: at once if it cannot fail, or else when a test shows it.
    fn on_success(
        &mut self,
        state: &mut State<'a>,
        (call, result, is_discarded): (&'a Expr, Value, bool),
        effect: Effect,
        arguments: Vec<Value>,
    ) {
        if is_discarded {
            return self.apply(state, call, &effect, &arguments, Source::Name, None);
        }
        let (success, failure) = match () {
            () if call.ty.is_bool() || call.ty.is_pointer() || self.summary_of(call).last_result == Some(1) => {
                (Range::NONZERO, Range::ZERO)
            }
            () => (Range::at_least(0), Range::NEGATIVE),
        };
        let outcomes = vec![(success, vec![effect]), (failure, Vec::new())];
        let pending =
            Pending { call, result, arguments, outcomes, source: Source::Name, unset: Vec::new(), written: 0 };
        state.pending.push(Rc::new(pending));
    }

    /// A local struct now holds something.
    pub(super) fn fill(&mut self, state: &mut State<'a>, address: Value, call: &'a Expr) {
        if state.resource(address).is_none_or(|own| own.status == Status::Returned) {
            self.acquire(state, address, CONTENTS, call, Source::Name, Form::Called);
        }
    }

    /// What a local struct holds goes elsewhere, because it or a pointer from it does.
    pub(super) fn empty(&self, state: &mut State<'a>, object: Object, status: Status, by: Option<&'a Expr>) {
        let holder = self.terms.loaded_from(object).map_or(object, |place| self.terms.object_of(place));
        let is_its = |own: &&mut super::Resource| own.family == CONTENTS && self.terms.pointed_to(own.value) == holder;
        for resource in state.resources.iter_mut().filter(is_its).filter(|own| own.status == Status::Held) {
            (resource.status, resource.changed) = (status, by);
        }
    }

    /// `release(&pointer)` and `release(&object)`
    pub(super) fn give_up_through(&mut self, state: &mut State<'a>, address: Value, call: &'a Expr) {
        let Term::Address(place) = self.terms.term(address) else { return };
        if let Some(own) = state.resource(address).filter(|own| own.family == CONTENTS) {
            (own.status, own.changed) = (Status::Returned, Some(call));
        }
        let is_variable = matches!(self.terms.location(place), Location::Local(_) | Location::Member(..));
        if let Some(held) = state.binding(place).filter(|own| is_variable && own.set_by.is_some()) {
            self.give_up(state, held.value, call);
        }
    }

    /// Where no body shows a lock, only a call's name does.
    pub(super) fn guess_locks(
        &mut self,
        state: &mut State<'a>,
        (call, result, is_discarded): (&'a Expr, Value, bool),
        first: Option<Value>,
    ) {
        let Some((name, arguments)) = call.call() else { return };
        let lower = name.to_ascii_lowercase();
        if !lower.contains("lock") {
            return;
        }
        let first =
            first.or_else(|| arguments.first().filter(|own| !own.has_effects()).map(|own| self.quietly(state, own)));
        let key = |this: &mut Self| {
            let family = this.terms.value(Term::Named(intern(&lower.replace("unlock", "lock"))), Range::NONZERO);
            first.map_or(family, |first| this.terms.value(Term::Operation("lock", family, first), Range::NONZERO))
        };
        let is_lock = |last: &str| ["lock", "rdlock", "wrlock"].iter().any(|own| last.eq_ignore_ascii_case(own));
        if has_piece(name, &["unlock"]) {
            let key = key(self);
            self.unlock(state, key, call, Source::Name);
        } else if lower.contains("unlock") || has_piece(name, &["release", "destroy"]) {
            self.unlock_any(state, call);
        } else if pieces(name).last().is_some_and(is_lock) && !has_piece(name, &["try"]) {
            let key = key(self);
            self.inferred.takes_lock = true;
            self.on_success(state, (call, result, is_discarded), Effect::Locks(Path::parameter(0)), vec![key]);
        }
    }

    fn quietly(&mut self, state: &mut State<'a>, expr: &'a Expr) -> Value {
        self.quiet += 1;
        let value = self.evaluate(state, expr);
        self.quiet -= 1;
        value
    }
}
