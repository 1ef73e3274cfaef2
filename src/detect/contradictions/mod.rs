//! Code that contradicts itself. The BiLSTM likes to copy, so it misses most of this.

mod bounds;
mod calls;
mod conditions;
mod copies;
mod layout;
mod loops;
mod operators;
mod pointers;
mod repeats;
mod results;
mod sizes;

pub use conditions::{comparison, leaves};
pub use results::producer;
pub use sizes::receiver;

use super::kinds::Kind;
use crate::c::{Edit, Source, Tokens};

/// How often a contradiction is a real defect, by reading what it marks in real projects.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Certainty {
    /// Only evidence for the ranker.
    Hint,
    /// At least a comment.
    Likely,
    /// Blocks.
    Certain,
}

#[derive(Clone, Debug)]
pub struct Suspicion {
    pub kind: Kind,
    pub certainty: Certainty,
    /// The tokens to point at.
    pub at: Tokens,
    pub reason: String,
    pub repair: Option<Edit>,
    /// Tokens where the BiLSTM may offer a better repair.
    pub open: Tokens,
}

impl Suspicion {
    fn new(kind: Kind, certainty: Certainty, at: Tokens, reason: String) -> Self {
        Self { kind, certainty, open: at.start..at.start, at, reason, repair: None }
    }

    fn repair(self, edit: Edit) -> Self {
        Self { repair: Some(edit), ..self }
    }

    /// Repairs it by putting `text` in the place of the tokens that it points at.
    fn replace(self, source: &Source, text: impl Into<Vec<u8>>) -> Self {
        let edit = Edit::replace(source, self.at.clone(), text);
        self.repair(edit)
    }

    fn open(self, open: Tokens) -> Self {
        Self { open, ..self }
    }
}

fn one(at: usize) -> Tokens {
    at..at + 1
}

/// The rest of the function from a token on.
fn rest_of_function(source: &Source, at: usize) -> Tokens {
    at..source.segment(at).end.max(at)
}

type Rule = fn(&Source, usize) -> Option<Suspicion>;

/// Every contradiction that one of some tokens sets off.
pub fn find(source: &Source, tokens: Tokens) -> Vec<Suspicion> {
    let mut found = Vec::new();
    for at in tokens {
        let rules: &[Rule] = match source.word(at) {
            "&&" | "||" => &[
                operators::logical_for_bitwise,
                conditions::constant_chain,
                conditions::bare_constant,
                pointers::null_in_condition,
                repeats::same_test,
            ],
            "==" | "!=" => &[
                operators::no_effect,
                operators::comparison_binds_first,
                repeats::same_operands,
                pointers::compared_as_value,
            ],
            "<" | "<=" | ">" | ">=" => &[
                operators::comparison_binds_first,
                repeats::same_operands,
                bounds::past_the_end,
                conditions::unsigned_sign,
                pointers::compared_as_value,
                results::descriptor_zero,
                results::truth_ordered,
            ],
            "=" => &[
                operators::assignment_in_condition,
                repeats::self_assignment,
                repeats::assigned_twice,
                conditions::checks_another,
                pointers::lost_store,
                pointers::read_as_value,
                copies::assigned_back,
                copies::same_value,
            ],
            "&=" => &[operators::assignment_in_condition, operators::wrong_complement, results::keeps_one_flag],
            "|=" => &[operators::assignment_in_condition, operators::wrong_complement],
            "+=" | "-=" => &[pointers::read_as_value],
            ";" => &[copies::half_renamed],
            "|" => &[operators::or_as_test, repeats::same_test],
            "&" => &[operators::not_binds_first, operators::wrong_complement, pointers::address_tested],
            "-" | "/" | "^" => &[repeats::same_operands],
            "?" => &[repeats::same_branches, pointers::null_in_choice],
            "++" | "--" => &[pointers::steps_the_pointer],
            "[" => &[bounds::index_is_size, bounds::terminator_after_read],
            "sizeof" => &[
                sizes::size_of_pointer,
                sizes::size_of_another,
                sizes::arithmetic_inside,
                sizes::size_of_wrong_depth,
                sizes::size_of_pointer_elsewhere,
            ],
            "if" => &[
                pointers::null_in_branch,
                pointers::leaves_when_valid,
                pointers::fails_on_success,
                results::reports_success_as_failure,
                results::wrong_extreme,
                repeats::same_condition,
                repeats::same_branches,
                layout::empty_body,
                layout::false_indentation,
            ],
            "for" => &[
                loops::wrong_counter,
                loops::wrong_direction,
                loops::same_bound,
                layout::empty_body,
                layout::false_indentation,
            ],
            "while" => &[pointers::null_in_branch, layout::empty_body, layout::false_indentation],
            _ if source.is_call(at) => &[
                sizes::no_room_for_terminator,
                sizes::no_room_for_last,
                results::negative_error_number,
                results::inverted_match,
                calls::zero_length,
                calls::copies_backwards,
                calls::comparison_inside,
                calls::against_parameters,
                calls::format_disagrees,
                calls::locked_twice,
                repeats::same_arguments,
                repeats::same_call,
            ],
            _ if source.is_name(at) => &[copies::twin_never_read],
            _ => continue,
        };
        if source.function_at(at).is_some_and(|f| at > f.body) && !source.in_directive(at) {
            // Of several views of one token, the first of the surest is enough.
            found.extend(
                rules.iter().rev().filter_map(|rule| rule(source, at)).max_by_key(|suspicion| suspicion.certainty),
            );
        }
    }
    found
}
