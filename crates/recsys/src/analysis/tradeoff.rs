//! What re-ranking would have done to a log: bias against accuracy, at each strength.

use evenkeel_common::{Error, Result};
use indexmap::IndexMap;
use itertools::Itertools;
use rayon::prelude::*;
use serde::Serialize;
use utoipa::ToSchema;

use super::group::Filter;
use super::interval::{self, Contrast, ERROR_RATE, Estimate};
use super::log::Log;
use super::metric::Metric;
use super::report::{Report, Settings};
use super::score::{Scorer, ScoringTables, places_read};
use super::tally::{CLUSTERS, Sums, Tally, Visit, cluster_of};
use crate::rerank::{self, Merge, Taste};
use crate::workers::POOL;

const DEFAULT_STEPS: u8 = 10;
const MAX_STRENGTHS: usize = 51;
/// A conversation is replayed this many turns at a time, which bounds the memory of a very long one.
const WINDOW: usize = 64;

pub struct TradeoffQuery {
    /// Rising, from 0.
    strengths: Vec<f64>,
    calibrated: bool,
}

impl TradeoffQuery {
    /// `strengths` are numbers set apart by commas. 0 is always among them, since the others are measured from it.
    pub fn parse(strengths: Option<&str>, calibrated: bool) -> Result<Self> {
        let number = |text: &str| {
            let wrong = |_| Error::Invalid(format!("strengths: {text:.40} is not a number; write them like 0.2,0.4"));
            rerank::check_strength(text.trim().parse().map_err(wrong)?)
        };
        let given: Vec<f64> = match strengths {
            Some(text) => text.split(',').map(number).try_collect()?,
            None => (1..=DEFAULT_STEPS).map(|step| f64::from(step) / f64::from(DEFAULT_STEPS)).collect(),
        };
        let positive = given.into_iter().filter(|&strength| strength > 0.0).sorted_by(f64::total_cmp).dedup();
        let strengths = std::iter::once(0.0).chain(positive).collect_vec();
        if strengths.len() > MAX_STRENGTHS {
            return Err(Error::Invalid(format!("strengths: there are more than {MAX_STRENGTHS}; give fewer")));
        }
        Ok(Self { strengths, calibrated })
    }
}

#[derive(Debug, Serialize, ToSchema)]
pub struct Tradeoff {
    pub turns: i32,
    pub conversations: i32,
    /// Reasons not to take the figures at face value.
    pub warnings: Vec<String>,
    pub settings: Settings,
    pub calibrated: bool,
    /// By rising strength. The first, at 0, is the log as it is.
    pub points: Vec<Point>,
}

#[derive(Debug, Serialize, ToSchema)]
#[schema(as = TradeoffPoint)]
pub struct Point {
    pub strength: f64,
    #[schema(value_type = HashMap<String, Figure>)]
    pub metrics: IndexMap<Metric, Figure>,
}

#[derive(Debug, Serialize, ToSchema)]
#[schema(as = TradeoffFigure)]
pub struct Figure {
    pub value: Option<f64>,
    /// The value's 95% confidence interval. Null for a metric that is not a mean, and with one conversation.
    pub interval: Option<[f64; 2]>,
    /// The value less that at strength 0, and null there.
    pub difference: Option<f64>,
    /// The difference's 95% confidence interval. Both values come from the same turns, so it is the narrower one.
    pub difference_interval: Option<[f64; 2]>,
}

impl Tradeoff {
    /// `report` is that of the same turns as they are.
    pub(super) fn new(
        log: &Log,
        tables: &ScoringTables,
        filter: &Filter,
        query: &TradeoffQuery,
        report: Report,
    ) -> Self {
        let mut members = vec![Vec::new(); CLUSTERS];
        for conversation in 0..log.conversations.len() as u32 {
            members[cluster_of(log.conversations.name(conversation))].push(conversation);
        }
        let replay = |clusters: &[Vec<u32>]| {
            let mut replay = Replay::new(log, tables, filter, query);
            clusters.iter().for_each(|conversations| replay.cluster(conversations));
            (replay.outcomes, replay.stuck_lists)
        };
        let part_size = CLUSTERS.div_ceil(POOL.current_num_threads());
        let merge = |(mut own, stuck): (Vec<Outcome>, usize), (others, more): (Vec<Outcome>, usize)| {
            for (own, other) in own.iter_mut().zip(others) {
                own.tally.merge(other.tally);
                own.clusters.extend(other.clusters);
            }
            (own, stuck + more)
        };
        let merged = POOL.install(|| members.par_chunks(part_size).map(replay).reduce_with(merge));
        let (mut outcomes, stuck_lists) = merged.expect("there are clusters");
        for Outcome { tally, clusters } in &mut outcomes {
            clusters.iter().flatten().for_each(|sums| tally.sums.merge(sums));
        }

        let Report { turns, conversations, mut warnings, settings, .. } = report;
        warnings.extend(rerank::stuck_warning(stuck_lists, turns as usize, settings.scoring.k));
        if turns > 0 && outcomes[0].tally.value(Metric::Hit, tables).is_none() {
            warnings.push("no turn has a target, so the cost in accuracy is unknown".into());
        }
        let point = |(&strength, outcome): (&f64, &Outcome)| {
            let base = (strength > 0.0).then(|| &outcomes[0]);
            let metrics = Metric::ALL.iter().map(|&metric| (metric, outcome.figure(metric, base, tables))).collect();
            Point { strength, metrics }
        };
        let points = query.strengths.iter().zip(&outcomes).map(point).collect();
        Self { turns, conversations, warnings, settings, calibrated: query.calibrated, points }
    }
}

