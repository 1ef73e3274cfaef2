//! Writing new tokens into a file in the style of the code around them.

use bstr::ByteSlice;

use super::edit::Edit;
use super::lexer::Kind;
use super::source::Source;
use super::splice::Splice;
use super::syntax::{is_type_keyword, precedence};
use super::words::KEYWORDS;

/// How many examples of a habit are counted on each side.
const EXAMPLES: usize = 12;

struct Style {
    /// One level of indentation.
    unit: Vec<u8>,
    line_end: &'static str,
    /// What stands between the indentation of an `if` and a brace on the next line. None if braces stay on its line.
    brace_indent: Option<Vec<u8>>,
    is_body_inline: bool,
    is_else_inline: bool,
    after_keyword: bool,
    after_callee: bool,
    inside_parentheses: bool,
    after_comma: bool,
    around_operator: bool,
}

impl Style {
    fn near(source: &Source, at: usize) -> Self {
        let near = |word: &str| {
            let all = source.places(word);
            let first = all.partition_point(|&other| (other as usize) < at).saturating_sub(EXAMPLES);
            let mut near: Vec<_> = all[first..].iter().take(2 * EXAMPLES).map(|&other| other as usize).collect();
            near.retain(|&other| !source.in_directive(other));
            near.sort_by_key(|other| other.abs_diff(at));
            near.into_iter()
        };
        // The nearest examples count most.
        let vote = |votes: &mut dyn Iterator<Item = bool>, default: bool| {
            let sum: f32 = votes.zip(3..).map(|(vote, rank)| if vote { 1.0 } else { -1.0 } / rank as f32).sum();
            if sum == 0.0 { default } else { sum > 0.0 }
        };
        let is_spaced = |at: usize| source.span(at).end < source.span(at + 1).start;
        let is_joined = |at: usize| source.line(at) == source.line(at + 1);
        let heads = || near("if").filter_map(|head| Some((head, source.mate(head + 1).filter(|&close| close > head)?)));
        let bodies = |is_braced: bool| heads().filter(move |(_, close)| (source.word(close + 1) == "{") == is_braced);
        let deeper =
            |inner: usize, outer: usize| source.indentation(inner)?.strip_prefix(source.line_indentation(outer));
        let blocks = near("{").filter(|&open| !matches!(source.word(open + 1), "}" | "case"));
        let units: Vec<_> =
            blocks.filter_map(|open| deeper(open + 1, open)).filter(|unit| !unit.is_empty()).take(7).collect();
        let unit = units.iter().copied().rev().max_by_key(|unit| units.iter().filter(|other| *other == unit).count());
        let is_brace_inline = vote(&mut bodies(true).map(|(_, close)| is_joined(close)), true);
        let brace = bodies(true).find_map(|(head, close)| deeper(close + 1, head));
        Self {
            unit: unit.unwrap_or(b"    ").into(),
            line_end: source.line_end(at),
            brace_indent: (!is_brace_inline).then(|| brace.unwrap_or_default().into()),
            is_body_inline: vote(&mut bodies(false).map(|(_, close)| is_joined(close)), false),
            is_else_inline: vote(
                &mut near("else").filter(|at| source.word(at - 1) == "}").map(|at| is_joined(at - 1)),
                is_brace_inline,
            ),
            after_keyword: vote(&mut near("if").map(is_spaced), true),
            after_callee: vote(&mut near("(").filter(|at| source.is_name(at - 1)).map(|at| is_spaced(at - 1)), false),
            inside_parentheses: vote(
                &mut near("(").filter(|&at| is_joined(at) && source.word(at + 1) != ")").map(is_spaced),
                false,
            ),
            after_comma: vote(&mut near(",").map(is_spaced), true),
            around_operator: vote(&mut near("=").map(is_spaced), true),
        }
    }
}

/// Follows the patched code token by token, to know what belongs before each.
struct Writer<'a> {
    style: Style,
    words: Vec<&'a str>,
    /// The indentation of the head of each open block, innermost last, and of the statement being written.
    blocks: Vec<Vec<u8>>,
    indent: Vec<u8>,
    /// The indentation to go back to after a body without braces.
    resume: Option<Vec<u8>>,
    /// The word before each open parenthesis.
    parentheses: Vec<&'a str>,
    ends_head: bool,
    /// Where among the words the latest cast ends.
    last_cast: usize,
}

fn is_word(word: &str) -> bool {
    word.starts_with(|c: char| c.is_alphanumeric() || "_\"'$".contains(c))
}

/// Whether two words with nothing between them would be read as others.
fn would_join(first: &str, second: &str) -> bool {
    let is_code = |word: &str| !matches!(word, "" | "\n");
    is_code(first)
        && is_code(second)
        && (first == "." && second == "."
            || super::lex([first, second].concat().as_bytes())
                .next()
                .is_some_and(|lexeme| lexeme.span.end > first.len()))
}

