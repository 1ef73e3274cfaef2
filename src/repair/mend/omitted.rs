//! The release or the test that may be missing after a line. Someone has said that something is, so a hint that would
//! never make a finding is worth offering. The weights are judgements of how often each hint is the author's fix.

use super::site::Site;
use super::{leak, null};
use crate::c::Span;
use crate::c::ast::{Expr, ExprKind, Stmt, StmtKind};
use crate::project::Form;
use crate::rules::{Context, Repair};

/// The solver loses it on a way out of the same block, or on a later one.
const LOST_HERE: f32 = 0.5;
const LOST_LATER: f32 = 0.1;
/// The function releases it elsewhere, and not on this way out.
const RELEASED_ELSEWHERE: f32 = 0.15;
/// The function allocates it, and neither it nor the solver knows of a release.
const NEVER_RELEASED: f32 = 0.05;
/// A member that the file fills from a call, or any other, beside the release of its struct or of another member.
const FILLED_MEMBER: f32 = 0.4;
const MEMBER: f32 = 0.2;
/// The result of a call that is known to fail, or of any that gives a pointer.
const UNTESTED_FAILURE: f32 = 0.3;
const UNTESTED: f32 = 0.05;
/// The most members that are offered.
const MEMBERS: usize = 4;

pub struct Addition {
    pub repair: Repair,
    pub reason: String,
    pub weight: f32,
}

/// A place between two statements of a block.
struct Gap<'a> {
    at: Span,
    block: &'a Stmt,
    before: &'a [Stmt],
    after: &'a [Stmt],
}

/// A statement that the author wrote as one call that releases or unlocks, which may be a macro's.
struct Release<'a> {
    statement: &'a Stmt,
    subject: &'a Expr,
}

impl<'a> Release<'a> {
    fn of(cx: &Context<'a>, statement: &'a Stmt) -> Option<Self> {
        let is_simple = statement.origin != crate::c::Origin::Code || matches!(statement.kind, StmtKind::Expr(_));
        let words = is_simple.then(|| cx.words(statement.span))?;
        let [name, open, .., end] = &words[..] else { return None };
        let summary = statement.expression().and_then(|own| cx.summary(own));
        let releases = cx.program.pairs.may_release(name.text) || summary.is_some_and(|own| own.releases(0).is_some());
        if !releases || open.text != "(" || end.text != ";" {
            return None;
        }
        let mut places = Vec::new();
        statement.walk(&mut |own| places.extend(Some(own).filter(|own| own.is_exact && own.is_place())));
        let subject = places.into_iter().max_by_key(|own| (own.span.end, std::cmp::Reverse(own.span.start)))?;
        (subject.span.start > open.span.start).then_some(Self { statement, subject })
    }
}

impl<'a> Gap<'a> {
    fn at(cx: &Context<'a>, byte: u32) -> Option<Self> {
        let is_around = |own: &Stmt| own.span.start < byte && byte < own.span.end;
        let block = *cx.statements.iter().rfind(|own| is_around(own) && matches!(own.kind, StmtKind::Block(_)))?;
        let (before, after) =
            block.statements().split_at(block.statements().partition_point(|own| own.span.end <= byte));
        let at = Span { start: byte, end: byte };
        after.first().is_none_or(|next| !is_around(next)).then_some(Self { at, block, before, after })
    }

    fn adding(&self, text: String, reason: String, weight: f32) -> Addition {
        Addition { repair: Repair::Rewrite(vec![(self.at, text)]), reason, weight }
    }

    /// Whether only a few plain statements stand between it and the end of its block.
    fn is_near_end(&self) -> bool {
        let is_plain = |own: &&Stmt| !matches!(own.kind, StmtKind::If(..) | StmtKind::Loop(_) | StmtKind::Switch(..));
        let plain = self.after.iter().take_while(is_plain);
        plain.clone().count() == self.after.len() || plain.clone().any(Stmt::ends_in_jump)
    }

    /// The code that runs after it.
    fn rest(&self, cx: &Context) -> [Span; 2] {
        let jump = self.after.iter().find(|own| own.ends_in_jump());
        let label = jump.and_then(|jump| {
            let is_target =
                |own: &&&Stmt| matches!((&own.kind, &jump.kind), (StmtKind::Label(a), StmtKind::Goto(b)) if a == b);
            cx.statements.iter().find(is_target)
        });
        let end = cx.closing_brace();
        [self.at.to(jump.map_or(end, |own| own.span)), label.map_or(self.at, |own| own.span.to(end))]
    }

