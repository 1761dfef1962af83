//! The sums behind one kind of query, kept up to date as the log grows and the time range moves.

use std::collections::hash_map::Entry as MapEntry;
use std::sync::atomic::{AtomicUsize, Ordering};

use foldhash::HashMap;
use rayon::prelude::*;

use super::group::{Filter, Key, ViewSpec};
use super::log::{Entry, Log};
use super::query::TimeRange;
use super::score::{ScoredTurn, Scorer, ScoringTables};
use super::tally::{Tally, Visit, cluster_of};
use crate::CatalogVersions;
use crate::workers::POOL;

/// Fewer conversations than this are not worth another thread and its own sums.
const MIN_CONVERSATIONS_PER_THREAD: usize = 4096;
/// A group's memory without its exposure, allowing for a hash map that is half empty.
const GROUP_BYTES: usize = size_of::<Tally>() + 2 * size_of::<(Key, Box<Tally>)>();

type Groups = HashMap<Key, Box<Tally>>;

pub struct View {
    pub spec: ViewSpec,
    pub tables: ScoringTables,
    pub range: TimeRange,
    /// A group whose turns have all left may stay, with zeros.
    pub groups: Groups,
    /// How long the log was at the last update.
    length: usize,
    /// The last [`Visit`] number given out.
    visits: u64,
    group_bytes: usize,
}

/// The turns that a view holds at one moment.
struct Snapshot {
    /// How long the log was.
    length: usize,
    filter: Filter,
}

impl View {
    pub fn new(spec: ViewSpec, catalog: CatalogVersions) -> Self {
        let (tables, range) = (ScoringTables::new(catalog, spec.scoring), TimeRange::default());
        Self { spec, tables, range, groups: Groups::default(), length: 0, visits: 0, group_bytes: 0 }
    }

    pub fn bytes(&self) -> usize {
        self.group_bytes + 32 * self.tables.places.len()
    }

    /// After the first update, `range` must be [near](TimeRange::is_near) the last. `None` once groups pass `max_bytes`.
    pub fn updated(mut self, log: &Log, range: TimeRange, max_bytes: usize) -> Option<Self> {
        let old = Snapshot { length: self.length, filter: Filter::new(log, &self.spec, self.range) };
        let new = Snapshot { length: log.turns.len(), filter: old.filter.with_range(range) };
        let (old, new) = (&old, &new);
        let touched = touched_conversations(log, old, new);
        (self.length, self.range) = (new.length, range);
        self.tables.index_new_items(log);
        if touched.is_empty() {
            return Some(self);
        }

        let bytes = AtomicUsize::new(self.group_bytes);
        let pass = Pass { log, spec: &self.spec, tables: &self.tables, old, new, bytes, max_bytes };
        let first_visit = self.visits;
        self.visits += 2 * log.conversations.len() as u64;
        if touched.len() < 2 * MIN_CONVERSATIONS_PER_THREAD {
            pass.run(&touched, first_visit, &mut self.groups)?;
        } else {
            let part_size = touched.len().div_ceil(POOL.current_num_threads()).max(MIN_CONVERSATIONS_PER_THREAD);
            let run = |part| {
                let mut groups = Groups::default();
                pass.run(part, first_visit, &mut groups).map(|()| groups)
            };
            for part in POOL.install(|| touched.par_chunks(part_size).map(run).collect::<Option<Vec<_>>>())? {
                merge(&mut self.groups, part);
            }
        }
        if old.filter.range != range {
            self.groups.retain(|_, tally| tally.turns > 0);
        }
        let heap_bytes =
            if self.spec.exposure { self.groups.values().map(|tally| tally.heap_bytes()).sum() } else { 0 };
        self.group_bytes = GROUP_BYTES * self.groups.len() + heap_bytes;
        Some(self)
    }
}

fn merge(groups: &mut Groups, mut other: Groups) {
    if groups.len() < other.len() {
        std::mem::swap(groups, &mut other);
    }
    for (key, tally) in other {
        match groups.entry(key) {
            MapEntry::Occupied(mut group) => group.get_mut().merge(*tally),
            MapEntry::Vacant(group) => _ = group.insert(tally),
        }
    }
}

/// The conversations whose part in the sums may differ between the two snapshots.
fn touched_conversations(log: &Log, old: &Snapshot, new: &Snapshot) -> Vec<u32> {
    let mut seen = vec![false; log.conversations.len()];
    let mut touched = Vec::new();
    let mut touch = |entry: &Entry| {
        if !std::mem::replace(&mut seen[entry.conversation as usize], true) {
            touched.push(entry.conversation);
        }
    };
    let ranges = if old.length == 0 {
        vec![new.filter.range]
    } else {
        // Even a turn that the filter leaves out can change the values of its conversation's other turns.
        log.turns[old.length..].iter().for_each(&mut touch);
        old.filter.range.moves_to(new.filter.range)
    };
    for range in ranges {
        let filter = new.filter.with_range(range);
        for part in log.parts.iter().filter(|part| range.may_hold(part.time_span)) {
            log.turns[part.turns.clone()].iter().filter(|entry| filter.accepts(entry)).for_each(&mut touch);
        }
    }
    touched
}

/// One update of a view, shared by the threads that do it.
struct Pass<'a> {
    log: &'a Log,
    spec: &'a ViewSpec,
    tables: &'a ScoringTables,
    old: &'a Snapshot,
    new: &'a Snapshot,
    /// The memory of all the threads' groups.
    bytes: AtomicUsize,
    max_bytes: usize,
}

impl Pass<'_> {
    /// Takes each conversation out as it was, and puts it in as it is. `None` if the groups grow too large.
    fn run(&self, conversations: &[u32], first_visit: u64, groups: &mut Groups) -> Option<()> {
        let (mut scorer, mut turns) = (Scorer::new(self.log, self.tables), Vec::new());
        let fits = || self.bytes.load(Ordering::Relaxed) <= self.max_bytes;
        for &conversation in conversations {
            let cluster = cluster_of(self.log.conversations.name(conversation));
            for (step, snapshot, sign) in [(1, self.old, -1), (2, self.new, 1)] {
                let visit = Visit { number: first_visit + 2 * u64::from(conversation) + step, sign, cluster };
                turns.clear();
                self.log.conversation(conversation, snapshot.length, &mut turns);
                scorer.score(&turns, 0..turns.len(), |turn| {
                    if snapshot.filter.accepts(turn.entry) && fits() {
                        self.add(&turn, visit, groups);
                    }
                });
            }
            fits().then_some(())?;
        }
        Some(())
    }

    fn add(&self, turn: &ScoredTurn, visit: Visit, groups: &mut Groups) {
        let mut grown = 0;
        let tally = groups.entry(self.spec.key(turn.entry, turn.place, &self.new.filter)).or_insert_with(|| {
            grown = GROUP_BYTES;
            Box::new(self.spec.new_tally())
        });
        let before = tally.exposure_bytes();
        tally.add(turn, self.tables, visit);
        grown += tally.exposure_bytes().saturating_sub(before);
        if grown > 0 {
            self.bytes.fetch_add(grown, Ordering::Relaxed);
        }
    }
}
