//! From lines of C to findings: the rules' flaws, and the BiLSTM's guesses with their evidence and their ranker.

mod candidates;
mod control;
mod evidence;
pub mod exercise;
mod flaws;
mod offers;
mod policy;
mod proposals;
mod reason;
mod second;
mod silence;
mod unit;
mod usage;
mod validity;

use std::borrow::Cow;
use std::collections::{BTreeMap, BTreeSet};

use anyhow::{Context, Result};
use rayon::prelude::*;

use candidates::gather_all;
pub use candidates::{Candidate, gather};
pub use evidence::{Evidence, FEATURES};
pub use offers::Offer;
pub use policy::{Override, Policy, Setting};
pub use second::score;
pub use silence::{FINGERPRINT_LENGTH, fingerprinted, is_fingerprint};
pub use unit::Unit;
pub use validity::{can_replace, is_editable, is_removable, is_value};

pub use crate::c::spelling::renaming;
use crate::c::{Source, Tokens};
use crate::change::Lines;
use crate::finding::{Finding, Level, Proposer};
use crate::model::{Forest, Model, Ranker, Text, chance};
pub use crate::rules::{Kind, describe_kind, kind_names};

/// How far under the threshold a quiet finding may score.
const QUIET_RANGE: f32 = 3.0;

/// The most findings on one line. Each one's patch repeats the line, however long it is.
const PER_LINE: usize = 8;

pub struct Detector<'a> {
    model: &'a Model,
    pub policy: &'a Policy,
    forest: Cow<'a, Forest>,
}

impl<'a> Detector<'a> {
    pub fn new(model: &'a Model, policy: &'a Policy) -> Result<Self> {
        Ok(Self { model, policy, forest: current_forest(&model.ranker)? })
    }

    /// The findings on some lines, in the order of their edits, which do not overlap.
    pub fn findings(&self, source: &Source, lines: &Lines, unit: &Unit) -> Result<Vec<Finding>> {
        let mut findings = match &self.model.judge {
            Some(judge) => self.in_exercise(exercise::grade(self.model, judge, source)?.findings, lines),
            None => apart(self.in_project(source, lines, unit)),
        };
        silence::mark(unit.path, source, &self.policy.ignored, &mut findings);
        Ok(findings.into_iter().map(|(_, finding)| finding).collect())
    }

    fn in_exercise(&self, findings: Vec<(usize, Finding)>, lines: &Lines) -> Vec<(usize, Finding)> {
        let leveled = |(at, finding): (usize, Finding)| {
            let reaches = |own: Option<f32>, default: bool| own.map_or(default, |own| finding.confidence >= own);
            let level = match reaches(self.policy.block, finding.level == Level::Block) {
                true => Level::Block,
                false => reaches(self.policy.comment, true).then_some(Level::Comment)?,
            };
            let is_wanted = lines.contains(finding.line) || lines.is_beside_cut(finding.line);
            is_wanted.then_some((at, Finding { level: self.policy.overrule(finding.kind, level)?, ..finding }))
        };
        findings.into_iter().filter_map(leveled).collect()
    }

    fn in_project(&self, source: &Source, lines: &Lines, unit: &Unit) -> Vec<(usize, Finding)> {
        let runs: Vec<Tokens> = lines.new.iter().map(|run| source.tokens_on(run.clone())).collect();
        let text = Text::new(source, &self.model.vocabulary);
        let rank = |mut all: Vec<Candidate>| {
            all.retain(|candidate| lines.contains(source.line(candidate.place().start)));
            all.into_iter().filter_map(|candidate| self.guess(&text, unit, candidate)).collect()
        };
        let (mut found, flaws) =
            rayon::join(|| gather(self.model, &text, &runs, rank), || self.flaws(&text, lines, unit));
        // A slip makes the right code beside it look wrong too.
        let flawed: BTreeSet<_> = flaws.iter().map(|own| source.line_of_byte(own.flaw.at.start as usize)).collect();
        let is_echo =
            |line: usize| flawed.range(line.saturating_sub(flaws::ECHO)..=line + flaws::ECHO).next().is_some();
        found.retain(|(_, guess)| !is_echo(guess.line));
        let mut found: Vec<_> = found
            .into_par_iter()
            .filter(|(_, guess)| guess.level == Level::Quiet || is_harmless(source, unit, guess))
            .collect();
        let wanted = flaws.into_iter().filter(|own| flaws::is_wanted(source, lines, &own.flaw));
        found.extend(wanted.filter_map(|own| self.of_flaw(source, lines, unit, own)));
        found
    }

