use crate::c::types::Attribute;
use crate::c::{Kind as Lexical, Token};
use crate::rules::prelude::*;

pub static RULE: Rule = Rule {
    id: "missing-sentinel",
    kinds: &[Kind::OutOfBounds, Kind::TypeMismatch],
    finds: "A list of arguments or a table that lacks the null that ends it, and `O_CREAT` with no mode.",
    why: "Whatever lies after the last item is read as one more.",
    unless: "The walk always stops at an earlier item.",
    faulty: &[
        r#"void list(const char *folder)
{
    execlp("ls", "ls", folder«¦, NULL»);
}"#,
        r#"char *join(const char *first, ...) __attribute__((sentinel));
char *path_of(const char *name) { return join("/etc", name«¦, NULL»); }"#,
        r#"static const char *const names[] = {"red", "green"«¦, NULL»};
void show(void) { for (int i = 0; names[i]; i++) puts(names[i]); }"#,
        r#"static const struct option { const char *name; int id; } all[] = {{"in", 1}, {"out", 2}«¦, {NULL, 0}»};
void show(void) { for (const struct option *own = all; own->name != NULL; own++) puts(own->name); }"#,
        "int create(const char *path) { return open(path, O_WRONLY | O_CREAT«¦, 0600»); }",
    ],
    correct: &[r#"static const char *names[4] = {"red", "green"};
void show(void) { for (int i = 0; names[i]; i++) puts(names[i]); }"#],
    checks: &[Check::Expression(unended_arguments), Check::Expression(missing_mode), Check::Statement(unended_table)],
};

fn unended_arguments<'a>(cx: &Context<'a>, call: &'a Expr) -> Option<Flaw> {
    let (name, arguments) = call.call()?;
    let last = arguments.last().filter(|own| own.is_exact && own.ty.target().is_some() && own.constant.is_none())?;
    let ExprKind::Global(_, declared) = &call.children().next()?.kind else { return None };
    let is_stated = matches!(name, "execl" | "execlp")
        || declared.as_ref().and_then(|own| Attribute::find(&own.attributes, "sentinel")).is_some_and(<[_]>::is_empty);
    // Its body takes pointers until one is null.
    let is_shown = || {
        call.children().next()?.ty.signature().filter(|own| own.is_variadic)?;
        let [item] = &cx.scope.definitions(name)[..] else { return None };
        let stops = |statement: &Stmt| {
            let StmtKind::Loop(own) = &statement.kind else { return false };
            let takes = |test: &Expr| {
                let test = test
                    .comparison()
                    .filter(|own| own.0 == "!=" && own.2.constant == Some(0))
                    .map_or(test, |own| own.1);
                test.assignment()
                    .is_some_and(|own| own.0.ty.is_pointer() && own.1.call().is_some_and(|own| own.0 == "va_arg"))
            };
            own.condition.as_ref().is_some_and(takes)
        };
        cx.program.project.parse(item).first()?.body.statements().iter().any(stops).then_some(())
    };
    if arguments.iter().any(|own| own.constant == Some(0)) || !is_stated && is_shown().is_none() {
        return None;
    }
    let message = format!("`{name}` reads arguments until one is null, and none of these is");
    let flaw = Flaw::new(last.span, if is_stated { CERTAIN } else { LIKELY }, message);
    Some(flaw.since(call.span).repair(cx.wrap(last, "", ", NULL"), is_stated))
}

/// `open(path, O_WRONLY | O_CREAT)`
fn missing_mode<'a>(cx: &Context<'a>, call: &'a Expr) -> Option<Flaw> {
    let (("open", [_, flags]) | ("openat", [_, _, flags])) = call.call()? else { return None };
    let creates = |value: &Expr| value.operands("|").iter().any(|own| cx.name_of(own) == Some("O_CREAT"));
    let is_given = |own: &&Expr| {
        matches!(&own.kind, ExprKind::Assign("=" | "|=", target, value) if target.same(flags) && creates(value))
            && own.span < call.span
    };
    let is_created = creates(flags) || flags.variable().is_some() && cx.expressions.iter().any(is_given);
    (is_created && cx.calls_library(call, &["open", "openat"])).then(|| {
        let message = "with `O_CREAT` and no mode, the file gets whatever permissions lie on the stack";
        Flaw::new(flags.span, LIKELY, message).kind(Kind::TypeMismatch).guess(cx.wrap(flags, "", ", 0600"))
    })
}

/// Whether a table of open length has only items that start with a string.
fn is_unended(words: &[Token]) -> Option<bool> {
    let start = words.windows(4).position(|own| own.iter().map(|word| word.text).eq(["[", "]", "=", "{"]))?;
    let (mut depth, mut firsts) = (0, Vec::new());
    for (at, word) in words.iter().enumerate().skip(start + 3) {
        depth += i32::from(matches!(word.text, "{" | "(")) - i32::from(matches!(word.text, "}" | ")"));
        if depth == 1 && matches!(word.text, "{" | ",") && words.get(at + 1)?.text != "}" {
            firsts.push(at + 1);
        }
    }
    let last = &words[*firsts.last()?..];
    let is_zero = |word: &Token| matches!(word.text, "NULL" | "0" | "nullptr" | "\"\"");
    let value = last.iter().enumerate().find(|(at, word)| {
        !matches!(word.text, "{" | "." | "=") && !at.checked_sub(1).is_some_and(|before| last[before].text == ".")
    });
    let is_plain = words.iter().all(|word| word.kind != Lexical::Directive);
    Some(is_plain && value?.1.kind == Lexical::String && !last.iter().any(is_zero))
}

/// `for (i = 0; names[i]; i++)` and `for (own = all; own->name; own++)`
fn unended_table<'a>(cx: &Context<'a>, statement: &'a Stmt) -> Option<Flaw> {
    let StmtKind::Loop(own) = &statement.kind else { return None };
    let test = Some(cx.zero_test(own.condition.as_ref()?)).filter(|own| !own.holds_if_zero)?.subject;
    let item = match &test.kind {
        ExprKind::Member(_, whole, _) => whole,
        _ => test.unary("*").unwrap_or(test),
    };
    let table = match &item.kind {
        ExprKind::Index(table, _) => table,
        _ => own.start.as_ref()?.expression()?.assignment().filter(|own| own.0.same(item) && item.id != test.id)?.1,
    };
    let ExprKind::Global(name, Some(_)) = table.kind else { return None };
    let declaration = cx.scope.declaration(name).filter(|_| table.ty.is_array() && test.ty.is_pointer())?;
    let text = cx.program.project.text(declaration.file).get(..declaration.bytes.end)?;
    is_unended(&crate::c::tokenize(text, declaration.bytes.clone()))?.then(|| {
        let step = crate::rules::Step {
            file: declaration.file,
            byte: declaration.bytes.end - 1,
            message: "it ends here".into(),
        };
        Flaw::new(test.span, LIKELY, format!("this loop stops at a null item, and `{name}` has none")).steps([step])
    })
}
