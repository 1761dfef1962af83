//! Popularity bias in the logs of conversational recommenders, and ways to reduce it.
//!
//! `input` reads files into a [`Catalog`] and [`Chunk`]s, `analysis` scores them, `rerank` reorders live lists, and
//! `augment` writes dialogues.

pub mod analysis;
pub mod augment;
mod catalog;
mod catalog_versions;
mod chunk;
pub mod export;
pub mod input;
pub mod rerank;
mod segments;
pub mod store;
pub mod time;
mod titles;
pub mod workers;

pub use catalog::{Catalog, Item, Ties};
pub use catalog_versions::CatalogVersions;
pub use chunk::{Chunk, ChunkBuilder, Details, Turn, UNNAMED_TARGET};
