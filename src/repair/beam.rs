//! The transformer's likeliest patches, by beam search.

use std::path::Path;

use anyhow::Result;

use super::draft::Draft;
use super::embeddings::Embeddings;
use super::encoding::{Dictionary, STOP};
use super::excerpt::Excerpt;
use super::scene::Scene;
use crate::c::Splice;
use crate::model::Sieve;
use crate::model::tensors::Bound;
use crate::model::transformer::{Design, Memory, Network, POSITIONS, Past, STEPS, Step, Transformer};

/// The least probability of a step that is worth taking.
const FLOOR: f32 = 1e-5;

/// A patch and its probability.
type Written = (Vec<Splice>, f32);

pub struct Writer {
    design: Design,
    weights: Bound,
    embeddings: Option<Embeddings>,
}

impl Writer {
    /// `vectors` is where to keep a pretrained encoder's vectors, if the model reads any.
    pub fn new(Transformer { design, tensors }: Transformer, vectors: Option<&Path>) -> Result<Self> {
        let embeddings = design.embeddings.as_ref().map(|name| Embeddings::new(name, vectors));
        Ok(Self { weights: tensors.bind(false)?, design, embeddings })
    }

    /// Up to `width` patches of the excerpt, and up to `additions` that only add code after its first mark, the likeliest
    /// first. Additions are long, so they get a search in which short patches cannot crowd them out.
    pub fn write(&self, excerpt: &Excerpt, width: usize, additions: usize) -> Result<Vec<Written>> {
        let mut dictionary = Dictionary::new(&self.design.lexicon);
        let vectors = Embeddings::of(self.embeddings.as_ref(), excerpt)?;
        let scene = Scene::new(excerpt, self.design.shape, &mut dictionary, vectors);
        let network = Network::new(&self.design, &self.weights, Sieve::exact());
        let memory = network.encode(dictionary.rows.clone(), &[&scene.input])?;
        let search = Search { network, memory, scene, dictionary };
        let mut all = search.run(width, |_, _| true)?;
        if additions > 0 {
            let end = Step::Place(excerpt.marks[0].end);
            let adds = |taken: usize, step| if taken < 2 { step == end } else { matches!(step, Step::Word(_)) };
            let mut added = search.run(additions, adds)?;
            added.retain(|new| all.iter().all(|known| known.0 != new.0));
            all.extend(added);
            all.sort_by(|a, b| b.1.total_cmp(&a.1));
        }
        Ok(all)
    }
}

struct Search<'a> {
    network: Network<'a>,
    memory: Memory,
    scene: Scene<'a>,
    dictionary: Dictionary<'a>,
}

impl Search<'_> {
    /// `is_wanted` says whether a step may follow so many others.
    fn run(&self, width: usize, is_wanted: impl Fn(usize, Step) -> bool) -> Result<Vec<Written>> {
        let Self { network, memory, scene, dictionary } = self;
        let (outcomes, code) = (network.outcomes(&scene.input), scene.excerpt.words.len());
        let (mut beams, mut finished) = (vec![(Draft::default(), 1.0)], Vec::<Written>::new());
        let (mut past, words) = (Past::default(), dictionary.words.len());
        past.patches.push(Vec::new());
        for taken in 0..STEPS {
            let chances = network.next(memory, beams.iter().map(|beam| beam.0.cue(scene)).collect(), &mut past)?;
            let least = finished.get(width - 1).map_or(0.0, |last| last.1);
            let mut next = Vec::new();
            for (index, ((draft, so_far), chances)) in beams.iter().zip(chances.chunks(outcomes.len())).enumerate() {
                let mut sums = vec![0.0; words + POSITIONS];
                for (outcome, chance) in outcomes.iter().zip(chances) {
                    match *outcome {
                        Some(Step::Word(word)) => sums[word] += chance,
                        Some(Step::Place(at)) => sums[words + at] += chance,
                        None => {}
                    }
                }
                let steps = (0..words).map(Step::Word).chain((0..POSITIONS).map(Step::Place)).zip(sums);
                let steps = steps.filter(|&(step, chance)| {
                    chance > FLOOR && so_far * chance > least && draft.allows(step, code) && is_wanted(taken, step)
                });
                next.extend(steps.map(|(step, chance)| (so_far * chance, index, step)));
            }
            next.sort_by(|a, b| b.0.total_cmp(&a.0));
            next.truncate(width);
            let (ended, going): (Vec<_>, Vec<_>) = next.into_iter().partition(|next| next.2 == STOP);
            finished.extend(ended.iter().map(|&(chance, index, _)| (beams[index].0.splices(dictionary), chance)));
            finished.sort_by(|a, b| b.1.total_cmp(&a.1));
            if going.is_empty() {
                break;
            }
            past.patches = going.iter().map(|next| past.patches[next.1].clone()).collect();
            let extend = |&(chance, index, step): &(f32, usize, Step)| {
                let mut draft = beams[index].0.clone();
                draft.take(step, scene, dictionary);
                (draft, chance)
            };
            beams = going.iter().map(extend).collect();
        }
        finished.truncate(width);
        Ok(finished)
    }
}
