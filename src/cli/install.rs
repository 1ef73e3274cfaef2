//! `bothways install` and `bothways uninstall`

use anyhow::Result;

use super::say;
use crate::git::Repository;
use crate::git::hook::Hook;

#[derive(clap::Args)]
pub struct Install {
    /// Install even into a hooks folder that is tracked or shared
    #[arg(long)]
    force: bool,
}

impl Install {
    pub fn run(self) -> Result<()> {
        let repository = Repository::current()?;
        let hook = Hook::of(&repository)?;
        if !self.force {
            hook.ensure_private(&repository)?;
        }
        let chained = hook.install(&std::env::current_exe()?)?;
        say(&format!(
            "installed {}{}",
            hook.path.display(),
            if chained { "; the hook that was there runs first" } else { "" }
        ))
    }
}

pub fn uninstall() -> Result<()> {
    let hook = Hook::of(&Repository::current()?)?;
    let done = if hook.uninstall()? { "removed bothways from" } else { "bothways is not installed at" };
    say(&format!("{done} {}", hook.path.display()))
}
