//! `bothways repair`

mod place;
mod warnings;

use std::io::Write;
use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};

use super::selection::name_from;
use super::{say, warn, written};
use crate::apply::WorkingCopy;
use crate::c::Edit;
use crate::config::Config;
use crate::detect::Detector;
use crate::finding::{Finding, Flagged};
use crate::model::Model;
use crate::model::transformer::Transformer;
use crate::project::{Cache, Tree};
use crate::repair::verify::Verifier;
use crate::repair::{BEAMS, Repairer, Writer};
use crate::report::printable;

#[derive(clap::Args)]
pub struct Repair {
    /// The faulty line, or the one after which code is missing; commas separate several lines of one flaw
    #[arg(value_name = "PATH:LINE", required_unless_present = "sarif", conflicts_with = "sarif")]
    place: Option<String>,
    /// The weakness, if it is known
    #[arg(long, value_name = "N", value_parser = |text: &str| text.to_ascii_uppercase().trim_start_matches("CWE-").parse::<u32>())]
    cwe: Option<u32>,
    /// Mend the warnings in an analyzer's report instead: SARIF, or the text that a compiler prints
    #[arg(long, value_name = "FILE")]
    sarif: Option<PathBuf>,
    /// How many patches to print for a line; a warning gets one at most
    #[arg(long, value_name = "K", default_value_t = 5, value_parser = clap::value_parser!(u8).range(1..=100))]
    top: u8,
    /// Keep a patch only if this shell command passes while the patch is in the work tree
    #[arg(long, value_name = "COMMAND", value_parser = clap::builder::NonEmptyStringValueParser::new())]
    verify: Option<String>,
    /// Write the best patch, if it is credible, or patch number N
    #[arg(long, value_name = "N", require_equals = true, value_parser = clap::value_parser!(u8).range(1..=100))]
    apply: Option<Option<u8>>,
    #[arg(long, default_value = "terminal")]
    format: Format,
    /// A transformer to use instead of the built-in one
    #[arg(long, value_name = "FILE")]
    model: Option<PathBuf>,
    /// The width of its search [default: 40, or K if that is more]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u8).range(1..=200))]
    beams: Option<u8>,
    /// Leave out the BiLSTM's and the rules' patches
    #[arg(long)]
    transformer_only: bool,
    /// Where to keep the vectors of a model that was trained with --embeddings
    #[arg(long, value_name = "DIR", requires = "model")]
    vectors: Option<PathBuf>,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Format {
    Terminal,
    Json,
}

impl Repair {
    pub fn run(self) -> Result<()> {
        let here = std::env::current_dir()?;
        let (model, config) = (Model::built_in()?, Config::load(&here, None)?);
        let transformer = self.model.as_deref().map_or_else(Transformer::built_in, Transformer::load)?;
        let repairer = Repairer {
            writer: Writer::new(transformer, self.vectors.as_deref())?,
            detector: (!self.transformer_only).then(|| Detector::new(&model, &config.policy)).transpose()?,
            beams: self.beams.map_or(BEAMS.max(self.top()), usize::from),
        };
        match &self.sarif {
            Some(report) => self.of_report(&repairer, &here, report),
            None => self.at_place(&repairer, &here, self.place.as_deref().unwrap_or_default()),
        }
    }

    fn top(&self) -> usize {
        self.top.max(self.apply.flatten().unwrap_or(0)).into()
    }

    /// The patches are in the order of their edits.
    fn write(&self, file: &Flagged, path: &Path, patches: &[Finding]) -> Result<()> {
        if !patches.is_empty() {
            let mut copy = WorkingCopy::open(file.path.as_ref(), path, None)?;
            ensure!(copy.bytes == file.bytes, "{} has just changed; run this again", file.path);
            copy.replace(Edit::apply(&file.bytes, 0..file.bytes.len(), patches.iter().filter_map(Finding::patch)))?;
        }
        patches.iter().filter(|_| matches!(self.format, Format::Terminal)).try_for_each(|patch| {
            say(&format!("repaired {}:{}: {}", printable(&file.path), patch.line, printable(&patch.message)))
        })
    }
}

fn tree_of<'a>(here: &Path, paths: impl IntoIterator<Item = &'a Path>) -> Result<Tree<'static>> {
    let names: Vec<_> = paths.into_iter().filter_map(|path| name_from(here, path).ok()).collect();
    crate::trees::of_disk(None, here, &names.iter().map(|name| name.as_ref()).collect::<Vec<_>>(), &Cache::default())
}

/// Prints text that has colours.
fn show(text: &str) -> Result<()> {
    written(anstream::stdout().write_all(text.as_bytes()))
}

fn warn_of(verifier: &Verifier) {
    if !verifier.complaint.is_empty() {
        warn(&format!("the command of --verify failed with every patch: {}", verifier.complaint));
    }
}
