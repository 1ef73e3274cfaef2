//! A file as the network reads it, and the windows that it is read in.

use std::ops::Range;
use std::sync::OnceLock;

use super::vocabulary::{Class, MINUS_ONE, NAME, NOTHING, PLUS_ONE, Vocabulary, Word};
use crate::c::{Kind, Source, Symbol};

/// How many tokens one window judges.
pub const WINDOW: usize = 256;
/// How much more of a long function it reads on each side of them.
const MARGIN: usize = 32;

/// Tokens that the network is not shown and must predict. An empty hole is the gap before a token.
pub type Hole = Range<usize>;

pub struct Text<'a> {
    pub source: &'a Source<'a>,
    classes: Vec<Class>,
    /// For each token, its class with all names and literals alike.
    pub(super) shapes: Vec<u8>,
    words: Vec<OnceLock<Word>>,
}

impl<'a> Text<'a> {
    pub fn new(source: &'a Source<'a>, vocabulary: &Vocabulary) -> Self {
        let classes: Vec<_> = source.spellings().map(|(word, kind)| vocabulary.class(word, kind)).collect();
        let shape = |((_, kind), &class): ((_, Kind), &Class)| match kind {
            Kind::Name | Kind::Number | Kind::Char | Kind::String => NAME as u8,
            _ => class as u8,
        };
        let shapes: Vec<_> = source.spellings().zip(&classes).map(shape).collect();
        let shapes = source.symbols().iter().map(|&symbol| shapes[symbol as usize]).collect();
        Self { source, words: vec![OnceLock::new(); classes.len()], classes, shapes }
    }

    pub fn class(&self, at: usize) -> Class {
        self.classes[self.source.symbol(at) as usize]
    }

    /// Whether the token is a name or a literal.
    pub fn is_operand(&self, at: usize) -> bool {
        self.shapes[at] == NAME as u8
    }

    pub fn word(&self, at: usize) -> &Word {
        let symbol: Symbol = self.source.symbol(at);
        self.words[symbol as usize]
            .get_or_init(|| Word::new(self.source.word(at), self.source.kind(at), self.class(at)))
    }

    /// The class of `+ 1` or `- 1`, if one starts at `at`.
    pub fn term(&self, at: usize) -> Option<Class> {
        match self.source.word(at) {
            "+" if self.source.word(at + 1) == "1" => Some(PLUS_ONE),
            "-" if self.source.word(at + 1) == "1" => Some(MINUS_ONE),
            _ => None,
        }
    }

    /// The class of what really stands in a hole.
    pub fn filling(&self, hole: &Hole) -> Class {
        match hole.len() {
            0 => NOTHING,
            1 => self.class(hole.start),
            _ => self.term(hole.start).unwrap_or(NOTHING),
        }
    }
}

/// Windows are cut from the file alone, so a token's score does not depend on what else is being checked.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Window {
    pub judged: Range<usize>,
    pub read: Range<usize>,
}

impl Window {
    pub fn at(source: &Source, token: usize) -> Self {
        let segment = source.segment(token);
        let size = segment.len().div_ceil(segment.len().div_ceil(WINDOW));
        let start = token - (token - segment.start) % size;
        let judged = start..segment.end.min(start + size);
        Self { read: segment.start.max(start.saturating_sub(MARGIN))..segment.end.min(judged.end + MARGIN), judged }
    }

    /// Whether it is mostly numbers, about which there is nothing to learn or to say.
    pub fn is_table(&self, source: &Source) -> bool {
        self.judged.clone().filter(|&at| matches!(source.kind(at), Kind::Number | Kind::Char)).count() * 3
            >= self.judged.len()
    }

    /// The windows that judge some tokens.
    pub fn covering(source: &Source, tokens: Range<usize>) -> impl Iterator<Item = Self> {
        let window = move |at: usize| (at < tokens.end).then(|| Self::at(source, at));
        std::iter::successors(window(tokens.start), move |last| window(last.judged.end))
    }
}
