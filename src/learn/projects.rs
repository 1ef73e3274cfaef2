//! The projects to learn from and to measure on.

use std::hash::BuildHasher;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail};
use rustc_hash::FxBuildHasher;

use super::corpus::{FILE_LIMIT, is_own_code};
use crate::git::Repository;

#[derive(Clone, Debug)]
pub struct Project {
    pub name: String,
    /// A git repository, bare or not, or a plain folder.
    pub path: PathBuf,
    pub revision: String,
}

impl Project {
    pub fn at(path: &Path) -> Self {
        Self { name: path.display().to_string(), path: path.into(), revision: "HEAD".into() }
    }

    /// The projects with one of some comma-separated roles in a table of `repo`, `role` and `commit`, each cloned at `clones/repo`.
    pub fn listed(table: &Path, clones: &Path, roles: &str) -> Result<Vec<Self>> {
        let rows = read_table(table, ["repo", "role", "commit"])?
            .into_iter()
            .filter(|row| roles.split(',').any(|role| role == row[1]));
        Ok(rows.map(|[name, _, revision]| Self { path: clones.join(&name), name, revision }).collect())
    }

    /// Gives `visit` each file of the project's own code, in a fixed but scattered order, until it returns false.
    pub fn visit_files(&self, mut visit: impl FnMut(&str, Vec<u8>) -> bool) -> Result<()> {
        if let Ok(repository) = Repository::open(&self.path)
            && repository.is_opened_at_top()
        {
            let mut files = repository.files(&repository.resolve(&self.revision)?)?;
            files.retain(|(path, _)| is_own_code(path));
            files.sort_by_key(|(path, _)| FxBuildHasher.hash_one(path));
            // A mirror may lack its largest blobs, which are not wanted anyway.
            files.iter().all(|(path, blob)| {
                repository.read(blob, FILE_LIMIT).ok().flatten().is_none_or(|bytes| visit(&path.to_string(), bytes))
            });
        } else {
            let mut paths = crate::files::c_files(&self.path)?;
            let inner =
                |path: &PathBuf| path.strip_prefix(&self.path).unwrap_or(path).as_os_str().as_encoded_bytes().to_vec();
            paths.retain(|path| is_own_code(&inner(path)));
            paths.sort_by_key(|path| FxBuildHasher.hash_one(inner(path)));
            paths.iter().all(|path| {
                crate::files::read_up_to(path, FILE_LIMIT)
                    .ok()
                    .is_none_or(|bytes| visit(&path.to_string_lossy(), bytes))
            });
        }
        Ok(())
    }
}

/// Some columns of a tab-separated file with a header line.
pub fn read_table<const N: usize>(path: &Path, columns: [&str; N]) -> Result<Vec<[String; N]>> {
    let text = std::fs::read_to_string(path).with_context(|| format!("cannot read {}", path.display()))?;
    let mut lines = text.trim_start_matches('\u{feff}').lines().enumerate().filter(|(_, line)| !line.trim().is_empty());
    let header: Vec<_> = lines.next().map_or("", |(_, line)| line).split('\t').map(str::trim).collect();
    let mut places = [0; N];
    for (place, column) in places.iter_mut().zip(columns) {
        let found = header.iter().position(|name| *name == column);
        *place = found.with_context(|| format!("{} has no tab-separated column named {column}", path.display()))?;
    }
    let row = |(index, line): (usize, &str)| {
        let cells: Vec<_> = line.split('\t').collect();
        if places.iter().any(|&place| place >= cells.len()) {
            bail!("{}:{}: this row has too few columns", path.display(), index + 1);
        }
        Ok(places.map(|place| cells[place].trim().to_owned()))
    };
    lines.map(row).collect()
}
