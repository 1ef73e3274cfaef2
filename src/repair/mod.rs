//! Patches for a flaw that someone has already located: the transformer's, the BiLSTM's and the templates', ranked
//! together.

mod beam;
pub mod embeddings;
pub mod encoding;
pub mod excerpt;
mod validity;
pub mod warnings;
pub mod weakness;

use anyhow::{Context, Result, ensure};

pub use beam::Writer;
use excerpt::{CODE, Excerpt};
use validity::Validity;
use weakness::family;

use crate::c::{Edit, Source, Tokens};
use crate::detect::{Detector, Kind, Offer, fingerprinted};
use crate::finding::{Finding, Proposer};
use crate::nearby::Nearby;

/// A patch with less of the pool's belief than this is seldom the author's.
const CREDIBLE: f32 = 0.3;
/// How wide the transformer searches.
pub const BEAMS: usize = 24;
/// What the BiLSTM's edits of a line weigh together, and what a rule's own patch weighs, against the transformer's
/// probabilities.
const BILSTM: f32 = 0.7;
const RULE: f32 = 0.9;

pub fn is_credible(confidence: f32) -> bool {
    confidence >= CREDIBLE
}

#[derive(Clone)]
pub struct Flaw {
    /// In order. Each is faulty, or is the line after which code is missing.
    pub lines: Vec<usize>,
    pub cwe: Option<u32>,
}

pub struct Repairer<'a> {
    pub writer: Writer,
    /// Without it, the patches are the transformer's alone.
    pub detector: Option<Detector<'a>>,
    pub beams: usize,
}

impl Repairer<'_> {
    /// The valid patches, the best first, as findings that never block.
    pub fn repair(&self, source: &Source, flaw: &Flaw, nearby: &Nearby) -> Result<Vec<Finding>> {
        let last = source.line_of_byte(source.bytes.len().saturating_sub(1));
        ensure!(flaw.lines.iter().all(|line| (1..=last).contains(line)), "its lines are 1 to {last}");
        let marks = flaw.lines.iter().map(|&line| source.tokens_at_or_before(line)).collect::<Option<Vec<Tokens>>>();
        let mut marks = marks.filter(|marks| !marks.is_empty()).context("there is no code on or before that line")?;
        marks.dedup();
        let mut offers = self.written(source, &marks, flaw.cwe)?;
        if let Some(detector) = &self.detector {
            let found: Vec<_> = marks.iter().flat_map(|mark| detector.offers(source, mark, nearby)).collect();
            let total: f32 =
                found.iter().filter(|offer| offer.proposer == Proposer::Bilstm).map(|offer| offer.weight).sum();
            let weight = |offer: &Offer| match offer.proposer {
                Proposer::Bilstm => BILSTM * offer.weight / (total + 1.0),
                _ if flaw.cwe.is_some() && offer.cwe.is_some() && family(flaw.cwe) != family(offer.cwe) => {
                    RULE * offer.weight / 4.0
                }
                _ => RULE * offer.weight,
            };
            offers.extend(found.into_iter().map(|offer| Offer { weight: weight(&offer), ..offer }));
        }

        // Proposers that agree add up, and the surest of them gives the reason.
        let (validity, mut pool) = (Validity::new(source), Vec::<(u64, Offer)>::new());
        for (key, offer) in offers.into_iter().filter_map(|offer| Some((validity.key(&offer.edit)?, offer))) {
            match pool.iter_mut().find(|known| known.0 == key) {
                Some((_, known)) if offer.proposer > known.proposer => {
                    *known = Offer { weight: known.weight + offer.weight, ..offer }
                }
                Some((_, known)) => known.weight += offer.weight,
                None => pool.push((key, offer)),
            }
        }
        pool.sort_by(|a, b| b.1.weight.total_cmp(&a.1.weight));
        let total = pool.iter().map(|(_, offer)| offer.weight).sum::<f32>().max(1.0);
        let finding = |(_, Offer { edit, proposer, kind, cwe, reason, weight }): (u64, Offer)| {
            let finding = Finding::new(source, marks[0].clone(), kind.name(), proposer, reason, edit);
            (
                marks[0].start,
                Finding { cwe: flaw.cwe.or(cwe), score: weight.ln(), confidence: weight / total, ..finding },
            )
        };
        Ok(fingerprinted(nearby.path, source, pool.into_iter().map(finding).collect()))
    }

    fn written(&self, source: &Source, marks: &[Tokens], cwe: Option<u32>) -> Result<Vec<Offer>> {
        let excerpt = Excerpt { cwe, ..Excerpt::around(source, marks, source.tokens(), CODE).with_names(source) };
        let offer = |(splices, weight): (Vec<_>, f32)| {
            let splices = splices.iter().map(|splice| excerpt.outward(splice)).collect::<Option<Vec<_>>>()?;
            let touches =
                |mark: &Tokens| splices.iter().any(|splice| splice.at.start <= mark.end && mark.start <= splice.at.end);
            let reason = match (
                splices.iter().all(|splice| splice.at.is_empty()),
                splices.iter().all(|splice| splice.words.is_empty()),
            ) {
                (true, _) => "fixes of code like this add what is shown",
                (_, true) => "fixes of code like this remove what is shown",
                _ => "fixes of code like this change it as shown",
            };
            let edit = marks.iter().any(touches).then(|| Edit::of(source, &splices))??;
            Some(Offer {
                edit,
                proposer: Proposer::Transformer,
                kind: Kind::Repair,
                cwe: None,
                reason: reason.into(),
                weight,
            })
        };
        Ok(self.writer.write(&excerpt, self.beams)?.into_iter().filter_map(offer).collect())
    }
}
