//! Training the BiLSTM on a corpus.

use std::ops::Range;

use anyhow::{Result, ensure};
use rayon::prelude::*;

use super::checkpoint::State;
use super::corpus::Document;
use super::descent::{Course, Descent, Recipe, Step};
use crate::c::Source;
use crate::model::{Learner, Lesson, Parameters, Sieve, Text, Vocabulary, Weights, Window, bits_per_token, verify};

/// About how many tokens are lexed and shuffled together.
const ROUND: usize = 4_000_000;
const HELD_OUT: usize = 200_000;

pub type Sample<'a> = (&'a Text<'a>, Range<usize>);
type Save<'a> = &'a (dyn Fn(&State<Parameters>) -> Result<Option<String>> + Sync);

/// Predicting each token of correct code from both sides.
pub struct Reading<'a>(pub Save<'a>);

impl<'a> Course for Reading<'a> {
    type Parameters = Parameters;
    type Sample = Sample<'a>;

    fn tokens((_, window): &Sample) -> usize {
        window.len()
    }

    fn step(&self, parameters: &Parameters, step: Step<Self>) -> Result<f64> {
        let learner = Learner::new(parameters);
        step.learn(|samples, mut random, gradients| {
            let mut lesson = Lesson::default();
            samples.iter().for_each(|(text, window)| lesson.add(text, window.clone(), &mut random));
            Ok(learner.learn(&lesson.batch, &lesson.answers, Sieve::new(random), gradients))
        })
    }

    fn save(&self, state: &State<Parameters>) -> Result<Option<String>> {
        self.0(state)
    }
}

pub fn train(
    mut descent: Descent<Parameters>,
    vocabulary: &Vocabulary,
    documents: &[Document],
    save: Save,
) -> Result<()> {
    ensure!(!documents.is_empty(), "found no C code to learn from");
    let first = descent.state.round;
    loop {
        let documents = round(documents, &descent.recipe, descent.state.round);
        let sources: Vec<_> = documents.par_iter().map(|document| Source::new(&document.bytes)).collect();
        let texts: Vec<_> = sources.par_iter().map(|source| Text::new(source, vocabulary)).collect();
        let windows =
            documents.iter().zip(&texts).flat_map(|(d, text)| d.windows.iter().map(move |w| (text, w.clone())));
        let samples: Vec<Sample> = windows.collect();
        if descent.state.round == first {
            let mut lesson = Lesson::default();
            for (length, (text, window)) in [24, 12].into_iter().zip(&samples) {
                lesson.add(
                    text,
                    window.start..window.end.min(window.start + length),
                    &mut descent.recipe.random("verify"),
                );
            }
            verify(&Weights::from(&descent.state.parameters), &lesson.batch, &lesson.answers)?;
        }
        if descent.round(&Reading(save), samples)? {
            return Ok(());
        }
    }
}

/// Every document comes up once before any comes up twice.
fn round<'a>(documents: &'a [Document], recipe: &Recipe, round: usize) -> Vec<&'a Document> {
    let rounds = documents.iter().map(Document::tokens).sum::<usize>().div_ceil(ROUND).min(documents.len());
    let mut documents: Vec<_> = documents.iter().collect();
    recipe.random(("documents", round / rounds)).shuffle(&mut documents);
    documents.into_iter().skip(round % rounds).step_by(rounds).collect()
}

/// The bits a token on an even sample of some documents' windows.
pub fn measure(weights: &Weights, vocabulary: &Vocabulary, held_out: &[Document]) -> Option<f64> {
    let stride = held_out.iter().map(Document::tokens).sum::<usize>().div_ceil(HELD_OUT);
    let sources: Vec<_> = held_out.par_iter().map(|document| Source::new(&document.bytes)).collect();
    let texts: Vec<_> = sources.par_iter().map(|source| Text::new(source, vocabulary)).collect();
    let windows = held_out.iter().zip(&texts).flat_map(|(document, text)| {
        document.windows.iter().map(move |window| (text, Window::at(text.source, window.start)))
    });
    (stride > 0).then(|| bits_per_token(weights, &windows.step_by(stride).collect::<Vec<_>>()))
}
