//! What is known on one path, or on several that have been merged.

use std::rc::Rc;

use super::range::Range;
use super::summary::{Effect, Source};
use super::terms::{Place, Term, Terms, Value};
use crate::c::Name;
use crate::c::ast::{Expr, Stmt, is_comparison, mirrored, negated};
use crate::project::Form;

/// How many of each sort of fact a state keeps. The oldest go first.
pub const FACTS: usize = 48;

/// Counts up through the solver's run, so that it orders the events of a path.
pub type Time = u32;

/// How far the path that left a value in a place can be believed.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Trust {
    Firm,
    /// It holds only in the first round of a loop that changes the place.
    FirstRound,
    /// It holds only if a loop or a list of cases never changed the place, which may be impossible.
    Doubtful,
}

#[derive(Clone, Copy)]
pub struct Binding<'a> {
    pub place: Place,
    pub value: Value,
    /// The assignment or declaration. None if the value was only read.
    pub set_by: Option<&'a Expr>,
    pub time: Time,
    pub trust: Trust,
    pub is_pointer: bool,
}

#[derive(Clone, Copy)]
pub struct Fact<'a> {
    pub value: Value,
    pub range: Range,
    /// The test that last narrowed it.
    pub test: Option<&'a Expr>,
    /// The tests that gave it its lower and its upper bound.
    pub bounds: [Option<&'a Expr>; 2],
    pub time: Time,
}

/// `left operator right`, which a test has shown.
#[derive(Clone, Copy)]
pub struct Relation<'a> {
    pub left: Value,
    pub operator: Name,
    pub right: Value,
    pub test: Option<&'a Expr>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Status {
    Held,
    /// Stored where the function cannot see all who hold it.
    Kept,
    Released,
    /// Given to something that may release it.
    Returned,
}

/// Memory, a handle or a lock.
#[derive(Clone, Copy)]
pub struct Resource<'a> {
    pub value: Value,
    pub status: Status,
    /// The library's function that releases it, or [`LOCK`]. Empty if that is not known.
    pub family: Name,
    pub source: Source,
    pub form: Form,
    /// The call that acquired it. None if it came from outside.
    pub acquired: Option<&'a Expr>,
    /// The call or the store that gave it its status.
    pub changed: Option<&'a Expr>,
    /// Whether a function that we cannot see into has had it.
    pub is_lent: bool,
    /// Where the last such call stands.
    pub lent_at: u32,
    /// What the call that acquired it is known to have returned, where that is only guessed to mean success.
    pub verdict: Range,
    pub time: Time,
}

pub const LOCK: Name = "lock";
/// The family of whatever a local struct holds. The resource's value is the struct's address.
pub const CONTENTS: Name = "contents";

/// What a call did that depends on how it ended, which a test of its result will tell.
pub struct Pending<'a> {
    pub call: &'a Expr,
    pub result: Value,
    pub arguments: Vec<Value>,
    pub outcomes: Vec<(Range, Vec<Effect>)>,
    pub source: Source,
    /// For each argument that pointed to something unset, that binding.
    pub unset: Vec<(usize, Binding<'a>)>,
    /// The parameters that had been written through before the call.
    pub written: u64,
}

#[derive(Clone, Default)]
pub struct State<'a> {
    pub store: Vec<Binding<'a>>,
    pub facts: Vec<Fact<'a>>,
    pub relations: Vec<Relation<'a>>,
    pub resources: Vec<Resource<'a>>,
    pub pending: Vec<Rc<Pending<'a>>>,
    /// The pointers that have been used, each with its first use. None stands for a check that we cannot see.
    pub used: Vec<(Value, Option<&'a Expr>)>,
    /// A bit for each parameter that may have been written through.
    pub written: u64,
    /// The latest decision on the path, as an index into the solver's trail.
    pub trail: Option<u32>,
    /// The latest `goto`.
    pub jump: Option<&'a Stmt>,
    /// The value of the latest expression statement.
    pub last: Option<Value>,
    /// Changes whenever a binding is forgotten, so that the next read of its place is a new value.
    pub epoch: u32,
    pub is_dead: bool,
}

pub fn push_bounded<T>(list: &mut Vec<T>, item: T) {
    if list.len() >= FACTS {
        list.remove(0);
    }
    list.push(item);
}

