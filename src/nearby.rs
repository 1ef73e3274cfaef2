//! The headers that a file includes and the files beside it, from the same commit. They are read only on demand.

use std::path::Path;
use std::sync::OnceLock;

use bstr::{BStr, BString, ByteSlice, ByteVec};

use crate::c::{Source, has_piece, is_c_path};
use crate::files::is_inside;
use crate::git::{Repository, Revision};

const INCLUDES: usize = 24;
const SIBLINGS: usize = 24;
/// How many folders above a file its headers are looked for in.
const LEVELS: usize = 3;
const FILE_LIMIT: u64 = 1 << 20;

/// Where a checked file came from.
#[derive(Clone, Copy)]
pub enum Tree<'a> {
    Alone,
    Git(&'a Repository, Revision<'a>),
    /// The file's own path.
    Disk(&'a Path),
}

pub struct Nearby<'a> {
    tree: Tree<'a>,
    pub path: &'a BStr,
    files: OnceLock<Vec<Vec<u8>>>,
}

impl<'a> Nearby<'a> {
    pub fn new(tree: Tree<'a>, path: &'a BStr) -> Self {
        Self { tree, path, files: OnceLock::new() }
    }

    /// Whether the file is in one of its project's folders of tests.
    pub fn is_among_tests(&self) -> bool {
        let folders = self.path.rsplit_once_str("/").filter(|_| is_inside(self.path)).unwrap_or_default().0;
        let names = ["test", "tests", "testing", "testsuite", "testsuites", "unittest", "unittests", "regress"];
        folders.split_str("/").any(|folder| has_piece(&folder.to_str_lossy(), &names))
    }

    /// Those of the files near `source` that have a name in them. What cannot be read is left out.
    pub fn mentioning(&self, source: &Source, name: &str) -> impl Iterator<Item = Source<'_>> {
        let files = self.files.get_or_init(|| self.read(source).unwrap_or_default());
        files.iter().filter(move |bytes| bytes.contains_str(name)).map(|bytes| Source::new(bytes))
    }

    fn read(&self, source: &Source) -> Option<Vec<Vec<u8>>> {
        let folders: Vec<&[u8]> = self
            .path
            .rfind_iter("/")
            .map(|end| &self.path.as_bytes()[..=end])
            .chain([&b""[..]])
            .take(LEVELS + 1)
            .collect();
        let includes = source
            .includes()
            .filter(|name| is_c_path(name.as_bytes()) && !name.contains("..") && !name.starts_with('/'));
        let places = |name: &str| ["", "include/"].map(|inner| format!("{inner}{name}"));
        // Each is some levels up, and then a path.
        let headers: Vec<_> = includes
            .take(INCLUDES)
            .flat_map(places)
            .flat_map(|name| (0..folders.len()).map(move |up| (up, name.clone())))
            .collect();
        match self.tree {
            Tree::Alone => None,
            Tree::Git(repository, revision) => {
                let headers: Vec<BString> =
                    headers.iter().map(|(up, name)| [folders[*up], name.as_bytes()].concat().into()).collect();
                let all = repository.listed(revision, folders[0].into(), &headers).ok()?;
                let (headers, siblings): (Vec<_>, _) = all.into_iter().partition(|(path, _)| headers.contains(path));
                let blobs = headers.into_iter().chain(closest(siblings, self.path));
                Some(blobs.filter_map(|(_, blob)| repository.read(&blob, FILE_LIMIT).ok()?).collect())
            }
            Tree::Disk(path) => {
                let path = std::path::absolute(path).ok()?;
                let headers: Vec<_> =
                    headers.iter().filter_map(|(up, name)| Some(path.ancestors().nth(up + 1)?.join(name))).collect();
                let entries =
                    path.parent()?.read_dir().ok()?.flatten().filter(|entry| !headers.contains(&entry.path()));
                let siblings = entries
                    .map(|entry| (Vec::from_os_str_lossy(&entry.file_name()).into_owned().into(), entry.path()))
                    .collect();
                let siblings =
                    closest(siblings, Vec::from_os_str_lossy(path.file_name()?).as_bstr()).map(|(_, path)| path);
                let files = headers
                    .into_iter()
                    .chain(siblings)
                    .filter(|path| path.symlink_metadata().is_ok_and(|facts| facts.is_file()));
                Some(files.filter_map(|path| crate::files::read_up_to(&path, FILE_LIMIT).ok()).collect())
            }
        }
    }
}

/// The `.c` files that sort nearest to this one.
fn closest<T>(mut files: Vec<(BString, T)>, own: &BStr) -> impl Iterator<Item = (BString, T)> + use<T> {
    files.retain(|(path, _)| path.ends_with(b".c") && path != own);
    files.sort_by(|a, b| a.0.cmp(&b.0));
    let first = files.partition_point(|(path, _)| path < own).saturating_sub(SIBLINGS / 2);
    files.into_iter().skip(first).take(SIBLINGS)
}
