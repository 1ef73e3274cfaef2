//! `repair --sarif` and `review --repair` on the reports of the real cppcheck, GCC and clang.

use std::collections::BTreeSet;
use std::path::PathBuf;

use crate::common::{ROOT, Repo};
use crate::workflow::Job;

const FIXTURE: &str = include_str!("../../fixtures/warned.c");

const CPPCHECK: &str = "cppcheck -q --enable=warning,portability --library=posix";
const GCC: &str = "gcc -Wall -Wformat-security -Wformat-signedness -fanalyzer -S -o /dev/null";

/// The fixture with all its faults, or with none.
fn fixture(is_faulty: bool) -> String {
    let side = |part: &'static str| part.split_once('¦').map_or(part, |own| if is_faulty { own.0 } else { own.1 });
    FIXTURE.split(['«', '»']).map(side).collect()
}

/// A shell script with the analyzers that `.ci/run` installs, since older ones write no SARIF.
fn with_analyzers(script: &str) -> String {
    let cache =
        std::env::var_os("XDG_CACHE_HOME").map(PathBuf::from).or(std::env::home_dir().map(|own| own.join(".cache")));
    format!("(PATH={}/bothways-ci/analyzers/bin:$PATH; {script})", cache.unwrap().display())
}

/// Each function's name and text.
fn functions(text: &str) -> Vec<(&str, &str)> {
    let all = text.split_inclusive("\n}\n").filter_map(|own| Some((own.split_once("\n{")?.0.rsplit_once('(')?.0, own)));
    all.map(|(head, own)| (head.rsplit([' ', '*']).next().unwrap(), own)).collect()
}

/// The functions that an analyzer's report gets repaired. Each must be as the fixture has it, and the rest untouched.
#[track_caller]
fn repaired_by(analyzer: &str, variant: fn(&str) -> String) -> BTreeSet<String> {
    let (repo, faulty, right) = (Repo::plain(), fixture(true), fixture(false));
    repo.write("src/a.c", variant(&faulty));
    repo.shell(&with_analyzers(analyzer)).exits(0);
    repo.run("repair --sarif report --apply").exits(0);
    repo.shell(&with_analyzers("gcc -fsyntax-only src/a.c")).exits(0);
    let (mut all, text) = (BTreeSet::new(), repo.read("src/a.c"));
    let mut expected = faulty.clone();
    for ((name, before), (_, after)) in functions(&faulty).into_iter().zip(functions(&right)) {
        if !text.contains(variant(before).trim_start_matches('\u{feff}')) {
            expected = expected.replace(before, after);
            all.insert(name.to_owned());
        }
    }
    assert!(text == variant(&expected), "{analyzer} gave:\n{text}");
    all
}

#[track_caller]
fn assert_mends(analyzers: &[&str], names: &str) {
    for analyzer in analyzers {
        let all = repaired_by(analyzer, str::to_owned);
        assert!(names.split_whitespace().all(|name| all.contains(name)), "{analyzer} mended only {all:?}");
    }
}

#[test]
fn cppchecks_warnings_are_mended() {
    assert_mends(
        &[&format!("{CPPCHECK} --output-format=sarif src 2>report"), &format!("{CPPCHECK} src 2>report")],
        "unset_sum wrong_sign wrong_width unbounded_scan leaked_block leaked_descriptor untested_block late_test
         second_release one_too_far size_of_pointer open_list compared_literal",
    );
}

#[test]
fn the_warnings_of_gcc_are_mended_when_it_ran_out_of_tree() {
    let run = |options: &str| format!("mkdir build && cd build && {GCC} {options} ../src/a.c 2>../report");
    assert_mends(
        &[&run("-fdiagnostics-format=sarif-stderr"), &run("-fdiagnostics-color=always")],
        "unset_sum unset_status wrong_sign wrong_width text_as_format leaked_block leaked_descriptor untested_block
         early_release second_release size_of_pointer no_result open_list compared_literal",
    );
}

#[test]
fn clangs_warnings_are_mended() {
    assert_mends(
        &["clang --analyze --analyzer-output sarif -o report src/a.c 2>/dev/null"],
        "unset_sum unset_status leaked_block early_release second_release",
    );
    assert_mends(
        &["clang -Wall -fsyntax-only -fdiagnostics-format=sarif src/a.c 2>report"],
        "unset_status wrong_width text_as_format size_of_pointer no_result compared_literal",
    );
}

#[test]
fn line_ends_a_byte_order_mark_and_tabs_change_no_patch() {
    let variant = |text: &str| format!("\u{feff}{}", text.replace('\n', "\r\n").replace("    ", "\t"));
    for analyzer in [
        format!("{CPPCHECK} --output-format=sarif src 2>report"),
        format!("{GCC} -fdiagnostics-format=sarif-stderr src/a.c 2>report"),
    ] {
        assert_eq!(repaired_by(&analyzer, variant), repaired_by(&analyzer, str::to_owned));
    }
}

