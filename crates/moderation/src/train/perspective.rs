//! `evenkeel train perspective`: the map from a classifier's scores to Perspective's.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use evenkeel_common::stats::{logit, mean, quantile, sigmoid};
use evenkeel_common::table::Table;
use evenkeel_common::{Error, Result, adam, progress};
use evenkeel_language::Language;
use evenkeel_models::{Models, Role};
use indexmap::IndexMap;
use itertools::{Itertools, izip};
use strum::VariantArray;

use crate::toxicity::perspective::{Attribute, Curve, SCALE_FILE, STEP_WIDTH, STEPS, Scale, climbed};
use crate::toxicity::{Choices, Settings, Toxicity, labels};

/// Rows whose number, counted from 1, is a multiple of this are only tested on.
const HELD_OUT_ONE_IN: usize = 5;
const FEWEST_ROWS: usize = 50;
const SCORED_AT_ONCE: usize = 128;
const ROUNDS: usize = 1000;
const LEARNING_RATE: f32 = 0.05;
/// Where rows are few, an attribute's logit goes on rising with its own label's, at this slope.
const OWN_SLOPE: f32 = 0.4;
/// How hard the weights are pulled back to that, against the summed errors.
const PULL: f32 = 0.5;
/// The thresholds at which the report compares verdicts.
const THRESHOLDS: [f32; 3] = [0.5, 0.7, 0.9];

/// `evenkeel train perspective --help` explains each field.
pub struct Recipe {
    pub model: PathBuf,
    pub table: PathBuf,
}

type Labels = IndexMap<String, f32>;
/// Our scores for a text, and Perspective's for one attribute.
type Example<'a> = (&'a Labels, f32);

struct Row {
    text: String,
    scores: BTreeMap<Attribute, f32>,
}

pub fn run(recipe: Recipe, models: &evenkeel_models::Settings, settings: &Settings) -> Result<()> {
    let rows = read(&recipe.table)?;
    let folder = recipe.model.canonicalize().map_err(Error::file(&recipe.model))?;
    let ours = score(&rows, &folder, models, settings)?;

    let mut scale = Scale::new();
    println!("On held-out rows: the mean absolute error, and texts over a threshold by Perspective/the map/both.");
    let thresholds = THRESHOLDS.map(|threshold| format!("{threshold:>14}")).concat();
    println!("{:<18}{:>6}{:>8}{:>10}{:>10}{thresholds}", "attribute", "rows", "mapped", "unmapped", "constant");
    for &attribute in Attribute::VARIANTS.iter().filter(|attribute| ours[0].contains_key(attribute.label())) {
        let examples = izip!(1.., &rows, &ours)
            .filter_map(|(number, row, ours)| Some((number, (ours, *row.scores.get(&attribute)?))));
        let (held_out, fitted): (Vec<_>, Vec<_>) = examples.partition(|(number, _)| number % HELD_OUT_ONE_IN == 0);
        let [held_out, fitted] =
            [held_out, fitted].map(|part| part.into_iter().map(|(_, example)| example).collect_vec());
        if held_out.len() + fitted.len() < FEWEST_ROWS || held_out.is_empty() || fitted.is_empty() {
            println!("{attribute:<18} has too few scores, and stays unmapped");
            continue;
        }
        let curve = fit(attribute.label(), &fitted);
        report(attribute, &curve, median(&fitted), &held_out);
        scale.insert(attribute, curve);
    }
    if scale.is_empty() {
        return Err(Error::Invalid(format!("no attribute that the model can give has {FEWEST_ROWS} scores; add rows")));
    }
    let path = folder.join(SCALE_FILE);
    std::fs::write(&path, serde_json::to_string(&scale).map_err(Error::internal)? + "\n").map_err(Error::file(&path))
}

