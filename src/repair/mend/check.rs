//! Whether a patch is credible: the function still type-checks, has lost the flaw, and has no new one. A patch is
//! held to more than code is, so a hazard that is too doubtful to report counts against it too.

use std::mem::{Discriminant, discriminant};

use rustc_hash::FxHashMap;

use super::site::Site;
use crate::analysis::Harm;
use crate::c::{Edit, Span};
use crate::patch::Reading;
use crate::repair::validity::Validity;
use crate::rules::{Context, Flaw};

/// What the solver found in all the configurations of a function.
#[derive(Default)]
struct Tally {
    hazards: FxHashMap<Discriminant<Harm>, usize>,
    /// The hazards that show the warning's symptom.
    symptoms: usize,
    losses: usize,
}

impl Tally {
    fn of(site: &Site, contexts: &[Context]) -> Self {
        let mut tally = Self { losses: contexts.iter().map(|cx| cx.flow.losses.len()).sum(), ..Self::default() };
        for hazard in contexts.iter().flat_map(|cx| &cx.flow.hazards) {
            *tally.hazards.entry(discriminant(&hazard.harm)).or_default() += 1;
            tally.symptoms += usize::from(site.symptom.is_harm(hazard.harm));
        }
        tally
    }
}

/// A function before its patch.
pub struct Baseline<'a> {
    site: &'a Site<'a>,
    reading: Reading,
    /// The indices of the flaws that the warning is about.
    meant: Vec<usize>,
    tally: Tally,
    validity: Validity<'a>,
}

impl<'a> Baseline<'a> {
    pub fn new(site: &'a Site<'a>, contexts: &[Context]) -> Self {
        let reading = site.reviewer.read(site.item.clone());
        let is_meant = |flaw: &Flaw| {
            let last = Span { start: flaw.story.end.saturating_sub(1), end: flaw.story.end };
            site.symptom.is_of(flaw.kind)
                && (site.is_here(flaw.at) || site.is_here(last))
                && site.may_be_about(&flaw.message)
        };
        let meant = (0..reading.flaws.len()).filter(|&index| is_meant(&reading.flaws[index])).collect();
        Self { site, reading, meant, tally: Tally::of(site, contexts), validity: Validity::new(site.source) }
    }

    /// The rules' flaws that the warning is about.
    pub fn flaws(&self) -> impl Iterator<Item = &Flaw> {
        self.meant.iter().map(|&index| &self.reading.flaws[index])
    }

    pub fn is_confirmed(&self) -> bool {
        !self.meant.is_empty() || self.site.hazard().is_some()
    }

    /// False of an edit that cannot be checked, because it has a directive or lies partly outside the function.
    pub fn is_harmed_by(&self, edit: &Edit) -> bool {
        let Site { item, reviewer, cx, .. } = self.site;
        let is_inside = item.start <= edit.span.start && edit.span.end <= item.end;
        let has_directive = cx.text[edit.span.clone()].contains(&b'#') || edit.text.contains(&b'#');
        is_inside && !has_directive && self.reading.is_parsed() && reviewer.check(item, &self.reading, edit).is_none()
    }

    pub fn accepts(&mut self, edit: &Edit) -> bool {
        let site = self.site;
        let is_better = |contexts: &[Context]| {
            let (old, new) = (&self.tally, Tally::of(site, contexts));
            new.losses <= old.losses
                && new.hazards.iter().all(|(harm, count)| old.hazards.get(harm).is_some_and(|old| count <= old))
                && (site.hazard().is_none() || new.symptoms < old.symptoms)
        };
        let removes = |left: Vec<bool>| self.meant.is_empty() || self.meant.iter().any(|&index| !left[index]);
        self.validity.key(edit).is_some()
            && !crate::apply::repeats(site.source, edit)
            && site.reviewer.check(&site.item, &self.reading, edit).is_some_and(removes)
            && site.with_edit(edit, is_better)
    }
}
