//! Which lines of a file are new.
//!
//! Versions are compared statement by statement and without their layout, so code that was only re-indented,
//! re-wrapped, commented or moved is not new.

use std::hash::Hasher;
use std::ops::Range;

use rustc_hash::{FxHashMap, FxHashSet, FxHasher};
use similar::{Algorithm, DiffTag};

use crate::c::{Kind, lex};

/// The lines of a file to report on, counted from 1.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Lines {
    /// In order, and apart from each other.
    pub new: Vec<Range<usize>>,
    /// For each place where statements were removed, the lines from the statement before to the statement after.
    pub cuts: Vec<Range<usize>>,
}

impl Lines {
    pub fn only(lines: Range<usize>) -> Self {
        Self { new: vec![lines], cuts: Vec::new() }
    }

    pub fn all() -> Self {
        Self::only(1..usize::MAX)
    }

    pub fn is_empty(&self) -> bool {
        self.new.is_empty() && self.cuts.is_empty()
    }

    pub fn contains(&self, line: usize) -> bool {
        self.new.get(self.new.partition_point(|run| run.end <= line)).is_some_and(|run| run.contains(&line))
    }

    pub fn is_beside_cut(&self, line: usize) -> bool {
        self.cuts.get(self.cuts.partition_point(|cut| cut.end <= line)).is_some_and(|cut| cut.contains(&line))
    }

    fn add(&mut self, line: usize) {
        match self.new.last_mut() {
            Some(last) if line <= last.end => last.end = line + 1,
            _ => self.new.push(line..line + 1),
        }
    }

    /// What is new against both of two parents.
    pub fn intersection(&self, other: &Self) -> Self {
        let cuts = self.cuts.iter().filter(|cut| other.cuts.contains(cut)).cloned().collect();
        let mut both = Self { new: Vec::new(), cuts };
        self.new.iter().cloned().flatten().filter(|&line| other.contains(line)).for_each(|line| both.add(line));
        both
    }
}

/// A file as hashes of its statements, and of the part of each statement on each line.
#[derive(Default)]
struct Outline {
    statements: Vec<u64>,
    /// Where each statement's parts end.
    ends: Vec<usize>,
    parts: Vec<(u64, usize)>,
}

impl Outline {
    fn of(bytes: &[u8]) -> Self {
        let mut outline = Self::default();
        let (mut statement, mut part) = (FxHasher::default(), FxHasher::default());
        let mut line_ends = memchr::memchr_iter(b'\n', bytes).peekable();
        let (mut line, mut part_line, mut depth) = (1, 0, 0u32);
        let mut tokens = lex(bytes).filter(|lexeme| !matches!(lexeme.kind, Kind::Space | Kind::Comment)).peekable();
        while let Some(token) = tokens.next() {
            while line_ends.next_if(|&end| end < token.span.start).is_some() {
                line += 1;
            }
            if part_line != line && part_line != 0 {
                outline.parts.push((std::mem::take(&mut part).finish(), part_line));
            }
            part_line = line;
            let text = &bytes[token.span];
            // The blanks after `#` are layout.
            let text = if token.kind == Kind::Directive { text[1..].trim_ascii_start() } else { text };
            statement.write(text);
            part.write(text);
            depth = match text {
                b"(" => depth + 1,
                b")" => depth.saturating_sub(1),
                b";" | b"{" | b"}" | b"" => 0,
                _ => depth,
            };
            if matches!(text, b";" | b"{" | b"}" | b"") || (text == b"," && depth == 0) || tokens.peek().is_none() {
                outline.parts.push((std::mem::take(&mut part).finish(), std::mem::take(&mut part_line)));
                outline.statements.push(std::mem::take(&mut statement).finish());
                outline.ends.push(outline.parts.len());
            }
        }
        outline
    }

    fn parts(&self, statements: Range<usize>) -> &[(u64, usize)] {
        let end_before = |statement: usize| statement.checked_sub(1).map_or(0, |last| self.ends[last]);
        &self.parts[end_before(statements.start)..end_before(statements.end)]
    }
}

/// The statements that one file gained and lost.
#[derive(Default)]
pub struct Difference {
    /// Each with how many of `lines` are its own.
    added: Vec<(u64, usize)>,
    /// The lines of the added statements that the old version lacks.
    lines: Vec<u32>,
    removed: Vec<u64>,
    cuts: Vec<Range<usize>>,
}

impl Difference {
    pub fn between(old: &[u8], new: &[u8]) -> Self {
        let (old, new) = rayon::join(|| Outline::of(old), || Outline::of(new));
        let mut this = Self::default();
        for operation in similar::capture_diff_slices(Algorithm::Myers, &old.statements, &new.statements) {
            let (tag, lost, gained) = operation.as_tag_tuple();
            if tag == DiffTag::Equal {
                continue;
            }
            this.removed.extend(&old.statements[lost.clone()]);
            if !lost.is_empty() {
                let around = new.parts(gained.start.saturating_sub(1)..new.statements.len().min(gained.end + 1));
                this.cuts.extend(around.first().zip(around.last()).map(|(first, last)| first.1..last.1 + 1));
            }
            let kept: FxHashSet<_> = old.parts(lost).iter().map(|part| part.0).collect();
            for statement in gained {
                let (parts, before) = (new.parts(statement..statement + 1).iter(), this.lines.len());
                this.lines.extend(parts.filter(|part| !kept.contains(&part.0)).map(|part| part.1 as u32));
                this.added.push((new.statements[statement], this.lines.len() - before));
            }
        }
        this
    }
}

/// The new lines of each file of one change. A statement that any of its files lost may have moved to another.
pub fn new_lines(files: &[&Difference]) -> Vec<Lines> {
    let mut lost = FxHashMap::<u64, usize>::default();
    for &statement in files.iter().flat_map(|file| &file.removed) {
        *lost.entry(statement).or_default() += 1;
    }
    let lines_of = |file: &&Difference| {
        let mut lines = Lines { new: Vec::new(), cuts: file.cuts.clone() };
        let mut rest = &file.lines[..];
        for (statement, count) in &file.added {
            let changed = rest.split_off(..*count).unwrap_or_default();
            match lost.get_mut(statement) {
                Some(count @ 1..) => *count -= 1,
                _ => changed.iter().for_each(|&line| lines.add(line as usize)),
            }
        }
        lines
    };
    files.iter().map(lines_of).collect()
}