impl<'a> Writer<'a> {
    fn back(&self, count: usize) -> &'a str {
        self.words.len().checked_sub(count).map_or("", |index| self.words[index])
    }

    fn ends_operand(&self, count: usize) -> bool {
        let word = self.back(count);
        is_word(word) && !KEYWORDS.contains(&word)
            || word == "]"
            || word == ")" && self.last_cast + count != self.words.len()
    }

    /// Whether the `*` that is `count` words back makes a pointer type.
    fn is_declarator(&self, count: usize) -> bool {
        let base = self.back(count + 1);
        is_type_keyword(base)
            || base.ends_with("_t")
            || matches!(self.back(count + 2), "struct" | "const" | ";" | "{" | "}") && is_word(base)
    }

    fn is_spaced(&self, word: &str) -> bool {
        let (last, style) = (self.back(1), &self.style);
        let is_unary = matches!(last, "!" | "~")
            || matches!(last, "*" | "&" | "-" | "+" | "++" | "--")
                && (!self.ends_operand(2) || last == "*" && self.is_declarator(1));
        match (last, word) {
            ("(", ")") | (_, ";" | "," | "[" | "]" | "->") | ("[" | "." | "->", _) => false,
            (",", _) => style.after_comma,
            ("(", _) | (_, ")") => style.inside_parentheses,
            (_, "." | "++" | "--") if self.ends_operand(1) => false,
            ("if" | "for" | "while" | "switch", "(") => style.after_keyword,
            (_, "(") if last == "sizeof" || is_word(last) && self.ends_operand(1) => style.after_callee,
            _ if is_unary => last == word && last != "*" && last != "!",
            (")", _) if !self.ends_head && (!self.ends_operand(1) || word == "(") => false,
            _ if is_word(last) && is_word(word) || KEYWORDS.contains(&last) || self.ends_head || last == ";" => true,
            _ => style.around_operator || precedence(last).is_some() && precedence(word).is_some(),
        }
    }

    /// Moves past a word. Returns the indentation of the line that it should start, or else the blank before it.
    fn advance(&mut self, word: &'a str) -> Result<Vec<u8>, &'static str> {
        let (last, unit) = (self.back(1), self.style.unit.clone());
        let is_body = self.ends_head || matches!(last, "else" | "do") && word != "if";
        let is_in_code = self.parentheses.is_empty();
        let is_finished = is_in_code && matches!(last, ";" | "}") && !matches!(word, ";" | "," | ")");
        if is_finished && let Some(outer) = self.resume.take() {
            self.indent = outer;
        }
        let brace_indent = self.style.brace_indent.clone();
        let mut is_broken = match word {
            "{" if is_body => brace_indent.is_some(),
            _ if is_body && word != ";" => !self.style.is_body_inline,
            "else" if last == "}" => !self.style.is_else_inline,
            _ => {
                is_finished
                    || last == "\n"
                    || last == "{" && self.back(2) != "=" && is_in_code
                    || last == ":" && matches!(self.back(3), ";" | "{" | "}" | "case")
            }
        };
        let mut line = self.indent.clone();
        match word {
            "{" => {
                self.blocks.push(self.resume.take().unwrap_or(line.clone()));
                line.extend(brace_indent.iter().flatten().filter(|_| is_body));
                self.indent = [&line[..], &unit].concat();
            }
            "}" => {
                self.indent = self.blocks.pop().unwrap_or_default();
                line = [&self.indent[..], &brace_indent.unwrap_or_default()].concat();
            }
            _ if word.starts_with('#') && word.len() > 2 => (is_broken, line) = (true, Vec::new()),
            _ if is_body && word != ";" => {
                self.resume.get_or_insert(line.clone());
                line.extend(&unit);
                self.indent = line.clone();
            }
            _ => {}
        }
        let blank = if word != "\n" && self.is_spaced(word) { " " } else { "" };
        let opener = (word == ")").then(|| self.parentheses.pop()).flatten();
        self.ends_head = matches!(opener, Some("if" | "for" | "while" | "switch"));
        if opener.is_some_and(|opener| !is_word(opener) || opener == "return")
            && (last == "*" || is_type_keyword(last) || last.ends_with("_t"))
        {
            self.last_cast = self.words.len();
        }
        self.parentheses.extend((word == "(").then_some(last));
        self.words.push(word);
        if is_broken && word != "\n" { Ok(line) } else { Err(blank) }
    }

    fn gap(&self, wanted: &Result<Vec<u8>, &str>) -> Vec<u8> {
        wanted
            .as_ref()
            .map_or_else(|blank| blank.as_bytes().into(), |indent| [self.style.line_end.as_bytes(), indent].concat())
    }
}

