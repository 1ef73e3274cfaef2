//! Commits, the files that they touch and the lines that they change.

use anyhow::Result;
use bstr::ByteSlice;

use super::changes::{C_FILES, FileChange, parse_raw};
use super::{Id, Repository, output};

pub struct Commit {
    pub id: Id,
    pub subject: String,
}

/// Lines that a commit replaced in one file.
#[derive(Default)]
pub struct Hunk {
    pub path: String,
    /// The first line removed or, if there is none, the line after which lines were added.
    pub line: usize,
    pub removed: Vec<Vec<u8>>,
    pub added: Vec<Vec<u8>>,
}

impl Repository {
    /// The commits that have exactly one parent, newest first.
    pub fn commits(&self, revision: &str, limit: usize) -> Result<Vec<Commit>> {
        let (head, limit) = (self.resolve(revision)?, format!("--max-count={limit}"));
        let log = self.run([
            "rev-list",
            "--min-parents=1",
            "--max-parents=1",
            "--no-commit-header",
            "--format=%H %s",
            &limit,
            &head,
        ])?;
        let commit =
            |line: &str| line.split_once(' ').map(|(id, subject)| Commit { id: id.into(), subject: subject.into() });
        Ok(log.to_str_lossy().lines().filter_map(commit).collect())
    }

    fn diff_each(&self, commits: &[&str], options: &[&str]) -> Result<Vec<u8>> {
        if commits.is_empty() {
            return Ok(Vec::new());
        }
        let arguments = ["diff-tree", "--stdin", "-r"].iter().chain(options).chain(&C_FILES);
        output(&mut self.command(arguments), (commits.join("\n") + "\n").as_bytes())
    }

    /// The C files that each commit touches. Commits that touch none are left out.
    pub fn touched(&self, commits: &[&str]) -> Result<Vec<(Id, Vec<FileChange>)>> {
        let listing = self.diff_each(commits, &["--raw", "-z", "--no-abbrev"])?;
        let (mut fields, mut all) = (listing.split_str("\0").peekable(), Vec::new());
        while let Some(commit) = fields.next().filter(|commit| !commit.is_empty()) {
            let next = || fields.peek()?.starts_with(b":").then(|| parse_raw(&mut fields))?;
            all.push((commit.to_str_lossy().into(), std::iter::from_fn(next).collect()));
        }
        Ok(all)
    }

    /// What each commit changes in C files that it neither adds nor deletes.
    pub fn hunks(&self, commits: &[&str]) -> Result<Vec<(Id, Vec<Hunk>)>> {
        let patch = self.diff_each(commits, &["-p", "-U0", "--diff-filter=M", "--src-prefix=a/", "--dst-prefix=b/"])?;
        let mut all: Vec<(Id, Vec<Hunk>)> = Vec::new();
        let (mut path, mut in_hunk) = (String::new(), false);
        for line in patch.lines() {
            if line.len() >= 40 && line.iter().all(u8::is_ascii_hexdigit) {
                all.push((line.to_str_lossy().into(), Vec::new()));
            }
            let Some((_, hunks)) = all.last_mut() else { continue };
            match (line, hunks.last_mut()) {
                ([b'-', text @ ..], Some(hunk)) if in_hunk => hunk.removed.push(text.into()),
                ([b'+', text @ ..], Some(hunk)) if in_hunk => hunk.added.push(text.into()),
                ([b'+', b'+', b'+', b' ', b'b', b'/', name @ ..], _) => path = name.trim_end().to_str_lossy().into(),
                ([b'@', b'@', b' ', b'-', range @ ..], _) if !path.is_empty() => {
                    let line =
                        range.iter().take_while(|b| b.is_ascii_digit()).fold(0, |n, b| n * 10 + usize::from(b - b'0'));
                    hunks.push(Hunk { path: path.clone(), line, ..Hunk::default() });
                    in_hunk = true;
                }
                ([b'd', b'i', b'f', b'f', ..], _) => (path, in_hunk) = (String::new(), false),
                _ => {}
            }
        }
        Ok(all)
    }

    /// The blobs that names such as `COMMIT:PATH` stand for, in one call.
    pub fn blobs(&self, names: &[String]) -> Result<Vec<Option<Id>>> {
        let input: String = names.iter().map(|name| format!("{name}\n")).collect();
        let answer = output(&mut self.command(["cat-file", "--batch-check=%(objectname)"]), input.as_bytes())?;
        Ok(answer.to_str_lossy().lines().map(|line| (!line.contains(' ')).then(|| line.to_owned())).collect())
    }
}
