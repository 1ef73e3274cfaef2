//! Finding small real fixes, and sampling ordinary commits, in a history.

use std::sync::LazyLock;

use anyhow::Result;
use bstr::ByteSlice;
use regex::Regex;

use super::corpus::is_own_code;
use crate::c::{self, Kind, lex};
use crate::git::{Hunk, Id, Repository};

pub const OMISSION: &str = "missing-lines";
/// How many of a project's fixes are looked through, unless the user says otherwise.
pub const LATEST_FIXES: usize = 4000;
/// Ordinary commits are drawn from this many of the latest.
const RECENT: usize = 3000;

/// A line that a later commit fixed. For an omission it is the line after which the fix adds code.
#[derive(Clone, Debug)]
pub struct Bug {
    pub commit: Id,
    pub path: String,
    pub line: usize,
    pub kind: String,
}

static FIXES: LazyLock<Regex> = LazyLock::new(|| {
    let words = r"(?i)\bfix|\bbug|wrong|typo|correct|mistake|copy.{0,5}paste|off.by|invert|swapped|missing|crash|leak|overflow|oops|broken|coverity|\bcid\b|\bcve-|thinko|instead of|the right|proper";
    Regex::new(words).expect("a valid pattern")
});

/// Fixes of this sort change code that was not wrong, or that did not compile.
static CHORES: LazyLock<Regex> = LazyLock::new(|| {
    let words = r"(?i)renam|refactor|style|clean.?up|whitespace|indent|spell|\bdoc|comment|build|compil|deprecat|revert|merge|bump|format(ting)?\b.*code|shadow|unused";
    Regex::new(words).expect("a valid pattern")
});

pub fn says_fix(subject: &str) -> bool {
    FIXES.is_match(subject)
}

pub fn is_chore(subject: &str) -> bool {
    CHORES.is_match(subject)
}

/// The slips and omissions in the latest `limit` commits that say they fix something.
pub fn bugs(repository: &Repository, revision: &str, limit: usize) -> Result<Vec<Bug>> {
    let commits = repository.commits(revision, limit.saturating_mul(12))?;
    let fixes = commits.iter().filter(|commit| says_fix(&commit.subject) && !is_chore(&commit.subject));
    let touched = repository.touched(&fixes.map(|commit| &*commit.id).take(limit).collect::<Vec<_>>())?;
    let small: Vec<_> = touched.iter().filter(|(_, files)| files.len() <= 2).map(|(id, _)| &**id).collect();
    let mut seen = rustc_hash::FxHashSet::default();
    let mut found = Vec::new();
    for (commit, hunks) in small.chunks(256).flat_map(|commits| readable_hunks(repository, commits)) {
        // The same fix comes again on each branch that it was picked onto.
        if seen.insert(
            hunks.iter().flat_map(|hunk| [&hunk.removed, &hunk.added]).flatten().flatten().copied().collect::<Vec<_>>(),
        ) {
            let own = bugs_in(&hunks).into_iter().filter(|(path, ..)| is_own_code(path.as_bytes()));
            found.extend(own.map(|(path, line, kind)| Bug {
                commit: commit.clone(),
                path: path.into(),
                line,
                kind: kind.into(),
            }));
        }
    }
    Ok(found)
}

/// A mirror may lack some blobs. Git then gives up on all the commits, so the ones that need them are sought by halves.
fn readable_hunks(repository: &Repository, commits: &[&str]) -> Vec<(Id, Vec<Hunk>)> {
    repository.hunks(commits).unwrap_or_else(|_| {
        let halves = commits.chunks(commits.len().div_ceil(2)).filter(|half| half.len() < commits.len());
        halves.flat_map(|half| readable_hunks(repository, half)).collect()
    })
}

