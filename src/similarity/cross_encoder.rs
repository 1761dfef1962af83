//! Metrics whose model reads both texts at once: `preservation` and BLEURT.

use std::sync::Arc;

use itertools::Itertools;
use serde::{Deserialize, Serialize};

use super::overlap::ChrfCounts;
use super::{alignment, vectors};
use crate::inference::{Job, Model, Role};
use crate::text::Language;
use crate::{Error, Result};

/// How much of each source its rewrite keeps, from 0 to 1. Equal texts score 1, and an empty text against another 0.
pub fn preservation(job: &Job, pairs: &[(&str, &str)], language: Language) -> Result<Vec<f64>> {
    let model = job.model(Role::Preservation, language)?;
    let blend = Blend::of(&model)?;
    by_windows(&model, pairs, Some(1.0), |pairs| match &blend {
        Some(blend) => Ok(Blend::signals(job, pairs, language)?.iter().map(|signals| blend.score(signals)).collect()),
        None => {
            // An entailment or paraphrase classifier can fill the role too.
            let agrees = model.labels().iter().position(|label| label.eq_ignore_ascii_case("entailment"));
            let score = |logits: &Vec<f32>| model.probabilities(logits)[agrees.unwrap_or(logits.len() - 1)].into();
            Ok(model.classify_pairs(pairs)?.iter().map(score).collect())
        }
    })
}

/// Each pair is a reference and a rewrite.
pub fn bleurt(job: &Job, pairs: &[(&str, &str)], language: Language) -> Result<Vec<f64>> {
    let model = job.model(Role::Bleurt, language)?;
    by_windows(&model, pairs, None, |pairs| {
        Ok(model.classify_pairs(pairs)?.iter().map(|logits| logits[0].into()).collect())
    })
}

/// The mean by length over aligned windows, where one that has no partner scores 0.
fn by_windows(
    model: &Model,
    pairs: &[(&str, &str)],
    if_equal: Option<f64>,
    score: impl FnOnce(&[(&str, &str)]) -> Result<Vec<f64>>,
) -> Result<Vec<f64>> {
    let aligned: Vec<_> = pairs.iter().map(|(a, b)| alignment::align(model, a.trim(), b.trim())).try_collect()?;
    let known = |a: &str, b: &str| if_equal.filter(|_| a == b).or((a.is_empty() || b.is_empty()).then_some(0.0));
    let windows = aligned.iter().map(|windows| windows.iter().map(|(a, b)| (a.trim(), b.trim())));
    let mut scores =
        score(&windows.clone().flatten().filter(|(a, b)| known(a, b).is_none()).collect_vec())?.into_iter();
    let means = windows.map(|windows| {
        let (mut sum, mut lengths) = (0.0, 0.0);
        let alone = windows.len() == 1;
        for (a, b) in windows {
            let length = if alone { 1.0 } else { (a.chars().count() + b.chars().count()) as f64 };
            sum += length * known(a, b).or_else(|| scores.next()).unwrap_or_default();
            lengths += length;
        }
        sum / lengths
    });
    Ok(means.collect())
}

/// A logistic regression over the cross-encoder's logit and two other signals, which lies beside an adapter.
///
/// A cross-encoder that starts from an embedding model notices a dropped name long before it has learned again what
/// its base knew of paraphrases. The model in the `embedding` role still knows.
#[derive(Debug, Serialize, Deserialize)]
pub struct Blend {
    /// One for each of `signals`.
    pub weights: Signals,
}

pub type Signals = [f64; 4];

impl Blend {
    pub const FILE: &str = "blend.json";

    pub(super) fn of(model: &Model) -> Result<Option<Arc<Self>>> {
        model.attachment(Self::FILE, |bytes| {
            serde_json::from_slice(bytes)
                .map_err(|cause| Error::Invalid(format!("{}: {cause}; train the adapter again", Self::FILE)))
        })
    }

    /// A constant, the logit, the cosine and chrF.
    pub fn signals(job: &Job, pairs: &[(&str, &str)], language: Language) -> Result<Vec<Signals>> {
        let logits = job.model(Role::Preservation, language)?.classify_pairs(pairs)?;
        let rows = itertools::izip!(pairs, logits, vectors::embedding(job, pairs, language)?);
        let chrf = |(source, rewrite): &(&str, &str)| {
            ChrfCounts::new(&rewrite.to_lowercase(), &[&source.to_lowercase()]).score()
        };
        Ok(rows.map(|(pair, logits, cosine)| [1.0, logits[0].into(), cosine, chrf(pair)]).collect())
    }

    pub fn score(&self, signals: &Signals) -> f64 {
        statrs::function::logistic::logistic(
            self.weights.iter().zip(signals).map(|(weight, signal)| weight * signal).sum(),
        )
    }
}
