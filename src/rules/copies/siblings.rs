//! Siblings: stretches of one function that differ in their names and literals alone.

use std::hash::{Hash, Hasher};
use std::ops::Range;

use rustc_hash::{FxHashMap, FxHasher};

use crate::c::{Kind as Lexical, Origin, Span, Token};
use crate::rules::prelude::*;

/// Stretches with fewer or more words than these are not compared.
const WORDS: Range<usize> = 4..200;
/// The most statements in one stretch.
const RUN: usize = 4;
/// How many functions on each side are compared with this one.
const NEIGHBOURS: usize = 2;

/// Whether a word is one that siblings may differ in.
fn is_operand(word: &Token) -> bool {
    matches!(word.kind, Lexical::Name | Lexical::Number | Lexical::String | Lexical::Char)
        && !(word.kind == Lexical::Name && crate::c::KEYWORDS.contains(&word.text))
}

/// For each word, a number that is the same for all operands.
fn shapes(words: &[Token]) -> Vec<usize> {
    words.iter().map(|word| if is_operand(word) { 0 } else { word.text.as_ptr() as usize }).collect()
}

/// Statements, runs of them, arms of an `if`, operands, arguments and items of lists.
fn stretches(cx: &Context) -> Vec<Span> {
    let mut all = Vec::new();
    for statement in cx.statements.iter().filter(|own| own.origin == Origin::Code) {
        match &statement.kind {
            StmtKind::Block(inner) => {
                for length in 1..=RUN {
                    all.extend(inner.windows(length).map(|run| run[0].span.to(run[length - 1].span)));
                }
            }
            StmtKind::If(condition, then, otherwise) => {
                all.extend([condition.span, then.span, statement.span.before().to(then.span)]);
                all.extend(otherwise.iter().map(|own| own.span));
            }
            _ => all.extend(statement.children().map(|own| own.span)),
        }
    }
    for expr in cx.expressions.iter().filter(|expr| expr.height > 2 && expr.origin != Origin::Macro) {
        if matches!(
            expr.kind,
            ExprKind::Binary("&&" | "||" | "+" | "|" | ",", ..)
                | ExprKind::Call(..)
                | ExprKind::List(_)
                | ExprKind::Conditional(..)
        ) {
            all.extend(expr.children().filter(|own| own.is_exact && own.height > 1).map(|own| own.span));
        }
    }
    all.sort_unstable();
    all.dedup();
    all
}

/// The groups of siblings among the words of a function's body. Each is in the order of the text.
pub fn groups<'w>(cx: &Context, words: &'w [Token]) -> Vec<Vec<&'w [Token]>> {
    let (shapes, mut numbers, mut all) = (shapes(words), FxHashMap::default(), Vec::<Vec<&[Token]>>::new());
    for span in stretches(cx) {
        let at = |byte: u32| words.partition_point(|word| word.span.start < byte);
        let range = at(span.start)..at(span.end);
        if !WORDS.contains(&range.len()) {
            continue;
        }
        let mut hasher = FxHasher::default();
        shapes[range.clone()].hash(&mut hasher);
        let number = *numbers.entry((range.len(), hasher.finish())).or_insert(all.len());
        all.resize_with(all.len().max(number + 1), Vec::new);
        all[number].push(&words[range]);
    }
    all.retain(|group| group.len() > 1);
    all
}

/// This function from its name on, and the functions beside it that are its siblings. Empty if there are none.
pub fn functions(cx: &Context) -> Vec<Vec<Token>> {
    let own = cx.function.name_span.to(cx.function.body.span);
    if own.range().len() > 12 * WORDS.end {
        return Vec::new();
    }
    let (project, words) = (cx.program.project, cx.words(own));
    let (items, shape) = (project.functions(cx.scope.file), shapes(&words));
    let index = items.partition_point(|item| item.end <= own.start as usize);
    let near = (index.saturating_sub(NEIGHBOURS)..items.len().min(index + NEIGHBOURS + 1)).filter(|&at| at != index);
    let sibling = |at: usize| {
        let item = Some(items[at].clone()).filter(|item| item.len() < 2 * own.range().len())?;
        let mut other = crate::c::tokenize(project.text(cx.scope.file), item);
        other.drain(..other.len().checked_sub(words.len())?);
        (shapes(&other) == shape).then_some(other)
    };
    let others: Vec<_> = near.filter_map(sibling).collect();
    if others.is_empty() { others } else { [vec![words], others].concat() }
}

