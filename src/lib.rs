//! evenkeel's command line and HTTP service. The work is done by the crates under `crates/`.
//!
//! `docs/architecture.md` explains the layout.

pub mod api;
pub mod cli;
pub mod config;
