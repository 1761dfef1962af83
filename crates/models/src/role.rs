//! The roles that models fill.

use evenkeel_engine::inference::Kind;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

#[derive(
    Clone,
    Copy,
    Debug,
    PartialEq,
    Eq,
    Hash,
    PartialOrd,
    Ord,
    Serialize,
    Deserialize,
    ToSchema,
    strum::Display,
    strum::EnumString,
    strum::VariantArray,
    strum::IntoStaticStr,
)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum Role {
    Toxicity,
    ToxicWords,
    SecondOpinion,
    Edits,
    Fluency,
    MaskedLm,
    Entities,
    Embedding,
    Meaning,
    Grader,
    Preservation,
    Bertscore,
    Bleurt,
    WordVectors,
    Generator,
}

impl Role {
    pub fn kind(self) -> Kind {
        match self {
            Self::Generator => Kind::Generator,
            Self::WordVectors => Kind::WordVectors,
            _ => Kind::Encoder,
        }
    }
}
