//! Choosing findings, and the baseline.

use serde_json::json;

use crate::common::{RING, Repo, SLIP_LINE, slipped};

const BITWISE: &str = "logical-for-bitwise";
const ASSIGNMENT: &str = "assignment-in-condition";
const IGNORED: &str = ".bothways-ignore";

fn two_slips() -> String {
    slipped().replace("sum == 0", "sum = 0")
}

fn field(repo: &Repo, arguments: &str, key: &str) -> Vec<String> {
    repo.findings(arguments).iter().map(|finding| finding[key].as_str().unwrap().to_owned()).collect()
}

#[test]
fn options_choose_for_check_and_for_fix() {
    let repo = Repo::with(RING);
    repo.stage("ring.c", two_slips());
    repo.write(".bothways.yml", format!("kinds: {{{ASSIGNMENT}: off}}"));
    assert_eq!(field(&repo, &format!("--select {ASSIGNMENT},leak"), "kind"), [ASSIGNMENT]);
    repo.write(".bothways.yml", "");
    assert_eq!(field(&repo, &format!("--ignore {ASSIGNMENT}"), "kind"), [BITWISE]);
    assert_eq!([0.5, 1.0].map(|least| repo.lines(&format!("--min-confidence {least}")).len()), [2, 0]);
    assert!(repo.run("check --select logical-for-bitwize").exits(2).err.contains("did you mean `logical-for-bitwise`"));
    assert!(repo.run("fix --min-confidence 90").exits(2).err.contains("from 0 to 1"));
    assert!(repo.run(&format!("check --select {BITWISE}")).out.contains(&format!("`bothways fix --select {BITWISE}`")));
    repo.run(&format!("fix --yes --select {ASSIGNMENT}")).exits(0);
    assert_eq!(repo.read("ring.c"), slipped());
}

#[test]
fn settings_by_path_apply_in_order() {
    let repo = Repo::empty();
    ["a.c", "old/b.c", "old/core/c.c", "old/kept.c"].iter().for_each(|path| repo.stage(path, slipped()));
    let overrides = json!([
        {"paths": ["old/", "!kept.c"], "kinds": {BITWISE: "off"}},
        {"paths": ["core"], "kinds": {BITWISE: "comment"}},
        {"paths": ["/a.c"], "levels": {"block": 1}},
    ]);
    repo.write(".bothways.yml", json!({"overrides": overrides}).to_string());
    for selection in ["", "--all"] {
        assert_eq!(field(&repo, selection, "path"), ["a.c", "old/core/c.c", "old/kept.c"]);
        assert_eq!(field(&repo, selection, "level"), ["comment", "comment", "block"]);
    }
    repo.write(".bothways.yml", "overrides: [{paths: [old], kinds: {loud: off}}]");
    repo.run("check").refuses("loud");
}

#[test]
fn a_later_pattern_takes_a_file_back_from_an_exclude() {
    let repo = Repo::empty();
    ["vendor/a.c", "vendor/ours/b.c"].iter().for_each(|path| repo.stage(path, slipped()));
    for (patterns, checked) in [
        ("vendor, '!b.c'", &["vendor/ours/b.c"][..]),
        ("./vendor/, '!vendor/ours/'", &["vendor/ours/b.c"]),
        ("'*.c', '!vendor/ours'", &["vendor/ours/b.c"]),
        ("'!b.c', vendor", &[]),
        ("'{a,b}.c'", &[]),
    ] {
        repo.write(".bothways.yml", format!("exclude: [{patterns}]"));
        assert_eq!(field(&repo, "", "path"), checked, "{patterns}");
    }
}

#[test]
fn a_comment_may_name_the_kinds_that_it_silences() {
    let repo = Repo::empty();
    for (mark, is_silenced) in [
        ("[logical-for-bitwise]", true),
        ("[leak, logical-for-bitwise]: it is meant", true),
        ("[leak] bothways:ignore[logical-for-bitwise]", true),
        (" [see the manual]", true),
        ("[leak]", false),
        ("[leak", false),
        ("[]", false),
    ] {
        repo.stage("ring.c", slipped().replace("&& MODE_READ)", &format!("&& MODE_READ) /* bothways:ignore{mark} */")));
        assert_eq!(repo.lines("").is_empty(), is_silenced, "{mark}");
    }
}

#[test]
fn a_baseline_can_be_reviewed_and_pruned() {
    let repo = Repo::with(two_slips());
    repo.commit("vendor/a [b].c", slipped());
    repo.write(IGNORED, "# ours\r\n");
    assert!(repo.run("ignore --all").exits(0).out.starts_with("added 3 findings"));
    let baseline = repo.read(IGNORED);
    assert!(baseline.contains(" ring.c [logical-for-bitwise] `MODE_READ`"), "{baseline}");
    assert_eq!(repo.run("check --all").exits(0).err, "No findings in 2 files; 3 silenced.\n");
    assert_eq!(repo.run("ignore --all").exits(0).out, "nothing to add\n");

    repo.commit("ring.c", slipped());
    for config in [format!("kinds: {{{ASSIGNMENT}: off}}"), "exclude: ['*.c']".into()] {
        repo.write(".bothways.yml", config);
        assert_eq!(repo.run("ignore --prune").exits(0).out, "nothing to prune\n");
    }
    repo.write(".bothways.yml", "");
    assert!(repo.run("ignore --prune").exits(0).out.contains(ASSIGNMENT));
    let kept: String = baseline.split_inclusive('\n').filter(|line| !line.contains(ASSIGNMENT)).collect();
    assert_eq!(repo.read(IGNORED), kept);
}

