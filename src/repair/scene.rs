//! What can be told of each word of an excerpt before any patch is written. A small network would need far more fixes
//! than there are to work these things out for itself.

use std::ops::Range;

use rustc_hash::FxHashMap;

use super::encoding::{Dictionary, Word, rows};
use super::excerpt::{Excerpt, SORTS};
use super::weakness::family;
use crate::model::magnitude;
use crate::model::transformer::fused::Lists;
use crate::model::transformer::{Input, Shape, VECTOR};
use crate::model::vocabulary::CLASSES;

/// How many words around the marks go through the encoder's layers.
const NEAR: usize = 72;

/// Where each group of traits starts in their table, after those that every word has: the traits of a name from outside
/// the excerpt, of a place in the code, of what the function does with a name, and of a message or a header's name.
const OF_NAME: usize = 52;
const OF_PLACE: usize = 68;
const OF_STORY: usize = 226 + 5 * CLASSES;
const OF_EXTRA: usize = OF_STORY + 72 + 5 * CLASSES;

pub struct Scene<'a> {
    pub excerpt: &'a Excerpt,
    pub shape: Shape,
    /// The code, the empty word, and the other names.
    pub words: Vec<Word>,
    /// For each of the code's words and its end.
    pub places: Vec<Place>,
    /// The function that holds the first mark, as far as it is shown.
    function: Range<usize>,
    pub input: Input,
}

#[derive(Clone, Copy, Default)]
pub struct Place {
    /// How deep in braces, and in brackets of any kind.
    braces: i32,
    pub depth: i32,
    /// Where its statement starts, and how many came before.
    pub head: usize,
    statement: i32,
    /// The last name before it.
    pub owner: usize,
    /// The name or keyword before its parentheses.
    callee: Option<usize>,
}

/// What the marked function does with a word.
#[derive(Clone, Copy, Default)]
struct Usage {
    count: usize,
    is_marked: bool,
    /// Its last place up to the end of the first mark, and its first after that.
    nearest: [Option<usize>; 2],
    /// The call whose result it was last given.
    origin: Option<usize>,
    /// On each side: whether it is assigned, tested, a call's only argument, and a label.
    deeds: [usize; 2],
}

fn places(text: &[String], words: &[Word]) -> Vec<Place> {
    let (mut all, mut next, mut open) = (Vec::with_capacity(text.len() + 1), Place::default(), Vec::new());
    for (at, word) in text.iter().enumerate() {
        all.push(next);
        match &**word {
            "(" | "[" => open.push(at.saturating_sub(1)),
            ")" | "]" => drop(open.pop()),
            "{" | "}" => {
                next.braces += if word == "{" { 1 } else { -1 };
                open.clear();
            }
            _ if words[at].is_name => next.owner = words[at].number,
            _ => {}
        }
        let is_label = word == ":" && (at == next.head + 1 || text[next.head] == "case");
        if is_label || open.is_empty() && matches!(&**word, ";" | "{" | "}" | "\n") {
            (next.head, next.statement) = (at + 1, next.statement + 1);
        }
        (next.callee, next.depth) = (open.last().copied(), next.braces + open.len() as i32);
    }
    all.push(next);
    all
}

impl<'a> Scene<'a> {
    pub fn new(
        excerpt: &'a Excerpt,
        shape: Shape,
        dictionary: &mut Dictionary<'a>,
        mut vectors: Vec<[i8; VECTOR]>,
    ) -> Self {
        let extras = excerpt.extras.iter().filter(|_| shape.reads_extras);
        let (text, names) = (&excerpt.words, excerpt.names.iter().chain(extras).map(|name| &name[1..]));
        let words: Vec<_> =
            text.iter().map(String::as_str).chain([""]).chain(names).map(|w| dictionary.word(w)).collect();
        let places = places(text, &words);
        let opens_function = |&at: &usize| {
            let head = places[at].head;
            text[at] == "{" && text[at - 1] == ")" && text[head + 1] != "(" && text[head] != "else"
        };
        let heads: Vec<_> = (1..text.len()).filter(opens_function).map(|at| places[at].head).collect();
        let next = heads.partition_point(|&head| head <= excerpt.marks[0].start);
        let function = next.checked_sub(1).map_or(0, |own| heads[own])..heads.get(next).copied().unwrap_or(text.len());
        vectors.truncate(words.len());
        let input =
            Input { words: Vec::new(), traits: Lists::default(), near: Vec::new(), relations: Vec::new(), vectors };
        let mut this = Self { excerpt, shape, words, places, function, input };
        this.describe();
        this.relate();
        this
    }

