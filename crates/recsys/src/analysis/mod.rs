//! Bias figures of a log that keeps growing.
//!
//! Every figure is made of integer sums over conversations. A [`View`](view::View) keeps those sums for one kind of
//! query, and follows an append or a moving time range by taking the conversations concerned out and putting them back.

mod bootstrap;
mod compare;
mod exposure;
mod log;
mod metric;
mod query;
mod report;
mod rows;
mod score;
mod sketch;
mod tally;
mod view;

use std::sync::Arc;

pub use compare::Comparison;
use evenkeel_common::Result;
pub use metric::Metric;
pub use query::{Query, Scoring, TimeRange};
pub use report::{Report, Summary};
pub use rows::{Rows, RowsQuery};

use self::log::Log;
use self::view::{Shape, View};
use super::{Catalog, Chunk};

const MAX_VIEWS: usize = 24;
/// Views may take this much memory, or as much as their log.
const VIEW_BYTES: usize = 128 << 20;

pub struct Analysis {
    log: Log,
    catalog: Arc<Catalog>,
    /// The most recently used comes last.
    views: Vec<View>,
}

impl Analysis {
    pub fn new(catalog: Arc<Catalog>) -> Self {
        Self { log: Log::default(), catalog, views: Vec::new() }
    }

    pub fn set_catalog(&mut self, catalog: Arc<Catalog>) {
        if !Arc::ptr_eq(&self.catalog, &catalog) {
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
        let (view, log) = self.view(Shape::whole(query), query.range);
        Report::new(view, log, query, distributions)
    }

    pub fn rows(&mut self, query: &Query, rows: &RowsQuery) -> Result<Rows> {
        let (view, log) = self.view(rows.shape(query), query.range);
        rows.run(view, log)
    }

    fn view(&mut self, shape: Shape, range: TimeRange) -> (&View, &Log) {
        let reusable = self.views.iter().rposition(|view| view.shape == shape && view.range.is_near(range));
        let mut view = reusable.map_or_else(|| View::new(shape, self.catalog.clone()), |at| self.views.remove(at));
        view.update(&self.log, range);

        let budget = VIEW_BYTES.max(self.log.bytes());
        while self.views.len() >= MAX_VIEWS || self.views.iter().map(View::bytes).sum::<usize>() > budget {
            self.views.remove(0);
        }
        self.views.push(view);
        (&self.views[self.views.len() - 1], &self.log)
    }
}

#[cfg(test)]
mod tests;
