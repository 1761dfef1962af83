//! The HTTP API, tested as a client sees it. One binary holds all of these tests, since linking is slow.

mod app;
mod raw;
#[path = "../support/mod.rs"]
mod support;

mod access;
mod detox;
mod judge;
mod limits;
mod meaning;
mod measure;
mod openai;
mod operations;
mod perspective;
mod policies;
mod recsys;
mod reload;
mod replicas;
mod resilience;
mod similarity;
mod toxicity;

use app::{Reply, TestApp, until};