/// The sums at one strength.
struct Outcome {
    tally: Tally,
    clusters: Vec<Option<Box<Sums>>>,
}

impl Outcome {
    fn figure(&self, metric: Metric, base: Option<&Self>, tables: &ScoringTables) -> Figure {
        let estimate_of = |side: &Self| metric.is_mean().then(|| Estimate::new(&side.clusters, metric, tables))?;
        let (value, estimate) = (self.tally.value(metric, tables), estimate_of(self));
        let base_value = base.and_then(|base| base.tally.value(metric, tables));
        Figure {
            value,
            interval: value.zip(estimate.as_ref()).map(|(value, estimate)| estimate.interval(value)),
            difference: base_value.zip(value).map(|(base, value)| interval::difference(base, value)),
            difference_interval: (base.and_then(estimate_of).zip(estimate))
                .map(|(base, estimate)| Contrast::new(&base, &estimate).interval(ERROR_RATE)),
        }
    }
}

/// One thread's part of the work.
struct Replay<'a> {
    log: &'a Log,
    tables: &'a ScoringTables,
    filter: &'a Filter,
    query: &'a TradeoffQuery,
    scorer: Scorer<'a>,
    outcomes: Vec<Outcome>,
    stuck_lists: usize,
    turns: Vec<u32>,
    /// For each turn of the conversation, the part of the strength that applies.
    calibrations: Vec<f64>,
    merges: Vec<Merge>,
    /// For each of the log's items, the number of the last list that had it.
    last_lists: Vec<u64>,
    lists: u64,
}

impl<'a> Replay<'a> {
    fn new(log: &'a Log, tables: &'a ScoringTables, filter: &'a Filter, query: &'a TradeoffQuery) -> Self {
        let outcome = |_| Outcome { tally: Tally::new(true, false), clusters: Vec::new() };
        Self {
            log,
            tables,
            filter,
            query,
            scorer: Scorer::new(log, tables),
            outcomes: query.strengths.iter().map(outcome).collect(),
            stuck_lists: 0,
            turns: Vec::new(),
            calibrations: Vec::new(),
            merges: std::iter::repeat_with(Merge::default).take(WINDOW + 2).collect(),
            last_lists: vec![0; log.items.len()],
            lists: 0,
        }
    }

    fn cluster(&mut self, conversations: &[u32]) {
        conversations.iter().for_each(|&conversation| self.conversation(conversation));
        for Outcome { tally, clusters } in &mut self.outcomes {
            clusters.push((!conversations.is_empty()).then(|| Box::new(std::mem::take(&mut tally.sums))));
        }
    }

    fn conversation(&mut self, conversation: u32) {
        let Self { log, tables, filter, query, .. } = *self;
        self.turns.clear();
        log.conversation(conversation, log.turns.len(), &mut self.turns);
        self.calibrate();
        let visit = Visit { number: u64::from(conversation) + 1, sign: 1, cluster: 0 };
        for start in (0..self.turns.len()).step_by(WINDOW) {
            let window = start..self.turns.len().min(start + WINDOW);
            if !self.turns[window.clone()].iter().any(|&turn| filter.accepts(&log.turns[turn as usize])) {
                continue;
            }
            for (at, place) in places_read(window.clone()).enumerate() {
                self.load(at, place);
                let counts = place >= start && filter.accepts(&log.turns[self.turns[place] as usize]);
                self.stuck_lists += usize::from(counts && self.merges[at].is_stuck());
            }
            for (strength, Outcome { tally, .. }) in query.strengths.iter().zip(&mut self.outcomes) {
                let mut merges = self.merges.iter();
                let mut reorder = |place: usize, list: &[u16], reordered: &mut Vec<u16>| {
                    let merge = merges.next().expect("each list that is read was loaded");
                    reordered.extend(merge.order(strength * self.calibrations[place]).map(|at| list[at]));
                };
                self.scorer.score_reordered(&self.turns, window.clone(), Some(&mut reorder), |turn| {
                    if filter.accepts(turn.entry) {
                        tally.add(&turn, tables, visit);
                    }
                });
            }
        }
    }

    /// A log's only sign of a user's taste is the targets of the conversation's earlier turns.
    fn calibrate(&mut self) {
        let mut taste = Taste::default();
        self.calibrations.clear();
        for &turn in &self.turns {
            self.calibrations.push(taste.calibration());
            if self.query.calibrated {
                let entry = &self.log.turns[turn as usize];
                let ((_, targets, items), version) = (self.log.lists(entry), self.tables.version_of(entry));
                let keys = targets.iter().map(|&slot| self.tables.key(items[usize::from(slot)], version));
                let known = keys.filter(|&key| self.tables.places[key as usize].is_some());
                known.for_each(|key| taste.add(self.tables.popular_weight(key)));
            }
        }
    }

    fn load(&mut self, at: usize, place: usize) {
        let entry = &self.log.turns[self.turns[place] as usize];
        let ((list, _, items), version) = (self.log.lists(entry), self.tables.version_of(entry));
        self.lists += 1;
        let in_tail = list.iter().map(|&slot| {
            let item = items[usize::from(slot)];
            rerank::in_tail(self.tables.popular_weight(self.tables.key(item, version)))
                && std::mem::replace(&mut self.last_lists[item as usize], self.lists) != self.lists
        });
        self.merges[at].load(in_tail, self.log.scores(entry), self.tables.scoring.k);
    }
}
