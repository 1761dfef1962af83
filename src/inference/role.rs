//! The roles that models fill.

use serde::Serialize;
use utoipa::ToSchema;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, ToSchema)]
#[derive(strum::Display, strum::EnumString, strum::VariantArray, strum::IntoStaticStr)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum Role {
    Toxicity,
    ToxicWords,
    Fluency,
    MaskedLm,
    Entities,
    Embedding,
    Preservation,
    Bertscore,
    Bleurt,
    WordVectors,
    Generator,
}
