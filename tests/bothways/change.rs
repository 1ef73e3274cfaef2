//! Which lines of a change are new, in repositories as people really have them.

mod unread;

use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;

use crate::common::{RING, Repo, SLIP_LINE, ring_with, slipped};

const NONE: [u64; 0] = [];

#[test]
fn the_staged_blob_is_judged_and_not_the_work_tree() {
    let repo = Repo::with_slip();
    repo.write("ring.c", RING);
    assert_eq!(repo.lines(""), [SLIP_LINE]);
    repo.stage("ring.c", format!("{RING}int spare;\n"));
    repo.write("ring.c", slipped());
    assert_eq!(repo.lines(""), NONE);
}

#[test]
fn an_old_slip_is_not_reported_even_beside_the_change() {
    let repo = Repo::with(slipped());
    repo.stage(
        "ring.c",
        slipped().replace("        return ring->head != ring->tail;", "        return ring->head != ring->tail + 0;"),
    );
    assert!(!repo.lines("").contains(&SLIP_LINE));
    assert!(repo.lines("--all").contains(&SLIP_LINE));
}

#[test]
fn what_has_no_c_text_is_passed_over() {
    let repo = Repo::with(slipped());
    repo.write("intended.c", slipped());
    repo.shell("git add -N intended.c && ln -s intended.c link.c && git add link.c && git rm -q ring.c").exits(0);
    repo.stage("ring.txt", slipped());
    let ran = repo.run("check").exits(0);
    assert_eq!(ran.out + &ran.err, "");
}

#[test]
fn a_renamed_or_copied_file_has_only_its_edited_lines_new() {
    for command in ["git mv ring.c new.c", "true"] {
        let repo = Repo::with(slipped());
        repo.shell(command).exits(0);
        repo.stage("new.c", slipped().replace("sum == 0", "sum = 0"));
        let findings = repo.findings("");
        assert!(findings.len() == 1 && findings[0]["kind"] == "assignment-in-condition", "{command}: {findings:?}");
    }
}

#[test]
fn moved_and_reformatted_code_is_not_new() {
    let text = slipped();
    let function = &text[text.find("int ring_can_read").unwrap()..text.find("int ring_put").unwrap()];
    let without = text.replace(function, "");
    let rewrapped =
        text.replace("flags && MODE_READ)\n", "flags\n    && MODE_READ) /* note */ ").replace(")\n{", ") {");
    for new in [
        text.replace("    ", "\t"),
        text.replace('\n', "\r\n"),
        rewrapped,
        text.replace("ring_can_read", "can_read"),
        text.replace("    ", ""),
        format!("{without}{function}"),
    ] {
        let repo = Repo::with(&text);
        repo.stage("ring.c", new);
        assert_eq!(repo.lines(""), NONE);
    }
    let repo = Repo::with(&text);
    repo.stage("ring.c", without);
    repo.stage("other.c", format!("#include \"ring.h\"\n{function}"));
    assert_eq!(repo.lines(""), NONE);
}

#[test]
fn a_removed_line_can_leave_a_slip_behind() {
    let repo = Repo::with(ring_with(
        "    ring->size = size;",
        "    free(ring->data);\n    ring->data = malloc(2 * size);\n    free(ring->data);",
    ));
    repo.stage("ring.c", repo.read("ring.c").replace("    ring->data = malloc(2 * size);\n", ""));
    assert_eq!(repo.findings("")[0]["kind"], "double-release");
}

#[test]
fn a_merge_has_only_the_lines_that_are_new_against_every_parent() {
    let repo = Repo::with(RING);
    repo.git("switch -q -c side");
    repo.commit("ring.c", slipped());
    repo.git("switch -q main");
    repo.commit("other.c", "int other;\n");
    repo.git("merge -q --no-commit side");
    assert_eq!(repo.lines(""), NONE);
    repo.stage("ring.c", slipped().replace("sum == 0", "sum = 0"));
    assert_eq!(
        repo.findings("").iter().map(|finding| &finding["kind"]).collect::<Vec<_>>(),
        ["assignment-in-condition"]
    );
}

