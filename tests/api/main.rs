//! The HTTP API, tested as a client sees it. One binary holds all of these tests, since linking is slow.
#![allow(dead_code, unused_imports)]

mod app;
#[path = "../support/mod.rs"]
mod support;

mod detox;
mod recsys;
mod similarity;
mod toxicity;

use app::{Reply, TestApp};
