use crate::c::Scope;
use crate::c::types::Type;
use crate::rules::members::member_of;
use crate::rules::owners::is_given;
use crate::rules::prelude::*;

pub static RULE: Rule = Rule {
    id: "shallow-release",
    kinds: &[Kind::InvalidRelease],
    finds: "A plain `free` of something that the project makes and releases with a pair of its own functions.",
    why: "What it holds is lost, or the pointer is not one that `free` can take.",
    unless: "Its members have been released or taken over already.",
    faulty: &["struct ring { int *slots; };
struct ring *ring_new(int size)
{
    struct ring *ring = calloc(1, sizeof(*ring));
    if (ring)
        ring->slots = calloc(size, sizeof(int));
    return ring;
}
void ring_free(struct ring *ring) { if (ring) free(ring->slots); free(ring); }
void f(void) { struct ring *ring = ring_new(8); «free¦ring_free»(ring); }"],
    correct: &["struct ring { int *slots; };
struct ring *ring_new(void) { struct ring *ring = calloc(1, sizeof(*ring)); if (ring) ring->slots = calloc(8, sizeof(int)); return ring; }
void ring_free(struct ring *ring) { if (ring) free(ring->slots); free(ring); }
int *f(void) { struct ring *ring = ring_new(); if (!ring) return NULL; int *slots = ring->slots; free(ring); return slots; }"],
    checks: &[Check::Call(check)],
};

/// How many other callers must use another release, where no body shows why.
const WITNESSES: usize = 3;

/// The call that made what a place holds, and the argument through which it gave it.
fn maker<'a>(cx: &Context<'a>, place: &'a Expr) -> Option<(&'a Expr, Option<usize>)> {
    let source = |expr: &&'a Expr| match (expr.assignment(), expr.call()) {
        (Some((target, value)), _) if target.same(place) && value.constant != Some(0) => Some((value.uncast(), None)),
        (_, Some((_, given))) => {
            let index = given.iter().position(|own| own.uncast().unary("&").is_some_and(|own| own.same(place)))?;
            (!cx.program.pairs.may_release(expr.call()?.0)).then_some((*expr, Some(index)))
        }
        _ => None,
    };
    let involved = cx.involving(place);
    let mut sources = involved.iter().filter_map(source);
    let first = sources.next().filter(|own| own.0.call().is_some())?;
    sources.all(|other| other.0.call().map(|own| own.0) == first.0.call().map(|own| own.0)).then_some(first)
}

fn check<'a>(cx: &Context<'a>, call: &'a Expr) -> Option<Flaw> {
    let (name, [argument]) = call.call()? else { return None };
    let place = Some(argument.uncast())
        .filter(|own| own.is_place() && own.is_exact && own.ty.is_pointer() && cx.is_plain_free(name))?;
    // Its members may have been released or taken over one by one.
    let is_opened = |own: &&Expr| {
        let inner = own
            .assignment()
            .map(|own| own.1)
            .into_iter()
            .chain(own.call().filter(|own| cx.program.pairs.may_release(own.0)).into_iter().flat_map(|own| own.1));
        inner
            .map(Expr::uncast)
            .any(|inner| !inner.ty.is_number() && !inner.same(place) && inner.call().is_none() && inner.mentions(place))
    };
    let is_emptied = |own: &&Expr| {
        own.span.end <= call.span.start
            && own.call().is_some_and(|(other, given)| {
                other != name && cx.program.pairs.may_release(other) && given.iter().any(|own| is_given(own, place))
            })
    };
    if cx.is_among_tests() || cx.involving(place).iter().any(|own| is_opened(own) || is_emptied(own)) {
        return None;
    }
    let (made_by, better, step, is_alone) = match (maker(cx, place), &place.kind) {
        (Some((maker, filled)), _) => {
            let callee = maker.call()?.0;
            cx.summary(maker).filter(|own| {
                own.source != Source::Library && !own.is_unset && own.size.is_empty()
                    || own.allocates().is_none() && own.source != Source::Library
            })?;
            let habit = cx.releasing(maker, filled);
            if habit.releases.iter().any(|own| own.0 == name || cx.is_plain_free(own.0)) {
                return None;
            }
            let is_known = || cx.summary(maker).is_some_and(|own| own.allocates().is_some());
            let usual = habit
                .usual()
                .filter(|own| own.1 >= WITNESSES && !is_known() && !only_frees(cx, own.0))
                .map(|(name, _, step)| (name, step));
            let (better, step) = with_members(cx, callee, place.ty.target()?).or(usual)?;
            (callee, better, step, takes_one(cx, better))
        }
        (None, ExprKind::Member(_, whole, member)) => {
            let owner = whole.ty.target().filter(|own| member_of(place, own).is_some())?;
            let uses = place.ty.target().filter(|own| own.is_record()).and_then(|_| cx.member_uses(owner, member))?;
            let callee = uses.fills.first()?.callee;
            let is_only = uses.fills.iter().all(|own| own.callee == callee);
            let (better, step) = with_members(cx, callee, place.ty.target()?).filter(|_| is_only)?;
            (callee, better, step, takes_one(cx, better))
        }
        _ => return None,
    };
    let written = cx.words(call.span).first().filter(|word| word.text != better)?.span;
    let message =
        format!("{} comes from `{made_by}`, so `{better}` must release it, not {}", cx.quote(place), cx.callee(call));
    let flaw = Flaw::new(written, POSSIBLE, message).cwe(762).steps([step]);
    Some(flaw.guess(cx.replace(written, better).filter(|_| is_alone)))
}

/// Whether a function does no more than `free` does.
fn only_frees(cx: &Context, name: crate::c::Name) -> bool {
    let summary = cx.program.summary(&cx.scope, name, 0);
    summary.source == Source::Body
        && !summary.may_allocate
        && !summary.writes_globals
        && (0..summary.parameters.len()).any(|index| {
            summary.releases(index).is_some() && !summary.parameter(index).releases_members
                || summary.parameter(index).releases_members && !summary.parameter(index).may_release
        })
}

fn takes_one(cx: &Context, name: crate::c::Name) -> bool {
    let declared = cx.scope.declared(name);
    declared.is_some_and(|own| {
        own.ty.signature().is_some_and(
            |own| matches!(&own.parameters[..], [only] if only.ty.target().is_some_and(|own| !own.is_pointer())),
        )
    })
}

/// The destructor of a struct whose constructor makes more than the struct itself.
fn with_members(
    cx: &Context,
    constructor: crate::c::Name,
    object: &Type,
) -> Option<(crate::c::Name, crate::rules::Step)> {
    let summary = cx.program.summary(&cx.scope, constructor, 0);
    let is_block = !summary.size.is_empty() || summary.source == Source::Library;
    cx.destructor(constructor, object).filter(|_| object.is_record() && !is_block)
}
