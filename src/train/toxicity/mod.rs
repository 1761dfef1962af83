//! `evenkeel train toxicity`.

pub mod align;
