//! What a function needs of its arguments: room, a number in range, a value to read. Its summary records each need, and
//! each call is held to them.

use super::calls::Argument;
use super::doubt::{Cause, Turn};
use super::flow::Harm;
use super::range::Range;
use super::solver::Solver;
use super::state::State;
use super::summary::Summary;
use super::terms::{Location, Object, Place, Term, Value};
use crate::c::Name;
use crate::c::ast::{Expr, ExprKind};

/// The most members of one parameter that are noted as read.
const READS: usize = 8;

impl<'a> Solver<'a> {
    /// The parameter that a value is, and the constant that has been added to it.
    fn as_parameter(&self, value: Value) -> Option<(usize, i128)> {
        let (base, by) = self.terms.linear(value);
        match self.terms.term(base) {
            Term::Parameter(index) if index < self.inferred.parameters.len() => Some((index, by)),
            _ => None,
        }
    }

    /// Whether every call gets here, unless it is given a null pointer.
    fn is_unconditional(&self, state: &State<'a>) -> bool {
        self.depth.is_some()
            && self.quiet == 0
            && self.decisions_since(state, 0).all(|decision| match decision.turn {
                Turn::Call => true,
                Turn::Test { condition, .. } => {
                    let (subject, bound) =
                        decision.expr.comparison().map_or((decision.expr, None), |own| (own.1, Some(own.2)));
                    let is_counted = condition.is_some_and(|whole| self.loop_conditions.contains(&whole.id));
                    bound.is_none_or(|own| own.constant.is_some())
                        && subject.variable().is_some_and(|index| {
                            self.function.variables[index].is_parameter == subject.ty.is_pointer()
                                && (is_counted || subject.ty.is_pointer())
                        })
                }
                _ => false,
            })
    }

    /// `pointer[index]` is accessed, with elements of the pointer's own type.
    pub(super) fn note_reach(&mut self, state: &State<'a>, pointer: Value, index: Value) {
        let Some((parameter, 0)) = self.as_parameter(pointer).filter(|_| self.is_unconditional(state)) else { return };
        if let Some((own, 0)) = self.as_parameter(index) {
            self.inferred.parameters[parameter].index = Some(own);
        }
        let range = state.range(&self.terms, index);
        let is_counted = state.fact(self.terms.linear(index).0).is_some_and(|fact| fact.bounds[1].is_some());
        let strides = |expr: &Expr| matches!(expr.kind, ExprKind::Assign("+=" | "*=" | "<<=", ref counter, ref by) if counter.variable().is_some() && by.is_constant());
        if range.single().is_some() || is_counted && range.low >= 0 && !self.function.body.any(&strides) {
            let reach = &mut self.inferred.parameters[parameter].reach;
            *reach = Some(reach.map_or(range, |known| known.join(range)));
        }
    }

    /// A number must be in a range.
    pub(super) fn note_domain(&mut self, state: &State<'a>, number: Value, domain: Range) {
        if let Some((parameter, by)) = self.as_parameter(number).filter(|_| self.is_unconditional(state))
            && (by == 0 || domain != Range::NONZERO)
        {
            let domain = if by == 0 { domain } else { domain.plus(Range::exactly(-by)) };
            self.inferred.parameters[parameter].domain.get_or_insert(domain);
        }
    }

    pub(super) fn note_shift(&mut self, state: &State<'a>, count: Value, bits: i128) {
        if let Some((parameter, 0)) = self.as_parameter(count).filter(|_| self.is_unconditional(state)) {
            self.inferred.parameters[parameter].shifts = Some(bits);
        }
    }

    /// A place is read that this function has not written.
    pub(super) fn note_read(&mut self, state: &State<'a>, place: Place) {
        let (whole, member) = match self.terms.location(place) {
            Location::Member(whole, name) => (whole, name),
            _ => (place, ""),
        };
        if let Location::Pointee(pointer) = self.terms.location(whole) {
            self.note_reads(state, pointer, &[member]);
        }
    }