#[test]
fn what_git_calls_binary_is_still_read() {
    for (attributes, tail) in [("*.c -diff", ""), ("*.c binary", ""), ("", "/* \0 */\n")] {
        let repo = Repo::with(RING);
        repo.stage(".gitattributes", attributes);
        repo.stage("ring.c", slipped() + tail);
        assert_eq!(repo.lines(""), [SLIP_LINE]);
    }
}

#[test]
fn utf_16_is_named_as_the_reason_for_skipping() {
    let repo = Repo::empty();
    repo.stage(
        "wide.c",
        format!("\u{feff}{}", slipped()).encode_utf16().flat_map(u16::to_le_bytes).collect::<Vec<_>>(),
    );
    let said = repo.run("check").exits(0).err;
    assert!(said.contains("wide.c") && said.contains("UTF-16"), "{said}");
}

#[test]
fn every_kind_of_repository_is_read() {
    let kinds = [
        "git init -q --object-format=sha256",
        "git init -q --ref-format=reftable || git init -q",
        "git init -q && git config core.splitIndex true",
        "git init -q && git config index.version 4 && git config index.skipHash true",
        "git init -q --separate-git-dir ../elsewhere",
    ];
    for setup in kinds {
        let repo = Repo::plain();
        repo.shell(setup).exits(0);
        repo.commit("ring.c", RING);
        repo.stage("ring.c", slipped());
        assert_eq!(repo.lines(""), [SLIP_LINE], "{setup}");
        repo.run("fix").exits(0);
        assert_eq!(repo.git("status --porcelain"), "", "{setup}");
    }
}

#[test]
fn sparse_shallow_and_partial_clones_are_read() {
    let origin = Repo::empty();
    origin.commit("far/other.c", "int other;\n");
    origin.commit("near/ring.c", RING);
    origin.commit("near/ring.c", slipped());
    origin.commit("near/ring.c", RING);
    let clone = |name: &str, options: &str| {
        origin.git(&format!("clone -q {options} file://{} ../{name}", origin.path.display()));
        origin.at(&format!("../{name}"))
    };
    let (sparse, shallow, partial) =
        (clone("sparse", "--sparse"), clone("shallow", "--depth 1"), clone("partial", "--filter=blob:none"));
    sparse.git("sparse-checkout set --sparse-index near");
    for repo in [&sparse, &shallow, &partial] {
        repo.stage("near/ring.c", slipped());
        assert_eq!(repo.lines(""), [SLIP_LINE]);
    }
    assert_eq!(sparse.lines("--all"), [SLIP_LINE]);
    shallow.run("check --range HEAD~1..HEAD").refuses("HEAD~1");
    let offline = clone("offline", "--filter=blob:none");
    assert_eq!(partial.lines("--range HEAD~2..HEAD~1"), [SLIP_LINE]);
    offline.git("remote set-url origin /nowhere");
    offline.run("check --range HEAD~2..HEAD~1").refuses("git");
}

#[test]
fn a_range_is_what_its_end_adds_since_the_merge_base() {
    let repo = Repo::with(ring_with("sum == 0", "sum = 0"));
    repo.git("switch -q -c side");
    repo.commit("ring.c", slipped().replace("sum == 0", "sum = 0"));
    repo.git("switch -q main");
    repo.commit("ring.c", RING);
    repo.git("clone -q --bare . ../bare.git");
    for range in ["main..side", "main...side"] {
        assert_eq!(repo.at("../bare.git").lines(&format!("--range {range}")), [SLIP_LINE]);
    }
    assert_eq!(repo.lines("--range side.."), NONE);
}

