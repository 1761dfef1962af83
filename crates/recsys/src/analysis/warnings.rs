//! Reasons not to take a report at face value.

use std::cmp::Reverse;

use evenkeel_common::table::same_name;
use itertools::Itertools;
use serde::Serialize;

use super::exposure::Exposure;
use super::group;
use super::log::Log;
use super::query::{Query, SegmentFilter};
use super::score::ScoringTables;
use crate::CatalogVersions;
use crate::time::{self, Micros};

const LISTED: usize = 20;
const NAMED_IN_WARNING: usize = 3;
/// Unknown items that could raise `pop_bias` by this share of itself are worth a warning.
const NOTABLE_RISE: f64 = 0.01;

#[derive(Debug, Serialize, utoipa::ToSchema)]
pub struct UnknownItem {
    /// As the log has it.
    pub item: String,
    /// The lists that hold it.
    pub turns: i32,
}

/// The recommended items that the catalog lacks.
pub struct Unknown {
    pub items: usize,
    pub commonest: Vec<UnknownItem>,
    /// Recommendations: of unknown items, of popular ones, and of all.
    unknown: f64,
    popular: f64,
    total: f64,
}

impl Unknown {
    pub fn new(exposure: &Exposure, tables: &ScoringTables, log: &Log) -> Self {
        let popular = exposure.iter().map(|(key, turns)| tables.popular_weight(key) * f64::from(turns)).sum();
        let unknown = exposure.by_item(tables, |key| tables.places[key as usize].is_none()).into_iter();
        let unknown =
            unknown.map(|(key, turns)| (Reverse(turns), log.items.name(tables.item_and_version(key).0))).collect_vec();
        let listed = |&(Reverse(turns), item): &(_, &str)| UnknownItem { item: item.into(), turns };
        Self {
            items: unknown.len(),
            commonest: unknown.iter().k_smallest(LISTED).map(listed).collect(),
            unknown: unknown.iter().map(|&(Reverse(turns), _)| f64::from(turns)).sum(),
            popular,
            total: exposure.total(),
        }
    }

    pub fn known_share(&self) -> Option<f64> {
        (self.total > 0.0).then(|| 1.0 - self.unknown / self.total)
    }

    pub fn warning(&self) -> Option<String> {
        // Both factors of `pop_bias` grow with the number of popular items.
        let factor = (1.0 + self.unknown / self.popular).powi(2);
        let effect = match factor {
            10.0.. => "far higher".to_owned(),
            2.0.. => format!("about {factor:.1} times as high"),
            _ if factor >= 1.0 + NOTABLE_RISE => format!("about {:.0}% higher", 100.0 * (factor - 1.0)),
            _ => return None,
        };
        let examples =
            self.commonest.iter().take(NAMED_IN_WARNING).map(|unknown| format!("{:?}", unknown.item)).join(", ");
        Some(format!(
            "{:.2}% of the recommendations match nothing in the catalog, such as {examples}. They count as unpopular, \
             so pop_bias may be {effect}; check that log and catalog use the same ids or titles",
            100.0 * self.unknown / self.total
        ))
    }
}

/// The parts of a query that select nothing, or probably less than was meant.
pub fn of_filters(log: &Log, query: &Query) -> Vec<String> {
    let mut warnings = Vec::new();
    for (what, name, known) in [("model", &query.model, &log.models), ("user", &query.user, &log.users)] {
        if let Some(name) = name.as_deref().filter(|name| known.find(name).is_none()) {
            warnings.push(format!("no turn of this log has the {what} {name:?}"));
        }
    }
    for SegmentFilter { name, value } in &query.segments {
        let values = || group::values_of(log, name);
        let is_asked = |found: &str| query.segments.iter().any(|filter| filter.name == *name && filter.value == found);
        if values().next().is_none() {
            warnings.push(format!("no turn of this log has a segment named {name:?}"));
        } else if let Some(other) = values().find(|other| same_name(other, value) && !is_asked(other)) {
            warnings
                .push(format!("the turns whose {name} is {other:?} are left out, since that is not exactly {value:?}"));
        } else if !value.is_empty() && !values().contains(value.as_str()) {
            warnings.push(format!("no turn of this log has {value:?} as its {name}"));
        }
    }
    let has_range = query.range != Default::default();
    if has_range && !log.turns.is_empty() && log.parts.iter().all(|part| part.time_span.is_none()) {
        warnings.push("no turn of this log has a timestamp, so a time range selects nothing".into());
    }
    warnings
}

/// About turns at whose time no version of the catalog is known to be in force.
pub fn of_versions(catalog: &CatalogVersions, log: &Log, query: &Query) -> impl Iterator<Item = String> {
    let range = query.range;
    let untimed = (catalog.all().len() > 1 && log.has_turns_without_time && range.contains(None))
        .then(|| "turns with no timestamp are scored against the catalog's first version".to_owned());
    let has_turn_before = |&start: &Micros| {
        log.earliest_from(range.from.unwrap_or(Micros::MIN)).is_some_and(|at| at < start && range.contains(Some(at)))
    };
    let early = catalog.all()[0].0.filter(has_turn_before).map(time::format).map(|start| {
        format!("the catalog's first version starts at {start}, and earlier turns are scored against it too")
    });
    untimed.into_iter().chain(early)
}
