//! Reading and writing places, and what a write or a call makes us forget.

use super::doubt::Cause;
use super::flow::Harm;
use super::merge::{empty_place, resource_status};
use super::range::Range;
use super::solver::Solver;
use super::state::{Binding, FACTS, State, Status, Trust, push_bounded};
use super::terms::{Location, Object, Place, Term, Value};
use crate::c::ast::{Expr, ExprKind};
use crate::c::types::Type;

impl<'a> Solver<'a> {
    /// The place that an expression names. `is_accessed` is false where only its address is taken.
    pub(super) fn place(&mut self, state: &mut State<'a>, expr: &'a Expr, is_accessed: bool) -> Place {
        let location = match &expr.kind {
            ExprKind::Variable(index) => Location::Local(*index),
            ExprKind::Global(name, _) => Location::Global(name),
            ExprKind::Member(".", whole, name) => Location::Member(self.place(state, whole, is_accessed), name),
            ExprKind::Member(_, pointer, name) => {
                let value = self.pointer(state, pointer, expr, is_accessed);
                if is_accessed && pointer.binary().is_some() && self.is_bounded(pointer, value) {
                    let zero = self.terms.constant(0);
                    self.check_index(state, value, (pointer, zero), expr);
                }
                Location::Member(self.terms.place(Location::Pointee(value)), name)
            }
            ExprKind::Unary("*", pointer) => {
                let value = self.pointer(state, pointer, expr, is_accessed);
                if is_accessed && self.is_bounded(pointer, value) {
                    let zero = self.terms.constant(0);
                    self.check_index(state, value, (pointer, zero), expr);
                }
                Location::Pointee(value)
            }
            ExprKind::Index(base, index) => {
                let count = self.evaluate(state, index);
                let value = self.pointer(state, base, expr, is_accessed);
                if is_accessed && self.is_bounded(base, value) {
                    self.check_index(state, value, (index, count), expr);
                    if base.variable().is_some_and(|own| self.function.variables[own].is_parameter) {
                        self.note_reach(state, value, count);
                    }
                }
                Location::Pointee(self.advance(value, &base.ty, count))
            }
            ExprKind::Cast(inner) => return self.place(state, inner, is_accessed),
            _ => {
                let value = self.evaluate(state, expr);
                self.lose_sight_of(state, value);
                Location::Pointee(self.terms.unknown(Range::NONZERO))
            }
        };
        self.terms.place(location)
    }

    fn pointer(&mut self, state: &mut State<'a>, expr: &'a Expr, user: &'a Expr, is_accessed: bool) -> Value {
        if expr.ty.is_array() && expr.is_place() {
            let value = self.read(state, expr, is_accessed);
            self.observe(state, expr, value);
            return value;
        }
        let value = self.evaluate(state, expr);
        if is_accessed {
            self.use_pointer(state, expr, value, self.binding_read(expr, value), user);
        }
        value
    }

