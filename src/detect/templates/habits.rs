//! What a project does with the result of a function, going by its other calls.

use super::names::{owns, standard};
use super::pairs::Pairs;
use super::uses::{taker, tests_failure};
use crate::c::{Source, Tokens, WALK, is_comparison};
use crate::detect::contradictions::receiver;

/// The most calls that are looked at in one file.
const CALLS: usize = 64;
/// With fewer other calls than this, a file does not show a habit.
pub const ENOUGH: usize = 3;

/// The calls of a function whose result is assigned, each with where it goes.
fn assignments<'a>(source: &'a Source, name: &str) -> impl Iterator<Item = (usize, Tokens)> + use<'a> {
    let places = source.places(name).iter().map(|&at| at as usize);
    let calls = places.filter(|&at| source.is_call(at) && source.function_at(at).is_some() && !source.in_directive(at));
    calls.filter_map(|callee| Some((callee, receiver(source, callee)?))).take(CALLS)
}

/// Whether an expression is tested for failure, or asserted, at one of its places.
pub fn is_checked_at(source: &Source, place: &Tokens) -> bool {
    let whole = if source.word(place.end) == "=" {
        source.with_parentheses(place.start..source.expression_from(place.start, 0).end)
    } else {
        place.clone()
    };
    let operator = [whole.start - 1, whole.end].into_iter().find(|&at| is_comparison(source.word(at)));
    let is_compared = operator
        .and_then(|at| source.operands(at))
        .is_some_and(|(left, right)| tests_failure(source, left.start..right.end, place).is_some());
    let is_macro = |callee: usize| {
        let name = source.word(callee).to_ascii_lowercase();
        ["assert", "check", "verify", "ensure", "require", "is_err", "_if", "null", "oom"]
            .iter()
            .any(|part| name.contains(part))
    };
    source.is_tested(whole) || is_compared || taker(source, place).is_some_and(is_macro)
}

/// How many of a function's calls, other than the one at `own`, have their result checked at once, and how many there are.
pub fn checks(source: &Source, name: &str, own: usize) -> (usize, usize) {
    let verdict = |(callee, target): (usize, Tokens)| {
        let end = source.mate(callee + 1).filter(|_| callee != own)?;
        let next = source
            .repeats(&target, end..source.segment(callee).end.min(end + WALK).max(end))
            .next()
            .map(|at| at..at + target.len());
        let is_passed_on =
            next.as_ref().is_some_and(|next| source.word(next.start - 1) == "return" && source.word(next.end) == ";");
        (!is_passed_on).then(|| is_checked_at(source, &target) || next.is_some_and(|next| is_checked_at(source, &next)))
    };
    assignments(source, name)
        .filter_map(verdict)
        .fold((0, 0), |(checked, all), is_checked| (checked + usize::from(is_checked), all + 1))
}

/// For each call of a function, other than those in `own`, whose result its caller does not hand on: the call that
/// releases it, if any does.
fn releases(source: &Source, pairs: &Pairs, name: &str, own: &[usize]) -> Vec<Option<usize>> {
    let released = |(callee, target): (usize, Tokens)| {
        let places = || source.repeats(&target, callee..source.segment(callee).end).map(|at| at..at + target.len());
        let mut takers = places().filter_map(|place| taker(source, &place));
        let release = takers.find(|&callee| pairs.is_release(source.word(callee)));
        let is_handed =
            |place: Tokens| matches!(source.word(place.start - 1), "=" | "return") && source.word(place.end) == ";";
        (release.is_some() || target.len() == 1 && !places().any(is_handed)).then_some(release)
    };
    assignments(source, name).filter(|(callee, _)| !own.contains(callee)).filter_map(released).collect()
}

/// Whether a function's other callers mostly leave its result alone, as they do with what is only lent to them.
pub fn lends(source: &Source, pairs: &Pairs, name: &str, own: &[usize]) -> bool {
    if standard(name).is_some() {
        return false;
    }
    let all = releases(source, pairs, name, own);
    2 * all.iter().flatten().count() < all.len() && (all.len() >= ENOUGH || !owns(name))
}

/// The function of one argument that releases another's result most often.
pub fn release(source: &Source, pairs: &Pairs, name: &str) -> Option<String> {
    let calls = releases(source, pairs, name, &[]).into_iter().flatten();
    let unary = calls.filter(|&callee| source.arguments(callee).len() == 1 && !source.is_member(callee));
    let all: Vec<_> = unary.map(|callee| source.word(callee)).collect();
    all.iter().max_by_key(|name| all.iter().filter(|other| other == name).count()).map(|&name| name.into())
}

/// Whether a file declares or calls a function of one argument with this name.
pub fn has_unary(source: &Source, name: &str) -> bool {
    source.find(name).is_some_and(|symbol| {
        source.occurrences(symbol).iter().take(CALLS).any(|&at| source.arguments(at as usize).len() == 1)
    })
}
