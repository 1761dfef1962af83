//! How much of a text's content a rewrite keeps.
//!
//! `Similarity::score` runs the metrics: those of `overlap` count shared words, and `meaning`, `vectors`, `bertscore`
//! and `cross_encoder` ask models. `entities` finds what was lost, and `validation` compares metrics with people.

mod alignment;
mod batches;
pub mod bertscore;
pub mod blend;
pub mod columns;
pub mod cross_encoder;
pub mod entities;
pub mod meaning;
mod metric;
pub mod overlap;
mod pair_table;
mod report;
mod score;
mod summary;
pub mod systems;
pub mod train;
pub mod validation;
pub mod vectors;

pub use meaning::{Head, Judgement, Meaning, Verdict};
pub use metric::Metric;
pub use pair_table::PairTable;
pub use report::PairReport;
pub use score::{Options, Pair, Scored, Similarity};
pub use summary::Summary;

/// The flags of the same names explain each field.
#[derive(Clone, Debug, Default)]
pub struct Settings {
    pub bertscore_layer: Option<usize>,
}
