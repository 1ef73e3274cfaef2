//! A strict stand-in for GitHub, on loopback, over a real repository.

use std::collections::VecDeque;
use std::io::Write;
use std::sync::{Arc, Mutex};

use serde_json::{Value, json};
use tiny_http::{Header, Request, Response, Server};

use crate::common::Repo;

pub const TOKEN: &str = "ghs_secret0123";
/// Enterprise Server's, so that a client which drops it fails.
const PREFIX: &str = "/api/v3";

/// What to do to the next POST instead of answering it properly.
#[derive(Clone, Copy)]
pub enum Fault {
    Status(u16),
    RetryAfter(u16),
    QuotaSpentFor(u64),
    Hang,
    CreateThen502,
}

#[derive(Default)]
pub struct State {
    pub reviews: Vec<Value>,
    pub comments: Vec<Value>,
    pub faults: VecDeque<Fault>,
    pub is_read_only: bool,
    /// As for a large file.
    pub omits_patches: bool,
    pub posts: usize,
    pub releases: Vec<(String, Vec<u8>)>,
    hanging: Vec<Request>,
}

pub struct StandIn {
    pub url: String,
    state: Arc<Mutex<State>>,
    server: Arc<Server>,
}

impl StandIn {
    /// Pull request 7 of `own/project` asks to merge `origin`'s branch `change` into `main`.
    pub fn start(origin: &Repo) -> Self {
        let (server, state) = (Arc::new(Server::http("127.0.0.1:0").unwrap()), Arc::<Mutex<State>>::default());
        let this =
            Self { url: format!("http://{}", server.server_addr()), state: state.clone(), server: server.clone() };
        let origin = origin.at("");
        std::thread::spawn(move || {
            server.incoming_requests().for_each(|request| serve(&origin, &mut state.lock().unwrap(), request))
        });
        this
    }

    pub fn api(&self) -> String {
        format!("{}{PREFIX}", self.url)
    }

    pub fn state(&self) -> std::sync::MutexGuard<'_, State> {
        self.state.lock().unwrap()
    }
}

impl Drop for StandIn {
    fn drop(&mut self) {
        self.server.unblock();
    }
}

pub fn pull(origin: &Repo) -> Value {
    let side = |branch: &str, owner: &str| json!({"sha": origin.git(&format!("rev-parse {branch}")), "repo": {"full_name": format!("{owner}/project")}});
    json!({"number": 7, "base": side("main", "own"), "head": side("change", "fork")})
}

/// Leaves something for `.ci/contracts.py` to hold against its published schema.
pub fn record(name: &str, value: &Value) {
    let path = format!("{}/{name}.jsonl", env!("CARGO_TARGET_TMPDIR"));
    std::fs::File::options()
        .create(true)
        .append(true)
        .open(path)
        .unwrap()
        .write_all(format!("{value}\n").as_bytes())
        .unwrap();
}

fn serve(origin: &Repo, state: &mut State, mut request: Request) {
    let url = request.url().to_owned();
    if let Some((_, bytes)) = state.releases.iter().find(|(path, _)| *path == url) {
        return request.respond(Response::from_data(bytes.clone())).unwrap();
    }
    let header = |name: &'static str| {
        request.headers().iter().find(|header| header.field.equiv(name)).map(|header| header.value.to_string())
    };
    let is_known = header("authorization") == Some(format!("Bearer {TOKEN}")) && header("user-agent").is_some();
    let body: Value = serde_json::from_reader(request.as_reader()).unwrap_or_default();
    let mut headers = Vec::new();
    let (status, answer) = match (url.strip_prefix(PREFIX), request.method().as_str()) {
        (None, _) => (404, json!({"message": "Not Found"})),
        _ if !is_known => (401, json!({"message": "Bad credentials"})),
        (Some(path), method) => {
            record("requests", &json!({"method": method, "url": path, "body": body}));
            state.posts += usize::from(method == "POST");
            match (method, if method == "POST" { state.faults.pop_front() } else { None }) {
                ("GET", _) => get(origin, state, path),
                (_, None) if state.is_read_only => (403, json!({"message": "Resource not accessible by integration"})),
                (_, None) => create(origin, state, &body),
                (_, Some(Fault::Hang)) => return state.hanging.push(request),
                (_, Some(Fault::Status(status))) => (status, json!({"message": "No"})),
                (_, Some(Fault::CreateThen502)) => (502, create(origin, state, &body).1),
                (_, Some(Fault::RetryAfter(status))) => {
                    headers.push("retry-after: 1".to_owned());
                    (status, json!({}))
                }
                (_, Some(Fault::QuotaSpentFor(seconds))) => {
                    let reset = std::time::UNIX_EPOCH.elapsed().unwrap().as_secs() + seconds;
                    headers.extend(["x-ratelimit-remaining: 0".to_owned(), format!("x-ratelimit-reset: {reset}")]);
                    (403, json!({}))
                }
            }
        }
    };
    let mut response = Response::from_string(answer.to_string()).with_status_code(status);
    headers.iter().for_each(|header| response.add_header(header.parse::<Header>().unwrap()));
    request.respond(response).ok();
}

