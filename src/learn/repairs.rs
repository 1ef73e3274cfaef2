//! Training the transformer on fixes, here or through files for a GPU.

use std::borrow::Borrow;
use std::path::Path;

use anyhow::Result;
use rayon::prelude::*;
use rustc_hash::{FxHashMap, FxHashSet};
use safetensors::Dtype;
use safetensors::tensor::TensorView;

use super::checkpoint::State;
use super::descent::{self, Course};
use super::fixes::Fix;
use crate::model::tensors::Tensors;
use crate::model::transformer::{Design, Network, POSITIONS, Problems, STEPS, Step, TRAITS, VECTOR, WORD_ROWS};
use crate::repair::embeddings::Embeddings;
use crate::repair::encoding::Encoder;

/// How many fixes go through candle together when nothing is learned.
const TOGETHER: usize = 4;

/// Adds up to `count` words that at least two fixes need and cannot copy, those of the most projects first.
pub fn extend_lexicon(lexicon: &mut Vec<String>, fixes: &[Fix], count: usize) {
    let known: FxHashSet<_> = lexicon.iter().cloned().collect();
    let mut needs = FxHashMap::<&String, (FxHashSet<&str>, usize)>::default();
    for Fix { project, excerpt, splices } in fixes {
        let words: FxHashSet<_> = splices.iter().flat_map(|splice| &splice.words).collect();
        for word in words.into_iter().filter(|word| !known.contains(*word) && !excerpt.words.contains(word)) {
            let need = needs.entry(word).or_default();
            need.0.insert(project);
            need.1 += 1;
        }
    }
    let mut ranked: Vec<_> = needs.into_iter().filter(|(_, need)| need.1 > 1).collect();
    ranked.sort_by_key(|(word, (projects, fixes))| (std::cmp::Reverse((projects.len(), *fixes)), *word));
    lexicon.extend(ranked.into_iter().take(count).map(|(word, _)| word.clone()));
}

pub struct Patching<'a> {
    pub design: &'a Design,
    pub embeddings: Option<&'a Embeddings>,
    pub held_out: &'a [Fix],
    pub save: &'a (dyn Fn(&State<Tensors>) -> Result<()> + Sync),
}

impl<'a> Course for Patching<'a> {
    type Parameters = Tensors;
    type Sample = &'a Fix;

    fn tokens(_: &&Fix) -> usize {
        POSITIONS
    }

    fn step(&self, parameters: &Tensors, step: descent::Step<Self>) -> Result<f64> {
        let network = Network::new(self.design, parameters.bind(true)?);
        step.learn(|fixes, mut random, gradients| {
            // Users often know no weakness.
            let forget = |fix: &&Fix| {
                let mut fix = (*fix).clone();
                fix.excerpt.cwe = fix.excerpt.cwe.filter(|_| random.u8(..4) > 0);
                fix
            };
            let problems = self.encode(fixes.iter().map(forget))?;
            network.weights.differentiate(&network.loss(&problems)?, gradients)
        })
    }

    fn save(&self, state: &State<Tensors>) -> Result<Option<String>> {
        (self.save)(state)?;
        let held_out = &self.held_out[..self.held_out.len().min(200)];
        let bits = self.loss(&state.parameters, held_out)? / held_out.len() as f32 / std::f32::consts::LN_2;
        Ok(Some(if held_out.is_empty() { String::new() } else { format!(", held out {bits:.1} bits a fix") }))
    }
}

impl Patching<'_> {
    fn encode(&self, fixes: impl Iterator<Item: Borrow<Fix>>) -> Result<Problems> {
        let mut encoder = Encoder::new(&self.design.lexicon, self.embeddings)?;
        for fix in fixes {
            encoder.add(&fix.borrow().excerpt, &fix.borrow().splices)?;
        }
        Ok(encoder.problems)
    }

    fn loss(&self, parameters: &Tensors, fixes: &[Fix]) -> Result<f32> {
        let network = Network::new(self.design, parameters.bind(false)?);
        fixes.par_chunks(TOGETHER).map(|fixes| Ok(network.loss(&self.encode(fixes.iter())?)?.to_scalar::<f32>()?)).sum()
    }

    /// Writes fixes as `gpu/transformer.py` reads them, with the loss that `parameters` have on the first for it to match.
    pub fn export(&self, path: &Path, mut fixes: impl Iterator<Item: Borrow<Fix>>, parameters: &Tensors) -> Result<()> {
        let Some(first) = fixes.next() else { return Ok(()) };
        let loss = self.loss(parameters, std::slice::from_ref(first.borrow()))?;
        let Problems { rows, words, traits, vectors, patches } = self.encode([first].into_iter().chain(fixes))?;
        let number = |step: Option<&Step>| match step {
            Some(&Step::Word(word)) => word as i32,
            Some(&Step::Place(at)) => -2 - at as i32,
            None => -1,
        };
        let steps: Vec<_> = patches.iter().flat_map(|patch| (0..STEPS).map(|step| number(patch.get(step)))).collect();
        let count = patches.len();
        let mut views = vec![
            ("rows", TensorView::new(Dtype::I16, vec![rows.len(), WORD_ROWS], bytemuck::cast_slice(&rows))?),
            ("words", TensorView::new(Dtype::I32, vec![count, POSITIONS], bytemuck::cast_slice(&words))?),
            ("traits", TensorView::new(Dtype::U8, vec![count, POSITIONS, TRAITS], traits.as_flattened())?),
            ("steps", TensorView::new(Dtype::I32, vec![count, STEPS], bytemuck::cast_slice(&steps))?),
        ];
        if !vectors.is_empty() {
            views.push((
                "vectors",
                TensorView::new(Dtype::I8, vec![count, POSITIONS, VECTOR], bytemuck::cast_slice(&vectors))?,
            ));
        }
        Ok(safetensors::serialize_to_file(views, Some([("loss".to_owned(), loss.to_string())].into()), path)?)
    }
}
