//! The names and literals that could fill a hole, each described by how the rest of the file uses it.
//!
//! Like [`super::precedents`], this never looks inside the hole.

use super::parallel::Parallel;
use super::precedents::{Precedent, Precedents, around, magnitude};
use super::text::{Hole, Text};
use super::vocabulary::{CLASSES, Class, NAME, Word};
use crate::c::{Declaration, Role, Symbol};

/// How far to look for choices on each side, and how many to take there.
const RANGE: usize = 320;
const PER_SIDE: usize = 14;
/// How many of a function's own variables are always choices.
const VARIABLES: usize = 40;
const STATEMENT: usize = 24;

/// How many values each trait of a choice can take.
const TRAITS: [usize; 24] = [
    32, 48, 48, 36, 16, CLASSES, CLASSES, CLASSES, CLASSES, 17, 17, 64, 36, 36, 18, 36, CLASSES, 56, 27, 64, 64, 24,
    36, 24,
];
pub const TRAIT_COUNT: usize = TRAITS.len();
/// The size of the table that holds a vector for each value of each trait.
pub const TRAIT_ROWS: usize = {
    let (mut sum, mut i) = (0, 0);
    while i < TRAIT_COUNT {
        sum += TRAITS[i];
        i += 1;
    }
    sum
};

#[derive(Clone, Debug, PartialEq)]
pub struct Choice {
    /// One place where it stands, or none for the choice "something that is not on this list".
    pub at: Option<usize>,
    pub word: Word,
    /// Its nearest occurrences before and after the hole.
    pub neighbours: [Option<usize>; 2],
    pub traits: [u16; TRAIT_COUNT],
}

#[derive(Clone, Copy, PartialEq)]
enum Sort {
    Plain,
    Member,
    Callee,
    Tag,
}

/// Sets of name parts, one bit each.
const LEFT: u8 = 1;
const RIGHT: u8 = 2;
const FUNCTION: u8 = 4;
const ARGUMENT: u8 = 8;
const PARALLEL: u8 = 16;
const NEAREST: u8 = 32;
const PRECEDENT: u8 = 64;

