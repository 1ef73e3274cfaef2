//! What a call does to its caller's state: at once where all its outcomes agree, or else when its result is tested.

use std::rc::Rc;

use super::calls::Argument;
use super::doubt::Turn;
use super::range::Range;
use super::solver::Solver;
use super::state::{Binding, Pending, State};
use super::summary::{Answer, Effect, Outcome, Path, Source, Start, Step, Summary};
use super::terms::{Location, Object, Term, Value};
use crate::c::ast::Expr;
use crate::c::types::Type;
use crate::project::Form;

/// Whether every outcome has an effect, but for those in which its argument is null.
fn is_certain(effect: &Effect, outcomes: &[&Outcome]) -> bool {
    let is_moot = |outcome: &Outcome| match effect {
        Effect::Releases(Path { start: Start::Parameter(index), .. }, _) => {
            outcome.conditions.iter().any(|(own, range)| own == index && range.high <= 0)
        }
        _ => false,
    };
    outcomes.iter().all(|outcome| outcome.effects.contains(effect) || is_moot(outcome))
}

/// What a place held before the call can no longer be read after it.
fn is_about_old_value(effect: &Effect) -> bool {
    matches!(effect, Effect::Releases(path, _) if !path.steps.is_empty())
}

impl<'a> Solver<'a> {
    pub(super) fn take_effect(
        &mut self,
        state: &mut State<'a>,
        call: &'a Expr,
        summary: &Summary,
        outcomes: &[&Outcome],
        arguments: &[Argument<'a>],
        (result, is_discarded): (Value, bool),
    ) {
        let mut certain: Vec<&Effect> = Vec::new();
        for outcome in outcomes {
            // Whoever ignores the result of taking a lock takes it to succeed.
            let is_assumed =
                |effect: &Effect| is_discarded && outcome.result == Range::ZERO && matches!(effect, Effect::Locks(_));
            for effect in outcome.effects.iter().filter(|effect| is_certain(effect, outcomes) || is_assumed(effect)) {
                certain.extend((!certain.contains(&effect)).then_some(effect));
            }
        }
        let (values, written): (Vec<_>, _) = (arguments.iter().map(|argument| argument.value).collect(), state.written);
        let unset = |(index, argument): (usize, &Argument)| match self.terms.term(argument.value) {
            Term::Address(place) => Some((index, self.unset_binding(state, place).filter(|own| own.place == place)?)),
            _ => None,
        };
        let unset: Vec<_> = arguments.iter().enumerate().filter_map(unset).collect();
        let is_release = |effect: &&&Effect| matches!(effect, Effect::Releases(..));
        // Members go before their owners.
        let mut releases: Vec<_> = certain.iter().filter(is_release).collect();
        releases.sort_by_key(|effect| matches!(effect, Effect::Releases(path, _) if path.steps.is_empty()));
        for (index, argument) in
            arguments.iter().enumerate().filter(|(index, _)| summary.parameter(*index).takes_members != Answer::No)
        {
            if certain.iter().any(|effect| matches!(effect, Effect::Releases(path, _) if path.is_parameter(index))) {
                self.hand_on_members(state, self.terms.pointed_to(argument.value), Answer::Unknown);
            }
        }
        for effect in releases {
            self.apply(state, call, effect, &values, summary.source, Some(arguments));
        }
        let targets: Vec<_> = certain.iter().map(|effect| self.target(state, effect, &values)).collect();
        if summary.may_unlock && !certain.iter().any(|effect| matches!(effect, Effect::Unlocks(_))) {
            self.unlock_any(state, call);
        }
        self.pass_arguments(state, call, summary, arguments, &certain);
        for (effect, target) in
            certain.iter().zip(targets).filter(|(effect, _)| !matches!(effect, Effect::Releases(..)))
        {
            target.into_iter().for_each(|target| self.apply_at(state, call, effect, target, summary.source));
        }
        let open = |outcome: &&Outcome| {
            (
                outcome.result,
                outcome
                    .effects
                    .iter()
                    .filter(|own| !certain.contains(own) && !is_about_old_value(own))
                    .cloned()
                    .collect::<Vec<_>>(),
            )
        };
        let outcomes: Vec<_> = outcomes.iter().map(open).collect();
        if !is_discarded && outcomes.iter().any(|(_, effects)| !effects.is_empty()) {
            state.pending.push(Rc::new(Pending {
                call,
                result,
                arguments: values,
                outcomes,
                source: summary.source,
                unset,
                written,
            }));
        }
    }

    /// What may happen to each argument, whichever way the call ends.
    fn pass_arguments(
        &mut self,
        state: &mut State<'a>,
        call: &'a Expr,
        summary: &Summary,
        arguments: &[Argument<'a>],
        certain: &[&Effect],
    ) {
        for (index, argument) in arguments.iter().enumerate() {
            let (parameter, value) = (summary.parameter(index), argument.value);
            let is_released =
                certain.iter().any(|effect| matches!(effect, Effect::Releases(path, _) if path.is_parameter(index)));
            let is_resource = state.resource(value).is_some() || matches!(self.terms.term(value), Term::Parameter(_));
            if parameter.releases_members {
                self.note_members_released(value);
            }
            if is_released || argument.expr.ty.is_number() && !is_resource {
                continue;
            }
            let is_release = self.is_release(call, summary, index);
            if is_release {
                self.give_up_through(state, value, call);
            }
            match parameter.is_kept {
                _ if parameter.may_release => self.give_up(state, value, call),
                // One that frees through a copy of the pointer's bytes, or that only counts down, has shown nothing.
                Answer::No if is_release && state.resource(value).is_some_and(|own| own.source == Source::Name) => {
                    self.give_up(state, value, call)
                }
                Answer::No => {}
                _ if is_release && matches!(self.terms.pointed_to(value), Object::Behind(_)) => {
                    self.give_up(state, value, call)
                }
                Answer::Yes => self.keep(state, value, Some(call)),
                Answer::Unknown => self.lend(state, value, call),
            }
            if parameter.takes_members != Answer::No {
                let object = if let Term::Copy(place) = self.terms.term(value) {
                    self.terms.object_of(place)
                } else {
                    self.terms.pointed_to(value)
                };
                self.hand_on_members(state, object, parameter.takes_members);
            }
            if parameter.is_written != Answer::No && !argument.expr.ty.is_number() {
                self.clobber(state, value);
            }
            if let (true, Term::Address(place), Some(operand)) =
                (parameter.is_external, self.terms.term(value), argument.expr.uncast().unary("&"))
                && operand.ty.is_integer()
            {
                let number = self.unknown(&operand.ty);
                self.external.insert(number, call);
                self.bind(state, place, number, Some(argument.expr), &operand.ty);
            }
        }
        if summary.writes_globals {
            self.inferred.writes_globals = true;
            let is_shared = |this: &Self, binding: &Binding| {
                let mut object = this.terms.object_of(binding.place);
                while let Some(holder) = this.terms.loaded_from(object) {
                    object = this.terms.object_of(holder);
                }
                matches!(object, Object::Global(_) | Object::Local(_))
                    && !this.is_private(object)
                    && !this.is_lock_holder(binding)
            };
            self.forget(state, is_shared);
            state.pending.clear();
            self.decide(state, call, Turn::Call);
        } else if summary.source == Source::Library {
            let errno = self.terms.place(Location::Global("errno"));
            self.forget(state, |_, binding| binding.place == errno);
        }
        self.inferred.may_exit |= summary.may_exit;
    }

    /// A global pointer that has only been read is taken to stay as it is, so that a lock behind it keeps its name.
    fn is_lock_holder(&self, binding: &Binding) -> bool {
        binding.set_by.is_none() && self.inferred.lock_holders.contains(&binding.place)
    }

    /// The value that an effect is about.
    fn target(&mut self, state: &mut State<'a>, effect: &Effect, arguments: &[Value]) -> Option<Value> {
        let path = match effect {
            Effect::Leaves(_) => return None,
            Effect::Releases(path, _)
            | Effect::Declines(path)
            | Effect::Locks(path)
            | Effect::Unlocks(path)
            | Effect::Gives(path, _)
            | Effect::Fills(path)
            | Effect::Sets(path, _) => path,
        };
        let mut value = match path.start {
            Start::Parameter(index) => *arguments.get(index)?,
            Start::Global(name) => {
                let place = self.terms.place(Location::Global(name));
                self.terms.address(place)
            }
        };
        for step in &path.steps {
            let place = self.terms.place(Location::Pointee(value));
            value = match step {
                Step::Member(name) => {
                    let member = self.terms.place(Location::Member(place, name));
                    self.terms.address(member)
                }
                Step::Load => match state.binding(place) {
                    Some(binding) if matches!(self.terms.term(binding.value), Term::Unset(_)) => return None,
                    Some(binding) => binding.value,
                    None => self.terms.value(Term::Load(place, state.epoch), Range::ANY),
                },
            };
        }
        Some(value)
    }

    pub(super) fn apply(
        &mut self,
        state: &mut State<'a>,
        call: &'a Expr,
        effect: &Effect,
        values: &[Value],
        source: Source,
        arguments: Option<&[Argument<'a>]>,
    ) {
        let Some(target) = self.target(state, effect, values) else { return };
        let Effect::Releases(path, family) = effect else { return self.apply_at(state, call, effect, target, source) };
        let argument = match path.start {
            Start::Parameter(index) if path.steps.is_empty() => arguments.and_then(|all| all.get(index)),
            _ => None,
        };
        self.last_read = argument.and_then(|own| own.binding);
        self.release(state, target, family, call, argument.map(|own| own.expr), source);
    }

    fn apply_at(&mut self, state: &mut State<'a>, call: &'a Expr, effect: &Effect, target: Value, source: Source) {
        let argument =
            |path: &Path| if let Start::Parameter(index) = path.start { call.children().nth(index + 1) } else { None };
        let place = self.terms.place(Location::Pointee(target));
        match effect {
            Effect::Locks(_) => {
                self.inferred.lock_holders.extend(self.terms.loaded_from(self.terms.pointed_to(target)));
                self.lock(state, target, call, source);
            }
            Effect::Unlocks(_) => self.unlock(state, target, call, source),
            Effect::Gives(path, family) if self.is_own(state, place) => {
                let value = self.terms.unknown(Range::ANY);
                self.bind(state, place, value, argument(path), &Type::default());
                self.acquire(state, value, family, call, source, Form::Filled);
            }
            Effect::Declines(_) => {
                if let Some(own) = state.resource(target).filter(|own| own.changed.is_some_and(|by| by.id == call.id)) {
                    (own.status, own.changed) = (super::Status::Held, None);
                }
            }
            Effect::Fills(_) => self.fill(state, target, call),
            Effect::Sets(path, number) if self.terms.constant_of(target).is_none() => {
                let (value, ty) = (
                    self.terms.constant(*number),
                    argument(path).and_then(|own| own.ty.target()).cloned().unwrap_or_default(),
                );
                self.bind(state, place, value, Some(call), &ty);
            }
            _ => {}
        }
    }

    /// Carries out what the tests on a path have shown that earlier calls did.
    pub(super) fn settle(&mut self, state: &mut State<'a>) {
        for pending in std::mem::take(&mut state.pending) {
            let range = state.range(&self.terms, pending.result);
            let left: Vec<_> = pending.outcomes.iter().filter(|(result, _)| result.meet(range).is_some()).collect();
            let Some((success, first)) = left.first() else { continue };
            // A guess waits for a test that leaves the usual result of success.
            let is_guess = pending.source == Source::Name;
            if is_guess && (!self.tested.contains(&pending.result) || success.contains(0) && !range.contains(0)) {
                state.pending.push(pending.clone());
                continue;
            }
            let certain: Vec<_> =
                first.iter().filter(|effect| left.iter().all(|(_, effects)| effects.contains(effect))).collect();
            if certain.is_empty() {
                state.pending.extend(left.iter().any(|(_, effects)| !effects.is_empty()).then(|| pending.clone()));
            }
            for effect in certain {
                let is_since =
                    |binding: &Binding| binding.set_by.is_some_and(|set| set.span.start >= pending.call.span.end);
                match effect {
                    Effect::Leaves(index) => {
                        if let Some(Term::Parameter(own)) =
                            pending.arguments.get(*index).map(|own| self.terms.term(*own))
                        {
                            state.written &= pending.written | !(1 << own.min(63));
                        }
                        let Some((_, unset)) = pending.unset.iter().find(|(own, _)| own == index) else { continue };
                        if state.binding(unset.place).is_none() {
                            let time = self.tick();
                            state.store.push(Binding { set_by: Some(pending.call), time, ..*unset });
                        }
                    }
                    Effect::Gives(..) | Effect::Sets(..) => {
                        let target = self
                            .target(state, effect, &pending.arguments)
                            .map(|own| self.terms.place(Location::Pointee(own)));
                        if target.is_some_and(|place| {
                            state.binding(place).is_none_or(|own| own.set_by.is_some() && !is_since(own))
                        }) {
                            self.apply(state, pending.call, effect, &pending.arguments, pending.source, None);
                        }
                    }
                    _ => self.apply(state, pending.call, effect, &pending.arguments, pending.source, None),
                }
            }
            let is_its =
                |own: &&mut super::Resource| is_guess && own.acquired.is_some_and(|call| call.id == pending.call.id);
            state.resources.iter_mut().filter(is_its).for_each(|own| own.verdict = range);
        }
    }

    /// A state once for each way in which the call that gave a value may have ended.
    pub(super) fn cases_of(&mut self, state: State<'a>, value: Option<Value>) -> Vec<State<'a>> {
        let Some(pending) =
            state.pending.iter().find(|own| Some(own.result) == value && own.source != Source::Name).cloned()
        else {
            return vec![state];
        };
        let case = |(range, _): &(Range, _)| {
            let mut own = state.clone();
            own.assume(&self.terms, pending.result, *range, None, self.time);
            self.settle(&mut own);
            own
        };
        pending.outcomes.iter().map(case).collect()
    }
}
