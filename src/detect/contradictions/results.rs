//! A call's result, read against the convention of what was called.

use super::Certainty::{Certain, Hint, Likely};
use super::conditions::{comparison, leaves};
use super::{Kind, Suspicion, one};
use crate::c::{Edit, Source, Tokens, has_piece};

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
    let start = match (source.word(at - 1), source.word(close + 1)) {
        _ if source.kind(subject.end + 1) != crate::c::Kind::String => return None,
        ("(" | "||", "||") => close + 2,
        ("(", ")") if source.word(at - 2) == "if" => {
            source
                .whole_statement(close + 2)
                .filter(|body| source.word(body.end) == "else" && source.word(body.end + 1) == "if")?
                .end
                + 3
        }
        _ => return None,
    };
    let next = start + usize::from(source.word(start) == "!");
    if next == start && source.word(close + 1) == "||" {
        return None;
    }
    (source.symbol(next) == source.symbol(at)
        && source.same(subject.clone(), next + 2..next + 2 + subject.len())
        && !source.word(at).contains("strn"))
    .then(|| {
        let reason =
            format!("this is true when the strings differ, so the test at line {} can never match", source.line(next));
        Suspicion::new(Kind::InvertedTest, Certain, one(at), reason).repair(Edit::replace(source, at..at, "!"))
    })
}

/// `if (close(fd) == 0) { perror("close"); return -1; }`
pub fn reports_success_as_failure(source: &Source, at: usize) -> Option<Suspicion> {
    let condition = at + 2..source.mate(at + 1)?;
    let (left, operator, _) = comparison(source, condition.clone())
        .filter(|(_, _, right)| right.len() == 1 && source.word(right.start) == "0")?;
    let callee = producer(source, left.clone()).filter(|&callee| source.line(at).abs_diff(source.line(callee)) <= 4)?;
    let body = source
        .whole_statement(condition.end + 1)
        .filter(|body| body.len() < 40 && leaves(source, body.start) && source.word(body.end) != "else")?;
    let says_failed = body.clone().any(|i| {
        source.word(i) == "perror"
            || source.kind(i) == crate::c::Kind::String
                && has_piece(source.word(i), &["failed", "cannot", "error", "unable"])
    });
    let returns_it = source
        .repeats(&left, body.clone())
        .any(|i| source.word(i - 1) == "return" && source.word(i + left.len()) == ";");
    const ZERO_IS_SUCCESS: &[&str] = &[
        "close",
        "fclose",
        "fflush",
        "fseek",
        "stat",
        "fstat",
        "lstat",
        "mkdir",
        "rmdir",
        "unlink",
        "rename",
        "chdir",
        "pipe",
        "bind",
        "listen",
        "connect",
        "setsockopt",
        "getaddrinfo",
        "fsync",
        "ftruncate",
        "munmap",
        "sigaction",
        "pthread_create",
        "pthread_join",
        "pthread_mutex_init",
    ];
    let is_wrong = says_failed && matches!(source.word(operator), "==" | ">=");
    let is_standard = ZERO_IS_SUCCESS.contains(&source.word(callee)) && !source.is_member(callee);
    let names_it = body.clone().any(|i| {
        source.word(i) == "perror" || source.word(i) == "errno" || source.word(i).contains(source.word(callee))
    });
    (is_wrong && (is_standard && names_it || returns_it)).then(|| {
        let reason = format!(
            "this reports a failure when `{}` returns 0{}",
            source.word(callee),
            if is_standard { ", which is success" } else { ", and passes that 0 on" }
        );
        let better = if source.word(operator) == "==" { "!=" } else { "<" };
        Suspicion::new(Kind::InvertedTest, if is_standard { Certain } else { Likely }, one(operator), reason)
            .replace(source, better)
            .open(one(operator))
    })
}

/// `if (a[i] < max) max = a[i];` in a loop over `a`.
pub fn wrong_extreme(source: &Source, at: usize) -> Option<Suspicion> {
    let close = source.mate(at + 1)?;
    let (left, operator, right) = comparison(source, at + 2..close)?;
    let set = close + 1 + usize::from(source.word(close + 1) == "{");
    let is_kept = |kept: &Tokens, item: &Tokens| {
        source.same(kept.clone(), set..set + kept.len())
            && source.word(set + kept.len()) == "="
            && source.same(item.clone(), source.expression_from(set + kept.len() + 1, 0))
    };
    let (kept, item, takes_larger) = match &source.word(operator)[..1] {
        sign @ ("<" | ">") if is_kept(&right, &left) => (right, left, sign == ">"),
        sign @ ("<" | ">") if is_kept(&left, &right) => (left, right, sign == "<"),
        _ => return None,
    };
    let (name, words) = (
        source.word(kept.end - 1),
        if takes_larger { ["min", "minimum", "smallest", "lowest"] } else { ["max", "maximum", "largest", "highest"] },
    );
    // A limit is also lowered to another limit. A search starts from its first item, or from nothing.
    let first =
        source.repeats(&kept, source.segment(at).start..at).map(|i| i + kept.len()).find(|&i| source.word(i) == "=")?;
    let starts_a_search = source.symbol(first + 1) == source.symbol(item.start) && source.word(item.start + 1) == "["
        || !takes_larger && source.word(first + 1) == "0";
    (has_piece(name, &words)
        && starts_a_search
        && crate::detect::validity::is_in_loop(source, at)
        && source.repeats(&kept, first..at).next().is_none())
    .then(|| {
        let reason = format!("this keeps the {} value in `{name}`", if takes_larger { "larger" } else { "smaller" });
        let flipped =
            source.word(operator).replace(['<', '>'], if source.word(operator).starts_with('<') { ">" } else { "<" });
        Suspicion::new(Kind::InvertedTest, Likely, one(operator), reason).replace(source, flipped)
    })
}

/// `flags &= MODE_READ;`, where the file sets that flag with `|=`.
pub fn keeps_one_flag(source: &Source, at: usize) -> Option<Suspicion> {
    let flag = at + 1;
    let is_lone = source.is_name(flag)
        && source.is_constant(flag)
        && source.word(flag + 1) == ";"
        && !has_piece(source.word(flag), &["mask", "msk", "max", "all", "flags", "bits", "valid"]);
    let uses = || source.occurrences(source.symbol(flag)).iter().take(64).map(|&i| i as usize).filter(|&i| i != flag);
    (is_lone && uses().any(|i| matches!(source.word(i - 1), "|=" | "~")) && !uses().any(|i| source.word(i - 1) == "&="))
        .then(|| {
            let reason = format!("this clears every flag except `{}`", source.word(flag));
            Suspicion::new(Kind::WrongOperator, Hint, one(at), reason)
                .repair(Edit::replace(source, flag..flag, "~"))
                .open(one(at))
        })
}
