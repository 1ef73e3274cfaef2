use bstr::ByteSlice;

use crate::c::types::Member;
use crate::c::{difference, has_piece, pieces};
use crate::rules::prelude::*;

pub static RULE: Rule = Rule {
    id: "swapped-arguments",
    kinds: &[Kind::SwappedArguments],
    finds: "Two arguments whose names are those of each other's parameters, and `memset` or a copy with its \
        arguments turned round.",
    why: "The types often allow it, so the compiler says nothing.",
    unless: "The call turns them round on purpose, to transpose or to reverse.",
    faulty: &[
        "void resize(int width, int height);
void fit(int width, int height)
{
    resize(«height, width¦width, height»);
}",
        "void clear(char *p, int size) { memset(p, «size, 0¦0, size»); }",
        "void copy(char *line, const char *text) { strcpy(«text, line¦line, text»); }",
        "#define LINE_LENGTH 64
int encode(const char *text, int room, int linelength);
int f(const char *text, int size) { return encode(text, «LINE_LENGTH, size¦size, LINE_LENGTH»); }",
        "enum { FROM_START, FROM_END };
long seek(long end, long by, int origin) { return origin == FROM_START ? by : end - by; }
long f(long end, long place) { return seek(end, «FROM_START, place¦place, FROM_START»); }",
        "struct link { struct link *next; };
struct job { struct link link; };
void append(struct link *item, struct link *head);
void add(struct link *all) { struct job *job = calloc(1, sizeof(*job)); if (job) append(«all, &job->link¦&job->link, all»); }",
    ],
    correct: &[
        "int compare(int left, int right);
int either(int left, int right) { return compare(left, right) + compare(right, left); }",
        "int load(char *source, struct entry *target);
int f(char *target, struct entry *source) { return load(target, source); }",
        "void f(char *const dst, char *src) { strcpy(dst, src); }",
    ],
    checks: &[
        Check::Expression(against_parameters),
        Check::Expression(against_body),
        Check::Expression(new_item_as_list),
        Check::Expression(zero_length),
        Check::Expression(copies_backwards),
    ],
};

/// The shortest name of a parameter that is taken for several words with nothing between them.
const RUN_TOGETHER: usize = 7;

/// `resize(height, width)` for `resize(int width, int height)`
fn against_parameters<'a>(cx: &Context<'a>, call: &'a Expr) -> Option<Flaw> {
    let (name, arguments) = call.call().filter(|(name, given)| *name != cx.function.name && given.len() <= 16)?;
    let parameters =
        &call.children().next()?.ty.signature().filter(|own| own.parameters.len() == arguments.len())?.parameters;
    let says = |argument: usize, parameter: usize| says(cx, &arguments[argument], &parameters[parameter]);
    let is_crossed = |&(i, j): &(usize, usize)| {
        let (p, q) = (&parameters[i], &parameters[j]);
        // Types say more than names.
        let suits = |argument: &Expr, parameter: &Member| argument.ty.decayed().same(&parameter.ty) == Some(true);
        let is_typed = suits(&arguments[i], p) && suits(&arguments[j], q) && p.ty.same(&q.ty) == Some(false);
        // A constant that spells out a long name, or that is a mode, needs no partner.
        let is_evident = |own: usize, other: usize| {
            let argument = &arguments[own];
            argument.is_constant()
                && (parameters[other].name.len() >= RUN_TOGETHER || cx.last_name(argument).is_none())
                && !arguments[other].is_constant()
                && parameters[own].ty.is_integer()
                && parameters[other].ty.is_integer()
        };
        let is_turned = match (says(i, j), says(j, i)) {
            // A constant's name says what it is for more often than what it is.
            (true, true) => {
                !arguments[i].is_constant() && !arguments[j].is_constant() || is_evident(i, j) || is_evident(j, i)
            }
            (true, _) => is_evident(i, j),
            (_, is_said) => is_said && is_evident(j, i),
        };
        !is_typed && is_turned && !says(i, i) && !says(j, j)
    };
    let (i, j) = (0..arguments.len()).flat_map(|j| (0..j).map(move |i| (i, j))).find(is_crossed)?;
    let (p, q) = (parameters[i].name, parameters[j].name);
    let is_exact = cx.last_name(&arguments[i]) == Some(q) && cx.last_name(&arguments[j]) == Some(p);
    let (old, new) = difference(p, q);
    let is_bland = old.len().max(new.len()) <= 1 && !matches!((old, new), (b"x", b"y") | (b"w", b"h"))
        || has_piece(p, &["left", "lhs", "src", "from", "old", "dst", "dest"]) && !is_exact;
    // Calling it both ways is how one reverses it on purpose.
    let is_mirror = |other: &&Expr| {
        other.call().is_some_and(|(own, given)| {
            own == name && given.get(i).is_some_and(|first| self::says(cx, first, &parameters[i]))
        })
    };
    let is_meant = cx.expressions.iter().any(is_mirror)
        || has_piece(cx.function.name, &["reverse", "rev", "swap", "transpose", "rotate", "flip", "inverse", "reply"]);
    // The body's own names decide, since a prototype's may be the slip.
    let agrees = |item: &crate::project::Item| {
        cx.program
            .project
            .parse(item)
            .first()
            .is_none_or(|own| own.signature.parameters.get(i).is_none_or(|own| own.name != q))
    };
    if is_bland
        || is_meant
        || cx.is_among_tests()
        || !cx.scope.has_one_prototype(name)
        || cx.scope.standard(name).is_some() && !is_exact
        || !cx.scope.definitions(name).iter().all(agrees)
    {
        return None;
    }
    let flaw = Flaw::new(
        arguments[i].span,
        if is_exact { LIKELY } else { POSSIBLE },
        format!("`{name}` takes `{p}` before `{q}`"),
    );
    Some(flaw.steps(cx.step_into(call, "is declared here")).guess(cx.swap(&arguments[i], &arguments[j])))
}

