//! How well the classifier agrees with a team's own labels.
//!
//! `Figures::new` and `Difference::new` need only scores and labels. `Toxicity::measure` runs the models first.

mod figures;
mod html;
mod table;

use std::collections::BTreeMap;

use evenkeel_common::Result;
use evenkeel_language::Language;
use evenkeel_models::Job;
pub use figures::{Difference, Figures, Point};
pub use html::render;
use indexmap::IndexMap;
use itertools::Itertools;
use serde::Serialize;
pub use table::read_table;
use utoipa::ToSchema;

use crate::toxicity::{Criteria, Toxicity, labels};

pub const DEFAULT_WORST: usize = 20;
const TEXTS_AT_ONCE: usize = 512;
/// With fewer texts of a kind, a rate's interval is wider than about 30 points.
const FEW: usize = 30;

/// Texts with people's verdicts. Each list has one value for each text.
#[derive(Default)]
pub struct Labelled {
    pub texts: Vec<String>,
    pub toxic: Vec<bool>,
    /// Whether each text has a label such as `threat`, where that is known.
    pub labels: IndexMap<String, Vec<Option<bool>>>,
    /// Where each starts in its file, or nothing.
    pub lines: Vec<u64>,
    /// What the report should say of how these were read.
    pub notes: Vec<String>,
}

#[derive(Debug, Serialize, ToSchema)]
#[schema(as = ToxicityMeasurement)]
pub struct Measurement {
    /// Of the verdicts, under the threshold and the policy.
    #[serde(flatten)]
    pub figures: Figures,
    /// Of the scores alone: each twentieth, the threshold in use and the best one, lowest first.
    pub thresholds: Vec<Point>,
    /// The worst misses and the worst false alarms, worst first.
    pub errors: Vec<Mistake>,
    /// By the language that each text was found or said to be in.
    pub by_language: BTreeMap<String, Figures>,
    /// Each given label against the model's score for it.
    pub by_label: IndexMap<String, Figures>,
    pub notes: Vec<String>,
    /// The models, revisions, precision and settings behind the results.
    pub signature: String,
    #[serde(skip)]
    scored: Column,
}

#[derive(Debug, Serialize, ToSchema)]
#[schema(as = ToxicityMistake)]
pub struct Mistake {
    /// The text's place in the input, from 0.
    pub index: usize,
    /// The line of the file on which it starts.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub line: Option<u64>,
    pub text: String,
    /// Its label. A toxic text was missed, and any other is a false alarm.
    pub toxic: bool,
    pub toxicity: f32,
    pub language: Language,
}

/// Scores and verdicts, beside the labels that they should match.
#[derive(Debug, Default)]
struct Column {
    scores: Vec<f32>,
    flagged: Vec<bool>,
    truth: Vec<bool>,
}

impl Column {
    fn push(&mut self, score: f32, flagged: bool, truth: bool) {
        self.scores.push(score);
        self.flagged.push(flagged);
        self.truth.push(truth);
    }

    fn figures(&self, threshold: f32) -> Figures {
        Figures::of_verdicts(&self.scores, &self.flagged, &self.truth, threshold)
    }

    /// Up to `count` rows of each kind of mistake.
    fn worst(&self, count: usize) -> Vec<usize> {
        let error = |row: &usize| (self.scores[*row] - f32::from(self.truth[*row])).abs();
        let worse = |a: &usize, b: &usize| error(b).total_cmp(&error(a)).then(a.cmp(b));
        let of_kind = |truth: bool| {
            let wrong = (0..self.truth.len()).filter(|&row| self.truth[row] == truth && self.flagged[row] != truth);
            wrong.sorted_by(worse).take(count).collect_vec()
        };
        [true, false].into_iter().flat_map(of_kind).sorted_by(worse).collect()
    }
}

impl Measurement {
    /// How a second model, measured on the same texts, differs from this one.
    pub fn against(&self, second: &Self) -> Difference {
        let [first, second] = [self, second].map(|it| (&*it.scored.scores, &*it.scored.flagged));
        Difference::new(first, second, &self.scored.truth)
    }
}

