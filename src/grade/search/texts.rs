//! Changes to what is printed and read, led by how the output differs from the expected one.

use std::collections::BTreeSet;

use similar::{Algorithm, DiffTag};

use super::change::{Changes, callee, prints, splice};
use super::formats::{is_conversion, is_number, is_word, parts, quoted, spelled};
use crate::c::{Kind, Source, Splice};

const LITERALS: usize = 40;
const DIFFERENCES: usize = 16;
#[rustfmt::skip]
const CONVERSIONS: [&str; 8] = ["%d", "%f", "%c", "%s", "%ld", "%lf", "%.2f", "%02d"];

/// One way to rewrite a string.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
enum Rewrite {
    Replace(String, String),
    Append(String),
    Prepend(String),
    /// Takes this off its end, and puts that there.
    End(String, String),
}

impl Rewrite {
    fn of(&self, literal: &str) -> Option<String> {
        let parts = parts(literal);
        let inside = parts.concat();
        let new = match self {
            Self::Replace(old, new) => {
                let (mut rest, mut text) = (&parts[..], String::new());
                while let Some(first) = rest.first() {
                    let length = (1..=rest.len().min(12)).find(|&length| rest[..length].concat() == *old);
                    text += if length.is_some() { new } else { *first };
                    rest = &rest[length.unwrap_or(1)..];
                }
                text
            }
            Self::Append(more) if inside.ends_with("\\n") => return (more == "\\n").then(|| literal.to_owned()),
            Self::Append(more) => format!("{inside}{more}"),
            Self::Prepend(more) => format!("{more}{inside}"),
            Self::End(old, new) => format!("{}{new}", inside.strip_suffix(old)?),
        };
        (!new.is_empty()).then(|| quoted(&[&new]))
    }
}

