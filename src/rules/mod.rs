//! The rules. Each is one file: what it finds and why, its checks, and code that must pass and code that must fail.

mod broken;
mod context;
mod failures;
mod flaw;
mod habits;
mod kinds;
mod members;
mod owners;
pub mod templates;
mod test_code;
mod uses;

mod calls {
    pub mod decimal_mode;
    pub mod dropped_result;
    pub mod format_arguments;
    pub mod impossible_result;
    pub mod inverted_result;
    pub mod misread_result;
    pub mod missing_sentinel;
    pub mod swapped_arguments;
    pub mod text_as_format;
    pub mod type_mismatch;
    pub mod wrong_length;
}
mod conditions {
    pub mod constant_chain;
    pub mod error_sign;
    pub mod masked_test;
    pub mod out_of_type_range;
    pub mod stale_test;
    pub mod text_comparison;
    pub mod wrong_extreme;
}
mod control {
    pub mod empty_body;
    pub mod false_indentation;
    pub mod missing_break;
    pub mod missing_error_code;
    pub mod missing_return;
    pub mod wrong_loop;
}
mod copies {
    pub mod assigned_twice;
    pub mod lost_value;
    pub mod repeated_operand;
    pub mod sibling_outlier;
    mod siblings;
}
mod memory {
    pub mod borrowed_member;
    pub mod emptied_string;
    pub mod inclusive_bound;
    pub mod literal_write;
    pub mod null_dereference;
    pub mod overrun;
    pub mod pointer_as_value;
    pub mod returned_local;
    pub mod unbounded_copy;
    pub mod unbounded_input;
    pub mod unchecked_result;
    pub mod uninitialized;
    pub mod unset_member;
    pub mod wrong_size;
}
mod names {
    pub mod copied_function_name;
    pub mod foreign_constant;
    pub mod mixed_units;
    pub mod unresolved_name;
}
mod operators {
    pub mod assignment_in_condition;
    pub mod logical_for_bitwise;
    pub mod lossy_conversion;
    pub mod no_effect;
    pub mod precedence;
    pub mod undefined_arithmetic;
}
mod resources {
    pub mod double_release;
    pub mod forgotten_member;
    pub mod invalid_release;
    pub mod leak;
    pub mod missing_unlock;
    pub mod realloc_leak;
    pub mod shallow_release;
    pub mod use_after_release;
}

pub use broken::Change;
pub use context::{Context, Parent};
pub use flaw::{BLOCKS, Flaw, HINT, Repair, Step};
pub use kinds::{Kind, describe_kind, kind_names};

use crate::analysis::{Harm, Hazard, Loss};
use crate::c::ast::{Expr, ExprKind, Stmt};

/// What every rule's file needs.
mod prelude {
    pub use super::context::{Context, Parent};
    pub use super::flaw::{CERTAIN, Flaw, HINT, LIKELY, POSSIBLE, Repair, confidence};
    pub use super::{Check, Kind, Rule};
    pub use crate::analysis::{Harm, Hazard, Range, Source};
    pub use crate::c::ast::{Expr, ExprKind, Stmt, StmtKind};
}

pub struct Rule {
    /// It never changes, since reports and users' tools name it.
    pub id: &'static str,
    /// Its findings have one of these kinds, and the first unless they say otherwise.
    pub kinds: &'static [Kind],
    pub finds: &'static str,
    pub why: &'static str,
    /// When a finding may be wrong.
    pub unless: &'static str,
    /// Whole files, in which `«wrong¦right»` marks the flaw and its repair. The first is the example that users see.
    pub faulty: &'static [&'static str],
    pub correct: &'static [&'static str],
    checks: &'static [Check],
}

