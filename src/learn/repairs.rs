//! Training the transformer on fixes.

use anyhow::Result;
use candle_core::Tensor;
use rayon::prelude::*;
use rustc_hash::{FxHashMap, FxHashSet};

use super::checkpoint::State;
use super::descent::{self, Course};
use super::fixes::{Fix, Stored};
use crate::model::Sieve;
use crate::model::tensors::Tensors;
use crate::model::transformer::{Design, Network, Step};
use crate::repair::draft::Draft;
use crate::repair::embeddings::Embeddings;
use crate::repair::encoding::{Dictionary, STOP};
use crate::repair::scene::Scene;

/// How many of the held-out fixes are measured at each checkpoint.
const HELD_OUT: usize = 1000;

/// Adds up to `count` words that at least two fixes need and cannot copy, those of the most projects first.
pub fn extend_lexicon(lexicon: &mut Vec<String>, fixes: &[Stored], count: usize) {
    let known: FxHashSet<_> = lexicon.iter().cloned().collect();
    let mut needs = FxHashMap::<&String, (FxHashSet<&str>, usize)>::default();
    for fix in fixes {
        for word in fix.needs.iter().filter(|word| !known.contains(*word)) {
            let need = needs.entry(word).or_default();
            need.0.insert(&fix.project);
            need.1 += 1;
        }
    }
    let mut ranked: Vec<_> = needs.into_iter().filter(|(_, need)| need.1 > 1).collect();
    ranked.sort_by_key(|(word, (projects, fixes))| (std::cmp::Reverse((projects.len(), *fixes)), *word));
    lexicon.extend(ranked.into_iter().take(count).map(|(word, _)| word.clone()));
}

/// The fixes whose every word can be copied or is in the lexicon.
pub fn writable<'a>(lexicon: &[String], fixes: &'a [Stored]) -> Vec<&'a Stored> {
    let known: FxHashSet<_> = lexicon.iter().collect();
    fixes.iter().filter(|fix| fix.needs.iter().all(|word| known.contains(word))).collect()
}

pub struct Patching<'a> {
    pub design: &'a Design,
    pub dictionary: Dictionary<'a>,
    pub embeddings: Option<&'a Embeddings>,
    pub held_out: &'a [&'a Stored],
    pub save: &'a (dyn Fn(&State<Tensors>) -> Result<()> + Sync),
}

impl<'a> Course for Patching<'a> {
    type Parameters = Tensors;
    type Sample = &'a Stored;
    const LESSON: usize = 256;

    fn tokens(fix: &&Stored) -> usize {
        fix.steps
    }

    fn step(&self, parameters: &Tensors, step: descent::Step<Self>) -> Result<f64> {
        let weights = parameters.bind(true)?;
        step.learn(|stored, mut random, gradients| {
            let mut fixes = stored.iter().map(|stored| stored.fix()).collect::<Result<Vec<_>>>()?;
            // Users often know no weakness.
            fixes.iter_mut().for_each(|fix| fix.excerpt.cwe = fix.excerpt.cwe.filter(|_| random.u8(..4) > 0));
            let network = Network::new(self.design, &weights, Sieve::new(random));
            weights.differentiate(&loss(&network, self.dictionary.clone(), self.embeddings, &fixes)?, gradients)
        })
    }

    fn save(&self, state: &State<Tensors>) -> Result<Option<String>> {
        (self.save)(state)?;
        let weights = state.parameters.bind(false)?;
        let network = Network::new(self.design, &weights, Sieve::exact());
        let held_out: Vec<_> = self.held_out.iter().step_by(self.held_out.len().div_ceil(HELD_OUT).max(1)).collect();
        let measure = |stored: &[&&Stored]| {
            let fixes = stored.iter().map(|stored| stored.fix()).collect::<Result<Vec<_>>>()?;
            Ok(loss(&network, self.dictionary.clone(), self.embeddings, &fixes)?.to_scalar::<f32>()?)
        };
        let bits =
            held_out.par_chunks(16).map(measure).sum::<Result<f32>>()? / held_out.len() as f32 / std::f32::consts::LN_2;
        Ok(Some(if held_out.is_empty() { String::new() } else { format!(", held out {bits:.2} bits a fix") }))
    }
}

/// The sum of the fixes' negative log-likelihoods.
pub fn loss<'a>(
    network: &Network,
    mut dictionary: Dictionary<'a>,
    embeddings: Option<&Embeddings>,
    fixes: &'a [Fix],
) -> Result<Tensor> {
    let mut scenes = Vec::new();
    for Fix { excerpt, .. } in fixes {
        scenes.push(Scene::new(excerpt, network.shape, &mut dictionary, Embeddings::of(embeddings, excerpt)?));
    }
    let mut patches = Vec::new();
    for (fix, scene) in fixes.iter().zip(&scenes) {
        let mut steps = Vec::new();
        for splice in &fix.splices {
            steps.extend([splice.at.start, splice.at.end].map(Step::Place));
            steps.extend(splice.words.iter().map(|word| Step::Word(dictionary.word(word).number)));
        }
        steps.push(STOP);
        let mut draft = Draft::default();
        let cues = steps.iter().map(|&step| (draft.cue(scene), draft.take(step, scene, &dictionary)).0).collect();
        patches.push((&scene.input, cues, steps));
    }
    network.loss(dictionary.rows, patches)
}
