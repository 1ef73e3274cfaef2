//! The transformer's likeliest patches, by beam search.

use std::path::Path;

use anyhow::Result;

use super::embeddings::Embeddings;
use super::encoding::{Encoder, STOP, UNKNOWN};
use super::excerpt::Excerpt;
use crate::c::Splice;
use crate::model::transformer::{Design, Network, POSITIONS, Past, STEPS, Step, Transformer};

/// The least probability of a step that is worth taking.
const FLOOR: f32 = 1e-5;

pub struct Writer {
    design: Design,
    network: Network,
    embeddings: Option<Embeddings>,
}

#[derive(Clone, Default)]
struct Beam {
    steps: Vec<Step>,
    splices: Vec<Splice>,
    /// Whether the last splice has its start and lacks its end.
    is_open: bool,
    chance: f32,
}

impl Beam {
    /// Splices come in order, lie within the code, and each change something.
    fn allows(&self, step: Step, code: usize) -> bool {
        let last = self.splices.last();
        let is_done = last.is_some_and(|last| !(self.is_open || last.at.is_empty() && last.words.is_empty()));
        match (step, last) {
            (Step::Place(at), None) => at <= code,
            (Step::Place(at), Some(last)) => {
                at <= code && if self.is_open { at >= last.at.end } else { is_done && at > last.at.end }
            }
            (STOP, _) => is_done,
            (word, _) => word != UNKNOWN && last.is_some() && !self.is_open,
        }
    }

    fn then(&self, step: Step, chance: f32, encoder: &Encoder) -> Self {
        let mut next = Self { chance, ..self.clone() };
        match (step, next.splices.last_mut()) {
            (STOP, _) => {}
            (Step::Place(at), Some(last)) if self.is_open => last.at.end = at,
            (Step::Place(at), _) => next.splices.push(Splice { at: at..at, words: Vec::new() }),
            (Step::Word(word), last) => {
                last.into_iter().for_each(|last| last.words.push(encoder.spellings[word as usize].to_string()))
            }
        }
        next.is_open = matches!(step, Step::Place(_)) && !self.is_open;
        next.steps.push(step);
        next
    }
}

impl Writer {
    /// `vectors` is where to keep a pretrained encoder's vectors, if the model reads any.
    pub fn new(Transformer { design, tensors }: Transformer, vectors: Option<&Path>) -> Result<Self> {
        let embeddings = design.embeddings.as_ref().map(|name| Embeddings::new(name, vectors));
        Ok(Self { network: Network::new(&design, tensors.bind(false)?), design, embeddings })
    }

    /// Up to `width` patches of the excerpt with their probabilities, the likeliest first.
    pub fn write(&self, excerpt: &Excerpt, width: usize) -> Result<Vec<(Vec<Splice>, f32)>> {
        let mut encoder = Encoder::new(&self.design.lexicon, self.embeddings.as_ref())?;
        encoder.add(excerpt, &[])?;
        let (problems, words) = (&encoder.problems, encoder.spellings.len());
        let (memory, mut past) = (self.network.encode(problems)?, Past::default());
        let (mut beams, mut finished) = (vec![Beam { chance: 1.0, ..Beam::default() }], Vec::<Beam>::new());
        for _ in 0..STEPS {
            let patches: Vec<_> = beams.iter().map(|beam| &beam.steps[..]).collect();
            let chances =
                self.network.decode(problems, &memory, &patches, &mut past, 1)?.squeeze(1)?.to_vec2::<f32>()?;
            let least = finished.get(width - 1).map_or(0.0, |last| last.chance);
            let mut next = Vec::new();
            for (index, (beam, chances)) in beams.iter().zip(chances).enumerate() {
                let mut sums = vec![0.0; words + POSITIONS];
                for (outcome, chance) in self.network.outcomes(&problems.words).zip(chances) {
                    sums[match outcome {
                        Step::Word(word) => word as usize,
                        Step::Place(at) => words + at,
                    }] += chance;
                }
                let steps = (0..words as u32).map(Step::Word).chain((0..POSITIONS).map(Step::Place)).zip(sums);
                let steps = steps.filter(|&(step, chance)| {
                    chance > FLOOR && beam.chance * chance > least && beam.allows(step, excerpt.words.len())
                });
                next.extend(steps.map(|(step, chance)| (beam.chance * chance, index, step)));
            }
            next.sort_by(|a, b| b.0.total_cmp(&a.0));
            next.truncate(width);
            let (ended, going): (Vec<_>, Vec<_>) = next.into_iter().partition(|next| next.2 == STOP);
            let extend = |&(chance, index, step): &(f32, usize, Step)| beams[index].then(step, chance, &encoder);
            finished.extend(ended.iter().map(extend));
            finished.sort_by(|a, b| b.chance.total_cmp(&a.chance));
            if going.is_empty() {
                break;
            }
            past.keep(&going.iter().map(|next| next.1 as u32).collect::<Vec<_>>())?;
            beams = going.iter().map(extend).collect();
        }
        Ok(finished.into_iter().take(width).map(|beam| (beam.splices, beam.chance)).collect())
    }
}
