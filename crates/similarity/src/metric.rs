//! The metrics' names.

use evenkeel_language::Language;
use evenkeel_models::{Job, Role};
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

#[derive(
    Clone,
    Copy,
    Debug,
    PartialEq,
    Eq,
    PartialOrd,
    Ord,
    Hash,
    Serialize,
    Deserialize,
    ToSchema,
    strum::EnumMessage,
    strum::VariantArray,
    strum::Display,
    strum::EnumString,
)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
#[schema(as = SimilarityMetric)]
pub enum Metric {
    Preservation,
    Entailment,
    Bleu,
    BleuChar,
    Chrf,
    ChrfPp,
    #[strum(serialize = "rouge1")]
    Rouge1,
    #[strum(serialize = "rouge2")]
    Rouge2,
    #[strum(serialize = "rouge3")]
    Rouge3,
    #[serde(rename = "rougeL")]
    #[strum(serialize = "rougeL")]
    RougeL,
    Bertscore,
    Embedding,
    WordVectors,
    Bleurt,
}

impl Metric {
    /// `None` for the word-overlap metrics, which need no model.
    pub fn role(self) -> Option<Role> {
        match self {
            Self::Preservation => Some(Role::Preservation),
            Self::Entailment => Some(Role::Meaning),
            Self::Bertscore => Some(Role::Bertscore),
            Self::Embedding => Some(Role::Embedding),
            Self::WordVectors => Some(Role::WordVectors),
            Self::Bleurt => Some(Role::Bleurt),
            _ => None,
        }
    }

    /// The role that scores it here: `preservation` is the meaning model's unless its own role is filled.
    pub fn role_in(self, job: &Job, language: Language) -> Option<Role> {
        match self.role()? {
            Role::Preservation if !job.has(Role::Preservation, language) => Some(Role::Meaning),
            role => Some(role),
        }
    }

    /// The fixed settings behind a score.
    pub(super) fn method(self) -> &'static str {
        match self {
            Self::Preservation => "cross-encoder",
            Self::Entailment => "the lower of the two directions",
            Self::Bleu => "sacrebleu: case:mixed|eff:yes|tok:13a|smooth:exp",
            Self::BleuChar => "NLTK sentence_bleu over characters, unsmoothed",
            Self::Chrf => "sacrebleu: case:mixed|eff:yes|nc:6|nw:0|space:no",
            Self::ChrfPp => "sacrebleu: case:mixed|eff:yes|nc:6|nw:2|space:no",
            Self::Rouge1 | Self::Rouge2 | Self::Rouge3 | Self::RougeL => "rouge_score F-measure, stemmed, every script",
            Self::Bertscore => "bert_score F1, not rescaled",
            Self::Embedding => "cosine of sentence embeddings",
            Self::WordVectors => "cosine of mean word vectors",
            Self::Bleurt => "regression head",
        }
    }
}
