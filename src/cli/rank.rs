//! `bothways rank`

use std::path::PathBuf;

use anyhow::{Context, Result, ensure};

use super::options::{HistoryOptions, ProjectOptions};
use crate::detect::{FEATURES, current_forest, score};
use crate::files::{ensure_safe_output, write_whole};
use crate::learn::examples::{Describe, Group};
use crate::learn::progress;
use crate::learn::projects::Project;
use crate::learn::rank::{Targets, calibrate, calibrate_by_verdicts, train};
use crate::model::{Model, Ranker};

#[derive(clap::Args)]
pub struct Rank {
    #[command(flatten)]
    projects: ProjectOptions,
    /// A repository to set the thresholds on
    #[arg(long, value_name = "PROJECT")]
    validate: Vec<PathBuf>,
    #[command(flatten)]
    history: HistoryOptions,
    /// The model whose BiLSTM to keep [default: the built-in one]
    #[arg(long, value_name = "PATH")]
    model: Option<PathBuf>,
    /// Where to write the model with its new ranker
    #[arg(long, value_name = "FILE")]
    out: PathBuf,
    /// Keep the model's ranker, and only set its thresholds
    #[arg(long)]
    thresholds_only: bool,
    /// Ordinary commits from each training project
    #[arg(long, value_name = "N", default_value_t = 100)]
    commits: usize,
    /// Ordinary commits from each validation project
    #[arg(long, value_name = "N", default_value_t = 800)]
    validation_commits: usize,
    /// Slips to plant in each project
    #[arg(long, value_name = "N", default_value_t = 80)]
    planted: usize,
    /// How many trees to grow
    #[arg(long, value_name = "N", default_value_t = 600)]
    trees: usize,
    /// The percentage of the validation commits to alarm
    #[arg(long, value_name = "PERCENT", default_value_t = 0.2)]
    alarmed: f64,
    /// The percentage of the validation commits to block
    #[arg(long, value_name = "PERCENT", default_value_t = 0.02)]
    blocked: f64,
    /// Only fit confidence and thresholds to findings that have been read: a table with the columns score and verdict
    #[arg(long, value_name = "FILE", conflicts_with_all = ["validate", "alarmed", "blocked"])]
    verdicts: Option<PathBuf>,
}

impl Rank {
    pub fn run(self) -> Result<()> {
        // It may be `--model`, whose BiLSTM is written out again.
        let tables = self.history.tables().chain(self.projects.table()).chain(self.verdicts.as_deref());
        ensure_safe_output("--out", &self.out, tables)?;
        let mut model = self.model.as_deref().map_or_else(Model::built_in, Model::load)?;
        if let Some(table) = &self.verdicts {
            model.ranker.thresholds = calibrate_by_verdicts(table)?;
            return write_whole(&self.out, &model.to_bytes()?);
        }
        let validation = self.projects.with(&self.validate, "validate")?;
        ensure!(
            !validation.is_empty(),
            "thresholds need a project that training does not see; name one with --validate"
        );
        let forest = if self.thresholds_only {
            current_forest(&model.ranker)?.into_owned()
        } else {
            let training =
                self.gather(&model, &self.projects.chosen("train")?, self.commits, true, &|_, _, own| own.evidence)?;
            train(&training, self.trees, self.history.seed)?
        };
        let validation = self.gather(&model, &validation, self.validation_commits, false, &|source, path, own| {
            score(&model, &forest, source, path, own)
        })?;
        let targets = Targets { alarmed: self.alarmed / 100.0, blocked: self.blocked / 100.0 };
        let thresholds = calibrate(&validation, &targets)?;
        let ranker = Ranker { features: FEATURES.iter().map(|&name| name.into()).collect(), forest, thresholds };
        write_whole(&self.out, &Model { ranker, ..model }.to_bytes()?)
    }

    fn gather<T: Send>(
        &self,
        model: &Model,
        projects: &[Project],
        commits: usize,
        for_training: bool,
        describe: Describe<T>,
    ) -> Result<Vec<Group<T>>> {
        let mut groups = Vec::new();
        for sample in progress("gathering evidence", projects.len())
            .wrap_iter(self.history.sample(projects, commits, self.planted)?.into_iter())
        {
            let name = &sample.project.name;
            groups.extend(
                sample
                    .gather(model, for_training, self.history.seed, describe)
                    .with_context(|| format!("cannot read {name}"))?,
            );
        }
        Ok(groups)
    }
}
