//! Adapting a classifier to a few hundred labels. So few would make an encoder forget more than it learns, so the encoder
//! stays as it is, and only the line between toxic and clean moves.

use std::fs;
use std::path::Path;

use evenkeel_common::stats::{logit, sigmoid};
use evenkeel_common::{Error, Result};
use evenkeel_language::{Language, identify};
use evenkeel_similarity::train::logistic::regress;
use indexmap::IndexMap;
use itertools::{Itertools, izip};
use rand::rngs::StdRng;

use super::linear::fit_ngrams;
use super::tables::Text;
use crate::measure::Point;
use crate::toxicity::adaptation::{self, Weights};
use crate::toxicity::classifier::{Classifier, lowercase};
use crate::toxicity::labels::{BUILT_IN, TOXIC};
use crate::toxicity::ngrams::FEATURES;
use crate::toxicity::thresholds::LIKELY;

const FOLDS: u64 = 10;
const FEWEST_OF_A_CLASS: usize = 10;
const FEWEST_OF_A_LANGUAGE: usize = 30;
/// The regression's penalty is the same for each signal, so a signal that is scaled down earns its weight more slowly.
const KIND_SCALE: f32 = 0.05;
/// The share of clean texts that may be flagged beyond those that the base flags.
const MORE_FALSE_ALARMS: f64 = 0.005;

struct Row<'a> {
    text: &'a Text,
    scores: IndexMap<String, f32>,
    /// By n-grams that were fitted without this row.
    ngrams: f32,
}

impl Row<'_> {
    fn fold(&self) -> u64 {
        self.text.group % FOLDS
    }
}

pub(super) fn run(texts: &[Text], base: &Classifier, output: &Path, random: &mut StdRng) -> Result<()> {
    if base.is_adapted() {
        return Err(Error::Invalid(
            "--base is adapted already; adapt the model that it came from, with all your rows".into(),
        ));
    }
    let by_language = texts.iter().into_group_map_by(|text| identify(&lowercase(&text.text)).language);
    let (languages, used): (Vec<Language>, Vec<_>) = by_language
        .into_iter()
        .filter(|(_, texts)| texts.len() >= FEWEST_OF_A_LANGUAGE)
        .sorted_by_key(|it| it.0)
        .unzip();
    let used = used.concat();
    let toxic = used.iter().filter(|text| text.is_toxic()).count();
    if toxic.min(used.len() - toxic) < FEWEST_OF_A_CLASS {
        return Err(Error::Invalid(format!(
            "adapting takes {FEWEST_OF_A_LANGUAGE} rows of one language, with {FEWEST_OF_A_CLASS} toxic and \
             {FEWEST_OF_A_CLASS} clean ones; a few hundred do better"
        )));
    }

    let scores = base.score(&used.iter().map(|text| text.text.as_str()).collect_vec())?;
    let mut rows = izip!(&used, scores).map(|(text, scores)| Row { text, scores, ngrams: 0.0 }).collect_vec();
    for fold in 0..FOLDS {
        let others = rows.iter().filter(|row| row.fold() != fold).map(|row| row.text).collect_vec();
        let (ngrams, _) = fit_ngrams(&others, None, FEATURES, random);
        rows.iter_mut()
            .filter(|row| row.fold() == fold)
            .for_each(|row| row.ngrams = ngrams.score(&lowercase(&row.text.text)));
    }
    let weights =
        Weights { languages: languages.iter().map(ToString::to_string).collect(), ..fit(&rows.iter().collect_vec()) };

    base.copy_to(output)?;
    let json = serde_json::to_string_pretty(&weights).map_err(Error::internal)? + "\n";
    let ngrams = fit_ngrams(&used, None, FEATURES, random).0.to_bytes();
    for (file, bytes) in [(adaptation::NGRAMS_FILE, ngrams), (adaptation::FILE, json.into_bytes())] {
        fs::write(output.join(file), bytes).map_err(Error::file(&output.join(file)))?;
    }
    eprintln!("adapted to {} rows in {}", rows.len(), languages.iter().join(", "));
    if rows.len() < texts.len() {
        eprintln!(
            "{} rows are left out: their languages have fewer than {FEWEST_OF_A_LANGUAGE}",
            texts.len() - rows.len()
        );
    }
    report(&rows);
    Ok(())
}

/// Then moves the line to the best F1 that costs hardly any new false alarms.
fn fit(rows: &[&Row]) -> Weights {
    let scale = |label: &str| if label == TOXIC { 1.0 } else { KIND_SCALE };
    let signals = |row: &&Row| -> [f64; BUILT_IN.len() + 2] {
        let labels = BUILT_IN.map(|label| row.scores.get(label).map_or(0.0, |&score| scale(label) * logit(score)));
        let signals = [1.0, row.ngrams].into_iter().chain(labels).map(f64::from);
        signals.collect_array().expect("there is one for each label")
    };
    let targets = rows.iter().map(|row| f64::from(row.text.toxic)).collect_vec();
    let [bias, ngrams, labels @ ..] = regress(&rows.iter().map(signals).collect_vec(), &targets).map(|it| it as f32);
    let labels = izip!(BUILT_IN, labels).map(|(label, weight)| (label.to_owned(), weight * scale(label))).collect();
    let weights = Weights { languages: Vec::new(), bias, ngrams, labels };

    let logits = rows.iter().map(|row| weights.logit(&row.scores, row.ngrams)).collect_vec();
    let [.., before] = rates(rows, rows.iter().map(|row| row.scores[TOXIC]));
    let lines = (-60..=200).map(|step| step as f32 / 20.0);
    let rated = lines.map(|line| (line, rates(rows, logits.iter().map(|logit| sigmoid(logit - line)))));
    let allowed = rated.filter(|(_, [.., false_alarms])| *false_alarms <= before + MORE_FALSE_ALARMS);
    let best = allowed.max_by(|(_, [a, ..]), (_, [b, ..])| a.total_cmp(b));
    Weights { bias: bias - best.map_or(0.0, |(line, _)| line), ..weights }
}

/// Each row is scored by weights that were fitted without it.
fn report(rows: &[Row]) {
    let folds = (0..FOLDS).map(|fold| fit(&rows.iter().filter(|row| row.fold() != fold).collect_vec())).collect_vec();
    let rows = rows.iter().collect_vec();
    let adapted = rows.iter().map(|row| sigmoid(folds[row.fold() as usize].logit(&row.scores, row.ngrams)));
    let (before, after) = (rates(&rows, rows.iter().map(|row| row.scores[TOXIC])), rates(&rows, adapted));
    eprintln!("held out, at 0.5    F1   found  false alarms");
    for (name, [f1, found, false_alarms]) in [("before", before), ("after", after)] {
        eprintln!("{name:<16} {f1:.3} {:>6.1}% {:>12.1}%", 100.0 * found, 100.0 * false_alarms);
    }
    if after[0] <= before[0] {
        eprintln!("the adapted model is no better than its base: keep the base, or label more rows");
    }
}

/// F1, recall and the rate of false alarms, at even odds.
fn rates(rows: &[&Row], scores: impl Iterator<Item = f32>) -> [f64; 3] {
    let point = Point::at(LIKELY, &scores.collect_vec(), &rows.iter().map(|row| row.text.is_toxic()).collect_vec());
    [point.f1, point.recall, point.false_alarms].map(Option::unwrap_or_default)
}
