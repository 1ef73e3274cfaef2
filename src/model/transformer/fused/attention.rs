//! Attention over inputs of different lengths, with no padding.

use candle_core::{Result, Tensor};

use super::{Span, each_row, fused, softmax};
use crate::model::kernels::{Matrix, dot};

pub const HEAD: usize = 32;
/// The relation to a key that a query must not see.
pub const HIDDEN: u8 = u8::MAX;

/// Attention, with a learned bias for each head and relation. A row of `memory` starts with its key and ends with its
/// value, which may be the same numbers.
pub fn attend(queries: &Tensor, memory: &Tensor, biases: &Tensor, spans: &[Span<u8>]) -> Result<Tensor> {
    let (width, stride, scale) = (queries.dim(1)?, memory.dim(1)?, (HEAD as f32).sqrt().recip());
    // Where each head's queries, keys and values start.
    let heads = move |span: &Span<u8>| {
        let (query, key) = (span.queries.start * width, span.keys.start * stride);
        (0..width).step_by(HEAD).map(move |at| [query + at, key + at, key + stride - width + at])
    };
    fused(&[queries, memory, biases], width, |inputs| {
        let (mut output, mut all) = (vec![0.0; inputs[0].len()], Vec::new());
        for span @ Span { queries, keys, relations } in spans {
            for ([query, key, value], biases) in heads(span).zip(inputs[2].as_chunks::<256>().0) {
                let [key, value] = [key, value].map(|at| Matrix::within(&inputs[1][at..], [keys.len(), HEAD], stride));
                let mut shares =
                    Matrix::within(&inputs[0][query..], [queries.len(), HEAD], width).times(key.transposed());
                let mut biases = *biases;
                biases[usize::from(HIDDEN)] = -1e9;
                each_row(
                    &mut shares,
                    keys.len(),
                    #[inline(always)]
                    |index, row| {
                        for (score, &relation) in row.iter_mut().zip(&relations[index * keys.len()..]) {
                            *score = *score * scale + biases[usize::from(relation)];
                        }
                        softmax(row);
                    },
                );
                Matrix::new(&shares, keys.len()).multiply_within(value, &mut output[query..], width);
                all.push(shares);
            }
        }
        let spans = spans.to_vec();
        let backward = move |inputs: &[&[f32]], gradient: &[f32]| {
            let [mut of_queries, mut of_memory, mut of_biases] = [0, 1, 2].map(|i| vec![0.0; inputs[i].len()]);
            let mut all = all.iter();
            for span @ Span { queries, keys, relations } in &spans {
                let size = [queries.len(), HEAD];
                let memory_at = |at: usize| Matrix::within(&inputs[1][at..], [keys.len(), HEAD], stride);
                for (([query, key, value], of_biases), shares) in
                    heads(span).zip(of_biases.as_chunks_mut::<256>().0).zip(&mut all)
                {
                    let flowing = Matrix::within(&gradient[query..], size, width);
                    Matrix::new(shares, keys.len()).transposed().multiply_within(
                        flowing,
                        &mut of_memory[value..],
                        stride,
                    );
                    let mut of_scores = flowing.times(memory_at(value).transposed());
                    each_row(
                        &mut of_scores,
                        keys.len(),
                        #[inline(always)]
                        |index, row| {
                            let shares = &shares[index * keys.len()..];
                            let mean = dot(row, shares);
                            row.iter_mut()
                                .zip(shares)
                                .for_each(|(value, share)| *value = share * (*value - mean) * scale);
                            for (value, &relation) in row.iter().zip(&relations[index * keys.len()..]) {
                                of_biases[usize::from(relation)] += value * scale.recip();
                            }
                        },
                    );
                    let of_scores = Matrix::new(&of_scores, keys.len());
                    of_scores.multiply_within(memory_at(key), &mut of_queries[query..], width);
                    of_scores.transposed().multiply_within(
                        Matrix::within(&inputs[0][query..], size, width),
                        &mut of_memory[key..],
                        stride,
                    );
                }
            }
            vec![of_queries, of_memory, of_biases]
        };
        (output, Box::new(backward))
    })
}
