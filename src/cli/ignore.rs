//! `bothways ignore`

use anyhow::{Context, Result, ensure};

use super::say;
use crate::config::{IGNORE_FILE, SIZE_LIMIT, decode, fingerprints};
use crate::detect::{FINGERPRINT_LENGTH, is_fingerprint};
use crate::files::{read_up_to, write_whole};
use crate::git::Repository;

#[derive(clap::Args)]
pub struct Ignore {
    /// As shown under a finding
    #[arg(value_name = "FINGERPRINT", required = true)]
    fingerprints: Vec<String>,
}

impl Ignore {
    pub fn run(self) -> Result<()> {
        let top = Repository::current().ok().and_then(|repository| repository.work_tree().map(ToOwned::to_owned));
        let path = top.unwrap_or_default().join(IGNORE_FILE);
        let old = path
            .exists()
            .then(|| read_up_to(&path, SIZE_LIMIT))
            .transpose()
            .with_context(|| format!("cannot read {IGNORE_FILE}"))?;
        let old = old.unwrap_or(b"# Findings that bothways keeps quiet about: a fingerprint, then any note.\n".into());
        let (mut known, mut text) = (fingerprints(&old), decode(&old).into_owned());
        let line_end = if text.contains('\r') { "\r\n" } else { "\n" };
        if !text.is_empty() && !text.ends_with('\n') {
            text += line_end;
        }
        for fingerprint in self.fingerprints.iter().map(|fingerprint| fingerprint.to_ascii_lowercase()) {
            ensure!(
                is_fingerprint(&fingerprint),
                "{fingerprint:?} is not a fingerprint, which is {FINGERPRINT_LENGTH} hexadecimal digits"
            );
            if known.insert(fingerprint.clone()) {
                text += &(fingerprint + line_end);
            }
        }
        write_whole(&path, text.as_bytes())?;
        say(&format!("added to {IGNORE_FILE}; commit that file to share it"))
    }
}