#[test]
fn only_credible_patches_are_shown_and_the_rest_are_counted() {
    let repo = Repo::plain();
    // No number is right for the least so far.
    let least = "int least(const int *all, int n)\n{\n    int low;\n    for (int i = 0; i < n; i++)\n        if (all[i] < low)\n            low = all[i];\n    return low;\n}\n";
    repo.write("least.c", least);
    repo.write("sum.c", "int sum(int n)\n{\n    int all;\n    all += n;\n    return 0;\n}\n");
    repo.write("unreadable.c", "int f(void) { if ( }\n");
    repo.shell(&with_analyzers(&format!("{CPPCHECK} --output-format=sarif . 2>report"))).exits(0);
    assert!(repo.read("report").contains("syntaxError"));
    let counts = repo.run("repair --sarif report --format json").exits(0).json()["warnings"].clone();
    let shown = repo.run("repair --sarif report").exits(0).out;
    assert!(shown.contains("int all = 0;") && !shown.contains("least.c") && !shown.contains("unreadable.c"), "{shown}");
    assert!(counts["mended"] == 1 && counts["left"].as_u64() >= Some(1), "{counts}");
    let count = format!("{} warnings read, 1 mended, {} left.", counts["read"], counts["left"]);
    assert!(shown.lines().last().unwrap().starts_with(&count), "{shown}");
    assert!(repo.run("repair --sarif report --apply").exits(0).err.contains("left least.c:5"));
    assert_eq!(repo.read("least.c"), least);
}

#[test]
fn a_clean_builds_empty_report_has_no_warnings() {
    let repo = Repo::plain();
    repo.write("a.c", fixture(false));
    repo.shell(&with_analyzers("gcc -Wall -fsyntax-only a.c 2>report")).exits(0);
    assert_eq!(repo.run("repair --sarif report --apply").exits(0).out, "0 warnings read, 0 mended, 0 left.\n");
}

#[test]
fn correct_programs_get_no_patch_from_a_false_warning() {
    let repo = Repo::plain();
    repo.shell(&format!("cp -r {ROOT}/tests/fixtures/cases/correct/* .")).exits(0);
    // Every line is accused of every flaw.
    let accuse = "for text in 'Memory leak: x [memleak]' 'Memory is freed twice. [doubleFree]' \
        'Dereferencing after it is deallocated [deallocuse]' 'Null pointer dereference [nullPointer]'; do \
        grep -n . */*.c | cut -d: -f1,2 | sed \"s/$/: error: $text/\"; done >report";
    repo.shell(accuse).exits(0);
    let result = repo.run("repair --sarif report --format json").exits(0).json();
    assert!(
        result["warnings"]["read"].as_u64() > Some(1000) && result["warnings"]["mended"] == 0,
        "{}",
        result["findings"]
    );
}

#[test]
fn nothing_is_released_that_something_else_may_know() {
    let repo = Repo::plain();
    let head = "#include <stdlib.h>\n#include <string.h>\nstruct item { struct link link; char *note; };\n";
    for body in [
        "void watch(struct signal *signal)\n{\n    struct item *lost = calloc(1, sizeof(*lost));\n    if (!lost)\n        return;\n    signal_add(signal, &lost->link);\n}\n",
        "const void *insert(const void *key, void *tree);\nvoid add(void *tree)\n{\n    struct item *lost = calloc(1, sizeof(*lost));\n    if (lost)\n        insert(lost, tree);\n}\n",
        "void fill(struct item *item, char **words)\n{\n    char *lost = NULL;\n    for (; *words; words++) {\n        if (**words == '#') {\n            lost = strdup(*words);\n            continue;\n        }\n        item++->note = lost;\n        if (words[1])\n            lost = NULL;\n    }\n}\n",
    ] {
        let text = format!("{head}{body}");
        repo.write("a.c", &text);
        repo.write("report", format!("a.c:{}:1: error: Memory leak: lost [memleak]", text.lines().count()));
        assert!(repo.run("repair --sarif report").exits(0).out.starts_with("1 warning read, 0 mended"), "{body}");
    }
}

#[test]
fn a_failed_resize_does_not_return_once_the_new_size_is_noted() {
    let repo = Repo::plain();
    for (step, size, ending) in [("room *= 2;", "room", "abort();"), ("tries++;", "room * 2", "return -1;")] {
        let body = format!("    {step}\n    text = realloc(text, {size});\n    return 0;");
        repo.write(
            "a.c",
            format!("#include <stdlib.h>\nchar *text;\nint room, tries;\nint grow(void)\n{{\n{body}\n}}\n"),
        );
        repo.shell(&with_analyzers(&format!("{CPPCHECK} a.c 2>report"))).exits(0);
        repo.run("repair --sarif report --apply").exits(0);
        assert!(repo.read("a.c").contains(ending), "{}", repo.read("a.c"));
    }
}

#[test]
fn a_review_finds_the_files_of_a_build_out_of_tree() {
    let mut job = Job::from_base(&[]);
    job.origin.commit(
        "src/n.c",
        "#include <stdio.h>\n\nvoid show(unsigned long size)\n{\n    printf(\"%ld\\n\", size);\n}\n",
    );
    job.setup = with_analyzers(&format!(
        "mkdir build && cd build && {GCC} -fdiagnostics-format=sarif-stderr ../src/n.c 2>../../report"
    ));
    job.review("--repair ../report").exits(0);
    let comments = job.comments();
    assert!(comments.len() == 1 && comments[0]["body"].as_str().unwrap().contains("\"%lu\\n\""), "{comments:#?}");
    job.setup = "echo '/elsewhere/gone.c:1:1: warning: odd [-Wformat=]' >../report".into();
    assert!(job.review("--repair ../report").exits(0).out.contains("1 file outside the checkout"));
}
