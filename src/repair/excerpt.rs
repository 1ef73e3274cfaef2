//! What the transformer is shown of a file: the code around the suspect lines, and names and messages from the rest of
//! it and from its headers.

use bstr::BStr;
use rustc_hash::FxHashSet;
use serde::{Deserialize, Serialize};

use super::headers::Headers;
use crate::c::{self, Kind, Role, Source, Splice, Tokens};

pub const CODE: usize = 304;
pub const NAMES: usize = 79;
/// How many messages and names from headers are shown in all, how many of those are messages, and how long one may be.
pub const EXTRAS: usize = 48;
const MESSAGES: usize = 8;
const MESSAGE_LENGTH: usize = 48;
/// What a word from outside the code starts with: it is plain, a member, a function or a string.
pub const SORTS: [char; 4] = [' ', '.', '(', '"'];
/// How much of the start of the function is shown, however far off it is.
const HEADER: usize = 48;
/// How many tokens further off the neighbouring functions count as.
const OUTSIDE: usize = 160;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Excerpt {
    pub words: Vec<String>,
    /// The suspect lines, in order.
    pub marks: Vec<Tokens>,
    /// The words before which something is left out.
    pub gaps: Vec<usize>,
    /// The likeliest first. A member starts with `.` and a function with `(`.
    pub names: Vec<String>,
    /// Strings from the rest of the file, each after a `"`, and then names from its headers.
    #[serde(default)]
    pub extras: Vec<String>,
    pub cwe: Option<u32>,
    /// Where each word stands in its file.
    #[serde(skip)]
    pub places: Vec<usize>,
}

impl Excerpt {
    /// The `size` tokens of `within` that are nearest to the marks, which are in order and not empty.
    pub fn around(source: &Source, marks: &[Tokens], within: Tokens, size: usize) -> Self {
        let segment = source.segment(marks[0].start);
        let header = segment.start..segment.end.min(segment.start + HEADER);
        let header = source.function_at(marks[0].start).map_or(0..0, |_| header);
        let mut places: Vec<usize> = header.clone().collect();
        let mut done = within.start;
        for mark in marks {
            let end = within.end.min(mark.end.min(mark.start + size) + size);
            places.extend((done.max(mark.start.saturating_sub(size))..end).filter(|at| !header.contains(at)));
            done = end.max(done);
        }
        let cost = |&at: &usize| {
            let distance = |mark: &Tokens| mark.start.saturating_sub(at) + (at + 1).saturating_sub(mark.end) * 5 / 4;
            let next = marks.partition_point(|mark| mark.end <= at);
            let nearest = marks[next.saturating_sub(1)..].iter().take(2).map(distance).min().unwrap_or(0);
            let cost = if header.contains(&at) { nearest.min(40 + at - header.start) } else { nearest };
            (cost + if segment.contains(&at) { 0 } else { OUTSIDE }, at)
        };
        places.sort_by_cached_key(cost);
        places.truncate(size);
        places.sort_unstable();
        let index = |at: usize| places.partition_point(|&place| place < at);
        Self {
            words: places.iter().map(|&at| source.word(at).into()).collect(),
            marks: marks.iter().map(|mark| index(mark.start)..index(mark.end)).filter(|m| !m.is_empty()).collect(),
            gaps: (1..places.len()).filter(|&i| places[i] > places[i - 1] + 1).collect(),
            names: Vec::new(),
            extras: Vec::new(),
            cwe: None,
            places,
        }
    }

