//! Whether an edit gives C that a maintainer could accept: names in scope and of a fitting type, and operators that
//! can stand where they are put.

use crate::c::{Declaration, Kind, Role, Source, Tokens, is_assignment, is_upper};

/// Operators that people mistake for one another. The index of a pair is evidence too.
#[rustfmt::skip]
pub const CONFUSIONS: &[&[(&str, &str)]] = &[
    &[("<=", "<"), (">", ">=")],
    &[("<", "<="), (">=", ">")],
    &[("<", ">"), (">", "<"), ("<=", ">="), (">=", "<="), ("<", ">="), (">=", "<"), (">", "<="), ("<=", ">")],
    &[("==", "!=")],
    &[("!=", "==")],
    &[("&&", "||")],
    &[("||", "&&")],
    &[("&&", "&"), ("||", "|"), ("!", "~")],
    &[("&", "&&"), ("|", "||"), ("~", "!")],
    &[("|", "&"), ("&", "|"), ("|=", "&="), ("&=", "|=")],
    &[("+", "-"), ("-", "+"), ("+=", "-="), ("-=", "+="), ("++", "--"), ("--", "++")],
    &[("=", "|="), ("=", "+="), ("=", "&="), ("=", "-=")],
    &[("|=", "="), ("+=", "="), ("&=", "=")],
    &[("<<", ">>"), (">>", "<<"), ("<", "<<"), (">", ">>")],
    &[("==", "&"), ("&", "==")],
    &[("*", "/"), ("/", "*"), ("*", "+"), ("+", "*"), ("/", "%"), ("%", "/")],
    &[("=", "=="), ("==", "=")],
    &[("==", "<"), ("==", "<="), ("==", ">="), ("!=", "<"), ("<", "!="), (">", "!="), ("!=", ">"), ("<", "=="), (">", "==")],
    &[("break", "continue"), ("continue", "break")],
];

pub const UNARY: [&str; 5] = ["!", "*", "&", "-", "~"];

/// Whether the BiLSTM may edit here at all: in code and in the bodies of macros, but not in other directives.
pub fn is_editable(source: &Source, at: usize) -> bool {
    if !source.in_directive(at) {
        return source
            .function_at(at)
            .map_or(source.parent(at) != 0 || source.word(at - 1) == "=", |function| at > function.body);
    }
    let start = source.statement(at).start;
    let is_parameter = source.parent(at) == start + 2 && source.span(start + 1).end == source.span(start + 2).start;
    let is_plain = source.word(start) != "#define" || at > start + 2 && !is_parameter;
    is_plain
        && (source.word(start) == "#define" || source.kind(start) != Kind::Directive)
        && !matches!(source.word(at - 1), "#" | "##")
        && source.word(at + 1) != "##"
}

/// Whether the token is a value, as opposed to a type or a name that is being declared.
pub fn is_value(source: &Source, at: usize) -> bool {
    match source.kind(at) {
        Kind::Number | Kind::Char => true,
        Kind::Name => {
            let is_label = source.word(at + 1) == ":" && source.starts_statement(at);
            let is_specifier = matches!(source.kind(at + 1), Kind::Name | Kind::Keyword | Kind::String)
                || source.kind(at - 1) == Kind::String;
            source.declares(at).is_none()
                && !is_label
                && !is_specifier
                && (source.is_member(at) || !source.is_type_name(at) && !is_before_stars(source, at))
        }
        _ => false,
    }
}

fn is_before_stars(source: &Source, at: usize) -> bool {
    source.word(at + 1) == "*" && matches!(source.word(at + 2), "*" | ")" | ",")
}

