//! Confidence intervals by a Poisson bootstrap over conversations.
//!
//! A conversation's id puts it in one of a fixed number of clusters, and clusters are what is resampled. So the cost
//! doesn't grow with the log, and two logs of the same conversations are resampled alike, which pairs their difference.

use std::sync::LazyLock;

use evenkeel_common::stats;
use rand::SeedableRng;
use rand::rngs::Xoshiro256PlusPlus;
use rand_distr::{Distribution, Poisson};

use super::tally::{CLUSTERS, Sums};

const RESAMPLES: usize = 400;

/// For each cluster, how often each resample takes it.
static WEIGHTS: LazyLock<Vec<[f32; RESAMPLES]>> = LazyLock::new(|| {
    let (mut random, poisson) = (Xoshiro256PlusPlus::seed_from_u64(0), Poisson::new(1.0).expect("1 is a valid mean"));
    (0..CLUSTERS).map(|_| std::array::from_fn(|_| poisson.sample(&mut random))).collect()
});

/// The metric's mean in each resample, NaN where that has no value. Empty if there is nothing to resample.
pub fn resampled_means(clusters: &[Option<Box<Sums>>], metric: usize, mean: f64, scale: f64) -> Vec<f64> {
    let (mut excesses, mut counts, mut filled) = ([0_f32; RESAMPLES], [0_f32; RESAMPLES], 0);
    for (sums, weights) in clusters.iter().zip(WEIGHTS.iter()) {
        let Some(sums) = sums.as_ref().filter(|sums| sums.counts[metric] > 0) else { continue };
        // Measured from the mean, the sums are small enough for single precision.
        let count = sums.counts[metric] as f32;
        let excess = (sums.totals[metric] as f64 / scale - mean * f64::from(sums.counts[metric])) as f32;
        for resample in 0..RESAMPLES {
            excesses[resample] += weights[resample] * excess;
            counts[resample] += weights[resample] * count;
        }
        filled += 1;
    }
    let means = excesses.into_iter().zip(counts).map(|(excess, count)| (mean + f64::from(excess / count)).abs());
    if filled < 2 { Vec::new() } else { means.collect() }
}

/// The central 95%.
pub fn interval(resampled: impl Iterator<Item = f64>) -> Option<[f64; 2]> {
    let mut sorted: Vec<f64> = resampled.filter(|value| !value.is_nan()).collect();
    sorted.sort_by(f64::total_cmp);
    Some([stats::quantile(&sorted, 0.025)?, stats::quantile(&sorted, 0.975)?])
}
