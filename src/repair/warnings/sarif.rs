//! Warnings in SARIF 2.1.0, as each analyzer writes it.

use std::path::PathBuf;
use std::sync::LazyLock;

use anyhow::{Context, Result};
use regex::Regex;
use rustc_hash::FxHashMap;
use serde_json::Value;

use super::{Place, Warning};
use crate::repair::weakness;

fn list(value: &Value) -> &[Value] {
    value.as_array().map_or(&[], Vec::as_slice)
}

pub fn read(text: &str) -> Result<Vec<Warning>> {
    let mut all = Vec::new();
    for document in documents(text)? {
        document["runs"]
            .as_array()
            .context("it has no runs")?
            .iter()
            .for_each(|run| all.extend(Run::new(run).warnings()));
    }
    Ok(all)
}

/// A build's standard error has a document for each file, among other text.
fn documents(text: &str) -> Result<Vec<Value>> {
    static START: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r#"\{\s*"(\$schema|version|runs)"\s*:"#).expect("a valid pattern"));
    let error = match serde_json::from_str(text) {
        Ok(only) => return Ok(vec![only]),
        Err(error) => error,
    };
    let (mut all, mut rest) = (Vec::new(), text);
    while let Some(start) = START.find(rest) {
        let mut stream = serde_json::Deserializer::from_str(&rest[start.start()..]).into_iter();
        all.extend(stream.next().transpose()?);
        rest = &rest[start.start() + stream.byte_offset()..];
    }
    if all.is_empty() { Err(error.into()) } else { Ok(all) }
}

struct Run<'a> {
    run: &'a Value,
    tool: &'a str,
    rules: FxHashMap<&'a str, &'a Value>,
}

impl<'a> Run<'a> {
    fn new(run: &'a Value) -> Self {
        let parts = [&run["tool"]["driver"]].into_iter().chain(list(&run["tool"]["extensions"]));
        let rules = parts.flat_map(|part| list(&part["rules"])).filter_map(|rule| Some((rule["id"].as_str()?, rule)));
        Self { run, tool: run["tool"]["driver"]["name"].as_str().unwrap_or("the analyzer"), rules: rules.collect() }
    }

    fn warnings(&self) -> Vec<Warning> {
        let is_in_force = |one: &Value| one["status"] != "rejected" && one["status"] != "underReview";
        let mut all = Vec::<Warning>::new();
        for result in list(&self.run["results"]) {
            let is_dropped = list(&result["suppressions"]).iter().any(is_in_force)
                || result["baselineState"] == "absent"
                || matches!(result["kind"].as_str(), Some("pass" | "notApplicable" | "informational"));
            // Other analyzers give this level to their mildest warnings.
            let is_note = result["level"] == "note" && (self.lists_fault_last() || self.tool.starts_with("GNU"));
            all.extend(self.warning(result).filter(|_| !is_dropped && !is_note));
        }
        all
    }

    fn lists_fault_last(&self) -> bool {
        ["cppcheck", "clang"].iter().any(|name| self.tool.to_ascii_lowercase().starts_with(name))
    }

    fn warning(&self, result: &Value) -> Option<Warning> {
        let mut own: Vec<_> = list(&result["locations"]).iter().filter_map(|location| self.place(location)).collect();
        let (path, place) = if self.lists_fault_last() { own.pop()? } else { own.drain(..own.len().min(1)).next()? };
        let rule = result["ruleId"].as_str().or(result["rule"]["id"].as_str()).unwrap_or_default();
        let text = result["message"]["text"].as_str().unwrap_or(if rule.is_empty() { "a warning" } else { rule });
        let (cwe, text) = (self.weakness(result, rule, text), text.replace("{{", "{").replace("}}", "}"));
        let trail: Vec<_> = own.into_iter().filter(|other| other.0 == path).map(|other| other.1).collect();
        // cppcheck's steps have no words here, but those of a call that fails start with it.
        let origin = trail.first().copied().filter(|_| rule.contains("OutOfMemory") || rule.contains("OutOfResources"));
        let mut warning = Warning { path, place, tool: self.tool.into(), rule: rule.into(), text, trail, origin, cwe };
        let threads = list(&result["codeFlows"]).iter().flat_map(|flow| list(&flow["threadFlows"]));
        let steps = threads.flat_map(|thread| list(&thread["locations"])).map(|step| &step["location"]);
        for step in steps.chain(list(&result["relatedLocations"])) {
            if let Some((_, place)) = self.place(step).filter(|other| other.0 == warning.path) {
                warning.add_step(place, step["message"]["text"].as_str().unwrap_or_default());
            }
        }
        Some(warning)
    }

    fn place(&self, location: &Value) -> Option<(PathBuf, Place)> {
        let (own, region) =
            (&location["physicalLocation"]["artifactLocation"], &location["physicalLocation"]["region"]);
        let index = own["index"].as_u64().filter(|_| own["uri"].is_null());
        let artifact = index.map_or(own, |index| &self.run["artifacts"][index as usize]["location"]);
        let base = artifact["uriBaseId"].as_str().and_then(|name| self.run["originalUriBaseIds"][name]["uri"].as_str());
        let path = decoded(base.unwrap_or_default()).join(decoded(artifact["uri"].as_str()?));
        let number = |name: &str| region[name].as_u64()?.try_into().ok();
        Some((path, Place { line: number("startLine")?, column: number("startColumn").unwrap_or(0) }))
    }

    fn weakness(&self, result: &Value, id: &str, text: &str) -> Option<u32> {
        static CWE: LazyLock<Regex> = LazyLock::new(|| Regex::new(r"(?i)cwe-(\d+)").expect("a valid pattern"));
        let rule = self.rules.get(id).copied().unwrap_or(&Value::Null);
        let related = list(&rule["relationships"]).iter().map(|relation| &relation["target"]);
        let is_cwe = |taxon: &&Value| {
            taxon["toolComponent"]["name"].as_str().is_none_or(|name| name.eq_ignore_ascii_case("cwe"))
        };
        let taxon = list(&result["taxa"]).iter().chain(related).find(is_cwe);
        taxon
            .and_then(|taxon| taxon["id"].as_str()?.trim_start_matches("CWE-").parse().ok())
            .or_else(|| {
                CWE.captures(&format!("{} {} {text}", result["properties"], rule["properties"]))?[1].parse().ok()
            })
            .or_else(|| weakness::named(&format!("{id} {text}")))
    }
}

fn decoded(uri: &str) -> PathBuf {
    let path =
        ["file://localhost", "file://", "file:"].iter().find_map(|scheme| uri.strip_prefix(scheme)).unwrap_or(uri);
    // On Windows the drive follows a slash.
    let path = path.strip_prefix('/').filter(|rest| rest.as_bytes().get(1) == Some(&b':')).unwrap_or(path);
    percent_encoding::percent_decode_str(path).decode_utf8_lossy().into_owned().into()
}
