//! The credible patches for one file's warnings, as findings.

use bstr::BStr;

use super::warnings::Warning;
use super::{Flaw, Repairer, is_credible, mend};
use crate::c::Source;
use crate::detect::{Kind, Policy, fingerprinted};
use crate::finding::{Finding, Proposer};
use crate::project::Tree;

/// The confidence of a patch that has passed the checks. Like a rule's, it is a grade and not a measured chance.
const CHECKED: f32 = 0.85;

pub struct Mended {
    pub finding: Finding,
    /// The indices of the warnings that it mends.
    pub warnings: Vec<usize>,
}

impl Repairer<'_> {
    /// In the order of their edits, which can be made together or apart.
    pub fn mend(&self, source: &Source, warnings: &[Warning], tree: &Tree, path: &BStr) -> Vec<Mended> {
        let guess = |warning: &Warning| {
            let flaw = Flaw { lines: vec![warning.place.line], cwe: warning.cwe };
            let best = self.repair(source, &flaw, tree, path).ok()?.into_iter().next()?;
            is_credible(best.confidence).then_some((best.patch()?.clone(), best.message))
        };
        let default = Policy::default();
        let patches =
            self.detector.as_ref().map_or(&default, |own| own.policy).with_text(tree, path, source.bytes, |unit| {
                mend::Mender { unit, guess: &guess, only_guesses: self.detector.is_none() }.mend(source, warnings)
            });
        let mended = |patch: mend::Patch| {
            let first = &warnings[patch.warnings[0]];
            let at = source.tokens_at_or_before(first.place.line)?;
            let message = format!("{} ({})", first.message(), patch.reasons.join("; "));
            let finding =
                Finding::new(source, at.clone(), Kind::Repair.name(), Proposer::Template, message, [patch.edit]);
            let finding = Finding { cwe: first.cwe, confidence: CHECKED, ..finding };
            Some(Mended {
                finding: fingerprinted(path, source, vec![(at.start, finding)]).pop()?,
                warnings: patch.warnings,
            })
        };
        patches.into_iter().filter_map(mended).collect()
    }
}
