//! The syntax tree of a function, after macros, with names resolved and expressions typed.

use std::sync::Arc;

use super::names::Name;
use super::scope::{Declared, Meaning};
use super::token::{Origin, Span};
use super::types::{Signature, Type};

/// A function in one configuration of its `#if`s.
#[derive(Debug)]
pub struct Definition {
    pub name: Name,
    pub name_span: Span,
    pub signature: Arc<Signature>,
    pub is_static: bool,
    /// The parameters come first.
    pub variables: Vec<Variable>,
    pub body: Stmt,
    /// How many expressions it has. Their ids are below this.
    pub expressions: usize,
    /// How many of its statements could not be read.
    pub unknowns: usize,
    pub has_conditionals: bool,
}

#[derive(Debug)]
pub struct Variable {
    pub name: Name,
    pub ty: Type,
    pub span: Span,
    pub origin: Origin,
    /// The specifiers of its declaration, if that declares nothing else.
    pub specifiers: Option<Span>,
    /// The block that it is visible in.
    pub scope: Span,
    pub is_parameter: bool,
    pub is_static: bool,
    /// Whether an attribute may run code on it when it goes out of scope.
    pub has_cleanup: bool,
    pub is_cleanup_stated: bool,
}

#[derive(Debug)]
pub struct Stmt {
    pub kind: StmtKind,
    pub span: Span,
    /// That of its first token.
    pub origin: Origin,
}

#[derive(Debug)]
pub enum StmtKind {
    /// Could not be read. It may do anything.
    Unknown,
    Empty,
    /// `[[fallthrough]];`
    Attribute,
    Expr(Expr),
    /// Each variable as itself, or as an assignment of its initializer.
    Declaration(Vec<Expr>),
    Block(Vec<Stmt>),
    If(Expr, Box<Stmt>, Option<Box<Stmt>>),
    Loop(Box<Loop>),
    Switch(Expr, Box<Stmt>),
    /// With the end of a GNU range.
    Case(Expr, Option<Box<Expr>>),
    Default,
    Label(Name),
    Goto(Name),
    Break,
    Continue,
    Return(Option<Expr>),
}

#[derive(Debug)]
pub struct Loop {
    pub form: LoopForm,
    pub start: Option<Stmt>,
    /// For [`LoopForm::Macro`], the use of the macro.
    pub condition: Option<Expr>,
    pub step: Option<Expr>,
    pub body: Stmt,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum LoopForm {
    For,
    While,
    Do,
    /// `name(…) statement`, where the project does not define the name.
    Macro,
}

#[derive(Debug)]
pub struct Expr {
    pub id: usize,
    pub kind: ExprKind,
    pub ty: Type,
    /// Its value, if it is an integer constant or a null pointer.
    pub constant: Option<i128>,
    pub span: Span,
    /// With the parentheses around it.
    pub outer: Span,
    /// Its operator or, if it has none, its first token.
    pub operator: Span,
    /// Who wrote the operator.
    pub origin: Origin,
    pub is_parenthesized: bool,
    /// Whether its span holds it and nothing else, which is not so for a part of a macro's body.
    pub is_exact: bool,
    pub height: u16,
}

#[derive(Debug)]
pub enum ExprKind {
    /// A value that we know nothing about, such as a type given to an unknown macro.
    Opaque,
    Number,
    Character,
    /// With escapes resolved. None if a part of it is an unknown macro, or it is wide.
    String(Option<Name>),
    /// An index into [`Definition::variables`].
    Variable(usize),
    Global(Name, Option<Arc<Declared>>),
    Unary(Name, Box<Expr>),
    Postfix(Name, Box<Expr>),
    Binary(Name, Box<Expr>, Box<Expr>),
    Assign(Name, Box<Expr>, Box<Expr>),
    /// The middle is missing in `a ?: b`.
    Conditional(Box<Expr>, Option<Box<Expr>>, Box<Expr>),
    Call(Box<Expr>, Vec<Expr>),
    /// With `.` or `->`.
    Member(Name, Box<Expr>, Name),
    Index(Box<Expr>, Box<Expr>),
    Cast(Box<Expr>),
    /// The measured type, and the operand, which is not evaluated.
    SizeOf(Type, Option<Box<Expr>>),
    /// An initializer list or a compound literal. Its operator is its last designator, if it has any.
    List(Vec<Expr>),
    /// `({ … })`
    Block(Box<Stmt>),
}

pub fn is_comparison(operator: &str) -> bool {
    matches!(operator, "==" | "!=" | "<" | "<=" | ">" | ">=")
}

/// The comparison that holds with its sides exchanged.
pub fn mirrored(operator: Name) -> Name {
    match operator {
        "<" => ">",
        "<=" => ">=",
        ">" => "<",
        ">=" => "<=",
        other => other,
    }
}

/// The comparison that holds when this one does not.
pub fn negated(operator: Name) -> Name {
    match operator {
        "<" => ">=",
        "<=" => ">",
        ">" => "<=",
        ">=" => "<",
        "==" => "!=",
        _ => "==",
    }
}

impl Definition {
    /// What its last statement returns.
    pub fn last_value(&self) -> Option<&Expr> {
        self.last_return()?.expressions().next()
    }

