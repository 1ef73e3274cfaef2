//! Differences between two runs of tokens.

use std::ops::Range;

use serde::{Deserialize, Serialize};
use similar::{Algorithm, DiffTag};

use super::source::Source;

/// Changes with no more than this many tokens between them are one.
const BRIDGE: usize = 3;

/// Puts `words` in the place of some tokens. [`super::Edit::of`] lays it out as text.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Splice {
    pub at: Range<usize>,
    pub words: Vec<String>,
}

impl Splice {
    /// The splices that turn `old` into `new`. Where a statement is added or removed whole, a splice holds it whole.
    pub fn between(old: &[&str], new: &[&str]) -> Vec<Self> {
        let (lost, gained) = trimmed(old, new, 0..old.len(), 0..new.len());
        let mut changes: Vec<(Range<usize>, Range<usize>)> = Vec::new();
        for operation in similar::capture_diff(Algorithm::Myers, old, lost, new, gained) {
            match (operation.as_tag_tuple(), changes.last_mut()) {
                ((DiffTag::Equal, ..), _) => {}
                ((_, lost, gained), Some(last)) if lost.start <= last.0.end + BRIDGE => {
                    (last.0.end, last.1.end) = (lost.end.max(last.0.end), gained.end.max(last.1.end));
                }
                ((_, lost, gained), _) => changes.push((lost, gained)),
            }
        }
        let mut splices: Vec<Self> = Vec::new();
        for (index, (lost, gained)) in changes.iter().enumerate() {
            let (lost, gained) = trimmed(old, new, lost.clone(), gained.clone());
            let floor = splices.last().map_or(0, |last| last.at.end + 1);
            let ceiling = changes.get(index + 1).map_or(old.len(), |next| next.0.start - 1);
            let room = (lost.start.saturating_sub(floor), ceiling.saturating_sub(lost.end));
            let shift = match (lost.is_empty(), gained.is_empty()) {
                (true, true) => continue,
                (true, _) => best_shift(new, &gained, room),
                (_, true) => best_shift(old, &lost, room),
                _ => 0,
            };
            let shifted = |run: Range<usize>| run.start.wrapping_add_signed(shift)..run.end.wrapping_add_signed(shift);
            splices.push(Self { at: shifted(lost), words: new[shifted(gained)].iter().map(|&w| w.into()).collect() });
        }
        splices
    }

    /// `old` with some splices made, which are in order.
    pub fn apply<'a>(old: &[&'a str], splices: &'a [Self]) -> Vec<&'a str> {
        let (mut new, mut done) = (Vec::with_capacity(old.len()), 0);
        for Self { at, words } in splices {
            new.extend(old[done..at.start].iter().copied().chain(words.iter().map(String::as_str)));
            done = at.end;
        }
        new.extend(&old[done..]);
        new
    }
}

impl Source<'_> {
    pub fn words(&self, tokens: Range<usize>) -> Vec<&str> {
        tokens.map(|at| self.word(at)).collect()
    }

    /// The splices that turn some tokens into all of `new`'s.
    pub fn splices(&self, tokens: Range<usize>, new: &Source) -> Vec<Splice> {
        let place = |Splice { at, words }| Splice { at: tokens.start + at.start..tokens.start + at.end, words };
        Splice::between(&self.words(tokens.clone()), &new.words(new.tokens())).into_iter().map(place).collect()
    }
}

fn trimmed(old: &[&str], new: &[&str], lost: Range<usize>, gained: Range<usize>) -> (Range<usize>, Range<usize>) {
    let (start, end) = super::common_ends(&old[lost.clone()], &new[gained.clone()]);
    (lost.start + start..lost.end - end, gained.start + start..gained.end - end)
}

/// A run that is only added or only removed can slide over tokens that repeat it. This is how far it should.
fn best_shift(words: &[&str], run: &Range<usize>, (left, right): (usize, usize)) -> isize {
    let left = (1..=left.min(run.start)).take_while(|by| words[run.start - by] == words[run.end - by]).count();
    let right = (0..right).take_while(|by| words.get(run.end + by) == Some(&words[run.start + by])).count();
    let merit = |&shift: &isize| {
        let (start, end) = (run.start.wrapping_add_signed(shift), run.end.wrapping_add_signed(shift));
        let mut depths = words[start..end].iter().scan(0, |depth, word| {
            *depth += i32::from(matches!(*word, "(" | "[" | "{")) - i32::from(matches!(*word, ")" | "]" | "}"));
            Some(*depth)
        });
        let is_whole = matches!(words[end - 1], ";" | "}" | "\n")
            && (start == 0 || matches!(words[start - 1], ";" | "{" | "}" | ":" | "\n"));
        (depths.all(|depth| depth >= 0), is_whole)
    };
    (-(left as isize)..=right as isize).max_by_key(merit).unwrap_or(0)
}
