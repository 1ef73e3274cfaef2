//! `bothways repair --sarif FILE`

use std::path::Path;

use anyhow::{Context, Result, ensure};
use bstr::ByteVec;
use rayon::prelude::*;

use super::{Format, Repair, show, tree_of};
use crate::apply::WorkingCopy;
use crate::c::Source;
use crate::cli::selection::name_from;
use crate::cli::{print, warn};
use crate::finding::Flagged;
use crate::project::Tree;
use crate::repair::Repairer;
use crate::repair::verify::{Trial, Verifier};
use crate::repair::warnings::{self, Warning};
use crate::report::repairs::{self, Repaired};

impl Repair {
    pub(super) fn of_report(&self, repairer: &Repairer, here: &Path, report: &Path) -> Result<()> {
        ensure!(self.apply.flatten().is_none_or(|number| number == 1), "a warning has one patch at most; use --apply");
        let mut warnings = warnings::read(report, here)?;
        warnings.iter_mut().for_each(|warning| warning.cwe = self.cwe.or(warning.cwe));
        let files: Vec<_> = warnings.chunk_by(|a, b| a.path == b.path).collect();
        let tree = tree_of(here, files.iter().map(|own| &*own[0].path))?;
        let results: Vec<_> = files.par_iter().map(|own| self.of_file(repairer, here, &tree, own)).collect();
        let (mut all, is_hopeless) = (Vec::new(), results.iter().all(Result::is_err));
        for (result, warnings) in results.into_iter().zip(&files) {
            let path = &warnings[0].path;
            match result.with_context(|| format!("cannot repair {}", path.display())) {
                Ok(repaired) => all.push(repaired),
                Err(error) if is_hopeless && all.len() + 1 == files.len() => return Err(error),
                Err(error) => {
                    warn(&format!("{error:#}"));
                    let file =
                        Flagged::new(Vec::from_path_lossy(path).into_owned().into(), Vec::new(), None, Vec::new());
                    all.push(Repaired { file, mended: Vec::new(), warnings });
                }
            }
        }
        if let Some(command) = &self.verify {
            verify(Verifier::new(command), &mut all)?;
        }
        for repaired @ Repaired { file, warnings, .. } in all.iter().filter(|_| self.apply.is_some()) {
            self.write(file, &warnings[0].path, &file.findings)?;
            repaired.left().for_each(|own| warn(&format!("left {}:{}: {}", file.path, own.place.line, own.message())));
        }
        match self.format {
            Format::Json => print(repairs::json(&all)),
            Format::Terminal if self.apply.is_some() => print(repairs::summary(&all, true)),
            Format::Terminal => show(&(repairs::patches(&all) + &repairs::summary(&all, false))),
        }
    }

    fn of_file<'a>(
        &self,
        repairer: &Repairer,
        here: &Path,
        tree: &Tree,
        warnings: &'a [Warning],
    ) -> Result<Repaired<'a>> {
        let path = &warnings[0].path;
        let (name, bytes) = (name_from(here, path)?, crate::files::read_c(path)?);
        // A report must not be able to have files elsewhere rewritten.
        if self.apply.is_some() || self.verify.is_some() {
            WorkingCopy::open(name.as_ref(), path, Some(here))?;
        }
        let all = repairer.mend(&Source::new(&bytes), warnings, tree, name.as_ref()).into_iter();
        let (findings, mended) =
            all.map(|own| (own.finding, own.warnings.iter().map(|&index| &warnings[index]).collect())).unzip();
        Ok(Repaired { file: Flagged::new(name, bytes, None, findings), mended, warnings })
    }
}

/// Drops the patches with which the command fails.
fn verify(mut verifier: Verifier, all: &mut [Repaired]) -> Result<()> {
    let trials = all.iter().flat_map(|Repaired { file, warnings, .. }| {
        file.findings.iter().filter_map(|patch| Some(Trial { path: &warnings[0].path, file, edit: patch.patch()? }))
    });
    let kept = verifier.choose(&trials.collect::<Vec<_>>())?;
    if !kept.is_empty() && !kept.contains(&true) {
        super::warn_of(&verifier);
    }
    let mut kept = kept.into_iter();
    for Repaired { file, mended, .. } in all {
        let patches = file.findings.drain(..).zip(mended.drain(..));
        (file.findings, *mended) = patches.filter(|_| kept.next() == Some(true)).unzip();
    }
    Ok(())
}
