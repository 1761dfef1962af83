//! Perspective's attributes, and the map from a model's scores to Perspective's scale, so that thresholds carry over.

use std::collections::BTreeMap;

use evenkeel_common::stats::{logit, sigmoid};
use evenkeel_common::{Error, Result};
use evenkeel_models::{Job, Role};
use indexmap::IndexMap;
use serde::{Deserialize, Serialize};

use super::Verdict;
use super::labels::TOXIC;

/// `evenkeel train perspective` leaves it beside a model.
pub const SCALE_FILE: &str = "perspective.json";

/// A label's logit is cut into so many equal steps, and each step has a weight of its own.
pub(crate) const STEPS: usize = 9;
pub(crate) const STEP_WIDTH: f32 = 2.0;
const LOWEST_LOGIT: f32 = -10.0;

#[derive(
    Clone,
    Copy,
    Debug,
    PartialEq,
    Eq,
    PartialOrd,
    Ord,
    Serialize,
    Deserialize,
    strum::Display,
    strum::EnumString,
    strum::VariantArray,
)]
#[serde(rename_all = "SCREAMING_SNAKE_CASE")]
#[strum(serialize_all = "SCREAMING_SNAKE_CASE")]
pub enum Attribute {
    Toxicity,
    SevereToxicity,
    IdentityAttack,
    Insult,
    Profanity,
    Threat,
    SexuallyExplicit,
    Flirtation,
}

impl Attribute {
    /// The nearest of our labels. A model that lacks it can't give the attribute.
    pub fn label(self) -> &'static str {
        match self {
            Self::Toxicity => TOXIC,
            Self::SevereToxicity => "severe_toxic",
            Self::IdentityAttack => "identity_hate",
            Self::Insult => "insult",
            Self::Profanity => "obscene",
            Self::Threat => "threat",
            Self::SexuallyExplicit | Self::Flirtation => "sexual",
        }
    }
}

pub type Scale = BTreeMap<Attribute, Curve>;

/// One attribute's logit, as a sum over the labels, since Perspective's attributes rise and fall together. No weight is
/// negative, so the attribute never falls when a label rises.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Curve {
    pub bias: f32,
    pub weights: IndexMap<String, [f32; STEPS]>,
}

impl Curve {
    pub fn at(&self, labels: &IndexMap<String, f32>) -> f32 {
        let terms = self.weights.iter().filter_map(|(label, weights)| {
            Some(climbed(*labels.get(label)?).iter().zip(weights).map(|(share, weight)| share * weight).sum::<f32>())
        });
        sigmoid(self.bias + terms.sum::<f32>())
    }
}

/// How much of each step lies below the score, from 0 to 1.
pub(crate) fn climbed(score: f32) -> [f32; STEPS] {
    let height = (logit(score) - LOWEST_LOGIT) / STEP_WIDTH;
    std::array::from_fn(|step| (height - step as f32).clamp(0.0, 1.0))
}

/// Each attribute that the text's model can give. A model with no `SCALE_FILE` gives its own scores.
pub fn scores(job: &Job, verdict: &Verdict) -> Result<BTreeMap<Attribute, f32>> {
    let model = job.model(Role::Toxicity, verdict.language)?;
    let damaged = |cause| Error::Invalid(format!("{SCALE_FILE} of {} can't be read: {cause}", model.name()));
    let scale = model.attachment::<Scale>(SCALE_FILE, |bytes| serde_json::from_slice(bytes).map_err(damaged))?;
    let labels = &verdict.without_blocked_terms.as_deref().unwrap_or(verdict).labels;
    let score = |&attribute: &Attribute| {
        let own = *labels.get(attribute.label())?;
        let curve = scale.as_ref().and_then(|scale| scale.get(&attribute));
        // A blocked term is toxic at any threshold.
        let is_blocked = attribute == Attribute::Toxicity && verdict.without_blocked_terms.is_some();
        Some((attribute, if is_blocked { 1.0 } else { curve.map_or(own, |curve| curve.at(labels)) }))
    };
    Ok(<Attribute as strum::VariantArray>::VARIANTS.iter().filter_map(score).collect())
}
