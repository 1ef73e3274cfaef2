//! What a check found. Every output renders these.

use std::ops::Range;

use bstr::{BString, ByteSlice};
use serde::{Deserialize, Serialize};

use crate::c::{Edit, FILE_LIMIT, Source, Tokens};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Level {
    /// Under both thresholds. Only a replay keeps these, to draw its curve.
    Quiet,
    Comment,
    Block,
}

/// What a finding rests on, the surest last.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Proposer {
    Transformer,
    Bilstm,
    Template,
    Contradiction,
}

#[derive(Clone, Debug)]
pub struct Finding {
    pub line: usize,
    /// In characters, from 1.
    pub column: usize,
    /// The bytes to point at.
    pub span: Range<usize>,
    pub level: Level,
    pub kind: &'static str,
    pub cwe: Option<u32>,
    pub message: String,
    pub proposer: Proposer,
    /// The ranker's score, which the levels' thresholds apply to.
    pub score: f32,
    pub confidence: f32,
    pub fingerprint: String,
    pub edit: Edit,
    /// How it is overruled, if it is.
    pub silenced: Option<Silence>,
}

impl Finding {
    /// A comment that points at some tokens, with no score yet.
    pub fn new(
        source: &Source,
        at: Tokens,
        kind: &'static str,
        proposer: Proposer,
        message: String,
        edit: Edit,
    ) -> Self {
        let (line, span) = (source.line(at.start), source.span_of(at));
        let before = &source.bytes[source.line_span(line).start..span.start];
        let column = before.strip_prefix(b"\xEF\xBB\xBF").unwrap_or(before).chars().count() + 1;
        let (cwe, score, confidence, fingerprint, silenced) = Default::default();
        Self {
            line,
            column,
            span,
            level: Level::Comment,
            kind,
            cwe,
            message,
            proposer,
            score,
            confidence,
            fingerprint,
            edit,
            silenced,
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Silence {
    Comment,
    Fingerprint,
}

/// A file that has findings. They are in order, and their edits do not overlap.
pub struct Flagged {
    pub path: BString,
    pub bytes: Vec<u8>,
    /// The file's mode in git, if it came from there.
    pub mode: Option<String>,
    pub findings: Vec<Finding>,
    pub silenced: Vec<Finding>,
    line_starts: Vec<usize>,
}

/// Whole lines and their new text, both without the last line end.
pub struct Fix {
    pub start_line: usize,
    pub end_line: usize,
    pub span: Range<usize>,
    pub replacement: Vec<u8>,
}

impl Flagged {
    pub fn new(path: BString, bytes: Vec<u8>, mode: Option<String>, findings: Vec<Finding>) -> Self {
        let (findings, silenced) = findings.into_iter().partition(|finding| finding.silenced.is_none());
        let first = if bytes.starts_with(b"\xEF\xBB\xBF") { 3 } else { 0 };
        let line_starts = [first].into_iter().chain(bytes.find_iter("\n").map(|end| end + 1)).collect();
        Self { path, bytes, mode, findings, silenced, line_starts }
    }

    pub fn line_of(&self, byte: usize) -> usize {
        self.line_starts.partition_point(|&start| start <= byte).max(1)
    }

    /// The bytes of a line, without its line end or a byte order mark.
    pub fn line_span(&self, line: usize) -> Range<usize> {
        let start = self.line_starts[line - 1];
        let end = self.line_starts.get(line).map_or(self.bytes.len(), |next| next - 1);
        start..end - usize::from(self.bytes[start..end].ends_with(b"\r"))
    }

    /// The lines that some neighbouring findings edit, with all their edits made.
    pub fn fix(&self, findings: &[Finding]) -> Fix {
        let start_line = findings.iter().map(|f| self.line_of(f.edit.span.start)).min().unwrap_or(1);
        let end_line = findings.iter().map(|f| self.line_of(f.edit.span.end)).max().unwrap_or(1);
        let span = self.line_span(start_line).start..self.line_span(end_line).end;
        let replacement = Edit::apply(&self.bytes, span.clone(), findings.iter().map(|finding| &finding.edit));
        Fix { start_line, end_line, span, replacement }
    }

    /// The findings in runs whose fixes share no line with another run's.
    pub fn groups(&self) -> impl Iterator<Item = &[Finding]> {
        self.findings.chunk_by(|a, b| self.line_of(b.edit.span.start) <= self.line_of(a.edit.span.end))
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum SkipReason {
    Excluded,
    Generated,
    #[serde(rename = "c++")]
    CPlusPlus,
    TooLarge,
    WideEncoding,
}

impl SkipReason {
    pub fn describe(self) -> String {
        match self {
            Self::Excluded => "the config excludes it".into(),
            Self::Generated => "it is generated".into(),
            Self::CPlusPlus => "it is C++".into(),
            Self::TooLarge => format!("it is larger than the limit of {} MB", FILE_LIMIT >> 20),
            Self::WideEncoding => "it is binary, or UTF-16 that should be saved as UTF-8".into(),
        }
    }
}

#[derive(Default)]
pub struct Report {
    pub files: Vec<Flagged>,
    pub checked: usize,
    pub skipped: Vec<(BString, SkipReason)>,
}

impl Report {
    pub fn findings(&self) -> impl Iterator<Item = (&Flagged, &Finding)> {
        self.files.iter().flat_map(|file| file.findings.iter().map(move |finding| (file, finding)))
    }

    pub fn count(&self, level: Level) -> usize {
        self.findings().filter(|(_, finding)| finding.level == level).count()
    }
}
