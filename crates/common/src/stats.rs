//! Statistics that several modules share. An undefined figure is `None`, never NaN.

use std::collections::BTreeMap;

use statrs::distribution::{ContinuousCDF, StudentsT};

use crate::Result;

const VOTES_A_CHECK: usize = 4096;

pub fn mean(values: impl IntoIterator<Item = f64>) -> Option<f64> {
    let (sum, count) = values.into_iter().fold((0.0, 0usize), |(sum, count), value| (sum + value, count + 1));
    (count > 0).then(|| sum / count as f64)
}

/// The `share` quantile of values in ascending order, interpolated as NumPy does.
pub fn quantile(sorted: &[f64], share: f64) -> Option<f64> {
    let place = share * sorted.len().checked_sub(1)? as f64;
    let (below, above) = (sorted[place.floor() as usize], sorted[place.ceil() as usize]);
    Some(below + (above - below) * place.fract())
}

pub fn sigmoid(logit: f32) -> f32 {
    1.0 / (1.0 + (-logit).exp())
}

/// The inverse of `sigmoid`, kept finite at 0 and 1.
pub fn logit(probability: f32) -> f32 {
    let probability = probability.clamp(1e-6, 1.0 - 1e-6);
    (probability / (1.0 - probability)).ln()
}

/// 0 when either vector is all zeros.
pub fn cosine(a: &[f32], b: &[f32]) -> f64 {
    let dot = |a: &[f32], b: &[f32]| a.iter().zip(b).map(|(&a, &b)| f64::from(a) * f64::from(b)).sum::<f64>();
    let norms = (dot(a, a) * dot(b, b)).sqrt();
    if norms > 0.0 { (dot(a, b) / norms).clamp(-1.0, 1.0) } else { 0.0 }
}

/// Ranks from 1, lowest value first. Equal values share the mean of their ranks.
pub fn ranks(values: &[f64]) -> Vec<f64> {
    let mut order: Vec<usize> = (0..values.len()).collect();
    order.sort_unstable_by(|&a, &b| values[a].total_cmp(&values[b]));
    let mut ranks = vec![0.0; values.len()];
    let mut below = 0;
    for tied in order.chunk_by(|&a, &b| values[a] == values[b]) {
        for &index in tied {
            ranks[index] = below as f64 + (tied.len() + 1) as f64 / 2.0;
        }
        below += tied.len();
    }
    ranks
}

/// The chance that a positive example scores above a negative one, ties counting half. Needs both kinds.
pub fn roc_auc(scores: &[f64], positive: &[bool]) -> Option<f64> {
    assert_eq!(scores.len(), positive.len());
    let positives = positive.iter().filter(|&&is| is).count() as f64;
    let comparisons = positives * (scores.len() as f64 - positives);
    let rank_sum: f64 = ranks(scores).into_iter().zip(positive).filter(|(_, is)| **is).map(|(rank, _)| rank).sum();
    (comparisons > 0.0).then(|| (rank_sum - positives * (positives + 1.0) / 2.0) / comparisons)
}

/// Undefined when either side is constant.
pub fn pearson(x: &[f64], y: &[f64]) -> Option<f64> {
    assert_eq!(x.len(), y.len());
    // Tested on the values, since the mean of equal numbers is rounded and leaves a variance just above 0.
    if [x, y].iter().any(|side| side.iter().all(|value| *value == side[0])) {
        return None;
    }
    let (mean_x, mean_y) = (mean(x.iter().copied())?, mean(y.iter().copied())?);
    let (mut xy, mut xx, mut yy) = (0.0, 0.0, 0.0);
    for (x, y) in x.iter().zip(y).map(|(x, y)| (x - mean_x, y - mean_y)) {
        xy += x * y;
        xx += x * x;
        yy += y * y;
    }
    Some((xy / (xx * yy).sqrt()).clamp(-1.0, 1.0)).filter(|r| r.is_finite())
}

pub fn spearman(x: &[f64], y: &[f64]) -> Option<f64> {
    pearson(&ranks(x), &ranks(y))
}