#[test]
fn an_unknown_fingerprint_is_refused_and_nothing_is_written() {
    let repo = Repo::with(RING);
    repo.git("switch -qc other");
    repo.commit("ring.c", slipped());
    let known = field(&repo, "--all", "fingerprint").remove(0);
    repo.run(&format!("ignore {known} 0123456789ab")).refuses("0123456789ab");
    assert!(!repo.path.join(IGNORED).exists());
    repo.git("switch -q main");
    repo.run(&format!("ignore {known}")).refuses("--range");
    repo.run(&format!("ignore {known} --range main..other")).exits(0);
    assert_eq!(repo.lines("--range main..other"), [0; 0]);
}

#[test]
fn functions_made_by_one_macro_have_their_own_fingerprints_and_keep_the_old() {
    let repo = Repo::plain();
    let function = |name| format!("HANDLER({name})\n{{\n    if (state = 3)\n        puts(\"ready\");\n}}\n");
    let start = "#define HANDLER(name) void name(void)\nint state;\n";
    repo.write("a.c", format!("{start}{}{}", function("first"), function("second")));
    repo.run(&format!("ignore {}", field(&repo, "--all", "fingerprint")[0])).exits(0);
    assert_eq!(repo.lines("--all"), [10]);
    // As 0.1.0 wrote it for both.
    repo.write(IGNORED, "9b39cd903d99\n");
    assert_eq!(repo.lines("--all"), [0; 0]);
    assert_eq!(repo.run("ignore --prune").exits(0).out, "nothing to prune\n");
}

#[test]
fn at_a_terminal_fix_explains_ignores_applies_all_and_quits() {
    let answered = |answers: &str| {
        let repo = Repo::with(RING);
        repo.stage("ring.c", two_slips());
        let shown = repo.shell(&format!("printf '{answers}' | script -qec 'bothways fix' /dev/null"));
        (repo, shown)
    };
    let (repo, shown) = answered("?\\nignore\\ny\\n");
    assert!(shown.exits(0).out.contains("When it is wrong:"));
    assert_eq!(repo.read("ring.c"), slipped());
    assert!(repo.read(IGNORED).contains("ring.c [logical-for-bitwise]") && repo.lines("").is_empty());
    assert_eq!(answered("all\\n").0.read("ring.c"), RING);
    assert_eq!(answered("quit\\ny\\n").0.read("ring.c"), two_slips());
}

#[test]
fn standard_input_stands_in_for_a_file() {
    let repo = Repo::with(RING);
    repo.write("../text", slipped());
    repo.write("src/.keep", "");
    let check =
        |path: &str| repo.at("src").run(&format!("check --format concise --stdin-filename {path} < ../../text"));
    let line = check("../ring.c").exits(1).out;
    assert!(line.starts_with(&format!("ring.c:{SLIP_LINE}:15: error: `MODE_READ`")), "{line}");
    assert!(line.ends_with(" [logical-for-bitwise]\n") && line.lines().count() == 1);
    assert!(check("new/file.c").exits(1).out.starts_with("src/new/file.c:"));
    assert!(check("notes.txt").exits(0).err.contains("only .c and .h"));
    assert!(!repo.run("check --stdin-filename ring.c < ../text").exits(1).out.contains("bothways fix"));
    repo.write(".bothways.yml", "exclude: [src]");
    assert_eq!(check("file.c").exits(0).out, "");
    assert_eq!(repo.read("ring.c"), RING);
}

#[test]
fn the_gitlab_job_reports_what_a_merge_request_adds() {
    let example = include_str!("../../docs/examples/gitlab-ci.yaml");
    let job = serde_yaml::from_str::<serde_json::Value>(example).unwrap()["bothways"].take();
    let (script, report) = (job["script"][0].as_str().unwrap(), job["artifacts"]["reports"]["codequality"].as_str());
    let repo = Repo::with(RING);
    let base = repo.git("rev-parse HEAD");
    repo.commit("ring.c", slipped());
    repo.shell(script).exits(0);
    assert_eq!(repo.read(report.unwrap()), "[]\n");
    repo.shell(&format!("CI_MERGE_REQUEST_DIFF_BASE_SHA={base}; {script}")).exits(1);
    let finding = &repo.findings("--all")[0];
    let expected = json!([{
        "check_name": BITWISE,
        "description": finding["message"],
        "fingerprint": finding["fingerprint"],
        "severity": "critical",
        "location": {"path": "ring.c", "lines": {"begin": SLIP_LINE}},
    }]);
    assert_eq!(serde_json::from_str::<serde_json::Value>(&repo.read(report.unwrap())).unwrap(), expected);
}

#[test]
fn code_under_a_tests_condition_counts_as_tests() {
    let repo = Repo::plain();
    let function = "char *make(void)\n{\n    char *p = malloc(8);\n    p[0] = 0;\n    return p;\n}\n";
    for (condition, is_test) in [
        ("#ifdef RING_TEST", true),
        ("#if defined(UNIT_TESTS) && LEVEL > 1", true),
        ("#ifndef SELFTEST\n#else", true),
        ("#ifdef TEST\n#if A\n#endif", true),
        ("#ifdef TEST\n#else", false),
        ("#if !defined(TEST)", false),
        ("#if defined(TEST) || defined(OTHER)", false),
        ("#ifdef HAVE_LATEST", false),
        ("#ifdef HAVE_TEST_AND_SET", false),
    ] {
        repo.write("a.c", format!("#include <stdlib.h>\n{condition}\n{function}#endif\n"));
        assert_eq!(repo.lines("--all").is_empty(), is_test, "{condition}");
    }
}
