//! Sums over a set of turns. They are integers, so they come out the same in any order and can be undone exactly.

use xxhash_rust::xxh3::xxh3_64;

use super::exposure::Exposure;
use super::metric::{MEAN_METRICS, Metric};
use super::score::{ScoredTurn, ScoringTables};
use super::sketch::Sketch;

/// Conversations are hashed into this many clusters, from which the intervals come.
pub const CLUSTERS: usize = 1024;

pub fn cluster_of(conversation: &str) -> usize {
    xxh3_64(conversation.as_bytes()) as usize % CLUSTERS
}

#[derive(Clone, Default)]
pub struct Sums {
    pub totals: [i128; MEAN_METRICS],
    pub counts: [i32; MEAN_METRICS],
}

impl Sums {
    fn add(&mut self, metric: usize, value: i64, sign: i32) {
        self.totals[metric] += i128::from(value * i64::from(sign));
        self.counts[metric] += sign;
    }

    pub fn merge(&mut self, other: &Self) {
        for metric in 0..MEAN_METRICS {
            self.totals[metric] += other.totals[metric];
            self.counts[metric] += other.counts[metric];
        }
    }
}

#[derive(Default)]
pub struct Tally {
    pub turns: i32,
    pub conversations: i32,
    pub sums: Sums,
    pub undefined: [i32; MEAN_METRICS],
    pub exposure: Option<Exposure>,
    pub dispersion: Option<Box<Dispersion>>,
    /// The number of the last [`Visit`] added, so that a conversation's turns count as one conversation.
    last_visit: u64,
}

/// What quantiles and intervals need.
pub struct Dispersion {
    pub sketches: [Sketch; MEAN_METRICS],
    /// `None` for a cluster that never had a conversation, as most of a small log's are.
    pub clusters: Vec<Option<Box<Sums>>>,
}

impl Dispersion {
    fn bytes(&self) -> usize {
        let clusters = size_of_val(&*self.clusters) + self.clusters.iter().flatten().count() * size_of::<Sums>();
        clusters + self.sketches.iter().map(Sketch::bytes).sum::<usize>()
    }
}

/// One conversation being added to the sums (`sign` 1) or subtracted (-1). `number` differs for each such pass.
#[derive(Clone, Copy)]
pub struct Visit {
    pub number: u64,
    pub sign: i32,
    pub cluster: usize,
}

impl Tally {
    pub fn new(exposure: bool, dispersion: bool) -> Self {
        let new_dispersion = || Box::new(Dispersion { sketches: Default::default(), clusters: vec![None; CLUSTERS] });
        Self {
            exposure: exposure.then(Exposure::default),
            dispersion: dispersion.then(new_dispersion),
            ..Self::default()
        }
    }

    pub fn add(&mut self, turn: &ScoredTurn, tables: &ScoringTables, Visit { number, sign, cluster }: Visit) {
        self.turns += sign;
        if std::mem::replace(&mut self.last_visit, number) != number {
            self.conversations += sign;
        }
        for &(metric, value) in turn.values {
            let metric = metric as usize;
            if value.is_nan() {
                self.undefined[metric] += sign;
                continue;
            }
            let value = (value * tables.scales[metric]) as i64;
            self.sums.add(metric, value, sign);
            if let Some(dispersion) = &mut self.dispersion {
                dispersion.clusters[cluster].get_or_insert_default().add(metric, value, sign);
                dispersion.sketches[metric].add(value, sign);
            }
        }
        if let Some(exposure) = &mut self.exposure {
            exposure.add(turn.shown, sign, tables.places.len());
        }
    }

    /// `other` holds other conversations.
    pub fn merge(&mut self, other: Self) {
        self.turns += other.turns;
        self.conversations += other.conversations;
        self.sums.merge(&other.sums);
        self.undefined.iter_mut().zip(other.undefined).for_each(|(own, other)| *own += other);
        if let Some((own, other)) = self.exposure.as_mut().zip(other.exposure) {
            own.merge(&other);
        }
        if let Some((own, other)) = self.dispersion.as_mut().zip(other.dispersion) {
            for (own, other) in own.clusters.iter_mut().zip(&other.clusters) {
                if let Some(other) = other {
                    own.get_or_insert_default().merge(other);
                }
            }
            own.sketches.iter_mut().zip(&other.sketches).for_each(|(own, other)| own.merge(other));
        }
    }

    pub fn value(&self, metric: Metric, tables: &ScoringTables) -> Option<f64> {
        if metric.is_mean() {
            let (at, Sums { totals, counts }) = (metric as usize, &self.sums);
            return (counts[at] > 0).then(|| totals[at] as f64 / tables.scales[at] / f64::from(counts[at]));
        }
        let exposure = self.exposure.as_ref()?;
        let version = exposure.last_version(tables);
        let (catalog, known) = (tables.version(version), || exposure.of_known_items(version, tables));
        match metric {
            Metric::Coverage => Some(known().len() as f64 / catalog.items().len() as f64),
            Metric::Gini => super::exposure::gini(known(), catalog.items().len()),
            Metric::Entropy => super::exposure::entropy(known()),
            _ => Some(catalog.mentioned_share()),
        }
    }

    pub fn exposure_bytes(&self) -> usize {
        self.exposure.as_ref().map_or(0, Exposure::bytes)
    }

    pub fn heap_bytes(&self) -> usize {
        self.exposure_bytes() + self.dispersion.as_ref().map_or(0, |dispersion| dispersion.bytes())
    }
}
