use crate::analysis::{Answer, CONTENTS, Exit, LOCK, Loss, Parameter, Parting, Resource, Status};
use crate::c::Span;
use crate::project::{Form, Pairs};
use crate::rules::Step;
use crate::rules::owners::is_given;
use crate::rules::prelude::*;

pub static RULE: Rule = Rule {
    id: "leak",
    kinds: &[Kind::Leak],
    finds: "Memory or a handle that a function acquires, and on some path neither releases, stores nor returns.",
    why: "Each time that path runs, it is lost.",
    unless: "A function that gets it keeps it in a way that its body does not show, or the program is about to end.",
    faulty: &[
        "int has_magic(const char *path)
{
    char magic[4];
    int fd = open(path, 0);
    if (fd < 0)
        return -1;
    if (read(fd, magic, 4) != 4)«
        return -1;¦ {
        close(fd);
        return -1;
    }»
    close(fd);
    return magic[0] == 'M';
}",
        "static char *join(const char *a) { char *p = malloc(strlen(a) + 1); return p ? strcpy(p, a) : NULL; }
void show(const char *a)
{
    char *text = join(a);
    if (!text)
        return;
    puts(text);
«¦    free(text);
»}",
        "struct blob { char *bytes; };
int f(void) { struct blob *b = malloc(sizeof(*b)); if (!b) return -1; b->bytes = malloc(8); «¦free(b->bytes); »free(b); return 0; }",
        "struct table;
int table_open(const char *path, struct table **table);
int table_read(struct table *table);
void table_close(struct table *table);
int count(const char *path)
{
    struct table *table;
    if (table_open(path, &table) < 0)
        return -1;
    if (table_read(table) < 0)«
        return -1;¦ {
        table_close(table);
        return -1;
    }»
    table_close(table);
    return 0;
}",
        r#"int f(void) { int fd = open("log", 0); if (fd < 0) return -1; FILE *log = fdopen(fd, "r"); if (!log) { «¦close(fd); »return -1; } return fclose(log); }"#,
        "void f(char *given) { char *p = malloc(8); «¦free(p); »p = given; puts(p); }",
        "int count(FILE *file) { char *line = NULL; size_t size = 0; int lines = 0; while (getline(&line, &size, file) >= 0) lines++; «¦free(line); »return lines; }",
    ],
    correct: &[
        "static char *pending;
static void later(char *line) { pending = line; }
void note(const char *text) { char *line = strdup(text); later(line); }",
        r#"int detach(int limit)
{
    for (int i = 0; i < limit; i++)
        close(i);
    int input = open("/dev/null", 2);
    if (input != 0)
        return -1;
    return 0;
}"#,
        "struct cursor { char *at; };
static int cursor_open(struct cursor *cursor, char *room) { cursor->at = room; return room ? 0 : -1; }
static void cursor_close(struct cursor *cursor) { *cursor->at = 0; }
int ready(void);
int f(char *room)
{
    struct cursor cursor;
    if (cursor_open(&cursor, room) < 0)
        return -1;
    if (!ready())
        return -1;
    cursor_close(&cursor);
    return 0;
}",
        "void f(struct list *list) { char *text = malloc(9); list_append(list, text); }",
        "int f(int wide) { char *p = NULL; if (wide) p = malloc(9); work(); if (wide) free(p); return 0; }",
    ],
    checks: &[Check::Loss(check)],
};

/// How many other callers must release it, where only they show that it is the caller's.
const WITNESSES: usize = 3;

/// What becomes of a lost resource on the function's other ways out.
struct Fates<'a> {
    release: Option<&'a Expr>,
    /// The `return` that loses it, or the closing brace. None if it is lost before any way out.
    own_exit: Option<Option<Span>>,
    is_last_exit: bool,
    /// Whether other paths to the same way out do not lose it.
    shares_exit: bool,
    /// Whether some path may hand it on.
    is_kept: bool,
    /// Whether the main path releases it, or another path does where this is a failure.
    is_released_later: bool,
}

fn is_failure(cx: &Context, result: Range) -> bool {
    let ty = &cx.function.signature.result;
    let has_code = || {
        ty.is_integer()
            && !ty.is_bool()
            && cx.function.last_value().is_some_and(|own| own.constant == Some(0) || own.variable().is_some())
    };
    result.high < 0
        || result == Range::ZERO && (ty.is_pointer() || ty.is_bool())
        || !result.contains(0) && result.single() != Some(1) && has_code()
}

