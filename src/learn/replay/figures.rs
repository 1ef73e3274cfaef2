//! A replay's counts.

use std::collections::BTreeMap;

use serde::Serialize;

use super::{BugResult, Mark, OMISSION, Replay};
use crate::finding::{Level, Proposer};

#[derive(Default, Serialize)]
pub struct Recall {
    pub total: usize,
    pub caught: usize,
    pub blocked: usize,
    /// Of those caught.
    pub exact: usize,
    /// Of those caught, the ones that no contradiction would have reported.
    pub by_bilstm: usize,
}

#[derive(Default, Serialize)]
pub struct Figures {
    pub slips: Recall,
    pub omissions: Recall,
    pub planted: Recall,
    pub slips_by_kind: BTreeMap<String, Recall>,
    pub planted_by_kind: BTreeMap<String, Recall>,
    pub commits: usize,
    pub alarmed: usize,
    pub blocked: usize,
    pub alarmed_by_contradictions: usize,
    pub alarmed_by_templates: usize,
    /// The share of commits alarmed and the share of real slips caught, as the threshold falls.
    pub curve: Vec<(f64, f64)>,
}

fn level(mark: &Option<Mark>) -> Option<Level> {
    mark.as_ref()?.level
}

impl BugResult {
    /// The level of its finding, if that goes away with the author's fix.
    pub fn caught(&self) -> Option<Level> {
        level(&self.mark).filter(|_| level(&self.after_fix).is_none())
    }

    pub fn is_real_slip(&self) -> bool {
        !self.is_planted && self.kind != OMISSION
    }
}

impl Recall {
    fn add(&mut self, bug: &BugResult) {
        self.total += 1;
        if let (Some(level), Some(mark)) = (bug.caught(), &bug.mark) {
            self.caught += 1;
            self.blocked += usize::from(level == Level::Block);
            self.exact += usize::from(bug.is_exact);
            self.by_bilstm += usize::from(mark.proposer == Proposer::Bilstm);
        }
    }
}

impl Figures {
    pub fn of(replay: &Replay) -> Self {
        let mut figures = Self { commits: replay.commits.len(), ..Self::default() };
        for bug in &replay.bugs {
            let (all, by_kind) = match () {
                () if bug.is_planted => (&mut figures.planted, Some(&mut figures.planted_by_kind)),
                () if bug.is_real_slip() => (&mut figures.slips, Some(&mut figures.slips_by_kind)),
                () => (&mut figures.omissions, None),
            };
            all.add(bug);
            by_kind.into_iter().for_each(|by_kind| by_kind.entry(bug.kind.clone()).or_default().add(bug));
        }
        let count =
            |holds: fn(&Mark) -> bool| replay.commits.iter().filter(|commit| commit.marks.iter().any(holds)).count();
        figures.alarmed = count(|mark| mark.level.is_some());
        figures.blocked = count(|mark| mark.level == Some(Level::Block));
        figures.alarmed_by_contradictions =
            count(|mark| mark.level.is_some() && mark.proposer == Proposer::Contradiction);
        figures.alarmed_by_templates = count(|mark| mark.level.is_some() && mark.proposer == Proposer::Template);

        let mut scores: Vec<_> = replay.commits.iter().filter_map(|commit| Some(commit.marks.first()?.score)).collect();
        scores.sort_by(|a, b| b.total_cmp(a));
        scores.truncate(figures.commits.div_ceil(10));
        let point = |threshold: f32| {
            let reaches = |mark: &Option<Mark>| mark.as_ref().is_some_and(|mark| mark.score >= threshold);
            let caught = replay
                .bugs
                .iter()
                .filter(|bug| bug.is_real_slip() && reaches(&bug.mark) && !reaches(&bug.after_fix))
                .count();
            (
                scores.partition_point(|&score| score >= threshold) as f64 / figures.commits as f64,
                caught as f64 / figures.slips.total.max(1) as f64,
            )
        };
        let mut curve: Vec<_> =
            scores.iter().step_by(scores.len().div_ceil(100).max(1)).map(|&score| point(score)).collect();
        curve.dedup();
        Self { curve, ..figures }
    }
}

pub fn percent(part: usize, whole: usize) -> String {
    if whole == 0 { "-".into() } else { format!("{:.1}%", 100.0 * part as f64 / whole as f64) }
}