    /// The level that a score reaches under the project's policy, and its confidence.
    fn level(&self, kind: Kind, score: f32) -> Option<(Level, f32)> {
        let thresholds = self.model.ranker.thresholds;
        let confidence = chance(thresholds.slope * score + thresholds.intercept);
        let reaches = |own: Option<f32>, default: f32| own.map_or(score >= default, |own| confidence >= own);
        let level =
            match (reaches(self.policy.block, thresholds.block), reaches(self.policy.comment, thresholds.comment)) {
                (true, _) => Level::Block,
                (_, true) => Level::Comment,
                _ if self.policy.keep_quiet && score >= thresholds.comment - QUIET_RANGE => Level::Quiet,
                _ => return None,
            };
        Some((self.policy.overrule(kind.name(), level)?, confidence))
    }

    fn guess(&self, text: &Text, unit: &Unit, candidate: Candidate) -> Option<(usize, Finding)> {
        let (kind, score) =
            (candidate.proposal.kind, score(self.model, &self.forest, text.source, unit.path, &candidate));
        let ((level, confidence), place) = (self.level(kind, score)?, candidate.place());
        let message = reason::explain(&evidence::Facts::gather(text, &candidate.proposal));
        let finding =
            Finding::new(text.source, place.clone(), kind.name(), Proposer::Bilstm, message, [candidate.proposal.edit]);
        Some((place.start, Finding { level, cwe: kind.cwe(), score, confidence, ..finding }))
    }
}

/// Whether a guess's patch still type-checks, and draws no rule's finding.
fn is_harmless(source: &Source, unit: &Unit, guess: &Finding) -> bool {
    /// In a longer function the check would cost more than the guess.
    const LIMIT: usize = 64 << 10;
    let reviewer = unit.reviewer(source);
    let function =
        unit.functions_on(source, &Lines::only(guess.line..guess.line + 1)).pop().filter(|item| item.len() <= LIMIT);
    function.zip(guess.patch()).is_none_or(|(item, edit)| {
        let before = reviewer.read(item.clone());
        !before.is_parsed() || reviewer.check(&item, &before, edit).is_some()
    })
}

/// A ranker's trees, with its evidence numbered as in [`FEATURES`]. A model names its evidence, so that it still works
/// when more has been added. None may be taken away.
pub fn current_forest(ranker: &Ranker) -> Result<Cow<'_, Forest>> {
    let mut forest = Cow::Borrowed(&ranker.forest);
    if ranker.features != FEATURES && !forest.nodes.is_empty() {
        for node in forest.to_mut().nodes.to_mut().iter_mut().filter(|node| node.right != 0) {
            let name = &ranker.features[usize::from(node.feature)];
            let index = FEATURES.iter().position(|known| known == name);
            node.feature =
                index.with_context(|| format!("the model needs a newer bothways, which knows `{name}`"))? as u16;
        }
    }
    Ok(forest)
}

/// Drops a guess on a line that has a finding. Of two patches that touch, the weaker finding's goes.
fn apart(mut findings: Vec<(usize, Finding)>) -> Vec<(usize, Finding)> {
    findings.sort_by(|(_, a), (_, b)| {
        a.line.cmp(&b.line).then(b.proposer.cmp(&a.proposer)).then(b.score.total_cmp(&a.score))
    });
    let mut kept: BTreeMap<usize, (usize, Finding)> = BTreeMap::new();
    let (mut last_line, mut on_that_line) = (0, 0);
    for (at, mut finding) in findings {
        let touches = |finding: &Finding| {
            kept.range(..=finding.extent().end).next_back().is_some_and(|(_, (_, other))| other.touches(finding))
        };
        let is_guess = finding.proposer == Proposer::Bilstm;
        if !is_guess && touches(&finding) {
            (finding.patches, finding.is_sure) = (Vec::new(), false);
        }
        let earlier = if finding.line == last_line { on_that_line } else { 0 };
        if !touches(&finding) && earlier < if is_guess { 1 } else { PER_LINE } {
            (last_line, on_that_line) = (finding.line, earlier + 1);
            kept.insert(finding.extent().start, (at, finding));
        }
    }
    kept.into_values().collect()
}
