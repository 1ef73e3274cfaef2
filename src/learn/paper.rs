//! Training the paper's networks from scratch on one exercise, with Adam and dropout.

use std::collections::BTreeMap;
use std::time::Duration;

use anyhow::Result;

use super::checkpoint::State;
use super::descent::{Course, Descent, Recipe, Step};
use super::progress;
use crate::c::Source;
use crate::detect::exercise::PAPER_WINDOW;
use crate::model::paper::{Architecture, Design, Paper};
use crate::model::tensors::Tensors;

/// The paper's losses were lowest between 20 and 30.
const EPOCHS: usize = 25;

struct Predicting<'a>(&'a Design);

impl<'a> Course for Predicting<'a> {
    type Parameters = Tensors;
    type Sample = &'a [u32];

    fn tokens(text: &&[u32]) -> usize {
        text.len()
    }

    fn step(&self, parameters: &Tensors, step: Step<Self>) -> Result<f64> {
        let weights = parameters.bind(true)?;
        step.learn(|texts, random, gradients| weights.differentiate(&self.0.loss(&weights, texts, random)?, gradients))
    }
}

pub fn learn(sources: &[Source], architecture: Architecture, hidden: usize, seed: u64) -> Result<Paper> {
    // Words of one program alone stay unlisted, which teaches the network how often to expect such a word.
    let mut counts = BTreeMap::<&str, usize>::new();
    sources
        .iter()
        .flat_map(|source| source.spellings().skip(1))
        .for_each(|(word, _)| *counts.entry(word).or_default() += 1);
    let design = Design {
        architecture,
        hidden,
        words: counts.into_iter().filter(|(_, count)| *count > 1).map(|(word, _)| word.into()).collect(),
    };
    let texts: Vec<Vec<_>> =
        sources.iter().map(|source| source.tokens().map(|at| design.id(source.word(at))).collect()).collect();
    let samples: Vec<_> = texts.iter().flat_map(|text| text.chunks(PAPER_WINDOW)).collect();
    let tokens: usize = texts.iter().map(Vec::len).sum();
    let recipe = Recipe {
        tokens: (EPOCHS * tokens) as u64,
        batch: (tokens / 4).clamp(256, 4096),
        rate: 0.01,
        seed,
        save_every: Duration::MAX,
    };
    let descent =
        Descent::new(State::new(Tensors::random(design.specs()?, seed)), recipe, progress("training", EPOCHS * tokens));
    let tensors = descent.run(&Predicting(&design), &samples)?;
    Ok(Paper { design, tensors })
}
