//! `bothways train --fixes`, for the transformer.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use rayon::prelude::*;

use super::Train;
use crate::files::write_whole;
use crate::learn::checkpoint::State;
use crate::learn::corpus::Document;
use crate::learn::descent::Descent;
use crate::learn::drills::drills;
use crate::learn::fixes::{Fix, read_fixes};
use crate::learn::progress;
use crate::learn::repairs::{Patching, extend_lexicon};
use crate::model::tensors::Tensors;
use crate::model::transformer::{Design, POSITIONS, Shape, Transformer};
use crate::repair::embeddings::Embeddings;
use crate::repair::encoding::SPECIAL;

/// How many files each sort of fix is exported in.
const SHARDS: usize = 64;

#[derive(clap::Args)]
#[group(id = "transformer")]
pub struct Options {
    /// Train the transformer on these fixes, as `mine --edits` prints them
    #[arg(long, value_name = "FILE")]
    pub fixes: Option<PathBuf>,
    /// Only on the fixes of a weakness
    #[arg(long, requires = "fixes")]
    security: bool,
    /// Also on about this many fixes made by damaging the projects' code
    #[arg(long, value_name = "N", default_value_t = 0, requires = "fixes")]
    drills: usize,
    /// How many words to add to those that it can write without copying [default: 3000, or 0 with --from]
    #[arg(long, value_name = "N", requires = "fixes")]
    words: Option<usize>,
    /// Also feed it vectors from this RoBERTa-style encoder, a folder or a name on Hugging Face
    #[arg(long, value_name = "NAME|DIR", requires = "fixes")]
    embeddings: Option<String>,
    /// Where to keep those vectors, so that each is computed once [default: beside --out]
    #[arg(long, value_name = "DIR", requires = "fixes")]
    vectors: Option<PathBuf>,
}

impl Train {
    pub(super) fn on_fixes(&self, path: &Path) -> Result<()> {
        let options = &self.transformer;
        let (mut fixes, mut held_out) = (read_fixes(path)?, Vec::new());
        fixes.retain(|fix| !options.security || fix.excerpt.cwe.is_some());
        self.validate.iter().try_for_each(|path| read_fixes(path).map(|fixes| held_out.extend(fixes)))?;
        eprintln!("{} fixes", fixes.len());
        let (design, state) = match self.resume {
            true => State::load(&self.checkpoint(), |design: &Design| Ok(design.random(0)))?,
            false => self.starting_model(&fixes).map(|start| (start.design, State::new(start.tensors)))?,
        };
        let cache = options.vectors.clone().unwrap_or(self.out.with_added_extension("vectors"));
        let embeddings = design.embeddings.as_ref().map(|name| Embeddings::new(name, Some(&cache)));
        let write = |tensors: &Tensors| {
            write_whole(&self.out, &Transformer { design: design.clone(), tensors: tensors.clone() }.to_bytes()?)
        };
        let save =
            |state: &State<Tensors>| state.save(&self.checkpoint(), &design).and_then(|()| write(&state.parameters));
        let course = Patching { design: &design, embeddings: embeddings.as_ref(), held_out: &held_out, save: &save };

        let documents = if options.drills > 0 { self.read_corpus(&[])?.2 } else { Vec::new() };
        let rate = options.drills as f64 / documents.iter().map(Document::tokens).sum::<usize>() as f64;
        let drill = |index: usize| drills(&documents[index], rate, &mut self.recipe(0).random(("drills", index)));
        let Some(folder) = &self.export else {
            fixes.par_extend((0..documents.len()).into_par_iter().flat_map_iter(drill));
            let recipe = self.recipe(fixes.len() * POSITIONS);
            let descent = Descent::new(state, recipe, progress("training", recipe.tokens as usize));
            return descent.run(&course, &fixes.iter().collect::<Vec<_>>()).map(drop);
        };
        write(&state.parameters)?;
        let (written, bar) = (Transformer::load(&self.out)?.tensors, progress("exporting", SHARDS));
        std::fs::create_dir_all(folder).with_context(|| format!("cannot make {}", folder.display()))?;
        (0..SHARDS).into_par_iter().with_max_len(1).try_for_each(|shard| {
            let path = |sort: &str| folder.join(format!("{sort}-{shard}.safetensors"));
            course.export(&path("fixes"), fixes.iter().skip(shard).step_by(SHARDS), &written)?;
            course.export(&path("validate"), held_out.iter().skip(shard).step_by(SHARDS), &written)?;
            course
                .export(&path("drills"), (shard..documents.len()).step_by(SHARDS).flat_map(drill), &written)
                .inspect(|()| bar.inc(1))
        })
    }

    fn starting_model(&self, fixes: &[Fix]) -> Result<Transformer> {
        let (options, width) = (&self.transformer, self.hidden.unwrap_or(256));
        ensure!(
            (32..=2048).contains(&width) && width.is_multiple_of(32),
            "--hidden must be a multiple of 32, up to 2048"
        );
        let start = self.from.as_deref().map(Transformer::load).transpose()?;
        let fixed = SPECIAL.into_iter().chain(crate::c::fixed_words()).map(String::from);
        let fresh = Design { shape: Shape::with_width(width), lexicon: fixed.collect(), embeddings: None };
        let mut design = start.as_ref().map_or(fresh, |start| start.design.clone());
        extend_lexicon(&mut design.lexicon, fixes, options.words.unwrap_or(if start.is_some() { 0 } else { 3000 }));
        design.embeddings = options.embeddings.clone().or(design.embeddings);
        // The matrix for the vectors comes last, so a model that lacks it keeps the new one.
        let mut tensors = design.random(self.seed);
        tensors
            .values
            .iter_mut()
            .zip(start.into_iter().flat_map(|start| start.tensors.values))
            .for_each(|(new, old)| *new = old);
        Ok(Transformer { design, tensors })
    }
}
