//! Flat rows by turn, time, model, user, segment, conversation and item, for dashboards and spreadsheets.

use std::cmp::Ordering;
use std::time::Duration;

use evenkeel_common::table::Writer;
use evenkeel_common::{Error, Result};
use itertools::{Either, Itertools};
use serde::{Serialize, Serializer};
use serde_json::Value;
use strum::VariantArray;

use super::group::{self, Key, ViewSpec};
use super::log::Log;
use super::metric::Metric;
use super::query::{Dimension, Query};
use super::score::ScoringTables;
use super::tally::Tally;
use crate::{export, segments, time};

const DEFAULT_INTERVAL: Duration = Duration::from_secs(3600);
const SEGMENT_PREFIX: &str = "segments.";

pub struct RowsQuery {
    by: Vec<Dimension>,
    /// The segments to group by, as they were written.
    segments: Vec<String>,
    columns: Vec<Column>,
    interval: time::Micros,
    /// The column's index, and whether the order is descending.
    sort: Option<(usize, bool)>,
    pub min_turns: i32,
    /// Keeps only the rows of items that the catalog lacks.
    unknown_only: bool,
    pub limit: Option<usize>,
    /// More rows than this are an error.
    pub max_rows: usize,
}

#[derive(Clone, Copy, PartialEq)]
enum Column {
    By(Dimension),
    /// An index into the query's segments.
    Segment(usize),
    Metric(Metric),
    Figure(Figure),
}

#[derive(Clone, Copy, PartialEq, strum::IntoStaticStr, VariantArray)]
#[strum(serialize_all = "snake_case")]
enum Figure {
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
    fn name(self, segments: &[String]) -> &str {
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
    pub(super) fn check(&self, log: &Log) -> Result<()> {
        let is_known =
            |name: &&String| name.starts_with(SEGMENT_PREFIX) || group::values_of(log, name).next().is_some();
        let Some(name) = self.segments.iter().find(|name| !is_known(name)) else { return Ok(()) };
        let own = group::segment_values(log, 0).into_keys().take(20);
        let known = Dimension::VARIANTS.iter().map(ToString::to_string).chain(own).join(", ");
        Err(Error::Invalid(format!("by: {name:.40} is unknown, and no turn has such a segment; use any of {known}")))
    }

    pub(super) fn spec(&self, query: &Query) -> ViewSpec {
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
    fn order<'a>(&self, a: impl Fn(usize) -> Cell<'a>, b: impl Fn(usize) -> Cell<'a>) -> Ordering {
        // Ties go by the `by` columns, which come first.
        let keys = self.sort.into_iter().chain((0..self.by.len() + self.segments.len()).map(|column| (column, false)));
        let mut orders = keys.map(|(column, descending)| a(column).order(b(column), descending));
        orders.find(|order| order.is_ne()).unwrap_or(Ordering::Equal)
    }
}

/// Takes groups in any order and keeps the first `limit` of their rows, in memory for twice as many.
pub(super) struct TopRows<'a> {
    query: &'a RowsQuery,
    cells: Cells<'a>,
    rows: Vec<Vec<Cell<'a>>>,
    /// Once there are `limit` rows, the last of them. A row that sorts after it can't be in the answer.
    cutoff: Option<Vec<Cell<'a>>>,
}

impl<'a> TopRows<'a> {
    pub fn new(query: &'a RowsQuery, tables: &'a ScoringTables, log: &'a Log) -> Self {
        Self { query, cells: Cells { query, tables, log }, rows: Vec::new(), cutoff: None }
    }

    pub fn add(&mut self, key: &Key, tally: &Tally) -> Result<()> {
        let query = self.query;
        let limit = query.limit.unwrap_or(usize::MAX);
        let tables = self.cells.tables;
        let rows = Row::all_of(key, tally, tables, query);
        for row in rows.filter(|row| limit > 0 && row.turns >= query.min_turns.max(1)) {
            let cell = |column: usize| self.cells.of(&row, query.columns[column]);
            if self.cutoff.as_ref().is_some_and(|cutoff| query.order(cell, |column| cutoff[column]).is_ge()) {
                continue;
            }
            self.rows.push((0..query.columns.len()).map(cell).collect());
            if self.rows.len().min(limit) > query.max_rows {
                return Err(Error::Invalid(format!(
                    "there are more rows than the {} that a response holds; set limit, or narrow the query",
                    query.max_rows
                )));
            }
            if self.rows.len() / 2 >= limit {
                self.rows.select_nth_unstable_by(limit - 1, |a, b| query.order(|at| a[at], |at| b[at]));
                self.rows.truncate(limit);
                self.cutoff = self.rows.last().cloned();
            }
        }
        Ok(())
    }

    pub fn finish(self) -> Rows {
        let Self { query, mut rows, .. } = self;
        rows.sort_unstable_by(|a, b| query.order(|at| a[at], |at| b[at]));
        rows.truncate(query.limit.unwrap_or(usize::MAX));
        Rows {
            columns: query.columns.iter().map(|column| column.name(&query.segments).to_owned()).collect(),
            rows: rows.into_iter().map(|row| row.into_iter().map_into().collect()).collect(),
        }
    }
}

fn split(text: Option<&str>) -> impl Iterator<Item = &str> {
    text.unwrap_or_default().split(',').map(str::trim).filter(|name| !name.is_empty()).unique()
}