    fn note_reads(&mut self, state: &State<'a>, pointer: Value, members: &[Name]) {
        let Term::Parameter(index) = self.terms.term(pointer) else { return };
        if self.depth.is_none() || self.quiet > 0 || state.written >> index.min(63) & 1 == 1 {
            return;
        }
        // Another argument, or another member, may say whether there is anything to read.
        let is_flag = |value: Value| {
            match self.terms.term(value) {
            Term::Operation(_, flags, _) => matches!(self.terms.term(flags), Term::Parameter(_)),
            Term::Parameter(own) => self.function.variables[own].ty.is_number() || state.range(&self.terms, value) == Range::ZERO,
            _ => self.terms.loaded_from(Object::Behind(value)).is_some_and(|holder| {
                matches!(self.terms.object_of(holder), Object::Behind(owner) if self.as_parameter(owner).is_some())
            }),
        }
        };
        let is_flagged = state.facts.iter().any(|fact| is_flag(fact.value))
            || state.relations.iter().any(|own| is_flag(own.left) || is_flag(own.right));
        let Some(parameter) = self.inferred.parameters.get_mut(index) else { return };
        // It may have been written under another name.
        if !is_flagged && parameter.is_kept == super::Answer::No {
            let new: Vec<_> = members.iter().filter(|own| !parameter.reads.contains(own)).collect();
            parameter.reads.extend(new);
            parameter.reads.truncate(READS);
        }
    }

    pub(super) fn check_needs(&mut self, state: &State<'a>, call: &'a Expr, summary: &Summary, given: &[Argument<'a>]) {
        let signature = call.children().next().and_then(|callee| callee.ty.signature());
        for (index, argument) in given.iter().enumerate() {
            let parameter = summary.parameter(index);
            self.note_reads(state, argument.value, &parameter.reads);
            self.check_reads(state, call, argument, &parameter.reads);
            if let Some(domain) = parameter.domain {
                self.note_domain(state, argument.value, domain);
                self.check_domain(state, call, argument, domain);
            }
            let range = state.range(&self.terms, argument.value);
            if let Some(bits) = parameter.shifts.filter(|&bits| range.single().is_some_and(|by| by < 0 || by >= bits)) {
                self.report(state, Harm::WideShift(bits), argument.expr, call, Cause::plain(None));
            }
            let element = signature.and_then(|own| own.parameters.get(index)?.ty.target());
            let Some(element) = element.filter(|_| self.depth.is_none()) else { continue };
            let count = parameter.count.and_then(|own| given.get(own));
            // A count for a string is only the most that will be read.
            let count = count.filter(|_| !(element.is_char() && element.is_const));
            let at = parameter.index.and_then(|own| state.range(&self.terms, given.get(own)?.value).single());
            let reach = at.map(Range::exactly).or(parameter.reach);
            if reach.is_none() && count.is_none() || !self.is_bounded(argument.expr.uncast(), argument.value) {
                continue;
            }
            let Some((length, skipped)) = self.elements(argument.value, element) else { continue };
            if let Some(count) = count {
                let room = self.terms.operation("-", length, skipped);
                let limit = self.terms.offset(room, 1);
                self.check_limit(state, count.expr, count.value, limit, call);
            }
            if let (Some(reach), Some(length), Some(skipped)) =
                (reach, self.terms.constant_of(length), self.terms.constant_of(skipped))
                && let Some(last) =
                    [reach.high, reach.low].into_iter().find(|own| !(0..length).contains(&(own + skipped)))
            {
                self.report(state, Harm::Reached(last), argument.expr, call, Cause::plain(None));
            }
        }
    }

    fn check_reads(&mut self, state: &State<'a>, call: &'a Expr, argument: &Argument<'a>, reads: &[Name]) {
        let Term::Address(whole) = self.terms.term(argument.value) else { return };
        for &name in reads {
            let place = if name.is_empty() { whole } else { self.terms.place(Location::Member(whole, name)) };
            let is_partly_set =
                state.store.iter().any(|own| own.place != place && self.terms.is_inside(own.place, place));
            if let Some(unset) = self.unset_binding(state, place).filter(|_| !is_partly_set) {
                return self.report(state, Harm::UnsetForCall(name), argument.expr, call, self.cause_of(state, &unset));
            }
        }
    }

    fn check_domain(&mut self, state: &State<'a>, call: &'a Expr, argument: &Argument<'a>, domain: Range) {
        self.last_read = argument.binding;
        if domain == Range::NONZERO {
            return self.check_divisor(state, argument.expr, argument.value, call);
        }
        if let Some(value) = state.range(&self.terms, argument.value).single().filter(|own| !domain.contains(*own)) {
            self.report(state, Harm::Reached(value), argument.expr, call, Cause::plain(None));
        }
    }
}
