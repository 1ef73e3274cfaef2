//! Most tokens are easy, and their gradients tiny. Going back through a sample of those gives the same gradient on
//! average for less than half of the work.

use std::hash::BuildHasher;

use super::kernels::{dot, vectorized};

/// With this, sampling adds about a tenth to the variance of the BiLSTM's gradients.
const MESH: f32 = 0.7;

/// Keeps a small gradient with a chance in proportion to its size, and scales it up to make good the others.
#[derive(Clone)]
pub struct Sieve {
    random: fastrand::Rng,
    /// How large a gradient must be to be kept for certain, as a share of the usual size.
    mesh: f32,
    /// The sum of the squares of this layer's gradients so far, and their number.
    seen: (f32, usize),
}

impl Sieve {
    pub fn new(random: fastrand::Rng) -> Self {
        Self { random, mesh: MESH, seen: (0.0, 0) }
    }

    /// One that keeps every gradient as it is.
    pub fn exact() -> Self {
        Self { random: fastrand::Rng::with_seed(0), mesh: 0.0, seen: (0.0, 0) }
    }

    /// One like it, with luck of its own.
    pub fn fork(&self, name: &str) -> Self {
        let seed = rustc_hash::FxBuildHasher.hash_one((self.random.get_seed(), name));
        Self { random: fastrand::Rng::with_seed(seed), ..self.clone() }
    }

    /// The same sieve, for gradients of another usual size.
    pub fn layer(&mut self) -> &mut Self {
        self.seen = (0.0, 0);
        self
    }

    /// What to multiply a gradient by, if it is kept.
    #[inline(always)]
    pub fn weight(&mut self, size: f32, usual: f32) -> Option<f32> {
        let floor = size.max(self.mesh * usual);
        (self.random.f32() * floor < size).then(|| floor / size)
    }

    /// Adds the rows that are kept to `kept`, and returns their numbers.
    pub fn sift(&mut self, rows: &[f32], width: usize, kept: &mut Vec<f32>) -> Vec<usize> {
        vectorized(
            #[inline(always)]
            || {
                let mut squares = Vec::with_capacity(rows.len() / width);
                for row in rows.chunks_exact(width) {
                    squares.push(dot(row, row));
                }
                self.seen = (self.seen.0 + squares.iter().sum::<f32>(), self.seen.1 + squares.len());
                let (usual, mut numbers) = ((self.seen.0 / self.seen.1 as f32).sqrt(), Vec::new());
                for (number, (row, square)) in rows.chunks_exact(width).zip(squares).enumerate() {
                    if let Some(weight) = self.weight(square.sqrt(), usual) {
                        kept.extend(row.iter().map(|value| weight * value));
                        numbers.push(number);
                    }
                }
                numbers
            },
        )
    }
}
