//! Flat rows by turn, time, model, conversation and item, for dashboards and spreadsheets.

use std::cmp::Ordering;
use std::fmt::Display;
use std::str::FromStr;
use std::time::Duration;

use evenkeel_common::table::Writer;
use evenkeel_common::{Error, Result};
use itertools::{Either, Itertools};
use serde::{Serialize, Serializer};
use serde_json::Value;
use strum::VariantArray;

use super::group::{Key, ViewSpec};
use super::log::Log;
use super::metric::Metric;
use super::query::{Dimension, Query};
use super::score::ScoringTables;
use super::tally::Tally;
use crate::{export, time};

const DEFAULT_INTERVAL: Duration = Duration::from_secs(3600);

pub struct RowsQuery {
    by: Vec<Dimension>,
    columns: Vec<Column>,
    interval: time::Micros,
    /// The column's index, and whether the order is descending.
    sort: Option<(usize, bool)>,
    pub min_turns: i32,
    pub limit: Option<usize>,
    /// More rows than this are an error.
    pub max_rows: usize,
}

#[derive(Clone, Copy, PartialEq)]
enum Column {
    By(Dimension),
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
    fn name(self) -> &'static str {
        match self {
            Self::By(dimension) => dimension.into(),
            Self::Metric(metric) => metric.into(),
            Self::Figure(figure) => figure.into(),
        }
    }
}

impl RowsQuery {
    /// `by` and `metrics` are names set apart by commas. `sort` is a column, after `-` for a falling order.
    pub fn parse(by: Option<&str>, metrics: Option<&str>, interval: Option<&str>, sort: Option<&str>) -> Result<Self> {
        let by: Vec<Dimension> = names("by", by)?;
        let mut metrics: Vec<Metric> = names("metrics", metrics)?;
        let mut columns = by.iter().copied().map(Column::By).collect_vec();
        if by.contains(&Dimension::Item) {
            if !metrics.is_empty() {
                return Err(Error::Invalid("metrics describe lists, not items; leave them out with by=item".into()));
            }
            columns.extend(Figure::VARIANTS[1..].iter().copied().map(Column::Figure));
        } else {
            if metrics.is_empty() {
                metrics = Metric::ALL.iter().copied().filter(|metric| metric.is_mean() || by.is_empty()).collect();
            }
            columns.extend([Figure::Turns, Figure::Conversations].map(Column::Figure));
            columns.extend(metrics.into_iter().map(Column::Metric));
        }

        let sort = sort.or((by == [Dimension::Item]).then_some("-turns")).map(|text| {
            let name = text.strip_prefix('-').unwrap_or(text);
            let column = columns.iter().position(|column| column.name() == name).ok_or_else(|| {
                let known = columns.iter().map(|column| column.name()).join(", ");
                Error::Invalid(format!("sort: the rows have no column {name:.40}; use one of {known}"))
            })?;
            Ok::<_, Error>((column, name != text))
        });
        let interval = interval.map_or(Ok(DEFAULT_INTERVAL), |text| time::parse_period("interval", text))?;
        let (interval, sort) = (time::span(interval), sort.transpose()?);
        Ok(Self { by, columns, interval, sort, min_turns: 1, limit: None, max_rows: usize::MAX })
    }

    pub(super) fn spec(&self, query: &Query) -> ViewSpec {
        let by = self.by.iter().copied().filter(|&dimension| dimension != Dimension::Item).sorted().collect_vec();
        let needs_exposure = |column: &Column| match column {
            Column::Metric(metric) => !metric.is_mean() && *metric != Metric::Iic,
            other => *other == Column::By(Dimension::Item),
        };
        ViewSpec {
            interval: if by.contains(&Dimension::Time) { self.interval } else { 1 },
            exposure: by.is_empty() || self.columns.iter().any(needs_exposure),
            by,
            ..ViewSpec::whole(query)
        }
    }

    /// Orders two rows, each given as a function from a column's index to its cell.
    fn order<'a>(&self, a: impl Fn(usize) -> Cell<'a>, b: impl Fn(usize) -> Cell<'a>) -> Ordering {
        // Ties go by the `by` columns, which come first.
        let keys = self.sort.into_iter().chain((0..self.by.len()).map(|column| (column, false)));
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
        Self { query, cells: Cells { tables, log }, rows: Vec::new(), cutoff: None }
    }

    pub fn add(&mut self, key: &Key, tally: &Tally) -> Result<()> {
        let query = self.query;
        let limit = query.limit.unwrap_or(usize::MAX);
        let rows = Row::all_of(key, tally, query.by.contains(&Dimension::Item));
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
            columns: query.columns.iter().map(|column| column.name()).collect(),
            rows: rows.into_iter().map(|row| row.into_iter().map_into().collect()).collect(),
        }
    }
}

fn names<T: FromStr + VariantArray + Display + PartialEq>(parameter: &str, text: Option<&str>) -> Result<Vec<T>> {
    let parse = |name: &str| {
        let known = || T::VARIANTS.iter().join(", ");
        name.parse().map_err(|_| Error::Invalid(format!("{parameter}: {name:.40} is unknown; use any of {}", known())))
    };
    text.unwrap_or_default().split(',').map(str::trim).filter(|name| !name.is_empty()).unique().map(parse).collect()
}

#[derive(Clone, Copy)]
struct Row<'a> {
    key: &'a Key,
    tally: &'a Tally,
    /// For an item, the turns that list it.
    turns: i32,
    item: u32,
    exposure_share: f64,
}

impl<'a> Row<'a> {
    /// The group's one row, or a row for each of its items.
    fn all_of(key: &'a Key, tally: &'a Tally, by_item: bool) -> impl Iterator<Item = Self> {
        let group = Self { key, tally, turns: tally.turns, item: 0, exposure_share: 0.0 };
        let Some(exposure) = tally.exposure.as_ref().filter(|_| by_item) else {
            return Either::Left(std::iter::once(group));
        };
        let total = exposure.total();
        let row = move |(item, turns)| Self { item, turns, exposure_share: f64::from(turns) / total, ..group };
        Either::Right(exposure.iter().map(row))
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
    tables: &'a ScoringTables,
    log: &'a Log,
}

impl<'a> Cells<'a> {
    fn of(&self, row: &Row, column: Column) -> Cell<'a> {
        let (log, tables) = (self.log, self.tables);
        let (catalog, scoring) = (&*tables.catalog, tables.scoring);
        let place = || tables.places[row.item as usize].map(|place| place as usize);
        let training_share = || place().map_or(0.0, |place| catalog.training_share(place));
        let cell = match column {
            Column::By(Dimension::Turn) => Some(Cell::Whole(f64::from_bits(row.key.turn))),
            Column::By(Dimension::Time) => row.key.time.map(Cell::Time),
            Column::By(Dimension::Model) => {
                Some(log.models.name(row.key.model)).filter(|name| !name.is_empty()).map(Cell::Text)
            }
            Column::By(Dimension::Conversation) => Some(Cell::Text(log.conversations.name(row.key.conversation))),
            Column::By(Dimension::Item) => Some(Cell::Text(log.items.name(row.item))),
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
    columns: Vec<&'static str>,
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
