//! What training leaves beside a classifier's weights, in `toxicity.json`.

use std::collections::BTreeMap;

use evenkeel_common::stats::{logit, sigmoid};
use evenkeel_language::disguise::lexicon;
use evenkeel_language::{Language, Letters, identify};
use serde::{Deserialize, Serialize};

use super::ngrams::Ngrams;

pub const USAGE_FILE: &str = "toxicity.json";

const SURE_LOGIT: f32 = 2.0;
const SHORT_MESSAGE_LETTERS: f32 = 50.0;

/// How `evenkeel train toxicity` meant its model to be used. Any other model gets the defaults, which change nothing.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Usage {
    /// It was trained on lower case, with ё as е.
    pub lowercase: bool,
    /// The most tokens that it sees at once, and the size of the windows into which a longer text is cut.
    pub window: Option<usize>,
    pub cut_window: Option<usize>,
    pub blend: Option<Blend>,
    /// Clean text scores higher the more of it there is. This much is taken off a blend's logit for each factor of e by
    /// which the window is longer than a short message.
    pub length_penalty: f32,
    /// For texts in these languages, by code, in place of `blend` and `length_penalty`.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub by_language: BTreeMap<String, Calibration>,
}

/// The overall score's logit, as a weighted sum of the encoder's and the n-grams'.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct Blend {
    pub encoder: f32,
    pub ngrams: f32,
    pub bias: f32,
}

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct Calibration {
    #[serde(flatten)]
    pub blend: Blend,
    pub length_penalty: f32,
}

impl Blend {
    pub fn logit(self, encoder: f32, ngrams: f32) -> f32 {
        self.encoder * encoder + self.ngrams * ngrams + self.bias
    }
}

impl Usage {
    /// The overall score of one window, from the encoder's. `None` if that is to stand as it is.
    pub fn calibrated(&self, window: &str, score: f32, ngrams: Option<&Ngrams>) -> Option<f32> {
        let letters = Letters::count(window);
        let Calibration { blend, length_penalty } = self.calibration(window, &letters)?;
        let ngrams = ngrams.filter(|_| blend.ngrams != 0.0).map_or(0.0, |ngrams| ngrams.score(window));
        let (encoder, length) = (logit(score), (letters.total() as f32 / SHORT_MESSAGE_LETTERS).max(1.0).ln());
        Some(sigmoid((blend.logit(encoder, ngrams) - length_penalty * length).max(lowest_logit(encoder))))
    }

    fn calibration(&self, window: &str, letters: &Letters) -> Option<Calibration> {
        let own = (!self.by_language.is_empty()).then(|| self.by_language.get(identify(window).language.code()));
        // N-grams that name no language know only Latin and Cyrillic letters.
        let fits = |blend: &Blend| {
            blend.ngrams == 0.0 || lexicon::SCRIPTS.map(Language::of_script).contains(&letters.language())
        };
        let general = || Some(Calibration { blend: self.blend.filter(fits)?, length_penalty: self.length_penalty });
        own.flatten().copied().or_else(general)
    }
}

/// A floor for the blend's logit. Polite words around an insult lower the n-grams' score far more than the encoder's, so
/// from `SURE_LOGIT` up the encoder alone keeps the text just over 0.5. Below that the floor soon stops mattering.
fn lowest_logit(encoder: f32) -> f32 {
    let margin = encoder - SURE_LOGIT;
    (4.0 * margin).min(0.15 * margin)
}