/// Whether a call is a release by its body, or else by a name that can mean little else.
fn is_evident_release(cx: &Context, call: &Expr, loss: &Loss) -> bool {
    let (Some((name, given)), Some(summary)) = (call.call(), cx.summary(call)) else { return false };
    let index = given.iter().position(|own| loss.holder.is_some_and(|holder| is_given(own, holder)));
    let shows_it = |own: &Parameter| own.may_release || own.releases_members && loss.resource.form != Form::Assigned;
    Pairs::is_final(name) && loss.resource.form == Form::Assigned
        || summary.source != Source::Body && given.len() <= 2
        || index.is_none_or(|index| shows_it(summary.parameter(index)))
}

/// Whether a guess may be wrong about this path: it may be where the call has failed, the pointer is not one to
/// free, or the variable is filled by other calls too.
fn is_weak_guess(cx: &Context, loss: &Loss, acquired: &Expr) -> bool {
    let Some(holder) = loss.holder else { return true };
    let is_status = |own: &Expr| {
        own.unary("&")
            .is_some_and(|own| own.id != holder.id && loss.decisions.iter().any(|(test, _)| test.mentions(own)))
    };
    let refills = |own: &&Expr| {
        let other = own.assignment().filter(|own| own.0.same(holder)).and_then(|own| own.1.uncast().call());
        other.is_some_and(|other| Some(other.0) != acquired.call().map(|own| own.0))
    };
    let tests_call = |own: &Stmt| {
        let StmtKind::If(condition, ..) = &own.kind else { return false };
        let is_next = cx.neighbours(own).0.last().is_some_and(|before| before.span.contains(acquired.span));
        let is_asked = |result: &Expr| {
            condition.mentions(result)
                && !condition.any(&|own| matches!(&own.kind, ExprKind::Member(_, base, _) if base.same(result)))
        };
        condition.span.contains(acquired.span) || is_next && cx.receiver(acquired).is_some_and(is_asked)
    };
    let way_out = match loss.parting {
        Parting::Exit(exit) => loss.jump.or(exit),
        Parting::Scope(jump) => Some(jump),
        _ => return true,
    };
    holder.ty.target().is_some_and(|own| own.is_const)
        || way_out.is_some_and(|own| cx.owners(own).any(tests_call))
        || match loss.resource.form {
            Form::Assigned => loss.may_be_missing && (!holder.ty.is_pointer() || acquired.children().any(is_status)),
            _ => acquired.ty.is_pointer() || cx.expressions.iter().any(refills),
        }
}

impl<'a> Fates<'a> {
    fn of(cx: &Context<'a>, loss: &Loss<'a>, acquired: &Expr) -> Self {
        let fate = |exit: &Exit<'a>| {
            exit.resources.iter().find(|own| own.acquired.is_some_and(|call| call.id == acquired.id)).copied()
        };
        let fates: Vec<_> = cx.flow.exits.iter().filter_map(|exit| Some((exit, fate(exit)?))).collect();
        // What is only guessed to mean success must have been the same on both paths.
        let is_released = |own: &Resource| {
            matches!(own.status, Status::Released | Status::Returned)
                && loss.resource.verdict.is_within(own.verdict)
                && (loss.resource.verdict == Range::ANY) == (own.verdict == Range::ANY)
                && (loss.resource.source < Source::Name
                    || own.changed.is_some_and(|call| is_evident_release(cx, call, loss)))
        };
        let release = fates.iter().rfind(|(_, own)| is_released(own)).and_then(|(_, own)| own.changed);
        let span_of = |exit: &Exit| exit.statement.map(|own| own.span);
        let own_exit = if let Parting::Exit(exit) = loss.parting { Some(exit.map(|own| own.span)) } else { None };
        let shares_exit = fates.iter().any(|(exit, own)| Some(span_of(exit)) == own_exit && own.status != Status::Held);
        let last = cx.function.last_return().map(|last| last.span);
        let mut at_end = fates.iter().filter(|(exit, _)| span_of(exit) == last).peekable();
        let is_on_main_path =
            at_end.peek().is_some() && at_end.all(|(_, own)| is_released(own)) && !is_failure_path(cx, &fates, last);
        // A path that releases it after the same calls have had it shows that those did not keep it.
        let is_after_loans = |(_, own): &(&Exit, Resource)| {
            is_released(own) && own.lent_at >= loss.resource.lent_at && is_failure(cx, loss.result) && !shares_exit
        };
        Self {
            release: release.or_else(|| release_in_text(cx, loss)),
            own_exit,
            is_last_exit: own_exit == Some(last),
            shares_exit,
            is_kept: loss.holder.is_none_or(|own| cx.may_hand_on(own)),
            is_released_later: own_exit.is_some_and(|own| own != last) && is_on_main_path
                || fates.iter().any(is_after_loans),
        }
    }
}

