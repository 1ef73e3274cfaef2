//! Products with a matrix, and what is done before them.

use candle_core::{Result, Tensor};

use super::{each_row, fused};
use crate::model::kernels::{Matrix, add_rows, dot};
use crate::model::sieve::Sieve;

/// What is done to each row before it is multiplied.
#[derive(Clone, Copy)]
pub enum Activation {
    None,
    /// Scales it to a mean square of 1.
    Norm,
    /// Squares what is positive, and zeroes the rest.
    Square,
}

impl Activation {
    #[inline(always)]
    fn scale(row: &[f32]) -> f32 {
        (dot(row, row) / row.len() as f32 + 1e-6).sqrt().recip()
    }

    fn apply(self, mut values: Vec<f32>, width: usize) -> Vec<f32> {
        each_row(
            &mut values,
            width,
            #[inline(always)]
            |_, row| match self {
                Self::None => {}
                Self::Norm => {
                    let scale = Self::scale(row);
                    row.iter_mut().for_each(|value| *value *= scale);
                }
                Self::Square => row.iter_mut().for_each(|value| *value *= value.max(0.0)),
            },
        );
        values
    }

    fn back(self, inputs: &[f32], mut gradient: Vec<f32>, width: usize) -> Vec<f32> {
        each_row(
            &mut gradient,
            width,
            #[inline(always)]
            |index, row| {
                let input = &inputs[index * width..][..width];
                match self {
                    Self::None => {}
                    Self::Norm => {
                        let scale = Self::scale(input);
                        let along = dot(row, input) * scale * scale / width as f32;
                        row.iter_mut().zip(input).for_each(|(value, input)| *value = scale * (*value - along * input));
                    }
                    Self::Square => row.iter_mut().zip(input).for_each(|(value, input)| *value *= 2.0 * input.max(0.0)),
                }
            },
        );
        gradient
    }

    pub fn of(self, input: &Tensor) -> Result<Tensor> {
        let width = input.dim(1)?;
        let backward = move |inputs: &[&[f32]], gradient: &[f32]| vec![self.back(inputs[0], gradient.into(), width)];
        fused(&[input], width, |inputs| (self.apply(inputs[0].into(), width), Box::new(backward)))
    }

    /// `onto + self(input) × matrixᵀ`
    pub fn linear(self, input: &Tensor, matrix: &Tensor, onto: Option<&Tensor>, sieve: Sieve) -> Result<Tensor> {
        let ((width, depth), has_base) = (matrix.dims2()?, onto.is_some());
        let backward = move |inputs: &[&[f32]], gradient: &[f32]| {
            let mut kept = Vec::with_capacity(gradient.len());
            let rows = sieve.clone().sift(gradient, width, &mut kept);
            let read = rows.iter().map(|row| &inputs[0][row * depth..][..depth]).collect::<Vec<_>>().concat();
            let kept = Matrix::new(&kept, width);
            let of_read = self.back(&read, kept.times(Matrix::new(inputs[1], depth)), depth);
            let mut of_input = vec![0.0; inputs[0].len()];
            add_rows(&mut of_input, &rows, &of_read, depth);
            let of_matrix = kept.transposed().times(Matrix::new(&self.apply(read, depth), depth));
            [of_input, of_matrix].into_iter().chain(has_base.then(|| gradient.into())).collect()
        };
        fused(&[input, matrix].into_iter().chain(onto).collect::<Vec<_>>(), width, |inputs| {
            let mut output = inputs.get(2).map_or_else(|| vec![0.0; inputs[0].len() / depth * width], |&b| b.into());
            let matrix = Matrix::new(inputs[1], depth).transposed();
            Matrix::new(&self.apply(inputs[0].into(), depth), depth).multiply_into(matrix, &mut output);
            (output, Box::new(backward))
        })
    }
}
