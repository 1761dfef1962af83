//! The sums behind one kind of query, kept up to date as the log grows and the time range moves.

use std::collections::hash_map::Entry as MapEntry;
use std::sync::Arc;

use foldhash::HashMap;
use rayon::prelude::*;

use super::log::{Entry, Log};
use super::query::{Dimension, Query, Scoring, TimeRange};
use super::score::{Rules, Scored, Scorer};
use super::tally::{Tally, Visit, cluster_of};
use crate::Catalog;
use crate::time::Micros;
use crate::workers::POOL;

/// Fewer conversations than this are not worth another thread and its own sums.
const CONVERSATIONS_A_THREAD: usize = 4096;

/// All that two queries must share to use one view.
#[derive(Clone, Debug, PartialEq)]
pub struct Shape {
    pub scoring: Scoring,
    pub model: Option<String>,
    /// In order, and never `Item`: items come from the groups' exposure.
    pub by: Vec<Dimension>,
    pub interval: Micros,
    pub exposure: bool,
}

impl Shape {
    pub fn whole(query: &Query) -> Self {
        Self { scoring: query.scoring, model: query.model.clone(), by: Vec::new(), interval: 1, exposure: true }
    }

    fn new_tally(&self) -> Tally {
        Tally::new(self.exposure, self.by.is_empty())
    }

    fn key(&self, turn: &Scored) -> Key {
        let mut key = Key::default();
        for dimension in &self.by {
            match dimension {
                Dimension::Turn => key.turn = turn.entry.number().unwrap_or((turn.place + 1) as f64).to_bits(),
                Dimension::Time => key.time = turn.entry.time().map(|time| time - time.rem_euclid(self.interval)),
                Dimension::Model => key.model = turn.entry.model,
                Dimension::Conversation => key.conversation = turn.entry.conversation,
                Dimension::Item => {}
            }
        }
        key
    }
}

/// A group's values of the dimensions that are asked for. The others keep their defaults.
#[derive(Clone, Copy, Default, PartialEq, Eq, Hash)]
pub struct Key {
    /// The bits of a float.
    pub turn: u64,
    pub time: Option<Micros>,
    pub model: u32,
    pub conversation: u32,
}

pub struct View {
    pub shape: Shape,
    pub rules: Rules,
    pub range: TimeRange,
    /// A group whose turns have all left stays, with zeros.
    pub groups: HashMap<Key, Tally>,
    /// How long the log was at the last update.
    length: usize,
    visits: u64,
    bytes: usize,
}

/// Which turns of a log count.
#[derive(Clone, Copy)]
struct Selection {
    length: usize,
    range: TimeRange,
    /// The inner `None` is a model that the log doesn't have.
    model: Option<Option<u32>>,
}

impl Selection {
    fn has(&self, entry: &Entry) -> bool {
        self.model.is_none_or(|model| model == Some(entry.model)) && self.range.contains(entry.time())
    }
}

impl View {
    pub fn new(shape: Shape, catalog: Arc<Catalog>) -> Self {
        let rules = Rules::new(catalog, shape.scoring);
        Self { shape, rules, range: TimeRange::default(), groups: HashMap::default(), length: 0, visits: 0, bytes: 0 }
    }

    pub fn bytes(&self) -> usize {
        self.bytes
    }

    /// `range` is near the last one, unless this is the first update.
    pub fn update(&mut self, log: &Log, range: TimeRange) {
        let model = self.shape.model.as_deref().map(|name| log.models.find(name));
        let old = Selection { length: self.length, range: self.range, model };
        let new = Selection { length: log.turns.len(), range, model };
        let touched = touched_conversations(log, old, new);
        (self.length, self.range) = (new.length, new.range);
        self.rules.learn_items(log);
        if touched.is_empty() {
            return;
        }

        let pass = Pass { log, shape: &self.shape, rules: &self.rules, old, new };
        let first_visit = self.visits;
        self.visits += 2 * log.conversations.len() as u64;
        if touched.len() < 2 * CONVERSATIONS_A_THREAD {
            pass.run(&touched, first_visit, &mut self.groups);
        } else {
            let part_size = touched.len().div_ceil(POOL.current_num_threads()).max(CONVERSATIONS_A_THREAD);
            let run = |part| {
                let mut groups = HashMap::default();
                pass.run(part, first_visit, &mut groups);
                groups
            };
            for part in POOL.install(|| touched.par_chunks(part_size).map(run).collect::<Vec<_>>()) {
                merge(&mut self.groups, part);
            }
        }
        if old.range != new.range {
            self.groups.retain(|_, tally| tally.turns > 0);
        }
        let each = size_of::<(Key, Tally)>() * self.groups.capacity() + 32 * log.items.len();
        self.bytes = each + if self.shape.exposure { self.groups.values().map(Tally::bytes).sum() } else { 0 };
    }
}

fn merge(groups: &mut HashMap<Key, Tally>, mut other: HashMap<Key, Tally>) {
    if groups.len() < other.len() {
        std::mem::swap(groups, &mut other);
    }
    for (key, tally) in other {
        match groups.entry(key) {
            MapEntry::Occupied(mut group) => group.get_mut().merge(tally),
            MapEntry::Vacant(group) => _ = group.insert(tally),
        }
    }
}

/// Those whose part in the sums may differ between the two selections.
fn touched_conversations(log: &Log, old: Selection, new: Selection) -> Vec<u32> {
    let mut seen = vec![false; log.conversations.len()];
    let mut touched = Vec::new();
    let mut touch = |entry: &Entry| {
        if !std::mem::replace(&mut seen[entry.conversation as usize], true) {
            touched.push(entry.conversation);
        }
    };
    let stretches = if old.length == 0 {
        vec![new.range]
    } else {
        // Even a turn that is not selected can change the values of its conversation's other turns.
        log.turns[old.length..].iter().for_each(&mut touch);
        old.range.moves_to(new.range)
    };
    for range in stretches {
        let selection = Selection { range, ..new };
        for segment in log.segments.iter().filter(|segment| range.may_hold(segment.time_span)) {
            log.turns[segment.turns.clone()].iter().filter(|entry| selection.has(entry)).for_each(&mut touch);
        }
    }
    touched
}

struct Pass<'a> {
    log: &'a Log,
    shape: &'a Shape,
    rules: &'a Rules,
    old: Selection,
    new: Selection,
}

impl Pass<'_> {
    /// Takes each conversation out as it was, and puts it in as it is.
    fn run(&self, conversations: &[u32], first_visit: u64, groups: &mut HashMap<Key, Tally>) {
        let mut scorer = Scorer::new(self.log, self.rules);
        for &conversation in conversations {
            let cluster = cluster_of(self.log.conversations.name(conversation));
            for (step, selection, sign) in [(1, self.old, -1), (2, self.new, 1)] {
                let visit = Visit { number: first_visit + 2 * u64::from(conversation) + step, sign, cluster };
                scorer.conversation(conversation, selection.length, |turn| {
                    if selection.has(turn.entry) {
                        let tally = groups.entry(self.shape.key(&turn)).or_insert_with(|| self.shape.new_tally());
                        tally.add(&turn, self.rules, visit);
                    }
                });
            }
        }
    }
}
