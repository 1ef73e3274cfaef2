//! An operator that cannot be the one that was meant.

use super::Certainty::{Certain, Hint, Likely};
use super::{Kind, Suspicion, one};
use crate::c::{Edit, Role, Source, Tokens, has_piece, is_comparison};

const FLAG_WORDS: &[&str] = &[
    "flag", "flags", "mask", "mode", "bits", "options", "opts", "events", "revents", "status", "attr", "caps", "perm",
    "perms",
];

/// Whether a constant is a bit: written in hex or as a shift, or combined with `&` or `|` somewhere.
fn is_flag(source: &Source, at: usize) -> bool {
    if !source.is_name(at) {
        return source.word(at).starts_with("0x") && source.number(at).is_some_and(|value| value > 0);
    }
    let shows_it = |&other: &u32| {
        let other = other as usize;
        let is_bitwise =
            |operator| matches!(source.word(operator), "&" | "|" | "|=" | "&=") && source.is_binary(operator);
        let is_defined = source.declares(other).is_some_and(|declaration| declaration.role == Role::Constant);
        let mut value = (other + 1..other + 6).take_while(|&i| !matches!(source.word(i), "\n" | "," | "}"));
        is_bitwise(other - 1)
            || source.word(other - 1) == "~"
            || source.word(other + 1) == "|"
            || is_defined && value.any(|i| matches!(source.word(i), "<<" | "BIT") || source.word(i).starts_with("0x"))
    };
    source.is_constant(at) && source.occurrences(source.symbol(at)).iter().take(64).any(shows_it)
}

fn is_flag_set(source: &Source, tokens: &Tokens) -> bool {
    let tokens = source.without_parentheses(tokens.clone());
    let mut names = tokens.clone().step_by(2);
    let is_union = tokens.len() >= 3
        && names.all(|at| source.is_constant(at))
        && tokens.clone().skip(1).step_by(2).all(|at| source.word(at) == "|");
    is_union
        || source.word(tokens.start) == "~" && tokens.len() == 2 && source.is_constant(tokens.start + 1)
        || tokens.len() == 1 && is_flag(source, tokens.start)
}

/// Whether the file also tests a constant by itself, as it would a switch such as `DEBUG`.
fn is_switch(source: &Source, at: usize) -> bool {
    let is_tested = |&other: &u32| {
        let other = other as usize;
        other != at
            && (matches!(source.word(other - 1), "#if" | "#ifdef" | "defined")
                || source.word(other - 1) != "&&" && source.is_tested(one(other)))
    };
    source.occurrences(source.symbol(at)).iter().take(64).any(is_tested)
        || has_piece(
            source.word(at),
            &["debug", "enabled", "have", "config", "use", "support", "true", "false", "null"],
        ) && !is_flag(source, at)
}

/// `flags && MODE_READ`, and `O_RDWR || O_CREAT`.
pub fn logical_for_bitwise(source: &Source, at: usize) -> Option<Suspicion> {
    let (left, right) = source.operands(at)?;
    let is_named_constant = |tokens: &Tokens| {
        tokens.len() == 1
            && source.is_name(tokens.start)
            && source.is_constant(tokens.start)
            && source.word(tokens.start).len() > 2
    };
    if is_named_constant(&right)
        && (is_switch(source, right.start) || source.resolve(right.start).is_some_and(|d| d.role != Role::Constant))
    {
        return None;
    }
    let operator = &source.word(at)[..1];
    let is_wrong = if operator == "&" {
        let value = left.start + usize::from(source.word(left.start) == "*")..left.end;
        let holds_flags = crate::c::pieces(source.word(left.end - 1))
            .last()
            .is_some_and(|last| has_piece(last, FLAG_WORDS) || last.ends_with("flags"));
        source.is_path(&value)
            && !source.is_constant(left.start)
            && (is_flag_set(source, &right) || holds_flags && is_named_constant(&right))
    } else {
        let whole =
            source.with_parentheses(source.expression_before(at, 2).start..source.expression_from(at + 1, 2).end);
        let is_mask = matches!(source.word(whole.start - 1), "&" | "~" | "|=" | "&=");
        let is_value = !source.is_tested(whole.clone()) && source.word(whole.start - 1) != "return";
        let related =
            crate::c::pieces(source.word(left.start)).next() == crate::c::pieces(source.word(right.start)).next();
        let is_flags = |tokens: &Tokens| is_named_constant(tokens) || tokens.len() > 2 && is_flag_set(source, tokens);
        is_flags(&left) && is_flags(&right) && (is_mask || is_value && (related || is_flag(source, left.start)))
    };
    let reason = format!(
        "`{}` is a flag, and `{}` only asks whether it is zero; `{operator}` works on its bits",
        source.text(right),
        source.word(at)
    );
    is_wrong.then(|| Suspicion::new(Kind::LogicalForBitwise, Certain, one(at), reason).replace(source, operator))
}

