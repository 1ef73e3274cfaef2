//! A SHA-256 of a whole safetensors file, kept in the JSON of its own metadata.

use anyhow::{Context, Result, ensure};
use bstr::ByteSlice;
use sha2::{Digest, Sha256};

/// What stands in for the checksum while it is computed.
pub const BLANK: &str = "0000000000000000000000000000000000000000000000000000000000000000";
/// Longer than any vector that starts as zeros. Trained matrices hold no such run.
const ZERO_RUN: usize = 64 << 10;

/// The checksum is JSON within a JSON string, so its quotes are escaped.
fn place(bytes: &[u8]) -> Option<usize> {
    const KEY: &str = r#"\"sha256\":\""#;
    let length = usize::try_from(u64::from_le_bytes(*bytes.first_chunk()?)).ok()?;
    let header = bytes.get(..length.checked_add(8)?)?;
    header.find(KEY).map(|at| at + KEY.len()).filter(|start| start + BLANK.len() <= header.len())
}

fn checksum(bytes: &[u8], place: usize) -> String {
    let hash = Sha256::new_with_prefix(&bytes[..place]).chain_update(BLANK).chain_update(&bytes[place + BLANK.len()..]);
    hash.finalize().iter().map(|byte| format!("{byte:02x}")).collect()
}

/// Fills in a file that was written with [`BLANK`] under the key `sha256`.
pub fn seal(mut bytes: Vec<u8>) -> Result<Vec<u8>> {
    let place = place(&bytes).context("the file has no place for a checksum")?;
    let checksum = checksum(&bytes, place);
    bytes[place..place + BLANK.len()].copy_from_slice(checksum.as_bytes());
    Ok(bytes)
}

/// Whether the file has a checksum. A wrong one is an error.
pub fn verify(bytes: &[u8]) -> Result<bool> {
    let Some(place) = place(bytes) else { return Ok(false) };
    ensure!(bytes[place..].starts_with(checksum(bytes, place).as_bytes()), "it is damaged: its checksum is wrong");
    Ok(true)
}

/// The same for a model. One without a checksum is refused if it has the hole that a broken download leaves.
pub fn verify_model(bytes: &[u8]) -> Result<()> {
    let has_hole = || bytes.as_chunks().0.contains(&[0; ZERO_RUN]);
    ensure!(verify(bytes)? || !has_hole(), "it is damaged: part of it is all zeros");
    Ok(())
}
