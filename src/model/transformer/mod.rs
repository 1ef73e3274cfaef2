//! The encoder-decoder transformer that writes patches. The hook never loads it.

mod file;
mod network;

use serde::{Deserialize, Serialize};

pub use network::{Memory, Network, Past};

use super::tensors::{Role, Spec, Tensors};
use super::vocabulary::{BUCKETS, CLASSES, MAX_PIECES};

/// How many words every input has: the code, its end, other names, and padding.
pub const POSITIONS: usize = 384;
/// The most steps in a patch, its end included.
pub const STEPS: usize = 48;
/// A word is the sum of this many rows of the embedding: its class, its whole spelling and its parts.
pub const WORD_ROWS: usize = 2 + MAX_PIECES;
pub const TRAITS: usize = 7;
/// The width of a word's vector from a pretrained encoder.
pub const VECTOR: usize = 128;

/// What the decoder writes. A patch is some splices, each two places and then its words, and at last the empty word.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Step {
    Word(u32),
    Place(usize),
}

/// Inputs and their patches, as numbers.
#[derive(Default)]
pub struct Problems {
    /// Each distinct word once, the lexicon's first.
    pub rows: Vec<[i16; WORD_ROWS]>,
    /// [`POSITIONS`] for each input.
    pub words: Vec<u32>,
    pub traits: Vec<[u8; TRAITS]>,
    /// Only for a model with `embeddings`.
    pub vectors: Vec<[i8; VECTOR]>,
    pub patches: Vec<Vec<Step>>,
}

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct Shape {
    pub word: usize,
    pub width: usize,
    pub heads: usize,
    pub feed: usize,
    pub encoders: usize,
    pub decoders: usize,
}

impl Shape {
    pub fn with_width(width: usize) -> Self {
        Self { word: width / 2, width, heads: width / 32, feed: 3 * width, encoders: 5, decoders: 2 }
    }

    pub fn specs(self, has_vectors: bool) -> Vec<Spec> {
        let Self { word, width, feed, .. } = self;
        let spec = |name: &str, size, role, spread| Spec { name: name.into(), size, role, spread };
        let matrix = |name: &str, rows, columns: usize, gain: f32| {
            spec(name, [rows, columns], Role::Matrix(columns), gain / (columns as f32).sqrt())
        };
        let mut all = vec![
            spec("embedding", [CLASSES + BUCKETS, word], Role::Embedding, 0.4),
            spec("traits", [256, width], Role::Embedding, 0.2),
            spec("positions", [POSITIONS, width], Role::Embedding, 0.2),
            spec("steps", [4 + STEPS, width], Role::Embedding, 0.3),
            spec("head", [word + 2 * width, width], Role::Decaying, 0.02),
            matrix("input", width, 3 * word, 1.0),
            matrix("said", width, word + width, 1.0),
        ];
        for (stack, count) in [("encoder", self.encoders), ("decoder", self.decoders)] {
            for layer in 0..count {
                let own = [("look", 3 * width, width, 1.0), ("mix", width, width, 0.3)];
                let forward = [("up", feed, width, 1.0), ("down", width, feed, 0.2)];
                let across =
                    [("query", width, width, 1.0), ("memory", 2 * width, width, 1.0), ("gather", width, width, 0.3)];
                for (name, rows, columns, gain) in
                    [&own[..], &forward, if stack == "decoder" { &across[..] } else { &[] }].concat()
                {
                    all.push(matrix(&format!("{stack}.{layer}.{name}"), rows, columns, gain));
                }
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
