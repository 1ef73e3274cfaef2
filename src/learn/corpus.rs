//! The C files of many projects, without vendored, generated or repeated code.

use std::hash::BuildHasher;
use std::ops::Range;
use std::path::Path;

use anyhow::{Context, Result};
use bstr::ByteSlice;
use rayon::prelude::*;
use rustc_hash::{FxBuildHasher, FxHashMap, FxHashSet};

use super::progress;
use super::projects::Project;
use crate::c::{self, Kind, Source};
use crate::model::{Vocabulary, Window};

/// Larger files are tables and amalgamations.
pub const FILE_LIMIT: u64 = 1 << 20;

#[rustfmt::skip]
const NOT_ITS_OWN: &[&str] = &[
    "vendor", "vendored", "third_party", "third-party", "thirdparty", "3rdparty", "3rd_party", "3rd", "deps", "external",
    "externals", "extern", "ext", "contrib", "bundled", "subprojects", "gnulib", "test", "tests", "testing", "testsuite",
    "regress", "unittests", "fuzz", "zlib", "zstd", "xz", "xxhash", "uthash", "utf8proc", "yajl", "yyjson", "tinyusb",
    "tinycrypt", "wolfssl", "tcc", "uzlib", "tre", "vorbis", "theora", "tremor", "zydis", "tlsf", "lua", "sqlite3",
];

/// Whether a path is a project's own product code: not a test, and not a copy of a well-known library.
pub fn is_own_code(path: &[u8]) -> bool {
    let is_excluded = |part: &[u8]| NOT_ITS_OWN.iter().any(|name| part.eq_ignore_ascii_case(name.as_bytes()));
    c::is_c_path(path) && !path[..path.len() - 2].split_str("/").any(is_excluded)
}

/// The names of functions and the ids of commits that a benchmark tests on, and that nothing may learn from.
#[derive(Default)]
pub struct HeldOut(FxHashSet<String>);

impl HeldOut {
    /// A file with a name or an id on each line.
    pub fn read(path: &Path) -> Result<Self> {
        let text = std::fs::read_to_string(path).with_context(|| format!("cannot read {}", path.display()))?;
        Ok(Self(text.trim_start_matches('\u{feff}').split_whitespace().map(String::from).collect()))
    }

    pub fn contains(&self, name: &str) -> bool {
        self.0.contains(name)
    }

    pub fn covers(&self, source: &Source, at: usize) -> bool {
        source.function_at(at).is_some_and(|function| self.contains(source.word(function.name)))
    }
}

pub struct Document {
    pub bytes: Vec<u8>,
    /// The windows to learn from.
    pub windows: Vec<Range<usize>>,
}

impl Document {
    pub fn tokens(&self) -> usize {
        self.windows.iter().map(Range::len).sum()
    }
}

#[derive(Default)]
pub struct Corpus {
    held_out: HeldOut,
    seen: FxHashSet<u64>,
    /// For each word that might be common, the sum over projects of the logarithm of how many files use it.
    spread: FxHashMap<String, f32>,
}

struct Scanned {
    bytes: Vec<u8>,
    windows: Vec<(u64, Range<usize>)>,
    common: FxHashSet<String>,
}

impl Corpus {
    pub fn without(held_out: HeldOut) -> Self {
        Self { held_out, ..Self::default() }
    }

    /// Reads projects, leaving out every window that this corpus has read before. A project gives `cap` tokens at most.
    pub fn read(&mut self, projects: &[Project], cap: usize) -> Result<Vec<Document>> {
        let bar = progress("reading", projects.len());
        let mut documents = Vec::new();
        for group in projects.chunks(4 * rayon::current_num_threads()) {
            let read = |project: &Project| {
                scan_project(project, cap, &self.held_out).with_context(|| format!("cannot read {}", project.name))
            };
            for files in group.par_iter().with_max_len(1).map(read).collect::<Result<Vec<_>>>()? {
                let mut uses = FxHashMap::<String, f32>::default();
                for Scanned { bytes, windows, common } in files {
                    let windows: Vec<_> =
                        windows.into_iter().filter(|(hash, _)| self.seen.insert(*hash)).map(|w| w.1).collect();
                    if !windows.is_empty() {
                        common.into_iter().for_each(|word| *uses.entry(word).or_default() += 1.0);
                        documents.push(Document { bytes, windows });
                    }
                }
                uses.into_iter().for_each(|(word, files)| *self.spread.entry(word).or_default() += files.ln_1p());
                bar.inc(1);
            }
        }
        Ok(documents)
    }

    /// Keeps what has been read so far out of the vocabulary.
    pub fn forget_words(&mut self) {
        self.spread.clear();
    }

    pub fn vocabulary(&self) -> Result<Vocabulary> {
        let mut words: Vec<_> = self.spread.iter().collect();
        words.sort_by(|a, b| b.1.total_cmp(a.1).then(a.0.cmp(b.0)));
        Vocabulary::with_common(words.into_iter().map(|(word, _)| word.clone()))
    }
}

fn scan_project(project: &Project, cap: usize, held_out: &HeldOut) -> Result<Vec<Scanned>> {
    let (mut files, mut tokens) = (Vec::new(), 0);
    project.visit_files(|_, bytes| {
        if let Some(file) = scan(bytes, held_out) {
            tokens += file.windows.iter().map(|(_, window)| window.len()).sum::<usize>();
            files.push(file);
        }
        tokens < cap
    })?;
    Ok(files)
}

fn scan(bytes: Vec<u8>, held_out: &HeldOut) -> Option<Scanned> {
    let source = Source::new(&bytes);
    if c::foreign(&source).is_some() {
        return None;
    }
    let mut windows = Vec::new();
    for Window { judged, .. } in Window::covering(&source, source.tokens()).filter(|window| !window.is_table(&source)) {
        let hash = judged.clone().fold(0, |hash, at| FxBuildHasher.hash_one((hash, source.word(at))));
        // Slips are made in functions, so declarations are thinned out.
        let one_in = if source.function_at(judged.start).is_some() { 1 } else { 4 };
        if judged.len() >= 8 && (hash >> 32).is_multiple_of(one_in) && !held_out.covers(&source, judged.start) {
            windows.push((hash, judged));
        }
    }
    // Variables are copied from their context, so only what comes from elsewhere can be a word of the vocabulary.
    let is_shared = |(symbol, (word, kind)): &(usize, (&str, Kind))| {
        let at = source.occurrences(*symbol as u32)[0] as usize;
        let is_call = source.word(at + 1) == "(" && !source.is_member(at);
        let is_library = is_call
            || c::is_upper(word) && word.len() > 2
            || word.ends_with("_t")
            || matches!(*word, "true" | "false" | "errno" | "stderr");
        matches!(kind, Kind::Number | Kind::Char) || *kind == Kind::Name && is_library && source.declares(at).is_none()
    };
    let common =
        source.spellings().enumerate().skip(1).filter(is_shared).map(|(_, (word, _))| word.to_owned()).collect();
    Some(Scanned { bytes, windows, common })
}
