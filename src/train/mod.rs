//! Fitting adapters and heads. `fit` is the one training loop; each other module turns users' tables into its examples.

mod align;
pub mod edits;
pub mod entities;
mod fit;
pub mod fluency;
mod pairs;
pub mod preservation;
pub mod replacements;
pub mod spelling;
pub mod toxicity;

pub use fit::{Defaults, Example, Options, Task, Trained, Validated, fit};
