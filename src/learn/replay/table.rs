//! A replay for the terminal.

use super::figures::{Figures, Recall, percent};
use super::{Mark, Replay};
use crate::finding::Level;
use crate::report::{plural, printable};

pub const HEADINGS: [&str; 6] = ["", "cases", "caught", "blocked", "BiLSTM alone", "exact patch"];

pub fn rows(figures: &Figures) -> Vec<[String; 6]> {
    let row = |name: String, recall: &Recall| {
        let [caught, blocked, by_bilstm] =
            [recall.caught, recall.blocked, recall.by_bilstm].map(|part| percent(part, recall.total));
        (recall.total > 0)
            .then(|| [name, recall.total.to_string(), caught, blocked, by_bilstm, percent(recall.exact, recall.caught)])
    };
    let none = Default::default();
    let groups = [
        ("real slips", &figures.slips, &figures.slips_by_kind),
        ("real omissions", &figures.omissions, &none),
        ("planted slips", &figures.planted, &figures.planted_by_kind),
    ];
    let mut rows = Vec::new();
    for (name, all, by_kind) in groups {
        rows.extend(row(name.into(), all));
        rows.extend(by_kind.iter().filter_map(|(kind, recall)| row(format!("  {}", printable(kind)), recall)));
    }
    rows
}

pub fn headline(figures: &Figures) -> String {
    let Figures { commits, alarmed, blocked, slips, omissions, .. } = figures;
    format!(
        "Of {}, it would have stopped {blocked} ({}) and alarmed {alarmed} ({}). Of {} that were fixed later, it would have caught {}.",
        plural(*commits, "ordinary commit"),
        percent(*blocked, *commits),
        percent(*alarmed, *commits),
        plural(slips.total + omissions.total, "small bug"),
        slips.caught + omissions.caught,
    )
}

pub fn render(replay: &Replay, figures: &Figures) -> String {
    let line = |commit: &str, mark: &Mark| {
        format!("  {commit:.12} {}\n", printable(format!("{}:{}: {}", mark.path, mark.line, mark.message)))
    };
    let stopped = replay.commits.iter().flat_map(|commit| {
        commit.marks.iter().filter(|mark| mark.level == Some(Level::Block)).map(|mark| line(&commit.commit, mark))
    });
    let caught = replay
        .bugs
        .iter()
        .filter(|bug| !bug.is_planted && bug.caught().is_some())
        .filter_map(|bug| Some(line(&bug.commit, bug.mark.as_ref()?)));
    let mut text = String::new();
    for (title, list) in
        [("Stopped", stopped.collect::<String>()), ("Caught, with the commit that fixed it", caught.collect())]
    {
        if !list.is_empty() {
            text += &format!("{title}:\n{list}\n");
        }
    }
    for [name, total, caught, blocked, by_bilstm, exact] in
        [HEADINGS.map(String::from)].into_iter().chain(rows(figures))
    {
        text += &format!("{name:20} {total:>6} {caught:>7} {blocked:>8} {by_bilstm:>13} {exact:>12}\n");
    }
    format!("{text}\n{}\n", headline(figures))
}
