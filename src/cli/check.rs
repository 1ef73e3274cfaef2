//! `bothways check`

use std::io::Write;

use anyhow::Result;

use super::selection::{Checked, Selection};
use super::{Verdict, warn};
use crate::config::FailOn;
use crate::report::{self, annotations, json, patch, sarif, terminal};

#[derive(clap::Args)]
pub struct Check {
    #[command(flatten)]
    selection: Selection,
    /// The lowest level that gives exit code 1 [default: block]
    #[arg(long, value_name = "LEVEL")]
    fail_on: Option<FailOn>,
    #[arg(long, default_value = "terminal")]
    format: Format,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Format {
    Terminal,
    Json,
    /// A diff for `git apply`
    Patch,
    Sarif,
    /// Annotations for GitHub Actions
    Github,
}

impl Check {
    pub fn run(self) -> Result<Verdict> {
        let Checked { report, config, .. } = self.selection.check()?;
        report::unread(&report).for_each(|line| warn(&line));
        super::written(match self.format {
            Format::Terminal => {
                anstream::stdout().write_all(terminal::render(&report, &self.selection.fix_command()).as_bytes())
            }
            Format::Json => std::io::stdout().write_all(json::render(&report).as_bytes()),
            Format::Patch => std::io::stdout().write_all(&patch::render(&report)),
            Format::Sarif => std::io::stdout().write_all(sarif::render(&report).as_bytes()),
            Format::Github => std::io::stdout().write_all(annotations::render(&report).as_bytes()),
        })?;
        Ok(Verdict::of(&report, self.fail_on.unwrap_or(config.fail_on)))
    }
}
