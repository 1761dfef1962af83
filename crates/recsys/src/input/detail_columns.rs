//! The columns of a table that describe a turn, whether it has one row or a row for each item.

use evenkeel_common::Result;
use evenkeel_common::table::{Row, Table, same_name};

use super::fields::{Draft, Field};

/// Days since 1900, as spreadsheets count them, for the years 1982 to 2091.
const SPREADSHEET_DATES: std::ops::Range<f64> = 30_000.0..70_000.0;

pub struct DetailColumns {
    details: Vec<(Field, usize)>,
    /// The column, and whether its name says that it holds several.
    pub targets: Option<(usize, bool)>,
}

impl DetailColumns {
    pub fn of(table: &Table) -> Self {
        let details = Field::DETAILS.into_iter();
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