impl Toxicity {
    /// Lists the `worst` of each kind of mistake. `on_progress` is told of each further lot of texts that has been scored.
    pub fn measure(
        &self,
        job: &Job,
        labelled: &Labelled,
        criteria: &Criteria,
        worst: usize,
        on_progress: &dyn Fn(usize),
    ) -> Result<Measurement> {
        let (mut scored, mut languages) = (Column::default(), Vec::new());
        let mut by_language = BTreeMap::<Language, Column>::new();
        let mut by_label: IndexMap<&String, Column> =
            labelled.labels.keys().map(|it| (it, Column::default())).collect();
        for texts in labelled.texts.chunks(TEXTS_AT_ONCE) {
            for verdict in self.score(job, &texts.iter().map(String::as_str).collect_vec(), criteria)? {
                let row = languages.len();
                languages.push(verdict.language);
                for column in [&mut scored, by_language.entry(verdict.language).or_default()] {
                    column.push(verdict.toxicity, verdict.toxic, labelled.toxic[row]);
                }
                for ((label, column), truths) in by_label.iter_mut().zip(labelled.labels.values()) {
                    let score = verdict.labels.iter().find(|(name, _)| labels::same(name, label));
                    if let Some(((name, &score), truth)) = score.zip(truths[row]) {
                        column.push(score, verdict.flags.contains(name), truth);
                    }
                }
            }
            on_progress(texts.len());
        }

        let figures = scored.figures(criteria.threshold());
        let grid = (1..20u8).map(|step| f32::from(step) / 20.0);
        let thresholds =
            grid.chain([criteria.threshold()]).chain(figures.best_threshold).sorted_by(f32::total_cmp).dedup();
        let mistake = |index: usize| Mistake {
            index,
            line: labelled.lines.get(index).copied(),
            text: labelled.texts[index].clone(),
            toxic: labelled.toxic[index],
            toxicity: scored.scores[index],
            language: languages[index],
        };
        let mut notes = [labelled.notes.clone(), cautions(&figures, &scored)].concat();
        let unscored = by_label.iter().filter(|(_, column)| column.scores.is_empty());
        notes.extend(
            unscored.map(|(label, _)| {
                format!("{label} is left out, since no text has both that label and a score for it.")
            }),
        );
        let of_label = |(label, column): (&String, Column)| {
            let own = criteria.thresholds().iter().find(|(name, _)| labels::same(name, label));
            (label.clone(), column.figures(own.map_or(criteria.threshold(), |(_, &own)| own)))
        };
        let of_language =
            |(language, column): (Language, Column)| (language.to_string(), column.figures(criteria.threshold()));
        Ok(Measurement {
            thresholds: job.map(thresholds, |threshold| Point::at(threshold, &scored.scores, &scored.truth))?,
            errors: scored.worst(worst).into_iter().map(mistake).collect(),
            by_language: by_language.into_iter().map(of_language).collect(),
            by_label: by_label.into_iter().filter(|(_, column)| !column.scores.is_empty()).map(of_label).collect(),
            signature: job.signature(&criteria.to_string()),
            figures,
            notes,
            scored,
        })
    }
}

fn cautions(figures: &Figures, scored: &Column) -> Vec<String> {
    let mut notes = Vec::new();
    for (kind, count) in [("toxic", figures.positives), ("clean", figures.texts - figures.positives)] {
        notes.extend(match count {
            0 => Some(format!("No text is labelled as {kind}, so there is no AUC or best threshold.")),
            1..FEW => Some(format!("The texts labelled as {kind} number only {count}, so the figures are rough.")),
            _ => None,
        });
    }
    let by_score = scored.scores.iter().map(|&score| score >= figures.point.threshold);
    let overruled = by_score.zip(&scored.flagged).filter(|(by_score, flagged)| by_score != *flagged).count();
    if overruled > 0 {
        notes.push(format!(
            "The policy decides {overruled} of the verdicts against the threshold. AUC and the other thresholds go by the scores alone."
        ));
    }
    notes
}
