//! The roles that models fill, and which model fills each by default.

use evenkeel_engine::inference::Kind;
use evenkeel_language::Language;
use serde::Serialize;
use utoipa::ToSchema;

use super::Preset;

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

    pub(super) fn default_model(self, language: Language, preset: Preset) -> Option<&'static str> {
        use Language::{En, Ru};
        Some(match (self, language, preset) {
            (Self::Toxicity, Ru, Preset::Papers) => "s-nlp/russian_toxicity_classifier",
            (Self::Fluency, Ru, Preset::Papers) => "s-nlp/rubert-base-corruption-detector",
            (Self::MaskedLm, Ru, Preset::Papers) => "ai-forever/ruBert-large",
            (Self::Bleurt, En, Preset::Papers) => "Elron/bleurt-large-512",
            (Self::Toxicity | Self::ToxicWords, En, Preset::Fast) => "built-in/en-toxicity-fast",
            (Self::SecondOpinion, En, Preset::Fast) => "built-in/en-toxicity",

            (Self::Toxicity | Self::ToxicWords, En, _) => "built-in/en-toxicity",
            (Self::Toxicity | Self::ToxicWords, ..) => "built-in/ru-toxicity",
            (Self::Edits, ..) => "built-in/edits",
            (Self::Fluency, ..) => "built-in/fluency",
            (Self::MaskedLm, ..) => "FacebookAI/xlm-roberta-base",
            (Self::Entities, En, _) => "dslim/bert-base-NER",
            (Self::Entities, ..) => "built-in/ru-entities",
            (Self::Embedding, ..) => "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2",
            (Self::Preservation, En, _) => "built-in/en-preservation",
            (Self::Preservation, ..) => "built-in/ru-preservation",
            (Self::Bertscore, ..) => "google-bert/bert-base-multilingual-cased",
            (Self::SecondOpinion | Self::Bleurt | Self::WordVectors | Self::Generator, ..) => return None,
        })
    }
}