/// Kendall's tau-b, by Knight's O(n log n) method.
pub fn kendall(x: &[f64], y: &[f64]) -> Option<f64> {
    fn tied_pairs<T: PartialEq>(sorted: &[T]) -> f64 {
        sorted.chunk_by(PartialEq::eq).map(|tied| (tied.len() * (tied.len() - 1) / 2) as f64).sum()
    }
    assert_eq!(x.len(), y.len());
    let whole = |values| ranks(values).into_iter().map(|rank| rank as usize);
    let mut points: Vec<(usize, usize)> = whole(x).zip(whole(y)).collect();
    points.sort_unstable();
    let (xs, mut ys): (Vec<usize>, Vec<usize>) = points.iter().copied().unzip();
    let discordant = sort_counting_inversions(&mut ys) as f64;
    let all = (x.len() * x.len().saturating_sub(1) / 2) as f64;
    let (tied_x, tied_y) = (tied_pairs(&xs), tied_pairs(&ys));
    let scale = ((all - tied_x) * (all - tied_y)).sqrt();
    (scale > 0.0).then(|| (all - tied_x - tied_y + tied_pairs(&points) - 2.0 * discordant) / scale)
}

fn sort_counting_inversions(values: &mut [usize]) -> usize {
    if values.len() < 2 {
        return 0;
    }
    let (left, right) = values.split_at_mut(values.len() / 2);
    let within = sort_counting_inversions(left) + sort_counting_inversions(right);
    let mut not_above = 0;
    let mut across = 0;
    for value in right.iter() {
        not_above += left[not_above..].iter().take_while(|earlier| *earlier <= value).count();
        across += left.len() - not_above;
    }
    // The stable sort merges two sorted runs in linear time.
    values.sort();
    within + across
}

/// Williams' test of two dependent correlations: the one-sided p-value that `better` exceeds `worse`. Both are with the
/// same third variable over `count` rows, and `between` is the correlation of the two that are compared.
pub fn williams(better: f64, worse: f64, between: f64, count: usize) -> Option<f64> {
    let count = count as f64;
    let distribution = StudentsT::new(0.0, 1.0, count - 3.0).ok()?;
    let determinant = 1.0 - better.powi(2) - worse.powi(2) - between.powi(2) + 2.0 * better * worse * between;
    let variance = 2.0 * determinant.max(0.0) * (count - 1.0) / (count - 3.0)
        + (better + worse).powi(2) / 4.0 * (1.0 - between).powi(3);
    let t = (better - worse) * ((count - 1.0) * (1.0 + between) / variance).sqrt();
    (!t.is_nan()).then(|| distribution.sf(t))
}

/// How far apart two different votes are taken to be.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Scale {
    Nominal,
    Ordinal,
    Interval,
}

/// Krippendorff's alpha. Each unit is the votes on one item; a unit of one vote says nothing and is left out.
/// An error of `check` stops it.
pub fn krippendorff(units: &[&[f64]], scale: Scale, check: impl Fn() -> Result<()>) -> Result<Option<f64>> {
    let units: Vec<&[f64]> = units.iter().copied().filter(|votes| votes.len() > 1).collect();
    let mut votes = units.concat();
    // The ordinal distance is the interval distance of the votes' ranks.
    if scale == Scale::Ordinal {
        let (mut ranks, mut below) = (tally(&votes, &check)?, 0.0);
        for count in ranks.values_mut() {
            (*count, below) = (below + *count / 2.0, below + *count);
        }
        for votes in votes.chunks_mut(VOTES_A_CHECK) {
            check()?;
            votes.iter_mut().for_each(|vote| *vote = ranks[&sort_key(*vote)]);
        }
    }
    // The distances of all ordered pairs of votes, summed, over one less than the number of votes.
    let disagreement = |votes: &[f64]| {
        let count = votes.len() as f64;
        let distances = if scale == Scale::Nominal {
            count * count - tally(votes, &check)?.values().map(|equal| equal * equal).sum::<f64>()
        } else {
            let centre = votes.iter().sum::<f64>() / count;
            2.0 * count * votes.iter().map(|vote| (vote - centre).powi(2)).sum::<f64>()
        };
        Ok(distances / (count - 1.0))
    };
    if votes.iter().all(|vote| *vote == votes[0]) {
        return Ok(None);
    }
    let mut rest = votes.as_slice();
    let observed: Result<f64> = units.iter().filter_map(|unit| rest.split_off(..unit.len())).map(disagreement).sum();
    Ok(Some(1.0 - observed? / disagreement(&votes)?))
}

