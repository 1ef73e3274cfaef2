//! `bothways replay`

use std::path::PathBuf;

use anyhow::{Result, ensure};
use serde_json::json;

use super::options::{HistoryOptions, ProjectOptions};
use super::{print, warn};
use crate::check::Checker;
use crate::config::Config;
use crate::files::write_whole;
use crate::learn::replay::{self, Figures, html, table};
use crate::model::Model;

#[derive(clap::Args)]
pub struct Replay {
    #[command(flatten)]
    projects: ProjectOptions,
    /// Which of the table's projects to use
    #[arg(long, default_value = "test")]
    role: String,
    #[command(flatten)]
    history: HistoryOptions,
    /// How many ordinary commits to replay from each project
    #[arg(long, value_name = "N", default_value_t = 2000)]
    commits: usize,
    /// Also plant this many slips in each project, and count them apart
    #[arg(long, value_name = "N", default_value_t = 0)]
    planted: usize,
    /// A model to use instead of the built-in one
    #[arg(long, value_name = "PATH")]
    model: Option<PathBuf>,
    #[arg(long, default_value = "table")]
    format: Format,
    /// Also write one page with the curve of slips caught against commits alarmed, and each case
    #[arg(long, value_name = "FILE")]
    html: Option<PathBuf>,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Format {
    Table,
    Json,
}

impl Replay {
    pub fn run(self) -> Result<()> {
        let projects = self.projects.chosen(&self.role)?;
        ensure!(!projects.is_empty(), "no project has the role {}", self.role);
        // One project is replayed as its own hook would run. Several are measured with the defaults.
        let mut config = match &projects[..] {
            [project] => Config::load(&project.path, None)?,
            _ => Config::default(),
        };
        config.policy.keep_quiet = true;
        let model = self.model.or_else(|| config.model.as_ref().map(|path| projects[0].path.join(path)));
        let checker = Checker::new(&config, || model.as_deref().map_or_else(Model::built_in, Model::load));
        let samples = self.history.sample(&projects, self.commits, self.planted)?;
        let replay = replay::Replay::run(&checker, samples, self.history.seed)?;
        replay.unreadable.iter().for_each(|case| warn(&format!("left out {case}")));

        let figures = Figures::of(&replay);
        if let Some(path) = &self.html {
            write_whole(path, html::render(&replay, &figures).as_bytes())?;
        }
        print(match self.format {
            Format::Table => table::render(&replay, &figures),
            Format::Json => format!(
                "{:#}\n",
                json!({"version": 1, "figures": figures, "bugs": replay.bugs, "commits": replay.commits, "unreadable": replay.unreadable})
            ),
        })
    }
}
