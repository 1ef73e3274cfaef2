//! A size that is not the size of the thing beside it.

use super::Certainty::{Certain, Hint, Likely};
use super::{Kind, Suspicion, one, rest_of_function};
use crate::c::{Declaration, Edit, Role, Source, Tokens, has_piece};

/// The call whose argument holds a `sizeof (…)`, and what is inside its parentheses.
fn sized_call(source: &Source, at: usize) -> Option<(usize, Tokens)> {
    let operand =
        if source.word(at + 1) == "(" { at + 2..source.mate(at + 1)? } else { source.expression_from(at + 1, 12) };
    let callee = source.parent(at).checked_sub(1)?;
    (source.is_call(callee) && !operand.is_empty()).then_some((callee, operand))
}

pub fn is_allocator(name: &str) -> bool {
    name.to_ascii_lowercase().contains("alloc")
}

/// What the result of a call is assigned to.
pub fn receiver(source: &Source, callee: usize) -> Option<Tokens> {
    let cast = source.mate(callee - 1).filter(|_| source.word(callee - 1) == ")");
    let operator = cast.unwrap_or(callee) - 1;
    (source.word(operator) == "=").then(|| source.target(operator)).filter(|target| !target.is_empty())
}

/// The memory that a call is told the size of: its buffer, or where its allocation goes.
fn memory(source: &Source, callee: usize, at: usize) -> Option<Tokens> {
    let (name, arguments) = (source.word(callee), source.arguments(callee));
    let own = arguments.iter().position(|argument| argument.contains(&at))?;
    let index = match (name, own) {
        ("memset" | "memcpy" | "memcmp" | "memmove" | "strncpy" | "strlcpy" | "strlcat", 2) => 0,
        ("snprintf" | "vsnprintf" | "fgets" | "bzero" | "explicit_bzero" | "fread" | "fwrite" | "strftime", 1) => 0,
        ("read" | "write" | "recv" | "send" | "readlink" | "pread", 2) => 1,
        _ => return receiver(source, callee).filter(|_| is_allocator(name)),
    };
    Some(source.without_cast(arguments[index].clone()))
}

/// `memset(p, 0, sizeof(p))`, `p = malloc(sizeof(p))` and `sizeof(&x)`.
pub fn size_of_pointer(source: &Source, at: usize) -> Option<Suspicion> {
    let (callee, operand) = sized_call(source, at)?;
    let memory = memory(source, callee, at)?;
    let reason = format!("this is the size of a pointer, not of what `{}` points to", source.text(operand.clone()));
    let suspect = |certainty, edit| Suspicion::new(Kind::WrongSize, certainty, operand.clone(), reason).repair(edit);
    let is_source = source.word(callee).starts_with("mem")
        && source.arguments(callee).get(1).is_some_and(|second| source.same(second.clone(), operand.clone()));
    if !source.same(memory.clone(), operand.clone()) && !is_source {
        return None;
    }
    if source.word(operand.start) == "&" {
        return Some(suspect(Certain, Edit::replace(source, one(operand.start), "")));
    }
    let declaration = source.resolve(operand.end - 1).filter(|_| source.is_path(&operand));
    let is_allocated = is_allocator(source.word(callee));
    let is_pointer = declaration.map_or(is_allocated, |d| d.pointers > 0 && !d.is_array);
    // The size of a buffer of bytes is not written anywhere that a patch could take it from.
    let is_bytes = declaration.is_some_and(|d| {
        d.pointers == 1 && matches!(source.word(d.base), "char" | "void" | "uint8_t" | "u8" | "u_char")
    });
    let is_harmless = declaration.is_some_and(|d| d.pointers > 1);
    let certainty = if is_harmless || operand.len() > 1 && !is_allocated {
        Hint
    } else if declaration.is_none() {
        Likely
    } else {
        Certain
    };
    (is_pointer && !is_bytes).then(|| suspect(certainty, Edit::wrap(source, operand.clone(), "*", "")))
}

/// The tokens between the brackets of an array's declaration.
pub fn length(source: &Source, declaration: &Declaration) -> Option<Tokens> {
    let close =
        source.mate(declaration.name + 1).filter(|_| declaration.is_array && declaration.role != Role::Parameter)?;
    Some(declaration.name + 2..close).filter(|length| !length.is_empty())
}