impl Source<'_> {
    pub fn line_indentation(&self, at: usize) -> &[u8] {
        let line = &self.bytes[self.line_span(self.line(at))];
        &line[..line.iter().take_while(|&&byte| byte == b' ' || byte == b'\t').count()]
    }

    /// The first token of what a brace is the body of.
    fn head_of(&self, brace: usize) -> usize {
        self.mate(brace - 1).filter(|_| self.word(brace - 1) == ")").map_or(brace - 1, |open| open - 1).max(super::PAD)
    }
}

impl Edit {
    /// Some splices, in order, as one edit. What they leave stays as it is written, but for its indentation.
    pub fn of(source: &Source, splices: &[Splice]) -> Option<Self> {
        let join = |touching: &[Splice]| Splice {
            at: touching[0].at.start..touching[touching.len() - 1].at.end,
            words: touching.iter().flat_map(|splice| splice.words.clone()).collect(),
        };
        let splices: &Vec<_> = &splices
            .chunk_by(|a, b| a.at.end == b.at.start)
            .map(join)
            .filter(|splice| splice.at.len() + splice.words.len() > 0)
            .collect();
        let (first, last) = (splices.first()?.at.start, splices.last()?.at.end);
        // The writer starts with the statement, or with the one before it for the indentation at the end of a block.
        let start =
            source.statement(first - usize::from(source.word(first - 1) != "{" && first > super::PAD)).start.min(first);
        let start = source.enclosing(start).last().map_or(start, |open| open - 1);
        let (style, parent) = (Style::near(source, first), source.parent(start));
        let own = (start..).take(64).find(|&at| {
            source.word(at) == "}"
                || !matches!(source.word(at), "case" | "default")
                    && source.word(at + 1) != ":"
                    && source.word(at) != ":"
                    && !source.in_directive(at)
        });
        let own =
            own.filter(|&at| source.kind(at) != Kind::Edge && source.word(at) != "}" && source.word(start - 1) != "}");
        let outer = |open: usize| source.line_indentation(source.head_of(open)).to_vec();
        let indent = match (own, source.mate(start - 1).filter(|_| source.word(start - 1) == "}")) {
            (Some(own), _) => source.line_indentation(own).into(),
            (_, Some(open)) => outer(open),
            _ if parent != 0 => [source.line_indentation(parent), &style.unit].concat(),
            _ => Vec::new(),
        };
        let mut blocks: Vec<_> = source.parents(start).take(8).map(outer).collect();
        blocks.reverse();
        let words = source.words(start - 3..start);
        let mut writer = Writer {
            style,
            words,
            blocks,
            indent,
            resume: None,
            parentheses: Vec::new(),
            ends_head: false,
            last_cast: 0,
        };
        (start..first).for_each(|at| _ = writer.advance(source.word(at)));

        let gap = |at: usize| &source.bytes[source.span(at - 1).end..source.span(at).start];
        let (mut text, mut done, mut shift) = (Vec::new(), first, Vec::new());
        for Splice { at, words } in splices {
            for kept in done + 1..at.start {
                _ = writer.advance(source.word(kept));
                text.extend(gap(kept).replace("\n", [b"\n", &shift[..]].concat()));
                text.extend(&source.bytes[source.span(kept)]);
            }
            let mut wanted: Vec<_> = words.iter().map(|word| writer.advance(word)).collect();
            wanted.push(writer.advance(source.word(at.end)));
            let mut gaps: Vec<_> = wanted.iter().map(|wanted| writer.gap(wanted)).collect();
            // Code that the patch has put in a new block moves with its first line.
            let moved = wanted[words.len()]
                .as_ref()
                .ok()
                .zip(source.indentation(at.end))
                .filter(|_| writer.resume.is_some() || words.last().is_some_and(|word| word == "{"));
            shift = moved.and_then(|(new, old)| new.strip_prefix(old)).unwrap_or_default().into();
            let after = gap(at.end).replace("\n", [b"\n", &shift[..]].concat());
            keep_gaps(source, at, words, (gap(at.start), &after), &wanted, &mut gaps);
            let run: Vec<_> = [source.word(at.start - 1)]
                .into_iter()
                .chain(words.iter().map(String::as_str))
                .chain([source.word(at.end)])
                .collect();
            for ((gap, word), pair) in gaps.iter().zip(words.iter().map(String::as_str).chain([""])).zip(run.windows(2))
            {
                text.extend(
                    (gap.is_empty() && would_join(pair[0], pair[1]) || pair[0] == "/" && gap.starts_with(b"/"))
                        .then_some(b' '),
                );
                text.extend(gap);
                // A word from the file keeps its bytes, whatever their encoding.
                let seen = source.spellings().position(|(spelling, _)| spelling == word).filter(|_| !word.is_ascii());
                text.extend(seen.map_or(word.trim_start_matches('\n').as_bytes(), |symbol| {
                    &source.bytes[source.span(source.occurrences(symbol as u32)[0] as usize)]
                }));
            }
            done = at.end;
            text.extend(if at.end < last { &source.bytes[source.span(at.end)] } else { &[] });
        }
        Some(Self { span: source.span(first - 1).end..source.span(last).start, text }.trimmed(source.bytes))
    }

