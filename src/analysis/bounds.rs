//! Indexes, sizes and strings against the buffers that they are used on.

use super::calls::Argument;
use super::doubt::{Cause, Turn};
use super::flow::Harm;
use super::solver::Solver;
use super::state::{Binding, State, Trust};
use super::summary::Summary;
use super::terms::{Location, Object, Term, Value};
use crate::c::ast::{Expr, ExprKind, mirrored};
use crate::c::types::{Length, Type, TypeKind};

/// How far a number can pass the last one allowed, and the test or call that lets it.
struct Excess<'a> {
    by: i128,
    test: Option<&'a Expr>,
}

impl<'a> Solver<'a> {
    /// The last member of a struct may run on into memory that was allocated with it.
    pub(super) fn has_firm_length(&self, array: &Expr) -> bool {
        let TypeKind::Array(_, length) = array.ty.kind else { return false };
        let ExprKind::Member(operator, whole, name) = &array.kind else {
            return length != Length::Fixed(0) && !matches!(array.kind, ExprKind::Unary(..));
        };
        // Nothing is allocated with a variable.
        let mut root = array;
        while let ExprKind::Member(".", inner, _) | ExprKind::Index(inner, _) = &root.kind
            && !inner.ty.is_pointer()
        {
            root = inner;
        }
        let is_in_variable = root.variable().is_some() && !root.ty.is_pointer();
        let owner = if *operator == "." { Some(&whole.ty) } else { whole.ty.target() };
        owner.and_then(|owner| owner.record(&self.scope)).is_some_and(|record| {
            let is_last = record.members.last().is_none_or(|last| last.name == *name || last.name.is_empty());
            match length {
                _ if record.is_union => false,
                Length::Fixed(count) => {
                    let is_nested = !matches!(whole.kind, ExprKind::Variable(_) | ExprKind::Index(..));
                    count > if is_last { 4 } else { 1 } || is_in_variable && count > i128::from(is_nested)
                }
                _ => true,
            }
        })
    }

    /// A pointer that was made from a member may be meant to run on into the next.
    pub(super) fn is_bounded(&self, expr: &Expr, pointer: Value) -> bool {
        expr.ty.is_array()
            || !matches!(self.terms.term(self.terms.base(pointer)), Term::Elements(array)
                if self.terms.container(array).is_some())
    }

    /// The size of what a pointer points into, and how many bytes in it points.
    fn extent(&mut self, pointer: Value) -> Option<(Value, Value)> {
        let (rest, by) = self.terms.split(pointer);
        match self.terms.term(rest) {
            Term::At(base, bytes) if by == 0 => Some((*self.extents.get(&base)?, bytes)),
            _ => Some((*self.extents.get(&rest)?, self.terms.constant(by))),
        }
    }

