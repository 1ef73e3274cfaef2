//! Every patch that the detector has for a line that is known to be at fault, however unlikely.

use super::contradictions::Certainty;
use super::omissions::{ranked_patches, visit_sites};
use super::{Candidate, Detector, Kind, evidence, gather_all, reason};
use crate::c::{Edit, Source, Tokens};
use crate::change::Lines;
use crate::finding::Proposer;
use crate::model::Text;
use crate::nearby::Nearby;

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

    pub fn offers(&self, source: &Source, line: &Tokens, nearby: &Nearby) -> Vec<Offer> {
        let text = Text::new(source, &self.model.vocabulary);
        let offer = |candidate: Candidate| {
            let score = self.forest.score(candidate.evidence.values()) - self.model.ranker.thresholds.comment;
            let rule = candidate.suspicion.filter(|found| {
                found.certainty > Certainty::Hint && found.repair.as_ref() == Some(&candidate.proposal.edit)
            });
            let (proposer, kind, reason, weight) = match rule {
                Some(found) => (Proposer::Contradiction, found.kind, found.reason, 2.0),
                None => (
                    Proposer::Bilstm,
                    candidate.proposal.kind,
                    reason::explain(&evidence::Facts::gather(&text, &candidate.proposal)),
                    (0.5 * score + 3.0).exp(),
                ),
            };
            Offer { edit: candidate.proposal.edit, proposer, kind, cwe: kind.cwe(), reason, weight }
        };
        let line = line.start..line.end.min(line.start + crate::c::WALK);
        let mut offers = gather_all(self.model, &text, &line, |all| {
            all.into_iter().filter(|candidate| line.contains(&candidate.place().start)).map(offer).collect()
        });

        let (number, templates) = (source.line(line.start), self.templates());
        // A site counts if the line is anywhere in its story, because analyzers point at causes and at harms alike.
        let (new, cut) = (number..source.line(line.end) + 1, number..number + 1);
        let lines = Lines { new: vec![new], cuts: vec![cut] };
        visit_sites(source, &lines, templates, nearby, |scene, sites| {
            for site in sites {
                let chosen = templates.choose(&site);
                let Some(template) = chosen.or_else(|| templates.of_kind(site.kind)) else { continue };
                let is_near =
                    [site.at.start, site.story.start, site.story.end - 1].iter().any(|&at| source.line(at) == number)
                        || site.places.iter().any(|place| (line.start..=line.end).contains(&place.start));
                let patches = if is_near { ranked_patches(self.model, scene, &site, template) } else { Vec::new() };
                let weights =
                    std::iter::successors(Some(if chosen.is_some() { 1.0 } else { 0.4 }), |weight| Some(weight / 4.0));
                offers.extend(patches.into_iter().zip(weights).map(|(edit, weight)| Offer {
                    edit,
                    proposer: Proposer::Template,
                    kind: site.kind,
                    cwe: site.cwe,
                    reason: site.reason.clone(),
                    weight,
                }));
            }
        });
        offers
    }
}
