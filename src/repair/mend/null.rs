//! Tests before a pointer, a descriptor or a divisor is used.

use super::site::Site;
use super::{Proposal, failure, leak};
use crate::analysis::{Harm, Hazard, Null, Source};
use crate::c::Origin;
use crate::c::ast::{Expr, ExprKind, Stmt, StmtKind};
use crate::repair::warnings::Symptom;
use crate::rules::{Context, Repair};

fn proposals(repairs: Vec<Repair>, reason: String) -> Vec<Proposal> {
    repairs.into_iter().map(|repair| Proposal { repair, reason: reason.clone() }).collect()
}

pub fn guard(site: &Site) -> Vec<Proposal> {
    let mut all = late_test(site).unwrap_or_default();
    all.extend(origin(site).and_then(|call| test_result(site, call)).unwrap_or_default());
    if let Some(hazard @ Hazard { harm: Harm::Null, .. }) = site.hazard() {
        all.extend(leave_branch(site, hazard).unwrap_or_default());
        all.extend(skip_use(site, hazard));
    }
    all.extend(skip_empty_copy(site));
    all
}

/// `item = items + count`
fn is_derived(cx: &Context, pointer: &Expr, block: &Expr) -> bool {
    cx.expressions.iter().filter_map(|own| own.assignment()).any(|(to, from)| to.same(pointer) && from.mentions(block))
}

/// The call whose result is used with no test.
fn origin<'a>(site: &Site<'a>) -> Option<&'a Expr> {
    let cx = site.cx;
    let of_solver = site.hazard().filter(|own| own.harm == Harm::MaybeNull).and_then(|own| own.cause);
    let is_meant = |call: &&Expr| {
        let (Some(summary), Some(target)) = (cx.summary(call), cx.receiver(call)) else { return false };
        let next = cx.neighbours(cx.statement_of(call)).1.first().map_or(0, |next| next.span.end);
        let is_between = |own: &&&Expr| own.span.start > call.span.start && own.span.end <= site.at.start.max(next);
        let tests = |own: &&Expr| {
            cx.zero_test(own).subject.same(target) && cx.is_tested(own)
                || own.comparison().is_some_and(|own| own.1.same(target) && own.2.is_constant())
        };
        let is_tested_later = || {
            cx.expressions.iter().any(|own| site.is_on_trail(own.span) && own.span.start > site.at.start && tests(own))
        };
        let is_failed_resize = summary.parameter(0).is_moved
            && call.span.end <= site.at.start
            && site.is_on_trail(call.span)
            && site.expressions().any(|own| own.same(target) || site.is_quoted(own) && is_derived(cx, own, target));
        let is_named = match site.origin {
            _ if is_failed_resize => true,
            Some(_) => site.symptom == Symptom::Unchecked && site.may_come_from(call),
            None => {
                call.span.start < site.at.start
                    && site.is_quoted(target)
                    && (site.symptom == Symptom::Unchecked
                        || (site.is_on_trail(call.span) || is_tested_later()) && summary.source == Source::Body)
                    && site.expressions().any(|own| own.same(target))
            }
        };
        is_named
            && (summary.null.is_some() || summary.allocates().is_some())
            && !cx.expressions.iter().filter(is_between).any(tests)
    };
    of_solver.filter(|call| site.may_come_from(call)).or_else(|| cx.expressions.iter().copied().rfind(is_meant))
}

pub fn test_result(site: &Site, call: &Expr) -> Option<Vec<Proposal>> {
    let (cx, statement) = (site.cx, site.cx.statement_of(call));
    let target =
        cx.receiver(call).filter(|own| own.is_exact && !own.has_effects() && statement.origin == Origin::Code)?;
    if cx.summary(call)?.parameter(0).is_moved && call.call()?.1.first()?.uncast().same(target) {
        return leak::through_temporary(site, call);
    }
    let is_declaration = |own: &Stmt| matches!(own.kind, StmtKind::Declaration(_));
    let is_used_at_once = statement.any(&|own| own.span.start > call.span.end && site.uses(own, target));
    if !is_declaration(statement) && !matches!(statement.kind, StmtKind::Expr(_)) || is_used_at_once {
        return None;
    }
    // Declarations stay together where they can.
    let later = cx.neighbours(statement).1.iter();
    let last = later.take_while(|own| is_declaration(statement) && is_declaration(own) && !own.mentions(target)).last();
    let (at, name) = (last.unwrap_or(statement).span.after(), site.code(target));
    let test = if target.ty.is_number() { format!("{name} < 0") } else { site.null_test(&name) };
    let with = |body: &str| Repair::Rewrite(vec![(at, failure::conditional(cx, &test, body))]);
    let summary = cx.summary(call)?;
    let is_memory = summary.allocates() == Some("free") && summary.null != Some(Null::Sometimes);
    Some(proposals(failure::ways(site, at, is_memory, &with), format!("this leaves if {} fails", cx.callee(call))))
}