/// The calls, from its acquisition to its loss, that get a resource and may keep it for all that we know.
fn keepers<'a>(cx: &Context<'a>, holder: &Expr, acquired: &Expr, until: Span) -> Vec<&'a Expr> {
    let may_keep = |call: &&Expr| {
        let ExprKind::Call(callee, given) = &call.kind else { return false };
        let is_open = |(index, argument): (usize, &Expr)| {
            let declared = callee.ty.signature().and_then(|own| own.parameters.get(index)?.ty.target());
            let is_extra = callee.ty.signature().is_some_and(|own| own.is_variadic && index >= own.parameters.len());
            is_given(argument, holder)
                && !is_extra
                && !declared.is_some_and(|own| own.is_const)
                && cx.summary(call).is_none_or(|own| own.parameter(index).is_kept != Answer::No)
        };
        (acquired.span.end..until.end).contains(&call.span.start) && given.iter().enumerate().any(is_open)
    };
    cx.expressions.iter().copied().filter(may_keep).collect()
}

/// Whether a string goes to calls only as itself, and as text or as one of their extra arguments.
fn is_given_directly(cx: &Context, holder: &Expr) -> bool {
    let is_plain = |used: &Expr| match cx.user(used) {
        Some(Expr { kind: ExprKind::Call(callee, given), .. }) => {
            let at = given.iter().position(|own| own.uncast().id == used.id).unwrap_or(0);
            let parameter = callee.ty.signature().map(|own| own.parameters.get(at));
            parameter.is_some_and(|own| own.is_none_or(|own| own.ty.target().is_some_and(|own| own.is_char())))
                && !callee.ty.signature().is_some_and(|own| own.result.is_pointer())
        }
        _ => cx.is_store(used) || cx.is_tested(used) || cx.user(used).is_some_and(|own| own.comparison().is_some()),
    };
    holder.variable().is_some_and(|index| cx.uses(index).all(is_plain))
}

/// Another caller's release, if those show that it must be released and that the calls here only borrow it.
fn usual_release(cx: &Context, loss: &Loss, holder: &Expr, acquired: &Expr, at: Span) -> Option<Step> {
    let is_alone = holder.variable().is_some_and(|index| !cx.function.variables[index].has_cleanup);
    let is_sure_to_have_it = loss.resource.verdict.contains(0) || loss.resource.verdict == Range::ANY;
    if !is_alone || !is_sure_to_have_it || loss.is_mixed {
        return None;
    }
    let filled = acquired.call()?.1.iter().position(|own| own.uncast().unary("&").is_some_and(|own| own.same(holder)));
    let declared = acquired.children().next()?.ty.signature().map_or(0, |own| own.parameters.len());
    if filled.is_some_and(|index| index >= declared) {
        return None;
    }
    let habit = cx.releasing(acquired, filled);
    let (_, count, step) = habit.usual()?;
    let is_borrower = |call: &&Expr| call.call().is_some_and(|(name, _)| habit.borrowers.contains(&name));
    let needed = if loss.resource.source < Source::Name { 1 } else { WITNESSES };
    (count >= needed && 4 * habit.dropped <= count && keepers(cx, holder, acquired, at).iter().all(is_borrower))
        .then_some(step)
}

