//! Tables and lists of lines as people really save them, read as streams, and tables written safely.

mod binary;
mod formula;
mod json_rows;
mod lines;
mod number;
mod quoting;
mod records;
mod source;
mod surrogates;
mod writer;

use std::fmt::Display;
use std::io::Cursor;
use std::path::Path;
use std::sync::Arc;

use itertools::Itertools;
use json_rows::JsonRows;
pub use lines::Lines;
use records::{Cells, Records};
pub use source::{MAX_RECORD, Source, not_utf8, read_failed, record_too_long};
pub use surrogates::replace_lone_surrogates;
pub use writer::{Writer, check_not_input, write_failed};

use crate::{Error, Result};

const SEPARATORS: [u8; 3] = [b';', b',', b'\t'];
const MAX_TITLE_ROWS: usize = 20;
const SNIFFED_BYTES: usize = 1 << 10;

/// A column's names, the preferred one first. Case, spaces and punctuation don't count.
pub type Names<'a> = &'a [&'a str];

/// The rows of a table with commas, semicolons or tabs, or of JSON Lines, without the empty ones.
pub struct Table {
    rows: Rows,
    layout: Arc<Layout>,
}

enum Rows {
    Delimited(Records),
    Json(JsonRows),
}

#[derive(Default)]
struct Layout {
    source: String,
    separator: u8,
    header: Vec<String>,
    /// The header's cells with any unnamed ones at its end, such as a data frame's index.
    width: usize,
    /// Whether formulas have a leading `'`, which JSON has no need of.
    escaped: bool,
}

impl Table {
    /// Also reads JSON Lines. `-` is standard input.
    pub fn open(path: &Path, required: &[Names]) -> Result<Self> {
        let mut source = Source::open(path)?;
        if !json_rows::starts_as_json(&source.peek(SNIFFED_BYTES)?.0) {
            return Self::new(source, required);
        }
        // Any object may bring a new field. A file is searched for them all, and a stream as far as is safe to hold.
        let name = source.name.clone();
        let sample = if path != Path::new("-") && path.is_file() {
            Source::open(path)?
        } else {
            let (mut head, ended) = source.peek(MAX_RECORD + 1)?;
            head.truncate(memchr::memrchr(b'\n', &head).filter(|_| !ended).unwrap_or(head.len()));
            Source::new(&name, Cursor::new(head))
        };
        let rows = JsonRows::new(source, sample, required)?;
        let header = rows.header();
        let layout = Layout { source: name, separator: b',', width: header.len(), header, escaped: false };
        Ok(Self { rows: Rows::Json(rows), layout: Arc::new(layout) })
    }

    /// The header is the first row that has all the `required` columns, which also settles the separator.
    pub fn new(source: Source, required: &[Names]) -> Result<Self> {
        let name = source.name.clone();
        let mut records = Records::new(source);
        let mut cells = Cells::default();
        let mut closest: Option<(usize, Vec<String>)> = None;
        for _ in 0..=MAX_TITLE_ROWS {
            let mut readings = Vec::new();
            for separator in SEPARATORS {
                if records.peek(separator, &mut cells)?.is_some() {
                    let header = cells.iter().map(|cell| formula::unescape(cell).trim().to_owned()).collect_vec();
                    let found = required.iter().filter(|names| position(&header, names).is_some()).count();
                    readings.push((found, header, separator));
                }
            }
            let best = readings.into_iter().max_by_key(|(found, header, _)| (*found, header.len()));
            let Some((found, mut header, separator)) = best else { break };
            records.next(separator, &mut cells)?;
            let width = header.len();
            header.truncate(header.iter().rposition(|name| !name.is_empty()).map_or(0, |last| last + 1));
            if header.is_empty() {
                continue;
            }
            if found == required.len() {
                if separator == b'\t' {
                    records.expect_tsv(width);
                }
                let layout = Layout { source: name, separator, header, width, escaped: true };
                return Ok(Self { rows: Rows::Delimited(records), layout: Arc::new(layout) });
            }
            if closest.as_ref().is_none_or(|(most, _)| found > *most) {
                closest = Some((found, header));
            }
        }
        let Some((_, header)) = closest else {
            let columns = required.iter().map(|names| names[0]).join(", ");
            return Err(Error::Invalid(format!("{name} is empty; it should be a table with the columns {columns}")));
        };
        let missing = required.iter().find(|names| position(&header, names).is_none());
        Err(no_column(&name, missing.expect("a row with every required column is the header")))
    }

    pub fn header(&self) -> &[String] {
        &self.layout.header
    }

    /// A comma for JSON Lines.
    pub fn separator(&self) -> u8 {
        self.layout.separator
    }

    pub fn column(&self, names: Names) -> Result<usize> {
        self.optional(names).ok_or_else(|| no_column(&self.layout.source, names))
    }

    pub fn optional(&self, names: Names) -> Option<usize> {
        position(&self.layout.header, names)
    }

    /// Reads the next row into `row`, reusing its memory. False at the end.
    pub fn read(&mut self, row: &mut Row) -> Result<bool> {
        if !Arc::ptr_eq(&row.layout, &self.layout) {
            row.layout = Arc::clone(&self.layout);
        }
        while let Some(line) = self.next_record(&mut row.cells)? {
            row.line = line;
            let Layout { header, width, .. } = &*self.layout;
            if row.reaches(*width) && row.cells.iter().skip(header.len()).any(|cell| !cell.trim().is_empty()) {
                let cells = row.cells.iter().count();
                return Err(row.error(format!(
                    "the row has {cells} cells and the header {width}; quote any cell that holds the separator"
                )));
            }
            // A table copied from a chat or a README ends with a code fence.
            if row.cells.iter().any(|cell| !matches!(cell.trim(), "" | "```")) {
                return Ok(true);
            }
        }
        Ok(false)
    }

    fn next_record(&mut self, cells: &mut Cells) -> Result<Option<u64>> {
        match &mut self.rows {
            Rows::Delimited(records) => records.next(self.layout.separator, cells),
            Rows::Json(rows) => rows.next(cells),
        }
    }
}

impl Iterator for Table {
    type Item = Result<Row>;

    fn next(&mut self) -> Option<Self::Item> {
        let mut row = Row { layout: Arc::clone(&self.layout), cells: Cells::default(), line: 0 };
        self.read(&mut row).map(|found| found.then_some(row)).transpose()
    }
}

/// Whether two names of a column or field differ only in case, spaces and punctuation. `chrF++` is not `chrF`.
pub fn same_name(a: &str, b: &str) -> bool {
    fn letters(name: &str) -> impl Iterator<Item = char> {
        name.chars().filter(|&c| c.is_alphanumeric() || c == '+').flat_map(char::to_lowercase)
    }
    letters(a).eq(letters(b))
}

/// Of columns with the same name, the one that is spelt exactly so comes first.
fn position(header: &[String], names: Names) -> Option<usize> {
    names.iter().find_map(|&name| {
        let exact = header.iter().position(|column| column.as_str() == name);
        exact.or_else(|| header.iter().position(|column| same_name(column, name)))
    })
}

fn no_column(source: &str, names: Names) -> Error {
    Error::Invalid(format!("{source} has no column named {}; add a header row that names it", spell(names)))
}

fn spell(names: Names) -> String {
    if names.len() > 1 { format!("{} (or {})", names[0], names[1..].join(", ")) } else { names[0].to_owned() }
}

#[derive(Clone, Default)]
pub struct Row {
    layout: Arc<Layout>,
    cells: Cells,
    line: u64,
}

impl Row {
    /// Where the row starts, from 1.
    pub fn line(&self) -> u64 {
        self.line
    }

    /// The cell without the spaces around it. Empty where the row is short.
    pub fn text(&self, column: usize) -> &str {
        self.raw(column).trim()
    }

    /// The cell as written, but for the `'` that guards a formula.
    pub fn raw(&self, column: usize) -> &str {
        let cell = self.cells.get(column);
        if self.layout.escaped { formula::unescape(cell) } else { cell }
    }

    /// The items of a cell that holds a JSON array, or else the cell alone.
    pub fn list(&self, column: usize) -> Vec<String> {
        json_rows::items(self.text(column)).unwrap_or_else(|| vec![self.raw(column).to_owned()])
    }

    /// False where the row ends before this column.
    pub fn reaches(&self, column: usize) -> bool {
        self.cells.iter().nth(column).is_some()
    }

    /// One cell for each column of the header.
    pub fn cells(&self) -> impl Iterator<Item = &str> {
        (0..self.layout.header.len()).map(|column| self.raw(column))
    }

    /// A finite number, with a decimal point or an unambiguous decimal comma.
    pub fn number(&self, column: usize) -> Result<f64> {
        self.number_in(column, self.text(column))
    }

    /// The same for an item of the cell's `list`.
    pub fn number_in(&self, column: usize, item: &str) -> Result<f64> {
        number::parse(item.trim(), self.layout.separator == b';').map_err(|why| self.error_in(column, why))
    }

    pub fn error(&self, cause: impl Display) -> Error {
        Error::Invalid(format!("{}, line {}: {cause}", self.layout.source, self.line))
    }

    pub fn error_in(&self, column: usize, cause: impl Display) -> Error {
        Error::Invalid(format!("{}: {cause}", self.place_of(column)))
    }

    pub fn place_of(&self, column: usize) -> String {
        format!("{}, line {}, column {}", self.layout.source, self.line, self.layout.header[column])
    }
}

#[cfg(test)]
mod tests;
