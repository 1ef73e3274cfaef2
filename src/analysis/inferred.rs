//! Writing a function's summary from its paths.

use super::calls::Argument;
use super::doubt::Turn;
use super::range::Range;
use super::solver::Solver;
use super::state::{LOCK, State, Status, Trust};
use super::summary::*;
use super::terms::{Location, Object, Place, Term, Value};
use crate::c::ast::{Definition, Stmt, StmtKind};

/// Beyond this many outcomes, those that differ only in their results are merged.
const OUTCOMES: usize = 10;
/// The most steps in a path.
const STEPS: usize = 5;

/// What holds on some path so far.
#[derive(Default)]
pub(super) struct Inferred {
    pub parameters: Vec<Parameter>,
    pub outcomes: Vec<Outcome>,
    pub may_exit: bool,
    pub may_unlock: bool,
    /// Whether it takes a lock, which is then the one that it is taken to release.
    pub takes_lock: bool,
    pub writes_globals: bool,
    pub may_allocate: bool,
    pub is_count: bool,
    /// Whether it writes to anything but its own variables, or calls what may.
    pub has_effects: bool,
    /// For each new result, whether nothing in it has been set.
    pub unset_results: Vec<bool>,
    pub null: Option<Null>,
    pub format: Option<Format>,
    /// The parameters whose product is the size of each result.
    pub sizes: Vec<Vec<usize>>,
    /// The places that hold pointers to locks.
    pub lock_holders: Vec<Place>,
}

impl Inferred {
    pub fn new(function: &Definition) -> Self {
        let untouched = Parameter {
            is_kept: Answer::No,
            takes_members: Answer::No,
            is_written: Answer::No,
            is_used: true,
            is_always_kept: true,
            ..Parameter::default()
        };
        Self { parameters: vec![untouched; function.signature.parameters.len()], ..Self::default() }
    }
}

impl<'a> Solver<'a> {
    fn parameter_index(&self, value: Value) -> Option<usize> {
        if let Term::Parameter(index) = self.terms.term(self.terms.linear(value).0) { Some(index) } else { None }
    }

    /// The parameter that an object is reached through, and whether it is what that points to itself.
    fn owner(&self, object: Object) -> Option<(usize, bool)> {
        match (object, self.terms.loaded_from(object)) {
            (_, Some(holder)) => Some((self.owner(self.terms.object_of(holder))?.0, false)),
            (Object::Behind(value), _) => Some((self.parameter_index(value)?, true)),
            // A struct that is passed by value.
            (Object::Local(index), _) => (index < self.inferred.parameters.len()).then_some((index, true)),
            _ => None,
        }
    }

    pub(super) fn note_kept(&mut self, object: Object, is_kept: Answer) {
        let Some((index, is_direct)) = self.owner(object) else { return };
        let parameter = &mut self.inferred.parameters[index];
        parameter.takes_members = parameter.takes_members.max(is_kept.min(Answer::Unknown));
        parameter.is_written = parameter.is_written.max(Answer::Unknown);
        if is_direct {
            parameter.is_kept = parameter.is_kept.max(is_kept);
        }
    }

    pub(super) fn note_members_taken(&mut self, object: Object, is_kept: Answer) {
        if let Some((index, _)) = self.owner(object) {
            let parameter = &mut self.inferred.parameters[index];
            parameter.takes_members = parameter.takes_members.max(is_kept);
        }
    }

    pub(super) fn note_released(&mut self, value: Value) {
        if let Some(index) = self.parameter_index(value) {
            self.inferred.parameters[index].may_release = true;
        } else {
            self.note_members_released(value);
        }
    }

    pub(super) fn note_members_released(&mut self, value: Value) {
        if let Some((index, _)) = self.owner(self.terms.pointed_to(value)) {
            self.inferred.parameters[index].releases_members = true;
        }
    }

    pub(super) fn note_write(&mut self, state: &mut State<'a>, object: Object) {
        match self.owner(object) {
            Some((index, _)) => {
                self.inferred.parameters[index].is_written = Answer::Yes;
                state.written |= 1 << index.min(63);
            }
            None if self.is_private(object)
                || state.resources.iter().any(|own| Object::Behind(own.value) == object) => {}
            None => {
                // It may be an alias of any parameter that has been lost from sight.
                self.inferred.writes_globals = true;
            }
        }
    }

