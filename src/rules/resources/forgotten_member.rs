use crate::analysis::Answer;
use crate::c::{Name, Span};
use crate::project::Pairs;
use crate::rules::members::member_of;
use crate::rules::prelude::*;

pub static RULE: Rule = Rule {
    id: "forgotten-member",
    kinds: &[Kind::Leak],
    finds: "A function that frees a struct and some of its members, but not one that the file fills with an \
        allocation and never frees.",
    why: "The member is lost each time a struct is freed.",
    unless: "Another file takes the member over or frees it first.",
    faulty: &[
        "struct user { char *name, *mail; };
struct user *user_new(const char *name, const char *mail)
{
    struct user *user = calloc(1, sizeof(*user));
    if (!user)
        return NULL;
    user->name = strdup(name);
    user->mail = strdup(mail);
    return user;
}
void user_free(struct user *user)
{
    free(user->name);
«¦    free(user->mail);
»    free(user);
}",
        "struct user { char *name; int id; };
int check(struct user *user);
void user_free(struct user *user) { free(user->name); free(user); }
struct user *user_new(const char *name)
{
    struct user *user = calloc(1, sizeof(*user));
    if (!user)
        return NULL;
    user->name = strdup(name);
    if (check(user) < 0) {
        «free¦user_free»(user);
        return NULL;
    }
    return user;
}",
    ],
    correct: &[
        "struct user { char *name; const char *group; };
void user_set(struct user *user, const char *name, const char *group) { user->name = strdup(name); user->group = group; }
void user_free(struct user *user) { free(user->name); free(user); }",
    ],
    checks: &[Check::Call(check), Check::Call(just_filled)],
};

/// The most members of one struct that are looked for in the file.
const MEMBERS: usize = 16;
/// How many bytes after its release a member may be filled again.
const REFILL: u32 = 200;

fn check<'a>(cx: &Context<'a>, call: &'a Expr) -> Option<Flaw> {
    let (free, [object]) = call.call()? else { return None };
    let object = Some(object.uncast()).filter(|own| own.is_exact)?;
    let owner =
        object.ty.target().filter(|own| own.is_record() && object.variable().is_some() && cx.is_plain_free(free))?;
    // The solver follows what this function has made, and another function that gets the whole struct may empty it.
    let calls = || cx.expressions.iter().filter_map(|own| Some((*own, own.call()?.1)));
    let may_empty = |(other, given): (&Expr, &[Expr])| {
        let is_named = other.call().is_some_and(|(name, _)| {
            cx.program.pairs.may_release(name) && !crate::c::has_piece(name, &["remove", "del"])
        });
        let takes = |index| {
            cx.summary(other).is_none_or(|own| {
                let parameter = own.parameter(index);
                is_named || parameter.releases_members || given.len() == 1 && parameter.takes_members != Answer::No
            })
        };
        other.id != call.id && given.iter().enumerate().any(|(index, own)| own.uncast().same(object) && takes(index))
    };
    let is_made_here = is_made_here(cx, object);
    let is_copied = cx.expressions.iter().any(|own| own.unary("*").is_some_and(|own| own.same(object)));
    if calls().any(may_empty) || is_made_here || is_copied || cx.is_among_tests() {
        return None;
    }
    let releases_member = |(other, given): &(&Expr, &[Expr])| {
        let is_member = |own: &Expr| member_of(own.uncast().unary("&").unwrap_or(own), owner).is_some();
        given.iter().any(is_member) && other.call().is_some_and(|(name, _)| cx.program.pairs.may_release(name))
    };
    let example = calls().find(releases_member).map(|own| own.0);
    let is_destructor = Pairs::is_final(cx.function.name)
        || object.variable().is_some_and(|index| cx.function.variables[index].is_parameter)
            && cx.program.pairs.may_release(cx.function.name);
    if example.is_none() && !is_destructor {
        return None;
    }
    let (record, words) = (owner.record(&cx.scope)?, cx.words(cx.function.body.span));
    let is_unmentioned = |name: Name| {
        !words.iter().any(|word| word.text == name)
            && !cx.expressions.iter().any(|own| member_of(own, owner) == Some(name))
    };
    let only_filled = |name: Name| {
        let uses = cx.member_uses(owner, name).filter(|own| !own.is_shared)?;
        // A function that frees it only to fill it again leaves it filled.
        let is_refilled =
            |release: &Span| uses.fills.iter().any(|fill| (release.end..release.end + REFILL).contains(&fill.at.start));
        let has_destructor =
            |callee| record.member(name).and_then(|own| cx.destructor(callee, own.ty.target()?)).is_some();
        let fill = uses.fills.iter().find(|own| own.family.is_some() || has_destructor(own.callee))?;
        uses.releases.iter().all(is_refilled).then_some((name, fill.at, fill.family))
    };
    let members = record.members.iter().filter(|own| own.ty.is_pointer() && is_unmentioned(own.name));
    let (name, filled, family) = members.take(MEMBERS).find_map(|own| only_filled(own.name))?;
    let member = format!("{}->{name}", cx.code(object.span));
    let flaw = Flaw::new(call.span, POSSIBLE, format!("this frees {}, but not `{member}`", cx.quote(object)))
        .since(example.map_or(call.span, |own| own.span))
        .steps([cx.step(filled, "the member is allocated here, and this file never frees it")]);
    let is_text = record.member(name)?.ty.target().is_some_and(|target| target.is_number() && !target.is_const);
    let repair = Repair::Release {
        at: call.span.before(),
        call: format!("{}({member})", cx.words(call.span).first()?.text),
        valid: None,
    };
    let is_statement = cx.statements.iter().any(|own| own.span.start == call.span.start);
    let is_alike = family == cx.summary(call)?.releases(0);
    Some(
        flaw.facts([("with-its-owner", true), ("never-released", true)])
            .guess((is_text && is_alike && is_statement).then_some(repair)),
    )
}

