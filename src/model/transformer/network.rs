//! The transformer, in candle.
//!
//! Each step is one softmax over three things: the lexicon, the input's words to copy, and the places between them.
//! A word that can be had in several ways has the sum of their probabilities.

use std::ops::Range;

use anyhow::Result;
use candle_core::Tensor;

use super::fused::{self, Activation, HIDDEN, Lists, Span, attend, sums};
use super::{Cue, Design, Input, POSITIONS, Shape, Step, TRAIT_ROWS, VECTOR};
use crate::model::sieve::Sieve;
use crate::model::tensors::{Bound, CPU};

pub struct Network<'a> {
    pub shape: Shape,
    lexicon: usize,
    weights: &'a Bound,
    sieve: Sieve,
}

/// What the encoder made of some inputs.
pub struct Memory {
    /// A vector for each word, and those of the lexicon alone.
    words: [Tensor; 2],
    states: Tensor,
    /// Each input's rows of `states`.
    inputs: Vec<Range<usize>>,
}

/// Each decoder layer's keys and values for the steps so far, of patches that are all as long.
#[derive(Default)]
pub struct Past {
    layers: Vec<Tensor>,
    /// Each patch's rows of those.
    pub patches: Vec<Vec<usize>>,
}

/// Ranges of these lengths, end to end.
fn ranges(lengths: impl Iterator<Item = usize>) -> impl Iterator<Item = Range<usize>> {
    lengths.scan(0, |end, length| Some(std::mem::replace(end, *end + length)..*end))
}

impl<'a> Network<'a> {
    pub fn new(design: &Design, weights: &'a Bound, sieve: Sieve) -> Self {
        Self { shape: design.shape, lexicon: design.lexicon.len(), weights, sieve }
    }

    fn linear(&self, activation: Activation, input: &Tensor, name: &str, onto: Option<&Tensor>) -> Result<Tensor> {
        Ok(activation.linear(input, self.weights.get(name)?, onto, self.sieve.fork(name))?)
    }

    fn attend(&self, states: &Tensor, memory: &Tensor, part: &str, spans: &[Span<u8>]) -> Result<Tensor> {
        let queries = self.linear(Activation::Norm, states, &format!("{part}.query"), None)?;
        let seen = attend(&queries, memory, self.weights.get(&format!("{part}.biases"))?, spans)?;
        self.linear(Activation::None, &seen, &format!("{part}.mix"), Some(states))
    }

    fn feed_forward(&self, states: &Tensor, layer: &str) -> Result<Tensor> {
        let hidden = self.linear(Activation::Norm, states, &format!("{layer}.up"), None)?;
        self.linear(Activation::Square, &hidden, &format!("{layer}.down"), Some(states))
    }

    /// `spellings` has each word's rows of the embedding, the lexicon's first.
    pub fn encode(&self, spellings: Lists, inputs: &[&Input]) -> Result<Memory> {
        let words = sums(self.weights.get("embedding")?, spellings)?;
        let (mut used, mut indices) = (Vec::new(), vec![None; words.dim(0)?]);
        let mut index = |word: usize| *indices[word].get_or_insert_with(|| (used.len(), used.push([word])).0);
        let slots: Vec<Vec<_>> =
            inputs.iter().map(|input| input.words.iter().map(|all| all.map(&mut index)).collect()).collect();
        let used = self.linear(Activation::None, &sums(&words, used.into_iter().collect())?, "input", None)?;

        // A position is a sum of rows of one table: its traits, its words, and its vector if it has one.
        let mut table = vec![self.weights.get("traits")?.clone(), used.reshape(((), self.shape.width))?];
        let first_vector = TRAIT_ROWS + table[1].dim(0)?;
        let vectors: Vec<_> =
            inputs.iter().flat_map(|input| input.vectors.as_flattened()).map(|&v| f32::from(v) / 32.0).collect();
        if !vectors.is_empty() {
            let vectors = Tensor::from_vec(vectors, ((), VECTOR), CPU)?;
            table.push(self.linear(Activation::None, &vectors, "vectors", None)?);
        }
        let table = Tensor::cat(&table, 0)?;
        let positions: Vec<_> = ranges(inputs.iter().map(|input| input.words.len())).collect();
        let rows = |i: usize, at: usize| {
            let words = (0..).zip(slots[i][at]).map(|(slot, word)| TRAIT_ROWS + 3 * word + slot);
            let vector = inputs[i].vectors.get(at).map(|_| first_vector + positions[i].start + at);
            inputs[i].traits.get(at).chain(words).chain(vector)
        };

        let near = inputs.iter().enumerate().flat_map(|(i, input)| input.near.iter().map(move |&at| (i, at)));
        let mut states = sums(&table, near.map(|(i, at)| rows(i, at)).collect())?;
        let span = |(own, input): (Range<usize>, &&Input)| Span {
            queries: own.clone(),
            keys: own,
            relations: input.relations.clone(),
        };
        let spans: Vec<_> = ranges(inputs.iter().map(|input| input.near.len())).zip(inputs).map(span).collect();
        for layer in (0..self.shape.encoders).map(|layer| format!("encoder.{layer}")) {
            let memory = self.linear(Activation::Norm, &states, &format!("{layer}.memory"), None)?;
            states = self.feed_forward(&self.attend(&states, &memory, &format!("{layer}.own"), &spans)?, &layer)?;
        }

        let mut all = Lists::default();
        for (i, (input, span)) in inputs.iter().zip(&spans).enumerate() {
            for at in 0..input.words.len() {
                match input.near.binary_search(&at) {
                    Ok(index) => all.push([table.dim(0)? + span.keys.start + index]),
                    Err(_) => all.push(rows(i, at)),
                }
            }
        }
        let states = Activation::Norm.of(&sums(&Tensor::cat(&[table, states], 0)?, all)?)?;
        Ok(Memory { words: [words.clone(), words.narrow(0, 0, self.lexicon)?], states, inputs: positions })
    }

