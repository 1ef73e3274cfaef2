//! From a selection of code to a report. The hook, the review and the replay all come through here.

mod copies;
mod earlier;
pub mod ignore_file;
pub mod shown;

use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};

use anyhow::{Context, Result, anyhow};
use bstr::{BStr, BString};
use rayon::prelude::*;
use rustc_hash::{FxHashMap, FxHashSet};

use crate::analysis::Program;
use crate::c::{self, FILE_LIMIT, Foreign, Source};
use crate::change::{Difference, Lines, new_lines};
use crate::config::Config;
use crate::detect::{Detector, Unit};
use crate::files::is_inside;
use crate::finding::{Finding, Flagged, Report, SkipReason};
use crate::git::{Comparison, FileChange, Repository, Revision};
use crate::model::Model;
use crate::project::{Cache, Project, Tree};
use crate::trees;
use earlier::Earlier;

/// Up to this many files stay in memory between finding their new lines and checking them.
const KEPT_FILES: usize = 32;

/// In the git folder.
const CACHE_FOLDER: &str = "bothways-cache";

const LFS_POINTER: &[u8] = b"version https://git-lfs.github.com/spec/";

type Loader<'a> = Box<dyn Fn() -> Result<Model> + Sync + 'a>;

pub struct Checker<'a> {
    pub config: &'a Config,
    loader: Loader<'a>,
    model: OnceLock<Result<Arc<Model>>>,
    /// The commit that decides what counts as generated, when the change itself must not.
    pub trusted: Option<&'a str>,
    /// What has been read of the trees so far. Only a staged change uses the one in the git folder.
    pub cache: Cache,
}

enum Outcome {
    Skipped(BString, SkipReason),
    Clean,
    Flagged(Flagged),
}

/// A changed file with the lines to report on.
pub struct Changed {
    pub file: FileChange,
    pub lines: Lines,
    /// Those of the lines whose statements only changed places within their function.
    reordered: Vec<usize>,
    /// Kept only for a change of few files.
    pub bytes: Option<Vec<u8>>,
}

impl<'a> Checker<'a> {
    /// The model is not loaded until there is C to read.
    pub fn new(config: &'a Config, loader: impl Fn() -> Result<Model> + Sync + 'a) -> Self {
        Self { config, loader: Box::new(loader), model: OnceLock::new(), trusted: None, cache: Cache::default() }
    }

    /// For one who keeps the model from one check to the next.
    pub fn with_model(config: &'a Config, model: Arc<Model>) -> Self {
        Self { model: OnceLock::from(Ok(model)), ..Self::new(config, Model::built_in) }
    }

