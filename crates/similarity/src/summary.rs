//! What is known of all the pairs scored so far.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Add;

use itertools::Itertools;

use super::overlap::{BleuCounts, ChrfCounts};
use super::{Metric, Scored};

#[derive(Default)]
pub struct Summary {
    pairs: usize,
    sums: BTreeMap<Metric, f64>,
    counts: Counts,
    models: BTreeMap<Metric, BTreeSet<String>>,
}

#[derive(Clone, Copy, Default)]
pub(super) struct Counts {
    pub bleu: BleuCounts,
    pub bleu_char: BleuCounts,
    pub chrf: ChrfCounts,
    pub chrf_pp: ChrfCounts,
}

impl Add for Counts {
    type Output = Self;

    fn add(mut self, other: Self) -> Self {
        self.bleu += other.bleu;
        self.bleu_char += other.bleu_char;
        self.chrf += other.chrf;
        self.chrf_pp += other.chrf_pp;
        self
    }
}

impl Summary {
    /// BLEU and chrF from the counts of all pairs together, and the other metrics' means.
    pub fn corpus(&self) -> BTreeMap<Metric, f64> {
        let score = |metric, sum| match metric {
            Metric::Bleu => self.counts.bleu.smoothed(),
            Metric::BleuChar => self.counts.bleu_char.unsmoothed(),
            Metric::Chrf => self.counts.chrf.score(),
            Metric::ChrfPp => self.counts.chrf_pp.score(),
            _ => sum / self.pairs as f64,
        };
        self.sums.iter().map(|(&metric, &sum)| (metric, score(metric, sum))).collect()
    }

    /// The method, model and settings behind each metric.
    pub fn methods(&self) -> BTreeMap<Metric, String> {
        let method = |metric: Metric| match self.models.get(&metric) {
            Some(models) => format!("{}: {}", metric.method(), models.iter().join("; ")),
            None => metric.method().to_owned(),
        };
        self.sums.keys().map(|&metric| (metric, method(metric))).collect()
    }

    pub(super) fn note_model(&mut self, metric: Metric, description: String) {
        self.models.entry(metric).or_default().insert(description);
    }

    pub(super) fn add(&mut self, results: &[Scored], counts: Counts) {
        self.pairs += results.len();
        self.counts = self.counts + counts;
        for (&metric, score) in results.iter().flat_map(|scored| &scored.scores) {
            *self.sums.entry(metric).or_default() += score;
        }
    }
}
