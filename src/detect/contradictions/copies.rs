//! A line that was copied from its neighbour and only partly edited.

use super::Certainty::{Certain, Hint, Likely};
use super::{Kind, Suspicion, one};
use crate::c::{self, Edit, Role, Source, Tokens};
use crate::detect::spelling::{are_opposites, counterparts, renaming};
use crate::detect::usage::Usage;
use crate::detect::validity::can_replace;

/// The simple statement that ends with the `;` at `end`, if it is short enough to have been copied as a line.
fn line_ending(source: &Source, end: usize) -> Option<Tokens> {
    Some(source.statement(end)).filter(|line| {
        source.word(end) == ";" && (4..40).contains(&line.len()) && source.word(source.parent(end)) == "{"
    })
}

/// `dx = a.x - b.x; dy = a.y - b.x;`
pub fn half_renamed(source: &Source, at: usize) -> Option<Suspicion> {
    let copy = line_ending(source, at)?;
    let original = line_ending(source, copy.start - 1).filter(|original| original.len() == copy.len())?;
    let pairs = || original.clone().zip(copy.clone());
    let mut changed = pairs().filter(|&(a, b)| source.symbol(a) != source.symbol(b));
    let rename = |(a, b): (usize, usize)| {
        renaming(source.word(a), source.word(b)).filter(|_| source.is_name(a) && source.is_name(b))
    };
    let first = changed.next()?;
    let (old, new) = rename(first)?;
    let mut count = 1;
    for pair in changed {
        count += rename(pair).filter(|other| *other == (old, new)).map(|_| 1)?;
    }
    // The one name that kept the old part, although the file has its counterpart.
    let counterpart = |(_, at): (usize, usize)| {
        let word = source.word(at);
        let mut places =
            word.match_indices(old).map(|(start, _)| format!("{}{new}{}", &word[..start], &word[start + old.len()..]));
        let fits = |name: &String| {
            let seen = source.first_place(name);
            renaming(word, name) == Some((old, new)) && seen.is_some() && can_replace(source, at, name, seen)
        };
        places.find(fits).map(|name| (at, name))
    };
    let mut stale = pairs()
        .filter(|&(a, b)| source.symbol(a) == source.symbol(b) && source.is_name(b) && source.declares(b).is_none())
        .filter_map(counterpart);
    let (at, name) = stale.next().filter(|_| stale.next().is_none())?;
    // A line that has both names already relates the two on purpose, and so does one that is the other's mirror.
    let has_both = original.clone().any(|i| source.word(i) == name) || source.is_call(at);
    let is_last_word = source.statement(at).end == at + 1 && count == 1;
    // Both ends of a range move by the same start.
    let is_shared = crate::c::has_piece(old, &["start", "begin", "first", "true", "false"]);
    let certainty = if has_both || is_shared || count == 1 && !is_last_word { Hint } else { Likely };
    let line = source.line(original.start);
    let reason =
        format!("line {line} does the same with `{old}`; the rest of this line has `{new}`, but this was not changed");
    Some(Suspicion::new(Kind::HalfRenamed, certainty, one(at), reason).replace(source, name))
}

/// `left = depth(node->left); right = depth(node->left);`
pub fn same_value(source: &Source, at: usize) -> Option<Suspicion> {
    let (target, value) = (source.target(at), source.operands(at)?.1);
    let earlier = line_ending(source, source.statement(at).start - 1)
        .filter(|earlier| earlier.len() > value.len() + 1 && source.word(value.end) == ";")?;
    let operator = earlier.end - value.len() - 1;
    let are_twins = are_opposites(source.word(operator - 1), source.word(at - 1));
    let is_repeated = source.word(operator) == "="
        && source.same(operator + 1..earlier.end, value.clone())
        && !source.same(source.target(operator), target.clone());
    let has_twin =
        |at: usize| source.is_name(at) && counterparts(source.word(at)).iter().any(|name| source.find(name).is_some());
    (is_repeated && value.len() > 1 && are_twins && value.clone().any(has_twin)).then(|| {
        let reason = format!(
            "line {} gives `{}` the very same value",
            source.line(operator),
            source.text(source.target(operator))
        );
        Suspicion::new(Kind::HalfRenamed, Hint, value.clone(), reason).open(value)
    })
}

/// `a = b; b = a;`
pub fn assigned_back(source: &Source, at: usize) -> Option<Suspicion> {
    let (target, value) = (source.target(at), source.operands(at)?.1);
    let earlier = source.statement(target.start - 1);
    let is_mirror = source.word(target.start - 1) == ";"
        && source.word(value.end) == ";"
        && source.starts_statement(earlier.start)
        && source.same(earlier.start..earlier.start + value.len(), value.clone())
        && source.word(earlier.start + value.len()) == "="
        && source
            .same(earlier.start + value.len() + 1..earlier.end.max(earlier.start + value.len() + 1), target.clone());
    if !is_mirror
        || source.has_effects(&target)
        || source.has_effects(&value)
        || source.same(target.clone(), value.clone())
    {
        return None;
    }
    // The variable that the line before those saved the first value in.
    let saved = earlier.start - value.len() - 3;
    let is_saved = source.word(saved + 1) == "="
        && source.same(saved + 2..earlier.start - 1, value.clone())
        && source.is_name(saved)
        && !source.is_member(saved);
    let reason = format!(
        "line {} has just copied `{}` to `{}`, so this changes nothing",
        source.line(earlier.start),
        source.text(target),
        source.text(value.clone())
    );
    let suspicion = Suspicion::new(Kind::RepeatedOperand, if is_saved { Certain } else { Hint }, value.clone(), reason);
    Some(if is_saved { suspicion.replace(source, source.word(saved)) } else { suspicion.open(value) })
}

/// `void f(int width, int height)`, which uses `width` twice and `height` never.
pub fn twin_never_read(source: &Source, at: usize) -> Option<Suspicion> {
    let own = source.resolve(at).filter(|d| {
        d.name < at
            && matches!(d.role, Role::Local | Role::Parameter)
            && !source.is_member(at)
            && source.word(at + 1) != "="
    })?;
    let (all, function) = (source.declarations(), source.segment(at));
    let index = all.partition_point(|d| d.name < own.name);
    let is_twin = |d: &&c::Declaration| {
        d.role == own.role
            && function.contains(&d.name)
            && source.occurrences_in(source.symbol(d.name), function.clone()).len() <= 2
            && source.same_type(own, d)
            && renaming(source.word(at), source.word(d.name)).is_some()
            && source.is_in_scope(d, at)
    };
    let twin = all[index.saturating_sub(2)..all.len().min(index + 3)].iter().find(is_twin)?;
    let (used, unused) = (Usage::of(source, at, at), Usage::of(source, twin.name, at));
    let is_ready = twin.role == Role::Parameter || !unused.is_unset;
    // Of two uses, the twin's is the one that comes in the twin's turn.
    let is_turn = if twin.name > own.name { used.after == 0 } else { used.after == 1 };
    (unused.reads == 0 && used.reads == 1 && is_ready && is_turn).then(|| {
        let reason = format!("`{}` is read twice, and `{}` never", source.word(at), source.word(twin.name));
        Suspicion::new(Kind::HalfRenamed, Hint, one(at), reason).repair(Edit::replace(
            source,
            one(at),
            source.word(twin.name),
        ))
    })
}
