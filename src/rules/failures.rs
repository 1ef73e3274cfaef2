//! The tests by which a function tells that a call has failed.

use crate::analysis::Range;
use crate::c::ast::{Definition, Expr, ExprKind, Stmt, StmtKind};
use crate::c::has_piece;

/// Some of the three signs that a result can have.
#[derive(Clone, Copy, Default, PartialEq)]
pub struct Signs(u8);

impl Signs {
    pub const NONE: Self = Self(0);
    pub const NEGATIVE: Self = Self(1);
    pub const ZERO: Self = Self(2);
    pub const POSITIVE: Self = Self(4);

    /// Those of -1, 0 and 1 for which something holds.
    fn of(holds: impl Fn(i128) -> bool) -> Self {
        Self((-1..=1).map(|sample| u8::from(holds(sample)) << (sample + 1)).sum())
    }

    pub fn of_range(range: Range) -> Self {
        Self::of(|sample| match sample {
            -1 => range.low < 0,
            0 => range.contains(0),
            _ => range.high > 0,
        })
    }

    pub fn or(self, other: Self) -> Self {
        Self(self.0 | other.0)
    }

    pub fn and(self, other: Self) -> Self {
        Self(self.0 & other.0)
    }

    pub fn has(self, other: Self) -> bool {
        self.and(other) == other
    }

    /// The comparison with zero that holds for just these.
    pub fn comparison(self) -> Option<&'static str> {
        ["< 0", "== 0", "<= 0", "> 0", "!= 0", ">= 0"].get(usize::from(self.0).checked_sub(1)?).copied()
    }
}

pub struct FailureTest<'a> {
    pub call: &'a Expr,
    pub test: &'a Expr,
    /// The call, or what holds its result.
    pub subject: &'a Expr,
    pub fails_for: Signs,
}

/// Whether some code prints that something went wrong.
pub fn reports_failure(code: &Stmt) -> bool {
    const WORDS: [&str; 10] =
        ["fail", "failed", "failure", "cannot", "unable", "error", "couldn", "could", "can", "invalid"];
    code.any(&|expr| expr.string().is_some_and(|text| has_piece(text, &WORDS)))
}

fn is_failure_branch(branch: &Stmt, subject: &Expr, fails_for: Signs) -> bool {
    let Some(last) = branch.statements().last().filter(|_| branch.ends_in_jump()) else { return false };
    let is_negative = |value: &Expr| value.constant.map_or(value.unary("-").is_some(), |own| own < 0);
    let is_plain = match &last.kind {
        StmtKind::Return(Some(value)) => is_negative(value) || value.same(subject) && !fails_for.has(Signs::ZERO),
        StmtKind::Goto(label) => has_piece(label, &["err", "error", "fail", "failed", "failure"]),
        _ => false,
    };
    let is_about_duplicate = |expr: &Expr| {
        expr.string().is_some_and(|text| has_piece(text, &["already", "exists", "duplicate", "twice", "once"]))
            || matches!(expr.kind, ExprKind::Global("EEXIST", _))
    };
    (is_plain || reports_failure(branch)) && !branch.any(&is_about_duplicate)
}

/// What a test is about, and the signs of that for which it holds.
fn read_test(test: &Expr) -> Option<(&Expr, Signs)> {
    match (test.unary("!"), test.comparison()) {
        (Some(operand), _) => Some((operand, Signs::ZERO)),
        (_, Some((operator, subject, bound))) => {
            let bound = Range::exactly(bound.constant.filter(|own| own.abs() <= 1)?);
            Some((subject, Signs::of(|sample| Range::exactly(sample).decides(operator, bound) == Some(true))))
        }
        _ => Some((test, Signs::NEGATIVE.or(Signs::POSITIVE))),
    }
}

/// `if (call() < 0) fail`, and `result = call(); if (result < 0) fail`. A result that has a second test is left out.
pub fn failure_tests(function: &Definition) -> Vec<FailureTest<'_>> {
    fn add<'a>(block: &'a Stmt, all: &mut Vec<FailureTest<'a>>) {
        let statements = if matches!(block.kind, StmtKind::Block(_)) { block.statements() } else { &[] };
        for (index, statement) in statements.iter().enumerate() {
            let StmtKind::If(condition, then, otherwise) = &statement.kind else { continue };
            let before = index.checked_sub(1).and_then(|own| statements[own].expression()?.assignment());
            for test in condition.operands("||") {
                let Some((tested, fails_for)) = read_test(test) else { continue };
                let stored = tested.assignment().or(before.filter(|(target, _)| target.same(tested)));
                let (subject, call) = stored.unwrap_or((tested, tested));
                let tests_it = |own: &Expr| own.id != test.id && subject.is_place() && own.mentions(subject);
                let next = otherwise.as_deref().or(statements.get(index + 1));
                let is_retested = condition.operands("||").into_iter().any(tests_it)
                    || next.is_some_and(|next| {
                        matches!(next.kind, StmtKind::If(..) | StmtKind::Switch(..))
                            && next
                                .expressions()
                                .any(|own| tests_it(own) && !own.any(&|part| matches!(part.kind, ExprKind::Assign(..))))
                    });
                if call.uncast().call().is_some() && !is_retested && is_failure_branch(then, subject, fails_for) {
                    all.push(FailureTest { call: call.uncast(), test, subject: tested, fails_for });
                }
            }
        }
        block.children().for_each(|child| add(child, all));
    }
    let mut all = Vec::new();
    add(&function.body, &mut all);
    all
}
