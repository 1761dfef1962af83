//! 95% intervals and two-sided tests. An undefined figure is `None`, never NaN.

use itertools::Itertools;
use statrs::distribution::{Binomial, ContinuousCDF, DiscreteCDF, Normal, StudentsT};

use crate::stats;

pub const LEVEL: f64 = 0.05;
/// The normal quantile of a 95% interval.
const Z: f64 = 1.959963984540054;

/// A mean, or a difference, with its uncertainty.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Estimate {
    pub value: f64,
    pub interval: Option<[f64; 2]>,
    /// Of the hypothesis that it is 0.
    pub p_value: Option<f64>,
}

impl Estimate {
    fn new(value: f64, error: f64, distribution: Option<impl ContinuousCDF<f64, f64>>) -> Self {
        let distribution = distribution.filter(|_| error.is_finite());
        let margin = distribution.as_ref().map(|it| it.inverse_cdf(1.0 - LEVEL / 2.0) * error);
        let statistic = Some((value / error).abs()).filter(|it| !it.is_nan());
        let p_value = distribution.zip(statistic).map(|(it, at)| if at.is_finite() { 2.0 * it.sf(at) } else { 0.0 });
        Self { value, interval: margin.map(|margin| [value - margin, value + margin]), p_value }
    }
}

/// Student's t for the mean of values that come in groups of alike ones, each given as its sum and count. With one value
/// in each group it is the usual interval, and on differences the paired test.
pub fn mean_of_groups(groups: &[(f64, f64)]) -> Option<Estimate> {
    let (sum, count) = groups.iter().fold((0.0, 0.0), |all, group| (all.0 + group.0, all.1 + group.1));
    let (mean, size) = ((count > 0.0).then(|| sum / count)?, groups.len() as f64);
    let squares: f64 = groups.iter().map(|(sum, count)| (sum - mean * count).powi(2)).sum();
    let error = (squares * size / (size - 1.0)).sqrt() / count;
    let estimate = Estimate::new(mean, error, StudentsT::new(0.0, 1.0, size - 1.0).ok());
    // Equal values have no spread for the test to go by, and are only as sure as their common sign is.
    let by_sign = |p: f64| if p == 0.0 { 0.5f64.powf(size - 1.0) } else { p };
    Some(Estimate { p_value: estimate.p_value.map(by_sign), ..estimate })
}

/// Holm's correction for making all of these tests.
pub fn holm(p_values: &[Option<f64>]) -> Vec<Option<f64>> {
    let defined = p_values.iter().enumerate().filter_map(|(index, p)| Some((index, (*p)?)));
    let rising = defined.sorted_by(|a, b| a.1.total_cmp(&b.1)).collect_vec();
    let (mut adjusted, mut highest) = (vec![None; p_values.len()], 0.0);
    for (rank, &(index, p)) in rising.iter().enumerate() {
        highest = (p * (rising.len() - rank) as f64).clamp(highest, 1.0);
        adjusted[index] = Some(highest);
    }
    adjusted
}

/// Wilson's interval of a proportion.
pub fn wilson(successes: usize, trials: usize) -> Option<[f64; 2]> {
    let (hits, count) = (successes as f64, trials as f64);
    let margin = Z * (hits * (count - hits) / count + Z * Z / 4.0).sqrt();
    (trials > 0)
        .then(|| [-margin, margin].map(|margin| ((hits + Z * Z / 2.0 + margin) / (count + Z * Z)).clamp(0.0, 1.0)))
}

/// McNemar's exact test, from the cases where only one of two classifiers is right.
pub fn mcnemar(only_first: usize, only_second: usize) -> Option<f64> {
    let tosses = Binomial::new(0.5, (only_first + only_second) as u64).ok().filter(|_| only_first + only_second > 0)?;
    Some((2.0 * tosses.cdf(only_first.min(only_second) as u64)).min(1.0))
}

/// DeLong's interval of a ROC AUC, on the logit scale so that it stays within 0 and 1.
pub fn auc_interval(scores: &[f64], positive: &[bool]) -> Option<[f64; 2]> {
    let (auc, error) = delong(&placements(scores, positive), positive)?;
    let (logit, margin) = ((auc / (1.0 - auc)).ln(), Z * error / (auc * (1.0 - auc)));
    (error > 0.0).then(|| [logit - margin, logit + margin].map(statrs::function::logistic::logistic))
}

