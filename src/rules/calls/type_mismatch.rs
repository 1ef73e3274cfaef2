use crate::c::spelling::is_misspelling;
use crate::c::types::Type;
use crate::c::{Origin, Span};
use crate::rules::prelude::*;

pub static RULE: Rule = Rule {
    id: "type-mismatch",
    kinds: &[Kind::TypeMismatch],
    finds: "A member that its struct lacks, a call with the wrong number of arguments, and a value of the wrong \
        type or the wrong level of pointer.",
    why: "The compiler refuses it, or warns. It gets this far in a branch of an `#if` that the author did not \
        build.",
    unless: "The build uses another declaration than the one in the tree.",
    faulty: &[
        "struct port { int speed; };
int speed_of(struct port *port)
{
#ifdef FAST
    return port->«sped¦speed» * 2;
#else
    return port->speed;
#endif
}",
        "int add(int a, int b);
int f(int a) { return add(a«¦, 1»); }",
        "struct port { int speed; };
void tune(struct port *port);
void f(struct port *port) { tune(«&¦»port); }",
        "struct port { int speed; };
int speed_of(struct port *port) { return port«.¦->»speed; }",
        "const char *first(char **words) { const char *word = «¦*»words; return word; }",
        r#"int code(void);
const char *name(void) { if (code()) return «-1¦NULL»; return "none"; }"#,
    ],
    correct: &[
        "#ifdef OLD
typedef struct sensor { int data; } sensor_t;
#else
typedef struct sensor { int feature; } sensor_t;
#endif
int f(sensor_t *sensor) { return sensor->feature; }",
        "struct link { union { int target; } DUMMYUNIONNAME; };
int f(struct link *link) { return link->target; }",
        "int old();
int f(void) { return old(1, 2); }",
        "typedef void NOTHING;
static int start(NOTHING) { return 0; }
int f(void) { return start(); }",
    ],
    checks: &[
        Check::Expression(missing_member),
        Check::Expression(wrong_operand),
        Check::Expression(wrong_arguments),
        Check::Expression(wrong_value),
        Check::Statement(wrong_result),
    ],
};

/// `port->sped`
fn missing_member<'a>(cx: &Context<'a>, expr: &'a Expr) -> Option<Flaw> {
    let ExprKind::Member(operator, whole, name) = &expr.kind else { return None };
    let owner = if *operator == "->" { whole.ty.target()? } else { &whole.ty };
    let record = owner.record(&cx.scope).filter(|record| record.is_complete && whole.is_exact)?;
    // A system's header may define the name as a macro.
    let may_be_nameless = |own: &crate::c::types::Member| own.ty.is_record() && crate::c::is_upper(own.name);
    if record.member(name).is_some()
        || record.members.iter().any(may_be_nameless)
        || cx.scope.is_macro_anywhere(name)
        || cx.is_in_unknown_macro(expr)
    {
        return None;
    }
    let near = record.members.iter().find(|member| is_misspelling(name, member.name));
    let at = Span { start: expr.span.end.saturating_sub(name.len() as u32), end: expr.span.end };
    let message = format!("`{}` has no member `{name}`", owner.spelling().unwrap_or("its struct".into()));
    let repair = near.filter(|_| cx.text[at.range()] == *name.as_bytes()).and_then(|own| cx.replace(at, own.name));
    Some(Flaw::new(expr.span, LIKELY, message).guess(repair))
}

/// `port.speed` of a pointer, `count[i]` of a number
fn wrong_operand<'a>(cx: &Context<'a>, expr: &'a Expr) -> Option<Flaw> {
    let (operand, is, repair) = match &expr.kind {
        ExprKind::Member(".", whole, _) if whole.ty.target().is_some_and(Type::is_record) => {
            (whole, "a pointer, so its members need `->`", cx.replace_operator(expr, "->"))
        }
        ExprKind::Member("->", whole, _) if whole.ty.is_record() => {
            (whole, "no pointer, so its members need `.`", cx.replace_operator(expr, "."))
        }
        ExprKind::Member("->", whole, _) if whole.ty.target().is_some_and(Type::is_pointer) => {
            (whole, "a pointer to a pointer, and has no members", cx.wrap(whole, "(*", ")"))
        }
        ExprKind::Index(base, index) if base.ty.is_number() && index.ty.is_number() => {
            (base, "a number, not an array", None)
        }
        ExprKind::Unary("*", value) if value.ty.is_number() || value.ty.is_record() => {
            (value, "no pointer", cx.replace_operator(expr, ""))
        }
        _ => return None,
    };
    let message = format!("{} is {is}", cx.quote(operand));
    (operand.is_exact && !cx.is_in_unknown_macro(expr))
        .then(|| Flaw::new(expr.span, LIKELY, message).guess(repair).open(operand.span))
}