    /// Adds the names, numbers and strings from elsewhere in the file that a patch is likeliest to need: those that keep
    /// company with the names near the marks, are spelled like them, or are near.
    pub fn with_names(mut self, source: &Source) -> Self {
        let is_hidden = |at: &usize| self.places.binary_search(at).is_err();
        let centre = self.places[self.marks[0].start.min(self.places.len() - 1)];
        let mut scores = vec![0f32; source.spellings().len()];
        let mut pieces = FxHashSet::default();
        for mark in &self.marks {
            for (at, word) in self.words.iter().enumerate().take(mark.end + 8).skip(mark.start.saturating_sub(16)) {
                let found = source.find(word).map(|symbol| source.occurrences(symbol));
                let Some(all) = found.filter(|all| source.is_name(all[0] as usize)) else { continue };
                pieces.extend(c::pieces(word));
                let weight = if mark.contains(&at) { 4.0 } else { 2.0 } / all.len().min(12) as f32;
                let first = all.partition_point(|&other| (other as usize) < centre).saturating_sub(6);
                for other in all[first..].iter().take(12).map(|&other| other as usize).filter(is_hidden) {
                    for near in other - c::PAD..(other + 2 * c::PAD).min(source.tokens().end) {
                        scores[source.symbol(near) as usize] += weight / (1.0 + near.abs_diff(other) as f32 / 4.0);
                    }
                }
            }
        }
        let shown: FxHashSet<&str> = self.words.iter().map(String::as_str).collect();
        let segment = source.segment(centre);
        let mut ranked = Vec::new();
        for (symbol, (word, kind)) in source.spellings().enumerate() {
            let is_message = kind == Kind::String && word.len() <= MESSAGE_LENGTH;
            if !is_message && !matches!(kind, Kind::Name | Kind::Number | Kind::Char) || shown.contains(word) {
                continue;
            }
            let all = source.occurrences(symbol as u32);
            let next = all.partition_point(|&at| (at as usize) < centre);
            let nearby = all[next.saturating_sub(2)..].iter().take(4).map(|&at| at as usize).filter(is_hidden);
            let Some(at) = nearby.min_by_key(|at| at.abs_diff(centre)) else { continue };
            let is_local =
                source.latest_declaration(at).is_some_and(|d| matches!(d.role, Role::Local | Role::Parameter));
            if is_local && !segment.contains(&at) || source.word(at - 1) == "#include" && is_message {
                continue;
            }
            let (shared, own) = c::pieces(word)
                .fold((0.0, 0.0), |(shared, own), piece| (shared + f32::from(pieces.contains(piece)), own + 1.0));
            let score = (1.0 + 4.0 * scores[symbol]).ln() + 3.0 * shared / (own + 1.0) + 0.3 * (all.len() as f32).ln()
                - 0.4 * (at.abs_diff(centre) as f32 + 200.0).ln()
                + if segment.contains(&at) { 1.5 } else { 0.0 };
            ranked.push((score, at));
        }
        ranked.sort_unstable_by(|a, b| b.0.total_cmp(&a.0).then(a.1.cmp(&b.1)));
        let (messages, names): (Vec<_>, Vec<_>) =
            ranked.into_iter().map(|(_, at)| at).partition(|&at| source.kind(at) == Kind::String);
        self.names = names.into_iter().take(NAMES).map(|at| described(source, at)).collect();
        self.extras = messages.into_iter().take(MESSAGES).map(|at| described(source, at)).collect();
        self
    }

    /// Adds names from the headers of the file at `path`, after [`Self::with_names`].
    pub fn with_headers(mut self, source: &Source, path: &BStr, headers: &Headers) -> Self {
        let names = headers.names(path, source, &self, EXTRAS - MESSAGES);
        self.extras.extend(names);
        self
    }

    /// All that a patch can copy.
    pub fn spellings(&self) -> impl Iterator<Item = &str> {
        self.words.iter().map(String::as_str).chain(self.names.iter().chain(&self.extras).map(|name| &name[1..]))
    }

    /// A splice of the file as one of the excerpt, if all that it touches is shown.
    pub fn inward(&self, splice: &Splice) -> Option<Splice> {
        let start = self.places.partition_point(|&place| place < splice.at.start);
        let inner = Splice { at: start..start + splice.at.len(), words: splice.words.clone() };
        self.outward(&inner).filter(|outer| outer.at == splice.at).map(|_| inner)
    }

    /// A splice of the excerpt as one of the file, unless it runs over a gap.
    pub fn outward(&self, splice: &Splice) -> Option<Splice> {
        let start = self.places.get(splice.at.start).copied().unwrap_or(self.places.last()? + 1);
        let is_unbroken = splice.at.is_empty() || *self.places.get(splice.at.end - 1)? + 1 == start + splice.at.len();
        is_unbroken.then(|| Splice { at: start..start + splice.at.len(), words: splice.words.clone() })
    }
}

/// A token after one of [`SORTS`].
pub(super) fn described(source: &Source, at: usize) -> String {
    let sort = match () {
        () if source.kind(at) == Kind::String => '"',
        () if source.is_member(at) || source.declares(at).is_some_and(|d| d.role == Role::Field) => '.',
        () if source.word(at + 1) == "(" => '(',
        () => ' ',
    };
    format!("{sort}{}", source.word(at))
}
