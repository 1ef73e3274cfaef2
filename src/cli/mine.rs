//! `bothways mine`

use anyhow::{Context, Result};
use rayon::prelude::*;

use super::options::ProjectOptions;
use super::{print, say};
use crate::git::Repository;
use crate::learn::cases::{BUG_COLUMNS, COMMIT_COLUMNS};
use crate::learn::mine::{Bug, bugs, ordinary};
use crate::learn::progress;
use crate::learn::projects::Project;

#[derive(clap::Args)]
pub struct Mine {
    #[command(flatten)]
    projects: ProjectOptions,
    /// Which of the table's projects to use
    #[arg(long, default_value = "train,validate")]
    role: String,
    /// How many of each project's latest fixes to look through
    #[arg(long, value_name = "N", default_value_t = 4000, conflicts_with = "commits")]
    fixes: usize,
    /// Sample this many ordinary commits from each project instead
    #[arg(long, value_name = "N")]
    commits: Option<usize>,
    #[arg(long, default_value_t = 1)]
    seed: u64,
}

impl Mine {
    pub fn run(self) -> Result<()> {
        let projects = self.projects.chosen(&self.role)?;
        let bar = progress("mining", projects.len());
        let rows = |Project { name, path, revision }: &Project| -> Result<String> {
            let repository = Repository::open(path)?;
            let row = |Bug { commit, path, line, kind }: &Bug| format!("{name}\t{commit}\t{path}\t{line}\t{kind}\n");
            Ok(match self.commits {
                Some(count) => ordinary(&repository, revision, count, self.seed)?
                    .iter()
                    .map(|commit| format!("{name}\t{commit}\n"))
                    .collect(),
                None => bugs(&repository, revision, self.fixes)?.iter().map(row).collect(),
            })
        };
        let mined = |project: &Project| {
            rows(project).inspect(|_| bar.inc(1)).with_context(|| format!("cannot mine {}", project.name))
        };
        let rows: String = projects.par_iter().with_max_len(1).map(mined).collect::<Result<_>>()?;
        drop(bar);
        say(&if self.commits.is_some() { COMMIT_COLUMNS.join("\t") } else { BUG_COLUMNS.join("\t") })?;
        print(rows)
    }
}
