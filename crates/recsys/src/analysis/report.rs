//! The report on a whole selection of turns.

use indexmap::IndexMap;
use serde::Serialize;
use utoipa::ToSchema;

use super::exposure::Exposure;
use super::group::Key;
use super::interval::Estimate;
use super::log::Log;
use super::metric::Metric;
use super::query::{Query, Scoring, SegmentFilter};
use super::score::ScoringTables;
use super::tally::Tally;
use super::view::View;
use super::warnings::{self, Unknown, UnknownItem};
use crate::{CatalogVersions, time};

const QUANTILES: [(&str, f64); 6] =
    [("p5", 0.05), ("p25", 0.25), ("p50", 0.5), ("p75", 0.75), ("p95", 0.95), ("p99", 0.99)];
const HISTOGRAM_BINS: usize = 20;
const BANDS: usize = 10;

#[derive(Debug, Serialize, ToSchema)]
#[schema(as = BiasReport)]
pub struct Report {
    pub turns: i32,
    pub conversations: i32,
    /// Distinct recommended items that the catalog lacks. They count as unpopular.
    pub unknown_items: usize,
    /// The most recommended 20 of them.
    pub unknown: Vec<UnknownItem>,
    /// The share of recommendations whose item is in the catalog.
    pub known_share: Option<f64>,
    /// Reasons not to take the figures at face value.
    pub warnings: Vec<String>,
    pub settings: Settings,
    #[schema(value_type = HashMap<String, Summary>)]
    pub metrics: IndexMap<Metric, Summary>,
    /// Tenths of the catalog, the most popular first.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub popularity_bands: Option<Vec<Band>>,
    #[serde(skip)]
    pub(super) catalog: CatalogVersions,
    /// The mean number of distinct items in a list.
    #[serde(skip)]
    pub(super) list_length: Option<f64>,
}

#[derive(Debug, Serialize, ToSchema)]
#[schema(as = BiasSettings)]
pub struct Settings {
    #[serde(flatten)]
    pub scoring: Scoring,
    pub from: Option<String>,
    pub to: Option<String>,
    pub model: Option<String>,
    pub user_id: Option<String>,
    pub segments: Vec<SegmentFilter>,
}

/// The metrics that describe all turns together (`coverage`, `gini`, `entropy`, `iic`) have only a value.
#[derive(Debug, Default, Serialize, ToSchema)]
#[schema(as = BiasSummary)]
pub struct Summary {
    pub value: Option<f64>,
    /// The turns or targets that the value is the mean of.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub count: Option<i32>,
    /// Those left out because the metric is undefined there, as for an empty list.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub undefined: Option<i32>,
    /// The mean's 95% confidence interval, from a jackknife over conversations.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub interval: Option<[f64; 2]>,
    /// The sample standard deviation.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub std: Option<f64>,
    /// `min`, `p5`, `p25`, `p50`, `p75`, `p95`, `p99` and `max`, each within 0.4%.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub quantiles: Option<IndexMap<&'static str, f64>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub histogram: Option<Histogram>,
    #[serde(skip)]
    pub(super) estimate: Option<Estimate>,
}

/// Equal bins from 0.
#[derive(Debug, Serialize, ToSchema)]
#[schema(as = BiasHistogram)]
pub struct Histogram {
    pub width: f64,
    pub counts: Vec<u64>,
}

#[derive(Clone, Debug, Default, Serialize, ToSchema)]
#[schema(as = PopularityBand)]
pub struct Band {
    /// The band's share of the training counts.
    pub training_share: f64,
    /// The band's share of all recommendations.
    pub exposure_share: f64,
}

/// How much a report holds. Each level includes those before it.
#[derive(Clone, Copy, PartialEq, PartialOrd)]
pub(super) enum Detail {
    Means,
    Intervals,
    Distributions,
}

