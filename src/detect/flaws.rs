//! The rules' flaws as findings on some lines.

use std::ops::Range;

use rayon::prelude::*;

use super::{Detector, Unit, gather_all};
use crate::c::{Edit, Source, Span};
use crate::change::Lines;
use crate::finding::{Finding, Level, Proposer, Step};
use crate::model::Text;
use crate::patch::Patched;
use crate::rules::{BLOCKS, Change, Flaw};

/// A flaw this many lines from a new line is looked for too, since the BiLSTM may be seeing its echo.
pub(super) const ECHO: usize = 2;
/// How many of the BiLSTM's names are tried where a rule leaves the repair open.
const SUGGESTIONS: usize = 2;

/// The lines around the last cut that lies within a flaw's story.
fn cut_in<'a>(source: &Source, lines: &'a Lines, story: Span) -> Option<&'a Range<usize>> {
    let (first, last) = (source.line_of_byte(story.start as usize), source.line_of_byte(story.end as usize - 1));
    lines.cuts[..lines.cuts.partition_point(|cut| cut.start <= last)].last().filter(|cut| cut.end > first)
}

/// Whether the change wrote the flaw, its cause or its harm.
fn is_written(source: &Source, lines: &Lines, flaw: &Flaw) -> bool {
    [flaw.at.start, flaw.story.start, flaw.story.end - 1]
        .iter()
        .any(|&byte| lines.contains(source.line_of_byte(byte as usize)))
}

pub(super) fn is_wanted(source: &Source, lines: &Lines, flaw: &Flaw) -> bool {
    is_written(source, lines, flaw) || cut_in(source, lines, flaw.story).is_some()
}

impl Detector<'_> {
    /// The flaws of the functions that have a wanted one, or one near a new line.
    pub(super) fn flaws(&self, text: &Text, lines: &Lines, unit: &Unit) -> Vec<Patched> {
        let (source, reviewer) = (text.source, unit.reviewer(text.source));
        let matters = |flaw: &Flaw| {
            let line = source.line_of_byte(flaw.at.start as usize);
            is_wanted(source, lines, flaw) || (line.saturating_sub(ECHO)..=line + ECHO).any(|near| lines.contains(near))
        };
        let review = |item: Range<usize>| reviewer.review(item, &matters, &|open| self.suggest(text, open));
        unit.functions_on(source, lines).into_par_iter().flat_map_iter(review).collect()
    }

    /// The findings for what a change breaks on lines that it has not touched.
    pub fn broken(
        &self,
        source: &Source,
        lines: &Lines,
        unit: &Unit,
        old: &dyn Fn() -> Option<Vec<u8>>,
    ) -> Vec<Finding> {
        let is_new = |byte| lines.contains(source.line_of_byte(byte));
        let flaws = Change { program: unit.program, file: unit.file, is_new: &is_new }.broken(old);
        let finding = |flaw| self.of_flaw(source, lines, unit, Patched { flaw, patches: Vec::new(), is_sure: false });
        let mut findings: Vec<_> = flaws.into_iter().filter_map(finding).collect();
        super::silence::mark(unit.path, source, &self.policy.ignored, &mut findings);
        findings.into_iter().map(|(_, finding)| finding).collect()
    }

    /// The BiLSTM's likeliest edits of some code that is known to be wrong.
    fn suggest(&self, text: &Text, open: Span) -> Vec<Edit> {
        let tokens = text.source.tokens_in(open.range());
        let mut all = gather_all(self.model, text, &tokens, |all| all);
        all.retain(|own| {
            tokens.contains(&own.proposal.hole.start) && own.proposal.hole.len() == 1 && own.merit() > -6.0
        });
        all.sort_by(|a, b| b.merit().total_cmp(&a.merit()));
        all.into_iter().take(SUGGESTIONS).map(|own| own.proposal.edit).collect()
    }

    /// With the token that its fingerprint is made from.
    pub(super) fn of_flaw(
        &self,
        source: &Source,
        lines: &Lines,
        unit: &Unit,
        patched: Patched,
    ) -> Option<(usize, Finding)> {
        let Patched { flaw, patches, is_sure } = patched;
        let reaches = |own: Option<f32>, default: f32| flaw.confidence >= own.unwrap_or(default);
        let level = match (reaches(self.policy.block, BLOCKS), reaches(self.policy.comment, 0.0)) {
            (true, _) => Level::Block,
            (_, true) => Level::Comment,
            _ => return None,
        };
        let (own, line) = (source.tokens_in(flaw.at.range()), source.line_of_byte(flaw.at.start as usize));
        // What a cut leaves behind is shown where the cut is.
        let cut =
            cut_in(source, lines, flaw.story).filter(|cut| !cut.contains(&line) && !is_written(source, lines, &flaw));
        let shown =
            cut.map(|cut| source.tokens_on(cut.end - 1..cut.end).start).map_or(own.clone(), |first| first..first + 1);
        let step = |step: &crate::rules::Step| {
            let (project, is_own) = (unit.program.project, step.file == unit.file);
            let line = if is_own { source.line_of_byte(step.byte) } else { project.line(step.file, step.byte) };
            Step { path: (!is_own).then(|| project.path(step.file).into()), line, message: step.message.clone() }
        };
        let mut steps: Vec<_> = flaw.steps.iter().map(step).collect();
        steps.extend(cut.map(|_| Step { path: None, line, message: "it goes wrong here".into() }));
        let thresholds = self.model.ranker.thresholds;
        let score = thresholds.comment + (thresholds.block - thresholds.comment) * flaw.confidence / BLOCKS;
        let finding = Finding::new(source, shown, flaw.kind.name(), proposer_of(&flaw), flaw.message, patches);
        let level = self.policy.overrule(finding.kind, level)?;
        Some((
            own.start,
            Finding {
                level,
                rule: flaw.rule,
                cwe: flaw.cwe,
                score,
                confidence: flaw.confidence,
                is_sure,
                steps,
                ..finding
            },
        ))
    }
}

pub(super) fn proposer_of(flaw: &Flaw) -> Proposer {
    if flaw.facts.is_empty() { Proposer::Contradiction } else { Proposer::Template }
}
