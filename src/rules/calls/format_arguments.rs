use crate::analysis::Dialect;
use crate::c::types::{Attribute, Rank, Type, TypeKind};
use crate::rules::prelude::*;

pub static RULE: Rule = Rule {
    id: "format-arguments",
    kinds: &[Kind::FormatMismatch],
    finds: "A printf or scanf format that disagrees with the number or the types of its arguments, in the project's \
        own wrappers too.",
    why: "The function reads the wrong bytes, or writes through a number as if it were a pointer.",
    unless: "The wrapper is declared to take a printf format, and gives some letters its own meaning.",
    faulty: &[
        r#"void report(const char *name, int count)
{
    printf("%s has %d\n", «count, name¦name, count»);
}"#,
        r#"int ask(void) { int n = 0; scanf("%d", «¦&»n); return n; }"#,
        r#"void show(long long total) { printf("%«d¦lld»\n", total); }"#,
        r#"static void say(const char *format, ...) { va_list list; va_start(list, format); vprintf(format, list); va_end(list); }
void show(int a, int b) { say("%d %d\n", a«¦, b»); }"#,
        r#"double ask(void) { double x = 0; scanf("%«f¦lf»", &x); return x; }"#,
        r#"int ask(void) { char word[8]; return scanf("%«8¦7»s", word); }"#,
        r#"void show(const char *given) { const char *name = «NULL¦given»; printf("%s\n", name); }"#,
    ],
    correct: &[
        r#"void f(char *name, size_t n) { printf("%-*s %zu%% %m\n", 8, name, n); }"#,
        r#"void say(const char *format, ...);
void f(int code) { say("%s: %e", "open", code); }"#,
        r#"typedef WIDE (CALLED *handler)(int code);
void f(void) { static WIDE count; printf("%ld", count); }"#,
    ],
    checks: &[Check::Call(check), Check::Call(unfit_text)],
};

#[derive(Clone, Copy, PartialEq)]
enum Class {
    /// With its size, unless that depends on the platform.
    Integer(Option<i128>),
    Real(i128),
    Text,
    Pointer,
}

struct Conversion {
    class: Class,
    /// From the length to the letter, as in `llu`.
    letters: String,
    written: String,
    width: Option<i128>,
}

/// None if it has a letter or a position that we do not know.
fn conversions(format: &str, dialect: Dialect) -> Option<Vec<Conversion>> {
    let (mut all, mut rest, is_scan) = (Vec::new(), format, dialect == Dialect::Scanf);
    while let Some((_, after)) = rest.split_once('%') {
        let (flags, after) = after.split_at(after.find(|letter| !"-+ #'0123456789.*".contains(letter))?);
        let windows = ["I64", "I32"].into_iter().find(|own| after.starts_with(own)).map(str::len);
        let (length, after) = after.split_at(windows.or(after.find(|letter| !"hlzjtLq".contains(letter)))?);
        let letter = after.chars().next()?;
        rest = if letter == '[' { after.get(2..)?.split_once(']')?.1 } else { &after[letter.len_utf8()..] };
        let size = match length {
            "" | "I32" => Some(4),
            "h" | "hh" => Some(if is_scan { 4 >> length.len() } else { 4 }),
            "ll" | "j" | "L" | "q" | "I64" => Some(8),
            _ => None,
        };
        let class = match letter {
            '%' => continue,
            'm' if !is_scan => continue,
            'c' if is_scan => Class::Text,
            'd' | 'i' | 'u' | 'x' | 'X' | 'o' | 'c' => Class::Integer(size),
            'f' | 'F' | 'g' | 'G' | 'e' | 'E' | 'a' | 'A' if !is_scan || letter != 'a' => {
                Class::Real(if length == "L" {
                    16
                } else if is_scan && length.is_empty() {
                    4
                } else {
                    8
                })
            }
            's' | '[' if length.is_empty() => Class::Text,
            'p' => Class::Pointer,
            'n' if is_scan => Class::Integer(size),
            _ => return None,
        };
        let star =
            || Conversion { class: Class::Integer(None), letters: String::new(), written: "*".into(), width: None };
        all.extend(flags.matches('*').filter(|_| !is_scan).map(|_| star()));
        if !is_scan || !flags.contains('*') {
            all.push(Conversion {
                class,
                letters: format!("{length}{letter}"),
                written: format!("%{flags}{length}{letter}"),
                width: flags.parse().ok(),
            });
        }
    }
    Some(all)
}

