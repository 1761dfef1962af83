//! Each turn's values, from its whole conversation. `benches/peers/bias.py` defines them.

use std::ops::Range;

use super::accuracy::ListAccuracy;
use super::log::{Entry, Log};
use super::metric::{MEAN_METRICS, Metric};
use super::query::Scoring;
use crate::{Catalog, CatalogVersions, ChunkBuilder, UNNAMED_TARGET};

const FIRST_TURN_CORRELATION: f64 = 0.5;
const RBO_PERSISTENCE: f64 = 0.1;
/// Deeper places add less than 1e-16 to a rank-biased overlap.
const RBO_DEPTH: usize = 16;

/// Lookup tables for scoring one log against a catalog, under one set of settings.
///
/// A **key** stands for one of the log's items under one version of the catalog. With one version it is the item's number.
pub struct ScoringTables {
    pub catalog: CatalogVersions,
    pub scoring: Scoring,
    /// For each key, the item's place in that version.
    pub places: Vec<Option<u32>>,
    /// The largest value that each mean can have.
    pub bounds: [f64; MEAN_METRICS],
    /// A power of two for each mean, which turns its values into integers below 2^62.
    pub scales: [f64; MEAN_METRICS],
    items: Vec<ItemPopularity>,
    /// The log's number for [`UNNAMED_TARGET`].
    unnamed_target: Option<u32>,
    discounts: Vec<f64>,
    /// At `n`, the sum of the first `n` discounts: the largest `pop_bias` of a list that long.
    discount_sums: Vec<f64>,
    /// What an item in both lists adds to their rank-biased overlap: by their length, then its later position.
    overlap_gains: [[f64; RBO_DEPTH + 1]; RBO_DEPTH + 1],
}

#[derive(Clone, Copy, Default)]
struct ItemPopularity {
    score: f64,
    weight: f64,
    count: f64,
}

impl ScoringTables {
    pub fn new(catalog: CatalogVersions, scoring: Scoring) -> Self {
        let longest = scoring.k.min(ChunkBuilder::MAX_LIST);
        let discounts: Vec<f64> = (1..=longest).map(|position| 1.0 / ((position as f64).ln() + 1.0)).collect();
        let mut discount_sums = vec![0.0];
        discounts.iter().for_each(|discount| discount_sums.push(discount_sums[discount_sums.len() - 1] + discount));

        let top_counts = || catalog.all().iter().map(|(_, version)| version.items()[0].count);
        let bounds: [f64; MEAN_METRICS] = std::array::from_fn(|metric| match Metric::ALL[metric] {
            Metric::PopBias | Metric::Cep | Metric::Uiop => discount_sums[longest],
            Metric::AveragePopularity => top_counts().fold(1e-100, f64::max),
            _ => 1.0,
        });
        let scales = bounds.map(|bound| 2_f64.powi(61 - bound.log2().ceil() as i32));
        let term = |at: usize| (1.0 - RBO_PERSISTENCE) * RBO_PERSISTENCE.powi(at as i32) / (at + 1) as f64;
        let overlap_gains = std::array::from_fn(|length| std::array::from_fn(|at| (at..length).map(term).sum()));
        Self {
            catalog,
            scoring,
            places: Vec::new(),
            bounds,
            scales,
            items: Vec::new(),
            unnamed_target: None,
            discounts,
            discount_sums,
            overlap_gains,
        }
    }

    /// Looks up the items that are new in the log.
    pub fn index_new_items(&mut self, log: &Log) {
        let Scoring { popular, ties, .. } = self.scoring;
        self.unnamed_target = log.items.find(UNNAMED_TARGET);
        for key in self.items.len()..log.items.len() * self.catalog.all().len() {
            let (item, version) = self.item_and_version(key as u32);
            let catalog = &self.catalog.all()[version].1;
            let place = catalog.place(log.items.name(item));
            self.places.push(place.map(|place| place as u32));
            self.items.push(place.map_or_else(ItemPopularity::default, |place| ItemPopularity {
                score: catalog.score(place, ties),
                weight: catalog.popular_weight(place, popular, ties),
                count: catalog.items()[place].count,
            }));
        }
    }

    pub fn version_of(&self, entry: &Entry) -> usize {
        self.catalog.index_at(entry.time())
    }

    pub fn version(&self, version: usize) -> &Catalog {
        &self.catalog.all()[version].1
    }

