//! Every test, in one binary. They need a Unix shell, git, curl, a C compiler with sanitizers, util-linux's `script`
//! and Neovim 0.11.

mod action;
mod change;
mod choosing;
mod common;
mod core;
mod fix;
mod grade;
mod guesses;
mod hook;
mod learning;
mod lexer;
mod limits;
mod lsp;
mod manual;
mod model;
mod omissions;
mod output;
mod properties;
mod repair;
mod review;
mod rules;
mod settings;
mod slips;
mod stand_in;
mod transformer;
mod workflow;