/// An empty cell is a score that was not asked for.
fn read(path: &Path) -> Result<Vec<Row>> {
    let table = Table::open(path, &[&["text"]])?;
    let text = table.column(&["text"])?;
    let columns = Attribute::VARIANTS.iter().filter_map(|&it| Some((it, table.optional(&[&it.to_string()])?)));
    let columns = columns.collect_vec();
    let rows = table.map(|row| {
        let row = row?;
        let filled = columns.iter().filter(|(_, column)| !row.text(*column).trim().is_empty());
        let scores = filled.map(|&(attribute, column)| match row.number(column)? {
            score if (0.0..=1.0).contains(&score) => Ok((attribute, score as f32)),
            _ => Err(row.error_in(column, "give Perspective's score, from 0 to 1")),
        });
        Ok(Row { text: row.text(text).to_owned(), scores: scores.try_collect()? })
    });
    let rows = rows.collect::<Result<Vec<_>>>()?;
    if rows.iter().filter(|row| !row.scores.is_empty()).count() < FEWEST_ROWS {
        return Err(Error::Invalid(format!(
            "{}: give {FEWEST_ROWS} rows or more, with Perspective's scores in any of the columns {}",
            path.display(),
            Attribute::VARIANTS.iter().join(", ").to_lowercase()
        )));
    }
    Ok(rows)
}

/// As the server would, with this model alone for every language.
fn score(rows: &[Row], model: &Path, models: &evenkeel_models::Settings, settings: &Settings) -> Result<Vec<Labels>> {
    let with_model = |models: evenkeel_models::Settings, language| {
        let models = models.with_model(language, Role::Toxicity, &model.to_string_lossy());
        models.with_model(language, Role::SecondOpinion, "none")
    };
    let job = Models::new(&Language::all().fold(models.clone(), with_model))?.job();
    let toxicity = Toxicity::new(settings, BTreeMap::new())?;
    let criteria = toxicity.criteria(&job, Choices::default())?;
    let (mut scores, bar) = (Vec::new(), progress::rows("Scoring", Some(rows.len() as u64)));
    for rows in rows.chunks(SCORED_AT_ONCE) {
        let verdicts = toxicity.score(&job, &rows.iter().map(|row| row.text.as_str()).collect_vec(), &criteria)?;
        scores.extend(verdicts.into_iter().map(|verdict| verdict.labels));
        bar.inc(rows.len() as u64);
    }
    bar.finish_and_clear();
    Ok(scores)
}

/// Least absolute errors, by gradient steps after each of which a negative weight is put back to 0.
fn fit(own: &str, examples: &[Example]) -> Curve {
    let names = examples[0].0.keys().filter(|label| labels::is_abuse(label)).collect_vec();
    let features = |labels: &Labels| names.iter().flat_map(|&name| climbed(labels[name])).collect_vec();
    let mut inputs = examples.iter().map(|(labels, _)| features(labels)).collect_vec();
    // Centred inputs let a weight move without the bias having to follow.
    let centre = |at: usize| inputs.iter().map(|input| input[at]).sum::<f32>() / inputs.len() as f32;
    let centres = (0..names.len() * STEPS).map(centre).collect_vec();
    for input in &mut inputs {
        input.iter_mut().zip(&centres).for_each(|(value, centre)| *value -= centre);
        input.push(1.0);
    }
    let start = names.iter().flat_map(|&name| [if name == own { OWN_SLOPE * STEP_WIDTH } else { 0.0 }; STEPS]);
    let start = start.chain([logit(median(examples))]).collect_vec();
    let dot = |a: &[f32], b: &[f32]| a.iter().zip(b).map(|(a, b)| a * b).sum::<f32>();

    let (mut weights, mut moments) = (start.clone(), vec![[0.0; 2]; start.len()]);
    for round in 0..ROUNDS {
        let mut gradients = weights.iter().zip(&start).map(|(weight, start)| PULL * (weight - start)).collect_vec();
        for (input, (_, target)) in inputs.iter().zip(examples) {
            let score = sigmoid(dot(&weights, input));
            let slope = (score - target).signum() * score * (1.0 - score);
            gradients.iter_mut().zip(input).for_each(|(gradient, value)| *gradient += slope * value);
        }
        let step = adam::Step::new(round + 1, LEARNING_RATE * (1.0 - round as f32 / ROUNDS as f32), [0.9, 0.999], 0.0);
        for (weight, [mean, square], gradient) in izip!(&mut weights, &mut moments, gradients) {
            step.apply([weight, mean, square], gradient);
        }
        weights[..centres.len()].iter_mut().for_each(|weight| *weight = weight.max(0.0));
    }
    let by_label = names.into_iter().cloned().zip(weights.as_chunks().0.iter().copied());
    Curve { bias: weights[centres.len()] - dot(&weights, &centres), weights: by_label.collect() }
}