    /// A wrapper hands on its format, and the size of its buffer.
    pub(super) fn note_call(&mut self, state: &State<'a>, summary: &Summary, arguments: &[Argument<'a>]) {
        let own = |index: usize| {
            arguments.get(index).and_then(|argument| match self.terms.term(argument.value) {
                Term::Parameter(index) => Some(index),
                _ => None,
            })
        };
        if let Some((format, index)) =
            summary.format.filter(|format| !format.has_values).and_then(|format| Some((format, own(format.index)?)))
        {
            let signature = &self.function.signature;
            let has_values = signature.is_variadic && index + 1 == signature.parameters.len();
            self.inferred.format =
                (has_values || !signature.is_variadic).then_some(Format { index, has_values, ..format });
        }
        let sized: Vec<_> = (0..arguments.len())
            .filter_map(|index| {
                let [size] = summary.parameter(index).size[..] else { return None };
                let is_free = !state.is_tested(&self.terms, arguments.get(size)?.value) && state.trail.is_none();
                Some((own(index)?, own(size).filter(|_| is_free)?))
            })
            .collect();
        sized.into_iter().for_each(|(buffer, size)| self.inferred.parameters[buffer].size = vec![size]);
    }

    /// How the caller would reach a value.
    fn path(&self, value: Value) -> Option<Path> {
        let path = match self.terms.term(value) {
            Term::Parameter(index) => Path::parameter(index),
            Term::Address(place) => self.path_to(place)?,
            Term::Load(place, _) => {
                let mut path = self.path_to(place)?;
                path.steps.push(Step::Load);
                path
            }
            _ => return None,
        };
        (path.steps.len() <= STEPS).then_some(path)
    }

    fn path_to(&self, place: Place) -> Option<Path> {
        match self.terms.location(place) {
            Location::Local(_) => None,
            Location::Global(name) => Some(Path { start: Start::Global(name), steps: Vec::new() }),
            Location::Pointee(pointer) => self.path(pointer),
            Location::Member(owner, name) => {
                let mut path = self.path_to(owner)?;
                path.steps.push(Step::Member(name));
                Some(path)
            }
        }
    }

    /// The family of a value that the function has made and nothing else has had.
    fn owned_family(&self, state: &mut State<'a>, value: Value) -> Option<crate::c::Name> {
        let Object::Behind(pointer) = self.terms.pointed_to(value) else { return None };
        let is_stored = |binding: &super::state::Binding| {
            binding.value == pointer && !self.is_private(self.terms.object_of(binding.place))
        };
        let holders = state.store.iter().filter(|binding| is_stored(binding)).count();
        let resource = state.resource(pointer)?;
        (resource.status == Status::Held
            && !resource.is_lent
            && resource.source < Source::Name
            && resource.family != LOCK
            && holders <= 1)
            .then_some(resource.family)
    }

    fn effects(&mut self, state: &mut State<'a>, returned: Option<Value>) -> Vec<Effect> {
        let mut all = Vec::new();
        for resource in state.resources.iter().filter(|own| own.source < Source::Name) {
            let Some(path) = self.path(resource.value) else { continue };
            // A member that is freed and replaced is no longer what the caller would read there.
            let is_own = path.steps.is_empty() || path.steps == [Step::Load];
            all.extend(match (resource.status, resource.family, resource.acquired) {
                (Status::Held, LOCK, _) => Some(Effect::Locks(path)),
                (Status::Released, LOCK, None) => Some(Effect::Unlocks(path)),
                (Status::Released, family, None)
                    if is_own && (matches!(path.start, Start::Parameter(_)) || !self.inferred.writes_globals) =>
                {
                    Some(Effect::Releases(path, family))
                }
                _ => None,
            });
        }
        for binding in state.store.iter().filter(|own| own.set_by.is_some() && own.trust == Trust::Firm) {
            if let (Location::Global(name), Some(number)) =
                (self.terms.location(binding.place), self.terms.constant_of(binding.value))
                && name != "errno"
                && self.last_fork == 0
            {
                all.push(Effect::Sets(Path { start: Start::Global(name), steps: Vec::new() }, number));
            }
        }
        for (index, parameter) in self.function.signature.parameters.iter().enumerate() {
            if !parameter.ty.target().is_some_and(|target| {
                !target.is_const && !target.is_char() && (target.is_number() || target.is_pointer())
            }) {
                continue;
            }
            let pointer = self.terms.value(Term::Parameter(index), Range::ANY);
            let place = self.terms.place(Location::Pointee(pointer));
            match state.binding(place).filter(|binding| binding.set_by.is_some()).map(|binding| binding.value) {
                Some(value) => {
                    // Where the result is worked out from it, the result says whether there is one.
                    let range = state.range(&self.terms, value);
                    let is_there = range.high > 0
                        && (!range.contains(0) || returned.is_none_or(|own| self.terms.constant_of(own).is_some()));
                    let family = self.owned_family(state, value).filter(|_| returned != Some(value) && is_there);
                    all.extend(family.map(|family| Effect::Gives(Path::parameter(index), family)));
                    all.extend(
                        self.terms.constant_of(value).map(|number| Effect::Sets(Path::parameter(index), number)),
                    );
                    self.keep(state, value, None);
                }
                None if state.written >> index.min(63) & 1 == 0 => all.push(Effect::Leaves(index)),
                None => {}
            }
        }
        all
    }

    fn returns(&mut self, state: &mut State<'a>, value: Value) -> Returns {
        if let Some(family) = self.owned_family(state, value) {
            let factor = |value: Value| self.parameter_index(value).filter(|_| self.terms.linear(value).1 == 0);
            let size = self.extents.get(&value).and_then(|&size| match self.terms.term(self.terms.linear(size).0) {
                Term::Operation("*", a, b) if self.terms.linear(size).1 == 0 => Some(vec![factor(a)?, factor(b)?]),
                _ => Some(vec![factor(size)?]),
            });
            self.inferred.sizes.push(size.unwrap_or_default());
            let place = self.terms.place(Location::Pointee(value));
            let is_set = state.store.iter().any(|own| own.place != place && self.terms.is_inside(own.place, place));
            self.inferred.unset_results.push(self.unset_binding(state, place).is_some() && !is_set);
            // What it holds goes to the caller with it.
            self.keep(state, value, None);
            return Returns::New(family);
        }
        let result = &self.function.signature.result;
        if let Term::Parameter(index) = self.terms.term(value) {
            return Returns::Argument(index);
        }
        let object = self.terms.pointed_to(value);
        let is_kept = matches!(object, Object::Behind(own)
            if state.resource(own).is_some_and(|own| own.status == Status::Kept && own.changed.is_some()));
        let is_found = self
            .terms
            .loaded_from(object)
            .is_some_and(|place| !matches!(self.terms.object_of(place), Object::Local(_)));
        let is_borrowed = is_kept
            || is_found
            || self.owner(object).is_some()
            || matches!(object, Object::Global(_) | Object::Local(_))
            || self.calls.get(&value).is_some_and(|call| {
                self.summary_of_known(call)
                    .is_some_and(|own| own.outcomes.iter().any(|own| own.returns == Returns::Borrowed))
            });
        if !result.is_number() {
            self.lose_sight_of(state, value);
        }
        match self.terms.term(value) {
            Term::Constant(_) => Returns::Plain,
            _ if result.is_number() => Returns::Plain,
            Term::Text(..) => Returns::Borrowed,
            _ if is_borrowed => Returns::Borrowed,
            _ => Returns::Unknown,
        }
    }

    fn summary_of_known(&self, call: &crate::c::ast::Expr) -> Option<&Summary> {
        self.flow.summaries.get(call.call()?.0).map(|summary| &**summary)
    }

    pub(super) fn add_outcome(&mut self, mut state: State<'a>, value: Option<Value>) {
        let result = value.map_or(Range::ANY, |value| state.range(&self.terms, value));
        let mut conditions = Vec::new();
        for index in 0..self.inferred.parameters.len() {
            let own = self.terms.value(Term::Parameter(index), Range::ANY);
            conditions.extend(state.fact(own).map(|fact| (index, fact.range)));
            let is_stored = |binding: &super::state::Binding| {
                binding.value == own && !matches!(self.terms.object_of(binding.place), Object::Local(_))
            };
            self.inferred.parameters[index].is_always_kept &= result.high < 0 || state.store.iter().any(is_stored);
            self.inferred.parameters[index].is_used &= state.used.iter().any(|(used, by)| *used == own && by.is_some());
        }
        let may_have_exited = self.decisions_since(&state, 0).any(|decision| matches!(decision.turn, Turn::MayExit));
        let is_refusal = conditions.iter().any(|(_, range)| *range == Range::ZERO);
        if self.function.signature.result.is_pointer() && result.contains(0) && !is_refusal {
            let failed = state
                .facts
                .iter()
                .filter(|fact| fact.range == Range::ZERO)
                .filter_map(|fact| self.nullable.get(&fact.value));
            let null = match result {
                Range::ZERO => failed.max().copied().or(Some(Null::Sometimes)),
                _ => value
                    .filter(|own| state.used.iter().all(|(used, _)| used != own))
                    .and_then(|own| self.nullable.get(&own).copied()),
            };
            let null = if may_have_exited { null.min(Some(Null::Sometimes)) } else { null };
            self.inferred.null = self.inferred.null.max(null);
        }
        let is_count = |value: Value| {
            matches!(self.terms.term(value), Term::Length(..))
                || self.calls.get(&value).and_then(|call| self.summary_of_known(call)).is_some_and(|own| own.is_count)
        };
        self.inferred.is_count |= result.high > 1 && value.is_some_and(|own| is_count(self.terms.linear(own).0));
        let effects = self.effects(&mut state, value);
        let returns = value.map_or(Returns::Plain, |value| self.returns(&mut state, value));
        let returns = if result.high <= 0 && matches!(returns, Returns::New(_)) { Returns::Plain } else { returns };
        add(&mut self.inferred.outcomes, Outcome { result, returns, conditions, effects });
    }

    pub(super) fn into_summary(mut self) -> Option<Summary> {
        let inferred = std::mem::take(&mut self.inferred);
        let Inferred { mut parameters, mut outcomes, may_exit, null, format, ref sizes, .. } = inferred;
        if !self.flow.is_followed || outcomes.is_empty() && self.has_cut_paths {
            return None;
        }
        for (index, parameter) in parameters.iter_mut().enumerate() {
            parameter.is_used &= !outcomes.is_empty() && !may_exit_early(may_exit, &outcomes, index);
            if parameter.is_kept != Answer::No {
                outcomes
                    .iter_mut()
                    .for_each(|outcome| outcome.effects.retain(|effect| *effect != Effect::Leaves(index)));
            }
        }
        // One that only ever returns one constant is a stub, or will not stay so.
        let is_stub = outcomes.iter().all(|own| own.result.single().is_some() && own.result == outcomes[0].result);
        let is_idle =
            parameters.iter().all(|own| own.is_written == Answer::No && own.is_kept == Answer::No && !own.is_used);
        let is_idle = is_stub && is_idle && !self.function.is_static && !outcomes.is_empty() && format.is_none();
        self.add_uses(&mut parameters);
        let is_label = |own: &Stmt| matches!(own.kind, StmtKind::Label(_));
        let has_label =
            self.function.body.statements().iter().rev().skip(1).take_while(|own| !own.ends_in_jump()).any(is_label);
        // Whichever way its loops go, it returns one of the constants that were seen.
        let is_open = |own: &Stmt| {
            matches!(&own.kind, StmtKind::Return(Some(value))
            if !value.constant.is_some_and(|constant| outcomes.iter().any(|own| own.result.contains(constant))))
        };
        let is_complete = !self.has_cut_paths || !self.function.body.has(&is_open);
        if self.has_cut_paths {
            outcomes.iter_mut().for_each(|outcome| outcome.conditions.clear());
        }
        let size = sizes.first().filter(|first| sizes.iter().all(|other| other == *first)).cloned().unwrap_or_default();
        let mut summary = Summary {
            source: Source::Body,
            is_exhaustive: is_complete && !is_stub,
            is_idle,
            last_result: self.function.last_value().and_then(|value| value.constant).filter(|_| !has_label),
            outcomes,
            parameters,
            may_exit,
            may_unlock: inferred.may_unlock && !inferred.takes_lock,
            writes_globals: inferred.writes_globals,
            may_allocate: inferred.may_allocate,
            is_count: inferred.is_count,
            is_pure: !inferred.has_effects && !may_exit && !self.function.has_conditionals,
            is_unset: !size.is_empty() && inferred.unset_results.iter().all(|own| *own),
            null: null.filter(|_| !is_stub),
            format,
            size,
            ..Summary::default()
        };
        if format.is_some_and(|format| format.dialect == Dialect::Printf) {
            summary.rest = Parameter {
                is_kept: Answer::No,
                takes_members: Answer::No,
                is_written: Answer::No,
                ..Parameter::default()
            };
        }
        Some(summary)
    }
}

