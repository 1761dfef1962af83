//! Re-ranking a recommender's lists so that less popular items get a share of the first places.

mod entry;
mod merge;

use evenkeel_common::{Error, Result};
use foldhash::HashSet;
use itertools::Either;
use serde_json::Value;

pub use self::entry::Entry;
pub(crate) use self::merge::Merge;
use crate::analysis::Scoring;
use crate::{Catalog, Ties};

/// Whether an item with this [weight](Catalog::popular_weight) is in the long tail.
pub(crate) fn in_tail(popular_weight: f64) -> bool {
    popular_weight <= 0.5
}

/// How far a user's own items are popular ones.
#[derive(Default)]
pub(crate) struct Taste {
    items: f64,
    popular: f64,
}

impl Taste {
    pub fn add(&mut self, popular_weight: f64) {
        self.items += 1.0;
        self.popular += popular_weight;
    }

    /// The part of the strength that applies. One unpopular item is assumed, so that an unknown user gets all of it.
    pub fn calibration(&self) -> f64 {
        1.0 - self.popular / (self.items + 1.0)
    }
}

pub fn check_strength(strength: f64) -> Result<f64> {
    if !(0.0..=1.0).contains(&strength) {
        return Err(Error::Invalid(format!("strength is {strength}; it should be from 0 to 1, such as 0.3")));
    }
    Ok(strength)
}

/// Re-ranks lists as they come from a live recommender.
pub struct Reranker<'a> {
    catalog: &'a Catalog,
    scoring: Scoring,
    strength: f64,
    merge: Merge,
    entries: usize,
    unknown_entries: usize,
    stuck_lists: usize,
    lists: usize,
}

impl<'a> Reranker<'a> {
    /// With no `k`, lists keep their length.
    pub fn new(
        catalog: &'a Catalog,
        strength: f64,
        k: Option<usize>,
        popular: Option<f64>,
        ties: Option<Ties>,
    ) -> Result<Self> {
        Ok(Self {
            catalog,
            scoring: Scoring::new(k.or(Some(usize::MAX)), popular, ties)?,
            strength: check_strength(strength)?,
            merge: Merge::default(),
            entries: 0,
            unknown_entries: 0,
            stuck_lists: 0,
            lists: 0,
        })
    }

    /// Gives the ids as they were written. `history` has the items that this user named or chose.
    pub fn rerank(&mut self, list: &[Entry], history: &[Entry]) -> Result<Vec<Value>> {
        let Self { catalog, scoring, .. } = *self;
        let weight = |place| catalog.popular_weight(place, scoring.popular, scoring.ties);
        let mut taste = Taste::default();
        let known = entry::look_up(history, catalog).map_err(|error| error.prefixed("history"))?;
        known.into_iter().filter_map(Either::left).for_each(|place| taste.add(weight(place)));

        let (items, mut seen) = (entry::look_up(list, catalog)?, HashSet::default());
        self.unknown_entries += items.iter().filter(|item| item.is_right()).count();
        // A repeat adds nothing to a list, so it is never moved up.
        let tails = items
            .iter()
            .map(|item| in_tail(item.as_ref().either(|&place| weight(place), |_| 0.0)) && seen.insert(item));
        let scores: Vec<f32> = list.iter().filter_map(|entry| entry.score).collect();
        self.merge.load(tails, &scores, scoring.k);
        self.entries += list.len();
        self.lists += 1;
        self.stuck_lists += usize::from(self.merge.is_stuck() && list.len() > scoring.k);
        Ok(self.merge.order(self.strength * taste.calibration()).map(|at| list[at].id.clone()).collect())
    }

    /// About all the lists so far.
    pub fn warnings(&self) -> Vec<String> {
        let Self { entries, unknown_entries, stuck_lists, lists, .. } = *self;
        let unknown = (unknown_entries > 0).then(|| {
            format!(
                "the catalog lacks {unknown_entries} of the {entries} entries, which count as unpopular and may have \
                 been moved up; check that lists and catalog use the same ids"
            )
        });
        unknown.into_iter().chain(stuck_warning(stuck_lists, lists, self.scoring.k)).collect()
    }
}

pub(crate) fn stuck_warning(stuck_lists: usize, lists: usize, k: usize) -> Option<String> {
    (4 * stuck_lists > lists).then(|| {
        format!(
            "{stuck_lists} of the {lists} lists have no unpopular item after the first {k} to bring in, which limits \
             how far the bias can fall; have the recommender give longer lists"
        )
    })
}

#[cfg(test)]
mod tests;
