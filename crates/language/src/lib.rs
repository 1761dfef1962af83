//! Languages: telling them apart, their words' forms, and reading a text through its disguises.

pub mod disguise;
mod forms;
mod language;

pub use forms::stem;
pub use language::{Language, LanguageChoice, Letters};
