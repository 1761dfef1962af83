//! The leading `'` that keeps a cell from running as a formula in a spreadsheet.
//!
//! A formula that has such marks of its own gets one more, so that reading exactly undoes writing.

use std::borrow::Cow;

use super::number;

pub fn escape(cell: &str) -> Cow<'_, str> {
    if is_formula(cell) { format!("'{cell}").into() } else { cell.into() }
}

pub fn unescape(cell: &str) -> &str {
    cell.strip_prefix('\'').filter(|rest| is_formula(rest)).unwrap_or(cell)
}

fn is_formula(cell: &str) -> bool {
    let text = cell.trim_start_matches('\'').trim();
    text.starts_with(['=', '+', '-', '@']) && number::parse(text, true).is_err()
}
