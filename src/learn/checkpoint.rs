//! Everything that training needs to go on where it stopped.

use std::path::Path;

use anyhow::{Context, Result, ensure};
use safetensors::tensor::TensorView;
use safetensors::{Dtype, SafeTensors};
use serde::{Deserialize, Serialize};

use super::optimizer::Optimizer;
use crate::model::{Parameters, Part, SIZE_LIMIT, Shape, Vocabulary};

const KEY: &str = "bothways-checkpoint";
const GROUPS: [&str; 3] = ["value", "mean", "square"];

pub struct State {
    pub vocabulary: Vocabulary,
    pub parameters: Parameters,
    pub optimizer: Optimizer,
    pub tokens: u64,
    pub round: usize,
    /// The next window of the round.
    pub window: usize,
}

#[derive(Serialize, Deserialize)]
struct Header {
    shape: Shape,
    vocabulary: Vec<String>,
    steps: u64,
    tokens: u64,
    round: usize,
    window: usize,
}

impl State {
    pub fn new(vocabulary: Vocabulary, parameters: Parameters) -> Self {
        Self { vocabulary, optimizer: Optimizer::new(parameters.shape), parameters, tokens: 0, round: 0, window: 0 }
    }

    pub fn save(&self, path: &Path) -> Result<()> {
        let Self { tokens, round, window, .. } = *self;
        let (shape, vocabulary) = (self.parameters.shape, self.vocabulary.words().to_vec());
        let header = Header { shape, vocabulary, steps: self.optimizer.steps, tokens, round, window };
        let mut tensors = Vec::new();
        for (group, values) in
            GROUPS.into_iter().zip([&self.parameters, &self.optimizer.means, &self.optimizer.squares])
        {
            for part in Part::ALL {
                let view = TensorView::new(Dtype::F32, vec![values[part].len()], bytemuck::cast_slice(&values[part]))?;
                tensors.push((format!("{group}.{}", part.name()), view));
            }
        }
        let metadata = [(KEY.to_owned(), serde_json::to_string(&header)?)].into();
        crate::files::write_whole(path, &safetensors::serialize(tensors, Some(metadata))?)
    }

    pub fn load(path: &Path) -> Result<Self> {
        let read = || -> Result<Self> {
            let bytes = crate::files::read_up_to(path, 3 * SIZE_LIMIT)?;
            let (_, metadata) = SafeTensors::read_metadata(&bytes)?;
            let header = metadata.metadata().as_ref().and_then(|all| all.get(KEY)).context("it is not a checkpoint")?;
            let Header { shape, vocabulary, steps, tokens, round, window } = serde_json::from_str(header)?;
            let (file, shape) = (SafeTensors::deserialize(&bytes)?, shape.validate()?);
            let [mut parameters, mut means, mut squares] = GROUPS.map(|_| Parameters::zeros(shape));
            for (group, values) in GROUPS.into_iter().zip([&mut parameters, &mut means, &mut squares]) {
                for part in Part::ALL {
                    let stored = file.tensor(&format!("{group}.{}", part.name()))?.data();
                    ensure!(stored.len() == size_of_val(&values[part]), "{} has the wrong size", part.name());
                    bytemuck::cast_slice_mut(&mut values[part]).copy_from_slice(stored);
                }
            }
            let optimizer = Optimizer { means, squares, steps };
            Ok(Self { vocabulary: Vocabulary::new(vocabulary)?, parameters, optimizer, tokens, round, window })
        };
        read().with_context(|| format!("cannot resume from {}", path.display()))
    }
}
