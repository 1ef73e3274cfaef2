//! What HTTP needs before its first request.

use std::time::Duration;

use anyhow::Result;

pub fn runtime() -> Result<tokio::runtime::Runtime> {
    // This fails only if a provider is installed already.
    #[expect(deprecated, reason = "the successor needs a C toolchain that `cargo install` cannot count on")]
    rustls::crypto::ring::default_provider().install_default().ok();
    Ok(tokio::runtime::Builder::new_current_thread().enable_all().build()?)
}

pub fn download(url: &str) -> Result<Vec<u8>> {
    runtime()?.block_on(async {
        let client = reqwest::Client::builder().read_timeout(Duration::from_secs(60)).build()?;
        Ok(client.get(url).send().await?.error_for_status()?.bytes().await?.into())
    })
}
