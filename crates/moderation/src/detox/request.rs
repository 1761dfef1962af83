//! What a caller chooses about rewriting.

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::toxicity::Criteria;

/// Of the rewrites from this confidence up, about nine in ten are right. docs/quality.md has the curve.
pub const MIN_CONFIDENCE: f32 = 0.8;

/// How a toxic text is rewritten.
#[derive(
    Clone,
    Copy,
    Debug,
    Default,
    PartialEq,
    Eq,
    Hash,
    Serialize,
    Deserialize,
    ToSchema,
    strum::EnumMessage,
    strum::VariantArray,
    strum::Display,
)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
#[schema(as = DetoxMethod)]
pub enum Method {
    /// The best of several whole rewrites
    #[default]
    Auto,
    /// Stars in place of toxic words
    Mask,
    /// A masked language model's word in place of each toxic word
    Mlm,
    /// Toxic words removed
    Delete,
    /// No change
    Duplicate,
    /// The output of the configured generator
    Generate,
}

/// What happens to a toxic text when there is no rewrite, or no time for one.
#[derive(
    Clone,
    Copy,
    Debug,
    Default,
    PartialEq,
    Eq,
    Deserialize,
    ToSchema,
    strum::EnumMessage,
    strum::VariantArray,
    strum::Display,
)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
#[schema(as = DetoxFallback)]
pub enum Fallback {
    Block,
    #[default]
    Mask,
}

pub struct Request {
    pub criteria: Criteria,
    pub method: Method,
    pub fallback: Fallback,
    /// A rewrite that the judge is less sure of is not shown.
    pub min_confidence: f32,
    /// Whether to list the candidates that were weighed.
    pub explain: bool,
    /// A text of more bytes is blocked unread.
    pub longest_text: usize,
}
