//! A transformer as one safetensors file: each matrix as small integers, with a scale for each row.

use std::path::Path;

use anyhow::{Context, Result, ensure};
use safetensors::tensor::TensorView;
use safetensors::{Dtype, SafeTensors};

use super::{Design, Shape, Transformer};
use crate::files::checksum;
use crate::model::file::{SIZE_LIMIT, header, versioned};
use crate::model::tensors::Tensors;

/// Format 1 lacks [`Shape::reads_extras`].
const FORMAT: u32 = 2;
const KEY: &str = "bothways-repair";
/// Six bits are as good as eight, and compress better.
const LEVELS: f32 = 31.0;

impl Transformer {
    pub fn built_in() -> Result<Self> {
        Self::from_bytes(include_bytes!("../../../model/repair.safetensors")).context("the built-in model is damaged")
    }

    pub fn load(path: &Path) -> Result<Self> {
        let read = || Self::from_bytes(&crate::files::read_up_to(path, SIZE_LIMIT)?);
        read().with_context(|| format!("cannot use the model {}", path.display()))
    }

    pub fn from_bytes(bytes: &[u8]) -> Result<Self> {
        let header = header(bytes, KEY, FORMAT).or_else(|error| header(bytes, KEY, 1).map_err(|_| error));
        let design: Design = header?.context("it is not a model that `train --fixes` wrote")?;
        checksum::verify_model(bytes)?;
        let Shape { word, width, encoders, decoders, .. } = design.shape;
        let fits = [word, width, encoders, decoders].iter().all(|size| (1..=8192).contains(size));
        ensure!(fits && width.is_multiple_of(super::fused::HEAD) && !design.lexicon.is_empty(), "its shape is damaged");
        let (file, specs) = (SafeTensors::deserialize(bytes)?, design.shape.specs(design.embeddings.is_some()));
        let mut values = Vec::new();
        for spec in &specs {
            let (levels, scales) = (file.tensor(&spec.name)?, file.tensor(&format!("{}.scale", spec.name))?);
            let fits =
                levels.shape() == spec.size && levels.dtype() == Dtype::I8 && scales.data().len() == 4 * spec.size[0];
            ensure!(fits, "{} has the wrong size", spec.name);
            let mut matrix = Vec::with_capacity(levels.data().len());
            for (row, &scale) in levels.data().chunks(spec.size[1]).zip(scales.data().as_chunks().0) {
                let scale = f32::from_le_bytes(scale);
                ensure!(scale.abs() < 1e3, "its weights are damaged");
                matrix.extend(row.iter().map(|&level| f32::from(level as i8) * scale));
            }
            values.push(matrix);
        }
        Ok(Self { design, tensors: Tensors { specs, values } })
    }

    pub fn to_bytes(&self) -> Result<Vec<u8>> {
        let mut stored = Vec::new();
        for (spec, values) in self.tensors.specs.iter().zip(&self.tensors.values) {
            let (mut levels, mut scales) = (Vec::new(), Vec::new());
            for row in values.chunks(spec.size[1]) {
                let scale = row.iter().fold(1e-12f32, |top, value| top.max(value.abs())) / LEVELS;
                levels.extend(row.iter().map(|value| (value / scale).round() as i8 as u8));
                scales.extend(scale.to_le_bytes());
            }
            stored.push((spec.name.clone(), Dtype::I8, spec.size.to_vec(), levels));
            stored.push((format!("{}.scale", spec.name), Dtype::F32, vec![spec.size[0], 1], scales));
        }
        let views =
            stored.iter().map(|(name, dtype, size, bytes)| Ok((name, TensorView::new(*dtype, size.clone(), bytes)?)));
        let metadata = [(KEY.to_owned(), versioned(FORMAT, &self.design)?)].into();
        checksum::seal(safetensors::serialize(views.collect::<Result<Vec<_>>>()?, Some(metadata))?)
    }
}
