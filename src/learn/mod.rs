//! Everything that learns from history or measures against it. Nothing that a commit runs depends on this.

mod boost;
pub mod cases;
pub mod checkpoint;
pub mod corpus;
pub mod descent;
pub mod examples;
pub mod exercise;
pub mod fixes;
mod logistic;
pub mod mine;
mod optimizer;
pub mod paper;
mod plant;
pub mod projects;
pub mod rank;
pub mod repairs;
pub mod replay;
pub mod templates;
pub mod train;

use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};

/// A bar on standard error, if that is a terminal.
pub fn progress(what: &'static str, total: usize) -> ProgressBar {
    let style =
        ProgressStyle::with_template("{msg} {wide_bar} {human_pos}/{human_len}, {eta} left").expect("a valid template");
    ProgressBar::new(total as u64).with_style(style).with_message(what).with_finish(ProgressFinish::AndClear)
}
