//! An index that can be one past the end.

use super::Certainty::{Certain, Hint, Likely};
use super::conditions::leaves;
use super::sizes::{is_allocator, length};
use super::{Kind, Suspicion, one, rest_of_function};
use crate::c::{Edit, Role, Source, Tokens, has_piece};

/// Whether `bound` is known to be how many elements `array` has.
fn is_length(source: &Source, array: &Tokens, bound: &Tokens) -> bool {
    let bound = source.without_cast(source.without_parentheses(bound.clone()));
    let declaration = source.resolve(array.end - 1);
    if bound.clone().any(|i| matches!(source.word(i), "++" | "--")) {
        return false;
    }
    let names_it = source.word(bound.start + 1) == "("
        && source.same(bound.start + 2..bound.start + 2 + array.len(), array.clone())
        && source.word(bound.start + 2 + array.len()) == ")";
    if names_it {
        let (name, rest) = (source.word(bound.start), bound.start + 3 + array.len()..bound.end);
        return match rest.len() {
            0 if name == "sizeof" => declaration.is_none_or(|d| d.is_array),
            0 => {
                name != "strlen"
                    && (crate::c::is_upper(name) || name.contains("elem") || name.contains("items"))
                    && has_piece(
                        name,
                        &["array", "size", "elements", "nelem", "nelems", "nitems", "count", "countof", "dim", "elems"],
                    )
            }
            _ => {
                name == "sizeof"
                    && source.word(rest.start) == "/"
                    && source.expression_from(rest.start + 1, 11).end == rest.end
            }
        };
    }
    if let Some(declaration) = declaration.filter(|d| d.is_array) {
        // Another struct or another branch of an `#if` may give the name another length, and `a[1]` may be open-ended.
        let all = source
            .occurrences(source.symbol(declaration.name))
            .iter()
            .take(256)
            .filter_map(|&i| source.declares(i as usize));
        let mut rivals = all.chain([declaration]).filter(|d| {
            d.role == declaration.role
                && (d.role == Role::Field || source.segment(d.name) == source.segment(declaration.name))
        });
        return !matches!(&*source.text(bound.clone()), "0" | "1")
            && rivals.all(|d| length(source, d).is_some_and(|length| source.same(length, bound.clone())));
    }
    let function = source.segment(array.start);
    let Some(set) = source.repeats(array, function.start..array.start).rfind(|&i| source.word(i + array.len()) == "=")
    else {
        return false;
    };
    let call = source.without_cast(source.expression_from(set + array.len() + 1, 0)).start;
    let Some(close) = source.mate(call + 1).filter(|_| is_allocator(source.word(call))) else { return false };
    let is_factor = |i: usize| {
        matches!(source.word(i - 1), "(" | "," | "*") && matches!(source.word(i + bound.len()), ")" | "," | "*")
    };
    let is_changed = source
        .repeats(&bound, close..bound.start)
        .any(|i| matches!(source.word(i + bound.len()), "=" | "--" | "-=") || source.word(i - 1) == "--");
    !is_changed
        && (call..close).all(|i| source.word(i) != "+")
        && has_piece(source.word(call), &["malloc", "calloc", "xmalloc", "xcalloc", "zalloc"])
        && source.repeats(&bound, call..close).any(is_factor)
}

/// The arrays that `index` alone subscripts inside `within`.
fn subscripted(source: &Source, index: &Tokens, within: Tokens) -> impl Iterator<Item = Tokens> {
    let length = index.len();
    let places = source.repeats(index, within).take_while(move |&i| !crate::c::is_assignment(source.word(i + length)));
    let subscripts = places.filter(move |&i| source.word(i - 1) == "[" && source.word(i + length) == "]");
    subscripts.filter_map(|i| {
        let whole = source.expression_before(i - 1, 12);
        let start = whole.clone().find(|&at| source.is_name(at) && source.is_path(&(at..whole.end)))?;
        Some(start..whole.end)
    })
}

