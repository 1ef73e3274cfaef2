//! What the network can say: a closed list of words, and open classes whose members it copies from the file.

use anyhow::{Result, ensure};
use rustc_hash::FxHashMap;

use crate::c::{self, Kind};

pub type Class = u16;

pub const CLASSES: usize = 320;
/// How many rows the hashed parts of names share.
pub const BUCKETS: usize = 8192;
pub const MAX_PIECES: usize = 5;

/// No token stands here.
pub const NOTHING: Class = 0;
/// `+ 1` and `- 1` as single answers, so that a hole can lack or shed them.
pub const PLUS_ONE: Class = 1;
pub const MINUS_ONE: Class = 2;
pub const NAME: Class = 3;
pub const UPPER_NAME: Class = 4;
pub const NUMBER: Class = 5;
pub const CHAR: Class = 6;
pub const STRING: Class = 7;
pub const OTHER: Class = 8;
pub const EDGE: Class = 9;
/// The first class that is one word.
pub const FIRST_WORD: Class = 10;

pub fn is_open(class: Class) -> bool {
    (NAME..=STRING).contains(&class)
}

#[derive(Clone)]
pub struct Vocabulary {
    words: Vec<String>,
    classes: FxHashMap<String, Class>,
}

impl Vocabulary {
    pub fn new(words: Vec<String>) -> Result<Self> {
        ensure!(words.len() + usize::from(FIRST_WORD) <= CLASSES, "the vocabulary has too many words");
        let classes = words.iter().cloned().zip(FIRST_WORD..).collect();
        Ok(Self { words, classes })
    }

    /// The fixed words of C, then as many of `common` as fit.
    pub fn with_common(common: impl Iterator<Item = String>) -> Result<Self> {
        let fixed = c::fixed_words().map(String::from);
        Self::new(fixed.chain(common).take(CLASSES - usize::from(FIRST_WORD)).collect())
    }

    pub fn words(&self) -> &[String] {
        &self.words
    }

    pub fn word(&self, class: Class) -> Option<&str> {
        self.words.get(usize::from(class.checked_sub(FIRST_WORD)?)).map(String::as_str)
    }

    pub fn closed(&self, word: &str) -> Option<Class> {
        self.classes.get(word).copied()
    }

    pub fn class(&self, word: &str, kind: Kind) -> Class {
        self.closed(word).unwrap_or(open_class(word, kind))
    }
}

/// The class of a word that has none of its own.
pub fn open_class(word: &str, kind: Kind) -> Class {
    match kind {
        Kind::Name if c::is_upper(word) => UPPER_NAME,
        Kind::Name => NAME,
        Kind::Number => NUMBER,
        Kind::Char => CHAR,
        Kind::String => STRING,
        Kind::Edge => EDGE,
        _ => OTHER,
    }
}

/// The row that a spelling shares with others, whatever its case.
pub fn bucket(spelling: &str) -> u16 {
    let step = |hash: u32, byte: u8| (hash ^ u32::from(byte.to_ascii_lowercase())).wrapping_mul(0x0100_0193);
    let hash = spelling.bytes().fold(0x811c_9dc5, step);
    ((hash ^ hash >> 15) as usize % BUCKETS) as u16
}

/// A token as the network reads it: its class and the hashed parts of its spelling.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Word {
    pub class: Class,
    count: u8,
    pieces: [u16; MAX_PIECES],
}

impl Word {
    pub fn new(spelling: &str, kind: Kind, class: Class) -> Self {
        let mut word = Self { class, ..Self::default() };
        // Past the limit, later parts take the place of earlier ones: names differ most at their ends.
        let mut seen = 0;
        let mut add = |piece: &str| {
            word.pieces[seen % MAX_PIECES] = bucket(piece);
            seen += 1;
        };
        match kind {
            Kind::Name => c::pieces(spelling).for_each(add),
            Kind::String => c::pieces(spelling).take(MAX_PIECES).for_each(add),
            Kind::Char => add(spelling),
            Kind::Number => {
                add(spelling);
                add(if spelling.starts_with("0x") {
                    "<hex>"
                } else if spelling.contains('.') {
                    "<real>"
                } else {
                    "<whole>"
                });
            }
            _ => {}
        }
        word.count = seen.min(MAX_PIECES) as u8;
        word
    }

    pub fn pieces(&self) -> &[u16] {
        &self.pieces[..usize::from(self.count)]
    }

    /// The rows of the embedding table that add up to this word, each with its weight.
    pub fn rows(&self) -> impl Iterator<Item = (usize, f32)> {
        let weight = f32::from(self.count.max(1)).sqrt().recip();
        let pieces = self.pieces().iter().map(move |&piece| (CLASSES + usize::from(piece), weight));
        [(usize::from(self.class), 1.0)].into_iter().chain(pieces)
    }
}
