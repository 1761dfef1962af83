//! The four recommenders of Wang et al. 2023, without their text generators. Each scores every item from a dialogue.

mod context;
mod entities;
mod graph;
mod kbrd;
mod kgsf;
mod layers;
mod links;
mod model;
mod prediction;
mod redial;
mod tgredial;
mod transformer;
mod vocabulary;
mod weights;

pub use self::context::Graphs;
pub(super) use self::context::{Context, Example, Reader};
use self::entities::EntityGraph;
pub use self::graph::Graph;
pub(super) use self::model::{Goal, Model};
use self::prediction::Prediction;

#[derive(Clone, Copy, Debug, PartialEq, strum::Display, strum::EnumMessage, strum::VariantArray)]
#[strum(serialize_all = "lowercase")]
pub enum Recommender {
    /// An autoencoder of the items mentioned
    Redial,
    /// Attention over the mentioned entities of a knowledge graph
    Kbrd,
    /// KBRD, and attention over the dialogue's words
    Kgsf,
    /// Transformers over the dialogue's words and its sequence of items
    Tgredial,
}

impl Recommender {
    pub fn uses_graph(self) -> bool {
        matches!(self, Self::Kbrd | Self::Kgsf)
    }

    pub fn uses_word_graph(self) -> bool {
        self == Self::Kgsf
    }

    fn reads_words(self) -> bool {
        matches!(self, Self::Kgsf | Self::Tgredial)
    }
}

/// What a model has vectors for.
#[cfg_attr(test, derive(serde::Deserialize))]
pub struct Domain {
    items: usize,
    graph: EntityGraph,
    words: usize,
    word_pairs: Vec<[usize; 2]>,
}

trait Network {
    fn forward(&self, contexts: &[&Context]) -> candle_core::Result<Output>;
}

struct Output {
    items: Prediction,
    /// KGSF's second task: the mentioned entities, from the words alone.
    mentions: Option<Prediction>,
}

#[cfg(test)]
mod tests;
