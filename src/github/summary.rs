//! The step summary.

use bstr::ByteSlice;

use super::comment::{detached, place};
use super::markdown::{code, message};
use super::notes::Notes;
use super::range::Reviewed;
use crate::finding::{Silence, SkipReason};
use crate::report::plural;

/// Each of the three sections gets this many bytes, of the 1 MiB that GitHub takes.
const SECTION_LIMIT: usize = 300_000;

pub fn summary(Reviewed { report, ignored_before, .. }: &Reviewed, notes: &Notes) -> String {
    let silenced = report.files.iter().flat_map(|file| file.silenced.iter().map(move |finding| (file, finding)));
    let silenced = silenced.filter(|(_, finding)| {
        finding.silenced == Some(Silence::Comment) || !ignored_before.contains(&finding.fingerprint)
    });
    let silenced = silenced.map(|(file, finding)| {
        format!(
            "- {} {}\n",
            place(&file.path.to_str_lossy(), finding.line),
            message(&format!("{:.600}", finding.message))
        )
    });
    let skipped = report.skipped.iter().filter(|(_, reason)| *reason != SkipReason::Excluded);
    let skipped = skipped.map(|(path, reason)| format!("- {}: {}\n", code(&path.to_str_lossy()), reason.describe()));

    let mut text = format!(
        "## bothways\n\n{} in {}.\n",
        plural(report.findings().count(), "finding"),
        plural(report.checked, "C file")
    );
    let sections: [(_, Vec<_>); 3] = [
        ("Findings", notes.notes.iter().map(detached).collect()),
        ("Silenced by this change", silenced.collect()),
        ("Skipped", skipped.collect()),
    ];
    for (title, items) in sections.iter().filter(|(_, items)| !items.is_empty()) {
        text += &format!("\n### {title}\n\n");
        let end = text.len() + SECTION_LIMIT;
        let shown =
            items.iter().take_while(|item| (text.len() + item.len() <= end).then(|| text += item).is_some()).count();
        if shown < items.len() {
            text += &format!("\n{} more do not fit here.\n", items.len() - shown);
        }
    }
    text
}
