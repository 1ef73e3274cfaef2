//! Tests whose answer is known before they run.

use super::Certainty::{Certain, Hint, Likely};
use super::{Kind, Suspicion, one};
use crate::c::{Edit, Role, Source, Tokens, has_piece, is_assignment, is_comparison};

/// The two sides and the operator of an expression that is one comparison.
pub fn comparison(source: &Source, tokens: Tokens) -> Option<(Tokens, usize, Tokens)> {
    let tokens = source.without_parentheses(tokens);
    let operator = source.expression_from(tokens.start, 9).end;
    let (left, right) = source.operands(operator).filter(|_| is_comparison(source.word(operator)))?;
    (left.start == tokens.start && right.end == tokens.end).then_some((left, operator, right))
}

/// `x != A || x != B`, `x == A && x == B` and `x < 0 && x > 9`.
pub fn constant_chain(source: &Source, at: usize) -> Option<Suspicion> {
    let (left, right) = source.operands(at)?;
    let ((a, first, low), (b, second, high)) = (comparison(source, left)?, comparison(source, right)?);
    if !source.same(a.clone(), b)
        || source.has_effects(&a)
        || source.same(low.clone(), high.clone())
        || source.is_constant(a.start)
    {
        return None;
    }
    let is_constant = |tokens: &Tokens| tokens.len() == 1 && source.is_constant(tokens.start);
    let value = |tokens: &Tokens| match source.word(tokens.start).as_bytes() {
        _ if tokens.len() > 1 => None,
        [b'\'', character, b'\''] => Some(u64::from(*character)),
        _ => source.number(tokens.start),
    };
    // Whether the first bound is surely under the second.
    let is_under = |low: &Tokens, high: &Tokens| match (value(low), value(high)) {
        (Some(low), Some(high)) => low < high,
        (Some(0), None) => {
            source.is_path(high) && !source.is_constant(high.start)
                || high
                    .clone()
                    .any(|i| has_piece(source.word(i), &["max", "size", "sizeof", "count", "num", "len", "last"]))
        }
        _ => {
            let (low, high) =
                (source.word(low.end - 1).to_ascii_lowercase(), source.word(high.end - 1).to_ascii_lowercase());
            low != high && low.replace("min", "max").replace("first", "last") == high
        }
    };
    let is_and = source.word(at) == "&&";
    let certainty =
        match (&source.word(first)[..1], is_and, &source.word(second)[..1]) {
            ("!", false, "!") | ("=", true, "=") if is_constant(&low) && is_constant(&high) => Certain,
            ("<", true, ">") | (">", false, "<") if is_under(&low, &high) => {
                if value(&high).is_some() || is_constant(&high) { Certain } else { Likely }
            }
            (">", true, "<") | ("<", false, ">") if is_under(&high, &low) => {
                if value(&low).is_some() || is_constant(&low) { Certain } else { Likely }
            }
            _ => return None,
        };
    let reason = format!("this is {} whatever `{}` is", if is_and { "false" } else { "true" }, source.text(a));
    Some(
        Suspicion::new(Kind::ConstantCondition, certainty, one(at), reason)
            .replace(source, if is_and { "||" } else { "&&" }),
    )
}

/// `x == RED || BLUE`.
pub fn bare_constant(source: &Source, at: usize) -> Option<Suspicion> {
    let (left, right) = source.operands(at)?;
    let (subject, operator, other) = comparison(source, left)?;
    let family = |at: usize| crate::c::pieces(source.word(at)).next().filter(|_| source.is_name(at));
    let both_characters = [other.start, right.start].iter().all(|&at| source.kind(at) == crate::c::Kind::Char);
    let is_sibling = right.len() == 1
        && other.len() == 1
        && source.is_constant(right.start)
        && source.is_constant(other.start)
        && (both_characters || family(right.start).is_some() && family(right.start) == family(other.start));
    (is_sibling
        && matches!((source.word(operator), source.word(at)), ("==", "||") | ("!=", "&&"))
        && !source.has_effects(&subject))
    .then(|| {
        let reason = format!(
            "`{}` is a constant, and is not compared with `{}`",
            source.word(right.start),
            source.text(subject.clone())
        );
        let edit =
            Edit::wrap(source, right.clone(), &format!("{} {} ", source.text(subject), source.word(operator)), "");
        Suspicion::new(Kind::ConstantCondition, Likely, right, reason).repair(edit)
    })
}

