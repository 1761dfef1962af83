//! Which turns a query counts, and into which groups it puts them.

use super::log::{Entry, Log};
use super::query::{Dimension, Query, Scoring, TimeRange};
use super::tally::Tally;
use crate::time::Micros;

/// A query without its time range. Queries with the same one can share a view.
#[derive(Clone, Debug, PartialEq)]
pub struct ViewSpec {
    pub scoring: Scoring,
    pub model: Option<String>,
    /// In order, and never `Item`: items come from the groups' exposure.
    pub by: Vec<Dimension>,
    pub interval: Micros,
    pub exposure: bool,
}

impl ViewSpec {
    pub fn whole(query: &Query) -> Self {
        Self { scoring: query.scoring, model: query.model.clone(), by: Vec::new(), interval: 1, exposure: true }
    }

    pub fn new_tally(&self) -> Tally {
        Tally::new(self.exposure, self.by.is_empty())
    }

    /// `place` is the turn's place in its conversation, from 0.
    pub fn key(&self, entry: &Entry, place: usize) -> Key {
        let mut key = Key::default();
        for dimension in &self.by {
            match dimension {
                Dimension::Turn => key.turn = entry.number().unwrap_or((place + 1) as f64).to_bits(),
                Dimension::Time => key.time = entry.time().map(|time| time - time.rem_euclid(self.interval)),
                Dimension::Model => key.model = entry.model,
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
    /// The bits of a float.
    pub turn: u64,
}

/// Which turns of a log count.
#[derive(Clone, Copy)]
pub struct Filter {
    pub range: TimeRange,
    /// The inner `None` is a model that the log doesn't have.
    model: Option<Option<u32>>,
}

impl Filter {
    pub fn new(log: &Log, spec: &ViewSpec, range: TimeRange) -> Self {
        Self { range, model: spec.model.as_deref().map(|name| log.models.find(name)) }
    }

    pub fn accepts(&self, entry: &Entry) -> bool {
        self.model.is_none_or(|model| model == Some(entry.model)) && self.range.contains(entry.time())
    }
}
