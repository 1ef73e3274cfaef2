//! What a function's text does with a parameter, on any path. The solver loses sight of a pointer that a loop moves or
//! that two paths treat differently, and this bounds what may then have happened to it.

use super::solver::Solver;
use super::summary::{Answer, Parameter, Returns};
use crate::c::ast::{Expr, ExprKind, Stmt, StmtKind, is_comparison};

/// How often the text is read for copies of copies.
const ROUNDS: usize = 4;

/// The variable that an index is, give or take a constant.
fn counter(index: &Expr) -> Option<usize> {
    match &index.uncast().kind {
        ExprKind::Postfix("++", inner) | ExprKind::Unary("++", inner) => inner.variable(),
        ExprKind::Binary("+" | "-", inner, by) if by.constant.is_some() => inner.variable(),
        _ => index.uncast().variable(),
    }
}

impl<'a> Solver<'a> {
    pub(super) fn add_uses(&mut self, parameters: &mut [Parameter]) {
        let mut all = Vec::new();
        self.function.body.walk(&mut |expr| all.push(expr));
        for (index, parameter) in parameters.iter_mut().enumerate() {
            let Some(ty) = self.function.variables.get(index).filter(|own| own.is_parameter).map(|own| &own.ty) else {
                break;
            };
            if parameter.is_kept == Answer::Unknown && !parameter.may_release && !self.may_escape(&all, index) {
                parameter.is_kept = Answer::No;
            }
            if ty.target().is_some() {
                // What it sets first in the text, it reads unset only on a path that we have made up.
                let is_pointee = |own: &Expr| own.unary("*").is_some_and(|own| own.variable() == Some(index));
                let first = all.iter().find(|own| {
                    is_pointee(own) || own.assignment().is_some_and(|own| is_pointee(own.0) && !own.1.any(&is_pointee))
                });
                if first.is_some_and(|own| own.assignment().is_some()) {
                    parameter.reads.retain(|own| !own.is_empty());
                }
                parameter.is_trusted = parameter.is_used || self.is_trusted(&all, index);
                parameter.count = self.count_of(&all, index).filter(|_| parameter.size.is_empty());
            }
        }
    }

    /// Whether an expression may point into what one of some variables points to.
    fn derives(&mut self, expr: &Expr, aliases: &[usize]) -> bool {
        match &expr.kind {
            ExprKind::Variable(index) => aliases.contains(index),
            ExprKind::Unary("&", place) => self.lies_in(place, aliases),
            ExprKind::Member(..) | ExprKind::Index(..) | ExprKind::Unary("*", _) => {
                expr.ty.is_array() && self.lies_in(expr, aliases)
            }
            ExprKind::Binary("-", left, right) if left.ty.is_pointer() && right.ty.is_pointer() => false,
            ExprKind::Binary(operator, ..) if is_comparison(operator) || matches!(*operator, "&&" | "||") => false,
            ExprKind::Unary("!", _) | ExprKind::SizeOf(..) => false,
            ExprKind::Conditional(_, Some(then), otherwise) => {
                self.derives(then, aliases) || self.derives(otherwise, aliases)
            }
            ExprKind::Call(_, arguments) => {
                let summary = self.summary_of(expr);
                let mut returned = (0..arguments.len()).filter(|&index| {
                    summary.inside == Some(index)
                        || summary.outcomes.iter().any(|own| own.returns == Returns::Argument(index))
                });
                returned.any(|index| self.derives(&arguments[index], aliases))
            }
            ExprKind::Block(block) => block.any(&|inner| inner.variable().is_some_and(|own| aliases.contains(&own))),
            _ => expr.children().any(|child| self.derives(child, aliases)),
        }
    }

    fn lies_in(&mut self, place: &Expr, aliases: &[usize]) -> bool {
        match &place.kind {
            ExprKind::Member(".", whole, _) => self.lies_in(whole, aliases),
            ExprKind::Member(_, pointer, _) | ExprKind::Index(pointer, _) | ExprKind::Unary("*", pointer) => {
                self.derives(pointer, aliases)
            }
            _ => self.derives(place, aliases),
        }
    }

