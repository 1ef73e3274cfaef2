//! Which files a file includes, with no include path to go by.

use std::sync::Arc;

use bstr::ByteSlice;

use super::tree::closeness;
use super::{File, LIBRARY_INDEX, Project};

/// The most files that one `#include` may mean.
const RIVALS: usize = 4;
/// How many of the files near a header are asked whether they include it.
const NEAREST: usize = 200;

/// All that a file includes, at any depth.
pub(super) struct Closure {
    listed: Vec<u64>,
    has_edited: bool,
}

impl Closure {
    pub fn contains(&self, file: File) -> bool {
        match file {
            File::Listed(file) => self.listed[file / 64] >> (file % 64) & 1 == 1,
            File::Edited => self.has_edited,
            File::Library => false,
        }
    }

    fn insert(&mut self, file: File) {
        match file {
            File::Listed(file) => self.listed[file / 64] |= 1 << (file % 64),
            _ => self.has_edited = true,
        }
    }
}

impl Project<'_> {
    pub(super) fn closure(&self, file: File) -> Arc<Closure> {
        self.closures.get_or(file, || {
            let mut closure = Closure { listed: vec![0; self.tree.len().div_ceil(64)], has_edited: false };
            let mut waiting = vec![file];
            while let Some(next) = waiting.pop() {
                for &included in self.included(next).iter() {
                    if !closure.contains(included) {
                        closure.insert(included);
                        waiting.push(included);
                    }
                }
            }
            Arc::new(closure)
        })
    }

    /// The source files that include a header, the nearest first.
    pub fn includers(&self, header: File) -> Vec<File> {
        let all = (0..if self.is_header(header) { self.tree.len() } else { 0 }).map(|file| self.listed(file));
        let mut sources: Vec<_> = all.filter(|&file| !self.is_header(file)).collect();
        sources.sort_by_key(|&file| std::cmp::Reverse(closeness(self.path(file), self.path(header))));
        sources.into_iter().take(NEAREST).filter(|&file| self.closure(file).contains(header)).collect()
    }

    /// Up to `limit` of the files that some `#include`s in the file at `from` bring in, the most direct first.
    pub fn nearest_includes<'w>(
        &self,
        from: &[u8],
        written: impl Iterator<Item = &'w [u8]>,
        limit: usize,
    ) -> Vec<File> {
        let mut waiting: std::collections::VecDeque<_> = written.flat_map(|name| self.resolve(from, name)).collect();
        let mut found = Vec::new();
        while let Some(file) = waiting.pop_front().filter(|_| found.len() < limit) {
            if !found.contains(&file) {
                found.push(file);
                waiting.extend(self.included(file).iter());
            }
        }
        found
    }

    fn included(&self, file: File) -> Arc<[File]> {
        let lines = match (file, &self.edited) {
            (File::Listed(file), _) => self.tree.includes(file),
            (File::Edited, Some(edited)) => edited.index.includes(0),
            _ => &[],
        };
        self.includes.get_or(file, || lines.lines().flat_map(|line| self.resolve(self.path(file), line)).collect())
    }

    /// The file beside the one that includes it, or else the nearest ones whose paths end so.
    fn resolve(&self, from: &[u8], written: &[u8]) -> Vec<File> {
        // A project's own `stdio.h` is for some other platform.
        if written.starts_with(b"<") && LIBRARY_INDEX.includes(0).lines().any(|standard| standard == written) {
            return Vec::new();
        }
        let name = written.trim_with(|letter| "\"<>".contains(letter)).replace("\\", "/");
        let mut beside: Vec<_> = from.split_str("/").collect();
        beside.pop();
        for part in name.split_str("/").filter(|part| *part != b".") {
            if part == b".." { beside.truncate(beside.len().saturating_sub(1)) } else { beside.push(part) }
        }
        if let Some(file) = self.tree.file(&bstr::join("/", beside)).filter(|&file| self.tree.path(file) != from) {
            return vec![self.listed(file)];
        }
        let tail = name.rsplit_once_str("./").map_or(&name[..], |(_, tail)| tail);
        let mut all: Vec<_> = self.tree.ending_with(tail).collect();
        let nearness = |&file: &usize| closeness(self.tree.path(file), from);
        let best = all.iter().map(nearness).max();
        all.retain(|file| Some(nearness(file)) == best);
        if all.len() > RIVALS { Vec::new() } else { all.into_iter().map(|file| self.listed(file)).collect() }
    }
}
