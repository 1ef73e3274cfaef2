//! The same thing twice, where a copy was not edited. The BiLSTM chooses what the second should have been.

use super::Certainty::{self, Certain, Hint, Likely};
use super::{Kind, Suspicion, one};
use crate::c::{Edit, Source, Tokens, has_piece, precedence};

fn repeated(certainty: Certainty, second: Tokens, reason: String) -> Suspicion {
    Suspicion::new(Kind::RepeatedOperand, certainty, second.clone(), reason).open(second)
}

/// `a->len == a->len`.
pub fn same_operands(source: &Source, at: usize) -> Option<Suspicion> {
    let (left, right) = source.operands(at)?;
    let is_chained = precedence(source.word(left.start - 1)) == precedence(source.word(at));
    if !source.same(left.clone(), right.clone())
        || source.has_effects(&left)
        || is_chained
        || left.clone().all(|i| !source.is_name(i) || source.is_constant(i))
    {
        return None;
    }
    // `x != x` is how one asks whether `x` is not a number.
    let is_whole = source
        .resolve(left.end - 1)
        .is_some_and(|d| d.depth() > 0 || source.is_number(d) && !matches!(source.word(d.base), "float" | "double"));
    let may_be_nan = (matches!(source.word(at), "==" | "!=") || left.len() == 1) && !is_whole;
    let is_real = source.resolve(left.end - 1).is_some_and(|d| matches!(source.word(d.base), "float" | "double"));
    if may_be_nan && is_real && left.len() == 1 {
        return None;
    }
    let certainty = if !may_be_nan {
        Certain
    } else if left.len() > 1 {
        Likely
    } else {
        Hint
    };
    let reason = format!("both sides of `{}` are `{}`", source.word(at), source.text(left.clone()));
    Some(repeated(certainty, right.clone(), reason).open(left.start..right.end))
}

/// `x < 0 || y < 0 || x < 0`.
pub fn same_test(source: &Source, at: usize) -> Option<Suspicion> {
    let (mut left, right) = source.operands(at)?;
    for _ in 0..16 {
        if source.same(source.without_parentheses(left.clone()), source.without_parentheses(right.clone())) {
            let has_effects = source.has_effects(&(left.start..right.end));
            if right.len() == 1 && source.is_literal(right.start)
                || has_effects && right.clone().any(|i| matches!(source.word(i), "++" | "--" | "="))
            {
                return None;
            }
            let reason = format!("`{}` stands twice in this expression", source.text(right.clone()));
            // Next to each other, the second was meant to differ. Far apart in a long list, it is only redundant.
            let certainty = if has_effects || source.word(at) == "|" {
                Hint
            } else if left.end == at {
                Certain
            } else {
                Likely
            };
            return Some(repeated(certainty, right, reason));
        }
        (left, _) = source.operands(left.start - 1).filter(|_| source.word(left.start - 1) == source.word(at))?;
    }
    None
}

/// `if (a) … else if (a)`.
pub fn same_condition(source: &Source, at: usize) -> Option<Suspicion> {
    let condition = at + 2..source.mate(at + 1).filter(|&close| close > at + 2)?;
    let mut close = condition.end;
    if condition.len() > crate::c::WALK
        || condition.clone().any(|i| {
            source.is_call(i) && !source.word(i).ends_with("cmp") || matches!(source.word(i), "++" | "--" | "=")
        })
    {
        return None;
    }
    for _ in 0..8 {
        let end = source.whole_statement(close + 1)?.end;
        close = source.mate(end + 2).filter(|_| source.word(end) == "else" && source.word(end + 1) == "if")?;
        let is_other_build = ["#else", "#elif", "#endif"]
            .iter()
            .filter_map(|word| source.find(word))
            .any(|symbol| !source.occurrences_in(symbol, at..end).is_empty());
        if !is_other_build && source.same(condition.clone(), end + 3..close) {
            let reason = format!("line {} tests the same, so this branch never runs", source.line(at));
            return Some(repeated(Certain, end + 3..close, reason));
        }
    }
    None
}

/// `c ? a : a`, and an `if` and `else` that do the same.
pub fn same_branches(source: &Source, at: usize) -> Option<Suspicion> {
    let (first, second) = if source.word(at) == "?" {
        let first = source.expression_from(at + 1, 2);
        (first.clone(), (source.word(first.end) == ":").then(|| source.expression_from(first.end + 1, 1))?)
    } else {
        let first = source.whole_statement(source.mate(at + 1)? + 1).filter(|_| source.word(at - 1) != "else")?;
        (first.clone(), source.whole_statement(first.end + 1).filter(|_| source.word(first.end) == "else")?)
    };
    ((1..40).contains(&first.len())
        && source.same(first.clone(), second.clone())
        && first.clone().any(|i| source.is_name(i)))
    .then(|| {
        let certainty = if source.word(at) == "?" { Likely } else { Hint };
        repeated(certainty, second.clone(), "both branches are the same".into()).open(first.start..second.end)
    })
}