/// `outputs` are what the program printed and what was expected, for some tests that it fails.
pub fn propose(source: &Source, solutions: &[Source], outputs: &[(&[u8], &[u8])], changes: &mut Changes) {
    let is_read = |source: &Source, at: usize| callee(source, at).ends_with("scanf");
    let strings = |source: &Source| -> Vec<_> {
        source.tokens().filter(|&at| source.kind(at) == Kind::String && source.word(at - 1) != "#include").collect()
    };
    let (read, printed): (Vec<_>, Vec<_>) =
        strings(source).into_iter().take(LITERALS).partition(|&at| is_read(source, at));
    let (mut known_read, mut known_printed) = (BTreeSet::new(), BTreeSet::new());
    for solution in solutions {
        for at in strings(solution).into_iter().take(LITERALS) {
            if is_read(solution, at) { &mut known_read } else { &mut known_printed }.insert(solution.word(at));
        }
    }
    let put = |at: usize, literal: String| Splice { at: at..at + 1, words: vec![literal] };
    let mut rewrite = |places: &[usize], rewrites: &[Rewrite]| {
        for rewrite in rewrites {
            let made =
                |&at: &usize| rewrite.of(source.word(at)).filter(|new| new != source.word(at)).map(|new| put(at, new));
            let splices: Vec<_> = places.iter().filter_map(made).collect();
            splices.iter().for_each(|splice| changes.all(0.8, [splice.clone()]));
            // The strings with values in them are often one kind, and the prompts and separators another.
            let with_values = |splice: &&Splice| splice.words[0].contains('%');
            changes.all(1.0, splices.iter().filter(with_values).cloned());
            changes.all(0.9, splices.iter().skip(1).cloned());
            changes.all(1.0, splices);
        }
    };
    let own_conversions = |places: &[usize]| -> BTreeSet<_> {
        places.iter().flat_map(|&at| parts(source.word(at))).filter(|part| is_conversion(part)).collect()
    };
    let conversions = |places: &[usize], known: &BTreeSet<&str>, more: &[String]| {
        let known = known.iter().flat_map(|literal| parts(literal)).filter(|part| is_conversion(part));
        let new: BTreeSet<_> = known.chain(CONVERSIONS).chain(more.iter().map(String::as_str)).collect();
        let pairs = own_conversions(places).into_iter().flat_map(|old| new.iter().map(move |new| (old, *new)));
        pairs.map(|(old, new)| Rewrite::Replace(old.into(), new.into())).collect::<Vec<_>>()
    };
    let replace = |old: &str, new: &str| Rewrite::Replace(old.into(), new.into());
    let end = |old: &str, new: &str| Rewrite::End(old.into(), new.into());
    let expected: Vec<_> = outputs.iter().map(|(_, expected)| spelled(expected)).collect();
    let precisions: Vec<_> = expected.iter().flat_map(|text| parts(text)).filter_map(conversion_for).collect();
    let mut common = vec![Rewrite::Append("\\n".into()), Rewrite::Append(" ".into()), Rewrite::Prepend("\\n".into())];
    common.extend([
        replace("/n", "\\n"),
        replace(" ", ""),
        replace("\\n", ""),
        replace(" ", "\\t"),
        replace("\\t", " "),
    ]);
    common.extend([end(" ", ""), end(" ", "\\n"), end("\\n", ""), end("\\n", " "), end(" \\n", "\\n"), end("\\t", "")]);
    rewrite(&printed, &[common, differences(outputs), conversions(&printed, &known_printed, &precisions)].concat());
    let common =
        vec![replace(",", " "), replace("\\n", ""), replace(" ", ""), replace("%c", " %c"), replace("%s", "%[^\\n]")];
    rewrite(&read, &[common, conversions(&read, &known_read, &[])].concat());

    let values = |literal: &str| parts(literal).into_iter().filter(|part| is_conversion(part)).count();
    for (places, known) in [(&read, &known_read), (&printed, &known_printed)] {
        let mut nearest = Vec::new();
        for &at in places {
            let old = source.word(at);
            let lines = expected.iter().filter(|_| places == &printed).flat_map(|text| lines_like(old, text));
            let own = places.iter().map(|&other| source.word(other));
            let mut others: BTreeSet<_> = known.iter().copied().chain(own).map(String::from).chain(lines).collect();
            others.retain(|other| values(other) == values(old));
            others.iter().for_each(|other| changes.all(0.6, [put(at, other.clone())]));
            let likeness = |other: &String| similar::TextDiff::from_chars(old, other.as_str()).ratio();
            let rated =
                others.into_iter().filter(|other| known.contains(&**other)).map(|other| (likeness(&other), other));
            nearest.extend(
                rated.max_by(|a, b| a.0.total_cmp(&b.0)).filter(|best| best.0 > 0.6).map(|best| put(at, best.1)),
            );
            let own = parts(old);
            for index in (0..own.len()).filter(|&index| own.len() > 1 && own.len() < 16 && !is_conversion(own[index])) {
                changes.all(0.4, [put(at, quoted(&[&own[..index], &own[index + 1..]].concat()))]);
            }
        }
        changes.all(1.0, nearest);
    }
    for &at in printed.iter().filter(|&&at| source.words(at - 2..at) == ["puts", "("]) {
        changes.replace(0.6, at - 2, "printf");
    }
    prompts(source, &printed, &expected, changes);
}

/// The conversion that prints a number with as many digits as it has.
fn conversion_for(number: &str) -> Option<String> {
    match number.split_once('.') {
        _ if !is_number(number) => None,
        Some((_, fraction)) => Some(format!("%.{}f", fraction.len())),
        None if number.len() > 1 && number.starts_with('0') => Some(format!("%0{}d", number.len())),
        None => None,
    }
}

