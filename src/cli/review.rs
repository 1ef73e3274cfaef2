//! `bothways review`

use std::io::Write;
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Context, Result, bail, ensure};

use super::{Verdict, print, say};
use crate::config::FailOn;
use crate::files::write_whole;
use crate::finding::{Level, Report};
use crate::github::{self, Client, Environment, Event, Notes, Posted, Pull};
use crate::report::{self, annotations, plural, sarif};

#[derive(clap::Args)]
pub struct Review {
    /// The repository, outside GitHub Actions
    #[arg(long, value_name = "OWNER/NAME")]
    repo: Option<String>,
    /// The pull request, outside GitHub Actions
    #[arg(long, value_name = "NUMBER")]
    pr: Option<u64>,
    /// Print the review instead of posting it
    #[arg(long)]
    dry_run: bool,
    /// The lowest level that gives exit code 1 [default: the config's, or block]
    #[arg(long, value_name = "LEVEL")]
    fail_on: Option<FailOn>,
    /// Where the base branch keeps its config [default: .bothways.yml]
    #[arg(long, value_name = "PATH")]
    config: Option<String>,
    /// The most comments to put beside the code; other findings go in the review's body
    #[arg(long, value_name = "N", default_value_t = 25, value_parser = clap::value_parser!(u8).range(0..=25))]
    max_comments: u8,
    /// Also write the findings as SARIF
    #[arg(long, value_name = "FILE")]
    sarif: Option<PathBuf>,
    /// Also suggest patches for the warnings in this SARIF report that are on new lines
    #[arg(long, value_name = "FILE")]
    repair: Option<PathBuf>,
    /// Also write a report that --post can take
    #[arg(long, value_name = "FILE")]
    save: Option<PathBuf>,
    /// Post a saved report, from a workflow_run job, instead of checking anything
    #[arg(long, value_name = "FILE", conflicts_with_all = ["save", "sarif", "config", "repair"])]
    post: Option<PathBuf>,
    /// How long to wait for each answer from GitHub
    #[arg(long, value_name = "SECONDS", default_value_t = 30)]
    timeout: u64,
}

impl Review {
    pub fn run(self) -> Result<Verdict> {
        let client = Client::new(Environment::read(self.repo.clone())?, Duration::from_secs(self.timeout))?;
        let pull = |number: u64| Pull::from_json(&client.get(&client.in_repository(&format!("pulls/{number}")))?);
        let event = self.pr.map_or_else(Event::read, |number| pull(number).map(Event::Pull))?;
        if let Some(path) = &self.post {
            let notes = Notes::load(path)?;
            return self.post_saved(&client, &event, &pull(notes.pull)?, &notes);
        }
        let (base, head, trusted, number) = match &event {
            Event::Pull(Pull { base, head, number, .. }) => (base, head, base, Some(*number)),
            Event::MergeGroup { base, head } => (base, head, base, None),
            Event::Push { base, head } => (base, head, head, None),
            Event::BranchDeleted => return counts(0, 0).map(|()| Verdict::Pass),
            Event::WorkflowRun { .. } => bail!("a workflow_run job posts a saved report; pass --post FILE"),
        };
        let reviewed = github::review(&client, base, head, trusted, self.config.as_deref(), self.repair.as_deref())?;
        let (report, notes) = (&reviewed.report, Notes::of(&reviewed.report, number.unwrap_or(0), head));
        report::unread(report).try_for_each(|line| print(annotations::command("warning", &[], &line)))?;
        self.sarif.iter().try_for_each(|path| write_whole(path, sarif::render(report).as_bytes()))?;
        self.save.iter().try_for_each(|path| write_whole(path, &serde_json::to_vec(&notes)?))?;
        append("GITHUB_STEP_SUMMARY", &github::summary(&reviewed, &notes))?;
        counts(report.count(Level::Block), report.count(Level::Comment))?;
        match number {
            Some(_) if self.dry_run => self.show(&client, &notes)?,
            Some(_) => self.publish(&client, &notes, report)?,
            None => print(annotations::render(report))?,
        }
        Ok(Verdict::of(report, self.fail_on.unwrap_or(reviewed.fail_on)))
    }

    fn show(&self, client: &Client, notes: &Notes) -> Result<()> {
        match github::draft(client, notes, self.max_comments.into())? {
            // The runner would take `##[` in the log for a command.
            Some(review) => say(&format!("{review:#}").replace("##[", "#\\u0023[")),
            None => say("nothing new to post"),
        }
    }

    /// Whatever keeps the review from being posted, its findings are annotated.
    fn publish(&self, client: &Client, notes: &Notes, report: &Report) -> Result<()> {
        let can_write = client.environment.token.is_some() || notes.notes.is_empty();
        let posted = if can_write {
            github::post(client, notes, self.max_comments.into())
        } else {
            Err(anyhow::anyhow!("GITHUB_TOKEN is not set"))
        };
        match posted {
            Ok(Posted::Review(count)) => say(&format!("posted a review with {}", plural(count, "note"))),
            Ok(Posted::NothingNew) => say("nothing new to post"),
            refused => {
                print(annotations::render(report))?;
                refused.context("cannot post the review")?;
                let why = "The token may not post a review, so the findings are annotations and in the step summary. \
                           Unless this is a fork or Dependabot, give the job `pull-requests: write`.";
                print(annotations::command("notice", &[], why))
            }
        }
    }

    /// A saved report may only be posted on the pull request whose commit produced it.
    fn post_saved(&self, client: &Client, event: &Event, pull: &Pull, notes: &Notes) -> Result<Verdict> {
        let (Event::WorkflowRun { head, source } | Event::Pull(Pull { head, source, .. })) = event else {
            bail!("--post needs a workflow_run event, or --pr")
        };
        let is_other_pull = matches!(event, Event::Pull(named) if named.number != pull.number);
        ensure!(
            notes.head == *head && (source.is_none() || pull.source == *source) && !is_other_pull,
            "the saved report is not from the run that started this one"
        );
        ensure!(pull.head == *head, "the saved report is not for the latest commit of pull request {}", pull.number);
        counts(notes.count(Level::Block), notes.count(Level::Comment))?;
        if self.dry_run {
            return self.show(client, notes).map(|()| Verdict::Pass);
        }
        match github::post(client, notes, self.max_comments.into()).context("cannot post the review")? {
            Posted::Review(count) => say(&format!("posted a review with {}", plural(count, "note")))?,
            Posted::NothingNew => say("nothing new to post")?,
            Posted::Refused => bail!("the token may not post a review; give the job `pull-requests: write`"),
        }
        Ok(Verdict::Pass)
    }
}

fn counts(blocking: usize, comments: usize) -> Result<()> {
    append("GITHUB_OUTPUT", &format!("findings={}\nblocking={blocking}\ncomments={comments}\n", blocking + comments))
}

/// Adds to the file that one of the runner's variables names.
fn append(variable: &str, text: &str) -> Result<()> {
    let Some(path) = std::env::var_os(variable).filter(|path| !path.is_empty()) else { return Ok(()) };
    let write =
        || std::fs::File::options().create(true).append(true).open(Path::new(&path))?.write_all(text.as_bytes());
    write().with_context(|| format!("cannot write {variable}"))
}
