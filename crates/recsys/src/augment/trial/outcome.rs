//! One method's results, on each seed and over all of them.

use std::sync::Arc;

use evenkeel_common::significance::mean_of_groups;

use super::Method;
use crate::analysis::{Figure, Metric, Report};
use crate::{Catalog, Chunk};

pub struct Outcome {
    pub method: Method,
    /// One for each seed.
    pub runs: Vec<Run>,
    /// The first seed's lists for its held-out dialogues.
    pub log: Vec<Chunk>,
    /// With the counts of the first seed's training dialogues.
    pub catalog: Arc<Catalog>,
}

pub struct Run {
    pub seed: u64,
    /// The epoch whose model did best on the validation dialogues, from 1. The most popular items have none.
    pub epoch: Option<usize>,
    pub report: Report,
}

impl Outcome {
    /// The mean over the seeds, and that of each seed's difference from `base`, with Student's intervals. A lone seed
    /// has its report's interval.
    pub fn figure(&self, metric: Metric, base: &Self) -> Figure {
        let value = |run: &Run| run.report.metrics[&metric].value;
        let values: Vec<_> = self.runs.iter().filter_map(|run| Some((value(run)?, 1.0))).collect();
        let pairs = self.runs.iter().zip(&base.runs).filter(|_| self.method != base.method);
        let differences: Vec<_> = pairs.filter_map(|(own, base)| Some((value(own)? - value(base)?, 1.0))).collect();
        let (mean, difference) = (mean_of_groups(&values), mean_of_groups(&differences));
        let most = if metric.is_accuracy() { 1.0 } else { f64::INFINITY };
        Figure {
            value: mean.map(|mean| mean.value),
            interval: match &self.runs[..] {
                [run] => run.report.metrics[&metric].interval,
                _ => mean.and_then(|mean| mean.interval).map(|[low, high]| [low.max(0.0), high.min(most)]),
            },
            difference: difference.map(|difference| difference.value),
            difference_interval: difference.and_then(|difference| difference.interval),
        }
    }
}
