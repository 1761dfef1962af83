//! Which of several systems' rewrites of the same sources score best.

use evenkeel_common::significance::{self, Estimate, LEVEL};
use evenkeel_common::{Error, Result};
use indexmap::{IndexMap, IndexSet};
use itertools::Itertools;
use serde::Serialize;

use super::{Scored, columns};

/// Every two are compared.
pub const MAX_SYSTEMS: usize = 100;

/// The scores so far, summed for each system and source.
#[derive(Default)]
pub struct Systems {
    figures: Vec<String>,
    sources: IndexSet<u128>,
    systems: IndexMap<String, IndexMap<usize, Sums>>,
}

struct Sums {
    rows: f64,
    figures: Vec<f64>,
}

#[derive(Debug, Serialize)]
pub struct SystemsReport {
    /// In the order in which they came.
    pub systems: Vec<SystemMeans>,
    pub comparisons: Vec<SystemComparison>,
    pub notes: Vec<String>,
}

#[derive(Debug, Serialize)]
pub struct SystemMeans {
    pub system: String,
    pub pairs: usize,
    pub sources: usize,
    pub metrics: IndexMap<String, Mean>,
}

#[derive(Debug, Serialize)]
pub struct Mean {
    pub mean: f64,
    pub interval: Option<[f64; 2]>,
}

/// A paired t-test over the sources that both systems rewrote.
#[derive(Debug, Serialize)]
pub struct SystemComparison {
    pub metric: String,
    pub better: String,
    pub worse: String,
    pub sources: usize,
    pub difference: f64,
    pub interval: Option<[f64; 2]>,
    pub p_value: Option<f64>,
    /// By Holm's method, over the metric's comparisons.
    pub p_adjusted: Option<f64>,
    pub significant: bool,
}

/// `Invalid` once there are too many, which a column of ids would give.
pub fn check_count(systems: usize) -> Result<()> {
    if systems > MAX_SYSTEMS {
        return Err(Error::Invalid(format!("there are over {MAX_SYSTEMS} systems; name a column with fewer values")));
    }
    Ok(())
}

/// Every pair has the same ones.
fn figures(scored: &Scored) -> Vec<(String, f64)> {
    let plain = scored.scores.iter().map(|(metric, &score)| (metric.to_string(), score));
    let merged = scored.merged().into_iter().flatten().map(|(metric, it)| (format!("{metric}{}", columns::MERGED), it));
    let overlap = scored.entities.iter().map(|found| (columns::OVERLAP[0].to_owned(), found.overlap));
    let kept = scored.verdict.iter().map(|verdict| (columns::VERDICT[0].to_owned(), verdict.kept.into()));
    plain.chain(merged).chain(overlap).chain(kept).collect()
}

impl Systems {
    pub fn add(&mut self, system: &str, source: &str, scored: &Scored) -> Result<()> {
        let (names, values): (Vec<String>, Vec<f64>) = figures(scored).into_iter().unzip();
        self.figures = names;
        let (source, _) = self.sources.insert_full(xxhash_rust::xxh3::xxh3_128(source.trim().as_bytes()));
        let sums = self.systems.entry(system.to_owned()).or_default().entry(source);
        let sums = sums.or_insert_with(|| Sums { rows: 0.0, figures: vec![0.0; values.len()] });
        sums.rows += 1.0;
        sums.figures.iter_mut().zip(values).for_each(|(sum, value)| *sum += value);
        check_count(self.systems.len())
    }

    pub fn report(&self) -> SystemsReport {
        let means = |(system, sources): (&String, &IndexMap<usize, Sums>)| {
            let mean = |(figure, name): (usize, &String)| {
                let groups = sources.values().map(|sums| (sums.figures[figure], sums.rows)).collect_vec();
                let Estimate { value: mean, interval, .. } = significance::mean_of_groups(&groups)?;
                Some((name.clone(), Mean { mean, interval }))
            };
            SystemMeans {
                system: system.clone(),
                pairs: sources.values().map(|sums| sums.rows as usize).sum(),
                sources: sources.len(),
                metrics: self.figures.iter().enumerate().filter_map(mean).collect(),
            }
        };
        let mut notes = Vec::new();
        if self.systems.len() < 2 {
            notes.push("There are no two systems to compare.".into());
        } else if self.systems.values().any(|sources| sources.len() < self.sources.len()) {
            notes.push("The systems' sources differ, so their means are over different texts. Two systems are tested only on the sources that both have.".into());
        }
        let comparisons = (0..self.figures.len()).flat_map(|figure| self.compare(figure)).collect();
        SystemsReport { systems: self.systems.iter().map(means).collect(), comparisons, notes }
    }

    fn compare(&self, figure: usize) -> Vec<SystemComparison> {
        let mean = |sums: &Sums| sums.figures[figure] / sums.rows;
        let couple = |[(first, firsts), (second, seconds)]: [(&String, &IndexMap<usize, Sums>); 2]| {
            let shared =
                firsts.iter().filter_map(|(source, sums)| Some((mean(sums) - mean(seconds.get(source)?), 1.0)));
            let differences = shared.collect_vec();
            let Estimate { value, interval, p_value } = significance::mean_of_groups(&differences)?;
            let (better, worse, interval) = match value < 0.0 {
                true => (second, first, interval.map(|[low, high]| [-high, -low])),
                false => (first, second, interval),
            };
            Some(SystemComparison {
                metric: self.figures[figure].clone(),
                better: better.clone(),
                worse: worse.clone(),
                sources: differences.len(),
                difference: value.abs(),
                interval,
                p_value,
                p_adjusted: None,
                significant: false,
            })
        };
        let mut comparisons = self.systems.iter().array_combinations().filter_map(couple).collect_vec();
        let adjusted = significance::holm(&comparisons.iter().map(|it| it.p_value).collect_vec());
        for (comparison, p) in comparisons.iter_mut().zip(adjusted) {
            (comparison.p_adjusted, comparison.significant) = (p, p.is_some_and(|p| p < LEVEL));
        }
        comparisons
    }
}
