//! Patches: what they touch, and what they never lose.

use bstr::ByteSlice;

use crate::common::{RING, Repo, SLIP_LINE, slipped};

/// The ways that editors save a file.
fn forms(text: &str) -> [Vec<u8>; 5] {
    [
        text.replace('\n', "\r\n").into(),
        format!("\u{feff}{text}").into(),
        text.as_bytes().replace("MODE_READ)", b"MODE_READ) /* caf\xe9 */"),
        text.trim_end().into(),
        text.replace("    ", "\t").replace(";\n", ";  \n").into(),
    ]
}

#[test]
fn however_a_file_is_saved_only_the_slip_changes() {
    let clean = &Repo::with_slip().findings("")[0];
    for (wrong, right) in forms(&slipped()).into_iter().zip(forms(RING)) {
        for repair in ["bothways fix", "bothways check --format patch | git apply --whitespace=nowarn"] {
            let repo = Repo::empty();
            repo.stage("ring.c", &wrong);
            let findings = repo.findings("");
            assert_eq!(findings.len(), 1);
            for key in ["line", "kind", "message", "confidence", "fingerprint"] {
                assert_eq!(findings[0][key], clean[key]);
            }
            repo.shell(repair).exits(0);
            assert_eq!(std::fs::read(repo.path.join("ring.c")).unwrap().as_bstr(), right.as_bstr());
        }
    }
}

#[test]
fn autocrlf_keeps_each_copys_own_line_ends() {
    let repo = Repo::empty();
    repo.git("config core.autocrlf true");
    let wrong = "void f(int n)\r\n{\r\n    if (n)\r\n        a();\r\n        b();\r\n    c();\r\n}\r\n";
    repo.stage("f.c", wrong);
    repo.run("fix --yes").exits(0);
    let right = "void f(int n)\n{\n    if (n) {\n        a();\n        b();\n    }\n    c();\n}\n";
    assert_eq!(repo.read("f.c"), right.replace('\n', "\r\n"));
    assert_eq!(repo.git("show :f.c"), right.trim_end());
}

#[test]
fn unstaged_work_is_kept_and_stays_unstaged() {
    let repo = Repo::with_slip();
    repo.write("ring.c", format!("/* one */\n/* two */\n{}int spare;\n", slipped()));
    repo.shell("chmod 750 ring.c && bothways fix").exits(0);
    assert_eq!(repo.read("ring.c"), format!("/* one */\n/* two */\n{RING}int spare;\n"));
    assert_eq!(repo.git("show :ring.c"), RING.trim_end());
    assert_eq!(repo.shell("stat -c %a ring.c; ls -A").out, "750\n.git\nring.c\n");
}

#[test]
fn no_stage_leaves_the_index_alone() {
    let repo = Repo::with_slip();
    repo.run("fix --no-stage").exits(0);
    assert_eq!((repo.read("ring.c"), repo.lines("")), (RING.into(), vec![SLIP_LINE]));
}

#[test]
fn a_line_that_has_changed_since_is_left_alone() {
    let repo = Repo::with_slip();
    let edited = slipped().replace("flags && MODE_READ", "flags && MODE_READ && ring");
    repo.write("ring.c", &edited);
    assert!(repo.run("fix").exits(1).out.contains("has changed"));
    assert_eq!(repo.read("ring.c"), edited);
}

#[test]
fn without_a_terminal_only_what_blocks_is_applied() {
    let repo = Repo::with_slip();
    repo.write(".bothways.yml", "kinds:\n  logical-for-bitwise: comment\n");
    repo.run("fix").exits(0);
    assert_eq!(repo.read("ring.c"), slipped());
    repo.run("fix --yes").exits(0);
    assert_eq!(repo.read("ring.c"), RING);
}

#[test]
fn at_a_terminal_it_asks_for_each_patch() {
    let repo = Repo::with(RING);
    repo.stage("ring.c", slipped().replace("sum == 0", "sum = 0"));
    let shown = repo.shell("printf 'n\\ny\\n' | script -qec 'bothways fix' /dev/null").exits(1).out;
    assert_eq!(shown.matches("Apply this patch?").count(), 2, "{shown}");
    assert_eq!(repo.read("ring.c"), slipped());
}

#[test]
fn a_range_and_whole_files_can_be_fixed() {
    for selection in ["--range HEAD~1..HEAD", "--all"] {
        let repo = Repo::with(RING);
        repo.commit("ring.c", slipped());
        repo.run(&format!("fix {selection}")).exits(0);
        assert_eq!(repo.read("ring.c"), RING);
    }
    let folder = Repo::plain();
    folder.write("src/ring.c", slipped());
    folder.run("fix --all").exits(0);
    assert_eq!(folder.read("src/ring.c"), RING);
}

#[test]
fn nothing_is_written_through_a_link_to_outside() {
    for swap in [
        "mv src/ring.c ../outside/ && ln -s ../../outside/ring.c src/ring.c",
        "mv src/ring.c ../outside/ && rmdir src && ln -s ../outside src",
    ] {
        let repo = Repo::empty();
        repo.stage("src/ring.c", slipped());
        repo.shell(&format!("mkdir ../outside && {swap}")).exits(0);
        repo.run("fix").refuses("outside the repository");
        repo.run("fix --all src/ring.c").refuses("outside the repository");
        assert_eq!(repo.read("../outside/ring.c"), slipped());
    }
}

#[test]
fn a_write_that_fails_or_is_killed_leaves_the_old_file() {
    // Past a limit on file size, the kernel kills the writer or, if the signal is ignored, fails the write.
    for trap in ["", "trap '' XFSZ;"] {
        let repo = Repo::with_slip();
        repo.write(".git/hooks/pre-commit", "#!/bin/sh\n");
        repo.write("model", "old");
        for command in ["fix", "install", "train . --out model --hidden 32 --tokens 100"] {
            assert_ne!(repo.shell(&format!("{trap} ulimit -f 1; bothways {command}")).code, 0, "{command}");
        }
        assert_eq!(
            [repo.read("ring.c"), repo.read(".git/hooks/pre-commit"), repo.read("model")],
            [&*slipped(), "#!/bin/sh\n", "old"]
        );
        repo.shell("bothways install && bothways uninstall").exits(0);
        assert_eq!(repo.read(".git/hooks/pre-commit"), "#!/bin/sh\n");
    }
}
