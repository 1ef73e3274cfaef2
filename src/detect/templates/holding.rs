//! What may have become of a resource at each point of its function.

use serde::{Deserialize, Serialize};

use super::Scene;
use super::names::{gives_descriptor, standard, takes};
use super::uses::{taker, tests_failure};
use crate::c::{self, Role, Sort, Source, Tokens};
use crate::detect::contradictions::{leaves, receiver};

/// The states that a resource may be in, one bit each.
pub const UNSET: u8 = 1;
pub const NULL: u8 = 2;
pub const HELD: u8 = 4;
pub const GONE: u8 = 8;
/// Handed on, or unknown.
pub const HANDED: u8 = 16;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Form {
    /// `x = acquire(…)`
    Assigned,
    /// `acquire(…, &x)`
    Filled,
    /// `acquire(x)`, as for a lock.
    Called,
    /// It is only released here.
    Given,
}

/// What a node does to a resource. Of several, the last in this order counts.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Event {
    None,
    Use,
    Hand,
    Release,
    Declare,
    /// It gets a value that is not followed.
    Reset,
    Clear,
    Acquire,
}

pub struct Resource {
    /// Empty for a lock that takes no argument.
    pub subject: Tokens,
    pub form: Form,
    /// The callees that acquire it, and those that release it.
    pub acquires: Vec<usize>,
    pub releases: Vec<usize>,
    pub events: Vec<Event>,
    /// The states before each node.
    pub states: Vec<u8>,
    /// Whether a node, or one after it, has any use for what is held before it.
    pub is_live: Vec<bool>,
}

impl Scene<'_> {
    pub(super) fn propagate(&self, resource: &mut Resource) {
        let (source, nodes) = (self.source, &self.flow.nodes);
        let failure = |node: &c::Node| {
            tests_failure(source, node.tokens.clone(), &resource.subject)
                .filter(|_| node.sort == Sort::Test && resource.form != Form::Called)
        };
        let failures: Vec<_> = nodes
            .iter()
            .zip(&resource.events)
            .map(|(node, event)| (*event != Event::None).then(|| failure(node))?)
            .collect();
        let may_fail = failures.iter().any(Option::is_some)
            || resource.acquires.iter().any(|&callee| standard(source.word(callee)).is_some());
        let refusals: Vec<_> = resource
            .acquires
            .iter()
            .filter(|_| resource.form != Form::Assigned)
            .filter_map(|&callee| self.refusal(callee, resource))
            .flatten()
            .collect();
        let is_parameter = source.resolve(resource.subject.start).is_some_and(|d| d.role == Role::Parameter)
            && resource.subject.len() == 1;
        resource.states[0] = if resource.form == Form::Given && is_parameter {
            HELD
        } else if resource.form == Form::Called {
            UNSET
        } else {
            HANDED
        };
        let mut waiting = vec![0];
        while let Some(index) = waiting.pop() {
            let state = resource.states[index];
            let turn = |from: u8, to: u8| if state & from == 0 { state } else { state & !from | to };
            let state = match resource.events[index] {
                Event::None | Event::Use => state,
                Event::Hand => turn(HELD, HANDED),
                Event::Release => turn(!NULL, GONE),
                Event::Declare => UNSET,
                Event::Reset => HANDED,
                Event::Clear => NULL,
                Event::Acquire => HELD | if may_fail { NULL } else { 0 },
            };
            for &(next, if_true) in &nodes[index].next {
                let state = match failures[index] {
                    _ if refusals.contains(&(index, next)) => HANDED,
                    _ if self.is_given_back(resource, index, next) => resource.states[index],
                    Some(failure) if failure == if_true => state & (UNSET | GONE) | NULL,
                    Some(_) => state & !NULL,
                    None => state,
                };
                if resource.states[next] | state != resource.states[next] {
                    resource.states[next] |= state;
                    waiting.push(next);
                }
            }
        }
        let mut is_changed = true;
        while std::mem::take(&mut is_changed) {
            for (index, node) in nodes.iter().enumerate().rev() {
                let passes = resource.events[index] < Event::Declare;
                if passes && !resource.is_live[index] && node.next.iter().any(|next| resource.is_live[next.0]) {
                    (resource.is_live[index], is_changed) = (true, true);
                }
            }
        }
    }

    /// Whether a test gives a resource to a function, and an edge leads straight to the failure of that. A function that
    /// fails has seldom kept anything.
    fn is_given_back(&self, resource: &Resource, test: usize, next: usize) -> bool {
        let (source, nodes) = (self.source, &self.flow.nodes);
        let is_lent = |place: Tokens| {
            nodes[test].tokens.contains(&place.start)
                && taker(source, &place)
                    .is_some_and(|callee| !takes(source.word(callee)) && !self.pairs.is_release(source.word(callee)))
        };
        let is_failure = || {
            let body = source.whole_statement(source.mate(source.enclosing(nodes[test].tokens.start).last()?)? + 1)?;
            let exit = nodes[next..]
                .iter()
                .take_while(|node| body.contains(&node.tokens.start))
                .find(|node| node.sort != Sort::Plain)?;
            Some(exit.sort == Sort::Exit && self.is_failure(&exit.tokens))
        };
        resource.events[test] == Event::Hand
            && nodes[test].sort == Sort::Test
            && self.mentions(&resource.subject).any(is_lent)
            && is_failure() == Some(true)
    }

    /// The edges on which a call that reports its own success may have failed.
    fn refusal(&self, callee: usize, resource: &Resource) -> Option<Vec<(usize, usize)>> {
        let (source, own) = (self.source, self.flow.node_at(callee)?);
        let status = receiver(source, callee);
        let asks = |node: usize| {
            status
                .as_ref()
                .is_some_and(|status| source.repeats(status, self.flow.nodes[node].tokens.clone()).next().is_some())
        };
        let test = (own..self.flow.nodes.len())
            .take(4)
            .find(|&node| self.flow.nodes[node].sort == Sort::Test && (node == own || asks(node)))?;
        let head = source.enclosing(self.flow.nodes[test].tokens.start).last()?;
        let body = source.whole_statement(source.mate(head)? + 1)?;
        let is_cleanup = |place: &Tokens| {
            source.is_tested(place.clone())
                || taker(source, place).is_some_and(|callee| resource.releases.contains(&callee))
        };
        let is_success = match resource.form {
            Form::Called => resource.releases.iter().any(|release| body.contains(release)),
            _ => self
                .mentions(&resource.subject)
                .any(|place| body.contains(&place.start) && !(leaves(source, body.start) && is_cleanup(&place))),
        };
        let is_failure = |next: usize| match body.contains(&self.flow.nodes[next].tokens.start) {
            _ if !is_success && !leaves(source, body.start) => true,
            is_inside => is_inside != is_success,
        };
        Some(self.flow.nodes[test].next.iter().filter(|next| is_failure(next.0)).map(|next| (test, next.0)).collect())
    }
}

impl Resource {
    /// Whether it is held on every path to a node, or else null, and is lost from there on.
    pub fn leaks_at(&self, node: usize) -> bool {
        self.states[node] & !NULL == HELD && !self.is_live[node]
    }

    pub fn release_nearest(&self, at: usize) -> Option<usize> {
        self.releases.iter().copied().min_by_key(|release| release.abs_diff(at))
    }

    pub fn is_descriptor(&self, source: &Source) -> bool {
        self.acquires.iter().any(|&callee| gives_descriptor(source.word(callee)))
            || source.resolve(self.subject.end - 1).is_some_and(|d| source.is_plain_number(d))
    }
}
