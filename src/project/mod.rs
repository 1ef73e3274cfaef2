//! What the rest of the tree says: macros, types, prototypes and bodies, each read when a name asks for it.

mod cache;
mod contracts;
mod includes;
mod index;
mod macros;
mod pairs;
mod scope;
mod tree;

use std::hash::Hash;
use std::ops::Range;
use std::sync::{Arc, LazyLock, Mutex, OnceLock};

use bstr::{BStr, ByteSlice};
use rustc_hash::{FxBuildHasher, FxHashMap};

pub use cache::Cache;
pub use contracts::{Contract, Contracts};
pub use pairs::{Form, Pair, Pairs};
pub use scope::FileScope;
pub use tree::{FILE_COUNT, FILE_LIMIT, Tree};

use crate::c::ast::Definition;
use crate::c::outline::{Role, outline};
use crate::c::{Declarations, Name, has_piece, parse_function, pieces};
use index::{Index, Key, Posting};

/// libc, POSIX and some common libraries, as annotated C.
const LIBRARY: &[u8] = include_bytes!("library.h");
static LIBRARY_INDEX: LazyLock<Index> = LazyLock::new(|| Index::of(Key::new(b"", b""), LIBRARY));

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum File {
    /// The text that is checked in the place of a file of the tree.
    Edited,
    Listed(usize),
    Library,
}

/// A definition or a declaration outside functions.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Item {
    pub file: File,
    pub bytes: Range<usize>,
}

/// A table that threads fill as they go. Two may work out the same entry, and neither waits for the other.
pub struct Memo<K, V>([Mutex<FxHashMap<K, V>>; 16]);

impl<K, V> Default for Memo<K, V> {
    fn default() -> Self {
        Self(Default::default())
    }
}

impl<K: Hash + Eq, V: Clone> Memo<K, V> {
    fn shard(&self, key: &K) -> std::sync::MutexGuard<'_, FxHashMap<K, V>> {
        let hash = std::hash::BuildHasher::hash_one(&FxBuildHasher, key);
        self.0[(hash >> 32) as usize % self.0.len()].lock().expect("no holder panics")
    }

    pub fn get_or(&self, key: K, make: impl FnOnce() -> V) -> V {
        let known = self.shard(&key).get(&key).cloned();
        known.unwrap_or_else(|| {
            let value = make();
            self.shard(&key).entry(key).or_insert(value).clone()
        })
    }
}

struct Edited<'a> {
    path: &'a BStr,
    text: &'a [u8],
    index: Index,
    /// The file of the tree that it stands in for.
    hides: Option<usize>,
}

/// One place where a name is declared or defined, with what has been read of it.
struct Candidate {
    file: File,
    posting: Posting,
    definition: OnceLock<Option<Arc<crate::c::Macro>>>,
    declared: OnceLock<Option<Arc<crate::c::Declared>>>,
}

pub struct Project<'a> {
    tree: &'a Tree<'a>,
    edited: Option<Edited<'a>>,
    candidates: Memo<Name, Arc<[Candidate]>>,
    declarations: Memo<(File, usize), Arc<Declarations>>,
    includes: Memo<File, Arc<[File]>>,
    functions: Memo<File, Arc<[Range<usize>]>>,
    closures: Memo<File, Arc<includes::Closure>>,
    merged_records: Memo<Vec<(File, usize)>, Option<Arc<crate::c::types::Record>>>,
}

impl<'a> Project<'a> {
    pub fn new(tree: &'a Tree<'a>) -> Self {
        let (candidates, declarations, includes, functions, closures, merged_records) = Default::default();
        Self { tree, edited: None, candidates, declarations, includes, functions, closures, merged_records }
    }

    /// The tree with some text at a path, which is then [`File::Edited`].
    pub fn with_text(tree: &'a Tree<'a>, path: &'a BStr, text: &'a [u8]) -> Self {
        let edited = Edited { path, text, index: Index::of(Key::new(b"", b""), text), hides: tree.file(path) };
        Self { edited: Some(edited), ..Self::new(tree) }
    }

    pub fn tree(&self) -> &'a Tree<'a> {
        self.tree
    }

    /// The file at a path, if it has this text.
    pub fn file_with(&self, path: &BStr, text: &[u8]) -> Option<File> {
        Some(self.listed(self.tree.file(path)?)).filter(|&file| self.text(file) == text)
    }

    fn listed(&self, file: usize) -> File {
        if self.edited.as_ref().is_some_and(|edited| edited.hides == Some(file)) {
            File::Edited
        } else {
            File::Listed(file)
        }
    }

