//! How a value is used at one of its places.

use super::Scene;
use crate::c::{Role, Source, Tokens, has_piece, pieces};
use crate::detect::contradictions::comparison;

/// The object of a call's argument, without a cast or `&`.
pub fn object(source: &Source, argument: Tokens) -> Option<Tokens> {
    let tokens = source.without_parentheses(source.without_cast(argument));
    let tokens = tokens.start + usize::from(source.word(tokens.start) == "&")..tokens.end;
    Some(source.without_parentheses(tokens)).filter(|path| {
        !path.is_empty() && source.is_path(path) && !source.is_constant(path.start) && !source.has_effects(path)
    })
}

/// Whether a test is true when the subject is null or a bad descriptor, if it tests for that at all.
pub fn tests_failure(source: &Source, test: Tokens, subject: &Tokens) -> Option<bool> {
    let is_subject = |tokens: Tokens| {
        let tokens = source.without_parentheses(tokens);
        let end = tokens.start + subject.len();
        source.same(subject.clone(), tokens.start..end) && (end == tokens.end || source.word(end) == "=")
    };
    let Some((left, operator, right)) = comparison(source, test.clone()) else {
        let is_check = source.word(test.start).starts_with("IS_ERR") && is_subject(test.start + 1..test.end);
        return (is_check || is_subject(test)).then_some(is_check);
    };
    let (value, is_mirrored) =
        if is_subject(left.clone()) { (right, false) } else { is_subject(right).then_some((left, true))? };
    let value = source.without_cast(value);
    let is_bad = matches!(source.word(value.end - 1), "NULL" | "nullptr" | "0")
        || source.word(value.start) == "-"
        || has_piece(source.word(value.start), &["invalid", "failed", "bad"]);
    is_bad.then(|| match &source.word(operator)[..1] {
        "=" => true,
        "!" => false,
        sign => (sign == "<") != is_mirrored,
    })
}

/// The call that some tokens are a whole argument of.
pub fn taker(source: &Source, tokens: &Tokens) -> Option<usize> {
    let callee = source.enclosing(tokens.start).map(|open| open - 1).find(|&callee| source.is_call(callee))?;
    source
        .arguments(callee)
        .into_iter()
        .any(|argument| object(source, argument).as_ref() == Some(tokens))
        .then_some(callee)
}

/// Whether the pointer in some tokens is followed there.
pub fn is_dereferenced(source: &Source, tokens: &Tokens) -> bool {
    let is_measured = source.word(tokens.start - 2) == "sizeof"
        || source.enclosing(tokens.start).any(|open| matches!(source.word(open - 1), "sizeof" | "typeof" | "offsetof"));
    let is_starred = source.word(tokens.start - 1) == "*"
        && !source.is_binary(tokens.start - 1)
        && source.declares(tokens.start).is_none();
    !is_measured
        && (is_starred || matches!(source.word(tokens.end), "->" | "[") && source.word(tokens.start - 1) != "&")
}

impl Scene<'_> {
    pub fn calls(&self) -> impl Iterator<Item = usize> {
        (self.function.body..self.function.tokens.end)
            .filter(|&at| self.source.is_call(at) && !self.source.in_directive(at))
    }

    /// Every place in the body where the same tokens stand.
    pub fn mentions<'s>(&'s self, subject: &'s Tokens) -> impl Iterator<Item = Tokens> + 's {
        let body = if subject.is_empty() { 0..0 } else { self.function.body..self.function.tokens.end };
        let places = self
            .source
            .occurrences_in(self.source.symbol(subject.start), body)
            .iter()
            .map(|&at| at as usize..at as usize + subject.len());
        places.filter(|place| !self.source.is_member(place.start) && self.source.same(subject.clone(), place.clone()))
    }

    pub fn is_local(&self, subject: &Tokens) -> bool {
        let declaration = self.source.resolve(subject.start).filter(|d| subject.len() == 1 && d.role == Role::Local);
        // These release themselves, or outlive the function.
        let is_special = |at: usize| {
            let word = self.source.word(at);
            (has_piece(word, &["static", "cleanup", "attribute", "free", "scoped", "do", "defer"])
                || pieces(word).any(|piece| piece.get(..4).is_some_and(|start| start.eq_ignore_ascii_case("auto"))))
                && at != subject.start
        };
        declaration.is_some_and(|d| !(self.source.statement(d.name).start..d.name + 2).any(is_special))
    }
}
