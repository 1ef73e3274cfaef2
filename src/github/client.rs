//! GitHub's REST API, with time limits and with retries that never repeat a write.

use std::time::{Duration, SystemTime, UNIX_EPOCH};

use anyhow::{Context, Result, anyhow, bail, ensure};
use octocrab::Octocrab;
use serde_json::Value;

use super::event::Environment;

pub const ATTEMPTS: u32 = 3;
pub const PAGE: usize = 100;
const LONGEST_WAIT: Duration = Duration::from_secs(300);

pub struct Client {
    runtime: tokio::runtime::Runtime,
    octocrab: Octocrab,
    pub environment: Environment,
}

pub struct Answer {
    pub status: u16,
    pub body: Value,
}

impl Answer {
    pub fn error(&self) -> anyhow::Error {
        anyhow!("GitHub answered {}: {:.200}", self.status, self.body["message"].as_str().unwrap_or("no message"))
    }
}

impl Client {
    pub fn new(environment: Environment, timeout: Duration) -> Result<Self> {
        let runtime = crate::web::runtime()?;
        let entered = runtime.enter();
        let mut builder = Octocrab::builder()
            .base_uri(environment.api.trim_end_matches('/'))
            .context("GITHUB_API_URL is not a URL")?;
        if let Some(token) = &environment.token {
            builder = builder.personal_token(token.clone());
        }
        let builder = builder.add_header(http::header::ACCEPT, "application/vnd.github+json".into());
        let octocrab = builder.build_with_reqwest(reqwest::Client::builder().timeout(timeout).build()?)?;
        drop(entered);
        Ok(Self { runtime, octocrab, environment })
    }

    pub fn in_repository(&self, path: &str) -> String {
        format!("/repos/{}/{path}", self.environment.repository)
    }

    /// One request: a POST if it has a body. A rate limit refuses a request whole, so that alone is waited out.
    pub fn send(&self, path: &str, body: Option<&Value>) -> Result<Answer> {
        for _ in 0..=ATTEMPTS {
            let exchange = async {
                let response = if body.is_some() {
                    self.octocrab._post(path, body).await?
                } else {
                    self.octocrab._get(path).await?
                };
                let (status, headers) = (response.status().as_u16(), response.headers().clone());
                Ok::<_, octocrab::Error>((status, headers, self.octocrab.body_to_string(response).await?))
            };
            // Octocrab's own errors print a backtrace.
            let (status, headers, text) = self
                .runtime
                .block_on(exchange)
                .map_err(|error| anyhow!("no answer from GitHub: {}", anyhow!(error).root_cause()))?;
            let number = |name: &str| headers.get(name)?.to_str().ok()?.trim().parse::<u64>().ok();
            let until_reset = || {
                Some(
                    number("x-ratelimit-reset")?
                        .saturating_sub(SystemTime::now().duration_since(UNIX_EPOCH).ok()?.as_secs())
                        + 1,
                )
            };
            let is_spent = number("x-ratelimit-remaining") == Some(0);
            let is_limited = status == 429
                || status == 403 && (is_spent || number("retry-after").is_some() || text.contains("rate limit"));
            if !is_limited {
                return Ok(Answer { status, body: serde_json::from_str(&text).unwrap_or_default() });
            }
            let wait = Duration::from_secs(number("retry-after").or(until_reset().filter(|_| is_spent)).unwrap_or(60));
            ensure!(wait <= LONGEST_WAIT, RateLimited(wait));
            std::thread::sleep(wait);
        }
        bail!(RateLimited(Duration::ZERO))
    }

    pub fn get(&self, path: &str) -> Result<Value> {
        let mut attempt = 0;
        loop {
            attempt += 1;
            let error = match self.send(path, None) {
                Ok(Answer { status: 200, body }) if !body.is_null() => return Ok(body),
                Ok(answer) if answer.status < 500 => return Err(answer.error().context(format!("cannot read {path}"))),
                Ok(answer) => answer.error(),
                Err(error) => error,
            };
            if attempt == ATTEMPTS || error.is::<RateLimited>() {
                return Err(error.context(format!("cannot read {path}")));
            }
            std::thread::sleep(Duration::from_secs(attempt.into()));
        }
    }

    /// Gives `visit` each item of a list, until it returns false or `pages` pages have been read.
    pub fn list(&self, path: &str, pages: usize, mut visit: impl FnMut(&Value) -> bool) -> Result<()> {
        for page in 1..=pages {
            let items = self.get(&format!("{path}?per_page={PAGE}&page={page}"))?;
            let items = items.as_array().with_context(|| format!("{path} is not a list"))?;
            if !items.iter().all(&mut visit) || items.len() < PAGE {
                break;
            }
        }
        Ok(())
    }
}

#[derive(Debug)]
pub struct RateLimited(Duration);

impl std::fmt::Display for RateLimited {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        match self.0.as_secs() {
            0 => write!(f, "GitHub's rate limit did not lift"),
            seconds => write!(f, "GitHub's rate limit lasts another {seconds} seconds"),
        }
    }
}
