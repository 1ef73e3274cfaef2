//! The encoder-decoder transformer that writes patches. The hook never loads it.

mod file;
pub mod fused;
mod network;

use serde::{Deserialize, Serialize};

pub use network::{Memory, Network, Past};

use super::tensors::{Role, Spec, Tensors};
use super::vocabulary::{BUCKETS, CLASSES};
use fused::HEAD;

/// The most words that an input has: the code, its end, and other names.
pub const POSITIONS: usize = 432;
/// The most steps in a patch, its end included.
pub const STEPS: usize = 48;
/// How many rows the traits of a position, and those of a step, choose from.
pub const TRAIT_ROWS: usize = 3584;
pub const CUE_ROWS: usize = 1280;
/// How many kinds of hint there are. The decoder weighs each kind afresh at every step.
pub const GATES: usize = 168;
/// The width of a word's vector from a pretrained encoder.
pub const VECTOR: usize = 128;

/// What the decoder writes. A patch is some splices, each two places and then its words, and at last the empty word.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Step {
    Word(usize),
    Place(usize),
}

/// An excerpt, as numbers.
pub struct Input {
    /// For each position, its word and two that tell of it.
    pub words: Vec<[usize; 3]>,
    pub traits: fused::Lists,
    /// The positions that the encoder's layers work on. The others keep the sum of their words and traits.
    pub near: Vec<usize>,
    /// How each of those relates to each other.
    pub relations: Vec<u8>,
    /// Only for a model with `embeddings`.
    pub vectors: Vec<[i8; VECTOR]>,
}

/// What the decoder is told of a patch so far.
pub struct Cue {
    /// The last word, and one that may come next.
    pub words: [usize; 2],
    /// The positions whose states it is given.
    pub looks: [usize; 3],
    pub traits: Vec<usize>,
    /// For each position, how it relates to the patch.
    pub relations: Vec<u8>,
    /// For each position, the gates that add to its score as a word to copy, and as a place.
    pub hints: Vec<[[u8; 4]; 2]>,
}

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct Shape {
    pub word: usize,
    pub width: usize,
    pub encoders: usize,
    pub decoders: usize,
    /// Whether it reads an excerpt's extras, and is told how much a word is spelled like those that it would replace.
    #[serde(default)]
    pub reads_extras: bool,
}

impl Shape {
    pub fn with_width(width: usize) -> Self {
        Self { word: 64, width, encoders: 2, decoders: 3, reads_extras: true }
    }

    pub fn specs(self, has_vectors: bool) -> Vec<Spec> {
        let Self { word, width, .. } = self;
        let spec = |name: &str, size, role, spread| Spec { name: name.into(), size, role, spread };
        let matrix = |name: &str, rows, columns: usize, gain: f32| {
            spec(name, [rows, columns], Role::Matrix(columns), gain / (columns as f32).sqrt())
        };
        let mut all = vec![
            spec("embedding", [CLASSES + BUCKETS, word], Role::Embedding, 0.3),
            spec("traits", [TRAIT_ROWS, width], Role::Embedding, 0.1),
            spec("cues", [CUE_ROWS, width], Role::Embedding, 0.2),
            spec("name", [word, width], Role::Decaying, 0.005),
            spec("point", [2 * width + GATES, width], Role::Decaying, 0.005),
            matrix("input", 3 * width, word, 0.7),
            matrix("said", width, 2 * word, 0.7),
            matrix("looked", width, 3 * width, 0.5),
        ];
        for (stack, count, feed) in [("encoder", self.encoders, 2 * width), ("decoder", self.decoders, 3 * width)] {
            for layer in (0..count).map(|layer| format!("{stack}.{layer}")) {
                for part in ["own", "across"].iter().take(if stack == "decoder" { 2 } else { 1 }) {
                    all.push(matrix(&format!("{layer}.{part}.query"), width, width, 0.7));
                    all.push(matrix(&format!("{layer}.{part}.mix"), width, width, 0.3));
                    all.push(spec(&format!("{layer}.{part}.biases"), [width / HEAD, 256], Role::Bias, 0.5));
                }
                all.push(matrix(&format!("{layer}.memory"), 2 * width, width, 1.0));
                all.push(matrix(&format!("{layer}.up"), feed, width, 1.0));
                all.push(matrix(&format!("{layer}.down"), width, feed, 0.2));
            }
        }
        all.extend(has_vectors.then(|| spec("vectors", [width, VECTOR], Role::Decaying, 0.0)));
        all
    }
}

/// All of a model but its weights.
#[derive(Clone, Serialize, Deserialize)]
pub struct Design {
    pub shape: Shape,
    /// What it can write without copying.
    pub lexicon: Vec<String>,
    /// The pretrained encoder whose vectors it reads, if any.
    pub embeddings: Option<String>,
}

impl Design {
    pub fn random(&self, seed: u64) -> Tensors {
        Tensors::random(self.shape.specs(self.embeddings.is_some()), seed)
    }
}

pub struct Transformer {
    pub design: Design,
    pub tensors: Tensors,
}