    /// Its last statement, through any macro, if that is a `return`.
    pub fn last_return(&self) -> Option<&Stmt> {
        let mut last = &self.body;
        loop {
            last = match &last.kind {
                StmtKind::Block(all) => all.iter().rfind(|own| !matches!(own.kind, StmtKind::Empty))?,
                StmtKind::Loop(own) if own.runs_once() => &own.body,
                StmtKind::Return(_) => return Some(last),
                _ => return None,
            };
        }
    }
}

impl Expr {
    pub fn children(&self) -> impl Iterator<Item = &Self> {
        use ExprKind::*;
        let (fixed, list): ([Option<&Self>; 3], &[Self]) = match &self.kind {
            Unary(_, a) | Postfix(_, a) | Member(_, a, _) | Cast(a) => ([Some(a), None, None], &[]),
            Binary(_, a, b) | Assign(_, a, b) | Index(a, b) => ([Some(a), Some(b), None], &[]),
            Conditional(a, b, c) => ([Some(a), b.as_deref(), Some(c)], &[]),
            Call(callee, arguments) => ([Some(callee), None, None], arguments),
            SizeOf(_, operand) => ([operand.as_deref(), None, None], &[]),
            List(items) => ([None; 3], items),
            _ => ([None; 3], &[]),
        };
        fixed.into_iter().flatten().chain(list)
    }

    /// Visits it and all that it holds, parents first.
    pub fn walk<'a>(&'a self, visit: &mut dyn FnMut(&'a Self)) {
        visit(self);
        match &self.kind {
            ExprKind::Block(block) => block.walk(visit),
            _ => self.children().for_each(|child| child.walk(visit)),
        }
    }

    pub fn any(&self, holds: &dyn Fn(&Self) -> bool) -> bool {
        let mut found = false;
        self.walk(&mut |expr| found = found || holds(expr));
        found
    }

    /// Whether the author wrote it, so that it can be quoted and patched.
    pub fn is_written(&self) -> bool {
        self.origin != Origin::Macro && self.is_exact
    }

    pub fn uncast(&self) -> &Self {
        match &self.kind {
            ExprKind::Cast(inner) => inner.uncast(),
            _ => self,
        }
    }

    pub fn unary(&self, operator: &str) -> Option<&Self> {
        match &self.kind {
            ExprKind::Unary(own, operand) if *own == operator => Some(operand),
            _ => None,
        }
    }

    pub fn binary(&self) -> Option<(Name, &Self, &Self)> {
        match &self.kind {
            ExprKind::Binary(operator, left, right) => Some((operator, left, right)),
            _ => None,
        }
    }

    /// A comparison, turned so that a constant is on the right.
    pub fn comparison(&self) -> Option<(Name, &Self, &Self)> {
        let (operator, left, right) = self.binary().filter(|(operator, ..)| is_comparison(operator))?;
        let is_turned = left.is_constant() && !right.is_constant();
        Some(if is_turned { (mirrored(operator), right, left) } else { (operator, left, right) })
    }

    /// The target and the value of a plain `=`.
    pub fn assignment(&self) -> Option<(&Self, &Self)> {
        match &self.kind {
            ExprKind::Assign("=", target, value) => Some((target, value)),
            _ => None,
        }
    }