    /// Whether it or a copy of it is stored, returned, or given to a function that may keep it.
    fn may_escape(&mut self, all: &[&'a Expr], parameter: usize) -> bool {
        let mut aliases = vec![parameter];
        for _ in 0..ROUNDS {
            let known = aliases.len();
            for expr in all {
                match &expr.kind {
                    ExprKind::Assign(_, target, value) if self.derives(value, &aliases) => match target.variable() {
                        Some(own) if aliases.contains(&own) => {}
                        Some(own) if !self.function.variables[own].is_static => aliases.push(own),
                        None if self.lies_in(target, &aliases) => {}
                        _ => return true,
                    },
                    ExprKind::Call(_, arguments) => {
                        for (index, argument) in arguments.iter().enumerate() {
                            let is_address = argument.uncast().unary("&").is_some_and(|own| own.variable().is_some());
                            if self.derives(argument, &aliases) {
                                let summary = self.summary_of(expr);
                                let own = summary.parameter(index);
                                if own.is_kept != Answer::No || is_address && own.takes_members != Answer::No {
                                    return true;
                                }
                            }
                        }
                    }
                    _ => {}
                }
            }
            if aliases.len() == known {
                let mut returned = Vec::new();
                returned_values(&self.function.body, &mut returned);
                return returned.into_iter().any(|value| self.derives(value, &aliases));
            }
        }
        true
    }

    /// Whether the function goes through it somewhere, and never looks whether it is null.
    fn is_trusted(&mut self, all: &[&'a Expr], parameter: usize) -> bool {
        let is_it = |expr: &Expr| expr.uncast().changed().unwrap_or(expr.uncast()).variable() == Some(parameter);
        let is_condition = |own: &Stmt| {
            matches!(own.kind, StmtKind::If(..) | StmtKind::Loop(_))
                && own.expressions().next().is_some_and(|first| first.variable() == Some(parameter))
        };
        let mut is_used = false;
        for expr in all.iter().filter(|expr| expr.children().any(is_it)) {
            match &expr.kind {
                ExprKind::Member("->", ..) | ExprKind::Index(..) | ExprKind::Unary("*", _) => is_used = true,
                ExprKind::Unary("!", _)
                | ExprKind::Conditional(..)
                | ExprKind::Binary("==" | "!=" | "&&" | "||", ..) => {
                    return false;
                }
                ExprKind::Assign("=", target, _) if is_it(target) => return false,
                ExprKind::Call(_, arguments) => {
                    let summary = self.summary_of(expr);
                    let Some(own) = arguments.iter().position(is_it).map(|index| summary.parameter(index)) else {
                        continue;
                    };
                    // A function that does not need it may be the test.
                    if !own.is_trusted && !expr.ty.is_void() && summary.format.is_none() {
                        return false;
                    }
                    is_used |= own.is_trusted;
                }
                _ => {}
            }
        }
        is_used && !self.function.body.has(&is_condition)
    }

    /// The one parameter that bounds its indexes, or that goes with it into a call which has such a pair.
    fn count_of(&mut self, all: &[&'a Expr], parameter: usize) -> Option<usize> {
        let function = self.function;
        let number = |expr: &Expr| {
            expr.uncast()
                .variable()
                .filter(|&own| function.variables[own].is_parameter && expr.uncast().ty.is_integer())
        };
        let mut counts = Vec::new();
        for expr in all {
            match &expr.kind {
                ExprKind::Index(base, index) if base.variable() == Some(parameter) => {
                    let Some(counter) = counter(index).filter(|&own| !function.variables[own].is_parameter) else {
                        continue;
                    };
                    let is_counter = |side: &Expr| self::counter(side) == Some(counter);
                    counts.extend(all.iter().filter_map(|test| match test.binary()? {
                        ("<" | ">=" | "==", left, right) if is_counter(left) => number(right),
                        (">" | "<=", left, right) if is_counter(right) => number(left),
                        _ => None,
                    }));
                }
                ExprKind::Call(_, arguments) => {
                    let Some(index) = arguments.iter().position(|own| own.variable() == Some(parameter)) else {
                        continue;
                    };
                    let summary = self.summary_of(expr);
                    let is_bytes = arguments[index].ty.target().is_some_and(|target| target.is_char());
                    let count = match summary.parameter(index).size[..] {
                        [size] if is_bytes => Some(size),
                        _ => summary.parameter(index).count,
                    };
                    counts.extend(count.and_then(|count| number(arguments.get(count)?)));
                }
                _ => {}
            }
        }
        let first = *counts.first()?;
        let is_replaced = |expr: &&Expr| {
            expr.assignment().is_some_and(|(target, _)| [Some(first), Some(parameter)].contains(&target.variable()))
        };
        // A loop that looks for an end mark takes the count only as a limit.
        let seeks_end = |own: &Stmt| {
            let condition = if let StmtKind::Loop(own) = &own.kind { own.condition.as_ref() } else { None };
            condition.is_some_and(|own| own.any(&|part| part.variable() == Some(parameter)))
        };
        (!function.body.has(&seeks_end) && counts.iter().all(|own| *own == first) && !all.iter().any(is_replaced))
            .then_some(first)
    }
}

fn returned_values<'a>(statement: &'a Stmt, all: &mut Vec<&'a Expr>) {
    if let StmtKind::Return(Some(value)) = &statement.kind {
        all.push(value);
    }
    statement.children().for_each(|child| returned_values(child, all));
}