/// `list_add(all, &job->link)`, where `job` is new and `list_add` takes the item first
fn new_item_as_list<'a>(cx: &Context<'a>, call: &'a Expr) -> Option<Flaw> {
    let (name, given @ [first, second]) = call.call()? else { return None };
    let parameters @ [a, b] = &call.children().next()?.ty.signature()?.parameters[..] else { return None };
    let list = parameters.iter().position(|own| matches!(own.name, "head" | "list"))?;
    let is_new = |argument: &Expr| {
        let Some(ExprKind::Member("->", owner, _)) = argument.unary("&").map(|own| &own.kind) else { return false };
        let allocates = |own: &&Expr| {
            let value = own.assignment().filter(|own| own.0.same(owner)).and_then(|own| cx.summary(own.1.uncast()));
            value.is_some_and(|own| own.allocates().is_some() && !own.size.is_empty())
        };
        // A new struct may have a list of its own, which is made empty first.
        let mut others = cx.expressions.iter().filter(|own| own.id != argument.id && own.same(argument));
        cx.expressions.iter().any(allocates) && others.next().is_none()
    };
    let is_item =
        matches!(parameters[1 - list].name, "new" | "_new" | "new_" | "item" | "entry" | "node" | "elem" | "elm");
    (is_item && a.ty.same(&b.ty) == Some(true) && is_new(&given[list]) && !is_new(&given[1 - list])).then(|| {
        let message =
            format!("{} is new, and `{name}` takes it as `{}`", cx.quote(&given[list]), parameters[list].name);
        Flaw::new(first.span, POSSIBLE, message)
            .steps(cx.step_into(call, "is declared here"))
            .guess(cx.swap(first, second))
    })
}

/// `memset(p, size, 0)`
fn zero_length<'a>(cx: &Context<'a>, call: &'a Expr) -> Option<Flaw> {
    let (_, [_, value, size]) = call.call().filter(|_| cx.calls_library(call, &["memset"]))? else { return None };
    let is_size =
        matches!(value.kind, ExprKind::SizeOf(..)) && matches!(size.kind, ExprKind::Number | ExprKind::Character);
    (is_size || size.constant == Some(0) && size.is_written() && value.constant != Some(0)).then(|| {
        Flaw::new(value.span.to(size.span), CERTAIN, "`memset` takes the value first and the size last")
            .repair(cx.swap(value, size), true)
    })
}

