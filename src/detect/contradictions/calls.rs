//! Arguments that do not fit what is called.

use super::Certainty::{Certain, Hint, Likely};
use super::conditions::comparison;
use super::{Kind, Suspicion, one};
use crate::c::{self, Edit, Role, Source, Tokens, has_piece};
use crate::detect::spelling::are_opposites;

/// `memset(p, size, 0)`.
pub fn zero_length(source: &Source, at: usize) -> Option<Suspicion> {
    let [_, value, size] = &(source.word(at) == "memset").then(|| source.arguments(at))?[..] else { return None };
    let is_size = source.word(value.start) == "sizeof"
        && source.word(size.start) != "sizeof"
        && size.len() == 1
        && source.is_literal(size.start);
    let is_zero =
        size.len() == 1 && source.word(size.start) == "0" && !value.is_empty() && source.word(value.start) != "0";
    (is_zero || is_size).then(|| {
        let reason = "`memset` takes the value first and the size last".into();
        Suspicion::new(Kind::SwappedArguments, Certain, value.start..size.end, reason).repair(Edit::swap(
            source,
            value.clone(),
            size.clone(),
        ))
    })
}

/// `memcmp(a, b, n != 0)`.
pub fn comparison_inside(source: &Source, at: usize) -> Option<Suspicion> {
    let name = source.word(at);
    let takes_no_truth = matches!(
        name,
        "memcmp"
            | "strcmp"
            | "strncmp"
            | "strcasecmp"
            | "strncasecmp"
            | "strlen"
            | "read"
            | "write"
            | "open"
            | "close"
            | "ioctl"
            | "bind"
            | "connect"
            | "setsockopt"
            | "stat"
            | "fstat"
    );
    let last = (takes_no_truth && !source.is_member(at)).then(|| source.arguments(at).pop())??;
    let (_, operator, right) = comparison(source, last.clone())
        .filter(|(_, _, right)| right.end == last.end && right.len() <= 2 && source.is_constant(right.end - 1))?;
    source.is_tested(at..last.end + 1).then(|| {
        let reason = format!("`{}` is inside the call, so `{name}` gets 0 or 1", source.text(operator..right.end));
        Suspicion::new(Kind::Precedence, Certain, one(operator), reason)
            .repair(Edit::close_earlier(source, operator, last.end))
    })
}

/// The name that an argument ends with.
fn last_name(source: &Source, argument: &Tokens) -> Option<usize> {
    let start = argument.start + usize::from(matches!(source.word(argument.start), "&" | "*"));
    (start < argument.end && source.is_path(&(start..argument.end)) && source.is_name(argument.end - 1))
        .then(|| argument.end - 1)
}

/// `resize(height, width)` for `resize(int width, int height)`.
pub fn against_parameters(source: &Source, at: usize) -> Option<Suspicion> {
    let is_definition = |&name: &usize| {
        source.declares(name).is_some_and(|d| d.role == Role::Function)
            || source.function_at(name).is_some_and(|f| f.name == name)
    };
    let definition = source
        .occurrences(source.symbol(at))
        .iter()
        .take(64)
        .map(|&i| i as usize)
        .rfind(is_definition)
        .filter(|_| !source.is_member(at))?;
    let (parameters, arguments) = (source.arguments(definition), source.arguments(at));
    if parameters.len() != arguments.len()
        || arguments.len() > 16
        || source.symbol(source.function_at(at)?.name) == source.symbol(at)
    {
        return None;
    }
    let parameter = |index: usize| parameters[index].clone().find_map(|i| source.declares(i));
    // How well an argument's name says what a parameter's says, where the other parameter's does not.
    let fit = |argument: usize, own: usize, other: usize| {
        let says = |name: usize| c::pieces(source.word(name)).all(|piece| has_piece(source.word(argument), &[piece]));
        u8::from(says(own) && !says(other)) + u8::from(source.symbol(argument) == source.symbol(own))
    };
    let swapped = |(i, j): (usize, usize)| {
        let (a, b, p, q) =
            (last_name(source, &arguments[i])?, last_name(source, &arguments[j])?, parameter(i)?, parameter(j)?);
        let fits = [fit(a, q.name, p.name), fit(b, p.name, q.name)];
        // Types say more than names.
        let suits = |argument: usize, base: usize| {
            source.resolve(argument).is_some_and(|d| source.symbol(d.base) == source.symbol(base))
        };
        let is_typed = suits(a, p.base) && suits(b, q.base) && !suits(a, q.base);
        (fits[0] > 0 && fits[1] > 0 && !is_typed).then_some((i, j, p, q, fits == [2, 2]))
    };
    let (i, j, p, q, is_exact) = (0..arguments.len()).flat_map(|j| (0..j).map(move |i| (i, j))).find_map(swapped)?;
    // Calling it both ways in one function, or with names as bland as `a` and `b`, is how one reverses it on purpose.
    let is_mirror = |other: usize| {
        other != at
            && source.arguments(other).get(i).is_some_and(|first| source.same(first.clone(), arguments[j].clone()))
    };
    let is_meant = source.repeats(&one(at), source.segment(at)).any(is_mirror)
        || has_piece(
            source.word(source.function_at(at)?.name),
            &["reverse", "rev", "swap", "transpose", "rotate", "flip", "inverse", "reply"],
        );
    let (old, new) = c::difference(source.word(p.name), source.word(q.name));
    let is_bland = old.len().max(new.len()) == 1 && !matches!((old, new), (b"x", b"y") | (b"w", b"h"));
    let certainty = if !is_meant && !is_bland && (is_exact || are_opposites(source.word(p.name), source.word(q.name))) {
        Likely
    } else {
        Hint
    };
    let reason = format!(
        "`{}` takes `{}` before `{}` (line {})",
        source.word(at),
        source.word(p.name),
        source.word(q.name),
        source.line(definition)
    );
    let edit = Edit::swap(source, arguments[i].clone(), arguments[j].clone());
    Some(Suspicion::new(Kind::SwappedArguments, certainty, arguments[i].clone(), reason).repair(edit))
}

