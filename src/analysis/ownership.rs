//! Who holds each resource: acquiring, handing on, releasing and losing.

use super::doubt::{Cause, Turn};
use super::flow::{Exit, Harm, Loss, Parting};
use super::merge::resource_status;
use super::range::Range;
use super::solver::Solver;
use super::state::{Binding, FACTS, LOCK, Resource, State, Status, Trust};
use super::summary::{Answer, Source};
use super::terms::{Object, Term, Value};
use crate::c::ast::{Expr, Stmt};
use crate::c::{Name, Span};
use crate::project::Form;

/// The families of heap memory, whose releases are no errors in each other's place on most systems.
fn is_memory(family: Name) -> bool {
    matches!(family, "free" | "g_free")
}

impl<'a> Solver<'a> {
    pub(super) fn acquire(
        &mut self,
        state: &mut State<'a>,
        value: Value,
        family: Name,
        call: &'a Expr,
        source: Source,
        form: Form,
    ) {
        let (time, acquired) = (self.tick(), Some(call));
        add(
            state,
            Resource {
                value,
                status: Status::Held,
                family,
                source,
                form,
                acquired,
                changed: None,
                is_lent: false,
                lent_at: 0,
                verdict: Range::ANY,
                time,
            },
        );
    }

    /// It is stored where others may find it.
    pub(super) fn keep(&mut self, state: &mut State<'a>, value: Value, by: Option<&'a Expr>) {
        let object = match self.terms.term(value) {
            Term::Copy(place) => self.terms.object_of(place),
            _ => self.terms.pointed_to(value),
        };
        self.empty(state, object, Status::Kept, by);
        self.hand_on(state, value, Answer::Yes, by);
    }

    /// It goes where we cannot follow it.
    pub(super) fn lose_sight_of(&mut self, state: &mut State<'a>, value: Value) {
        self.hand_on(state, value, Answer::Unknown, None);
    }

    fn hand_on(&mut self, state: &mut State<'a>, value: Value, is_kept: Answer, by: Option<&'a Expr>) {
        let object = match self.terms.term(value) {
            Term::Constant(_) | Term::Text(..) | Term::Unset(_) | Term::Named(_) => return,
            Term::Copy(place) => return self.hand_on_members(state, self.terms.object_of(place), is_kept),
            _ => self.terms.pointed_to(value),
        };
        self.note_kept(object, is_kept);
        match object {
            Object::Local(index) if !self.is_exposed[index] => {
                self.is_exposed[index] = true;
                self.forget_unset(state, object);
                self.hand_on_members(state, object, is_kept);
            }
            Object::Local(_) => self.forget_unset(state, object),
            Object::Behind(pointer) => {
                if let Some(resource) =
                    state.resource(pointer).filter(|own| own.status == Status::Held && own.family != LOCK)
                {
                    (resource.status, resource.changed) = (Status::Kept, by);
                    self.forget_unset(state, object);
                    self.hand_on_members(state, object, is_kept);
                }
            }
            Object::Global(_) => {}
        }
    }

    pub(super) fn hand_on_members(&mut self, state: &mut State<'a>, object: Object, is_kept: Answer) {
        self.note_members_taken(object, is_kept);
        let inside = state
            .store
            .iter()
            .filter(|binding| self.terms.object_of(binding.place) == object && binding.set_by.is_some());
        let values: Vec<_> = inside
            .map(|binding| binding.value)
            .filter(|value| !matches!(self.terms.term(*value), Term::Copy(_)))
            .collect();
        values.into_iter().for_each(|value| self.hand_on(state, value, is_kept, None));
    }

    /// A function that we cannot see into gets it.
    pub(super) fn lend(&mut self, state: &mut State<'a>, value: Value, call: &Expr) {
        match self.terms.pointed_to(value) {
            object @ Object::Behind(pointer) => {
                self.note_kept(object, Answer::Unknown);
                if let Some(resource) = state.resource(pointer) {
                    (resource.is_lent, resource.lent_at) = (true, call.span.start);
                }
                self.hand_on_members(state, object, Answer::Unknown);
            }
            // A function seldom holds on to the address of a number or a pointer.
            object @ Object::Local(index)
                if self.function.variables[index].ty.is_number() || self.function.variables[index].ty.is_pointer() =>
            {
                self.hand_on_members(state, object, Answer::Unknown);
            }
            _ => self.lose_sight_of(state, value),
        }
    }

