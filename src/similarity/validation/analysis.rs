//! The statistics of a validation.

use std::collections::BTreeMap;

use indexmap::IndexSet;
use itertools::Itertools;
use rayon::prelude::*;
use serde::Serialize;
use utoipa::ToSchema;

use super::causes::{Cause, Diagnosis};
use super::{Judgements, Series, bootstrap};
use crate::Result;
use crate::inference::Job;
use crate::similarity::entities::merge;
use crate::stats::{self, Scale};

const SIGNIFICANCE: f64 = 0.05;

#[derive(Debug, Serialize, ToSchema)]
pub struct Validation {
    pub pairs: usize,
    pub sources: usize,
    pub metrics: Vec<MetricResult>,
    /// Williams' test between each two metrics' plain scores.
    pub comparisons: Vec<MetricComparison>,
    /// How far the people agree, where their votes are given.
    pub agreement: Option<Agreement>,
    pub notes: Vec<String>,
}

#[derive(Debug, Serialize, ToSchema)]
pub struct MetricResult {
    pub metric: String,
    /// The method and model, or `given`.
    pub method: String,
    #[serde(flatten)]
    pub correlations: Correlations,
    /// How many of the worst-ranked pairs have each cause.
    pub causes: BTreeMap<Cause, usize>,
    pub worst: Vec<WorstPair>,
}

/// With people's scores. One is `null` where either side is constant.
#[derive(Debug, Serialize, ToSchema)]
pub struct Correlations {
    pub spearman: Option<f64>,
    pub spearman_merged: Option<f64>,
    /// Williams' test, one-sided, that merging with entities raises Spearman's correlation.
    pub p_value: Option<f64>,
    /// At 0.05.
    pub significant: bool,
    /// 95%, from resampling sources.
    pub spearman_interval: Option<[f64; 2]>,
    pub spearman_merged_interval: Option<[f64; 2]>,
    pub pearson: Option<f64>,
    pub pearson_merged: Option<f64>,
    pub kendall: Option<f64>,
    pub kendall_merged: Option<f64>,
}

#[derive(Debug, Serialize, ToSchema)]
pub struct MetricComparison {
    pub better: String,
    pub worse: String,
    pub p_value: Option<f64>,
    pub significant: bool,
}

/// Krippendorff's alpha at each level of measurement.
#[derive(Debug, Serialize, ToSchema)]
pub struct Agreement {
    pub nominal: Option<f64>,
    pub ordinal: Option<f64>,
    pub interval: Option<f64>,
}

#[derive(Debug, Serialize, ToSchema)]
pub struct WorstPair {
    #[serde(flatten)]
    pub ranked: RankedPair,
    pub source: String,
    pub rewrite: String,
    #[serde(flatten)]
    pub diagnosis: Diagnosis,
}

#[derive(Debug, Serialize, ToSchema)]
pub struct RankedPair {
    /// The pair's place in the input, from 0.
    pub index: usize,
    pub human: f64,
    pub score: f64,
    /// The metric's rank less people's: above 0 where the metric is too kind.
    pub rank_difference: f64,
}

pub(super) fn worst_ranked(scores: &[f64], human: &[f64], count: usize) -> Vec<RankedPair> {
    let differences = stats::ranks(scores).into_iter().zip(stats::ranks(human)).map(|(metric, people)| metric - people);
    let worst = differences.enumerate().sorted_by(|a, b| b.1.abs().total_cmp(&a.1.abs())).take(count);
    worst
        .map(|(index, rank_difference)| RankedPair {
            index,
            human: human[index],
            score: scores[index],
            rank_difference,
        })
        .collect()
}

