//! Fitting adapters and heads. `fit` is the one training loop; each other module turns users' tables into its examples.

pub mod entities;
mod fit;
pub mod fluency;
pub mod preservation;
pub mod replacements;
pub mod spelling;
pub mod toxicity;

pub use fit::{Defaults, Example, Options, Task, Trained, Validated, fit};