    /// A function that may release it gets it.
    pub(super) fn give_up(&mut self, state: &mut State<'a>, value: Value, call: &'a Expr) {
        self.empty(state, self.terms.pointed_to(value), Status::Returned, Some(call));
        self.check_given_up(state, value, call);
        self.hand_on(state, value, Answer::Yes, Some(call));
        let Object::Behind(pointer) = self.terms.pointed_to(value) else { return };
        self.note_released(pointer);
        if let Some(resource) = state.resource(pointer).filter(|own| own.status == Status::Kept) {
            (resource.status, resource.changed) = (Status::Returned, Some(call));
        }
    }

    /// The call that is known or paired to release what this function acquired has had it already.
    fn check_given_up(&mut self, state: &mut State<'a>, value: Value, call: &'a Expr) {
        let Some(known) = state.resource(value).filter(|own| own.status == Status::Returned).copied() else { return };
        let is_again = known.changed.and_then(Expr::call).zip(call.call()).is_some_and(|(first, own)| first.0 == own.0)
            && known.changed.is_some_and(|first| first.id != call.id)
            && known.family != super::CONTENTS
            && call.call().is_some_and(|(name, _)| crate::project::Pairs::is_final(name));
        let subject = call.children().skip(1).filter(|own| !own.ty.is_number() && !own.is_constant()).last();
        if let Some(subject) =
            subject.filter(|_| is_again && known.acquired.is_some()).filter(|own| own.uncast().unary("&").is_none())
        {
            let cause =
                Cause { suspect: resource_status(value, Status::Returned), ..self.cause_of_release(subject, &known) };
            self.report(state, Harm::DoubleRelease, subject, call, cause);
        }
    }

    /// `subject` is the argument that is released, if it is one.
    pub(super) fn release(
        &mut self,
        state: &mut State<'a>,
        given: Value,
        family: Name,
        call: &'a Expr,
        subject: Option<&'a Expr>,
        source: Source,
    ) {
        let (object, is_library) = (self.terms.pointed_to(given), source == Source::Library);
        let is_text = matches!(self.terms.term(given), Term::Text(..));
        let (Object::Behind(value), false) = (object, is_text) else {
            if let Some(subject) = subject.filter(|_| is_memory(family)) {
                let cause = self
                    .binding_read(subject, given)
                    .map_or(Cause::plain(None), |binding| Cause { suspect: 0, ..self.cause_of_binding(&binding) });
                self.report(state, Harm::NotOnHeap, subject, call, cause);
            }
            return;
        };
        if self.terms.constant_of(value).is_some() || state.range(&self.terms, value).high <= 0 {
            return;
        }
        self.note_released(value);
        self.note_kept(object, Answer::Yes);
        self.empty(state, object, Status::Returned, Some(call));
        let known = state.resource(value).copied();
        if let Some((known, subject)) = known.zip(subject) {
            let is_new = known
                .acquired
                .and_then(|own| self.flow.summary(own.call()?.0))
                .is_some_and(|own| own.source == Source::Library);
            let is_moved = match self.terms.term(given) {
                Term::Offset(..) => self.extents.contains_key(&value) || is_new,
                // A loop has stepped it.
                Term::At(base, by) => base == value && is_new && matches!(self.terms.term(by), Term::Unknown(_)),
                _ => false,
            };
            let is_other = known.family != family
                && known.source < Source::Name
                && [known.family, family].iter().any(|own| own.contains("close"));
            match known.status {
                Status::Released => {
                    self.report(state, Harm::DoubleRelease, subject, call, self.cause_of_release(subject, &known))
                }
                Status::Held if is_other && source != Source::Config => {
                    self.report(state, Harm::WrongRelease(known.family), subject, call, Cause::plain(known.acquired))
                }
                Status::Held if is_moved && is_library => {
                    self.report(state, Harm::NotOnHeap, subject, call, Cause::plain(known.acquired))
                }
                Status::Kept if known.changed.is_some() => {
                    self.report(state, Harm::ReleaseOfKept, subject, call, Cause::plain(known.changed))
                }
                _ => {}
            }
        }
        let members: Vec<_> =
            state.store.extract_if(.., |binding| self.terms.object_of(binding.place) == object).collect();
        for member in members.iter().filter(|_| known.is_some_and(|own| own.status == Status::Held)) {
            self.check_lost(state, member, Parting::Owner(call));
        }
        let (time, form, acquired) =
            (self.tick(), known.map_or(Form::Assigned, |own| own.form), known.and_then(|own| own.acquired));
        add(
            state,
            Resource {
                value,
                status: Status::Released,
                family,
                source,
                form,
                acquired,
                changed: Some(call),
                is_lent: false,
                lent_at: known.map_or(0, |own| own.lent_at),
                verdict: known.map_or(Range::ANY, |own| own.verdict),
                time,
            },
        );
    }

