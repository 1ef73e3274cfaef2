//! Checking an event's change with the settings of the branch that it would join.

use std::path::Path;

use anyhow::{Context, Result, ensure};
use rustc_hash::FxHashSet;

use super::client::Client;
use super::event::commit;
use crate::check::Checker;
use crate::config::{self, Config, FailOn};
use crate::finding::Report;
use crate::git::{Comparison, Id, Repository};
use crate::model::{self, Model};

pub struct Reviewed {
    pub report: Report,
    pub fail_on: FailOn,
    /// The fingerprints that were ignored before this change.
    pub ignored_before: FxHashSet<String>,
}

/// `trusted` is the commit that the config, its model and the attributes are read from.
pub fn review(
    client: &Client,
    base: &str,
    head: &Id,
    trusted: &Id,
    config_path: Option<&str>,
    warnings: Option<&Path>,
) -> Result<Reviewed> {
    let repository = Repository::current().context("review needs a checkout of the repository")?;
    let old = match repository.since_merge_base(base, head) {
        Ok(comparison) if !repository.is_shallow()? && base.len() >= 40 => comparison.old,
        _ => {
            let base = percent_encoding::utf8_percent_encode(base, percent_encoding::NON_ALPHANUMERIC);
            commit(
                &client.get(&client.in_repository(&format!("compare/{base}...{head}?per_page=1")))?,
                "/merge_base_commit/sha",
            )?
        }
    };
    repository.bring_in(&[&old, head, trusted], &client.environment.server, client.environment.token.as_deref())?;

    let read = |commit: &str, path: &str, limit| repository.read_at(commit, path.trim_start_matches("./"), limit);
    let name = config_path.unwrap_or(config::FILE);
    let text = read(trusted, name, config::SIZE_LIMIT)?;
    ensure!(
        text.is_some() || name == config::FILE,
        "the base branch has no {name}, and a change cannot bring its own config"
    );
    let mut config =
        Config::parse(name, text.as_deref(), read(trusted, config::IGNORE_FILE, config::SIZE_LIMIT)?.as_deref())?
            .with_templates(|path| read(trusted, path, config::SIZE_LIMIT))?;
    let ignored_before = config.policy.ignored.clone();
    config
        .policy
        .ignored
        .extend(config::fingerprints(&read(head, config::IGNORE_FILE, config::SIZE_LIMIT)?.unwrap_or_default()));

    let load = |path: &str| {
        Model::from_bytes(&read(trusted, path, model::SIZE_LIMIT)?.context("the base branch does not have it")?)
    };
    let loader = || {
        config
            .model
            .as_deref()
            .map_or_else(Model::built_in, |path| load(path).with_context(|| format!("cannot use the model {path}")))
    };
    let mut checker = Checker::new(&config, loader);
    checker.trusted = Some(trusted);
    let comparison = Comparison { old, new: Some(head.clone()) };
    let files = repository.changes(&comparison, false)?;
    let mut report = checker.change(&repository, &[(comparison, files.clone())], |_| true)?;
    warnings
        .iter()
        .try_for_each(|sarif| super::repairs::add(&mut report, sarif, &checker, &repository, head, &files))?;
    Ok(Reviewed { report, fail_on: config.fail_on, ignored_before })
}
