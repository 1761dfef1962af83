//! A logistic regression over a cross-encoder's logit and a few other signals, which lies beside an adapter.

use std::sync::Arc;

use evenkeel_common::{Error, Result};
use evenkeel_engine::inference::Model;
use evenkeel_language::Language;
use evenkeel_models::Job;
use serde::{Deserialize, Serialize};

use super::overlap::ChrfCounts;
use super::{entities, vectors};

/// A constant, the logit, the `embedding` score, chrF, the overlap of dates and amounts, and whether a capitalized
/// word is gone.
pub type Signals = [f64; 6];
const EMBEDDING: usize = 2;

#[derive(Debug, Serialize, Deserialize)]
pub struct Blend {
    pub weights: Signals,
}

impl Blend {
    pub const FILE: &str = "blend.json";

    pub(super) fn of(model: &Model) -> Result<Option<Arc<Self>>> {
        model.attachment(Self::FILE, |bytes| {
            serde_json::from_slice(bytes)
                .map_err(|cause| Error::Invalid(format!("{}: {cause}; train the adapter again", Self::FILE)))
        })
    }

    /// A cross-encoder that starts from an embedding model notices a dropped clause long before it has learned again
    /// what its base knew of paraphrases. One that was a cross-encoder already is spared the second model.
    pub(super) fn uses_embedding(&self) -> bool {
        self.weights[EMBEDDING] != 0.0
    }

    pub fn signals(
        job: &Job,
        model: &Model,
        pairs: &[(&str, &str)],
        language: Language,
        with_embedding: bool,
    ) -> Result<Vec<Signals>> {
        let logits = model.classify_pairs(pairs)?;
        let cosines = if with_embedding { vectors::embedding(job, pairs, language)? } else { vec![0.0; pairs.len()] };
        job.map(itertools::izip!(pairs, logits, cosines), |(&(source, rewrite), logits, cosine)| {
            let chrf = ChrfCounts::new(&rewrite.to_lowercase(), [&*source.to_lowercase()]).score();
            let overlap = entities::compare_by_rules(source, rewrite, language).overlap;
            let capitalized_gone = !entities::missing_capitalized(source, rewrite).is_empty();
            [1.0, logits[0].into(), cosine, chrf, overlap, capitalized_gone.into()]
        })
    }

    pub fn score(&self, signals: &Signals) -> f64 {
        statrs::function::logistic::logistic(
            self.weights.iter().zip(signals).map(|(weight, signal)| weight * signal).sum(),
        )
    }
}
