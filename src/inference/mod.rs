//! INTERFACE SKETCH: the signatures are final, the bodies land soon and this file is then split.
//!
//! Everything here blocks the calling thread. Routes call it inside `spawn_blocking`; commands call it directly.
//! All offsets are bytes. Equal texts in one call are computed once.
#![allow(unused_variables, dead_code)]

mod role;

use std::ops::Range;
use std::sync::Arc;
use std::time::Duration;

pub use role::Role;

use crate::Result;
use crate::model::WordVectors;
use crate::text::{Language, Script};

/// `--device`, `--precision`, `--preset`, `--models-dir`, `--offline`, `--use`, `--threads`, `--interactive-backlog`,
/// `--bulk-backlog`: all global flags, each with its `EVENKEEL_*` variable.
#[derive(Clone, Debug, clap::Args)]
#[group(id = "models")]
pub struct Settings {
    #[arg(long, global = true, env = "EVENKEEL_OFFLINE")]
    pub offline: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, serde::Serialize, serde::Deserialize, utoipa::ToSchema)]
#[serde(rename_all = "lowercase")]
pub enum Priority {
    Interactive,
    Bulk,
}

#[derive(Clone, Debug, serde::Serialize, utoipa::ToSchema)]
pub struct ModelStatus {
    pub role: Role,
    pub language: Language,
    pub name: String,
    pub revision: Option<String>,
    pub device: String,
    pub precision: Option<String>,
    pub state: ModelState,
    pub error: Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, serde::Serialize, utoipa::ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum ModelState {
    /// Loaded on first use.
    Idle,
    Loading,
    Ready,
    Failed,
}

/// The registry and the scheduler. Cheap to clone. It records its own metrics (`evenkeel_queue_wait_seconds`,
/// `evenkeel_queue_depth`, `evenkeel_batch_texts`, `evenkeel_batch_seconds`), survives a panic in a batch, and fetches
/// a cut or corrupt download again.
#[derive(Clone)]
pub struct Engine {}

impl Engine {
    pub fn new(settings: &Settings) -> Result<Self> { unimplemented!() }
    /// Starts loading these roles' models, in this order, and returns at once; failed downloads are retried.
    /// Roles with no model configured are skipped. With `--offline`, a missing file is an error now.
    pub fn load_in_background(&self, roles: &[Role]) -> Result<()> { unimplemented!() }
    /// Ok once everything given to `load_in_background` is loaded; otherwise `Unavailable` with what is missing and why.
    pub fn ready(&self) -> Result<()> { unimplemented!() }
    pub fn models(&self) -> Vec<ModelStatus> { unimplemented!() }
    /// Never blocks. `kind` names the route, whose cost for each byte of text is measured. Fails with `Overloaded`.
    pub fn admit(&self, kind: &'static str, priority: Priority, timeout: Duration, text_bytes: usize) -> Result<Job> { unimplemented!() }
    /// For commands: no deadline, no admission, and models are loaded when first asked for.
    pub fn job(&self) -> Job { unimplemented!() }
}

/// One request's priority, deadline and cancellation. Cheap to clone, `Send + Sync + 'static`.
#[derive(Clone)]
pub struct Job {}

/// Cancels the job when dropped. A handler holds it while it awaits the blocking work.
pub struct CancelOnDrop {}

impl Job {
    pub fn cancel_on_drop(&self) -> CancelOnDrop { unimplemented!() }
    /// `DeadlinePassed` or `Cancelled`. Long work that calls no model checks this now and then.
    pub fn check(&self) -> Result<()> { unimplemented!() }
    pub fn remaining(&self) -> Option<Duration> { unimplemented!() }
    /// The same request, behind all scoring of its priority and with a slightly earlier deadline (so that there is time
    /// to answer `busy`). `Overloaded` when the rewriting ahead would not leave it time.
    pub fn rewriting(&self, text_bytes: usize) -> Result<Job> { unimplemented!() }
    /// Whether any model is configured for the role.
    pub fn has(&self, role: Role, language: Language) -> bool { unimplemented!() }
    /// `Language::Other` gets the multilingual model, which is Russian's. `Unavailable` while it loads (a model that loads
    /// on first use is waited for), and `Invalid`, naming the `--use` to give, for a role with no model.
    pub fn model(&self, role: Role, language: Language) -> Result<Model> { unimplemented!() }
    pub fn word_vectors(&self, language: Language) -> Result<Arc<WordVectors>> { unimplemented!() }
    /// Greedy decoding by the `generator` role, through the queue. `None` for a prompt that exceeds the model's window
    /// or an output that had not ended after `max_tokens`.
    pub fn generate(&self, language: Language, prompts: &[&str], max_tokens: usize) -> Result<Vec<Option<String>>> { unimplemented!() }
    /// Names the version, each model that this job used with its revision and precision, and the given settings.
    pub fn signature(&self, settings: &str) -> String { unimplemented!() }
}

/// A loaded encoder bound to a job.
#[derive(Clone)]
pub struct Model {}

#[derive(Clone, Debug)]
pub struct WindowScores { pub range: Range<usize>, pub logits: Vec<f32> }

/// `range` has no leading space. `starts_word` is false for a word's later pieces.
#[derive(Clone, Debug)]
pub struct TokenScores { pub range: Range<usize>, pub starts_word: bool, pub logits: Vec<f32> }

/// Hidden states of every window's tokens, special ones included and marked: `values` is `ids.len()` rows of `width`.
#[derive(Clone, Debug)]
pub struct TokenStates { pub ids: Vec<u32>, pub special: Vec<bool>, pub width: usize, pub values: Vec<f32> }

#[derive(Clone, Debug)]
pub struct Candidate { pub word: String, pub logit: f32 }

impl Model {
    /// The hub name, folder or `built-in/NAME`.
    pub fn name(&self) -> &str { unimplemented!() }
    /// Whether two roles are filled by one loaded model.
    pub fn is(&self, other: &Model) -> bool { unimplemented!() }
    /// The sequence head's labels, from `id2label` (`LABEL_0`.. if it has none). Empty without that head.
    pub fn labels(&self) -> &[String] { unimplemented!() }
    /// The token head's labels. Empty without that head.
    pub fn tags(&self) -> &[String] { unimplemented!() }
    pub fn layers(&self) -> usize { unimplemented!() }
    /// Sigmoid for a multi-label or one-label head, otherwise softmax. (A regression head's score is its logit.)
    pub fn probabilities(&self, logits: &[f32]) -> Vec<f32> { unimplemented!() }
    /// A file that lies beside the weights, such as n-gram weights, parsed once and kept with the model.
    pub fn attachment<T: Send + Sync + 'static>(&self, file: &str, parse: impl FnOnce(&[u8]) -> Result<T>) -> Result<Option<Arc<T>>> { unimplemented!() }

