//! Each module turns users' tables into one of the moderation models.

mod align;
pub mod edits;
pub mod fluency;
mod pairs;
pub mod replacements;
pub mod spelling;
pub mod toxicity;
