//! A plain RNN's or LSTM's steps as one operation of candle's. Step by step, candle would add up a whole matrix of
//! gradients for each.

use std::sync::OnceLock;

use candle_core::{CpuStorage, CustomOp2, Layout, Result, Shape, Tensor};

use super::kernels::{Matrix, sigmoid, tanh};

/// From each step's share of the gates, `[step, text, gate]`, and the recurrent matrix, `[state, gate]`, to the states.
/// An LSTM has four gates for each state: forget, input, candidate and output.
#[derive(Default)]
pub struct Recurrence {
    /// The squashed gates and the cells, kept for the gradients.
    kept: OnceLock<(Vec<f32>, Vec<f32>)>,
}

impl CustomOp2 for Recurrence {
    fn name(&self) -> &'static str {
        "recurrence"
    }

    fn cpu_fwd(
        &self,
        inputs: &CpuStorage,
        layout: &Layout,
        matrix: &CpuStorage,
        size: &Layout,
    ) -> Result<(CpuStorage, Shape)> {
        let ((steps, texts, width), hidden) = (layout.shape().dims3()?, size.dims()[0]);
        let mut gates = inputs.as_slice::<f32>()?[layout.start_offset()..][..steps * texts * width].to_vec();
        let matrix = Matrix::new(&matrix.as_slice::<f32>()?[size.start_offset()..][..hidden * width], width);
        // Both begin with a step of zeros.
        let (mut states, mut cells) =
            (vec![0.0; (steps + 1) * texts * hidden], vec![0.0; (steps + 1) * texts * hidden]);
        for (step, gates) in gates.chunks_mut(texts * width).enumerate() {
            Matrix::new(&states[step * texts * hidden..][..texts * hidden], hidden).multiply_into(matrix, gates);
            for (text, gates) in gates.chunks_mut(width).enumerate() {
                let (last, now) = ((step * texts + text) * hidden, ((step + 1) * texts + text) * hidden);
                let is_tanh = |gate: usize| width == hidden || gate == 2;
                for (gate, values) in gates.chunks_mut(hidden).enumerate() {
                    values
                        .iter_mut()
                        .for_each(|value| *value = if is_tanh(gate) { tanh(*value) } else { sigmoid(*value) });
                }
                if width == hidden {
                    states[now..now + hidden].copy_from_slice(gates);
                    continue;
                }
                for i in 0..hidden {
                    cells[now + i] = gates[i] * cells[last + i] + gates[hidden + i] * gates[2 * hidden + i];
                    states[now + i] = gates[3 * hidden + i] * tanh(cells[now + i]);
                }
            }
        }
        self.kept.get_or_init(|| (gates, cells));
        Ok((CpuStorage::F32(states.split_off(texts * hidden)), (steps, texts, hidden).into()))
    }

    fn bwd(
        &self,
        inputs: &Tensor,
        matrix: &Tensor,
        states: &Tensor,
        of_states: &Tensor,
    ) -> Result<(Option<Tensor>, Option<Tensor>)> {
        let ((steps, texts, width), hidden) = (inputs.dims3()?, matrix.dim(0)?);
        let Some((gates, cells)) = self.kept.get() else { candle_core::bail!("the recurrence has not been run") };
        let (reversed, mut of_states) =
            (matrix.t()?.flatten_all()?.to_vec1::<f32>()?, of_states.flatten_all()?.to_vec1::<f32>()?);
        let (mut of_gates, mut of_cells) = (vec![0.0; gates.len()], vec![0.0; texts * hidden]);
        for step in (0..steps).rev() {
            for row in step * texts..(step + 1) * texts {
                let (gates, of_gates) = (&gates[row * width..][..width], &mut of_gates[row * width..][..width]);
                for (i, (of_state, of_cell)) in
                    of_states[row * hidden..].iter().zip(&mut of_cells[row % texts * hidden..][..hidden]).enumerate()
                {
                    if width == hidden {
                        of_gates[i] = of_state * (1.0 - gates[i] * gates[i]);
                        continue;
                    }
                    let [forget, input, candidate, output] = [0, 1, 2, 3].map(|gate| gates[gate * hidden + i]);
                    let squashed = tanh(cells[(row + texts) * hidden + i]);
                    *of_cell += of_state * output * (1.0 - squashed * squashed);
                    of_gates[i] = *of_cell * cells[row * hidden + i] * forget * (1.0 - forget);
                    of_gates[hidden + i] = *of_cell * candidate * input * (1.0 - input);
                    of_gates[2 * hidden + i] = *of_cell * input * (1.0 - candidate * candidate);
                    of_gates[3 * hidden + i] = of_state * squashed * output * (1.0 - output);
                    *of_cell *= forget;
                }
            }
            if let Some(last) = step.checked_sub(1) {
                let own = Matrix::new(&of_gates[step * texts * width..][..texts * width], width);
                own.multiply_into(
                    Matrix::new(&reversed, hidden),
                    &mut of_states[last * texts * hidden..][..texts * hidden],
                );
            }
        }
        let of_gates = Tensor::from_vec(of_gates, inputs.shape(), inputs.device())?;
        let before = states.detach().pad_with_zeros(0, 1, 0)?.narrow(0, 0, steps)?;
        let of_matrix = before.flatten_to(1)?.t()?.matmul(&of_gates.flatten_to(1)?)?;
        Ok((Some(of_gates), Some(of_matrix)))
    }
}
