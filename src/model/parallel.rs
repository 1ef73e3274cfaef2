//! Nearby code of the same shape as a hole's, and the renaming that leads from there to here.

use super::precedents::{REACH, agree};
use super::text::{Hole, Text};
use crate::c::difference;

/// How far to look on each side.
const RANGE: usize = 200;

pub struct Parallel<'a> {
    /// The token that stands where the hole does.
    pub at: usize,
    pub likeness: usize,
    word: &'a str,
    /// Parts of names there, with what they became here.
    renames: Vec<(&'a [u8], &'a [u8])>,
    /// The token there also stands elsewhere in its line, and is the same here.
    kept: bool,
}

impl<'a> Parallel<'a> {
    /// The most alike place before the hole, and after it.
    pub fn around(text: &'a Text, hole: &Hole) -> [Option<Self>; 2] {
        let tokens = text.source.tokens();
        [
            Self::best(text, hole, (tokens.start..hole.start - 1).rev().take(RANGE)),
            Self::best(text, hole, (hole.end + 1..tokens.end).take(RANGE)),
        ]
    }

    fn best(text: &'a Text, hole: &Hole, places: impl Iterator<Item = usize>) -> Option<Self> {
        let (source, shapes) = (text.source, &text.shapes);
        let (before, after) = (shapes[hole.start - 1], shapes[hole.end]);
        let mut best = (4, None);
        for at in places.filter(|&at| shapes[at - 1] == before && shapes[at + 1] == after && text.is_operand(at)) {
            let (left, right) = agree(shapes, hole, &(at..at + 1));
            let (same_left, same_right) = agree(source.symbols(), hole, &(at..at + 1));
            let runs = [left.trailing_ones() as usize, right.trailing_ones() as usize];
            let same = |mask: u8, run: usize| (u16::from(mask) << (16 - run.max(1))).count_ones() as usize;
            let likeness = runs[0] + runs[1] + same(same_left, runs[0]) + same(same_right, runs[1]);
            if likeness > best.0 {
                best = (likeness, Some((at, runs)));
            }
        }
        let (at, [left, right]) = best.1?;
        let mut parallel = Self { at, likeness: best.0, word: source.word(at), renames: Vec::new(), kept: false };
        let pairs = (1..=left).map(|d| (at - d, hole.start - d)).chain((0..right).map(|d| (at + 1 + d, hole.end + d)));
        for (there, here) in pairs {
            if source.symbol(there) != source.symbol(here) {
                parallel.renames.push(difference(source.word(there), source.word(here)));
            } else {
                parallel.kept |= source.symbol(there) == source.symbol(at);
            }
        }
        Some(parallel)
    }

    pub fn renames(&self) -> usize {
        self.renames.len()
    }

    /// Whether the renaming turns the token there into `word`.
    pub fn leads_to(&self, word: &str) -> bool {
        let (old, new) = difference(self.word, word);
        word != self.word
            && self.renames.iter().any(|(a, b)| a.eq_ignore_ascii_case(old) && b.eq_ignore_ascii_case(new))
    }

    /// Whether the token there holds a part that was renamed here.
    pub fn is_stale(&self) -> bool {
        let word = self.word.as_bytes();
        self.renames.iter().any(|(old, _)| match old.len() {
            0 => false,
            1 => word.starts_with(old) || word.ends_with(old),
            length => word.windows(length).any(|part| part.eq_ignore_ascii_case(old)),
        })
    }

    /// How `word` relates to the token there, and how alike the places are, as a number from 1 to 63.
    pub fn verdict(&self, word: &str) -> usize {
        1 + self.relation(word) * 7 + (self.likeness - 5) * 7 / (4 * REACH - 4)
    }

    /// 0 to 3 for the same token, 4 for its renaming, 5 and 6 for its neighbours in a series, and 7 or 8 otherwise.
    pub fn relation(&self, word: &str) -> usize {
        if word == self.word {
            match () {
                () if self.kept => 0,
                () if self.renames.is_empty() => 1,
                () if self.is_stale() => 2,
                () => 3,
            }
        } else if self.leads_to(word) {
            4
        } else {
            let (old, new) = difference(self.word, word);
            let common = word.len() - new.len();
            let is_successor = old.len() == 1 && new.len() == 1 && old[0].abs_diff(new[0]) == 1;
            match () {
                () if is_successor => 5 + usize::from(new[0] > old[0]),
                () => 7 + usize::from(common >= new.len().max(old.len())),
            }
        }
    }
}
