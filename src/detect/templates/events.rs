//! What one mention of a resource does to it.

use super::Scene;
use super::holding::{Event, Form, Resource};
use super::names::{borrows, inspects, takes};
use super::uses::{is_dereferenced, object, taker};
use crate::c::{self, Tokens, has_piece};
use crate::detect::contradictions::leaves;

impl Scene<'_> {
    pub(super) fn event(&self, resource: &Resource, place: &Tokens) -> Event {
        let source = self.source;
        let (before, after) = (source.word(place.start - 1), source.word(place.end));
        // A call that is followed by a release, other than when it fails, has not kept what it was given.
        let is_released_later = || {
            let statement = source.statement(place.start);
            let check = [statement.start, statement.end + 1].into_iter().find(|&at| source.word(at) == "if");
            let end = check
                .and_then(|at| source.whole_statement(at))
                .filter(|_| source.clause(place.start).start == statement.start)
                .map_or(place.end, |check| check.end);
            let is_failure = |&release: &usize| release < end && leaves(source, source.parent(release));
            resource.releases.iter().any(|release| *release > place.end && !is_failure(release))
        };
        let is_copied_locally = || {
            source
                .statement(place.start)
                .find(|&at| source.word(at) == "=")
                .is_some_and(|at| self.is_local(&source.target(at)))
        };
        let callee = source
            .enclosing(place.start)
            .map(|open| open - 1)
            .find(|&at| source.is_call(at) || source.word(at) == "sizeof");
        let name = callee.map_or("", |callee| source.word(callee));
        match () {
            () if name == "sizeof"
                || callee
                    .is_some_and(|callee| resource.acquires.contains(&callee) && resource.form != Form::Assigned) =>
            {
                Event::None
            }
            () if resource.form == Form::Called && !self.is_local(&resource.subject) => {
                if self.pairs.is_release(name) {
                    Event::Hand
                } else {
                    Event::None
                }
            }
            () if after == "=" && source.target(place.end) == *place => {
                let value = source.words(source.expression_from(place.end + 1, 0));
                if matches!(value[..], ["NULL" | "0"] | ["-", "1"]) { Event::Clear } else { Event::Reset }
            }
            () if source.declares(place.start).is_some() => Event::Declare,
            () if matches!(after, "->" | "[" | ".") && before != "&" || is_dereferenced(source, place) => Event::Use,
            () if callee.is_some_and(|callee| resource.releases.contains(&callee)) => Event::Use,
            // A second way to release it, such as one that frees its parts too.
            () if taker(source, place).is_some_and(|callee| self.pairs.may_release(source.word(callee))) => Event::Hand,
            () if c::is_assignment(after) || [before, after].iter().any(|word| matches!(*word, "++" | "--")) => {
                Event::Reset
            }
            () if before == "&" && !matches!(after, "->" | "[") && resource.form != Form::Called => Event::Reset,
            () if callee.is_some() && borrows(name)
                || source.is_tested(place.clone())
                || c::is_comparison(after)
                || c::is_comparison(before) =>
            {
                Event::Use
            }
            () if callee.is_some()
                && c::is_upper(name)
                && source.starts_statement(callee.unwrap_or(0))
                && !is_released_later() =>
            {
                Event::Reset
            }
            () if callee.is_none() && !source.statement(place.start).any(|at| source.word(at) == "=") => Event::Hand,
            () if is_released_later() && (callee.is_some() || is_copied_locally()) && !takes(name) => Event::Use,
            () if callee.is_some_and(|callee| !takes(name) && self.only_looks(callee, place)) => Event::Use,
            () => Event::Hand,
        }
    }

    /// Whether a function keeps nothing of an argument, by its definition or declaration here, or else by its name.
    fn only_looks(&self, callee: usize, place: &Tokens) -> bool {
        let source = self.source;
        let index = source.arguments(callee).iter().position(|argument| argument.contains(&place.start));
        // Its other callers may release what they have given it.
        let is_released_after = |&other: &u32| {
            let other = other as usize;
            let given = source.arguments(other).get(index?).and_then(|argument| object(source, argument.clone()))?;
            let later = source.repeats(&given, source.mate(other + 1)?..source.segment(other).end.max(other));
            later.filter_map(|at| taker(source, &(at..at + given.len()))).find(|&release| {
                self.pairs.is_release(source.word(release))
                    && source
                        .mate(source.parent(release))
                        .is_some_and(|close| (source.parent(release)..close).contains(&other))
            })
        };
        let is_descriptor = source.resolve(place.end - 1).is_some_and(|d| source.is_plain_number(d));
        let is_trusted = || {
            let name = source.word(callee);
            !source.is_member(callee)
                && (inspects(name)
                    || is_descriptor
                        && !has_piece(name, &["new", "create", "open", "init", "start", "spawn", "handle"])
                    || source
                        .occurrences(source.symbol(callee))
                        .iter()
                        .take(16)
                        .any(|other| is_released_after(other).is_some()))
        };
        let mut declarations = source
            .occurrences(source.symbol(callee))
            .iter()
            .take(64)
            .map(|&at| at as usize)
            .filter(|&at| source.declares(at).is_some());
        let Some((name, parameter)) =
            declarations.next_back().and_then(|name| Some((name, source.arguments(name).get(index?)?.clone())))
        else {
            return is_trusted();
        };
        let own = parameter.end - 1..parameter.end;
        let is_read = |at: usize| {
            let place = at..at + 1;
            let is_borrowed = taker(source, &place).is_some_and(|callee| {
                borrows(source.word(callee)) || inspects(source.word(callee)) && !takes(source.word(callee))
            });
            is_dereferenced(source, &place)
                || is_borrowed
                || source.is_tested(place)
                || c::is_comparison(source.word(at + 1))
        };
        match source.function_at(name).filter(|function| function.name == name) {
            Some(function) => source.repeats(&own, function.body..function.tokens.end).all(is_read) || is_trusted(),
            None => parameter.clone().any(|at| source.word(at) == "const") || is_trusted(),
        }
    }
}
