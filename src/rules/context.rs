//! One function as the rules see it, and the questions that several of them ask.

use std::sync::Arc;

use bstr::ByteSlice;
use rustc_hash::FxHashMap;

use super::flaw::{Repair, Step};
use crate::analysis::{Flow, Program, Source, Summary};
use crate::c::ast::{Definition, Expr, ExprKind, Stmt, StmtKind, negated};
use crate::c::{Edit, Name, Origin, Scope, Span, intern};
use crate::project::{File, FileScope};

/// A longer quotation is cut.
const QUOTE_LIMIT: usize = 72;

#[derive(Clone, Copy)]
pub enum Parent<'a> {
    Expr(&'a Expr),
    Stmt(&'a Stmt),
}

pub struct Context<'a> {
    pub program: &'a Program<'a>,
    pub scope: FileScope<'a>,
    /// The whole file.
    pub text: &'a [u8],
    pub function: &'a Definition,
    pub flow: Flow<'a>,
    /// Parents come before their children.
    pub expressions: Vec<&'a Expr>,
    pub statements: Vec<&'a Stmt>,
    parents: Vec<Option<Parent<'a>>>,
    /// For each statement, the one that holds it.
    owners: FxHashMap<*const Stmt, &'a Stmt>,
    /// For each variable, the expressions that name it.
    pub(super) mentions: Vec<Vec<&'a Expr>>,
}

/// A test of a pointer or a number against zero.
pub struct ZeroTest<'a> {
    pub subject: &'a Expr,
    pub holds_if_zero: bool,
}

impl<'a> Context<'a> {
    pub fn new(program: &'a Program<'a>, file: File, text: &'a [u8], function: &'a Definition) -> Self {
        let (expressions, statements, owners) = Default::default();
        let (scope, flow, parents) =
            (program.project.scope(file), program.solve(file, function), vec![None; function.expressions]);
        let mentions = vec![Vec::new(); function.variables.len()];
        let mut this =
            Self { program, scope, text, function, flow, expressions, statements, parents, owners, mentions };
        this.add_statement(&function.body);
        this
    }

    fn add_statement(&mut self, statement: &'a Stmt) {
        self.statements.push(statement);
        statement.expressions().for_each(|expr| self.add_expression(expr, Parent::Stmt(statement)));
        for child in statement.children() {
            self.owners.insert(child, statement);
            self.add_statement(child);
        }
    }

    fn add_expression(&mut self, expr: &'a Expr, parent: Parent<'a>) {
        self.expressions.push(expr);
        self.parents[expr.id] = Some(parent);
        if let Some(index) = expr.variable() {
            self.mentions[index].push(expr);
        }
        match &expr.kind {
            ExprKind::Block(block) => self.add_statement(block),
            _ => expr.children().for_each(|child| self.add_expression(child, Parent::Expr(expr))),
        }
    }

