//! Which rows and columns are asked for, and in what order.

use std::cmp::Ordering;
use std::time::Duration;

use evenkeel_common::{Error, Result};
use itertools::Itertools;
use strum::VariantArray;

use super::Cell;
use crate::analysis::group::{self, ViewSpec};
use crate::analysis::log::Log;
use crate::analysis::metric::Metric;
use crate::analysis::query::{Dimension, Query};
use crate::time;

const DEFAULT_INTERVAL: Duration = Duration::from_secs(3600);
const SEGMENT_PREFIX: &str = "segments.";

pub struct RowsQuery {
    pub(super) by: Vec<Dimension>,
    /// The segments to group by, as they were written.
    pub(super) segments: Vec<String>,
    pub(super) columns: Vec<Column>,
    interval: time::Micros,
    /// The column's index, and whether the order is descending.
    sort: Option<(usize, bool)>,
    pub min_turns: i32,
    /// Keeps only the rows of items that the catalog lacks.
    pub(super) unknown_only: bool,
    pub limit: Option<usize>,
    /// More rows than this are an error.
    pub max_rows: usize,
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Column {
    By(Dimension),
    /// An index into the query's segments.
    Segment(usize),
    Metric(Metric),
    Figure(Figure),
}

#[derive(Clone, Copy, PartialEq, strum::IntoStaticStr, VariantArray)]
#[strum(serialize_all = "snake_case")]
pub(super) enum Figure {
    Conversations,
    Turns,
    Title,
    Count,
    Popularity,
    Popular,
    ExposureShare,
    TrainingShare,
    OverExposure,
}

impl Column {
    pub(super) fn name(self, segments: &[String]) -> &str {
        match self {
            Self::By(dimension) => dimension.into(),
            Self::Segment(at) => &segments[at],
            Self::Metric(metric) => metric.into(),
            Self::Figure(figure) => figure.into(),
        }
    }
}

impl RowsQuery {
    /// `by` and `metrics` are names set apart by commas. `sort` is a column, after `-` for a falling order.
    pub fn parse(by: Option<&str>, metrics: Option<&str>, interval: Option<&str>, sort: Option<&str>) -> Result<Self> {
        let (names, mut by, mut segments, mut columns) = (split(by), Vec::new(), Vec::new(), Vec::new());
        for name in names {
            match name.parse() {
                Ok(dimension) if by.contains(&dimension) => {}
                Ok(dimension) => {
                    columns.push(Column::By(dimension));
                    by.push(dimension);
                }
                Err(_) => {
                    columns.push(Column::Segment(segments.len()));
                    segments.push(name.to_owned());
                }
            }
        }
        let mut metrics: Vec<Metric> = split(metrics).map(metric_named).try_collect()?;
        if by.contains(&Dimension::Item) {
            if !metrics.is_empty() {
                return Err(Error::Invalid("metrics describe lists, not items; leave them out with by=item".into()));
            }
            columns.extend(Figure::VARIANTS[1..].iter().copied().map(Column::Figure));
        } else {
            if metrics.is_empty() {
                metrics = Metric::ALL.iter().copied().filter(|metric| metric.is_mean() || columns.is_empty()).collect();
            }
            columns.extend([Figure::Turns, Figure::Conversations].map(Column::Figure));
            columns.extend(metrics.into_iter().map(Column::Metric));
        }
        if let Some(name) = columns.iter().map(|column| column.name(&segments)).duplicates().next() {
            return Err(Error::Invalid(format!(
                "by: {name} is a column already; for a segment, write segments.{name}"
            )));
        }

        let sort = sort.or((by == [Dimension::Item] && segments.is_empty()).then_some("-turns")).map(|text| {
            let name = text.strip_prefix('-').unwrap_or(text);
            let column = columns.iter().position(|column| column.name(&segments) == name).ok_or_else(|| {
                let known = columns.iter().map(|column| column.name(&segments)).join(", ");
                Error::Invalid(format!("sort: the rows have no column {name:.40}; use one of {known}"))
            })?;
            Ok::<_, Error>((column, name != text))
        });
        let interval = interval.map_or(Ok(DEFAULT_INTERVAL), |text| time::parse_period("interval", text))?;
        let (interval, sort) = (time::span(interval), sort.transpose()?);
        Ok(Self {
            by,
            segments,
            columns,
            interval,
            sort,
            min_turns: 1,
            unknown_only: false,
            limit: None,
            max_rows: usize::MAX,
        })
    }

    pub fn keep_only_unknown_items(&mut self) -> Result<()> {
        if !self.by.contains(&Dimension::Item) {
            return Err(Error::Invalid("unknown selects items, so the rows should be by item".into()));
        }
        self.unknown_only = true;
        Ok(())
    }

    /// The names of the segments to group by.
    pub fn segments(&self) -> impl Iterator<Item = &str> {
        self.segments.iter().map(|name| name.trim_start_matches(SEGMENT_PREFIX))
    }

    /// A name without the prefix of a segment may as well be a typo.
    pub(in crate::analysis) fn check(&self, log: &Log) -> Result<()> {
        let is_known =
            |name: &&String| name.starts_with(SEGMENT_PREFIX) || group::values_of(log, name).next().is_some();
        let Some(name) = self.segments.iter().find(|name| !is_known(name)) else { return Ok(()) };
        let own = group::segment_values(log, 0).into_keys().take(20);
        let known = Dimension::VARIANTS.iter().map(ToString::to_string).chain(own).join(", ");
        Err(Error::Invalid(format!("by: {name:.40} is unknown, and no turn has such a segment; use any of {known}")))
    }

    pub(in crate::analysis) fn spec(&self, query: &Query) -> ViewSpec {
        let by = self.by.iter().copied().filter(|&dimension| dimension != Dimension::Item).sorted().collect_vec();
        let needs_exposure = |column: &Column| match column {
            Column::Metric(metric) => !metric.is_mean(),
            other => *other == Column::By(Dimension::Item),
        };
        ViewSpec {
            interval: if by.contains(&Dimension::Time) { self.interval } else { 1 },
            by_segments: self.segments().map_into().collect(),
            exposure: by.is_empty() && self.segments.is_empty() || self.columns.iter().any(needs_exposure),
            by,
            ..ViewSpec::whole(query)
        }
    }

    /// Orders two rows, each given as a function from a column's index to its cell.
    pub(super) fn order<'a>(&self, a: impl Fn(usize) -> Cell<'a>, b: impl Fn(usize) -> Cell<'a>) -> Ordering {
        // Ties go by the `by` columns, which come first.
        let keys = self.sort.into_iter().chain((0..self.by.len() + self.segments.len()).map(|column| (column, false)));
        let mut orders = keys.map(|(column, descending)| a(column).order(b(column), descending));
        orders.find(|order| order.is_ne()).unwrap_or(Ordering::Equal)
    }
}

fn split(text: Option<&str>) -> impl Iterator<Item = &str> {
    text.unwrap_or_default().split(',').map(str::trim).filter(|name| !name.is_empty()).unique()
}

fn metric_named(name: &str) -> Result<Metric> {
    let known = || Metric::ALL.iter().join(", ");
    name.parse().map_err(|_| Error::Invalid(format!("metrics: {name:.40} is unknown; use any of {}", known())))
}