    pub fn key(&self, item: u32, version: usize) -> u32 {
        item * self.catalog.all().len() as u32 + version as u32
    }

    pub fn item_and_version(&self, key: u32) -> (u32, usize) {
        let versions = self.catalog.all().len() as u32;
        (key / versions, (key % versions) as usize)
    }

    pub fn popular_weight(&self, key: u32) -> f64 {
        self.items[key as usize].weight
    }
}

pub struct ScoredTurn<'a> {
    pub entry: &'a Entry,
    /// The turn's place in its conversation, from 0.
    pub place: usize,
    /// The keys of the list's distinct items.
    pub shown: &'a [u32],
    /// NaN stands for an undefined value.
    pub values: &'a [(Metric, f64)],
}

/// Where an item was last listed: the turn's stamp and the position, then the same for first turns of conversations.
/// Each scored turn gets a new stamp, so nothing is cleared between turns. A plain array lets `vec!` allocate zeroed.
type LastSeen = [u32; 4];

/// Given a turn's place and its list, writes the list to score in its stead.
pub type Reorder<'a> = &'a mut dyn FnMut(usize, &[u16], &mut Vec<u16>);

/// The places whose lists are read to score these. A turn's values depend on the first turn and the previous one.
pub fn places_read(places: Range<usize>) -> impl Iterator<Item = usize> {
    (places.start > 1).then_some(0).into_iter().chain(places.start.saturating_sub(1)..places.end)
}

pub struct Scorer<'a> {
    log: &'a Log,
    tables: &'a ScoringTables,
    last_seen: Vec<LastSeen>,
    stamp: u32,
    scores: [Vec<f64>; 2],
    shown: Vec<u32>,
    values: Vec<(Metric, f64)>,
    accuracy: ListAccuracy,
    reordered: Vec<u16>,
}

impl<'a> Scorer<'a> {
    pub fn new(log: &'a Log, tables: &'a ScoringTables) -> Self {
        let (last_seen, shown) = (vec![[0; 4]; log.items.len()], vec![0; tables.discounts.len()]);
        Self {
            log,
            tables,
            last_seen,
            stamp: 1,
            scores: Default::default(),
            shown,
            values: Vec::new(),
            accuracy: ListAccuracy::default(),
            reordered: Vec::new(),
        }
    }

    /// Scores the turns at these places of a conversation, which is given as [`Log::conversation`] gives it.
    pub fn score(&mut self, conversation: &[u32], places: Range<usize>, take: impl FnMut(ScoredTurn)) {
        self.score_reordered(conversation, places, None, take);
    }