/// What one name has in the place of a part of another, in lower case.
pub struct Renaming {
    pub old: String,
    pub new: String,
    /// Whether the parts are whole pieces of the names, and not just some letters.
    is_of_pieces: bool,
}

/// The bytes of each piece of a name.
fn piece_ranges(name: &str) -> Vec<Range<usize>> {
    let range = |piece: &str| {
        let start = piece.as_ptr() as usize - name.as_ptr() as usize;
        start..start + piece.len()
    };
    crate::c::pieces(name).map(range).collect()
}

impl Renaming {
    /// The ways to read the change from one word to another.
    pub fn between(old: &str, new: &str) -> impl Iterator<Item = Self> + use<> {
        [Self::of_pieces(old, new), Self::of_letters(old, new)].into_iter().flatten()
    }

    /// `rx` for `tx` in `tx_bytes` and `rx_bytes`. A piece that is only added or dropped comes with the one beside it.
    fn of_pieces(old: &str, new: &str) -> Option<Self> {
        let (a, b) = (piece_ranges(old), piece_ranges(new));
        let is_same = |(a, b): &(&Range<usize>, &Range<usize>)| old[(*a).clone()] == new[(*b).clone()];
        let room = a.len().min(b.len()).checked_sub(1)?;
        let start = a.iter().zip(&b).take_while(is_same).count().min(room);
        let end = a.iter().rev().zip(b.iter().rev()).take_while(is_same).count().min(room - start);
        let part = |name: &str, all: &[Range<usize>]| {
            name[all[start].start..all[all.len() - 1 - end].end].to_ascii_lowercase()
        };
        Some(Self { old: part(old, &a), new: part(new, &b), is_of_pieces: true }).filter(|own| own.old != own.new)
    }

    /// `gid` for `uid` in `euid` and `egid`, and `y` for `x` in `dx` and `dy`.
    fn of_letters(old: &str, new: &str) -> Option<Self> {
        let (start, end) = crate::c::common_ends(old.as_bytes(), new.as_bytes());
        let context = old.bytes().skip(old.len() - end).take(2).take_while(u8::is_ascii_alphabetic).count();
        let part = |name: &str| Some(name.get(start..name.len() - end + context)?.to_ascii_lowercase());
        let own = Self { old: part(old)?, new: part(new)?, is_of_pieces: false };
        let is_axis = matches!((&*own.old, &*own.new), ("x", "y") | ("y", "z") | ("w", "h"));
        (old.len() == new.len() && (own.old.len() >= 3 && context == 2 || is_axis && old.len() <= 3)).then_some(own)
    }

    /// A name with this change made, in the name's own case.
    pub fn apply(&self, name: &str) -> Option<String> {
        let is_inside =
            name.as_bytes().windows(self.old.len()).any(|part| part.eq_ignore_ascii_case(self.old.as_bytes()));
        let lower = is_inside.then(|| name.to_ascii_lowercase())?;
        let is_whole = |&start: &usize| {
            let pieces = piece_ranges(name);
            let end = start + self.old.len();
            let is_plural =
                |piece: &Range<usize>| self.old.len() > 3 && piece.end == end + 1 && lower[end..].starts_with('s');
            pieces.iter().any(|piece| piece.start == start)
                && pieces.iter().any(|piece| piece.end == end || is_plural(piece))
        };
        let is_short = self.old.len() < 3 && name.len() > 3;
        let mut starts = lower.match_indices(&self.old).map(|found| found.0);
        let start = starts.find(|start| !self.is_of_pieces && !is_short || is_whole(start))?;
        let (part, mut new) = (&name[start..start + self.old.len()], self.new.clone());
        if crate::c::is_upper(name) || crate::c::is_upper(part) && part.len() > 1 {
            new.make_ascii_uppercase();
        } else if part.starts_with(|first: char| first.is_ascii_uppercase()) {
            new.get_mut(..1)?.make_ascii_uppercase();
        }
        Some(format!("{}{new}{}", &name[..start], &name[start + part.len()..]))
    }

    pub fn explains(&self, old: &str, new: &str) -> bool {
        self.apply(old).is_some_and(|renamed| renamed.eq_ignore_ascii_case(new))
    }
}
