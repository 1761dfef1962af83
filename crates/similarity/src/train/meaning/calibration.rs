//! Fitting the meaning model's calibration on pairs that it was not trained on.

use evenkeel_common::{Result, stats};
use evenkeel_language::Language;
use evenkeel_models::Job;
use itertools::Itertools;
use strum::VariantArray;

use super::tables::Labelled;
use crate::meaning::{Calibration, Head, Meaning};
use crate::train::logistic::regress;

const FEWEST_ROWS: usize = 30;

/// `job` has the model in its `meaning` role for English.
pub fn fit(job: &Job, rows: &[Labelled]) -> Result<Calibration> {
    let meaning = Meaning::new(job, Language::english())?;
    let logits = meaning.logits(&rows.iter().map(Labelled::texts).collect_vec())?;
    let mut calibration = Calibration::default();
    for &head in Head::VARIANTS.iter().filter(|&&head| meaning.has(head)) {
        let known = rows.iter().zip(&logits).filter_map(|(row, logits)| logits.get(head).zip(row.targets.get(head)));
        let (scores, targets): (Vec<f64>, Vec<f64>) = known.map(|(a, b)| (f64::from(a), f64::from(b))).unzip();
        let [bias, slope] = regress(&scores.iter().map(|&logit| [1.0, logit]).collect_vec(), &targets);
        let auc = stats::roc_auc(&scores, &targets.iter().map(|&target| target >= 0.5).collect_vec());
        match auc.zip(stats::spearman(&scores, &targets)).filter(|_| scores.len() >= FEWEST_ROWS && slope > 0.0) {
            Some((auc, spearman)) => {
                eprintln!("{head}: ROC AUC {auc:.3} and Spearman {spearman:.3} on {} pairs", scores.len());
                calibration.heads.insert(head, [bias as f32, slope as f32]);
            }
            None => {
                eprintln!("{head} is not calibrated: that takes {FEWEST_ROWS} held-out pairs that it can tell apart")
            }
        }
    }
    Ok(calibration)
}
