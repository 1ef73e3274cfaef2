//! Slips that a careful reader would see at a glance, put into correct code.

use anyhow::Result;

use super::cases::Case;
use super::mine::Bug;
use super::projects::Project;
use crate::c::{self, Edit, Source};
use crate::detect::{can_replace, is_editable, is_removable, is_value, renaming};

type Planter = fn(&Source, usize) -> Option<Edit>;

/// Like names take three turns, because they are also the commonest of real slips.
const PLANTERS: [(&str, Planter); 12] = [
    ("like name", like_name),
    ("flipped test", |source, at| {
        operator(source, at, &[("==", "!="), ("!=", "=="), ("<", ">"), (">", "<"), ("&&", "||"), ("||", "&&")])
    }),
    ("lost !", |source, at| lost(source, at, "!")),
    ("like name", like_name),
    ("lost *", |source, at| {
        lost(source, at, "*").filter(|_| {
            source
                .resolve(at + 1)
                .is_some_and(|d| source.is_number(d) || d.pointers > 1 || source.word(at - 2) == "sizeof")
        })
    }),
    ("<= for <", |source, at| operator(source, at, &[("<", "<="), (">=", ">")]).filter(|_| source.word(at + 1) != "0")),
    ("like name", like_name),
    ("swapped arguments", swapped_arguments),
    ("= for ==", |source, at| operator(source, at, &[("==", "=")]).filter(|_| is_assignable(source, at))),
    ("flipped test", |source, at| {
        operator(source, at, &[("==", "!="), ("!=", "=="), ("<", ">"), (">", "<")])
            .filter(|_| source.enclosing(at).any(|open| source.word(open - 1) == "if"))
    }),
    ("wrong step", |source, at| operator(source, at, &[("+=", "="), ("|=", "="), ("-=", "+="), ("++", "--")])),
    ("lost ± 1", |source, at| {
        let is_term = matches!(source.word(at), "+" | "-")
            && source.word(at + 1) == "1"
            && source.is_binary(at)
            && matches!(source.word(at + 2), ")" | "]" | "," | ";");
        is_term.then(|| Edit { span: source.span(at - 1).end..source.span(at + 1).end, text: Vec::new() })
    }),
];

/// Up to `count` cases, each in another file of the project.
pub fn plant(project: &Project, count: usize, seed: u64) -> Result<Vec<Case>> {
    let (mut cases, mut random) = (Vec::new(), fastrand::Rng::with_seed(seed));
    if count > 0 {
        project.visit_files(|path, fixed| {
            let (kind, planter) = PLANTERS[cases.len() % PLANTERS.len()];
            let source = Source::new(&fixed);
            let mut places: Vec<_> =
                source.functions().iter().flat_map(|function| function.body + 1..function.tokens.end).collect();
            random.shuffle(&mut places);
            let is_on_one_line = |edit: &Edit| !fixed[edit.span.clone()].contains(&b'\n');
            let edit = places
                .into_iter()
                .filter(|&at| is_editable(&source, at))
                .find_map(|at| planter(&source, at).filter(is_on_one_line));
            if let Some(edit) = edit.filter(|_| c::foreign(&source).is_none()) {
                let bug = Bug {
                    commit: project.revision.clone(),
                    path: path.into(),
                    line: source.line_of_byte(edit.span.start),
                    kind: kind.into(),
                };
                cases.push(Case { bug, buggy: Edit::apply(&fixed, 0..fixed.len(), [&edit]), fixed });
            }
            cases.len() < count
        })?;
    }
    Ok(cases)
}

fn operator(source: &Source, at: usize, pairs: &[(&str, &str)]) -> Option<Edit> {
    pairs.iter().find(|pair| pair.0 == source.word(at)).map(|pair| Edit::replace(source, at..at + 1, pair.1))
}

fn lost(source: &Source, at: usize, operator: &str) -> Option<Edit> {
    (source.word(at) == operator && is_removable(source, at)).then(|| Edit::replace(source, at..at + 1, ""))
}

/// Only where the result would still compile.
fn is_assignable(source: &Source, at: usize) -> bool {
    source.operands(at).is_some_and(|(left, _)| {
        source.is_path(&left) && !source.is_constant(left.start) && source.word(left.start - 1) == "("
    })
}

fn like_name(source: &Source, at: usize) -> Option<Edit> {
    if !source.is_name(at) || !is_value(source, at) {
        return None;
    }
    let near =
        (at.saturating_sub(60)..at + 60).filter(|&other| source.segment(at).contains(&other) && source.is_name(other));
    let is_like = |&other: &usize| {
        let same_type = source.resolve(at).zip(source.resolve(other)).is_none_or(|(a, b)| source.same_type(a, b));
        source.is_member(at) == source.is_member(other)
            && same_type
            && renaming(source.word(at), source.word(other)).is_some()
            && can_replace(source, at, source.word(other), Some(other))
    };
    near.filter(is_like)
        .min_by_key(|other| other.abs_diff(at))
        .map(|other| Edit::replace(source, at..at + 1, source.word(other)))
}

fn swapped_arguments(source: &Source, at: usize) -> Option<Edit> {
    let arguments = source.is_call(at).then(|| source.arguments(at))?;
    let are_alike = |pair: &&[c::Tokens]| {
        let [a, b] = [0, 1].map(|i| source.is_path(&pair[i]).then(|| source.resolve(pair[i].end - 1)).flatten());
        !source.same(pair[0].clone(), pair[1].clone())
            && a.zip(b).is_some_and(|(a, b)| a.role != c::Role::Constant && source.same_type(a, b))
    };
    arguments.windows(2).find(are_alike).map(|pair| Edit::swap(source, pair[0].clone(), pair[1].clone()))
}
