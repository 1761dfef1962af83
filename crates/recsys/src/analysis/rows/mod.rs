//! Flat rows by turn, time, model, user, segment, conversation and item, for dashboards and spreadsheets.

mod query;

use std::cmp::Ordering;

use evenkeel_common::table::Writer;
use evenkeel_common::{Error, Result};
use itertools::{Either, Itertools};
use serde::{Serialize, Serializer};
use serde_json::Value;

pub use self::query::RowsQuery;
use self::query::{Column, Figure};
use super::group::Key;
use super::log::Log;
use super::query::Dimension;
use super::score::ScoringTables;
use super::tally::Tally;
use crate::{export, segments, time};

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
