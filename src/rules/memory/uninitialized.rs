use crate::rules::prelude::*;

pub static RULE: Rule = Rule {
    id: "uninitialized",
    kinds: &[Kind::Uninitialized],
    finds: "A variable, a member or an array that is read before anything has given it a value.",
    why: "It holds whatever was there before.",
    unless: "The path is impossible for a reason that the function does not show.",
    faulty: &[
        "int sum(const int *values, int count)
{
    int total«¦ = 0»;
    for (int i = 0; i < count; i++)
        total += values[i];
    return total;
}",
        "int step(void);
int run(int n) { int rc«¦ = 0»; if (n) goto out; rc = step(); out: return rc; }",
        "struct point { int x, y; };
int f(void) { struct point p; p.x = 1; «¦p.y = 2; »return p.y; }",
        r#"static int get(int key, int *value) { if (key < 0) return -1; *value = key; return 0; }
int f(int key) { int value; if (get(key, &value) < 0) «puts("none");¦return 0;» return value; }"#,
        "static void count_line(int *lines) { *lines += 1; }
int f(void) { int lines«¦ = 0»; count_line(&lines); return lines; }",
        "void drop(char **text);
int f(int n) { __attribute__((cleanup(drop))) char *text«¦ = NULL»; if (n) return 1; text = malloc(8); return 0; }",
        "int is_bad(int);
int count(int n) { int bad«¦ = 0»; for (int i = 0; i < n; i++) if (is_bad(i)) bad++; return n > 4 ? bad : 0; }",
        "int has(const int *all, int count, int key) { int found«¦ = 0»; for (int i = 0; i < count; i++) if (all[i] == key) found = 1; if (!found) return -1; return 0; }",
    ],
    correct: &[
        r#"int f(int a) { int x; if (a) x = 1; puts("-"); if (a) return x; return 0; }"#,
        "int f(const int *v, int n) { int last; for (int i = 0; i < n; i++) last = v[i]; return last; }",
        "int f(void) { int n; read_number(&n); return n; }",
    ],
    checks: &[
        Check::Hazard(check),
        Check::Hazard(read_by_call),
        Check::Function(cleaned_up_unset),
        Check::Function(tested_flag),
    ],
};

fn check<'a>(cx: &Context<'a>, hazard: &Hazard<'a>) -> Option<Flaw> {
    let Hazard { harm: Harm::Unset, subject, user, cause: Some(cause), is_always, .. } = *hazard else { return None };
    let subject = subject.uncast().unary("&").unwrap_or(subject);
    let parent = cx.user(subject);
    // `int x = x;` quiets a warning, and a function that we cannot see may ignore its argument.
    let is_idiom = parent.and_then(Expr::assignment).is_some_and(|(target, _)| target.same(subject));
    // `CAST &x` with an unknown macro reads as an `&` of two values.
    let is_idiom = is_idiom
        || matches!(parent.and_then(Expr::binary), Some(("&", Expr { kind: ExprKind::Global(_, None), .. }, _)));
    let is_passed = parent.is_some_and(|own| matches!(own.kind, ExprKind::Call(..))) && !is_always;
    let is_copied = parent.and_then(Expr::assignment).is_some() && subject.variable().is_none();
    if !subject.is_exact || is_idiom || is_passed && !needs_value(cx, parent?, subject) || is_copied && !is_always {
        return None;
    }
    let origin = match cause.call() {
        Some(_) if cx.summary(cause)?.is_unset => {
            cx.step(cause.span, format!("{} does not initialize it", cx.callee(cause)))
        }
        Some(_) => cx.step(cause.span, format!("{} leaves it unset when it fails", cx.callee(cause))),
        None => cx.step(cause.span, "it is declared with no value"),
    };
    let is_firm = is_always
        && !hazard.is_doubtful
        && subject.variable().is_some()
        && user.id == subject.id
        && !cx.function.has_conditionals;
    let message =
        format!("{} {} read here before it has a value", cx.quote(subject), if is_always { "is" } else { "can be" });
    let flaw = Flaw::new(subject.span, confidence(is_firm, is_always), message);
    let is_accumulated = parent.is_some_and(|own| match &own.kind {
        ExprKind::Assign("+=" | "-=" | "|=", target, _)
        | ExprKind::Postfix("++", target)
        | ExprKind::Unary("++", target) => target.id == subject.id,
        _ => false,
    });
    let is_freed = parent
        .and_then(|own| cx.summary(own))
        .is_some_and(|own| own.releases(0).is_some() && !own.parameter(0).is_used)
        && subject.ty.is_pointer();
    let start = if is_freed { " = NULL" } else { " = 0" };
    let declared =
        cause.variable().filter(|_| cause.same(subject) && (is_accumulated || is_freed) && cause.is_written());
    Some(
        flaw.since(cause.span)
            .steps([origin])
            .steps(cx.path_steps(&hazard.decisions))
            .guess(declared.and_then(|_| cx.wrap(cause, "", start))),
    )
}

