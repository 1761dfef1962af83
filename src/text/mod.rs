//! Words, sentences, scripts and offsets. Inside the crate every offset counts bytes; `CodePoints` converts at the edge.

mod grouping;
mod language;
mod offsets;
mod segment;

pub use grouping::by_group;
pub use language::{Language, LanguageChoice, Letters, Script};
pub use offsets::CodePoints;
pub use segment::{fold, sentences, stem, words};