#[test]
fn paths_are_reported_from_the_top_whatever_the_folder() {
    let repo = Repo::empty();
    repo.stage("a/b/ring.c", slipped());
    repo.stage("c/made.c", slipped());
    repo.stage("c/.gitattributes", "made.c linguist-generated\n");
    for arguments in ["", "--all", "--all ring.c", "ring.c", "--all ../b ../../c"] {
        let findings = repo.at("a/b").findings(arguments);
        assert_eq!(findings.iter().map(|finding| &finding["path"]).collect::<Vec<_>>(), ["a/b/ring.c"], "{arguments}");
    }
}

#[test]
fn odd_file_names_are_checked_patched_and_fixed() {
    let names: [&[u8]; 6] =
        [b"with space.c", b"-dash.c", b"caf\xe9.c", "é\"q.c".as_bytes(), b"new\nline.c", b"star*.c"];
    for repair in ["bothways check --format patch | git apply --index", "bothways fix"] {
        let repo = Repo::empty();
        names.iter().for_each(|name| repo.stage(OsStr::from_bytes(name), slipped()));
        assert_eq!((repo.lines("").len(), repo.lines("--all").len()), (names.len(), names.len()));
        repo.shell(repair).exits(0);
        assert_eq!(repo.lines(""), NONE);
        for name in names {
            assert_eq!(std::fs::read_to_string(repo.path.join(OsStr::from_bytes(name))).unwrap(), RING);
        }
    }
}

#[test]
fn generated_files_and_cplusplus_are_skipped_and_counted() {
    let repo = Repo::empty();
    repo.stage("parser.c", format!("/* A Bison parser, made by GNU Bison 3.8.  */\n{}", slipped()));
    repo.stage("table.c", format!("// Made by a script. DO NOT EDIT.\n{}", slipped()));
    repo.stage("marked.c", slipped());
    repo.stage(".gitattributes", "marked.c linguist-generated=true\n");
    repo.stage("class.h", format!("namespace ring {{\n{}}}\n", slipped()));
    repo.stage(
        "both.h",
        format!("#ifdef __cplusplus\nextern \"C\" {{\n#endif\n{}#ifdef __cplusplus\n}}\n#endif\n", slipped()),
    );
    let report = repo.run("check --format json").exits(1).json();
    let skipped: Vec<_> = report["skipped"]
        .as_array()
        .unwrap()
        .iter()
        .map(|file| format!("{} {}", file["path"], file["reason"]).replace('"', ""))
        .collect();
    assert_eq!(skipped, ["class.h c++", "marked.c generated", "parser.c generated", "table.c generated"]);
    assert_eq!(report["findings"][0]["path"], "both.h");
}

#[test]
fn named_files_follow_the_pre_commit_frameworks_three_ways_of_calling() {
    let repo = Repo::with(slipped());
    assert_eq!(repo.lines("ring.c"), [SLIP_LINE]);
    let old = repo.git("rev-parse HEAD");
    repo.stage("ring.c", format!("{}int spare;\n", slipped()));
    assert_eq!(repo.lines("ring.c"), NONE);
    repo.git("commit -q -m spare");
    repo.shell(&format!("PRE_COMMIT_FROM_REF={old} PRE_COMMIT_TO_REF=HEAD bothways check ring.c")).exits(0);
}

#[test]
fn the_frameworks_all_files_does_not_depend_on_what_is_staged() {
    let repo = Repo::with(slipped());
    repo.stage("ring.c", format!("{}int spare;\n", slipped()));
    repo.shell("PRE_COMMIT=1 bothways check ring.c").exits(1);
    repo.shell("PRE_COMMIT=1 GIT_INDEX_FILE=.git/index bothways check ring.c").exits(0);
    repo.git("commit -q -m spare");
    repo.git("switch -q -c side");
    repo.commit("other.c", "int other;\n");
    repo.shell("git switch -q main && git merge -q --no-commit --no-ff side").exits(0);
    repo.shell("PRE_COMMIT=1 bothways check ring.c other.c").exits(1);
}