    /// Whether a number can be `limit` or more.
    fn excess(&self, state: &State<'a>, number: Value, limit: Value) -> Option<Excess<'a>> {
        let ((base, offset), (limit_base, limit_offset)) = (self.terms.linear(number), self.terms.linear(limit));
        let is_same = |a: Value, b: Value| {
            a == b
                || matches!((self.terms.term(a), self.terms.term(b)), (Term::Length(x, _), Term::Length(y, _))
                    if x == y)
        };
        let (range, fixed) = (state.range(&self.terms, base), self.terms.constant_of(limit));
        if is_same(base, limit_base) && fixed.is_none() {
            return (offset >= limit_offset).then_some(Excess { by: offset - limit_offset + 1, test: None });
        }
        if let Some(limit) = fixed.filter(|&limit| range.low + offset >= limit) {
            return Some(Excess {
                by: range.low + offset - limit + 1,
                test: state.fact(base).and_then(|fact| fact.bounds[0]),
            });
        }
        let mut found = fixed.zip(state.fact(base)).and_then(|(limit, fact)| {
            Some(Excess { by: range.high + offset - limit + 1, test: Some(fact.bounds[1]?) })
        });
        for relation in &state.relations {
            let (left, right) = (self.terms.linear(relation.left), self.terms.linear(relation.right));
            let (operator, own, other) = match () {
                () if left.0 == base => (relation.operator, left, right),
                () if right.0 == base => (mirrored(relation.operator), right, left),
                () => continue,
            };
            let by = other.1 - own.1 + offset - limit_offset + i128::from(operator != "<");
            match operator {
                ">" | ">=" => {}
                "!=" if self.terms.constant_of(other.0).is_some_and(|value| value + other.1 - own.1 < range.high) => {}
                "<" | "<=" if is_same(other.0, limit_base) && by > 0 => {
                    found = Some(Excess { by, test: relation.test })
                }
                // Another bound may be the tighter one.
                _ => return None,
            }
        }
        found.filter(|excess| {
            excess.by > 0 && excess.test.is_some() && state.decides(&self.terms, "<", number, limit) != Some(true)
        })
    }

    pub(super) fn check_limit(
        &mut self,
        state: &State<'a>,
        subject: &'a Expr,
        number: Value,
        limit: Value,
        user: &'a Expr,
    ) {
        let base = self.terms.linear(number).0;
        let Some(Excess { by, test }) = self.excess(state, number, limit) else {
            let is_open =
                self.terms.constant_of(limit).is_some_and(|limit| state.range(&self.terms, number).high >= limit);
            if let Some(&source) = self.external.get(&base).filter(|_| is_open && !state.is_tested(&self.terms, base)) {
                self.report(state, Harm::UnboundedIndex, subject, user, Cause::plain(Some(source)));
            }
            return;
        };
        let is_beyond = state.decides(&self.terms, "<", number, limit) == Some(false);
        let cause = match test {
            None => self.cause_of_start(state, subject).unwrap_or_else(|| self.cause_of_number(subject)),
            Some(test) => {
                let time = state.fact(base).map_or(0, |fact| fact.time);
                let is_loop = self.is_loop_test(state, test);
                // A later test that looks at the same variables may be what keeps it in range.
                let is_in_range = |other: &Expr| {
                    other.comparison().is_some_and(|(_, own, bound)| {
                        own.variable().is_some()
                            && bound.constant.is_some()
                            && (own.ty.is_unsigned() || !bound.ty.is_unsigned())
                    })
                };
                let shares = |other: &Expr| {
                    !is_in_range(other) && other.any(&|part| part.variable().is_some() && subject.mentions(part))
                };
                let later = self
                    .decisions_since(state, 0)
                    .take_while(|decision| decision.expr.id != test.id && decision.expr.span.end > test.span.end);
                let is_guarded = later.into_iter().any(|own| {
                    matches!(own.turn, Turn::MayExit) || matches!(own.turn, Turn::Test { .. }) && shares(own.expr)
                });
                let is_loose = if is_beyond { is_loop } else { by > 1 && !is_loop && test.call().is_none() };
                let trust = if is_guarded || is_loose { Trust::Doubtful } else { Trust::Firm };
                Cause { trust, time: if is_beyond { time } else { u32::MAX }, ..Cause::plain(Some(test)) }
            }
        };
        self.report(state, Harm::Overrun(by), subject, user, cause);
    }

    /// A number that no test gave may still be one that only some paths have.
    fn cause_of_number(&self, subject: &'a Expr) -> Cause<'a> {
        let trust = if self.loop_depth > 0 { Trust::FirstRound } else { Trust::Firm };
        if subject.is_constant() { Cause::plain(None) } else { Cause { time: 0, trust, ..Cause::plain(None) } }
    }

    /// The assignment that gave a loop's counter its first value, if an index is made from that.
    fn cause_of_start(&self, state: &State<'a>, index: &Expr) -> Option<Cause<'a>> {
        let is_counter = |binding: &&Binding<'a>| {
            binding.trust == Trust::FirstRound
                && self.terms.constant_of(binding.value).is_some()
                && matches!(self.terms.location(binding.place), Location::Local(own) if index.any(&|part| part.variable() == Some(own)))
        };
        let binding = state
            .store
            .iter()
            .find(is_counter)
            .filter(|own| own.set_by.is_some_and(|set| set.assignment().is_some()))?;
        Some(Cause { time: binding.time, trust: binding.trust, ..Cause::plain(binding.set_by) })
    }

    /// How many elements of a type there are in what a pointer points into, and how many come before it.
    pub(super) fn elements(&mut self, pointer: Value, element: &Type) -> Option<(Value, Value)> {
        let ((size, start), unit) = (self.extent(pointer)?, self.size_of(element)?);
        Some((self.terms.count(size, unit)?, self.terms.count(start, unit)?))
    }

    /// `access` is `pointer[index]`, or `*pointer` or `pointer->member` with an index of 0.
    pub(super) fn check_index(
        &mut self,
        state: &State<'a>,
        pointer: Value,
        (subject, index): (&'a Expr, Value),
        access: &'a Expr,
    ) -> Option<()> {
        let element = if let ExprKind::Member(_, whole, _) = &access.kind { whole.ty.target()? } else { &access.ty };
        let (count, skipped) = self.elements(pointer, element)?;
        let index = self.terms.operation("+", index, skipped);
        if self.depth.is_some() {
            self.note_domain(state, index, super::Range::new(0, self.terms.constant_of(count)? - 1));
            return None;
        }
        if state.range(&self.terms, index).high < 0 {
            let cause = self.cause_of_start(state, subject).unwrap_or_else(|| self.cause_of_number(subject));
            self.report(state, Harm::Underrun, subject, access, cause);
        } else {
            let (base, offset) = self.terms.linear(index);
            let low = state.fact(base).filter(|fact| fact.range.low + offset == -1).and_then(|fact| fact.bounds[0]);
            if let Some(test) = low.filter(|test| self.is_loop_test(state, test)) {
                let is_guarded = self
                    .decisions_since(state, 0)
                    .find(|own| matches!(own.turn, Turn::Test { .. }))
                    .is_some_and(|last| last.expr.id != test.id);
                self.report(
                    state,
                    Harm::Underrun,
                    subject,
                    access,
                    Cause { trust: if is_guarded { Trust::Doubtful } else { Trust::Firm }, ..Cause::plain(Some(test)) },
                );
            }
            self.check_limit(state, subject, index, count, access);
        }
        Some(())
    }

    /// How many bytes are left from a pointer on.
    fn room(&mut self, pointer: Value) -> Option<Value> {
        let (size, start) = self.extent(pointer)?;
        Some(self.terms.offset(size, -self.terms.constant_of(start)?))
    }

    pub(super) fn check_sizes(
        &mut self,
        state: &State<'a>,
        call: &'a Expr,
        summary: &Summary,
        arguments: &[Argument<'a>],
    ) {
        if self.depth.is_some() {
            return;
        }
        for (index, buffer) in arguments.iter().enumerate() {
            let factors: Vec<_> =
                summary.parameter(index).size.iter().filter_map(|&factor| arguments.get(factor)).collect();
            let size = factors.iter().map(|factor| factor.value).reduce(|a, b| self.terms.operation("*", a, b));
            let start = self.extent(buffer.value).and_then(|(_, start)| self.terms.constant_of(start));
            if summary.parameter(index).is_used
                && start.is_some_and(|start| start < 0)
                && self.is_bounded(buffer.expr.uncast(), buffer.value)
            {
                self.report(state, Harm::Underrun, buffer.expr, call, self.cause_of_number(buffer.expr));
            }
            if let (Some(size), Some(last), Some(room)) = (
                size,
                factors.last(),
                self.room(buffer.value).filter(|_| self.is_bounded(buffer.expr.uncast(), buffer.value)),
            ) {
                // Two sizes in structs of one type compare as their counts.
                let unit = if let Term::Operation("*", unit, _) = self.terms.term(room) { unit } else { room };
                let counts = matches!(self.terms.term(unit), Term::Size(_))
                    .then(|| self.terms.count(size, unit).zip(self.terms.count(room, unit)))
                    .flatten();
                let (size, room) = counts.unwrap_or((size, room));
                let limit = self.terms.offset(room, 1);
                self.check_limit(state, last.expr, size, limit, call);
            }
        }
        if let [index] = summary.size[..]
            && let Some(size) = arguments.get(index)
            && let Term::Operation("*", a, b) = self.terms.term(self.terms.linear(size.value).0)
        {
            let can_wrap = state.range(&self.terms, a).operate("*", state.range(&self.terms, b)).high
                > size.expr.ty.limits().map_or(i128::MAX, |limits| limits.1);
            let factor = [a, b]
                .map(|factor| self.terms.linear(factor).0)
                .into_iter()
                .find(|factor| self.external.contains_key(factor));
            if let Some(factor) = factor.filter(|&factor| can_wrap && !state.is_tested(&self.terms, factor)) {
                self.report(
                    state,
                    Harm::UnboundedFactor,
                    size.expr,
                    call,
                    Cause::plain(self.external.get(&factor).copied()),
                );
            }
        }
        self.check_string(state, call, summary, arguments);
    }

    fn check_string(
        &mut self,
        state: &State<'a>,
        call: &'a Expr,
        summary: &Summary,
        arguments: &[Argument<'a>],
    ) -> Option<()> {
        let copying = summary.copying?;
        let buffer = arguments.get(copying.to)?;
        let room = self.room(buffer.value)?;
        let allocation = self.calls.get(&self.terms.base(buffer.value)).copied();
        let format = summary.format.and_then(|format| arguments.get(format.index)?.expr.string());
        let texts = match (copying.from, summary.format) {
            (Some(from), _) => arguments.get(from..=from)?,
            (_, Some(own)) if format?.contains("%s") => arguments.get(own.index + 1..)?,
            _ => &[],
        };
        let is_open = |this: &Self, text: &Argument| {
            let is_outside = match this.terms.term(text.value) {
                Term::Parameter(_) => true,
                Term::Load(place, _) => {
                    this.function.name == "main"
                        && matches!(this.terms.object_of(place), Object::Behind(list)
                            if this.terms.term(list) == Term::Parameter(1))
                }
                _ => this
                    .calls
                    .get(&text.value)
                    .and_then(|source| source.call())
                    .is_some_and(|(name, _)| name == "getenv"),
            };
            is_outside
                && text.expr.ty.target().is_some_and(|target| target.is_char())
                && !this.measured.contains(&text.value)
        };
        if let Some(text) = texts.iter().find(|text| is_open(self, text)).filter(|_| allocation.is_none()) {
            self.report(state, Harm::UnboundedString, text.expr, call, Cause::plain(None));
            return Some(());
        }
        let length = match (copying.from, format) {
            (Some(from), _) => {
                let (added, there) =
                    (self.length(state, arguments.get(from)?.value), self.known_length(state, buffer.value));
                self.terms.offset(added, there.filter(|_| copying.appends).unwrap_or(0))
            }
            // The least that it prints.
            (_, Some(format)) => {
                let mut least = crate::c::literals::least_printed(format);
                for text in texts.iter().filter(|_| !format.contains('.') && !format.contains("%p")) {
                    let length = self.length(state, text.value);
                    least += self
                        .terms
                        .constant_of(length)
                        .filter(|_| !format.contains(|own: char| own.is_ascii_digit()))
                        .unwrap_or(0);
                }
                self.terms.constant(least)
            }
            _ => return None,
        };
        let Excess { by, test } =
            self.excess(state, length, room).filter(|excess| excess.by == 1 || excess.test.is_none())?;
        self.report(state, Harm::StringOverrun(by), buffer.expr, call, Cause::plain(test.or(allocation)));
        Some(())
    }
}
