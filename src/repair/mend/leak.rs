//! Releasing what is lost. Only what the solver also finds lost is released, since a needless release is a crash.

use super::site::Site;
use super::{Proposal, failure};
use crate::analysis::{Answer, CONTENTS, LOCK, Loss, Parting, Source, Status};
use crate::c::ast::{Expr, ExprKind, Stmt, StmtKind};
use crate::c::types::Type;
use crate::c::{Origin, Scope, Span};
use crate::rules::{Context, Repair};

/// Whether something else may know a block by some place, although the solver has lost track of that: it has been
/// stored, or a call that may keep it has had the address of a member, as a list or a signal does.
fn is_registered(cx: &Context, holder: &Expr, place: Span) -> bool {
    let is_part = |own: &Expr| own.uncast().unary("&").is_some_and(|part| !part.same(holder) && part.mentions(holder));
    let shares = |expr: &&Expr| match (expr.assignment(), &expr.kind) {
        (Some((to, from)), _) => to.variable().is_none() && (from.uncast().same(holder) || is_part(from)),
        (_, ExprKind::Call(_, given)) => given.iter().enumerate().any(|(index, own)| {
            is_part(own) && cx.summary(expr).is_none_or(|own| own.parameter(index).is_kept != Answer::No)
        }),
        _ => false,
    };
    // A variable that outlives a round of a loop may still hold what the round before has stored.
    let declared = holder.variable().map_or(cx.function.name_span, |index| cx.function.variables[index].span);
    let comes_round =
        |own: &Stmt| matches!(own.kind, StmtKind::Loop(_)) && own.span.contains(place) && !own.span.contains(declared);
    let is_earlier = |expr: &&&Expr| expr.span.end <= place.start || cx.owners(cx.statement_of(expr)).any(comes_round);
    cx.expressions.iter().filter(is_earlier).any(shares)
}

/// Whether a struct has been given as a `void *`, or as who knows what, to a function that is not the library's. A
/// container takes its items so, and often as `const`, which hides that it keeps them.
fn is_in_container(cx: &Context, holder: &Expr, place: Span) -> bool {
    let takes_it = |call: &&Expr| {
        let ExprKind::Call(callee, given) = &call.kind else { return false };
        let Some(index) = given.iter().position(|own| own.uncast().same(holder)) else { return false };
        let target = callee.ty.signature().and_then(|own| own.parameters.get(index)?.ty.target());
        call.span.end <= place.start
            && target.is_none_or(Type::is_void)
            && cx.summary(call).is_none_or(|own| own.source != Source::Library)
    };
    holder.ty.target().is_some_and(Type::is_record) && cx.expressions.iter().any(takes_it)
}

/// The statement that releases a loss: as the function does elsewhere, or else as the library says.
pub fn releasing(cx: &Context, loss: &Loss) -> Option<String> {
    let acquired = loss.resource.acquired?;
    if loss.resource.family == LOCK {
        let fates = cx.flow.exits.iter().flat_map(|exit| &exit.resources);
        let mut own = fates
            .filter(|own| own.status == Status::Released && own.acquired.is_some_and(|call| call.id == acquired.id));
        return own
            .find_map(|own| own.changed.filter(|call| call.is_exact))
            .map(|call| format!("{}; ", cx.code(call.span)));
    }
    let holder = loss.holder.filter(|own| own.is_exact && !own.has_effects() && loss.resource.source < Source::Name)?;
    if is_registered(cx, holder, place_of(cx, loss)) {
        return None;
    }
    let name = cx.code(holder.span);
    let own = cx.expressions.iter().rfind(|call| {
        call.is_exact
            && matches!(call.call(), Some((_, [given])) if given.uncast().same(holder))
            && cx.summary(call).is_some_and(|own| own.releases(0) == Some(loss.resource.family))
    });
    if own.is_none() && is_in_container(cx, holder, place_of(cx, loss)) {
        return None;
    }
    // A struct from one of the project's functions may own more than its block.
    let is_plain = cx.summary(acquired)?.source == Source::Library
        || holder.ty.is_number()
        || holder.ty.target().is_some_and(|target| target.is_number())
        || !cx.summary(acquired)?.size.is_empty();
    let cast = if holder.ty.target().is_some_and(|target| target.is_const) { "(void *)" } else { "" };
    let usual = || {
        (is_plain && !matches!(loss.resource.family, "" | CONTENTS))
            .then(|| format!("{}({cast}{name})", loss.resource.family))
    };
    let of_project = || {
        let (destructor, _) = cx.destructor(acquired.call()?.0, holder.ty.target()?)?;
        (cx.scope.declared(destructor)?.ty.signature()?.parameters.len() == 1).then(|| format!("{destructor}({name})"))
    };
    let is_whole = own.is_none() && usual().is_none();
    let call = own.map(|call| cx.code(call.span)).or_else(usual).or_else(of_project)?;
    let takes_null = !is_whole
        && loss.resource.family.contains("free")
        && own.is_none_or(|own| cx.summary(own).is_some_and(|own| !own.parameter(0).is_used));
    Some(match (loss.may_be_missing && !takes_null, holder.ty.is_number()) {
        (true, true) => format!("if ({name} >= 0) {call}; "),
        (true, false) => format!("if ({name}) {call}; "),
        _ => format!("{call}; "),
    })
}

