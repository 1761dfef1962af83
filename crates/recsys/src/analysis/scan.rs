//! Sums for more groups than a view may hold. The turns are sorted by group, so only a few groups exist at a time.

use evenkeel_common::Result;
use itertools::Itertools;
use rayon::prelude::*;

use super::group::{Filter, Key, ViewSpec};
use super::log::{Entry, Log};
use super::query::TimeRange;
use super::score::{Scorer, ScoringTables};
use super::tally::{Tally, Visit, cluster_of};
use crate::workers::POOL;

/// A batch ends with the first group that brings it to this many turns.
const BATCH_TURNS: usize = 1024;

/// Hands `take` each group once, in batches, from several threads and in no fixed order. Stops at its first error.
pub fn for_each_batch(
    log: &Log,
    spec: &ViewSpec,
    tables: &ScoringTables,
    range: TimeRange,
    take: impl Fn(&[(Key, Tally)]) -> Result<()> + Sync,
) -> Result<()> {
    let scan = Scan::new(log, spec, tables, range);
    let mut positions = (0..log.turns.len() as u32).collect_vec();
    positions.retain(|&position| scan.filter.accepts(scan.entry(position)));
    POOL.install(|| {
        positions.par_sort_unstable_by_key(|&position| (scan.key(position), position));
        let batches = scan.batches(&positions).into_par_iter();
        batches.try_for_each_init(|| Scorer::new(log, tables), |scorer, batch| take(&scan.groups(scorer, batch)))
    })
}

/// A turn's position is its index in `turns`.
struct Scan<'a> {
    log: &'a Log,
    spec: &'a ViewSpec,
    tables: &'a ScoringTables,
    filter: Filter,
    /// The indexes of the log's turns, a conversation at a time.
    turns: Vec<u32>,
    /// The position of each conversation's first turn.
    starts: Vec<u32>,
}

impl<'a> Scan<'a> {
    fn new(log: &'a Log, spec: &'a ViewSpec, tables: &'a ScoringTables, range: TimeRange) -> Self {
        let mut turns = Vec::with_capacity(log.turns.len());
        let add = |conversation| {
            let start = turns.len() as u32;
            log.conversation(conversation, log.turns.len(), &mut turns);
            start
        };
        let starts = (0..log.conversations.len() as u32).map(add).collect();
        Self { log, spec, tables, filter: Filter::new(log, spec, range), turns, starts }
    }

    fn entry(&self, position: u32) -> &Entry {
        &self.log.turns[self.turns[position as usize] as usize]
    }

    fn key(&self, position: u32) -> Key {
        let entry = self.entry(position);
        self.spec.key(entry, (position - self.starts[entry.conversation as usize]) as usize, &self.filter)
    }

    /// Cuts positions that are sorted by key, never within a group.
    fn batches<'p>(&self, mut positions: &'p [u32]) -> Vec<&'p [u32]> {
        let mut batches = Vec::new();
        while !positions.is_empty() {
            let last_key = self.key(positions[BATCH_TURNS.min(positions.len()) - 1]);
            let batch;
            (batch, positions) = positions.split_at(positions.partition_point(|&at| self.key(at) <= last_key));
            batches.push(batch);
        }
        batches
    }

    fn groups(&self, scorer: &mut Scorer, batch: &[u32]) -> Vec<(Key, Tally)> {
        let mut groups: Vec<(Key, Tally)> = Vec::new();
        let follows = |&a: &u32, &b: &u32| a + 1 == b && self.entry(a).conversation == self.entry(b).conversation;
        for run in batch.chunk_by(follows) {
            let conversation = self.entry(run[0]).conversation;
            let cluster = cluster_of(self.log.conversations.name(conversation));
            let visit = Visit { number: u64::from(conversation) + 1, sign: 1, cluster };
            let start = self.starts[conversation as usize] as usize;
            let place = run[0] as usize - start;
            scorer.score(&self.turns[start..], place..place + run.len(), |turn| {
                let key = self.spec.key(turn.entry, turn.place, &self.filter);
                if groups.last().is_none_or(|(last, _)| *last != key) {
                    groups.push((key, self.spec.new_tally()));
                }
                let (_, tally) = groups.last_mut().expect("the turn's group is the last");
                tally.add(&turn, self.tables, visit);
            });
        }
        groups
    }
}
