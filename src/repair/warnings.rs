//! Another analyzer's warnings, from its SARIF report.

use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use anyhow::{Context, Result};
use regex::Regex;
use serde_json::Value;

use super::{Flaw, weakness};
use crate::finding::Finding;

const SIZE_LIMIT: u64 = 256 << 20;

pub struct Warning {
    pub path: PathBuf,
    pub flaw: Flaw,
    /// With the name of the tool.
    pub message: String,
}

impl Warning {
    /// A patch with this warning as its reason, before its own.
    pub fn explain(&self, finding: Finding) -> Finding {
        if self.message.is_empty() {
            finding
        } else {
            Finding { message: format!("{} ({})", self.message, finding.message), ..finding }
        }
    }
}

fn list(value: &Value) -> &[Value] {
    value.as_array().map_or(&[], Vec::as_slice)
}

/// The warnings that point at a line of C, one for each line.
pub fn read(path: &Path) -> Result<Vec<Warning>> {
    let read = || -> Result<_> {
        let report: Value = serde_json::from_str(&crate::config::decode(&crate::files::read_up_to(path, SIZE_LIMIT)?))?;
        let runs = report["runs"].as_array().context("it has no runs")?;
        let mut all: Vec<_> = runs
            .iter()
            .flat_map(|run| list(&run["results"]).iter().filter_map(|result| warning(run, result)))
            .collect();
        all.sort_by(|a, b| {
            (&a.path, &a.flaw.lines, a.flaw.cwe.is_none()).cmp(&(&b.path, &b.flaw.lines, b.flaw.cwe.is_none()))
        });
        all.dedup_by(|a, b| a.path == b.path && a.flaw.lines == b.flaw.lines);
        Ok(all)
    };
    read().with_context(|| format!("cannot read {} as SARIF", path.display()))
}

fn warning(run: &Value, result: &Value) -> Option<Warning> {
    let is_suppressed =
        list(&result["suppressions"]).iter().any(|one| one["status"] != "rejected" && one["status"] != "underReview");
    if is_suppressed
        || result["baselineState"] == "absent"
        || matches!(result["kind"].as_str(), Some("pass" | "notApplicable"))
    {
        return None;
    }
    let place = &result["locations"][0]["physicalLocation"];
    let own = &place["artifactLocation"];
    let artifact = own["index"]
        .as_u64()
        .filter(|_| own["uri"].is_null())
        .map_or(own, |index| &run["artifacts"][index as usize]["location"]);
    let base = artifact["uriBaseId"].as_str().and_then(|name| run["originalUriBaseIds"][name]["uri"].as_str());
    let path = decoded(artifact["uri"].as_str()?);
    // A report that was made on another machine still holds for the same files here.
    let path = base.map(|base| decoded(base).join(&path)).filter(|whole| whole.exists()).unwrap_or(path);

    let tool = &run["tool"];
    let id = Some(&result["ruleId"]).filter(|id| !id.is_null()).unwrap_or(&result["rule"]["id"]);
    let rule = [&tool["driver"]]
        .into_iter()
        .chain(list(&tool["extensions"]))
        .flat_map(|part| list(&part["rules"]))
        .find(|rule| rule["id"] == *id)
        .unwrap_or(&Value::Null);
    let text = result["message"]["text"].as_str().or(id.as_str()).unwrap_or("a warning");
    let related = list(&rule["relationships"]).iter().map(|relation| &relation["target"]);
    let taxon = list(&result["taxa"])
        .iter()
        .chain(related)
        .find(|taxon| taxon["toolComponent"]["name"].as_str().is_none_or(|name| name.eq_ignore_ascii_case("cwe")));
    let cwe = taxon.and_then(|taxon| taxon["id"].as_str()?.trim_start_matches("CWE-").parse().ok());
    let cwe = cwe
        .or_else(|| mentioned(&format!("{} {} {text}", result["properties"], rule["properties"])))
        .or_else(|| weakness::named(&format!("{id} {text}")));
    let flaw = Flaw { lines: vec![place["region"]["startLine"].as_u64()?.try_into().ok()?], cwe };
    let message = format!(
        "{}: {:.400}",
        tool["driver"]["name"].as_str().unwrap_or("the analyzer"),
        text.lines().next().unwrap_or("")
    );
    crate::c::is_c_path(path.as_os_str().as_encoded_bytes()).then_some(Warning { path, flaw, message })
}

fn decoded(uri: &str) -> PathBuf {
    let path =
        ["file://localhost", "file://", "file:"].iter().find_map(|scheme| uri.strip_prefix(scheme)).unwrap_or(uri);
    // On Windows the drive follows a slash.
    let path = path.strip_prefix('/').filter(|rest| rest.as_bytes().get(1) == Some(&b':')).unwrap_or(path);
    percent_encoding::percent_decode_str(path).decode_utf8_lossy().into_owned().into()
}

fn mentioned(text: &str) -> Option<u32> {
    static CWE: LazyLock<Regex> = LazyLock::new(|| Regex::new(r"(?i)cwe-(\d+)").expect("a valid pattern"));
    CWE.captures(text)?[1].parse().ok()
}
