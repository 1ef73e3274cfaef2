//! Windows of correct code as questions with known answers.

use std::ops::Range;

use rayon::prelude::*;

use super::vocabulary::{MINUS_ONE, NOTHING, PLUS_ONE, is_open};
use super::{Answers, Batch, GAP_RATE, Hole, Model, Pass, Precedents, Text, Weights, Window, choices};
use crate::c::{Edit, Source};

#[derive(Default)]
pub struct Lesson {
    pub batch: Batch,
    pub answers: Answers,
}

impl Lesson {
    /// Asks for every token, every `± 1`, and some of the gaps where nothing is missing.
    pub fn add(&mut self, text: &Text, tokens: Range<usize>, random: &mut fastrand::Rng) {
        self.batch.read(text, tokens.clone());
        for at in tokens {
            self.ask(text, at..at + 1);
            if random.f32() < GAP_RATE {
                self.ask(text, at..at);
            }
            if text.term(at).is_some() {
                self.ask(text, at..at + 2);
            }
        }
    }

    fn ask(&mut self, text: &Text, hole: Hole) {
        let (precedents, class) = (Precedents::find(text, &hole), text.filling(&hole));
        let question = self.batch.ask(&hole, precedents.hints(text));
        self.answers.classes.push(class);
        if is_open(class) {
            let (choices, symbol) = (choices(text, &hole, &precedents, class), text.source.symbol(hole.start));
            let answer = choices.iter().position(|choice| choice.at.is_some_and(|at| text.source.symbol(at) == symbol));
            self.batch.offer(question, &choices);
            self.answers.options.push(answer.unwrap_or(0));
        }
    }
}

/// How many tokens of the file on each side of its function a patch is judged with.
const CONTEXT: usize = 1500;

/// The log-probability of each window's judged tokens, given that exactly one stands in each hole.
pub fn log_probabilities(weights: &Weights, windows: &[(&Text, Window)]) -> Vec<f32> {
    let mut lesson = Lesson::default();
    for (text, window) in windows {
        lesson.batch.read(text, window.read.clone());
        window.judged.clone().for_each(|at| lesson.ask(text, at..at + 1));
    }
    let mut pass = Pass::new(weights, &lesson.batch);
    pass.pick(&lesson.batch);
    let of_class = |(i, &class): (usize, &super::vocabulary::Class)| {
        let other_lengths: f32 =
            [NOTHING, PLUS_ONE, MINUS_ONE].map(|c| pass.classes(i)[usize::from(c)].exp()).iter().sum();
        pass.classes(i)[usize::from(class)] - (1.0 - other_lengths).max(1e-6).ln()
    };
    let mut all: Vec<_> = lesson.answers.classes.iter().enumerate().map(of_class).collect();
    for (i, (pick, &option)) in lesson.batch.picks.iter().zip(&lesson.answers.options).enumerate() {
        all[pick.question] += pass.options(i)[option];
    }
    all
}

pub fn bits_per_token(weights: &Weights, windows: &[(&Text, Window)]) -> f64 {
    let all: Vec<f32> = windows.par_chunks(12).flat_map_iter(|windows| log_probabilities(weights, windows)).collect();
    -all.iter().copied().map(f64::from).sum::<f64>() / std::f64::consts::LN_2 / all.len() as f64
}

/// The log-likelihood of the tokens that an edit writes, and of two on each side, in the patched file.
pub fn likelihood(model: &Model, source: &Source, edit: &Edit) -> f32 {
    const READ: usize = 96;
    let (bytes, written) = source.patched(edit, CONTEXT);
    let patched = Source::new(&bytes);
    let (tokens, segment) = (patched.tokens_in(written), patched.tokens());
    let around =
        |reach: usize| segment.start.max(tokens.start.saturating_sub(reach))..segment.end.min(tokens.end + reach);
    let window = Window { judged: around(2), read: around(READ) };
    log_probabilities(&model.weights, &[(&Text::new(&patched, &model.vocabulary), window)]).iter().sum()
}
