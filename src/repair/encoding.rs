//! Excerpts and splices as the numbers that the transformer takes, in training and in use alike.

use std::borrow::Cow;

use anyhow::Result;
use rustc_hash::FxHashMap;

use super::embeddings::Embeddings;
use super::excerpt::Excerpt;
use super::weakness::family;
use crate::c::{self, Kind, Splice};
use crate::model::transformer::{POSITIONS, Problems, Step, TRAITS, WORD_ROWS};
use crate::model::vocabulary::{CLASSES, FIRST_WORD, Word, bucket};
use crate::model::{Vocabulary, magnitude};

/// A lexicon starts with the word that ends a patch, and the one that stands for whatever cannot be written.
pub const SPECIAL: [&str; 2] = ["", "@unknown"];
pub const STOP: Step = Step::Word(0);
pub const UNKNOWN: Step = Step::Word(1);

/// How many values each trait of a position can take.
const RANGES: [usize; TRAITS] = [8, 8, 48, 16, 16, 16, 32];

pub struct Encoder<'a> {
    pub problems: Problems,
    /// The spelling of each of the problems' words.
    pub spellings: Vec<Cow<'a, str>>,
    indices: FxHashMap<Cow<'a, str>, u32>,
    lexicon: usize,
    classes: Vocabulary,
    embeddings: Option<&'a Embeddings>,
}

impl<'a> Encoder<'a> {
    pub fn new(lexicon: &'a [String], embeddings: Option<&'a Embeddings>) -> Result<Self> {
        let classes = Vocabulary::new(
            lexicon.iter().skip(SPECIAL.len()).take(CLASSES - usize::from(FIRST_WORD)).cloned().collect(),
        )?;
        let (problems, spellings, indices) = Default::default();
        let mut this = Self { problems, spellings, indices, lexicon: lexicon.len(), classes, embeddings };
        lexicon.iter().for_each(|word| _ = this.push(word.into()));
        Ok(this)
    }

    fn push(&mut self, spelling: Cow<'a, str>) -> u32 {
        let kind = c::lex(spelling.as_bytes()).next().map_or(Kind::Edge, |lexeme| lexeme.kind);
        let word = Word::new(&spelling, kind, self.classes.class(&spelling, kind));
        let buckets = [bucket(&spelling)].into_iter().chain(word.pieces().iter().copied());
        let mut rows = [0; WORD_ROWS];
        rows[0] = word.class as i16;
        rows[1..].iter_mut().zip(buckets).for_each(|(row, bucket)| *row = (CLASSES as u16 + bucket) as i16);
        self.problems.rows.push(rows);
        self.indices.insert(spelling.clone(), self.spellings.len() as u32);
        self.spellings.push(spelling);
        self.spellings.len() as u32 - 1
    }

    fn intern(&mut self, spelling: &str) -> u32 {
        self.indices.get(spelling).copied().unwrap_or_else(|| self.push(spelling.to_owned().into()))
    }

    pub fn add(&mut self, excerpt: &Excerpt, splices: &[Splice]) -> Result<()> {
        let names = excerpt.names.iter().map(|name| &name[1..]);
        let mut words: Vec<_> =
            excerpt.words.iter().map(String::as_str).chain([""]).chain(names).map(|word| self.intern(word)).collect();
        words.resize(POSITIONS, 0);
        let mut patch = Vec::new();
        for splice in splices {
            patch.extend([splice.at.start, splice.at.end].map(Step::Place));
            let known = |word: &String| {
                self.indices.get(&**word).copied().filter(|&i| (i as usize) < self.lexicon || words.contains(&i))
            };
            patch.extend(splice.words.iter().map(|word| known(word).map_or(UNKNOWN, Step::Word)));
        }
        patch.push(STOP);
        self.problems.patches.push(patch);
        self.problems.traits.extend(traits(excerpt, &words, &self.problems.rows));
        self.problems.words.extend(words);
        self.problems
            .vectors
            .extend(self.embeddings.map(|all| all.vectors(excerpt)).transpose()?.into_iter().flatten());
        Ok(())
    }
}

fn traits(excerpt: &Excerpt, words: &[u32], rows: &[[i16; WORD_ROWS]]) -> Vec<[u8; TRAITS]> {
    let (code, marks) = (excerpt.words.len(), &excerpt.marks);
    let pieces = |word: u32| rows[word as usize][2..].iter().copied().filter(|&row| row != 0);
    let marked: Vec<_> = marks.iter().cloned().flatten().map(|at| words[at]).collect();
    let marked_pieces: Vec<_> = marked.iter().flat_map(|&word| pieces(word)).collect();
    let mut counts = FxHashMap::<u32, usize>::default();
    words[..code].iter().for_each(|&word| *counts.entry(word).or_default() += 1);
    let depths = excerpt.words.iter().scan([0, 0], |[braces, brackets], word| {
        *braces += i32::from(word == "{") - i32::from(word == "}");
        *brackets = (*brackets + i32::from(word == "(") - i32::from(word == ")")).max(0) * i32::from(word != "{");
        Some([*braces, *brackets])
    });
    let depths: Vec<_> = depths.collect();
    let describe = |(at, &word): (usize, &u32)| {
        let part = match at.checked_sub(code + 1).map(|name| excerpt.names.get(name)) {
            None if at == code => 2,
            None => usize::from(excerpt.gaps.contains(&at)),
            Some(None) => 3,
            Some(Some(name)) => 4 + " .(".find(&name[..1]).unwrap_or(0),
        };
        let next = marks.partition_point(|mark| mark.end <= at);
        let (after, before) = (
            next.checked_sub(1).map(|last| at - marks[last].end),
            marks.get(next).map(|mark| mark.start.saturating_sub(at)),
        );
        let mark = match marks.get(next).filter(|mark| mark.start <= at) {
            Some(mark) => 1 + usize::from(at == mark.start) + 2 * usize::from(at + 1 == mark.end),
            None => 5 * usize::from(after == Some(0)),
        };
        let distance = match (before, after) {
            _ if at > code => 47,
            (Some(before), _) if after.is_none_or(|after| before <= after) => magnitude(before),
            (_, after) => 20 + magnitude(after.unwrap_or(0)),
        };
        let shared = pieces(word).filter(|piece| marked_pieces.contains(piece)).count();
        let depth = |&[braces, brackets]: &[i32; 2]| {
            (braces - depths[marks[0].start][0]).clamp(-4, 4) + 5 + 9 * brackets.min(2)
        };
        let values = [
            part,
            mark,
            distance,
            counts.get(&word).map_or(0, |&count| count.min(7)) * 2 + usize::from(marked.contains(&word)),
            shared.min(3) * 4 + (pieces(word).count() - shared).min(3),
            family(excerpt.cwe),
            depths.get(at).map_or(0, depth) as usize,
        ];
        std::array::from_fn(|i| (RANGES[..i].iter().sum::<usize>() + values[i]) as u8)
    };
    words.iter().enumerate().map(describe).collect()
}
