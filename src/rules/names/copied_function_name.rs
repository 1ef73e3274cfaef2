use bstr::ByteSlice;

use crate::c::{Kind as Lexical, Span, Token, intern};
use crate::rules::prelude::*;

pub static RULE: Rule = Rule {
    id: "copied-function-name",
    kinds: &[Kind::HalfRenamed],
    finds: "A trace or a message with another function's name, where the file's other functions give their own.",
    why: "It was copied with the code, and sends whoever reads the log to the wrong place.",
    unless: "The function speaks for its caller.",
    faulty: &[r#"#define ENTER(name) puts(#name)
void start(void) { ENTER(start); }
void pause_all(void) { ENTER(pause_all); }
void resume(void) { ENTER(resume); }
void stop(void) { ENTER(«start¦stop»); }"#],
    correct: &["void later(void (*job)(void));
void a(void) { later(a); }
void b(void) { later(b); }
void c(void) { later(c); }
void d(void) { later(a); }"],
    checks: &[Check::Function(check)],
};

/// How many other functions must give their own names.
const HABIT: usize = 3;

/// The name that the first argument of a call at `at` is, or that its text starts with.
fn label(words: &[Token], at: usize) -> Option<(&str, Span)> {
    let [callee, open, first, next, ..] = words.get(at..)? else { return None };
    if callee.kind != Lexical::Name || open.text != "(" {
        return None;
    }
    if first.kind == Lexical::Name {
        return matches!(next.text, "," | ")").then_some((first.text, first.span));
    }
    let text = first.text.strip_prefix('"')?;
    let (name, rest) = text.split_at(text.find(|letter: char| !letter.is_ascii_alphanumeric() && letter != '_')?);
    let span = Span { start: first.span.start + 1, end: first.span.start + 1 + name.len() as u32 };
    (name.contains('_') && rest.starts_with([':', '(', '"'])).then_some((name, span))
}

fn check(cx: &Context) -> Vec<Flaw> {
    let (words, own) = (cx.words(cx.function.body.span), cx.function.name);
    let copied = |at: usize| {
        let (name, span) = label(&words, at).filter(|(name, _)| !own.starts_with(name))?;
        if cx.function.variables.iter().any(|variable| variable.name == name) {
            return None;
        }
        let (callee, name) = (words[at].text, intern(name));
        let definitions = cx.scope.definitions(name);
        let is_used =
            cx.expressions.iter().any(|expr| matches!(expr.kind, ExprKind::Global(other, _) if other == name));
        if definitions.is_empty() || is_used {
            return None;
        }
        let project = cx.program.project;
        if definitions
            .iter()
            .any(|item| project.text(item.file).get(item.bytes.clone()).is_some_and(|text| text.contains_str(own)))
        {
            return None;
        }
        let (mut kept, mut broken) = (0, 0);
        for item in cx.functions_with(cx.scope.file, callee) {
            let other = crate::c::tokenize(project.text(item.file), item.bytes);
            let head = other.iter().take_while(|word| word.text != "{").count();
            let mut labels =
                (head..other.len()).filter(|&at| other[at].text == callee).filter_map(|at| label(&other, at));
            match labels.next() {
                Some((label, _))
                    if other[..head].windows(2).any(|pair| pair[0].text == label && pair[1].text == "(") =>
                {
                    kept += 1
                }
                Some(_) => broken += 1,
                None => {}
            }
        }
        (kept >= HABIT && kept >= 5 * broken).then(|| {
            let message = format!("this is `{own}`, and {kept} functions near it give `{callee}` their own names");
            Flaw::new(span, POSSIBLE, message).guess(cx.replace(span, own))
        })
    };
    (0..words.len()).filter_map(copied).take(4).collect()
}
