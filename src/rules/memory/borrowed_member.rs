use crate::c::ast::Definition;
use crate::rules::members::member_of;
use crate::rules::prelude::*;

pub static RULE: Rule = Rule {
    id: "borrowed-member",
    kinds: &[Kind::InvalidRelease],
    finds: "A member that the file's destructor frees, set to a literal, an array or a part of another string.",
    why: "The destructor will free what was never allocated. A copy is missing.",
    unless: "The member is set again before the struct is destroyed.",
    faulty: &[
        r#"struct job { char *folder; };
void destroy(struct job *job) { free(job->folder); free(job); }
void set_defaults(struct job *job)
{
    job->folder = «"/tmp"¦strdup("/tmp")»;
}"#,
        "struct job { char *name; };
void destroy(struct job *job) { free(job->name); free(job); }
void name(struct job *job, const char *text) { job->name = «(char *)text¦strdup(text)»; }",
    ],
    correct: &[r#"struct job { char *name; int owns; };
void destroy(struct job *job) { if (job->owns) free(job->name); free(job); }
void name(struct job *job) { job->name = "none"; job->owns = 0; }"#],
    checks: &[Check::Expression(check)],
};

/// What a value is, if it cannot be the start of a block that is ours to free.
fn borrowed(cx: &Context, value: &Expr) -> Option<&'static str> {
    let inner = value.uncast();
    let is_lent =
        |own: &crate::analysis::Outcome| own.returns == crate::analysis::Returns::Borrowed || own.result == Range::ZERO;
    if cx.summary(inner).is_some_and(|own| {
        own.is_pure && own.source == Source::Body && own.outcomes.iter().all(is_lent) && own.result() != Range::ZERO
    }) {
        return Some("a part of something else");
    }
    let is_parameter = inner.variable().is_some_and(|index| cx.function.variables[index].is_parameter);
    match inner.ty.target().filter(|own| own.is_char())? {
        _ if inner.string().is_some() => Some("a literal"),
        _ if inner.ty.is_array() => Some("an array"),
        target if target.is_const && is_parameter => Some("the caller's constant string"),
        target if target.is_const && matches!(inner.kind, ExprKind::Index(..)) => {
            Some("one of a list of constant strings")
        }
        _ => cx.summary(cx.flow.producer(inner)?)?.inside.map(|_| "a part of another string"),
    }
}

/// The call with which a function always frees a member like this one, unless the member is null.
fn release_in<'f>(cx: &Context, function: &'f Definition, member: &Expr) -> Option<&'f Expr> {
    let ExprKind::Member(_, owner, name) = &member.kind else { return None };
    let is_member = |own: &Expr| owner.ty.target().is_some_and(|owner| member_of(own, owner) == Some(name));
    let frees = |call: &Expr| {
        call.call().is_some_and(|(callee, given)| {
            let at = given.iter().position(is_member);
            at.is_some_and(|at| {
                cx.program.summary(&cx.scope, callee, 0).releases(at).is_some()
                    || given.len() == 1 && cx.program.pairs.may_release(callee)
            })
        })
    };
    let mut waiting = Vec::from_iter((!function.has_conditionals).then_some(&function.body));
    while let Some(statement) = waiting.pop() {
        match &statement.kind {
            StmtKind::Expr(call) if frees(call) => return Some(call),
            StmtKind::If(test, then, None)
                if is_member(test.comparison().filter(|own| own.2.constant == Some(0)).map_or(test, |own| own.1)) =>
            {
                waiting.push(then)
            }
            StmtKind::Block(_) | StmtKind::Loop(_) => waiting.extend(statement.children()),
            _ => {}
        }
    }
    None
}

fn check<'a>(cx: &Context<'a>, expr: &'a Expr) -> Option<Flaw> {
    let (target, value) = expr.assignment().filter(|own| own.1.is_exact)?;
    let ExprKind::Member("->", _, name) = &target.kind else { return None };
    let what = borrowed(cx, value)?;
    let is_replaced = |used: &Expr| used.span.start >= expr.span.end && used.same(target) && cx.is_store(used);
    if cx.expressions.iter().copied().any(is_replaced) || cx.is_among_tests() {
        return None;
    }
    let freed = |item| Some(release_in(cx, cx.program.project.parse(&item).first()?, target)?.span);
    let release = cx.functions_with(cx.scope.file, name).into_iter().find_map(freed)?;
    let line = cx.program.project.line(cx.scope.file, release.start as usize);
    let message = format!("{} is {what}, and line {line} frees this member", cx.quote(value.uncast()));
    let copy = format!("strdup({})", cx.code(value.uncast().span));
    Some(Flaw::new(value.span, POSSIBLE, message).guess(cx.replace(value.span, copy)))
}