fn check<'a>(cx: &Context<'a>, loss: &Loss<'a>) -> Option<Flaw> {
    let (resource, acquired) = (loss.resource, loss.resource.acquired?);
    let is_main = crate::c::pieces(cx.function.name).last() == Some("main");
    if resource.family == LOCK
        || is_main && matches!(loss.parting, Parting::Exit(_) | Parting::Scope(_))
        || cx.is_among_tests()
    {
        return None;
    }
    let (is_known, holder) = (resource.source < Source::Name, loss.holder.filter(|own| own.is_exact));
    let Fates { release, own_exit, is_last_exit, shares_exit, is_kept, is_released_later } =
        Fates::of(cx, loss, acquired);
    // An exit above the acquisition is reached only in a later round, when it may have been linked in.
    let is_above = own_exit.flatten().is_some_and(|exit| exit.start < acquired.span.start);
    // A descriptor is opened and dropped to fill a standard stream's place.
    let is_filler = holder.is_none() && (resource.family == "close" || resource.form != Form::Assigned)
        || resource.family == "close" && cx.fills_standard_stream(acquired);
    // Where no path releases it or hands it on, it does not matter which paths are possible.
    let is_mixed = loss.is_mixed && (shares_exit || own_exit.is_none()) && (release.is_some() || is_kept || !is_known);
    // A cursor on the stack may be opened and closed, and own nothing.
    let owns_nothing = !is_known
        && resource.form != Form::Assigned
        && last_guessed_release(cx, loss).is_some_and(|call| !is_evident_release(cx, call, loss));
    if is_above || is_filler || owns_nothing || is_mixed || !is_known && is_weak_guess(cx, loss, acquired) {
        return None;
    }
    let name = holder.map_or(format!("the result of {}", cx.callee(acquired)), |own| cx.quote(own));
    let (at, place, message) = describe(cx, loss, &name, shares_exit)?;
    // What a function that we cannot see into has had is still ours if the function releases it afterwards.
    let is_passed_out =
        matches!(loss.parting, Parting::Exit(Some(exit)) if holder.is_some_and(|own| exit.mentions(own)));
    let is_released_later = is_released_later && !(resource.is_lent && is_passed_out);
    let is_only_read = |holder: &Expr| {
        holder.ty.target().is_some_and(|own| own.is_char())
            && holder.variable().is_some()
            && keepers(cx, holder, acquired, at).is_empty()
            && is_given_directly(cx, holder)
    };
    let is_shown = is_known && (!resource.is_lent || holder.is_some_and(is_only_read) && !is_passed_out)
        || is_released_later && (is_known || holder.is_some_and(|own| !own.ty.is_number()));
    let habit = match holder {
        _ if is_shown => None,
        Some(holder) if resource.family != CONTENTS || release.is_none() => {
            Some(usual_release(cx, loss, holder, acquired, at)?)
        }
        _ => return None,
    };
    let origin = format!("{name} comes from {}", cx.callee(acquired));
    let origin = if is_known { format!("{origin}, and the caller must release it") } else { origin };
    let facts = [
        ("standard", is_known),
        ("local", true),
        ("assigned", resource.form == Form::Assigned),
        ("filled", resource.form != Form::Assigned),
        ("owned", is_known),
        ("one-origin", true),
        ("only-leak", true),
        ("released-later", is_released_later),
        ("released-elsewhere", release.is_some()),
        ("usually-released", habit.is_some()),
        ("never-released", release.is_none()),
        ("early-exit", !is_last_exit),
        ("last-exit", is_last_exit),
    ];
    let flaw = Flaw::new(at, if is_known && !resource.is_lent && !loss.is_mixed { LIKELY } else { POSSIBLE }, message)
        .since(acquired.span)
        .cwe(if resource.family.contains("close") { 772 } else { 401 })
        .steps([cx.step(acquired.span, origin)])
        .steps(cx.step_into(acquired, "allocates it").filter(|_| is_known))
        .steps(cx.path_steps(&loss.decisions))
        .steps(release.map(|own| cx.step(own.span, "another path releases it here")).or(habit));
    // A name alone never justifies a patch that releases.
    let has_body = |call: &Expr| cx.summary(call).is_some_and(|own| own.source < Source::Name);
    let is_proven = is_known || is_released_later && release.is_some_and(has_body);
    let repair = place.zip(holder).filter(|_| is_proven);
    Some(flaw.facts(facts).guess(repair.and_then(|(place, holder)| release_at(cx, loss, place, holder, release))))
}

/// Where to show a loss, where its release would go, and what to say.
fn describe(cx: &Context, loss: &Loss, name: &str, shares_exit: bool) -> Option<(Span, Option<Span>, String)> {
    let acquired = loss.resource.acquired?;
    let is_held = loss.holder.is_some_and(|own| own.is_exact) || cx.receiver(acquired).is_some();
    Some(match loss.parting {
        _ if !is_held && loss.resource.form == Form::Assigned => {
            (acquired.operator, None, format!("{name} is never released"))
        }
        Parting::Exit(exit) => {
            let at = loss.jump.filter(|_| shares_exit).or(exit).map_or(cx.closing_brace(), |own| own.span);
            (at, Some(at), format!("this leaves without releasing {name}"))
        }
        Parting::Scope(Stmt { kind: StmtKind::Block(_), span, .. }) => {
            let brace = Span { start: span.end - 1, end: span.end };
            (brace, Some(brace), format!("{name} goes out of scope here without being released"))
        }
        Parting::Scope(jump) => (jump.span, Some(jump.span), format!("this leaves the block without releasing {name}")),
        Parting::Overwritten(expr) => {
            let line = cx.line(acquired.span);
            (expr.span, None, format!("this overwrites {name}, the only pointer to what line {line} acquired"))
        }
        Parting::Owner(call) => {
            (call.span, Some(cx.statement_of(call).span), format!("this releases the struct, but not {name}"))
        }
    })
}

