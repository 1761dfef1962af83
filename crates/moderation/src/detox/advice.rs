//! What the edit tagger would do with one word.

use evenkeel_engine::inference::TokenScores;
use itertools::Itertools;

/// The first tags of a tagger. Each later one is a replacement's text, and `replace` stands for all other texts.
pub const ACTIONS: [&str; 4] = ["keep", "delete", "refuse", "replace"];
pub const KEEP: usize = 0;
pub const DELETE: usize = 1;
/// The whole message has nothing to save.
pub const REFUSE: usize = 2;
pub const REPLACE: usize = 3;

const TEXTS_KEPT: usize = 6;
/// The share of `replace` that goes to any one text that the tagger has no tag for.
const UNNAMED_SHARE: f32 = 0.15;

/// Chances for one word. `delete` and `replace` suppose that the message is not refused.
#[derive(Clone, Debug, PartialEq)]
pub struct Advice {
    pub refuse: f32,
    pub delete: f32,
    pub replace: f32,
    /// Shares of `replace`: the likeliest texts, and the rest of the texts that have no tag.
    texts: Vec<(String, f32)>,
    unnamed: f32,
}

impl Advice {
    /// If the word `must_go`, as a blocked term must, `keep` is ruled out and the other actions share its chance.
    pub fn new(tags: &[String], tokens: &[TokenScores], must_go: bool) -> Self {
        let mean = |tag: usize| tokens.iter().map(|token| token.logits[tag]).sum::<f32>() / tokens.len() as f32;
        let logits = (0..tags.len()).map(mean).collect_vec();
        let highest = logits.iter().copied().fold(f32::MIN, f32::max);
        let weights = logits.iter().map(|logit| (logit - highest).exp().max(1e-20)).collect_vec();
        let replacing: f32 = weights[REPLACE..].iter().sum();
        let unrefused = if must_go { 0.0 } else { weights[KEEP] } + weights[DELETE] + replacing;
        let named = tags.iter().zip(&weights).skip(ACTIONS.len()).k_largest_by(TEXTS_KEPT, |a, b| a.1.total_cmp(b.1));
        Self {
            refuse: weights[REFUSE] / weights.iter().sum::<f32>(),
            delete: weights[DELETE] / unrefused,
            replace: replacing / unrefused,
            texts: named.map(|(text, weight)| (text.clone(), weight / replacing)).collect(),
            unnamed: weights[REPLACE] / replacing,
        }
    }

    /// The chance that the word is deleted or replaced.
    pub fn edit(&self) -> f32 {
        self.delete + self.replace
    }

    pub fn texts(&self) -> impl Iterator<Item = &str> {
        self.texts.iter().map(|(text, _)| text.as_str())
    }

    /// The chance of this text, given that the word is replaced.
    pub fn share(&self, replacement: &str) -> f32 {
        let named = self.texts.iter().find(|(text, _)| text == replacement);
        named.map_or(0.0, |(_, share)| *share) + UNNAMED_SHARE * self.unnamed
    }
}