#[derive(Clone, Copy, PartialEq)]
enum Value {
    Whole,
    Real,
    Text,
    Other,
}

/// What each conversion in a format wants, and the offset of its letter.
fn conversions(format: &[u8]) -> Option<Vec<(Value, usize)>> {
    let (mut wanted, mut at) = (Vec::new(), 0);
    while let Some(percent) = memchr::memchr(b'%', &format[at..]) {
        at += percent + 1;
        while b"-+ #0123456789.*hlzjtL".contains(format.get(at)?) {
            wanted.extend((format[at] == b'*').then_some((Value::Other, at)));
            at += 1;
        }
        match format[at] {
            b'd' | b'i' | b'u' | b'x' | b'X' | b'o' | b'c' => wanted.push((Value::Whole, at)),
            b'f' | b'g' | b'e' => wanted.push((Value::Real, at)),
            b's' => wanted.push((Value::Text, at)),
            b'p' => wanted.push((Value::Other, at)),
            b'%' => {}
            _ => return None,
        }
        at += 1;
    }
    Some(wanted)
}

fn value(source: &Source, argument: &Tokens) -> Value {
    let declaration = source
        .resolve(argument.start)
        .filter(|d| argument.len() == 1 && matches!(d.role, Role::Local | Role::Parameter | Role::Global));
    match declaration.map(|d| (source.word(d.base), d.depth(), source.is_number(d))) {
        Some(("char", 1, _)) => Value::Text,
        Some(("float" | "double", 0, _)) => Value::Real,
        Some((_, 0, true)) => Value::Whole,
        None if source.word(argument.start) == "strerror"
            && source.mate(argument.start + 1) == Some(argument.end - 1) =>
        {
            Value::Text
        }
        None if argument.len() == 1 && source.kind(argument.start) == c::Kind::String => Value::Text,
        None if argument.len() == 1 && source.word(argument.start) == "errno" => Value::Whole,
        _ => Value::Other,
    }
}

/// `printf("%s: %d", count, name)`, and `scanf("%d", count)`.
pub fn format_disagrees(source: &Source, at: usize) -> Option<Suspicion> {
    let arguments = source.arguments(at);
    let index = arguments
        .iter()
        .position(|a| a.len() == 1 && source.kind(a.start) == c::Kind::String && source.word(a.start).contains('%'))?;
    let (format, values) = (source.span(arguments[index].start), &arguments[index + 1..]);
    let wanted = conversions(&source.bytes[format.clone()]).filter(|wanted| wanted.len() == values.len())?;
    let given: Vec<_> = values.iter().map(|argument| value(source, argument)).collect();
    let is_standard = matches!(source.word(at), "printf" | "fprintf" | "sprintf" | "snprintf" | "syslog");
    if source.word(at).contains("scan") {
        let plain = given
            .iter()
            .position(|given| matches!(given, Value::Whole | Value::Real))
            .filter(|_| source.word(at).ends_with("scanf"))?;
        let reason = format!("`{}` needs the address of `{}`", source.word(at), source.text(values[plain].clone()));
        return Some(Suspicion::new(Kind::FormatMismatch, Certain, values[plain].clone(), reason).repair(Edit::wrap(
            source,
            values[plain].clone(),
            "&",
            "",
        )));
    }
    let clashes = |wanted: Value, given: Value| wanted != given && wanted != Value::Other && given != Value::Other;
    let wrong = (0..values.len()).find(|&i| clashes(wanted[i].0, given[i]))?;
    let partner = (0..values.len()).find(|&i| {
        wanted[i].0 == given[wrong]
            && given[i] != wanted[i].0
            && (given[i] == wanted[wrong].0 || given[i] == Value::Other && values.len() == 2)
    });
    let letter = format.start + wanted[wrong].1;
    let reason = format!(
        "`%{}` does not fit the type of `{}`",
        char::from(source.bytes[letter]),
        source.text(values[wrong].clone())
    );
    let edit = match partner {
        Some(other) => Edit::swap(source, values[wrong.min(other)].clone(), values[wrong.max(other)].clone()),
        None if source.bytes[letter - 1].is_ascii_alphabetic() => return None,
        None => {
            let base = source.resolve(values[wrong].start).map_or("int", |d| source.word(d.base));
            let text = match (given[wrong], base) {
                (Value::Text, _) => "s",
                (Value::Real, _) => "f",
                (_, "char") => "c",
                (_, "size_t") => "zu",
                (_, "int" | "short" | "unsigned") => "d",
                _ => return None,
            };
            Edit { span: letter..letter + 1, text: text.into() }
        }
    };
    // Other functions may give the letters their own meaning.
    let prints = ["printf", "log", "err", "warn", "debug", "die", "msg", "info", "trace"]
        .iter()
        .any(|part| source.word(at).to_ascii_lowercase().contains(part));
    let certainty = if is_standard {
        Certain
    } else if prints {
        Likely
    } else {
        Hint
    };
    Some(Suspicion::new(Kind::FormatMismatch, certainty, values[wrong].clone(), reason).repair(edit))
}