/// A function that ends the program when it is given null has checked it.
fn may_exit_early(may_exit: bool, outcomes: &[Outcome], index: usize) -> bool {
    may_exit && outcomes.iter().any(|outcome| outcome.conditions.iter().all(|(own, _)| *own != index))
}

fn add(outcomes: &mut Vec<Outcome>, new: Outcome) {
    let is_crowded = outcomes.len() >= OUTCOMES;
    let nulls = |outcome: &Outcome| {
        outcome.conditions.iter().filter(|(_, range)| range.high <= 0).map(|own| own.0).collect::<Vec<_>>()
    };
    let is_like = |old: &Outcome| old.effects == new.effects && old.returns == new.returns;
    let position =
        outcomes.iter().position(|old| is_like(old) && old.result == new.result && nulls(old) == nulls(&new));
    let position = position.or_else(|| {
        outcomes.iter().position(|old| is_crowded && is_like(old) && old.result.truth() == new.result.truth())
    });
    let Some(old) = position.or((outcomes.len() >= 2 * OUTCOMES).then_some(0)).map(|index| &mut outcomes[index]) else {
        return outcomes.push(new);
    };
    old.result = old.result.join(new.result);
    old.returns = if old.returns == new.returns { old.returns } else { Returns::Unknown };
    old.effects.retain(|effect| new.effects.contains(effect));
    let shared = |(index, range): &(usize, Range)| {
        Some((*index, range.join(new.conditions.iter().find(|own| own.0 == *index)?.1)))
    };
    old.conditions = old.conditions.iter().filter_map(shared).collect();
}

