//! Formats of printf and scanf. They are read as the author wrote them, since the call is often a macro's.

use std::sync::LazyLock;

use bstr::ByteSlice;
use regex::Regex;

use super::Proposal;
use super::site::Site;
use crate::analysis::Dialect;
use crate::c::ast::Expr;
use crate::c::types::{Length, Rank, Sign, Type, TypeKind};
use crate::c::{Kind, Span, Tokens, intern};

struct Conversion {
    /// From `%` to the letter.
    span: Span,
    width: Span,
    /// The length and the letter, as in `llu`. They are empty where a macro such as `PRIu64` gives them.
    letters: Span,
    /// The index of its value.
    value: usize,
}

struct Call<'a> {
    site: &'a Site<'a>,
    is_scan: bool,
    /// How many arguments come before the values.
    first: usize,
    conversions: Vec<Conversion>,
    /// How many values the format takes, unless a macro may hide some.
    wanted: Option<usize>,
    values: Vec<Tokens>,
}

type Parts = Vec<(Span, String)>;

impl<'a> Call<'a> {
    /// The innermost call around the warning that has a format or, failing that, the first on its line.
    fn find(site: &'a Site<'a>) -> Option<Self> {
        let source = site.source;
        let token = source.tokens_in(site.at.range()).start;
        let token = token - usize::from(source.span(token).start > site.at.start as usize);
        let line = source.line_of_byte(site.at.start as usize);
        let own = source.is_call(token).then_some(token + 1);
        let later = source.tokens_on(line..line + 1).filter(|&at| source.word(at) == "(");
        let opens = own.into_iter().chain(source.enclosing(token)).chain(later);
        let all: Vec<_> = opens.filter_map(|open| Self::at(site, open)).collect();
        // `_("…")` is a call too.
        let best = all.iter().position(|call| !call.values.is_empty()).unwrap_or(0);
        all.into_iter().nth(best)
    }

    fn at(site: &'a Site<'a>, open: usize) -> Option<Self> {
        static CONVERSION: LazyLock<regex::bytes::Regex> = LazyLock::new(|| {
            let pattern =
                r#"(?-u)%([-+ #0'*]*)(\d*)((?:\.[\d*]*)?)((?:hh|ll|[hlzjtLq])?(?:[a-zA-Z%]|\[\^?\]?[^\]]*\])|"$)"#;
            regex::bytes::Regex::new(pattern).expect("a valid pattern")
        });
        let (source, cx) = (site.source, site.cx);
        let arguments = source.arguments(open - 1);
        let parsed = cx.expressions.iter().find(|own| {
            own.is_written() && own.call().is_some() && own.span.start as usize == source.span(open - 1).start
        });
        let known = parsed.and_then(|own| cx.summary(own)?.format);
        let strings = |own: &Tokens| own.clone().filter(|&at| source.kind(at) == Kind::String);
        let has_percent = |own: &Tokens| strings(own).any(|at| source.word(at).contains('%'));
        let index = known.map(|own| own.index).or_else(|| arguments.iter().position(has_percent))?;
        let is_scan = known.map_or(source.word(open - 1).ends_with("scanf"), |own| own.dialect == Dialect::Scanf);
        let format = arguments.get(index).filter(|own| strings(own).next().is_some())?;
        let (mut conversions, mut value) = (Vec::new(), 0);
        for literal in strings(format).map(|at| source.span(at)) {
            for found in CONVERSION.captures_iter(&source.bytes[literal.clone()]) {
                let span = |group: usize| {
                    found
                        .get(group)
                        .map_or(Span::default(), |own| Span::of(literal.start + own.start()..literal.start + own.end()))
                };
                let stars = found[1].iter().chain(&found[3]).filter(|byte| **byte == b'*').count();
                if !matches!(&found[4], b"%" | b"m") && !(is_scan && stars > 0) {
                    let letters = if &found[4] == b"\"" { span(4).before() } else { span(4) };
                    conversions.push(Conversion { span: span(0), width: span(2), letters, value: value + stars });
                    value += stars + 1;
                }
            }
        }
        let is_macro = |at: usize| {
            source.is_name(at)
                && !source.is_call(at)
                && !["PRI", "SCN"].iter().any(|own| source.word(at).starts_with(own))
        };
        let (wanted, values) = ((!format.clone().any(is_macro)).then_some(value), arguments[index + 1..].to_vec());
        Some(Self { site, is_scan, first: index + 1, conversions, wanted, values })
    }

