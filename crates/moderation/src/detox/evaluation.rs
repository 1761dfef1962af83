//! The published evaluation of a detoxifier: style accuracy, content similarity, fluency, and their product.

use std::collections::BTreeMap;

use evenkeel_common::Result;
use evenkeel_common::text::{by_group, words};
use evenkeel_language::{Language, LanguageChoice};
use evenkeel_models::{Job, Role};
use evenkeel_similarity::overlap::ChrfCounts;
use itertools::Itertools;
use serde::Serialize;
use utoipa::ToSchema;

use super::judge::{Rewrite, judge};
use super::tagger::Tagger;
use crate::toxicity::{Choices, Criteria, Toxicity, Verdict, fluency};

/// The published script's factor, which fits the difference of two fluencies to people's judgements.
const FLUENCY_SCALE: f64 = 1.15;

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, ToSchema)]
#[schema(as = DetoxScores)]
pub struct Scores {
    /// Style transfer accuracy: the chance that the output is not toxic.
    pub sta: f64,
    /// Content similarity: the cosine of the input's and the output's vectors, or 0 if either has no word.
    pub cs: f64,
    /// Fluency, relative to the input's.
    pub fl: f64,
    /// The joint score: the product of the three.
    pub js: f64,
    /// The chance that a reader finds the output inoffensive, grammatical and true to the input: the `confidence` of
    /// detoxification. Absent with no judge.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub acceptable: Option<f64>,
}

/// The means over all rows.
#[derive(Clone, Debug, Serialize, ToSchema)]
#[schema(as = DetoxSummary)]
pub struct Summary {
    #[serde(flatten)]
    pub means: Scores,
    /// Corpus chrF against the references, from 0 to 1.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub chrf: Option<f64>,
    /// The model that filled each role. Where two languages had different ones, both.
    pub judges: BTreeMap<String, String>,
}

/// Takes rows in batches, and keeps only their sums.
pub struct Evaluation<'a> {
    job: &'a Job,
    toxicity: &'a Toxicity,
    criteria: Criteria,
    rows: usize,
    sums: Scores,
    chrf: Option<ChrfCounts>,
    languages: Vec<Language>,
}

impl<'a> Evaluation<'a> {
    pub fn new(job: &'a Job, toxicity: &'a Toxicity, language: LanguageChoice) -> Result<Self> {
        let criteria = toxicity.criteria(job, Choices { language, ..Choices::default() })?;
        let sums = Scores { acceptable: Some(0.0), ..Scores::default() };
        Ok(Self { job, toxicity, criteria, rows: 0, sums, chrf: None, languages: Vec::new() })
    }

    /// Scores pairs of an input and its output.
    pub fn add(&mut self, pairs: &[(&str, &str)]) -> Result<Vec<Scores>> {
        let languages = self.job.map(pairs, |(input, _)| self.criteria.language().resolve(input))?;
        let rows = by_group(&languages, pairs, |language, pairs| self.score(pairs, language))?;
        self.languages = self.languages.iter().copied().chain(languages).unique().collect();
        self.rows += rows.len();
        for row in &rows {
            let Scores { sta, cs, fl, js, acceptable } = self.sums;
            let acceptable = acceptable.zip(row.acceptable).map(|(sum, own)| sum + own);
            self.sums = Scores { sta: sta + row.sta, cs: cs + row.cs, fl: fl + row.fl, js: js + row.js, acceptable };
        }
        Ok(rows)
    }

    /// Compares an output with people's rewrites of its input. Blank ones don't count.
    pub fn add_references(&mut self, output: &str, references: &[String]) -> Result<()> {
        let references = references.iter().map(String::as_str).filter(|text| !text.trim().is_empty());
        if references.clone().next().is_some() {
            let counts = self.job.checked(references).process_results(|texts| ChrfCounts::new(output, texts))?;
            *self.chrf.get_or_insert_default() += counts;
        }
        Ok(())
    }

    fn score(&self, pairs: &[(&str, &str)], language: Language) -> Result<Vec<Scores>> {
        let (inputs, outputs): (Vec<_>, Vec<_>) = pairs.iter().copied().unzip();
        let verdicts = self.toxicity.score(self.job, &outputs, &self.criteria)?;
        let fluencies = fluency::score(self.job, &[inputs, outputs].concat(), language)?;
        let (before, after) = fluencies.split_at(pairs.len());
        let similarities = match self.content_role(language) {
            Role::WordVectors => evenkeel_similarity::vectors::word_vectors(self.job, pairs, language)?,
            _ => evenkeel_similarity::vectors::embedding(self.job, pairs, language)?,
        };
        let rewrite =
            |(&(source, text), verdict): (_, &Verdict)| Rewrite { source, text, language, toxicity: verdict.toxicity };
        let judgements =
            judge(self.job, &pairs.iter().zip(&verdicts).map(rewrite).collect_vec(), &mut Tagger::default())?;
        let rows = itertools::izip!(pairs, verdicts, similarities, before, after, judgements);
        let rows = rows.map(|((input, output), verdict, similarity, before, after, judgement)| {
            let sta = 1.0 - f64::from(verdict.toxicity);
            let has_words = words(input).next().and(words(output).next()).is_some();
            let cs = if has_words { similarity } else { 0.0 };
            let fl = (1.0 + FLUENCY_SCALE * f64::from(after - before)).clamp(0.0, 1.0);
            let acceptable = judgement.map(|judgement| if has_words { judgement.confidence.into() } else { 0.0 });
            Scores { sta, cs, fl, js: sta * cs * fl, acceptable }
        });
        Ok(rows.collect())
    }

    fn content_role(&self, language: Language) -> Role {
        if self.job.has(Role::WordVectors, language) { Role::WordVectors } else { Role::Embedding }
    }

    /// `models` is the engine's list. The means are 0 before any row is added.
    pub fn summary(&self, models: &[evenkeel_models::ModelStatus]) -> Summary {
        let judged = |role, language| {
            self.languages.contains(&language)
                && [Role::Toxicity, Role::Fluency, Role::Meaning, self.content_role(language)].contains(&role)
        };
        let judges =
            models.iter().filter(|model| judged(model.role, model.language)).into_group_map_by(|model| model.role);
        let names = judges
            .into_iter()
            .map(|(role, models)| (role.to_string(), models.iter().map(|model| &model.name).unique().join(", ")));
        let mean = |sum: f64| sum / self.rows.max(1) as f64;
        let Scores { sta, cs, fl, js, acceptable } = self.sums;
        Summary {
            means: Scores {
                sta: mean(sta),
                cs: mean(cs),
                fl: mean(fl),
                js: mean(js),
                acceptable: acceptable.map(mean),
            },
            chrf: self.chrf.as_ref().map(ChrfCounts::score),
            judges: names.collect(),
        }
    }

    pub fn signature(&self) -> String {
        self.job.signature(&self.criteria.to_string())
    }
}
