//! Toxicity scores and toxic spans.
//!
//! A text is read through its disguises (`disguise`), shown to the model of each script that it uses (`checks`,
//! `classifier`), and judged under the caller's policy (`policy`, `criteria`, `terms`).

mod actions;
pub(crate) mod adaptation;
mod checks;
pub mod classifier;
mod criteria;
pub mod fluency;
pub mod labels;
mod metrics;
mod named;
pub mod ngrams;
mod occlusion;
pub mod perspective;
mod policies;
mod policy;
mod terms;
pub mod thresholds;
pub mod usage;
mod verdict;

use std::collections::BTreeMap;
use std::sync::Arc;

pub use actions::{Action, Actions};
pub use criteria::Criteria;
use evenkeel_common::{Check, Result, text};
use evenkeel_language::disguise::{Expected, Reading, Respelling};
use evenkeel_models::Job;
pub use named::{NamedPolicies, PolicySummary};
use policies::Policies;
pub use policy::{Choices, Policy, PolicyChoice, Term, Threshold};
pub use verdict::{Report, Span, Verdict};

/// The flags of the same names explain each field.
#[derive(Clone, Debug)]
pub struct Settings {
    pub threshold: f32,
    pub toxicity_window: Option<u16>,
    pub full_pass: bool,
}

pub struct Toxicity {
    settings: Settings,
    policies: Policies,
}

impl Toxicity {
    pub fn new(settings: &Settings, policies: BTreeMap<String, Policy>) -> Result<Self> {
        policy::check_threshold("--threshold", settings.threshold)?;
        Ok(Self { settings: settings.clone(), policies: Policies::new(policies)? })
    }

    pub fn policies(&self) -> Arc<NamedPolicies> {
        self.policies.named()
    }

    /// Requests in flight keep the rules that they began with.
    pub fn replace_policies(&self, policies: NamedPolicies) {
        self.policies.replace(policies);
    }

    /// `Invalid` for an unknown policy, a term that is both allowed and blocked, or a threshold outside 0 to 1.
    pub fn criteria(&self, job: &Job, choices: Choices) -> Result<Criteria> {
        Criteria::new(&choices, &self.settings, self.policies.rules(&choices, &|| job.check())?)
    }

    pub fn score(&self, job: &Job, texts: &[&str], criteria: &Criteria) -> Result<Vec<Verdict>> {
        checks::judge(job, texts, criteria, false)
    }

    /// `score`, with `words` filled for every text. Still one pass with the built-in models.
    pub fn score_words(&self, job: &Job, texts: &[&str], criteria: &Criteria) -> Result<Vec<Verdict>> {
        checks::judge(job, texts, criteria, true)
    }

    /// Verdicts as callers see them, with spans in code points if they are wanted.
    pub fn report(&self, job: &Job, texts: &[&str], criteria: &Criteria, spans: bool) -> Result<Vec<Report>> {
        let verdicts = checks::judge(job, texts, criteria, spans)?;
        job.map(verdicts.into_iter().zip(texts), |(verdict, text)| Report::new(verdict, spans.then_some(text)))
    }
}

/// The text in plain spelling and folded (`мyдaк` and `Bull5h1t` as `мудак` and `bullshit`), for table look-ups.
pub fn plain_spelling(text: &str, check: Check) -> Result<String> {
    Ok(text::fold(&Reading::checked(text, &Expected::default(), check)?.view(Respelling::Everything, |_| true).text))
}
