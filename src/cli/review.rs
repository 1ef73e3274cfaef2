//! `bothways review`

use std::io::Write;
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Context, Result, anyhow, bail, ensure};

use super::{Verdict, print, say, warn};
use crate::config::FailOn;
use crate::files::{ensure_safe_output, write_whole};
use crate::finding::{Level, Report};
use crate::github::{self, Change, Client, Earlier, Environment, Event, Notes, Options, Posted, Pull};
use crate::report::{self, annotations, plural, sarif};

#[derive(clap::Args)]
pub struct Review {
    /// The repository, outside GitHub Actions
    #[arg(long, value_name = "OWNER/NAME")]
    repo: Option<String>,
    /// The pull request, outside GitHub Actions
    #[arg(long, value_name = "NUMBER")]
    pr: Option<u64>,
    /// Where the repository is checked out [default: here]
    #[arg(long, value_name = "FOLDER")]
    checkout: Option<PathBuf>,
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
    /// Also write SARIF for code scanning; on a push it covers the whole commit
    #[arg(long, value_name = "FILE")]
    sarif: Option<PathBuf>,
    /// Also suggest patches for the warnings in this analyzer's report that are on new lines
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
        let client = Client::new(Environment::read(self.repo.clone())?, Duration::from_secs(self.timeout), warn)?;
        let event = match self.pr {
            Some(number) => Event::Change(Change::Pull(Pull::read(&client, number)?)),
            None => Event::read()?,
        };
        match (&self.post, &event) {
            (Some(path), _) => self.post_saved(&client, &event, &Notes::load(path)?).map(|()| Verdict::Pass),
            (None, Event::Change(change)) => self.check(&client, change),
            (None, Event::BranchDeleted) => counts(0, 0).map(|()| Verdict::Pass),
            (None, Event::WorkflowRun { .. }) => bail!("a workflow_run job posts a saved report; pass --post FILE"),
        }
    }

    fn check(&self, client: &Client, change: &Change) -> Result<Verdict> {
        self.sarif.iter().try_for_each(|path| ensure_safe_output("--sarif", path, &self.repair))?;
        self.save.iter().try_for_each(|path| ensure_safe_output("--save", path, &self.repair))?;
        let options = Options {
            checkout: self.checkout.as_deref(),
            config: self.config.as_deref(),
            warnings: self.repair.as_deref(),
            is_for_code_scanning: self.sarif.is_some(),
        };
        let reviewed = github::review(client, change, &options)?;
        let number = if let Change::Pull(pull) = change { Some(pull.number) } else { None };
        let (report, notes) = (&reviewed.report, Notes::of(&reviewed.report, number.unwrap_or(0), &reviewed.head));
        report::unread(report).try_for_each(|line| annotate("warning", &line))?;
        if let [first, ..] = &reviewed.unknown_paths[..] {
            let files = report::plural(reviewed.unknown_paths.len(), "file");
            annotate(
                "warning",
                &format!(
                    "--repair names {files} outside the checkout, such as {}",
                    report::printable(first.to_string_lossy().as_bytes())
                ),
            )?;
        }
        if let Some(path) = &self.sarif {
            write_with_folder(path, sarif::render(reviewed.scan.as_ref().unwrap_or(report)).as_bytes())?;
        }
        if let Some(path) = &self.save {
            write_with_folder(path, &serde_json::to_vec(&notes)?)?;
        }
        append("GITHUB_STEP_SUMMARY", &github::summary(&client.environment, &reviewed, &notes))?;
        counts(report.count(Level::Block), report.count(Level::Comment))?;
        match number {
            Some(_) if self.dry_run => self.show(client, &notes)?,
            Some(_) => self.publish(client, &notes, report)?,
            None => print(annotations::render(report))?,
        }
        Ok(Verdict::of(report, self.fail_on.unwrap_or(reviewed.fail_on)))
    }

    fn show(&self, client: &Client, notes: &Notes) -> Result<()> {
        match github::draft(client, notes, &Earlier::read(client, notes.pull)?, self.max_comments.into()) {
            // The runner would take `##[` in the log for a command.
            Some(review) => say(&format!("{review:#}").replace("##[", "#\\u0023[")),
            None => say("nothing new to post"),
        }
    }

    fn post(&self, client: &Client, notes: &Notes) -> Result<Posted> {
        ensure!(client.environment.token.is_some(), "GITHUB_TOKEN is not set");
        let earlier = Earlier::read(client, notes.pull)?;
        append("GITHUB_STEP_SUMMARY", &github::fixed(&client.environment, &earlier, notes))?;
        github::post(client, notes, &earlier, self.max_comments.into())
    }

    /// Whatever keeps the review from being posted, its findings are annotated.
    fn publish(&self, client: &Client, notes: &Notes, report: &Report) -> Result<()> {
        let error = match self.post(client, notes) {
            Ok(posted) => return tell(&posted),
            Err(_) if notes.notes.is_empty() => return tell(&Posted::default()),
            Err(error) => error,
        };
        print(annotations::render(report))?;
        if github::status(&error) != Some(403) {
            return not_posted(error);
        }
        let why = "The token may not post a review, so the findings are annotations and in the step summary. \
                   Unless this is a fork or Dependabot, give the job `pull-requests: write`.";
        annotate("notice", why)
    }

    /// A saved report may only be posted on the pull request whose commit produced it.
    fn post_saved(&self, client: &Client, event: &Event, notes: &Notes) -> Result<()> {
        let (head, source, number) = match event {
            Event::WorkflowRun { head, source } => (head, source, notes.pull),
            Event::Change(Change::Pull(Pull { head, source, number, .. })) => (head, source, *number),
            _ => bail!("--post needs a workflow_run event, or --pr"),
        };
        let stranger = || anyhow!("the saved report is not from the run that started this one");
        ensure!(notes.head == *head && notes.pull == number, stranger());
        counts(notes.count(Level::Block), notes.count(Level::Comment))?;
        if number == 0 {
            return annotate("notice", "The saved report is not of a pull request, so nothing is posted.");
        }
        let pull = Pull::read(client, number)?;
        if pull.head != *head || pull.source.is_none() && source.is_some() {
            let why = format!(
                "The saved report is not for the latest commit of pull request {number}, so nothing is posted."
            );
            return annotate("notice", &why);
        }
        ensure!(source.is_none() || pull.source == *source, stranger());
        if self.dry_run {
            return self.show(client, notes);
        }
        match self.post(client, notes) {
            Ok(posted) => tell(&posted),
            Err(_) if notes.notes.is_empty() => tell(&Posted::default()),
            Err(error) if github::status(&error) == Some(403) => {
                bail!("the token may not post a review; give the job `pull-requests: write`")
            }
            Err(error) => not_posted(error),
        }
    }
}

/// GitHub declines any review, with 422, when the conversation is locked or a forced push has dropped the commit.
fn not_posted(error: anyhow::Error) -> Result<()> {
    let error = error.context("cannot post the review");
    if github::status(&error) == Some(422) { annotate("warning", &format!("{error:#}")) } else { Err(error) }
}

fn tell(posted: &Posted) -> Result<()> {
    let review = format!("posted a review with {}", plural(posted.shown, "note"));
    match posted {
        Posted { shown: 0, left_out: 0 } => say("nothing new to post"),
        Posted { left_out: 0, .. } => say(&review),
        Posted { left_out, .. } => say(&format!("{review}; {left_out} more did not fit")),
    }
}

fn annotate(level: &str, message: &str) -> Result<()> {
    print(annotations::command(level, &[], message))
}

fn write_with_folder(path: &Path, bytes: &[u8]) -> Result<()> {
    let folder = path.parent().unwrap_or(Path::new(""));
    std::fs::create_dir_all(folder).with_context(|| format!("cannot create {}", folder.display()))?;
    write_whole(path, bytes)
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
