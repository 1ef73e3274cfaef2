//! What each proposer's patches weigh against the others'. The numbers were fitted to the slips and omissions of the
//! validation projects, and rounded.

use super::validity::Validity;
use super::weakness::family;
use crate::c::{Source, Splice};
use crate::detect::{Detector, Kind, Offer};
use crate::finding::Proposer;

/// The transformer learned from fixes of every size, but a flaw that one line locates mostly needs one token changed or
/// a statement added.
const TOKEN: f32 = 1.5;
const STATEMENT: f32 = 12.0;
const OTHER: f32 = 0.4;
/// How many added statements the BiLSTM reads, and how far its log-likelihood counts. It sees more of the file.
const READ: usize = 14;
const LIKELIHOOD: f32 = 0.27;

const BILSTM: f32 = 0.3;
/// It offers `± 1` and a unary operator at every gap, and is seldom right about those.
const AT_GAP: f32 = 0.25;
const TEMPLATE: f32 = 1.3;
const CONTRADICTION: f32 = 10.0;
/// A rule's finding weighs this many times more if it is about the weakness that was named, and less if it is about
/// another. This one is a judgement, because those bugs name no weakness.
const WEAKNESS: f32 = 4.0;

/// The transformer's patches, the likeliest first.
pub fn weigh_written(written: &mut [(Vec<Splice>, Offer)], source: &Source, detector: &Detector) {
    let mut room = READ;
    for (splices, offer) in written {
        offer.weight *= match &splices[..] {
            [Splice { at, words }] if at.is_empty() && words.iter().any(|word| word == ";") && room > 0 => {
                room -= 1;
                STATEMENT * (LIKELIHOOD * detector.likelihood(source, &offer.edit)).exp()
            }
            [Splice { at, words }] if at.len().max(words.len()) == 1 => TOKEN,
            _ => OTHER,
        };
    }
}

/// The detector's patches.
pub fn weigh_found(found: &mut [Offer], cwe: Option<u32>) {
    let total: f32 = found.iter().filter(|offer| offer.proposer == Proposer::Bilstm).map(|offer| offer.weight).sum();
    for offer in found {
        let aptness = match cwe.zip(offer.cwe) {
            Some((named, own)) if family(Some(named)) != family(Some(own)) => WEAKNESS.recip(),
            Some(_) if offer.weight >= 1.0 => WEAKNESS,
            _ => 1.0,
        };
        let trust = if matches!(offer.kind, Kind::OffByOne | Kind::UnaryOperator) { AT_GAP } else { 1.0 };
        offer.weight *= match offer.proposer {
            Proposer::Bilstm => BILSTM * trust * offer.weight / (total + 1.0),
            Proposer::Template => TEMPLATE * aptness,
            _ => CONTRADICTION * aptness,
        };
    }
}

/// The valid patches, the heaviest first. Proposers that agree add up, and the surest of them gives the reason.
pub fn merge(source: &Source, offers: impl Iterator<Item = Offer>) -> Vec<Offer> {
    let (mut validity, mut pool) = (Validity::new(source), Vec::<(u64, Offer)>::new());
    for (key, offer) in offers.filter_map(|offer| Some((validity.key(&offer.edit)?, offer))) {
        match pool.iter_mut().find(|known| known.0 == key) {
            Some((_, known)) if offer.proposer > known.proposer => {
                *known = Offer { weight: known.weight + offer.weight, ..offer }
            }
            Some((_, known)) => known.weight += offer.weight,
            None => pool.push((key, offer)),
        }
    }
    pool.sort_by(|a, b| b.1.weight.total_cmp(&a.1.weight));
    pool.into_iter().map(|(_, offer)| offer).collect()
}
