//! A `for` whose three parts do not belong together.

use super::Certainty::{Certain, Hint, Likely};
use super::conditions::comparison;
use super::{Kind, Suspicion, one};
use crate::c::{Source, Tokens};

/// `for (i = …; i < …; i++)`, as the position of each part's name.
struct Header {
    set: usize,
    tested: usize,
    comparison: usize,
    bound: Tokens,
    stepped: usize,
    step: usize,
    body: Tokens,
}

impl Header {
    fn of(source: &Source, at: usize) -> Option<Self> {
        let [start, condition, step] = &source.split(at + 1, ";")[..] else { return None };
        let set =
            start.clone().find(|&i| source.word(i) == "=").filter(|_| start.clone().all(|i| source.word(i) != ","))?
                - 1;
        let (tested, comparison, bound) = comparison(source, condition.clone())?;
        let operator = step.clone().find(|&i| matches!(source.word(i), "++" | "--")).filter(|_| step.len() == 2)?;
        let stepped = if operator == step.start { operator + 1 } else { step.start };
        let body = source.whole_statement(step.end + 1)?;
        (tested.len() == 1 && !source.is_member(set) && source.is_name(set)).then_some(Self {
            set,
            tested: tested.start,
            comparison,
            bound,
            stepped,
            step: operator,
            body,
        })
    }

    fn body_changes(&self, source: &Source, name: usize) -> bool {
        let is_step = |at| matches!(source.word(at), "++" | "--");
        source.repeats(&one(name), self.body.clone()).any(|i| {
            is_step(i - 1) || is_step(i + 1) || crate::c::is_assignment(source.word(i + 1)) || source.word(i - 1) == "&"
        })
    }
}

/// `for (j = 0; j < n; i++)`.
pub fn wrong_counter(source: &Source, at: usize) -> Option<Suspicion> {
    let header = Header::of(source, at)?;
    let [set, tested, stepped] = [header.set, header.tested, header.stepped].map(|name| source.symbol(name));
    let in_bound = |name: usize| source.repeats(&one(name), header.bound.clone()).next().is_some();
    let (wrong, right, what) = match () {
        () if set == tested
            && stepped != set
            && !header.body_changes(source, header.set)
            && !in_bound(header.stepped) =>
        {
            (header.stepped, header.set, "steps")
        }
        () if set == stepped
            && tested != set
            && !header.body_changes(source, header.tested)
            && !in_bound(header.set) =>
        {
            (header.tested, header.set, "tests")
        }
        () if tested == stepped
            && set != tested
            && !in_bound(header.set)
            && source.repeats(&one(header.set), header.body.clone()).next().is_none() =>
        {
            (header.set, header.tested, "starts")
        }
        () => return None,
    };
    let counts_elsewhere = source
        .repeats(&one(wrong), source.segment(at))
        .any(|i| i != wrong && source.word_before(source.parent(i)) == "for" && source.word(i + 1) == "=");
    let reason = format!("this loop counts with `{}` but {what} `{}`", source.word(right), source.word(wrong));
    let certainty = if counts_elsewhere && what != "starts" { Certain } else { Likely };
    (counts_elsewhere || what == "steps")
        .then(|| Suspicion::new(Kind::WrongLoop, certainty, one(wrong), reason).replace(source, source.word(right)))
}

/// `for (i = 0; i < n; i--)`.
pub fn wrong_direction(source: &Source, at: usize) -> Option<Suspicion> {
    let header = Header::of(source, at).filter(|h| {
        source.symbol(h.tested) == source.symbol(h.stepped) && source.symbol(h.set) == source.symbol(h.tested)
    })?;
    let from_zero = source.word(header.set + 3) == ";" && source.number(header.set + 2).is_some_and(|start| start <= 1);
    let to_zero = header.bound.len() == 1 && source.word(header.bound.start) == "0";
    let (wrong, right) = match (source.word(header.comparison), source.word(header.step)) {
        ("<" | "<=", "--") if from_zero => (header.step, "++"),
        (">" | ">=", "++") if to_zero && !from_zero => (header.step, "--"),
        (">", "++") if from_zero && !to_zero => (header.comparison, "<"),
        ("<", "--") if to_zero => (header.comparison, ">"),
        ("<=", "--") if to_zero => (header.comparison, ">="),
        _ => return None,
    };
    let reason = format!("`{}` moves away from the bound that should end this loop", source.word(header.tested));
    (!header.body_changes(source, header.tested))
        .then(|| Suspicion::new(Kind::WrongLoop, Certain, one(wrong), reason).replace(source, right))
}

/// `for (y = 0; y < height; y++) for (x = 0; x < height; x++)`, in a function that also has `width`.
pub fn same_bound(source: &Source, at: usize) -> Option<Suspicion> {
    let outer = Header::of(source, at)?;
    let inner = Header::of(source, outer.body.clone().take(60).find(|&i| source.word(i) == "for")?)?;
    if !source.is_path(&inner.bound) || !source.same(outer.bound.clone(), inner.bound.clone()) {
        return None;
    }
    let is_crossed = |header: &Header| {
        matches!(
            (source.word(header.tested), source.word(header.bound.end - 1)),
            ("x" | "col", "height" | "h" | "rows") | ("y" | "row", "width" | "w" | "cols")
        )
    };
    let (wrong, certainty) = [&inner, &outer]
        .into_iter()
        .find(|header| is_crossed(header))
        .map_or((&inner, Hint), |header| (header, Likely));
    let bound = wrong.bound.end - 1;
    let is_used = |name: &String| {
        source.find(name).is_some_and(|symbol| {
            source
                .occurrences_in(symbol, source.segment(at))
                .iter()
                .any(|&i| source.is_member(i as usize) == source.is_member(bound))
        })
    };
    let name = crate::detect::spelling::counterparts(source.word(bound)).into_iter().find(is_used)?;
    let reason = format!("both loops run to `{}`, and neither to `{name}`", source.word(bound));
    Some(Suspicion::new(Kind::HalfRenamed, certainty, one(bound), reason).replace(source, name))
}
