//! A community's own line between toxic and clean, fitted to a few hundred labels. It lies beside the model.
//!
//! It changes only the overall score, and only in the languages of those labels.

use std::sync::Arc;

use evenkeel_common::stats::{logit, sigmoid};
use evenkeel_common::{Error, Result};
use evenkeel_engine::inference::Model;
use evenkeel_language::identify;
use indexmap::IndexMap;
use serde::{Deserialize, Serialize};

use super::ngrams::Ngrams;

pub const FILE: &str = "adaptation.json";
pub const NGRAMS_FILE: &str = "adaptation.bin";

/// Of a logistic regression on the logits of the model's labels and of the community's own n-grams.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Weights {
    pub languages: Vec<String>,
    pub bias: f32,
    pub ngrams: f32,
    pub labels: IndexMap<String, f32>,
}

impl Weights {
    pub fn logit(&self, scores: &IndexMap<String, f32>, ngrams: f32) -> f32 {
        let labels = self.labels.iter().filter_map(|(label, weight)| Some(weight * logit(*scores.get(label)?)));
        self.bias + self.ngrams * ngrams + labels.sum::<f32>()
    }
}

pub struct Adaptation {
    weights: Arc<Weights>,
    ngrams: Arc<Ngrams>,
}

impl Adaptation {
    pub fn of(model: &Model) -> Result<Option<Self>> {
        let damaged = |cause: String| Error::Invalid(format!("{FILE} of {}: {cause}; adapt it again", model.name()));
        let parse = |bytes: &[u8]| serde_json::from_slice(bytes).map_err(|cause| damaged(cause.to_string()));
        let Some(weights) = model.attachment(FILE, parse)? else { return Ok(None) };
        let ngrams = model.attachment(NGRAMS_FILE, Ngrams::parse)?;
        Ok(Some(Self { weights, ngrams: ngrams.ok_or_else(|| damaged(format!("{NGRAMS_FILE} is missing")))? }))
    }

    /// `None` for a window in another language.
    pub fn score(&self, window: &str, scores: &IndexMap<String, f32>) -> Option<f32> {
        let language = identify(window).language.code();
        let applies = self.weights.languages.iter().any(|code| code == language);
        applies.then(|| sigmoid(self.weights.logit(scores, self.ngrams.score(window))))
    }
}