/// `strcpy(text, line)`, where `text` is const
fn copies_backwards<'a>(cx: &Context<'a>, call: &'a Expr) -> Option<Flaw> {
    let copiers = ["memcpy", "memmove", "strcpy", "strncpy", "strlcpy", "strcat", "strncat", "strlcat"];
    let (name, [to, from, ..]) = call.call().filter(|_| cx.calls_library(call, &copiers))? else { return None };
    let is_const = |side: &Expr| {
        side.string().is_some() || side.ty.target().is_some_and(|target| target.is_const && !target.is_pointer())
    };
    (is_const(to) && !is_const(from) && from.ty.target().is_some()).then(|| {
        Flaw::new(to.span, CERTAIN, format!("`{name}` writes to its first argument, and {} is const", cx.quote(to)))
            .guess(cx.swap(to, from))
    })
}

/// Whether an argument's words are a parameter's name: `info->name` for `name`, and `doc->name` for `docname`.
fn says(cx: &Context, argument: &Expr, parameter: &Member) -> bool {
    let plain = |name: &str| name.replace('_', "").to_ascii_lowercase();
    let Some(last) = cx.last_name(argument).filter(|_| !parameter.name.is_empty()) else {
        return parameter.name == "mode"
            && matches!(cx.text[argument.span.range()], [b'0', b'4'..=b'7', b'0'..=b'7', b'0'..=b'7']);
    };
    let is_run_together = || {
        let owner = argument.children().next().and_then(|own| cx.last_name(own)).unwrap_or_default();
        parameter.name.len() >= RUN_TOGETHER && plain(&format!("{owner}{last}")).ends_with(&plain(parameter.name))
    };
    pieces(parameter.name).all(|piece| has_piece(last, &[piece])) || is_run_together()
}

/// `seek(file, FROM_START, offset)`, where the body of `seek` compares its last parameter with `FROM_START`
fn against_body<'a>(cx: &Context<'a>, call: &'a Expr) -> Option<Flaw> {
    let (name, arguments) = call.call().filter(|own| own.1.len() > 1 && own.0 != cx.function.name)?;
    let is_number = |own: &Expr| own.ty.is_integer() && own.is_exact;
    let misplaced = |(at, argument): (usize, &'a Expr)| {
        let constant =
            cx.name_of(argument).filter(|own| argument.is_constant() && is_number(argument) && own.contains('_'))?;
        let item = cx.summary(call)?.definition.clone()?;
        let text =
            cx.program.project.text(item.file).get(item.bytes.clone()).filter(|text| text.contains_str(constant))?;
        let function = cx.program.project.parse(&item).into_iter().next()?;
        let is_it = |own: &Expr| {
            text.get(own.span.start as usize - item.bytes.start..own.span.end as usize - item.bytes.start)
                == Some(constant.as_bytes())
        };
        let tests = |index: usize| {
            let is_case = |own: &Stmt| matches!(&own.kind, StmtKind::Case(value, _) if is_it(value));
            function.body.any(&|own| matches!(own.binary(), Some(("==" | "!=" | "&", a, b)) if a.variable() == Some(index) && is_it(b)))
                || function.body.has(&|own| matches!(&own.kind, StmtKind::Switch(subject, body) if subject.variable() == Some(index) && body.has(&is_case)))
        };
        let place = (0..arguments.len().min(function.signature.parameters.len()))
            .find(|&index| tests(index))
            .filter(|_| !tests(at))?;
        let (other, parameter) = (&arguments[place], function.signature.parameters[place].name);
        let is_kin = |own: &str| own.split('_').next() == constant.split('_').next() || own == parameter;
        (is_number(other) && !other.is_constant() && !cx.last_name(other).is_some_and(is_kin)).then(|| {
            let message = format!("`{name}` looks for `{constant}` in `{parameter}`, which is argument {}", place + 1);
            let repair = cx.swap(&arguments[at.min(place)], &arguments[at.max(place)]);
            Flaw::new(argument.span, POSSIBLE, message).steps(cx.step_into(call, "is defined here")).guess(repair)
        })
    };
    arguments.iter().enumerate().find_map(misplaced)
}
