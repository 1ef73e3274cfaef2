//! Whether a path can be believed.
//!
//! The solver takes two tests to be independent unless it sees that they are not. Where some paths to a test have a
//! flaw in store and others do not, the test may well be there to tell them apart, so a flaw behind it is doubtful.

use std::rc::Rc;

use super::flow::{Harm, Hazard};
use super::merge::Suspect;
use super::solver::Solver;
use super::state::{State, Time, Trust};
use crate::c::ast::Expr;

/// A flaw more decisions than this from its cause is doubtful.
const REACH: usize = 200;
/// How many decisions a finding shows.
const SHOWN: usize = 3;

pub(super) enum Turn<'a> {
    /// A test that could have gone either way.
    /// One that `is_check` asks whether a call has failed, which has nothing to do with the paths before that call.
    Test { holds: bool, condition: Option<&'a Expr>, common: Option<Rc<[Suspect]>>, is_in_loop: bool, is_check: bool },
    /// A call that may write to anything but this function's own variables.
    Call,
    /// The path may end here: at a call that ends a branch and may never return, or at a test of an unknown constant.
    MayExit,
    /// A `switch` or a chain of `else if` in which nothing matched.
    NoMatch,
}

pub(super) struct Decision<'a> {
    pub expr: &'a Expr,
    pub turn: Turn<'a>,
    time: Time,
    previous: Option<u32>,
}

/// What a flaw rests on.
#[derive(Clone, Copy)]
pub(super) struct Cause<'a> {
    pub expr: Option<&'a Expr>,
    pub time: Time,
    pub suspect: Suspect,
    pub trust: Trust,
    /// Whether a call may have changed it unseen.
    pub is_shared: bool,
}

impl<'a> Cause<'a> {
    /// One that no path can remove.
    pub fn plain(expr: Option<&'a Expr>) -> Self {
        Self { expr, time: Time::MAX, suspect: 0, trust: Trust::Firm, is_shared: false }
    }
}

impl<'a> Solver<'a> {
    pub(super) fn decide(&mut self, state: &mut State<'a>, expr: &'a Expr, turn: Turn<'a>) {
        let time = self.tick();
        self.trail.push(Decision { expr, turn, time, previous: state.trail });
        state.trail = Some(self.trail.len() as u32 - 1);
    }

    pub(super) fn test_turn(&self, holds: bool, is_check: bool) -> Turn<'a> {
        let (condition, common, is_in_loop) = (self.condition, self.common.clone(), self.loop_depth > 0);
        Turn::Test { holds, condition, common, is_in_loop, is_check }
    }

    /// Notes what all the states at a condition have in common.
    pub(super) fn start_condition(&mut self, condition: Option<&'a Expr>, states: &[State<'a>]) {
        self.condition = condition;
        self.common = match (states, condition) {
            ([first, others @ ..], Some(condition)) if !others.is_empty() && self.depth.is_none() => {
                let of = |state| self.suspects(state, condition.span.start).map(|(suspect, _)| suspect);
                let mut common: Vec<_> = of(first).collect();
                for other in others {
                    let own: Vec<_> = of(other).collect();
                    common.retain(|suspect| own.contains(suspect));
                }
                Some(common.into())
            }
            ([_, _, ..], _) => Some(Rc::default()),
            _ => None,
        };
    }

    /// The latest first.
    pub(super) fn decisions_since(&self, state: &State, time: Time) -> impl Iterator<Item = &Decision<'a>> {
        let at = |index: Option<u32>| index.map(|index| &self.trail[index as usize]);
        let all = std::iter::successors(at(state.trail), move |decision| at(decision.previous));
        all.take_while(move |decision| decision.time > time).take(REACH)
    }

    /// Whether getting to `at` depends on how a condition went.
    pub(super) fn guards(&self, condition: Option<&Expr>, at: &Expr) -> bool {
        condition
            .and_then(|condition| self.rejoins.get(&condition.id))
            .is_none_or(|statement| statement.contains(at.span))
    }

    /// The places since some time at which the path may have ended.
    pub(super) fn dead_ends(&self, state: &State, since: Time) -> Vec<&'a Expr> {
        self.decisions_since(state, since).filter(|own| matches!(own.turn, Turn::MayExit)).map(|own| own.expr).collect()
    }

    pub(super) fn is_doubtful(&self, state: &State, cause: Cause, at: &Expr) -> bool {
        let raises_doubt = |(index, decision): (usize, &Decision)| match &decision.turn {
            _ if index + 1 == REACH => true,
            Turn::Test { condition, common, is_in_loop, is_check, .. } => {
                let is_mixed = !is_check && common.as_ref().is_some_and(|common| !common.contains(&cause.suspect));
                (is_mixed || *is_in_loop && cause.trust == Trust::FirstRound) && self.guards(*condition, at)
            }
            Turn::Call => cause.is_shared,
            Turn::MayExit | Turn::NoMatch => false,
        };
        cause.trust == Trust::Doubtful || self.decisions_since(state, cause.time).enumerate().any(raises_doubt)
    }

    pub(super) fn shown_decisions(&self, state: &State, since: Time) -> Vec<(&'a Expr, bool)> {
        let shown = |decision: &Decision<'a>| match decision.turn {
            Turn::Test { holds, .. } if decision.expr.is_written() => Some((decision.expr, holds)),
            _ => None,
        };
        let mut all: Vec<_> = self.decisions_since(state, since).filter_map(shown).take(SHOWN).collect();
        all.reverse();
        all
    }

    pub(super) fn report(
        &mut self,
        state: &State<'a>,
        harm: Harm,
        subject: &'a Expr,
        user: &'a Expr,
        cause: Cause<'a>,
    ) {
        if self.depth.is_some() || self.quiet > 0 || state.is_dead {
            return;
        }
        let (is_doubtful, decisions) =
            (self.is_doubtful(state, cause, subject), self.shown_decisions(state, cause.time));
        let dead_ends = self.dead_ends(state, cause.time);
        let hazard =
            Hazard { harm, subject, user, cause: cause.expr, is_doubtful, dead_ends, is_always: false, decisions };
        let doubts = |own: &Hazard| (own.is_doubtful, own.dead_ends.len());
        let (index, count) = self.hazards.entry((harm, subject.id)).or_insert((self.flow.hazards.len(), 0));
        *count += 1;
        match self.flow.hazards.get_mut(*index) {
            Some(known) if doubts(&hazard) < doubts(known) => *known = hazard,
            Some(_) => {}
            None => self.flow.hazards.push(hazard),
        }
    }
}
