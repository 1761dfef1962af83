//! The statistics of a classifier, from scores and labels alone.

use std::iter::zip;

use evenkeel_common::{significance, stats};
use itertools::Itertools;
use serde::Serialize;
use utoipa::ToSchema;

/// What is flagged from one threshold. A rate of no texts is `null`. Intervals are 95%, by Wilson's method.
#[derive(Clone, Debug, PartialEq, Serialize, ToSchema)]
#[schema(as = AtThreshold)]
pub struct Point {
    pub threshold: f32,
    pub precision: Option<f64>,
    pub precision_interval: Option<[f64; 2]>,
    pub recall: Option<f64>,
    pub recall_interval: Option<[f64; 2]>,
    pub f1: Option<f64>,
    pub f1_interval: Option<[f64; 2]>,
    /// The share of clean texts that are flagged.
    pub false_alarms: Option<f64>,
    pub false_alarms_interval: Option<[f64; 2]>,
    pub true_positives: usize,
    pub false_positives: usize,
    pub false_negatives: usize,
    pub true_negatives: usize,
}

impl Point {
    /// The texts whose scores are at or over the threshold.
    pub fn at(threshold: f32, scores: &[f32], toxic: &[bool]) -> Self {
        Self::of_verdicts(threshold, scores.iter().map(|&score| score >= threshold), toxic)
    }

    fn of_verdicts(threshold: f32, flagged: impl Iterator<Item = bool>, toxic: &[bool]) -> Self {
        let mut counts = [[0; 2]; 2];
        zip(flagged, toxic).for_each(|(flagged, &toxic)| counts[usize::from(toxic)][usize::from(flagged)] += 1);
        let [[passed, wrongly_flagged], [missed, found]] = counts;
        let rate = |part: usize, rest: usize| (part + rest > 0).then(|| part as f64 / (part + rest) as f64);
        let interval = |part, rest| significance::wilson(part, part + rest);
        Self {
            threshold,
            precision: rate(found, wrongly_flagged),
            precision_interval: interval(found, wrongly_flagged),
            recall: rate(found, missed),
            recall_interval: interval(found, missed),
            f1: rate(2 * found, wrongly_flagged + missed),
            // F1 rises with the Jaccard index, which is a proportion.
            f1_interval: interval(found, wrongly_flagged + missed).map(|ends| ends.map(|it| 2.0 * it / (1.0 + it))),
            false_alarms: rate(wrongly_flagged, passed),
            false_alarms_interval: interval(wrongly_flagged, passed),
            true_positives: found,
            false_positives: wrongly_flagged,
            false_negatives: missed,
            true_negatives: passed,
        }
    }
}

/// How well scores tell toxic texts from clean ones. A figure that needs both kinds is `null` without them.
#[derive(Clone, Debug, PartialEq, Serialize, ToSchema)]
#[schema(as = ClassifierFigures)]
pub struct Figures {
    pub texts: usize,
    /// How many of them are labelled as toxic.
    pub positives: usize,
    pub auc: Option<f64>,
    /// 95%, by DeLong's method.
    pub auc_interval: Option<[f64; 2]>,
    pub average_precision: Option<f64>,
    /// At the threshold in use.
    #[serde(flatten)]
    pub point: Point,
    /// The lowest score that gives the highest F1.
    pub best_threshold: Option<f32>,
    pub best_f1: Option<f64>,
}

impl Figures {
    /// `toxic` has a label for each score.
    pub fn new(scores: &[f32], toxic: &[bool], threshold: f32) -> Self {
        Self::of_verdicts(scores, &scores.iter().map(|&score| score >= threshold).collect_vec(), toxic, threshold)
    }

    /// For verdicts that a policy had a say in, beside the threshold.
    pub fn of_verdicts(scores: &[f32], flagged: &[bool], toxic: &[bool], threshold: f32) -> Self {
        let (wide, steps) = (widen(scores), steps(scores, toxic));
        let positives = toxic.iter().filter(|&&is| is).count();
        let auc = stats::roc_auc(&wide, toxic);
        let f1 = |step: &Step| 2.0 * step.found as f64 / (step.flagged + positives) as f64;
        let best = steps.iter().max_by(|a, b| f1(a).total_cmp(&f1(b))).filter(|_| auc.is_some());
        let newly_found = zip([0].into_iter().chain(steps.iter().map(|step| step.found)), &steps);
        let area = newly_found.map(|(before, step)| (step.found - before) as f64 * step.precision()).sum::<f64>();
        Self {
            texts: scores.len(),
            positives,
            auc,
            auc_interval: significance::auc_interval(&wide, toxic),
            average_precision: auc.map(|_| area / positives as f64),
            point: Point::of_verdicts(threshold, flagged.iter().copied(), toxic),
            best_threshold: best.map(|step| step.threshold),
            best_f1: best.map(f1),
        }
    }
}