    pub fn detector(&self) -> Result<Detector<'_>> {
        Detector::new(self.model()?, &self.config.policy)
    }

    fn model(&self) -> Result<&Model> {
        let model = self.model.get_or_init(|| (self.loader)().map(Arc::new));
        model.as_deref().map_err(|error| anyhow!("{error:#}"))
    }

    /// Checks whole files. Each has the path to report and the path to read.
    pub fn files(&self, repository: Option<&Repository>, files: &[(BString, PathBuf)]) -> Result<Report> {
        let inside: Vec<&BStr> =
            files.iter().map(|(name, _)| name.as_ref()).filter(|name: &&BStr| is_inside(name)).collect();
        let generated = repository
            .map(|repository| repository.generated(Revision::WorkTree, &inside))
            .transpose()?
            .unwrap_or_default();
        let top = repository.and_then(Repository::work_tree).unwrap_or(Path::new("."));
        let names: Vec<&BStr> = files.iter().map(|(name, _)| name.as_ref()).collect();
        let tree = trees::of_disk(repository, top, &names, &self.cache)?;
        let project = Project::new(&tree);
        let program = self.config.policy.program(&project);
        let check = |(name, path): &(BString, PathBuf)| -> Result<Outcome> {
            let too_large =
                || path.metadata().is_ok_and(|facts| facts.len() > FILE_LIMIT).then_some(SkipReason::TooLarge);
            if let Some(reason) = self.reason_to_skip(name.as_ref(), &generated).or_else(too_large) {
                return Ok(Outcome::Skipped(name.clone(), reason));
            }
            let bytes = crate::files::read_up_to(path, FILE_LIMIT).with_context(|| format!("cannot read {name}"))?;
            self.judge((&program, name.as_ref()), bytes, None, &Lines::all(), &[], || Ok(None))
        };
        Ok(report(files.par_iter().with_max_len(1).map(check).collect::<Result<_>>()?))
    }

    /// Checks the lines that are new against every parent, in the files that `wanted` accepts.
    pub fn change(
        &self,
        repository: &Repository,
        parents: &[(Comparison, Vec<FileChange>)],
        wanted: impl Fn(&BStr) -> bool,
    ) -> Result<Report> {
        let (comparison, files) = &parents[0];
        let paths: Vec<&BStr> = files
            .iter()
            .filter(|file| file.new.is_some())
            .map(|file| file.path.as_ref())
            .filter(|path: &&BStr| wanted(path))
            .collect();
        if paths.is_empty() {
            return Ok(Report::default());
        }
        let revision = self.trusted.or(comparison.new.as_deref()).map_or(Revision::Index, Revision::Commit);
        let read_tree = || -> Result<Tree> {
            let stored = || comparison.new.is_none().then(|| Cache::in_folder(repository.git_dir().join(CACHE_FOLDER)));
            let (files, stored) = std::thread::scope(|scope| {
                let stored = scope.spawn(stored);
                (trees::listing(repository, comparison.new.as_deref()), joined(stored))
            });
            Ok(trees::of_blobs(repository, files?, paths[0], stored.as_ref().unwrap_or(&self.cache)))
        };
        let (generated, changed, tree) = std::thread::scope(|scope| {
            let generated = scope.spawn(|| repository.generated(revision, &paths));
            let (changed, tree) = rayon::join(
                || new_against_all(repository, parents.iter().map(|(_, files)| self.included(files))),
                read_tree,
            );
            (joined(generated), changed, tree)
        });
        let (generated, mut changed) = (generated?, changed?);
        changed.retain(|changed| wanted(changed.file.path.as_ref()));

        let tree = tree?;
        let project = Project::new(&tree);
        let program = self.config.policy.program(&project);
        let check = |Changed { file, lines, reordered, bytes }: Changed| -> Result<Outcome> {
            let read = |blob: &Option<String>| blob.as_ref().map_or(Ok(None), |blob| repository.read(blob, FILE_LIMIT));
            if let Some(reason) = self.reason_to_skip(file.path.as_ref(), &generated) {
                return Ok(Outcome::Skipped(file.path, reason));
            }
            match bytes.map_or_else(|| read(&file.new), |bytes| Ok(Some(bytes)))? {
                Some(bytes) => self.judge(
                    (&program, file.path.as_ref()),
                    bytes,
                    Some(file.mode.clone()),
                    &lines,
                    &reordered,
                    || read(&file.old),
                ),
                None => Ok(Outcome::Skipped(file.path, SkipReason::TooLarge)),
            }
        };
        let mut report = report(changed.into_par_iter().with_max_len(1).map(check).collect::<Result<_>>()?);
        copies::drop_copied(repository, self.config, &comparison.old, files, &mut report)?;
        let excluded = paths.into_iter().filter(|path| self.config.excludes(path));
        report.skipped.extend(excluded.map(|path| (path.into(), SkipReason::Excluded)));
        report.skipped.sort_by(|a, b| a.0.cmp(&b.0));
        Ok(report)
    }

    /// Code that comes out of an excluded file has never been checked, so it is new.
    fn included(&self, files: &[FileChange]) -> Vec<FileChange> {
        let mut files = files.to_vec();
        files.retain(|file| !self.config.excludes(file.path.as_ref()));
        for file in &mut files {
            if file.old_path.as_ref().is_some_and(|path| self.config.excludes(path.as_ref())) {
                file.old = None;
            }
        }
        files
    }

    /// Checks some lines of one text, in the place of whatever a tree has at its path.
    pub fn text(&self, tree: &Tree, path: &BStr, bytes: Vec<u8>, lines: &Lines) -> Result<Option<Flagged>> {
        Ok(self.unsaved(tree, path, bytes, lines, &[], None)?.files.pop())
    }

    /// Checks every line of some text, in the place of a file under `top` that need not exist.
    pub fn input(&self, repository: Option<&Repository>, top: &Path, path: &BStr, bytes: Vec<u8>) -> Result<Report> {
        let generated = repository.filter(|_| is_inside(path)).map(|own| own.generated(Revision::WorkTree, &[path]));
        let reason = self.reason_to_skip(path, &generated.transpose()?.unwrap_or_default());
        if let Some(reason) = reason.or((!c::is_c_path(path)).then_some(SkipReason::NotC)) {
            return Ok(report(vec![Outcome::Skipped(path.into(), reason)]));
        }
        let tree = trees::of_disk(repository, top, &[path], &self.cache)?;
        self.unsaved(&tree, path, bytes, &Lines::all(), &[], None)
    }

    /// Checks some lines of one text, which differs there from `old`, in the place of whatever a tree has at its path.
    pub fn unsaved(
        &self,
        tree: &Tree,
        path: &BStr,
        bytes: Vec<u8>,
        lines: &Lines,
        reordered: &[usize],
        old: Option<&[u8]>,
    ) -> Result<Report> {
        let outcome = if self.config.excludes(path) {
            Outcome::Skipped(path.into(), SkipReason::Excluded)
        } else if bytes.len() as u64 > FILE_LIMIT {
            Outcome::Skipped(path.into(), SkipReason::TooLarge)
        } else {
            let project = Project::new(tree);
            let program = self.config.policy.program(&project);
            self.judge((&program, path), bytes, None, lines, reordered, || Ok(old.map(Into::into)))?
        };
        Ok(report(vec![outcome]))
    }

    fn reason_to_skip(&self, path: &BStr, generated: &FxHashSet<BString>) -> Option<SkipReason> {
        if self.config.excludes(path) {
            Some(SkipReason::Excluded)
        } else {
            generated.contains(path).then_some(SkipReason::Generated)
        }
    }

    fn judge(
        &self,
        (program, path): (&Program, &BStr),
        bytes: Vec<u8>,
        mode: Option<String>,
        lines: &Lines,
        reordered: &[usize],
        old: impl Fn() -> Result<Option<Vec<u8>>>,
    ) -> Result<Outcome> {
        if c::is_wide(&bytes) {
            return Ok(Outcome::Skipped(path.into(), SkipReason::WideEncoding));
        }
        if bytes.starts_with(LFS_POINTER) {
            return Ok(Outcome::Skipped(path.into(), SkipReason::LfsPointer));
        }
        if lines.is_empty() {
            return Ok(Outcome::Clean);
        }
        let source = Source::new(&bytes);
        if let Some(foreign) = c::foreign(&source)
            && (self.trusted.is_none() || old()?.is_none_or(|old| c::foreign(&Source::new(&old)).is_some()))
        {
            let reason = if foreign == Foreign::Generated { SkipReason::Banner } else { SkipReason::CPlusPlus };
            return Ok(Outcome::Skipped(path.into(), reason));
        }
        let policy = self.config.policy.for_path(path);
        let detector = Detector::new(self.model()?, &policy)?;
        let mut findings = self
            .config
            .policy
            .with_file(program, path, &bytes, |unit| detector.findings(&source, lines, unit))
            .with_context(|| format!("cannot check {path}"))?;
        // A finding beside a cut, or on a line that changed places, is the change's doing only if it was not there before.
        let is_new =
            |finding: &Finding| lines.contains(finding.line) && reordered.binary_search(&finding.line).is_err();
        if !findings.iter().all(is_new) {
            let old = old()?.unwrap_or_default();
            let old = Source::new(&old);
            let before = Earlier::find(&old, &source, &findings, |bodies| {
                let new = if reordered.is_empty() { Vec::new() } else { bodies.clone() };
                self.config.policy.with_file(program, path, old.bytes, |unit| {
                    detector.findings(&old, &Lines { new, cuts: bodies }, unit)
                })
            })?;
            findings.retain(|finding| is_new(finding) || !before.has(finding));
        }
        if *lines != Lines::all() {
            let broken = |unit: &Unit| detector.broken(&source, lines, unit, &|| old().ok().flatten());
            findings.extend(self.config.policy.with_file(program, path, &bytes, broken));
            findings.sort_by_key(|finding| finding.line);
        }
        Ok(if findings.is_empty() {
            Outcome::Clean
        } else {
            Outcome::Flagged(Flagged::new(path.into(), bytes, mode, findings))
        })
    }
}