/// `memset(&a, 0, sizeof(b))`, and `a = malloc(sizeof(*b))`.
pub fn size_of_another(source: &Source, at: usize) -> Option<Suspicion> {
    let (callee, operand) = sized_call(source, at)?;
    let memory = memory(source, callee, at)?;
    let (takes_address, follows) = (source.word(memory.start) == "&", source.word(operand.start) == "*");
    let (own, other) =
        (memory.start + usize::from(takes_address)..memory.end, operand.start + usize::from(follows)..operand.end);
    let arguments = source.arguments(callee);
    let is_whole = arguments.iter().any(|argument| {
        argument.start == at && (argument.end == operand.end + 1 || source.word(operand.end + 1) == "-")
    }) || is_allocator(source.word(callee));
    let is_mentioned = source.repeats(&other, callee..source.mate(callee + 1)?).any(|i| i != other.start);
    if !source.is_path(&own)
        || !source.is_path(&other)
        || source.same(own.clone(), other.clone())
        || is_mentioned
        || !is_whole
        || source.is_type_name(other.start)
    {
        return None;
    }
    let types = source.resolve(own.end - 1).zip(source.resolve(other.end - 1));
    let certainty = match types {
        Some((a, b)) if a.is_array && b.is_array && !follows && !takes_address => {
            let same_length = length(source, a).zip(length(source, b)).is_some_and(|(a, b)| source.same(a, b));
            if same_length || source.word(callee).starts_with("mem") && source.word(callee) != "memset" {
                Hint
            } else {
                Likely
            }
        }
        Some((a, b)) if source.same_type(a, b) => Hint,
        Some((a, b)) if takes_address && a.depth() + b.depth() == 0 && source.word(callee) == "memset" => Likely,
        Some((a, b))
            if follows
                && a.pointers == 1
                && b.pointers == 1
                && !source.is_number(a)
                && source.word(a.base) != "void"
                && ["malloc", "calloc", "zalloc", "memset"].iter().any(|end| source.word(callee).ends_with(end))
                && !arguments.iter().any(|a| a.clone().any(|i| source.word(i) == "+")) =>
        {
            Likely
        }
        _ if own.len() == other.len() => Hint,
        _ => return None,
    };
    let reason = format!(
        "this is the size of `{}`, but the memory is `{}`",
        source.text(other.clone()),
        source.text(own.clone())
    );
    let is_pointer =
        !takes_address && !follows && source.resolve(own.end - 1).is_none_or(|d| !d.is_array) && own.len() == 1;
    (!is_pointer).then(|| Suspicion::new(Kind::WrongSize, certainty, other, reason).replace(source, source.text(own)))
}

/// `sizeof(buffer - 1)`.
pub fn arithmetic_inside(source: &Source, at: usize) -> Option<Suspicion> {
    let close = source.mate(at + 1).filter(|_| source.word(at + 1) == "(")?;
    let operand = at + 2..close.checked_sub(2)?;
    (!operand.is_empty()
        && source.is_path(&operand)
        && matches!(source.word(operand.end), "+" | "-")
        && source.number(close - 1).is_some_and(|n| n > 0))
    .then(|| {
        let reason =
            format!("`{}` is inside `sizeof`, which gives the size of its type", source.text(operand.end..close));
        Suspicion::new(Kind::WrongSize, Certain, operand.end..close, reason).repair(Edit::close_earlier(
            source,
            operand.end,
            close,
        ))
    })
}

/// `p = malloc(strlen(s)); strcpy(p, s);`, and `malloc(strlen(s + 1))`.
pub fn no_room_for_terminator(source: &Source, at: usize) -> Option<Suspicion> {
    let name = source.word(at);
    let size = (has_piece(name, &["malloc", "xmalloc", "kmalloc", "alloca", "realloc", "xrealloc"]))
        .then(|| source.arguments(at).pop())??;
    let target = receiver(source, at)?;
    let length = match source.repeats(&size, source.segment(at).start..at).next_back() {
        Some(set) if size.len() == 1 && source.word(set + 1) == "=" => source.expression_from(set + 2, 0),
        _ => size.clone(),
    };
    if source.word(length.start) != "strlen" || source.mate(length.start + 1) != Some(length.end - 1) {
        return None;
    }
    let is_misplaced = source.word(length.end - 3) == "+" && source.word(length.end - 2) == "1";
    let string = length.start + 2..length.end - if is_misplaced { 3 } else { 1 };
    let terminates = |&i: &usize| {
        let after = i + target.len();
        matches!(source.word(i - 2), "strcpy" | "sprintf" | "strcat")
            && source.word(after) == ","
            && source.repeats(&string, after..source.statement(i).end).next().is_some()
            || source.word(after) == "["
                && source.same(after + 1..after + 1 + size.len(), size.clone())
                && source.word(after + 1 + size.len()) == "]"
    };
    let write = source.repeats(&target, rest_of_function(source, size.end)).take(6).find(terminates)?;
    let reason = format!("this leaves no room for the terminator that line {} writes", source.line(write));
    let edit = if is_misplaced {
        Edit::close_earlier(source, length.end - 3, length.end - 1)
    } else {
        Edit::append(source, size.end - 1, " + 1")
    };
    Some(Suspicion::new(Kind::OffByOne, Certain, size, reason).repair(edit))
}

