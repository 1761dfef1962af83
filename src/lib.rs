//! Detoxification, content similarity and recommender bias analysis for conversational products.
//!
//! `docs/architecture.md` explains the modules and the direction of their imports.

#![deny(unsafe_code)]

pub mod api;
pub mod cli;
pub mod config;
pub mod detox;
mod error;
pub mod inference;
#[allow(unsafe_code)]
pub mod kernels;
pub mod model;
pub mod progress;
pub mod recsys;
pub mod similarity;
pub mod stats;
pub mod store;
pub mod table;
pub mod text;
pub mod toxicity;
pub mod train;

pub use error::{Error, Result};
