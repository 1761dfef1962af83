//! Gauges of each log's recent bias, for Prometheus.

use std::collections::BTreeSet;
use std::time::Duration;

use metrics::{describe_gauge, gauge};

use super::Store;
use crate::analysis::{Metric, Query, Report, TimeRange};
use crate::time;

/// However often turns arrive, the gauges rest for this long.
const MIN_PAUSE: Duration = Duration::from_secs(1);

impl Store {
    pub(super) async fn keep_gauges(self) {
        describe_gauge!("evenkeel_database_up", "Whether the database answered the last round of upkeep");
        describe_gauge!(
            "evenkeel_bias",
            "A bias metric of a log's recent turns, at the default settings; NaN with none"
        );
        describe_gauge!("evenkeel_bias_turns", "How many turns of a log are recent");
        describe_gauge!("evenkeel_bias_known_share", "The share of recent recommendations that are catalog items");
        let mut published = BTreeSet::new();
        while !self.settings.gauge_window.is_zero() {
            let from = time::now().saturating_sub(time::span(self.settings.gauge_window));
            let logs = self.list_logs().await.unwrap_or_default();
            // A series can't be withdrawn, so one whose log has gone quiet, or whose database is away, turns to NaN.
            let mut quiet = published.clone();
            for log in logs.into_iter().filter(|log| log.newest >= Some(from)) {
                let query = Query { range: TimeRange { from: Some(from), to: None }, ..Query::default() };
                if let Ok(report) = self.analyse(&log.name, move |analysis| Ok(analysis.report(&query, false))).await {
                    publish(&log.name, Some(&report));
                    quiet.remove(&log.name);
                    published.insert(log.name);
                }
            }
            for name in quiet {
                publish(&name, None);
                published.remove(&name);
            }
            tokio::time::sleep(MIN_PAUSE.min(self.settings.upkeep_interval)).await;
            _ = tokio::time::timeout(self.settings.upkeep_interval, self.written.notified()).await;
        }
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