    /// The scores of the lexicon and of the positions, after each cue. `cues` has those of each input.
    ///
    /// They are the steps of one patch or, with a `past`, the next step of each of its patches.
    fn decode(&self, memory: &Memory, cues: &[Vec<Cue>], mut past: Option<&mut Past>) -> Result<[Tensor; 2]> {
        let steps: Vec<_> = ranges(cues.iter().map(Vec::len)).collect();
        let all =
            || cues.iter().zip(&memory.inputs).flat_map(|(cues, input)| cues.iter().map(|cue| (cue, input.start)));
        let count = all().count();
        let said = sums(&memory.words[0], all().flat_map(|(cue, _)| cue.words.map(|word| [word])).collect())?;
        let looked = sums(&memory.states, all().flat_map(|(cue, first)| cue.looks.map(|at| [first + at])).collect())?;
        let mut states = sums(self.weights.get("cues")?, all().map(|(cue, _)| cue.traits.iter().copied()).collect())?;
        for (name, read) in [("said", said), ("looked", looked)] {
            states = self.linear(Activation::None, &read.reshape((count, ()))?, name, Some(&states))?;
        }

        let own = |queries: Range<usize>, keys: Range<usize>| {
            let distances =
                |query: usize| (0..keys.len()).map(move |key| query.checked_sub(key).map_or(HIDDEN, |d| d as u8));
            Span { relations: (keys.len() - queries.len()..keys.len()).flat_map(distances).collect(), queries, keys }
        };
        let own: Vec<_> = match &mut past {
            None => steps.iter().map(|steps| own(steps.clone(), steps.clone())).collect(),
            Some(Past { layers, patches }) => {
                let first = layers.first().map_or(Ok(0), |layer| layer.dim(0))?;
                patches.iter_mut().zip(first..).for_each(|(rows, row)| rows.push(row));
                ranges(patches.iter().map(Vec::len)).enumerate().map(|(i, keys)| own(i..i + 1, keys)).collect()
            }
        };
        fn across<T: Copy>(
            steps: &[Range<usize>],
            memory: &Memory,
            cues: &[Vec<Cue>],
            of: fn(&Cue) -> &[T],
        ) -> Vec<Span<T>> {
            let span = |i: usize| Span {
                queries: steps[i].clone(),
                keys: memory.inputs[i].clone(),
                relations: cues[i].iter().map(of).collect::<Vec<_>>().concat(),
            };
            (0..cues.len()).map(span).collect()
        }
        let spans = across(&steps, memory, cues, |cue| &cue.relations);
        for (index, layer) in (0..self.shape.decoders).map(|layer| (layer, format!("decoder.{layer}"))) {
            let mut earlier = self.linear(Activation::Norm, &states, &format!("{layer}.memory"), None)?;
            if let Some(Past { layers, patches }) = &mut past {
                match layers.get_mut(index) {
                    Some(known) => *known = Tensor::cat(&[&*known, &earlier], 0)?,
                    None => layers.push(earlier),
                }
                earlier = sums(&layers[index], patches.iter().flatten().map(|&row| [row]).collect())?;
            }
            states = self.attend(&states, &earlier, &format!("{layer}.own"), &own)?;
            states = self.attend(&states, &memory.states, &format!("{layer}.across"), &spans)?;
            states = self.feed_forward(&states, &layer)?;
        }
        let [name, point] = ["name", "point"].map(|head| self.linear(Activation::Norm, &states, head, None));
        Ok([
            Activation::None.linear(&name?, &memory.words[1], None, self.sieve.fork("lexicon"))?,
            fused::point(&point?, &memory.states, across(&steps, memory, cues, |cue| &cue.hints), POSITIONS)?,
        ])
    }

    /// For each of one input's patches so far, the probability of each of [`Self::outcomes`].
    pub fn next(&self, memory: &Memory, cues: Vec<Cue>, past: &mut Past) -> Result<Vec<f32>> {
        Ok(fused::chances(self.decode(memory, &[cues], Some(past))?.each_ref())?)
    }

    /// What each of a step's probabilities stands for, if anything.
    pub fn outcomes(&self, input: &Input) -> Vec<Option<Step>> {
        let words = (0..POSITIONS).map(|at| input.words.get(at).map(|words| Step::Word(words[0])));
        let places = (0..POSITIONS).map(|at| Some(Step::Place(at)));
        (0..self.lexicon).map(|word| Some(Step::Word(word))).chain(words).chain(places).collect()
    }

    /// The sum of the patches' negative log-likelihoods. Each has a cue for each of its steps.
    pub fn loss(&self, spellings: Lists, patches: Vec<(&Input, Vec<Cue>, Vec<Step>)>) -> Result<Tensor> {
        let (mut inputs, mut cues, mut answers) = (Vec::new(), Vec::new(), Lists::default());
        for (input, own, steps) in patches {
            for step in steps {
                match step {
                    Step::Place(at) => answers.push([self.lexicon + POSITIONS + at]),
                    Step::Word(word) => {
                        let copies = (self.lexicon..).zip(&input.words).filter(|(_, words)| words[0] == word);
                        answers.push(copies.map(|(at, _)| at).chain(Some(word).filter(|&word| word < self.lexicon)));
                    }
                }
            }
            inputs.push(input);
            cues.push(own);
        }
        let scores = self.decode(&self.encode(spellings, &inputs)?, &cues, None)?;
        Ok(fused::surprise(scores.each_ref(), answers)?.sum_all()?)
    }
}