pub fn place_of(cx: &Context, loss: &Loss) -> Span {
    match loss.parting {
        Parting::Exit(exit) => exit.map_or(cx.closing_brace(), |own| own.span),
        Parting::Scope(Stmt { kind: StmtKind::Block(_), span, .. }) => Span { start: span.end - 1, end: span.end },
        Parting::Scope(jump) => jump.span,
        Parting::Overwritten(expr) | Parting::Owner(expr) => cx.statement_of(expr).span,
    }
}

/// Whether a holder has nothing but new resources and null, so that it can be released on any path.
fn holds_only_its_own(cx: &Context, holder: &Expr) -> bool {
    let values = || {
        cx.expressions
            .iter()
            .filter_map(|own| own.assignment())
            .filter(|own| own.0.same(holder))
            .map(|own| own.1.uncast())
    };
    holder.variable().is_some_and(|index| !cx.function.variables[index].is_parameter)
        && values().all(|value| value.is_constant() || cx.summary(value).is_some_and(|own| own.allocates().is_some()))
}

/// Whether a pointer in some expression may point into what a holder holds.
fn may_point_into(cx: &Context, expr: &Expr, holder: &Expr, depth: usize) -> bool {
    let is_derived = |own: &Expr| {
        let mut values = cx.expressions.iter().filter_map(|other| other.assignment()).filter(|other| other.0.same(own));
        values.any(|(_, value)| {
            cx.summary(value.uncast()).is_none_or(|own| own.allocates().is_none())
                && (depth == 0 || may_point_into(cx, value, holder, depth - 1))
        })
    };
    expr.mentions(holder) || expr.any(&|own| own.variable().is_some() && own.ty.is_pointer() && is_derived(own))
}

/// Some statements before a `return`. Its value is worked out first if they would take away what it needs.
pub fn before_return(site: &Site, exit: &Stmt, text: &str, is_needed: bool) -> Option<(Span, String)> {
    let Some(value) = exit.expressions().next().filter(|_| is_needed) else {
        // A release may change `errno`.
        let sets_errno = |own: &&Stmt| site.cx.code(own.span).starts_with("errno =");
        return Some((site.cx.neighbours(exit).0.last().filter(sets_errno).unwrap_or(exit).span.before(), text.into()));
    };
    let (ty, name) = (site.cx.function.signature.result.spelling()?, site.fresh("result"));
    let is_new = site.cx.summary(value.uncast()).is_some_and(|own| own.allocates().is_some());
    (value.is_exact && (is_new || site.cx.function.signature.result.is_number()))
        .then(|| site.replacing(exit, format!("{ty} {name} = {}; {text} return {name};", site.code(value))))
}

fn release_of(site: &Site, loss: &Loss) -> Option<(Span, String)> {
    let (cx, holder, acquired) = (site.cx, loss.holder?, loss.resource.acquired?);
    let (mut place, text) = (place_of(cx, loss), releasing(cx, loss)?);
    if let Parting::Exit(exit) = loss.parting {
        let others = cx.flow.exits.iter().filter(|own| own.statement.map(|own| own.span) == exit.map(|own| own.span));
        let is_gone = |own: &crate::analysis::Resource| {
            own.acquired.is_some_and(|call| call.id == acquired.id) && own.status != Status::Held
        };
        let is_out_of_scope =
            holder.variable().is_some_and(|index| !cx.function.variables[index].scope.contains(place));
        // Paths that have released it or handed it on leave here too.
        if is_out_of_scope || others.flat_map(|own| &own.resources).any(is_gone) {
            place = loss.jump?.span;
        }
    }
    let statement = cx.statements.iter().find(|own| own.span == place);
    let is_in_scope = holder.variable().is_none_or(|index| cx.function.variables[index].scope.contains(place));
    // The solver does not follow what an array of pointers holds.
    let fills_item = |own: &&Expr| {
        own.span.end <= place.start
            && own.assignment().is_some_and(|(to, from)| {
                matches!(&to.kind, ExprKind::Index(array, _) if array.same(holder))
                    && cx.summary(from.uncast()).is_some_and(|own| own.allocates().is_some())
            })
    };
    if !is_in_scope
        || cx.expressions.iter().any(fills_item)
        || loss.is_mixed && !holds_only_its_own(cx, holder)
        || statement.is_some_and(|own| own.origin != Origin::Code)
    {
        return None;
    }
    let is_needed = |own: &Expr| may_point_into(cx, own, holder, 2);
    match (loss.parting, statement) {
        (Parting::Overwritten(expr), _) => site
            .statement(expr)
            .filter(|_| expr.assignment().is_some_and(|own| !is_needed(own.1)))
            .map(|_| (place.before(), text)),
        (_, Some(exit @ Stmt { kind: StmtKind::Return(Some(value)), .. })) => {
            before_return(site, exit, &text, is_needed(value))
        }
        (Parting::Owner(call), _) => site.statement(call).map(|_| (place.before(), text)),
        _ => Some((place.before(), text)),
    }
}

