//! Bringing in commits that a shallow checkout lacks.

use anyhow::{Context, Result};
use base64::Engine;

use super::{Repository, output};

impl Repository {
    pub fn is_shallow(&self) -> Result<bool> {
        Ok(self.line(["rev-parse", "--is-shallow-repository"])? == "true")
    }

    /// Fetches those of `commits` that are missing from `origin`, without their history.
    ///
    /// The token goes to `server` only, and through the environment, so it is neither stored nor shown by `ps`.
    pub fn bring_in(&self, commits: &[&str], server: &str, token: Option<&str>) -> Result<()> {
        let missing: Vec<_> = commits.iter().copied().filter(|commit| self.resolve(commit).is_err()).collect();
        if missing.is_empty() {
            return Ok(());
        }
        let mut command =
            self.command(["fetch", "--quiet", "--no-tags", "--no-recurse-submodules", "--no-write-fetch-head"]);
        // A depth would make a complete clone shallow.
        if self.is_shallow()? {
            command.arg("--depth=1");
        }
        command.args(["--end-of-options", "origin"]).args(missing).env("GIT_TERMINAL_PROMPT", "0");
        command.env("GIT_HTTP_LOW_SPEED_LIMIT", "1").env("GIT_HTTP_LOW_SPEED_TIME", "120");
        if let Some(token) = token {
            let credentials = base64::engine::general_purpose::STANDARD.encode(format!("x-access-token:{token}"));
            let first = std::env::var("GIT_CONFIG_COUNT").ok().and_then(|count| count.parse().ok()).unwrap_or(0);
            // The empty value drops a header that the checkout stored; two of them are refused.
            for (index, value) in (first..).zip([String::new(), format!("AUTHORIZATION: basic {credentials}")]) {
                command.env(
                    format!("GIT_CONFIG_KEY_{index}"),
                    format!("http.{}/.extraheader", server.trim_end_matches('/')),
                );
                command
                    .env(format!("GIT_CONFIG_VALUE_{index}"), value)
                    .env("GIT_CONFIG_COUNT", (index + 1).to_string());
            }
        }
        output(&mut command, &[]).map(drop).context("cannot fetch the commits to compare")
    }
}
