//! A pointer used where it is null, or in the place of what it points to.

use super::Certainty::{Certain, Hint, Likely};
use super::conditions::{comparison, leaves};
use super::{Kind, Suspicion, one, rest_of_function};
use crate::c::{Edit, Role, Source, Tokens, is_assignment};

/// A test of a pointer against null.
struct NullTest {
    pointer: Tokens,
    true_if_null: bool,
    /// The `!`, the operator, or no tokens.
    operator: Tokens,
}

impl NullTest {
    fn of(source: &Source, tokens: Tokens) -> Option<Self> {
        let tokens = source.without_parentheses(tokens);
        let test = match comparison(source, tokens.clone()) {
            Some((left, operator, right)) if matches!(source.word(operator), "==" | "!=") => {
                let is_null = |side: &Tokens| side.len() == 1 && matches!(source.word(side.start), "NULL" | "nullptr");
                let pointer = if is_null(&right) { left } else { is_null(&left).then_some(right)? };
                Self { pointer, true_if_null: source.word(operator) == "==", operator: one(operator) }
            }
            Some(_) => return None,
            None => {
                let start = tokens.start + usize::from(source.word(tokens.start) == "!");
                Self { pointer: start..tokens.end, true_if_null: start > tokens.start, operator: tokens.start..start }
            }
        };
        (source.is_path(&test.pointer) && !source.has_effects(&test.pointer)).then_some(test)
    }

    fn flipped(&self, source: &Source) -> Edit {
        let text = match source.word(self.operator.start) {
            _ if self.operator.is_empty() => "!",
            "!" => "",
            "==" => "!=",
            _ => "==",
        };
        Edit::replace(source, self.operator.clone(), text)
    }

    /// The first use inside `within`, if it goes through the pointer and nothing could have set it by then.
    fn dereference(&self, source: &Source, within: Tokens) -> Option<usize> {
        let mut uses = source.repeats(&self.pointer, within.clone());
        let first = uses.next()?;
        // In `p = p->next` the right side comes first.
        let at = if source.word(first + self.pointer.len()) == "=" && source.word(first - 1) != "*" {
            uses.next().filter(|&at| at == first + self.pointer.len() + 1)?
        } else {
            first
        };
        let after = source.word(at + self.pointer.len());
        let goes_through = matches!(after, "->" | "[") && source.word(at - 1) != "&"
            || source.word(at - 1) == "*" && !source.ends_operand(at - 2) && source.declares(at).is_none()
            || source.word(at - 1) == "("
                && after == ","
                && matches!(source.word(at - 2), "memcpy" | "memset" | "strcpy" | "strncpy" | "fprintf");
        let is_unevaluated = source.word(at - 2) == "sizeof"
            || source.enclosing(at).any(|open| {
                source.word(open - 1) == "sizeof"
                    || crate::c::is_upper(source.word(open - 1)) && source.word(open - 1).contains("SIZE")
            });
        let is_local = self.pointer.len() == 1 && source.resolve(at).is_some_and(|d| d.role != Role::Global);
        let may_be_set = at - within.start > crate::c::WALK
            || (within.start..first).any(|i| {
                let is_done = source.mate(i + 1).is_some_and(|close| close < at);
                source.is_call(i) && is_done && !is_local
                    || source.word(i) == ":" && source.starts_statement(i - 1)
                    || source.in_directive(i)
                    || self.pointer.clone().any(|part| {
                        source.is_name(part)
                            && source.symbol(part) == source.symbol(i)
                            && is_assignment(source.word(i + 1))
                    })
            });
        (goes_through && !is_unevaluated && !may_be_set).then_some(at)
    }
}