/// Writing to hardware does more than store a value.
fn is_register(source: &Source, target: &Tokens) -> bool {
    target.clone().any(|at| {
        crate::c::is_upper(source.word(at)) && source.word(at - 1) != "["
            || has_piece(source.word(at), &["reg", "regs", "hw"])
    })
}

/// `p->x = p->x;`
pub fn self_assignment(source: &Source, at: usize) -> Option<Suspicion> {
    let (target, value) = (source.target(at), source.operands(at)?.1);
    let is_same = source.same(target.clone(), value.clone())
        && source.word(value.end) == ";"
        && !source.has_effects(&target)
        && source.declares(at - 1).is_none();
    // `x = x;` is also an old way to quiet a compiler, and writing a register to itself clears its flags.
    let certainty = if target.len() > 1 && source.word(target.start) != "*" && !is_register(source, &target) {
        Certain
    } else {
        Hint
    };
    is_same.then(|| {
        repeated(certainty, value.clone(), format!("`{}` is assigned to itself", source.text(value.clone())))
            .open(target.start..value.end)
    })
}

/// `p->x = a; p->x = b;`
pub fn assigned_twice(source: &Source, at: usize) -> Option<Suspicion> {
    let (target, value) = (source.target(at), source.operands(at)?.1);
    if !source.is_path(&target)
        || source.has_effects(&target)
        || !source.starts_statement(target.start)
        || source.repeats(&one(target.end - 1), value.clone()).next().is_some()
        || source.repeats(&target, value.clone()).next().is_some()
    {
        return None;
    }
    let mut end = target.start - 1;
    for distance in 0..6 {
        let earlier = source.statement(end);
        let operator = source.expression_from(earlier.start, 1).end;
        if source.word(end) != ";"
            || source.word(operator) != "="
            || !source.is_path(&(earlier.start..operator))
            || !source.starts_statement(earlier.start)
        {
            return None;
        }
        if source.same(earlier.start..operator, target.clone()) {
            let first = operator + 1..end;
            let is_default = first.len() == 1 && source.is_constant(first.start);
            let is_sure = distance == 0
                && target.len() > 1
                && !is_register(source, &target)
                && !is_default
                && !source.has_effects(&value)
                && !source.has_effects(&first)
                && !source.same(first, value.clone());
            let reason = format!(
                "line {} sets `{}` too, and nothing reads it in between",
                source.line(operator),
                source.text(target.clone())
            );
            let suspicion =
                Suspicion::new(Kind::AssignedTwice, if is_sure { Likely } else { Hint }, target.clone(), reason);
            return Some(suspicion.open(target.start..at + 1));
        }
        if source.repeats(&target, operator..end).next().is_some() || source.has_effects(&(operator + 1..end)) {
            return None;
        }
        end = earlier.start - 1;
    }
    None
}

/// `memcmp(a, a, n)`.
pub fn same_arguments(source: &Source, at: usize) -> Option<Suspicion> {
    let name = source.word(at);
    let needs_two = name.ends_with("cmp")
        || name.ends_with("cpy")
        || name == "memmove"
        || ["min", "max"].iter().any(|end| name.to_ascii_lowercase().ends_with(end) && name.len() <= 5);
    // A test may well assert that something equals itself.
    let is_asserted = source
        .enclosing(at)
        .any(|open| has_piece(source.word(open - 1), &["assert", "assertion", "expect", "check", "test"]));
    let [first, second, ..] = &(needs_two && !is_asserted).then(|| source.arguments(at))?[..] else { return None };
    (source.same(first.clone(), second.clone())
        && !source.has_effects(first)
        && !source.is_constant(first.start)
        && !first.is_empty())
    .then(|| {
        repeated(Certain, second.clone(), format!("`{name}` gets `{}` twice", source.text(first.clone())))
            .open(first.start..second.end)
    })
}

/// `free(p->name); free(p->name);`
pub fn same_call(source: &Source, at: usize) -> Option<Suspicion> {
    let end = source.mate(at + 1).filter(|_| {
        source.starts_statement(at)
            && (source.word(at).ends_with("free") || matches!(source.word(at), "close" | "fclose"))
    })? + 1;
    if source.has_effects(&(at + 2..end)) || end == at + 3 {
        return None;
    }
    let mut earlier = source.statement(at - 1);
    for _ in 0..8 {
        if source.word(earlier.end) != ";" || !source.starts_statement(earlier.start) || !source.is_call(earlier.start)
        {
            return None;
        }
        if source.same(earlier.clone(), at..end) {
            let reason =
                format!("line {} has already released `{}`", source.line(earlier.start), source.text(at + 2..end - 1));
            let certainty = if matches!(source.word(at), "free" | "fclose" | "close") { Certain } else { Likely };
            let line = Edit { span: source.span(at - 1).end..source.span(end).end, text: Vec::new() };
            let suspicion = Suspicion::new(Kind::DoubleRelease, certainty, at..end, reason).open(at + 2..end);
            return Some(if source.word(end) == ";" && !source.has_comment(line.span.clone()) {
                suspicion.repair(line)
            } else {
                suspicion
            });
        }
        if source.symbol(earlier.start) != source.symbol(at) {
            return None;
        }
        earlier = source.statement(earlier.start - 1);
    }
    None
}