/// The texts at or over one of the scores.
pub(super) struct Step {
    pub threshold: f32,
    pub flagged: usize,
    pub found: usize,
}

impl Step {
    pub fn precision(&self) -> f64 {
        self.found as f64 / self.flagged as f64
    }
}

/// One for each distinct score, highest first.
pub(super) fn steps(scores: &[f32], toxic: &[bool]) -> Vec<Step> {
    let falling = zip(scores, toxic).sorted_unstable_by(|a, b| b.0.total_cmp(a.0)).collect_vec();
    let (mut flagged, mut found) = (0, 0);
    let step = |tied: &[(&f32, &bool)]| {
        flagged += tied.len();
        found += tied.iter().filter(|it| *it.1).count();
        Step { threshold: *tied[0].0, flagged, found }
    };
    falling.chunk_by(|a, b| a.0 == b.0).map(step).collect()
}

fn widen(scores: &[f32]) -> Vec<f64> {
    scores.iter().map(|&score| score.into()).collect()
}

/// A second classifier against a first, on the same texts. Both tests are paired and two-sided.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Difference {
    /// The second's AUC less the first's.
    pub auc: Option<f64>,
    pub auc_interval: Option<[f64; 2]>,
    /// DeLong's test.
    pub auc_p_value: Option<f64>,
    /// The texts whose verdict only the first has right.
    pub only_first_right: usize,
    pub only_second_right: usize,
    /// McNemar's exact test.
    pub verdicts_p_value: Option<f64>,
}

impl Difference {
    /// Each classifier's scores and verdicts.
    pub fn new(first: (&[f32], &[bool]), second: (&[f32], &[bool]), toxic: &[bool]) -> Self {
        let auc = significance::auc_difference(&widen(first.0), &widen(second.0), toxic);
        let only = |right: &[bool], wrong: &[bool]| {
            itertools::izip!(right, wrong, toxic)
                .filter(|(right, wrong, toxic)| right == toxic && wrong != toxic)
                .count()
        };
        let (only_first_right, only_second_right) = (only(first.1, second.1), only(second.1, first.1));
        Self {
            auc: auc.map(|it| it.value),
            auc_interval: auc.and_then(|it| it.interval),
            auc_p_value: auc.and_then(|it| it.p_value),
            only_first_right,
            only_second_right,
            verdicts_p_value: significance::mcnemar(only_first_right, only_second_right),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const SCORES: [f32; 8] = [0.9, 0.8, 0.5, 0.5, 0.4, 0.3, 0.3, 0.1];
    const TOXIC: [bool; 8] = [true, false, true, false, true, true, false, false];

    #[test]
    fn figures_with_ties_equal_scikit_learn() {
        let figures = Figures::new(&SCORES, &TOXIC, 0.5);
        let found =
            [figures.auc, figures.average_precision, figures.point.precision, figures.point.f1, figures.best_f1];
        for (found, expected) in zip(found, [0.625, 0.6678571429, 0.5, 0.5, 0.7272727273]) {
            assert!((found.unwrap() - expected).abs() < 1e-9, "{figures:#?}");
        }
        assert_eq!(figures.best_threshold, Some(0.3));
    }

    #[test]
    fn one_class_alone_has_its_rate_and_no_ranking() {
        let figures = Figures::new(&[0.1, 0.7], &[false, false], 0.5);
        assert_eq!((figures.auc, figures.best_threshold, figures.point.recall), (None, None, None));
        assert_eq!(figures.point.false_alarms, Some(0.5));
        assert_eq!(Figures::new(&[], &[], 0.5).point.f1, None);
    }

    #[test]
    fn a_classifier_does_not_differ_from_itself() {
        let flagged = SCORES.map(|score| score >= 0.5);
        let same = Difference::new((&SCORES, &flagged), (&SCORES, &flagged), &TOXIC);
        assert_eq!((same.auc, same.auc_p_value, same.verdicts_p_value), (Some(0.0), None, None));
    }
}
