//! Why one of the BiLSTM's proposals is made, in words that a reader can check.

use super::evidence::Facts;
use super::usage::is_write;
use crate::c::{Source, Tokens};
use crate::rules::Kind;

/// Longer code is not quoted in a reason.
const QUOTE_LIMIT: usize = 60;

pub fn explain(facts: &Facts) -> String {
    let (source, proposal) = (facts.text.source, facts.proposal);
    let (at, old, new) = (proposal.hole.start, source.text(proposal.hole.clone()), &*proposal.new);
    let claim = match proposal.kind {
        Kind::SwappedArguments => {
            format!("`{}` and `{new}` look swapped", source.text(source.expression_before(at + 1, 0)))
        }
        _ if old.is_empty() => format!("`{new}` seems to be missing"),
        _ if new.is_empty() => format!("`{old}` seems to be extra"),
        _ => format!("`{old}` looks like a slip for `{new}`"),
    };
    let mut reasons = Vec::new();
    let parallels = || facts.parallels.iter().flatten().filter(|_| proposal.kind != Kind::SwappedArguments);
    if let Some(parallel) = parallels().find(|parallel| parallel.leads_to(new)) {
        let (line, there) = (source.line(parallel.at), source.word(parallel.at));
        let kept = if there == old {
            "and only this name was not changed to match"
        } else {
            "and the other names here have changed to match"
        };
        reasons.push(format!("line {line} does the same with `{there}`, {kept}"));
    } else {
        let is_close = |found: &&crate::model::Precedent| {
            found.left & found.right & 1 == 1 && found.agreement() >= 4 || found.same_call
        };
        let (count, best) = (
            facts.supporting(new).filter(is_close).count(),
            facts.supporting(new).filter(is_close).max_by_key(|found| found.strength()),
        );
        if let Some(best) = best.filter(|_| count > facts.supporting(&old).filter(is_close).count()) {
            let (line, what) = (
                source.line(best.place.start),
                if new.is_empty() { format!("no `{old}`") } else { format!("`{new}`") },
            );
            reasons.push(match count {
                1 => format!("line {line} has {what} in the same place"),
                _ => format!("line {line} and {} more have {what} in the same place", count - 1),
            });
        } else if let Some(parallel) =
            parallels().find(|parallel| source.word(parallel.at) == old && parallel.likeness >= 10)
        {
            reasons.push(format!("line {} already does the same with `{old}`", source.line(parallel.at)));
        }
    }
    match &facts.new_usage {
        Some(usage) if usage.is_own && usage.reads == 0 && !is_write(source, at) => {
            reasons.push(format!("`{new}` is never read"))
        }
        Some(usage) if usage.is_own && usage.is_unset && usage.writes == 0 => {
            reasons.push(format!("`{new}` is never set"))
        }
        Some(usage) if usage.is_dead && !is_write(source, at) => reasons
            .extend(usage.last.map(|set| format!("nothing reads the `{new}` that line {} sets", source.line(set)))),
        _ => {}
    }
    if facts.old_usage.as_ref().is_some_and(|usage| usage.is_unset)
        && !is_write(source, at)
        && source.word(at - 1) != "&"
    {
        reasons.push(format!("`{old}` has no value yet"));
    }
    if reasons.is_empty() {
        reasons.extend(other_uses(facts, &old).or_else(|| consequence(facts, &old)).or_else(|| branch(facts)));
    }
    if reasons.is_empty() { claim } else { format!("{claim}: {}", reasons.join(", and ")) }
}

/// Where else the two names stand, or the callee of two arguments.
fn other_uses(facts: &Facts, old: &str) -> Option<String> {
    let (source, proposal) = (facts.text.source, facts.proposal);
    let (at, new) = (proposal.hole.start, &*proposal.new);
    let nearest = |token: usize, within: Tokens| {
        let places = source.occurrences_in(source.symbol(token), within).iter().map(|&other| other as usize);
        let others = places.filter(|&other| source.line(other) != source.line(at));
        others.min_by_key(|other| other.abs_diff(at)).map(|other| source.line(other))
    };
    if proposal.kind == Kind::SwappedArguments {
        let callee = source.parent(at) - 1;
        return Some(format!("compare `{}` at line {}", source.word(callee), nearest(callee, source.tokens())?));
    }
    let seen = proposal.seen.filter(|&seen| source.is_name(seen))?;
    [("function", source.segment(at)), ("file", source.tokens())].into_iter().find_map(|(scope, within)| {
        let line = nearest(seen, within.clone())?;
        let elsewhere = nearest(at, within).map_or("on no other line".into(), |line| format!("at line {line}"));
        Some(format!("this {scope} has `{new}` at line {line}, and `{old}` {elsewhere}"))
    })
}

/// What an operator does as it stands, for a reader to hold against what was meant.
fn consequence(facts: &Facts, old: &str) -> Option<String> {
    let (source, proposal) = (facts.text.source, facts.proposal);
    let (left, right) = source.operands(proposal.hole.start).filter(|_| proposal.kind == Kind::WrongOperator)?;
    let (left, right) = (quoted(source, left)?, quoted(source, right)?);
    let effect = match (old, &*proposal.new) {
        ("<=", "<") | (">=", ">") => format!("this also holds when {left} equals {right}"),
        ("<", "<=") | (">", ">=") => format!("this misses the case where {left} equals {right}"),
        ("||", "&&") => format!("either {left} or {right} is enough"),
        ("&&", "||") => format!("{left} and {right} must both hold"),
        ("=", new) if new != "==" => format!("this drops what {left} held"),
        ("+=" | "|=" | "&=", "=") => format!("the result depends on what {left} held"),
        ("&=", _) => format!("this can only clear bits of {left}"),
        ("|=", _) => format!("this can only set bits of {left}"),
        _ => return None,
    };
    Some(format!("as it is, {effect}"))
}

/// What the condition that holds the proposal decides.
fn branch(facts: &Facts) -> Option<String> {
    let source = facts.text.source;
    let open = source.enclosing(facts.proposal.hole.start).last()?;
    let (close, keyword) = (source.mate(open)?, source.word(open - 1));
    let (condition, body) = (quoted(source, open + 1..close)?, close + 1 + usize::from(source.word(close + 1) == "{"));
    match keyword {
        "if" => Some(format!("as it is, line {} runs when {condition}", source.line(body))),
        "while" => Some(format!("as it is, the loop goes on while {condition}")),
        _ => None,
    }
}

fn quoted(source: &Source, tokens: Tokens) -> Option<String> {
    Some(source.text(tokens)).filter(|text| text.len() <= QUOTE_LIMIT).map(|text| format!("`{text}`"))
}