    /// The most tokens of text in a window, special ones aside.
    pub fn window(&self) -> usize { unimplemented!() }
    /// The same model with windows of at most this many tokens.
    pub fn with_window(self, tokens: usize) -> Self { unimplemented!() }
    /// Cuts at sentences (else words, else tokens) into windows that cover the text; at least one, even for an empty text.
    /// Every call below does this itself. Gives each window's range and number of tokens.
    pub fn windows(&self, text: &str) -> Result<Vec<(Range<usize>, usize)>> { unimplemented!() }
    pub fn token_ids(&self, text: &str) -> Result<Vec<u32>> { unimplemented!() }

    pub fn classify(&self, texts: &[&str]) -> Result<Vec<Vec<WindowScores>>> { unimplemented!() }
    pub fn tag(&self, texts: &[&str]) -> Result<Vec<Vec<TokenScores>>> { unimplemented!() }
    /// Both heads in one pass.
    pub fn classify_and_tag(&self, texts: &[&str]) -> Result<Vec<(Vec<WindowScores>, Vec<TokenScores>)>> { unimplemented!() }
    /// The sequence head's logits for each pair. The two together hold at most `pair_window()` tokens, or it is an error.
    pub fn classify_pairs(&self, pairs: &[(&str, &str)]) -> Result<Vec<Vec<f32>>> { unimplemented!() }
    pub fn pair_window(&self) -> usize { unimplemented!() }
    /// Pooled as the checkpoint says; windows are averaged by their tokens. Not normalized.
    pub fn embed(&self, texts: &[&str]) -> Result<Vec<Vec<f32>>> { unimplemented!() }
    /// The states after `layers` layers.
    pub fn token_states(&self, texts: &[&str], layers: usize) -> Result<Vec<TokenStates>> { unimplemented!() }
    /// Puts one mask in place of each range and gives the best `count` whole words of the script, best first.
    pub fn fill(&self, masks: &[(&str, Range<usize>)], script: Script, count: usize) -> Result<Vec<Vec<Candidate>>> { unimplemented!() }
}