/// Whether a call is known to look at an argument.
fn needs_value(cx: &Context, call: &Expr, argument: &Expr) -> bool {
    let index = call.children().skip(1).position(|own| own.uncast().id == argument.id);
    let is_release = call.call().is_some_and(|(name, _)| cx.program.pairs.may_release(name));
    cx.summary(call).is_some_and(|own| {
        own.source == Source::Library
            || index.is_some_and(|index| {
                let declared = call.children().next().and_then(|callee| callee.ty.signature());
                let is_printed = declared.is_some_and(|own| own.is_variadic && index >= own.parameters.len());
                let is_tested = own.outcomes.iter().any(|own| own.conditions.iter().any(|own| own.0 == index));
                own.parameter(index).is_used
                    || is_tested
                    || own.parameter(index).may_release
                    || is_printed
                    || is_release && argument.ty.is_pointer()
            })
    })
}

/// `int lines; count_line(&lines);`
fn read_by_call<'a>(cx: &Context<'a>, hazard: &Hazard<'a>) -> Option<Flaw> {
    let Hazard {
        harm: Harm::UnsetForCall(member), subject, user: call, cause: Some(cause), is_doubtful: false, ..
    } = *hazard
    else {
        return None;
    };
    let object = subject
        .uncast()
        .unary("&")
        .filter(|own| own.is_exact && cause.call().is_none() && (hazard.is_always || own.ty.is_pointer()))?;
    let part = if member.is_empty() { cx.quote(object) } else { format!("`{}.{member}`", cx.code(object.span)) };
    let message = format!("{} reads {part}, which has no value yet", cx.callee(call));
    let flaw = Flaw::new(object.span, POSSIBLE, message).since(cause.span);
    let flaw = flaw
        .steps([cx.step(cause.span, "it is declared with no value")])
        .steps(cx.step_into(call, "reads it before it writes it"));
    let start = if object.ty.is_pointer() { " = NULL" } else { " = 0" };
    Some(
        flaw.guess(cx.wrap(cause, "", start).filter(|_| member.is_empty() && cause.same(object) && cause.is_written())),
    )
}

/// A variable with a `cleanup` attribute is read at every way out of its block.
fn cleaned_up_unset(cx: &Context) -> Vec<Flaw> {
    cx.statements.iter().filter_map(|statement| leaves_before_set(cx, statement)).collect()
}

fn leaves_before_set<'a>(cx: &Context<'a>, statement: &'a Stmt) -> Option<Flaw> {
    let StmtKind::Declaration(all) = &statement.kind else { return None };
    let is_cleaned = |own: &&Expr| own.variable().is_some_and(|index| cx.function.variables[index].is_cleanup_stated);
    let variable = all.iter().filter(|own| own.ty.is_pointer() && own.is_written()).find(is_cleaned)?;
    let mut later = cx.neighbours(statement).1.iter().take_while(|own| !own.mentions(variable));
    let exit = later.find(|own| own.has(&|inner| matches!(inner.kind, StmtKind::Return(_))))?;
    let message = format!("{} is cleaned up at line {}, before it has a value", cx.quote(variable), cx.line(exit.span));
    Some(Flaw::new(variable.span, LIKELY, message).since(exit.span).guess(cx.wrap(variable, "", " = NULL")))
}

/// A variable that only some rounds of a search set, and that is then tested to see whether any did.
fn tested_flag(cx: &Context) -> Vec<Flaw> {
    let flaw = |hazard: &Hazard| {
        let Hazard { harm: Harm::Unset, subject, cause: Some(declared), is_doubtful: true, is_always: false, .. } =
            *hazard
        else {
            return None;
        };
        let (index, statement) = (subject.variable().filter(|_| declared.call().is_none())?, cx.statement_of(subject));
        let StmtKind::If(condition, ..) = &statement.kind else { return None };
        let test = condition.operands("||")[0].operands("&&")[0];
        let tested = test
            .comparison()
            .filter(|own| own.2.constant.is_some_and(|own| own <= 0))
            .map_or(cx.zero_test(test).subject, |own| own.1);
        let is_in_search = |store: &Expr| {
            let mut owners = cx.owners(cx.statement_of(store));
            owners.any(|own| matches!(own.kind, StmtKind::If(_, _, None)) && cx.is_in_loop(own))
                && owners.any(|own| matches!(&own.kind, StmtKind::Loop(looped) if looped.condition.as_ref().is_some_and(|own| own.constant.is_none())) && own.span.end <= statement.span.start)
        };
        let mut stores = cx.uses(index).filter(|used| used.id != declared.id && cx.is_store(used)).peekable();
        let is_plain =
            cx.neighbours(statement).0.iter().any(|own| matches!(own.kind, StmtKind::Loop(_)) && own.changes(subject));
        let is_flag = tested.id == subject.id && is_plain && stores.peek().is_some() && stores.all(is_in_search);
        (is_flag && cx.is_in_sight(index) && !cx.function.has_conditionals).then(|| {
            let message = format!("{} has no value here if the loop finds nothing", cx.quote(subject));
            Flaw::new(subject.span, POSSIBLE, message)
                .since(declared.span)
                .steps([cx.step(declared.span, "it is declared with no value")])
        })
    };
    cx.flow.hazards.iter().filter_map(flaw).collect()
}