fn bugs_in(hunks: &[Hunk]) -> Vec<(&str, usize, &'static str)> {
    if let [hunk] = hunks
        && hunk.removed.is_empty()
        && hunk.added.len() <= 6
        && hunk.added.iter().any(|line| tokens(line).iter().any(|token| token.1 == b";"))
    {
        return vec![(&hunk.path, hunk.line, OMISSION)];
    }
    if hunks.len() > 8 {
        return Vec::new();
    }
    let (mut slips, mut rest) = (Vec::new(), Vec::new());
    for hunk in hunks {
        for (offset, added) in hunk.added.iter().enumerate() {
            let removed = hunk.removed.get(offset).filter(|_| hunk.removed.len() == hunk.added.len());
            match removed.and_then(|removed| Slip::between(removed, added)) {
                Some(slip) => slips.push((hunk, offset, slip)),
                None => rest.extend(tokens(added)),
            }
        }
    }
    // One change made again and again is a migration, and a name that the rest of the commit brings in is a redesign.
    let is_own_fix = |slip: &Slip| {
        slips.iter().filter(|(.., other)| other == slip).count() <= 2
            && !slip.new.iter().any(|token| token.0 == Kind::Name && rest.contains(token))
    };
    slips
        .iter()
        .filter(|(.., slip)| is_own_fix(slip))
        .map(|(hunk, offset, slip)| (&*hunk.path, hunk.line + offset, slip.kind))
        .collect()
}

type Token<'a> = (Kind, &'a [u8]);

pub fn tokens(text: &[u8]) -> Vec<Token<'_>> {
    lex(text)
        .filter(|lexeme| !matches!(lexeme.kind, Kind::Space | Kind::Comment))
        .map(|lexeme| (lexeme.kind, &text[lexeme.span]))
        .collect()
}

#[derive(PartialEq)]
struct Slip<'a> {
    kind: &'static str,
    old: Vec<Token<'a>>,
    new: Vec<Token<'a>>,
}

impl<'a> Slip<'a> {
    fn between(before: &'a [u8], after: &'a [u8]) -> Option<Self> {
        let (old, new) = (tokens(before), tokens(after));
        let is_prose = before.trim_start().starts_with(b"* ") || !old.iter().any(|token| token.0 == Kind::Punctuator);
        if is_prose || old.first().is_some_and(|token| token.0 == Kind::Directive && !token.1.ends_with(b"define")) {
            return None;
        }
        let (start, end) = c::common_ends(&old, &new);
        let (lost, gained) = (&old[start..old.len() - end], &new[start..new.len() - end]);
        let word = |at: usize| old.get(at).map_or(&b""[..], |token| token.1);
        let sorted = |tokens: &[Token<'a>]| {
            let mut words: Vec<_> = tokens.iter().map(|token| token.1).collect();
            words.sort_unstable();
            words
        };
        let kind = match (lost, gained) {
            ([(Kind::Punctuator, _)], [(Kind::Punctuator, _)]) => "operator",
            ([(Kind::Number | Kind::Char, _)], [(Kind::Number | Kind::Char, _)]) => "literal",
            ([(Kind::Name | Kind::Number, a)], [(Kind::Name | Kind::Number, b)]) => match () {
                () if [a, b].iter().any(|name| c::is_type_keyword(&name.to_str_lossy()) || name.ends_with(b"_t")) => {
                    return None;
                }
                () if matches!(word(start.wrapping_sub(1)), b"." | b"->") => "field",
                () if word(start + 1) == b"(" => "callee",
                () if c::is_upper(&a.to_str_lossy()) => "constant",
                () => "variable",
            },
            ([], [(_, b"!" | b"*" | b"&" | b"-" | b"~")]) | ([(_, b"!" | b"*" | b"&" | b"-" | b"~")], []) => "unary",
            ([], [(_, b"+" | b"-"), (Kind::Number, _)]) | ([(_, b"+" | b"-"), (Kind::Number, _)], []) => "term",
            _ if lost.iter().any(|token| token.1 == b",") && sorted(lost) == sorted(gained) => "swap",
            _ => return None,
        };
        Some(Self { kind, old: lost.into(), new: gained.into() })
    }
}

/// Up to `count` of the latest commits that have one parent and touch a `.c` file and at most 20 C files.
pub fn ordinary(repository: &Repository, revision: &str, count: usize, seed: u64) -> Result<Vec<Id>> {
    let commits = repository.commits(revision, 20 * RECENT.max(count))?;
    let mut found = Vec::new();
    for chunk in commits.chunks(1000) {
        let touched = repository.touched(&chunk.iter().map(|commit| &*commit.id).collect::<Vec<_>>())?.into_iter();
        found.extend(
            touched
                .filter(|(_, files)| files.len() <= 20 && files.iter().any(|file| file.path.ends_with(b".c")))
                .map(|(id, _)| id),
        );
        if found.len() >= RECENT.max(count) {
            break;
        }
    }
    found.truncate(RECENT.max(count));
    fastrand::Rng::with_seed(seed).shuffle(&mut found);
    found.truncate(count);
    Ok(found)
}
