//! Words as the numbers that the transformer takes, in training and in use alike.

use rustc_hash::FxHashMap;

use crate::c::{self, KEYWORDS, Kind};
use crate::model::transformer::Step;
use crate::model::transformer::fused::Lists;
use crate::model::vocabulary::{self, CLASSES, FIRST_WORD, bucket};

/// The empty word, which a lexicon starts with.
pub const STOP: Step = Step::Word(0);

#[derive(Clone, Copy)]
pub struct Word {
    pub number: usize,
    /// Its own number if it is among the commonest, and otherwise its kind.
    pub class: usize,
    /// The same for all names, for all numbers, and so on.
    pub shape: usize,
    pub is_name: bool,
    /// 1 if it opens parentheses, braces or square brackets, and -1 if it closes them.
    pub brackets: [i8; 3],
    /// A bit for each part of its spelling.
    pub pieces: u128,
}

impl Word {
    /// How many parts it shares with some others, up to 2.
    pub fn shares(&self, pieces: u128) -> usize {
        let both = self.pieces & pieces;
        usize::from(both != 0) + usize::from(both & both.wrapping_sub(1) != 0)
    }
}

/// The lexicon's words, and then those of some excerpts.
#[derive(Clone, Default)]
pub struct Dictionary<'a> {
    pub spellings: Vec<&'a str>,
    pub words: Vec<Word>,
    /// Each word's rows of the embedding: its class, its whole spelling and its parts.
    pub rows: Lists,
    numbers: FxHashMap<&'a str, usize>,
}

impl<'a> Dictionary<'a> {
    pub fn new(lexicon: &'a [String]) -> Self {
        let mut this = Self::default();
        for (index, word) in lexicon.iter().enumerate() {
            this.push(word, Some(usize::from(FIRST_WORD) + index).filter(|&class| class < CLASSES));
        }
        this
    }

    fn push(&mut self, spelling: &'a str, class: Option<usize>) -> Word {
        let kind = c::lex(spelling.as_bytes()).next().map_or(Kind::Edge, |lexeme| lexeme.kind);
        let (open, number) = (vocabulary::open_class(spelling, kind), self.words.len());
        let (parts, class) = (vocabulary::Word::new(spelling, kind, open), class.unwrap_or(open.into()));
        let is_name = kind == Kind::Name && !KEYWORDS.contains(&spelling);
        let shape = if is_name || kind != Kind::Name && vocabulary::is_open(open) { open.into() } else { class };
        let pieces = parts.pieces().iter().fold(0, |all, piece| all | u128::from(is_name) << (piece % 128));
        let buckets = [bucket(spelling)].into_iter().chain(parts.pieces().iter().copied());
        self.rows.push([class].into_iter().chain(buckets.map(|bucket| CLASSES + usize::from(bucket))));
        self.numbers.insert(spelling, number);
        self.spellings.push(spelling);
        let brackets =
            [("(", ")"), ("{", "}"), ("[", "]")].map(|(a, b)| i8::from(spelling == a) - i8::from(spelling == b));
        self.words.push(Word { number, class, shape, is_name, brackets, pieces });
        self.words[number]
    }

    pub fn word(&mut self, spelling: &'a str) -> Word {
        match self.numbers.get(spelling) {
            Some(&number) => self.words[number],
            None => self.push(spelling, None),
        }
    }
}

/// Some traits, each a value and how many values it can take, as rows of one table. A value past its range is its last.
pub fn rows<const N: usize>(first: usize, traits: [(usize, usize); N]) -> [usize; N] {
    let mut end = first;
    traits.map(|(value, range)| {
        end += range;
        end - range + value.min(range - 1)
    })
}