    /// `reorder` is called for each of [`places_read`], in that order.
    pub fn score_reordered(
        &mut self,
        conversation: &[u32],
        places: Range<usize>,
        mut reorder: Option<Reorder>,
        mut take: impl FnMut(ScoredTurn),
    ) {
        let Self {
            log,
            tables,
            last_seen,
            stamp,
            scores: [scores, previous_scores],
            shown,
            values,
            accuracy,
            reordered,
        } = self;
        let (last_seen, popularities) = (last_seen.as_mut_slice(), tables.items.as_slice());
        let (opening, mut opening_length) = (*stamp + 1, 0);
        for place in places_read(places.clone()) {
            let entry = &log.turns[conversation[place] as usize];
            *stamp += 1;
            let now = *stamp;
            let ((mut list, targets, items), version) = (log.lists(entry), tables.version_of(entry));
            if let Some(reorder) = &mut reorder {
                reordered.clear();
                reorder(place, list, reordered);
                list = reordered;
            }
            let list = &list[..list.len().min(tables.discounts.len())];
            std::mem::swap(scores, previous_scores);
            scores.resize(list.len(), 0.0);

            let gains = |other: usize| &tables.overlap_gains[list.len().min(other).min(RBO_DEPTH)];
            let (previous_gains, opening_gains) = (gains(previous_scores.len()), gains(opening_length));
            let (mut weight, mut utility, mut count, mut repetition, mut anchoring) = (0.0, 0.0, 0.0, 0.0, 0.0);
            let (shown, mut distinct) = (shown.as_mut_slice(), 0);
            for (at, ((&slot, score), discount)) in
                list.iter().zip(scores.iter_mut()).zip(&tables.discounts).enumerate()
            {
                let item = items[usize::from(slot)];
                let key = tables.key(item, version);
                let popularity = &popularities[key as usize];
                let [last_turn, last_position, last_opening, opening_position] = &mut last_seen[item as usize];
                *score = popularity.score;
                // A repeat takes a slot and earns nothing.
                if *last_turn == now {
                    continue;
                }
                if at < RBO_DEPTH {
                    let later = |listed: bool, position: u32| {
                        std::hint::select_unpredictable(listed, at.max(position as usize).min(RBO_DEPTH), RBO_DEPTH)
                    };
                    repetition += previous_gains[later(*last_turn == now - 1, *last_position)];
                    anchoring += opening_gains[later(*last_opening == opening, *opening_position)];
                    if place == 0 {
                        (*last_opening, *opening_position) = (now, at as u32);
                    }
                }
                (*last_turn, *last_position) = (now, at as u32);
                weight += popularity.weight;
                utility += popularity.weight * discount;
                count += popularity.count;
                shown[distinct] = key;
                distinct += 1;
            }

            // An empty list divides 0 by 0, and the NaN carries into every value that it leaves undefined.
            let bias = weight / list.len() as f64 * utility;
            let scaled = bias / tables.discount_sums[list.len()];
            let continuity =
                if place == 0 { FIRST_TURN_CORRELATION } else { correlation(scores, previous_scores).abs() };
            values.clear();
            values.extend([
                (Metric::PopBias, bias),
                (Metric::PopBiasScaled, scaled),
                (Metric::AveragePopularity, count / distinct as f64),
                (Metric::Cep, bias * continuity),
            ]);
            if place == 0 {
                opening_length = list.len();
            } else {
                let overlap = |sum: f64, other: usize| if list.len().min(other) == 0 { f64::NAN } else { sum };
                values.push((Metric::Repetition, overlap(repetition, previous_scores.len())));
                values.push((Metric::Anchoring, overlap(anchoring, opening_length)));
            }
            for &slot in targets {
                let item = items[usize::from(slot)];
                let [last_turn, last_position, ..] = last_seen[item as usize];
                let score = if tables.unnamed_target == Some(item) {
                    f64::NAN
                } else {
                    popularities[tables.key(item, version) as usize].score
                };
                let position = f64::from(last_position + 1);
                let [hit, mrr, ndcg] =
                    if last_turn == now { [1.0, 1.0 / position, 1.0 / (position + 1.0).log2()] } else { [0.0; 3] };
                accuracy.add_target(item, (last_turn == now).then_some(last_position));
                values.extend([
                    (Metric::Uiop, (bias - score).abs()),
                    (Metric::UiopScaled, (scaled - score).abs()),
                    (Metric::Hit, hit),
                    (Metric::Mrr, mrr),
                    (Metric::Ndcg, ndcg),
                ]);
            }
            accuracy.finish(tables.scoring.k, values);
            if place >= places.start {
                take(ScoredTurn { entry, place, shown: &shown[..distinct], values });
            }
        }
    }
}

/// Pearson's, over the length that both have, or NaN where either is constant.
///
/// `stats::pearson` takes three passes. Measuring from the first pair makes one pass stable, and makes a constant
/// list's variance exactly 0. Two lanes let the compiler use vectors.
fn correlation(a: &[f64], b: &[f64]) -> f64 {
    let length = a.len().min(b.len());
    let (Some(&first_a), Some(&first_b)) = (a.first(), b.first()) else { return f64::NAN };
    // The first pair adds nothing, so it is left out where that makes the rest even.
    let pairs = |list| <[f64]>::as_chunks::<2>(list).0;
    let mut sums = [[0.0; 2]; 5];
    for (a, b) in pairs(&a[length % 2..length]).iter().zip(pairs(&b[length % 2..length])) {
        for lane in 0..2 {
            let (x, y) = (a[lane] - first_a, b[lane] - first_b);
            sums[0][lane] += x;
            sums[1][lane] += y;
            sums[2][lane] += x * x;
            sums[3][lane] += y * y;
            sums[4][lane] += x * y;
        }
    }
    let ([x, y, xx, yy, xy], n) = (sums.map(|[even, odd]| even + odd), length as f64);
    (n * xy - x * y) / ((n * xx - x * x) * (n * yy - y * y)).sqrt()
}
