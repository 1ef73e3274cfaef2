//! The transformer's layers, each as one operation of candle's with its gradient worked out by hand. Put together from
//! candle's own, they learn several times more slowly. Every tensor here is a matrix with a row for each position.

mod attention;
mod linear;
mod output;

use std::ops::Range;
use std::sync::Mutex;

use candle_core::{CpuStorage, CustomOp3, Layout, Result, Shape, Storage, Tensor, bail};

pub use attention::{HEAD, HIDDEN, attend};
pub use linear::Activation;
pub use output::{chances, point, surprise};

use crate::model::kernels::{add, exp, log_softmax, vectorized};
use crate::model::tensors::CPU;

/// From the inputs and the output's gradient to the inputs' gradients.
type Backward = Box<dyn Fn(&[&[f32]], &[f32]) -> Vec<Vec<f32>> + Send + Sync>;

/// An operation whose output is known by the time that candle asks for it.
struct Done {
    output: Mutex<Vec<f32>>,
    width: usize,
    backward: Backward,
}

impl CustomOp3 for Done {
    fn name(&self) -> &'static str {
        "fused"
    }

    #[rustfmt::skip]
    fn cpu_fwd(
        &self, _: &CpuStorage, _: &Layout, _: &CpuStorage, _: &Layout, _: &CpuStorage, _: &Layout,
    ) -> Result<(CpuStorage, Shape)> {
        let output = std::mem::take(&mut *self.output.lock().expect("nothing panics while it is locked"));
        let shape = (output.len() / self.width, self.width).into();
        Ok((CpuStorage::F32(output), shape))
    }

    fn bwd(
        &self,
        a: &Tensor,
        b: &Tensor,
        c: &Tensor,
        _: &Tensor,
        gradient: &Tensor,
    ) -> Result<(Option<Tensor>, Option<Tensor>, Option<Tensor>)> {
        let found = with_values(&[a, b, c, &gradient.contiguous()?], |all| (self.backward)(all, all[3]))?;
        let mut found = found.into_iter().zip([a, b, c]).map(|(values, of)| Tensor::from_vec(values, of.shape(), CPU));
        Ok((found.next().transpose()?, found.next().transpose()?, found.next().transpose()?))
    }
}

fn with_values<T>(tensors: &[&Tensor], work: impl FnOnce(&[&[f32]]) -> T) -> Result<T> {
    let stored: Vec<_> = tensors.iter().map(|tensor| tensor.storage_and_layout()).collect();
    let mut values = Vec::new();
    for (storage, layout) in &stored {
        let (Storage::Cpu(storage), Some((start, end))) = (&**storage, layout.contiguous_offsets()) else {
            bail!("a fused operation takes contiguous tensors")
        };
        values.push(&storage.as_slice()?[start..end]);
    }
    Ok(work(&values))
}

fn fused(inputs: &[&Tensor], width: usize, forward: impl FnOnce(&[&[f32]]) -> (Vec<f32>, Backward)) -> Result<Tensor> {
    let (output, backward) = with_values(inputs, forward)?;
    let [b, c] = [1, 2].map(|index| *inputs.get(index).unwrap_or(&inputs[0]));
    inputs[0].apply_op3(b, c, Done { output: output.into(), width, backward })
}

/// Some lists of numbers, end to end.
#[derive(Clone, Default)]
pub struct Lists {
    numbers: Vec<u32>,
    ends: Vec<usize>,
}

impl Lists {
    pub fn push(&mut self, list: impl IntoIterator<Item = usize>) {
        self.numbers.extend(list.into_iter().map(|number| number as u32));
        self.ends.push(self.numbers.len());
    }

    #[inline(always)]
    pub fn get(&self, index: usize) -> impl Iterator<Item = usize> {
        let start = index.checked_sub(1).map_or(0, |last| self.ends[last]);
        self.numbers[start..self.ends[index]].iter().map(|&number| number as usize)
    }
}

impl<L: IntoIterator<Item = usize>> FromIterator<L> for Lists {
    fn from_iter<I: IntoIterator<Item = L>>(lists: I) -> Self {
        let mut this = Self::default();
        lists.into_iter().for_each(|list| this.push(list));
        this
    }
}

/// For each list, the sum of those rows of a table.
pub fn sums(table: &Tensor, lists: Lists) -> Result<Tensor> {
    let width = table.dim(1)?;
    fused(&[table], width, |inputs| {
        let mut output = vec![0.0; lists.ends.len() * width];
        each_row(
            &mut output,
            width,
            #[inline(always)]
            |index, sum| {
                for row in lists.get(index) {
                    add(sum, &inputs[0][row * width..]);
                }
            },
        );
        let backward = move |inputs: &[&[f32]], gradient: &[f32]| {
            let mut of_table = vec![0.0; inputs[0].len()];
            vectorized(
                #[inline(always)]
                || {
                    for (index, gradient) in gradient.chunks_exact(width).enumerate() {
                        for row in lists.get(index) {
                            add(&mut of_table[row * width..], gradient);
                        }
                    }
                },
            );
            vec![of_table]
        };
        (output, Box::new(backward))
    })
}

/// `work` must be `#[inline(always)]`.
#[inline(always)]
fn each_row(values: &mut [f32], width: usize, mut work: impl FnMut(usize, &mut [f32])) {
    vectorized(
        #[inline(always)]
        || {
            for (index, row) in values.chunks_exact_mut(width).enumerate() {
                work(index, row);
            }
        },
    );
}

/// Some queries that see the same keys.
#[derive(Clone)]
pub struct Span<T> {
    pub queries: Range<usize>,
    pub keys: Range<usize>,
    /// How each key relates to the first query, then to the second, and so on.
    pub relations: Vec<T>,
}

/// Shares too small to matter are raised, or their gradients would be subnormal numbers, which are slow.
#[inline(always)]
fn softmax(scores: &mut [f32]) {
    log_softmax(scores);
    scores.iter_mut().for_each(|score| *score = exp(score.max(-30.0)));
}
