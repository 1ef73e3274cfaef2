//! `repair --verify`

use super::LEAKY;
use crate::common::{RING, Repo, SLIP_LINE, slipped};

const NAMES: [&str; 3] = ["a.c", "b.c", "c.c"];

fn with_three_leaks() -> Repo {
    let repo = Repo::plain();
    NAMES.iter().for_each(|name| repo.write(name, LEAKY));
    repo.write("report", NAMES.map(|name| format!("{name}:13:9: error: Memory leak: copy [memleak]\n")).concat());
    repo
}

fn changed(repo: &Repo) -> Vec<&'static str> {
    NAMES.into_iter().filter(|name| repo.read(name) != LEAKY).collect()
}

#[test]
fn only_the_patches_with_which_the_command_passes_are_kept() {
    let is_patched = |name: &str| format!("test $(grep -c free {name}) = 2");
    for (command, kept) in [
        ("true".to_owned(), &NAMES[..]),
        (format!("! {}", is_patched("b.c")), &["a.c", "c.c"]),
        (format!("{} && ! {}", is_patched("c.c"), is_patched("b.c")), &["a.c", "c.c"]),
        (format!("{} && {} && ! {}", is_patched("b.c"), is_patched("c.c"), is_patched("a.c")), &["b.c", "c.c"]),
    ] {
        let repo = with_three_leaks();
        let shown = repo.run(&format!("repair --sarif report --verify '{command}'")).exits(0).out;
        assert!(shown.contains(&format!("3 warnings read, {} mended", kept.len())) && changed(&repo).is_empty());
        repo.run(&format!("repair --sarif report --apply --verify '{command}'")).exits(0);
        assert_eq!(changed(&repo), kept, "{command}");
    }
}

#[test]
fn a_command_that_always_fails_or_is_missing_changes_nothing() {
    let repo = with_three_leaks();
    let ran = repo.run("repair --sarif report --apply --verify 'echo no rule to make; false'").exits(0);
    assert!(ran.out.contains("0 mended, 3 left") && ran.err.contains("no rule to make"), "{ran:?}");
    repo.run("repair --sarif report --apply --verify ./missing").refuses("cannot run the command");
    assert!(changed(&repo).is_empty());
}

#[test]
fn files_are_put_back_when_the_run_is_killed() {
    let repo = with_three_leaks();
    assert_ne!(repo.run("repair --sarif report --apply --verify 'cp a.c tried; kill -9 $PPID'").code, 0);
    assert_ne!(repo.read("tried"), LEAKY);
    for _ in (0..1000).take_while(|_| !changed(&repo).is_empty()) {
        std::thread::sleep(std::time::Duration::from_millis(20));
    }
    assert!(changed(&repo).is_empty());
}

#[test]
fn a_file_that_is_saved_meanwhile_is_not_overwritten() {
    let repo = with_three_leaks();
    let ran = repo.shell("TMPDIR=$HOME bothways repair --sarif report --verify 'echo saved >b.c'").exits(2);
    assert_eq!((changed(&repo), &*repo.read("b.c")), (vec!["b.c"], "saved\n"));
    assert_eq!(repo.read(ran.err.split_whitespace().last().unwrap()), LEAKY);
}

#[test]
fn a_failing_test_picks_the_patch_for_a_line() {
    let repo = Repo::plain();
    repo.write("ring.c", slipped());
    let second = super::patched(&slipped(), &super::patches(&repo, &format!("ring.c:{SLIP_LINE} --top 2"))[1]);
    assert_ne!(second, RING);
    repo.write("wanted", &second);
    repo.run(&format!("repair ring.c:{SLIP_LINE} --apply --verify 'cmp ring.c wanted'")).exits(0);
    assert_eq!(repo.read("ring.c"), second);
}