pub fn release(site: &Site) -> Vec<Proposal> {
    let cx = site.cx;
    let is_meant = |loss: &&Loss| {
        let (Some(holder), Some(acquired)) = (loss.holder, loss.resource.acquired) else { return false };
        let is_resized = cx.summary(acquired).is_some_and(|own| own.parameter(0).is_moved);
        let is_named = match site.origin {
            Some(_) if site.may_come_from(acquired) => return loss.resource.family != LOCK,
            Some(_) if !is_resized || !site.is_quoted(holder) => return false,
            _ => site.is_quoted(holder) || site.is_on_trail(acquired.span) || site.is_here(acquired.span),
        };
        loss.resource.family != LOCK && (is_named || site.is_here(place_of(cx, loss))) && site.may_mean(holder)
    };
    // GCC and clang point at the last use, which comes before the way out.
    let distance =
        |loss: &&Loss| (place_of(cx, loss).end <= site.at.start, place_of(cx, loss).start.abs_diff(site.at.start));
    let mut all = keep_old_block(site);
    let Some(own) = cx.flow.losses.iter().filter(is_meant).min_by_key(distance) else { return all };
    let (Some(first), Some(holder)) = (release_of(site, own), own.holder) else { return all };
    let is_alike =
        |loss: &&Loss| loss.resource.acquired.map(|call| call.id) == own.resource.acquired.map(|call| call.id);
    let mut parts: Vec<_> = cx.flow.losses.iter().filter(is_alike).filter_map(|loss| release_of(site, loss)).collect();
    parts.sort();
    parts.dedup_by_key(|part| part.0);
    let is_firm = |loss: &&Loss| !is_alike(loss) && !loss.resource.is_lent && loss.resource.family != LOCK;
    let mut whole = parts.clone();
    for (at, text) in cx.flow.losses.iter().filter(is_firm).filter_map(|loss| release_of(site, loss)) {
        let part = whole.iter_mut().find(|own| own.0 == at && at.start == at.end && !own.1.contains(&text));
        part.into_iter().for_each(|own| own.1 += &text);
    }
    let reason = format!("this releases {}", cx.quote(holder));
    all.extend((whole != parts).then(|| Proposal::rewrite(whole, format!("{reason} and what else is lost with it"))));
    all.extend((parts.len() > 1).then(|| Proposal::rewrite(parts, format!("{reason} on each way out"))));
    all.push(Proposal::rewrite(vec![first], reason));
    all
}

/// `p = realloc(p, n)`, at the warning or on its trail.
pub fn keep_old_block(site: &Site) -> Vec<Proposal> {
    let cx = site.cx;
    let overwrites = |call: &&&Expr| {
        let is_own = |target: &Expr| {
            call.call().is_some_and(|(_, given)| given.first().is_some_and(|old| old.uncast().same(target)))
        };
        (site.is_here(call.span) || site.is_on_trail(call.span))
            && call.is_exact
            && cx.calls_library(call, &["realloc", "reallocarray"])
            && cx.receiver(call).is_some_and(|target| {
                is_own(target) && target.is_exact && !target.has_effects() && site.may_mean(target)
            })
    };
    cx.expressions.iter().rfind(overwrites).and_then(|call| through_temporary(site, call)).unwrap_or_default()
}

/// Whether a call's size comes from something that outlives the function, and that the function has just changed.
fn is_size_noted(cx: &Context, call: &Expr) -> bool {
    let sizes = call.call().and_then(|own| own.1.get(1..)).unwrap_or_default();
    let earlier = cx.expressions.iter().filter(|own| own.span.start < call.span.end).filter_map(|own| own.changed());
    earlier.filter(|own| !failure::is_local(cx, own)).any(|own| sizes.iter().any(|size| size.mentions(own)))
}

