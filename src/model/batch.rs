//! Windows to read and questions to answer, reduced to the numbers that the network takes.

use std::ops::Range;

use rustc_hash::FxHashMap;

use super::choices::{Choice, TRAIT_COUNT};
use super::text::{Hole, Text};
use super::vocabulary::{Class, Word};

/// For each direction, the token whose state is meant, as an index into [`Batch::tokens`].
pub type Sides = [Option<u32>; 2];

#[derive(Default)]
pub struct Batch {
    /// Each distinct word once.
    pub words: Vec<Word>,
    indices: FxHashMap<Word, u32>,
    /// The words of all windows, one window after another.
    pub tokens: Vec<u32>,
    pub lanes: Vec<Lane>,
    pub questions: Vec<Question>,
    pub picks: Vec<Pick>,
}

/// One window.
pub struct Lane {
    pub tokens: Range<usize>,
    /// Where its first token stands in its file.
    origin: usize,
    /// How many tokens each direction must read to answer the questions.
    pub steps: [usize; 2],
}

/// "What class of token stands in this hole?"
pub struct Question {
    lane: usize,
    pub sides: Sides,
    pub hints: Vec<(Class, u8)>,
}

/// "Given that it is of an open class, which of these is it?"
pub struct Pick {
    pub question: usize,
    pub options: Vec<PickOption>,
}

pub struct PickOption {
    pub word: u32,
    pub sides: Sides,
    pub traits: [u16; TRAIT_COUNT],
}

/// The right class for each question and the right option for each pick.
#[derive(Default)]
pub struct Answers {
    pub classes: Vec<Class>,
    pub options: Vec<usize>,
}

impl Lane {
    fn token(&self, at: usize) -> Option<u32> {
        let offset = at.checked_sub(self.origin).filter(|&offset| offset < self.tokens.len())?;
        Some((self.tokens.start + offset) as u32)
    }
}

impl Batch {
    fn intern(&mut self, word: &Word) -> u32 {
        *self.indices.entry(*word).or_insert_with(|| {
            self.words.push(*word);
            self.words.len() as u32 - 1
        })
    }

    /// Adds a window. The questions that follow are about it.
    pub fn read(&mut self, text: &Text, tokens: Range<usize>) {
        let start = self.tokens.len();
        self.lanes.push(Lane { tokens: start..start + tokens.len(), origin: tokens.start, steps: [0; 2] });
        for at in tokens {
            let word = self.intern(text.word(at));
            self.tokens.push(word);
        }
    }

    /// The answer comes from the forward state before the hole and the backward state after it.
    pub fn ask(&mut self, hole: &Hole, hints: Vec<(Class, u8)>) -> usize {
        let index = self.lanes.len() - 1;
        let lane = &mut self.lanes[index];
        lane.steps[0] = lane.steps[0].max(hole.start - lane.origin);
        lane.steps[1] = lane.steps[1].max((lane.origin + lane.tokens.len()).saturating_sub(hole.end));
        let sides = [lane.token(hole.start - 1), lane.token(hole.end)];
        self.questions.push(Question { lane: index, sides, hints });
        self.questions.len() - 1
    }

    /// A choice is seen through the forward state at its last use and the backward state at its next, neither of
    /// which has read the hole.
    pub fn offer(&mut self, question: usize, choices: &[Choice]) -> usize {
        let lane = self.questions[question].lane;
        let option = |choice: &Choice| PickOption {
            word: self.intern(&choice.word),
            sides: choice.neighbours.map(|at| self.lanes[lane].token(at?)),
            traits: choice.traits,
        };
        let options = choices.iter().map(option).collect();
        self.picks.push(Pick { question, options });
        self.picks.len() - 1
    }
}