/// The operators that could be meant in the place of the one at `at`, each with its group in [`CONFUSIONS`].
pub fn other_operators(source: &Source, at: usize) -> impl Iterator<Item = (usize, &'static str)> {
    let old = source.word(at);
    let pairs = CONFUSIONS.iter().enumerate().flat_map(|(group, pairs)| pairs.iter().map(move |pair| (group, pair)));
    let fits = move |new: &str| match (old, new) {
        ("!" | "~" | "++" | "--" | "break", _) if old != "break" => true,
        ("break", _) => is_in_loop(source, at),
        ("continue", _) => true,
        _ if !source.is_binary(at)
            || source.declares(at + 1).is_some()
            || is_before_stars(source, at - 1)
            || source.is_type_name(at - 1) =>
        {
            false
        }
        ("=", "==") => source.operands(at).is_some_and(|(left, right)| source.is_tested(left.start..right.end)),
        ("==", "=") => {
            source.word(source.parent(at)) == "{" && source.starts_statement(source.expression_before(at, 2).start)
        }
        ("=", _) => {
            source.declares(at - 1).is_none()
                && source.function_at(at).is_some()
                && source.word(source.target(at).start) != "."
                && source.word(at + 1) != "{"
        }
        _ => true,
    };
    pairs.filter(move |(_, pair)| pair.0 == old && fits(pair.1)).map(|(group, pair)| (group, pair.1))
}

pub fn is_in_loop(source: &Source, at: usize) -> bool {
    source.parents(at).take(32).any(|open| {
        source.word(open - 1) == "do"
            || source.mate(open - 1).is_some_and(|head| matches!(source.word(head - 1), "for" | "while"))
    })
}

/// Whether an operand starts here, so that a unary operator could stand before it.
pub fn starts_operand(source: &Source, at: usize) -> bool {
    let before = source.word(at - 1);
    let follows = matches!(before, "(" | "[" | "," | "return" | ";" | "{" | "}" | "?" | "!" | "else")
        || source.is_binary(at - 1)
        || before == ")" && !source.ends_operand(at - 1);
    follows && (source.word(at) == "(" || is_value(source, at)) && !(before == "*" && source.declares(at).is_some())
}

/// Whether a unary operator can be put before the operand at `at`.
pub fn takes_unary(source: &Source, at: usize, operator: &str) -> bool {
    let operand = source.expression_from(at, 12);
    let is_statement =
        matches!(source.word(at - 1), ";" | "{" | "}" | "else" | ")") && source.word(source.parent(at)) == "{";
    let is_target = is_assignment(source.word(operand.end));
    let declaration = (source.is_path(&operand)).then(|| source.resolve(operand.end - 1)).flatten();
    let is_variable = source.is_path(&operand) && !source.is_constant(at) && source.word(at - 1) != "!"
        || operator == "*" && source.is_path(&operand);
    match operator {
        "*" => {
            is_variable && !source.is_constant(at) && declaration.is_none_or(|d| d.depth() > 0 || !source.is_number(d))
        }
        "&" => {
            is_variable
                && !is_target
                && !is_statement
                && declaration.is_none_or(|d| !d.is_array && d.role != Role::Function)
        }
        _ if is_target || is_statement || source.word(at - 1) == operator => false,
        "!" => !source.is_literal(at),
        _ => declaration.is_none_or(|d| d.depth() == 0) && !matches!(source.word(at), "0" | "NULL" | "true" | "false"),
    }
}

/// Whether the token is a unary operator that could be left out.
pub fn is_removable(source: &Source, at: usize) -> bool {
    let operand = source.expression_from(at + 1, 12);
    let is_unary =
        UNARY.contains(&source.word(at)) && !source.ends_operand(at - 1) && source.kind(at - 1) != Kind::Keyword
            || source.word(at - 1) == "return" && UNARY.contains(&source.word(at));
    is_unary
        && !operand.is_empty()
        && source.declares(operand.start).is_none()
        && !matches!(source.word(at + 1), "*" | "const" | "!")
        && !matches!(source.word(at - 1), "*" | "!")
        && !source.is_type_name(operand.start)
}