/// Whether a value of a type cannot be what a conversion prints, or what it scans into.
fn clashes(class: Class, ty: &Type, is_scan: bool) -> bool {
    match (class, &ty.kind) {
        (_, TypeKind::Unknown) | (_, TypeKind::Enum("")) => false,
        (Class::Integer(Some(size)), TypeKind::Integer(rank, _)) => {
            // `long` and the 64-bit typedefs are the same on most systems.
            if is_scan { i128::from(rank.bytes()) != size } else { (*rank > Rank::Int) != (size == 8) }
        }
        (Class::Integer(None), TypeKind::Integer(rank, _)) => is_scan && *rank < Rank::Long,
        (Class::Integer(_), _) => !ty.is_integer(),
        (Class::Real(size), TypeKind::Real(bytes)) => i128::from(*bytes).max(if is_scan { 0 } else { 8 }) != size,
        (Class::Real(_), _) => true,
        (Class::Text, _) if is_scan => ty.is_real() || ty.is_pointer() || ty.is_integer() && !ty.is_char(),
        (Class::Text, _) => {
            ty.target().map_or(ty.is_number() || ty.is_record(), |target| target.is_pointer() || target.is_real())
        }
        (Class::Pointer, _) => !is_scan && (ty.is_real() || ty.is_record()),
    }
}

/// The letters that suit a type.
fn letters_for(ty: &Type, old: &str, is_scan: bool) -> Option<String> {
    let letter =
        old.chars().last().filter(|letter| "xXo".contains(*letter)).unwrap_or(if ty.is_unsigned() { 'u' } else { 'd' });
    Some(match (&ty.kind, ty.alias) {
        (_, Some("size_t" | "ssize_t")) => format!("z{letter}"),
        (TypeKind::Integer(rank, _), alias) if alias.is_none() || *rank <= Rank::Int => {
            let lengths = if is_scan { ["hh", "h", "", "l", "ll"] } else { ["", "", "", "l", "ll"] };
            format!("{}{letter}", lengths[*rank as usize])
        }
        (TypeKind::Real(bytes @ (4 | 8)), _) => if is_scan && *bytes == 8 { "lf" } else { "f" }.into(),
        _ => ty.target().filter(|target| target.is_char() && !is_scan).map(|_| "s".into())?,
    })
}

/// A call's format, what that asks for, and the values that follow it.
fn read_call<'a>(cx: &Context<'a>, call: &'a Expr) -> Option<(&'a Expr, Dialect, Vec<Conversion>, &'a [Expr])> {
    let (_, arguments) =
        call.call().filter(|(_, given)| given.iter().any(|own| own.string().is_some() || own.call().is_some()))?;
    let format = cx.summary(call)?.format.filter(|format| format.has_values)?;
    let mut literal = arguments.get(format.index)?.uncast();
    // A translation has the conversions of its original.
    if let ExprKind::Call(callee, given) = &literal.kind
        && let ExprKind::Global(name, declared) = &callee.kind
        && (name.contains("gettext")
            || declared.as_ref().is_some_and(|own| Attribute::find(&own.attributes, "format_arg").is_some()))
    {
        literal = given.last()?;
    }
    Some((literal, format.dialect, conversions(literal.string()?, format.dialect)?, &arguments[format.index + 1..]))
}

/// `%8s` scanned into eight bytes, and `%s` of a null pointer.
fn unfit_text<'a>(cx: &Context<'a>, call: &'a Expr) -> Option<Flaw> {
    let (_, dialect, wanted, values) = read_call(cx, call).filter(|own| own.2.len() == own.3.len())?;
    let mut texts = wanted.iter().zip(values).filter(|(own, value)| own.class == Class::Text && value.is_exact);
    texts.find_map(|(own, value)| {
        if dialect == Dialect::Printf {
            let is_null = (value.ty.is_pointer() && value.variable().is_some()
                || matches!(value.kind, ExprKind::Number))
                && cx.flow.range(value) == Range::ZERO
                && !own.written.contains('.');
            let flaw = Flaw::new(value.span, LIKELY, format!("{} is null here, and `%s` prints it", cx.quote(value)));
            return (is_null && !cx.function.has_conditionals).then(|| flaw.cwe(476).open(value.span));
        }
        let (size, needed) =
            (value.ty.size().filter(|_| value.ty.is_array())?, own.width? + i128::from(own.letters != "c"));
        let message = format!("`{}` writes up to {needed} bytes, and {} has {size}", own.written, cx.quote(value));
        (needed > size).then(|| Flaw::new(value.span, CERTAIN, message).cwe(787))
    })
}

