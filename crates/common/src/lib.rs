//! What all of evenkeel's crates share: the error type, tables, statistics, reports, Adam, and cutting text by Unicode's rules.

pub mod adam;
mod check;
mod error;
#[cfg(feature = "html")]
pub mod html;
pub mod progress;
pub mod significance;
pub mod stats;
pub mod table;
pub mod text;

pub use check::{Check, NO_DEADLINE};
pub use error::{Error, Result};