/// `if (flags | MODE_READ)`.
pub fn or_as_test(source: &Source, at: usize) -> Option<Suspicion> {
    let (left, right) = source.operands(at)?;
    let is_constant = right.len() == 1 && source.is_constant(right.start) && source.word(right.start) != "0"
        || is_flag_set(source, &right);
    (is_constant && source.is_path(&left) && !source.is_constant(left.start) && source.is_tested(left.start..right.end))
        .then(|| {
            let reason = format!("`| {}` makes this test always true; `&` tests the flag", source.text(right));
            Suspicion::new(Kind::ConstantCondition, Certain, one(at), reason).replace(source, "&")
        })
}

/// `if (x = 0)`, and `if (flags &= MODE_READ)`.
pub fn assignment_in_condition(source: &Source, at: usize) -> Option<Suspicion> {
    let (target, value) = (source.target(at), source.operands(at)?.1);
    let whole = target.start..value.end;
    if !source.is_tested(whole.clone()) || source.declares(at - 1).is_some() {
        return None;
    }
    let first = source.expression_from(value.start, 4);
    let signed = first.start + usize::from(source.word(first.start) == "-")..first.end;
    let is_constant =
        signed.len() == 1 && source.is_constant(signed.start) && source.kind(signed.start) != crate::c::Kind::String;
    let wrapped = source.with_parentheses(whole.clone());
    let in_chain = [wrapped.start - 1, wrapped.end].iter().any(|&side| matches!(source.word(side), "&&" | "||"));
    // In `give(p) != 1 || (p = NULL) || …` it is forgotten on purpose: a test for null would come before its use.
    let is_handed_over = || {
        let earlier = source.statement(at).start..target.start;
        source.word(value.start) == "NULL"
            && source.repeats(&target, earlier).any(|used| source.is_call(source.parent(used) - 1))
    };
    let certainty = match source.word(at) {
        "=" if is_constant && wrapped == whole => Certain,
        "=" if in_chain && is_handed_over() => return None,
        "=" if is_constant => {
            if !in_chain && source.word(wrapped.start - 2) == "while" {
                Hint
            } else {
                Likely
            }
        }
        "=" if wrapped == whole
            && source.is_path(&first)
            && matches!(source.word(whole.start - 2), "if" | "assert")
            && !source.has_effects(&first)
            && !source.has_effects(&target) =>
        {
            let is_pointer = source.resolve(target.end - 1).is_some_and(|d| d.pointers > 0);
            if first.len() == 1 {
                Certain
            } else if is_pointer {
                Hint
            } else {
                Likely
            }
        }
        "=" if in_chain && source.is_path(&value) && !source.has_effects(&value) => Hint,
        "&=" | "|=" if is_constant => {
            if wrapped == whole {
                Likely
            } else {
                Hint
            }
        }
        _ => return None,
    };
    let operator = if source.word(at) == "=" { "==" } else { "&" };
    let reason = format!("this condition changes `{}` instead of testing it", source.text(target));
    Some(Suspicion::new(Kind::AssignmentInCondition, certainty, one(at), reason).replace(source, operator))
}

/// `x == 0;`
pub fn no_effect(source: &Source, at: usize) -> Option<Suspicion> {
    let (left, right) = source.operands(at)?;
    let target = left.start + usize::from(source.word(left.start) == "*")..left.end;
    let starts =
        matches!(source.word(left.start - 1), ";" | "{" | "}" | ")" | "else") && source.word(source.parent(at)) == "{";
    // The last statement of `({ … })` is its value.
    let is_value = source.word_before(source.parent(at)) == "(";
    (starts && !is_value && source.word(right.end) == ";" && source.is_path(&target)).then(|| {
        let reason = format!("this statement compares `{}` and drops the result", source.text(left));
        Suspicion::new(Kind::NoEffect, Certain, one(at), reason)
            .replace(source, if source.word(at) == "==" { "=" } else { "|=" })
    })
}

