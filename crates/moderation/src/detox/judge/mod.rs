//! The chance that a reader finds a rewrite inoffensive, grammatical and true to its original.
//!
//! The meaning model reads both texts and has a head for each of the three. A logistic regression, which
//! `evenkeel train judge` fits to verdicts on real rewrites, weighs those with what the other models say.

mod parts;
pub mod signals;

use std::collections::BTreeMap;

use evenkeel_common::stats::sigmoid;
use evenkeel_common::text::by_group;
use evenkeel_common::{Error, Result};
use evenkeel_language::Language;
use evenkeel_models::{Job, Role};
use itertools::Itertools;
use serde::{Deserialize, Serialize};
use signals::{Signal, Signals};
use utoipa::ToSchema;

use super::tagger::Tagger;

/// Lies beside the meaning model.
pub const FILE: &str = "judge.json";

const HEADS: [Signal; 3] = [Signal::Inoffensive, Signal::Grammatical, Signal::True];

#[derive(Clone, Copy)]
pub struct Rewrite<'a> {
    pub source: &'a str,
    pub text: &'a str,
    pub language: Language,
    /// The score of `text`.
    pub toxicity: f32,
}

#[derive(Clone, Copy, Debug, Serialize, ToSchema)]
#[schema(as = DetoxJudgement)]
pub struct Judgement {
    /// The calibrated chance that the rewrite is at once inoffensive, grammatical and true to the original.
    pub confidence: f32,
    /// The meaning model's own chance of each of the three.
    pub inoffensive: f32,
    pub grammatical: f32,
    #[serde(rename = "true")]
    pub truthful: f32,
}

/// A weight for each signal that it uses.
pub type Weights = BTreeMap<Signal, f32>;

#[derive(Debug, Default, Serialize, Deserialize)]
pub struct Calibration {
    /// Uses only the signals that every language has.
    pub general: Weights,
    pub by_language: BTreeMap<String, Weights>,
}

impl Calibration {
    /// A language's own weights hold only while all the models that they were fitted with are there.
    fn weights(&self, job: &Job, language: Language) -> &Weights {
        let own = self.by_language.get(language.code());
        own.filter(|own| own.keys().all(|signal| signal.is_available(job, language))).unwrap_or(&self.general)
    }
}

/// All three can be no likelier than any one, however usual the edit looks to the other models.
pub fn confidence(weights: &Weights, signals: &Signals) -> f32 {
    let weighed = weights.iter().map(|(signal, weight)| weight * signals[signal]).sum();
    sigmoid(HEADS.iter().map(|head| signals[head]).fold(weighed, f32::min))
}

/// `None` for a language whose meaning model is missing or has no heads for rewrites.
pub fn judge(job: &Job, rewrites: &[Rewrite], tagger: &mut Tagger) -> Result<Vec<Option<Judgement>>> {
    let languages = rewrites.iter().map(|rewrite| rewrite.language).collect_vec();
    by_group(&languages, rewrites, |language, rewrites| {
        if !signals::has_judge(job, language)? {
            return Ok(vec![None; rewrites.len()]);
        }
        let parts = job.map(rewrites, |rewrite| parts::changed(rewrite.source, rewrite.text))?;
        let each = rewrites
            .iter()
            .zip(&parts)
            .flat_map(|(&rewrite, parts)| parts.iter().map(move |(source, text)| Rewrite { source, text, ..rewrite }));
        let mut judgements = judge_short(job, &each.collect_vec(), language, tagger)?.into_iter();
        Ok(parts.iter().map(|parts| judgements.by_ref().take(parts.len()).reduce(Judgement::and)).collect())
    })
}

fn judge_short(job: &Job, rewrites: &[Rewrite], language: Language, tagger: &mut Tagger) -> Result<Vec<Judgement>> {
    let damaged = |cause| Error::Invalid(format!("{FILE}: {cause}; run `evenkeel train judge` again"));
    let calibration = job
        .model(Role::Meaning, language)?
        .attachment(FILE, |bytes| serde_json::from_slice::<Calibration>(bytes).map_err(damaged))?;
    let weights = calibration.as_deref().map(|calibration| calibration.weights(job, language));
    let is_wanted = |signal| weights.is_some_and(|weights| weights.contains_key(&signal));
    let judgements = signals::measure(job, rewrites, language, tagger, is_wanted)?.into_iter().map(|signals| {
        let [inoffensive, grammatical, truthful] = HEADS.map(|head| sigmoid(signals[&head]));
        let confidence = weights.map_or(inoffensive * grammatical * truthful, |weights| confidence(weights, &signals));
        Judgement { confidence, inoffensive, grammatical, truthful }
    });
    Ok(judgements.collect())
}

impl Judgement {
    /// Of a text with two rewritten parts, both of which must be right.
    fn and(self, other: Self) -> Self {
        Self {
            confidence: self.confidence * other.confidence,
            inoffensive: self.inoffensive * other.inoffensive,
            grammatical: self.grammatical * other.grammatical,
            truthful: self.truthful * other.truthful,
        }
    }
}