pub(super) fn analyse(
    job: &Job,
    judgements: &Judgements,
    series: Vec<Series>,
    entities: &[(f64, f64)],
    worst: Vec<Vec<RankedPair>>,
    diagnoses: &BTreeMap<usize, Diagnosis>,
) -> Result<Validation> {
    let Judgements { pairs, human, votes, .. } = judgements;
    let mut distinct = IndexSet::new();
    let sources = pairs.iter().map(|pair| distinct.insert_full(pair.source.trim()).0).collect_vec();
    let merged = |series: &Series| {
        series.scores.iter().zip(entities).map(|(&score, &(overlap, share))| merge(score, overlap, share)).collect_vec()
    };
    let merged = series.iter().map(merged).collect_vec();
    let both = series.iter().zip(&merged).flat_map(|(series, merged)| [&series.scores[..], merged]).collect_vec();
    let intervals = bootstrap::intervals(job, human, &both, &sources)?;
    let correlations: Vec<_> = both
        .par_chunks(2)
        .zip(intervals.par_chunks(2))
        .map(|(both, intervals)| correlate(both[0], both[1], human, intervals))
        .collect();
    let comparisons = compare(&series, &correlations);

    let metrics = itertools::izip!(series, correlations, worst).map(|(series, correlations, worst)| {
        let describe = |ranked: RankedPair| {
            let (pair, diagnosis) = (&pairs[ranked.index], diagnoses[&ranked.index].clone());
            WorstPair { ranked, source: pair.source.clone(), rewrite: pair.rewrite.clone(), diagnosis }
        };
        let worst = worst.into_iter().map(describe).collect_vec();
        let mut causes = BTreeMap::new();
        worst.iter().for_each(|pair| *causes.entry(pair.diagnosis.cause).or_default() += 1);
        MetricResult { metric: series.name, method: series.method, correlations, causes, worst }
    });
    let units = votes.iter().map(Vec::as_slice).filter(|votes| votes.len() > 1).collect_vec();
    let [nominal, ordinal, interval] =
        [Scale::Nominal, Scale::Ordinal, Scale::Interval].map(|scale| stats::krippendorff(&units, scale));
    let mut notes = Vec::new();
    if human.iter().all_equal() {
        notes.push("Every pair has the same human score, so no correlation is defined.".into());
    }
    if judgements.entities.is_some() {
        notes.push("Merged scores use the given overlap and share of entities.".into());
    }
    Ok(Validation {
        pairs: pairs.len(),
        sources: distinct.len(),
        metrics: metrics.collect(),
        comparisons,
        agreement: (!units.is_empty()).then_some(Agreement { nominal, ordinal, interval }),
        notes,
    })
}

fn correlate(plain: &[f64], merged: &[f64], human: &[f64], intervals: &[Option<[f64; 2]>]) -> Correlations {
    let (spearman, spearman_merged) = (stats::spearman(plain, human), stats::spearman(merged, human));
    let (p_value, significant) = williams(spearman_merged, spearman, stats::spearman(plain, merged), human.len());
    Correlations {
        spearman,
        spearman_merged,
        p_value,
        significant,
        spearman_interval: intervals[0],
        spearman_merged_interval: intervals[1],
        pearson: stats::pearson(plain, human),
        pearson_merged: stats::pearson(merged, human),
        kendall: stats::kendall(plain, human),
        kendall_merged: stats::kendall(merged, human),
    }
}

fn compare(series: &[Series], correlations: &[Correlations]) -> Vec<MetricComparison> {
    let ranked = series
        .iter()
        .zip(correlations)
        .map(|(series, found)| (&series.name, stats::ranks(&series.scores), found.spearman));
    let best_first = ranked.sorted_by(|a, b| b.2.unwrap_or(-2.0).total_cmp(&a.2.unwrap_or(-2.0))).collect_vec();
    let comparisons = best_first.iter().array_combinations().map(|[better, worse]| {
        let (p_value, significant) = williams(better.2, worse.2, stats::pearson(&better.1, &worse.1), better.1.len());
        MetricComparison { better: better.0.clone(), worse: worse.0.clone(), p_value, significant }
    });
    comparisons.collect()
}

fn williams(better: Option<f64>, worse: Option<f64>, between: Option<f64>, count: usize) -> (Option<f64>, bool) {
    let p_value = better
        .zip(worse)
        .zip(between)
        .and_then(|((better, worse), between)| stats::williams(better, worse, between, count));
    (p_value, p_value.is_some_and(|p| p < SIGNIFICANCE))
}
