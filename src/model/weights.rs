//! The network's tensors: their sizes, their training form and the form that is run.

use std::borrow::Cow;
use std::ops::{Index, IndexMut};

use anyhow::{Result, ensure};
use half::bf16;
use serde::{Deserialize, Serialize};

use super::choices::TRAIT_ROWS;
use super::kernels::{ALIGN, pack, unpack};
use super::precedents::GATES;
use super::tensors::{Role, Trainable};
use super::vocabulary::{BUCKETS, CLASSES};

/// What the first head gives for each hole: a score for each class, then a value for each gate.
pub const OUTPUTS: usize = CLASSES + GATES;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Shape {
    pub embedding: usize,
    pub hidden: usize,
    /// The layer in which the two directions meet.
    pub head: usize,
    /// The layer in which a choice's traits meet.
    pub key: usize,
}

impl Shape {
    pub fn with_hidden(hidden: usize) -> Self {
        let part = |divisor: usize| (hidden / divisor).next_multiple_of(ALIGN);
        Self { embedding: part(2), hidden, head: hidden, key: part(4) }
    }

    /// Keeps the product of a query and a word's vector near 1 at any width.
    pub fn spelling_scale(self) -> f32 {
        (self.embedding as f32).sqrt().recip()
    }

    pub fn validate(self) -> Result<Self> {
        let fits = |width: usize| (1..=2048).contains(&width) && width.is_multiple_of(ALIGN);
        let widths = [self.embedding, self.hidden, self.head, self.key];
        ensure!(widths.into_iter().all(fits), "a layer's width must be a multiple of {ALIGN}, up to 2048");
        Ok(self)
    }
}

/// Tensors that exist once for each direction take 0 for forward and 1 for backward.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Part {
    Embedding,
    Traits,
    Input(usize),
    Recurrent(usize),
    GateBias(usize),
    Projection(usize),
    HeadBias,
    Output,
    OutputBias,
    Query,
    QueryBias,
    Judge,
}

impl Part {
    #[rustfmt::skip]
    pub const ALL: [Self; 16] = [
        Self::Embedding, Self::Traits, Self::Input(0), Self::Input(1), Self::Recurrent(0), Self::Recurrent(1),
        Self::GateBias(0), Self::GateBias(1), Self::Projection(0), Self::Projection(1), Self::HeadBias, Self::Output,
        Self::OutputBias, Self::Query, Self::QueryBias, Self::Judge,
    ];

    #[inline(always)]
    fn index(self) -> usize {
        match self {
            Self::Embedding => 0,
            Self::Traits => 1,
            Self::Input(direction) => 2 + direction,
            Self::Recurrent(direction) => 4 + direction,
            Self::GateBias(direction) => 6 + direction,
            Self::Projection(direction) => 8 + direction,
            Self::HeadBias => 10,
            Self::Output => 11,
            Self::OutputBias => 12,
            Self::Query => 13,
            Self::QueryBias => 14,
            Self::Judge => 15,
        }
    }

    /// The tensor's name in a model file.
    #[rustfmt::skip]
    pub fn name(self) -> &'static str {
        [
            "embedding", "traits", "forward.input", "backward.input", "forward.recurrent", "backward.recurrent",
            "forward.bias", "backward.bias", "forward.projection", "backward.projection", "head.bias", "output",
            "output.bias", "query", "query.bias", "judge",
        ][self.index()]
    }

    /// Rows and columns.
    pub fn size(self, shape: Shape) -> (usize, usize) {
        let Shape { embedding, hidden, head, key } = shape;
        match self {
            Self::Embedding => (CLASSES + BUCKETS, embedding),
            Self::Traits => (TRAIT_ROWS, key),
            Self::Input(_) => (embedding, 3 * hidden),
            Self::Recurrent(_) => (hidden, 3 * hidden),
            Self::GateBias(_) => (1, 3 * hidden),
            Self::Projection(_) => (hidden, head + key),
            Self::HeadBias => (1, head),
            Self::Output => (head, OUTPUTS),
            Self::OutputBias => (1, OUTPUTS),
            Self::Query => (head, embedding + key),
            Self::QueryBias => (1, embedding + key),
            Self::Judge => (1, key),
        }
    }

    /// Whether it is multiplied by, as opposed to looked up in or added.
    pub fn is_matrix(self) -> bool {
        matches!(self, Self::Input(_) | Self::Recurrent(_) | Self::Projection(_) | Self::Output | Self::Query)
    }
}

