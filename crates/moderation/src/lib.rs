//! Chat moderation: scoring messages under a policy, rewriting the toxic ones, and training the models for both.

pub mod detox;
pub mod measure;
pub mod toxicity;
pub mod train;
