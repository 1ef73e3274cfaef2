//! `bothways mine`

use std::path::PathBuf;

use anyhow::{Context, Result};
use rayon::prelude::*;
use rustc_hash::FxHashSet;

use super::options::{HoldOutOption, ProjectOptions};
use super::{print, say};
use crate::git::Repository;
use crate::learn::cases::{BUG_COLUMNS, COMMIT_COLUMNS};
use crate::learn::fixes::{self, Fix, Pair, read_lines};
use crate::learn::mine::{Bug, LATEST_FIXES, bugs, ordinary};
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
    #[arg(long, value_name = "N", default_value_t = LATEST_FIXES, conflicts_with = "commits")]
    fixes: usize,
    /// Sample this many ordinary commits from each project instead
    #[arg(long, value_name = "N")]
    commits: Option<usize>,
    /// Print whole fixes instead, as lines of JSON for `train --fixes`
    #[arg(long, conflicts_with = "commits")]
    edits: bool,
    /// Take those from a data set's functions, each a line of JSON with project, cwe, before, after and lines
    #[arg(long, value_name = "FILE", requires = "edits")]
    pairs: Option<PathBuf>,
    #[command(flatten)]
    hold_out: HoldOutOption,
    #[arg(long, default_value_t = 1)]
    seed: u64,
}

impl Mine {
    pub fn run(self) -> Result<()> {
        match &self.pairs {
            Some(pairs) => print_fixes(
                read_lines(pairs, |line| Ok(serde_json::from_slice(line)?))?.iter().filter_map(Pair::fix).collect(),
            ),
            None if self.edits => self.print_edits(),
            None => self.print_table(),
        }
    }

    /// The table's other projects are mined first, so that their fixes are dropped where they come again.
    fn print_edits(&self) -> Result<()> {
        let others: Vec<_> = ["validate", "test"].into_iter().filter(|role| !self.role.contains(role)).collect();
        let (others, own) = (self.projects.with(&[], &others.join(","))?, self.projects.chosen(&self.role)?);
        let (held_out, bar) = (self.hold_out.read()?, progress("mining", others.len() + own.len()));
        let mut seen = FxHashSet::default();
        for (projects, is_own) in [(others, false), (own, true)] {
            for group in projects.chunks(16 * rayon::current_num_threads()) {
                let mined = |project: &Project| {
                    let found = fixes::mine(project, self.fixes, &held_out).inspect(|_| bar.inc(1));
                    found.with_context(|| format!("cannot mine {}", project.name))
                };
                for mut found in group.par_iter().with_max_len(1).map(mined).collect::<Result<Vec<_>>>()? {
                    found.retain(|fix| seen.insert(fix.key()) && is_own);
                    bar.suspend(|| print_fixes(found))?;
                }
            }
        }
        Ok(())
    }

    fn print_table(&self) -> Result<()> {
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

fn print_fixes(fixes: Vec<Fix>) -> Result<()> {
    print(fixes.iter().map(|fix| Ok(serde_json::to_string(fix)? + "\n")).collect::<Result<String>>()?)
}
