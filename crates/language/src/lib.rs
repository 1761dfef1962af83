//! Languages: their packs of data, telling them apart, and reading a text through its disguises.
//!
//! A language is a folder under `languages/`. Whatever its pack lacks is off for that language.

pub mod disguise;
pub mod identify;
mod language;
mod pack;
pub mod values;
mod word_classes;

pub use identify::{Identified, LanguageChoice, Letters, identify};
pub use language::{Language, stem};
pub use pack::add_packs;
pub use word_classes::WordClasses;
