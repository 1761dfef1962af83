//! The statistics of a validation.

use std::collections::BTreeMap;

use evenkeel_common::significance::LEVEL;
use evenkeel_common::stats::Scale;
use evenkeel_common::{Result, stats};
use evenkeel_models::Job;
use indexmap::IndexSet;
use itertools::Itertools;
use rayon::prelude::*;
use serde::Serialize;
use utoipa::ToSchema;

use super::causes::{Cause, Diagnosis};
use super::system_level::{FEWEST_SYSTEMS, Groups, JudgedSystem, SystemCorrelations};
use super::{Judgements, Series, bootstrap};
use crate::entities::merge;

#[derive(Debug, Serialize, ToSchema)]
pub struct Validation {
    pub pairs: usize,
    pub sources: usize,
    pub metrics: Vec<MetricResult>,
    /// Williams' test between each two metrics' plain scores.
    pub comparisons: Vec<MetricComparison>,
    /// How far the people agree, where their votes are given.
    pub agreement: Option<Agreement>,
    /// Each system's means, where the pairs' systems are given. People's favourite comes first.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub systems: Vec<JudgedSystem>,
    pub notes: Vec<String>,
}

impl Validation {
    /// By Spearman's correlation.
    pub fn best_first(&self) -> Vec<&MetricResult> {
        let strength = |metric: &MetricResult| metric.correlations.spearman.unwrap_or(f64::MIN);
        self.metrics.iter().sorted_by(|a, b| strength(b).total_cmp(&strength(a))).collect()
    }
}

#[derive(Debug, Serialize, ToSchema)]
pub struct MetricResult {
    pub metric: String,
    /// The method and model, or `given`.
    pub method: String,
    #[serde(flatten)]
    pub correlations: Correlations,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub system_level: Option<SystemCorrelations>,
    /// How many of the worst-ranked pairs have each cause.
    pub causes: BTreeMap<Cause, usize>,
    pub worst: Vec<WorstPair>,
}

/// With people's scores. One is `null` where either side is constant.
#[derive(Debug, Serialize, ToSchema)]
pub struct Correlations {
    /// How many pairs have a score.
    pub pairs: usize,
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
    /// The line of the file on which the pair starts.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub line: Option<u64>,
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

pub(super) fn worst_ranked(series: &Series, human: &[f64], count: usize) -> Vec<RankedPair> {
    let [by_metric, by_people] = [&series.scores[..], human].map(|values| stats::ranks(&series.where_scored(values)));
    let rows = series.where_scored(&(0..human.len()).collect_vec());
    let ranked = itertools::izip!(rows, by_metric, by_people).map(|(index, metric, people)| RankedPair {
        index,
        human: human[index],
        score: series.scores[index],
        rank_difference: metric - people,
    });
    ranked.sorted_by(|a, b| b.rank_difference.abs().total_cmp(&a.rank_difference.abs())).take(count).collect()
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
    let sources = job.map(pairs, |pair| distinct.insert_full(pair.source.trim()).0)?;
    let correlations: Vec<_> =
        series.iter().map(|series| correlate(job, series, entities, human, &sources)).try_collect()?;
    let comparisons = compare(job, &series, &correlations, human)?;
    let gaps = series.iter().zip(&correlations).filter(|(_, found)| found.pairs < pairs.len());
    let mut notes = gaps
        .map(|(series, found)| {
            format!(
                "{} has no score for {} of the pairs, and is judged on the rest.",
                series.name,
                pairs.len() - found.pairs
            )
        })
        .collect_vec();

    let groups = Groups::new(judgements);
    let systems = groups.describe(&series, human);
    if (1..FEWEST_SYSTEMS).contains(&systems.len()) {
        notes.push(format!("A correlation at the level of systems needs {FEWEST_SYSTEMS} of them or more."));
    }

    let metrics = itertools::izip!(series, correlations, worst).map(|(series, correlations, worst)| {
        let describe = |ranked: RankedPair| {
            let (pair, diagnosis) = (&pairs[ranked.index], diagnoses[&ranked.index].clone());
            let line = judgements.lines.get(ranked.index).copied();
            WorstPair { ranked, line, source: pair.source.clone(), rewrite: pair.rewrite.clone(), diagnosis }
        };
        let worst = worst.into_iter().map(describe).collect_vec();
        let mut causes = BTreeMap::new();
        worst.iter().for_each(|pair| *causes.entry(pair.diagnosis.cause).or_default() += 1);
        let system_level = groups.correlate(&series, human);
        MetricResult { metric: series.name, method: series.method, correlations, system_level, causes, worst }
    });
    let units = votes.iter().map(Vec::as_slice).filter(|votes| votes.len() > 1).collect_vec();
    let alpha = |scale| stats::krippendorff(&units, scale, || job.check());
    let (nominal, ordinal, interval) = (alpha(Scale::Nominal)?, alpha(Scale::Ordinal)?, alpha(Scale::Interval)?);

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
        systems,
        notes,
    })
}