    pub fn text(&self, at: usize) -> &str {
        self.excerpt.words.get(at).map_or("", |word| word)
    }

    /// That of a word of the code, and 0 outside it.
    pub fn class(&self, at: usize) -> usize {
        if at < self.places.len() { self.words[at].class } else { 0 }
    }

    /// The class of the type that the marked function returns, and whether that is a pointer.
    pub fn result(&self) -> (usize, bool) {
        let header = || self.function.clone().take(8).take_while(|&at| self.text(at) != "(");
        let base = header().find(|&at| !matches!(self.text(at), "static" | "inline" | "const"));
        (base.map_or(0, |at| self.class(at)), header().any(|at| self.text(at) == "*"))
    }

    /// The nearest mark, and how far a word is from it.
    fn nearest_mark(&self, at: usize) -> (&Range<usize>, usize) {
        let marks = &self.excerpt.marks;
        let around = marks[marks.partition_point(|mark| mark.end <= at).saturating_sub(1)..].iter().take(2);
        let distances = around.map(|mark| (mark, mark.start.saturating_sub(at) + (at + 1).saturating_sub(mark.end)));
        distances.min_by_key(|found| found.1).expect("an excerpt has a mark")
    }

    fn usages(&self) -> FxHashMap<usize, Usage> {
        let mut all = FxHashMap::<_, Usage>::default();
        for at in self.function.clone() {
            let (usage, side) =
                (all.entry(self.words[at].number).or_default(), usize::from(at >= self.excerpt.marks[0].end));
            let (before, after, place) = (self.text(at.wrapping_sub(1)), self.text(at + 1), self.places[at]);
            usage.count += 1;
            usage.is_marked |= self.nearest_mark(at).1 == 0;
            usage.nearest[side] = usage.nearest[side].filter(|_| side == 1).or(Some(at));
            let is_tested =
                place.callee.is_some_and(|callee| self.text(callee) == "if") && !matches!(after, "->" | ".");
            let is_passed = !is_tested && after == ")" && before != ",";
            let deeds = [after == "=", is_tested, is_passed, after == ":" && place.head == at];
            usage.deeds[side] |= deeds.iter().fold(0, |all, &deed| 2 * all + usize::from(deed));
            if after == "=" && side == 0 {
                let mut value = (at + 2..at + 10).take_while(|&at| self.text(at) != ";");
                usage.origin = value.find(|&at| self.text(at + 1) == "(" && self.words[at].is_name);
            }
        }
        all
    }

    /// The traits of one of the words that follow the code.
    fn outsider(&self, rank: usize) -> impl Iterator<Item = usize> {
        let Excerpt { names, extras, .. } = self.excerpt;
        let extra = rank.checked_sub(names.len());
        let name = extra.map_or_else(|| &names[rank], |extra| &extras[extra]);
        let sort = SORTS.iter().position(|&sort| name.starts_with(sort)).unwrap_or(0);
        let of_name = rows(OF_NAME, [(sort % 3, 3), (extra.map_or(magnitude(rank), |_| 12), 13)]);
        // Messages and names are ranked apart.
        let among = |extra: usize| extras[..extra].iter().filter(|other| other.starts_with('"') == (sort == 3)).count();
        let of_extra = extra.map(|extra| rows(OF_EXTRA, [(sort * 12 + magnitude(among(extra)).min(11), 48), (0, 1)]));
        of_name.into_iter().chain(of_extra.into_iter().flatten())
    }