fn is_made_here(cx: &Context, object: &Expr) -> bool {
    let makes = |own: &&Expr| {
        let value = own.assignment().filter(|own| own.0.same(object)).map(|own| own.1.uncast());
        value.and_then(Expr::call).is_some_and(|(name, _)| {
            cx.program.summary(&cx.scope, name, 0).allocates().is_some()
                || cx.program.pairs.may_acquire(crate::project::Form::Assigned, name)
        })
    };
    cx.expressions.iter().any(makes)
}

/// A constructor that gives up, where the solver has lost sight of a member and the file's destructor frees it.
fn just_filled<'a>(cx: &Context<'a>, call: &'a Expr) -> Option<Flaw> {
    let (free, [object]) = call.call()? else { return None };
    let object = Some(object.uncast()).filter(|own| own.is_exact && own.variable().is_some())?;
    let owner =
        object.ty.target().filter(|own| own.is_record() && cx.is_plain_free(free) && is_made_here(cx, object))?;
    let is_known =
        |own: &crate::analysis::Loss| matches!(own.parting, crate::analysis::Parting::Owner(by) if by.id == call.id);
    let statement = cx.statement_of(call);
    let branch = cx.owners(statement).find(|own| matches!(own.kind, StmtKind::If(..)))?;
    let is_done_with = |member: &Expr| {
        let is_given_away = |own: &&Expr| {
            own.assignment().is_some_and(|own| own.1.uncast().same(member))
                || own.call().is_some_and(|(name, given)| {
                    own.id != call.id
                        && cx.program.pairs.may_release(name)
                        && given.iter().any(|own| own.mentions(member) || own.uncast().same(object))
                }) && branch.span.contains(own.span)
        };
        branch.expressions().any(|own| own.mentions(member)) || cx.expressions.iter().any(is_given_away)
    };
    let filled = |earlier: &'a Stmt| {
        let (member, value) = earlier.expression()?.assignment()?;
        let is_its = matches!(&member.kind, ExprKind::Member("->", whole, _) if whole.same(object));
        (is_its && cx.summary(value.uncast())?.allocates().is_some() && !is_done_with(member)).then_some(member)
    };
    let member = cx.neighbours(branch).0.iter().rev().take_while(|own| !own.is_label()).find_map(filled)?;
    let freed = *cx.member_uses(owner, member_of(member, owner)?)?.releases.first()?;
    let message = format!("this frees {}, but not {}", cx.quote(object), cx.quote(member));
    let steps = [cx.step(member.span, "it is filled here"), cx.step(freed, "the file frees it here")];
    let flaw = Flaw::new(call.span, POSSIBLE, message).since(member.span).steps(steps);
    (!cx.flow.losses.iter().any(is_known) && !cx.is_among_tests())
        .then(|| flaw.facts([("with-its-owner", true), ("never-released", true)]))
}