    /// Whether something has been acquired on the way here, and is released neither before nor after.
    fn holds(&self, cx: &Context<'a>, subject: &Expr, releases: &[Release]) -> bool {
        let own = || releases.iter().filter(|own| own.subject.same(subject)).map(|own| own.statement);
        let is_on_the_way = |statement: &Stmt| {
            cx.owners(statement).take_while(|own| !own.span.contains(self.at)).all(|own| !own.ends_in_jump())
        };
        let acquires = |expr: &&&Expr| {
            let is_address = |own: &Expr| own.uncast().unary("&").is_some_and(|own| own.same(subject));
            let is_acquired = match (expr.assignment(), expr.call()) {
                (Some((target, value)), _) => target.same(subject) && !value.is_constant(),
                (_, Some((name, given))) => given.iter().any(|own| {
                    is_address(own) || own.same(subject) && cx.program.pairs.may_acquire(Form::Called, name)
                }),
                _ => false,
            };
            is_acquired && expr.span.end <= self.at.start && !own().any(|own| own.span.contains(expr.span))
        };
        let Some(last) = cx.expressions.iter().rfind(acquires) else { return false };
        let has_failed = |owner: &'a Stmt| match &owner.kind {
            StmtKind::If(test, then, _) if then.span.contains(self.at) => {
                let test = cx.zero_test(test);
                test.holds_if_zero && test.subject.changed().unwrap_or(test.subject).same(subject)
            }
            _ => false,
        };
        let is_done = |own: &Stmt| {
            last.span.to(self.at).contains(own.span) && is_on_the_way(own)
                || self.rest(cx).iter().any(|rest| rest.contains(own.span))
        };
        !cx.owners(self.block).any(has_failed) && !own().any(is_done)
    }
}

/// What may be missing after the byte that a site points at.
pub fn additions(site: &Site) -> Vec<Addition> {
    let cx = site.cx;
    let Some(gap) = Gap::at(cx, site.at.end) else { return Vec::new() };
    let mut releases: Vec<_> = cx.statements.iter().filter_map(|own| Release::of(cx, own)).collect();
    releases.dedup_by_key(|own| own.statement.span);
    let mut all = lost(cx, &gap);
    all.extend(released_elsewhere(cx, &gap, &releases));
    all.extend(never_released(cx, &gap, &releases));
    all.extend(members(site, &gap, &releases).unwrap_or_default());
    all.extend(tests(site, &gap).unwrap_or_default());
    all
}

fn lost(cx: &Context, gap: &Gap) -> Vec<Addition> {
    let mut all = Vec::<(String, f32, String)>::new();
    for loss in &cx.flow.losses {
        let place = loss.jump.map_or(leak::place_of(cx, loss), |jump| jump.span);
        let is_held =
            loss.resource.acquired.is_some_and(|call| call.span.end <= gap.at.start) && gap.at.end <= place.start;
        let Some(text) = leak::releasing(cx, loss).filter(|_| is_held && gap.is_near_end()) else { continue };
        let is_here = gap.after.iter().any(|own| own.span == place) || place.end == gap.block.span.end;
        let name = loss.holder.map_or("the lock".into(), |own| cx.quote(own));
        all.push((text, if is_here { LOST_HERE } else { LOST_LATER }, format!("{name} is still held here")));
    }
    all.sort_by(|a, b| a.0.cmp(&b.0).then(b.1.total_cmp(&a.1)));
    all.dedup_by(|a, b| a.0 == b.0);
    all.into_iter().map(|(text, weight, reason)| gap.adding(text, reason, weight)).collect()
}

fn released_elsewhere<'a>(cx: &Context<'a>, gap: &Gap<'a>, releases: &[Release]) -> Vec<Addition> {
    let open = releases.iter().filter(|own| gap.is_near_end() && gap.holds(cx, own.subject, releases));
    let mut all: Vec<_> = open.map(|own| (cx.code(own.statement.span), cx.quote(own.subject))).collect();
    all.sort();
    all.dedup();
    let weight = RELEASED_ELSEWHERE / (all.len() as f32).sqrt();
    all.into_iter().map(|(text, name)| gap.adding(text, format!("other ways out release {name}"), weight)).collect()
}

