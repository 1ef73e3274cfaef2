//! `bothways train`

use std::path::PathBuf;
use std::time::Duration;

use anyhow::Result;

use super::options::ProjectOptions;
use crate::files::write_whole;
use crate::learn::checkpoint::State;
use crate::learn::corpus::{Corpus, Document};
use crate::learn::train::{Recipe, Trainer};
use crate::model::{Model, Parameters, Shape};

#[derive(clap::Args)]
pub struct Train {
    #[command(flatten)]
    projects: ProjectOptions,
    /// A project to hold out and measure on
    #[arg(long, value_name = "PROJECT")]
    validate: Vec<PathBuf>,
    /// Where to write the model; its checkpoint goes beside it
    #[arg(long, value_name = "FILE")]
    out: PathBuf,
    /// How many tokens to learn from in all [default: each one once]
    #[arg(long, value_name = "N")]
    tokens: Option<u64>,
    /// The most tokens to take from one project
    #[arg(long, value_name = "N", default_value_t = 3_000_000)]
    project_tokens: usize,
    /// The width of each direction's state, a multiple of 32
    #[arg(long, value_name = "N", default_value_t = 256, conflicts_with = "from")]
    hidden: usize,
    /// Start from this model's weights instead of random ones
    #[arg(long, value_name = "FILE")]
    from: Option<PathBuf>,
    /// Go on from the checkpoint beside --out
    #[arg(long)]
    resume: bool,
    /// Tokens in each step; every 2,048 can keep one core busy
    #[arg(long, value_name = "N", default_value_t = 12_288, value_parser = clap::value_parser!(u32).range(256..=1 << 20))]
    batch: u32,
    /// The highest learning rate
    #[arg(long, default_value_t = 0.003)]
    rate: f32,
    #[arg(long, default_value_t = 1)]
    seed: u64,
    /// Seconds between checkpoints
    #[arg(long, value_name = "SECONDS", default_value_t = 300)]
    save_every: u64,
}

impl Train {
    pub fn run(self) -> Result<()> {
        let checkpoint = self.out.with_added_extension("checkpoint");
        let shape = Shape::with_hidden(self.hidden).validate()?;
        let start = self.from.as_deref().map(Model::load).transpose()?;
        let resumed = self.resume.then(|| State::load(&checkpoint)).transpose()?;

        // Code that is held out is read first, so that its copies in other projects are dropped.
        let mut corpus = Corpus::default();
        let held_out = corpus.read(&self.projects.with(&self.validate, "validate")?, usize::MAX)?;
        corpus.read(&self.projects.with(&[], "test")?, usize::MAX)?;
        corpus.forget_words();
        let documents = corpus.read(&self.projects.chosen("train")?, self.project_tokens)?;
        let available: usize = documents.iter().map(Document::tokens).sum();
        eprintln!("{available} distinct tokens in {} files", documents.len());

        // A new BiLSTM works with an older ranker, and better once `rank` has trained its own.
        let ranker = start
            .as_ref()
            .map_or_else(|| Model::built_in().map(|model| model.ranker), |model| Ok(model.ranker.clone()))?;
        let mut state = match (resumed, start) {
            (Some(state), _) => state,
            (None, Some(model)) => State::new(model.vocabulary, Parameters::from(&model.weights)),
            (None, None) => State::new(corpus.vocabulary()?, Parameters::random(shape, self.seed)),
        };
        let recipe = Recipe {
            tokens: self.tokens.unwrap_or(available as u64),
            batch: self.batch as usize,
            rate: self.rate,
            seed: self.seed,
            save_every: Duration::from_secs(self.save_every),
        };
        let vocabulary = state.vocabulary.clone();
        Trainer { recipe, documents: &documents, held_out: &held_out, checkpoint: &checkpoint }.run(
            &mut state,
            |weights| {
                write_whole(
                    &self.out,
                    &Model { vocabulary: vocabulary.clone(), weights, ranker: ranker.clone() }.to_bytes()?,
                )
            },
        )
    }
}
