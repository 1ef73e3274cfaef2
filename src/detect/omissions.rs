//! The templates as a proposer: their sites on some lines, each with the patch that the BiLSTM likes best.

use super::contradictions::{self, Certainty};
use super::templates::{SITES, Scene, Site, Template, Templates, patches};
use crate::c::{Edit, Source, Tokens, WALK};
use crate::change::Lines;
use crate::model::{Model, likelihood};
use crate::nearby::Nearby;

/// How many patches of one site the BiLSTM reads.
const RIVALS: usize = 8;
/// What a step down a site's lists of ways costs, in the units of a log-likelihood.
const STEP: f32 = 1.5;

pub struct Omission<'a> {
    pub site: Site,
    pub template: &'a Template,
    pub edit: Edit,
    /// Where the change took something away, if that is what left it.
    pub cut: Option<usize>,
}

/// Gives `visit` the sites of each function that are on new lines, or whose story has a cut in it.
pub fn visit_sites(
    source: &Source,
    lines: &Lines,
    templates: &Templates,
    nearby: &Nearby,
    mut visit: impl FnMut(&Scene, Vec<Site>),
) {
    let runs = lines.new.iter().chain(&lines.cuts).map(|run| source.tokens_on(run.clone()));
    let functions = source.functions();
    let touched = |run: Tokens| {
        functions.partition_point(|f| f.tokens.end <= run.start)..functions.partition_point(|f| f.body < run.end)
    };
    let mut indices: Vec<_> = runs.flat_map(touched).collect();
    indices.sort_unstable();
    indices.dedup();
    let is_wanted =
        |at: usize, story: &Tokens| lines.contains(source.line(at)) || cut_in(source, lines, story).is_some();
    for scene in indices.into_iter().filter_map(|index| Scene::new(source, &functions[index], &templates.pairs)) {
        visit(&scene, scene.sites(nearby, &is_wanted));
    }
}

/// The lines around the last cut that lies within a story.
fn cut_in<'a>(source: &Source, lines: &'a Lines, story: &Tokens) -> Option<&'a std::ops::Range<usize>> {
    let (first, last) = (source.line(story.start), source.line(story.end - 1));
    lines.cuts[..lines.cuts.partition_point(|cut| cut.start <= last)].last().filter(|cut| cut.end > first)
}

/// A slip such as `lock` for `unlock` also looks like an omission, and both patches together would be wrong.
fn is_symptom(source: &Source, site: &Site) -> bool {
    let near = site.story.start.max(site.story.end.saturating_sub(10 * WALK))..site.story.end;
    contradictions::find(source, near).iter().any(|found| found.certainty > Certainty::Hint)
}

pub fn find<'a>(
    model: &Model,
    templates: &'a Templates,
    source: &Source,
    lines: &Lines,
    nearby: &Nearby,
) -> Vec<Omission<'a>> {
    let mut found: Vec<Omission> = Vec::new();
    visit_sites(source, lines, templates, nearby, |scene, mut sites| {
        sites.retain(|site| templates.choose(site).is_some() && !is_symptom(source, site));
        // Members go before their owners. So does whatever was acquired last, unless only memory is at stake.
        let order = |site: &Site| {
            let is_plain = site.facts.iter().any(|fact| fact == "standard") && site.cwe == Some(401);
            let is_local = site.facts.iter().any(|fact| fact == "local");
            (
                site.at.start,
                is_local,
                is_plain,
                if is_plain && is_local { site.story.start as isize } else { -(site.story.start as isize) },
            )
        };
        sites.sort_by_key(order);
        sites.truncate(SITES);
        let starts: Vec<_> = sites.iter().map(|site| site.at.start).collect();
        for mut site in sites {
            let line = source.line(site.at.start);
            let cut = cut_in(source, lines, &site.story).filter(|_| !lines.contains(line));
            if starts.iter().filter(|&&start| start == site.at.start).count() > 1 {
                site.places.truncate(1);
            } else if let Some(place) =
                site.places.iter().find(|place| cut.is_some_and(|cut| source.line(place.start) + 1 == cut.end))
            {
                site.places = vec![place.clone()];
            }
            let Some(template) = templates.choose(&site) else { continue };
            let Some(edit) = ranked_patches(model, scene, &site, template).into_iter().next() else { continue };
            let cut = cut.filter(|cut| !cut.contains(&line)).map(|cut| source.tokens_on(cut.end - 1..cut.end).start);
            match found.last_mut() {
                Some(last) if last.site.at == site.at && last.edit.span == edit.span && edit.span.is_empty() => {
                    last.edit.text.extend(edit.text);
                    last.site.reason += &format!(", and {}", site.reason);
                }
                _ => found.push(Omission { site, template, edit, cut }),
            }
        }
    });
    found
}

/// A site's safe patches, in the order of the BiLSTM's liking.
pub fn ranked_patches(model: &Model, scene: &Scene, site: &Site, template: &Template) -> Vec<Edit> {
    let rivals: Vec<_> = patches(scene, site, &template.add).take(RIVALS).collect();
    let is_alone = rivals.len() < 2;
    let merit = |(cost, edit): (usize, Edit)| {
        (if is_alone { 0.0 } else { likelihood(model, scene.source, &edit) - STEP * cost as f32 }, edit)
    };
    let mut rivals: Vec<_> = rivals.into_iter().map(merit).collect();
    rivals.sort_by(|a, b| b.0.total_cmp(&a.0));
    rivals.into_iter().map(|(_, edit)| edit).collect()
}
