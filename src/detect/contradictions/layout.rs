//! Indentation that says one thing while the code does another.

use super::Certainty::{Certain, Likely};
use super::{Kind, Suspicion, one};
use crate::c::{Edit, Source};

/// Whether `inner` is indented further than `outer`, whatever the width of a tab.
fn is_deeper(inner: &[u8], outer: &[u8]) -> bool {
    inner.len() > outer.len() && inner.starts_with(outer)
}

/// The indentation of a statement that starts its line, or follows `else` or `} else` there.
fn indentation<'a>(source: &'a Source, at: usize) -> Option<&'a [u8]> {
    let mut firsts = (at - 2..=at).rev().take_while(|&i| i == at || matches!(source.word(i), "else" | "}"));
    firsts.find_map(|first| source.indentation(first))
}

/// `if (failed);`
pub fn empty_body(source: &Source, at: usize) -> Option<Suspicion> {
    let semicolon = source.mate(at + 1)? + 1;
    let next = semicolon + 1;
    if source.word(semicolon) != ";"
        || source.line(semicolon) != source.line(semicolon - 1)
        || matches!(source.word(next), "else" | "}")
        || source.in_directive(next)
    {
        return None;
    }
    let ends_do = source.word(at) == "while"
        && matches!(source.word(at - 1), "}" | ";")
        && (source.word(at - 1) == ";" && source.word(source.statement(at - 1).start) == "do"
            || source.mate(at - 1).is_some_and(|open| source.word(open - 1) == "do"));
    let is_indented =
        source.indentation(next).zip(indentation(source, at)).is_some_and(|(inner, outer)| is_deeper(inner, outer));
    let has_block =
        source.word(next) == "{" && (source.word(at) == "if" || source.line(next) <= source.line(semicolon) + 1);
    // A loop may do all its work in its header.
    let body = source.whole_statement(next)?;
    let returns_after = source.word(body.end) == "}" || source.indentation(body.end) == indentation(source, at);
    (!ends_do && (has_block || is_indented && returns_after)).then(|| {
        let reason = format!(
            "this `;` is the whole body of the `{}`, so line {} is not inside it",
            source.word(at),
            source.line(next)
        );
        Suspicion::new(
            Kind::MisleadingLayout,
            if source.word(at) == "if" { Certain } else { Likely },
            one(semicolon),
            reason,
        )
        .replace(source, "")
    })
}

/// Two statements indented under an `if` that has no braces.
pub fn false_indentation(source: &Source, at: usize) -> Option<Suspicion> {
    let close = source.mate(at + 1)?;
    let (outer, inner) = (indentation(source, at)?, source.indentation(close + 1)?);
    let body = source
        .whole_statement(close + 1)
        .filter(|_| !matches!(source.word(close + 1), "{" | ";" | "if" | "for" | "while" | "do" | "switch"))?;
    let is_indented = |at: usize| {
        source.indentation(at) == Some(inner) && !matches!(source.word(at), "}" | "else" | "case" | "default")
    };
    if !is_deeper(inner, outer)
        || source.word(body.end - 1) != ";"
        || !is_indented(body.end)
        || source.line(body.end) > source.line(body.end - 1) + 1
    {
        return None;
    }
    let mut end = body.end;
    for _ in 0..4 {
        if is_indented(end) {
            end = source.whole_statement(end)?.end;
        }
    }
    let returns = source.word(end) == "}" || source.indentation(end) == Some(outer);
    // After a jump, braces would make the second statement dead: it is only the indentation that is off.
    let jumps = matches!(source.word(body.start), "return" | "goto" | "break" | "continue");
    let is_last_return = source.word(body.end) == "return" && source.function_at(at)?.tokens.end == end + 1;
    (returns && !jumps && !is_last_return && !source.in_directive(at - 1)).then(|| {
        let last_line = source.line_span(source.line(end - 1));
        let stop = last_line.end - usize::from(source.line_end(end - 1).len() == 2);
        let has_open_comment = source.has_comment(stop..stop + 1) || source.span(end).start < stop;
        let span = source.span(close).end..if has_open_comment { source.span(end - 1).end } else { stop };
        let text = [b" {", &source.bytes[span.clone()], source.line_end(at).as_bytes(), outer, b"}"].concat();
        let reason = format!(
            "this is indented as part of the `{}` at line {}, but always runs",
            source.word(at),
            source.line(at)
        );
        let certainty = if matches!(source.word(body.end), "return" | "goto") { Certain } else { Likely };
        Suspicion::new(Kind::MisleadingLayout, certainty, one(body.end), reason).repair(Edit { span, text })
    })
}