/// `!p && p->next`, and `p || p->next`.
pub fn null_in_condition(source: &Source, at: usize) -> Option<Suspicion> {
    let (left, right) = source.operands(at)?;
    let (test, is_and) = (NullTest::of(source, left.clone())?, source.word(at) == "&&");
    test.dereference(source, right.clone()).filter(|_| test.true_if_null == is_and)?;
    let reason = format!(
        "`{}` is null whenever the right side runs, and the right side uses it",
        source.text(test.pointer.clone())
    );
    let suspicion = Suspicion::new(Kind::NullDereference, Certain, one(at), reason);
    // A chain of like operators shows that this one is right.
    let in_chain = source.word(right.end) == source.word(at) || source.word(left.start - 1) == source.word(at);
    let suspicion = if in_chain {
        suspicion.repair(test.flipped(source))
    } else {
        suspicion.replace(source, if is_and { "||" } else { "&&" })
    };
    Some(suspicion.open(left.start..at + 1))
}

/// `if (!p) p->next = q;`, and `if (!p) free(p);`
pub fn null_in_branch(source: &Source, at: usize) -> Option<Suspicion> {
    let condition = at + 2..source.mate(at + 1)?;
    let test = NullTest::of(source, condition.clone()).filter(|test| test.true_if_null)?;
    let body = source.whole_statement(condition.end + 1).filter(|body| body.len() > 1)?;
    let first = body.start + usize::from(source.word(body.start) == "{");
    let only_frees = source.word(first).ends_with("free")
        && source.arguments(first).first().is_some_and(|a| source.same(a.clone(), test.pointer.clone()))
        && body.len() <= test.pointer.len() + 6;
    let used = if only_frees { first } else { test.dereference(source, body.clone())? };
    let reason = format!(
        "`{}` is null in this branch, and line {} uses it",
        source.text(test.pointer.clone()),
        source.line(used)
    );
    let suspicion = Suspicion::new(Kind::NullDereference, Certain, condition.clone(), reason);
    // In an error path the test is right, and it is the use that needs another name.
    let next = source.repeats(&test.pointer, rest_of_function(source, body.end)).next();
    let is_error_path = leaves(source, body.start) && next.is_some()
        || source.word(body.end) == "else" && test.dereference(source, source.whole_statement(body.end + 1)?).is_some();
    Some(if is_error_path {
        Suspicion { at: used..used + test.pointer.len(), certainty: Likely, ..suspicion }
            .open(used..used + test.pointer.len())
    } else {
        suspicion.repair(test.flipped(source)).open(condition)
    })
}

/// `if (p) return -1; p->next = q;`
pub fn leaves_when_valid(source: &Source, at: usize) -> Option<Suspicion> {
    let condition = at + 2..source.mate(at + 1)?;
    let test =
        NullTest::of(source, condition.clone()).filter(|test| !test.true_if_null && source.starts_statement(at))?;
    let body = source
        .whole_statement(condition.end + 1)
        .filter(|body| leaves(source, body.start) && source.word(body.end) != "else")?;
    let used = test.dereference(source, body.end..source.mate(source.parent(at))?.max(body.end))?;
    let reason = format!(
        "`{}` is null after this test, and line {} uses it",
        source.text(test.pointer.clone()),
        source.line(used)
    );
    let certainty = if source.repeats(&test.pointer, body).next().is_none() { Certain } else { Hint };
    Some(
        Suspicion::new(Kind::NullDereference, certainty, condition.clone(), reason)
            .repair(test.flipped(source))
            .open(condition),
    )
}

/// `p == '\0'`, and `count > 0` where `count` points to a number.
pub fn compared_as_value(source: &Source, at: usize) -> Option<Suspicion> {
    let (left, right) = source.operands(at)?;
    let declaration = source
        .resolve(left.start)
        .filter(|d| left.len() == 1 && d.pointers == 1 && !d.is_array && source.is_number(d))?;
    let is_ordered = !matches!(source.word(at), "==" | "!=");
    let is_value = source.kind(right.start) == crate::c::Kind::Char
        || source.number(right.start).is_some_and(|number| number > 0 || is_ordered);
    (is_value && right.len() == 1).then(|| {
        let reason = format!(
            "`{}` is a pointer (line {}), and `{}` is a value",
            source.word(left.start),
            source.line(declaration.name),
            source.word(right.start)
        );
        Suspicion::new(Kind::MissingDereference, Certain, left.clone(), reason)
            .repair(Edit::wrap(source, left, "*", ""))
    })
}

