//! Correct code, damaged at random, as fixes. There are ten times as many of these as of real ones, and they teach
//! the transformer C before those teach it bugs.

use fastrand::Rng;

use super::corpus::Document;
use super::fixes::Fix;
use crate::c::{Kind, Source, Splice, Tokens};
use crate::detect::{UNARY, is_removable, is_value, other_operators, starts_operand};
use crate::repair::excerpt::{CODE, Excerpt};

/// The longest run that is taken out.
const LONGEST: usize = 32;

type Damage = fn(&Source, usize, &mut Rng) -> Option<Splice>;

/// Each way to do damage, with how often it is chosen.
const DAMAGES: [(usize, Damage); 8] = [
    (9, lose_statements),
    (6, confuse_operand),
    (2, confuse_operator),
    (2, lose_term),
    (2, lose_operand),
    (1, add_term),
    (1, swap_arguments),
    (2, blur_expression),
];

/// About `rate` fixes for each of a document's tokens.
pub fn drills(document: &Document, rate: f64, random: &mut Rng) -> Vec<Fix> {
    let source = Source::new(&document.bytes);
    let damages: Vec<_> = DAMAGES.iter().flat_map(|&(turns, damage)| std::iter::repeat_n(damage, turns)).collect();
    let mut found = Vec::new();
    for window in &document.windows {
        let Some(function) = source.function_at(window.start) else { continue };
        let body = window.start.max(function.body + 1)..window.end;
        for _ in 0..(body.len() as f64 * rate + random.f64()) as usize {
            let damage = damages[random.usize(..damages.len())];
            let done = (0..40).find_map(|_| damage(&source, random.usize(body.clone()), random));
            found.extend(done.filter(|done| done.at.len() <= LONGEST).and_then(|done| undo(&source, &done, random)));
        }
    }
    found
}

fn undo(source: &Source, damage: &Splice, random: &mut Rng) -> Option<Fix> {
    let (at, length) = (&damage.at, damage.words.len());
    let line = |at: usize| source.tokens_on(source.line(at)..source.line(at) + 1);
    let mut mark = line(at.start).start..line(at.end.max(at.start + 1) - 1).end;
    if mark == *at && length == 0 {
        mark = if random.u8(..4) == 0 { at.start..line(at.end).end } else { line(at.start - 1).start..at.end };
    }
    // The excerpt is as long after the damage as any other, or its length would give the damage away.
    let mut excerpt = Excerpt::around(source, &[mark], source.tokens(), CODE + at.len() - length);
    let inner = excerpt.inward(damage)?;
    let right = excerpt.words.clone();
    excerpt.words.splice(inner.at.clone(), inner.words);
    excerpt.marks[0].end = excerpt.marks[0].end + length - at.len();
    excerpt.gaps.iter_mut().filter(|gap| **gap >= inner.at.end).for_each(|gap| *gap = *gap + length - at.len());
    let [wrong, right] = [&excerpt.words, &right].map(|words| words.iter().map(String::as_str).collect::<Vec<_>>());
    let splices = Splice::between(&wrong, &right);
    let is_sound = !splices.is_empty() && !excerpt.marks[0].is_empty();
    is_sound.then(|| Fix { project: String::new(), excerpt: excerpt.with_names(source), splices })
}

fn put(at: Tokens, words: &[&str]) -> Option<Splice> {
    Some(Splice { at, words: words.iter().map(|&word| word.into()).collect() })
}

/// Guards and calls are what people forget, more than assignments.
fn lose_statements(source: &Source, at: usize, random: &mut Rng) -> Option<Splice> {
    let start = source.statement(at).start;
    let is_likely = source.word(start) == "if" || source.is_call(start) || random.u8(..3) == 0;
    let mut lost = source.whole_statement(start).filter(|_| source.starts_statement(start) && is_likely)?;
    if let Some(next) = source.whole_statement(lost.end).filter(|_| random.u8(..6) == 0) {
        lost.end = next.end;
    }
    let is_whole_lines = [lost.start, lost.end].iter().all(|&at| source.line(at - 1) < source.line(at));
    put(lost.clone(), &[]).filter(|_| is_whole_lines && lost.len() <= LONGEST && lost.end < source.tokens().end)
}

fn confuse_operand(source: &Source, at: usize, random: &mut Rng) -> Option<Splice> {
    let sort = |at: usize| (source.is_member(at), source.is_call(at), source.is_constant(at));
    let reach = if source.is_constant(at) || sort(at).0 || sort(at).1 { 400 } else { 80 };
    let near = at.saturating_sub(reach).max(source.tokens().start)..source.tokens().end.min(at + reach);
    let shared =
        |other: &usize| crate::c::pieces(source.word(at)).filter(|piece| source.word(*other).contains(piece)).count();
    let is_rival = |&other: &usize| {
        source.symbol(other) != source.symbol(at) && sort(other) == sort(at) && is_value(source, other)
    };
    let tries = if is_value(source, at) { 100 } else { 0 };
    let other = (0..tries).map(|_| random.usize(near.clone())).filter(is_rival).take(5).max_by_key(shared)?;
    put(at..at + 1, &[source.word(other)])
}

fn confuse_operator(source: &Source, at: usize, random: &mut Rng) -> Option<Splice> {
    let others: Vec<_> =
        other_operators(source, at).filter(|_| source.word(at) != "=" || random.u8(..8) == 0).collect();
    put(at..at + 1, &[random.choice(others)?.1])
}

fn lose_term(source: &Source, at: usize, _: &mut Rng) -> Option<Splice> {
    match source.word(at) {
        "+" | "-" if source.is_binary(at) && source.kind(at + 1) == Kind::Number => put(at..at + 2, &[]),
        _ => put(at..at + 1, &[]).filter(|_| is_removable(source, at)),
    }
}

fn lose_operand(source: &Source, at: usize, random: &mut Rng) -> Option<Splice> {
    let is_joint = matches!(source.word(at), "&&" | "||" | "|" | "+" | "-" | "*") || source.declares(at - 1).is_some();
    let (left, right) = source.operands(at).filter(|_| is_joint)?;
    put(if source.word(at) != "=" && random.bool() { left.start..at + 1 } else { at..right.end }, &[])
}

fn add_term(source: &Source, at: usize, random: &mut Rng) -> Option<Splice> {
    if source.is_name(at) && starts_operand(source, at) && source.enclosing(at).next().is_some() && random.bool() {
        return put(at..at, &[UNARY[random.usize(..3)]]);
    }
    let ends_number = source.resolve(at - 1).is_some_and(|d| d.depth() == 0 && source.is_number(d) && d.name + 1 != at);
    put(at..at, &[if random.bool() { "+" } else { "-" }, "1"])
        .filter(|_| ends_number && matches!(source.word(at), ")" | "]" | "," | ";"))
}

fn swap_arguments(source: &Source, at: usize, random: &mut Rng) -> Option<Splice> {
    let arguments = source.is_call(at).then(|| source.arguments(at))?;
    let [a, b] = random.choice(arguments.windows(2))? else { return None };
    put(a.start..b.end, &[source.words(b.clone()), vec![","], source.words(a.clone())].concat())
}

/// A whole expression gives way to one of its own names.
fn blur_expression(source: &Source, at: usize, random: &mut Rng) -> Option<Splice> {
    let whole = starts_operand(source, at).then(|| source.expression_from(at, 4)).filter(|whole| whole.len() > 2)?;
    let names: Vec<_> =
        whole.clone().filter(|&at| is_value(source, at) && !source.is_member(at) && !source.is_call(at)).collect();
    put(whole, &[source.word(random.choice(names)?)])
}
