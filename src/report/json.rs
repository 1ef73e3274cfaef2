//! Version 1 of the JSON report.

use bstr::ByteSlice;
use serde_json::{Value, json};

use crate::finding::{Finding, Flagged, Report};

pub fn finding(file: &Flagged, finding: &Finding) -> Value {
    let fix = file.fix(std::slice::from_ref(finding));
    let mut value = json!({
        "path": file.path.to_str_lossy(),
        "line": finding.line,
        "column": finding.column,
        "level": finding.level,
        "kind": finding.kind,
        "cwe": finding.cwe,
        "message": finding.message,
        "confidence": (f64::from(finding.confidence) * 1000.0).round() / 1000.0,
        "fingerprint": finding.fingerprint,
        "fix": {"start_line": fix.start_line, "end_line": fix.end_line, "replacement": fix.replacement.to_str_lossy()},
    });
    if !fix.replacement.is_utf8() {
        value["fix"]["replacement_bytes"] = fix.replacement.into();
    }
    value
}

pub fn render(report: &Report) -> String {
    let skipped = report.skipped.iter().map(|(path, reason)| json!({"path": path.to_str_lossy(), "reason": reason}));
    let document = json!({
        "version": 1,
        "findings": report.findings().map(|(file, found)| finding(file, found)).collect::<Vec<_>>(),
        "checked": report.checked,
        "silenced": report.files.iter().map(|file| file.silenced.len()).sum::<usize>(),
        "skipped": skipped.collect::<Vec<_>>(),
    });
    format!("{document:#}\n")
}
