//! What a function acquires or releases, and by which calls.

use super::Scene;
use super::holding::{Event, Form, Resource};
use super::names::{accepts_null, borrows, owns};
use super::uses::{object, taker};
use crate::c::{self, Tokens, has_piece};
use crate::detect::contradictions::receiver;

/// The most resources that are followed in one function.
const LIMIT: usize = 48;

impl Scene<'_> {
    pub fn resources(&self) -> Vec<Resource> {
        let (source, mut found) = (self.source, Vec::<(Tokens, Vec<usize>)>::new());
        for callee in self.calls() {
            let (name, is_release) = (
                source.word(callee),
                self.pairs.is_release(source.word(callee))
                    && receiver(source, callee)
                        .is_none_or(|target| source.resolve(target.start).is_some_and(|d| d.depth() == 0)),
            );
            let acquired =
                || receiver(source, callee).filter(|target| source.is_path(target) && self.pairs.is_acquire(name));
            let Some(subject) = (if is_release { self.released(callee) } else { acquired() }) else { continue };
            let is_same = |(other, releases): &(Tokens, Vec<usize>)| {
                let is_one_variable =
                    || source.resolve(other.start).map(|d| d.name) == source.resolve(subject.start).map(|d| d.name);
                source.same(other.clone(), subject.clone())
                    && if subject.is_empty() {
                        source.symbol(releases[0]) == source.symbol(callee)
                    } else {
                        is_one_variable()
                    }
            };
            match found.iter().position(is_same) {
                Some(index) => found[index].1.extend(is_release.then_some(callee)),
                None if found.len() < LIMIT => {
                    found.push((subject, is_release.then_some(callee).into_iter().collect()))
                }
                None => {}
            }
        }
        // A lock and what it guards may have one name.
        let split = |(subject, releases): (Tokens, Vec<usize>)| {
            let (unlocks, others): (Vec<_>, Vec<_>) =
                releases.iter().partition(|&&release| !self.openers(&subject, release).is_empty());
            let is_plain = (!others.is_empty() || unlocks.is_empty()) && !subject.is_empty();
            [
                (!unlocks.is_empty()).then(|| self.follow(subject.clone(), unlocks)),
                is_plain.then(|| self.follow(subject, others)),
            ]
        };
        found.into_iter().flat_map(split).flatten().collect()
    }

    /// What a releasing call releases: the last argument that was acquired here, or else the first.
    fn released(&self, callee: usize) -> Option<Tokens> {
        let arguments = self.source.arguments(callee);
        let objects: Vec<_> = arguments.iter().filter_map(|argument| object(self.source, argument.clone())).collect();
        let is_assigned = |subject: &&Tokens| {
            self.mentions(subject).any(|place| self.assigned_call(&place).is_some())
                && self.source.resolve(subject.start).is_none_or(|d| d.depth() > 0 || !self.source.is_number(d))
        };
        objects
            .iter()
            .rfind(|subject| objects.len() == 1 || is_assigned(subject))
            .or(objects.first())
            .cloned()
            .or(arguments.is_empty().then_some(callee..callee))
    }

    fn assigned_call(&self, place: &Tokens) -> Option<usize> {
        // In `a = b = call()` there are two owners.
        let is_target = self.source.word(place.end) == "="
            && self.source.target(place.end) == *place
            && self.source.word(place.start - 1) != "=";
        let value = self.source.without_cast(is_target.then(|| self.source.expression_from(place.end + 1, 0))?);
        Some(value.start)
            .filter(|&callee| self.source.is_call(callee) && self.source.mate(callee + 1) == Some(value.end - 1))
    }

    /// The calls that a release undoes, if it is of the form `unlock(x)`.
    fn openers(&self, subject: &Tokens, release: usize) -> Vec<usize> {
        let source = self.source;
        let is_opener = |&callee: &usize| {
            let is_argument = source.enclosing(callee).any(|open| source.is_call(open - 1));
            !is_argument && self.pairs.matches(Form::Called, source.word(callee), source.word(release))
        };
        if subject.is_empty() {
            let stem = |callee: usize| c::pieces(source.word(callee)).next();
            return self
                .calls()
                .filter(|&callee| source.word(callee + 2) == ")" && stem(callee) == stem(release))
                .filter(is_opener)
                .collect();
        }
        self.mentions(subject).filter_map(|place| taker(source, &place)).filter(is_opener).collect()
    }

    fn follow(&self, subject: Tokens, releases: Vec<usize>) -> Resource {
        let (source, nodes) = (self.source, &self.flow.nodes);
        let variable = source.resolve(subject.start).map(|d| d.name);
        let places: Vec<_> =
            self.mentions(&subject).filter(|place| source.resolve(place.start).map(|d| d.name) == variable).collect();
        let is_source = |callee: &usize| {
            let name = source.word(*callee);
            let finds = has_piece(
                name,
                &[
                    "find", "lookup", "search", "entry", "first", "next", "peek", "strchr", "strrchr", "strstr",
                    "strtok", "getenv",
                ],
            );
            // Until it is stored back, what another pointer's block has become is not this function's to release.
            let moves = name.contains("realloc")
                && source.repeats(&subject, *callee..source.statement(*callee).end).next().is_none();
            (!releases.is_empty() || self.pairs.is_acquire(name))
                && !finds
                && !moves
                && (owns(name) || !c::is_upper(name))
                && !self.pairs.is_release(name)
        };
        let fills = |place: &Tokens| {
            taker(source, place).filter(|callee| source.word(place.start - 1) == "&" && !releases.contains(callee))
        };
        let is_pointer = source.resolve(subject.start).is_some_and(|d| d.pointers > 0) && self.is_local(&subject);
        let forms = [
            (Form::Called, releases.first().map(|&release| self.openers(&subject, release)).unwrap_or_default()),
            (Form::Assigned, places.iter().filter_map(|place| self.assigned_call(place)).filter(is_source).collect()),
            (Form::Filled, places.iter().filter_map(fills).filter(|_| is_pointer).take(1).collect()),
        ];
        let (form, acquires) = forms.into_iter().find(|form| !form.1.is_empty()).unwrap_or((Form::Given, Vec::new()));
        let (events, states, is_live) =
            (vec![Event::None; nodes.len()], vec![0; nodes.len()], vec![false; nodes.len()]);
        let mut resource = Resource { subject, form, acquires, releases, events, states, is_live };

        let mut events: Vec<_> = places.iter().map(|place| (place.start, self.event(&resource, place))).collect();
        events.extend(resource.acquires.iter().map(|&callee| (callee, Event::Acquire)));
        events.extend(resource.releases.iter().map(|&callee| (callee, Event::Release)));
        // What happens to the owner or the index of a member may happen to the member.
        for part in resource
            .subject
            .clone()
            .filter(|&at| resource.subject.len() > 1 && source.is_name(at) && !source.is_member(at))
        {
            for place in self
                .mentions(&(part..part + 1))
                .filter(|place| !matches!(source.word(place.end), "->" | "." | "[" | "]"))
            {
                let is_set = c::is_assignment(source.word(place.end)) || matches!(source.word(place.end), "++" | "--");
                let callee = taker(source, &place).map(|callee| source.word(callee));
                let is_passed = callee.is_some_and(|name| {
                    !borrows(name) && !accepts_null(name) && (form != Form::Called || self.pairs.is_release(name))
                });
                let is_stored = matches!(source.word(place.start - 1), "=" | "return") && form != Form::Called;
                events.extend((is_set || is_passed || is_stored).then_some((place.start, Event::Reset)));
            }
        }
        for (at, event) in events {
            if let Some(node) = self.flow.node_at(at) {
                resource.events[node] = resource.events[node].max(event);
                let is_fresh = matches!(event, Event::Acquire | Event::Declare)
                    || source.word(at + resource.subject.len()) == "=" && source.word(at - 1) != "*";
                resource.is_live[node] |= !is_fresh && event != Event::None;
            }
        }
        self.propagate(&mut resource);
        resource
    }
}
