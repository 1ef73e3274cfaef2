//! Vectors from a pretrained encoder for the words around the first suspect line.

use std::path::{Path, PathBuf};
use std::sync::OnceLock;

use anyhow::{Context, Result, anyhow, ensure};
use sha2::{Digest, Sha256};

use super::excerpt::Excerpt;
use crate::files::write_whole;
use crate::model::roberta::{FILES, Roberta, WEIGHTS};
use crate::model::transformer::{POSITIONS, VECTOR};

/// How many of its own pieces the encoder reads. Its time grows with them.
const PIECES: usize = 126;
const PIECES_OF_A_WORD: usize = 6;

pub struct Embeddings {
    /// A folder, or a name on Hugging Face.
    name: String,
    /// Where vectors are kept, so that each is computed once.
    cache: Option<PathBuf>,
    encoder: OnceLock<Result<Roberta>>,
}

impl Embeddings {
    pub fn new(name: &str, cache: Option<&Path>) -> Self {
        Self { name: name.into(), cache: cache.map(Path::to_owned), encoder: OnceLock::new() }
    }

    /// With an encoder, a vector for each position of the input, which is zero where it did not read.
    pub fn of(encoder: Option<&Self>, excerpt: &Excerpt) -> Result<Vec<[i8; VECTOR]>> {
        encoder.map_or(Ok(Vec::new()), |encoder| encoder.vectors(excerpt))
    }

    fn vectors(&self, excerpt: &Excerpt) -> Result<Vec<[i8; VECTOR]>> {
        let key = Sha256::digest(serde_json::to_vec(&(&self.name, &excerpt.words, excerpt.marks[0].start))?);
        let name: String = key.iter().take(16).map(|byte| format!("{byte:02x}")).collect();
        let path = self.cache.as_ref().map(|folder| folder.join(name));
        if let Some(bytes) = path.iter().flat_map(std::fs::read).find(|bytes| bytes.len() == POSITIONS * VECTOR) {
            return Ok(bytemuck::cast_slice(&bytes).into());
        }
        let vectors = self.compute(excerpt).with_context(|| format!("cannot use the encoder {}", self.name))?;
        self.cache.iter().try_for_each(std::fs::create_dir_all)?;
        path.iter().try_for_each(|path| write_whole(path, bytemuck::cast_slice(&vectors)))?;
        Ok(vectors)
    }

    fn compute(&self, excerpt: &Excerpt) -> Result<Vec<[i8; VECTOR]>> {
        let encoder = self.encoder.get_or_init(|| Roberta::load(&self.folder()?));
        let encoder = encoder.as_ref().map_err(|error| anyhow!("{error:#}"))?;
        let mut nearest: Vec<_> = (0..excerpt.words.len()).collect();
        nearest.sort_by_key(|at| at.abs_diff(excerpt.marks[0].start + excerpt.marks[0].len() / 2));
        let (mut words, mut room) = (Vec::new(), PIECES);
        for at in nearest {
            let mut pieces = encoder.pieces(&excerpt.words[at])?;
            pieces.truncate(PIECES_OF_A_WORD);
            let Some(left) = room.checked_sub(pieces.len()) else { break };
            room = left;
            words.push((at, pieces));
        }
        words.sort();
        let states = encoder.read(&words.iter().flat_map(|word| word.1.clone()).collect::<Vec<_>>())?;
        // A few dimensions are huge whatever the text, and would drown the rest.
        let centred = states.broadcast_sub(&states.mean_keepdim(0)?)?;
        let states = centred.broadcast_div(&(centred.sqr()?.mean_keepdim(0)? + 1e-8)?.sqrt()?)?.to_vec2::<f32>()?;
        let (mut vectors, mut states) = (vec![[0; VECTOR]; POSITIONS], states.iter());
        for (at, pieces) in words {
            let mut sum = [0.0; VECTOR];
            for state in states.by_ref().take(pieces.len()) {
                let weight = 32.0 / (pieces.len() as f32 * (state.len() as f32 / VECTOR as f32).sqrt());
                state.iter().enumerate().for_each(|(i, value)| sum[i % VECTOR] += weight * value);
            }
            vectors[at] = sum.map(|value| value.round() as i8);
        }
        Ok(vectors)
    }

    /// Downloads the encoder into the user's cache, unless it is there or is a folder.
    fn folder(&self) -> Result<PathBuf> {
        if Path::new(&self.name).is_dir() {
            return Ok(self.name.clone().into());
        }
        let is_part = |part: &str| {
            !part.is_empty()
                && !part.starts_with('.')
                && part.bytes().all(|b| b.is_ascii_alphanumeric() || b"._-".contains(&b))
        };
        ensure!(self.name.split('/').all(is_part), "it is neither a folder nor a name on Hugging Face");
        let cache = std::env::var_os("XDG_CACHE_HOME")
            .map(PathBuf::from)
            .or_else(|| Some(std::env::home_dir()?.join(".cache")));
        let folder = cache.context("there is no home folder to download it to")?.join("bothways").join(&self.name);
        let hub = std::env::var("HF_ENDPOINT").unwrap_or("https://huggingface.co".into());
        let fetch = |file: &str| {
            if !folder.join(file).exists() {
                let bytes =
                    crate::web::download(&format!("{}/{}/resolve/main/{file}", hub.trim_end_matches('/'), self.name))?;
                std::fs::create_dir_all(&folder)?;
                write_whole(&folder.join(file), &bytes)?;
            }
            anyhow::Ok(())
        };
        FILES.into_iter().try_for_each(fetch)?;
        if !folder.join(WEIGHTS[1]).exists() {
            fetch(WEIGHTS[0]).or_else(|_| fetch(WEIGHTS[1]))?;
        }
        Ok(folder)
    }
}
