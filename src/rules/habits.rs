//! What a project usually does. A habit can quiet a finding or support a comment, but never blocks.

use bstr::ByteSlice;

use super::Context;
use crate::c::ast::{Definition, Expr, ExprKind, Stmt};
use crate::c::{Kind as Lexical, Name, Token, is_upper, tokenize};
use crate::project::{File, Item};

/// How many functions are read, from this file and from others.
pub const SAMPLE: usize = 12;
/// Longer ones are passed over.
const FUNCTION_LIMIT: usize = 12_000;
/// How many bytes are read of a statement and what follows it.
const STATEMENT_LIMIT: usize = 400;

/// How many other calls of a function have their result tested, and how many have it used with no test.
#[derive(Clone, Copy, Default)]
pub struct Checking {
    pub tested: usize,
    pub untested: usize,
    /// How many only store it.
    pub stored: usize,
}

/// Another call of the same function.
pub struct Site<'s> {
    pub file: File,
    pub function: &'s Definition,
    /// All of that function's, parents first.
    pub expressions: &'s [&'s Expr],
    pub call: &'s Expr,
}

impl<'s> Site<'s> {
    /// What the result is assigned to.
    pub fn receiver(&self) -> Option<&'s Expr> {
        let assignments = self.expressions.iter().filter_map(|expr| expr.assignment());
        assignments.into_iter().find(|(_, value)| value.uncast().id == self.call.id).map(|(target, _)| target)
    }

    pub fn is_discarded(&self) -> bool {
        self.function.body.has(&|own| own.expression().is_some_and(|expr| expr.uncast().id == self.call.id))
    }
}

impl Context<'_> {
    /// The other functions of a file that have a word in them, the nearest first.
    pub fn functions_with(&self, file: File, word: &str) -> Vec<Item> {
        let (project, own) = (self.program.project, self.function.name_span.start as usize);
        let mut items = project.functions(file).to_vec();
        let is_other = |item: &std::ops::Range<usize>| file != self.scope.file || !item.contains(&own);
        items.retain(|item| {
            is_other(item) && item.len() <= FUNCTION_LIMIT && project.text(file)[item.clone()].contains_str(word)
        });
        items.sort_by_key(|item| item.start.abs_diff(own));
        items.into_iter().take(SAMPLE).map(|bytes| Item { file, bytes }).collect()
    }

    /// Some of the other functions that call a name, by which the author calls it.
    pub fn users_of(&self, name: Name) -> Vec<(File, Definition)> {
        let (project, own) = (self.program.project, self.scope.file);
        let is_private = self.scope.definitions(name).iter().any(|item| item.file == own)
            && self.scope.declaration(name).is_some_and(|item| item.file == own);
        let files = if is_private { Vec::new() } else { project.callers(name, own) };
        let files = files.into_iter().filter(|&file| file != own && !project.is_test(file));
        let others = files.take(SAMPLE).flat_map(|file| self.functions_with(file, name).into_iter().take(SAMPLE / 3));
        let items = self.functions_with(own, name).into_iter().chain(others).take(SAMPLE);
        items.filter_map(|item| Some((item.file, project.parse(&item).into_iter().next()?))).collect()
    }

    /// Visits some of the other calls of the function that a call names.
    pub fn other_calls(&self, call: &Expr, mut visit: impl FnMut(&Site)) {
        let (Some((callee, _)), Some(written)) = (call.call(), self.words(call.span).first().map(|word| word.text))
        else {
            return;
        };
        let users = self.users_of(written);
        for (file, function) in users.iter().map(|(file, own)| (*file, own)).chain([(self.scope.file, self.function)]) {
            let mut expressions = Vec::new();
            function.body.walk(&mut |expr| expressions.push(expr));
            for other in &expressions {
                if other.call().is_some_and(|(name, _)| name == callee) && !std::ptr::eq(*other, call) {
                    visit(&Site { file, function, expressions: &expressions, call: other });
                }
            }
        }
    }

    /// Whether the project shows of each call that it returns, by following another like it with a jump.
    pub fn all_return(&self, calls: &[&Expr]) -> bool {
        calls.iter().all(|call| matches!(call.kind, ExprKind::Call(..)) && self.is_seen_to_return(call))
    }

    fn is_seen_to_return(&self, call: &Expr) -> bool {
        let own = self.words(call.span);
        // A constant among its arguments may be the level that decides.
        let levels = |words: &[Token]| -> Vec<Name> {
            let head = words.iter().skip(2).take_while(|word| word.kind != Lexical::String);
            head.filter(|word| is_upper(word.text) && word.text.len() > 1 || word.kind == Lexical::Number)
                .map(|word| word.text)
                .collect()
        };
        let goes_on = |text: &[u8], start: usize| {
            let words = tokenize(text, start..text.len().min(start + STATEMENT_LIMIT));
            let Some(end) = words.iter().position(|word| matches!(word.text, ";" | "{")) else { return false };
            let is_whole = text[..start].last().is_some_and(u8::is_ascii_whitespace) && words[0].text == own[0].text;
            let is_jump = |word: &Token| matches!(word.text, "return" | "goto" | "continue");
            let is_guarded = text[..start].trim_ascii_end().ends_with(b")");
            is_whole
                && !is_guarded
                && words[end].text == ";"
                && words.get(end + 1).is_some_and(is_jump)
                && levels(&words[..end]) == levels(&own)
        };
        let (Some(name), project) = (own.first().map(|word| word.text), self.program.project) else { return false };
        let shows_it = |text: &[u8]| text.find_iter(name).take(4 * SAMPLE).any(|start| goes_on(text, start));
        shows_it(self.text)
            || project
                .callers(name, self.scope.file)
                .into_iter()
                .take(SAMPLE / 4)
                .any(|file| shows_it(project.text(file)))
    }

    /// Whether a function tests what an assignment has set.
    pub fn tests_after(function: &Definition, expressions: &[&Expr], target: &Expr, value: &Expr) -> bool {
        let is_it = |expr: &Expr| {
            expr.span.end >= value.span.end && expr.assignment().map_or(expr, |own| own.0).uncast().same(target)
        };
        let tests = |expr: &&Expr| match &expr.kind {
            ExprKind::Unary("!", subject) | ExprKind::Conditional(subject, ..) => is_it(subject),
            ExprKind::Binary("==" | "!=" | "&&" | "||", a, b) => is_it(a) || is_it(b),
            _ => false,
        };
        let is_condition = |statement: &Stmt| {
            statement.expression().is_none()
                && !statement.ends_in_jump()
                && statement.expressions().next().is_some_and(is_it)
        };
        expressions.iter().any(tests) || function.body.has(&is_condition)
    }

    pub fn checking(&self, call: &Expr) -> Checking {
        let mut habit = Checking::default();
        self.other_calls(call, |site| {
            let Some(target) = site.receiver() else { return };
            let is_it = |expr: &Expr| expr.span.end >= site.call.span.end && expr.uncast().same(target);
            let uses = |expr: &&Expr| {
                matches!(&expr.kind, ExprKind::Member("->", a, _) | ExprKind::Index(a, _) | ExprKind::Unary("*", a)
                    if is_it(a))
                    || expr.call().is_some_and(|(_, given)| given.iter().any(is_it))
            };
            if Self::tests_after(site.function, site.expressions, target, site.call) {
                habit.tested += 1;
            } else if site.expressions.iter().any(uses) {
                habit.untested += 1;
            } else if target.variable().is_none() {
                habit.stored += 1;
            }
        });
        habit
    }
}
