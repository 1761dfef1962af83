//! Intervals of Spearman's correlation. Rewrites of one source are alike, so whole sources are resampled.

use evenkeel_common::{Result, stats};
use evenkeel_models::Job;
use itertools::Itertools;
use rand::rngs::SmallRng;
use rand::{RngExt, SeedableRng};
use rayon::prelude::*;

const RESAMPLES: u64 = 1000;

/// The rows by value, in runs of equal ones. A resample only weighs the rows, so it is ranked without sorting again.
struct Runs {
    rows: Vec<u32>,
    lengths: Vec<u32>,
}

impl Runs {
    fn new(values: &[f64]) -> Self {
        let value = |row: &u32| values[*row as usize];
        let rows = (0..values.len() as u32).sorted_by(|a, b| value(a).total_cmp(&value(b))).collect_vec();
        Self { lengths: rows.chunk_by(|a, b| value(a) == value(b)).map(|run| run.len() as u32).collect(), rows }
    }

    /// Calls `each` with every run and its rank less the mean rank. Gives the ranks' sum of squares.
    fn rank(&self, weights: &[f64], total: f64, mut each: impl FnMut(&[u32], f64)) -> f64 {
        let (mut rest, mut below, mut squares) = (self.rows.as_slice(), 0.0, 0.0);
        for &length in &self.lengths {
            let run;
            (run, rest) = rest.split_at(length as usize);
            let weight: f64 = run.iter().map(|&row| weights[row as usize]).sum();
            let rank = below + (weight - total) / 2.0;
            each(run, rank);
            squares += weight * rank * rank;
            below += weight;
        }
        squares
    }
}

/// The 95% percentile interval for each series' correlation with `human`. `sources` numbers each row's source from 0.
pub fn intervals(job: &Job, human: &[f64], series: &[&[f64]], sources: &[usize]) -> Result<Vec<Option<[f64; 2]>>> {
    let (human, series) = (Runs::new(human), series.iter().map(|values| Runs::new(values)).collect_vec());
    let source_count = sources.iter().max().map_or(0, |last| last + 1);
    let resamples = (0..RESAMPLES).into_par_iter().map(|seed| {
        job.check()?;
        let (mut random, mut draws) = (SmallRng::seed_from_u64(seed), vec![0.0; source_count]);
        (0..source_count).for_each(|_| draws[random.random_range(0..source_count)] += 1.0);
        Ok(weighted_spearman(&human, &series, &sources.iter().map(|&source| draws[source]).collect_vec()))
    });
    let resamples: Vec<Vec<f64>> = resamples.collect::<Result<_>>()?;
    let interval = |index: usize| {
        let defined = resamples.iter().map(|all| all[index]).filter(|value| value.is_finite());
        let sorted = defined.sorted_by(f64::total_cmp).collect_vec();
        Some([stats::quantile(&sorted, 0.025)?, stats::quantile(&sorted, 0.975)?]).filter(|_| source_count > 1)
    };
    Ok((0..series.len()).map(interval).collect())
}

/// NaN where a side is constant.
fn weighted_spearman(human: &Runs, series: &[Runs], weights: &[f64]) -> Vec<f64> {
    let total = weights.iter().sum();
    let mut weighted_ranks = weights.to_vec();
    let human_squares =
        human.rank(weights, total, |run, rank| run.iter().for_each(|&row| weighted_ranks[row as usize] *= rank));
    let correlation = |runs: &Runs| {
        let mut products = 0.0;
        let squares = runs.rank(weights, total, |run, rank| {
            products += rank * run.iter().map(|&row| weighted_ranks[row as usize]).sum::<f64>()
        });
        products / (squares * human_squares).sqrt()
    };
    series.iter().map(correlation).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn weighing_rows_equals_repeating_them() {
        let (human, scores) = (Runs::new(&[1.0, 2.0, 2.0, 3.0, 0.0]), Runs::new(&[0.3, 0.1, 0.7, 0.7, 0.9]));
        let weighted = weighted_spearman(&human, &[scores], &[2.0, 1.0, 1.0, 2.0, 0.0])[0];
        let repeated = stats::spearman(&[1.0, 1.0, 2.0, 2.0, 3.0, 3.0], &[0.3, 0.3, 0.1, 0.7, 0.7, 0.7]).unwrap();
        assert!((weighted - repeated).abs() < 1e-12);
    }
}
