//! The training loop. The same seed and data give the same model on any number of threads, stopped or not.

use std::hash::BuildHasher;
use std::ops::Range;
use std::path::Path;
use std::time::{Duration, Instant};

use anyhow::{Result, ensure};
use rayon::prelude::*;
use rustc_hash::FxBuildHasher;

use super::checkpoint::State;
use super::corpus::Document;
use super::lessons::{Lesson, bits_per_token};
use super::progress;
use crate::c::Source;
use crate::model::kernels::add;
use crate::model::{Learner, Parameters, Text, Vocabulary, Weights, Window, verify};

/// About how many tokens one thread learns from at a time.
const LESSON: usize = 2048;
/// About how many tokens are lexed and shuffled together.
const ROUND: usize = 4_000_000;
const HELD_OUT: usize = 200_000;
const WARM_UP: f32 = 60.0;
/// The last share of training, over which the rate falls to zero.
const COOL_DOWN: f32 = 0.4;

pub struct Recipe {
    pub tokens: u64,
    pub batch: usize,
    pub rate: f32,
    pub seed: u64,
    pub save_every: Duration,
}

pub struct Trainer<'a> {
    pub recipe: Recipe,
    pub documents: &'a [Document],
    pub held_out: &'a [Document],
    pub checkpoint: &'a Path,
}

type Sample<'a> = (&'a Text<'a>, Range<usize>);

