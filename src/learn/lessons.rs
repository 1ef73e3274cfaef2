//! Windows of correct code as questions with known answers.

use std::ops::Range;

use rayon::prelude::*;

use crate::model::vocabulary::{MINUS_ONE, NOTHING, PLUS_ONE, is_open};
use crate::model::{Answers, Batch, GAP_RATE, Hole, Pass, Precedents, Text, Weights, Window, choices};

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

/// The mean cost of a token, given that exactly one stands in the hole.
pub fn bits_per_token(weights: &Weights, windows: &[(&Text, Window)]) -> f64 {
    let nats = |windows: &[(&Text, Window)]| {
        let mut lesson = Lesson::default();
        for (text, window) in windows {
            lesson.batch.read(text, window.read.clone());
            window.judged.clone().for_each(|at| lesson.ask(text, at..at + 1));
        }
        let mut pass = Pass::new(weights, &lesson.batch);
        pass.pick(&lesson.batch);
        let classes = lesson.answers.classes.iter().enumerate().map(|(i, &class)| {
            let other_lengths: f32 =
                [NOTHING, PLUS_ONE, MINUS_ONE].map(|c| pass.classes(i)[usize::from(c)].exp()).iter().sum();
            pass.classes(i)[usize::from(class)] - (1.0 - other_lengths).max(1e-6).ln()
        });
        let options = lesson.answers.options.iter().enumerate().map(|(i, &option)| pass.options(i)[option]);
        -classes.chain(options).map(f64::from).sum::<f64>()
    };
    let total: f64 = windows.par_chunks(12).map(nats).collect::<Vec<_>>().iter().sum();
    total / std::f64::consts::LN_2 / windows.iter().map(|(_, window)| window.judged.len()).sum::<usize>() as f64
}