fn get(origin: &Repo, state: &State, url: &str) -> (u16, Value) {
    let (path, query) = url.split_once('?').unwrap_or((url, ""));
    let number = |key: &str, default: usize| {
        query.split('&').find_map(|pair| pair.strip_prefix(key)?.parse().ok()).unwrap_or(default)
    };
    let size = number("per_page=", 30).min(100);
    let page = |items: &[Value]| {
        (200, items.iter().take(3000).skip((number("page=", 1) - 1) * size).take(size).cloned().collect())
    };
    match path.strip_prefix("/repos/own/project/").unwrap_or_default() {
        "pulls/7" => (200, pull(origin)),
        "pulls/7/files" => page(&files(origin, state)),
        "pulls/7/reviews" => page(&state.reviews),
        "pulls/7/comments" => page(&state.comments),
        other => match other.strip_prefix("compare/") {
            Some(range) => (
                200,
                json!({"merge_base_commit": {"sha": origin.git(&format!("merge-base {}", range.replace("...", " ")))}}),
            ),
            None => (if path == "/user" { 403 } else { 404 }, json!({"message": "Not Found"})),
        },
    }
}

fn files(origin: &Repo, state: &State) -> Vec<Value> {
    let names = origin.git("diff --name-only -z main...change");
    let diff = format!("\n{}", origin.git("diff main...change"));
    let file = |(name, diff): (&str, &str)| match diff.find("\n@@").filter(|_| !state.omits_patches) {
        Some(start) => json!({"filename": name, "patch": diff[start + 1..]}),
        None => json!({"filename": name}),
    };
    names.split('\0').zip(diff.split("\ndiff --git ").skip(1)).map(file).collect()
}

/// Which hunk of a patch shows a line of the new file.
fn hunk_of(patch: &str, wanted: u64) -> Option<usize> {
    let (mut hunk, mut line) = (0, 0);
    for text in patch.split('\n') {
        if let Some(header) = text.strip_prefix("@@ ") {
            (hunk, line) =
                (hunk + 1, header.split(['+', ',', ' ']).skip_while(|part| !part.is_empty()).nth(1)?.parse().ok()?);
        } else if text.starts_with(['+', ' ']) {
            if line == wanted {
                return Some(hunk);
            }
            line += 1;
        }
    }
    None
}

fn create(origin: &Repo, state: &mut State, review: &Value) -> (u16, Value) {
    let (files, comments) = (files(origin, state), review["comments"].as_array().unwrap());
    let fits = |value: &Value| value["body"].as_str().is_some_and(|body| (1..=65_536).contains(&body.chars().count()));
    let is_anchored = |comment: &Value| {
        let patch = files
            .iter()
            .find(|file| file["filename"] == comment["path"])
            .and_then(|file| file["patch"].as_str())
            .unwrap_or_default();
        let (line, start) = (comment["line"].as_u64().unwrap(), comment["start_line"].as_u64());
        comment["side"] == "RIGHT"
            && hunk_of(patch, line).is_some()
            && start.is_none_or(|start| start < line && hunk_of(patch, start) == hunk_of(patch, line))
    };
    if review["commit_id"] != pull(origin)["head"]["sha"]
        || review["event"] != "COMMENT"
        || !fits(review)
        || !comments.iter().all(|c| fits(c) && is_anchored(c))
    {
        return (422, json!({"message": "Unprocessable Entity"}));
    }
    let signed = |value: &Value| {
        let mut value = value.clone();
        value["user"] = json!({"login": "github-actions[bot]", "type": "Bot"});
        value
    };
    state.comments.extend(comments.iter().map(signed));
    state.reviews.push(signed(review));
    (200, json!({"id": state.reviews.len()}))
}
