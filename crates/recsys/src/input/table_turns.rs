//! Turns in a table with one row each and a list in a cell, among them Bias-CRS's `bias_analytic_data.csv`.

use std::sync::Arc;

use evenkeel_common::table::{Row, Table, same_name};
use evenkeel_common::{Error, Result};
use strum::IntoEnumIterator;

use super::cell_list;
use super::fields::{Draft, Fault, Field, List};
use super::log::LogReader;
use crate::{Catalog, Chunk, ChunkBuilder, Turn};

/// Days since 1900, as spreadsheets count them, for the years 1982 to 2091.
const SPREADSHEET_DATES: std::ops::Range<f64> = 30_000.0..70_000.0;

/// The columns that a row for each turn and a row for each item have in common.
pub struct DetailColumns {
    details: Vec<(Field, usize)>,
    /// The column, and whether its name says that it holds several.
    pub targets: Option<(usize, bool)>,
}

impl DetailColumns {
    pub fn of(table: &Table) -> Self {
        let details = Field::iter().filter(|field| !matches!(field, Field::Recommended | Field::Targets));
        Self {
            details: details.filter_map(|field| Some((field, table.optional(field.names())?))).collect(),
            targets: table.optional(Field::Targets.names()).map(|at| (at, same_name(&table.header()[at], "targets"))),
        }
    }

    /// `items` is the column of the list or the item. A row that is no turn must not pass for an empty list.
    pub fn draft<'a>(&self, row: &'a Row, items: usize) -> Result<Draft<'a>> {
        if !row.reaches(items) {
            return Err(row.error_in(items, "the row ends before this column; it may be cut short"));
        }
        if row.text(items).is_empty() && same_name(row.text(0), "total") {
            return Err(row.error("this looks like a row of totals; delete it"));
        }
        let mut draft = Draft::default();
        for &(field, column) in &self.details {
            let text = row.text(column);
            if field == Field::Time && text.parse().is_ok_and(|days| SPREADSHEET_DATES.contains(&days)) {
                return Err(
                    row.error_in(column, format!("{text} looks like a spreadsheet's day number; save it as a date"))
                );
            }
            draft.set(field, text.into()).map_err(|cause| row.error_in(column, cause))?;
        }
        draft.details().map_err(|cause| row.error(cause))?;
        Ok(draft)
    }
}

pub struct TurnRows {
    columns: DetailColumns,
    recommended: usize,
    /// Set where the lists hold positions in this order, not ids.
    item_order: Option<Arc<[String]>>,
    catalog: Arc<Catalog>,
    max_list: usize,
}

impl TurnRows {
    pub fn new(table: &Table, reader: &LogReader, max_list: usize) -> Result<Self> {
        let is_crslab = table.optional(&["Prediction"]).and(table.optional(&["target_item_index"])).is_some();
        if is_crslab && reader.item_order.is_none() {
            return Err(Error::Invalid(
                "this is a Bias-CRS log, whose Prediction column holds positions in movie_ids.json and not item ids; \
                 send that file to PUT /v1/catalogs/{name}/order, or give it as --item-order"
                    .into(),
            ));
        }
        Ok(Self {
            columns: DetailColumns::of(table),
            recommended: table.column(Field::Recommended.names())?,
            item_order: reader.item_order.clone().filter(|_| is_crslab),
            catalog: Arc::clone(&reader.catalog),
            max_list,
        })
    }

    pub fn parse(&self, rows: &[Row]) -> Result<Vec<Chunk>> {
        let mut builder = ChunkBuilder::default();
        let (mut recommended, mut targets) = (List::new(self.max_list), List::new(self.max_list));
        for row in rows {
            let draft = self.columns.draft(row, self.recommended)?;
            let mut read = |column: usize, is_list: bool, order: Option<&[String]>, list: &mut List| {
                list.items.clear();
                let ids = cell_list::split(row.text(column), &self.catalog, is_list).map_err(Fault::Value);
                let push = |id: &str| list.push(order.map_or(Ok(id), |order| at_position(order, id))?, &mut builder);
                ids.and_then(|ids| ids.iter().map(AsRef::as_ref).try_for_each(push))
                    .map_err(|fault| fault.at(&row.place_of(column)))
            };
            read(self.recommended, true, self.item_order.as_deref(), &mut recommended)?;
            if let Some((column, is_list)) = self.columns.targets {
                read(column, is_list, None, &mut targets)?;
            }
            let details = draft.details().map_err(|cause| row.error(cause))?;
            builder.push(Turn { details, recommended: &recommended.items, targets: &targets.items });
        }
        Ok(builder.finish())
    }
}

fn at_position<'a>(order: &'a [String], position: &str) -> Result<&'a str, String> {
    position.parse().ok().and_then(|at: usize| order.get(at)).map(String::as_str).ok_or_else(|| {
        format!(
            "{position:.40} is not a position among the {} ids of the item order; use this model's order",
            order.len()
        )
    })
}
