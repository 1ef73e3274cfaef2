//! Patches for another analyzer's warnings on the lines that a change adds.

use std::path::{Path, PathBuf};

use anyhow::Result;
use bstr::ByteSlice;

use crate::c::{FILE_LIMIT, Source};
use crate::check::{Checker, changed_lines};
use crate::finding::{Finding, Flagged, Report};
use crate::git::{FileChange, Repository};
use crate::model::transformer::Transformer;
use crate::repair::warnings::{self, Place, Warning};
use crate::repair::{BEAMS, Repairer, Writer};

/// A review shows no more than this beside the code anyway.
const LIMIT: usize = 50;

/// Adds each warning's patch to the report, unless a finding with a patch has its place. Returns the report's paths that
/// lead to no file of the checkout.
pub fn add(
    report: &mut Report,
    sarif: &Path,
    checker: &Checker,
    repository: &Repository,
    head: &str,
    files: &[FileChange],
) -> Result<Vec<PathBuf>> {
    let top = repository.work_tree().unwrap_or(Path::new(""));
    let warnings = warnings::read(sarif, top)?;
    let repairer = Repairer {
        writer: Writer::new(Transformer::built_in()?, None)?,
        detector: Some(checker.detector()?),
        beams: BEAMS,
    };
    let tree = crate::trees::of_commit(
        repository,
        head,
        files.first().map_or("".into(), |first| first.path.as_ref()),
        &checker.cache,
    )?;
    let mut room = LIMIT;
    for changed in changed_lines(repository, files)? {
        let (file, path) = (&changed.file, top.join(changed.file.path.to_path_lossy()));
        let own: Vec<_> = warnings.iter().filter(|warning| top.join(&warning.path) == path).collect();
        let is_skipped = own.is_empty() || report.skipped.iter().any(|(path, _)| *path == file.path);
        let Some(bytes) = file
            .new
            .as_ref()
            .filter(|_| !is_skipped)
            .map(|blob| repository.read(blob, FILE_LIMIT))
            .transpose()?
            .flatten()
        else {
            continue;
        };
        // The analyzer read the work tree, which in a pull request's job is its merge with the base.
        let analyzed = crate::files::read_up_to(&path, FILE_LIMIT).unwrap_or(bytes.clone());
        let lines =
            crate::apply::moved_lines(&analyzed.lines().collect::<Vec<_>>(), &bytes.lines().collect::<Vec<_>>());
        let source = Source::new(&bytes);
        let index = report.files.iter().position(|flagged| flagged.path == file.path);
        let mut findings = index
            .map(|index| report.files.remove(index))
            .map_or(Vec::new(), |old| [old.findings, old.silenced].concat());
        let moved = |place: &Place| Some(Place { line: (*lines.get(place.line)?)?, ..*place });
        let on_new_line = |warning: &Warning| {
            let (place, trail) = (moved(&warning.place)?, warning.trail.iter().filter_map(moved).collect());
            let origin = warning.origin.as_ref().and_then(moved);
            changed.lines.contains(place.line).then(|| Warning { place, trail, origin, ..warning.clone() })
        };
        let own: Vec<_> = own.into_iter().filter_map(on_new_line).take(room).collect();
        room -= own.len();
        for mended in repairer.mend(&source, &own, &tree, file.path.as_ref()) {
            let new = mended.finding;
            let is_rival = |old: &Finding| old.touches(&new) || old.line == new.line && old.patch().is_some();
            if !findings.iter().any(is_rival) {
                findings.extend(checker.config.policy.admit(file.path.as_ref(), &source, new));
            }
        }
        findings.sort_by_key(|finding| finding.extent().start);
        report.files.extend(
            (!findings.is_empty())
                .then(|| Flagged::new(file.path.clone(), bytes.clone(), Some(file.mode.clone()), findings)),
        );
    }
    report.files.sort_by(|a, b| a.path.cmp(&b.path));
    let paths = warnings.chunk_by(|a, b| a.path == b.path).map(|own| own[0].path.clone());
    Ok(paths.filter(|path| path.has_root() || path.starts_with("..") || !top.join(path).exists()).collect())
}
