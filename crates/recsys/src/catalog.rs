//! The items that can be recommended, ranked by how often the training data mentions them.

use std::sync::OnceLock;

use foldhash::HashMap;
use serde::{Deserialize, Serialize};

use crate::titles::Titles;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Item {
    pub id: String,
    pub count: f64,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub title: Option<String>,
}

/// How items with equal counts are ranked: `shared` gives them one rank, and `order` follows the catalog's rows.
#[derive(
    Clone,
    Copy,
    Debug,
    Default,
    PartialEq,
    Eq,
    Serialize,
    Deserialize,
    strum::EnumMessage,
    strum::VariantArray,
    utoipa::ToSchema,
)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum Ties {
    #[default]
    Shared,
    Order,
}

#[derive(Debug)]
pub struct Catalog {
    /// From the most to the least popular. An item's index here is its place.
    items: Vec<Item>,
    places: HashMap<Box<str>, usize>,
    /// For each place, the places of all items with that count.
    tied: Vec<std::ops::Range<u32>>,
    total_count: f64,
    titles: OnceLock<Titles>,
}

impl Catalog {
    /// `items` have distinct ids, and there is at least one.
    pub fn new(mut items: Vec<Item>) -> Self {
        items.sort_by(|a, b| b.count.total_cmp(&a.count));
        let places = items.iter().enumerate().map(|(place, item)| (item.id.as_str().into(), place)).collect();
        let mut tied = Vec::with_capacity(items.len());
        for run in items.chunk_by(|a, b| a.count == b.count) {
            let (start, end) = (tied.len(), tied.len() + run.len());
            tied.resize(end, start as u32..end as u32);
        }
        Self { total_count: items.iter().map(|item| item.count).sum(), items, places, tied, titles: OnceLock::new() }
    }

    pub fn items(&self) -> &[Item] {
        &self.items
    }

    pub fn place(&self, id: &str) -> Option<usize> {
        self.places.get(id).copied()
    }

    /// Built when it is first needed, which most logs never do.
    pub(crate) fn titles(&self) -> &Titles {
        self.titles.get_or_init(|| Titles::new(&self.items))
    }

    /// The places that share a rank with this one.
    pub fn rank_places(&self, place: usize, ties: Ties) -> std::ops::Range<usize> {
        match ties {
            Ties::Shared => self.tied[place].start as usize..self.tied[place].end as usize,
            Ties::Order => place..place + 1,
        }
    }

    /// `1 - rank / N`, with ranks from 0.
    pub fn score(&self, place: usize, ties: Ties) -> f64 {
        let places = self.rank_places(place, ties);
        1.0 - (places.start + places.end - 1) as f64 / 2.0 / self.items.len() as f64
    }

    /// 1 within the top `share` of the catalog and 0 outside it. Items tied at the cut share its last places.
    pub fn popular_weight(&self, place: usize, share: f64, ties: Ties) -> f64 {
        let head = ((self.items.len() as f64 * share + 1e-9) as usize).max(1);
        let places = self.rank_places(place, ties);
        let inside = places.end.min(head).saturating_sub(places.start);
        if self.items[place].count > 0.0 { inside as f64 / places.len() as f64 } else { 0.0 }
    }

    /// The item's share of all counts.
    pub fn training_share(&self, place: usize) -> f64 {
        if self.total_count > 0.0 { self.items[place].count / self.total_count } else { 0.0 }
    }

    /// The share of the items that the training data mentions at all.
    pub fn mentioned_share(&self) -> f64 {
        self.items.partition_point(|item| item.count > 0.0) as f64 / self.items.len() as f64
    }
}

#[cfg(test)]
impl Catalog {
    pub fn of(counts: &[(&str, f64)]) -> Self {
        Self::new(counts.iter().map(|&(id, count)| Item { id: id.into(), count, title: None }).collect())
    }
}
