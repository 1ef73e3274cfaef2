//! A warning in its function, and the questions that several repairs ask.

use std::ops::Range;

use super::Located;
use crate::analysis::Hazard;
use crate::c::ast::{Expr, ExprKind, Stmt, StmtKind};
use crate::c::{Edit, Kind, Name, Source, Span, parse_function, tokenize};
use crate::patch::Reviewer;
use crate::repair::warnings::Symptom;
use crate::rules::Context;

pub struct Site<'a> {
    pub cx: &'a Context<'a>,
    pub reviewer: &'a Reviewer<'a>,
    pub source: &'a Source<'a>,
    /// The function's bytes.
    pub item: Range<usize>,
    pub symptom: Symptom,
    pub text: &'a str,
    /// Whether it takes a sum with a null pointer for a use.
    is_about_arithmetic: bool,
    /// The byte that the warning points at.
    pub at: Span,
    /// Its line, with the rest of an expression that runs over several.
    here: Span,
    /// The lines of its other places.
    trail: Vec<Span>,
    /// The line of the call that gave what is lost or may be null, if that is in this function.
    pub origin: Option<Span>,
    /// The names in each piece of code that it quotes.
    quotes: Vec<Vec<Name>>,
}

/// Analyzers spell one place as `p->x`, `p.x` and `*p.x`.
fn names_in(text: &[u8], within: Range<usize>) -> Vec<Name> {
    tokenize(text, within).iter().filter(|token| token.kind == Kind::Name).map(|token| token.text).collect()
}

fn overlaps(a: Span, b: Span) -> bool {
    a.start < b.end && b.start < a.end
}

impl<'a> Site<'a> {
    pub(super) fn new(cx: &'a Context<'a>, reviewer: &'a Reviewer<'a>, item: Range<usize>, own: &'a Located) -> Self {
        let source = reviewer.source;
        let line_of = |byte: usize| Span::of(source.line_span(source.line_of_byte(byte)));
        let (at, line) = (Span::of(own.at..own.at + 1), line_of(own.at));
        let whole = cx.expressions.iter().find(|expr| expr.span.contains(at));
        let quotes = if own.is_moved { Vec::new() } else { own.warning.quotes() };
        Self {
            origin: own.origin.filter(|byte| item.contains(byte)).map(line_of),
            cx,
            reviewer,
            source,
            item,
            symptom: own.symptom,
            text: &own.warning.text,
            is_about_arithmetic: own.warning.rule.contains("PointerArithm"),
            at,
            here: whole.map_or(line, |whole| line.to(whole.span)),
            trail: own.trail.iter().map(|&byte| line_of(byte)).collect(),
            quotes: quotes.iter().map(|quote| names_in(quote.as_bytes(), 0..quote.len())).collect(),
        }
    }

    pub fn is_here(&self, span: Span) -> bool {
        self.here.start <= span.start && span.start < self.here.end
    }

    pub fn is_on_trail(&self, span: Span) -> bool {
        self.trail.iter().any(|line| overlaps(*line, span))
    }

    /// Whether a call is on the line that the warning gives as its origin, or it gives none.
    pub fn may_come_from(&self, call: &Expr) -> bool {
        self.origin.is_none_or(|line| overlaps(line, call.span))
    }

    pub fn is_quoted(&self, expr: &Expr) -> bool {
        self.quotes.contains(&names_in(self.cx.text, expr.span.range()))
    }

    /// Whether the warning quotes a place, or starts a quotation with it, or else quotes no variable at all.
    pub fn may_mean(&self, expr: &Expr) -> bool {
        let own = names_in(self.cx.text, expr.uncast().span.range());
        let is_variable = |name: &Name| self.cx.function.variables.iter().any(|variable| variable.name == *name);
        let mut places = self.quotes.iter().filter(|quote| quote.first().is_some_and(is_variable)).peekable();
        places.peek().is_none() || places.any(|quote| quote.starts_with(&own) || own.starts_with(quote))
    }

