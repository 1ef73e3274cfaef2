//! Every small edit of a canonical program that the BiLSTM prefers to what is there.

use crate::c::{self, Source, Splice, Tokens};
use crate::detect::Kind;
use crate::model::vocabulary::{CLASSES, Class, FIRST_WORD, MINUS_ONE, NAME, NOTHING, PLUS_ONE, STRING};
use crate::model::{Batch, Model, Pass, Precedents, Text, Window, choices};

/// The least log-probability of a new token.
const FLOOR: f32 = -7.0;
/// How far apart two names may be to be exchanged.
const SWAP: usize = 8;

#[derive(Clone)]
pub struct Guess {
    pub splice: Splice,
    pub kind: Kind,
    /// How much likelier the program would be, as a logarithm.
    pub gain: f32,
}

pub struct Reading {
    /// The log-probability of each token.
    pub tokens: Vec<f32>,
    /// The best first.
    pub guesses: Vec<Guess>,
}

/// What could stand in one hole, with its log-probability.
type Fillings<'a> = Vec<(&'a str, f32)>;

pub fn read(model: &Model, source: &Source) -> Reading {
    let text = Text::new(source, &model.vocabulary);
    let (mut batch, mut holes) = (Batch::default(), Vec::new());
    for window in Window::covering(source, source.tokens()) {
        batch.read(&text, window.read.clone());
        let last = (window.judged.end == source.tokens().end).then_some(window.judged.end..window.judged.end);
        for hole in window
            .judged
            .flat_map(|at| [Some(at..at), Some(at..at + 1), text.term(at).map(|_| at..at + 2)])
            .chain([last])
            .flatten()
        {
            let precedents = Precedents::find(&text, &hole);
            batch.ask(&hole, precedents.hints(&text));
            holes.push((hole, precedents));
        }
    }
    let mut pass = Pass::new(&model.weights, &batch);
    let mut picks = Vec::new();
    for (question, (hole, precedents)) in holes.iter().enumerate() {
        let is_wanted = |&class: &Class| {
            hole.len() == 1 && (class == text.class(hole.start) || pass.classes(question)[usize::from(class)] > -2.5)
        };
        let offers = (NAME..=STRING).filter(is_wanted).map(|class| (class, choices(&text, hole, precedents, class)));
        picks
            .push(offers.map(|(class, choices)| (class, batch.offer(question, &choices), choices)).collect::<Vec<_>>());
    }
    pass.pick(&batch);

    let mut reading = Reading { tokens: Vec::new(), guesses: Vec::new() };
    let mut names: Vec<(usize, f32, Fillings)> = Vec::new();
    for (question, ((hole, _), picks)) in holes.iter().zip(&picks).enumerate() {
        let of_class = |class: Class| pass.filling(question, class);
        let words = (FIRST_WORD..CLASSES as Class)
            .filter(|&class| of_class(class) > FLOOR)
            .filter_map(|class| Some((model.vocabulary.word(class)?, of_class(class))));
        let mut fillings: Fillings = words
            .chain([("", NOTHING), ("+ 1", PLUS_ONE), ("- 1", MINUS_ONE)].map(|(word, class)| (word, of_class(class))))
            .collect();
        let mut old = of_class(text.filling(hole));
        for (class, pick, choices) in picks {
            let copies = choices
                .iter()
                .zip(pass.options(*pick))
                .filter_map(|(choice, chance)| Some((source.word(choice.at?), of_class(*class) + chance)));
            fillings.extend(copies);
            if *class == text.class(hole.start) {
                old = fillings
                    .iter()
                    .find(|filling| filling.0 == source.word(hole.start))
                    .map_or(old + pass.options(*pick)[0], |filling| filling.1);
            }
        }
        reading.tokens.extend((hole.len() == 1).then_some(old.min(0.0)));
        let guesses = fillings
            .iter()
            .filter(|filling| filling.1 > FLOOR.max(old - 3.0))
            .filter_map(|&(new, chance)| guess(source, hole, new, chance - old));
        reading.guesses.extend(guesses.chain(prompt(source, hole, old)));
        names.extend((hole.len() == 1 && source.is_name(hole.start)).then_some((hole.start, old, fillings)));
    }
    reading.guesses.extend(
        (0..names.len())
            .flat_map(|second| (second.saturating_sub(3)..second).map(move |first| (first, second)))
            .filter_map(|(a, b)| swap(source, &names[a], &names[b])),
    );
    reading.guesses.sort_by(|a, b| b.gain.total_cmp(&a.gain));
    reading
}

