//! Statements. A label is a statement of its own.

use super::Parser;
use super::specifiers::{is_asm, is_qualifier};
use crate::c::ast::{Expr, ExprKind, Loop, LoopForm, Stmt, StmtKind};
use crate::c::lexer::Kind;
use crate::c::token::Origin;

impl Parser<'_> {
    pub(super) fn statement(&mut self) -> Stmt {
        let (start, unknowns) = (self.at, self.unknowns);
        let kind = self.nested(Self::statement_kind).unwrap_or_else(|| {
            (self.at, self.unknowns) = (start, unknowns + 1);
            while !self.is_at_end() && (self.at == start || self.peek(0) != "}") {
                let is_last = matches!(self.peek(0), ";" | "{");
                self.skip();
                if is_last {
                    break;
                }
            }
            StmtKind::Unknown
        });
        Stmt { kind, span: self.span_from(start), origin: self.token(start).origin }
    }

    /// What an `if` or a loop governs, with any labels before it.
    fn body(&mut self) -> Stmt {
        let mut all = vec![self.statement()];
        while all[all.len() - 1].is_label() && !matches!(self.peek(0), "}" | "") {
            all.push(self.statement());
        }
        let (span, origin) = (all[0].span.to(all[all.len() - 1].span), all[0].origin);
        if all.len() == 1 { all.remove(0) } else { Stmt { kind: StmtKind::Block(all), span, origin } }
    }

    fn condition(&mut self) -> Option<Expr> {
        // An unknown macro may bring the parentheses.
        if self.is_name(self.at) && self.peek(1) == "(" {
            return self.postfix();
        }
        self.expect("(")?;
        let condition = self.expression()?;
        self.expect(")").map(|()| condition)
    }

    fn ended<T>(&mut self, read: T) -> Option<T> {
        self.expect(";").map(|()| read)
    }

    fn statement_kind(&mut self) -> Option<StmtKind> {
        self.eat("__extension__");
        let start = self.at;
        match self.advance().text {
            ";" => Some(StmtKind::Empty),
            "{" => Some(self.scoped(|this| this.block(this.after(start) - 1))),
            "if" => {
                let (condition, then) = (self.condition()?, self.body());
                let otherwise = self.eat("else").then(|| self.body().into());
                Some(StmtKind::If(condition, then.into(), otherwise))
            }
            "switch" => Some(StmtKind::Switch(self.condition()?, self.body().into())),
            "while" => {
                let condition = Some(self.condition()?);
                Some(looped(LoopForm::While, condition, self.body()))
            }
            "do" => {
                let body = self.body();
                self.expect("while")?;
                let condition = Some(self.condition()?);
                self.eat(";");
                Some(looped(LoopForm::Do, condition, body))
            }
            "for" => self.scoped(Self::for_loop),
            "case" => {
                let low = self.conditional()?;
                let high = if self.eat("...") { Some(Box::new(self.conditional()?)) } else { None };
                self.expect(":").map(|()| StmtKind::Case(low, high))
            }
            "default" => self.expect(":").map(|()| StmtKind::Default),
            "break" => self.ended(StmtKind::Break),
            "continue" => self.ended(StmtKind::Continue),
            // Microsoft's jump to the end of a `__try`, which is a place that we do not know.
            "__leave" => self.ended(StmtKind::Goto("__leave")),
            "goto" if self.is_name(self.at) => {
                let label = self.advance().text;
                self.ended(StmtKind::Goto(label))
            }
            "return" => {
                let value = if self.peek(0) == ";" { None } else { Some(self.expression()?) };
                self.ended(StmtKind::Return(value))
            }
            "_Static_assert" | "static_assert" | "_Pragma" | "__pragma" | "__label__" => {
                self.skip();
                Some(StmtKind::Empty)
            }
            word if is_asm(word) => self.assembly(start),
            label if self.is_name(start) && self.eat(":") => Some(StmtKind::Label(label)),
            _ => {
                self.at = start;
                if self.attributes(&mut Vec::new()) && self.eat(";") {
                    return Some(StmtKind::Attribute);
                }
                self.at = start;
                if self.starts_declaration() { self.declaration().map(StmtKind::Declaration) } else { self.simple() }
            }
        }
    }

    fn block(&mut self, close: usize) -> StmtKind {
        let mut all = Vec::new();
        while self.at < close {
            all.push(self.statement());
        }
        self.at = close + 1;
        StmtKind::Block(all)
    }

    fn for_loop(&mut self) -> Option<StmtKind> {
        self.expect("(")?;
        let start = Some(self.statement());
        let condition = if self.peek(0) == ";" { None } else { Some(self.expression()?) };
        self.expect(";")?;
        let step = if self.peek(0) == ")" { None } else { Some(self.expression()?) };
        self.expect(")")?;
        Some(StmtKind::Loop(Loop { form: LoopForm::For, start, condition, step, body: self.body() }.into()))
    }

    /// An expression, or the use of a macro that the project does not define.
    fn simple(&mut self) -> Option<StmtKind> {
        let start = self.at;
        let next = if self.peek(1) == "(" { self.after(start + 1) } else { start + 1 };
        let follower = self.token(next);
        if self.is_name(start) && next > start + 3 && self.token(next - 2).text == ";" {
            // `IF_FEATURE(statements;)`
            let condition = self.leaf(ExprKind::Opaque, start);
            self.at = start + 2;
            let kind = self.block(next - 1);
            return Some(StmtKind::If(
                condition,
                Stmt { kind, span: self.span_from(start), origin: Origin::Macro }.into(),
                None,
            ));
        }
        let lacks_semicolon = follower.kind == Kind::Name || matches!(follower.text, "{" | "}");
        if !self.is_name(start) || !lacks_semicolon {
            let expr = self.expression()?;
            return self.ended(StmtKind::Expr(expr));
        }
        let used = self.postfix()?;
        // What follows a macro without braces may or may not be its body, so only a name that says so makes a loop.
        let name = self.token(start).text.to_ascii_lowercase();
        if follower.text == "{" || follower.text != "}" && name.contains("each") {
            return Some(looped(LoopForm::Macro, Some(used), self.body()));
        }
        self.lookup(self.token(start).text).is_none().then_some(StmtKind::Expr(used))
    }

    /// Inline assembly is a call of something unknown with the address of each variable that it names.
    fn assembly(&mut self, start: usize) -> Option<StmtKind> {
        while is_qualifier(self.peek(0)) || matches!(self.peek(0), "inline" | "__volatile") {
            self.advance();
        }
        let (end, mut operands) = (self.after(self.at), Vec::new());
        self.expect("(")?;
        while self.at < end - 1 {
            let at = self.at;
            if self.is_name(at) {
                let operand = self.primary()?;
                operands.push(self.node(ExprKind::Unary("&", operand.into()), at, at)?);
            } else {
                self.advance();
            }
        }
        self.at = end;
        let callee = self.leaf(ExprKind::Opaque, start);
        let call = self.node(ExprKind::Call(callee.into(), operands), start, start)?;
        self.ended(StmtKind::Expr(call))
    }
}

fn looped(form: LoopForm, condition: Option<Expr>, body: Stmt) -> StmtKind {
    StmtKind::Loop(Loop { form, start: None, condition, step: None, body }.into())
}
