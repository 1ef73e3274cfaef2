//! Fixes as the transformer learns from them: an excerpt with its suspect lines, and the author's splices.

use std::hash::BuildHasher;
use std::path::Path;
use std::sync::LazyLock;

use anyhow::{Context, Result, ensure};
use bstr::{BStr, ByteSlice};
use rayon::prelude::*;
use regex::Regex;
use rustc_hash::{FxBuildHasher, FxHashMap};
use serde::{Deserialize, Serialize};

use super::corpus::{FILE_LIMIT, HeldOut, is_own_code};
use super::mine::{is_chore, says_fix};
use super::projects::Project;
use crate::c::{self, Edit, Source, Splice, Tokens};
use crate::git::Repository;
use crate::model::transformer::STEPS;
use crate::project::Cache;
use crate::repair::excerpt::{CODE, EXTRAS, Excerpt, NAMES, SORTS};
use crate::repair::headers::Headers;
use crate::repair::weakness;
use crate::trees;

/// A commit that does more than this is more than a fix.
const FILES: usize = 3;
const LINES: usize = 40;
const FUNCTIONS: usize = 4;
/// How many commits in a row are read with the same headers.
const ERA: usize = 400;

#[derive(Clone, Serialize, Deserialize)]
pub struct Fix {
    pub project: String,
    pub excerpt: Excerpt,
    pub splices: Vec<Splice>,
}

/// A function before and after its fix, as data sets give it.
#[derive(Deserialize)]
pub struct Pair {
    project: String,
    cwe: Option<u32>,
    before: String,
    after: String,
    /// The suspect lines of `before`.
    lines: Vec<usize>,
}

static PRECAUTIONS: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"(?i)\b(avoid|prevent|check|ensure|guard|reject|don'?t|do not)\b").expect("a valid pattern")
});

/// The fixes in the latest `limit` commits that say they fix or guard against something, one for each function.
pub fn mine(project: &Project, limit: usize, held_out: &HeldOut) -> Result<Vec<Fix>> {
    let repository = Repository::open(&project.path)?;
    let commits = repository.commits(&project.revision, limit.saturating_mul(12))?;
    let mut wanted: Vec<_> = commits
        .iter()
        .filter(|commit| !is_chore(&commit.subject) && !held_out.contains(&commit.id))
        .map(|commit| (commit, weakness::named(&commit.subject)))
        .filter(|(commit, cwe)| cwe.is_some() || says_fix(&commit.subject) || PRECAUTIONS.is_match(&commit.subject))
        .map(|(commit, cwe)| (&*commit.id, cwe))
        .collect();
    // Fixes of weaknesses are scarce, so they are taken however old they are.
    let mut plain = 0;
    wanted.retain(|(_, cwe)| cwe.is_some() || (plain += 1, plain <= limit).1);
    let cwes: FxHashMap<_, _> = wanted.iter().copied().collect();
    let mut touched = repository.touched(&wanted.iter().map(|fix| fix.0).collect::<Vec<_>>())?;
    touched.retain(|(_, files)| files.len() <= FILES);
    let (mut found, cache) = (Vec::new(), Cache::default());
    for era in touched.chunks(ERA) {
        // The headers are from before all of these commits, so they cannot give the fixes away.
        let mut listed = trees::listing(&repository, Some(&format!("{}^", era[era.len() - 1].0))).unwrap_or_default();
        listed.retain(|(path, _)| path.ends_with(b".h"));
        let tree = trees::of_blobs(&repository, listed, "".into(), &cache);
        let headers = Headers::new(&tree);
        let mut changes: Vec<_> = era.iter().flat_map(|(id, files)| files.iter().map(move |file| (id, file))).collect();
        // Git stores the versions of a file as differences from each other.
        changes.sort_by_key(|(_, file)| &file.path);
        for (commit, file) in changes.into_iter().filter(|(_, file)| is_own_code(&file.path)) {
            let read = |blob: &Option<String>| repository.read(blob.as_ref()?, FILE_LIMIT).ok()?;
            let Some((old, new)) = read(&file.old).zip(read(&file.new)) else { continue };
            let mut random = fastrand::Rng::with_seed(FxBuildHasher.hash_one(commit));
            let fixes = in_file(&old, &new, file.path.as_ref(), &headers, held_out, &mut random);
            for (excerpt, splices) in fixes.unwrap_or_default() {
                let excerpt = Excerpt { cwe: cwes[&**commit], ..excerpt };
                found.push(Fix { project: project.name.clone(), excerpt, splices });
            }
        }
    }
    Ok(found)
}

