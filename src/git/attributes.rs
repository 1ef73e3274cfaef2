//! What `.gitattributes` calls generated.

use anyhow::Result;
use bstr::{BStr, BString, ByteSlice};
use rustc_hash::FxHashSet;

use super::{Repository, output};

#[derive(Clone, Copy)]
pub enum Revision<'a> {
    WorkTree,
    Index,
    Commit(&'a str),
}

impl Repository {
    /// Those of `paths` that are `linguist-generated` in a revision.
    pub fn generated(&self, revision: Revision, paths: &[&BStr]) -> Result<FxHashSet<BString>> {
        if paths.is_empty() {
            return Ok(FxHashSet::default());
        }
        let input: Vec<u8> = paths.iter().flat_map(|path| [&self.argument(path)[..], b"\0"].concat()).collect();
        let command = |source: &[&str]| {
            self.command(["check-attr", "-z", "--stdin"].iter().chain(source).chain(&["linguist-generated"]))
        };
        let answer = match revision {
            Revision::WorkTree => output(&mut command(&[]), &input)?,
            Revision::Index => output(&mut command(&["--cached"]), &input)?,
            // Before 2.40 git has no `--source`, and a commit's attributes can only be read from an index.
            Revision::Commit(commit) => output(&mut command(&["--source", commit]), &input).or_else(|_| {
                let folder = tempfile::tempdir()?;
                let index = folder.path().join("index");
                output(self.command(["read-tree", commit]).env("GIT_INDEX_FILE", &index), &[])?;
                output(command(&["--cached"]).env("GIT_INDEX_FILE", &index), &input)
            })?,
        };
        let values = answer.split_str("\0").skip(2).step_by(3);
        Ok(paths
            .iter()
            .zip(values)
            .filter(|(_, value)| matches!(*value, b"set" | b"true"))
            .map(|(&path, _)| path.into())
            .collect())
    }
}
