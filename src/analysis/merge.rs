//! Keeping the states at a point few. Those that agree on what may go wrong are merged, and the others stay apart.

use std::hash::{BuildHasher, Hash};
use std::rc::Rc;

use rustc_hash::FxBuildHasher;

use super::range::Range;
use super::solver::Solver;
use super::state::{Binding, Fact, Resource, State, Status};
use super::terms::{Location, Object, Place, Term, Value};

/// The most states at one point.
const STATES: usize = 8;

/// Names something that a state knows and that may lead to a finding.
pub type Suspect = u64;

fn suspect(parts: impl Hash) -> Suspect {
    FxBuildHasher.hash_one(parts)
}

/// That a place is unset, or null.
pub fn empty_place(place: Place) -> Suspect {
    suspect(("empty", place))
}

pub fn resource_status(value: Value, status: Status) -> Suspect {
    suspect(("resource", value, status))
}

impl<'a> Solver<'a> {
    /// Whether the call that should have acquired it failed.
    pub(super) fn is_missing(&self, state: &State, resource: &Resource) -> bool {
        let range = state.range(&self.terms, resource.value);
        // Descriptor 0 is seldom meant to be closed.
        let is_marker = |relation: &super::state::Relation| {
            relation.operator == "==" && [relation.left, relation.right].contains(&resource.value)
        };
        range.high <= 0 || resource.family == "close" && range.high <= 2 || state.relations.iter().any(is_marker)
    }

    fn is_live(&self, place: Place, at: u32) -> bool {
        !matches!(self.terms.object_of(place), Object::Local(index) if self.last_uses[index] < at)
    }

    pub(super) fn suspects<'s>(
        &'s self,
        state: &'s State<'a>,
        at: u32,
    ) -> impl Iterator<Item = (Suspect, Option<&'s Binding<'a>>)> {
        let is_empty = move |binding: &&Binding| {
            self.is_live(binding.place, at)
                && (matches!(self.terms.term(binding.value), Term::Unset(_)) && !self.is_zeros(binding)
                    || binding.is_pointer && state.range(&self.terms, binding.value) == Range::ZERO)
        };
        let places = state.store.iter().filter(is_empty).map(|binding| (empty_place(binding.place), Some(binding)));
        let resources = state
            .resources
            .iter()
            .filter(|resource| resource.status != Status::Kept && !self.is_missing(state, resource));
        places.chain(resources.map(|resource| (resource_status(resource.value, resource.status), None)))
    }

    /// States are told apart less at each level: by their variables' signs too, by their suspects, by their resources.
    fn signature(&self, state: &State<'a>, at: u32, level: usize) -> u64 {
        let suspects = self.suspects(state, at).filter(|(_, binding)| level < 2 || binding.is_none());
        let sum = suspects.fold(0u64, |sum, (suspect, _)| sum.wrapping_add(suspect));
        let sign = |binding: &Binding| {
            let range = state.range(&self.terms, binding.value);
            let is_local =
                matches!(self.terms.location(binding.place), Location::Local(_)) && self.is_live(binding.place, at);
            (is_local && !binding.is_pointer && range.truth().is_some()).then(|| {
                suspect(("sign", binding.place, self.terms.constant_of(binding.value), range.truth(), range.high < 0))
            })
        };
        state.store.iter().filter(|_| level == 0).filter_map(sign).fold(sum, u64::wrapping_add)
    }

    /// `at` is the byte where the paths meet.
    pub(super) fn merge(&mut self, mut states: Vec<State<'a>>, at: u32) -> Vec<State<'a>> {
        states.retain(|state| !state.is_dead);
        for level in 0..3 {
            if states.len() <= if level == 0 { 1 } else { STATES } {
                return states;
            }
            let mut groups: Vec<(u64, State)> = Vec::with_capacity(states.len());
            for state in states {
                let signature = self.signature(&state, at, level);
                match groups.iter_mut().find(|group| group.0 == signature) {
                    Some((_, first)) => self.join(first, state),
                    None => groups.push((signature, state)),
                }
            }
            states = groups.into_iter().map(|(_, state)| state).collect();
        }
        for state in states.split_off(STATES.min(states.len())) {
            self.join(&mut states[STATES - 1], state);
        }
        states
    }

    /// Leaves in `first` what holds in both.
    pub(super) fn join(&mut self, first: &mut State<'a>, mut second: State<'a>) {
        if first.is_dead || second.is_dead {
            return if first.is_dead {
                *first = second
            };
        }
        self.work += first.store.len() / 4;
        let (mut store, mut lost) = (Vec::with_capacity(first.store.len()), Vec::new());
        let extra = second.store.iter().filter(|binding| first.binding(binding.place).is_none());
        for binding in first.store.iter().chain(extra) {
            let (a, b) = (first.binding(binding.place), second.binding(binding.place));
            let range = match a.zip(b) {
                Some((a, b)) if a.value == b.value && self.is_zeros(a) == self.is_zeros(b) => {
                    let set_by = a.set_by.filter(|_| b.set_by.is_some());
                    store.push(Binding { trust: a.trust.max(b.trust), set_by, ..*a });
                    continue;
                }
                Some((a, b)) => first.range(&self.terms, a.value).join(second.range(&self.terms, b.value)),
                None => Range::ANY,
            };
            lost.extend(a.into_iter().chain(b).map(|binding| binding.value));
            let is_unset = |binding: &Binding| matches!(self.terms.term(binding.value), Term::Unset(_));
            // A member that only one path has set must not look unset.
            if range != Range::ANY
                || binding.set_by.is_some() && !is_unset(binding) && self.terms.container(binding.place).is_some()
            {
                let value = self.terms.unknown(range);
                store.push(Binding { value, trust: super::state::Trust::Doubtful, ..*binding });
            }
        }
        if !lost.is_empty() || first.epoch != second.epoch {
            first.epoch = self.tick();
        }
        for value in lost {
            self.lose_sight_of(first, value);
            self.lose_sight_of(&mut second, value);
        }
        first.store = store;
        self.join_resources(first, &second);
        let joined = |fact: &Fact<'a>| {
            let (range, other) = (fact.range.join(second.range(&self.terms, fact.value)), second.fact(fact.value)?);
            let same =
                |side: usize| fact.bounds[side].filter(|own| other.bounds[side].is_some_and(|its| its.id == own.id));
            Some(Fact { range, bounds: [same(0), same(1)], ..*fact })
        };
        first.facts = first.facts.iter().filter_map(joined).collect();
        first.relations.retain(|own| second.decides(&self.terms, own.operator, own.left, own.right) == Some(true));
        first.pending.retain(|own| second.pending.iter().any(|other| Rc::ptr_eq(own, other)));
        first.used.retain(|own| second.used.iter().any(|other| other.0 == own.0));
        first.written |= second.written;
        first.last = first.last.filter(|_| first.last == second.last);
    }

    /// A resource is still followed only if both paths have it alike.
    fn join_resources(&mut self, first: &mut State<'a>, second: &State<'a>) {
        let resources = std::mem::take(&mut first.resources);
        for own in resources {
            let other = second.resources.iter().find(|other| other.value == own.value && other.status == own.status);
            if let Some(other) = other.filter(|other| self.is_missing(second, other) == self.is_missing(first, &own)) {
                first.resources.push(Resource {
                    is_lent: own.is_lent || other.is_lent,
                    lent_at: own.lent_at.max(other.lent_at),
                    ..own
                });
            }
        }
    }
}
