//! Ranked patches for the terminal and as JSON.

use bstr::ByteSlice;
use serde_json::{Value, json};

use super::{json, plural, printable, terminal};
use crate::finding::{Finding, Flagged};
use crate::repair::is_credible;
use crate::repair::warnings::Warning;

/// What came of one file's warnings.
pub struct Repaired<'a> {
    /// Its findings are the patches.
    pub file: Flagged,
    /// For each of those, the warnings that it mends.
    pub mended: Vec<Vec<&'a Warning>>,
    pub warnings: &'a [Warning],
}

impl<'a> Repaired<'a> {
    pub fn left(&self) -> impl Iterator<Item = &'a Warning> {
        self.warnings.iter().filter(|warning| !self.mended.iter().flatten().any(|own| std::ptr::eq(*own, *warning)))
    }
}

fn has_credible(file: &Flagged) -> bool {
    file.findings.first().is_some_and(|best| is_credible(best.confidence))
}

/// The patches for one line, the best first.
pub fn ranked(file: &Flagged, line: usize) -> String {
    let mut text = String::new();
    for (patch, number) in file.findings.iter().zip(1..) {
        let message = format!("patch {number} ({:.0}%): {}", 100.0 * patch.confidence, patch.message);
        text += &(terminal::patch(file, &Finding { message, ..patch.clone() }) + "\n");
    }
    if !has_credible(file) {
        text += &format!("{}:{line}: no patch is credible\n", printable(&file.path));
    }
    text
}

pub fn ranked_json(file: &Flagged, line: usize) -> String {
    let findings: Vec<_> = file.findings.iter().map(|patch| json::finding(file, patch)).collect();
    let doubtful =
        Vec::from_iter((!has_credible(file)).then(|| json!({"path": file.path.to_str_lossy(), "line": line})));
    format!("{:#}\n", json!({"version": 2, "findings": findings, "not_credible": doubtful}))
}

pub fn patches(all: &[Repaired]) -> String {
    let of_file =
        |file: &Flagged| file.findings.iter().map(|patch| terminal::patch(file, patch) + "\n").collect::<String>();
    all.iter().map(|own| of_file(&own.file)).collect()
}

/// How many warnings were read, mended and left.
fn counts(all: &[Repaired]) -> (usize, usize, usize) {
    let read: usize = all.iter().map(|own| own.warnings.len()).sum();
    let mended = all.iter().flat_map(|own| &own.mended).map(Vec::len).sum();
    (read, mended, read - mended)
}

pub fn summary(all: &[Repaired], is_written: bool) -> String {
    let (read, mended, left) = counts(all);
    let advice = if mended > 0 && !is_written { " To write the patches, add --apply." } else { "" };
    format!("{} read, {mended} mended, {left} left.{advice}\n", plural(read, "warning"))
}

pub fn json(all: &[Repaired]) -> String {
    let (mut findings, mut doubtful) = (Vec::new(), Vec::new());
    for repaired @ Repaired { file, mended, .. } in all {
        let describe = |warning: &Warning| json!({"path": file.path.to_str_lossy(), "line": warning.place.line, "rule": warning.rule, "message": warning.text});
        for (patch, warnings) in file.findings.iter().zip(mended) {
            let mut finding = json::finding(file, patch);
            finding["warnings"] = warnings.iter().copied().map(describe).collect::<Value>();
            findings.push(finding);
        }
        doubtful.extend(repaired.left().map(describe));
    }
    let (read, mended, left) = counts(all);
    let counts = json!({"read": read, "mended": mended, "left": left});
    format!("{:#}\n", json!({"version": 2, "findings": findings, "not_credible": doubtful, "warnings": counts}))
}
