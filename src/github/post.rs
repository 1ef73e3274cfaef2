//! One review, posted at most once.

use std::ops::Range;

use anyhow::{Context, Result};
use rustc_hash::{FxHashMap, FxHashSet};
use serde_json::{Value, json};

use super::client::{ATTEMPTS, Answer, Client, RateLimited};
use super::comment::{detached, inline, marked, marker};
use super::notes::{Note, Notes};
use crate::report::plural;

/// GitHub takes 65,536 characters.
const BODY_LIMIT: usize = 60_000;
/// The files endpoint lists 3,000 files at most.
const FILE_PAGES: usize = 30;
const COMMENT_PAGES: usize = 100;

pub enum Posted {
    Review(usize),
    NothingNew,
    /// The token may not write.
    Refused,
}

/// For each file, the runs of lines that GitHub's own diff shows on its right side.
type Anchors = FxHashMap<String, Vec<Range<usize>>>;

/// The request that `post` would send, or none if there is nothing new to say.
pub fn draft(client: &Client, notes: &Notes, most: usize) -> Result<Option<Value>> {
    let new = unsaid(client, notes)?;
    (!new.is_empty()).then(|| Ok(compose(notes, &new, &anchors(client, notes, &new)?, most))).transpose()
}

pub fn post(client: &Client, notes: &Notes, most: usize) -> Result<Posted> {
    let new = unsaid(client, notes)?;
    if new.is_empty() {
        return Ok(Posted::NothingNew);
    }
    let mut review = compose(notes, &new, &anchors(client, notes, &new)?, most);
    let mut attempt = 0;
    loop {
        let error = match client.send(&client.in_repository(&format!("pulls/{}/reviews", notes.pull)), Some(&review)) {
            Ok(Answer { status: 200 | 201, .. }) => return Ok(Posted::Review(new.len())),
            Ok(Answer { status: 403, .. }) => return Ok(Posted::Refused),
            // A push since the diff was read can move an anchor, and one bad anchor loses the whole review.
            Ok(Answer { status: 422, .. }) if review["comments"] != json!([]) => {
                review = compose(notes, &new, &Anchors::default(), most);
                continue;
            }
            Ok(answer) if answer.status < 500 => return Err(answer.error()),
            Ok(answer) => answer.error(),
            Err(error) if error.is::<RateLimited>() => return Err(error),
            Err(error) => error,
        };
        // A request that failed or timed out may still have made the review.
        attempt += 1;
        std::thread::sleep(std::time::Duration::from_secs(attempt.into()));
        if unsaid(client, notes).context("cannot tell whether the review was posted")?.len() < new.len() {
            return Ok(Posted::Review(new.len()));
        }
        if attempt == ATTEMPTS {
            return Err(error);
        }
    }
}

/// The notes with a finding that no earlier review has. Resolved and outdated threads are listed like any other.
fn unsaid<'a>(client: &Client, notes: &'a Notes) -> Result<Vec<&'a Note>> {
    let (mut said, mut own_login) = (FxHashSet::default(), None);
    for list in ["reviews", "comments"].into_iter().filter(|_| !notes.notes.is_empty()) {
        client.list(&client.in_repository(&format!("pulls/{}/{list}", notes.pull)), COMMENT_PAGES, |item| {
            let mut fingerprints = marked(item["body"].as_str().unwrap_or_default()).peekable();
            // Anyone can type a mark, so a person's counts only if the token is theirs.
            let mut is_own = || {
                item["user"]["login"]
                    == *own_login
                        .get_or_insert_with(|| client.get("/user").map_or(json!(0), |user| user["login"].clone()))
            };
            if fingerprints.peek().is_some() && (item["user"]["type"] != "User" || is_own()) {
                said.extend(fingerprints.map(str::to_owned));
            }
            true
        })?;
    }
    Ok(notes
        .notes
        .iter()
        .filter(|note| note.findings.iter().any(|finding| !said.contains(&finding.fingerprint)))
        .collect())
}

fn anchors(client: &Client, notes: &Notes, new: &[&Note]) -> Result<Anchors> {
    let mut wanted: FxHashSet<_> = new.iter().map(|note| &*note.path).collect();
    let mut anchors = Anchors::default();
    client.list(&client.in_repository(&format!("pulls/{}/files", notes.pull)), FILE_PAGES, |file| {
        if let Some(path) = file["filename"].as_str().filter(|path| wanted.remove(*path)) {
            anchors.insert(
                path.into(),
                file["patch"].as_str().unwrap_or_default().split('\n').filter_map(right_side).collect(),
            );
        }
        !wanted.is_empty()
    })?;
    Ok(anchors)
}

/// The lines that `@@ -1,2 +3,4 @@` covers in the new file.
fn right_side(line: &str) -> Option<Range<usize>> {
    let side = line.strip_prefix("@@ -")?.split(' ').nth(1)?.strip_prefix('+')?;
    let (start, count) = side.split_once(',').unwrap_or((side, "1"));
    let start: usize = start.parse().ok()?;
    Some(start..start.checked_add(count.parse().ok()?)?)
}

fn comment(note: &Note, anchors: &Anchors) -> Option<Value> {
    let hunks = anchors.get(&note.path)?;
    let holds =
        |&(first, last): &(usize, usize)| hunks.iter().any(|hunk| hunk.contains(&first) && hunk.contains(&last));
    let (patched, marked) = ((note.start_line, note.end_line), note.findings[0].line);
    let (first, last) = [patched, (marked, marked)].into_iter().find(holds)?;
    let mut comment = json!({"path": note.path, "line": last, "side": "RIGHT", "body": inline(note, note.is_suggestion() && (first, last) == patched)});
    if first < last {
        (comment["start_line"], comment["start_side"]) = (first.into(), "RIGHT".into());
    }
    Some(comment)
}

fn compose(notes: &Notes, new: &[&Note], anchors: &Anchors, most: usize) -> Value {
    let (mut comments, mut listed, mut said) = (Vec::new(), String::new(), Vec::new());
    let mut room = BODY_LIMIT;
    for &note in new {
        let comment = comment(note, anchors).filter(|_| comments.len() < most);
        let text = if comment.is_some() { String::new() } else { detached(note) };
        if let Some(left) = room.checked_sub(text.len() + marker([note]).len()) {
            room = left;
            comments.extend(comment);
            listed += &text;
            said.push(note);
        }
    }
    let count = |notes: &[&Note]| notes.iter().map(|note| note.findings.len()).sum::<usize>();
    let mut body = format!("{}bothways found {}.\n", marker(said.iter().copied()), plural(count(new), "likely slip"));
    if !listed.is_empty() {
        body += &format!("\n{} could not be put beside the code:\n{listed}", said.len() - comments.len());
    }
    if said.len() < new.len() {
        body += &format!(
            "\n{} more did not fit in this review; `bothways check --range` shows them all.\n",
            count(new) - count(&said)
        );
    }
    json!({"commit_id": notes.head, "event": "COMMENT", "body": body, "comments": comments})
}