    pub fn path(&self, file: File) -> &'a BStr {
        match (file, &self.edited) {
            (File::Listed(file), _) => self.tree.path(file),
            (File::Edited, Some(edited)) => edited.path,
            _ => "".into(),
        }
    }

    pub fn is_test(&self, file: File) -> bool {
        is_test_path(self.path(file))
    }

    pub fn text(&self, file: File) -> &'a [u8] {
        match (file, &self.edited) {
            (File::Listed(file), _) => self.tree.text(file),
            (File::Edited, Some(edited)) => edited.text,
            _ => LIBRARY,
        }
    }

    /// The line of a byte, from 1.
    pub fn line(&self, file: File, byte: usize) -> usize {
        1 + crate::c::Source::line_ends(self.text(file).get(..byte).unwrap_or_default()).count()
    }

    /// The text of a file up to the end of an item. It is empty if the file has changed on disk since it was listed.
    fn text_of(&self, item: &Item) -> Option<&'a [u8]> {
        self.text(item.file).get(..item.bytes.end)
    }

    /// The bytes of each function of a file, in order.
    pub fn functions(&self, file: File) -> Arc<[Range<usize>]> {
        self.functions.get_or(file, || {
            let entries = outline(self.text(file)).into_iter().filter(|entry| entry.role == Role::Function);
            let mut items: Vec<_> = entries.map(|entry| entry.item).collect();
            items.dedup();
            items.into()
        })
    }

    /// The name of each function of a file, and where that stands.
    pub fn function_names(&self, file: File) -> Vec<(Name, usize)> {
        let entries = outline(self.text(file)).into_iter().filter(|entry| entry.role == Role::Function);
        let name =
            |entry: &crate::c::outline::Entry| crate::c::intern(&self.text(file)[entry.name.clone()].to_str_lossy());
        entries.map(|entry| (name(&entry), entry.name.start)).collect()
    }

    /// A function, once for each configuration of its `#if`s.
    pub fn parse(&self, item: &Item) -> Vec<Definition> {
        let parse = |text| parse_function(&self.scope(item.file), text, item.bytes.clone());
        self.text_of(item).map(parse).unwrap_or_default()
    }

    /// In the order of their paths and places, so that a cache cannot change a result.
    fn postings(&self, name: Name, is_call: bool) -> Vec<(File, Posting)> {
        let listed = self.tree.find(name, is_call).map(|(file, posting)| (self.listed(file), posting));
        let edited = self.edited.iter().flat_map(|edited| edited.index.find(name, is_call));
        let mut all: Vec<_> = listed.filter(|(file, _)| *file != File::Edited).collect();
        all.extend(edited.map(|posting| (File::Edited, posting)));
        all.extend(LIBRARY_INDEX.find(name, is_call).map(|posting| (File::Library, posting)));
        all.sort_by_key(|(file, posting)| (*file, posting.item().start, posting.role() as u8));
        all
    }

    fn candidates(&self, name: Name) -> Arc<[Candidate]> {
        let candidate =
            |(file, posting)| Candidate { file, posting, definition: OnceLock::new(), declared: OnceLock::new() };
        self.candidates.get_or(name, || self.postings(name, false).into_iter().map(candidate).collect())
    }

    /// Whether any file may declare or define a name. Unlike a look-up, this keeps nothing.
    pub fn defines(&self, name: &str) -> bool {
        let others = self.edited.iter().map(|edited| &edited.index).chain([&*LIBRARY_INDEX]);
        self.tree.find(name, false).next().is_some()
            || others.into_iter().any(|own| own.find(name, false).next().is_some())
    }

    /// The files that call a name, the nearest to `from` first.
    pub fn callers(&self, name: Name, from: File) -> Vec<File> {
        let mut all = self.postings(name, true);
        all.sort_by_cached_key(|(file, _)| std::cmp::Reverse(tree::closeness(self.path(*file), self.path(from))));
        all.into_iter().map(|(file, _)| file).collect()
    }
}

/// Whether a file is in one of its project's folders of tests, or is named like `ring_test.c`.
pub fn is_test_path(path: &BStr) -> bool {
    let path = path.to_str_lossy();
    let (folders, name) = path.rsplit_once('/').unwrap_or(("", &path));
    let stem = name.rsplit_once('.').map_or(name, |(stem, _)| stem);
    let is_inside = !path.starts_with('/') && !path.starts_with("../");
    let words = ["test", "tests", "testing", "testsuite", "testsuites", "unittest", "unittests", "regress"];
    is_inside && has_piece(folders, &words) || pieces(stem).count() > 1 && has_piece(stem, &["test", "tests", "tst"])
}
