//! Each module turns users' tables into one of the moderation models.

pub mod edits;
pub mod fluency;
pub mod judge;
pub(crate) mod pairs;
pub mod perspective;
pub mod replacements;
pub mod spelling;
pub mod toxicity;
