//! Popularity bias in the logs of conversational recommenders, and training data that reduces it.
//!
//! `input` reads files into a [`Catalog`] and [`Chunk`]s, `analysis` scores them, and `augment` writes dialogues.

pub mod analysis;
pub mod augment;
mod catalog;
mod chunk;
pub mod export;
pub mod input;
mod segments;
pub mod store;
pub mod time;
pub mod workers;

pub use catalog::{Catalog, Item, Ties};
pub use chunk::{Chunk, ChunkBuilder, Details, Turn, UNNAMED_TARGET};
