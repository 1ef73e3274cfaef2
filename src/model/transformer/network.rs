//! The transformer, in candle.
//!
//! Each step is one softmax over three things: the lexicon, the input's words to copy, and the places between them.
//! A word that can be had in several ways has the sum of their probabilities.

use anyhow::Result;
use candle_core::{D, DType, Tensor};

use super::{Design, POSITIONS, Problems, Shape, Step, TRAITS, VECTOR, WORD_ROWS};
use crate::model::tensors::{Bound, CPU, attend, rows, softmax, split_heads};

pub struct Network {
    shape: Shape,
    lexicon: usize,
    pub weights: Bound,
}

/// What the encoder made of some inputs.
pub struct Memory {
    /// A vector for each distinct word.
    words: Tensor,
    states: Tensor,
    /// Each decoder layer's keys and values.
    layers: Vec<[Tensor; 2]>,
}

/// Each decoder layer's keys and values for the steps so far, with a row for each patch.
#[derive(Default)]
pub struct Past(Vec<[Tensor; 2]>);

impl Past {
    pub fn keep(&mut self, patches: &[u32]) -> Result<()> {
        let patches = Tensor::new(patches, CPU)?;
        self.0.iter_mut().flatten().try_for_each(|past| past.index_select(&patches, 0).map(|kept| *past = kept))?;
        Ok(())
    }
}

fn norm(input: &Tensor) -> Result<Tensor> {
    Ok(input.broadcast_mul(&(input.sqr()?.mean_keepdim(D::Minus1)? + 1e-6)?.sqrt()?.recip()?)?)
}

/// The sums of each `N` rows of a table.
fn sums<const N: usize>(table: &Tensor, indices: &[[impl Into<i32> + Copy; N]]) -> Result<Tensor> {
    let column = |i: usize| rows(table, indices.iter().map(|row| row[i].into() as u32));
    (1..N).try_fold(column(0)?, |sum, i| Ok((sum + column(i)?)?))
}

impl Network {
    pub fn new(design: &Design, weights: Bound) -> Self {
        Self { shape: design.shape, lexicon: design.lexicon.len(), weights }
    }

    /// Splits a product into `N` parts, each with its heads apart.
    fn project<const N: usize>(&self, input: &Tensor, name: &str) -> Result<[Tensor; N]> {
        let parts = self.weights.linear(input, name)?.chunk(N, 2)?;
        let parts = parts.iter().map(|part| split_heads(part, self.shape.heads)).collect::<Result<Vec<_>>>()?;
        Ok(std::array::from_fn(|i| parts[i].clone()))
    }

    fn feed_forward(&self, states: &Tensor, layer: &str) -> Result<Tensor> {
        let hidden = self.weights.linear(&norm(states)?, &format!("{layer}.up"))?.relu()?.sqr()?;
        Ok((states + self.weights.linear(&hidden, &format!("{layer}.down"))?)?)
    }

    pub fn encode(&self, problems: &Problems) -> Result<Memory> {
        let (weights, size) = (&self.weights, (problems.words.len() / POSITIONS, POSITIONS, ()));
        let words = sums::<WORD_ROWS>(weights.get("embedding")?, &problems.rows)?;
        // Each word comes with its two neighbours.
        let padded = rows(&words, problems.words.iter().copied())?.reshape(size)?.pad_with_zeros(1, 1, 1)?;
        let threes = (0..3).map(|start| padded.narrow(1, start, POSITIONS)).collect::<Result<Vec<_>, _>>()?;
        let traits = sums::<TRAITS>(weights.get("traits")?, &problems.traits)?.reshape(size)?;
        let mut states =
            (weights.linear(&Tensor::cat(&threes, 2)?, "input")? + traits)?.broadcast_add(weights.get("positions")?)?;
        if !problems.vectors.is_empty() {
            let values = problems.vectors.as_flattened().iter().map(|&value| f32::from(value) / 32.0);
            let vectors = Tensor::from_iter(values, CPU)?.reshape((size.0, POSITIONS, VECTOR))?;
            states = (states + weights.linear(&vectors, "vectors")?)?;
        }
        for layer in (0..self.shape.encoders).map(|layer| format!("encoder.{layer}")) {
            let [queries, keys, values] = self.project(&norm(&states)?, &format!("{layer}.look"))?;
            let seen = weights.linear(&attend(&queries, &keys, &values, None)?, &format!("{layer}.mix"))?;
            states = self.feed_forward(&(states + seen)?, &layer)?;
        }
        let states = norm(&states)?;
        let layers = (0..self.shape.decoders).map(|layer| self.project(&states, &format!("decoder.{layer}.memory")));
        Ok(Memory { words, layers: layers.collect::<Result<_>>()?, states })
    }

