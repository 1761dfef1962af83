//! Whether a metric ranks whole systems as people do.

use evenkeel_common::stats;
use indexmap::IndexMap;
use itertools::Itertools;
use serde::Serialize;
use utoipa::ToSchema;

use super::{Judgements, Series};

/// Two systems always correlate at 1 or -1.
pub const FEWEST_SYSTEMS: usize = 3;

#[derive(Debug, Serialize, ToSchema)]
pub struct JudgedSystem {
    pub system: String,
    pub pairs: usize,
    /// The mean of people's scores.
    pub human: Option<f64>,
    /// Each metric's mean.
    pub scores: IndexMap<String, Option<f64>>,
}

/// Between the systems' means by the metric and by people, over the pairs that have a score. `null` for under 3 systems.
#[derive(Debug, Serialize, ToSchema)]
pub struct SystemCorrelations {
    pub systems: usize,
    pub pearson: Option<f64>,
    pub spearman: Option<f64>,
    pub kendall: Option<f64>,
}

/// Each system's rows.
pub struct Groups<'a>(IndexMap<&'a str, Vec<usize>>);

impl<'a> Groups<'a> {
    pub fn new(judgements: &'a Judgements) -> Self {
        let mut groups = IndexMap::<_, Vec<_>>::new();
        for (row, system) in judgements.systems.iter().enumerate().filter(|(_, system)| !system.is_empty()) {
            groups.entry(system.as_str()).or_default().push(row);
        }
        Self(groups)
    }

    pub(super) fn correlate(&self, series: &Series, human: &[f64]) -> Option<SystemCorrelations> {
        let means = |rows: &Vec<usize>| mean(rows, &series.scores, series).zip(mean(rows, human, series));
        let (metric, people): (Vec<f64>, Vec<f64>) = self.0.values().filter_map(means).unzip();
        let [pearson, spearman, kendall] = [stats::pearson, stats::spearman, stats::kendall]
            .map(|correlation| correlation(&metric, &people).filter(|_| metric.len() >= FEWEST_SYSTEMS));
        (!self.0.is_empty()).then_some(SystemCorrelations { systems: metric.len(), pearson, spearman, kendall })
    }

    /// People's favourite first.
    pub(super) fn describe(&self, series: &[Series], human: &[f64]) -> Vec<JudgedSystem> {
        let systems = self.0.iter().map(|(&system, rows)| JudgedSystem {
            system: system.into(),
            pairs: rows.len(),
            human: stats::mean(rows.iter().map(|&row| human[row])),
            scores: series.iter().map(|series| (series.name.clone(), mean(rows, &series.scores, series))).collect(),
        });
        systems.sorted_by(|a, b| b.human.unwrap_or_default().total_cmp(&a.human.unwrap_or_default())).collect()
    }
}

fn mean(rows: &[usize], values: &[f64], scored: &Series) -> Option<f64> {
    stats::mean(rows.iter().filter(|&&row| !scored.scores[row].is_nan()).map(|&row| values[row]))
}
