//! The detector's candidates on real fixes, planted slips and ordinary commits, labelled for the ranker.

use anyhow::Result;
use bstr::{BStr, ByteSlice};
use rayon::prelude::*;

use super::cases::{Case, locate};
use super::corpus::{FILE_LIMIT, is_own_code};
use super::mine::{Bug, OMISSION, tokens};
use super::plant::plant;
use super::projects::Project;
use crate::c::{self, Source};
use crate::check::changed_lines;
use crate::detect::{Candidate, gather};
use crate::git::{Comparison, Id, Repository};
use crate::model::{Model, Text, Window};

/// A large commit gives only this many windows, so that it does not outweigh the small ones.
const WINDOWS: usize = 4;

#[derive(Clone, Copy, PartialEq)]
pub enum Origin {
    Fix,
    Planted,
    Ordinary,
}

/// The candidates of one bug's line or of one ordinary commit, each with whether it is the author's repair.
pub struct Group<T> {
    pub origin: Origin,
    pub rows: Vec<(T, bool)>,
}

/// What to keep of a candidate in the file at a path.
pub type Describe<'a, T> = &'a (dyn Fn(&Source, &BStr, &Candidate) -> T + Sync);

pub struct Sample<'a> {
    pub project: &'a Project,
    pub bugs: Vec<Bug>,
    pub commits: Vec<Id>,
    pub planted: usize,
}

impl Sample<'_> {
    /// For training, whole windows around an ordinary change count as correct code. For setting thresholds, its new
    /// lines count and nothing else, as in a check.
    pub fn gather<T: Send>(
        self,
        model: &Model,
        for_training: bool,
        seed: u64,
        describe: Describe<T>,
    ) -> Result<Vec<Group<T>>> {
        let repository = Repository::open(&self.project.path)?;
        let slips = locate(&repository, self.bugs.into_iter().filter(|bug| bug.kind != OMISSION).collect())?;
        // Mirrors lack their largest files, and a case without its file teaches nothing.
        let fixes = slips
            .par_iter()
            .filter_map(|slip| slip.load(&repository).ok())
            .filter(|case| !for_training || is_within_reach(case))
            .map(|case| of_case(model, &case, Origin::Fix, describe));
        let mut groups: Vec<_> = fixes.collect();
        groups.par_extend(
            plant(self.project, self.planted, seed)?
                .par_iter()
                .map(|case| of_case(model, case, Origin::Planted, describe)),
        );
        groups.par_extend(
            self.commits
                .par_iter()
                .filter_map(|commit| of_commit(model, &repository, commit, for_training, describe).ok()),
        );
        Ok(groups)
    }
}

/// Whether the fix uses only names that the file had. No candidate can be any other fix, so reading it teaches nothing.
fn is_within_reach(case: &Case) -> bool {
    let line = case.fixed.lines().nth(case.bug.line - 1).unwrap_or_default();
    tokens(line).iter().all(|(kind, word)| {
        !matches!(kind, c::Kind::Name | c::Kind::Number) || word.len() <= 2 || case.buggy.contains_str(word)
    })
}

fn of_case<T: Send>(model: &Model, case: &Case, origin: Origin, describe: Describe<T>) -> Group<T> {
    let source = Source::new(&case.buggy);
    let (text, line) = (Text::new(&source, &model.vocabulary), case.bug.line);
    let label = |candidates: Vec<Candidate>| {
        let own = candidates.into_iter().filter(|candidate| source.line(candidate.place().start) == line);
        own.map(|candidate| {
            (
                describe(&source, case.bug.path.as_str().into(), &candidate),
                case.is_repaired_by(&candidate.proposal.edit),
            )
        })
        .collect()
    };
    Group { origin, rows: gather(model, &text, &[source.tokens_on(line..line + 1)], label) }
}

fn of_commit<T: Send>(
    model: &Model,
    repository: &Repository,
    commit: &str,
    for_training: bool,
    describe: Describe<T>,
) -> Result<Group<T>> {
    let mut files = repository.changes(&Comparison::of(commit))?;
    if for_training {
        files.retain(|file| is_own_code(&file.path));
        files.truncate(2);
    }
    let mut rows = Vec::new();
    for changed in changed_lines(repository, &files)?.into_iter().filter(|changed| !changed.lines.new.is_empty()) {
        let Some(bytes) = changed.bytes.as_ref().filter(|bytes| bytes.len() as u64 <= FILE_LIMIT) else { continue };
        let source = Source::new(bytes);
        if c::foreign(&source).is_some() {
            continue;
        }
        let mut runs: Vec<_> = changed.lines.new.iter().map(|run| source.tokens_on(run.clone())).collect();
        if for_training {
            runs =
                runs.into_iter().flat_map(|run| Window::covering(&source, run)).map(|window| window.judged).collect();
            runs.dedup();
            runs.truncate(WINDOWS);
        }
        let label = |candidates: Vec<Candidate>| {
            let is_wanted =
                |candidate: &Candidate| for_training || changed.lines.contains(source.line(candidate.place().start));
            let row = |candidate: Candidate| (describe(&source, changed.file.path.as_ref(), &candidate), false);
            candidates.into_iter().filter(is_wanted).map(row).collect()
        };
        rows.extend(gather(model, &Text::new(&source, &model.vocabulary), &runs, label));
    }
    Ok(Group { origin: Origin::Ordinary, rows })
}