/// `lock(m); … lock(m); return;`
pub fn locked_twice(source: &Source, at: usize) -> Option<Suspicion> {
    let name = source.word(at);
    let opposite = [("_lock", "_unlock"), ("_LOCK", "_UNLOCK"), ("Lock", "Unlock")]
        .iter()
        .find(|(lock, _)| name.contains(lock) && has_piece(name, &["lock"]))
        .map(|(lock, unlock)| name.replacen(lock, unlock, 1))?;
    let (call, function) =
        (at..source.mate(at + 1).filter(|_| source.word(at - 1) != "=")? + 1, source.function_at(at)?);
    let first = source.repeats(&call, function.body..at).next_back().filter(|&first| {
        source.starts_statement(first) && source.mate(source.parent(first)).is_some_and(|close| close > at)
    })?;
    let unlock = source.find(&opposite);
    let unlocks = |within: Tokens| unlock.map_or(&[][..], |unlock| source.occurrences_in(unlock, within));
    // An unlock on a path that has left does not count.
    let has_left = |&i: &u32| {
        let block = source.parent(i as usize);
        source.mate(block).is_some_and(|close| close < at) && super::conditions::leaves(source, block)
    };
    let between = first + call.len()..at;
    let is_interrupted = between.len() > 4 * c::WALK
        || between.clone().any(|i| {
            matches!(source.word(i), "case" | "#else")
                || source.word(i) == ":" && source.starts_statement(i - 1)
                || Some(source.symbol(i)) != unlock
                    && source.is_call(i)
                    && has_piece(source.word(i), &["unlock", "unlocked", "release"])
                || source.is_name(i)
                    && source.word(i + 1) == "="
                    && call.clone().any(|part| source.symbol(part) == source.symbol(i) && !source.is_member(part))
        });
    let block_end = source.mate(source.parent(at))?;
    let is_known = unlock.is_some() || name.starts_with("pthread_");
    (is_known
        && !is_interrupted
        && unlocks(between).iter().all(has_left)
        && unlocks(at..block_end).is_empty()
        && source.word(call.end) == ";")
        .then(|| {
            let reason =
                format!("line {} has taken this lock already, and nothing here releases it", source.line(first));
            Suspicion::new(Kind::WrongCall, Likely, one(at), reason).replace(source, opposite.clone())
        })
}

/// `memcpy(src, dst, n)`.
pub fn copies_backwards(source: &Source, at: usize) -> Option<Suspicion> {
    let copies = matches!(
        source.word(at),
        "memcpy" | "memmove" | "strcpy" | "strncpy" | "strlcpy" | "strcat" | "strncat" | "strlcat"
    );
    let [to, from, ..] = &copies.then(|| source.arguments(at))?[..] else { return None };
    let is_const = |argument: &Tokens| {
        let declaration = source
            .resolve(argument.start)
            .filter(|d| d.depth() == 1 && (argument.len() == 1 || source.word(argument.start + 1) == "+"));
        let has_const = |d: &c::Declaration| {
            (d.base - 2..d.name)
                .rev()
                .skip(usize::from(d.pointers))
                .take_while(|&i| !matches!(source.word(i), "," | "(" | ";" | "{" | "*"))
                .any(|i| source.word(i) == "const")
        };
        declaration.is_some_and(has_const) || source.kind(argument.start) == c::Kind::String
    };
    let is_named =
        |argument: &Tokens, words: &[&str]| argument.len() == 1 && words.contains(&source.word(argument.start));
    let (certainty, reason) = match () {
        () if is_const(to) && !is_const(from) => (
            Certain,
            format!("`{}` writes to its first argument, and `{}` is const", source.word(at), source.text(to.clone())),
        ),
        () if is_named(to, &["src", "source"]) && is_named(from, &["dst", "dest", "destination"]) => {
            (Likely, format!("`{}` takes the destination first", source.word(at)))
        }
        () => return None,
    };
    Some(Suspicion::new(Kind::SwappedArguments, certainty, to.clone(), reason).repair(Edit::swap(
        source,
        to.clone(),
        from.clone(),
    )))
}
