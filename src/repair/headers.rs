//! The names from a file's headers that a patch is likeliest to need.

use std::sync::Arc;

use bstr::BStr;
use rustc_hash::{FxHashMap, FxHashSet};

use super::excerpt::{Excerpt, described};
use crate::c::{Kind, Role, Source};
use crate::model::vocabulary::{BUCKETS, MAX_PIECES, NAME, Word};
use crate::project::{File, Memo, Project, Tree};

/// How many headers are read, the directly included first, and how many of their names are ranked.
const HEADERS: usize = 64;
const CANDIDATES: usize = 20_000;
/// How many names of the code the candidates are compared with. Each is a bit of a `u64`.
const ANCHORS: usize = 64;
/// How many declarations on each side of a mention count as its neighbours.
const NEIGHBOURS: usize = 24;
/// How many mentions of one name count in one header.
const MENTIONS: usize = 24;

struct Declared {
    /// With the first character that [`Excerpt::names`] have.
    text: String,
    role: Role,
    parts: Word,
}

struct Header {
    declared: Vec<Declared>,
    /// For each name, the declarations that it stands in or before.
    mentions: FxHashMap<Box<str>, Vec<u32>>,
}

impl Header {
    fn new(text: &[u8]) -> Self {
        let source = Source::new(text);
        let (mut declared, mut mentions) = (Vec::new(), FxHashMap::<Box<str>, Vec<u32>>::default());
        for at in source.tokens().filter(|&at| source.is_name(at)) {
            let (word, role) = (source.word(at), source.declares(at).map(|own| own.role));
            if matches!(role, Some(Role::Local | Role::Parameter)) {
                continue;
            }
            // A parameter's type belongs to the prototype that it is in, and any other name to the next declaration.
            let index = declared.len().saturating_sub(usize::from(source.word(source.parent(at)) == "(")) as u32;
            match mentions.get_mut(word) {
                Some(known) if known.len() < MENTIONS => known.push(index),
                Some(_) => {}
                None => drop(mentions.insert(word.into(), vec![index])),
            }
            let is_guard = source.word(at - 1) == "#define" && source.word(at + 1) == "\n";
            if let Some(role) = role.filter(|_| !is_guard) {
                declared.push(Declared {
                    text: described(&source, at),
                    role,
                    parts: Word::new(word, Kind::Name, NAME),
                });
            }
        }
        Self { declared, mentions }
    }

    /// For each declaration, how near it is to mentions of the anchors.
    fn company(&self, anchors: &[Anchor]) -> Vec<f32> {
        let mut scores = vec![0.0; self.declared.len()];
        for anchor in anchors {
            let mentions = self.mentions.get(anchor.word).map_or(&[][..], |all| all);
            for &index in mentions {
                let (index, weight) = (index as usize, anchor.weight / (mentions.len() as f32).sqrt());
                let reach = if mentions.len() > 4 { 2 } else { NEIGHBOURS };
                for (near, score) in scores.iter_mut().enumerate().take(index + reach).skip(index.saturating_sub(reach))
                {
                    *score += weight / (1.0 + near.abs_diff(index) as f32 / 4.0);
                }
            }
        }
        scores
    }
}

/// A name near the suspect lines, or the type of a variable there.
struct Anchor<'a> {
    word: &'a str,
    /// 1 on a suspect line, and less further off.
    weight: f32,
    parts: Word,
}

/// The heaviest first.
fn anchors<'a>(source: &'a Source, excerpt: &Excerpt) -> Vec<Anchor<'a>> {
    let (mut all, segment) = (Vec::new(), source.segment(excerpt.places[excerpt.marks[0].start]));
    for (index, &at) in excerpt.places.iter().enumerate().filter(|(_, at)| source.is_name(**at) && segment.contains(at))
    {
        let distances =
            excerpt.marks.iter().map(|mark| mark.start.saturating_sub(index) + (index + 1).saturating_sub(mark.end));
        let weight = match distances.min() {
            Some(0) | None => 1.0,
            Some(distance) => 0.25 + 0.4 / (1.0 + distance as f32 / 24.0),
        };
        let variable = source.latest_declaration(at).filter(|own| matches!(own.role, Role::Local | Role::Parameter));
        let named = variable.map_or(at, |own| own.base);
        all.extend(source.is_name(named).then(|| (source.word(named), weight)));
    }
    all.sort_by(|a, b| b.1.total_cmp(&a.1));
    let mut seen = FxHashSet::default();
    let distinct = all.into_iter().filter(|(word, _)| seen.insert(*word)).take(ANCHORS);
    distinct.map(|(word, weight)| Anchor { word, weight, parts: Word::new(word, Kind::Name, NAME) }).collect()
}

