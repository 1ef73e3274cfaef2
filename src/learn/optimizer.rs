//! Muon for the hidden matrices and Adam for everything else.

use rayon::prelude::*;

use crate::model::kernels::{Matrix, dot, vectorized};
use crate::model::{Parameters, Part, Shape};

const MOMENTUM: f32 = 0.9;
const SQUARE_MOMENTUM: f32 = 0.99;
const DECAY: f32 = 0.1;
/// The largest norm of a step's mean gradient.
const CLIP: f32 = 1.0;

pub struct Optimizer {
    pub means: Parameters,
    pub squares: Parameters,
    pub steps: u64,
}

impl Optimizer {
    pub fn new(shape: Shape) -> Self {
        Self { means: Parameters::zeros(shape), squares: Parameters::zeros(shape), steps: 0 }
    }

    /// `gradients` are sums over `tokens` tokens.
    pub fn step(&mut self, parameters: &mut Parameters, gradients: &Parameters, tokens: usize, rate: f32) {
        self.steps += 1;
        let norm = gradients.tensors.iter().map(|values| dot(values, values)).sum::<f32>().sqrt();
        let scale = (tokens as f32).max(norm / CLIP).recip();
        let warmth = |momentum: f32| 1.0 - momentum.powf(self.steps as f32);
        let (shape, correction) = (parameters.shape, warmth(SQUARE_MOMENTUM).sqrt() / warmth(MOMENTUM));
        let state = (
            &Part::ALL,
            &mut parameters.tensors,
            &gradients.tensors,
            &mut self.means.tensors,
            &mut self.squares.tensors,
        );
        state.into_par_iter().with_max_len(1).for_each(|(&part, values, gradients, means, squares)| {
            if part.is_matrix() && part != Part::Output {
                return muon(part.size(shape), values, gradients, means, scale, rate);
            }
            // A row of the embedding is seldom seen, so it takes longer steps.
            let (rate, decay) = match part {
                Part::Embedding => (4.0 * rate, DECAY / 16.0),
                Part::Output | Part::Traits => (rate, DECAY),
                _ => (rate, 0.0),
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
fn muon(
    (rows, columns): (usize, usize),
    values: &mut [f32],
    gradients: &[f32],
    means: &mut [f32],
    scale: f32,
    rate: f32,
) {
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
        let x = Matrix::new(&direction, columns);
        let mut gram = vec![0.0; rows * rows];
        x.multiply_into(x.transposed(), &mut gram);
        let mut factor: Vec<f32> = gram.iter().map(|value| value * b / c).collect();
        Matrix::new(&gram, rows).multiply_into(Matrix::new(&gram, rows), &mut factor);
        factor.iter_mut().for_each(|value| *value *= c);
        factor.iter_mut().step_by(rows + 1).for_each(|value| *value += a);
        let mut next = vec![0.0; direction.len()];
        Matrix::new(&factor, rows).multiply_into(x, &mut next);
        direction = next;
    }
    // This gives the step about the size that Adam's would have.
    let size = 0.3 * (rows.max(columns) as f32).sqrt();
    values.iter_mut().zip(direction).for_each(|(value, step)| *value -= rate * (size * step + DECAY * *value));
}
