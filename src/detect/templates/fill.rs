//! From a site and a template's shapes to patches that add no flaw of their own.

use std::ops::Range;

use super::holding::{Event, Form, GONE, HELD, NULL, UNSET};
use super::names::accepts_null;
use super::{Scene, Site};
use crate::c::{Edit, Sort, Source, Splice, Tokens};

/// A variable of the shapes, and one way to fill it.
pub type Binding = (&'static str, Vec<String>);

/// The most patches that are tried for one site.
const TRIES: usize = 18;

/// The safe patches for a site, the likeliest first, each with how far down the lists of ways it had to go.
pub fn patches<'a>(
    scene: &'a Scene,
    site: &'a Site,
    shapes: &[String],
) -> impl Iterator<Item = (usize, Edit)> + use<'a> {
    let source = scene.source;
    let mut all = Vec::new();
    for (rank, place) in
        site.places.iter().enumerate().filter(|(_, place)| !source.has_comment(source.span_of((*place).clone())))
    {
        let mut bindings = site.bindings.clone();
        if shapes.iter().any(|shape| shape.split(' ').any(|word| matches!(word, "$fail" | "$leave"))) {
            let failed =
                site.bindings.iter().find(|binding| binding.0 == "$missing").map_or(&[][..], |binding| &binding.1);
            for way in scene.ways_to_fail(place.start, failed, site.facts.iter().any(|fact| fact == "memory")) {
                bindings.push(("$leave", way.clone()));
                let braced = [vec!["{".into()], way.clone(), vec!["}".into()]].concat();
                bindings.extend((way.iter().filter(|word| *word == ";").count() == 1).then_some(("$fail", way)));
                bindings.push(("$fail", braced));
            }
        }
        for (own, shape) in shapes.iter().enumerate() {
            all.extend(
                fillings(shape, &bindings)
                    .into_iter()
                    .map(|(cost, words)| (rank + own + cost, Splice { at: place.clone(), words })),
            );
        }
    }
    all.sort_by_key(|(cost, _)| *cost);
    all.truncate(TRIES);
    let hazards = move |edit: &Edit| {
        let (bytes, _) = source.patched(edit, 0);
        let patched = Source::new(&bytes);
        Some(Scene::new(&patched, patched.functions().last()?, scene.pairs)?.hazards())
    };
    let before = hazards(&Edit::replace(source, site.at.start..site.at.start, ""));
    all.into_iter().filter_map(move |(cost, splice)| {
        let mut splices = [braced(source, splice)?, site.also.clone()].concat();
        splices.sort_by_key(|splice| splice.at.start);
        let edit = Edit::of(source, &splices)?;
        hazards(&edit)?.into_iter().zip(before?).all(|(after, before)| after <= before).then_some((cost, edit))
    })
}

/// Every way to fill a shape. A variable that comes twice is filled alike.
fn fillings(shape: &str, bindings: &[Binding]) -> Vec<(usize, Vec<String>)> {
    let mut all = vec![(0, shape.split_whitespace().map(String::from).collect::<Vec<_>>())];
    let mut variables: Vec<_> = shape.split_whitespace().filter(|word| word.starts_with('$')).collect();
    variables.sort_unstable();
    variables.dedup();
    for variable in variables {
        let ways = || bindings.iter().filter(|binding| binding.0 == variable).enumerate();
        let fill = |words: &[String], way: &Vec<String>| {
            words.iter().flat_map(|word| if word == variable { way.clone() } else { vec![word.clone()] }).collect()
        };
        all = all
            .iter()
            .flat_map(|(cost, words)| ways().map(move |(rank, way)| (cost + rank, fill(words, &way.1))))
            .collect();
    }
    all
}

/// Statements that go before or after a body without braces need braces around both.
fn braced(source: &Source, splice: Splice) -> Option<Vec<Splice>> {
    let is_body = |at: usize| {
        matches!(source.word(at - 1), "else" | "do") || source.word(at - 1) == ")" && !source.ends_operand(at - 1)
    };
    let Range { start, end } = splice.at;
    let is_statements = splice.words.iter().any(|word| word == ";")
        && (start == end || splice.words.iter().filter(|word| *word == ";").count() > 1);
    if !is_statements || !is_body(start) {
        return Some(vec![splice]);
    }
    let words = [vec!["{".into()], splice.words].concat();
    Some(match start == end {
        true => source.whole_statement(start).map(|body| {
            vec![Splice { at: start..end, words }, Splice { at: body.end..body.end, words: vec!["}".into()] }]
        })?,
        false => vec![Splice { at: start..end, words: [words, vec!["}".into()]].concat() }],
    })
}

impl Scene<'_> {
    /// Fills `$valid` and `$failed`.
    pub(super) fn bind_tests(&self, site: Site, subject: &Tokens, is_descriptor: bool) -> Site {
        let x = self.source.words(subject.clone());
        let tests: &[[&str; 2]] = match is_descriptor {
            true => &[["$ >= 0", "$ < 0"], ["$ != - 1", "$ == - 1"]],
            false if self.source.find("NULL").is_none() => &[["$", "! $"]],
            false => &[["$", "! $"], ["$ != NULL", "$ == NULL"], ["NULL != $", "NULL == $"]],
        };
        let spelled =
            |test: &'static str| test.split(' ').flat_map(|word| if word == "$" { x.clone() } else { vec![word] });
        // The file's own way comes first.
        let source = self.source;
        let near = source.tokens().start.max(site.at.start.saturating_sub(2000))
            ..source.tokens().end.min(site.at.start + 2000);
        let is_like = |at: usize, failed: &str| match failed {
            "! $" => {
                source.word(at) == "!"
                    && source.word(at + 2) == ")"
                    && source.resolve(at + 1).is_some_and(|d| d.pointers > 0)
            }
            _ => failed
                .split(' ')
                .filter(|word| *word != "$")
                .zip(at..)
                .all(|(word, at)| word == source.word(at) || word == "==" && source.word(at) == "!="),
        };
        let mut tests = tests.to_vec();
        tests.sort_by_cached_key(|[_, failed]| {
            std::cmp::Reverse(near.clone().filter(|&at| is_like(at, failed)).count())
        });
        tests
            .iter()
            .take(2)
            .fold(site, |site, [valid, failed]| site.bind("$valid", spelled(valid)).bind("$failed", spelled(failed)))
    }

    /// How many ways out may leak, how many releases may be of what is not held, and how many uses may be of what is gone.
    fn hazards(&self) -> [usize; 3] {
        let mut counts = [0; 3];
        for resource in self.resources() {
            for (index, node) in self.flow.nodes.iter().enumerate() {
                let (state, event) = (resource.states[index], resource.events[index]);
                let is_way_out = node.sort == Sort::Exit || self.source.word(node.tokens.start) == "goto";
                let is_releasable = || !self.ways_to_release(&resource, node.tokens.start, None).is_empty();
                counts[0] += usize::from(
                    is_way_out
                        && state & HELD != 0
                        && !resource.is_live[index]
                        && resource.form != Form::Given
                        && is_releasable(),
                );
                let is_tolerant = node.tokens.clone().any(|at| accepts_null(self.source.word(at)));
                counts[1] += usize::from(
                    event == Event::Release && state & (GONE | UNSET | if is_tolerant { 0 } else { NULL }) != 0,
                );
                counts[2] += usize::from(event == Event::Use && state & GONE != 0);
            }
        }
        counts
    }
}