/// What must hold for the program to go on.
fn asserted<'a>(site: &Site<'a>, expr: &'a Expr) -> Option<&'a Expr> {
    let ExprKind::Conditional(test, _, otherwise) = &expr.uncast().kind else { return None };
    site.cx.summary(otherwise.uncast())?.never_returns().then_some(test)
}

/// `memcpy(to, from, size)`, where a caller gives `NULL, 0`.
fn skip_empty_copy(site: &Site) -> Option<Proposal> {
    let (call, _, [_, from, size]) = site.call_of(&["memcpy", "memmove"])? else { return None };
    let (cx, statement) = (site.cx, site.statement(call)?);
    let index = |own: &Expr| own.uncast().variable().filter(|_| !cx.function.body.changes(own.uncast()));
    let (from_index, size_index, source) = (index(from)?, index(size)?, site.source);
    let gives_nothing = |&at: &u32| {
        let given = source.arguments(at as usize);
        let is = |index: usize, word: &str| given.get(index).is_some_and(|own| source.words(own.clone()) == [word]);
        is(from_index, "NULL") && is(size_index, "0")
    };
    let text = failure::conditional(cx, &format!("{} > 0", site.code(size)), &cx.code(statement.span));
    (site.may_mean(from) && source.places(cx.function.name).iter().any(gives_nothing))
        .then(|| Proposal::rewrite(vec![site.replacing(statement, text)], "even an empty copy must not be given null"))
}

/// `int id = job->id; if (!job) return -1;`
fn late_test(site: &Site) -> Option<Vec<Proposal>> {
    let cx = site.cx;
    let is_named = |span| site.is_here(span) || site.is_on_trail(span);
    let mut guards = cx.statements.iter().filter_map(|guard| match &guard.kind {
        StmtKind::If(test, then, None) if guard.origin == Origin::Code && cx.leaves(then) => Some((*guard, test, true)),
        StmtKind::Expr(own) => Some((*guard, asserted(site, own)?, false)),
        _ => None,
    });
    guards.find_map(|(guard, test, leaves_if_true)| {
        let tests = test.operands(if leaves_if_true { "||" } else { "&&" }).into_iter().map(|own| cx.zero_test(own));
        let nulls = tests.filter(|own| own.holds_if_zero == leaves_if_true);
        nulls.map(|own| own.subject).filter(|own| own.is_place() && site.may_mean(own)).find_map(|pointer| {
            let before = cx.neighbours(guard).0;
            let sets = |own: &Stmt| own.changes(pointer) || own.is_label();
            let since = &before[before.iter().rposition(sets).map_or(0, |last| last + 1)..];
            let between = &since[since.iter().position(|own| own.any(&|expr| site.uses(expr, pointer)))?..];
            let is_use_here = site.expressions().any(|own| {
                site.uses(own, pointer) && own.span.end <= guard.span.start && own.span.start >= between[0].span.start
            });
            (is_use_here || site.is_here(test.span) && between.iter().any(|own| is_named(own.span))).then(|| {
                let reason = format!("this tests {} before its use", cx.quote(pointer));
                let parts = [assign_later(site, guard, pointer, between), move_up(site, guard, test, between)];
                parts.into_iter().flatten().map(|parts| Proposal::rewrite(parts, reason.clone())).collect()
            })
        })
    })
}

type Parts = Vec<(crate::c::Span, String)>;

/// Initializers that need the pointer become assignments after its test.
fn assign_later(site: &Site, guard: &Stmt, pointer: &Expr, between: &[Stmt]) -> Option<Parts> {
    let (cx, next) = (site.cx, site.cx.neighbours(guard).1.first()?);
    let (mut parts, mut moved, mut text) = (Parts::new(), vec![pointer], String::new());
    for statement in between {
        let needs = |own: &Expr, moved: &[&Expr]| {
            own.any(&|part| site.uses(part, pointer)) || moved[1..].iter().any(|other| own.mentions(other))
        };
        if !matches!(statement.kind, StmtKind::Declaration(_))
            && (statement.mentions(pointer)
                || !statement.any(&|_| true)
                || moved[1..].iter().any(|own| statement.mentions(own))
                || statement.any(&|own| own.changed().is_some()))
        {
            return None;
        }
        for own in statement.expressions().filter(|_| matches!(statement.kind, StmtKind::Declaration(_))) {
            let Some((target, value)) = own.assignment().filter(|(_, value)| needs(value, &moved)) else { continue };
            if target.ty.is_const
                || target.ty.is_array()
                || matches!(value.kind, ExprKind::List(_))
                || !own.is_written()
                || guard.mentions(target)
            {
                return None;
            }
            parts.push((own.operator.to(value.outer), String::new()));
            text += &format!("{} = {}; ", site.code(target), cx.code(value.outer));
            moved.push(target);
        }
    }
    // A jump may lead to code that reads them.
    let jumps = guard.has(&|own| matches!(own.kind, StmtKind::Goto(_) | StmtKind::Break | StmtKind::Continue));
    (!parts.is_empty() && !jumps).then(|| parts.into_iter().chain([(next.span.before(), text)]).collect())
}