    /// What it assigns to or steps.
    pub fn changed(&self) -> Option<&Self> {
        match &self.kind {
            ExprKind::Assign(_, target, _) | ExprKind::Postfix(_, target) | ExprKind::Unary("++" | "--", target) => {
                Some(target)
            }
            _ => None,
        }
    }

    /// A call of a function by its name.
    pub fn call(&self) -> Option<(Name, &[Self])> {
        match &self.kind {
            ExprKind::Call(callee, arguments) => match &callee.kind {
                ExprKind::Global(name, declared) if declared.as_ref().is_none_or(|own| !own.ty.is_pointer()) => {
                    Some((name, arguments))
                }
                _ => None,
            },
            _ => None,
        }
    }

    pub fn variable(&self) -> Option<usize> {
        match self.kind {
            ExprKind::Variable(index) => Some(index),
            _ => None,
        }
    }

    /// The text of a string literal.
    pub fn string(&self) -> Option<Name> {
        match self.uncast().kind {
            ExprKind::String(text) => text,
            _ => None,
        }
    }

    /// Whether its value is fixed, even if we do not know it. An undeclared name in capitals is a system's constant.
    pub fn is_constant(&self) -> bool {
        match &self.kind {
            _ if self.constant.is_some() => true,
            ExprKind::Number | ExprKind::Character | ExprKind::SizeOf(..) => true,
            ExprKind::Global(name, None) => super::is_upper(name),
            ExprKind::Global(_, Some(declared)) => matches!(declared.meaning, Meaning::Enumerator(_)),
            ExprKind::Unary("-" | "~" | "+", _) | ExprKind::Binary(..) | ExprKind::Cast(_) => {
                self.children().all(Self::is_constant)
            }
            _ => false,
        }
    }

    /// Whether it names an object: `x`, `p->x[i]`, `*p`.
    pub fn is_place(&self) -> bool {
        match &self.kind {
            ExprKind::Variable(_) | ExprKind::Member(..) | ExprKind::Index(..) | ExprKind::Unary("*", _) => true,
            ExprKind::Global(..) => !self.is_constant(),
            _ => false,
        }
    }

    /// Whether its value is 0 or 1 by its form or its type.
    pub fn is_truth(&self) -> bool {
        let is_logical = |operator| is_comparison(operator) || matches!(operator, "&&" | "||");
        self.ty.is_bool()
            || self.unary("!").is_some()
            || self.binary().is_some_and(|(operator, ..)| is_logical(operator))
    }

    /// Whether evaluating it twice may differ from evaluating it once.
    pub fn has_effects(&self) -> bool {
        self.any(&|expr| {
            expr.changed().is_some()
                || expr.ty.is_volatile
                || matches!(expr.kind, ExprKind::Call(..) | ExprKind::Block(_) | ExprKind::Opaque)
        })
    }

    /// The operands of a chain such as `a || b || c`.
    pub fn operands(&self, operator: &str) -> Vec<&Self> {
        match self.binary() {
            Some((own, left, right)) if own == operator => [left.operands(operator), right.operands(operator)].concat(),
            _ => vec![self],
        }
    }

    /// Whether two expressions of one function are the same, but for parentheses.
    pub fn same(&self, other: &Self) -> bool {
        use ExprKind::*;
        let is_alike = match (&self.kind, &other.kind) {
            (Number | Character, Number | Character) => self.constant.is_some() && self.constant == other.constant,
            (String(a), String(b)) => a.is_some() && a == b,
            (Variable(a), Variable(b)) => a == b,
            (Global(a, _), Global(b, _)) | (Unary(a, _), Unary(b, _)) | (Postfix(a, _), Postfix(b, _)) => a == b,
            (Binary(a, ..), Binary(b, ..)) | (Assign(a, ..), Assign(b, ..)) | (Member(.., a), Member(.., b)) => a == b,
            (Conditional(..), Conditional(..)) | (Index(..), Index(..)) => true,
            (Call(_, a), Call(_, b)) => a.len() == b.len(),
            (Cast(_), Cast(_)) => self.ty.same(&other.ty) == Some(true),
            (SizeOf(a, None), SizeOf(b, None)) => a.same(b) == Some(true),
            (SizeOf(_, Some(_)), SizeOf(_, Some(_))) => true,
            _ => false,
        };
        is_alike && self.children().zip(other.children()).all(|(a, b)| a.same(b))
    }

