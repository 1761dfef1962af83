//! Fitting the meaning model's calibration on pairs that it was not trained on.

use evenkeel_common::{Result, stats};
use evenkeel_language::{Language, LanguageChoice};
use evenkeel_models::Job;
use itertools::Itertools;
use strum::VariantArray;

use super::tables::Labelled;
use crate::meaning::{Calibration, Head, Meaning, Signals};
use crate::score::language_of;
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
    calibration.verdict = fit_verdict(&meaning, rows)?;
    Ok(calibration)
}

/// On the rows that know both directions.
fn fit_verdict(meaning: &Meaning, rows: &[Labelled]) -> Result<Option<[f32; Signals::COUNT]>> {
    let same = |row: &Labelled| Some(f64::from(row.targets.get(Head::Forward)?.min(row.targets.get(Head::Backward)?)));
    let known = rows.iter().filter_map(|row| Some((row.texts(), same(row)?)));
    let by_language = known.into_group_map_by(|((a, b), _)| language_of(a, b, LanguageChoice::Auto));
    let (mut signals, mut targets) = (Vec::new(), Vec::new());
    for (language, rows) in by_language.into_iter().sorted_by_key(|(language, _)| *language) {
        let compared = meaning.compare(&rows.iter().map(|(texts, _)| *texts).collect_vec(), language)?;
        for (Signals(own), (_, target)) in compared.iter().zip(rows).filter_map(|(it, row)| Some((it.signals()?, row)))
        {
            signals.push(own.map(f64::from));
            targets.push(target);
        }
    }
    let kept = targets.iter().filter(|&&target| target >= 0.5).count();
    if kept.min(targets.len() - kept) < FEWEST_ROWS {
        eprintln!(
            "the verdict is not calibrated: that takes {FEWEST_ROWS} held-out pairs that say the same, and as many that don't"
        );
        return Ok(None);
    }
    let weights = regress(&signals, &targets);
    let logit = |signals: &[f64; Signals::COUNT]| signals.iter().zip(weights).map(|(a, b)| a * b).sum::<f64>();
    let right = signals.iter().zip(&targets).filter(|(it, target)| (logit(it) >= 0.0) == (**target >= 0.5)).count();
    eprintln!("verdict: right on {right} of the {} pairs that it was fitted to", targets.len());
    Ok(Some(weights.map(|weight| weight as f32)))
}
