//! What `check` and `fix` look at, and with which settings.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};
use bstr::{BStr, BString, ByteSlice, ByteVec};

use crate::c::is_c_path;
use crate::check::Checker;
use crate::config::Config;
use crate::finding::Report;
use crate::git::Repository;
use crate::model::Model;

#[derive(clap::Args)]
pub struct Selection {
    /// Only these files or folders; they are read whole unless each has a staged change
    #[arg(value_name = "PATH")]
    paths: Vec<PathBuf>,
    /// What B adds since its merge base with A, instead of the staged change
    #[arg(long, value_name = "A..B")]
    range: Option<String>,
    /// Whole files, instead of the staged change
    #[arg(long, conflicts_with = "range")]
    all: bool,
    /// A model to use instead of the built-in one
    #[arg(long, value_name = "PATH")]
    model: Option<PathBuf>,
    /// A config to use instead of .bothways.yml
    #[arg(long, value_name = "PATH")]
    config: Option<PathBuf>,
}

pub struct Checked {
    pub report: Report,
    pub config: Config,
    pub repository: Option<Repository>,
    /// What the report's paths start from.
    pub top: PathBuf,
    pub is_staged: bool,
}

impl Selection {
    pub fn check(&self) -> Result<Checked> {
        let range = self.range();
        let repository = match Repository::current() {
            Err(_) if range.is_none() && (self.all || !self.paths.is_empty()) => None,
            found => Some(found?),
        };
        let work_tree = repository.as_ref().and_then(Repository::work_tree);
        let top = work_tree.map_or_else(std::env::current_dir, |top| Ok(top.to_owned()))?;
        let config = Config::load(&top, self.config.as_deref())?;
        let model = self.model.clone().or_else(|| config.model.as_ref().map(|path| top.join(path)));
        let checker = Checker::new(&config, || model.as_deref().map_or_else(Model::built_in, Model::load));
        if self.model.is_some() {
            checker.detector()?;
        }

        let names: Vec<_> = self.paths.iter().map(|path| name_from(&top, path)).collect::<Result<_>>()?;
        let wanted = |path: &BStr| names.is_empty() || names.iter().any(|name| is_under(path, name));
        let mut is_staged = false;
        let report = match (&repository, range) {
            (Some(repository), Some(range)) => {
                let Some((old, new)) = range.split_once("...").or(range.split_once("..")) else {
                    bail!("--range takes A..B, not {range:?}")
                };
                let [old, new] = [old, new].map(|side| if side.is_empty() { "HEAD" } else { side });
                let comparison = repository.since_merge_base(old, new)?;
                let files = repository.changes(&comparison, false)?;
                checker.change(repository, &[(comparison, files)], wanted)?
            }
            (Some(repository), None) if !self.all => {
                let parents = repository.staged()?;
                let has_change = |name: &BString| parents[0].1.iter().any(|file| is_under(file.path.as_ref(), name));
                // In a merge the pre-commit framework also names files that were in conflict and ended as they began.
                is_staged = parents.len() > 1
                    || names
                        .iter()
                        .zip(&self.paths)
                        .all(|(name, path)| has_change(name) || path.is_file() && !is_c_path(name));
                if is_staged {
                    checker.change(repository, &parents, wanted)?
                } else {
                    checker.files(Some(repository), &self.whole_files(Some(repository), &top)?)?
                }
            }
            (repository, _) => {
                let repository = repository.as_ref().filter(|_| work_tree.is_some());
                checker.files(repository, &self.whole_files(repository, &top)?)?
            }
        };
        drop(checker);
        Ok(Checked { report, config, repository, top, is_staged })
    }

    /// The pre-commit framework passes its `--from-ref` and `--to-ref` through the environment.
    fn range(&self) -> Option<String> {
        let variable = |name| std::env::var(name).ok().filter(|_| !self.all);
        self.range
            .clone()
            .or_else(|| Some(format!("{}..{}", variable("PRE_COMMIT_FROM_REF")?, variable("PRE_COMMIT_TO_REF")?)))
    }

    /// In a repository, a folder stands for the files that git does not ignore.
    fn whole_files(&self, repository: Option<&Repository>, top: &Path) -> Result<Vec<(BString, PathBuf)>> {
        let here = [if repository.is_some() { top.to_owned() } else { ".".into() }];
        let mut known = None;
        let mut files = Vec::new();
        for path in if self.paths.is_empty() { &here[..] } else { &self.paths } {
            ensure!(path.exists(), "{} does not exist", path.display());
            let (name, before) = (name_from(top, path)?, files.len());
            if let Some(repository) = repository.filter(|_| path.is_dir()) {
                let known = match &known {
                    Some(known) => known,
                    None => known.insert(repository.work_tree_files()?),
                };
                let inside = known
                    .iter()
                    .filter(|file| is_under(file.as_ref(), &name))
                    .map(|file| (file.clone(), top.join(file.to_path_lossy())));
                files.extend(inside.filter(|(_, path)| path.symlink_metadata().is_ok_and(|facts| facts.is_file())));
            }
            if files.len() == before && (repository.is_none() || !name.is_empty()) {
                for file in crate::files::c_files(path)? {
                    files.push((name_from(top, &file)?, file));
                }
            }
        }
        files.sort();
        files.dedup_by(|a, b| a.0 == b.0);
        Ok(files)
    }

    /// The command that applies the patches of this selection.
    pub fn fix_command(&self) -> String {
        let mut words = vec!["bothways".to_owned(), "fix".to_owned()];
        words.extend(self.range().into_iter().flat_map(|range| ["--range".into(), range]));
        words.extend(self.all.then(|| "--all".into()));
        for (option, path) in [("--model", &self.model), ("--config", &self.config)] {
            words.extend(path.iter().flat_map(|path| [option.into(), path.display().to_string()]));
        }
        let shown = self.paths.iter().map(|path| path.display().to_string());
        if self.paths.len() <= 3 {
            words.extend(shown.map(|path| if path.starts_with('-') { format!("./{path}") } else { path }));
        } else {
            words.push("PATH".into());
        }
        shlex::try_join(words.iter().map(String::as_str)).unwrap_or_else(|_| "bothways fix".into())
    }
}

fn is_under(path: &BStr, folder: &[u8]) -> bool {
    folder.is_empty() || path.strip_prefix(folder).is_some_and(|rest| rest.is_empty() || rest.starts_with(b"/"))
}

/// A path from `top` with forward slashes, or as it was given if it lies elsewhere.
pub fn name_from(top: &Path, path: &Path) -> Result<BString> {
    let absolute = std::path::absolute(path).with_context(|| format!("{path:?} is not a path"))?;
    // The folders may be links; the file itself keeps its name.
    let real = match (absolute.parent().and_then(|folder| folder.canonicalize().ok()), absolute.file_name()) {
        (Some(folder), Some(name)) if !absolute.is_dir() => folder.join(name),
        _ => absolute.canonicalize().unwrap_or(absolute.clone()),
    };
    let as_written = absolute.strip_prefix(top).ok().filter(|inner| inner.iter().all(|part| part != ".."));
    let Some(inner) = real.strip_prefix(top.canonicalize()?).ok().or(as_written) else {
        let given = if path.starts_with("..") { path } else { &real };
        return Ok(Vec::from_path_lossy(given).into_owned().into());
    };
    Ok(bstr::join("/", inner.iter().map(Vec::from_os_str_lossy)).into())
}