/// `size_t n = read(…); if (n < 0)`, and `for (size_t i = n; i >= 0; i--)`.
pub fn unsigned_sign(source: &Source, at: usize) -> Option<Suspicion> {
    let (left, right) = source.operands(at)?;
    let inner = source.without_parentheses(left.clone());
    let name = inner.start;
    if source.text(right) != "0"
        || !matches!(source.word(at), "<" | ">=")
        || inner.len() > 1 && source.word(name + 1) != "="
    {
        return None;
    }
    let declaration = source.resolve(name).filter(|d| d.role == Role::Local && d.depth() == 0)?;
    let words = declaration.base - usize::from(source.word(declaration.base - 1) == "unsigned")..declaration.base + 1;
    let signed = match &*source.text(words.clone()) {
        "size_t" => "ssize_t",
        "unsigned" | "unsigned int" => "int",
        "unsigned long" => "long",
        "uint32_t" => "int32_t",
        "uint64_t" => "int64_t",
        _ => return None,
    };
    let last = if inner.len() > 1 { name } else { source.repeats(&one(name), declaration.name..name).next_back()? };
    let from_call = source.word(last + 1) == "="
        && source.is_call(last + 2)
        && source.is_tested(left.start..at + 2)
        && !matches!(source.word(at + 2), "||" | "&&");
    let counts_down = source.word_before(source.parent(at)) == "for"
        && source.word(at + 2) == ";"
        && (at + 3..at + 5).any(|i| source.word(i) == "--");
    // Changing the type is only safe if it declares nothing else.
    let is_alone =
        declaration.base + 1 == declaration.name && source.word(source.expression_from(declaration.name, 0).end) == ";";
    ((from_call || counts_down) && is_alone).then(|| {
        let reason = format!(
            "`{}` is unsigned (line {}), so it is never below 0",
            source.word(name),
            source.line(declaration.name)
        );
        Suspicion::new(Kind::ConstantCondition, if counts_down { Certain } else { Likely }, one(at), reason)
            .repair(Edit::replace(source, words, signed))
    })
}

/// What a condition tests for failure, if that is all it does: `!x`, `x`, `x == NULL`, `x < 0` and the like.
fn tested(source: &Source, condition: Tokens) -> Option<Tokens> {
    let subject = match comparison(source, condition.clone()) {
        Some((left, _, right)) if source.is_constant(right.end - 1) && right.len() <= 2 => left,
        Some((left, _, right)) if source.is_constant(left.start) && left.len() == 1 => right,
        Some(_) => return None,
        None => condition.start + usize::from(source.word(condition.start) == "!")..condition.end,
    };
    source.is_path(&(subject.start + usize::from(source.word(subject.start) == "*")..subject.end)).then_some(subject)
}

