//! Which turns a query counts, and into which groups it puts them.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use foldhash::HashMap;
use indexmap::IndexMap;
use itertools::Itertools;

use super::log::{Entry, Log};
use super::query::{Dimension, Query, Scoring, SegmentFilter, TimeRange};
use super::tally::Tally;
use crate::segments;
use crate::time::Micros;

/// A query without its time range. Queries with the same one can share a view.
#[derive(Clone, Debug, PartialEq)]
pub struct ViewSpec {
    pub scoring: Scoring,
    pub model: Option<String>,
    pub user: Option<String>,
    pub segments: Vec<SegmentFilter>,
    /// In order, and never `Item`: items come from the groups' exposure.
    pub by: Vec<Dimension>,
    pub by_segments: Vec<String>,
    pub interval: Micros,
    pub exposure: bool,
}

impl ViewSpec {
    pub fn whole(query: &Query) -> Self {
        let Query { scoring, model, user, segments, .. } = query.clone();
        Self { scoring, model, user, segments, by: Vec::new(), by_segments: Vec::new(), interval: 1, exposure: true }
    }

    pub fn new_tally(&self) -> Tally {
        Tally::new(self.exposure, self.by.is_empty() && self.by_segments.is_empty())
    }

    /// `place` is the turn's place in its conversation, from 0.
    pub fn key(&self, entry: &Entry, place: usize, filter: &Filter) -> Key {
        let mut key = Key { cohort: filter.cohort(entry).unwrap_or_default(), ..Key::default() };
        for dimension in &self.by {
            match dimension {
                Dimension::Turn => key.turn = entry.number().unwrap_or((place + 1) as f64).to_bits(),
                Dimension::Time => key.time = entry.time().map(|time| time - time.rem_euclid(self.interval)),
                Dimension::Model => key.model = entry.model,
                Dimension::User => key.user = entry.user,
                Dimension::Conversation => key.conversation = entry.conversation,
                Dimension::Item => {}
            }
        }
        key
    }
}

/// A group's values of the dimensions that are asked for. The others keep their defaults.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Key {
    /// First, so that sorting by key keeps a conversation's turns together.
    pub conversation: u32,
    pub time: Option<Micros>,
    pub model: u32,
    pub user: u32,
    /// The first of the cohorts that agree in the segments asked for.
    pub cohort: u32,
    /// The bits of a float.
    pub turn: u64,
}

/// Which turns of a log count.
#[derive(Clone)]
pub struct Filter {
    pub range: TimeRange,
    /// The inner `None` is a model that the log doesn't have.
    model: Option<Option<u32>>,
    user: Option<Option<u32>>,
    /// Set where segments matter. For each cohort, that of its [`Key`], or `None` if it is left out.
    cohorts: Option<Arc<[Option<u32>]>>,
}

impl Filter {
    pub fn new(log: &Log, spec: &ViewSpec, range: TimeRange) -> Self {
        Self {
            range,
            model: spec.model.as_deref().map(|name| log.models.find(name)),
            user: spec.user.as_deref().map(|name| log.users.find(name)),
            cohorts: (!spec.segments.is_empty() || !spec.by_segments.is_empty()).then(|| cohorts(log, spec)),
        }
    }

    pub fn with_range(&self, range: TimeRange) -> Self {
        Self { range, ..self.clone() }
    }

    pub fn accepts(&self, entry: &Entry) -> bool {
        self.model.is_none_or(|model| model == Some(entry.model))
            && self.user.is_none_or(|user| user == Some(entry.user))
            && self.cohort(entry).is_some()
            && self.range.contains(entry.time())
    }

    fn cohort(&self, entry: &Entry) -> Option<u32> {
        self.cohorts.as_ref().map_or(Some(0), |cohorts| cohorts[entry.cohort as usize])
    }
}

/// A cohort's answer stays the same as the log grows, which a view relies on.
fn cohorts(log: &Log, spec: &ViewSpec) -> Arc<[Option<u32>]> {
    let wanted = spec.segments.iter().map(|filter| (&filter.name, filter.value.as_str())).into_group_map();
    let mut firsts = HashMap::default();
    firsts.insert(Vec::new(), 0);
    let cohort = |(number, packed)| {
        let value = |name: &String| segments::value(packed, name).unwrap_or_default();
        let first = *firsts.entry(spec.by_segments.iter().map(value).collect_vec()).or_insert(number);
        wanted.iter().all(|(name, values)| values.contains(&value(name))).then_some(first)
    };
    (0..).zip(log.cohorts.names()).map(cohort).collect()
}

/// With repeats.
pub fn values_of<'a>(log: &'a Log, name: &str) -> impl Iterator<Item = &'a str> {
    log.cohorts.names().filter_map(move |packed| segments::value(packed, name))
}

pub fn segment_values(log: &Log, limit: usize) -> IndexMap<String, Vec<String>> {
    let mut all: BTreeMap<&str, BTreeSet<&str>> = BTreeMap::new();
    for (name, value) in log.cohorts.names().flat_map(segments::pairs) {
        all.entry(name).or_default().insert(value);
    }
    all.into_iter().map(|(name, values)| (name.into(), values.into_iter().take(limit).map_into().collect())).collect()
}
