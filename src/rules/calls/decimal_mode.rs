use crate::c::has_piece;
use crate::rules::prelude::*;

pub static RULE: Rule = Rule {
    id: "decimal-mode",
    kinds: &[Kind::WrongLiteral],
    finds: "A file's permissions written without the leading 0, as in `mkdir(path, 755)`.",
    why: "The number is read as decimal, and gives other permissions.",
    unless: "The mode is not that of a file.",
    faulty: &[
        "int make(const char *path)
{
    return mkdir(path, «755¦0755»);
}",
        "int create(const char *path) { return open(path, O_WRONLY | O_CREAT, «600¦0600»); }",
        "struct stat { unsigned st_mode; };
unsigned rights(struct stat *facts) { return facts->st_mode & «777¦0777»; }",
    ],
    correct: &["void set_video(int mode);\nvoid f(void) { set_video(640); }"],
    checks: &[Check::Call(check), Check::Expression(mask)],
};

fn check<'a>(cx: &Context<'a>, call: &'a Expr) -> Option<Flaw> {
    let (name, arguments) = call.call()?;
    // The owner may read and write, and the others have no more rights than the owner and the group.
    let is_permissions = |own: &Expr| {
        matches!(cx.text[own.span.range()], [owner @ (b'6' | b'7'), group @ (b'0' | b'4'..=b'7'), rest @ (b'0' | b'4'..=b'7')]
            if owner >= group && group >= rest)
    };
    let at = arguments.iter().position(|own| matches!(own.kind, ExprKind::Number) && is_permissions(own))?;
    let parameter = call.children().next()?.ty.signature().and_then(|own| own.parameters.get(at));
    let is_typed = parameter.is_some_and(|own| own.ty.alias == Some("mode_t"));
    let is_standard = at > 0
        && at + 1 == arguments.len()
        && cx.calls_library(call, &["open", "openat", "creat", "mkdir", "chmod", "fchmod"]);
    let is_named = parameter.is_some_and(|own| has_piece(own.name, &["mode", "perm", "perms"]))
        && ["open", "dir", "file", "chmod"].iter().any(|word| name.contains(word));
    let (mode, value) = (&arguments[at], arguments[at].constant?);
    let message = format!("{value} is decimal, so the permissions are 0{value:o}");
    (is_typed || is_standard || is_named).then(|| {
        Flaw::new(mode.span, if is_typed || is_standard { CERTAIN } else { LIKELY }, message)
            .repair(cx.wrap(mode, "0", ""), is_typed || is_standard)
    })
}

/// `facts->st_mode & 777`
fn mask<'a>(cx: &Context<'a>, expr: &'a Expr) -> Option<Flaw> {
    let ("&", mode, bits) = expr.binary()? else { return None };
    let is_mode = matches!(mode.kind, ExprKind::Member(.., "st_mode")) || mode.ty.alias == Some("mode_t");
    (is_mode && matches!(&cx.text[bits.span.range()], b"777" | b"7777" | b"666" | b"111")).then(|| {
        let message = format!("{} is decimal, and permissions are octal", cx.quote(bits));
        Flaw::new(bits.span, LIKELY, message).guess(cx.wrap(bits, "0", ""))
    })
}
