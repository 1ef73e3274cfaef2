//! The steps of `action.yml`, run as the runner would run them.

use std::collections::BTreeMap;

use serde_json::Value;

use crate::common::{BINARY, ROOT, Ran, slipped};
use crate::workflow::Job;

/// Runs each shell step whose condition holds, and gives the last one's result. The cache is always empty.
fn run_action(job: &Job, given: &[(&str, &str)]) -> Ran {
    let action: Value = serde_yaml::from_str(include_str!("../../action.yml")).unwrap();
    let mut values: BTreeMap<_, _> = action["inputs"]
        .as_object()
        .unwrap()
        .iter()
        .map(|(name, input)| (format!("inputs.{name}"), input["default"].as_str().unwrap()))
        .collect();
    values.extend(given.iter().map(|(name, value)| (format!("inputs.{name}"), *value)));
    values.insert("inputs.token".into(), crate::stand_in::TOKEN);
    let (mut last, mut needs_build) = (None, false);
    for step in action["runs"]["steps"].as_array().unwrap() {
        let Some(script) = step["run"].as_str().filter(|_| step["if"].is_null() || needs_build) else { continue };
        assert!(!script.contains("${{"), "an expression inside a script can inject commands");
        let mut command = job.step("bash", "pull_request", &job.pull_event());
        for (name, value) in step["env"].as_object().into_iter().flatten() {
            let value =
                value.as_str().unwrap().replace("https://github.com/${{ github.action_repository }}", &job.github.url);
            command.env(name, values.get(value.trim_matches(['$', '{', '}', ' '])).copied().unwrap_or(&value));
        }
        command.envs([("GITHUB_ACTION_PATH", ROOT), ("RUNNER_OS", "Linux"), ("RUNNER_ARCH", "X64")]);
        command.env("PATH", format!("{}/tools:{}", job.origin.home.path().display(), std::env::var("PATH").unwrap()));
        let ran = Ran::of(command.args(["-e", "-o", "pipefail", "-c", script]));
        needs_build |= job.origin.shell("grep -q '^key=bothways-x86_64' ../output").code == 0;
        if last.insert(ran).code != 0 {
            break;
        }
    }
    last.unwrap()
}

fn release(job: &Job, checksum: &str) {
    let path = format!("/releases/download/v{}/bothways-x86_64-unknown-linux-gnu", env!("CARGO_PKG_VERSION"));
    job.github.state().releases =
        vec![(format!("{path}.sha256"), checksum.into()), (path, std::fs::read(BINARY).unwrap())];
}

#[test]
fn the_release_binary_reviews_with_the_inputs() {
    let job = Job::changing(slipped());
    release(&job, &job.origin.shell(&format!("sha256sum {BINARY}")).out);
    run_action(&job, &[("fail-on", "never"), ("sarif", "../a b; $(touch x).sarif")]).exits(0);
    assert_eq!(
        (job.comments().len(), job.origin.read("../output")),
        (1, "findings=1\nblocking=1\ncomments=0\n".into())
    );
    assert!(job.origin.read("../a b; $(touch x).sarif").contains("logical-for-bitwise"));
    run_action(&job, &[]).exits(1);
}

#[test]
fn a_binary_with_the_wrong_checksum_is_not_run() {
    let job = Job::changing(slipped());
    release(&job, &"0".repeat(64));
    assert!(run_action(&job, &[]).exits(2).out.contains("checksum") && job.comments().is_empty());
}

#[test]
fn without_a_release_it_builds_outside_the_pull_requests_folder() {
    let job = Job::changing(slipped());
    // A real build takes minutes, so this `cargo` notes how it was called and installs the binary under test.
    job.origin
        .write("../tools/cargo", format!("#!/bin/sh\necho \"$PWD $*\" > ~/called\ncp {BINARY} ~/bothways/bin/\n"));
    job.origin.shell("chmod +x ../tools/cargo").exits(0);
    run_action(&job, &[]).exits(1);
    let called = job.origin.read("../called");
    assert!(
        called.contains(&format!("--locked --force --path {ROOT}"))
            && !called.contains("checkout")
            && job.comments().len() == 1,
        "{called}"
    );
}