fn correlate(
    job: &Job,
    series: &Series,
    entities: &[(f64, f64)],
    human: &[f64],
    sources: &[usize],
) -> Result<Correlations> {
    let (plain, human) = (&series.where_scored(&series.scores), &series.where_scored(human));
    let merged =
        plain.iter().zip(series.where_scored(entities)).map(|(&score, (overlap, share))| merge(score, overlap, share));
    let merged = &merged.collect_vec();
    let intervals = bootstrap::intervals(job, human, &[plain, merged], &series.where_scored(sources))?;
    let ranked =
        |correlation: fn(&[f64], &[f64]) -> Option<f64>, x: &[f64], y: &[f64]| job.check().map(|()| correlation(x, y));
    let (spearman, spearman_merged) = (ranked(stats::spearman, plain, human)?, ranked(stats::spearman, merged, human)?);
    let (p_value, significant) =
        williams(spearman_merged, spearman, ranked(stats::spearman, plain, merged)?, human.len());
    Ok(Correlations {
        pairs: human.len(),
        spearman,
        spearman_merged,
        p_value,
        significant,
        spearman_interval: intervals[0],
        spearman_merged_interval: intervals[1],
        pearson: stats::pearson(plain, human),
        pearson_merged: stats::pearson(merged, human),
        kendall: ranked(stats::kendall, plain, human)?,
        kendall_merged: ranked(stats::kendall, merged, human)?,
    })
}

/// Each two metrics are compared on the pairs that both have scored.
fn compare(
    job: &Job,
    series: &[Series],
    correlations: &[Correlations],
    human: &[f64],
) -> Result<Vec<MetricComparison>> {
    let strength = |found: &Correlations| found.spearman.unwrap_or(f64::MIN);
    let best_first = series.iter().zip(correlations).sorted_by(|a, b| strength(b.1).total_cmp(&strength(a.1)));
    let couples = best_first.map(|(series, _)| series).array_combinations().collect_vec();
    let comparisons = couples.into_par_iter().map(|[better, worse]| {
        job.check()?;
        let rows =
            itertools::izip!(&better.scores, &worse.scores, human).filter(|(a, b, _)| !a.is_nan() && !b.is_nan());
        let (a, b, human): (Vec<f64>, Vec<f64>, Vec<f64>) = rows.map(|(&a, &b, &human)| (a, b, human)).collect();
        let [a, b, human] = [a, b, human].map(|values| stats::ranks(&values));
        let (p_value, significant) =
            williams(stats::pearson(&a, &human), stats::pearson(&b, &human), stats::pearson(&a, &b), human.len());
        Ok(MetricComparison { better: better.name.clone(), worse: worse.name.clone(), p_value, significant })
    });
    comparisons.collect()
}

fn williams(better: Option<f64>, worse: Option<f64>, between: Option<f64>, count: usize) -> (Option<f64>, bool) {
    let p_value = better
        .zip(worse)
        .zip(between)
        .and_then(|((better, worse), between)| stats::williams(better, worse, between, count));
    (p_value, p_value.is_some_and(|p| p < LEVEL))
}
