//! The second reading: what a patch does to the rest of its function. Few guesses get one.
//!
//! Repairing a slip makes the code around it likelier. Evening out a deliberate asymmetry makes some other token look
//! wrong instead.

use bstr::BStr;

use super::Candidate;
use crate::c::{Edit, Source};
use crate::model::{Forest, Model, Text, Window, log_probabilities};
use crate::project::is_test_path;

/// The least score from the trees that earns a second reading.
const GATE: f32 = -1.5;
/// How many tokens on each side of the edit are judged again, and how many more of the file they are judged with.
const REACH: usize = 160;
const CONTEXT: usize = 1500;
/// What the other tokens' total gain and their worst loss add to the score, fitted on the validation projects.
const TOTAL_WEIGHT: f32 = 0.5;
const WORST_WEIGHT: f32 = 0.6;
/// Tests do odd things on purpose, and neither the BiLSTM nor the trees learned from them.
const IN_TESTS: f32 = -3.0;

/// The score that a model's thresholds apply to.
pub fn score(model: &Model, forest: &Forest, source: &Source, path: &BStr, candidate: &Candidate) -> f32 {
    let first = forest.score(candidate.evidence.values()) + if is_test_path(path) { IN_TESTS } else { 0.0 };
    if first < GATE {
        return first;
    }
    let gains = gains(model, source, &candidate.proposal.edit);
    let damped = |gain: f32| gain.abs().ln_1p().copysign(gain);
    first + TOTAL_WEIGHT * damped(gains.iter().sum()) + WORST_WEIGHT * damped(gains.into_iter().fold(0.0, f32::min))
}

/// What an edit adds to the log-probability of each other token near it.
fn gains(model: &Model, source: &Source, edit: &Edit) -> Vec<f32> {
    let old = source.tokens_in(edit.span.clone());
    let function = source.segment(old.start.min(source.tokens().end - 1));
    let (before, after) = ((old.start - function.start).min(REACH), function.end.saturating_sub(old.end).min(REACH));
    let others = |text: &[u8]| {
        // The blanks keep the new tokens from joining their neighbours.
        let (bytes, written) =
            source.patched(&Edit { span: edit.span.clone(), text: [b" ", text, b" "].concat() }, CONTEXT);
        let patched = Source::new(&bytes);
        let (own, all) = (patched.tokens_in(written), patched.tokens());
        let read = own.start.saturating_sub(before).max(all.start)..(own.end + after).min(all.end);
        let window = Window { judged: read.clone(), read: read.clone() };
        let mut odds = log_probabilities(&model.weights, &[(&Text::new(&patched, &model.vocabulary), window)]);
        odds.drain(own.start - read.start..own.end - read.start);
        odds
    };
    let (written, patched) = rayon::join(|| others(&source.bytes[edit.span.clone()]), || others(&edit.text));
    written.into_iter().zip(patched).map(|(old, new)| new - old).collect()
}
