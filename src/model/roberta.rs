//! A pretrained RoBERTa-style encoder, such as CodeBERT, read from a folder as Hugging Face lays it out.

use std::path::Path;

use anyhow::{Context, Result, anyhow};
use candle_core::{DType, Tensor};
use serde::Deserialize;
use tokenizers::{EncodeOptions, Tokenizer};

use super::tensors::{Bound, CPU, softmax};

pub const FILES: [&str; 3] = ["config.json", "vocab.json", "merges.txt"];
/// One of these holds the weights.
pub const WEIGHTS: [&str; 2] = ["model.safetensors", "pytorch_model.bin"];

#[derive(Deserialize)]
struct Config {
    num_hidden_layers: usize,
    num_attention_heads: usize,
    layer_norm_eps: f32,
    bos_token_id: u32,
    eos_token_id: u32,
    pad_token_id: usize,
}

pub struct Roberta {
    config: Config,
    tokenizer: Tokenizer,
    weights: Bound,
}

/// RoBERTa's byte-level tokenizer, from the texts of its two files.
fn byte_pairs(vocabulary: &str, merges: &str) -> Result<Tokenizer> {
    let vocabulary: serde_json::Value = serde_json::from_str(vocabulary).context(FILES[1])?;
    let merges: Vec<_> = merges.lines().filter(|line| !line.starts_with("#version")).collect();
    let description = serde_json::json!({
        "version": "1.0",
        "added_tokens": [],
        "pre_tokenizer": {"type": "ByteLevel", "add_prefix_space": true, "trim_offsets": true, "use_regex": true},
        "model": {"type": "BPE", "vocab": vocabulary, "merges": merges},
    });
    tokenizers::from_str(&description.to_string()).map_err(|error| anyhow!(error))
}

impl Roberta {
    pub fn load(folder: &Path) -> Result<Self> {
        let [config, vocabulary, merges] = FILES.map(|name| std::fs::read_to_string(folder.join(name)).context(name));
        let config = serde_json::from_str(&config?).context(FILES[0])?;
        let tokenizer = byte_pairs(&vocabulary?, &merges?)?;
        let tensors = match WEIGHTS.map(|name| folder.join(name)) {
            [safe, _] if safe.exists() => candle_core::safetensors::load(safe, CPU)?.into_iter().collect(),
            [_, pickled] => candle_core::pickle::read_all(pickled).context("it has no weights")?,
        };
        let plain = |(name, tensor): (String, Tensor)| {
            Ok((name.trim_start_matches("roberta.").into(), tensor.to_dtype(DType::F32)?))
        };
        Ok(Self { config, tokenizer, weights: Bound(tensors.into_iter().map(plain).collect::<Result<_>>()?) })
    }

    /// The pieces of a word that follows a blank.
    pub fn pieces(&self, word: &str) -> Result<Vec<u32>> {
        let encodings =
            self.tokenizer.encode(word, &EncodeOptions::default()).wait().map_err(|error| anyhow!(error))?;
        Ok(encodings.iter().flat_map(|own| own.ids()).copied().collect())
    }

    /// The last layer's state at each piece.
    pub fn read(&self, pieces: &[u32]) -> Result<Tensor> {
        let Config { bos_token_id, eos_token_id, pad_token_id, .. } = self.config;
        let table = |name: &str| self.weights.get(&format!("embeddings.{name}_embeddings.weight"));
        let words =
            table("word")?.index_select(&Tensor::new([&[bos_token_id], pieces, &[eos_token_id]].concat(), CPU)?, 0)?;
        let positions = table("position")?.narrow(0, pad_token_id + 1, pieces.len() + 2)?;
        let input = (words + positions)?.broadcast_add(&table("token_type")?.get(0)?)?.unsqueeze(0)?;
        let mut states = self.norm(&input, "embeddings")?;
        for layer in (0..self.config.num_hidden_layers).map(|layer| format!("encoder.layer.{layer}")) {
            let dense = |input: &Tensor, name: &str| -> Result<Tensor> {
                let product = self.weights.linear(input, &format!("{layer}.{name}.weight"))?;
                Ok(product.broadcast_add(self.weights.get(&format!("{layer}.{name}.bias"))?)?)
            };
            let heads = |name| -> Result<Tensor> {
                let size = (1, pieces.len() + 2, self.config.num_attention_heads, ());
                Ok(dense(&states, &format!("attention.self.{name}"))?.reshape(size)?.transpose(1, 2)?.contiguous()?)
            };
            let queries = heads("query")?;
            let scores = (&queries * (queries.dim(3)? as f64).sqrt().recip())?.matmul(&heads("key")?.t()?)?;
            let seen = softmax(&scores)?.matmul(&heads("value")?)?.transpose(1, 2)?.flatten_from(2)?;
            let seen = dense(&seen, "attention.output.dense")?;
            let middle = self.norm(&(states + seen)?, &format!("{layer}.attention.output"))?;
            let fed = dense(&dense(&middle, "intermediate.dense")?.gelu_erf()?, "output.dense")?;
            states = self.norm(&(middle + fed)?, &format!("{layer}.output"))?;
        }
        Ok(states.squeeze(0)?.narrow(0, 1, pieces.len())?)
    }

    fn norm(&self, input: &Tensor, name: &str) -> Result<Tensor> {
        let part = |part: &str| self.weights.get(&format!("{name}.LayerNorm.{part}"));
        Ok(candle_nn::ops::layer_norm(input, part("weight")?, part("bias")?, self.config.layer_norm_eps)?)
    }
}
