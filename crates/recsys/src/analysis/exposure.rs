//! In how many lists each item stands, and how evenly that is spread.

use foldhash::HashMap;
use itertools::{Either, Itertools};

use super::score::ScoringTables;

/// By [key](ScoringTables). A map while few of the log's items have been seen, since a query may have a million groups; then an array.
pub enum Exposure {
    Sparse(HashMap<u32, i32>),
    Dense(Vec<i32>),
}

impl Default for Exposure {
    fn default() -> Self {
        Self::Sparse(HashMap::default())
    }
}

impl Exposure {
    /// `item_count` is how many keys there are.
    pub fn add(&mut self, items: &[u32], sign: i32, item_count: usize) {
        match self {
            Self::Dense(counts) => {
                counts.resize(item_count.max(counts.len()), 0);
                let counts = counts.as_mut_slice();
                items.iter().for_each(|&item| counts[item as usize] += sign);
            }
            Self::Sparse(counts) => {
                items.iter().for_each(|&item| *counts.entry(item).or_default() += sign);
                if counts.len() > item_count / 8 {
                    let mut dense = Self::Dense(vec![0; item_count]);
                    dense.merge(self);
                    *self = dense;
                }
            }
        }
    }

    pub fn merge(&mut self, other: &Self) {
        for (item, count) in other.iter() {
            match self {
                Self::Sparse(counts) => *counts.entry(item).or_default() += count,
                Self::Dense(counts) => {
                    counts.resize(counts.len().max(item as usize + 1), 0);
                    counts[item as usize] += count;
                }
            }
        }
    }

    /// Each item that is listed at all, and how often.
    pub fn iter(&self) -> impl Iterator<Item = (u32, i32)> {
        let counts = match self {
            Self::Sparse(counts) => Either::Left(counts.iter().map(|(&item, &count)| (item, count))),
            Self::Dense(counts) => Either::Right((0..).zip(counts.iter().copied())),
        };
        counts.filter(|&(_, count)| count != 0)
    }

    pub fn total(&self) -> f64 {
        self.iter().map(|(_, count)| f64::from(count)).sum()
    }

    /// Joins the keys to `keep` by their item: the last version's key, and the count under all of them.
    pub fn by_item(&self, tables: &ScoringTables, keep: impl Fn(u32) -> bool) -> Vec<(u32, i32)> {
        let item = |key| tables.item_and_version(key).0;
        let join =
            |a: (u32, i32), b: (u32, i32)| if item(a.0) == item(b.0) { Ok((b.0, a.1 + b.1)) } else { Err((a, b)) };
        self.iter().filter(|&(key, _)| keep(key)).sorted_unstable().coalesce(join).collect()
    }

    /// The version that figures of the whole catalog go by: the last under which anything is listed.
    pub fn last_version(&self, tables: &ScoringTables) -> usize {
        self.iter().map(|(key, _)| tables.item_and_version(key).1).max().unwrap_or(tables.catalog.all().len() - 1)
    }

    /// The counts of a version's items that are listed at all.
    pub fn of_known_items(&self, version: usize, tables: &ScoringTables) -> Vec<i32> {
        let is_known = |key| tables.places[tables.key(tables.item_and_version(key).0, version) as usize].is_some();
        self.by_item(tables, is_known).into_iter().map(|(_, count)| count).collect()
    }

    pub fn bytes(&self) -> usize {
        match self {
            Self::Sparse(counts) => 9 * counts.capacity(),
            Self::Dense(counts) => 4 * counts.capacity(),
        }
    }
}

/// Over `items` in all, of which those without a count have 0.
pub fn gini(mut counts: Vec<i32>, items: usize) -> Option<f64> {
    counts.sort_unstable();
    let (n, total) = (items as i128, counts.iter().map(|&count| i128::from(count)).sum::<i128>());
    let ranks = n - counts.len() as i128 + 1..;
    let weighted: i128 = ranks.zip(counts).map(|(rank, count)| (2 * rank - n - 1) * i128::from(count)).sum();
    (total > 0).then(|| weighted as f64 / (n * total) as f64)
}

pub fn entropy(mut counts: Vec<i32>) -> Option<f64> {
    // A fixed order gives the same last digits however the log arrived.
    counts.sort_unstable();
    let total: f64 = counts.iter().copied().map(f64::from).sum();
    (total > 0.0).then(|| counts.into_iter().map(f64::from).map(|count| count / total * (total / count).ln()).sum())
}
