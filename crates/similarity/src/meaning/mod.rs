//! The meaning model, which reads a source and its rewrite in one pass and answers several questions about them.

mod calibration;
mod comparison;
mod head;
mod passage;
mod report;
mod spans;
mod verdict;

use std::sync::Arc;

use evenkeel_common::stats::logit;
use evenkeel_common::{Error, Result};
use evenkeel_engine::inference::Model;
use evenkeel_language::Language;
use evenkeel_models::{Job, Role};
use itertools::Itertools;

pub(crate) use self::calibration::{Calibration, Signals};
pub use self::comparison::Compared;
pub use self::head::{Head, Judgement};
pub(crate) use self::head::{Logits, Nli};
pub use self::report::VerdictReport;
pub use self::verdict::{Reason, ReasonKind, Verdict};
use crate::alignment;

pub struct Meaning {
    job: Job,
    model: Model,
    /// `None` for a model that has the heads themselves.
    nli: Option<Nli>,
    calibration: Arc<Calibration>,
}

impl Meaning {
    /// The model in the `meaning` role: one from `evenkeel train meaning`, or a plain NLI classifier.
    pub fn new(job: &Job, language: Language) -> Result<Self> {
        Self::of(job, job.model(Role::Meaning, language)?, language)
    }

    pub(crate) fn of(job: &Job, model: Model, language: Language) -> Result<Self> {
        let nli = Nli::of(model.labels());
        if nli.is_none() && !model.labels().iter().any(|label| label.parse::<Head>().is_ok()) {
            return Err(Error::Invalid(format!(
                "{} has no label named entailment; give {language}.meaning an NLI model, or a folder from `evenkeel train meaning`",
                model.name()
            )));
        }
        Ok(Self { job: job.clone(), nli, calibration: Calibration::of(&model)?, model })
    }

    pub fn has(&self, head: Head) -> bool {
        match self.nli {
            Some(_) => Nli::HEADS.contains(&head),
            None => self.model.labels().iter().any(|label| label.parse() == Ok(head)),
        }
    }

    /// An error that names the `purpose`, unless the model has these heads.
    pub fn require(&self, heads: &[Head], purpose: &str) -> Result<()> {
        heads.iter().find(|&&head| !self.has(head)).map_or(Ok(()), |head| {
            Err(Error::Invalid(format!(
                "{purpose} needs a head named {head}, which {} lacks; train it on a table with that column",
                self.model.name()
            )))
        })
    }

    /// Calibrated probabilities for each source and rewrite. A pair over the model's window gets its worst part's.
    pub fn judge(&self, pairs: &[(&str, &str)]) -> Result<Vec<Judgement>> {
        Ok(self.logits(pairs)?.iter().map(|logits| self.calibration.apply(logits)).collect())
    }

    pub(crate) fn logits(&self, pairs: &[(&str, &str)]) -> Result<Vec<Logits>> {
        let aligned: Vec<_> =
            pairs.iter().map(|(a, b)| alignment::align(&self.job, &self.model, a.trim(), b.trim())).try_collect()?;
        let windows = aligned.iter().flatten().map(|(a, b)| (*a, &**b)).collect_vec();
        let mut logits = self.read(&windows)?.into_iter();
        let worst = |windows: &Vec<_>| logits.by_ref().take(windows.len()).fold(Logits::default(), Logits::worst);
        Ok(aligned.iter().map(worst).collect())
    }

    /// Each pair must fit the model's window.
    fn read(&self, pairs: &[(&str, &str)]) -> Result<Vec<Logits>> {
        let Some(nli) = self.nli else {
            let heads = self.model.labels().iter().map(|label| label.parse().ok()).collect_vec();
            let named =
                |logits: Vec<f32>| heads.iter().zip(logits).filter_map(|(head, it)| Some(((*head)?, it))).collect();
            return Ok(self.model.classify_pairs(pairs)?.into_iter().map(named).collect());
        };
        let both_ways = pairs.iter().flat_map(|&(a, b)| [(a, b), (b, a)]).collect_vec();
        let classes = self.model.classify_pairs(&both_ways)?.into_iter().map(|it| self.model.probabilities(&it));
        let combine = |(forward, backward): (Vec<f32>, Vec<f32>)| {
            let contradicted = nli.contradiction.map_or(0.0, |class| f32::midpoint(forward[class], backward[class]));
            let (forward, backward) = (forward[nli.entailment], backward[nli.entailment]);
            let scores = [f32::midpoint(forward, backward), forward, backward, contradicted];
            Nli::HEADS.into_iter().zip(scores.map(logit)).collect()
        };
        Ok(classes.tuples().map(combine).collect())
    }
}
