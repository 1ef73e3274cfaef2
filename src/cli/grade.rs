//! `bothways grade`

use std::io::Write;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use bstr::{BString, ByteVec};
use rayon::prelude::*;

use super::{print, written};
use crate::c::Source;
use crate::detect::{exercise, fingerprinted};
use crate::files::{c_files, read_c, write_whole};
use crate::finding::Flagged;
use crate::model::{Judge, Model};
use crate::report::grades::{self, Graded};

#[derive(clap::Args)]
pub struct Grade {
    /// Programs, or folders of them
    #[arg(value_name = "PATH", required = true)]
    paths: Vec<PathBuf>,
    /// The exercise's model, from `train --exercise`
    #[arg(long, value_name = "FILE")]
    model: PathBuf,
    #[arg(long, default_value = "terminal")]
    format: Format,
    /// Also write one page with each program as a heat map of its tokens' probabilities; without FILE, print only that
    #[arg(long, value_name = "FILE")]
    html: Option<Option<PathBuf>>,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Format {
    Terminal,
    Json,
    /// A row for each program, for a gradebook
    Csv,
}

impl Grade {
    pub fn run(self) -> Result<()> {
        let page = self.html.as_ref().and_then(Option::as_ref);
        ensure!(
            page.is_none_or(|page| !crate::c::is_c_path(page.as_os_str().as_encoded_bytes())),
            "--html names the page to write, and would overwrite a program"
        );
        let model = Model::load(&self.model)?;
        let judge = model.judge.as_ref().with_context(|| {
            format!("{} is not an exercise's model; make one with `train --exercise`", self.model.display())
        })?;
        let mut paths = Vec::new();
        for path in &self.paths {
            paths.extend(if path.is_file() { vec![path.clone()] } else { c_files(path)? });
        }
        ensure!(!paths.is_empty(), "found no C programs to grade");
        let all: Vec<_> = paths.par_iter().map(|path| graded(&model, judge, path)).collect();
        page.iter().try_for_each(|path| write_whole(path, grades::html(&all).as_bytes()))?;
        match self.format {
            _ if self.html == Some(None) => print(grades::html(&all)),
            Format::Terminal => written(anstream::stdout().write_all(grades::terminal(&all).as_bytes())),
            Format::Json => print(grades::json(&all)),
            Format::Csv => print(grades::csv(&all)),
        }
    }
}

/// One student's unreadable file must not cost the rest of the class their grades.
fn graded(model: &Model, judge: &Judge, path: &Path) -> Graded {
    let name = BString::from(Vec::from_path_lossy(path).into_owned());
    let attempt = || -> Result<Graded> {
        let bytes = read_c(path)?;
        let source = Source::new(&bytes);
        let grade = exercise::grade(model, judge, &source)?;
        let heat = grade.probabilities.iter().map(|&(at, chance)| (source.span(at), chance)).collect();
        let findings = fingerprinted(name.as_ref(), &source, grade.findings);
        Ok(Graded { file: Flagged::new(name.clone(), bytes, None, findings), score: grade.score, heat, error: None })
    };
    attempt().unwrap_or_else(|error| {
        let file = Flagged::new(name.clone(), Vec::new(), None, Vec::new());
        Graded { file, score: 1.0, heat: Vec::new(), error: Some(format!("{error:#}")) }
    })
}