/// Whether `new` can stand in the place of the name or literal at `at`. `seen` is a place where the file uses it.
pub fn can_replace(source: &Source, at: usize, new: &str, seen: Option<usize>) -> bool {
    let (old, after) = (source.word(at), source.word(at + 1));
    let means_the_same = |group: &[&str]| group.contains(&old) && group.contains(&new);
    if old == new
        || means_the_same(&["0", "NULL", "'\\0'", "false", "FALSE", "0x00", "0.0", "0.0f", "nullptr", "EXIT_SUCCESS"])
        || means_the_same(&["1", "true", "TRUE", "1.0", "1.0f", "0x01", "EXIT_FAILURE", "1U"])
    {
        return false;
    }
    if seen.is_some_and(|seen| would_repeat(source, at, seen)) {
        return false;
    }
    let is_literal = !new.starts_with(|c: char| c.is_ascii_alphabetic() || c == '_');
    let is_value_only = is_literal || matches!(new, "NULL" | "true" | "false");
    let needs_variable = source.is_member(at)
        || matches!(after, "->" | "." | "[" | "(" | "++" | "--")
        || is_assignment(after)
        || matches!(source.word(at - 1), "goto" | "++" | "--")
        || matches!(source.word(at - 1), "&" | "*") && !source.is_binary(at - 1);
    if is_value_only {
        let same_number =
            seen.is_some_and(|seen| source.number(seen).is_some() && source.number(seen) == source.number(at));
        // Writing a constant out as a number is never a repair.
        let unnames = is_literal && source.is_name(at) && is_upper(old);
        return !needs_variable && !same_number && !unnames && (is_literal || seen.is_some() || new == "NULL");
    }
    let Some(seen) = seen else { return false };
    if source.word(at - 1) == "goto" {
        return source
            .occurrences_in(source.symbol(seen), source.segment(at))
            .iter()
            .any(|&i| source.word(i as usize + 1) == ":");
    }
    if source.is_member(at) {
        return is_sibling_field(source, at, seen);
    }
    if after == "(" {
        let count = source.arguments(at).len();
        let places = source.occurrences(source.symbol(seen)).iter().take(16).map(|&i| i as usize);
        let is_callable =
            |i: usize| !source.is_member(i) && source.word(i + 1) == "(" && source.arguments(i).len() == count;
        let is_self = source.function_at(at).is_some_and(|f| source.symbol(f.name) == source.symbol(seen));
        let is_defined_later = source
            .function_at(source.occurrences(source.symbol(seen))[0] as usize)
            .is_some_and(|f| f.name > at && source.symbol(f.name) == source.symbol(seen));
        return !is_self && !is_defined_later && places.into_iter().any(is_callable);
    }
    let is_pointer = source.resolve_from(seen, at).is_some_and(|d| d.depth() > 0);
    let is_number = source.is_literal(at) && old != "0";
    !(is_pointer && is_number)
        && is_visible(source, seen, at)
        && !source.is_type_name(seen)
        && fits_type(source, at, seen)
}

/// Whether putting `new` at `at` would leave the same thing on both sides of an operator, as in `a->x = a->x`.
fn would_repeat(source: &Source, at: usize, new: usize) -> bool {
    let own = source.expression_before(at + 1, 12).start..source.expression_from(at, 12).end;
    let becomes = |other: Tokens| {
        other.len() == own.len()
            && own.clone().zip(other).all(|(a, b)| source.symbol(if a == at { new } else { a }) == source.symbol(b))
    };
    let relates = |operator: usize| {
        source.operands(operator).filter(|_| !matches!(source.word(operator), "*" | "+" | "+=" | "*=" | "?" | ":"))
    };
    relates(own.start - 1).is_some_and(|(left, right)| right == own && becomes(left))
        || relates(own.end).is_some_and(|(left, right)| left == own && becomes(right))
}