fn move_up(site: &Site, guard: &Stmt, test: &Expr, between: &[Stmt]) -> Option<Parts> {
    let is_needed = |own: &Expr| own.changed().or(own.unary("&")).is_some_and(|changed| guard.mentions(changed));
    let declares =
        |own: &Stmt| matches!(own.kind, StmtKind::Declaration(_)) && own.expressions().any(|own| guard.mentions(own));
    let acts = between.iter().any(|own| own.any(&|expr| matches!(expr.kind, ExprKind::Call(..))));
    // What the branch undoes may not have been done yet, and other reasons to leave must not skip what was done.
    let undoes = guard.has(&|own| {
        matches!(own.kind, StmtKind::Goto(_))
            || own.expression().is_some_and(|expr| !expr.any(&|own| own.string().is_some()) && !site.cx.exits(own))
    });
    let is_free = !between.iter().any(|own| own.any(&is_needed) || declares(own))
        && !(acts && (undoes || test.operands("||").len() > 1));
    is_free.then(|| vec![(between[0].span.before(), site.cx.code(guard.span)), (guard.span, String::new())])
}

/// `if (!p) puts("none");`, and then `p` is used.
fn leave_branch(site: &Site, hazard: &Hazard) -> Option<Vec<Proposal>> {
    let (cx, subject) = (site.cx, hazard.subject.uncast());
    let StmtKind::If(condition, then, None) = &cx.statement_of(hazard.cause?).kind else { return None };
    let test = cx.zero_test(condition);
    let only_reports = test.holds_if_zero
        && test.subject.changed().unwrap_or(test.subject).same(subject)
        && !then.changes(subject)
        && then.any(&|own| own.string().is_some())
        && !then.span.contains(subject.span);
    let at = then.statements().last().filter(|last| only_reports && last.expression().is_some())?.span.after();
    let ways = failure::ways(site, at, false, &|body| Repair::Rewrite(vec![(at, body.into())]));
    Some(proposals(ways, format!("this leaves where {} has failed its test", cx.quote(subject))))
}

/// A statement that gives nothing to what follows is skipped, as the function's own test skips others.
fn skip_use(site: &Site, hazard: &Hazard) -> Option<Proposal> {
    let (cx, pointer) = (site.cx, hazard.subject.uncast());
    let statement = cx.statement_of(hazard.user);
    if hazard.is_always
        || hazard.is_doubtful
        || !pointer.is_exact
        || pointer.has_effects()
        || statement.origin != Origin::Code
    {
        return None;
    }
    let (name, reason) = (site.code(pointer), format!("this uses {} only if it is not null", cx.quote(pointer)));
    let part = match &statement.kind {
        StmtKind::Expr(own) if own.changed().is_none_or(|target| target.any(&|own| site.uses(own, pointer))) => {
            site.replacing(statement, failure::conditional(cx, &name, &cx.code(statement.span)))
        }
        StmtKind::If(test, then, None) if test.operands("||").len() == 1 && !cx.leaves(then) => {
            let first = test.operands("&&").into_iter().find(|own| own.span.contains(pointer.span))?;
            first.changed().is_none().then(|| (first.outer.before(), format!("{name} &&")))?
        }
        _ => return None,
    };
    Some(Proposal::rewrite(vec![part], reason))
}

pub fn guard_divisor(site: &Site) -> Vec<Proposal> {
    let Some(hazard) =
        site.hazard().filter(|own| !own.is_always && own.subject.is_exact && own.subject.uncast().is_place())
    else {
        return Vec::new();
    };
    let (cx, statement) = (site.cx, site.cx.statement_of(hazard.user));
    let mut all = leave_branch(site, hazard).unwrap_or_default();
    if matches!(statement.kind, StmtKind::Return(_) | StmtKind::Declaration(_) | StmtKind::Expr(_))
        && !cx.is_in_loop(statement)
        && !hazard.subject.has_effects()
    {
        let (at, test) = (statement.span.before(), format!("{} == 0", site.code(hazard.subject.uncast())));
        let ways =
            failure::ways(site, at, false, &|body| Repair::Rewrite(vec![(at, failure::conditional(cx, &test, body))]));
        all.extend(proposals(ways, format!("this leaves if {} is 0", cx.quote(hazard.subject))));
    }
    all
}