/// What stands in the output in the place of what was expected, apart from the numbers.
fn differences(outputs: &[(&[u8], &[u8])]) -> Vec<Rewrite> {
    let mut rewrites = Vec::new();
    for (actual, expected) in outputs {
        let texts = [spelled(actual), spelled(expected)];
        let [old, new] = [0, 1].map(|side| {
            parts(&texts[side]).into_iter().map(|part| if is_number(part) { "0" } else { part }).collect::<Vec<_>>()
        });
        for (tag, lost, gained) in
            similar::capture_diff_slices(Algorithm::Myers, &old, &new).iter().map(|op| op.as_tag_tuple())
        {
            let (from, to) = (old[lost.clone()].concat(), new[gained].concat());
            if tag == DiffTag::Equal || from.contains('0') || to.contains('0') {
                continue;
            }
            let beside =
                |index: Option<usize>| index.and_then(|index| old.get(index).copied()).filter(|part| *part != "0");
            let (before, after) = (beside(lost.start.checked_sub(1)), beside(Some(lost.end)));
            let mut found = vec![Rewrite::End(from.clone(), to.clone())];
            found.push(if from.is_empty() {
                Rewrite::Prepend(to.clone())
            } else {
                Rewrite::Replace(from.clone(), to.clone())
            });
            found.extend(before.map(|part| Rewrite::Replace(format!("{part}{from}"), format!("{part}{to}"))));
            found.extend(after.map(|part| Rewrite::Replace(format!("{from}{part}"), format!("{to}{part}"))));
            if from.is_empty() && before.is_none() {
                found.extend(["%d", "%c"].map(|value| Rewrite::Replace(value.into(), format!("{value}{to}"))));
            }
            found.retain(|rewrite| !rewrites.contains(rewrite));
            rewrites.extend(found);
        }
    }
    rewrites.truncate(3 * DIFFERENCES);
    rewrites
}

/// The first and last lines of an expected output as formats, with a literal's own conversions for their numbers.
fn lines_like(literal: &str, expected: &str) -> Vec<String> {
    let (own, all) = (parts(literal), parts(expected));
    let lines: Vec<_> = all.split_inclusive(|part| *part == "\\n").collect();
    let whole = (lines.len() < 5 && own.iter().any(|part| is_conversion(part))).then_some(&all[..]);
    let format = |line: &[&str]| {
        let mut conversions = own.iter().filter(|part| is_conversion(part));
        let mut text = String::new();
        for part in line {
            match is_number(part).then(|| conversions.next()) {
                Some(Some(old)) => {
                    let is_alike = |new: &String| new.ends_with('f') == old.ends_with('f');
                    text += &conversion_for(part).filter(is_alike).unwrap_or_else(|| (*old).into());
                }
                Some(None) => return None,
                None => text += part,
            }
        }
        Some(text)
    };
    let formats = lines.iter().take(3).chain(lines.last()).copied().chain(whole).filter_map(format);
    formats
        .flat_map(|text| [quoted(&[&text]), quoted(&[text.trim_end_matches("\\n")])])
        .filter(|text| text.len() > 2)
        .collect()
}

/// Takes out together the statements that print words which no test expects.
fn prompts(source: &Source, printed: &[usize], expected: &[String], changes: &mut Changes) {
    let is_unexpected = |&&at: &&usize| {
        let mut words = parts(source.word(at)).into_iter().filter(|part| is_word(part));
        prints(source.word(at - 2)) && words.any(|word| expected.iter().all(|text| !text.contains(word)))
    };
    let statement = |&at: &usize| {
        let tokens = source.whole_statement(at - 2).filter(|_| source.starts_statement(at - 2))?;
        Some((source.word(at).contains('%'), splice(tokens, "")))
    };
    let all: Vec<_> = printed.iter().filter(is_unexpected).filter_map(statement).collect();
    let reads = |at: usize| matches!(source.word(at), "scanf" | "getchar" | "fgets" | "gets");
    let last_read = source.tokens().rfind(|&at| reads(at)).unwrap_or(0);
    changes.all(1.0, all.iter().filter(|own| own.1.at.start < last_read).map(|own| own.1.clone()));
    changes.all(1.0, all.iter().filter(|own| !own.0).map(|own| own.1.clone()));
    changes.all(0.8, all.into_iter().map(|own| own.1));
}
