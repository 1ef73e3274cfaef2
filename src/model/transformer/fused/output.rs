//! Pointing at the input, and the loss.

use candle_core::{Result, Tensor};

use super::{Lists, Span, each_row, fused, softmax, with_values};
use crate::model::kernels::{Matrix, add_scaled};

/// Scores each key twice, in rows of `2 * room`. A row of `queries` is two vectors and then some gates, and each
/// relation names the gates that add to each of the two scores.
pub fn point<const N: usize>(
    queries: &Tensor,
    memory: &Tensor,
    spans: Vec<Span<[[u8; N]; 2]>>,
    room: usize,
) -> Result<Tensor> {
    let (stride, width) = (queries.dim(1)?, memory.dim(1)?);
    let scale = (width as f32).sqrt().recip();
    fused(&[queries, memory], 2 * room, |inputs| {
        let mut output = vec![-1e9; inputs[0].len() / stride * 2 * room];
        for (Span { queries, keys, relations }, half) in spans.iter().flat_map(|span| [(span, 0), (span, 1)]) {
            let asked =
                Matrix::within(&inputs[0][queries.start * stride + half * width..], [queries.len(), width], stride);
            let scores = asked.times(Matrix::new(&inputs[1][keys.start * width..keys.end * width], width).transposed());
            for ((row, scores), relations) in
                queries.clone().zip(scores.chunks(keys.len())).zip(relations.chunks(keys.len()))
            {
                let gates = &inputs[0][row * stride + 2 * width..];
                for ((sum, score), relation) in output[(2 * row + half) * room..].iter_mut().zip(scores).zip(relations)
                {
                    *sum = score * scale + relation[half].iter().map(|&gate| gates[usize::from(gate)]).sum::<f32>();
                }
            }
        }
        let backward = move |inputs: &[&[f32]], gradient: &[f32]| {
            let [mut of_queries, mut of_memory] = [0, 1].map(|i| vec![0.0; inputs[i].len()]);
            for (Span { queries, keys, relations }, half) in spans.iter().flat_map(|span| [(span, 0), (span, 1)]) {
                let (first, own) = (queries.start * stride + half * width, keys.start * width..keys.end * width);
                let mut of_scores = vec![0.0; relations.len()];
                for ((row, of_scores), relations) in
                    queries.clone().zip(of_scores.chunks_mut(keys.len())).zip(relations.chunks(keys.len()))
                {
                    let (flowing, of_gates) =
                        (&gradient[(2 * row + half) * room..], &mut of_queries[row * stride + 2 * width..]);
                    add_scaled(of_scores, scale, flowing);
                    for (value, relation) in flowing.iter().zip(relations).filter(|(value, _)| value.abs() > 1e-7) {
                        relation[half].iter().for_each(|&gate| of_gates[usize::from(gate)] += value);
                    }
                }
                let of_scores = Matrix::new(&of_scores, keys.len());
                of_scores.multiply_within(
                    Matrix::new(&inputs[1][own.clone()], width),
                    &mut of_queries[first..],
                    stride,
                );
                let asked = Matrix::within(&inputs[0][first..], [queries.len(), width], stride);
                of_scores.transposed().multiply_into(asked, &mut of_memory[own]);
            }
            vec![of_queries, of_memory]
        };
        (output, Box::new(backward))
    })
}

/// The softmax of each row of two matrices side by side.
pub fn chances(scores: [&Tensor; 2]) -> Result<Vec<f32>> {
    let [left, right] = [scores[0].dim(1)?, scores[1].dim(1)?];
    let mut all = with_values(&scores, |both| {
        both[0].chunks(left).zip(both[1].chunks(right)).flat_map(<[_; 2]>::from).collect::<Vec<_>>().concat()
    })?;
    each_row(
        &mut all,
        left + right,
        #[inline(always)]
        |_, row| softmax(row),
    );
    Ok(all)
}

/// For each row of [`chances`], the negative logarithm of the sum of its right ones.
pub fn surprise(scores: [&Tensor; 2], answers: Lists) -> Result<Tensor> {
    let (all, left) = (chances(scores)?, scores[0].dim(1)?);
    let width = left + scores[1].dim(1)?;
    let sums: Vec<f32> = all.chunks(width).enumerate().map(|(i, row)| answers.get(i).map(|at| row[at]).sum()).collect();
    let output = sums.iter().map(|sum| -sum.ln()).collect();
    let backward = move |inputs: &[&[f32]], gradient: &[f32]| {
        let mut both = [0, 1].map(|i| Vec::with_capacity(inputs[i].len()));
        for (index, (row, flowing)) in all.chunks(width).zip(gradient).enumerate() {
            let mut errors: Vec<_> = row.iter().map(|chance| chance * flowing).collect();
            answers.get(index).for_each(|at| errors[at] *= 1.0 - sums[index].recip());
            both[0].extend(&errors[..left]);
            both[1].extend(&errors[left..]);
        }
        both.into()
    };
    fused(&scores, 1, |_| (output, Box::new(backward)))
}