impl Report {
    pub(super) fn new(view: &View, log: &Log, query: &Query, detail: Detail) -> Self {
        let (tables, empty) = (&view.tables, Tally::new(true, false));
        let tally = view.groups.get(&Key::default()).map_or(&empty, Box::as_ref);
        let exposure = tally.exposure.as_ref().expect("a whole view has exposure");
        let unknown = Unknown::new(exposure, tables, log);
        Self {
            turns: tally.turns,
            conversations: tally.conversations,
            unknown_items: unknown.items,
            known_share: unknown.known_share(),
            warnings: unknown
                .warning()
                .into_iter()
                .chain(warnings::of_filters(log, query))
                .chain(warnings::of_versions(&tables.catalog, log, query))
                .collect(),
            unknown: unknown.commonest,
            settings: Settings {
                scoring: query.scoring,
                from: query.range.from.map(time::format),
                to: query.range.to.map(time::format),
                model: query.model.clone(),
                user_id: query.user.clone(),
                segments: query.segments.clone(),
            },
            metrics: Metric::ALL.iter().map(|&metric| (metric, summary(tally, metric, tables, detail))).collect(),
            popularity_bands: (detail == Detail::Distributions).then(|| bands(exposure, tables)),
            catalog: tables.catalog.clone(),
            list_length: (tally.turns > 0).then(|| exposure.total() / f64::from(tally.turns)),
        }
    }
}

fn summary(tally: &Tally, metric: Metric, tables: &ScoringTables, detail: Detail) -> Summary {
    let mut summary = Summary { value: tally.value(metric, tables), ..Summary::default() };
    if !metric.is_mean() {
        return summary;
    }
    let at = metric as usize;
    (summary.count, summary.undefined) = (Some(tally.sums.counts[at]), Some(tally.undefined[at]));
    if detail >= Detail::Intervals
        && let Some((mean, dispersion)) = summary.value.zip(tally.dispersion.as_ref())
        && let Some(distribution) = dispersion.sketches[at].distribution(tables.scales[at])
    {
        summary.estimate = Estimate::new(&dispersion.clusters, metric, tables);
        summary.interval = summary.estimate.as_ref().map(|estimate| estimate.interval(mean));
        summary.std = distribution.standard_deviation(mean);
        let shares = [("min", 0.0)].into_iter().chain(QUANTILES).chain([("max", 1.0)]);
        summary.quantiles = Some(shares.map(|(name, share)| (name, distribution.quantile(share))).collect());
        let histogram = (detail == Detail::Distributions).then(|| distribution.histogram(HISTOGRAM_BINS));
        summary.histogram = histogram.map(|(width, counts)| Histogram { width, counts });
    }
    summary
}

/// Items that share a rank are spread evenly over the places that they share.
fn bands(exposure: &Exposure, tables: &ScoringTables) -> Vec<Band> {
    let mut bands = vec![Band::default(); BANDS];
    let parts = |version: usize, place: usize| {
        let catalog = tables.version(version);
        let width = catalog.items().len() as f64 / BANDS as f64;
        let places = catalog.rank_places(place, tables.scoring.ties);
        let (start, end) = (places.start as f64 / width, places.end as f64 / width);
        let part = move |band: usize| (end.min(band as f64 + 1.0) - start.max(band as f64)) / (end - start);
        (start as usize..BANDS.min(end.ceil() as usize)).map(move |band| (band, part(band)))
    };
    let last = exposure.last_version(tables);
    let catalog = tables.version(last);
    for place in 0..catalog.items().len() {
        parts(last, place).for_each(|(band, part)| bands[band].training_share += part * catalog.training_share(place));
    }
    let total = exposure.total();
    for (key, count) in exposure.iter() {
        let Some(place) = tables.places[key as usize] else { continue };
        parts(tables.item_and_version(key).1, place as usize)
            .for_each(|(band, part)| bands[band].exposure_share += part * f64::from(count) / total);
    }
    bands
}
