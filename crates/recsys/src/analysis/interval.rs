//! Confidence intervals from a jackknife over conversations, with Student's t.
//!
//! A conversation's id puts it in one of a fixed number of clusters, and clusters are what is left out in turn. So the
//! cost doesn't grow with the log, and two logs of the same conversations line up, which pairs their difference.
//! Unlike a percentile bootstrap, this holds with a handful of conversations and with rare hits.

use statrs::distribution::{ContinuousCDF, StudentsT};

use super::metric::Metric;
use super::score::ScoringTables;
use super::tally::Sums;

/// The chance that a 95% interval misses.
pub const ERROR_RATE: f64 = 0.05;
/// Means that differ by a smaller share of their size differ only by rounding.
const ROUNDING: f64 = 1e-12;
/// Hits that a sample may have just missed. As in Agresti and Coull's interval, they keep a rate near 0 from seeming
/// exact.
const UNSEEN_EVENTS: f64 = 2.0;

/// A mean, and what its uncertainty is made of.
#[derive(Debug)]
pub struct Estimate {
    mean: f64,
    /// For each cluster, how far the mean falls without it.
    influences: Vec<f64>,
    /// Those that have a value.
    clusters: usize,
    freedom: f64,
    unseen_variance: f64,
    /// The metric's largest possible value.
    bound: f64,
}

impl Estimate {
    /// `None` unless two clusters have a value.
    pub fn new(clusters: &[Option<Box<Sums>>], metric: Metric, tables: &ScoringTables) -> Option<Self> {
        let at = metric as usize;
        let part = |sums: &Sums| (sums.totals[at] as f64 / tables.scales[at], f64::from(sums.counts[at]));
        let parts: Vec<_> = clusters.iter().map(|sums| sums.as_deref().map_or((0.0, 0.0), part)).collect();
        let clusters = parts.iter().filter(|(_, count)| *count > 0.0).count();
        if clusters < 2 {
            return None;
        }
        let sum = |term: &dyn Fn(f64, f64) -> f64| parts.iter().map(|&(total, count)| term(total, count)).sum::<f64>();
        let (all_totals, all_counts) = (sum(&|total, _| total), sum(&|_, count| count));
        let mean = all_totals / all_counts;

        // Bell and McCaffrey's degrees of freedom: one less than the clusters if they are of one size, and else fewer.
        let leverage = |count: f64| count * count / (all_counts * (all_counts - count));
        let across = sum(&|_, count| leverage(count)).powi(2) - sum(&|_, count| leverage(count).powi(2));
        let freedom = 1.0 / (sum(&|_, count| (count / all_counts).powi(2)) + across);

        // What one hit adds: 1 for `hit`, and less for a metric that discounts it.
        let event = if all_totals > 0.0 { (sum(&|total, _| total * total) / all_totals).min(1.0) } else { 1.0 };
        Some(Self {
            mean,
            influences: parts.iter().map(|(total, count)| (total - mean * count) / (all_counts - count)).collect(),
            clusters,
            freedom: freedom.max(1.0),
            unseen_variance: if metric.is_accuracy() { UNSEEN_EVENTS * (event / all_counts).powi(2) } else { 0.0 },
            bound: tables.bounds[at],
        })
    }

    /// The 95% interval around the reported mean.
    pub fn interval(&self, mean: f64) -> [f64; 2] {
        let variance = self.influences.iter().map(|influence| influence * influence).sum::<f64>();
        let margin = quantile(self.freedom, ERROR_RATE) * (variance + self.unseen_variance).sqrt();
        [(mean - margin).max(0.0), (mean + margin).min(self.bound.max(mean))]
    }
}

/// One mean less another, in which a cluster that both have counts as a pair.
pub struct Contrast {
    difference: f64,
    error: f64,
    freedom: f64,
    bound: f64,
}

impl Contrast {
    pub fn new(first: &Estimate, second: &Estimate) -> Self {
        let difference = difference(first.mean, second.mean);
        let variance: f64 = first.influences.iter().zip(&second.influences).map(|(a, b)| (b - a).powi(2)).sum();
        // A few conversations may all differ alike by chance, so allow for one more that doesn't differ.
        let one_more = (difference / first.clusters.min(second.clusters) as f64).powi(2);
        Self {
            difference,
            error: (variance + one_more + first.unseen_variance.max(second.unseen_variance)).sqrt(),
            freedom: first.freedom.min(second.freedom),
            bound: first.bound.max(second.bound),
        }
    }

    pub fn interval(&self, error_rate: f64) -> [f64; 2] {
        let margin = quantile(self.freedom, error_rate) * self.error;
        [self.difference - margin, self.difference + margin].map(|end| end.clamp(-self.bound, self.bound))
    }

    /// Two-sided.
    pub fn p_value(&self) -> f64 {
        if self.difference == 0.0 { 1.0 } else { 2.0 * student(self.freedom).sf(self.difference.abs() / self.error) }
    }
}

/// The second less the first, and 0 where only rounding sets them apart.
pub fn difference(first: f64, second: f64) -> f64 {
    if (second - first).abs() <= ROUNDING * first.abs().max(second.abs()) { 0.0 } else { second - first }
}

fn quantile(freedom: f64, error_rate: f64) -> f64 {
    student(freedom).inverse_cdf(1.0 - error_rate / 2.0)
}

fn student(freedom: f64) -> StudentsT {
    StudentsT::new(0.0, 1.0, freedom).expect("there is at least one degree of freedom")
}