pub fn through_temporary(site: &Site, call: &Expr) -> Option<Vec<Proposal>> {
    let (cx, statement) = (site.cx, site.cx.statement_of(call));
    let (target, name) = (cx.receiver(call)?, site.fresh("resized"));
    let (old, failed) = (site.code(target), site.null_test(&name));
    let is_tested = |own: &Stmt| matches!(&own.kind, StmtKind::If(test, ..) if cx.zero_test(test).subject.changed().unwrap_or(cx.zero_test(test).subject).same(target));
    let has_test = is_tested(statement) || cx.neighbours(statement).1.first().is_some_and(is_tested);
    // Whoever else has the old block may go on to use it, or to release it.
    let is_copy = |own: &&Expr| {
        own.span.end <= call.span.start
            && own
                .assignment()
                .is_some_and(|(to, from)| to.same(target) && from.uncast().is_place() || from.uncast().same(target))
    };
    let is_parameter = target.variable().is_some_and(|index| cx.function.variables[index].is_parameter);
    let is_shared = is_parameter || cx.expressions.iter().any(is_copy);
    let is_plain =
        matches!(&statement.kind, StmtKind::Expr(own) if own.assignment().is_some_and(|own| own.0.id == target.id));
    let start = format!("void *{name} = {};", site.code(call));
    let [before, after] = [(statement.span.start, call.span.start), (call.span.end, statement.span.end)]
        .map(|(start, end)| cx.code(Span { start, end }));
    let reason = format!("this keeps hold of the old block of {} until the new one is known", cx.quote(target));
    let with = |body: &str| {
        let head = format!("{start} {}", failure::conditional(cx, &failed, body));
        Repair::Rewrite(match is_plain {
            true => vec![site.replacing(statement, format!("{head} {before} {name} {after}"))],
            false => vec![(statement.span.before(), head), (call.span, name.clone())],
        })
    };
    let release = format!("free({old});");
    let repairs = match (has_test, is_plain) {
        (true, _) if !is_shared && (is_plain || is_tested(statement) && site.is_in_block(statement)) => {
            vec![with(&release)]
        }
        // After a `return`, the next call would believe the size that has been noted already.
        (false, true) if is_size_noted(cx, call) => Vec::from_iter(site.has_stdlib().then(|| with("abort();"))),
        (false, true) => {
            let is_lost = !is_shared && failure::is_local(cx, target);
            failure::ways(site, statement.span, true, &|body| match is_lost
                && body.contains("return")
                && !body.contains(&release)
            {
                true => with(&body.replacen("return", &format!("{release} return"), 1)),
                false => with(body),
            })
        }
        _ => return None,
    };
    Some(repairs.into_iter().map(|repair| Proposal { repair, reason: reason.clone() }).collect())
}

/// Ends a `va_list` at the way out that lacks it or, if it is never ended, after its last use.
pub fn end_list(site: &Site) -> Option<Proposal> {
    let cx = site.cx;
    let with = |names: &'static [&str]| {
        cx.statements.iter().filter(move |own| {
            matches!(own.kind, StmtKind::Expr(_))
                && cx.words(own.span).first().is_some_and(|word| names.contains(&word.text))
        })
    };
    let list_of = |own: &Stmt| cx.words(own.span).get(2).map(|word| word.text);
    let is_quoted = |own: &&&Stmt| {
        !site.text.starts_with("va_list '") || list_of(own).is_some_and(|name| site.text.contains(&format!("'{name}'")))
    };
    let start = with(&["va_start", "va_copy"]).filter(is_quoted).rfind(|own| own.span.start < site.at.start)?;
    let name = list_of(start)?;
    let (text, reason) = (format!("va_end({name});"), format!("this ends `{name}`"));
    let has_it = |own: &Stmt| cx.words(own.span).iter().any(|word| word.text == name);
    let is_exit = |own: &Stmt| matches!(own.kind, StmtKind::Return(_));
    let later = cx.neighbours(start).1;
    let last = later.iter().rposition(has_it).map_or(0, |last| last + 1);
    let is_ended = with(&["va_end"]).any(|own| own.span.start > start.span.start && list_of(own) == Some(name));
    if !is_ended
        && !later[..last].iter().any(|own| own.has(&|inner| is_exit(inner) || matches!(inner.kind, StmtKind::Goto(_))))
    {
        let block = cx.owners(start).next().filter(|own| matches!(own.kind, StmtKind::Block(_)))?.span;
        let place = later.get(last).map_or(Span { start: block.end - 1, end: block.end }, |next| next.span);
        return Some(Proposal::rewrite(vec![(place.before(), text)], reason));
    }
    let exit = cx.statements.iter().find(|own| is_exit(own) && own.origin == Origin::Code && site.is_here(own.span))?;
    let is_done = cx.neighbours(exit).0.last().is_some_and(|own| cx.code(own.span) == text);
    let is_needed = has_it(exit) || exit.any(&|own| matches!(own.kind, ExprKind::Opaque));
    Some(Proposal::rewrite(vec![before_return(site, exit, &text, is_needed).filter(|_| !is_done)?], reason))
}
