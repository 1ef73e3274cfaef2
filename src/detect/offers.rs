//! Every patch that the detector has for a line that is known to be at fault, however unlikely.

use super::flaws::proposer_of;
use super::{Candidate, Detector, Kind, Unit, evidence, gather_all, reason};
use crate::c::{Edit, Source, Tokens};
use crate::change::Lines;
use crate::finding::Proposer;
use crate::model::Text;
use crate::patch::Patched;

/// The trees' score that about one ordinary commit in a hundred reaches.
const NOTABLE: f32 = -0.48;

pub struct Offer {
    pub edit: Edit,
    pub proposer: Proposer,
    pub kind: Kind,
    pub cwe: Option<u32>,
    pub reason: String,
    /// Against the same proposer's other offers. 1 is what would just be a finding.
    pub weight: f32,
}

impl Detector<'_> {
    pub fn likelihood(&self, source: &Source, edit: &Edit) -> f32 {
        crate::model::likelihood(self.model, source, edit)
    }

    pub fn offers(&self, source: &Source, line: &Tokens, unit: &Unit) -> Vec<Offer> {
        let text = Text::new(source, &self.model.vocabulary);
        let offer = |candidate: Candidate| {
            let score = self.forest.score(candidate.evidence.values()) - NOTABLE;
            let (kind, reason) =
                (candidate.proposal.kind, reason::explain(&evidence::Facts::gather(&text, &candidate.proposal)));
            let weight = (0.5 * score + 3.0).exp();
            Offer { edit: candidate.proposal.edit, proposer: Proposer::Bilstm, kind, cwe: kind.cwe(), reason, weight }
        };
        let line = line.start..line.end.min(line.start + crate::c::WALK);
        let mut offers = gather_all(self.model, &text, &line, |all| {
            all.into_iter().filter(|candidate| line.contains(&candidate.place().start)).map(offer).collect()
        });
        // Analyzers point at causes and at harms alike, and a user may name the line after which code is missing.
        let number = source.line(line.start);
        let lines = Lines::only(number..source.line(line.end) + 1);
        for Patched { flaw, patches, .. } in self.flaws(&text, &lines, unit) {
            let is_near = |byte: usize| source.line_of_byte(byte) == number;
            let is_in_story =
                [flaw.at.start, flaw.story.start, flaw.story.end - 1].iter().any(|&byte| is_near(byte as usize));
            let follows =
                patches.iter().any(|edit| (line.start..=line.end).contains(&source.tokens_in(edit.span.clone()).start));
            let (proposer, first) = (proposer_of(&flaw), if flaw.facts.is_empty() { 2.0 } else { 1.0 });
            let weights = std::iter::successors(Some(first), |weight| Some(weight / 4.0));
            let offer = |(edit, weight)| Offer {
                edit,
                proposer,
                kind: flaw.kind,
                cwe: flaw.cwe,
                reason: flaw.message.clone(),
                weight,
            };
            offers.extend(
                patches.into_iter().take(if is_in_story || follows { usize::MAX } else { 0 }).zip(weights).map(offer),
            );
        }
        offers
    }
}
