//! Toxicity scores and toxic spans. The signatures are final; the bodies land soon.
#![allow(unused_variables, dead_code)]

pub mod fluency;

use std::collections::BTreeMap;
use std::ops::Range;

use indexmap::IndexMap;
use serde::Deserialize;
use utoipa::ToSchema;

use crate::Result;
use crate::inference::Job;
use crate::text::{Language, LanguageChoice};

#[derive(Clone, Debug, clap::Args)]
#[group(id = "toxicity-settings")]
pub struct Settings {
    /// The score from which a text is toxic, where a request gives none
    #[arg(long, global = true, env = "EVENKEEL_THRESHOLD", default_value_t = 0.5)]
    pub threshold: f32,
}

/// A community's rules.
#[derive(Clone, Debug, Default, Deserialize, ToSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Policy {
    pub allow: Vec<String>,
    pub block: Vec<String>,
    pub thresholds: BTreeMap<String, f32>,
}

/// The name of a policy in the config file, or a policy itself.
#[derive(Clone, Debug, Deserialize, ToSchema)]
#[serde(untagged)]
pub enum PolicyChoice {
    Named(String),
    Inline(Policy),
}

/// What a request or a command line says. `own` holds `allow`, `block` and `thresholds` given beside `policy`.
#[derive(Clone, Debug, Default)]
pub struct Choices {
    pub language: LanguageChoice,
    pub threshold: Option<f32>,
    pub policy: Option<PolicyChoice>,
    pub own: Policy,
}

/// Checked and compiled `Choices`. `Display` gives the settings for a signature.
#[derive(Clone, Debug)]
pub struct Criteria {}

impl Criteria {
    pub fn language(&self) -> LanguageChoice { unimplemented!() }
    pub fn threshold(&self) -> f32 { unimplemented!() }
    /// Where the policy's `allow` terms stand in the text, in order.
    pub fn allowed(&self, text: &str) -> Vec<Range<usize>> { unimplemented!() }
    /// Where its `block` terms stand, in any form or disguise, in order.
    pub fn blocked(&self, text: &str) -> Vec<Range<usize>> { unimplemented!() }
}

impl std::fmt::Display for Criteria {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result { unimplemented!() }
}

#[derive(Clone, Debug)]
pub struct Verdict {
    pub language: Language,
    pub toxicity: f32,
    /// Under the threshold, the labels' thresholds and the block list. Use this, not `toxicity < threshold`.
    pub toxic: bool,
    /// English: toxic, severe_toxic, obscene, threat, insult, identity_hate. Russian: toxic, obscene, threat, insult.
    pub labels: IndexMap<String, f32>,
    /// Every word with its score, in order. Empty from `score`. A disguised word (`м у д а к`) is one range.
    pub words: Vec<Span>,
}

impl Verdict {
    /// 0 for a label that the model lacks.
    pub fn label(&self, name: &str) -> f32 { unimplemented!() }
    /// Runs of toxic words. Empty for a text that is not toxic; a toxic one has at least its worst word.
    pub fn spans(&self, text: &str) -> Vec<Span> { unimplemented!() }
}

#[derive(Clone, Debug, PartialEq)]
pub struct Span {
    pub range: Range<usize>,
    pub score: f32,
}

pub struct Toxicity {}

impl Toxicity {
    pub fn new(settings: &Settings, policies: BTreeMap<String, Policy>) -> Result<Self> { Ok(Self {}) }
    /// `Invalid` for an unknown policy or label, or a threshold outside 0 to 1.
    pub fn criteria(&self, choices: Choices) -> Result<Criteria> { unimplemented!() }
    pub fn score(&self, job: &Job, texts: &[&str], criteria: &Criteria) -> Result<Vec<Verdict>> { unimplemented!() }
    /// `score`, with `words` filled for every text. Still one pass with the built-in models.
    pub fn score_words(&self, job: &Job, texts: &[&str], criteria: &Criteria) -> Result<Vec<Verdict>> { unimplemented!() }
}

/// The word in plain spelling and lower case (`мyдaк` and `bull5h1t` as `мудак` and `bullshit`), for table look-ups.
pub fn plain_spelling(text: &str) -> String { unimplemented!() }

/// `--language`, `--policy`, `--allow`, `--block` and `--label-threshold`, for a command to flatten.
#[derive(Clone, Debug, clap::Args)]
#[group(id = "toxicity-choices")]
pub struct ChoiceArgs {
    #[arg(long, value_enum, default_value_t)]
    language: LanguageChoice,
}

impl From<ChoiceArgs> for Choices {
    fn from(args: ChoiceArgs) -> Self { unimplemented!() }
}
