//! A workflow's job: a depth-1 merge checkout whose base has moved, with the runner's variables.

use std::process::Command;

use serde_json::{Value, json};

use crate::common::{RING, Ran, Repo};
use crate::stand_in::{StandIn, TOKEN, pull};

pub struct Job {
    pub origin: Repo,
    pub github: StandIn,
}

impl Job {
    /// The pull request's branch is checked out in `origin`, ready for commits.
    pub fn from_base(files: &[(&str, &str)]) -> Self {
        let origin = Repo::with(RING);
        files.iter().for_each(|(path, text)| drop(origin.commit(path, text)));
        origin.git("branch change");
        origin.commit("ring.c", format!("/* The base */\n/* has moved. */\n{}", origin.read("ring.c")));
        origin.git("switch -q change");
        Self { github: StandIn::start(&origin), origin }
    }

    pub fn changing(text: impl AsRef<[u8]>) -> Self {
        let job = Self::from_base(&[]);
        job.origin.commit("ring.c", text);
        job
    }

    pub fn checkout(&self) -> Repo {
        self.origin.at("../checkout")
    }

    /// Checks the pull request out afresh, and gives a command the environment of a step.
    pub fn step(&self, program: &str, name: &str, event: &Value) -> Command {
        let url = format!("file://{}", self.origin.path.display());
        let merge = "git switch -q -C merged main && git merge -q -X theirs --no-edit change && git switch -q change";
        self.origin.shell(&format!("{merge} && rm -rf ../checkout ../summary ../output && git clone -q --depth 1 -b merged {url} ../checkout")).exits(0);
        self.origin.write("../event.json", event.to_string());
        let mut command = self.checkout().command(program);
        for (variable, file) in [
            ("GITHUB_EVENT_PATH", "event.json"),
            ("GITHUB_STEP_SUMMARY", "summary"),
            ("GITHUB_OUTPUT", "output"),
            ("RUNNER_TEMP", ""),
        ] {
            command.env(variable, self.origin.home.path().join(file));
        }
        command.envs([("GITHUB_EVENT_NAME", name), ("GITHUB_REPOSITORY", "own/project"), ("GITHUB_TOKEN", TOKEN)]);
        command.env("GITHUB_API_URL", self.github.api()).env("GITHUB_SERVER_URL", &self.github.url);
        command
    }

    pub fn pull_event(&self) -> Value {
        json!({"pull_request": pull(&self.origin)})
    }

    pub fn on(&self, name: &str, event: &Value, arguments: &str) -> Ran {
        let ran = Ran::of(self.step("bothways", name, event).arg("review").args(arguments.split_whitespace()));
        assert!(!ran.out.contains(TOKEN) && !ran.err.contains(TOKEN));
        ran
    }

    pub fn review(&self, arguments: &str) -> Ran {
        self.on("pull_request", &self.pull_event(), arguments)
    }

    pub fn comments(&self) -> Vec<Value> {
        self.github.state().comments.clone()
    }

    pub fn bodies(&self) -> Vec<String> {
        self.github.state().reviews.iter().map(|review| review["body"].as_str().unwrap().into()).collect()
    }
}
