//! What the core adds to the patches for a line that comes with no warning, and what it says of them.

use super::{Located, omitted, with_site};
use crate::c::{Source, Tokens};
use crate::detect::{Kind, Offer, Unit};
use crate::finding::Proposer;
use crate::repair::warnings::{Symptom, Warning};

use super::check::Baseline;
use super::site::Site;

/// How many of the best patches are checked, since each check reads the function again.
const CHECKED: usize = 16;
/// How many bytes of functions may be read again for one line.
const EFFORT: usize = 200_000;

fn at_line<T>(unit: &Unit, source: &Source, line: &Tokens, work: impl FnOnce(&Site, &mut Baseline) -> T) -> Option<T> {
    let (warning, at) = (Warning::default(), source.span(line.end - 1).end - 1);
    let located =
        Located { warning: &warning, symptom: Symptom::Advice, at, trail: Vec::new(), origin: None, is_moved: false };
    let item = unit.program.project.functions(unit.file).iter().find(|item| item.contains(&at))?.clone();
    (item.len() < EFFORT).then(|| with_site(unit, source, &item, &located, work))?
}

/// The releases and tests that may be missing after a line.
pub fn omissions(unit: &Unit, source: &Source, line: &Tokens) -> Vec<Offer> {
    let offers = |site: &Site, _: &mut Baseline| {
        let offer = |omitted::Addition { repair, reason, weight }| {
            let edit = site.reviewer.write(site.cx, &repair).into_iter().next()?;
            Some(Offer { edit, proposer: Proposer::Template, kind: Kind::Repair, cwe: None, reason, weight })
        };
        omitted::additions(site).into_iter().filter_map(offer).collect()
    };
    at_line(unit, source, line, offers).unwrap_or_default()
}

/// Drops those of the best patches that add a type error or another flaw to the line's function.
pub fn drop_harmful(unit: &Unit, source: &Source, line: &Tokens, pool: &mut Vec<Offer>) {
    at_line(unit, source, line, |site, baseline| {
        let mut room = CHECKED.min(EFFORT / site.item.len());
        pool.retain(|offer| {
            let is_harmful = room > 0 && baseline.is_harmed_by(&offer.edit);
            room = room.saturating_sub(1);
            !is_harmful
        });
    });
}