fn median(examples: &[Example]) -> f32 {
    let scores = examples.iter().map(|&(_, score)| f64::from(score)).sorted_by(f64::total_cmp).collect_vec();
    quantile(&scores, 0.5).unwrap_or(0.5) as f32
}

fn mean_error(examples: &[Example], guess: impl Fn(&Labels) -> f32) -> f64 {
    mean(examples.iter().map(|(labels, score)| f64::from((guess(labels) - score).abs()))).unwrap_or(0.0)
}

/// `constant` is the best guess that ignores the text. A map that is no better has learned nothing.
fn report(attribute: Attribute, curve: &Curve, constant: f32, held_out: &[Example]) {
    let mapped = mean_error(held_out, |labels| curve.at(labels));
    let unmapped = mean_error(held_out, |labels| labels[attribute.label()]);
    let constant = mean_error(held_out, |_| constant);
    let over = THRESHOLDS.map(|threshold| {
        let verdicts = held_out.iter().map(|(labels, score)| (*score >= threshold, curve.at(labels) >= threshold));
        let counts = verdicts.fold([0; 3], |[all_theirs, all_ours, both], (theirs, ours)| {
            [all_theirs + usize::from(theirs), all_ours + usize::from(ours), both + usize::from(theirs && ours)]
        });
        format!("{:>14}", counts.iter().join("/"))
    });
    println!("{attribute:<18}{:>6}{mapped:>8.3}{unmapped:>10.3}{constant:>10.3}{}", held_out.len(), over.concat());
}

#[cfg(test)]
mod tests {
    use rand::rngs::StdRng;
    use rand::{RngExt, SeedableRng};

    use super::*;

    fn texts(count: usize, seed: u64) -> Vec<Labels> {
        let mut random = StdRng::seed_from_u64(seed);
        let mut text = |_| ["toxic", "threat"].map(|label| (label.to_owned(), sigmoid(random.random_range(-8.0..6.0))));
        (0..count).map(|number| text(number).into()).collect()
    }

    fn scored(texts: &[Labels], theirs: fn(&Labels) -> f32) -> Vec<Example<'_>> {
        texts.iter().map(|labels| (labels, theirs(labels))).collect()
    }

    #[test]
    fn a_bent_scale_that_follows_two_labels_is_learned() {
        let theirs = |labels: &Labels| 0.1 + 0.6 * labels["threat"].sqrt() + 0.15 * labels["toxic"];
        let curve = fit("threat", &scored(&texts(200, 1), theirs));
        let error = mean_error(&scored(&texts(200, 2), theirs), |labels| curve.at(labels));
        assert!(error < 0.02, "{error}");
    }

    #[test]
    fn the_map_never_falls_even_where_the_rows_do() {
        let curve = fit("threat", &scored(&texts(100, 1), |labels| (labels["threat"] - labels["toxic"]).abs()));
        for (text, label) in itertools::iproduct!(texts(100, 2), ["toxic", "threat"]) {
            let mut higher = text.clone();
            higher[label] = text[label].sqrt();
            assert!(curve.at(&higher) >= curve.at(&text));
        }
    }
}