impl Trainer<'_> {
    /// Trains until `state` has seen the recipe's tokens. `save` gets the weights at each checkpoint and at the end.
    pub fn run(&self, state: &mut State, save: impl Fn(Weights) -> Result<()>) -> Result<()> {
        ensure!(!self.documents.is_empty(), "found no C code to learn from");
        let vocabulary = state.vocabulary.clone();
        let bar = progress("training", self.recipe.tokens as usize).with_position(state.tokens);
        let mut gradients = Vec::new();
        let (mut since, mut tokens_since, mut loss) = (Instant::now(), 0, 0.0);
        let mut verified = false;
        loop {
            let documents = self.round(state.round);
            let sources: Vec<_> = documents.par_iter().map(|document| Source::new(&document.bytes)).collect();
            let texts: Vec<_> = sources.par_iter().map(|source| Text::new(source, &vocabulary)).collect();
            let windows =
                documents.iter().zip(&texts).flat_map(|(d, text)| d.windows.iter().map(move |w| (text, w.clone())));
            let mut samples: Vec<Sample> = windows.collect();
            self.random(("windows", state.round)).shuffle(&mut samples);
            if !std::mem::replace(&mut verified, true) {
                self.verify_kernels(state, &samples)?;
            }
            while state.window < samples.len() || state.tokens >= self.recipe.tokens {
                let finished = state.tokens >= self.recipe.tokens;
                if finished || since.elapsed() >= self.recipe.save_every {
                    let speed = tokens_since as f64 / since.elapsed().as_secs_f64();
                    let weights = Weights::from(&state.parameters);
                    let held_out =
                        self.measure(&weights, &vocabulary).map(|bits| format!(", held out {bits:.3} bits a token"));
                    let mean = loss / tokens_since.max(1) as f64 / std::f64::consts::LN_2;
                    bar.suspend(|| {
                        eprintln!(
                            "{} tokens, {speed:.0} a second, loss {mean:.3}{}",
                            state.tokens,
                            held_out.unwrap_or_default()
                        )
                    });
                    state.save(self.checkpoint)?;
                    save(weights)?;
                    (since, tokens_since, loss) = (Instant::now(), 0, 0.0);
                }
                if finished {
                    return Ok(());
                }
                let step = take(&samples[state.window..], self.recipe.batch);
                let tokens = count(step);
                loss += self.step(state, step, &mut gradients);
                ensure!(loss.is_finite(), "training diverged; try a lower --rate");
                (state.window, state.tokens) = (state.window + step.len(), state.tokens + tokens as u64);
                tokens_since += tokens;
                bar.set_position(state.tokens);
            }
            (state.round, state.window) = (state.round + 1, 0);
        }
    }

    fn random(&self, purpose: impl std::hash::Hash) -> fastrand::Rng {
        fastrand::Rng::with_seed(FxBuildHasher.hash_one((self.recipe.seed, purpose)))
    }

    /// Every document comes up once before any comes up twice.
    fn round(&self, round: usize) -> Vec<&Document> {
        let rounds = self.documents.iter().map(Document::tokens).sum::<usize>().div_ceil(ROUND);
        let mut documents: Vec<_> = self.documents.iter().collect();
        self.random(("documents", round / rounds)).shuffle(&mut documents);
        documents.into_iter().skip(round % rounds).step_by(rounds).collect()
    }

    fn verify_kernels(&self, state: &State, samples: &[Sample]) -> Result<()> {
        let mut lesson = Lesson::default();
        for (length, (text, window)) in [24, 12].into_iter().zip(samples) {
            lesson.add(text, window.start..window.end.min(window.start + length), &mut self.random("verify"));
        }
        verify(&Weights::from(&state.parameters), &lesson.batch, &lesson.answers)
    }

    fn step(&self, state: &mut State, samples: &[Sample], gradients: &mut Vec<Parameters>) -> f64 {
        // Windows of like length share a lesson, so that few steps of the recurrence run half empty.
        let mut sorted = samples.to_vec();
        sorted.sort_by_key(|(_, window)| std::cmp::Reverse(window.len()));
        let size = count(samples).div_ceil(self.recipe.batch.div_ceil(LESSON));
        let mut groups: Vec<&[Sample]> = Vec::new();
        let mut rest = &sorted[..];
        while !rest.is_empty() {
            groups.push(take(rest, size));
            rest = &rest[groups[groups.len() - 1].len()..];
        }
        gradients.resize_with(groups.len().max(gradients.len()), || Parameters::zeros(state.parameters.shape));

        let learner = Learner::new(&state.parameters);
        let learn = |(index, (group, gradients)): (usize, (&&[Sample], &mut Parameters))| {
            let (mut lesson, mut random) = (Lesson::default(), self.random(("gaps", state.tokens, index)));
            group.iter().for_each(|(text, window)| lesson.add(text, window.clone(), &mut random));
            gradients.tensors.iter_mut().for_each(|values| values.fill(0.0));
            learner.learn(&lesson.batch, &lesson.answers, gradients)
        };
        let losses: Vec<f32> = groups.par_iter().zip(&mut *gradients).enumerate().with_max_len(1).map(learn).collect();
        let (sum, others) = gradients[..groups.len()].split_first_mut().expect("a step has a window");
        let gather = |(i, sum): (usize, &mut Vec<f32>)| others.iter().for_each(|other| add(sum, &other.tensors[i]));
        sum.tensors.par_iter_mut().enumerate().for_each(gather);

        let left = 1.0 - state.tokens as f32 / self.recipe.tokens as f32;
        let rate =
            self.recipe.rate * ((state.optimizer.steps + 1) as f32 / WARM_UP).min(1.0) * (left / COOL_DOWN).min(1.0);
        state.optimizer.step(&mut state.parameters, sum, count(samples), rate);
        losses.into_iter().map(f64::from).sum()
    }

    /// The loss on an even sample of the held-out windows.
    fn measure(&self, weights: &Weights, vocabulary: &Vocabulary) -> Option<f64> {
        let stride = self.held_out.iter().map(Document::tokens).sum::<usize>().div_ceil(HELD_OUT);
        let sources: Vec<_> = self.held_out.par_iter().map(|document| Source::new(&document.bytes)).collect();
        let texts: Vec<_> = sources.par_iter().map(|source| Text::new(source, vocabulary)).collect();
        let windows = self.held_out.iter().zip(&texts).flat_map(|(document, text)| {
            document.windows.iter().map(move |window| (text, Window::at(text.source, window.start)))
        });
        (stride > 0).then(|| bits_per_token(weights, &windows.step_by(stride).collect::<Vec<_>>()))
    }
}

fn count(samples: &[Sample]) -> usize {
    samples.iter().map(|(_, window)| window.len()).sum()
}

/// The first samples that make up `tokens` tokens.
fn take<'a, 'b>(samples: &'a [Sample<'b>], tokens: usize) -> &'a [Sample<'b>] {
    let mut sum = 0;
    let last = samples.iter().position(|(_, window)| {
        sum += window.len();
        sum >= tokens
    });
    &samples[..last.map_or(samples.len(), |last| last + 1)]
}
