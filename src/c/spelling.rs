//! How two names relate by their spelling.

use crate::c;

/// Parts of names that people write for one another.
#[rustfmt::skip]
const OPPOSITES: &[&[&str]] = &[
    &["x", "y", "z"], &["w", "h"], &["width", "height", "depth"], &["left", "right", "top", "bottom"], &["min", "max"],
    &["src", "dst", "dest", "source", "target"], &["in", "out", "input", "output"], &["rx", "tx"], &["read", "write"],
    &["rd", "wr"], &["r", "w"], &["r", "g", "b", "a"], &["red", "green", "blue", "alpha"], &["row", "col", "rows", "cols"],
    &["start", "end", "begin", "stop"], &["first", "last"], &["prev", "next"], &["head", "tail"], &["old", "new"],
    &["lo", "hi", "low", "high"], &["lock", "unlock"], &["get", "set", "put"], &["send", "recv"], &["req", "res", "resp", "rsp"],
    &["local", "remote", "peer"], &["client", "server"], &["enable", "disable"], &["up", "down"], &["uid", "gid"], &["u", "g"],
    &["4", "6"], &["16", "32", "64", "8"], &["le", "be"], &["enc", "dec", "encrypt", "decrypt", "encode", "decode"], &["i", "j", "k"],
    &["open", "close"], &["add", "del", "remove", "sub"], &["true", "false"], &["on", "off"], &["key", "value", "val"], &["s", "d"], &["l", "r"],
    &["from", "to"], &["inc", "dec"], &["push", "pop"], &["ref", "unref"], &["pre", "post"], &["tcp", "udp"], &["audio", "video"],
];

/// The parts of `name` that `other` lacks.
pub fn own_pieces<'a>(name: &'a str, other: &'a str) -> impl Iterator<Item = &'a str> {
    c::pieces(name).filter(move |piece| !c::pieces(other).any(|known| known.eq_ignore_ascii_case(piece)))
}

fn are_listed(a: &[u8], b: &[u8]) -> bool {
    OPPOSITES
        .iter()
        .any(|group| [a, b].iter().all(|part| group.iter().any(|word| word.as_bytes().eq_ignore_ascii_case(part))))
}

pub fn are_opposites(old: &str, new: &str) -> bool {
    let (a, b) = c::difference(old, new);
    are_listed(a, b)
        || own_pieces(old, new)
            .next()
            .zip(own_pieces(new, old).next())
            .is_some_and(|(a, b)| are_listed(a.as_bytes(), b.as_bytes()))
}

/// The opposite parts that are all that two names differ in: `rx_bytes` and `tx_bytes` give `rx` and `tx`.
pub fn renaming<'a>(old: &'a str, new: &'a str) -> Option<(&'a str, &'a str)> {
    let (lost, gained) = c::difference(old, new);
    let start = old.bytes().zip(new.bytes()).take_while(|(a, b)| a == b).count();
    let letters = old.get(start..start + lost.len()).zip(new.get(start..start + gained.len()));
    let mut parts = c::pieces(old).zip(c::pieces(new)).filter(|(a, b)| a != b);
    let whole = parts.next().filter(|_| parts.next().is_none() && c::pieces(old).count() == c::pieces(new).count());
    // In `dx` and `dy` the opposites are less than a part.
    let is_axis = |(a, b): &(&str, &str)| {
        matches!((*a, *b), ("x", "y") | ("y", "x") | ("y", "z") | ("w", "h") | ("h", "w"))
            && (start == 0 || start + 1 == old.len())
            && old.len() <= 3
    };
    whole.filter(|(a, b)| are_listed(a.as_bytes(), b.as_bytes())).or(letters.filter(is_axis))
}

/// The names that differ from `name` in one opposite part, in the same case.
pub fn counterparts(name: &str) -> Vec<String> {
    let mut all = Vec::new();
    for part in c::pieces(name).take(8) {
        let start = part.as_ptr() as usize - name.as_ptr() as usize;
        let groups = OPPOSITES.iter().filter(|group| group.iter().any(|word| word.eq_ignore_ascii_case(part)));
        for word in groups.flat_map(|group| group.iter()).filter(|word| !word.eq_ignore_ascii_case(part)) {
            let capitals =
                if c::is_upper(part) { word.len() } else { usize::from(part.starts_with(char::is_uppercase)) };
            let (head, tail) = word.split_at(capitals);
            all.push(format!("{}{}{tail}{}", &name[..start], head.to_ascii_uppercase(), &name[start + part.len()..]));
        }
    }
    all.sort();
    all.dedup();
    all
}

/// Whether a name is another with one slip of the finger: a letter wrong, lost or added, or two exchanged. Names that
/// differ in a digit or in opposite parts are two names.
pub fn is_misspelling(name: &str, other: &str) -> bool {
    let (a, b) = c::difference(name, other);
    let is_one_slip = match (a, b) {
        ([first, second], [third, fourth]) => first == fourth && second == third,
        _ => a.len().max(b.len()) == 1,
    };
    is_one_slip
        && name.len().max(other.len()) >= 4
        && !a.iter().chain(b).any(u8::is_ascii_digit)
        && renaming(name, other).is_none()
}

/// Every name that `name` is a misspelling of, and those that have two of its parts exchanged.
pub fn misspellings(name: &str) -> Vec<String> {
    let letters = if c::is_upper(name) { 'A'..='Z' } else { 'a'..='z' };
    let mut all = Vec::new();
    for at in (0..=name.len()).filter(|_| name.is_ascii() && name.len() <= 64) {
        let (head, tail) = name.split_at(at);
        let rest = tail.get(1..).unwrap_or_default();
        for letter in letters.clone().chain(['_']) {
            all.extend([format!("{head}{letter}{tail}"), format!("{head}{letter}{rest}")]);
        }
        all.push(format!("{head}{rest}"));
        all.extend(rest.get(..1).map(|second| format!("{head}{second}{}{}", &tail[..1], &rest[1..])));
    }
    all.retain(|other| is_misspelling(name, other));
    let parts: Vec<_> = name.split('_').collect();
    for at in 2..parts.len() {
        let mut turned = parts.clone();
        turned.swap(at - 1, at);
        all.push(turned.join("_"));
    }
    all
}
