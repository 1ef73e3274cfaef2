use crate::c::types::Type;
use crate::c::{Name, has_piece};
use crate::rules::prelude::*;

pub static RULE: Rule = Rule {
    id: "mixed-units",
    kinds: &[Kind::WrongVariable],
    finds: "A value in one unit that is assigned, compared or passed as another, by their names.",
    why: "A factor is missing, or it is the wrong value.",
    unless: "A name is out of date, or the value is converted in place.",
    faulty: &[
        "void pause_for(unsigned timeout_ms);
void wait_for(unsigned seconds)
{
    pause_for(seconds«¦ * 1000»);
}",
        "struct time { long tv_sec, tv_nsec; };
void set(struct time *time, long usec) { time->tv_nsec = usec«¦ * 1000»; }",
    ],
    correct: &[
        "long scale(long seconds) { long timeout_ms = seconds; timeout_ms *= 1000; return timeout_ms; }",
        "int bytes_first_set(const char *bytes);
int f(const char *mask) { int prefix_bits = bytes_first_set(mask); return prefix_bits; }",
    ],
    checks: &[Check::Expression(combined), Check::Expression(passed)],
};

/// Each quantity's units, each with the parts of names that stand for it.
#[rustfmt::skip]
const UNITS: &[&[(&str, &[&str])]] = &[
    &[
        ("seconds", &["sec", "secs", "seconds"]),
        ("milliseconds", &["ms", "msec", "msecs", "millis", "milliseconds"]),
        ("microseconds", &["us", "usec", "usecs", "useconds", "micros", "microseconds"]),
        ("nanoseconds", &["ns", "nsec", "nsecs", "nanos", "nanoseconds"]),
    ],
    &[("bits", &["bits", "nbits"]), ("bytes", &["bytes", "nbytes"])],
];

/// A quantity, and its unit.
type Unit = (usize, &'static str);

fn unit(name: Option<Name>, ty: &Type) -> Option<Unit> {
    let name = name.filter(|name| (ty.is_number() || ty.is_unknown()) && !has_piece(name, &["per", "to", "in"]))?;
    let all = UNITS.iter().enumerate().flat_map(|(quantity, units)| units.iter().map(move |own| (quantity, own)));
    let mut named = all.filter(|(_, own)| has_piece(name, own.1)).map(|(quantity, own)| (quantity, own.0));
    named.next().filter(|_| named.next().is_none())
}

fn unit_of(cx: &Context, expr: &Expr) -> Option<Unit> {
    // The earlier words of a function's name may tell what it takes.
    let ends_with_unit = |name: &Name| unit(crate::c::pieces(name).last(), &expr.ty).is_some();
    let name = expr.call().map(|own| own.0).filter(ends_with_unit);
    let name = name.or_else(|| cx.last_name(expr).filter(|_| expr.is_place()));
    let found = unit(name, &expr.ty).filter(|_| expr.is_written())?;
    let scales = |own: &&Expr| match &own.kind {
        ExprKind::Assign("*=" | "/=" | "<<=" | ">>=", target, _) => target.same(expr),
        ExprKind::Assign("=", target, value) => target.same(expr) && value.mentions(expr),
        _ => false,
    };
    (!cx.expressions.iter().any(scales)).then_some(found)
}

fn clash(cx: &Context, value: &Expr, wanted: Unit, receiver: String) -> Option<Flaw> {
    let given = unit_of(cx, value).filter(|own| own.0 == wanted.0 && own.1 != wanted.1)?;
    let message = format!("{} is {}, and {receiver} {}", cx.quote(value), given.1, wanted.1);
    Some(Flaw::new(value.span, POSSIBLE, message).open(value.span))
}

fn combined<'a>(cx: &Context<'a>, expr: &'a Expr) -> Option<Flaw> {
    let (ExprKind::Assign("=" | "+=" | "-=", left, right)
    | ExprKind::Binary("-" | "<" | "<=" | ">" | ">=", left, right)) = &expr.kind
    else {
        return None;
    };
    clash(cx, right, unit_of(cx, left)?, format!("{} is", cx.quote(left)))
}

fn passed<'a>(cx: &Context<'a>, call: &'a Expr) -> Option<Flaw> {
    let (name, arguments) = call.call()?;
    let parameters = call.children().next()?.ty.signature().map_or(&[][..], |own| &own.parameters);
    let standard = match name {
        "sleep" | "alarm" => Some((0, "seconds")),
        "poll" => Some((2, "msec")),
        "epoll_wait" => Some((3, "msec")),
        "usleep" => Some((0, "usec")),
        _ => None,
    };
    arguments.iter().enumerate().find_map(|(at, argument)| {
        let wanted = match standard.filter(|own| own.0 == at) {
            Some((_, word)) => unit(Some(word), &Type::int()),
            None => parameters.get(at).and_then(|own| unit(Some(own.name), &own.ty)),
        };
        clash(cx, argument, wanted?, format!("`{name}` takes"))
    })
}
