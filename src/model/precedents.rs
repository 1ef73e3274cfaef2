//! Other places in the file that look like a hole's surroundings, and what stands there.
//!
//! The hole is a wall: a place on one side of it is compared only with tokens on that side, and distances count from
//! its nearer edge. So nothing here depends on what fills the hole, or on how long that is.

use std::ops::Range;

use super::text::{Hole, Text};
use super::vocabulary::Class;
use crate::c::Symbol;

/// How many tokens are compared on each side.
pub const REACH: usize = 8;
/// How many occurrences of a neighbour are tried on each side of the hole.
const TRIES: usize = 10;
const CALL_TRIES: usize = 5;
const CALL_LENGTH: usize = 64;

/// How many kinds of hint there are. The network weighs each kind afresh at every hole.
pub const GATES: usize = 64;

#[derive(Clone, Debug)]
pub struct Precedent {
    pub place: Range<usize>,
    /// Bit `d` is set where the tokens at distance `d + 1` agree with the hole's.
    pub left: u8,
    pub right: u8,
    /// It holds the same place in or after another call of the same function.
    pub same_call: bool,
}

impl Precedent {
    /// How far the agreement runs unbroken on each side, in four steps each.
    pub fn runs(&self) -> usize {
        let step = |mask: u8| [0, 1, 2, 2, 3, 3, 3, 3, 3][mask.trailing_ones() as usize];
        step(self.left) * 4 + step(self.right)
    }

    pub fn agreement(&self) -> usize {
        (self.left.count_ones() + self.right.count_ones()) as usize
    }

    pub fn strength(&self) -> usize {
        let (left, right) = (self.left.trailing_ones() as usize, self.right.trailing_ones() as usize);
        self.agreement() + 2 * (left.min(4) + right.min(4)) + 4 * left.min(right).min(2)
    }
}

pub struct Precedents {
    pub all: Vec<Precedent>,
    /// The last name of the same argument in other calls of the function, or in its declaration.
    pub arguments: Vec<usize>,
}

/// Compares the tokens around `place` with those around the hole.
pub fn agree<T: PartialEq>(items: &[T], hole: &Hole, place: &Range<usize>) -> (u8, u8) {
    let mask = |a: usize, b: usize| {
        items[a..a + REACH]
            .iter()
            .zip(&items[b..b + REACH])
            .enumerate()
            .fold(0u8, |mask, (i, (a, b))| mask | u8::from(a == b) << i)
    };
    let left = mask(place.start - REACH, hole.start - REACH).reverse_bits();
    let right = mask(place.end, hole.end);
    let within = |room: usize| ((1u16 << room.min(REACH)) - 1) as u8;
    if place.start < hole.start {
        (left, right & within(hole.start - place.end))
    } else {
        (left & within(place.start - hole.end), right)
    }
}

/// A symbol's occurrences before and after a hole.
pub fn around<'a>(text: &'a Text, symbol: Symbol, hole: &Hole) -> (&'a [u32], &'a [u32]) {
    let all = text.source.occurrences(symbol);
    let (before, rest) = all.split_at(all.partition_point(|&at| (at as usize) < hole.start));
    (before, &rest[rest.iter().take_while(|&&at| (at as usize) < hole.end).count()..])
}

fn nearest(text: &Text, anchor: usize, hole: &Hole, count: usize) -> impl Iterator<Item = usize> {
    let (before, after) = around(text, text.source.symbol(anchor), hole);
    before
        .iter()
        .rev()
        .take(count)
        .chain(after.iter().take(count))
        .map(|&at| at as usize)
        .filter(move |&at| at != anchor)
}

impl Precedents {
    pub fn find(text: &Text, hole: &Hole) -> Self {
        let mut this = Self { all: Vec::with_capacity(64), arguments: Vec::new() };
        this.follow_calls(text, hole);
        for distance in (1..=6).filter(|d| text.is_operand(hole.start - d)).take(2) {
            for at in nearest(text, hole.start - distance, hole, TRIES) {
                this.add_after(text, hole, at, at + distance, false);
            }
        }
        for distance in (0..6).filter(|d| text.is_operand(hole.end + d)).take(2) {
            for at in nearest(text, hole.end + distance, hole, TRIES) {
                let end = at - distance;
                let term = text.term(end - 2).map(|_| end - 2..end);
                this.add(text, hole, at, [Some(end..end), term, Some(end - 1..end)], false);
            }
        }
        this.all.sort_by_key(|found| (found.place.start, found.place.end));
        this.all.dedup_by_key(|found| found.place.clone());
        this
    }

    fn add_after(&mut self, text: &Text, hole: &Hole, anchor: usize, start: usize, same_call: bool) {
        let term = text.term(start).map(|_| start..start + 2);
        self.add(text, hole, anchor, [Some(start..start), term, Some(start..start + 1)], same_call);
    }