fn metric_named(name: &str) -> Result<Metric> {
    let known = || Metric::ALL.iter().join(", ");
    name.parse().map_err(|_| Error::Invalid(format!("metrics: {name:.40} is unknown; use any of {}", known())))
}

#[derive(Clone, Copy)]
struct Row<'a> {
    key: &'a Key,
    tally: &'a Tally,
    /// For an item, the turns that list it.
    turns: i32,
    /// The item's [key](ScoringTables).
    item: u32,
    exposure_share: f64,
}

impl<'a> Row<'a> {
    /// The group's one row, or a row for each of its items.
    fn all_of(key: &'a Key, tally: &'a Tally, tables: &ScoringTables, query: &RowsQuery) -> impl Iterator<Item = Self> {
        let group = Self { key, tally, turns: tally.turns, item: 0, exposure_share: 0.0 };
        let Some(exposure) = tally.exposure.as_ref().filter(|_| query.by.contains(&Dimension::Item)) else {
            return Either::Left(std::iter::once(group));
        };
        let total = exposure.total();
        let row = move |(item, turns)| Self { item, turns, exposure_share: f64::from(turns) / total, ..group };
        let is_wanted = |item: u32| !query.unknown_only || tables.places[item as usize].is_none();
        Either::Right(exposure.by_item(tables, is_wanted).into_iter().map(row))
    }
}

#[derive(Clone, Copy, PartialEq, PartialOrd)]
enum Cell<'a> {
    Whole(f64),
    Number(f64),
    Time(time::Micros),
    Text(&'a str),
    Null,
}

impl Cell<'_> {
    /// Null comes last in either direction.
    fn order(self, other: Self, descending: bool) -> Ordering {
        let order = self.partial_cmp(&other).unwrap_or(Ordering::Equal);
        if descending && self != Self::Null && other != Self::Null { order.reverse() } else { order }
    }
}

impl From<Cell<'_>> for Value {
    fn from(cell: Cell) -> Self {
        match cell {
            Cell::Whole(number) => export::number(number),
            Cell::Number(number) => number.into(),
            Cell::Time(time) => time::format(time).into(),
            Cell::Text(text) => text.into(),
            Cell::Null => Self::Null,
        }
    }
}

struct Cells<'a> {
    query: &'a RowsQuery,
    tables: &'a ScoringTables,
    log: &'a Log,
}

impl<'a> Cells<'a> {
    fn of(&self, row: &Row, column: Column) -> Cell<'a> {
        let (log, tables) = (self.log, self.tables);
        let (item, version) = tables.item_and_version(row.item);
        let (catalog, scoring) = (tables.version(version), tables.scoring);
        let place = || tables.places[row.item as usize].map(|place| place as usize);
        let training_share = || place().map_or(0.0, |place| catalog.training_share(place));
        let cell = match column {
            Column::By(Dimension::Turn) => Some(Cell::Whole(f64::from_bits(row.key.turn))),
            Column::By(Dimension::Time) => row.key.time.map(Cell::Time),
            Column::By(Dimension::Model) => {
                Some(log.models.name(row.key.model)).filter(|name| !name.is_empty()).map(Cell::Text)
            }
            Column::By(Dimension::User) => {
                Some(log.users.name(row.key.user)).filter(|name| !name.is_empty()).map(Cell::Text)
            }
            Column::Segment(at) => {
                let name = self.query.segments().nth(at);
                name.and_then(|name| segments::value(log.cohorts.name(row.key.cohort), name)).map(Cell::Text)
            }
            Column::By(Dimension::Conversation) => Some(Cell::Text(log.conversations.name(row.key.conversation))),
            Column::By(Dimension::Item) => Some(Cell::Text(log.items.name(item))),
            Column::Metric(metric) => row.tally.value(metric, tables).map(Cell::Number),
            Column::Figure(figure) => match figure {
                Figure::Turns => Some(Cell::Whole(row.turns.into())),
                Figure::Conversations => Some(Cell::Whole(row.tally.conversations.into())),
                Figure::Title => place().and_then(|place| catalog.items()[place].title.as_deref()).map(Cell::Text),
                Figure::Count => place().map(|place| Cell::Whole(catalog.items()[place].count)),
                Figure::Popularity => {
                    Some(Cell::Number(place().map_or(0.0, |place| catalog.score(place, scoring.ties))))
                }
                Figure::Popular => Some(Cell::Whole(
                    place().map_or(0.0, |at| catalog.popular_weight(at, scoring.popular, scoring.ties)),
                )),
                Figure::ExposureShare => Some(Cell::Number(row.exposure_share)),
                Figure::TrainingShare => Some(Cell::Number(training_share())),
                Figure::OverExposure => Some(Cell::Number(row.exposure_share - training_share())),
            },
        };
        cell.unwrap_or(Cell::Null)
    }
}

/// As JSON, an array of flat objects.
pub struct Rows {
    columns: Vec<String>,
    rows: Vec<Vec<Value>>,
}

impl Rows {
    pub fn to_table(&self, separator: u8) -> Result<Vec<u8>> {
        let mut bytes = Vec::new();
        let mut table = Writer::new(&mut bytes, separator);
        table.row(&self.columns)?;
        self.rows.iter().try_for_each(|row| table.row(row.iter().map(export::cell)))?;
        drop(table);
        Ok(bytes)
    }
}

impl Serialize for Rows {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let object = |row| self.columns.iter().zip(row).collect::<indexmap::IndexMap<_, &Value>>();
        serializer.collect_seq(self.rows.iter().map(object))
    }
}