/// For each function that was changed, its excerpt and its splices.
fn in_file(
    old: &[u8],
    new: &[u8],
    path: &BStr,
    headers: &Headers,
    held_out: &HeldOut,
    random: &mut fastrand::Rng,
) -> Option<Vec<(Excerpt, Vec<Splice>)>> {
    let Edit { span, text } = Edit::between(old, new);
    let mut lines = FxHashMap::<&[u8], isize>::with_capacity_and_hasher(text.len() / 32, FxBuildHasher);
    for (bytes, step) in [(&old[span.clone()], 1), (&text, -1)] {
        bytes.lines().for_each(|line| *lines.entry(line.trim()).or_default() += step);
    }
    if lines.values().map(|count| count.unsigned_abs()).sum::<usize>() > LINES {
        return None;
    }
    let source = Source::new(old);
    let tokens = Some(source.tokens()).filter(|tokens| !tokens.is_empty() && c::foreign(&source).is_none())?;
    // Only the functions from the first changed byte to the last are read again.
    let near = source.tokens_on(source.line_of_byte(span.start)..source.line_of_byte(span.end) + 1);
    let changed =
        source.segment((near.start - 1).max(tokens.start)).start..source.segment(near.end.min(tokens.end - 1)).end;
    let first = source.span(changed.start - 1).end;
    let after = Source::new(new.get(first..new.len().checked_sub(old.len() - source.span(changed.end).start)?)?);
    let splices = source.splices(changed, &after);
    let groups: Vec<_> = splices.chunk_by(|a, b| source.segment(a.at.start) == source.segment(b.at.start)).collect();
    let fix = |splices: &&[Splice]| {
        let at = Some(splices[0].at.start).filter(|at| tokens.contains(at) && !held_out.covers(&source, *at))?;
        // Data sets give a function without its file, and so do some of these.
        let (within, is_alone) = if random.u8(..8) == 0 { (source.segment(at), true) } else { (tokens.clone(), false) };
        let excerpt = Excerpt::around(&source, &marks(&source, splices, random), within, CODE);
        let splices = inward(&excerpt, splices)?;
        let excerpt = if is_alone { excerpt } else { excerpt.with_names(&source).with_headers(&source, path, headers) };
        Some((excerpt, splices))
    };
    (groups.len() <= FUNCTIONS).then(|| groups.iter().filter_map(fix).collect())
}

/// The lines that a user would point at. Added code is pointed at from the line before it, or at times the line after.
fn marks(source: &Source, splices: &[Splice], random: &mut fastrand::Rng) -> Vec<Tokens> {
    let (from_after, first_only) = (random.u8(..4) == 0, random.bool());
    let lines = |Splice { at, .. }: &Splice| match at.is_empty() {
        true if from_after || at.start == c::PAD => vec![source.line(at.start)],
        true => vec![source.line(at.start - 1)],
        false => at.clone().map(|at| source.line(at)).collect(),
    };
    let mut lines: Vec<_> = splices.iter().flat_map(lines).collect();
    lines.dedup();
    if first_only && lines[lines.len() - 1] < lines[0] + 4 {
        lines.truncate(1);
    }
    lines.into_iter().map(|line| source.tokens_on(line..line + 1)).collect()
}

/// Its end aside.
fn steps(splices: &[Splice]) -> usize {
    splices.iter().map(|splice| 2 + splice.words.len()).sum()
}