fn never_released<'a>(cx: &Context<'a>, gap: &Gap<'a>, releases: &[Release]) -> Vec<Addition> {
    let addition = |call: &&Expr| {
        let holder = cx.receiver(call).filter(|own| own.is_exact && own.variable().is_some() && gap.is_near_end())?;
        let family = cx.summary(call)?.allocates().filter(|family| !family.is_empty())?;
        let is_new = releases.iter().all(|own| !own.subject.same(holder)) && gap.holds(cx, holder, releases);
        let (text, reason) =
            (format!("{family}({});", cx.code(holder.span)), format!("nothing here releases {}", cx.quote(holder)));
        is_new.then(|| gap.adding(text, reason, NEVER_RELEASED))
    };
    cx.expressions.iter().filter(|own| own.span.end <= gap.at.start).filter_map(addition).collect()
}

/// `free(job->name); free(job);` and another pointer in `job` that the function never names.
fn members(site: &Site, gap: &Gap, releases: &[Release]) -> Option<Vec<Addition>> {
    let (cx, source) = (site.cx, site.source);
    let beside = |statement: Option<&Stmt>| {
        releases.iter().find(|own| statement.is_some_and(|next| next.span.contains(own.statement.span)))
    };
    let (owner, model) = match (beside(gap.before.last()), beside(gap.after.first())) {
        (Some(own @ Release { subject: Expr { kind: ExprKind::Member("->", owner, _), .. }, .. }), _)
        | (_, Some(own @ Release { subject: Expr { kind: ExprKind::Member("->", owner, _), .. }, .. })) => {
            (&**owner, own)
        }
        (_, next) => (next?.subject, next?),
    };
    let record = owner.ty.target().filter(|_| owner.is_exact)?.record(&cx.scope)?;
    let is_named =
        |name| cx.expressions.iter().any(|own| matches!(own.kind, ExprKind::Member(.., other) if other == name));
    let is_filled = |name: &str| {
        let fills =
            |at: usize| source.word(at + 1) == "=" && source.statement(at).any(|own| own > at && source.is_call(own));
        source.places(name).iter().any(|&at| fills(at as usize))
    };
    let takes_any = model
        .statement
        .expression()
        .and_then(|own| cx.summary(own))
        .is_none_or(|own| !own.parameter(0).releases_members);
    let fitting = record.members.iter().filter(|own| {
        let is_plain = own.ty.is_pointer()
            && own.ty.target().is_some_and(|own| own.is_number() || own.is_void() || own.is_pointer());
        !is_named(own.name)
            && (is_plain && takes_any || own.ty.is_pointer() && own.ty.same(&model.subject.ty) == Some(true))
    });
    let mut all: Vec<_> = fitting.map(|own| (!is_filled(own.name), own.name)).collect();
    all.sort_by_key(|own| own.0);
    let [start, end] = [
        model.statement.span.before().to(model.subject.span.before()),
        model.subject.span.after().to(model.statement.span.after()),
    ];
    let addition = |&(is_empty, name): &(bool, &str)| {
        let (member, rivals) =
            (format!("{}->{name}", cx.code(owner.outer)), all.iter().filter(|own| own.0 == is_empty).count());
        let weight = if is_empty { MEMBER } else { FILLED_MEMBER } / rivals as f32;
        gap.adding(
            format!("{}{member}{}", cx.code(start), cx.code(end)),
            format!("nothing here releases `{member}`"),
            weight,
        )
    };
    Some(all.iter().take(MEMBERS).map(addition).collect())
}

/// A test of the pointer that the statement before has got from a call.
fn tests(site: &Site, gap: &Gap) -> Option<Vec<Addition>> {
    let cx = site.cx;
    let (target, value) = gap.before.last()?.expression()?.assignment().filter(|own| own.0.ty.is_pointer())?;
    let is_test =
        |own: &&Expr| own.span.start >= gap.at.end && cx.is_tested(own) && cx.zero_test(own).subject.same(target);
    let summary = cx.summary(value.uncast()).filter(|_| !cx.expressions.iter().any(is_test))?;
    let first = if summary.null.is_some() { UNTESTED_FAILURE } else { UNTESTED };
    let weights = std::iter::successors(Some(first), |weight| Some(weight / 2.0));
    let ways = null::test_result(site, value.uncast())?.into_iter().zip(weights);
    Some(ways.map(|(own, weight)| Addition { repair: own.repair, reason: own.reason, weight }).collect())
}