    /// Keeps the best of several ways to line up with the hole; the last one wins a tie.
    fn add(&mut self, text: &Text, hole: &Hole, anchor: usize, places: [Option<Range<usize>>; 3], same_call: bool) {
        let tokens = text.source.tokens();
        let side = if anchor < hole.start { tokens.start..hole.start } else { hole.end..tokens.end };
        let fits = |place: &Range<usize>| {
            let is_the_hole = place.is_empty() && (place.start == hole.start || place.start == hole.end);
            side.start <= place.start && place.end <= side.end && !is_the_hole
        };
        let compared = places.into_iter().flatten().filter(fits).map(|place| {
            let (left, right) = agree(text.source.symbols(), hole, &place);
            Precedent { place, left, right, same_call }
        });
        let best = compared.max_by_key(|found| found.left.trailing_ones().min(3) + found.right.trailing_ones().min(3));
        self.all.extend(best.filter(|found| same_call || found.agreement() > 1));
    }

    fn follow_calls(&mut self, text: &Text, hole: &Hole) {
        let source = text.source;
        let calls = |open: usize| {
            let is_call = source.word(open) == "(" && source.is_name(open - 1);
            is_call.then(|| nearest(text, open - 1, hole, CALL_TRIES)).into_iter().flatten()
        };
        if source.word(hole.start - 1) == ")" {
            for callee in calls(source.parent(hole.start - 1)) {
                if let Some(close) = separators(text, hole, callee).find(|&at| source.word(at) == ")") {
                    self.add_after(text, hole, callee, close + 1, true);
                }
            }
        }
        let open = source.parent(hole.start);
        if hole.start - open > CALL_LENGTH {
            return;
        }
        let index = (open..hole.start).filter(|&at| source.parent(at) == open && source.word(at) == ",").count();
        for callee in calls(open) {
            let mut bounds = separators(text, hole, callee).skip(index);
            let (Some(start), Some(end)) = (bounds.next(), bounds.next()) else { continue };
            self.arguments.extend((start..end).rev().find(|&at| text.is_operand(at)));
            if matches!(source.word(hole.start - 1), "(" | ",") {
                self.add_after(text, hole, callee, start + 1, true);
            }
        }
    }

    /// For each class that a precedent has, the gates whose values add to its score.
    pub fn hints(&self, text: &Text) -> Vec<(Class, u8)> {
        // The class, its best precedent, how many agree on both sides, how many there are, and how many in like calls.
        let mut tallies: Vec<(Class, &Precedent, [usize; 3])> = Vec::new();
        for found in &self.all {
            let class = text.filling(&found.place);
            let index = tallies.iter().position(|tally| tally.0 == class).unwrap_or_else(|| {
                tallies.push((class, found, [0; 3]));
                tallies.len() - 1
            });
            let (_, best, counts) = &mut tallies[index];
            if found.strength() > best.strength() {
                *best = found;
            }
            counts[0] += usize::from(found.left & found.right & 1 == 1);
            counts[1] += 1;
            counts[2] += usize::from(found.same_call);
        }
        let strongest = tallies.iter().map(|tally| tally.1.strength()).max().unwrap_or(0);
        let mut hints = Vec::with_capacity(tallies.len() * 6);
        for (class, best, [both, all, calls]) in tallies {
            let gates = [
                best.runs(),
                16 + best.agreement().min(15),
                32 + magnitude(both).min(7),
                40 + magnitude(all).min(7),
                48 + calls.min(7),
                56 + magnitude(strongest - best.strength()).min(7),
            ];
            hints.extend(gates.map(|gate| (class, gate as u8)));
        }
        hints
    }
}

/// The opening parenthesis, commas and closing parenthesis of a call, as far as they lie on one side of the hole.
fn separators(text: &Text, hole: &Hole, callee: usize) -> impl Iterator<Item = usize> {
    let source = text.source;
    let end = if callee < hole.start { hole.start } else { source.tokens().end };
    let mut depth = 0;
    let steps = (callee + 1..end.min(callee + CALL_LENGTH)).map_while(move |at| {
        let word = source.word(at);
        if depth == 0 && (at > callee + 1 || word != "(") {
            return None;
        }
        depth += i32::from(word == "(") - i32::from(word == ")");
        Some(matches!((word, depth), ("(" | ",", 1) | (")", 0)).then_some(at))
    });
    steps.flatten()
}

/// 0, 1, 2, 3, 4, then two steps for each doubling.
pub fn magnitude(count: usize) -> usize {
    match count {
        0..=3 => count,
        _ => 2 * count.ilog2() as usize + (count >> (count.ilog2() - 1) & 1),
    }
}