    /// Whether a rule's message names a variable that the warning quotes, if it quotes one and is about that alone.
    pub fn may_be_about(&self, message: &str) -> bool {
        let is_variable = |name: &&Name| self.cx.function.variables.iter().any(|variable| variable.name == **name);
        let mut names = self.quotes.iter().filter_map(|quote| quote.first()).filter(is_variable).peekable();
        let said: Vec<_> =
            message.split('`').skip(1).step_by(2).flat_map(|own| names_in(own.as_bytes(), 0..own.len())).collect();
        let is_particular = matches!(self.symptom, Symptom::Leak | Symptom::Unchecked | Symptom::Null | Symptom::Unset);
        !is_particular || names.peek().is_none() || names.any(|name| said.contains(name))
    }

    fn distance(&self, expr: &Expr) -> (u32, u32) {
        let start = self.at.start;
        (start.abs_diff(expr.span.start).min(start.abs_diff(expr.operator.start)), expr.span.end - expr.span.start)
    }

    /// The expressions at the warning, the nearest to its column first.
    pub fn expressions(&self) -> impl Iterator<Item = &'a Expr> + use<'a> {
        let is_own = |expr: &&Expr| expr.is_exact && (self.is_here(expr.span) || self.is_here(expr.operator));
        let mut all: Vec<_> = self.cx.expressions.iter().copied().filter(is_own).collect();
        all.sort_by_key(|expr| self.distance(expr));
        all.into_iter()
    }

    /// The nearest call of one of some functions of the C library, with its arguments.
    pub fn call_of(&self, names: &[&str]) -> Option<(&'a Expr, Name, &'a [Expr])> {
        let call = self.expressions().find(|expr| expr.is_written() && self.cx.calls_library(expr, names))?;
        let (name, arguments) = call.call()?;
        arguments.iter().all(|own| own.is_exact).then_some((call, name, arguments))
    }

    /// The solver's hazard that the warning is about.
    pub fn hazard(&self) -> Option<&'a Hazard<'a>> {
        let is_meant = |hazard: &&Hazard| {
            self.symptom.is_harm(hazard.harm)
                && (self.is_here(hazard.subject.span) || self.is_here(hazard.user.span))
                && (self.symptom == Symptom::Overrun || self.may_mean(hazard.subject))
        };
        self.cx.flow.hazards.iter().filter(is_meant).min_by_key(|hazard| self.distance(hazard.subject))
    }

    pub fn code(&self, expr: &Expr) -> String {
        self.cx.code(expr.span)
    }