/// DeLong's test of the second AUC less the first, on the same examples.
pub fn auc_difference(first: &[f64], second: &[f64], positive: &[bool]) -> Option<Estimate> {
    let gains = placements(first, positive).into_iter().zip(placements(second, positive)).map(|(a, b)| b - a);
    let (difference, error) = delong(&gains.collect_vec(), positive)?;
    Some(Estimate::new(difference, error, Some(Normal::standard())))
}

/// For each example, the share of the other class that it is rightly ranked against, ties counting half.
fn placements(scores: &[f64], positive: &[bool]) -> Vec<f64> {
    let mut placements = stats::ranks(scores);
    for class in [false, true] {
        let rows = positive.iter().positions(|&is| is == class).collect_vec();
        let others = (scores.len() - rows.len()) as f64;
        for (&row, within) in rows.iter().zip(stats::ranks(&rows.iter().map(|&row| scores[row]).collect_vec())) {
            let below = (placements[row] - within) / others;
            placements[row] = if class { below } else { 1.0 - below };
        }
    }
    placements
}

/// The placements' mean, which is the same in both classes, and its standard error.
fn delong(placements: &[f64], positive: &[bool]) -> Option<(f64, f64)> {
    let of_class = |class: bool| {
        let values = placements.iter().zip(positive).filter(|it| *it.1 == class).map(|it| *it.0).collect_vec();
        let (mean, count) = (stats::mean(values.iter().copied())?, values.len() as f64);
        Some((mean, values.iter().map(|value| (value - mean).powi(2)).sum::<f64>() / (count - 1.0) / count))
    };
    let ((mean, variance), (_, more)) = (of_class(true)?, of_class(false)?);
    Some((mean, (variance + more).sqrt()))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[track_caller]
    fn assert_near<const N: usize>(values: [f64; N], expected: [f64; N]) {
        assert!(values.iter().zip(expected).all(|(a, b)| (a - b).abs() < 1e-7), "{values:?} is not {expected:?}");
    }

    #[test]
    fn intervals_and_tests_equal_scipy() {
        let mean = mean_of_groups(&[0.1, 0.4, -0.2, 0.5, 0.3].map(|value| (value, 1.0))).unwrap();
        assert_near(mean.interval.unwrap(), [-0.1245477765, 0.5645477765]);
        assert_near([mean.p_value.unwrap(), mcnemar(3, 11).unwrap()], [0.1509440537, 0.0573730469]);
        assert_near(wilson(3, 20).unwrap(), [0.0523687459, 0.3604188647]);
    }

    #[test]
    fn copies_of_a_value_make_a_mean_no_surer() {
        let values = [0.1, 0.4, 0.7];
        let [once, thrice] = [1.0, 3.0].map(|copies| mean_of_groups(&values.map(|it| (it * copies, copies))).unwrap());
        assert_near(once.interval.unwrap(), thrice.interval.unwrap());
    }

    #[test]
    fn too_little_to_go_on_gives_no_interval_or_test() {
        assert_eq!(mean_of_groups(&[(1.0, 2.0)]), Some(Estimate { value: 0.5, interval: None, p_value: None }));
        assert_eq!(mean_of_groups(&[(0.0, 1.0); 3]).unwrap().p_value, None);
        assert_eq!(mean_of_groups(&[(1.0, 1.0); 2]).unwrap().p_value, Some(0.5));
        assert_eq!((wilson(0, 0), mcnemar(0, 0)), (None, None));
        assert_eq!(auc_interval(&[0.1, 0.2, 0.8, 0.9], &[false, false, true, true]), None);
        assert_eq!(auc_interval(&[0.1, 0.9, 0.8], &[false, false, true]), None);
    }

    #[test]
    fn holm_keeps_the_order_and_skips_what_is_undefined() {
        assert_eq!(holm(&[Some(0.04), None, Some(0.01), Some(0.03)]), [Some(0.06), None, Some(0.03), Some(0.06)]);
    }
}
