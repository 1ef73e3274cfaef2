//! The user's own build, test or analyzer, run on patches that stand in the work tree only while it runs.

use std::ffi::OsStr;
use std::io::{Read, Seek, SeekFrom, Write};
use std::path::Path;
use std::process::{Child, Command, Stdio};

use anyhow::{Context, Result, ensure};
use bstr::ByteSlice;
use tempfile::NamedTempFile;

use crate::apply::WorkingCopy;
use crate::c::Edit;
use crate::finding::Flagged;

/// Copies each backup over its file if its input ends with no line, which is what it sees if we are killed.
const GUARD: &str = r#"read -r _ || while [ $# -gt 0 ]; do cat "$1" >"$2" && rm "$1"; shift 2; done"#;
/// How much of the end of the command's output is read.
const TAIL: u64 = 400;

/// An edit of a file.
#[derive(Clone, Copy)]
pub struct Trial<'a> {
    pub path: &'a Path,
    pub file: &'a Flagged,
    pub edit: &'a Edit,
}

pub struct Verifier<'a> {
    command: &'a str,
    /// The last line that the command printed when it last failed.
    pub complaint: String,
}

impl<'a> Verifier<'a> {
    pub fn new(command: &'a str) -> Self {
        Self { command, complaint: String::new() }
    }

    /// Whether the command passes with some edits made together. They are in the order of their files and places.
    pub fn passes(&mut self, trials: &[Trial]) -> Result<bool> {
        let mut files = Vec::new();
        for own in trials.chunk_by(|a, b| a.path == b.path) {
            let (Trial { path, file, .. }, mut backup) = (own[0], NamedTempFile::new()?);
            let copy = WorkingCopy::open(file.path.as_ref(), path, None)?;
            ensure!(copy.bytes == file.bytes, "{} has just changed; run this again", file.path);
            backup.write_all(&file.bytes).context("cannot keep a copy of a file")?;
            files.push((own, copy, backup));
        }
        let mut guard = guard(files.iter().flat_map(|(own, _, backup)| [backup.path(), own[0].path]))?;
        let written = files.iter_mut().try_for_each(|(own, copy, _)| {
            copy.replace(Edit::apply(&copy.bytes, 0..copy.bytes.len(), own.iter().map(|trial| trial.edit))).map(drop)
        });
        let passed = written.and_then(|()| self.run());
        let restored: Vec<_> =
            files.into_iter().map(|(own, copy, backup)| restore(own[0].file, copy, backup)).collect();
        guard.stdin.take().map(|mut input| input.write_all(b"\n")).transpose()?;
        guard.wait()?;
        restored.into_iter().collect::<Result<()>>().and(passed)
    }

    /// Which of some edits to keep. The command passes with those, unless there are none.
    pub fn choose(&mut self, trials: &[Trial]) -> Result<Vec<bool>> {
        let mut passes = |kept: &[bool]| {
            let chosen = trials.iter().zip(kept).filter(|(_, is_kept)| **is_kept);
            self.passes(&chosen.map(|(trial, _)| *trial).collect::<Vec<_>>())
        };
        let (count, mut kept) = (trials.len(), vec![true; trials.len()]);
        if count == 0 || passes(&kept)? {
            return Ok(kept);
        }
        kept.fill(false);
        for index in (0..count).filter(|_| count > 1) {
            kept[index] = true;
            kept[index] = passes(&kept)?;
        }
        // Those before the first that passed may have failed only for want of it.
        for index in 0..kept.iter().position(|is_kept| *is_kept).unwrap_or(0) {
            kept[index] = true;
            kept[index] = passes(&kept)?;
        }
        // An analyzer passes only when all its warnings have gone.
        if count > 2 && !kept.contains(&true) {
            for index in 0..count {
                let others: Vec<_> = (0..count).map(|other| other != index).collect();
                if passes(&others)? {
                    return Ok(others);
                }
            }
        }
        Ok(kept)
    }

    fn run(&mut self) -> Result<bool> {
        let (mut output, mut tail) = (tempfile::tempfile()?, Vec::new());
        let mut shell = Command::new("sh");
        shell.args(["-c", self.command]).stdin(Stdio::null()).stdout(output.try_clone()?).stderr(output.try_clone()?);
        let status = shell.status().context("cannot run sh")?;
        if !status.success() {
            output.seek(SeekFrom::Start(output.metadata()?.len().saturating_sub(TAIL)))?;
            output.take(TAIL).read_to_end(&mut tail)?;
            let last = tail.trim().lines().next_back().map(|line| line.to_str_lossy().into_owned());
            self.complaint = last.unwrap_or(status.to_string());
        }
        ensure!(!matches!(status.code(), Some(126 | 127)), "cannot run the command of --verify: {}", self.complaint);
        Ok(status.success())
    }
}

fn guard(paths: impl Iterator<Item: AsRef<OsStr>>) -> Result<Child> {
    let mut shell = Command::new("sh");
    shell.args(["-c", GUARD, "sh"]).args(paths).stdin(Stdio::piped()).stdout(Stdio::null()).stderr(Stdio::null());
    // Ctrl-C must not reach it.
    #[cfg(unix)]
    std::os::unix::process::CommandExt::process_group(&mut shell, 0);
    shell.spawn().context("cannot run sh")
}

/// A file that someone has saved in the meantime is left as it is, and its backup is kept.
fn restore(file: &Flagged, mut copy: WorkingCopy, backup: NamedTempFile) -> Result<()> {
    if copy.bytes == file.bytes || copy.replace(file.bytes.clone()).is_ok() {
        return Ok(());
    }
    let (_, kept) = backup.keep()?;
    anyhow::bail!(
        "{} changed while a patch was being tried in it; its earlier text is in {}",
        file.path,
        kept.display()
    )
}