    fn text(&self, span: Span) -> &'a str {
        self.site.cx.text[span.range()].to_str().unwrap_or_default()
    }

    fn span(&self, conversion: &Conversion) -> Span {
        Span::of(self.site.source.span_of(self.values[conversion.value].clone()))
    }

    fn value(&self, conversion: &Conversion) -> Option<&'a Expr> {
        self.site.cx.expressions.iter().copied().find(|own| own.outer == self.span(conversion) && own.is_exact)
    }

    /// The type that a conversion prints, or scans into.
    fn type_of(&self, conversion: &Conversion) -> Option<Type> {
        let ty = &self.value(conversion)?.ty;
        if self.is_scan { ty.target() } else { Some(ty) }.filter(|ty| !ty.is_unknown()).cloned()
    }

    /// The conversion that the warning is about.
    fn meant(&self) -> Option<&Conversion> {
        static NUMBER: LazyLock<Regex> =
            LazyLock::new(|| Regex::new(r"\(no\. (\d+)\)|argument (\d+)").expect("a valid pattern"));
        static LETTERS: LazyLock<Regex> = LazyLock::new(|| Regex::new(r"%([a-zA-Z]+)").expect("a valid pattern"));
        let site = self.site;
        let letters = LETTERS.captures(site.text).map(|found| found[1].to_owned());
        let fitting = || {
            self.conversions
                .iter()
                .filter(|own| letters.as_ref().is_none_or(|letters| self.text(own.letters) == letters))
        };
        let index = NUMBER.captures(site.text).and_then(|found| match found.get(1) {
            Some(own) => own.as_str().parse::<usize>().ok()?.checked_sub(1),
            None => found[2].parse::<usize>().ok()?.checked_sub(self.first + 1),
        });
        let is_pointed_at = |own: &&Conversion| own.span.contains(site.at) || self.span(own).contains(site.at);
        let only = fitting().next().filter(|_| letters.is_some() && fitting().count() == 1);
        fitting().find(is_pointed_at).or(only).or(fitting().find(|own| Some(own.value) == index))
    }

    /// The letters that suit a type, with a cast for the value where no letters suit it on every platform.
    fn letters_for(&self, ty: &Type, old: &str) -> Option<(String, Option<&'static str>)> {
        let old_letter = old.chars().last()?;
        let letter = match old_letter {
            'x' | 'X' | 'o' => old_letter,
            'i' if !ty.is_unsigned() => 'i',
            _ if ty.is_unsigned() => 'u',
            _ => 'd',
        };
        let wants_real = "fFeEgG".contains(old_letter);
        let has_macros = self.site.has_header("inttypes.h", &["PRIu64", "PRId64", "PRIx64", "PRIu32"]);
        let plain = |letters: String| Some((letters, None));
        match (&ty.kind, ty.alias) {
            (TypeKind::Real(bytes), _) => {
                let length = if *bytes > 8 {
                    "L"
                } else if self.is_scan && *bytes == 8 {
                    "l"
                } else {
                    ""
                };
                plain(format!("{length}{}", if wants_real { old_letter } else { 'f' }))
            }
            _ if matches!(old_letter, 'p' | 'n' | ']')
                || self.is_scan && matches!(old_letter, 's' | 'c') && ty.is_char() =>
            {
                None
            }
            (TypeKind::Integer(Rank::Int, Sign::Signed), _) if self.is_scan && matches!(old, "x" | "X" | "o") => {
                Some((old.into(), Some("unsigned int *")))
            }
            _ if wants_real && ty.is_integer() && !self.is_scan => {
                Some((old.trim_start_matches('L').into(), Some("double")))
            }
            _ if old_letter == 's' && ty.is_char() && ty.alias.is_none() => plain("c".into()),
            (_, Some("size_t" | "ssize_t")) => plain(format!("z{letter}")),
            (_, Some("ptrdiff_t")) => plain(format!("t{letter}")),
            (_, Some("intmax_t" | "uintmax_t")) => plain(format!("j{letter}")),
            (_, Some("int64_t" | "uint64_t")) if has_macros => {
                plain(format!("\" {}{letter}64 \"", if self.is_scan { "SCN" } else { "PRI" }))
            }
            (TypeKind::Integer(rank, _), Some(_)) if *rank >= Rank::Long => {
                let cast = if ty.is_unsigned() { "unsigned long long" } else { "long long" };
                (!self.is_scan).then(|| (format!("ll{letter}"), Some(cast)))
            }
            (TypeKind::Integer(rank, _), _) => {
                let lengths = if self.is_scan { ["hh", "h", "", "l", "ll"] } else { ["", "", "", "l", "ll"] };
                plain(format!("{}{letter}", lengths[*rank as usize]))
            }
            _ if self.is_scan => None,
            _ if ty.is_integer() => plain(letter.into()),
            _ if ty.target()?.is_char() && "diuc".contains(old_letter) => plain("s".into()),
            // With `%d`, a `*` may as well be missing.
            _ if "xX".contains(old_letter) || old_letter != 's' && !ty.target()?.is_number() => {
                Some(("p".into(), Some("void *")))
            }
            _ => None,
        }
    }

    fn respelled(&self, conversion: &Conversion, ty: &Type) -> Option<Parts> {
        let (old, value) = (self.text(conversion.letters), self.span(conversion));
        let (letters, cast) = self.letters_for(ty, old).filter(|new| new.0 != old || new.1.is_some())?;
        // Flags and widths mean something else to a pointer, and a literal need not end with an empty one.
        let start = if letters == "p" { conversion.span.start + 1 } else { conversion.letters.start };
        let is_last = letters.ends_with('"') && self.site.cx.text[conversion.letters.end as usize] == b'"';
        let span = Span { start, end: conversion.letters.end + u32::from(is_last) };
        let mut parts = vec![(span, if is_last { letters.trim_end_matches([' ', '"']).into() } else { letters })];
        if let Some(cast) = cast {
            let is_simple = self.site.source.is_path(&self.values[conversion.value])
                || self.value(conversion).is_some_and(|own| {
                    own.is_place() || own.call().is_some() || own.is_parenthesized || own.unary("&").is_some()
                });
            parts.push((value.before(), format!("({cast}){}", if is_simple { "" } else { "(" })));
            parts.extend((!is_simple).then(|| (value.after(), ")".into())));
        }
        Some(parts)
    }

    /// Whether a conversion takes text where its value is a number, or the reverse.
    fn is_of_another_sort(&self, conversion: &Conversion) -> bool {
        let letters = self.text(conversion.letters);
        self.type_of(conversion)
            .is_some_and(|ty| !self.is_scan && !letters.is_empty() && ty.is_number() == letters.ends_with(['s', 'p']))
    }
}