fn check<'a>(cx: &Context<'a>, call: &'a Expr) -> Option<Flaw> {
    let (literal, dialect, wanted, values) = read_call(cx, call)?;
    let is_scan = dialect == Dialect::Scanf;
    let through = cx.step_into(call, if is_scan { "takes a scanf format" } else { "takes a printf format" });
    // An unknown macro may stand for several arguments.
    let is_open = values.iter().any(|value| {
        matches!(value.kind, ExprKind::Global(_, None) | ExprKind::Opaque)
            || value.call().is_some()
                && value.ty.is_unknown()
                && value.call().is_some_and(|(name, _)| crate::c::is_upper(name))
    });
    if wanted.len() != values.len() {
        let message =
            format!("this format takes {} and gets {}", crate::rules::plural(wanted.len(), "value"), values.len());
        let confidence = if wanted.len() > values.len() { CERTAIN } else { LIKELY };
        return (!is_open && (wanted.len() > values.len() || values.last()?.is_written()))
            .then(|| Flaw::new(literal.span, confidence, message).cwe(685).steps(through));
    }
    let type_of = |value: &'a Expr| if is_scan { value.ty.target() } else { Some(&value.ty) };
    let is_wrong = |conversion: &Conversion, value: &'a Expr| {
        value.constant != Some(0)
            && type_of(value).map_or(value.ty.is_number(), |ty| clashes(conversion.class, ty, is_scan))
    };
    let index = (0..values.len()).find(|&index| is_wrong(&wanted[index], &values[index]) && values[index].is_exact)?;
    let (value, conversion) = (&values[index], &wanted[index]);
    let Some(ty) = type_of(value) else {
        let flaw =
            Flaw::new(value.span, CERTAIN, format!("{} needs the address of {}", cx.callee(call), cx.quote(value)));
        return Some(flaw.steps(through).repair(cx.wrap(value, "&", "").filter(|_| value.is_place()), true));
    };
    let is_width = ty.is_integer() && matches!(conversion.class, Class::Integer(_)) && !is_scan;
    // The types of differences, constants and 64-bit typedefs depend on the platform.
    if is_width
        && (!value.is_place() && value.call().is_none()
            || conversion.class == Class::Integer(Some(8)) && ty.alias.is_some_and(|alias| !alias.contains("32")))
        || is_width
            && !matches!(ty.kind, TypeKind::Integer(Rank::LongLong, _))
            && ty.alias.is_some_and(|alias| alias != "size_t" && !alias.contains("64") && !alias.contains("32"))
    {
        return None;
    }
    let partner = (index + 1..values.len()).find(|&other| {
        is_wrong(&wanted[other], &values[other])
            && !is_wrong(&wanted[other], value)
            && !is_wrong(conversion, &values[other])
    });
    let shown = ty
        .decayed()
        .spelling()
        .map_or(String::new(), |spelling| format!(", which {} `{spelling}`", if is_scan { "points to" } else { "is" }));
    let message = format!("`{}` does not fit {}{shown}", conversion.written, cx.quote(value));
    let flaw = Flaw::new(
        value.span,
        if is_width || ty.is_pointer() && conversion.class != Class::Text { LIKELY } else { CERTAIN },
        message,
    )
    .steps(through);
    Some(
        flaw.guess(
            partner
                .and_then(|other| cx.swap(value, &values[other]))
                .or_else(|| respell(cx, literal, &wanted, index, &letters_for(ty, &conversion.letters, is_scan)?)),
        ),
    )
}

/// Changes one conversion, if the literal shows them all as they are.
fn respell(cx: &Context, literal: &Expr, all: &[Conversion], index: usize, letters: &str) -> Option<Repair> {
    use bstr::ByteSlice;
    let (own, text) = (&all[index], &cx.text[literal.span.range()]);
    let places: Vec<_> = text.find_iter(&own.written).collect();
    let like: Vec<_> = (0..all.len()).filter(|&other| all[other].written == own.written).collect();
    let end = literal.span.start as usize
        + places.get(like.iter().position(|&other| other == index)?).filter(|_| places.len() == like.len())?
        + own.written.len();
    cx.replace(crate::c::Span::of(end - own.letters.len()..end), letters).filter(|_| !own.letters.is_empty())
}
