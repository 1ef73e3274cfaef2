//! Bugs as pairs of files that differ in the bug alone.

use std::path::Path;

use anyhow::{Context, Result};
use bstr::ByteSlice;
use rustc_hash::FxHashMap;
use similar::{Algorithm, DiffTag};

use super::mine::{Bug, OMISSION, tokens};
use super::projects::read_table;
use crate::c::{Edit, FILE_LIMIT};
use crate::git::{Id, Repository};

pub struct Case {
    pub bug: Bug,
    pub buggy: Vec<u8>,
    pub fixed: Vec<u8>,
}

/// A bug with the blobs of its file before and after the fix.
pub struct Stored(pub Bug, Option<Id>, Option<Id>);

pub fn locate(repository: &Repository, bugs: Vec<Bug>) -> Result<Vec<Stored>> {
    let names: Vec<_> = bugs
        .iter()
        .flat_map(|Bug { commit, path, .. }| [format!("{commit}^:{path}"), format!("{commit}:{path}")])
        .collect();
    let blobs = repository.blobs(&names)?;
    Ok(bugs
        .into_iter()
        .zip(blobs.as_chunks().0)
        .map(|(bug, [before, after])| Stored(bug, before.clone(), after.clone()))
        .collect())
}

impl Stored {
    /// Of all that the fixing commit changed in the file, only the change nearest to the bug's line is kept.
    pub fn load(&self, repository: &Repository) -> Result<Case> {
        let Self(bug, old, new) = self;
        let read = |blob: &Option<Id>| {
            let bytes = blob.as_ref().map(|blob| repository.read(blob, FILE_LIMIT)).transpose()?;
            bytes.flatten().with_context(|| format!("{} is not in {} and its parent", bug.path, bug.commit))
        };
        let (buggy, after) = (read(old)?, read(new)?);
        let [old, new] = [&buggy, &after].map(|bytes| bytes.lines_with_terminator().collect::<Vec<_>>());
        let changes =
            similar::capture_diff_slices(Algorithm::Myers, &old, &new).into_iter().map(|change| change.as_tag_tuple());
        let distance = |lost: &std::ops::Range<usize>| {
            (lost.start + 1).saturating_sub(bug.line) + bug.line.saturating_sub(lost.end)
        };
        let (_, mut lost, mut gained) = changes
            .filter(|change| change.0 != DiffTag::Equal)
            .min_by_key(|change| distance(&change.1))
            .context("the fix changes nothing")?;
        if bug.kind != OMISSION && lost.len() == gained.len() && distance(&lost) == 0 {
            let offset = bug.line - 1 - lost.start;
            (lost, gained) = (bug.line - 1..bug.line, gained.start + offset..gained.start + offset + 1);
        }
        let fixed = [&old[..lost.start], &new[gained], &old[lost.end..]].concat().concat();
        Ok(Case { bug: bug.clone(), buggy, fixed })
    }
}

impl Case {
    /// Whether an edit gives the author's tokens.
    pub fn is_repaired_by(&self, edit: &Edit) -> bool {
        let (patched, fixed) = (Edit::apply(&self.buggy, 0..self.buggy.len(), [edit]), &self.fixed);
        let same = patched.iter().zip(fixed).take_while(|(a, b)| a == b).count();
        let start = patched[..same].rfind_byte(b'\n').map_or(0, |end| end + 1);
        let same = patched[start..].iter().rev().zip(fixed[start..].iter().rev()).take_while(|(a, b)| a == b).count();
        let tail = same - patched[patched.len() - same..].find_byte(b'\n').unwrap_or(same);
        tokens(&patched[start..patched.len() - tail]) == tokens(&fixed[start..fixed.len() - tail])
    }
}

pub const BUG_COLUMNS: [&str; 5] = ["repo", "commit", "path", "line", "kind"];
pub const COMMIT_COLUMNS: [&str; 2] = ["repo", "commit"];

/// The rows of a table of bugs, by project.
pub fn listed_bugs(table: &Path) -> Result<FxHashMap<String, Vec<Bug>>> {
    let mut all = FxHashMap::<_, Vec<_>>::default();
    for [project, commit, path, line, kind] in read_table(table, BUG_COLUMNS)? {
        let line = line
            .parse()
            .ok()
            .filter(|&line| line > 0 || kind == OMISSION)
            .with_context(|| format!("{}: {line:?} is not a line number", table.display()))?;
        all.entry(project).or_default().push(Bug { commit, path, line, kind });
    }
    Ok(all)
}

pub fn listed_commits(table: &Path) -> Result<FxHashMap<String, Vec<Id>>> {
    let mut all = FxHashMap::<_, Vec<_>>::default();
    read_table(table, COMMIT_COLUMNS)?
        .into_iter()
        .for_each(|[project, commit]| all.entry(project).or_default().push(commit));
    Ok(all)
}