    /// The statement that an expression is the whole of, if the author wrote it.
    pub fn statement(&self, expr: &Expr) -> Option<&'a Stmt> {
        let statement = self.cx.statement_of(expr);
        let is_whole = matches!(&statement.kind, StmtKind::Expr(own) if own.uncast().id == expr.id);
        (is_whole && expr.is_exact).then_some(statement)
    }

    pub fn is_in_block(&self, statement: &Stmt) -> bool {
        self.cx.owners(statement).next().is_some_and(|owner| matches!(owner.kind, StmtKind::Block(_)))
    }

    /// Some statements in the place of one, with braces if it is a bare body or a declaration would follow a label.
    pub fn replacing(&self, statement: &Stmt, text: String) -> (Span, String) {
        let is_free =
            self.is_in_block(statement) && !self.cx.neighbours(statement).0.last().is_some_and(Stmt::is_label);
        (statement.span, if is_free { text } else { format!("{{ {text} }}") })
    }

    /// Takes a statement out, with an `if` that does nothing else.
    pub fn removing(&self, statement: &Stmt) -> Option<(Span, String)> {
        let owner = self.cx.owners(statement).next()?;
        let (before, after) = self.cx.neighbours(statement);
        match &owner.kind {
            StmtKind::If(test, _, None) if !test.has_effects() => self.removing(owner),
            StmtKind::Block(all) if all.len() == 1 && !std::ptr::eq(owner, &self.cx.function.body) => {
                self.removing(owner)
            }
            StmtKind::Block(_) if after.is_empty() && before.last().is_some_and(Stmt::is_label) => None,
            StmtKind::Block(_) => Some((statement.span, String::new())),
            _ => None,
        }
    }

    /// A variable where it is declared, with its initializer if it has one.
    pub fn declarator(&self, index: usize) -> Option<&'a Expr> {
        let declarations = self.cx.statements.iter().filter(|own| matches!(own.kind, StmtKind::Declaration(_)));
        let is_own = |own: &&Expr| own.assignment().map_or(*own, |(target, _)| target).variable() == Some(index);
        let is_written = self.cx.function.variables[index].origin == crate::c::Origin::Code;
        declarations.flat_map(|own| own.expressions()).find(is_own).filter(|_| is_written)
    }

    pub fn has_stdlib(&self) -> bool {
        self.has_header("stdlib.h", &["malloc", "calloc", "realloc", "free", "exit", "abort"])
    }

    /// A name that the function does not have.
    pub fn fresh(&self, stem: &str) -> String {
        let taken = names_in(self.cx.text, self.item.clone());
        let mut names = [stem.to_owned()].into_iter().chain((2..).map(|number| format!("{stem}{number}")));
        names.find(|name| !taken.contains(&&**name)).expect("there is no end of numbers")
    }

    /// Whether the file has a standard header: it includes it, or uses one of some names from it.
    pub fn has_header(&self, header: &str, names: &[&str]) -> bool {
        self.source.includes().any(|own| own.trim_matches(['<', '>', '"']) == header)
            || names.iter().any(|name| self.source.find(name).is_some())
    }

    pub fn has_strings(&self) -> bool {
        self.has_header("string.h", &["strlen", "strcmp", "strcpy", "strncpy", "strncat", "memcpy", "memset"])
    }

    pub fn null(&self) -> &'static str {
        let has_header =
            ["stddef.h", "stdlib.h", "stdio.h", "string.h"].iter().any(|own| self.has_header(own, &["NULL"]));
        if has_header { "NULL" } else { "0" }
    }

    /// The test that a pointer is null, as the file mostly writes it.
    pub fn null_test(&self, pointer: &str) -> String {
        let count = |word: &str, before: &str| {
            self.source.places(word).iter().filter(|&&at| self.source.word(at as usize - 1) == before).count()
        };
        if count("NULL", "==") > count("!", "(") { format!("{pointer} == NULL") } else { format!("!{pointer}") }
    }

    /// A `return` as the file mostly writes it.
    pub fn returning(&self, value: &str) -> String {
        let places = self.source.places("return").iter().map(|&at| at as usize + 1);
        let constants = places.filter(|&at| self.source.word(at) != ";" && self.source.statement(at).end <= at + 4);
        let (wrapped, bare): (Vec<_>, Vec<_>) = constants.partition(|&at| self.source.word(at) == "(");
        match wrapped.len() > bare.len() && !value.is_empty() {
            true => format!("return ({value});"),
            false => format!("return {value};"),
        }
    }

    /// Whether some code goes through a pointer, or gives it to a function that does.
    pub fn uses(&self, expr: &Expr, pointer: &Expr) -> bool {
        let is_it = |own: &Expr| own.uncast().same(pointer);
        let is_use = match &expr.kind {
            ExprKind::Member("->", whole, _) | ExprKind::Index(whole, _) | ExprKind::Unary("*", whole) => is_it(whole),
            ExprKind::Call(_, given) => given.iter().position(is_it).is_some_and(|index| {
                self.cx.summary(expr).is_some_and(|own| own.parameter(index).is_used || own.format.is_some())
            }),
            ExprKind::Binary("+" | "-", whole, _) => is_it(whole) && self.is_about_arithmetic,
            _ => false,
        };
        is_use && self.cx.is_evaluated(expr)
    }

    /// Works on the function's configurations with an edit made.
    pub fn with_edit<T>(&self, edit: &Edit, work: impl FnOnce(&[Context]) -> T) -> T {
        let (text, file) = (Edit::apply(self.cx.text, 0..self.item.end, [edit]), self.cx.scope.file);
        let versions = parse_function(&self.cx.scope, &text, self.item.start..text.len());
        work(&versions.iter().map(|own| Context::new(self.cx.program, file, &text, own)).collect::<Vec<_>>())
    }
}
