//! Metrics whose model reads both texts at once: `preservation` and BLEURT.

use evenkeel_common::Result;
use evenkeel_engine::inference::Model;
use evenkeel_language::Language;
use evenkeel_models::{Job, Role};
use itertools::Itertools;

use super::batches::TEXT_BYTES_AT_ONCE;
use super::blend::Blend;
use super::meaning::{Compared, Head, Meaning};
use super::{alignment, batches};

/// How much of each source its rewrite keeps, from 0 to 1, by the model in the `preservation` role.
/// Equal texts score 1, and an empty text against another 0.
pub fn preservation(job: &Job, pairs: &[(&str, &str)], language: Language) -> Result<Vec<f64>> {
    grade(job, job.model(Role::Preservation, language)?, pairs, language)
}

/// The same, by this model.
pub(crate) fn grade(job: &Job, model: Model, pairs: &[(&str, &str)], language: Language) -> Result<Vec<f64>> {
    if model.labels().contains(&Head::Kept.to_string()) {
        return Ok(Meaning::of(job, model, language)?
            .compare(pairs, language)?
            .iter()
            .map(Compared::preservation)
            .collect());
    }
    let blend = Blend::of(&model)?;
    by_windows(job, &model, pairs, Some(1.0), |pairs| match &blend {
        Some(blend) => Ok(Blend::signals(job, &model, pairs, language, blend.uses_embedding())?
            .iter()
            .map(|signals| blend.score(signals))
            .collect()),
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
    by_windows(job, &model, pairs, None, |pairs| {
        Ok(model.classify_pairs(pairs)?.iter().map(|logits| logits[0].into()).collect())
    })
}

/// The mean by length over aligned windows, where one that has no partner scores 0.
fn by_windows(
    job: &Job,
    model: &Model,
    pairs: &[(&str, &str)],
    if_equal: Option<f64>,
    score: impl Fn(&[(&str, &str)]) -> Result<Vec<f64>>,
) -> Result<Vec<f64>> {
    let known = |a: &str, b: &str| if_equal.filter(|_| a == b).or((a.is_empty() || b.is_empty()).then_some(0.0));
    let mut means = Vec::with_capacity(pairs.len());
    for pairs in batches::by_bytes(pairs, TEXT_BYTES_AT_ONCE) {
        let aligned: Vec<_> =
            pairs.iter().map(|(a, b)| alignment::align(job, model, a.trim(), b.trim())).try_collect()?;
        let windows = aligned.iter().map(|windows| windows.iter().map(|(a, b)| (a.trim(), b.trim())));
        let mut scores =
            score(&windows.clone().flatten().filter(|(a, b)| known(a, b).is_none()).collect_vec())?.into_iter();
        means.extend(windows.map(|windows| {
            let (mut sum, mut lengths) = (0.0, 0.0);
            let alone = windows.len() == 1;
            for (a, b) in windows {
                let length = if alone { 1.0 } else { (a.chars().count() + b.chars().count()) as f64 };
                sum += length * known(a, b).or_else(|| scores.next()).unwrap_or_default();
                lengths += length;
            }
            sum / lengths
        }));
    }
    Ok(means)
}
