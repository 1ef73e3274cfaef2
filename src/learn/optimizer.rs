//! Muon for the hidden matrices and Adam for everything else.

use rayon::prelude::*;

use crate::model::kernels::{Matrix, dot, vectorized};
use crate::model::tensors::{Role, Trainable};

const MOMENTUM: f32 = 0.9;
const SQUARE_MOMENTUM: f32 = 0.99;
const DECAY: f32 = 0.1;
/// The largest norm of a step's mean gradient.
const CLIP: f32 = 1.0;

pub struct Optimizer<P> {
    pub means: P,
    pub squares: P,
    pub steps: u64,
}

impl<P: Trainable> Optimizer<P> {
    pub fn new(parameters: &P) -> Self {
        Self { means: parameters.zeroed(), squares: parameters.zeroed(), steps: 0 }
    }

    /// `gradients` are sums over `tokens` tokens.
    pub fn step(&mut self, parameters: &mut P, gradients: &P, tokens: usize, rate: f32) {
        self.steps += 1;
        let norm = gradients.values().iter().map(|values| dot(values, values)).sum::<f32>().sqrt();
        let scale = (tokens as f32).max(norm / CLIP).recip();
        let warmth = |momentum: f32| 1.0 - momentum.powf(self.steps as f32);
        let (layout, correction) = (parameters.layout(), warmth(SQUARE_MOMENTUM).sqrt() / warmth(MOMENTUM));
        let state =
            (layout, parameters.values_mut(), gradients.values(), self.means.values_mut(), self.squares.values_mut());
        state.into_par_iter().with_max_len(1).for_each(|((_, role), values, gradients, means, squares)| {
            let (rate, decay) = match role {
                Role::Matrix(columns) => return muon(columns, values, gradients, means, scale, rate),
                // A row of an embedding is seldom seen, so it takes longer steps.
                Role::Embedding => (4.0 * rate, DECAY / 16.0),
                Role::Bias => (10.0 * rate, 0.0),
                Role::Decaying => (rate, DECAY),
                Role::Plain => (rate, 0.0),
            };
            vectorized(
                #[inline(always)]
                || {
                    for (((value, gradient), mean), square) in values.iter_mut().zip(gradients).zip(means).zip(squares)
                    {
                        // The floor keeps idle rows from decaying into subnormal numbers, which are slow.
                        let gradient = gradient * scale + 1e-15;
                        *mean += (1.0 - MOMENTUM) * (gradient - *mean);
                        *square += (1.0 - SQUARE_MOMENTUM) * (gradient * gradient - *square);
                        *value -= rate * (correction * *mean / (square.sqrt() + 1e-8) + decay * *value);
                    }
                },
            );
        });
    }
}

/// Steps along the momentum with all its singular values brought near 1.
fn muon(columns: usize, values: &mut [f32], gradients: &[f32], means: &mut [f32], scale: f32, rate: f32) {
    let rows = values.len() / columns;
    let look_ahead = |(mean, gradient): (&mut f32, &f32)| {
        *mean = 0.95 * *mean + gradient * scale;
        0.95 * *mean + gradient * scale
    };
    let mut direction: Vec<f32> = means.iter_mut().zip(gradients).map(look_ahead).collect();
    let norm = dot(&direction, &direction).sqrt() + 1e-12;
    direction.iter_mut().for_each(|value| *value /= norm);
    // Keller Jordan's quintic Newton-Schulz iteration.
    let (a, b, c) = (3.4445, -4.775, 2.0315);
    for _ in 0..5 {
        // The smaller of the two Gram matrices gives the same result.
        let (x, side) = (Matrix::new(&direction, columns), rows.min(columns));
        let gram = if rows == side { x.times(x.transposed()) } else { x.transposed().times(x) };
        let mut factor: Vec<f32> = gram.iter().map(|value| value * b / c).collect();
        Matrix::new(&gram, side).multiply_into(Matrix::new(&gram, side), &mut factor);
        factor.iter_mut().for_each(|value| *value *= c);
        factor.iter_mut().step_by(side + 1).for_each(|value| *value += a);
        direction =
            if rows == side { Matrix::new(&factor, side).times(x) } else { x.times(Matrix::new(&factor, side)) };
    }
    // This gives the step about the size that Adam's would have.
    let size = 0.3 * (rows.max(columns) as f32).sqrt();
    values.iter_mut().zip(direction).for_each(|(value, step)| *value -= rate * (size * step + DECAY * *value));
}
