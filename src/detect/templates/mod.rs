//! Missing checks and releases. A site is a place where one may be missing, with facts about it; a template says which
//! facts make it worth a finding, and the shapes that its patch can take.

mod dangling;
mod events;
mod exits;
mod fill;
mod habits;
mod holding;
mod inputs;
mod leaks;
mod members;
mod names;
mod pairs;
mod releases;
mod resources;
mod strings;
mod switches;
mod unchecked;
mod uses;

use std::sync::LazyLock;

use anyhow::{Context, Result, ensure};
use serde::{Deserialize, Serialize};

pub use fill::{Binding, patches};
pub use holding::Form;
pub use names::verbs;
pub use pairs::{Pair, Pairs};
pub use uses::{object, taker};

use super::kinds::Kind;
use crate::c::{Flow, Function, Source, Splice, Tokens};
use crate::finding::Level;
use crate::nearby::Nearby;

const FORMAT: u32 = 1;
/// The most sites of one function that get a patch, because each patch is judged on the whole function.
pub const SITES: usize = 16;

#[derive(Clone, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Templates {
    pub format: u32,
    pub templates: Vec<Template>,
    pub pairs: Pairs,
}

#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Origin {
    Mined,
    Written,
}

#[derive(Clone, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Template {
    pub kind: String,
    pub origin: Origin,
    /// The facts that a site must have.
    #[serde(rename = "where")]
    pub facts: Vec<String>,
    /// The shapes of the patch, the commonest first: tokens, and variables that the site fills.
    pub add: Vec<String>,
    pub level: Level,
    /// How many of the training projects' real fixes it found, and how many of their ordinary commits it alarmed.
    pub fixes: usize,
    pub alarms: usize,
}

impl Templates {
    pub fn built_in() -> &'static Self {
        static BUILT_IN: LazyLock<Templates> = LazyLock::new(|| {
            Templates::parse(include_bytes!("../../../model/templates.yml")).expect("valid templates")
        });
        &BUILT_IN
    }

    pub fn parse(bytes: &[u8]) -> Result<Self> {
        let this: Self = serde_yaml::from_str(&crate::config::decode(bytes)).context("they are not templates")?;
        ensure!(
            this.format == FORMAT,
            "they have format {}, and this version of bothways reads format {FORMAT}",
            this.format
        );
        Ok(this)
    }

    /// With a line for each template and each pair.
    pub fn to_yaml(&self) -> Result<String> {
        fn lines(items: &[impl Serialize]) -> Result<String> {
            let lines = items.iter().map(|item| {
                Ok(format!("\n- {}", serde_json::to_string(item)?.replace("\":", "\": ").replace(",\"", ", \"")))
            });
            if items.is_empty() { Ok(" []".into()) } else { lines.collect() }
        }
        Ok(format!("format: {}\ntemplates:{}\npairs:{}\n", self.format, lines(&self.templates)?, lines(&self.pairs.0)?))
    }

    /// Of the templates that fit a site, the one with the highest level, and then the most precise.
    pub fn choose(&self, site: &Site) -> Option<&Template> {
        let fitting =
            self.templates.iter().filter(|template| !site.is_excused && template.fits(site.kind, &site.facts));
        fitting.max_by(|a, b| a.level.cmp(&b.level).then(a.precision().total_cmp(&b.precision())))
    }

    /// One whose shapes suit any site of a kind, if the kind has such.
    pub fn of_kind(&self, kind: Kind) -> Option<&Template> {
        let mut own = self.templates.iter().filter(|template| template.kind == kind.name());
        own.next()
            .filter(|_| matches!(kind, Kind::Leak | Kind::MissingUnlock | Kind::UncheckedResult | Kind::MissingBreak))
    }
}

impl Template {
    pub fn fits(&self, kind: Kind, facts: &[String]) -> bool {
        self.kind == kind.name() && self.facts.iter().all(|fact| facts.contains(fact))
    }