    pub fn parent(&self, expr: &Expr) -> Parent<'a> {
        self.parents[expr.id].unwrap_or(Parent::Stmt(&self.function.body))
    }

    /// The expression that uses its value, past any casts.
    pub fn user(&self, expr: &Expr) -> Option<&'a Expr> {
        match self.parent(expr) {
            Parent::Expr(cast @ Expr { kind: ExprKind::Cast(_), .. }) => self.user(cast),
            Parent::Expr(user) => Some(user),
            Parent::Stmt(_) => None,
        }
    }

    pub fn statement_of(&self, expr: &Expr) -> &'a Stmt {
        match self.parent(expr) {
            Parent::Expr(parent) => self.statement_of(parent),
            Parent::Stmt(statement) => statement,
        }
    }

    /// The statements that hold one, the innermost first.
    pub fn owners(&self, statement: &Stmt) -> impl Iterator<Item = &'a Stmt> {
        let owner = |inner: &Stmt| self.owners.get(&std::ptr::from_ref(inner)).copied();
        std::iter::successors(owner(statement), move |inner| owner(inner))
    }

    /// The statements before and after one in its block.
    pub fn neighbours(&self, statement: &Stmt) -> (&'a [Stmt], &'a [Stmt]) {
        let all = self.owners(statement).next().map_or(&[][..], Stmt::statements);
        all.element_offset(statement).map_or((&[], &[]), |index| (&all[..index], &all[index + 1..]))
    }

    pub fn is_in_loop(&self, statement: &Stmt) -> bool {
        self.owners(statement).any(|owner| matches!(&owner.kind, StmtKind::Loop(own) if !own.runs_once()))
    }

    /// Whether only its truth is used.
    pub fn is_tested(&self, expr: &Expr) -> bool {
        match self.parent(expr) {
            Parent::Stmt(Stmt { kind: StmtKind::If(..), .. }) => true,
            Parent::Stmt(Stmt { kind: StmtKind::Loop(own), .. }) => {
                own.condition.as_ref().is_some_and(|own| own.id == expr.id)
            }
            Parent::Expr(parent) => match &parent.kind {
                ExprKind::Unary("!", _) | ExprKind::Binary("&&" | "||", ..) => true,
                ExprKind::Conditional(condition, Some(_), _) => condition.id == expr.id,
                _ => false,
            },
            _ => false,
        }
    }

    pub fn is_evaluated(&self, expr: &Expr) -> bool {
        match self.parent(expr) {
            Parent::Expr(Expr { kind: ExprKind::SizeOf(..), .. }) => false,
            Parent::Expr(parent) => self.is_evaluated(parent),
            Parent::Stmt(_) => true,
        }
    }

    /// Whether it is an argument of a macro that the project does not define, which may do anything with it.
    pub fn is_in_unknown_macro(&self, expr: &Expr) -> bool {
        let Parent::Expr(parent) = self.parent(expr) else { return false };
        let is_macro = |callee: &Expr| matches!(callee.kind, ExprKind::Global(name, None) if crate::c::is_upper(name));
        matches!(&parent.kind, ExprKind::Call(callee, _) if is_macro(callee)) || self.is_in_unknown_macro(parent)
    }

    /// What its result is assigned to.
    pub fn receiver(&self, expr: &Expr) -> Option<&'a Expr> {
        let (target, value) = self.user(expr)?.assignment()?;
        (value.uncast().id == expr.uncast().id).then_some(target)
    }

    /// `x`, `!x`, `x == NULL` and `x != 0`.
    pub fn zero_test(&self, test: &'a Expr) -> ZeroTest<'a> {
        let (inner, is_negated) = match (test.unary("!"), test.comparison()) {
            (Some(operand), _) => (operand, true),
            (_, Some((operator @ ("==" | "!="), subject, zero))) if zero.constant == Some(0) => {
                (subject, operator == "==")
            }
            _ => return ZeroTest { subject: test, holds_if_zero: false },
        };
        let inner = self.zero_test(inner);
        ZeroTest { holds_if_zero: inner.holds_if_zero != is_negated, ..inner }
    }

    pub fn summary(&self, call: &Expr) -> Option<Arc<Summary>> {
        let (name, _) = call.call()?;
        Some(self.flow.summary(name).cloned().unwrap_or_else(|| self.program.summary(&self.scope, name, 0)))
    }

    /// Whether a call is of one of some functions of the C library.
    pub fn calls_library(&self, call: &Expr, names: &[&str]) -> bool {
        call.call().is_some_and(|(name, _)| names.contains(&name) && self.scope.standard(name).is_some())
    }

    /// Whether descriptors were closed by their numbers before a call, so that the one it opens is a standard stream.
    pub fn fills_standard_stream(&self, call: &Expr) -> bool {
        let is_counted = |number: &Expr| {
            self.expressions.iter().any(|own| {
                matches!(own.kind, ExprKind::Unary("++", _) | ExprKind::Postfix("++", _))
                    && own.changed().is_some_and(|own| own.same(number))
            })
        };
        self.expressions.iter().filter(|own| own.span.end <= call.span.start).any(|own| {
            self.calls_library(own, &["close"])
                && own
                    .call()
                    .and_then(|own| own.1.first())
                    .is_some_and(|own| own.constant == Some(0) || is_counted(own))
        })
    }

    /// Whether a call gives 0 when two strings or blocks are equal. A project's own is known by the end of its name.
    pub fn is_ordering(&self, call: &Expr) -> bool {
        let ends = ["strcmp", "strncmp", "strcasecmp", "strncasecmp", "stricmp", "strnicmp", "memcmp"];
        call.call().is_some_and(|(name, _)| !call.ty.is_bool() && ends.iter().any(|end| name.ends_with(end)))
            || self.summary(call).is_some_and(|own| own.convention == Some(crate::analysis::Convention::Order))
    }

    /// Whether a statement always jumps away or ends the program.
    pub fn leaves(&self, statement: &Stmt) -> bool {
        statement.ends_in_jump() || self.exits(statement)
    }

    /// Whether a statement ends with a call that never returns.
    pub fn exits(&self, statement: &Stmt) -> bool {
        match &statement.kind {
            StmtKind::Block(all) => {
                all.iter().rfind(|last| !matches!(last.kind, StmtKind::Empty)).is_some_and(|last| self.exits(last))
            }
            StmtKind::Loop(own) => own.runs_once() && self.exits(&own.body),
            _ => statement
                .expression()
                .and_then(|expr| self.summary(expr.uncast()))
                .is_some_and(|own| own.never_returns()),
        }
    }

    pub fn is_among_tests(&self) -> bool {
        self.program.project.is_test(self.scope.file)
            || super::test_code::ends_under_test_condition(&self.text[..self.function.name_span.start as usize])
    }

    pub fn has_directive(&self, span: Span) -> bool {
        self.function.has_conditionals
            && self.text[span.range()].lines().any(|line| line.trim_ascii_start().starts_with(b"#"))
    }

    /// The tokens of some code as the author wrote them, before macros.
    pub fn words(&self, span: Span) -> Vec<crate::c::Token> {
        crate::c::tokenize(self.text, span.range())
    }

    /// Some code on one line, without comments.
    pub fn code(&self, span: Span) -> String {
        let (mut text, mut end) = (String::new(), span.start);
        for word in self.words(span) {
            text.extend((word.span.start > end && !text.is_empty()).then_some(' '));
            text.push_str(word.text);
            end = word.span.end;
        }
        text
    }

    /// An expression for a message.
    pub fn quote(&self, expr: &Expr) -> String {
        let text = match (&expr.kind, expr.is_exact) {
            (ExprKind::Variable(index), false) => self.function.variables[*index].name.into(),
            _ => self.code(expr.span),
        };
        if text.chars().count() > QUOTE_LIMIT { format!("`{text:.QUOTE_LIMIT$}…`") } else { format!("`{text}`") }
    }

    /// The name of a call as the author wrote it, which may be a macro's.
    pub fn callee(&self, call: &Expr) -> String {
        let span = call.children().next().filter(|_| call.call().is_some()).map_or(call.span, |callee| callee.span);
        format!("`{}`", self.words(span).first().map_or("", |word| word.text))
    }

    /// The one name that an expression is written as.
    pub fn name_of(&self, expr: &Expr) -> Option<Name> {
        let text = self.text[expr.span.range()].to_str().ok().filter(|_| expr.is_exact)?;
        let is_name = text.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'_');
        (is_name && !text.starts_with(|first: char| first.is_ascii_digit())).then(|| intern(text))
    }

    /// Whether a constant stands for bits: it is written with shifts or in hex, or the file combines it with others.
    pub fn is_flag(&self, expr: &Expr) -> bool {
        if !expr.is_constant() || expr.constant == Some(0) {
            return false;
        }
        if matches!(expr.uncast().kind, ExprKind::Binary("<<" | "|", ..) | ExprKind::Unary("~", _)) {
            return true;
        }
        let Some(name) = self.name_of(expr) else { return self.text[expr.span.range()].starts_with(b"0x") };
        let is_hex = self
            .scope
            .macro_named(name, expr.span.start as usize)
            .is_some_and(|own| own.body.iter().any(|word| word.text.starts_with("0x")));
        let is_combined = |at: usize| {
            let (before, after) = (self.text[..at].trim_ascii_end(), &self.text[at + name.len()..]);
            let is_whole = after.first().is_none_or(|next| !next.is_ascii_alphanumeric() && *next != b'_');
            let is_after =
                |operator: &[u8]| before.ends_with(operator) && !before.ends_with(b"&&") && !before.ends_with(b"||");
            let value = after.trim_ascii_start().strip_prefix(b"=").and_then(|rest| rest.lines().next());
            let is_shift = value.is_some_and(|value| {
                !value.starts_with(b"=") && (value.contains_str("<<") || value.contains_str("0x"))
            });
            is_whole && (is_shift || [&b"&"[..], b"|", b"|=", b"~"].into_iter().any(is_after))
        };
        is_hex || self.text.find_iter(name).take(64).any(is_combined)
    }

    pub fn line(&self, span: Span) -> usize {
        1 + crate::c::Source::line_ends(&self.text[..span.start as usize]).count()
    }

    pub fn closing_brace(&self) -> Span {
        Span { start: self.function.body.span.end - 1, end: self.function.body.span.end }
    }

    /// The blanks before some code, if it starts its line.
    pub fn indentation(&self, span: Span) -> Option<&'a [u8]> {
        let before = &self.text[..span.start as usize];
        let blanks = before.iter().rev().take_while(|byte| matches!(byte, b' ' | b'\t')).count();
        let (rest, blanks) = before.split_at(before.len() - blanks);
        matches!(rest.last(), Some(b'\n' | b'\r')).then_some(blanks)
    }

    pub fn step(&self, span: Span, message: impl Into<String>) -> Step {
        Step { file: self.scope.file, byte: span.start as usize, message: message.into() }
    }

    /// What a call does, at the definition that shows it.
    pub fn step_into(&self, call: &Expr, does: &str) -> Option<Step> {
        let ((name, _), summary) = (call.call()?, self.summary(call)?);
        let item = summary
            .definition
            .clone()
            .or_else(|| self.scope.declaration(name))
            .filter(|_| summary.source != Source::Library)?;
        let text = &self.program.project.text(item.file)[item.bytes.clone()];
        Some(Step {
            file: item.file,
            byte: item.bytes.start + text.find(name).unwrap_or(0),
            message: format!("`{name}` {does}"),
        })
    }

    pub fn path_steps(&self, decisions: &[(&Expr, bool)]) -> Vec<Step> {
        let step = |&(test, holds): &(&Expr, bool)| match self.statement_of(test).kind {
            StmtKind::Case(..) => self.step(test.span, format!("the case is {}", self.quote(test))),
            StmtKind::Switch(..) => self.step(test.span, "no case matches"),
            _ => self.step(test.span, format!("{} is {holds}", self.quote(test))),
        };
        decisions.iter().map(step).collect()
    }

    pub fn replace(&self, span: Span, text: impl Into<Vec<u8>>) -> Option<Repair> {
        Some(Repair::Edit(Edit { span: span.range(), text: text.into() }))
    }

    pub fn replace_operator(&self, expr: &Expr, operator: &str) -> Option<Repair> {
        self.replace(expr.operator, operator).filter(|_| expr.origin != Origin::Macro)
    }

    /// Puts text around an expression.
    pub fn wrap(&self, expr: &Expr, before: &str, after: &str) -> Option<Repair> {
        self.replace(expr.outer, [before.as_bytes(), &self.text[expr.outer.range()], after.as_bytes()].concat())
            .filter(|_| expr.is_exact)
    }

    /// Exchanges two expressions, the first of which comes first.
    pub fn swap(&self, first: &Expr, second: &Expr) -> Option<Repair> {
        let between = self
            .text
            .get(first.outer.end as usize..second.outer.start as usize)
            .filter(|_| first.is_exact && second.is_exact)?;
        self.replace(
            first.outer.to(second.outer),
            [&self.text[second.outer.range()], between, &self.text[first.outer.range()]].concat(),
        )
    }

    /// Turns a test round.
    pub fn negate(&self, test: &Expr) -> Option<Repair> {
        match (self.parent(test), test.binary()) {
            (Parent::Expr(not), _) if not.unary("!").is_some() => self.replace_operator(not, ""),
            _ if test.unary("!").is_some() => self.replace_operator(test, ""),
            (_, Some((operator, ..))) => {
                self.replace_operator(test, negated(operator)).filter(|_| test.comparison().is_some())
            }
            _ => self.wrap(test, "!", "").filter(|_| test.changed().is_none() || test.outer != test.span),
        }
    }
}
