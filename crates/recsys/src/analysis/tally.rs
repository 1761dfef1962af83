//! Sums over a set of turns. They are integers, so they come out the same in any order and can be undone exactly.

use xxhash_rust::xxh3::xxh3_64;

use super::exposure::Exposure;
use super::metric::{MEANS, Metric};
use super::score::{Rules, Scored};
use super::sketch::Sketch;

/// Conversations are hashed into this many clusters, which the bootstrap resamples.
pub const CLUSTERS: usize = 1024;

pub fn cluster_of(conversation: &str) -> usize {
    xxh3_64(conversation.as_bytes()) as usize % CLUSTERS
}

#[derive(Clone, Default)]
pub struct Sums {
    pub totals: [i128; MEANS],
    pub counts: [i32; MEANS],
}

impl Sums {
    fn add(&mut self, metric: usize, value: i64, sign: i32) {
        self.totals[metric] += i128::from(value * i64::from(sign));
        self.counts[metric] += sign;
    }

    fn merge(&mut self, other: &Self) {
        for metric in 0..MEANS {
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
    pub undefined: [i32; MEANS],
    pub exposure: Option<Exposure>,
    pub spread: Option<Box<Spread>>,
    /// The last [`Visit`] that came here, so that a conversation is counted once.
    last_visit: u64,
}

/// What quantiles and intervals need.
pub struct Spread {
    pub sketches: [Sketch; MEANS],
    /// `None` for a cluster that never had a conversation, as most of a small log's are.
    pub clusters: Vec<Option<Box<Sums>>>,
}

impl Spread {
    fn bytes(&self) -> usize {
        let clusters = size_of_val(&*self.clusters) + self.clusters.iter().flatten().count() * size_of::<Sums>();
        clusters + self.sketches.iter().map(Sketch::bytes).sum::<usize>()
    }
}

/// One conversation being put in or taken out.
#[derive(Clone, Copy)]
pub struct Visit {
    pub number: u64,
    pub sign: i32,
    pub cluster: usize,
}

impl Tally {
    pub fn new(exposure: bool, spread: bool) -> Self {
        let new_spread = || Box::new(Spread { sketches: Default::default(), clusters: vec![None; CLUSTERS] });
        Self { exposure: exposure.then(Exposure::default), spread: spread.then(new_spread), ..Self::default() }
    }

    pub fn add(&mut self, turn: &Scored, rules: &Rules, Visit { number, sign, cluster }: Visit) {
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
            let value = (value * rules.scales[metric]) as i64;
            self.sums.add(metric, value, sign);
            if let Some(spread) = &mut self.spread {
                spread.clusters[cluster].get_or_insert_default().add(metric, value, sign);
                spread.sketches[metric].add(value, sign);
            }
        }
        if let Some(exposure) = &mut self.exposure {
            exposure.add(turn.shown, sign, rules.places.len());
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
        if let Some((own, other)) = self.spread.as_mut().zip(other.spread) {
            for (own, other) in own.clusters.iter_mut().zip(&other.clusters) {
                if let Some(other) = other {
                    own.get_or_insert_default().merge(other);
                }
            }
            own.sketches.iter_mut().zip(&other.sketches).for_each(|(own, other)| own.merge(other));
        }
    }

    pub fn value(&self, metric: Metric, rules: &Rules) -> Option<f64> {
        let (at, items) = (metric as usize, rules.catalog.items().len());
        let known = || self.exposure.as_ref().map(|exposure| exposure.of_known_items(rules));
        match metric {
            Metric::Coverage => Some(known()?.len() as f64 / items as f64),
            Metric::Gini => super::exposure::gini(known()?, items),
            Metric::Entropy => super::exposure::entropy(known()?),
            Metric::Iic => Some(rules.catalog.mentioned_share()),
            _ => (self.sums.counts[at] > 0)
                .then(|| self.sums.totals[at] as f64 / rules.scales[at] / f64::from(self.sums.counts[at])),
        }
    }

    pub fn exposure_bytes(&self) -> usize {
        self.exposure.as_ref().map_or(0, Exposure::bytes)
    }

    pub fn heap_bytes(&self) -> usize {
        self.exposure_bytes() + self.spread.as_ref().map_or(0, |spread| spread.bytes())
    }
}
