//! A call's result, read against the convention of what was called.

use super::Certainty::{Certain, Hint, Likely};
use super::conditions::comparison;
use super::{Kind, Suspicion, has_piece, one};
use crate::c::{Edit, Source, Tokens};

/// The function whose result some tokens hold: a call, an assignment of one, or a variable that was last set by one.
pub fn producer(source: &Source, tokens: Tokens) -> Option<usize> {
    let tokens = source.without_parentheses(tokens);
    let end = source.expression_from(tokens.start, 1).end;
    let value = match () {
        () if source.is_call(tokens.start) => tokens.start,
        () if end < tokens.end && source.word(end) == "=" => end + 1,
        () if !source.is_path(&tokens) => return None,
        () => {
            let earlier = source.repeats(&tokens, source.segment(tokens.start).start..tokens.start);
            earlier.rev().take(3).map(|i| i + tokens.len()).find(|&i| source.word(i) == "=")? + 1
        }
    };
    Some(source.without_cast(source.expression_from(value, 0)).start).filter(|&callee| source.is_call(callee))
}

/// `fd = open(…); if (fd <= 0)`.
pub fn descriptor_zero(source: &Source, at: usize) -> Option<Suspicion> {
    let (left, _) = source.operands(at).filter(|(_, right)| source.text(right.clone()) == "0")?;
    let better = match source.word(at) {
        "<=" => "<",
        ">" => ">=",
        _ => return None,
    };
    let callee = producer(source, left.clone()).filter(|&callee| !source.is_member(callee));
    let is_opened = callee.is_some_and(|callee| {
        matches!(
            source.word(callee),
            "open" | "openat" | "socket" | "accept" | "dup" | "creat" | "mkstemp" | "epoll_create" | "eventfd"
        )
    });
    let is_named =
        crate::c::pieces(source.word(left.end - 1)).last().is_some_and(|last| last.ends_with("fd") || last == "sock");
    let reason = "0 is a valid file descriptor; only a negative one is a failure".into();
    (is_opened || is_named).then(|| Suspicion::new(Kind::OffByOne, Hint, one(at), reason).replace(source, better))
}

/// `if (error < 0) puts(strerror(error));`, and `strerror(-errno)`.
pub fn negative_error_number(source: &Source, at: usize) -> Option<Suspicion> {
    let argument = (source.word(at) == "strerror").then(|| source.arguments(at).pop())??;
    if source.text(argument.clone()) == "-errno" {
        let reason = "`errno` is positive already".into();
        return Some(Suspicion::new(Kind::UnaryOperator, Certain, one(argument.start), reason).replace(source, ""));
    }
    let last = source
        .repeats(&argument, source.segment(at).start..at)
        .rfind(|&i| !source.statement(at).contains(&i) || source.word(i - 2) == "if")?;
    let (_, operator, right) = comparison(
        source,
        last..source.mate(last - 1).filter(|_| argument.len() == 1 && source.word(last - 2) == "if")?,
    )?;
    let is_inside = source.whole_statement(right.end + 1)?.contains(&at)
        && source.word(operator) == "<"
        && source.word(right.start) == "0";
    let name = source.word(argument.start);
    // The C library leaves its cause in `errno`; projects that return the cause negate it.
    let negates = source.occurrences(source.symbol(at)).iter().take(256).any(|&i| source.word(i as usize + 2) == "-");
    let edit = if negates {
        Edit::wrap(source, argument.clone(), "-", "")
    } else {
        Edit::replace(source, argument.clone(), "errno")
    };
    let reason = format!("`{name}` is negative here, and `strerror` takes a positive number");
    (is_inside && name != "errno").then(|| {
        Suspicion::new(Kind::UnaryOperator, if negates { Likely } else { Hint }, argument, reason).repair(edit)
    })
}

/// `!strlen(name) < 4`.
pub fn truth_ordered(source: &Source, at: usize) -> Option<Suspicion> {
    let (left, right) = source.operands(at)?;
    (source.word(left.start) == "!"
        && source.word(left.start + 1) != "!"
        && source.word(right.start) != "!"
        && source.expression_from(left.start + 1, 12).end == at)
        .then(|| {
            let reason = format!("`!` applies before `{}`, so 0 or 1 is what is compared", source.word(at));
            let certainty = if source.word(at) == ">" && source.word(right.start) == "0" { Hint } else { Likely };
            Suspicion::new(Kind::Precedence, certainty, one(left.start), reason).replace(source, "")
        })
}

/// `if (strcmp(name, "a")) … else if (!strcmp(name, "b"))`.
pub fn inverted_match(source: &Source, at: usize) -> Option<Suspicion> {
    let close = source.mate(at + 1).filter(|_| {
        source.word(at).ends_with("cmp")
            && has_piece(source.word(at), &["strcmp", "strcasecmp", "strncmp", "strncasecmp"])
    })?;
    let subject = source.arguments(at).into_iter().find(|argument| source.is_path(argument))?;
    let is_whole_test = source.word(at - 2) == "if"
        && source.word(close + 1) == ")"
        && source.kind(subject.end + 1) == crate::c::Kind::String;
    let end = source
        .whole_statement(close + 2)
        .filter(|body| is_whole_test && source.word(body.end) == "else" && source.word(body.end + 1) == "if")?
        .end;
    let next = end + 3 + usize::from(source.word(end + 3) == "!");
    (source.symbol(next) == source.symbol(at)
        && source.same(subject.clone(), next + 2..next + 2 + subject.len())
        && !source.word(at).contains("strn"))
    .then(|| {
        let reason =
            format!("this is true when the strings differ, so the test at line {} can never match", source.line(next));
        Suspicion::new(Kind::UnaryOperator, Certain, one(at), reason).repair(Edit::replace(source, at..at, "!"))
    })
}
