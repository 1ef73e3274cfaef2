//! Another analyzer's warnings, from its report.

mod log;
mod sarif;
mod symptom;

use std::path::{Component, Path, PathBuf};
use std::sync::LazyLock;

use anyhow::{Context, Result};
use regex::Regex;

pub use symptom::Symptom;

const SIZE_LIMIT: u64 = 256 << 20;

/// Both count from 1. The column is in characters, and is 0 if it is not known.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Place {
    pub line: usize,
    pub column: usize,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Warning {
    pub path: PathBuf,
    pub place: Place,
    pub tool: String,
    pub rule: String,
    pub text: String,
    /// The other places in its file that it names, such as the steps that lead to it.
    pub trail: Vec<Place>,
    /// Among those, the call that gave what is lost or may be null.
    pub origin: Option<Place>,
    pub cwe: Option<u32>,
}

impl Warning {
    /// Its first line, with the name of the tool.
    pub fn message(&self) -> String {
        format!("{}: {:.400}", self.tool, self.text.lines().next().unwrap_or(""))
    }

    /// GCC counts columns as a terminal does, with a tab stop at every eighth.
    pub fn expands_tabs(&self) -> bool {
        self.tool.starts_with("GNU") || self.tool == "gcc"
    }

    /// The code that its text quotes or, as cppcheck's does, ends with.
    pub fn quotes(&self) -> Vec<&str> {
        static QUOTE: LazyLock<Regex> = LazyLock::new(|| {
            Regex::new(r"(?:^|\W)['‘`]([^'’`]+)['’`]|: ([\w.>*\[\]-]*[\w\]])\.?$").expect("a valid pattern")
        });
        QUOTE.captures_iter(&self.text).filter_map(|all| Some(all.get(1).or(all.get(2))?.as_str())).collect()
    }

    /// Adds a step of its path.
    fn add_step(&mut self, place: Place, text: &str) {
        static ORIGIN: LazyLock<Regex> = LazyLock::new(|| {
            let words =
                "call could return NULL|(allocated|opened|created) here|Memory is allocated|Assuming .*(fails|failed)$";
            Regex::new(words).expect("a valid pattern")
        });
        self.trail.push(place);
        if self.origin.is_none() && ORIGIN.is_match(text) {
            self.origin = Some(place);
        }
    }

    /// Whether it is about the analyzer's own work, and not about the code.
    fn is_notice(&self) -> bool {
        static NOTICE: LazyLock<Regex> = LazyLock::new(|| {
            let rules = "syntaxError|unknownMacro|internal\\w*Error|cppcheck(Error|Limit)|preprocessorError\\w*|missing(Include\\w*|File)|\
                toomanyconfigs|\\w*[cC]heckLevel\\w*|checkersReport|unmatchedSuppression|checkLibrary\\w*|noValidConfiguration|\
                ConfigurationNotChecked|purgedConfiguration|-Wanalyzer-\\w*-?too-complex";
            Regex::new(&format!("^({rules})$")).expect("a valid pattern")
        });
        NOTICE.is_match(&self.rule)
    }
}

/// The warnings that point at a line of C, in the order of their files and places. Their paths start from `top`.
pub fn read(report: &Path, top: &Path) -> Result<Vec<Warning>> {
    let read = || -> Result<_> {
        let bytes = crate::files::read_up_to(report, SIZE_LIMIT)?;
        let text = crate::config::decode(&bytes);
        // A clean build prints nothing.
        if text.trim().is_empty() {
            return Ok(Vec::new());
        }
        let mut all =
            sarif::read(&text).or_else(|error| Some(log::read(&text)).filter(|all| !all.is_empty()).ok_or(error))?;
        all.retain(|warning| !warning.is_notice() && crate::c::is_c_path(warning.path.as_os_str().as_encoded_bytes()));
        all.iter_mut().for_each(|warning| warning.path = located(&warning.path, top));
        all.sort();
        // A header's warning comes once for each file that includes it.
        all.dedup_by(|a, b| (&a.path, a.place, &a.rule, &a.text) == (&b.path, b.place, &b.rule, &b.text));
        Ok(all)
    };
    read().with_context(|| format!("cannot read {} as SARIF, or as a compiler's warnings", report.display()))
}

/// A path as it is, if it leads to a file, and otherwise its longest end that does. So a report may come from
/// another folder or machine.
fn located(path: &Path, top: &Path) -> PathBuf {
    let real = top.join(path).canonicalize().ok().filter(|_| path.is_absolute() || path.starts_with(".."));
    if let Some(real) = real {
        let inner = top.canonicalize().ok().and_then(|top| Some(real.strip_prefix(top).ok()?.to_owned()));
        return inner.unwrap_or(path.into());
    }
    let written = PathBuf::from(path.to_string_lossy().replace('\\', "/"));
    let mut parts = Vec::new();
    for part in written.components() {
        match part {
            Component::Normal(name) => parts.push(name),
            Component::ParentDir => drop(parts.pop()),
            _ => {}
        }
    }
    (0..parts.len())
        .map(|first| parts[first..].iter().collect())
        .find(|end: &PathBuf| top.join(end).is_file())
        .unwrap_or(path.into())
}