    /// Without what it leaves as it was at either end, as far as that is whole blanks and line ends.
    fn trimmed(self, bytes: &[u8]) -> Self {
        let old = &bytes[self.span.clone()];
        let mut start = old.iter().zip(&self.text).take_while(|(a, b)| a == b).count();
        start = old[..start]
            .iter()
            .rposition(|byte| byte.is_ascii_whitespace() && *byte != b'\r')
            .map_or(0, |last| last + 1);
        let same = old[start..]
            .iter()
            .rev()
            .zip(self.text[start..].iter().rev())
            .take_while(|(a, b)| a == b && a.is_ascii_whitespace());
        let end = same.count();
        let end =
            end - usize::from(end > 0 && old[old.len() - end] == b'\n' && old[..old.len() - end].ends_with(b"\r"));
        Self {
            span: self.span.start + start..self.span.end - end,
            text: self.text[start..self.text.len() - end].into(),
        }
    }
}

/// Puts the file's own gaps, with their comments and blank lines, back at the ends of a splice.
fn keep_gaps(
    source: &Source,
    at: &super::Tokens,
    words: &[String],
    (before, after): (&[u8], &[u8]),
    wanted: &[Result<Vec<u8>, &str>],
    gaps: &mut [Vec<u8>],
) {
    let last = words.len();
    let line_end = |gap: &[u8]| {
        gap.find_byteset(b"\r\n").filter(|&end| !gap[..end].contains_str("/*") || gap[..end].contains_str("*/"))
    };
    let is_kept = |gap: &[u8], wanted: &Result<_, _>| !gap.trim().is_empty() || gap.contains(&b'\n') && wanted.is_ok();
    let indented = |gap: &[u8], new: &[u8]| match (gap.rfind_byte(b'\n'), new.rfind_byte(b'\n')) {
        (Some(old), Some(start)) if gap[old..].trim().is_empty() => [&gap[..old], &new[start..]].concat(),
        _ => gap.into(),
    };
    match (at.is_empty(), words.is_empty()) {
        (true, _)
            if wanted[0].is_ok()
                && wanted[last].is_ok()
                && let Some(end) = line_end(after) =>
        {
            // New statements go right after the last one, unless they belong to what follows.
            let leads = matches!(source.word(at.end), "return" | "goto" | "break" | "continue")
                || matches!(&*words[last - 1], "{" | ")");
            if leads && words[0] != "{" {
                gaps[0] = indented(before, &gaps[0]);
            } else {
                (gaps[0], gaps[last]) = ([&before[..end], &gaps[0]].concat(), after[end..].into());
            }
        }
        (true, _) if wanted[0].is_ok() && wanted[last].is_err() && !before.is_empty() => gaps[0] = before.into(),
        (true, _) if after.contains(&b'\n') || !after.trim().is_empty() => gaps[last] = after.into(),
        (true, _) => {}
        (_, true) => {
            // Whole lines go with their line end.
            let whole = before
                .rfind_byte(b'\n')
                .zip(after.find_byte(b'\n'))
                .filter(|(start, _)| before[*start..].trim().is_empty());
            match whole {
                Some((start, end)) => gaps[0] = [&before[..start], &after[end..]].concat(),
                None if before.contains(&b'\n') || !before.trim().is_empty() => {
                    gaps[0] = [before, after.trim_start()].concat()
                }
                None if is_kept(after, &wanted[0]) => gaps[0] = after.into(),
                None => {}
            }
        }
        _ => {
            let is_like = |old: usize, new: &str| {
                is_word(source.word(old)) == is_word(new)
                    && (is_word(new) || precedence(new).is_some() && source.is_binary(old))
            };
            if is_kept(before, &wanted[0]) || is_like(at.start, &words[0]) || before.contains(&b'\n') && words[0] != "{"
            {
                gaps[0] = before.into();
            }
            if is_kept(after, &wanted[last]) || is_like(at.end - 1, &words[last - 1]) || after.contains(&b'\n') {
                gaps[last] = after.into();
            }
        }
    }
}