/// How much a name is spelled like the anchor that it shares most parts with, from 0 to 1, and what share of its parts
/// any anchor has. `holders` has the anchors of each part.
fn likeness(parts: &[u16], anchors: &[Anchor], holders: &[u64]) -> (f32, f32) {
    // The anchors that share at least 0, 1, 2 and so on.
    let (mut sharing, mut known) = ([0; MAX_PIECES + 1], 0);
    sharing[0] = u64::MAX;
    for &part in parts {
        let own = holders[usize::from(part)];
        known += usize::from(own != 0);
        (1..=MAX_PIECES).rev().for_each(|count| sharing[count] |= sharing[count - 1] & own);
    }
    let Some(shared) = (1..=MAX_PIECES).rfind(|&count| sharing[count] != 0) else { return (0.0, 0.0) };
    let anchor = &anchors[sharing[shared].trailing_zeros() as usize];
    let longer = parts.len().max(anchor.parts.pieces().len());
    (anchor.weight * shared as f32 / (longer as f32 + 0.5), known as f32 / (parts.len() as f32 + 0.5))
}

/// The headers of one tree, each read once.
pub struct Headers<'a> {
    project: Project<'a>,
    read: Memo<File, Arc<Header>>,
}

impl<'a> Headers<'a> {
    pub fn new(tree: &'a Tree<'a>) -> Self {
        Self { project: Project::new(tree), read: Memo::default() }
    }

    /// Up to `count` names that an excerpt of the file at `path` lacks, the likeliest first: those that are declared
    /// beside the names near its marks, or are spelled like them.
    pub fn names(&self, path: &BStr, source: &Source, excerpt: &Excerpt, count: usize) -> Vec<String> {
        let includes = source.places("#include").iter().map(|&at| source.word(at as usize + 1).as_bytes());
        let read = |file| self.read.get_or(file, || Arc::new(Header::new(self.project.text(file))));
        let headers: Vec<_> = self.project.nearest_includes(path, includes, HEADERS).into_iter().map(read).collect();
        let (anchors, mut holders) = (anchors(source, excerpt), vec![0u64; BUCKETS]);
        for (index, anchor) in anchors.iter().enumerate() {
            anchor.parts.pieces().iter().for_each(|&part| holders[usize::from(part)] |= 1 << index);
        }
        let mut ranked = Vec::new();
        for (declared, company) in
            headers.iter().flat_map(|header| header.declared.iter().zip(header.company(&anchors))).take(CANDIDATES)
        {
            let (like, known) = likeness(declared.parts.pieces(), &anchors, &holders);
            let company = company / (company + 1.0);
            // A member's name is short, and says less than where it is declared.
            let score = match declared.role {
                Role::Field => 2.0 * company + 1.2 * like + 0.5 * known,
                Role::Global => company + 1.5 * like + 0.3 * known,
                _ => 1.5 * company + 2.0 * like + 0.6 * known,
            };
            ranked.extend((score > 0.5).then_some((score, &*declared.text)));
        }
        let order = |a: &(f32, &str), b: &(f32, &str)| b.0.total_cmp(&a.0).then_with(|| a.1.cmp(b.1));
        if ranked.len() > 4 * count {
            ranked.select_nth_unstable_by(4 * count, order);
            ranked.truncate(4 * count);
        }
        ranked.sort_unstable_by(order);
        let mut shown: FxHashSet<_> = excerpt.spellings().collect();
        let new = ranked.into_iter().filter(|(_, text)| shown.insert(&text[1..]));
        new.take(count).map(|(_, text)| text.into()).collect()
    }
}