/// Row-major values for every tensor: parameters, their gradients, or an optimiser's state.
#[derive(Clone)]
pub struct Parameters {
    pub shape: Shape,
    pub tensors: [Vec<f32>; 16],
}

impl Parameters {
    pub fn zeros(shape: Shape) -> Self {
        Self { shape, tensors: Part::ALL.map(|part| vec![0.0; part.size(shape).0 * part.size(shape).1]) }
    }

    pub fn random(shape: Shape, seed: u64) -> Self {
        let mut random = fastrand::Rng::with_seed(seed);
        let mut this = Self::zeros(shape);
        for part in Part::ALL {
            let scale = (part.size(shape).0 as f32).sqrt().recip();
            let bound = match part {
                Part::Embedding => 0.5,
                Part::Traits | Part::Judge => 0.1,
                Part::Query | Part::Output => 0.3 * scale,
                _ if part.is_matrix() => 1.5 * scale,
                _ => 0.0,
            };
            this[part].fill_with(|| (2.0 * random.f32() - 1.0) * bound);
        }
        for direction in 0..2 {
            // The cells start with memories of different lengths, from two tokens to twenty.
            this[Part::GateBias(direction)][..shape.hidden].fill_with(|| 3.0 * random.f32().powi(2));
        }
        this
    }
}

impl Trainable for Parameters {
    fn layout(&self) -> Vec<(String, Role)> {
        let role = |part: Part| match part {
            Part::Embedding => Role::Embedding,
            Part::Output | Part::Traits => Role::Decaying,
            _ if part.is_matrix() => Role::Matrix(part.size(self.shape).1),
            _ => Role::Plain,
        };
        Part::ALL.map(|part| (part.name().into(), role(part))).into()
    }

    fn values(&self) -> &[Vec<f32>] {
        &self.tensors
    }

    fn values_mut(&mut self) -> &mut [Vec<f32>] {
        &mut self.tensors
    }
}

impl Index<Part> for Parameters {
    type Output = [f32];

    #[inline(always)]
    fn index(&self, part: Part) -> &[f32] {
        &self.tensors[part.index()]
    }
}

impl IndexMut<Part> for Parameters {
    #[inline(always)]
    fn index_mut(&mut self, part: Part) -> &mut [f32] {
        &mut self.tensors[part.index()]
    }
}

/// The tensors as the kernels read them: matrices packed, the embedding in half the bytes.
#[derive(Clone)]
pub struct Weights {
    pub shape: Shape,
    pub embedding: Cow<'static, [bf16]>,
    /// In the order of [`Part::ALL`], with the embedding's left empty.
    pub tensors: [Cow<'static, [f32]>; 16],
}

impl Index<Part> for Weights {
    type Output = [f32];

    #[inline(always)]
    fn index(&self, part: Part) -> &[f32] {
        &self.tensors[part.index()]
    }
}

impl From<&Parameters> for Weights {
    fn from(parameters: &Parameters) -> Self {
        let tensors = Part::ALL.map(|part| {
            let ((rows, columns), values) = (part.size(parameters.shape), &parameters[part]);
            Cow::Owned(match part {
                Part::Embedding => Vec::new(),
                _ if part.is_matrix() => pack(rows, columns, |row, column| values[row * columns + column]),
                _ => values.to_vec(),
            })
        });
        let embedding = parameters[Part::Embedding].iter().copied().map(bf16::from_f32).collect();
        Self { shape: parameters.shape, embedding, tensors }
    }
}

impl From<&Weights> for Parameters {
    fn from(weights: &Weights) -> Self {
        let tensors = Part::ALL.map(|part| match (part, part.size(weights.shape)) {
            (Part::Embedding, _) => weights.embedding.iter().map(|value| value.to_f32()).collect(),
            (_, (rows, columns)) if part.is_matrix() => unpack(rows, columns, &weights[part]),
            _ => weights[part].to_vec(),
        });
        Self { shape: weights.shape, tensors }
    }
}
