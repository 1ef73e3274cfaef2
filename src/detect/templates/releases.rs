//! How and where a function would release a resource.

use super::holding::{Form, Resource};
use super::names::{owns, standard};
use super::{Scene, habits};
use crate::c::{self, Tokens, has_piece};
use crate::nearby::Nearby;

impl Scene<'_> {
    /// The statements that would release it, the likeliest first, each with where the knowledge comes from.
    pub(super) fn ways_to_release(
        &self,
        resource: &Resource,
        near: usize,
        nearby: Option<&Nearby>,
    ) -> Vec<(&'static str, Vec<String>)> {
        let source = self.source;
        let mut own = resource.releases.clone();
        own.sort_by_key(|release| release.abs_diff(near));
        let call = |callee: usize| {
            let start = source.expression_before(callee + 1, 12).start;
            let tokens = source.without_cast(start..source.mate(callee + 1)? + 1);
            let is_seen = |at: usize| {
                !source.is_name(at)
                    || source.is_member(at)
                    || source.resolve(at).is_none_or(|d| source.is_in_scope(d, near))
            };
            tokens
                .clone()
                .all(is_seen)
                .then(|| source.words(tokens).into_iter().chain([";"]).map(String::from).collect())
        };
        let mut ways: Vec<_> = own.into_iter().filter_map(call).map(|words| ("released-elsewhere", words)).collect();
        ways.dedup();
        ways.truncate(2);
        let name = resource.acquires.first().map_or("", |&callee| source.word(callee));
        if ways.is_empty() && resource.form == Form::Assigned && self.is_local(&resource.subject) {
            let named =
                |other: &c::Source| self.pairs.counterparts(name).find(|release| habits::has_unary(other, release));
            let in_headers = || nearby?.mentioning(source, name).find_map(|other| named(&other));
            let found = (standard(name).map(|release| ("standard", release.into())))
                .or_else(|| {
                    name.strip_prefix('x')
                        .and_then(standard)
                        .filter(|_| !habits::has_unary(source, "xfree"))
                        .map(|release| ("named-alike", release.into()))
                })
                .or_else(|| named(source).filter(|_| owns(name)).map(|release| ("named-alike", release)))
                .or_else(|| habits::release(source, self.pairs, name).map(|release| ("file-releases", release)))
                .or_else(|| {
                    self.pairs
                        .counterparts(name)
                        .next()
                        .filter(|_| owns(name))
                        .and_then(|_| in_headers())
                        .map(|release| ("named-alike", release))
                });
            ways.extend(found.map(|(basis, release)| {
                (basis, [&release, "(", source.word(resource.subject.start), ")", ";"].map(String::from).into())
            }));
        }
        ways
    }

    /// Where a release can go: before the token `at`, or before the calls that lead up to it if it is a way out.
    pub(super) fn places_to_release(
        &self,
        resource: &Resource,
        exit: usize,
        at: usize,
        is_exit: bool,
    ) -> Option<Vec<Tokens>> {
        let (source, subject) = (self.source, &resource.subject);
        let acquire = resource.acquires.iter().copied().rfind(|&callee| callee < at);
        let before_exit = at..at;
        let (mut start, mut places) = (at, vec![before_exit]);
        while let Some(last) =
            Some(source.statement(start - 2)).filter(|_| source.word(start - 1) == ";" && places.len() < 4 && is_exit)
        {
            let is_simple = source.starts_statement(last.start)
                && source.kind(last.start) == c::Kind::Name
                && source.word(last.start + 1) != ":"
                && last.end + 1 == start;
            if !is_simple
                || acquire.is_some_and(|callee| last.contains(&callee))
                || self.needs(resource, &last)
                || resource.form == Form::Called && !self.is_report(&last)
                || subject.len() > 1
                    && !last.clone().any(|at| source.kind(at) == c::Kind::String)
                    && !self.frees_owner(subject, &last)
            {
                break;
            }
            start = last.start;
            // What a member belongs to must outlive it.
            places.retain(|_| !self.frees_owner(subject, &last));
            places.push(start..start);
        }
        if subject.len() > 1
            && self.calls().any(|callee| {
                (acquire.unwrap_or(0)..start).contains(&callee)
                    && self.frees_owner(subject, &source.statement(callee))
                    && self.flow.node_at(callee).is_some_and(|node| self.flow.after(node, |_| true).contains(&exit))
            })
        {
            return None;
        }
        Some(places)
    }

    /// Whether some tokens may need the resource: under its lock, or through a pointer that was taken from it.
    pub(super) fn needs(&self, resource: &Resource, tokens: &Tokens) -> bool {
        let source = self.source;
        let is_derived = |at: usize| {
            let name = at..at + 1;
            let values = self
                .mentions(&name)
                .filter(|place| source.word(place.end) == "=")
                .map(|place| source.expression_from(place.end + 1, 0));
            let is_copy = |value: &Tokens| {
                value.clone().any(|at| {
                    source.is_call(at)
                        && self.pairs.is_acquire(source.word(at))
                        && !has_piece(source.word(at), &["get"])
                })
            };
            values
                .filter(|value| !is_copy(value))
                .any(|value| source.repeats(&resource.subject, value).next().is_some())
        };
        let is_pointer = |&at: &usize| {
            source.is_name(at) && !source.is_member(at) && source.resolve(at).is_some_and(|d| d.depth() > 0)
        };
        resource.form == Form::Called
            && source.word(tokens.start) == "return"
            && tokens.clone().any(|at| source.word(at) == "->" || source.is_call(at) && !c::is_upper(source.word(at)))
            || !resource.subject.is_empty()
                && (source.repeats(&resource.subject, tokens.clone()).next().is_some()
                    || tokens.clone().filter(is_pointer).any(is_derived))
    }

    /// Whether a statement only says something or sets a result.
    fn is_report(&self, statement: &Tokens) -> bool {
        let source = self.source;
        !statement
            .clone()
            .any(|at| source.word(at) == "->" || source.is_call(at) && self.pairs.is_release(source.word(at)))
            && (statement.clone().any(|at| source.kind(at) == c::Kind::String)
                || self.is_local(&(statement.start..statement.start + 1)))
    }

    pub(super) fn frees_owner(&self, member: &Tokens, within: &Tokens) -> bool {
        let source = self.source;
        let frees = |at: usize| {
            source.is_call(at)
                && self.pairs.is_release(source.word(at))
                && source.symbol(at + 2) == source.symbol(member.start)
                && source.word(at + 3) == ")"
        };
        member.len() > 1 && within.clone().any(frees)
    }
}
