//! A patch in the writing: what may come next, and what in the excerpt it has been following.

use std::ops::Range;

use super::encoding::{Dictionary, STOP, Word, rows};
use super::scene::Scene;
use super::weakness::family;
use crate::c::Splice;
use crate::model::magnitude;
use crate::model::transformer::{Cue, Step};
use crate::model::vocabulary::CLASSES;

/// How many words of the code before a splice count as written.
const LEAD: usize = 10;

#[derive(Clone, Default)]
pub struct Draft {
    splices: Vec<(Range<usize>, Vec<Word>)>,
    /// Whether the last splice has its start and lacks its end.
    is_open: bool,
    /// The words that lead up to the next.
    history: Vec<Word>,
    /// For each place, how many words before it are the last of those, and how many have their shapes.
    runs: Vec<[u8; 2]>,
    /// Where the last word was most likely copied from.
    source: Option<usize>,
}

fn strength([exact, like]: [u8; 2]) -> usize {
    usize::from(2 * exact.min(6) + like.min(12))
}

impl Draft {
    /// Splices come in order, lie within the code, and each change something.
    pub fn allows(&self, step: Step, code: usize) -> bool {
        let last = self.splices.last();
        let is_done = last.is_some_and(|(at, words)| !(self.is_open || at.is_empty() && words.is_empty()));
        match (step, last) {
            (Step::Place(at), None) => at <= code,
            (Step::Place(at), Some((last, _))) => {
                at <= code && if self.is_open { at >= last.end } else { is_done && at > last.end }
            }
            (STOP, _) => is_done,
            _ => last.is_some() && !self.is_open,
        }
    }

    pub fn take(&mut self, step: Step, scene: &Scene, dictionary: &Dictionary) {
        match (step, self.splices.len().checked_sub(1)) {
            (STOP, _) | (Step::Word(_), None) => {}
            (Step::Place(at), Some(last)) if self.is_open => self.splices[last].0.end = at,
            (Step::Place(at), _) => {
                self.splices.push((at..at, Vec::new()));
                (self.history, self.runs, self.source) = (Vec::new(), vec![[0; 2]; scene.places.len()], None);
                scene.words[at.saturating_sub(LEAD)..at].iter().for_each(|&word| self.read(word, scene));
                self.runs[at] = [0; 2];
            }
            (Step::Word(word), Some(last)) => {
                self.source = self.best((0..scene.words.len()).filter(|&at| scene.words[at].number == word));
                self.splices[last].1.push(dictionary.words[word]);
                self.read(dictionary.words[word], scene);
            }
        }
        self.is_open = matches!(step, Step::Place(_)) && !self.is_open;
    }

    fn read(&mut self, word: Word, scene: &Scene) {
        for at in (1..self.runs.len()).rev() {
            let ([exact, like], there) = (self.runs[at - 1], &scene.words[at - 1]);
            self.runs[at] =
                [(exact + 1) * u8::from(there.number == word.number), (like + 1) * u8::from(there.shape == word.shape)];
        }
        self.history.push(word);
    }

    fn run(&self, at: usize) -> [u8; 2] {
        self.runs.get(at).copied().unwrap_or_default()
    }

    fn last(&self) -> Range<usize> {
        self.splices.last().map_or(0..0, |last| last.0.clone())
    }

    /// The place whose lead is most like the patch's, and then the nearest.
    fn best(&self, places: impl Iterator<Item = usize>) -> Option<usize> {
        let start = self.last().start;
        places.max_by_key(|&at| (strength(self.run(at)), std::cmp::Reverse(at.abs_diff(start))))
    }

    /// What stands at a place, renamed as the words before it were.
    fn renamed(&self, at: usize, scene: &Scene) -> usize {
        let mut pairs = scene.words[..at].iter().rev().zip(self.history.iter().rev()).take(self.run(at)[1].into());
        let word = scene.words[at].number;
        pairs.find(|(there, _)| there.number == word).map_or(word, |(_, here)| here.number)
    }

