//! Bias figures of a log that keeps growing.
//!
//! Every figure is made of integer sums over conversations. A [`View`](view::View) keeps those sums for one kind of
//! query, and follows an append or a moving time range by taking the conversations concerned out and putting them back.
//! A query with too many groups for that is answered by a [`scan`].

mod accuracy;
mod compare;
mod exposure;
mod group;
mod interval;
mod log;
mod metric;
mod query;
mod report;
mod rows;
mod scan;
mod score;
mod sketch;
mod tally;
mod tradeoff;
mod view;
mod warnings;

use std::sync::Mutex;

pub use compare::Comparison;
use evenkeel_common::Result;
use indexmap::IndexMap;
pub use metric::Metric;
pub use query::{Query, Scoring, SegmentFilter, TimeRange};
pub use report::{Report, Summary};
pub use rows::{Rows, RowsQuery};
pub use tradeoff::{Figure, Tradeoff, TradeoffQuery};

use self::group::{Filter, ViewSpec};
use self::log::Log;
use self::report::Detail;
use self::rows::TopRows;
use self::score::ScoringTables;
use self::view::View;
use crate::time::Micros;
use crate::{CatalogVersions, Chunk};

const MAX_VIEWS: usize = 24;
/// Views may take this much memory, or as much as their log.
const VIEW_BYTES: usize = 128 << 20;
/// Rows whose groups need more than this get no view, and are found by a scan each time.
const MAX_GROUP_BYTES: usize = 64 << 20;

pub struct Analysis {
    log: Log,
    catalog: CatalogVersions,
    /// The most recently used comes last.
    views: Vec<View>,
}

impl Analysis {
    pub fn new(catalog: impl Into<CatalogVersions>) -> Self {
        Self { log: Log::default(), catalog: catalog.into(), views: Vec::new() }
    }

    pub fn set_catalog(&mut self, catalog: CatalogVersions) {
        if !self.catalog.is(&catalog) {
            self.catalog = catalog;
            self.views.clear();
        }
    }

    /// Adds the chunk's turns after the first `skip`.
    pub fn extend(&mut self, chunk: Chunk, skip: usize) {
        self.log.extend(chunk, skip);
    }

    pub fn turns(&self) -> usize {
        self.log.turns.len()
    }

    /// Roughly the memory in use.
    pub fn bytes(&self) -> usize {
        self.log.bytes() + self.views.iter().map(View::bytes).sum::<usize>()
    }

    pub fn report(&mut self, query: &Query, distributions: bool) -> Report {
        self.report_with(query, if distributions { Detail::Distributions } else { Detail::Intervals })
    }

    /// The report without intervals and quantiles, which take most of the time on a small log.
    pub fn means(&mut self, query: &Query) -> Report {
        self.report_with(query, Detail::Means)
    }

    /// The time of the earliest turn at or after `from`.
    pub fn earliest_from(&self, from: Micros) -> Option<Micros> {
        self.log.earliest_from(from)
    }

    /// Each segment's name and the first `limit` of its values, in alphabetical order.
    pub fn segments(&self, limit: usize) -> IndexMap<String, Vec<String>> {
        group::segment_values(&self.log, limit)
    }

    fn report_with(&mut self, query: &Query, detail: Detail) -> Report {
        let (view, log) = self.view(ViewSpec::whole(query), query.range, usize::MAX).expect("the view has no limit");
        Report::new(view, log, query, detail)
    }

    /// Replays the turns with their lists re-ranked.
    pub fn tradeoff(&mut self, query: &Query, tradeoff: &TradeoffQuery) -> Tradeoff {
        let (view, log) = self.view(ViewSpec::whole(query), query.range, usize::MAX).expect("the view has no limit");
        let report = Report::new(view, log, query, Detail::Means);
        Tradeoff::new(log, &view.tables, &Filter::new(log, &view.spec, query.range), tradeoff, report)
    }

    pub fn rows(&mut self, query: &Query, rows: &RowsQuery) -> Result<Rows> {
        rows.check(&self.log)?;
        let Some((view, log)) = self.view(rows.spec(query), query.range, MAX_GROUP_BYTES) else {
            return self.scan_rows(query, rows);
        };
        let mut top = TopRows::new(rows, &view.tables, log);
        view.groups.iter().try_for_each(|(key, tally)| top.add(key, tally))?;
        Ok(top.finish())
    }

    fn scan_rows(&self, query: &Query, rows: &RowsQuery) -> Result<Rows> {
        let mut tables = ScoringTables::new(self.catalog.clone(), query.scoring);
        tables.index_new_items(&self.log);
        let top = Mutex::new(TopRows::new(rows, &tables, &self.log));
        scan::for_each_batch(&self.log, &rows.spec(query), &tables, query.range, |groups| {
            let mut top = top.lock().expect("adding rows doesn't panic");
            groups.iter().try_for_each(|(key, tally)| top.add(key, tally))
        })?;
        Ok(top.into_inner().expect("adding rows doesn't panic").finish())
    }

    /// `None` if its groups need more than `max_bytes`.
    fn view(&mut self, spec: ViewSpec, range: TimeRange, max_bytes: usize) -> Option<(&View, &Log)> {
        let reusable = self.views.iter().rposition(|view| view.spec == spec && view.range.is_near(range));
        let view = reusable.map_or_else(|| View::new(spec, self.catalog.clone()), |at| self.views.remove(at));
        let view = view.updated(&self.log, range, max_bytes)?;

        let budget = VIEW_BYTES.max(self.log.bytes());
        while self.views.len() >= MAX_VIEWS || self.views.iter().map(View::bytes).sum::<usize>() > budget {
            self.views.remove(0);
        }
        self.views.push(view);
        Some((&self.views[self.views.len() - 1], &self.log))
    }
}

#[cfg(test)]
mod tests;