/// `p = '\0';`, and a pointer parameter that is set and never read again.
pub fn lost_store(source: &Source, at: usize) -> Option<Suspicion> {
    let (target, value) = (source.target(at), source.operands(at)?.1);
    let declaration = source
        .resolve(target.start)
        .filter(|d| target.len() == 1 && d.pointers > 0 && d.name != target.start && source.word(value.end) == ";")?;
    let name = source.word(target.start);
    let (certainty, reason) =
        if value.len() == 1 && source.kind(value.start) == crate::c::Kind::Char && declaration.depth() == 1 {
            (
                Certain,
                format!(
                    "`{name}` is a pointer (line {}), and `{}` is a character",
                    source.line(declaration.name),
                    source.word(value.start)
                ),
            )
        } else {
            let function = source.function_at(at)?;
            let is_last = source.repeats(&target, at..function.tokens.end).next().is_none();
            let in_loop = (function.body..at)
                .rev()
                .take(4 * crate::c::WALK)
                .any(|i| matches!(source.word(i), "for" | "while" | "do" | "goto"));
            let is_output =
                declaration.pointers > 1 || source.is_number(declaration) && source.word(declaration.base) != "char";
            let is_freed = source
                .repeats(&target, function.body..target.start)
                .next_back()
                .is_some_and(|i| source.word(i - 1) == "(" && source.is_name(i - 2));
            if declaration.role != Role::Parameter || !is_last || in_loop || !is_output || is_freed {
                return None;
            }
            (Likely, format!("this changes only the function's own copy of `{name}`, which is not read again"))
        };
    Some(
        Suspicion::new(Kind::MissingDereference, certainty, target.clone(), reason)
            .repair(Edit::wrap(source, target, "*", "")),
    )
}

/// `*count++;`
pub fn steps_the_pointer(source: &Source, at: usize) -> Option<Suspicion> {
    let is_statement = source.word(at - 2) == "*"
        && source.is_name(at - 1)
        && source.word(at + 1) == ";"
        && source.word(source.parent(at)) == "{";
    let starts = matches!(source.word(at - 3), ";" | "{" | "}" | "else")
        || source.word(at - 3) == ")" && source.mate(at - 3).is_some_and(|open| source.word(open - 1) == "if");
    (is_statement && starts).then(|| {
        let reason = format!("this moves the pointer `{}` and leaves its value as it was", source.word(at - 1));
        let is_cursor = source
            .resolve(at - 1)
            .is_none_or(|d| d.role != Role::Parameter || d.pointers == 1 && source.word(d.base) == "char");
        Suspicion::new(Kind::Precedence, if is_cursor { Hint } else { Certain }, one(at), reason).repair(Edit::wrap(
            source,
            at - 2..at,
            "(",
            ")",
        ))
    })
}

/// `p ? "none" : p->name`.
pub fn null_in_choice(source: &Source, at: usize) -> Option<Suspicion> {
    let (condition, first) = (source.expression_before(at, 2), source.expression_from(at + 1, 2));
    let test = NullTest::of(source, condition.clone()).filter(|_| source.word(first.end) == ":")?;
    let second = source.expression_from(first.end + 1, 1);
    let (if_null, if_valid) = if test.true_if_null { (first, second) } else { (second, first) };
    let is_passed_on = source.same(if_null.clone(), test.pointer.clone())
        && if_valid.len() == 1
        && source.kind(if_valid.start) == crate::c::Kind::String;
    (is_passed_on || test.dereference(source, if_null).is_some()).then(|| {
        let reason = format!("this uses `{}` just when it is null", source.text(test.pointer.clone()));
        Suspicion::new(Kind::NullDereference, Certain, condition.clone(), reason)
            .repair(test.flipped(source))
            .open(condition)
    })
}