/// How often each vote was given, by its `sort_key`. Unlike a sort of millions of votes, it can be stopped.
fn tally(votes: &[f64], check: impl Fn() -> Result<()>) -> Result<BTreeMap<i64, f64>> {
    let mut counts = BTreeMap::new();
    for votes in votes.chunks(VOTES_A_CHECK) {
        check()?;
        votes.iter().for_each(|&vote| *counts.entry(sort_key(vote)).or_default() += 1.0);
    }
    Ok(counts)
}

/// An integer that sorts as the number does, and is the same for 0 and -0.
fn sort_key(value: f64) -> i64 {
    let size = value.abs().to_bits().cast_signed();
    if value < 0.0 { -size } else { size }
}

#[cfg(test)]
mod tests {
    use super::*;

    const X: [f64; 8] = [1.0, 2.0, 2.0, 3.0, 5.0, 5.0, 8.0, 0.0];
    const Y: [f64; 8] = [2.0, 1.0, 3.0, 3.0, 4.0, 4.0, 3.5, 2.0];

    #[track_caller]
    fn assert_near(value: Option<f64>, expected: f64) {
        assert!((value.unwrap() - expected).abs() < 1e-6, "{value:?} is not {expected}");
    }

    #[test]
    fn correlations_with_ties_equal_scipy() {
        assert_near(pearson(&X, &Y), 0.7131667);
        assert_near(spearman(&X, &Y), 0.8036961);
        assert_near(kendall(&X, &Y), 0.6275716);
        assert_near(williams(0.65, 0.55, 0.7, 100), 0.0475640);
    }

    #[test]
    fn a_constant_or_empty_side_has_no_correlation() {
        for correlation in [pearson, spearman, kendall] {
            assert_eq!(correlation(&[0.1; 3], &[1.0, 2.0, 3.0]), None);
            assert_eq!(correlation(&[], &[]), None);
        }
        assert_eq!(williams(0.5, 0.4, 0.9, 3), None);
    }

    #[test]
    fn auc_counts_a_tie_as_half() {
        assert_near(roc_auc(&[0.1, 0.4, 0.4, 0.8], &[false, true, false, true]), 0.875);
        assert_eq!(roc_auc(&[0.1, 0.4], &[true, true]), None);
    }

    #[test]
    fn quantiles_interpolate() {
        assert_near(quantile(&[1.0, 2.0, 4.0], 0.75), 3.0);
        assert_eq!(quantile(&[], 0.5), None);
    }

    /// The worked example of Krippendorff's "Computing Krippendorff's Alpha-Reliability" (2011), centred on 0.
    #[test]
    fn alpha_equals_the_worked_example() {
        let units = ["111", "2232", "3333", "3333", "2222", "1234", "4444", "1121", "2222", "555", "11", "3"]
            .map(|votes| votes.bytes().map(|vote| f64::from(vote - b'0') - 3.0).collect::<Vec<_>>());
        let units = units.each_ref().map(Vec::as_slice);
        for (scale, alpha) in [(Scale::Nominal, 0.743), (Scale::Ordinal, 0.815), (Scale::Interval, 0.849)] {
            assert!((krippendorff(&units, scale, || Ok(())).unwrap().unwrap() - alpha).abs() < 5e-4, "{scale:?}");
        }
        assert_eq!(krippendorff(&[&[2.0, 2.0], &[1.0]], Scale::Interval, || Ok(())).unwrap(), None);
    }
}
