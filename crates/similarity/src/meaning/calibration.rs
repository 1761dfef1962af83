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

    pub fn apply(&self, logits: &Logits) -> Judgement {
        let scale = |(head, logit): (Head, f32)| {
            let [bias, slope] = self.heads.get(&head).copied().unwrap_or([0.0, 1.0]);
            (head, sigmoid(bias + slope * logit))
        };
        Judgement(logits.iter().map(scale).collect())
    }
}
