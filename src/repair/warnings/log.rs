//! Warnings as compilers print them: `a.c:3:5: warning: text [rule]`. Older releases of the analyzers write no SARIF.

use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use regex::{Captures, Regex};

use super::{Place, Warning};
use crate::repair::weakness;

static DIAGNOSTIC: LazyLock<Regex> = LazyLock::new(|| {
    let level = "warning|error|portability|style|performance|note";
    Regex::new(&format!(
        r"^(\S.*?):(\d+):(?:(\d+):)? ({level}):(?:inconclusive:)? (.*?)(?: \[CWE-(\d+)\])?(?: \[([^\] ]+)\])?\s*$"
    ))
    .expect("a valid pattern")
});
static COLOUR: LazyLock<Regex> = LazyLock::new(|| Regex::new(r"\x1b\[[\d;]*[mK]").expect("a valid pattern"));

/// What make prints when it starts in another folder, and a line of code or a step in one of GCC's paths.
static FOLDER: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"^\S*(?:make|ninja)\S*: (Entering|Leaving) directory [`'‘](.*)['’]").expect("a valid pattern")
});
static PATH: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"^[ |]*(?:(\d+) \||\|.*\(\d+\) )").expect("a valid pattern"));

pub fn read(text: &str) -> Vec<Warning> {
    let (mut all, mut folders, mut shown) = (Vec::<Warning>::new(), Vec::<PathBuf>::new(), 0);
    let (text, is_gcc) = (COLOUR.replace_all(text, ""), text.contains(" In function "));
    for line in text.split(['\n', '\r']) {
        if let Some(found) = FOLDER.captures(line) {
            if &found[1] == "Entering" { folders.push(found[2].into()) } else { drop(folders.pop()) }
        } else if let Some(found) = PATH.captures(line) {
            match found.get(1) {
                Some(number) => shown = number.as_str().parse().unwrap_or(0),
                None => {
                    all.last_mut().into_iter().for_each(|last| last.add_step(Place { line: shown, column: 0 }, line))
                }
            }
        } else if let Some(found) = DIAGNOSTIC.captures(line) {
            let mut warning = warning(&found, is_gcc);
            warning.path = folders.last().map_or(Path::new(""), |last| last).join(&warning.path);
            match all.last_mut() {
                Some(last) if &found[4] == "note" && last.path == warning.path => {
                    last.add_step(warning.place, &warning.text)
                }
                _ => all.extend((&found[4] != "note").then_some(warning)),
            }
        }
    }
    all
}

fn warning(found: &Captures, is_gcc: bool) -> Warning {
    let number = |group: usize| found.get(group).and_then(|own| own.as_str().parse().ok()).unwrap_or(0);
    let (text, rule) = (found[5].to_owned(), found.get(7).map_or("", |rule| rule.as_str()));
    let rule = rule.replace("-Werror=", "-W").replace("-Werror,", "");
    let cwe = found.get(6).and_then(|cwe| cwe.as_str().parse().ok()).or(weakness::named(&format!("{rule} {text}")));
    let tool = match rule.chars().next() {
        None | Some('-') if is_gcc => "gcc",
        None | Some('-') => "the compiler",
        _ if rule.contains(['.', '-']) => "clang",
        _ => "cppcheck",
    };
    let place = Place { line: number(2), column: number(3) };
    Warning { path: found[1].into(), place, tool: tool.into(), rule, text, cwe, ..Warning::default() }
}