/// The splices within an excerpt, if it shows them all and they are short enough to write.
fn inward(excerpt: &Excerpt, splices: &[Splice]) -> Option<Vec<Splice>> {
    let inner = splices.iter().map(|splice| excerpt.inward(splice));
    inner.collect::<Option<_>>().filter(|_| (1..STEPS).contains(&steps(splices)) && !excerpt.marks.is_empty())
}

impl Pair {
    pub fn fix(&self) -> Option<Fix> {
        let source = Source::new(self.before.as_bytes());
        let marks = self.lines.iter().map(|&line| source.tokens_at_or_before(line)).collect::<Option<Vec<_>>>()?;
        let excerpt =
            Excerpt::around(&source, marks.first().map(|_| &marks)?, source.tokens(), CODE).with_names(&source);
        let splices = inward(&excerpt, &source.splices(source.tokens(), &Source::new(self.after.as_bytes())))?;
        let excerpt = Excerpt { cwe: self.cwe, ..excerpt };
        Some(Fix { project: self.project.clone(), excerpt, splices })
    }
}

impl Fix {
    /// The same for a fix that was picked onto another branch, or made in another project's copy of the code.
    pub fn key(&self) -> u64 {
        let words = &self.excerpt.words;
        let around = |at: &Tokens| &words[at.start.saturating_sub(8)..words.len().min(at.end + 8)];
        FxBuildHasher
            .hash_one(self.splices.iter().map(|splice| (around(&splice.at), &splice.words)).collect::<Vec<_>>())
    }
}

/// A fix as its line of JSON, which takes a fifth of the memory.
pub struct Stored {
    line: Box<[u8]>,
    pub project: String,
    pub has_weakness: bool,
    pub steps: usize,
    /// The words that it writes and cannot copy.
    pub needs: Vec<String>,
}

impl Stored {
    fn new(line: &[u8]) -> Result<Self> {
        let Fix { project, excerpt, splices, .. } = serde_json::from_slice(line)?;
        let is_inside = |run: &Tokens| run.start <= run.end && run.end <= excerpt.words.len();
        let is_sound = excerpt.words.len() <= CODE
            && excerpt.names.len() <= NAMES
            && excerpt.extras.len() <= EXTRAS
            && excerpt.names.iter().chain(&excerpt.extras).all(|name| name.starts_with(SORTS))
            && excerpt.marks.is_sorted_by_key(|mark| mark.end)
            && excerpt.marks.first().is_some_and(|mark| !mark.is_empty())
            && excerpt.marks.iter().chain(splices.iter().map(|splice| &splice.at)).all(is_inside)
            && steps(&splices) < STEPS;
        ensure!(is_sound, "the fix is damaged");
        let is_shown = |word: &String| excerpt.spellings().any(|shown| shown == word);
        let mut needs: Vec<_> =
            splices.iter().flat_map(|splice| &splice.words).filter(|w| !is_shown(w)).cloned().collect();
        needs.sort_unstable();
        needs.dedup();
        Ok(Self { line: line.into(), project, has_weakness: excerpt.cwe.is_some(), steps: steps(&splices) + 1, needs })
    }

    pub fn fix(&self) -> Result<Fix> {
        Ok(serde_json::from_slice(&self.line)?)
    }
}

/// A file that `mine --edits` printed.
pub fn read_fixes(path: &Path) -> Result<Vec<Stored>> {
    read_lines(path, Stored::new)
}

/// A file with one JSON value on each line.
pub fn read_lines<T: Send>(path: &Path, read: impl Fn(&[u8]) -> Result<T> + Sync) -> Result<Vec<T>> {
    let bytes = std::fs::read(path).with_context(|| format!("cannot read {}", path.display()))?;
    let lines: Vec<_> = bytes.strip_prefix(b"\xEF\xBB\xBF").unwrap_or(&bytes).lines().collect();
    let parse =
        |(index, line): (usize, &&[u8])| read(line).with_context(|| format!("{}:{}", path.display(), index + 1));
    lines.par_iter().enumerate().filter(|(_, line)| !line.trim().is_empty()).map(parse).collect()
}