/// The type that a warning says a value has, as in `'size_t' {aka 'long unsigned int'}`.
fn stated_type(text: &str, is_scan: bool) -> Option<Type> {
    let (_, stated) = text.rsplit_once("has type ").or(text.rsplit_once("argument type is "))?;
    let (written, meant) = stated.split_once("aka ").unwrap_or((stated, stated));
    let words = |text: &'_ str| {
        text.split(|letter: char| !letter.is_alphanumeric() && letter != '_')
            .filter(|word| !matches!(*word, "" | "const" | "volatile"))
            .map(intern)
            .collect::<Vec<_>>()
    };
    let count = |word: &str| words(meant).iter().filter(|own| **own == word).count();
    let sign = if count("unsigned") > 0 { Sign::Unsigned } else { Sign::Signed };
    let mut ty = match () {
        () if count("float") > 0 => TypeKind::Real(4).into(),
        () if count("double") > 0 => TypeKind::Real(8 << count("long")).into(),
        () if count("char") > 0 => Type::integer(Rank::Char, sign),
        () if count("short") > 0 => Type::integer(Rank::Short, sign),
        () if count("long") + count("int") + count("unsigned") > 0 => {
            Type::integer([Rank::Int, Rank::Long, Rank::LongLong][count("long").min(2)], sign)
        }
        () => Type::default(),
    };
    // clang calls the type of `strlen` `__size_t`.
    let first = words(written).first().map(|first| first.trim_start_matches('_'));
    ty.alias = first.filter(|first| !crate::c::KEYWORDS.contains(first));
    (0..meant.matches('*').count().checked_sub(is_scan.into())?).for_each(|_| ty = ty.clone().pointer_to());
    Some(ty).filter(|ty| !ty.is_unknown())
}

