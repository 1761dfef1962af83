//! Measurements as one HTML file, with their curves.

use evenkeel_common::{Result, html};
use itertools::Itertools;
use serde_json::{Value, json};

use super::figures::{Step, steps};
use super::{Measurement, Point};

/// A plot's side, in the units of its points.
const SIDE: f64 = 400.0;

/// Each model comes with its name. A second is compared with the first.
pub fn render(title: &str, models: &[(&str, &Measurement)]) -> Result<String> {
    let difference = models.iter().collect_tuple().map(|((_, first), (_, second))| first.against(second));
    let models = models.iter().map(|&(name, it)| {
        // As a wider float, 0.35 would print with a tail.
        let exact = |threshold: f32| threshold.to_string();
        json!({
            "name": name, "found": it, "curves": curves(it), "threshold": exact(it.figures.point.threshold),
            "best": it.figures.best_threshold.map(exact),
            "thresholds": it.thresholds.iter().map(|point| exact(point.threshold)).collect_vec(),
        })
    });
    let values = json!({"title": title, "models": models.collect_vec(), "difference": difference});
    html::render(include_str!("report.html"), values)
}

fn curves(measurement: &Measurement) -> Option<Value> {
    let Measurement { figures, scored, .. } = measurement;
    figures.auc?;
    let steps = steps(&scored.scores, &scored.truth);
    let recall = |step: &Step| step.found as f64 / figures.positives as f64;
    let false_alarms = |step: &Step| (step.flagged - step.found) as f64 / (figures.texts - figures.positives) as f64;
    // A rate holds from its score down to the next one.
    let by_threshold = |rate: &dyn Fn(&Step) -> f64| {
        let lower = steps.iter().skip(1).map(|step| step.threshold).chain([0.0]);
        line(steps.iter().zip(lower).flat_map(|(step, lower)| [step.threshold, lower].map(|x| (x.into(), rate(step)))))
    };
    let before = [0.0].into_iter().chain(steps.iter().map(recall));
    let precision = before.zip(&steps).flat_map(|(before, step)| [before, recall(step)].map(|x| (x, step.precision())));
    let Point { precision: precision_now, recall: recall_now, false_alarms: false_alarms_now, .. } = figures.point;
    Some(json!({
        "roc": line([(0.0, 0.0)].into_iter().chain(steps.iter().map(|step| (false_alarms(step), recall(step))))),
        "roc_now": false_alarms_now.zip(recall_now).map(place),
        "precision_recall": line(precision),
        "precision_recall_now": recall_now.zip(precision_now).map(place),
        "precision": by_threshold(&Step::precision),
        "recall": by_threshold(&recall),
    }))
}

fn place((x, y): (f64, f64)) -> (u32, u32) {
    ((x * SIDE).round() as u32, ((1.0 - y) * SIDE).round() as u32)
}

/// Rounding leaves at most a few points for each unit, however many texts there are.
fn line(points: impl Iterator<Item = (f64, f64)>) -> String {
    points.map(place).dedup().map(|(x, y)| format!("{x},{y}")).join(" ")
}
