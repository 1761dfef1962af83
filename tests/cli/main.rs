//! The commands, tested as a user runs them. One binary holds all of these tests, since linking is slow.

mod run;
#[path = "../support/mod.rs"]
mod support;

mod detox;
mod languages;
mod meaning;
mod measure;
mod recsys;
mod settings;
mod similarity;
mod systems;
mod toxicity;

use run::{Run, evenkeel};