pub fn respell(site: &Site) -> Vec<Proposal> {
    let attempt = || {
        let call = Call::find(site)
            .filter(|call| call.conversions.last().is_some_and(|last| last.value + 1 == call.values.len()))?;
        let own = call.meant()?;
        // Two values may have changed places, which is a rule's to mend.
        if call.is_of_another_sort(own)
            && call.conversions.iter().filter(|own| call.is_of_another_sort(own)).count() > 1
        {
            return None;
        }
        let value = call.value(own);
        if let Some(array) = value
            .and_then(|own| own.unary("&"))
            .filter(|own| own.ty.is_array() && own.ty.target().is_some_and(Type::is_char))
        {
            return Some(Vec::from_iter(Proposal::verbatim(
                site,
                vec![(call.span(own), site.code(array))],
                "an array is its own address",
            )));
        }
        // cppcheck does not name a typedef, and the analyzer has seen the headers that we have not.
        let (known, stated) = (call.type_of(own), stated_type(site.text, call.is_scan));
        let ty = match (known, stated) {
            (Some(known), Some(stated)) if stated.alias.is_none() && known.alias.is_some() => known,
            (None, Some(stated))
                if stated.alias.is_none() && site.text.contains("argument type is") && stated.is_integer() =>
            {
                Type { alias: Some("?"), ..stated }
            }
            (known, stated) => stated.or(known)?,
        };
        let parts = call.respelled(own, &ty)?;
        let others = call.conversions.iter().filter(|other| other.value != own.value).filter_map(|other| {
            let (ty, old) = (call.type_of(other)?, call.text(other.letters));
            let is_narrow = ty.is_integer() && ty.size() > Some(4) && old.len() == 1;
            let is_wide = ty.is_integer() && ty.size() <= Some(4) && old.starts_with("ll");
            call.respelled(other, &ty).filter(|_| {
                is_narrow || is_wide || call.is_of_another_sort(other) || ty.is_real() != old.ends_with(['f', 'g', 'e'])
            })
        });
        let all = parts.iter().cloned().chain(others.flatten()).collect();
        let reason = "this makes the format fit its values";
        Some([parts, all].into_iter().filter_map(|parts| Proposal::verbatim(site, parts, reason)).collect())
    };
    attempt().unwrap_or_default()
}

pub fn drop_extra_values(site: &Site) -> Option<Proposal> {
    let (call, source) = (Call::find(site)?, site.source);
    let extra = call.values.get(call.wanted?..)?;
    let span = Span::of(source.span(extra.first()?.start - 2).end..source.span(extra.last()?.end - 1).end);
    // Where the value is of use, it is the format that lacks something.
    let is_spare = |own: &Tokens| {
        own.len() == 1 && source.is_constant(own.start)
            || call.values.iter().filter(|other| source.same((*other).clone(), own.clone())).count() > 1
    };
    let is_safe =
        extra.iter().all(|own| !source.has_effects(own) && is_spare(own)) && !source.has_comment(span.range());
    Proposal::verbatim(site, vec![(span, String::new())], "this drops what the format does not print")
        .filter(|_| is_safe)
}

pub fn print_as_text(site: &Site) -> Option<Proposal> {
    let text = site.expressions().find_map(|call| {
        let format = site.cx.summary(call)?.format.filter(|own| own.has_values && own.dialect == Dialect::Printf)?;
        let [text] = call.call()?.1.get(format.index..)? else { return None };
        Some(text).filter(|own| own.is_exact && own.string().is_none())
    })?;
    Proposal::verbatim(site, vec![(text.outer.before(), "\"%s\", ".into())], "this prints it as text")
}

/// Gives each string of a scanf the width that its array has room for.
pub fn bound_scans(site: &Site) -> Option<Proposal> {
    let call = Call::find(site).filter(|call| call.is_scan && call.wanted == Some(call.values.len()))?;
    let mut parts = Parts::new();
    for own in call.conversions.iter().filter(|own| call.text(own.letters).starts_with(['s', '['])) {
        let width = call.text(own.width).parse::<i128>().ok();
        match call.value(own).map(|value| &value.unary("&").unwrap_or(value).ty.kind) {
            Some(&TypeKind::Array(_, Length::Fixed(length @ 2..))) if width.is_none_or(|width| width >= length) => {
                parts.push((own.width, (length - 1).to_string()))
            }
            _ => _ = width?,
        }
    }
    Proposal::verbatim(site, parts, "this reads no more than there is room for")
}