/// What holds whichever of two definitions is built.
pub(super) fn either(a: &Summary, b: &Summary) -> Summary {
    let mut outcomes = a.outcomes.clone();
    b.outcomes.iter().for_each(|outcome| add(&mut outcomes, outcome.clone()));
    let parameter = |index: usize| {
        let (a, b) = (a.parameter(index), b.parameter(index));
        Parameter {
            is_kept: a.is_kept.max(b.is_kept),
            takes_members: a.takes_members.max(b.takes_members),
            is_written: a.is_written.max(b.is_written),
            is_used: a.is_used && b.is_used,
            is_trusted: a.is_trusted && b.is_trusted,
            may_release: a.may_release || b.may_release,
            releases_members: a.releases_members || b.releases_members,
            count: a.count.filter(|_| a.count == b.count),
            reads: a.reads.iter().copied().filter(|own| b.reads.contains(own)).collect(),
            ..Parameter::default()
        }
    };
    Summary {
        source: Source::Body,
        definition: a.definition.clone(),
        is_exhaustive: a.is_exhaustive && b.is_exhaustive,
        parameters: (0..a.parameters.len().max(b.parameters.len())).map(parameter).collect(),
        rest: parameter(usize::MAX),
        may_exit: a.may_exit || b.may_exit,
        writes_globals: a.writes_globals || b.writes_globals,
        may_unlock: a.may_unlock || b.may_unlock,
        may_allocate: a.may_allocate || b.may_allocate,
        is_unset: a.is_unset && b.is_unset,
        is_idle: a.is_idle || b.is_idle,
        last_result: a.last_result.filter(|_| a.last_result == b.last_result),
        null: a.null.min(b.null),
        format: a.format.filter(|_| a.format == b.format),
        outcomes,
        ..Summary::default()
    }
}
