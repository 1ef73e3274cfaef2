//! Named matrices, for the networks that candle runs.

use anyhow::{Context, Result};
use candle_core::{Device, Tensor, Var};
use rustc_hash::FxHashMap;

pub const CPU: &Device = &Device::Cpu;

/// How the optimiser treats a tensor.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Role {
    /// A hidden layer's matrix, with its number of columns.
    Matrix(usize),
    Embedding,
    /// What attention adds to its scores, which has far to move.
    Bias,
    Decaying,
    Plain,
}

/// Whatever training can change.
pub trait Trainable: Clone + Send + Sync {
    fn layout(&self) -> Vec<(String, Role)>;
    fn values(&self) -> &[Vec<f32>];
    fn values_mut(&mut self) -> &mut [Vec<f32>];

    fn zeroed(&self) -> Self {
        let mut zeros = self.clone();
        zeros.values_mut().iter_mut().for_each(|values| values.fill(0.0));
        zeros
    }
}

#[derive(Clone)]
pub struct Spec {
    pub name: String,
    pub size: [usize; 2],
    pub role: Role,
    /// The standard deviation that it starts with.
    pub spread: f32,
}

#[derive(Clone, Default)]
pub struct Tensors {
    pub specs: Vec<Spec>,
    pub values: Vec<Vec<f32>>,
}

impl Tensors {
    pub fn random(specs: Vec<Spec>, seed: u64) -> Self {
        let mut random = fastrand::Rng::with_seed(seed);
        let values = |spec: &Spec| {
            (0..spec.size[0] * spec.size[1]).map(|_| (random.f32() - 0.5) * 12f32.sqrt() * spec.spread).collect()
        };
        Self { values: specs.iter().map(values).collect(), specs }
    }

    /// A copy for candle, which can be differentiated if `is_learning`.
    pub fn bind(&self, is_learning: bool) -> Result<Bound> {
        let bind = |(spec, values): (&Spec, &Vec<f32>)| {
            let tensor = Tensor::from_slice(values, &spec.size, CPU)?;
            Ok((spec.name.clone(), if is_learning { Var::from_tensor(&tensor)?.into_inner() } else { tensor }))
        };
        Ok(Bound(self.specs.iter().zip(&self.values).map(bind).collect::<Result<_>>()?))
    }
}

impl Trainable for Tensors {
    fn layout(&self) -> Vec<(String, Role)> {
        self.specs.iter().map(|spec| (spec.name.clone(), spec.role)).collect()
    }

    fn values(&self) -> &[Vec<f32>] {
        &self.values
    }

    fn values_mut(&mut self) -> &mut [Vec<f32>] {
        &mut self.values
    }
}

pub struct Bound(pub FxHashMap<String, Tensor>);

impl Bound {
    pub fn get(&self, name: &str) -> Result<&Tensor> {
        self.0.get(name).with_context(|| format!("the model has no tensor named {name}"))
    }

    /// Multiplies the last dimension by a matrix that has a row for each output.
    pub fn linear(&self, input: &Tensor, name: &str) -> Result<Tensor> {
        let (matrix, mut size) = (self.get(name)?, input.dims().to_vec());
        *size.last_mut().context("a scalar has no dimension")? = matrix.dim(0)?;
        Ok(input.reshape(((), matrix.dim(1)?))?.matmul(&matrix.t()?)?.reshape(size)?)
    }

    /// Writes a loss's gradients, and returns the loss.
    pub fn differentiate(&self, loss: &Tensor, gradients: &mut Tensors) -> Result<f32> {
        let found = loss.backward()?;
        for (spec, values) in gradients.specs.iter().zip(&mut gradients.values) {
            if let Some(gradient) = found.get(self.get(&spec.name)?) {
                *values = gradient.flatten_all()?.to_vec1()?;
            }
        }
        Ok(loss.to_scalar()?)
    }
}

pub fn rows(table: &Tensor, indices: impl Iterator<Item = u32>) -> Result<Tensor> {
    Ok(table.index_select(&Tensor::from_iter(indices, CPU)?, 0)?)
}

/// Candle's fused softmax has no gradient.
pub fn softmax(scores: &Tensor) -> Result<Tensor> {
    use candle_nn::ops::{softmax, softmax_last_dim};
    Ok(if scores.track_op() { softmax(scores, candle_core::D::Minus1)? } else { softmax_last_dim(scores)? })
}