pub enum Check {
    /// Of each expression that the author wrote.
    Expression(for<'a> fn(&Context<'a>, &'a Expr) -> Option<Flaw>),
    /// Of each call by name, in macros too.
    Call(for<'a> fn(&Context<'a>, &'a Expr) -> Option<Flaw>),
    /// Of each statement that the author wrote.
    Statement(for<'a> fn(&Context<'a>, &'a Stmt) -> Option<Flaw>),
    /// Of each hazard that can be believed.
    Hazard(for<'a> fn(&Context<'a>, &Hazard<'a>) -> Option<Flaw>),
    Loss(for<'a> fn(&Context<'a>, &Loss<'a>) -> Option<Flaw>),
    Function(fn(&Context) -> Vec<Flaw>),
}

pub static RULES: &[&Rule] = &[
    &operators::logical_for_bitwise::RULE,
    &operators::assignment_in_condition::RULE,
    &operators::no_effect::RULE,
    &operators::precedence::RULE,
    &operators::undefined_arithmetic::RULE,
    &operators::lossy_conversion::RULE,
    &conditions::constant_chain::RULE,
    &conditions::text_comparison::RULE,
    &conditions::masked_test::RULE,
    &conditions::out_of_type_range::RULE,
    &conditions::stale_test::RULE,
    &conditions::error_sign::RULE,
    &conditions::wrong_extreme::RULE,
    &copies::repeated_operand::RULE,
    &copies::assigned_twice::RULE,
    &copies::sibling_outlier::RULE,
    &copies::lost_value::RULE,
    &control::wrong_loop::RULE,
    &control::empty_body::RULE,
    &control::false_indentation::RULE,
    &control::missing_break::RULE,
    &control::missing_return::RULE,
    &calls::swapped_arguments::RULE,
    &calls::decimal_mode::RULE,
    &calls::format_arguments::RULE,
    &calls::text_as_format::RULE,
    &calls::impossible_result::RULE,
    &calls::inverted_result::RULE,
    &calls::misread_result::RULE,
    &calls::dropped_result::RULE,
    &memory::pointer_as_value::RULE,
    &calls::type_mismatch::RULE,
    &names::unresolved_name::RULE,
    &names::copied_function_name::RULE,
    &names::foreign_constant::RULE,
    &names::mixed_units::RULE,
    &control::missing_error_code::RULE,
    &calls::missing_sentinel::RULE,
    &memory::emptied_string::RULE,
    &memory::borrowed_member::RULE,
    &memory::wrong_size::RULE,
    &calls::wrong_length::RULE,
    &memory::null_dereference::RULE,
    &memory::unchecked_result::RULE,
    &memory::uninitialized::RULE,
    &memory::unset_member::RULE,
    &memory::overrun::RULE,
    &memory::inclusive_bound::RULE,
    &memory::unbounded_input::RULE,
    &memory::unbounded_copy::RULE,
    &memory::returned_local::RULE,
    &memory::literal_write::RULE,
    &resources::use_after_release::RULE,
    &resources::double_release::RULE,
    &resources::invalid_release::RULE,
    &resources::realloc_leak::RULE,
    &resources::missing_unlock::RULE,
    &resources::leak::RULE,
    &resources::shallow_release::RULE,
    &resources::forgotten_member::RULE,
];

fn plural(count: usize, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}

/// The most flaws of one rule in one function.
const PER_RULE: usize = 16;

/// Two `#if`s may depend on each other in ways that we cannot see, so a path through one is not believed.
fn is_believed(cx: &Context, hazard: &Hazard) -> bool {
    let is_about_path = matches!(
        hazard.harm,
        Harm::Null
            | Harm::Unset
            | Harm::UnsetForCall(_)
            | Harm::UseAfterRelease
            | Harm::DoubleRelease
            | Harm::Reunlock
            | Harm::ZeroDivisor
    );
    let crosses_directive =
        is_about_path && hazard.cause.is_some_and(|cause| cx.has_directive(cause.span.to(hazard.subject.span)));
    (hazard.is_always || !hazard.is_doubtful && cx.all_return(&hazard.dead_ends)) && !crosses_directive
}

/// The flaws of a function in one configuration, in the order of the rules.
pub fn check<'a>(cx: &Context<'a>) -> Vec<Flaw> {
    let written: Vec<_> = cx
        .expressions
        .iter()
        .copied()
        .filter(|expr| {
            expr.is_written() && expr.height > 0 || matches!(expr.kind, ExprKind::Global(..)) && expr.is_written()
        })
        .collect();
    let calls: Vec<_> = cx.expressions.iter().copied().filter(|expr| expr.call().is_some()).collect();
    let statements = || cx.statements.iter().filter(|statement| statement.origin != crate::c::Origin::Macro);
    let believed = cx.flow.hazards.iter().filter(|hazard| is_believed(cx, hazard));
    let doubted =
        |own: &Hazard<'a>| Hazard { is_doubtful: own.is_doubtful || !cx.all_return(&own.dead_ends), ..own.clone() };
    let hazards: Vec<_> = believed.map(doubted).collect();
    let losses: Vec<_> = cx.flow.losses.iter().filter(|loss| cx.all_return(&loss.dead_ends)).collect();
    let mut all = Vec::new();
    for rule in RULES {
        for check in rule.checks {
            let found: Vec<_> = match check {
                Check::Expression(check) => written.iter().filter_map(|expr| check(cx, expr)).take(PER_RULE).collect(),
                Check::Call(check) => calls.iter().filter_map(|call| check(cx, call)).take(PER_RULE).collect(),
                Check::Statement(check) => statements().filter_map(|own| check(cx, own)).take(PER_RULE).collect(),
                Check::Hazard(check) => hazards.iter().filter_map(|hazard| check(cx, hazard)).take(PER_RULE).collect(),
                Check::Loss(check) => losses.iter().filter_map(|loss| check(cx, loss)).take(PER_RULE).collect(),
                Check::Function(check) => check(cx),
            };
            all.extend(found.into_iter().map(|flaw| flaw.of(rule)));
        }
    }
    all
}
