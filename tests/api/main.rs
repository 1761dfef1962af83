//! The HTTP API, tested as a client sees it. One binary holds all of these tests, since linking is slow.

mod app;
mod raw;
#[path = "../support/mod.rs"]
mod support;

mod access;
mod compat;
mod detox;
mod judge;
mod limits;
mod meaning;
mod measure;
mod operations;
mod policies;
mod recsys;
mod reload;
mod replicas;
mod resilience;
mod similarity;
mod toxicity;

use app::{Reply, TestApp, until};