/// Whether C refuses to convert a value to a type, on any platform.
fn clashes(cx: &Context, value: &Expr, wanted: &Type) -> bool {
    let given = value.ty.decayed();
    match (given.target(), wanted.target()) {
        _ if value.constant == Some(0) || wanted.is_bool() || wanted.is_array() || !value.is_exact => false,
        (Some(a), Some(b)) => {
            let depth = |ty: &Type| std::iter::successors(Some(ty), |own| own.target()).count();
            let is_loose = |ty: &Type| {
                let last = std::iter::successors(Some(ty), |own| own.target()).last().unwrap_or(ty);
                ty.is_void() || ty.is_array() || last.is_unknown() || ty.signature().is_some()
            };
            let is_other_record = a.same(b) == Some(false)
                && [a, b].iter().all(|own| own.record(&cx.scope).is_some_and(|own| own.is_complete));
            let is_other_size = a.is_number() && b.is_number() && a.size().zip(b.size()).is_some_and(|(a, b)| a != b);
            a.same(b) != Some(true)
                && (!is_loose(a) && !is_loose(b) && (depth(a) != depth(b) || is_other_record || is_other_size)
                    || is_other_level(&given, wanted))
        }
        (Some(_), None) => wanted.is_number() || wanted.is_record(),
        (None, Some(b)) => !b.is_unknown() && (given.is_number() || given.is_record()),
        (None, None) => given.is_record() && wanted.is_number() || given.is_number() && wanted.is_record(),
    }
}

/// Whether one is a pointer to what the other is.
fn is_other_level(given: &Type, wanted: &Type) -> bool {
    let is_pointer_to = |pointer: &Type, value: &Type| {
        pointer.target().is_some_and(|target| {
            target.same(value) == Some(true) && !value.is_unknown() && value.signature().is_none()
        })
    };
    let is_loose =
        |ty: &Type| ty.target().is_some_and(|target| target.is_void() || target.is_unknown() && target.alias.is_none());
    !is_loose(wanted) && !is_loose(given) && (is_pointer_to(given, wanted) || is_pointer_to(wanted, given))
}

/// A value that clashes with the type that `receiver` takes.
fn conversion(cx: &Context, value: &Expr, wanted: &Type, receiver: &str) -> Option<Flaw> {
    let given = value.ty.decayed();
    let is_pointer_to =
        |pointer: &Type, own: &Type| pointer.target().is_some_and(|target| target.same(own) == Some(true));
    let repair = match (is_pointer_to(&given, wanted), is_pointer_to(wanted, &given)) {
        (true, _) if value.unary("&").is_some() => cx.replace_operator(value, ""),
        (_, true) if value.unary("*").is_some() => cx.replace_operator(value, ""),
        (true, _) if value.is_place() => cx.wrap(value, "*", ""),
        (_, true) if value.is_place() => cx.wrap(value, "&", ""),
        _ => None,
    };
    let message = format!("{receiver} `{}`, and {} is `{}`", wanted.spelling()?, cx.quote(value), given.spelling()?);
    Some(Flaw::new(value.span, LIKELY, message).guess(repair).open(value.span))
}

/// `add(a)` for `add(int a, int b)`, and `tune(&port)`
fn wrong_arguments<'a>(cx: &Context<'a>, call: &'a Expr) -> Option<Flaw> {
    let (name, arguments) = call.call()?;
    let signature = call.children().next()?.ty.signature().filter(|own| own.is_prototype)?;
    let (wanted, given) = (signature.parameters.len(), arguments.len());
    let is_miscounted = given < wanted || given > wanted && !signature.is_variadic;
    let clashing = |&at: &usize| clashes(cx, &arguments[at], &signature.parameters[at].ty);
    let wrong: Vec<_> = (0..given.min(wanted)).filter(clashing).collect();
    if !is_miscounted && wrong.is_empty() {
        return None;
    }
    // A macro that we cannot see may stand for several arguments, or for none.
    let is_open = arguments.iter().any(|own| {
        matches!(own.kind, ExprKind::Global(_, None) | ExprKind::Opaque)
            || own.origin == Origin::Macro && own.constant.is_none()
            || own.call().is_some() && own.ty.is_unknown()
    });
    // Another platform's library may differ from ours.
    let is_ported = cx.function.has_conditionals && cx.scope.standard(name).is_some() && given.abs_diff(wanted) == 1;
    if (is_open || is_ported) && is_miscounted
        || signature.parameters.iter().any(|own| own.name.is_empty() && own.ty.is_unknown())
        || cx.scope.is_macro_anywhere(name)
        || !cx.scope.has_one_prototype(name)
        || cx.is_in_unknown_macro(call)
    {
        return None;
    }
    let declared = cx.step_into(call, "is declared here");
    if is_miscounted {
        let message = format!("`{name}` takes {} and gets {given}", crate::rules::plural(wanted, "argument"));
        return Some(Flaw::new(call.operator, LIKELY, message).steps(declared));
    }
    let mut flaw =
        conversion(cx, &arguments[wrong[0]], &signature.parameters[wrong[0]].ty, &format!("`{name}` takes"))?;
    if let [first, second] = wrong[..] {
        flaw.repairs.splice(..0, cx.swap(&arguments[first], &arguments[second]));
    }
    Some(flaw.steps(declared))
}

/// `char *end = *text;`
fn wrong_value<'a>(cx: &Context<'a>, expr: &'a Expr) -> Option<Flaw> {
    let (target, value) =
        expr.assignment().filter(|(target, value)| target.is_exact && clashes(cx, value, &target.ty))?;
    conversion(cx, value, &target.ty, &format!("{} is", cx.quote(target))).filter(|_| !cx.is_in_unknown_macro(expr))
}

/// `return -1;` for a pointer
fn wrong_result<'a>(cx: &Context<'a>, statement: &'a Stmt) -> Option<Flaw> {
    let (StmtKind::Return(Some(value)), wanted) = (&statement.kind, &cx.function.signature.result) else { return None };
    clashes(cx, value, wanted).then(|| conversion(cx, value, wanted, &format!("`{}` returns", cx.function.name)))?
}
