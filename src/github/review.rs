//! Checking an event's change with the settings of the branch that it would join.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use rustc_hash::FxHashSet;

use super::client::Client;
use super::event::{Change, Environment};
use super::range::Range;
use crate::c::is_c_path;
use crate::check::Checker;
use crate::config::{self, Config, FailOn};
use crate::finding::Report;
use crate::git::remote::{Access, Remote};
use crate::git::{Comparison, Id, Repository};
use crate::model::{self, Model};

pub struct Options<'a> {
    /// Where the repository is checked out, if not here.
    pub checkout: Option<&'a Path>,
    /// The config's path in the repository.
    pub config: Option<&'a str>,
    /// Another analyzer's report.
    pub warnings: Option<&'a Path>,
    pub is_for_code_scanning: bool,
}

pub struct Reviewed {
    pub head: Id,
    pub report: Report,
    /// What to give code scanning, where that is not the report.
    pub scan: Option<Report>,
    pub fail_on: FailOn,
    /// The fingerprints that were ignored before this change.
    pub ignored_before: FxHashSet<String>,
    /// The paths in the other analyzer's report that lead to no file of the checkout.
    pub unknown_paths: Vec<PathBuf>,
}

pub fn review(client: &Client, change: &Change, options: &Options) -> Result<Reviewed> {
    let Environment { server, repository: name, token, workspace, .. } = &client.environment;
    let access = Access { server, token: token.as_deref(), workspace: workspace.as_deref() };
    let repository = Repository::with_access(options.checkout, &access).context(
        "review needs a checkout of the repository; if it is in another folder, set the `path` input or pass --checkout",
    )?;
    let remote = Remote::of(&repository, server, name)?;
    let Range { bases, head, trusted } = Range::of(client, &remote, change)?;
    let scanned = if options.is_for_code_scanning { scanned(&repository, change, &head)? } else { None };

    let mut commits: Vec<&str> = bases.iter().chain([&head, &trusted]).map(String::as_str).collect();
    commits.extend(scanned.iter().flat_map(|(bases, commit)| bases.iter().chain([commit])).map(String::as_str));
    remote.fetch_commits(&commits)?;
    let settings = [".gitattributes", config::FILE, config::IGNORE_FILE];
    remote
        .fetch_files(&commits, |path| is_c_path(path) || settings.iter().any(|name| path.ends_with(name.as_bytes())))?;

    let read = |commit: &str, path: &str, limit| repository.read_at(commit, path.trim_start_matches("./"), limit);
    let setting = |commit: &str, path: &str| read(commit, path, config::SIZE_LIMIT);
    let name = options.config.unwrap_or(config::FILE);
    let text = setting(&trusted, name)?;
    ensure!(
        text.is_some() || name == config::FILE,
        "the base branch has no {name}, and a change cannot bring its own config"
    );
    let mut config = Config::parse(name, text.as_deref(), setting(&trusted, config::IGNORE_FILE)?.as_deref())?
        .with_templates(|path| setting(&trusted, path))?;
    let ignored_before = config.policy.ignored.clone();
    config.policy.ignored.extend(config::fingerprints(&setting(&head, config::IGNORE_FILE)?.unwrap_or_default()));

    let load = |path: &str| {
        Model::from_bytes(&read(&trusted, path, model::SIZE_LIMIT)?.context("the base branch does not have it")?)
    };
    let loader = || {
        config
            .model
            .as_deref()
            .map_or_else(Model::built_in, |path| load(path).with_context(|| format!("cannot use the model {path}")))
    };
    let mut checker = Checker::new(&config, loader);
    checker.trusted = Some(&trusted);
    let (report, unknown_paths) = check(&checker, &repository, &bases, &head, options.warnings)?;
    let scan =
        scanned.map(|(bases, commit)| check(&checker, &repository, &bases, &commit, options.warnings)).transpose()?;
    let scan = scan.map(|(scan, _)| scan);
    Ok(Reviewed { head, report, scan, fail_on: config.fail_on, ignored_before, unknown_paths })
}

/// The bases and the commit that code scanning expects results for, unless they are the change's own.
fn scanned(repository: &Repository, change: &Change, head: &Id) -> Result<Option<(Vec<Id>, Id)>> {
    Ok(match change {
        // It closes every alert that a branch's latest upload lacks.
        Change::Push { .. } => Some((Vec::new(), head.clone())),
        // It files results under the commit that is checked out, which by default is the merge with the base.
        Change::Pull(_) => match repository.resolve("HEAD") {
            Ok(merge) => match &repository.parents(&merge)?[..] {
                [base, merged] if merged == head => Some((vec![base.clone()], merge)),
                _ => None,
            },
            Err(_) => None,
        },
        Change::MergeGroup { .. } => None,
    })
}

fn check(
    checker: &Checker,
    repository: &Repository,
    bases: &[Id],
    commit: &str,
    warnings: Option<&Path>,
) -> Result<(Report, Vec<PathBuf>)> {
    let mut parents = Vec::new();
    for old in if bases.is_empty() { vec![repository.empty_tree()?] } else { bases.to_vec() } {
        let comparison = Comparison { old, new: Some(commit.into()) };
        let files = repository.changes(&comparison)?;
        parents.push((comparison, files));
    }
    let mut report = checker.change(repository, &parents, |_| true)?;
    // The last base is the nearest.
    let unknown_paths = match warnings.zip(parents.last()) {
        Some((sarif, (_, files))) => super::repairs::add(&mut report, sarif, checker, repository, commit, files)?,
        None => Vec::new(),
    };
    Ok((report, unknown_paths))
}
