//! Checkpoints, tokenizers, the encoder and its heads.

pub mod builtin;
mod word_vectors;

pub use word_vectors::WordVectors;