    /// The probabilities of the next `count` steps of each patch, given those before. `past` holds what has been read.
    ///
    /// There is one patch for each input, or any number for one input.
    pub fn decode(
        &self,
        problems: &Problems,
        memory: &Memory,
        patches: &[&[Step]],
        past: &mut Past,
        count: usize,
    ) -> Result<Tensor> {
        let (weights, inputs) = (&self.weights, memory.states.dim(0)?);
        let first = past.0.first().map_or(Ok(0), |[keys, _]| keys.dim(2))?;
        let (by_input, by_patch) = ((inputs, patches.len() / inputs * count, ()), (patches.len(), count, ()));

        // A step is read as its word, and as the mean state of the positions that it could have come from.
        let (mut words, mut kinds, mut sources) = (Vec::new(), Vec::new(), Vec::new());
        for (index, patch) in patches.iter().enumerate() {
            let input = &problems.words[index % inputs * POSITIONS..][..POSITIONS];
            for step in first..first + count {
                let last = step.checked_sub(1).and_then(|last| patch.get(last));
                let places = patch.iter().take(step).filter(|step| matches!(step, Step::Place(_))).count() as u32;
                let (word, kind) = match last {
                    None => (0, 0),
                    Some(Step::Place(_)) => (0, 1 + places % 2),
                    Some(&Step::Word(word)) => (word, 3),
                };
                let is_source = |at: usize| last == Some(&Step::Place(at)) || last == Some(&Step::Word(input[at]));
                let share = ((0..POSITIONS).filter(|&at| is_source(at)).count() as f32).recip();
                sources.extend((0..POSITIONS).map(|at| if is_source(at) { share } else { 0.0 }));
                words.push(word);
                kinds.push([kind as i32, 4 + step as i32]);
            }
        }
        let read = Tensor::from_vec(sources, by_input, CPU)?.matmul(&memory.states)?.reshape(by_patch)?;
        let said = Tensor::cat(&[rows(&memory.words, words.into_iter())?.reshape(by_patch)?, read], 2)?;
        let mut states = (weights.linear(&said, "said")? + sums(weights.get("steps")?, &kinds)?.reshape(by_patch)?)?;

        let ahead = (first..first + count)
            .flat_map(|step| (0..first + count).map(move |seen| if seen > step { -1e9f32 } else { 0.0 }));
        let mask = Tensor::from_iter(ahead, CPU)?.reshape((count, ()))?;
        for (index, [memory_keys, memory_values]) in memory.layers.iter().enumerate() {
            let layer = format!("decoder.{index}");
            let [queries, keys, values] = self.project(&norm(&states)?, &format!("{layer}.look"))?;
            match past.0.get_mut(index) {
                Some(past) => *past = [Tensor::cat(&[&past[0], &keys], 2)?, Tensor::cat(&[&past[1], &values], 2)?],
                None => past.0.push([keys, values]),
            }
            let seen = attend(&queries, &past.0[index][0], &past.0[index][1], Some(&mask))?;
            states = (states + weights.linear(&seen, &format!("{layer}.mix"))?)?;
            let [queries] = self.project(&norm(&states)?.reshape(by_input)?, &format!("{layer}.query"))?;
            let seen = attend(&queries, memory_keys, memory_values, None)?.reshape(by_patch)?;
            states = self.feed_forward(&(states + weights.linear(&seen, &format!("{layer}.gather"))?)?, &layer)?;
        }

        let Shape { word, width, .. } = self.shape;
        let queries = weights.linear(&norm(&states)?, "head")?.reshape(by_input)?;
        let lexicon = memory.words.narrow(0, 0, self.lexicon)?.unsqueeze(0)?;
        let score = |start: usize, length: usize, keys: &Tensor| {
            (queries.narrow(2, start, length)? * (length as f64).sqrt().recip())?.broadcast_matmul(&keys.t()?)
        };
        let scores = [
            score(0, word, &lexicon)?,
            score(word, width, &memory.states)?,
            score(word + width, width, &memory.states)?,
        ];
        Ok(softmax(&Tensor::cat(&scores, 2)?.contiguous()?)?.reshape(by_patch)?)
    }

    /// What each of a step's probabilities stands for, given one input's words.
    pub fn outcomes(&self, input: &[u32]) -> impl Iterator<Item = Step> {
        (0..self.lexicon as u32).chain(input.iter().copied()).map(Step::Word).chain((0..POSITIONS).map(Step::Place))
    }

    /// The sum of the patches' negative log-likelihoods.
    pub fn loss(&self, problems: &Problems) -> Result<Tensor> {
        let patches: Vec<_> = problems.patches.iter().map(Vec::as_slice).collect();
        let count = patches.iter().map(|patch| patch.len()).max().unwrap_or(1);
        let chances = self.decode(problems, &self.encode(problems)?, &patches, &mut Past::default(), count)?;
        let mut is_right = Vec::with_capacity(chances.elem_count());
        for (patch, input) in patches.iter().zip(problems.words.chunks(POSITIONS)) {
            for step in 0..count {
                is_right.extend(
                    self.outcomes(input).map(|outcome| u8::from(patch.get(step).is_none_or(|&right| right == outcome))),
                );
            }
        }
        let is_right = Tensor::from_vec(is_right, chances.shape(), CPU)?.to_dtype(DType::F32)?;
        Ok(((chances * is_right)?.sum(2)? + 1e-20)?.log()?.sum_all()?.neg()?)
    }
}