impl<'a> State<'a> {
    pub fn binding(&self, place: Place) -> Option<&Binding<'a>> {
        self.store.iter().rfind(|binding| binding.place == place)
    }

    pub fn fact(&self, value: Value) -> Option<&Fact<'a>> {
        self.facts.iter().rfind(|fact| fact.value == value)
    }

    pub fn resource(&mut self, value: Value) -> Option<&mut Resource<'a>> {
        self.resources.iter_mut().rfind(|resource| resource.value == value)
    }

    pub fn range(&self, terms: &Terms, value: Value) -> Range {
        let own = match terms.term(value) {
            Term::Constant(_) => return terms.limits(value),
            Term::Offset(base, by) => self.range(terms, base).plus(Range::exactly(by)),
            Term::Converted(inner, limits) => match self.range(terms, inner) {
                fitting if fitting.is_within(limits) => fitting,
                wider if wider.truth() == Some(true) && keeps_zero(wider, limits) => {
                    limits.meet(Range::NONZERO).unwrap_or(limits)
                }
                _ => limits,
            },
            Term::Operation(operator, a, b) if is_comparison(operator) => {
                self.decides(terms, operator, a, b).map_or(Range::new(0, 1), |holds| Range::exactly(holds.into()))
            }
            Term::Operation(operator, a, b) => self.range(terms, a).operate(operator, self.range(terms, b)),
            _ => terms.limits(value),
        };
        self.fact(value).map_or(own, |fact| fact.range.meet(own).unwrap_or(fact.range))
    }

    /// The outcome of a comparison, if the path settles it.
    pub fn decides(&self, terms: &Terms, operator: Name, a: Value, b: Value) -> Option<bool> {
        let ((first, x), (second, y)) = (terms.split(a), terms.split(b));
        if first == second {
            return Range::exactly(x).decides(operator, Range::exactly(y));
        }
        let mut difference = Range::ANY;
        for relation in &self.relations {
            let known = match (relation.left, relation.right) {
                sides if sides == (a, b) => relation.operator,
                sides if sides == (b, a) => mirrored(relation.operator),
                _ => continue,
            };
            difference = difference.compared(known, Range::ZERO).unwrap_or(difference);
        }
        difference
            .decides(operator, Range::ZERO)
            .or_else(|| self.range(terms, a).decides(operator, self.range(terms, b)))
    }

    /// Narrows a value, and whatever it was made from. The path dies if the value cannot be in the range.
    pub fn assume(&mut self, terms: &Terms, value: Value, range: Range, test: Option<&'a Expr>, time: Time) {
        let before = self.range(terms, value);
        let Some(range) = before.meet(range) else { return self.is_dead = true };
        if range == before {
            return;
        }
        match terms.term(value) {
            Term::Offset(base, by) => self.assume(terms, base, range.plus(Range::exactly(-by)), test, time),
            Term::Converted(inner, limits) => match (self.range(terms, inner), range.truth()) {
                (fitting, _) if fitting.is_within(limits) => self.assume(terms, inner, range, test, time),
                (wider, Some(holds)) if keeps_zero(wider, limits) => {
                    self.assume(terms, inner, if holds { Range::NONZERO } else { Range::ZERO }, test, time);
                }
                _ => {}
            },
            Term::Operation(operator, a, b) if is_comparison(operator) => {
                let operator = if range == Range::ZERO { negated(operator) } else { operator };
                return self.assume_comparison(terms, operator, a, b, test, time);
            }
            _ => {}
        }
        let old = self.facts.iter().rposition(|fact| fact.value == value).map(|index| self.facts.remove(index));
        let kept = old.map_or([None; 2], |old| old.bounds);
        let bounds = [
            if range.low > before.low { test } else { kept[0] },
            if range.high < before.high { test } else { kept[1] },
        ];
        push_bounded(&mut self.facts, Fact { value, range, test, bounds, time });
    }

    pub fn assume_comparison(
        &mut self,
        terms: &Terms,
        operator: Name,
        a: Value,
        b: Value,
        test: Option<&'a Expr>,
        time: Time,
    ) {
        if let Some(holds) = self.decides(terms, operator, a, b) {
            return self.is_dead |= !holds;
        }
        let (left, right) = (self.range(terms, a), self.range(terms, b));
        // Only a constant makes a bound that the author chose.
        let by = |other: Range| test.filter(|_| other.single().is_some());
        match (left.compared(operator, right), right.compared(mirrored(operator), left)) {
            (Some(narrowed_left), Some(narrowed_right)) => {
                self.assume(terms, a, narrowed_left, by(right), time);
                self.assume(terms, b, narrowed_right, by(left), time);
            }
            _ => self.is_dead = true,
        }
        if !self.is_dead && self.decides(terms, operator, a, b).is_none() {
            push_bounded(&mut self.relations, Relation { left: a, operator, right: b, test });
        }
    }

    /// Whether any test has said anything about a number, other than what it is not less than.
    pub fn is_tested(&self, terms: &Terms, value: Value) -> bool {
        fn has(terms: &Terms, whole: Value, part: Value) -> bool {
            whole == part
                || match terms.term(whole) {
                    Term::Offset(inner, _) | Term::Converted(inner, _) => has(terms, inner, part),
                    Term::Operation(_, a, b) | Term::At(a, b) => has(terms, a, part) || has(terms, b, part),
                    _ => false,
                }
        }
        let is_floor = |fact: &Fact| fact.bounds[0].is_some() && fact.bounds[1].is_none() && fact.value == value;
        self.facts.iter().any(|fact| fact.test.is_some() && has(terms, fact.value, value) && !is_floor(fact))
            || self
                .relations
                .iter()
                .any(|relation| has(terms, relation.left, value) || has(terms, relation.right, value))
            || self.used.iter().any(|(checked, _)| has(terms, *checked, value))
    }
}

/// Whether a conversion is taken to turn only zero into zero. A status in a `long` fits an `int`.
fn keeps_zero(from: Range, to: Range) -> bool {
    to.high - to.low >= (from.high - from.low).min(u32::MAX.into())
}
