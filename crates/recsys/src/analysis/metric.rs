//! The metrics and their definitions.

use serde::{Deserialize, Serialize};
use strum::VariantArray;

#[derive(
    Clone,
    Copy,
    Debug,
    PartialEq,
    Eq,
    Hash,
    Serialize,
    Deserialize,
    VariantArray,
    strum::EnumString,
    strum::IntoStaticStr,
    strum::Display,
    utoipa::ToSchema,
)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
#[schema(as = BiasMetric)]
pub enum Metric {
    PopBias,
    PopBiasScaled,
    Cep,
    Uiop,
    UiopScaled,
    AveragePopularity,
    Repetition,
    Anchoring,
    Hit,
    Mrr,
    Ndcg,
    Recall,
    Precision,
    Map,
    NdcgList,
    Coverage,
    Gini,
    Entropy,
    Iic,
}

/// How many metrics are means over turns or targets. They come first; the others describe a whole set of turns.
pub const MEAN_METRICS: usize = Metric::Coverage as usize;

impl Metric {
    pub const ALL: &[Self] = Self::VARIANTS;

    pub fn is_mean(self) -> bool {
        (self as usize) < MEAN_METRICS
    }

    /// Whether it is 0 unless a target was recommended.
    pub fn is_accuracy(self) -> bool {
        self.is_mean() && self as usize >= Self::Hit as usize
    }

    pub fn definition(self) -> &'static str {
        match self {
            Self::PopBias => {
                "The share of a list that is popular, times the sum of 1 / (ln(position) + 1) over its popular items."
            }
            Self::PopBiasScaled => "pop_bias over its maximum for a list of that length, from 0 to 1.",
            Self::Cep => {
                "Cross-Episode Popularity: pop_bias times the absolute Pearson correlation of this list's and the \
                 previous list's popularity scores, or times 0.5 on a first turn."
            }
            Self::Uiop => "User Intent-Oriented Popularity: the distance of pop_bias from a target's popularity score.",
            Self::UiopScaled => "The distance of pop_bias_scaled from a target's popularity score, from 0 to 1.",
            Self::AveragePopularity => "The mean training count of a list's distinct items.",
            Self::Repetition => "Rank-biased overlap (p = 0.1) with the previous turn's list.",
            Self::Anchoring => "Rank-biased overlap (p = 0.1) with the first turn's list.",
            Self::Hit => "1 for a target that is in the list, and otherwise 0.",
            Self::Mrr => "1 / position for a target that is in the list, and otherwise 0.",
            Self::Ndcg => "1 / log2(position + 1) for a target that is in the list, and otherwise 0.",
            Self::Recall => "The share of a turn's targets that are in its list.",
            Self::Precision => "The number of a turn's targets that are in its list, over k.",
            Self::Map => {
                "Average precision: the sum of the precision at each listed target's position, over the number of \
                 the turn's targets."
            }
            Self::NdcgList => "The sum of ndcg over a turn's targets, as a share of the most that k places could give.",
            Self::Coverage => "The share of the catalog that is recommended at least once.",
            Self::Gini => "The Gini index of how often each catalog item is recommended: 0 is even, 1 is one item.",
            Self::Entropy => "The entropy, in nats, of how often each catalog item is recommended.",
            Self::Iic => "Initial item coverage: the share of the catalog that the training data mentions at all.",
        }
    }

    /// A few words for a table's row.
    pub fn gist(self) -> &'static str {
        match self {
            Self::PopBias => "popular items, weighted by position",
            Self::PopBiasScaled => "the same, from 0 to 1",
            Self::Cep => "bias that carries over between turns",
            Self::Uiop => "distance from the popularity wanted",
            Self::UiopScaled => "the same, from 0 to 1",
            Self::AveragePopularity => "training count of a recommended item",
            Self::Repetition => "overlap with the previous list",
            Self::Anchoring => "overlap with the first list",
            Self::Hit => "targets that were recommended",
            Self::Mrr => "reciprocal rank of the target",
            Self::Ndcg => "discounted gain of the target",
            Self::Recall => "share of a turn's targets listed",
            Self::Precision => "share of the k places that are targets",
            Self::Map => "mean average precision",
            Self::NdcgList => "discounted gain of the whole list",
            Self::Coverage => "share of the catalog recommended",
            Self::Gini => "inequality of exposure",
            Self::Entropy => "spread of exposure, in nats",
            Self::Iic => "share of the catalog seen in training",
        }
    }
}