fn joined<T>(thread: std::thread::ScopedJoinHandle<T>) -> T {
    thread.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))
}

fn report(outcomes: Vec<Outcome>) -> Report {
    let mut report = Report::default();
    for outcome in outcomes {
        report.checked += usize::from(!matches!(outcome, Outcome::Skipped(..)));
        match outcome {
            Outcome::Skipped(path, reason) => report.skipped.push((path, reason)),
            Outcome::Flagged(file) => report.files.push(file),
            Outcome::Clean => {}
        }
    }
    report
}

/// The files that a change leaves in place, with their new lines.
pub fn changed_lines(repository: &Repository, files: &[FileChange]) -> Result<Vec<Changed>> {
    let compare = |file: &FileChange| -> Result<_> {
        let read = |blob: &Option<String>| {
            blob.as_ref().map_or(Ok(Some(Vec::new())), |blob| repository.read(blob, FILE_LIMIT))
        };
        let (old, new) = rayon::join(|| read(&file.old), || read(&file.new));
        let context = || format!("cannot read {}", file.path);
        let (old, new) = (old.with_context(context)?.unwrap_or_default(), new.with_context(context)?);
        let difference = new.as_ref().map_or_else(Difference::default, |new| Difference::between(&old, new));
        Ok((difference, new.filter(|_| files.len() <= KEPT_FILES)))
    };
    let compared: Vec<_> = files.par_iter().map(compare).collect::<Result<_>>()?;
    let lines = new_lines(&compared.iter().map(|(difference, _)| difference).collect::<Vec<_>>());
    let all = files.iter().zip(lines).zip(compared).map(|((file, lines), (difference, bytes))| Changed {
        file: file.clone(),
        lines,
        reordered: difference.reordered,
        bytes,
    });
    Ok(all.filter(|changed| changed.file.new.is_some()).collect())
}

fn new_against_all(
    repository: &Repository,
    mut parents: impl Iterator<Item = Vec<FileChange>>,
) -> Result<Vec<Changed>> {
    let mut changed = changed_lines(repository, &parents.next().unwrap_or_default())?;
    for files in parents {
        let other: FxHashMap<_, _> =
            changed_lines(repository, &files)?.into_iter().map(|c| (c.file.path, c.lines)).collect();
        changed.retain_mut(|this| {
            other.get(&this.file.path).map(|lines| this.lines = this.lines.intersection(lines)).is_some()
        });
    }
    Ok(changed)
}
