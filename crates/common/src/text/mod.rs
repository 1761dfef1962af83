//! Words, sentences, scripts and offsets. Inside evenkeel every offset counts bytes; `CodePoints` converts at the edge.

mod grouping;
mod offsets;
mod script;
mod segment;

pub use grouping::by_group;
pub use offsets::CodePoints;
pub use script::Script;
pub use segment::{fold, is_spaceless, sentences, words};