    /// The binding that an expression has just been read from.
    pub(super) fn binding_read(&self, expr: &Expr, value: Value) -> Option<Binding<'a>> {
        let expr = expr.uncast();
        self.last_read
            .filter(|binding| binding.value == value && (expr.is_place() || matches!(expr.kind, ExprKind::Postfix(..))))
    }

    pub(super) fn address_of(&mut self, state: &mut State<'a>, operand: &'a Expr, is_accessed: bool) -> Value {
        if operand.ty.is_array() && operand.is_place() {
            return self.read(state, operand, is_accessed);
        }
        // `&a[n]` may be one past the end, even where the call uses it.
        let place = self.place(state, operand, is_accessed && !matches!(operand.kind, ExprKind::Index(..)));
        let address = self.terms.address(place);
        if operand.variable().is_some() && operand.ty.is_number() {
            let size = self.size_of(&operand.ty);
            self.extents.extend(size.map(|size| (address, size)));
        }
        address
    }

    /// The value of an expression that names a place. An array's is the address of its first element.
    pub(super) fn read(&mut self, state: &mut State<'a>, expr: &'a Expr, is_array_accessed: bool) -> Value {
        let place = self.place(state, expr, !expr.ty.is_array() || is_array_accessed);
        if !expr.ty.is_array() {
            return self.load(state, place, expr);
        }
        let elements = self.terms.value(Term::Elements(place), Range::NONZERO);
        let size = self.size_of(&expr.ty).filter(|_| self.has_firm_length(expr));
        self.extents.extend(size.map(|size| (elements, size)));
        elements
    }

    /// The binding that says that a place, or what it is a part of, has no value yet.
    pub(super) fn unset_binding(&self, state: &State<'a>, place: Place) -> Option<Binding<'a>> {
        self.blank_binding(state, place).filter(|binding| !self.is_zeros(binding))
    }

    /// An object that is all zeros is bound as one with no value is, so that the same writes and calls end both.
    pub(super) fn bind_zeros(&mut self, state: &mut State<'a>, place: Place, by: &'a Expr) {
        self.zeroing.insert(by.id);
        let blank = self.terms.value(Term::Unset(place), Range::ANY);
        self.bind(state, place, blank, Some(by), &Type::default());
    }

    pub(super) fn is_zeros(&self, binding: &Binding) -> bool {
        binding.set_by.is_some_and(|by| self.zeroing.contains(&by.id))
    }

    pub(super) fn has_separate_members(&self, ty: &Type) -> bool {
        ty.record(&self.scope).is_some_and(|record| !record.overlaps())
    }

    /// The binding that says that a place has not been written since it was made, or filled with zeros.
    fn blank_binding(&self, state: &State<'a>, place: Place) -> Option<Binding<'a>> {
        match state.binding(place) {
            Some(binding) => matches!(self.terms.term(binding.value), Term::Unset(_)).then_some(*binding),
            None => {
                // An index that is not known may be that of an element which has been set.
                let whole = self.terms.container(place)?;
                let is_set = |own: &Binding| own.place != whole && self.terms.is_inside(own.place, whole);
                let is_any = self.is_element(place) && !self.is_fixed_element(place) && state.store.iter().any(is_set);
                self.blank_binding(state, whole).filter(|_| !is_any)
            }
        }
    }

    pub(super) fn load(&mut self, state: &mut State<'a>, place: Place, expr: &'a Expr) -> Value {
        self.last_read = None;
        if expr.ty.is_record() {
            return self.terms.value(Term::Copy(place), Range::ANY);
        }
        self.inferred.has_effects |= expr.ty.is_volatile;
        if let Some(zeros) = self.blank_binding(state, place).filter(|own| self.is_zeros(own)) {
            let is_known =
                (expr.ty.is_integer() || expr.ty.is_pointer()) && !expr.ty.is_volatile && zeros.trust == Trust::Firm;
            if is_known && !self.is_element(place) {
                let value = self.terms.constant(0);
                self.last_read = Some(Binding { place, value, is_pointer: expr.ty.is_pointer(), ..zeros });
                return value;
            }
            self.forget(state, |_, binding| binding.place == zeros.place);
        }
        if let Some(unset) = self.unset_binding(state, place) {
            let is_scalar = expr.ty.is_number() || expr.ty.is_pointer() || expr.variable().is_some();
            if is_scalar && !expr.ty.is_volatile {
                let is_never_set = expr.variable().is_some_and(|index| !self.is_set[index] && expr.ty.is_number());
                let cause = if is_never_set { Cause::plain(unset.set_by) } else { self.cause_of(state, &unset) };
                self.report(state, Harm::Unset, expr, expr, cause);
            }
            self.forget(state, |_, binding| binding.place == unset.place);
        }
        if expr.ty.is_volatile {
            state.binding(place).copied().into_iter().for_each(|old| self.lose_sight_of(state, old.value));
            return self.unknown(&expr.ty);
        }
        if state.binding(place).is_none() {
            if expr.ty.is_number() || expr.ty.is_pointer() {
                self.note_read(state, place);
            }
            let value = self.terms.value(Term::Load(place, state.epoch), Range::of_type(&expr.ty));
            self.bind(state, place, value, None, &expr.ty);
        }
        self.last_read = state.binding(place).copied();
        self.last_read.map_or_else(|| self.unknown(&expr.ty), |binding| binding.value)
    }

    pub(super) fn bind(
        &mut self,
        state: &mut State<'a>,
        place: Place,
        value: Value,
        set_by: Option<&'a Expr>,
        ty: &Type,
    ) {
        state.store.retain(|binding| binding.place != place);
        if state.store.len() >= FACTS {
            // What was only read goes first.
            let at = set_by.map_or(0, |expr| expr.span.start);
            let is_dead = |binding: &Binding| {
                matches!(self.terms.object_of(binding.place), Object::Local(index)
                if self.last_uses[index] < at)
            };
            let is_read =
                |binding: &Binding| binding.set_by.is_none() && !self.is_private(self.terms.object_of(binding.place));
            let oldest = state
                .store
                .iter()
                .find(|own| is_read(own))
                .or(state.store.iter().find(|own| is_dead(own)))
                .unwrap_or(&state.store[0])
                .place;
            self.forget(state, |_, binding| binding.place == oldest);
        }
        let time = self.tick();
        state.store.push(Binding { place, value, set_by, time, trust: Trust::Firm, is_pointer: !ty.is_number() });
    }

    pub(super) fn store(
        &mut self,
        state: &mut State<'a>,
        place: Place,
        value: Value,
        expr: &'a Expr,
        target: &'a Expr,
    ) {
        let (object, location) = (self.terms.object_of(place), self.terms.location(place));
        let old = state.binding(place).copied();
        state.store.retain(|binding| binding.place != place);
        if !matches!(location, Location::Local(_)) || !target.ty.is_number() && !target.ty.is_pointer() {
            self.forget_aliases(state, place, target);
        }
        if !self.is_private(object) {
            self.note_write(state, object);
            self.inferred.has_effects = true;
            state.pending.clear();
        }
        if !self.is_own(state, place) || target.ty.is_record() || target.ty.is_volatile || self.is_element(place) {
            self.keep(state, value, Some(expr));
        } else if let Object::Local(index) = self.terms.pointed_to(value)
            && !self.function.variables[index].ty.is_number()
        {
            // It may now be filled under another type.
            self.forget_unset(state, Object::Local(index));
        }
        let stored = if target.ty.is_record() { self.terms.unknown(Range::ANY) } else { value };
        self.bind(state, place, stored, Some(expr), &target.ty);
        if let Some(old) = old.filter(|old| old.value != value) {
            self.check_overwritten(state, &old, expr);
        }
    }

    /// We do not keep track of which element of an array holds what.
    fn is_element(&self, place: Place) -> bool {
        match self.terms.location(place) {
            Location::Member(owner, _) => self.is_element(owner),
            Location::Pointee(pointer) => {
                matches!(self.terms.term(pointer), Term::Elements(_) | Term::Offset(..) | Term::At(..))
            }
            _ => false,
        }
    }

    /// Whether it is `array[3]`, for a local array of numbers or pointers.
    fn is_fixed_element(&self, place: Place) -> bool {
        let Location::Pointee(pointer) = self.terms.location(place) else { return false };
        matches!(self.terms.term(self.terms.split(pointer).0), Term::Elements(array)
            if matches!(self.terms.location(array), Location::Local(_)))
    }

    /// Whether it is `*out`, for a parameter `out`.
    pub(super) fn is_output(&self, place: Place) -> bool {
        matches!(self.terms.location(place), Location::Pointee(pointer)
            if matches!(self.terms.term(pointer), Term::Parameter(_)))
    }

    /// Whether what is stored in a place is still this function's to follow.
    pub(super) fn is_own(&self, state: &State, place: Place) -> bool {
        let object = self.terms.object_of(place);
        self.is_private(object) || self.is_held(state, object) || self.is_output(place)
    }

    fn is_held(&self, state: &State, object: Object) -> bool {
        let is_own = |resource: &super::state::Resource| {
            resource.status == Status::Held && !resource.is_lent && resource.source < super::Source::Name
        };
        state.resources.iter().any(|resource| Object::Behind(resource.value) == object && is_own(resource))
    }

    /// Forgets the other places that a write may change.
    fn forget_aliases(&mut self, state: &mut State<'a>, place: Place, target: &Expr) {
        let (object, location) = (self.terms.object_of(place), self.terms.location(place));
        let mut overlaps = false;
        let mut part = target;
        while let ExprKind::Member(operator, whole, _) = &part.kind {
            let owner = if *operator == "." { Some(&whole.ty) } else { whole.ty.target() };
            overlaps |= owner.and_then(|owner| owner.record(&self.scope)).is_none_or(|record| record.overlaps());
            if *operator != "." {
                break;
            }
            part = whole;
        }
        let is_loose =
            overlaps || self.is_element(place) || !matches!(location, Location::Member(..) | Location::Local(_));
        let is_fixed =
            self.is_fixed_element(place) && matches!(&target.kind, ExprKind::Index(array, _) if array.ty.is_array());
        self.forget(state, |this, other| {
            let is_unset = matches!(this.terms.term(other.value), Term::Unset(_));
            if is_fixed && this.is_private(object) && (is_unset || this.is_fixed_element(other.place)) {
                return false;
            }
            let (its_object, its_location) = (this.terms.object_of(other.place), this.terms.location(other.place));
            if its_object == object {
                let is_apart = matches!((location, its_location), (Location::Member(a, _), Location::Member(b, _))
                    if a == b && !overlaps);
                return this.terms.is_inside(other.place, place) || is_loose && (is_unset || !is_apart);
            }
            if this.is_private(object) || this.is_private(its_object) {
                return false;
            }
            match (location, its_location) {
                (Location::Member(_, a), Location::Member(_, b)) => {
                    a == b && (other.set_by.is_some() || !other.is_pointer)
                }
                (Location::Pointee(_), _) => {
                    let is_alike = other.is_pointer == target.ty.is_pointer() && !target.ty.is_char();
                    is_alike && !matches!(its_location, Location::Member(..))
                        || target.ty.is_pointer() && this.terms.constant_of(other.value).is_some()
                }
                _ => false,
            }
        });
    }

    /// What the forgotten places held can no longer be followed.
    pub(super) fn forget(&mut self, state: &mut State<'a>, is_lost: impl Fn(&Self, &Binding<'a>) -> bool) {
        let lost: Vec<_> = state.store.extract_if(.., |binding| is_lost(self, binding)).collect();
        for binding in &lost {
            if binding.set_by.is_some() || self.is_private(self.terms.object_of(binding.place)) {
                self.lose_sight_of(state, binding.value);
            }
            if let Some(whole) = self.terms.container(binding.place).and_then(|owner| self.blank_binding(state, owner))
            {
                state.store.retain(|other| other.place != whole.place);
            }
        }
        if !lost.is_empty() {
            state.epoch = self.tick();
        }
    }

    pub(super) fn forget_unset(&mut self, state: &mut State<'a>, object: Object) {
        self.forget(state, |this, binding| {
            this.terms.object_of(binding.place) == object && matches!(this.terms.term(binding.value), Term::Unset(_))
        });
    }

    /// Forgets all that can be reached through a pointer, which a call may write to.
    pub(super) fn clobber(&mut self, state: &mut State<'a>, pointer: Value) {
        if matches!(self.terms.term(pointer), Term::Constant(_) | Term::Text(..) | Term::Named(_)) {
            return;
        }
        let object = self.terms.pointed_to(pointer);
        let part = match self.terms.term(self.terms.base(pointer)) {
            Term::Address(place) | Term::Elements(place)
                if self.terms.container(place).is_some() && !self.is_element(place) =>
            {
                Some(place)
            }
            _ => None,
        };
        self.note_write(state, object);
        self.forget_unset(state, object);
        let is_reached = |this: &Self, binding: &Binding| match part {
            // The callee may find its way to the whole struct, but not often to the pointers in it.
            Some(part) if this.terms.object_of(binding.place) == object => {
                this.terms.is_inside(binding.place, part)
                    || this.terms.constant_of(binding.value).is_some() && !this.is_private(object)
            }
            Some(_) => false,
            None => this.terms.is_reached_from(binding.place, object),
        };
        let is_stored_pointer =
            |binding: &&Binding| binding.is_pointer && binding.set_by.is_some() && is_reached(self, binding);
        let further: Vec<_> = state.store.iter().filter(is_stored_pointer).map(|binding| binding.value).collect();
        self.forget(state, is_reached);
        state.epoch = self.tick();
        further.into_iter().for_each(|inner| self.clobber(state, inner));
    }

    pub(super) fn cause_of(&self, state: &State<'a>, binding: &Binding<'a>) -> Cause<'a> {
        let is_plain = matches!(self.terms.term(binding.value), Term::Constant(_) | Term::Unset(_));
        let fact = state.fact(binding.value).filter(|_| !is_plain);
        let (expr, time) = fact.map_or((binding.set_by, binding.time), |fact| (fact.test, fact.time));
        let ends_loop = fact.and_then(|fact| fact.test).is_some_and(|test| self.is_loop_test(state, test));
        let is_unexplained = expr.is_none() || !is_plain && fact.is_none();
        let trust = if is_unexplained || ends_loop { Trust::Doubtful } else { binding.trust };
        let is_shared = !self.is_private(self.terms.object_of(binding.place));
        Cause { expr, time, suspect: empty_place(binding.place), trust, is_shared }
    }

    /// Whether a test is a part of a loop's condition.
    pub(super) fn is_loop_test(&self, state: &State<'a>, test: &Expr) -> bool {
        let decision = self.decisions_since(state, 0).find(|decision| decision.expr.id == test.id);
        decision.is_some_and(|decision| {
            matches!(decision.turn, super::doubt::Turn::Test { condition: Some(whole), .. }
            if self.loop_conditions.contains(&whole.id))
        })
    }

    /// Goes through a pointer. The path goes on as if it were sound.
    pub(super) fn use_pointer(
        &mut self,
        state: &mut State<'a>,
        subject: &'a Expr,
        pointer: Value,
        binding: Option<Binding<'a>>,
        user: &'a Expr,
    ) {
        if let (Object::Local(index), Some(binding)) = (self.terms.pointed_to(pointer), binding) {
            let variable = &self.function.variables[index];
            if !variable.is_static
                && !variable.is_parameter
                && variable.scope.end <= user.span.start
                && variable.origin == crate::c::Origin::Code
            {
                let cause = Cause { time: binding.time, trust: binding.trust, ..Cause::plain(binding.set_by) };
                self.report(state, Harm::EndedLocal(index), subject, user, cause);
            }
        }
        let Object::Behind(value) = self.terms.pointed_to(pointer) else { return };
        if self.quiet > 0 {
            return;
        }
        self.check_released(state, subject, value, user);
        let range = state.range(&self.terms, value);
        if range == Range::ZERO && value == pointer {
            let cause = binding.map(|binding| self.cause_of(state, &binding));
            if let Some(cause) = cause.or((user.call().or(subject.call()).is_some()).then_some(Cause::plain(None))) {
                self.report(state, Harm::Null, subject, user, cause);
            }
            return state.is_dead = true;
        }
        if !range.contains(0) || range == Range::ZERO {
            return;
        }
        self.check_untested(state, subject, value, user);
        if state.used.iter().all(|(used, _)| *used != value) {
            push_bounded(&mut state.used, (value, Some(user)));
        }
        state.assume(&self.terms, value, Range::NONZERO, None, self.time);
    }

    pub(super) fn check_writable(&mut self, state: &State<'a>, pointer: &'a Expr, object: Object, user: &'a Expr) {
        if matches!(object, Object::Behind(value) if matches!(self.terms.term(value), Term::Text(..))) {
            self.report(state, Harm::WriteToLiteral, pointer, user, Cause::plain(None));
        }
    }

    pub(super) fn check_untested(&mut self, state: &State<'a>, subject: &'a Expr, value: Value, user: &'a Expr) {
        let is_first = state.used.iter().all(|(used, _)| *used != value);
        if is_first && self.nullable.contains_key(&value) && !self.tested.contains(&value) {
            let cause = Cause::plain(self.calls.get(&value).copied());
            self.report(state, Harm::MaybeNull, subject, user, cause);
        }
    }

    pub(super) fn check_released(&mut self, state: &mut State<'a>, subject: &'a Expr, value: Value, user: &'a Expr) {
        let Some(released) =
            state.resource(value).filter(|own| own.status == Status::Released && own.family != super::LOCK).copied()
        else {
            return;
        };
        if !self.is_missing(state, &released) {
            self.report(state, Harm::UseAfterRelease, subject, user, self.cause_of_release(subject, &released));
            state.resources.retain(|own| own.value != value);
        }
    }

    pub(super) fn cause_of_release(&self, subject: &Expr, released: &super::Resource<'a>) -> Cause<'a> {
        let binding = self.last_read.filter(|binding| binding.value == released.value);
        let is_shared = subject.uncast().variable().is_none_or(|index| self.is_exposed[index]);
        let trust = binding.map_or(Trust::Firm, |binding| binding.trust);
        Cause {
            expr: released.changed,
            time: released.time,
            suspect: resource_status(released.value, Status::Released),
            trust,
            is_shared,
        }
    }
}
