//! Changes to whole statements: one is taken out, added, moved, or run only sometimes.

use std::collections::BTreeSet;

use super::change::{Changes, numbers, prints, splice};
use super::formats::{is_conversion, is_word, parts, quoted};
use super::tree::{Form, Statement};
use crate::c::{self, Kind, Source, Splice, Tokens};

/// Longer statements are not moved.
const MOVED: usize = 32;

pub fn propose(source: &Source, bodies: &[Statement], changes: &mut Changes) {
    for body in bodies {
        let all = body.all();
        for statement in &all {
            match statement.form {
                Form::Block => block(source, statement, changes),
                Form::If => branches(source, statement, changes),
                _ => {}
            }
            if statement.is_loop() {
                separators(source, statement, changes);
            }
            for branch in
                statement.children.iter().filter(|child| statement.form != Form::Block && child.form == Form::Simple)
            {
                let text = source.text(branch.tokens.clone());
                for more in [newline(source), "break;"] {
                    changes.put(0.3, branch.tokens.clone(), &format!("{{ {text} {more} }}"));
                }
            }
        }
        let simple = all.iter().filter(|own| own.form == Form::Simple && own.tokens.len() < MOVED);
        let copies: BTreeSet<_> = simple.map(|own| source.text(own.tokens.clone())).collect();
        for gap in all.iter().flat_map(|statement| statement.gaps()) {
            let is_in_loop = all.iter().any(|own| own.is_loop() && own.tokens.contains(&gap));
            changes.insert(0.9, gap, newline(source));
            ["printf(\" \");", "getchar();", "return 0;"].iter().for_each(|text| changes.insert(0.35, gap, text));
            ["break;", "continue;"].iter().filter(|_| is_in_loop).for_each(|text| changes.insert(0.45, gap, text));
            copies.iter().take(24).for_each(|text| changes.insert(0.22, gap, text));
            for name in numbers(source, gap).take(10) {
                changes.insert(0.4, gap, &format!("{name} = 0;"));
                [" = 1;", "++;", "--;"].iter().for_each(|rest| changes.insert(0.22, gap, &format!("{name}{rest}")));
            }
        }
    }
}

fn newline(source: &Source) -> &'static str {
    if source.find("putchar").is_some() && source.find("printf").is_none() {
        "putchar('\\n');"
    } else {
        "printf(\"\\n\");"
    }
}

/// The same words in another place.
fn moved(source: &Source, tokens: &Tokens, gap: usize) -> [Splice; 2] {
    [splice(tokens.clone(), ""), splice(gap..gap, &source.text(tokens.clone()))]
}

fn block(source: &Source, block: &Statement, changes: &mut Changes) {
    let (children, gaps) = (&block.children, block.gaps());
    let text = |tokens: &Tokens| source.text(tokens.clone());
    for (index, child) in children.iter().enumerate().filter(|(_, child)| child.is_action()) {
        let (tokens, next) = (&child.tokens, children.get(index + 1).filter(|next| next.is_action()));
        changes.put(if prints(source.word(tokens.start)) { 0.9 } else { 0.6 }, tokens.clone(), "");
        if tokens.len() < MOVED {
            let near = gaps.iter().copied().filter(|gap| !(tokens.start..=tokens.end).contains(gap));
            let around = children[index.saturating_sub(1)..].iter().take(3).filter(|other| other.tokens != *tokens);
            let inner = around.flat_map(|other| &other.children).flat_map(Statement::gaps);
            near.filter(|gap| gap.abs_diff(tokens.start) < 150)
                .chain(inner)
                .for_each(|gap| changes.all(0.35, moved(source, tokens, gap)));
        }
        for inner in child.children.iter().filter(|inner| inner.form == Form::Block) {
            for own in inner.children.iter().filter(|own| own.is_action() && own.tokens.len() < MOVED) {
                changes.all(0.4, moved(source, &own.tokens, tokens.start));
                changes.all(0.4, moved(source, &own.tokens, tokens.end));
            }
        }
        let Some((next, last)) = next.zip(child.children.last()).filter(|_| child.form != Form::Do) else { continue };
        if last.form == Form::Simple {
            // `if (a); b;` and `if (a) b; c;`
            let both = match last.tokens.len() {
                1 => text(&next.tokens),
                _ => format!("{{ {} {} }}", text(&last.tokens), text(&next.tokens)),
            };
            changes.all(0.7, [splice(last.tokens.clone(), &both), splice(next.tokens.clone(), "")]);
        }
        if child.form == Form::If {
            let run = children[index..].iter().take_while(|own| own.form == Form::If).count();
            for end in [index + 1, index + run - 1] {
                let chained = &children[index..=end];
                if let Some((last, before)) = chained.split_last().filter(|_| end > index)
                    && before.iter().all(ends_without_else)
                {
                    let rest: Vec<_> = chained[1..].iter().map(|own| format!("else {}", text(&own.tokens))).collect();
                    let mut splices = vec![splice(tokens.end..tokens.end, &rest.join(" "))];
                    splices.extend(before[1..].iter().chain([last]).map(|own| splice(own.tokens.clone(), "")));
                    changes.all(0.7, splices);
                }
            }
        }
    }
}

fn ends_without_else(statement: &Statement) -> bool {
    statement.form == Form::If && statement.children.get(1).is_none_or(ends_without_else)
}

