//! What turns the heads' logits into probabilities. It lies beside the model.

use std::collections::BTreeMap;
use std::sync::Arc;

use evenkeel_common::stats::sigmoid;
use evenkeel_common::{Error, Result};
use evenkeel_engine::inference::Model;
use serde::{Deserialize, Serialize};

use super::{Head, Judgement, Logits};

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Calibration {
    /// A bias and a slope for each head. One that has none is taken as it is.
    pub heads: BTreeMap<Head, [f32; 2]>,
    /// The weights of the verdict's `Signals`.
    pub verdict: Option<[f32; Signals::COUNT]>,
}

/// A constant; the logits of the less likely direction and of a contradiction; whether a value was changed;
/// and whether one was only lost or added.
#[derive(Clone, Copy, Debug)]
pub struct Signals(pub [f32; Self::COUNT]);

impl Signals {
    pub const COUNT: usize = 5;
    /// For a model that has no weights of its own: the lower direction decides, and a changed value counts heavily against it.
    const PLAIN_WEIGHTS: [f32; Self::COUNT] = [0.0, 1.0, 0.0, -5.0, 0.0];

    /// `lost` and `added` say whether the source and the rewrite have a value that the other lacks.
    pub(super) fn new(logits: &Logits, [lost, added]: [bool; 2]) -> Self {
        let [forward, backward, contradicted] =
            [Head::Forward, Head::Backward, Head::Contradicted].map(|it| logits.get(it).unwrap_or_default());
        Self([1.0, forward.min(backward), contradicted, (lost && added).into(), (lost != added).into()])
    }
}

impl Calibration {
    pub const FILE: &str = "meaning.json";

    pub fn of(model: &Model) -> Result<Arc<Self>> {
        let parse = |bytes: &[u8]| {
            serde_json::from_slice(bytes)
                .map_err(|cause| Error::Invalid(format!("{}: {cause}; train the adapter again", Self::FILE)))
        };
        Ok(model.attachment(Self::FILE, parse)?.unwrap_or_default())
    }

    /// That two texts say the same.
    pub fn chance(&self, signals: &Signals) -> f32 {
        sigmoid(
            self.verdict.unwrap_or(Signals::PLAIN_WEIGHTS).iter().zip(signals.0).map(|(weight, it)| weight * it).sum(),
        )
    }

    pub fn apply(&self, logits: &Logits) -> Judgement {
        let scale = |(head, logit): (Head, f32)| {
            let [bias, slope] = self.heads.get(&head).copied().unwrap_or([0.0, 1.0]);
            (head, sigmoid(bias + slope * logit))
        };
        Judgement(logits.iter().map(scale).collect())
    }
}