    fn describe(&mut self) {
        let (usages, Excerpt { marks, gaps, cwe, .. }) = (self.usages(), self.excerpt);
        let (code, first) = (self.places.len() - 1, &marks[0]);
        let pieces = |run: Range<usize>| self.words[run].iter().fold(0, |all, word| all | word.pieces);
        let marked = marks.iter().fold(0, |all, mark| all | pieces(mark.clone()));
        let nearby = pieces(first.start.saturating_sub(24)..code.min(first.end + 16));
        let (mut traits, mut slots) = (Lists::default(), Vec::new());
        for (at, word) in self.words.iter().enumerate() {
            let usage = usages.get(&word.number).copied().unwrap_or_default();
            let own = (word.pieces & !marked).count_ones().min(3) as usize;
            let common = rows(
                0,
                [
                    (usage.count.min(7) * 2 + usize::from(usage.is_marked), 16),
                    (word.shares(marked) * 4 + own + 12 * word.shares(nearby), 36),
                ],
            );
            let Some(&place) = self.places.get(at) else {
                traits.push(common.into_iter().chain(self.outsider(at - code - 1)));
                slots.push([word.number, 0, 0]);
                continue;
            };
            let (mark, distance) = self.nearest_mark(at);
            let edge = match distance {
                0 => 1 + usize::from(at == mark.start) + 2 * usize::from(at + 1 == mark.end),
                _ => 5 * usize::from(at == mark.end),
            };
            let statements = (place.statement - self.places[mark.start].statement).clamp(-6, 6) + 6;
            let braces = (place.braces - self.places[mark.start].braces).clamp(-4, 4) + 4;
            let position = rows(
                OF_PLACE,
                [
                    (usize::from(gaps.contains(&at)) + 2 * usize::from(self.function.contains(&at)), 4),
                    (edge + 6 * marks.len().min(3) - 6, 18),
                    (magnitude(distance).min(19) + 20 * usize::from(at >= mark.end), 40),
                    (statements as usize * 4 + (at - place.head).min(3), 52),
                    (braces as usize * 3 + (place.depth - place.braces).min(2) as usize, 27),
                    (if distance == 0 { family(*cwe) } else { 16 }, 17),
                    (self.class(at.wrapping_sub(2)), CLASSES),
                    (self.class(at.wrapping_sub(1)), CLASSES),
                    (self.class(at + 1), CLASSES),
                    (self.class(at + 2), CLASSES),
                    (self.class(place.head), CLASSES),
                ],
            );
            let [last, next] = usage.nearest;
            let beside =
                |at: Option<usize>, step: isize| (at.map_or(0, |at| self.class(at.wrapping_add_signed(step))), CLASSES);
            let story = word.is_name.then(|| {
                rows(
                    OF_STORY,
                    [
                        (last.map_or(19, |last| magnitude(first.end - last)), 20),
                        (next.map_or(19, |next| magnitude(next - first.end)), 20),
                        (usage.deeds[0], 16),
                        (usage.deeds[1], 16),
                        beside(last, -1),
                        beside(last, 1),
                        beside(last.map(|last| self.places[last].head), 0),
                        beside(next, -1),
                        beside(next, 1),
                    ],
                )
            });
            traits.push(common.into_iter().chain(position).chain(story.into_iter().flatten()));
            let call = usage.origin.or(place.callee).map_or(0, |at| self.words[at].number);
            slots.push([word.number, place.owner, call]);
        }
        (self.input.traits, self.input.words) = (traits, slots);
    }

    fn relate(&mut self) {
        let mut near: Vec<_> = (0..self.places.len()).collect();
        near.sort_by_cached_key(|&at| match self.nearest_mark(at) {
            (mark, distance) if at < mark.start => 2 * distance,
            (_, distance) => 3 * distance,
        });
        near.truncate(NEAR);
        near.sort_unstable();
        let relation = |a: usize, b: usize| {
            let (one, other) = (&self.words[a], &self.words[b]);
            let likeness = match one.number == other.number {
                true => 1 + usize::from(one.is_name),
                false => {
                    3 * usize::from(
                        self.class(a.wrapping_sub(1)) == self.class(b.wrapping_sub(1)) && one.shape == other.shape,
                    )
                }
            };
            let distance = magnitude(a.abs_diff(b)).min(11) + 12 * usize::from(a < b);
            (distance * 8 + likeness * 2 + usize::from(self.places[a].head == self.places[b].head)) as u8
        };
        self.input.relations = near.iter().flat_map(|&a| near.iter().map(move |&b| relation(a, b))).collect();
        self.input.near = near;
    }
}
