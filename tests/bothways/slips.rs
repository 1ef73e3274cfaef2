//! Each kind of slip is found and repaired exactly, and its innocent twin is left alone.
//!
//! In `tests/fixtures/slips.c`, `«wrong¦right»` marks a slip. Each is tried alone, with the others right.

use crate::common::{Repo, with_fault};

const SLIPS: &str = include_str!("../fixtures/slips.c");

#[test]
fn the_correct_code_has_no_findings() {
    let repo = Repo::plain();
    repo.write("slips.c", with_fault(SLIPS, None));
    assert_eq!(repo.run("check --all --fail-on comment").out, "");
}

#[test]
fn each_slip_is_repaired_exactly() {
    let (repo, right) = (Repo::with(with_fault(SLIPS, None)), with_fault(SLIPS, None));
    let is_missed = |&index: &usize| {
        repo.stage("ring.c", with_fault(SLIPS, Some(index)));
        // One of them is a guess that falls just short of a comment.
        repo.run("fix --yes --min-confidence 0.57");
        repo.read("ring.c") != right
    };
    let missed: Vec<_> = (0..SLIPS.matches('«').count())
        .filter(is_missed)
        .map(|index| SLIPS.split('«').nth(index + 1).unwrap().lines().next())
        .collect();
    assert!(missed.is_empty(), "{missed:#?}");
}

#[test]
fn a_much_used_name_keeps_its_own_length() {
    let repo = Repo::plain();
    let function =
        |i| format!("void fill{i}(void)\n{{\n    char bytes[20];\n\n    bytes[2] = 'a';\n    send_all(bytes);\n}}\n");
    repo.write("many.c", (0..120).map(function).collect::<String>());
    repo.run("check --all").exits(0);
}

#[test]
fn arguments_whose_types_suit_are_not_swapped_for_their_names() {
    let repo = Repo::plain();
    for (sort, swaps) in [("struct entry", 0), ("char", 1)] {
        let callee = format!("int load(char *source, {sort} *target);\n");
        repo.write(
            "a.c",
            format!("{callee}int f(char *target, {sort} *source)\n{{\n    return load(target, source);\n}}\n"),
        );
        let report = repo.run("check --all --format json").json();
        assert_eq!(report["findings"].as_array().unwrap().len(), swaps, "{report}");
    }
}

#[test]
fn forgetting_a_pointer_in_the_condition_that_hands_it_over_is_no_finding() {
    let repo = Repo::plain();
    for (first, count) in [("give(key) != 1", 0), ("n != 1", 1)] {
        let body = format!("if ({first} || (key = NULL) || start(n) != 1)\n        return -1;\n    return 0;");
        repo.write("a.c", format!("int f(struct key *key, int n)\n{{\n    {body}\n}}\n"));
        let found = repo.findings("--all");
        assert_eq!(found.iter().filter(|finding| finding["rule"] == "assignment-in-condition").count(), count);
    }
}
