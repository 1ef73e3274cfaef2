//! Real git repositories, and the binary run inside them.

use std::ffi::OsStr;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use serde_json::Value;

pub const BINARY: &str = env!("CARGO_BIN_EXE_bothways");
pub const ROOT: &str = env!("CARGO_MANIFEST_DIR");
/// Correct code, in which nothing is found.
pub const RING: &str = include_str!("../fixtures/ring.c");
pub const SLIP_LINE: u64 = 60;

/// [`RING`] with `from` replaced, once.
pub fn ring_with(from: &str, to: &str) -> String {
    assert!(RING.contains(from), "the fixture has no {from:?}");
    RING.replacen(from, to, 1)
}

/// [`RING`] with a slip that blocks, on [`SLIP_LINE`].
pub fn slipped() -> String {
    ring_with("flags & MODE_READ", "flags && MODE_READ")
}

/// A fixture in which `«wrong¦right»` marks each fault, with one of them made, or with none.
pub fn with_fault(fixture: &str, wanted: Option<usize>) -> String {
    let side = |(index, part): (usize, &str)| {
        part.split_once('¦')
            .map_or(part, |(wrong, right)| if Some(index / 2) == wanted { wrong } else { right })
            .to_owned()
    };
    fixture.split(['«', '»']).enumerate().map(side).collect()
}

pub fn seeded(cases: u32) -> proptest::test_runner::Config {
    let rng_seed = proptest::test_runner::RngSeed::Fixed(7);
    proptest::test_runner::Config { cases, rng_seed, failure_persistence: None, ..Default::default() }
}

#[derive(Debug)]
pub struct Ran {
    pub code: i32,
    pub out: String,
    pub err: String,
}

impl Ran {
    pub fn of(command: &mut Command) -> Self {
        let output = command.stdin(Stdio::null()).output().unwrap();
        let [out, err] = [&output.stdout, &output.stderr].map(|bytes| String::from_utf8_lossy(bytes).into_owned());
        Self { code: output.status.code().unwrap_or(-1), out, err }
    }

    #[track_caller]
    pub fn exits(self, code: i32) -> Self {
        assert_eq!(self.code, code, "{}{}", self.out, self.err);
        self
    }

    /// Exit 2, and one line that names the cause.
    #[track_caller]
    pub fn refuses(self, cause: &str) {
        let ran = self.exits(2);
        assert!(
            ran.err.lines().count() == 1 && ran.err.contains(cause),
            "expected one line about {cause:?}: {}",
            ran.err
        );
    }

    #[track_caller]
    pub fn json(&self) -> Value {
        serde_json::from_str(&self.out).unwrap_or_else(|_| panic!("not JSON: {}{}", self.out, self.err))
    }
}

/// A folder with a home of its own, so that the developer's git settings play no part.
pub struct Repo {
    pub home: std::sync::Arc<tempfile::TempDir>,
    pub path: PathBuf,
}

impl Repo {
    pub fn plain() -> Self {
        let home = tempfile::tempdir().unwrap();
        let path = home.path().canonicalize().unwrap().join("project");
        fs::create_dir(&path).unwrap();
        let settings = "[user]\nname = T\nemail = t@example.com\n[init]\ndefaultBranch = main\n[uploadpack]\nallowAnySHA1InWant = true\nallowFilter = true\n[protocol \"file\"]\nallow = always\n";
        fs::write(home.path().join(".gitconfig"), settings).unwrap();
        Self { home: home.into(), path }
    }

    pub fn empty() -> Self {
        let repo = Self::plain();
        repo.git("init -q");
        repo
    }

    /// With `ring.c` committed.
    pub fn with(text: impl AsRef<[u8]>) -> Self {
        let repo = Self::empty();
        repo.commit("ring.c", text);
        repo
    }

    /// With the slip staged over correct code.
    pub fn with_slip() -> Self {
        let repo = Self::with(RING);
        repo.stage("ring.c", slipped());
        repo
    }

    pub fn at(&self, path: &str) -> Self {
        Self { home: self.home.clone(), path: self.path.join(path) }
    }

    pub fn command(&self, program: impl AsRef<OsStr>) -> Command {
        let mut command = Command::new(program);
        let path = format!("{}:{}", Path::new(BINARY).parent().unwrap().display(), std::env::var("PATH").unwrap());
        command.current_dir(&self.path).env_clear().env("PATH", path).env("HOME", self.home.path());
        command.env("GIT_CONFIG_NOSYSTEM", "1").env("GIT_CEILING_DIRECTORIES", self.home.path());
        command
    }

    pub fn shell(&self, script: &str) -> Ran {
        Ran::of(self.command("sh").args(["-c", script]))
    }

    #[track_caller]
    pub fn git(&self, arguments: &str) -> String {
        self.shell(&format!("git {arguments}")).exits(0).out.trim_end().into()
    }

    pub fn run(&self, arguments: &str) -> Ran {
        self.shell(&format!("exec bothways {arguments}"))
    }

    pub fn write(&self, path: impl AsRef<Path>, bytes: impl AsRef<[u8]>) {
        let path = self.path.join(path);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, bytes).unwrap();
    }

    pub fn read(&self, path: &str) -> String {
        fs::read_to_string(self.path.join(path)).unwrap()
    }

    pub fn stage(&self, path: impl AsRef<Path>, bytes: impl AsRef<[u8]>) {
        self.write(&path, bytes);
        Ran::of(self.command("git").args(["add", "--"]).arg(path.as_ref())).exits(0);
    }

    pub fn commit(&self, path: &str, bytes: impl AsRef<[u8]>) -> String {
        self.stage(path, bytes);
        self.git("commit -q --no-verify -m change");
        self.git("rev-parse HEAD")
    }

    #[track_caller]
    pub fn findings(&self, arguments: &str) -> Vec<Value> {
        let ran = self.run(&format!("check --format json --fail-on never {arguments}")).exits(0);
        ran.json()["findings"].as_array().unwrap().clone()
    }

    /// The lines that have findings.
    #[track_caller]
    pub fn lines(&self, arguments: &str) -> Vec<u64> {
        self.findings(arguments).iter().map(|finding| finding["line"].as_u64().unwrap()).collect()
    }
}
