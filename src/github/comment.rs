//! The text of a review's comments, and the hidden marks by which a later run knows them.

use super::markdown::{code, fenced, message};
use super::notes::{Note, Remark};
use crate::config::IGNORE_FILE;
use crate::report::printable;

const MARK: &str = "<!-- bothways";
/// A patch longer than this is left out, which keeps a comment far under GitHub's limit.
const PATCH_LIMIT: usize = 8000;
const REMARK_LIMIT: usize = 8;

pub fn marker<'a>(notes: impl IntoIterator<Item = &'a Note>) -> String {
    let fingerprints: String =
        notes.into_iter().flat_map(|note| &note.findings).map(|finding| format!(" {}", finding.fingerprint)).collect();
    format!("{MARK}{fingerprints} -->\n")
}

/// Only a mark at the very start counts, where quoted source cannot put one.
pub fn marked(body: &str) -> impl Iterator<Item = &str> {
    body.strip_prefix(MARK)
        .and_then(|rest| rest.split_once("-->"))
        .into_iter()
        .flat_map(|(list, _)| list.split_whitespace())
}

pub fn headline(finding: &Remark) -> String {
    format!("**{}**: {}.", finding.kind, message(&format!("{:.600}", finding.message)))
}

pub fn place(path: &str, line: usize) -> String {
    code(&format!("{path:.1000}:{line}"))
}

fn patch(note: &Note, as_suggestion: bool) -> String {
    if note.original.len().max(note.replacement.len()) > PATCH_LIMIT {
        return "The patch is too long to show; `bothways fix` applies it.".into();
    }
    if as_suggestion {
        return fenced("suggestion", &note.replacement);
    }
    let sides = [('-', &note.original), ('+', &note.replacement)].into_iter();
    let lines: Vec<_> =
        sides.flat_map(|(sign, text)| text.lines().map(move |line| format!("{sign}{}", printable(line)))).collect();
    fenced("diff", &lines.join("\n"))
}

fn body(note: &Note, as_suggestion: bool) -> String {
    let shown = || note.findings.iter().take(REMARK_LIMIT);
    let headlines: Vec<_> = shown().map(headline).collect();
    let fingerprints: Vec<_> = shown().map(|finding| format!("`{}`", finding.fingerprint)).collect();
    let silence = format!(
        "If it is right as it is, add `/* bothways:ignore */` to the line, or {} to `{IGNORE_FILE}`.",
        fingerprints.join(" and ")
    );
    format!("{}\n\n{}\n\n{silence}\n", headlines.join("\n\n"), patch(note, as_suggestion))
}

pub fn inline(note: &Note, as_suggestion: bool) -> String {
    let mut shown = note.clone();
    shown.findings.truncate(REMARK_LIMIT);
    marker([&shown]) + &body(note, as_suggestion)
}

/// A note that does not stand beside its line.
pub fn detached(note: &Note) -> String {
    format!("\n{} {}", place(&note.path, note.findings[0].line), body(note, false))
}