/// The last call that gets what is lost, and is named like a release.
fn last_guessed_release<'a>(cx: &Context<'a>, loss: &Loss<'a>) -> Option<&'a Expr> {
    let holder = loss.holder?;
    cx.involving(holder).into_iter().rfind(|call| {
        call.call().is_some_and(|(name, given)| {
            cx.program.pairs.may_release(name) && given.iter().any(|own| is_given(own, holder))
        })
    })
}

/// A release of the same variable that no way out still knows of, as in a loop.
fn release_in_text<'a>(cx: &Context<'a>, loss: &Loss<'a>) -> Option<&'a Expr> {
    let holder = loss.holder?;
    let releases = |call: &&Expr| {
        call.call().is_some_and(|(_, given)| {
            given
                .iter()
                .position(|own| own.uncast().same(holder))
                .is_some_and(|index| cx.summary(call).is_some_and(|own| own.releases(index).is_some()))
        })
    };
    cx.expressions.iter().copied().rfind(releases)
}

/// Whether the function's last way out is its clean-up after a failure, and it hands the resource on elsewhere.
fn is_failure_path(cx: &Context, fates: &[(&Exit, Resource)], last: Option<Span>) -> bool {
    let has_label = cx
        .function
        .body
        .statements()
        .iter()
        .rev()
        .take_while(|own| last.is_some_and(|last| own.span.contains(last)) || !own.ends_in_jump())
        .any(|own| matches!(own.kind, StmtKind::Label(_)));
    let runs_into_label = cx.function.body.statements().iter().filter(|own| own.ends_in_jump()).count() <= 1;
    let fails = fates.iter().any(|(exit, _)| exit.statement.map(|own| own.span) == last && is_failure(cx, exit.result));
    fails && !has_label || has_label && !runs_into_label || fates.iter().any(|(_, own)| own.status == Status::Kept)
}

fn release_at(cx: &Context, loss: &Loss, place: Span, holder: &Expr, own: Option<&Expr>) -> Option<Repair> {
    let name = cx.code(holder.span);
    let statement = cx.statements.iter().find(|own| own.span == place);
    let is_in_scope = holder.variable().is_none_or(|index| cx.function.variables[index].scope.contains(place));
    // What leaves may still use it, or something inside it.
    if !is_in_scope
        || statement.is_some_and(|own| {
            matches!(own.kind, StmtKind::Return(_))
                && own.any(&|expr| expr.same(holder) || expr.ty.is_pointer() && expr.constant.is_none())
        })
    {
        return None;
    }
    let is_plain = cx.summary(loss.resource.acquired?)?.source == Source::Library
        || holder.ty.target().is_some_and(|target| target.is_number())
        || holder.ty.is_number();
    let is_plain = is_plain && loss.resource.source < Source::Name;
    // Its other arguments must mean the same here.
    let is_fixed = |own: &Expr| {
        own.is_constant()
            || own
                .variable()
                .is_some_and(|index| cx.function.variables[index].is_parameter && !cx.function.body.changes(own))
    };
    let own = own.filter(|call| {
        let given = call.call().map_or(&[][..], |own| own.1);
        call.is_exact
            && given.iter().any(|own| is_given(own, holder))
            && given.iter().all(|own| is_given(own, holder) || is_fixed(own))
    });
    let call =
        own.map(|call| cx.code(call.span)).or_else(|| is_plain.then(|| format!("{}({name})", loss.resource.family)))?;
    let takes_null = own.map_or(loss.resource.family.contains("free"), |call| {
        let index = call.call().and_then(|(_, given)| given.iter().position(|own| own.uncast().same(holder)));
        index.is_none_or(|index| cx.summary(call).is_some_and(|own| !own.parameter(index).is_trusted))
            && !holder.ty.is_number()
    });
    let valid =
        (loss.may_be_missing && !takes_null).then(|| if holder.ty.is_number() { format!("{name} >= 0") } else { name });
    Some(Repair::Release { at: place.before(), call, valid })
}