    /// It understates, because ordinary commits have real defects too.
    pub fn precision(&self) -> f32 {
        (self.fixes as f32 + 0.5) / (self.fixes + self.alarms + 2) as f32
    }
}

pub struct Site {
    pub kind: Kind,
    pub cwe: Option<u32>,
    /// The tokens to point at.
    pub at: Tokens,
    /// From the cause to the harm.
    pub story: Tokens,
    pub facts: Vec<String>,
    /// The project does this on purpose, so it gets a patch only when someone asks for one.
    pub is_excused: bool,
    pub reason: String,
    /// What the patch may go in the place of, the likeliest first.
    pub places: Vec<Tokens>,
    /// What else the patch changes.
    pub also: Vec<Splice>,
    pub bindings: Vec<Binding>,
}

impl Site {
    fn new(kind: Kind, at: Tokens, reason: String) -> Self {
        let (facts, is_excused, places, also, bindings) = Default::default();
        Self { kind, cwe: kind.cwe(), story: at.clone(), at, facts, is_excused, reason, places, also, bindings }
    }

    fn facts<const N: usize>(mut self, facts: [(&str, bool); N]) -> Self {
        self.facts.extend(facts.into_iter().filter(|fact| fact.1).map(|fact| fact.0.into()));
        self
    }

    fn place(mut self, place: Tokens) -> Self {
        self.places.push(place);
        self
    }

    /// Adds one way to fill a variable.
    fn bind<'w>(mut self, name: &'static str, words: impl IntoIterator<Item = &'w str>) -> Self {
        self.bindings.push((name, words.into_iter().map(String::from).collect()));
        self
    }
}

/// One function, ready to be followed.
pub struct Scene<'a> {
    pub source: &'a Source<'a>,
    pub function: &'a Function,
    flow: Flow,
    pairs: &'a Pairs,
}

impl<'a> Scene<'a> {
    pub fn new(source: &'a Source<'a>, function: &'a Function, pairs: &'a Pairs) -> Option<Self> {
        Some(Self { source, function, flow: Flow::of(source, function)?, pairs })
    }

    /// The sites for which `is_wanted` holds, given the token to point at and the story.
    pub fn sites(&self, nearby: &Nearby, is_wanted: &dyn Fn(usize, &Tokens) -> bool) -> Vec<Site> {
        let resources = self.resources();
        let mut sites = Vec::new();
        for resource in &resources {
            sites.extend(self.leaks(resource, nearby, is_wanted));
            sites.extend(resource.releases.iter().filter_map(|&release| self.after_release(resource, release)));
        }
        for callee in self.calls() {
            sites.extend(self.unchecked(callee, nearby, is_wanted));
            let rules = [
                Self::lost_by_realloc,
                Self::unbounded_input,
                Self::unbounded_copy,
                Self::text_as_format,
                Self::forgotten_member,
            ];
            sites.extend(rules.iter().filter_map(|rule| rule(self, callee)));
        }
        sites.extend(self.falls_through());
        sites.extend((0..self.flow.nodes.len()).filter_map(|node| self.only_reported(node)));
        sites.retain(|site| is_wanted(site.at.start, &site.story));
        // A test soon ends, and fails if it crashes.
        for site in &mut sites {
            site.is_excused |=
                matches!(site.kind, Kind::Leak | Kind::ReallocLeak | Kind::UncheckedResult) && nearby.is_among_tests();
        }
        sites
    }

    /// A name that the file does not use.
    fn fresh(&self, stem: &str) -> String {
        let names = [stem.to_owned()].into_iter().chain((2..).map(|n| format!("{stem}{n}")));
        let is_used = |name: &String| {
            self.source.find(name).is_some_and(|symbol| {
                self.source.occurrences(symbol).iter().any(|&at| {
                    let at = at as usize;
                    !self.source.is_member(at)
                        && (self.function.tokens.contains(&at) || self.source.function_at(at).is_none())
                })
            })
        };
        names.take(100).find(|name| !is_used(name)).unwrap_or_default()
    }
}