/// `T **list = malloc(n * sizeof(T))`, and `T *item = malloc(sizeof(T *))`.
pub fn size_of_wrong_depth(source: &Source, at: usize) -> Option<Suspicion> {
    let (callee, operand) = sized_call(source, at)?;
    let target = receiver(source, callee).filter(|target| {
        is_allocator(source.word(callee)) && source.is_path(target) && source.is_name(target.end - 1)
    })?;
    let declaration = source.resolve(target.end - 1).filter(|d| d.pointers > 0 && !d.is_array)?;
    let stars = operand.clone().rev().take_while(|&i| source.word(i) == "*").count();
    let base = operand.end - stars - 1;
    let is_alone = source.occurrences_in(source.symbol(at), callee..source.mate(callee + 1)?).len() == 1;
    if !is_alone
        || source.symbol(base) != source.symbol(declaration.base)
        || source.word(base) == "void"
        || source.word(operand.start) == "*"
    {
        return None;
    }
    let reason = format!(
        "this is not the size of what `{}` points to (line {})",
        source.text(target.clone()),
        source.line(declaration.name)
    );
    // Too much memory does little harm, and a struct is seldom smaller than a pointer.
    let (is_short, edit) = match (usize::from(declaration.pointers), stars) {
        (1, 1) => (
            !source.is_number(declaration),
            Edit { span: source.span(base).end..source.span(base + 1).end, text: Vec::new() },
        ),
        (2, 0) => (source.is_number(declaration), Edit::append(source, base, " *")),
        _ => return None,
    };
    // A field may be another struct's, and a typedef may hide a pointer.
    let is_plain = source.word(base - 1) == "struct" || source.is_number(declaration);
    let certainty = if !is_short || target.len() > 1 {
        Hint
    } else if is_plain {
        Certain
    } else {
        Likely
    };
    Some(Suspicion::new(Kind::WrongSize, certainty, operand, reason).repair(edit))
}

/// `send(fd, packet, sizeof(packet))`, where `packet` points to a struct.
pub fn size_of_pointer_elsewhere(source: &Source, at: usize) -> Option<Suspicion> {
    let name = at + 2;
    let is_plain = source.word(at + 1) == "(" && source.word(name + 1) == ")";
    let declaration = source.resolve(name).filter(|d| {
        is_plain && d.pointers == 1 && !d.is_array && !matches!(source.word(d.base), "char" | "void" | "uint8_t" | "u8")
    })?;
    let statement = source.statement(at);
    let others = || source.repeats(&(name..name + 1), statement.clone()).filter(|&i| i != name);
    if others().any(|i| source.word(i - 1) == "&" && !matches!(source.word(i + 1), "->" | "["))
        || source.word(name + 2) == "/"
    {
        return None;
    }
    let is_passed = others().any(|i| {
        source.parent(i) == source.parent(at) && matches!(source.word(i + 1), "," | ")") && source.word(i - 1) != "*"
    });
    let reason = format!(
        "this is the size of a pointer, not of what `{}` points to (line {})",
        source.word(name),
        source.line(declaration.name)
    );
    Some(Suspicion::new(Kind::WrongSize, if is_passed { Likely } else { Hint }, one(name), reason).repair(Edit::wrap(
        source,
        one(name),
        "*",
        "",
    )))
}

/// `p = malloc(n); … p[n] = 0;`
pub fn no_room_for_last(source: &Source, at: usize) -> Option<Suspicion> {
    let (target, arguments) = (receiver(source, at).filter(|_| is_allocator(source.word(at)))?, source.arguments(at));
    let close = source.mate(at + 1).filter(|&close| (at..close).all(|i| source.word(i) != "+"))?;
    let counts = arguments
        .iter()
        .map(|argument| source.expression_from(argument.start, 12))
        .filter(|count| source.is_path(count) && !source.is_constant(count.start));
    let uses = || {
        source
            .repeats(&target, rest_of_function(source, close))
            .take(12)
            .take_while(|&i| source.word(i + target.len()) != "=")
    };
    let written = |count: Tokens| {
        let is_last = |&i: &usize| {
            let index = i + target.len() + 1..i + target.len() + 1 + count.len();
            source.word(index.start - 1) == "["
                && source.same(index.clone(), count.clone())
                && source.word(index.end) == "]"
                && source.word(index.end + 1) == "="
        };
        let write = uses().find(is_last)?;
        let is_changed = |i: usize| {
            [i - 1, i + count.len()].iter().any(|&j| matches!(source.word(j), "++" | "--"))
                || crate::c::is_assignment(source.word(i + count.len()))
                || source.word(i - 1) == "&"
        };
        (!source.repeats(&count, close..write).any(is_changed)).then_some((count, write))
    };
    let (count, write) = counts.into_iter().find_map(written)?;
    let edit = if source.word(count.end) == "*" {
        Edit::wrap(source, count.clone(), "(", " + 1)")
    } else {
        Edit::append(source, count.end - 1, " + 1")
    };
    let reason = format!(
        "line {} writes element `{}`, which is one past this size",
        source.line(write),
        source.text(count.clone())
    );
    let is_standard = ["malloc", "calloc", "realloc"].iter().any(|end| source.word(at).ends_with(end));
    Some(Suspicion::new(Kind::OffByOne, if is_standard { Certain } else { Hint }, count, reason).repair(edit))
}