    fn cause_of_binding(&self, binding: &Binding<'a>) -> Cause<'a> {
        Cause { expr: binding.set_by, time: binding.time, suspect: 0, trust: binding.trust, is_shared: false }
    }

    pub(super) fn lock(&mut self, state: &mut State<'a>, value: Value, call: &'a Expr, source: Source) {
        let held = state.resource(value).filter(|own| own.status == Status::Held && own.family == LOCK).copied();
        if let Some(held) = held {
            let cause = Cause {
                expr: held.acquired,
                time: held.time,
                suspect: resource_status(value, Status::Held),
                trust: Trust::Firm,
                is_shared: false,
            };
            self.report(state, Harm::Relock, call, call, cause);
        }
        self.inferred.takes_lock = true;
        // A lock that the caller held is only put back.
        let was_callers = state.resource(value).is_some_and(|own| own.family == LOCK && own.acquired.is_none());
        if was_callers {
            return state.resources.retain(|own| own.value != value);
        }
        if state.resource(value).is_none_or(|own| own.family == LOCK) {
            self.acquire(state, value, LOCK, call, source, Form::Called);
        }
    }

    pub(super) fn unlock(&mut self, state: &mut State<'a>, value: Value, call: &'a Expr, source: Source) {
        if let Some(own) =
            state.resource(value).filter(|own| own.family == LOCK && own.status == Status::Released).copied()
        {
            let cause = Cause {
                is_shared: true,
                time: own.time,
                suspect: resource_status(value, own.status),
                ..Cause::plain(own.changed)
            };
            self.report(state, Harm::Reunlock, call, call, cause);
        }
        let time = self.tick();
        if let Some(own) = state.resource(value).filter(|own| own.family == LOCK) {
            own.time = time;
            return (own.status, own.changed) = (Status::Released, Some(call));
        }
        self.unlock_any(state, call);
        let unlocked = Resource {
            value,
            status: Status::Released,
            family: LOCK,
            source,
            form: Form::Called,
            acquired: None,
            changed: Some(call),
            is_lent: false,
            lent_at: 0,
            verdict: Range::ANY,
            time,
        };
        if state.resource(value).is_none() {
            add(state, unlocked);
        }
    }

    /// Some lock is released, which may be any that is held under another name.
    pub(super) fn unlock_any(&mut self, state: &mut State<'a>, call: &'a Expr) {
        self.inferred.may_unlock = true;
        for lock in state.resources.iter_mut().filter(|own| own.family == LOCK && own.status == Status::Held) {
            (lock.status, lock.changed) = (Status::Returned, Some(call));
        }
    }

    pub(super) fn check_overwritten(&mut self, state: &mut State<'a>, old: &Binding<'a>, assignment: &'a Expr) {
        self.check_lost(state, old, Parting::Overwritten(assignment));
    }

    /// A binding has gone. It may have been the last that led to a resource.
    fn check_lost(&mut self, state: &mut State<'a>, gone: &Binding<'a>, parting: Parting<'a>) {
        let object @ Object::Behind(value) = self.terms.pointed_to(gone.value) else { return };
        let Some(resource) =
            state.resource(value).filter(|own| own.status == Status::Held && own.family != LOCK).copied()
        else {
            return;
        };
        if state.store.iter().all(|binding| {
            self.terms.pointed_to(binding.value) != object || self.terms.object_of(binding.place) == object
        }) {
            self.lose(state, resource, Some(gone), parting, Range::ANY);
            self.lose_sight_of(state, value);
        }
    }

    /// Ends the variables whose blocks are left.
    pub(super) fn end_scopes(&mut self, state: &mut State<'a>, parting: Parting<'a>, is_left: impl Fn(Span) -> bool) {
        let is_gone = |binding: &mut Binding| {
            matches!(self.terms.object_of(binding.place), Object::Local(index)
            if !self.function.variables[index].is_static && is_left(self.function.variables[index].scope))
        };
        let gone: Vec<_> = state.store.extract_if(.., is_gone).collect();
        if !gone.is_empty() {
            state.epoch = self.tick();
        }
        gone.iter().for_each(|binding| self.check_lost(state, binding, parting));
        let is_ended = |own: &mut Resource| {
            own.family == super::CONTENTS
                && own.status == Status::Held
                && matches!(self.terms.pointed_to(own.value), Object::Local(index) if is_left(self.function.variables[index].scope))
        };
        for resource in state.resources.extract_if(.., is_ended).collect::<Vec<_>>() {
            self.lose(state, resource, None, parting, Range::ANY);
        }
    }

    fn lose(
        &mut self,
        state: &State<'a>,
        resource: Resource<'a>,
        holder: Option<&Binding<'a>>,
        parting: Parting<'a>,
        result: Range,
    ) {
        let Some(acquired) =
            resource.acquired.filter(|_| self.depth.is_none() && self.quiet == 0 && !self.is_missing(state, &resource))
        else {
            return;
        };
        let suspect = resource_status(resource.value, Status::Held);
        let since = || self.decisions_since(state, resource.time).map(|decision| &decision.turn);
        let is_mixed = |turn: &Turn| {
            matches!(turn, Turn::Test { common: Some(common), .. } if !common.contains(&suspect))
                || matches!(turn, Turn::NoMatch)
        };
        let range = state.range(&self.terms, resource.value);
        let loss = Loss {
            resource,
            holder: match (self.terms.pointed_to(resource.value), holder) {
                (Object::Local(index), _) if resource.family == super::CONTENTS => acquired
                    .children()
                    .filter_map(|own| own.uncast().unary("&"))
                    .find(|own| own.any(&|part| part.variable() == Some(index))),
                (_, holder) => {
                    holder.and_then(|own| own.set_by).and_then(|set| set.changed().or(set.uncast().unary("&")))
                }
            },
            parting,
            jump: state.jump.filter(|jump| jump.span.start > acquired.span.start),
            result,
            is_mixed: since().any(is_mixed) || holder.is_some_and(|binding| binding.trust != Trust::Firm),
            dead_ends: self.dead_ends(state, resource.time),
            may_be_missing: resource.family != LOCK
                && if resource.family == "close" { range.low < 0 } else { range.contains(0) },
            decisions: self.shown_decisions(state, resource.time),
        };
        let span = match parting {
            Parting::Exit(statement) => statement.map_or(Span::default(), |statement| statement.span),
            Parting::Scope(statement) => statement.span,
            Parting::Overwritten(expr) | Parting::Owner(expr) => expr.span,
        };
        let index = *self.losses.entry((acquired.id, span)).or_insert(self.flow.losses.len());
        let Some(known) = self.flow.losses.get_mut(index) else { return self.flow.losses.push(loss) };
        let is_same_jump = known.jump.map(|jump| jump.span) == loss.jump.map(|jump| jump.span);
        let (jump, may_be_missing) = (loss.jump.filter(|_| is_same_jump), known.may_be_missing || loss.may_be_missing);
        let doubts = |loss: &Loss| (loss.dead_ends.len(), loss.is_mixed, loss.resource.is_lent);
        if doubts(&loss) < doubts(known) {
            *known = loss;
        }
        (known.jump, known.may_be_missing) = (jump, may_be_missing);
    }

    pub(super) fn check_return(&mut self, state: &State<'a>, expr: &'a Expr, value: Value) {
        let binding = self.binding_read(expr, value);
        match self.terms.pointed_to(value) {
            Object::Local(index)
                if !self.function.variables[index].is_static && self.function.signature.result.is_pointer() =>
            {
                let cause = binding.map_or(Cause::plain(None), |binding| self.cause_of_binding(&binding));
                self.report(state, Harm::ReturnedLocal(index), expr, expr, cause);
            }
            Object::Behind(pointer) if self.function.signature.result.is_pointer() => {
                self.check_released(&mut state.clone(), expr, pointer, expr)
            }
            _ => {}
        }
    }

    /// One path leaves the function.
    pub(super) fn leave(&mut self, mut state: State<'a>, statement: Option<&'a Stmt>, value: Option<Value>) {
        if state.is_dead {
            return;
        }
        if self.depth.is_some() {
            return self.add_outcome(state, value);
        }
        let result = value.map_or(Range::ANY, |value| state.range(&self.terms, value));
        self.check_stored_locals(&state);
        let given = state.store.iter().filter(|binding| {
            !self.is_private(self.terms.object_of(binding.place)) && self.is_reachable_outside(binding)
        });
        for value in given.map(|binding| binding.value).chain(value).collect::<Vec<_>>() {
            self.keep_without_exposing(&mut state, value);
        }
        state.resources = state.resources.iter().filter(|own| !self.is_missing(&state, own)).copied().collect();
        for resource in state.resources.iter().filter(|own| own.status == Status::Held) {
            let holders =
                || state.store.iter().filter(|binding| binding.value == resource.value && binding.set_by.is_some());
            let is_member_of_lost =
                |binding: &Binding| matches!(self.terms.object_of(binding.place), Object::Behind(_));
            if holders().next().is_none() || !holders().all(is_member_of_lost) {
                self.lose(
                    &state,
                    *resource,
                    holders().find(|own| !is_member_of_lost(own)),
                    Parting::Exit(statement),
                    result,
                );
            }
        }
        let is_doubtful = self
            .decisions_since(&state, 0)
            .find(|own| !matches!(own.turn, Turn::Call))
            .is_some_and(|last| matches!(last.turn, Turn::MayExit | Turn::NoMatch));
        self.flow.exits.push(Exit { statement, result, resources: state.resources, is_doubtful });
    }

    /// The address of a local is left in an output, or in a global that no later call could have been meant to read.
    fn check_stored_locals(&mut self, state: &State<'a>) {
        for binding in &state.store {
            let (Object::Local(index), Some(set)) = (self.terms.pointed_to(binding.value), binding.set_by) else {
                continue;
            };
            let is_outside = match self.terms.object_of(binding.place) {
                Object::Local(holder) => self.function.variables[holder].is_static,
                Object::Global(_) => true,
                Object::Behind(pointer) => matches!(self.terms.term(pointer), Term::Parameter(_)),
            };
            let is_last_use = || {
                !self
                    .function
                    .body
                    .any(&|own| matches!(own.kind, crate::c::ast::ExprKind::Call(..)) && own.span.start >= set.span.end)
            };
            if is_outside
                && binding.is_pointer
                && !self.function.variables[index].is_static
                && (self.is_output(binding.place) || is_last_use())
            {
                self.report(state, Harm::StoredLocal(index), set, set, Cause::plain(None));
            }
        }
    }

    fn is_reachable_outside(&self, binding: &Binding) -> bool {
        self.is_output(binding.place) || matches!(self.terms.object_of(binding.place), Object::Local(_))
    }

    /// Returning an address says nothing about the other paths.
    fn keep_without_exposing(&mut self, state: &mut State<'a>, value: Value) {
        if !matches!(self.terms.pointed_to(value), Object::Local(_)) {
            self.keep(state, value, None);
        }
    }
}

fn add<'a>(state: &mut State<'a>, resource: Resource<'a>) {
    state.resources.retain(|own| own.value != resource.value);
    if state.resources.len() >= FACTS {
        let oldest = state.resources.iter().position(|own| own.status != Status::Held);
        state.resources.remove(oldest.unwrap_or(0));
    }
    state.resources.push(resource);
}