fn branches(source: &Source, statement: &Statement, changes: &mut Changes) {
    let (tokens, first) = (&statement.tokens, &statement.children[0]);
    let Some(second) = statement.children.get(1) else {
        changes.replace(0.4, tokens.start, "while");
        for text in [newline(source), "printf(\" \");", "break;"] {
            changes.insert(0.4, tokens.end, &format!("else {text}"));
        }
        return changes.put(0.4, tokens.start..first.tokens.start, "");
    };
    changes.put(0.5, first.tokens.end..tokens.end, "");
    changes.replace(0.4, first.tokens.end, "");
    if second.form == Form::If && second.children.len() == 1 {
        changes.put(0.5, second.tokens.start..second.children[0].tokens.start, "");
    }
}

/// Conditions that may hold in every pass of a loop but its last, and in every one but its first.
fn passes(source: &Source, looping: &Statement) -> [Vec<String>; 2] {
    let condition = looping.condition().unwrap_or_default();
    let (mut not_last, mut not_first) = (Vec::new(), Vec::new());
    let relation = condition.clone().find(|&at| c::is_comparison(source.word(at)));
    if let Some((at, (left, right))) = relation.and_then(|at| Some((at, source.operands(at)?)))
        && !source.has_effects(&left)
    {
        let (a, b) = (source.text(left), source.text(right));
        not_last = match source.word(at) {
            "<" | "!=" => vec![format!("{a} < {b} - 1"), format!("{a} < {b}")],
            "<=" => vec![format!("{a} < {b}"), format!("{a} <= {b}")],
            ">" => vec![format!("{a} > {b} + 1"), format!("{a} > {b}")],
            _ => vec![format!("{a} > {b}"), format!("{a} >= {b}")],
        };
        not_first = vec![format!("{a} > 0"), format!("{a} > 1")];
    }
    if let [start, _, _] = &looping.heads[..]
        && let Some(at) = start.clone().find(|&at| source.word(at) == "=")
    {
        not_first.insert(0, format!("{} != {}", source.word(at - 1), source.text(source.expression_from(at + 1, 1))));
    }
    [not_last, not_first]
}

/// A statement that prints a value and a separator, as what prints the value, the separator, and whether that is last.
fn separated(source: &Source, statement: &Statement) -> Option<(String, String)> {
    let start = statement.tokens.start;
    if statement.form != Form::Simple || !prints(source.word(start)) {
        return None;
    }
    let whole = source.text(statement.tokens.clone());
    if source.kind(start + 2) == Kind::Char {
        return matches!(source.word(start + 2), "' '" | "'\\t'" | "'\\n'" | "','").then_some((String::new(), whole));
    }
    let own = parts((source.kind(start + 2) == Kind::String).then(|| source.word(start + 2))?);
    let is_separator =
        |part: &&&str| !is_conversion(part) && !is_word(part) && matches!(**part, " " | "\\t" | "\\n" | ",");
    let (start_length, end_length) =
        (own.iter().take_while(is_separator).count(), own.iter().rev().take_while(is_separator).count());
    let (value, separator) = match end_length {
        0 => (&own[start_length..], &own[..start_length]),
        _ => own.split_at(own.len() - end_length),
    };
    let rest = source.text(start + 3..statement.tokens.end);
    let value = if value.is_empty() { String::new() } else { format!("printf({}{rest}", quoted(value)) };
    (!separator.is_empty() && source.word(start) == "printf")
        .then(|| (value, format!("printf({});", quoted(separator))))
}

/// Prints a loop's separator between its items, and not after the last or before the first.
fn separators(source: &Source, looping: &Statement, changes: &mut Changes) {
    let body = &looping.children[0];
    let all = body.all();
    let is_own = |own: &Statement| !all.iter().any(|inner| inner.is_loop() && inner.tokens.contains(&own.tokens.start));
    let printing: Vec<_> =
        all.iter().filter(|own| is_own(own)).filter_map(|own| Some((*own, separated(source, own)?))).collect();
    let written = |own: &Statement, text: String| {
        let is_in_block = source.starts_statement(own.tokens.start);
        splice(own.tokens.clone(), &if is_in_block { text } else { format!("{{ {text} }}") })
    };
    for (is_last, conditions) in [true, false].into_iter().zip(passes(source, looping)) {
        for condition in conditions {
            for (own, (value, separator)) in &printing {
                let guarded = format!("if ({condition}) {separator}");
                let text = if is_last { format!("{value} {guarded}") } else { format!("{guarded} {value}") };
                changes.all(0.8, [written(own, text.clone())]);
                if is_last {
                    changes.all(0.6, [written(own, format!("{text} else {}", newline(source)))]);
                }
            }
            // Several branches share one separator, or there is none yet.
            let separator = printing.first().map_or("printf(\" \");", |first| &first.1.1);
            let sharing = printing.iter().filter(|(_, (value, own))| own == separator && !value.is_empty());
            let mut splices: Vec<_> = sharing.map(|(own, (value, _))| splice(own.tokens.clone(), value)).collect();
            let guarded = format!("if ({condition}) {separator}");
            let gaps = body.gaps();
            if let Some(&gap) = if is_last { gaps.last() } else { gaps.first() } {
                splices.push(splice(gap..gap, &guarded));
                changes.all(0.7, splices);
            } else {
                let inner = |own: &Splice| Splice {
                    at: own.at.start - body.tokens.start..own.at.end - body.tokens.start,
                    ..own.clone()
                };
                let inner: Vec<_> = splices.iter().map(inner).collect();
                let text = Splice::apply(&source.words(body.tokens.clone()), &inner).join(" ");
                let both = if is_last { format!("{{ {text} {guarded} }}") } else { format!("{{ {guarded} {text} }}") };
                changes.put(0.7, body.tokens.clone(), &both);
            }
        }
    }
}
