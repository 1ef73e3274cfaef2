//! `bothways repair PATH:LINE`

use std::path::Path;

use anyhow::{Context, Result, ensure};

use super::{Format, Repair, show, tree_of};
use crate::c::Source;
use crate::cli::print;
use crate::cli::selection::name_from;
use crate::finding::{Finding, Flagged};
use crate::repair::verify::{Trial, Verifier};
use crate::repair::{Flaw, Repairer, is_credible};
use crate::report::repairs;

/// How many patches `--verify` tries, unless more are asked for.
const TRIED: usize = 20;

fn parse(place: &str) -> Result<(&Path, Vec<usize>)> {
    // A compiler's column may follow the line.
    let has_column =
        |(rest, _): &(&str, &str)| rest.rsplit_once(':').is_some_and(|(_, line)| line.parse::<usize>().is_ok());
    let place = place.rsplit_once(':').filter(has_column).map_or(place, |(rest, _)| rest);
    let (path, lines) = place.rsplit_once(':').with_context(|| format!("{place:?} is not PATH:LINE"))?;
    let number = |line: &str| line.parse().with_context(|| format!("{line:?} is not a line number"));
    let mut lines = lines.split(',').map(number).collect::<Result<Vec<_>>>()?;
    lines.sort_unstable();
    Ok((Path::new(path), lines))
}

impl Repair {
    pub(super) fn at_place(&self, repairer: &Repairer, here: &Path, place: &str) -> Result<()> {
        let (path, lines) = parse(place)?;
        let (line, flaw) = (lines[0], Flaw { lines, cwe: self.cwe });
        let repair = || {
            let (name, bytes) = (name_from(here, path)?, crate::files::read_c(path)?);
            let patches = repairer.repair(&Source::new(&bytes), &flaw, &tree_of(here, [path])?, name.as_ref())?;
            anyhow::Ok(Flagged::new(name, bytes, None, patches))
        };
        let mut file = repair().with_context(|| format!("cannot repair {}", path.display()))?;
        if let Some(command) = &self.verify {
            file.findings = self.verified(Verifier::new(command), path, &file)?;
        }
        file.findings.truncate(self.top());
        match self.format {
            Format::Json => print(repairs::ranked_json(&file, line))?,
            Format::Terminal if self.apply.is_some() => {}
            Format::Terminal => show(&repairs::ranked(&file, line))?,
        }
        let Some(number) = self.apply else { return Ok(()) };
        let patch = chosen(&file, number).with_context(|| format!("left {}:{line}", file.path))?;
        self.write(&file, path, std::slice::from_ref(patch))
    }

    /// The best patches with which the command passes. If it fails without one, they share all the confidence.
    fn verified(&self, mut verifier: Verifier, path: &Path, file: &Flagged) -> Result<Vec<Finding>> {
        let mut kept = Vec::new();
        for patch in file.findings.iter().take(TRIED.max(self.top())) {
            let Some(edit) = patch.patch().filter(|_| kept.len() < self.top()) else { break };
            kept.extend(verifier.passes(&[Trial { path, file, edit }])?.then(|| patch.clone()));
        }
        if kept.is_empty() {
            super::warn_of(&verifier);
        } else if !verifier.passes(&[])? {
            let total = kept.iter().map(|patch| patch.confidence).sum::<f32>().max(f32::MIN_POSITIVE);
            kept.iter_mut().for_each(|patch| patch.confidence /= total);
        }
        Ok(kept)
    }
}

fn chosen(file: &Flagged, number: Option<u8>) -> Result<&Finding> {
    let best = file.findings.first().filter(|best| is_credible(best.confidence));
    let patch = match number {
        Some(number) => {
            file.findings.get(usize::from(number) - 1).with_context(|| format!("there is no patch {number}"))
        }
        None => best.context("no patch is credible; --apply=N writes one all the same"),
    }?;
    let is_made = patch.patch().is_some_and(|edit| crate::apply::repeats(&Source::new(&file.bytes), edit));
    ensure!(!is_made, "it has that patch already");
    Ok(patch)
}
