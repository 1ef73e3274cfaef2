//! The networks of Rahman, Watanobe and Nakamura's paper, as published: plain tokens in, one softmax out.

use anyhow::{Result, ensure};
use candle_core::{D, Tensor};
use serde::{Deserialize, Serialize};

use super::recurrence::Recurrence;
use super::tensors::{Bound, CPU, Role, Spec, Tensors, rows, softmax};

const EMBEDDING: usize = 64;
const DROPOUT: f32 = 0.5;
/// The ids before the first word's: the edge of the text, and any word that is not listed.
pub const EDGE: u32 = 0;
pub const UNLISTED: u32 = 1;

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, clap::ValueEnum)]
#[serde(rename_all = "lowercase")]
pub enum Architecture {
    Bilstm,
    Lstm,
    Rnn,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct Design {
    pub architecture: Architecture,
    pub hidden: usize,
    /// In order.
    pub words: Vec<String>,
}

#[derive(Clone)]
pub struct Paper {
    pub design: Design,
    pub tensors: Tensors,
}

impl Design {
    fn directions(&self) -> &[&str] {
        if self.architecture == Architecture::Bilstm { &["forward", "backward"] } else { &["forward"] }
    }

    pub fn specs(&self) -> Result<Vec<Spec>> {
        let (hidden, classes) = (self.hidden, self.words.len() + 2);
        ensure!((1..=2048).contains(&hidden), "the hidden size must be from 1 to 2048");
        let gates = hidden * if self.architecture == Architecture::Rnn { 1 } else { 4 };
        let spec = |name: String, size: [usize; 2], spread| Spec { name, size, role: Role::Plain, spread };
        let spread = 0.6 / (hidden as f32).sqrt();
        let mut all = vec![spec("embedding".into(), [classes, EMBEDDING], 1.0), spec("bias".into(), [1, classes], 0.0)];
        for direction in self.directions() {
            let parts = [
                ("input", [gates, EMBEDDING], 0.08),
                ("recurrent", [hidden, gates], spread),
                ("bias", [1, gates], 0.0),
                ("output", [classes, hidden], spread),
            ];
            all.extend(parts.map(|(part, size, spread)| spec(format!("{direction}.{part}"), size, spread)));
        }
        Ok(all)
    }

    pub fn id(&self, word: &str) -> u32 {
        self.words.binary_search_by(|known| known.as_str().cmp(word)).map_or(UNLISTED, |index| index as u32 + 2)
    }

    /// One direction's state before each token of each text, which has not read that token.
    fn read(&self, weights: &Bound, direction: &str, texts: &[&[u32]]) -> Result<Tensor> {
        let part = |name: &str| format!("{direction}.{name}");
        let inputs =
            weights.linear(weights.get("embedding")?, &part("input"))?.broadcast_add(weights.get(&part("bias"))?)?;
        let order =
            |text: &[u32], step: usize| if direction == "forward" { step } else { text.len().wrapping_sub(step + 1) };
        let steps = texts.iter().map(|text| text.len()).max().unwrap_or(0);
        let last = |step: usize| {
            texts.iter().map(move |text| {
                step.checked_sub(1).and_then(|last| text.get(order(text, last)).copied()).unwrap_or(EDGE)
            })
        };
        let inputs = rows(&inputs, (0..steps).flat_map(last))?.reshape((steps, texts.len(), ()))?;
        let states = inputs.apply_op2(weights.get(&part("recurrent"))?, Recurrence::default())?;
        let places = texts
            .iter()
            .enumerate()
            .flat_map(|(lane, text)| (0..text.len()).map(move |at| (order(text, at) * texts.len() + lane) as u32));
        rows(&states.flatten_to(1)?, places)
    }

    /// The probability of each word at each token of some texts. With `random`, half of each state is dropped.
    pub fn predict(&self, weights: &Bound, texts: &[&[u32]], mut random: Option<fastrand::Rng>) -> Result<Tensor> {
        let mut scores = weights.get("bias")?.clone();
        for direction in self.directions() {
            let mut states = self.read(weights, direction, texts)?;
            if let Some(random) = &mut random {
                let kept = (0..states.elem_count()).map(|_| f32::from(random.f32() >= DROPOUT) / (1.0 - DROPOUT));
                states = (Tensor::from_iter(kept, CPU)?.reshape(states.shape())? * states)?;
            }
            scores = weights.linear(&states, &format!("{direction}.output"))?.broadcast_add(&scores)?;
        }
        softmax(&scores)
    }

    pub fn loss(&self, weights: &Bound, texts: &[&[u32]], random: fastrand::Rng) -> Result<Tensor> {
        let answers = Tensor::new(texts.concat(), CPU)?.unsqueeze(1)?;
        Ok((self.predict(weights, texts, Some(random))?.gather(&answers, D::Minus1)? + 1e-20)?
            .log()?
            .sum_all()?
            .neg()?)
    }
}