fn is_visible(source: &Source, name: usize, at: usize) -> bool {
    let symbol = source.symbol(name);
    if let Some(declaration) = source.resolve_from(name, at) {
        // A variable cannot start as itself.
        return !source.statement(at).contains(&declaration.name)
            || source.word(declaration.name + 1) != "="
            || source.word(at - 1) == "*";
    }
    let all = source.occurrences(symbol);
    let is_declared_here =
        all.iter().take(32).any(|&i| source.declares(i as usize).is_some_and(|d| d.role != Role::Field));
    let scope = if source.in_directive(at) { source.statement(at) } else { source.segment(at) };
    let is_used_near = source.occurrences_in(symbol, scope).iter().take(32).any(|&i| {
        !source.is_member(i as usize)
            && source.word(i as usize + 1) != "("
            && source.in_directive(i as usize) == source.in_directive(at)
            && source.word(i as usize - 1) != "goto"
            && source.word(i as usize + 1) != ":"
    });
    // What the file does not declare comes from a header, or from a declaration that was not recognised.
    if source.in_directive(at) && is_used_near {
        true
    } else {
        !is_declared_here && (is_used_near || is_upper(source.word(name)))
    }
}

fn fits_type(source: &Source, at: usize, new: usize) -> bool {
    let types = source
        .resolve(at)
        .zip(source.resolve_from(new, at))
        .filter(|(a, b)| a.role != Role::Constant && b.role != Role::Constant);
    if matches!(source.word(at + 1), "->" | ".") {
        let is_used_so = |&i: &u32| source.same(i as usize + 1..i as usize + 3, at + 1..at + 3);
        return match types {
            Some((old, new)) => source.same_type(old, new),
            None => source.occurrences(source.symbol(new)).iter().take(256).any(is_used_so),
        };
    }
    let is_written = is_assignment(source.word(at + 1)) || source.word(at + 1) == "[";
    if is_written && types.is_some_and(|(old, new)| old.depth() != new.depth()) {
        return false;
    }
    !(is_written && is_upper(source.word(new)) && !is_upper(source.word(at)))
        && types.is_none_or(|(old, new)| {
            are_compatible(source, old, new)
                || source.word(at + 1) != "[" && !is_written && source.enclosing(at).next().is_some()
        })
}

fn are_compatible(source: &Source, a: &Declaration, b: &Declaration) -> bool {
    let is_plain = |d: &Declaration| source.is_plain_number(d);
    (a.depth() > 0) == (b.depth() > 0) || !is_plain(a) && !is_plain(b)
}

/// Whether the file shows `new` to be a field of the same struct as the member at `at`.
fn is_sibling_field(source: &Source, at: usize, new: usize) -> bool {
    let owner = at - 2 - source.mate(at - 2).filter(|_| source.word(at - 2) == "]").map_or(0, |open| at - 1 - open);
    let own_type = source.resolve(owner).filter(|_| source.is_name(owner));
    let is_designator = !source.ends_operand(at - 2);
    let has_same_owner = |&other: &u32| {
        let other = other as usize;
        if !source.is_member(other) {
            let fields = source.declares(other).zip(source.latest_declaration(at));
            return fields.is_some_and(|(new, old)| {
                new.role == Role::Field && source.parent(new.name) == source.parent(old.name)
            });
        }
        let base = other
            - 2
            - source.mate(other - 2).filter(|_| source.word(other - 2) == "]").map_or(0, |open| other - 1 - open);
        match (own_type, source.resolve(base).filter(|_| source.is_name(base))) {
            _ if is_designator => {
                !source.ends_operand(other - 2)
                    && source.parent(source.parent(other)) == source.parent(source.parent(at))
                    && source.segment(other) == source.segment(at)
            }
            (Some(a), Some(b)) => source.symbol(a.base) == source.symbol(b.base),
            _ => source.symbol(base) == source.symbol(owner) && source.is_name(owner),
        }
    };
    let places = source.occurrences(source.symbol(new));
    let near = places.partition_point(|&i| (i as usize) < at);
    let next = source.word(at + 1);
    let is_used_alike = |&i: &u32| source.word(i as usize + 1) == next;
    let nearby = &places[near.saturating_sub(24)..places.len().min(near + 24)];
    (nearby.iter().any(has_same_owner) || has_same_owner(&places[0]))
        && (!matches!(next, "->" | "." | "[" | "(") || nearby.iter().any(is_used_alike))
}
