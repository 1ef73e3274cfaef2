//! Which names a run of tokens repeats, whatever they are: `a = b % c; b = c` and not `a = b % c; c = b`.

use std::ops::Range;

use super::canonical::is_own_name;
use crate::c::Splice;
use crate::model::Exercise;

const LENGTH: usize = 9;

/// A hash of each run of a canonical program's words that has a name twice, with names numbered within the run.
pub fn patterns(words: &[&str]) -> Vec<u32> {
    let words: Vec<_> = words.iter().copied().filter(|word| !matches!(*word, "{" | "}")).collect();
    let pattern = |run: &[&str]| {
        let first = |word: &str| run.iter().position(|other| *other == word).filter(|_| is_own_name(word));
        let bytes = run.iter().flat_map(|word| first(word).map_or(word.as_bytes().to_vec(), |first| vec![first as u8]));
        let repeats = run.iter().enumerate().any(|(at, word)| first(word).is_some_and(|first| first < at));
        repeats.then(|| bytes.fold(0x811c_9dc5_u32, |hash, byte| (hash ^ u32::from(byte)).wrapping_mul(0x0100_0193)))
    };
    words.windows(LENGTH).filter_map(pattern).collect()
}

/// How much commoner among the correct programs a splice makes the runs around it, as a mean of logarithms.
pub fn support(exercise: &Exercise, words: &[&str], Splice { at, words: new }: &Splice) -> f32 {
    let around: Range<usize> = at.start.saturating_sub(LENGTH + 2)..words.len().min(at.end + LENGTH + 2);
    let count = |pattern: &u32| {
        exercise.patterns.binary_search_by_key(pattern, |known| known.0).map_or(0, |index| exercise.patterns[index].1)
    };
    let total = |words: &[&str]| patterns(words).iter().map(|pattern| (count(pattern) as f32).ln_1p()).sum::<f32>();
    let inner = [Splice { at: at.start - around.start..at.end - around.start, words: new.clone() }];
    (total(&Splice::apply(&words[around.clone()], &inner)) - total(&words[around])) / LENGTH as f32
}