/// `flags &= !MODE_READ`, and `flags |= ~MODE_READ`.
pub fn wrong_complement(source: &Source, at: usize) -> Option<Suspicion> {
    let (left, right) = source.operands(at)?;
    let operand = right.start + 1..right.end;
    let is_constant = !operand.is_empty()
        && (operand.len() == 1 && source.is_constant(operand.start) || is_flag_set(source, &operand));
    match (source.word(at), source.word(right.start)) {
        ("&" | "&=", "!") if is_constant => {
            let reason = format!("`{}` is 0, so this clears every bit; `~` clears one", source.text(right.clone()));
            // `enabled &= !BASELINE` is sound when both are truth values.
            let has_bits = is_flag_set(source, &operand) || has_piece(source.word(left.end - 1), FLAG_WORDS);
            if !has_bits && is_switch(source, operand.start) {
                return None;
            }
            Some(
                Suspicion::new(
                    Kind::LogicalForBitwise,
                    if has_bits { Certain } else { Hint },
                    one(right.start),
                    reason,
                )
                .replace(source, "~"),
            )
        }
        ("|=", "~") if is_constant && source.is_name(operand.start) => {
            let reason = format!("this sets every bit except `{}`; `&=` clears it", source.text(operand.clone()));
            let certainty = if has_piece(source.word(operand.start), &["mask", "max"]) { Hint } else { Likely };
            Some(Suspicion::new(Kind::WrongOperator, certainty, one(at), reason).replace(source, "&="))
        }
        _ => None,
    }
}

/// `!flags & MODE_READ`.
pub fn not_binds_first(source: &Source, at: usize) -> Option<Suspicion> {
    let (left, right) = source.operands(at)?;
    let is_flag = right.len() == 1 && source.is_constant(right.start) && source.word(right.start) != "1"
        || is_flag_set(source, &right);
    (source.word(left.start) == "!" && source.word(left.start + 1) != "!" && is_flag).then(|| {
        let reason = format!("`!` applies to `{}` alone, before the `&`", source.text(left.start + 1..left.end));
        Suspicion::new(Kind::Precedence, Certain, one(at), reason).repair(Edit::wrap(
            source,
            left.start + 1..right.end,
            "(",
            ")",
        ))
    })
}

/// `flags & MASK == 0`, `if (n = read(…) < 0)` and `!x == MODE`.
pub fn comparison_binds_first(source: &Source, at: usize) -> Option<Suspicion> {
    let (left, right) = source.operands(at)?;
    let before = left.start - 1;
    let is_constant = |tokens: &Tokens| {
        tokens.len() <= 2 && source.is_constant(tokens.end - 1) && !source.is_name(tokens.start)
            || tokens.len() == 1 && source.is_constant(tokens.start)
    };
    let suspect = |reason: String, edit| Suspicion::new(Kind::Precedence, Certain, one(at), reason).repair(edit);
    if source.word(before) == "&" && source.is_binary(before) && (is_constant(&left) || is_flag_set(source, &left)) {
        let masked = source.operands(before)?.0;
        let reason = format!("`{}` is worked out before the `&`", source.text(left.start..right.end));
        return (!masked.clone().any(|i| is_comparison(source.word(i))))
            .then(|| suspect(reason, Edit::wrap(source, masked.start..left.end, "(", ")")));
    }
    if source.word(left.start) == "!"
        && source.is_path(&(left.start + 1..left.end))
        && right.len() == 1
        && source.word(at) == "=="
    {
        let is_other = source
            .number(right.start)
            .map_or(source.is_constant(right.start) && !has_piece(source.word(right.start), &["true", "false"]), |n| {
                n > 1
            });
        let reason = format!("`!` applies to `{}` alone, before the comparison", source.text(left.start + 1..left.end));
        let repair = format!("{} != {}", source.text(left.start + 1..left.end), source.word(right.start));
        return is_other.then(|| suspect(reason, Edit::replace(source, left.start..right.end, repair)));
    }
    if source.word(before) != "=" || !source.is_call(source.without_cast(left.clone()).start) || !is_constant(&right) {
        return None;
    }
    let target = source.target(before);
    let whole = target.start..right.end;
    let is_truth = source
        .resolve(target.end - 1)
        .is_some_and(|d| has_piece(source.word(d.base), &["bool", "boolean", "gboolean"]));
    if !source.is_tested(whole.clone()) || is_truth || source.word(right.end) != ")" {
        return None;
    }
    let reason = format!("`{}` gets the result of the comparison, not of the call", source.text(target));
    let edit = if source.with_parentheses(whole.clone()) == whole {
        Edit::wrap(source, whole.start..left.end, "(", ")")
    } else {
        Edit::close_earlier(source, left.end, right.end)
    };
    Some(Suspicion {
        certainty: if source.word(at) == "==" && source.word(right.start) == "0" { Hint } else { Certain },
        ..suspect(reason, edit)
    })
}
