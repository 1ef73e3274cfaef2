//! `bothways train --fixes`, for the transformer.

use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};

use super::Train;
use crate::files::write_whole;
use crate::learn::checkpoint::State;
use crate::learn::descent::Descent;
use crate::learn::fixes::{Stored, read_fixes};
use crate::learn::progress;
use crate::learn::repairs::{Patching, extend_lexicon, writable};
use crate::model::tensors::Tensors;
use crate::model::transformer::{Design, Shape, Transformer};
use crate::repair::embeddings::Embeddings;
use crate::repair::encoding::Dictionary;

#[derive(clap::Args)]
#[group(id = "transformer")]
pub struct Options {
    /// Train the transformer on these fixes, as `mine --edits` prints them
    #[arg(long, value_name = "FILE", conflicts_with_all = ["paths", "corpus", "hold_out"])]
    pub fixes: Option<PathBuf>,
    /// Only on the fixes of a weakness
    #[arg(long, requires = "fixes")]
    security: bool,
    /// How many words to add to those that it can write without copying [default: 2000, or 0 with --from]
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
        fixes.retain(|fix| !options.security || fix.has_weakness);
        self.validate.iter().try_for_each(|path| read_fixes(path).map(|fixes| held_out.extend(fixes)))?;
        let (design, state) = match self.resume {
            true => State::load(&self.checkpoint(), |design: &Design| Ok(design.random(0)))?,
            false => self.starting_model(&fixes).map(|start| (start.design, State::new(start.tensors)))?,
        };
        let cache = options.vectors.clone().unwrap_or(self.out.with_added_extension("vectors"));
        let embeddings = design.embeddings.as_ref().map(|name| Embeddings::new(name, Some(&cache)));
        let save = |state: &State<Tensors>| {
            state.save(&self.checkpoint(), &design)?;
            let model = Transformer { design: design.clone(), tensors: state.parameters.clone() };
            write_whole(&self.out, &model.to_bytes()?)
        };
        let (samples, held_out) = (writable(&design.lexicon, &fixes), &writable(&design.lexicon, &held_out));
        let steps = samples.iter().map(|fix| fix.steps).sum();
        eprintln!("it can write {} of {} fixes, in {steps} tokens", samples.len(), fixes.len());
        let dictionary = Dictionary::new(&design.lexicon);
        let course = Patching { design: &design, dictionary, embeddings: embeddings.as_ref(), held_out, save: &save };
        let recipe = self.recipe(steps, 2048);
        Descent::new(state, recipe, progress("training", recipe.tokens as usize)).run(&course, &samples).map(drop)
    }

    fn starting_model(&self, fixes: &[Stored]) -> Result<Transformer> {
        let (options, width) = (&self.transformer, self.hidden.unwrap_or(128));
        ensure!(
            (32..=2048).contains(&width) && width.is_multiple_of(32),
            "--hidden must be a multiple of 32, up to 2048"
        );
        let start = self.from.as_deref().map(Transformer::load).transpose()?;
        let fixed = [""].into_iter().chain(crate::c::fixed_words()).map(String::from);
        let fresh = Design { shape: Shape::with_width(width), lexicon: fixed.collect(), embeddings: None };
        let mut design = start.as_ref().map_or(fresh, |start| start.design.clone());
        extend_lexicon(&mut design.lexicon, fixes, options.words.unwrap_or(if start.is_some() { 0 } else { 2000 }));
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
