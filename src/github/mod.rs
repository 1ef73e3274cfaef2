//! Reviewing a pull request on GitHub.

mod client;
mod comment;
mod event;
mod markdown;
mod notes;
mod post;
mod range;
mod repairs;
mod summary;

pub use client::Client;
pub use event::{Environment, Event, Pull};
pub use notes::Notes;
pub use post::{Posted, draft, post};
pub use range::{Reviewed, review};
pub use summary::summary;
