//! `--select`, `--ignore` and `--min-confidence`.

use crate::detect::Policy;
use crate::explain;
use crate::finding::{Finding, Report};

/// The most that a confidence gains by being rounded in JSON.
const ROUNDING: f32 = 0.0005;

#[derive(Default, clap::Args)]
pub struct Filter {
    /// Only these kinds or rules, even those that the config turns off
    #[arg(long, value_name = "KIND|RULE", value_delimiter = ',', value_parser = name)]
    select: Vec<String>,
    /// Not these kinds or rules
    #[arg(long, value_name = "KIND|RULE", value_delimiter = ',', value_parser = name)]
    ignore: Vec<String>,
    /// The findings with at least this confidence, from 0 to 1, even those too weak for a comment
    #[arg(long, value_name = "NUMBER", value_parser = confidence)]
    min_confidence: Option<f32>,
}

fn name(text: &str) -> Result<String, String> {
    explain::ensure_known(text.trim()).map(|()| text.trim().into()).map_err(|error| error.to_string())
}

fn confidence(text: &str) -> Result<f32, &'static str> {
    text.parse().ok().filter(|number| (0.0..=1.0).contains(number)).ok_or("expected a number from 0 to 1")
}

impl Filter {
    pub fn turn_on(&self, policy: &mut Policy) {
        policy.selected = self.select.iter().flat_map(|name| explain::kinds_of(name)).map(Into::into).collect();
        policy.comment = self.min_confidence.map(|least| least - ROUNDING).or(policy.comment);
    }

    pub fn apply(&self, report: &mut Report) {
        for file in &mut report.files {
            file.findings.retain(|finding| self.accepts(finding));
            file.silenced.retain(|finding| self.accepts(finding));
        }
    }

    fn accepts(&self, finding: &Finding) -> bool {
        let is_among = |names: &[String]| names.iter().any(|name| name == finding.kind || name == finding.rule);
        (self.select.is_empty() || is_among(&self.select))
            && !is_among(&self.ignore)
            && self.min_confidence.is_none_or(|least| finding.confidence >= least - ROUNDING)
    }

    /// The same choice, for another command.
    pub fn arguments(&self) -> Vec<String> {
        let least = self.min_confidence.map(|least| least.to_string()).unwrap_or_default();
        let options =
            [("--select", self.select.join(",")), ("--ignore", self.ignore.join(",")), ("--min-confidence", least)];
        options
            .into_iter()
            .filter(|(_, value)| !value.is_empty())
            .flat_map(|(name, value)| [name.into(), value])
            .collect()
    }
}
