//! Other people's text in Markdown, where it must not become a mention, a link, HTML or the end of a fence.

use crate::report::printable;

fn backticks(text: &str, least: usize) -> String {
    "`".repeat(text.split(|c| c != '`').map(|run| run.len() + 1).fold(least, usize::max))
}

pub fn code(text: &str) -> String {
    let (text, ticks) = (printable(text), backticks(text, 1));
    let space = if ticks.len() > 1 || text.is_empty() { " " } else { "" };
    format!("{ticks}{space}{text}{space}{ticks}")
}

pub fn fenced(language: &str, text: &str) -> String {
    let ticks = backticks(text, 3);
    format!("{ticks}{language}\n{text}\n{ticks}")
}

/// A finding's message. What it quotes stays code, and so does any word that Markdown could make something of.
pub fn message(text: &str) -> String {
    let is_plain = |word: &str| {
        word.trim_start_matches('(')
            .trim_end_matches([',', ':', ';', '.', ')'])
            .chars()
            .all(|c| c.is_ascii_alphanumeric() || c == '\'')
    };
    let mut result = String::new();
    let mut add = |part: String| {
        // Two code spans that touch would read as one run of backticks.
        if result.ends_with('`') && part.starts_with('`') {
            result.push(' ');
        }
        result += &part;
    };
    for (index, part) in text.split('`').enumerate() {
        if index % 2 == 1 {
            add(code(part));
        } else {
            add(part
                .split(' ')
                .map(|word| if is_plain(word) { word.into() } else { code(word) })
                .collect::<Vec<_>>()
                .join(" "));
        }
    }
    result
}
