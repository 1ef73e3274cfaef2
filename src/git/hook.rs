//! Putting the pre-commit shim where git runs it, and taking it away.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};
use bstr::ByteSlice;

use super::Repository;
use crate::files::write_executable;

const SHIM: &str = include_str!("../../hooks/pre-commit");
const MARK: &str = "# Installed by bothways.";

pub struct Hook {
    pub path: PathBuf,
    /// Where a hook that was there first is kept.
    pub previous: PathBuf,
}

impl Hook {
    pub fn of(repository: &Repository) -> Result<Self> {
        let path = git_path(repository, &["--git-path", "hooks"])?.join("pre-commit");
        Ok(Self { previous: path.with_added_extension("before-bothways"), path })
    }

    fn is_ours(&self) -> bool {
        fs::read(&self.path).is_ok_and(|text| text.contains_str(MARK))
    }

    /// Fails if other repositories or other people use this hooks folder.
    pub fn ensure_private(&self, repository: &Repository) -> Result<()> {
        let folder = self.path.parent().context("the hook has no folder")?;
        let real = folder.canonicalize().unwrap_or_else(|_| folder.to_owned());
        let is_inside = |top: &Path| real.starts_with(top) || top.canonicalize().is_ok_and(|top| real.starts_with(top));
        let why = if is_inside(&git_path(repository, &["--git-common-dir"])?) {
            return Ok(());
        } else if !repository.work_tree().is_some_and(is_inside) {
            "is outside this repository and may be shared"
        } else if !repository.run(["ls-files".as_ref(), "--".as_ref(), real.as_os_str()])?.is_empty() {
            "is tracked"
        } else {
            return Ok(());
        };
        bail!(
            "the hooks folder {} {why}; add `bothways check` to its pre-commit hook, or pass --force",
            folder.display()
        )
    }

    /// Returns whether another hook runs first.
    pub fn install(&self, binary: &Path) -> Result<bool> {
        if self.path.symlink_metadata().is_ok() && !self.is_ours() {
            // A link, and not a rename, so that git has a hook at every moment.
            match self.previous.symlink_metadata() {
                Ok(_) => ensure!(
                    fs::read(&self.previous).ok() == fs::read(&self.path).ok(),
                    "both {} and {} exist; merge them or remove one",
                    self.path.display(),
                    self.previous.display()
                ),
                Err(_) => fs::hard_link(&self.path, &self.previous)
                    .or_else(|_| fs::rename(&self.path, &self.previous))
                    .context("cannot keep the existing hook")?,
            }
        }
        fs::create_dir_all(self.path.parent().context("the hook has no folder")?)
            .context("cannot make the hooks folder")?;
        let quoted = binary.as_os_str().as_encoded_bytes().replace("'", r"'\''");
        write_executable(&self.path, &SHIM.as_bytes().replace("\r", "").replace("@BINARY@", quoted))?;
        Ok(self.previous.exists())
    }

    /// Returns whether there was anything to remove.
    pub fn uninstall(&self) -> Result<bool> {
        if !self.is_ours() {
            return Ok(false);
        }
        match self.previous.symlink_metadata() {
            Ok(_) => fs::rename(&self.previous, &self.path),
            Err(_) => fs::remove_file(&self.path),
        }
        .with_context(|| format!("cannot remove {}", self.path.display()))?;
        Ok(true)
    }
}

fn git_path(repository: &Repository, question: &[&str]) -> Result<PathBuf> {
    let answer = repository.run(["rev-parse", "--path-format=absolute"].iter().chain(question))?;
    Ok(answer.trim_end_with(|c| c == '\n').to_path()?.to_owned())
}