/// `for (i = 0; i <= N; i++) a[i]`, and `if (i > N) return; a[i]`, where `a` has `N` elements.
pub fn past_the_end(source: &Source, at: usize) -> Option<Suspicion> {
    let (index, bound) = source.operands(at)?;
    let index = source.without_cast(index);
    let open = source.enclosing(at).last().filter(|_| source.is_path(&index) && !source.has_effects(&index))?;
    let body = source.whole_statement(source.mate(open)? + 1)?;
    let (within, better) = match (source.word(at), source.word(open - 1)) {
        ("<=", "for" | "while" | "if") => (at..body.end, "<"),
        (">", "if") if leaves(source, body.start) || source.word(body.end) == "else" => {
            (rest_of_function(source, body.end), ">=")
        }
        _ => return None,
    };
    // Another test of the index may already keep it in range.
    let is_guarded = |array: &Tokens| {
        source.repeats(&index, bound.end..array.start).any(|i| {
            crate::c::is_comparison(source.word(i + index.len()))
                && source.repeats(&bound, i..i + index.len() + 2).next().is_some()
        })
    };
    let arrays: Vec<_> = subscripted(source, &index, within).take(8).filter(|array| !is_guarded(array)).collect();
    let says = |words: &[&str]| bound.clone().any(|i| source.is_name(i) && has_piece(source.word(i), words));
    let is_count = says(&["count", "n", "num", "nb", "size", "len", "length", "cnt", "nr", "argc", "max"])
        && !bound.clone().any(|i| matches!(source.word(i), "-" | "+"));
    let from_zero = source.word(open - 1) != "for" || source.word(index.start - 2) == "0";
    let (array, certainty) = match arrays.iter().find(|array| is_length(source, array, &bound)) {
        Some(array) => (array, Certain),
        None => (arrays.first().filter(|_| is_count && from_zero)?, Hint),
    };
    let reason = format!(
        "`{}` can equal `{}` at line {}, which {} one past the end of `{}`",
        source.text(index.clone()),
        source.text(bound.clone()),
        source.line(array.start),
        if certainty == Hint { "looks" } else { "is" },
        source.text(array.clone())
    );
    Some(Suspicion::new(Kind::OffByOne, certainty, one(at), reason).replace(source, better))
}

fn array_before(source: &Source, open: usize) -> Option<(Tokens, Tokens)> {
    let (array, index) = (source.expression_before(open, 12), open + 1..source.mate(open)?);
    (!array.is_empty()
        && !index.is_empty()
        && source.is_path(&array)
        && source.declares(open - 1).is_none()
        && source.word(index.end + 1) == "=")
        .then_some((array, index))
}

/// `buffer[sizeof(buffer)] = 0;`
pub fn index_is_size(source: &Source, at: usize) -> Option<Suspicion> {
    let (array, index) = array_before(source, at).filter(|(array, index)| is_length(source, array, index))?;
    let is_allocated =
        source.resolve(array.end - 1).is_none_or(|d| !d.is_array) && source.word(index.start) != "sizeof";
    let reason = format!("`{}` is one past the end of `{}`", source.text(index.clone()), source.text(array.clone()));
    let certainty = if is_allocated {
        Hint
    } else if array.len() > 1 && source.word(index.start) != "sizeof" {
        Likely
    } else {
        Certain
    };
    Some(Suspicion::new(Kind::OffByOne, certainty, index.clone(), reason).repair(Edit::append(
        source,
        index.end - 1,
        " - 1",
    )))
}

/// `n = read(fd, buffer, sizeof(buffer)); buffer[n] = 0;`
pub fn terminator_after_read(source: &Source, at: usize) -> Option<Suspicion> {
    let (array, index) = array_before(source, at).filter(|(_, index)| index.len() == 1)?;
    let uses: Vec<_> = source.repeats(&index, source.segment(at).start..at).collect();
    let since = &uses[uses.iter().rposition(|&i| crate::c::is_assignment(source.word(i + 1)))?..];
    let call = since[0] + 2;
    let size = matches!(source.word(call), "read" | "recv" | "readlink" | "recvfrom" | "pread")
        .then(|| source.arguments(call))?;
    let [_, buffer, size, ..] = &size[..] else { return None };
    let is_bounded = since[1..].iter().any(|&i| {
        matches!(source.word(i + 1), ">" | ">=" | "==" | "<") && !matches!(source.word(i + 2), "0" | "-" | "1")
    });
    (source.same(buffer.clone(), array.clone()) && is_length(source, &array, size) && !is_bounded).then(|| {
        let reason = format!(
            "this can fill `{}`, and line {} then writes one past its end",
            source.text(array),
            source.line(at)
        );
        Suspicion::new(Kind::OffByOne, Likely, size.clone(), reason).repair(Edit::append(source, size.end - 1, " - 1"))
    })
}