fn guess(source: &Source, hole: &Tokens, new: &str, mut gain: f32) -> Option<Guess> {
    let (at, old) = (hole.start, source.words(hole.clone()).join(" "));
    let is_term = matches!(new, "+ 1" | "- 1");
    let is_style = [&*old, new].iter().any(|word| matches!(*word, "void" | "\n" | "#define" | "const"));
    let is_text = |word: &str| word.starts_with(['"', '\'']);
    if old == new
        || is_style
        || hole.len() == 1 && (is_term || source.declares(at).is_some())
        || hole.len() == 2 && !is_term && !new.is_empty()
        || new.is_empty() && is_text(&old)
    {
        return None;
    }
    if is_text(&old) && is_text(new) {
        // A student who wrote nearly the right text meant that text.
        gain += 6.0 * (similar::TextDiff::from_chars(&*old, new).ratio() - 0.7);
    }
    let is_operand = |word: &str| {
        word.starts_with(|c: char| c.is_alphanumeric() || "_\"'".contains(c)) && !c::KEYWORDS.contains(&word)
    };
    let kind = match () {
        () if is_term || hole.len() == 2 => Kind::OffByOne,
        () if hole.is_empty() || new.is_empty() => Kind::MissingOrExtra,
        () if is_operand(&old) != is_operand(new) => return None,
        () if source.is_literal(at) => Kind::WrongLiteral,
        () if source.is_call(at) => Kind::WrongCall,
        () if source.is_name(at) => Kind::WrongVariable,
        () => Kind::WrongOperator,
    };
    let words = if is_term {
        new.split(' ').map(String::from).collect()
    } else {
        Some(new.to_owned()).filter(|new| !new.is_empty()).into_iter().collect()
    };
    Some(Guess { splice: Splice { at: hole.clone(), words }, kind, gain })
}

/// A statement that only prints words which no solution prints.
fn prompt(source: &Source, hole: &Tokens, chance: f32) -> Option<Guess> {
    let at = hole.start;
    let is_alone = hole.len() == 1
        && matches!(source.word(at - 2), "printf" | "puts")
        && source.starts_statement(at - 2)
        && source.words(at + 1..at + 3) == [")", ";"];
    let has_words =
        source.kind(at) == c::Kind::String && c::pieces(source.word(at)).filter(|piece| piece.len() > 2).count() > 1;
    (is_alone && has_words).then(|| Guess {
        splice: Splice { at: at - 2..at + 3, words: Vec::new() },
        kind: Kind::MissingOrExtra,
        gain: 1.0 - chance,
    })
}

/// Each hole sees the other name in its old place, so the gain is at least half of what the two cost now.
fn swap(
    source: &Source,
    (a, old_a, for_a): &(usize, f32, Fillings),
    (b, old_b, for_b): &(usize, f32, Fillings),
) -> Option<Guess> {
    let between = a + 1..*b;
    let is_ordered = between.clone().any(|at| {
        matches!(source.word(at), "%" | "/" | "-" | "," | "<" | ">" | "<=" | ">=") || c::is_assignment(source.word(at))
    });
    if b - a > SWAP
        || source.symbol(*a) == source.symbol(*b)
        || !is_ordered
        || !source.statement(*a).contains(b)
        || [a, b].iter().any(|&&at| source.declares(at).is_some())
    {
        return None;
    }
    let chance = |fillings: &Fillings, at: usize| {
        fillings.iter().find(|filling| filling.0 == source.word(at)).map(|filling| filling.1)
    };
    let gain = (chance(for_a, *b)? + chance(for_b, *a)? - old_a - old_b).max(-(old_a + old_b) / 2.0);
    let words = [*b].into_iter().chain(between).chain([*a]).map(|at| source.word(at).into()).collect();
    Some(Guess { splice: Splice { at: *a..b + 1, words }, kind: Kind::SwappedArguments, gain })
}
