//! Expressions, by precedence climbing.

use super::{DEPTH, Local, Parser};
use crate::c::ast::{Expr, ExprKind};
use crate::c::lexer::Kind;
use crate::c::literals;
use crate::c::names::intern;
use crate::c::token::Origin;
use crate::c::types::{Type, TypeKind};

/// How tightly a binary operator binds.
fn binding(operator: &str) -> Option<usize> {
    Some(match operator {
        "||" => 1,
        "&&" => 2,
        "|" => 3,
        "^" => 4,
        "&" => 5,
        "==" | "!=" => 6,
        "<" | "<=" | ">" | ">=" => 7,
        "<<" | ">>" => 8,
        "+" | "-" => 9,
        "*" | "/" | "%" => 10,
        _ => return None,
    })
}

impl Parser<'_> {
    /// An expression of the tokens from `start` to the last one read. None if it nests too deep.
    pub(super) fn node(&mut self, kind: ExprKind, start: usize, operator: usize) -> Option<Expr> {
        let mut expr = self.spanning(kind, start..self.at, operator);
        expr.height = 1 + expr.children().map(|child| child.height).max().unwrap_or(0);
        (usize::from(expr.height) < DEPTH).then_some(expr)
    }

    pub(super) fn leaf(&mut self, kind: ExprKind, at: usize) -> Expr {
        self.spanning(kind, at..at + 1, at)
    }

    fn spanning(&mut self, kind: ExprKind, tokens: std::ops::Range<usize>, operator: usize) -> Expr {
        let (first, last, operator) = (self.token(tokens.start), self.token(tokens.end - 1), self.token(operator));
        let span = first.span.to(last.span);
        let (ty, constant) = self.type_and_value(&kind);
        self.expressions += 1;
        Expr {
            id: self.expressions - 1,
            kind,
            ty,
            constant,
            span,
            outer: span,
            operator: operator.span,
            origin: operator.origin,
            is_parenthesized: false,
            is_exact: self.is_exact(tokens),
            height: 0,
        }
    }

    /// Whether no token beside some tokens comes from the same bytes as they do.
    fn is_exact(&self, tokens: std::ops::Range<usize>) -> bool {
        let (first, last) = (self.token(tokens.start), self.token(tokens.end - 1));
        let span = first.span.to(last.span);
        let beside = [self.token(tokens.start.wrapping_sub(1)), self.token(tokens.end)];
        // A macro may put its own operator between two arguments, or one argument beside outside code.
        let is_split = (first.origin == Origin::Argument) != (last.origin == Origin::Argument)
            && first.origin != Origin::Macro
            && last.origin != Origin::Macro;
        !is_split && beside.iter().all(|token| token.kind == Kind::Edge || !span.contains(token.span))
    }

    pub(super) fn expression(&mut self) -> Option<Expr> {
        let start = self.at;
        let mut left = self.assignment()?;
        while self.eat(",") {
            let operator = self.at - 1;
            let right = self.assignment()?;
            left = self.node(ExprKind::Binary(",", left.into(), right.into()), start, operator)?;
        }
        Some(left)
    }

    fn assignment(&mut self) -> Option<Expr> {
        let start = self.at;
        let target = self.conditional()?;
        if !crate::c::is_assignment(self.peek(0)) {
            return Some(target);
        }
        let (operator, text) = (self.at, self.advance().text);
        let value = self.nested(Self::assignment)?;
        self.node(ExprKind::Assign(text, target.into(), value.into()), start, operator)
    }

    pub(super) fn conditional(&mut self) -> Option<Expr> {
        let start = self.at;
        let condition = self.binary(1)?;
        if !self.eat("?") {
            return Some(condition);
        }
        let operator = self.at - 1;
        let then = if self.peek(0) == ":" { None } else { Some(self.nested(Self::expression)?.into()) };
        self.expect(":")?;
        let otherwise = self.nested(Self::conditional)?;
        self.node(ExprKind::Conditional(condition.into(), then, otherwise.into()), start, operator)
    }

    fn binary(&mut self, least: usize) -> Option<Expr> {
        let start = self.at;
        let mut left = self.nested(Self::unary)?;
        while let Some(own) = binding(self.peek(0)).filter(|&own| own >= least) {
            let (operator, text) = (self.at, self.advance().text);
            let right = self.binary(own + 1)?;
            left = self.node(ExprKind::Binary(text, left.into(), right.into()), start, operator)?;
        }
        Some(left)
    }

    fn unary(&mut self) -> Option<Expr> {
        self.eat("__extension__");
        let start = self.at;
        match self.peek(0) {
            "-" | "+" | "!" | "~" | "*" | "&" | "++" | "--" => {
                let operator = self.advance().text;
                let operand = self.nested(Self::unary)?;
                self.node(ExprKind::Unary(operator, operand.into()), start, start)
            }
            "sizeof" => {
                self.advance();
                let kind = if self.peek(0) == "(" && self.holds_type(self.at) {
                    ExprKind::SizeOf(self.parenthesized_type()?, None)
                } else {
                    let operand = self.nested(Self::unary)?;
                    ExprKind::SizeOf(operand.ty.clone(), Some(operand.into()))
                };
                self.node(kind, start, start)
            }
            "(" if self.holds_type(start) => {
                let ty = self.parenthesized_type()?;
                if self.peek(0) == "{" {
                    let list = self.initializer()?;
                    let literal = Expr { ty, ..self.node(list.kind, start, start)? };
                    return self.suffixed(literal, start);
                }
                let operand = self.nested(Self::unary)?;
                let constant = operand
                    .constant
                    .filter(|&value| ty.is_integer() || ty.is_pointer() || value == 0 && ty.is_unknown());
                let cast = self.node(ExprKind::Cast(operand.into()), start, start)?;
                Some(Expr { constant: constant.map(|value| ty.wrap(value)), ty, ..cast })
            }
            _ => self.postfix(),
        }
    }

    fn parenthesized_type(&mut self) -> Option<Type> {
        self.expect("(")?;
        let ty = self.type_name()?;
        self.expect(")").map(|()| ty)
    }

    pub(super) fn postfix(&mut self) -> Option<Expr> {
        let start = self.at;
        let primary = self.primary()?;
        self.suffixed(primary, start)
    }

    fn suffixed(&mut self, mut expr: Expr, start: usize) -> Option<Expr> {
        loop {
            let mut operator = self.at;
            let kind = match self.peek(0) {
                "++" | "--" => ExprKind::Postfix(self.advance().text, expr.into()),
                "." | "->" if self.is_name(self.at + 1) => {
                    ExprKind::Member(self.advance().text, expr.into(), self.advance().text)
                }
                "[" => {
                    self.advance();
                    let index = self.nested(Self::expression)?;
                    self.expect("]")?;
                    ExprKind::Index(expr.into(), index.into())
                }
                "(" => {
                    operator = self.at - 1;
                    let is_unknown = matches!(expr.kind, ExprKind::Global(_, None));
                    ExprKind::Call(expr.into(), self.arguments(is_unknown)?)
                }
                _ => return Some(expr),
            };
            expr = self.node(kind, start, operator)?;
        }
    }

    /// An unknown name may be a macro, whose arguments may be types or operators.
    fn arguments(&mut self, is_unknown: bool) -> Option<Vec<Expr>> {
        let (close, mut all) = (self.after(self.at) - 1, Vec::new());
        self.advance();
        while self.at < close {
            let start = self.at;
            let argument = if self.is_known_type(start) { None } else { self.nested(Self::assignment) };
            match argument.filter(|_| matches!(self.peek(0), "," | ")")) {
                Some(argument) => all.push(argument),
                None if is_unknown || self.is_known_type(start) => {
                    self.at = start;
                    while self.at < close && self.peek(0) != "," {
                        // Code that is lost here might change anything.
                        if self.peek(0) == "{" || self.peek(0) == ";" {
                            return None;
                        }
                        self.skip();
                    }
                    all.push(self.leaf(ExprKind::Opaque, start));
                }
                None => return None,
            }
            self.eat(",");
        }
        self.expect(")").map(|()| all)
    }

    pub(super) fn initializer(&mut self) -> Option<Expr> {
        let start = self.at;
        if !self.eat("{") {
            return self.assignment();
        }
        let mut items = Vec::new();
        let mut operator = start;
        while !self.eat("}") {
            while matches!(self.peek(0), "." | "[") {
                operator = self.at;
                self.eat(".");
                self.skip();
                self.eat("=");
            }
            if self.is_name(self.at) && self.peek(1) == ":" {
                self.at += 2;
            }
            items.push(self.nested(Self::initializer)?);
            self.eat(",");
        }
        self.node(ExprKind::List(items), start, operator)
    }

    pub(super) fn primary(&mut self) -> Option<Expr> {
        let (start, token) = (self.at, self.token(self.at));
        if token.kind == Kind::String || self.is_name(start) && self.token(start + 1).kind == Kind::String {
            return self.string();
        }
        let is_name = self.is_name(start);
        self.advance();
        match token.kind {
            Kind::Number => {
                let (ty, constant) = literals::number(token.text);
                Some(Expr { ty, constant, ..self.leaf(ExprKind::Number, start) })
            }
            Kind::Char => {
                let constant = literals::character(token.text);
                Some(Expr { ty: Type::int(), constant, ..self.leaf(ExprKind::Character, start) })
            }
            // These evaluate nothing, or only one of their operands.
            _ if matches!(
                token.text,
                "_Alignof"
                    | "__alignof__"
                    | "alignof"
                    | "_Generic"
                    | "offsetof"
                    | "__builtin_offsetof"
                    | "__builtin_types_compatible_p"
                    | "__builtin_constant_p"
            ) =>
            {
                self.skip();
                self.node(ExprKind::Opaque, start, start)
            }
            _ if is_name => {
                let kind = match self.lookup(token.text) {
                    Some(Local::Variable(index)) => ExprKind::Variable(index),
                    Some(Local::Other(declared)) => ExprKind::Global(token.text, Some(declared)),
                    None => ExprKind::Global(token.text, None),
                };
                let is_prefix = matches!(kind, ExprKind::Global(_, None))
                    && (self.is_name(self.at) || self.token(self.at).kind == Kind::Number)
                    && !matches!(self.token(start.wrapping_sub(1)).text, ";" | "{" | "}" | ")" | ":" | "else");
                let name = self.leaf(kind, start);
                if !is_prefix {
                    return Some(name);
                }
                // An unknown macro that stands for a cast or a first argument.
                let operand = self.nested(Self::unary)?;
                self.node(ExprKind::Call(name.into(), vec![operand]), start, start)
            }
            _ if token.text == "(" && self.peek(0) == "{" => {
                let block = self.statement();
                self.expect(")")?;
                self.node(ExprKind::Block(block.into()), start, start)
            }
            _ if token.text == "(" => {
                let mut inner = self.expression()?;
                self.expect(")")?;
                if token.origin != Origin::Macro {
                    inner.outer = self.span_from(start);
                } else if inner.origin == Origin::Macro && self.is_exact(start..self.at) {
                    // All of a macro's use, such as a constant, can be quoted.
                    (inner.span, inner.outer, inner.is_exact) = (token.span, token.span, true);
                }
                Some(Expr { is_parenthesized: true, ..inner })
            }
            _ => None,
        }
    }

    /// Literals that are joined, with any unknown macros between them.
    fn string(&mut self) -> Option<Expr> {
        let (start, mut text) = (self.at, Some(String::new()));
        while self.token(self.at).kind == Kind::String || self.is_name(self.at) {
            let piece = self.advance();
            if piece.kind == Kind::Name && self.peek(0) == "(" {
                self.skip();
            }
            text = text.zip(literals::unquoted(piece.text)).map(|(text, piece)| text + &piece);
        }
        let is_plain = self.tokens[start..self.at.min(self.tokens.len())].iter().all(|piece| piece.text.is_ascii());
        let mut expr = self.node(ExprKind::String(text.map(|text| intern(&text))), start, start)?;
        if !is_plain && let TypeKind::Array(_, length) = &mut expr.ty.kind {
            *length = crate::c::types::Length::Unknown;
        }
        Some(expr)
    }
}
