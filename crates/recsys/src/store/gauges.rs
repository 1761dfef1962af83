//! Gauges of each log's recent bias, for Prometheus. A log is analysed again only when its figures may have changed.

use std::time::Duration;

use evenkeel_common::Result;
use foldhash::{HashMap, HashSet};
use metrics::{describe_gauge, gauge};
use tokio::sync::mpsc::UnboundedReceiver;
use tokio::time::{Instant, sleep, timeout_at};

use super::Store;
use super::logs::{Head, LogRow};
use crate::analysis::{Analysis, Metric, Query, Report, TimeRange};
use crate::time::{self, Micros};

/// However often turns arrive, the gauges rest for this long.
const MIN_PAUSE: Duration = Duration::from_secs(1);

/// What this replica has written. Other replicas' writes are found at the next upkeep interval.
#[derive(PartialEq, Eq, Hash)]
pub enum Change {
    Log(String),
    Catalog,
}

/// What a log's gauges were computed from.
struct Source {
    head: Head,
    catalog_version: i64,
    /// The time of the first turn that will leave the window.
    earliest: Option<Micros>,
}

impl Source {
    fn is_current(&self, log: &LogRow, window_start: Micros) -> bool {
        self.head == log.head && self.catalog_version == log.catalog_version && self.earliest >= Some(window_start)
    }
}

pub struct Gauges {
    store: Store,
    published: HashMap<String, Source>,
}

impl Gauges {
    pub fn new(store: Store) -> Self {
        describe_gauge!(
            "evenkeel_bias",
            "A bias metric of a log's recent turns, at the default settings; NaN with none"
        );
        describe_gauge!("evenkeel_bias_turns", "How many turns of a log are recent");
        describe_gauge!("evenkeel_bias_known_share", "The share of recent recommendations that are catalog items");
        Self { store, published: HashMap::default() }
    }

    pub async fn run(mut self, mut changes: UnboundedReceiver<Change>) {
        let interval = self.store.settings.upkeep_interval;
        loop {
            self.refresh(None).await;
            let due = Instant::now() + interval;
            loop {
                sleep(MIN_PAUSE.min(interval)).await;
                let mut changed = Vec::new();
                _ = timeout_at(due, changes.recv_many(&mut changed, usize::MAX)).await;
                if Instant::now() >= due {
                    break;
                }
                for change in HashSet::from_iter(changed) {
                    match change {
                        Change::Log(name) => self.refresh(Some(&name)).await,
                        Change::Catalog => self.refresh(None).await,
                    }
                }
            }
        }
    }

    /// One log, or all of them.
    async fn refresh(&mut self, only: Option<&str>) {
        let database = self.store.database.clone();
        let recent = database.with_timeout(self.publish_recent(only)).await.unwrap_or_default();
        // A series can't be withdrawn, so one whose log has gone quiet, or whose database is away, turns to NaN.
        let is_quiet = |name: &String| only.is_none_or(|only| only == name) && !recent.contains(name);
        self.published.extract_if(|name, _| is_quiet(name)).for_each(|(name, _)| publish(&name, None));
    }

    /// Gives the logs that have gauges now.
    async fn publish_recent(&mut self, only: Option<&str>) -> Result<HashSet<String>> {
        let from = time::now().saturating_sub(time::span(self.store.settings.gauge_window));
        let mut recent = HashSet::default();
        for log in self.store.list_logs(only).await?.into_iter().filter(|log| log.newest >= Some(from)) {
            if !self.published.get(&log.name).is_some_and(|source| source.is_current(&log, from)) {
                let query = Query { range: TimeRange { from: Some(from), to: None }, ..Query::default() };
                let analyse = move |analysis: &mut Analysis| Ok((analysis.means(&query), analysis.earliest_from(from)));
                let Ok((report, earliest)) = self.store.analyse(&log.name, analyse).await else { continue };
                publish(&log.name, Some(&report));
                let source = Source { head: log.head, catalog_version: log.catalog_version, earliest };
                self.published.insert(log.name.clone(), source);
            }
            recent.insert(log.name);
        }
        Ok(recent)
    }
}

fn publish(log: &str, report: Option<&Report>) {
    let known_share = report.and_then(|report| report.known_share);
    gauge!("evenkeel_bias_turns", "log" => log.to_owned()).set(report.map_or(0, |report| report.turns));
    gauge!("evenkeel_bias_known_share", "log" => log.to_owned()).set(known_share.unwrap_or(f64::NAN));
    for &metric in Metric::ALL {
        let value = report.and_then(|report| report.metrics[&metric].value);
        gauge!("evenkeel_bias", "log" => log.to_owned(), "metric" => metric.to_string()).set(value.unwrap_or(f64::NAN));
    }
}
