//! Patches for a flaw that someone has already located: the transformer's, the BiLSTM's and the templates', ranked
//! together.

mod beam;
pub mod draft;
pub mod embeddings;
pub mod encoding;
pub mod excerpt;
pub mod headers;
mod mend;
mod pool;
pub mod scene;
mod validity;
pub mod verify;
mod warned;
pub mod warnings;
pub mod weakness;

use anyhow::{Context, Result, ensure};

pub use beam::Writer;
use excerpt::{CODE, Excerpt};
use headers::Headers;

use crate::c::{Edit, Source, Splice, Tokens};
use crate::detect::{Detector, Kind, Offer, fingerprinted};
use crate::finding::{Finding, Proposer};
use crate::project::Tree;

/// A patch with less of the pool's belief than this is more often not the author's.
const CREDIBLE: f32 = 0.6;
/// How wide the transformer searches.
pub const BEAMS: usize = 40;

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
    pub fn repair(&self, source: &Source, flaw: &Flaw, tree: &Tree, path: &bstr::BStr) -> Result<Vec<Finding>> {
        let last = source.line_of_byte(source.bytes.len().saturating_sub(1));
        ensure!(flaw.lines.iter().all(|line| (1..=last).contains(line)), "its lines are 1 to {last}");
        let marks = flaw.lines.iter().map(|&line| source.tokens_at_or_before(line)).collect::<Option<Vec<Tokens>>>();
        let mut marks = marks.filter(|marks| !marks.is_empty()).context("there is no code on or before that line")?;
        marks.dedup();
        let excerpt = Excerpt { cwe: flaw.cwe, ..Excerpt::around(source, &marks, source.tokens(), CODE) };
        let excerpt = excerpt.with_names(source).with_headers(source, path, &Headers::new(tree));
        let (mut written, mut found) = (self.written(source, &marks, &excerpt)?, Vec::new());
        let pool = match &self.detector {
            Some(detector) => detector.policy.with_text(tree, path, source.bytes, |unit| {
                for mark in &marks {
                    found.extend(
                        detector.offers(source, mark, unit).into_iter().chain(mend::omissions(unit, source, mark)),
                    );
                }
                pool::weigh_written(&mut written, source, detector);
                pool::weigh_found(&mut found, flaw.cwe);
                let mut pool = pool::merge(source, written.into_iter().map(|(_, offer)| offer).chain(found));
                mend::drop_harmful(unit, source, &marks[0], &mut pool);
                pool
            }),
            None => pool::merge(source, written.into_iter().map(|(_, offer)| offer)),
        };
        let total = pool.iter().map(|offer| offer.weight).sum::<f32>().max(1.0);
        let finding = |Offer { edit, proposer, kind, cwe, reason, weight }| {
            let finding = Finding::new(source, marks[0].clone(), kind.name(), proposer, reason, [edit]);
            (
                marks[0].start,
                Finding { cwe: flaw.cwe.or(cwe), score: weight.ln(), confidence: weight / total, ..finding },
            )
        };
        Ok(fingerprinted(path, source, pool.into_iter().map(finding).collect()))
    }

    fn written(&self, source: &Source, marks: &[Tokens], excerpt: &Excerpt) -> Result<Vec<(Vec<Splice>, Offer)>> {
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
            Some((
                splices,
                Offer {
                    edit,
                    proposer: Proposer::Transformer,
                    kind: Kind::Repair,
                    cwe: None,
                    reason: reason.into(),
                    weight,
                },
            ))
        };
        // Only the pool makes up for the length of added code.
        let additions = if self.detector.is_some() { self.beams / 2 } else { 0 };
        Ok(self.writer.write(excerpt, self.beams, additions)?.into_iter().filter_map(offer).collect())
    }
}