/// `b = malloc(…); if (!a)`.
pub fn checks_another(source: &Source, at: usize) -> Option<Suspicion> {
    let (target, value) = (source.target(at), source.operands(at)?.1);
    let call = source.without_cast(value.clone()).start;
    if source.word(value.end) != ";"
        || source.word(value.end + 1) != "if"
        || !source.is_call(call)
        || source.has_effects(&target)
    {
        return None;
    }
    let is_own_statement = source.declares(at - 1).is_some() || source.starts_statement(target.start);
    let open = value.end + 2;
    let condition = open + 1..source.mate(open)?;
    let subject = tested(source, condition.clone()).filter(|subject| !source.has_effects(subject))?;
    let is_chained = source.word(target.start - 1) == "=";
    if !is_own_statement
        || is_chained
        || source.same(subject.clone(), target.clone())
        || source.is_constant(subject.start)
        || source.word(subject.start) == "errno"
    {
        return None;
    }
    let (function, body) = (source.function_at(at)?, source.whole_statement(condition.end + 1)?);
    let is_allocation = source.word(call).to_ascii_lowercase().contains("alloc")
        || has_piece(source.word(call), &["strdup", "strndup", "new", "fopen", "create", "dup"]);
    let is_null_test = source.word(condition.start) == "!"
        || source.text(condition.clone()).contains("== NULL")
        || source.word(condition.start) == "NULL";
    let lacks_star = source.word(target.start) == "*" && source.same(subject.clone(), target.start + 1..target.end);
    let root = subject.start + usize::from(source.word(subject.start) == "*");
    // The call may have set it through a pointer, and the body may use the result.
    let is_passed = source
        .repeats(&(root..subject.end), value.clone())
        .any(|i| !matches!(source.word(i + subject.end - root), "->" | ".") || source.word(i - 1) == "&");
    if !is_allocation && (is_passed || source.repeats(&target, body.clone()).next().is_some()) {
        return None;
    }
    let is_tested_at = |i: usize, length| source.is_tested(i..i + length) || is_comparison(source.word(i + length));
    let earlier = source
        .repeats(&(root..subject.end), function.body..target.start)
        .filter(|&i| !matches!(source.word(i + subject.end - root), "->" | "." | "["))
        .collect::<Vec<_>>();
    let since_set = earlier
        .iter()
        .rposition(|&i| is_assignment(source.word(i + subject.end - root)) || source.word(i - 1) == "&")
        .map_or(&earlier[..], |last| &earlier[last..]);
    let same_test = |&i: &usize| {
        let start = i - (root - condition.start);
        source.word(start - 2) == "if"
            && source.same(start - 1..start + condition.len() + 1, open..condition.end + 1)
            && leaves(source, start + condition.len() + 1)
            && source.mate(source.parent(start - 2)).is_some_and(|close| close > at)
    };
    let was_tested = since_set.iter().any(same_test);
    let is_base = is_null_test
        && source.same(subject.clone(), target.start..target.start + subject.len())
        && source.word(target.start + subject.len()) == "->";
    let checked_later = source
        .repeats(&target, condition.end..function.tokens.end)
        .next()
        .is_some_and(|i| is_tested_at(i, target.len()));
    let certainty = match () {
        () if checked_later || !leaves(source, condition.end + 1) => Hint,
        () if was_tested && is_allocation && is_null_test => Certain,
        () if (lacks_star || is_base) && is_null_test => {
            if is_allocation {
                Certain
            } else {
                Likely
            }
        }
        () if was_tested
            && (is_allocation && !is_passed
                || target.len() == subject.len()
                    && !is_passed
                    && source.same(target.start..target.end - 1, subject.start..subject.end - 1)) =>
        {
            Likely
        }
        () => Hint,
    };
    let known = if was_tested { ", which was already tested" } else { "" };
    let reason = format!(
        "line {} sets `{}`, but this tests `{}`{known}",
        source.line(at),
        source.text(target.clone()),
        source.text(subject.clone())
    );
    let is_related = was_tested
        || lacks_star
        || is_base
        || is_allocation && is_null_test
        || target.len() == subject.len() && !checked_later;
    is_related.then(|| {
        Suspicion::new(Kind::WrongVariableChecked, certainty, subject, reason).replace(source, source.text(target))
    })
}

/// Whether the statement at `start` ends by jumping away.
pub fn leaves(source: &Source, start: usize) -> bool {
    let Some(body) = source.whole_statement(start) else { return false };
    let last = if source.word(start) == "{" { source.statement(body.end - 2).start } else { start };
    matches!(source.word(last), "return" | "goto" | "continue" | "break" | "exit" | "_exit" | "abort")
}