    /// What the last splice but one wrote next, if this one has been following it.
    fn echo(&self) -> Option<usize> {
        let [.., (_, earlier), (_, own)] = &self.splices[..] else { return None };
        let follows = earlier.iter().zip(own).all(|(a, b)| a.shape == b.shape);
        follows.then(|| earlier.get(own.len()).map_or(0, |word| word.number))
    }

    pub fn cue(&self, scene: &Scene) -> Cue {
        let (code, last, marks) = (scene.places.len() - 1, self.last(), &scene.excerpt.marks);
        let written = self.splices.last().map_or(&[][..], |last| &last.1);
        let model = self.best(0..code).filter(|&at| self.run(at)[1] > 0);
        let (echo, likeness) = (self.echo(), model.map_or(0, |at| strength(self.run(at))));
        let kind = match self.splices.len() {
            0 => 0,
            count => 1 + usize::from(!self.is_open) + usize::from(!written.is_empty()) + 3 * (count.min(3) - 1),
        };
        let class = |back: usize| (self.history.iter().nth_back(back).map_or(0, |word| word.class), CLASSES);
        let balance = |sort: usize| {
            let step = |word: &Word| i32::from(word.brackets[sort]);
            let lost: i32 = scene.words[last.clone()].iter().map(step).sum();
            ((written.iter().map(step).sum::<i32>() - lost).clamp(-2, 3) + 2) as usize
        };
        let left = marks.iter().filter(|mark| mark.start > last.end).count();
        let (result, is_pointer) = scene.result();
        let traits = rows(
            0,
            [
                (kind * 4 + left.min(3), 40),
                (magnitude(written.len()) + 12 * magnitude(last.len()).min(7), 96),
                (balance(0) * 6 + balance(1), 36),
                (balance(2) * 2 + usize::from(is_pointer), 12),
                (likeness + 25 * echo.map_or(0, |echo| 1 + usize::from(echo == 0)), 75),
                (family(scene.excerpt.cwe), 16),
                (result, CLASSES),
                (written.first().map_or(0, |word| word.class), CLASSES),
                class(1),
            ],
        );
        let (relations, copying) = self.copying(scene, model, echo);
        let cursor = if self.splices.is_empty() { marks[0].end - 1 } else { last.end };
        let source = self.source.unwrap_or(if self.splices.is_empty() {
            marks[0].start
        } else {
            last.start.saturating_sub(usize::from(last.is_empty()))
        });
        Cue {
            words: [
                self.history.last().map_or(0, |word| word.number),
                echo.or(model.map(|at| self.renamed(at, scene))).unwrap_or(0),
            ],
            looks: [source, cursor, model.unwrap_or(code)],
            traits: traits.into(),
            relations,
            hints: copying.into_iter().enumerate().map(|(at, copy)| [copy, self.placing(scene, at)]).collect(),
        }
    }

