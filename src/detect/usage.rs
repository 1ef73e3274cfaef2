//! What the rest of a function does with a name.

use crate::c::{Role, Source, Tokens, is_assignment};

/// The uses of one name, as seen from a token that is left out of the count.
#[derive(Default)]
pub struct Usage {
    pub before: usize,
    pub after: usize,
    pub reads: usize,
    pub writes: usize,
    pub in_file: usize,
    pub last: Option<usize>,
    pub next: Option<usize>,
    /// It is a local variable that nothing has given a value yet.
    pub is_unset: bool,
    /// Its last use set it, and its next use, if any, sets it again.
    pub is_dead: bool,
    /// It is a local variable or a parameter.
    pub is_own: bool,
}

pub fn is_write(source: &Source, at: usize) -> bool {
    source.word(at + 1) == "=" && (source.word(at - 1) != "*" || source.declares(at).is_some())
}

impl Usage {
    pub fn of(source: &Source, name: usize, at: usize) -> Self {
        const COUNTED: usize = 48;
        let (symbol, function): (_, Tokens) = (source.symbol(name), source.segment(at));
        let is_member = source.is_member(at);
        let places = |within| {
            source
                .occurrences_in(symbol, within)
                .iter()
                .map(|&i| i as usize)
                .filter(move |&i| source.is_member(i) == is_member)
        };
        let before: Vec<_> = places(function.start..at).rev().take(COUNTED).collect();
        let after: Vec<_> = places(at + 1..function.end).take(COUNTED).collect();
        let all = || before.iter().chain(&after).copied();
        let declaration =
            source.resolve_from(name, at).filter(|d| !is_member && matches!(d.role, Role::Local | Role::Parameter));
        let is_only_declared = |&i: &usize| source.declares(i).is_some() && !is_write(source, i);
        let (last, next) = (before.first().copied(), after.first().copied());
        Self {
            before: before.len(),
            after: after.len(),
            reads: all().filter(|&i| !is_write(source, i) && source.declares(i).is_none()).count(),
            writes: all().filter(|&i| is_assignment(source.word(i + 1))).count(),
            in_file: source.occurrences(symbol).len() - usize::from(source.symbol(at) == symbol),
            last,
            next,
            is_unset: declaration.is_some_and(|d| {
                d.role == Role::Local && !d.is_array && source.word(source.statement(d.name).start) != "static"
            }) && before.iter().all(is_only_declared),
            is_dead: last.is_some_and(|i| is_write(source, i)) && next.is_none_or(|i| is_write(source, i)),
            is_own: declaration.is_some(),
        }
    }
}
