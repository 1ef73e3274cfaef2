//! The manual against the product.

use crate::common::{RING, ROOT, Repo};

const README: &str = include_str!("../../README.md");
const CONFIGURATION: &str = include_str!("../../docs/configuration.md");

fn blocks<'a>(page: &'a str, language: &'a str) -> impl Iterator<Item = &'a str> {
    page.split("```").skip(1).step_by(2).filter_map(move |block| block.strip_prefix(language))
}

fn with_example() -> Repo {
    let repo = Repo::with(RING);
    repo.shell(&format!("mkdir docs && cp -r {ROOT}/docs/examples docs/")).exits(0);
    repo
}

#[test]
fn the_readmes_commands_run() {
    let repo = with_example();
    // Cargo has built the binary and is running the tests, which is what its own two commands do.
    let commands = blocks(README, "sh")
        .flat_map(str::lines)
        .flat_map(|line| line.split(" && "))
        .filter(|command| command.starts_with("bothways"));
    let commands: Vec<_> = commands.collect();
    assert_eq!(commands.len(), 4);
    for command in commands {
        repo.shell(command).exits(0);
    }
}

#[test]
fn the_readmes_picture_is_real_output() {
    let picture = include_str!("../../docs/finding.svg");
    let text: String = picture
        .split_once("</style>")
        .unwrap()
        .1
        .split('<')
        .map(|part| part.split_once('>').map_or("", |(_, text)| text))
        .collect();
    let shown = with_example().run("check --all docs/examples/slip.c").out;
    assert_eq!(
        text.replace("&gt;", ">").split_whitespace().collect::<Vec<_>>(),
        shown.split_whitespace().collect::<Vec<_>>()
    );
}

#[test]
fn the_example_config_is_valid_and_every_kind_is_listed() {
    let repo = Repo::with(RING);
    repo.write(".bothways.yml", blocks(CONFIGURATION, "yaml").next().unwrap());
    repo.run("check").exits(0);
    for kind in bothways::detect::kind_names() {
        assert!(CONFIGURATION.contains(&format!("| `{kind}` |")), "{kind}");
    }
}