    pub fn mentions(&self, part: &Self) -> bool {
        self.any(&|expr| expr.same(part))
    }
}

impl Stmt {
    /// The expressions that stand directly in it.
    pub fn expressions(&self) -> impl Iterator<Item = &Expr> {
        use StmtKind::*;
        let (fixed, list): ([Option<&self::Expr>; 2], &[self::Expr]) = match &self.kind {
            Expr(expr) | If(expr, ..) | Switch(expr, _) | Case(expr, _) => ([Some(expr), None], &[]),
            Return(value) => ([value.as_ref(), None], &[]),
            Loop(own) => ([own.condition.as_ref(), own.step.as_ref()], &[]),
            Declaration(variables) => ([None; 2], variables),
            _ => ([None; 2], &[]),
        };
        fixed.into_iter().flatten().chain(list)
    }

    pub fn children(&self) -> impl Iterator<Item = &Self> {
        let (fixed, list): ([Option<&Self>; 2], &[Self]) = match &self.kind {
            StmtKind::If(_, then, otherwise) => ([Some(then), otherwise.as_deref()], &[]),
            StmtKind::Loop(own) => ([own.start.as_ref(), Some(&own.body)], &[]),
            StmtKind::Switch(_, body) => ([Some(body), None], &[]),
            StmtKind::Block(statements) => ([None; 2], statements),
            _ => ([None; 2], &[]),
        };
        fixed.into_iter().flatten().chain(list)
    }

    /// Visits every expression in it.
    pub fn walk<'a>(&'a self, visit: &mut dyn FnMut(&'a Expr)) {
        self.expressions().for_each(|expr| expr.walk(visit));
        self.children().for_each(|child| child.walk(visit));
    }

    pub fn any(&self, holds: &dyn Fn(&Expr) -> bool) -> bool {
        self.expressions().any(|expr| expr.any(holds)) || self.children().any(|child| child.any(holds))
    }

    /// Whether it, or a statement inside it, is of some sort.
    pub fn has(&self, holds: &dyn Fn(&Self) -> bool) -> bool {
        holds(self) || self.children().any(|child| child.has(holds))
    }

    pub fn mentions(&self, part: &Expr) -> bool {
        self.any(&|expr| expr.same(part))
    }

    /// Whether it may change an object: it assigns to it, steps it or takes its address.
    pub fn changes(&self, object: &Expr) -> bool {
        self.any(&|expr| expr.changed().or(expr.unary("&")).is_some_and(|target| target.same(object)))
    }

    /// The statements of a block, or else itself.
    pub fn statements(&self) -> &[Self] {
        match &self.kind {
            StmtKind::Block(statements) => statements,
            _ => std::slice::from_ref(self),
        }
    }

    pub fn expression(&self) -> Option<&Expr> {
        match &self.kind {
            StmtKind::Expr(expr) => Some(expr),
            StmtKind::Declaration(variables) if variables.len() == 1 => variables.first(),
            _ => None,
        }
    }

    /// Whether its last statement is a `return`, `goto`, `break` or `continue`.
    pub fn ends_in_jump(&self) -> bool {
        match &self.kind {
            StmtKind::Return(_) | StmtKind::Goto(_) | StmtKind::Break | StmtKind::Continue => true,
            StmtKind::Block(all) => {
                all.iter().rfind(|last| !matches!(last.kind, StmtKind::Empty)).is_some_and(Self::ends_in_jump)
            }
            StmtKind::Loop(own) if own.runs_once() => own
                .body
                .statements()
                .last()
                .is_some_and(|last| matches!(last.kind, StmtKind::Return(_) | StmtKind::Goto(_))),
            _ => false,
        }
    }

    pub fn is_label(&self) -> bool {
        matches!(self.kind, StmtKind::Label(_) | StmtKind::Case(..) | StmtKind::Default)
    }
}

impl Loop {
    /// `do … while (0)`
    pub fn runs_once(&self) -> bool {
        self.form == LoopForm::Do && self.condition.as_ref().is_some_and(|condition| condition.constant == Some(0))
    }
}
