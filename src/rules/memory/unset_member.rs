use crate::analysis::{Resource, Status};
use crate::rules::prelude::*;

pub static RULE: Rule = Rule {
    id: "unset-member",
    kinds: &[Kind::Uninitialized],
    finds: "A struct from `malloc` that is stored or returned without a member which the file reads or frees.",
    why: "The member holds whatever was in the block before.",
    unless: "Another function always sets it first.",
    faulty: &["struct user { char *name, *mail; };
struct user *user_new(const char *name)
{
    struct user *user = «malloc(¦calloc(1, »sizeof(*user));
    if (!user)
        return NULL;
    user->name = strdup(name);
    return user;
}
void user_free(struct user *user) { free(user->name); free(user->mail); free(user); }"],
    correct: &["struct user { int id, age; };
static struct user *user_new(int id) { struct user *user = malloc(sizeof(*user)); if (user) user->id = id; return user; }
struct user *baby(void) { struct user *user = user_new(1); if (user) user->age = 0; return user; }
int age(struct user *user) { return user->age; }"],
    checks: &[Check::Call(check)],
};

/// The most members that are looked for in the file.
const MEMBERS: usize = 12;

fn check<'a>(cx: &Context<'a>, allocation: &'a Expr) -> Option<Flaw> {
    let is_handed_on =
        |own: &&Resource| own.status == Status::Kept && own.acquired.is_some_and(|own| own.id == allocation.id);
    cx.summary(allocation).filter(|own| own.is_unset)?;
    let holder = cx.receiver(allocation).filter(|own| own.variable().is_some() && allocation.is_exact)?;
    let owner = holder.ty.target()?;
    let record = owner.record(&cx.scope).filter(|own| !own.overlaps() && !cx.is_among_tests())?;
    cx.flow.exits.iter().flat_map(|exit| &exit.resources).find(is_handed_on)?;
    let words = cx.words(cx.function.body.span);
    // It may be filled whole, or by a function that gets it later.
    let fills_it = |own: &&Expr| match &own.kind {
        ExprKind::Call(_, given) => given.iter().enumerate().any(|(index, argument)| {
            argument.uncast().same(holder)
                && cx.summary(own).is_none_or(|own| {
                    own.definition.as_ref().is_none_or(|item| item.file != cx.scope.file)
                        && (!own.parameter(index).may_release
                            && (own.source == Source::Library
                                || argument.ty.target().is_some() && own.source != Source::Body)
                            || own.parameter(index).is_written == crate::analysis::Answer::Yes)
                })
        }),
        ExprKind::Index(pointer, _) => pointer.same(holder),
        ExprKind::Unary("*", pointer) => {
            pointer.same(holder) && cx.user(own).is_some_and(|user| user.assignment().is_some())
        }
        _ => false,
    };
    let is_named = |name| {
        words.iter().any(|word| word.text == name)
            || cx.expressions.iter().any(|own| matches!(own.kind, ExprKind::Member(.., its) if its == name))
    };
    if cx.expressions.iter().any(fills_it) {
        return None;
    }
    let is_private = cx.scope.is_private_record(owner);
    let callers = cx.users_of(cx.function.name);
    let is_needed = |name| {
        let uses = cx.member_uses(owner, name)?;
        let is_called =
            |writer: &crate::c::Name| cx.expressions.iter().any(|own| own.call().is_some_and(|own| own.0 == *writer));
        let is_set_later = uses.writers.iter().any(is_called)
            || callers.iter().any(|(_, caller)| {
                caller.body.any(&|own| matches!(own.kind, ExprKind::Member(.., its) if its == name))
            });
        let freed = uses.releases.first().filter(|_| {
            (is_private || cx.function.is_static) && record.member(name).is_some_and(|own| own.ty.is_pointer())
        });
        let read = uses.first_reads.first().filter(|_| {
            is_private
                && uses.writers.is_empty()
                && (!uses.is_assigned || record.member(name).is_some_and(|own| own.ty.is_bool()))
        });
        let (at, does) = freed.map(|at| (*at, "freed")).or(read.map(|at| (*at, "read")))?;
        (!is_set_later).then_some((name, at, does))
    };
    let scalars =
        record.members.iter().filter(|own| (own.ty.is_number() || own.ty.is_pointer()) && !is_named(own.name));
    let (name, at, does) = scalars.take(MEMBERS).find_map(|own| is_needed(own.name))?;
    let message = format!("{} does not initialize `{name}`, and this function leaves it so", cx.callee(allocation));
    let zeroed = allocation.call().filter(|_| cx.calls_library(allocation, &["malloc"])).and_then(|(_, given)| {
        cx.replace(crate::c::Span { start: allocation.span.start, end: given.first()?.outer.start }, "calloc(1, ")
    });
    let flaw = Flaw::new(allocation.operator, POSSIBLE, message);
    Some(flaw.steps([cx.step(at, format!("it is {does} here"))]).guess(zeroed))
}
