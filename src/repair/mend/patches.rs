//! A function's patches, each written on top of those before it, and kept as edits of the file as it was.

use std::ops::Range;

use bstr::ByteSlice;

use crate::c::Edit;

pub struct Patch {
    pub edit: Edit,
    /// The indices of the warnings that it mends.
    pub warnings: Vec<usize>,
    pub reasons: Vec<String>,
}

/// In order. No two share a line.
#[derive(Default)]
pub struct Patches {
    all: Vec<Patch>,
    /// Each edit as it was first written, with a warning that it mends.
    written: Vec<(Edit, usize)>,
}

impl Patches {
    pub fn is_empty(&self) -> bool {
        self.all.is_empty()
    }

    pub fn into_vec(self) -> Vec<Patch> {
        self.all
    }

    pub fn apply(&self, original: &[u8]) -> Vec<u8> {
        Edit::apply(original, 0..original.len(), self.all.iter().map(|patch| &patch.edit))
    }

    pub fn touches(&self, edit: &Edit) -> bool {
        self.all.iter().any(|patch| patch.edit.touches(edit))
    }

    /// Where each patch's text lies once they are all made.
    fn ranges(&self) -> Vec<Range<usize>> {
        let range = |(added, removed): &mut (usize, usize), Patch { edit, .. }: &Patch| {
            let start = edit.span.start + *added - *removed;
            (*added, *removed) = (*added + edit.text.len(), *removed + edit.span.len());
            Some(start..start + edit.text.len())
        };
        self.all.iter().scan((0, 0), range).collect()
    }

    /// Where a byte of the file has gone. Inside a patch it follows the rest of its line, if that is still there.
    pub fn moved(&self, original: &[u8], byte: usize) -> usize {
        let last = self.all.iter().zip(self.ranges()).take_while(|(patch, _)| patch.edit.span.start <= byte).last();
        let Some((Patch { edit, .. }, range)) = last else { return byte };
        if byte >= edit.span.end {
            return range.end + byte - edit.span.end;
        }
        let (rest, offset) = (original[byte..edit.span.end].lines().next().unwrap_or_default(), byte - edit.span.start);
        let found = edit.text.find_iter(rest).min_by_key(|at| at.abs_diff(offset));
        range.start + found.unwrap_or(offset.min(edit.text.len()))
    }

    /// Counts a warning for the patch that has this very edit, if one has.
    pub fn share(&mut self, edit: &Edit, warning: usize) -> bool {
        let earlier = self.written.iter().find(|own| own.0 == *edit).map(|own| own.1);
        let patch = self.all.iter_mut().find(|patch| earlier.is_some_and(|own| patch.warnings.contains(&own)));
        patch.map(|patch| patch.warnings.push(warning)).is_some()
    }

    /// Counts a warning whose own edit is no longer needed for the patch that is nearest to that edit.
    pub fn credit(&mut self, edit: &Edit, warning: usize) {
        let nearest = self.all.iter_mut().min_by_key(|patch| patch.edit.span.start.abs_diff(edit.span.start));
        nearest.into_iter().for_each(|patch| patch.warnings.push(warning));
    }

    /// `edit` is of `current`, the file with the patches so far. It becomes one with those whose lines it shares, or
    /// with all if it is right only beside them.
    pub fn add(&mut self, current: &[u8], edit: Edit, warning: usize, reason: String, needs_others: bool) {
        let is_apart = |end: usize, start: usize| {
            !needs_others && end <= start && current[end..start].find_byteset(b"\r\n").is_some()
        };
        let ranges = self.ranges();
        let first = ranges.partition_point(|range| is_apart(range.end, edit.span.start));
        let end = ranges.partition_point(|range| !is_apart(edit.span.end, range.start));
        let whole = ranges[first..end]
            .iter()
            .fold(edit.span.clone(), |all, own| all.start.min(own.start)..all.end.max(own.end));
        let back = |byte: usize, after: usize| match after.checked_sub(1) {
            Some(last) => self.all[last].edit.span.end + byte - ranges[last].end,
            None => byte,
        };
        let (span, text) = (back(whole.start, first)..back(whole.end, end), Edit::apply(current, whole, [&edit]));
        let mut patch = Patch { edit: Edit { span, text }, warnings: Vec::new(), reasons: Vec::new() };
        if first == end {
            self.written.push((patch.edit.clone(), warning));
        }
        for old in self.all.drain(first..end) {
            patch.warnings.extend(old.warnings);
            patch.reasons.extend(old.reasons.into_iter().filter(|own| *own != reason));
        }
        patch.warnings.push(warning);
        patch.reasons.push(reason);
        self.all.insert(first, patch);
    }
}
