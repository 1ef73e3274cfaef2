//! The training loop of every network. The same seed and data give the same model on any number of threads, stopped or
//! not.

use std::hash::{BuildHasher, Hash};
use std::time::{Duration, Instant};

use anyhow::{Result, ensure};
use indicatif::ProgressBar;
use rayon::prelude::*;
use rustc_hash::FxBuildHasher;

use super::checkpoint::State;
use crate::model::kernels::add;
use crate::model::tensors::Trainable;

/// The steps over which the rate rises, unless that is over a tenth of training.
const WARM_UP: f32 = 60.0;
/// The last share of training, over which the rate falls to zero.
const COOL_DOWN: f32 = 0.4;

#[derive(Clone, Copy)]
pub struct Recipe {
    pub tokens: u64,
    pub batch: usize,
    pub rate: f32,
    pub seed: u64,
    pub save_every: Duration,
}

impl Recipe {
    pub fn random(&self, purpose: impl Hash) -> fastrand::Rng {
        fastrand::Rng::with_seed(FxBuildHasher.hash_one((self.seed, purpose)))
    }
}

/// What one network learns from, and how.
pub trait Course: Sync {
    type Parameters: Trainable;
    type Sample: Clone + Sync;
    /// About how many tokens one thread learns from at a time.
    const LESSON: usize = 2048;

    fn tokens(sample: &Self::Sample) -> usize;

    /// Calls [`Step::learn`], with whatever all of a step's lessons share made ready once.
    fn step(&self, parameters: &Self::Parameters, step: Step<Self>) -> Result<f64>;

    /// Called now and then, and at the end. What it returns is said to the user.
    fn save(&self, _: &State<Self::Parameters>) -> Result<Option<String>> {
        Ok(None)
    }
}

pub struct Step<'a, C: Course + ?Sized> {
    lessons: &'a [&'a [C::Sample]],
    gradients: &'a mut [C::Parameters],
    recipe: Recipe,
    tokens: u64,
}

impl<C: Course + ?Sized> Step<'_, C> {
    /// `learn` writes the gradients of some samples' summed loss, and returns that loss.
    pub fn learn(
        self,
        learn: impl Fn(&[C::Sample], fastrand::Rng, &mut C::Parameters) -> Result<f32> + Sync,
    ) -> Result<f64> {
        let lessons = self.lessons.par_iter().zip(self.gradients).enumerate().with_max_len(1);
        let losses = lessons.map(|(index, (samples, gradients))| {
            gradients.values_mut().iter_mut().for_each(|values| values.fill(0.0));
            learn(samples, self.recipe.random(("lesson", self.tokens, index)), gradients)
        });
        Ok(losses.collect::<Result<Vec<_>>>()?.into_iter().map(f64::from).sum())
    }
}

pub struct Descent<P> {
    pub state: State<P>,
    pub recipe: Recipe,
    bar: ProgressBar,
    gradients: Vec<P>,
    /// The time and the tokens at the last save, and the loss since.
    since: (Instant, u64, f64),
}

impl<P: Trainable> Descent<P> {
    pub fn new(state: State<P>, recipe: Recipe, bar: ProgressBar) -> Self {
        Self { since: (Instant::now(), state.tokens, 0.0), state, recipe, bar, gradients: Vec::new() }
    }

    /// Goes through the same samples again and again.
    pub fn run<C: Course<Parameters = P>>(mut self, course: &C, samples: &[C::Sample]) -> Result<P> {
        while !self.round(course, samples.to_vec())? {}
        Ok(self.state.parameters)
    }

    /// Goes through some samples once, in a random order. Returns whether the recipe's tokens have been seen.
    pub fn round<C: Course<Parameters = P>>(&mut self, course: &C, mut samples: Vec<C::Sample>) -> Result<bool> {
        ensure!(!samples.is_empty(), "found nothing to learn from");
        self.recipe.random(("windows", self.state.round)).shuffle(&mut samples);
        loop {
            let is_finished = self.state.tokens >= self.recipe.tokens;
            if is_finished || self.since.0.elapsed() >= self.recipe.save_every {
                self.save(course)?;
            }
            let Some(rest) = samples.get(self.state.window..).filter(|rest| !rest.is_empty() && !is_finished) else {
                (self.state.round, self.state.window) = (self.state.round + 1, 0);
                return Ok(is_finished);
            };
            self.step(course, take::<C>(rest, self.recipe.batch))?;
            self.bar.set_position(self.state.tokens);
        }
    }

    fn save<C: Course<Parameters = P>>(&mut self, course: &C) -> Result<()> {
        let (tokens, seconds) =
            ((self.state.tokens - self.since.1).max(1) as f64, self.since.0.elapsed().as_secs_f64());
        if let Some(remark) = course.save(&self.state)? {
            let (speed, loss) = (tokens / seconds, self.since.2 / tokens / std::f64::consts::LN_2);
            self.bar.suspend(|| eprintln!("{} tokens, {speed:.0} a second, loss {loss:.3}{remark}", self.state.tokens));
        }
        self.since = (Instant::now(), self.state.tokens, 0.0);
        Ok(())
    }

    fn step<C: Course<Parameters = P>>(&mut self, course: &C, samples: &[C::Sample]) -> Result<()> {
        let (state, recipe, tokens) = (&mut self.state, self.recipe, samples.iter().map(C::tokens).sum::<usize>());
        // Samples of like length share a lesson, so that few steps of a recurrence run half empty.
        let mut sorted = samples.to_vec();
        sorted.sort_by_key(|sample| std::cmp::Reverse(C::tokens(sample)));
        let (mut lessons, mut rest) = (Vec::new(), &sorted[..]);
        while !rest.is_empty() {
            lessons.push(take::<C>(rest, tokens.div_ceil(recipe.batch.div_ceil(C::LESSON))));
            rest = &rest[lessons[lessons.len() - 1].len()..];
        }
        self.gradients.resize_with(lessons.len().max(self.gradients.len()), || state.parameters.clone());
        let gradients = &mut self.gradients[..lessons.len()];
        self.since.2 +=
            course.step(&state.parameters, Step { lessons: &lessons, gradients, recipe, tokens: state.tokens })?;
        ensure!(self.since.2.is_finite(), "training diverged; try a lower --rate");

        const CHUNK: usize = 1 << 15;
        let (sum, others) = gradients.split_first_mut().expect("a step has a lesson");
        sum.values_mut().par_iter_mut().enumerate().for_each(|(tensor, sum)| {
            sum.par_chunks_mut(CHUNK).enumerate().for_each(|(i, sum)| {
                others.iter().for_each(|other| add(sum, &other.values()[tensor][i * CHUNK..]));
            });
        });
        let warm_up = WARM_UP.min(recipe.tokens as f32 / recipe.batch as f32 / 10.0);
        let left = 1.0 - state.tokens as f32 / recipe.tokens as f32;
        let rate = recipe.rate * ((state.optimizer.steps + 1) as f32 / warm_up).min(1.0) * (left / COOL_DOWN).min(1.0);
        state.optimizer.step(&mut state.parameters, sum, tokens, rate);
        (state.window, state.tokens) = (state.window + samples.len(), state.tokens + tokens as u64);
        Ok(())
    }
}

/// The first samples that make up `tokens` tokens.
fn take<C: Course>(samples: &[C::Sample], tokens: usize) -> &[C::Sample] {
    let mut sum = 0;
    let last = samples.iter().position(|sample| {
        sum += C::tokens(sample);
        sum >= tokens
    });
    &samples[..last.map_or(samples.len(), |last| last + 1)]
}