#[test]
fn the_frameworks_range_needs_no_merge_base() {
    let repo = Repo::with(RING);
    repo.git("switch -q --orphan other");
    repo.commit("ring.c", slipped());
    repo.shell("PRE_COMMIT_FROM_REF=main PRE_COMMIT_TO_REF=other bothways check ring.c").exits(1);
    repo.run("check --range main..other").refuses("no common ancestor");
}

#[test]
fn a_new_file_makes_a_partial_clone_fetch_nothing() {
    let origin = Repo::empty();
    origin.commit("far/other.c", "int other;\n");
    origin.commit("near/old.c", slipped());
    origin.git(&format!("clone -q --sparse --filter=blob:none file://{} ../partial", origin.path.display()));
    let repo = origin.at("../partial");
    repo.git("sparse-checkout set near");
    repo.stage("near/copy.c", slipped());
    repo.stage("near/new.c", slipped()[..slipped().find("int ring_put").unwrap()].replace("ring", "queue"));
    let missing = || repo.git("rev-list --objects --missing=print HEAD");
    let before = missing();
    for _ in 0..2 {
        assert_eq!(repo.findings("").iter().map(|finding| &finding["path"]).collect::<Vec<_>>(), ["near/new.c"]);
        assert!(before.contains('?') && missing() == before);
        repo.git("remote set-url origin /nowhere");
    }
}

/// The findings on a change to one file of a committed project, each with its file, line and message.
fn broken_by(files: &[(&str, &str)], path: &str, old: &str, new: &str) -> Vec<String> {
    let repo = Repo::empty();
    files.iter().for_each(|(path, text)| repo.stage(path, text));
    repo.git("commit --quiet --message=start");
    repo.stage(path, repo.read(path).replace(old, new));
    let line = |finding: &serde_json::Value| {
        format!("{}:{} {}", finding["path"].as_str().unwrap(), finding["line"], finding["message"].as_str().unwrap())
    };
    repo.findings("").iter().map(line).collect()
}

#[test]
fn a_change_that_breaks_an_old_line_is_reported_where_it_is() {
    let files = [
        ("slots.h", "#define SLOTS 8\nextern int slots[SLOTS];\nint *slot_of(int key);\nvoid show(char *text);\n"),
        (
            "slots.c",
            "#include \"slots.h\"\nint *slot_of(int key)\n{\n    return &slots[key & 3];\n}\n\
             void show(char *text)\n{\n    puts(text);\n}\n",
        ),
        (
            "main.c",
            "#include \"slots.h\"\nint last(void) { return slots[7]; }\nint get(int key) { return *slot_of(key); }\n\
             void greet(const char *name) { char *text = strdup(name); if (text) show(text); free(text); }\n",
        ),
    ];
    assert_eq!(
        broken_by(&files, "slots.c", "    return &", "    if (key > 99)\n        return NULL;\n    return &"),
        ["slots.c:5 `slot_of` can now return null, which breaks main.c:3"]
    );
    assert_eq!(
        broken_by(&files, "slots.c", "puts(text);\n", "puts(text);\n    free(text);\n"),
        ["slots.c:9 `show` now releases `text`, which breaks main.c:4"]
    );
    assert_eq!(
        broken_by(&files, "slots.h", "SLOTS 8", "SLOTS 4"),
        ["slots.h:1 `slots` is now shorter, which breaks main.c:2"]
    );
    assert_eq!(
        broken_by(&files, "slots.h", "[SLOTS]", "[6]"),
        ["slots.h:2 `slots` is now shorter, which breaks main.c:2"]
    );
    for (path, old, new) in [("slots.h", "SLOTS 8", "SLOTS 16"), ("slots.c", "key & 3", "key & 7")] {
        assert_eq!(broken_by(&files, path, old, new), [""; 0]);
    }
}