    /// For each position, its relation to the patch and the gates for copying it.
    fn copying(&self, scene: &Scene, model: Option<usize>, echo: Option<usize>) -> (Vec<u8>, Vec<[u8; 4]>) {
        let last = if self.splices.is_empty() { scene.excerpt.marks[0].clone() } else { self.last() };
        let written = self.splices.last().map_or(&[][..], |last| &last.1);
        let mut seen = [0u8; 1024];
        let earlier = self.splices.iter().rev().skip(1).flat_map(|splice| &splice.1).chain(&scene.words[self.last()]);
        earlier.for_each(|word| seen[word.number % seen.len()] = 2);
        written.iter().for_each(|word| seen[word.number % seen.len()] |= 1);
        // The first word is compared with those that it replaces.
        let compared = if written.is_empty() && scene.shape.reads_extras { &scene.words[self.last()] } else { written };
        let pieces = compared.iter().fold(0, |all, word| all | word.pieces);
        let owner = self.history.iter().rev().find(|word| word.is_name).map(|word| word.number);
        let (renamed, modelled) = (model.map(|at| self.renamed(at, scene)), model.map(|at| scene.words[at]));
        let describe = |(at, word): (usize, &Word)| {
            let [exact, like] = self.run(at).map(usize::from);
            let side = match () {
                () if at >= scene.places.len() => 0,
                () if at < last.start => 1 + usize::from(at + 8 < last.start) + usize::from(at + 32 < last.start),
                () if at < last.end => 4,
                () => 5 + usize::from(at > last.end) + usize::from(at > last.end + 8) + usize::from(at > last.end + 32),
            };
            let onward = self.source.map_or(0, |source| {
                usize::from(at == source + 1) + usize::from((source + 1..source + 5).contains(&at))
            });
            let is_owned = scene.places.get(at).is_some_and(|place| Some(place.owner) == owner);
            let likeness = match modelled {
                Some(there) if there.number == word.number => 3 + usize::from(renamed == Some(word.number)),
                _ if renamed == Some(word.number) => 5,
                there => there.map_or(0, |there| word.shares(there.pieces)),
            };
            let gates = rows(
                0,
                [
                    (exact.min(4) * 8 + magnitude(like).min(7), 40),
                    (side * 4 + usize::from(seen[word.number % seen.len()]), 36),
                    (onward * 6 + word.shares(pieces) * 2 + usize::from(is_owned), 18),
                    (likeness * 2 + usize::from(echo == Some(word.number)), 12),
                ],
            );
            let relation = (side * 4 + exact.min(3)) * 6 + (like / 2).min(2) * 2 + usize::from(onward == 2 || is_owned);
            (relation as u8, gates.map(|gate| gate as u8))
        };
        scene.words.iter().enumerate().map(describe).unzip()
    }

    /// The gates for a position as the next place.
    fn placing(&self, scene: &Scene, at: usize) -> [u8; 4] {
        // The gates for copying come first, then one for where a place cannot be.
        const FIRST: usize = 106;
        let last = self.last();
        let is_start = !self.is_open;
        let Some(place) = scene.places.get(at).filter(|_| self.allows(Step::Place(at), usize::MAX)) else {
            return [FIRST as u8; 4];
        };
        let marks = &scene.excerpt.marks;
        let passed = marks
            .partition_point(|mark| mark.end < at)
            .saturating_sub(marks.partition_point(|mark| mark.end < last.end));
        // The same end of the splice before.
        let like = self
            .splices
            .iter()
            .nth_back(usize::from(self.is_open))
            .map(|(at, _)| if is_start { at.start } else { at.end });
        let agreement = like.map_or(0, |like| {
            let same = |a: usize, b: usize| {
                scene.words.get(a).zip(scene.words.get(b)).is_some_and(|(a, b)| a.number == b.number)
            };
            let left = (1..=2).take_while(|&by| same(at.wrapping_sub(by), like.wrapping_sub(by))).count();
            1 + 3 * left + (0..2).take_while(|by| same(at + by, like + by)).count()
        });
        let depth = (place.depth - scene.places[last.end].depth).signum() + 1;
        let gates = rows(
            FIRST + 1,
            [
                (magnitude(at - last.end).min(15) + 16 * usize::from(is_start), 32),
                (
                    depth as usize * 4
                        + 2 * usize::from(place.head == at)
                        + usize::from(place.head == scene.places[last.end].head),
                    12,
                ),
                (passed.min(3), 4),
                (agreement, 10),
            ],
        );
        gates.map(|gate| gate as u8)
    }

    pub fn splices(&self, dictionary: &Dictionary) -> Vec<Splice> {
        let spell = |words: &[Word]| words.iter().map(|word| dictionary.spellings[word.number].into()).collect();
        self.splices.iter().map(|(at, words)| Splice { at: at.clone(), words: spell(words) }).collect()
    }
}