struct Scene<'a> {
    text: &'a Text<'a>,
    hole: &'a Hole,
    precedents: &'a Precedents,
    segment: std::ops::Range<usize>,
    /// The statement around the hole.
    statement: std::ops::Range<usize>,
    parallels: [Option<Parallel<'a>>; 2],
    /// Declarations that a choice's type may match: the operand before, the same argument elsewhere, the parallel.
    models: [Option<&'a Declaration>; 3],
    strongest: usize,
    marks: [u8; 2048],
}

/// The choices of one open class for a hole. The first stands for everything else.
pub fn choices(text: &Text, hole: &Hole, precedents: &Precedents, class: Class) -> Vec<Choice> {
    let scene = Scene::new(text, hole, precedents);
    let sort = sort(text, hole.start - 1, hole.end);
    let kind = usize::from(class - NAME) * 4 + sort as usize;
    let places = scene.gather(class, sort);
    let mut unlisted = [0; TRAIT_COUNT];
    unlisted[0] = 20 + usize::from(class - NAME);
    unlisted[4] = magnitude(places.len());
    unlisted[23] = magnitude(scene.strongest);
    let mut all = Vec::with_capacity(places.len() + 1);
    all.push(Choice {
        at: None,
        word: Word::new("", crate::c::Kind::Other, class),
        neighbours: [None; 2],
        traits: rows(unlisted),
    });
    all.extend(places.into_iter().map(|at| scene.describe(at, kind)));
    all
}

fn rows(values: [usize; TRAIT_COUNT]) -> [u16; TRAIT_COUNT] {
    let mut first = 0;
    std::array::from_fn(|i| {
        first += TRAITS[i];
        (first - TRAITS[i] + values[i].min(TRAITS[i] - 1)) as u16
    })
}

fn sort(text: &Text, before: usize, after: usize) -> Sort {
    match text.source.word(before) {
        "." | "->" => Sort::Member,
        "struct" | "union" | "enum" => Sort::Tag,
        _ if text.source.word(after) == "(" => Sort::Callee,
        _ => Sort::Plain,
    }
}

impl<'a> Scene<'a> {
    fn new(text: &'a Text<'a>, hole: &'a Hole, precedents: &'a Precedents) -> Self {
        let source = text.source;
        let inside = |&at: &usize| !matches!(source.word(at), ";" | "{" | "}" | "\n" | "");
        let before = (0..hole.start).rev().take(STATEMENT).take_while(inside).count();
        let after = (hole.end..).take(STATEMENT).take_while(inside).count();
        let parallels = Parallel::around(text, hole);
        let parallel = parallels.iter().flatten().max_by_key(|parallel| parallel.likeness).map(|parallel| parallel.at);
        let operand = (hole.start - before..hole.start).rev().find(|&at| text.is_operand(at));
        let strongest = precedents.all.iter().filter(|p| p.place.len() == 1).max_by_key(|p| p.strength());
        let mut scene = Self {
            text,
            hole,
            precedents,
            segment: source.segment(hole.start),
            statement: hole.start - before..hole.end + after,
            parallels,
            models: [None; 3],
            strongest: strongest.map_or(0, Precedent::strength),
            marks: [0; 2048],
        };
        let argument = precedents.arguments.iter().copied().filter(|&at| scene.declaration(at).is_some()).min();
        scene.models = [operand, argument, parallel].map(|at| scene.declaration(at?));
        scene.mark(LEFT, hole.start - before..hole.start);
        scene.mark(RIGHT, hole.end..hole.end + after);
        scene.mark(FUNCTION, source.function_at(hole.start).map(|f| f.name).filter(|&name| name + 2 < hole.start));
        scene.mark(ARGUMENT, precedents.arguments.iter().copied());
        scene.mark(PARALLEL, parallel);
        scene.mark(NEAREST, operand);
        scene.mark(PRECEDENT, strongest.map(|found| found.place.start));
        scene
    }

    fn mark(&mut self, set: u8, tokens: impl IntoIterator<Item = usize>) {
        for at in tokens.into_iter().filter(|&at| self.text.is_operand(at)) {
            for &piece in self.text.word(at).pieces() {
                self.marks[usize::from(piece) % self.marks.len()] |= set;
            }
        }
    }

    /// A name's declaration, if it was recognised without looking at the hole.
    fn declaration(&self, at: usize) -> Option<&'a Declaration> {
        let known = (at + 2 < self.hole.start).then(|| self.text.source.latest_declaration(at))??;
        let is_foreign =
            matches!(known.role, Role::Local | Role::Parameter) && known.name < self.text.source.segment(at).start;
        (!is_foreign).then_some(known)
    }

    /// One place for each distinct choice.
    fn gather(&self, class: Class, wanted: Sort) -> Vec<usize> {
        let (text, source, hole) = (self.text, self.text.source, self.hole);
        let mut seen: Vec<Symbol> = Vec::with_capacity(64);
        let mut places = Vec::with_capacity(64);
        let mut add = |at: usize| {
            let beside_hole = at + 1 == hole.start || at == hole.end;
            let fits = text.class(at) == class
                && !seen.contains(&source.symbol(at))
                && (beside_hole || sort(text, at - 1, at + 1) == wanted);
            if fits {
                seen.push(source.symbol(at));
                places.push(at);
            }
            fits
        };
        let tokens = source.tokens();
        (tokens.start..hole.start).rev().take(RANGE).filter(|&at| add(at)).take(PER_SIDE).count();
        (hole.end..tokens.end).take(RANGE).filter(|&at| add(at)).take(PER_SIDE).count();
        let found = self.precedents.all.iter().filter(|p| p.place.len() == 1 && p.left & p.right & 1 == 1);
        let parallels = self.parallels.iter().flatten().map(|parallel| parallel.at);
        for at in found.map(|p| p.place.start).chain(parallels).chain(self.precedents.arguments.iter().copied()) {
            add(at);
        }
        if wanted == Sort::Plain && source.function_at(hole.start).is_some() {
            let all = source.declarations();
            let own = all[all.partition_point(|d| d.name < self.segment.start)..].iter();
            for declaration in own.take_while(|d| d.name + 2 < hole.start).take(VARIABLES) {
                add(declaration.name);
            }
        }
        places
    }

    fn describe(&self, at: usize, kind: usize) -> Choice {
        let (text, source, hole) = (self.text, self.text.source, self.hole);
        let symbol = source.symbol(at);
        let (before, after) = around(text, symbol, hole);
        let (last, next) = (before.last().map(|&at| at as usize), after.first().map(|&at| at as usize));
        let own_before = before.iter().rev().take(5).take_while(|&&at| at as usize >= self.segment.start).count();
        let own_after = after.iter().take(5).take_while(|&&at| (at as usize) < self.segment.end).count();
        let distance = |gap: Option<usize>, own: usize| {
            gap.map_or(0, |gap| 1 + magnitude(gap).min(22) + 23 * usize::from(own > 0))
        };
        let beside = |at: Option<usize>, step: isize| {
            at.map(|at| at.wrapping_add_signed(step))
                .filter(|at| !hole.contains(at))
                .map_or(0, |at| usize::from(text.class(at)))
        };

        let (mut best, mut both, mut votes) = (None::<&Precedent>, 0, 0);
        for found in self.precedents.all.iter().filter(|p| p.place.len() == 1 && source.symbol(p.place.start) == symbol)
        {
            best = best.filter(|best| best.strength() >= found.strength()).or(Some(found));
            both += usize::from(found.left & found.right & 1 == 1);
            votes += 1;
        }
        let as_argument = self.precedents.arguments.iter().filter(|&&at| source.symbol(at) == symbol).count();

        let word = *text.word(at);
        let marks = word.pieces().iter().map(|&piece| self.marks[usize::from(piece) % self.marks.len()]);
        let shared = |set: u8| {
            let count = marks.clone().filter(|mark| mark & set != 0).count();
            count.min(2) * 3 + (word.pieces().len() - count).min(2)
        };
        let in_statement = usize::from(last.is_some_and(|at| at >= self.statement.start))
            + 2 * usize::from(next.is_some_and(|at| at < self.statement.end));

        let declaration = last.and_then(|at| self.declaration(at));
        let same_type = |model: Option<&Declaration>| match (declaration, model) {
            (Some(a), Some(b)) => {
                1 + usize::from(source.symbol(a.base) == source.symbol(b.base) && a.pointers == b.pointers)
            }
            _ => 0,
        };
        let parallel =
            |side: usize| self.parallels[side].as_ref().map_or(0, |parallel| parallel.verdict(source.word(at)));
        let traits = [
            kind,
            distance(last.map(|at| hole.start - 1 - at), own_before),
            distance(next.map(|at| at - hole.end), own_after),
            own_before * 6 + own_after,
            magnitude(before.len() + after.len()),
            beside(last, -1),
            beside(last, 1),
            beside(next, -1),
            beside(next, 1),
            best.map_or(0, |best| 1 + best.runs()),
            best.map_or(0, Precedent::agreement),
            magnitude(both).min(7) * 8 + magnitude(votes).min(7),
            shared(LEFT) * 4 + in_statement,
            shared(RIGHT) * 4 + in_statement,
            shared(FUNCTION) * 2 + usize::from(own_before + own_after > 0),
            shared(ARGUMENT) * 4 + as_argument.min(3),
            declaration.map_or(0, |d| usize::from(text.class(d.base))),
            declaration.map_or(0, |d| {
                (1 + d.role as usize) * 8 + usize::from(d.pointers.min(2)) * 2 + usize::from(d.is_array)
            }),
            self.models.iter().fold(0, |code, &model| code * 3 + same_type(model)),
            parallel(0),
            parallel(1),
            shared(PARALLEL) * 2 + usize::from(self.is_unread(last)),
            shared(NEAREST) * 4 + shared(PRECEDENT) / 3,
            best.map_or(0, |best| 12 + magnitude(self.strongest - best.strength())),
        ];
        Choice { at: Some(at), word, neighbours: [last, next], traits: rows(traits) }
    }

    /// Whether the last thing done with a name was to declare or assign it.
    fn is_unread(&self, last: Option<usize>) -> bool {
        let source = self.text.source;
        last.is_some_and(|at| at + 2 < self.hole.start && (source.word(at + 1) == "=" || source.declares(at).is_some()))
    }
}