/// `p = malloc(n); if (p) return -ENOMEM;`
pub fn fails_on_success(source: &Source, at: usize) -> Option<Suspicion> {
    let condition = at + 2..source.mate(at + 1)?;
    let test =
        NullTest::of(source, condition.clone()).filter(|test| !test.true_if_null && source.word(at - 1) == ";")?;
    let callee = source.mate(at - 2).filter(|_| source.word(at - 2) == ")")? - 1;
    let is_allocated = super::sizes::receiver(source, callee)
        .is_some_and(|target| source.same(target, test.pointer.clone()))
        && ["malloc", "calloc", "realloc", "zalloc", "strdup", "fopen"].iter().any(|name| {
            let is_pointer = source.resolve(test.pointer.end - 1).is_some_and(|d| d.pointers > 0);
            source.word(callee) == *name || is_pointer && source.word(callee).ends_with(name)
        });
    let body = source
        .whole_statement(condition.end + 1)
        .filter(|body| is_allocated && leaves(source, body.start) && source.word(body.end) != "else")?;
    let goes_on = source.repeats(&test.pointer, rest_of_function(source, body.end)).next().is_some();
    let is_failure = body.clone().any(|i| {
        matches!(source.word(i), "NULL" | "-") && source.word(i - 1) == "return"
            || crate::c::has_piece(source.word(i), &["enomem", "nomem", "memory", "fail", "err", "error"])
    });
    (goes_on && is_failure && source.repeats(&test.pointer, body).next().is_none()).then(|| {
        let reason = format!(
            "this fails when `{}` succeeds, and goes on with a null `{}`",
            source.word(callee),
            source.text(test.pointer.clone())
        );
        Suspicion::new(Kind::NullDereference, Certain, condition, reason).repair(test.flipped(source))
    })
}

/// `if (&count > 0)`, and `while (&buffer.length && …)`.
pub fn address_tested(source: &Source, at: usize) -> Option<Suspicion> {
    let operand = source.expression_from(at + 1, 12);
    let is_compared = crate::c::is_comparison(source.word(operand.end)) && source.number(operand.end + 1).is_some();
    let is_tested = source.is_tested(at..operand.end)
        && source.word(at - 1) != "!"
        && source.word(source.with_parentheses(at..operand.end).start - 2) != "assert";
    let is_weak_symbol =
        operand.len() == 1 && source.resolve(at + 1).is_none_or(|d| !matches!(d.role, Role::Local | Role::Parameter));
    (matches!(source.word(at - 1), "(" | "&&" | "||")
        && source.is_path(&operand)
        && (is_compared || is_tested)
        && !is_weak_symbol)
        .then(|| {
            let reason = format!("the address of `{}` is never null", source.text(operand));
            Suspicion::new(Kind::ConstantCondition, Likely, one(at), reason).replace(source, "")
        })
}

/// `int saved = p;` and `sum += p;`, where `p` points to a number.
pub fn read_as_value(source: &Source, at: usize) -> Option<Suspicion> {
    let (target, value) = (source.target(at), source.operands(at)?.1);
    let is_plain =
        |d: &&crate::c::Declaration, depth| d.depth() == depth && source.is_number(d) && d.role != Role::Field;
    let pointer = source.resolve(value.start).filter(|d| value.len() == 1 && !d.is_array && is_plain(d, 1))?;
    let is_followed = source.word(target.start) == "*";
    let number = source
        .resolve(target.end - 1)
        .filter(|d| target.len() == 1 + usize::from(is_followed) && is_plain(d, u8::from(is_followed)))?;
    (source.symbol(number.base) == source.symbol(pointer.base)).then(|| {
        let reason = format!(
            "`{}` is a pointer (line {}), and `{}` is a number",
            source.word(value.start),
            source.line(pointer.name),
            source.text(target)
        );
        Suspicion::new(Kind::MissingDereference, Certain, value.clone(), reason)
            .repair(Edit::wrap(source, value, "*", ""))
    })
}
