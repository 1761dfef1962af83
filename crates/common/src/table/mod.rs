//! Tables and lists of lines as people really save them, read as streams, and tables written safely.

mod lines;
mod number;
mod records;
mod writer;

use std::fmt::Display;
use std::fs::File;
use std::io::{self, Read};
use std::path::Path;
use std::sync::Arc;

use encoding_rs_io::DecodeReaderBytesBuilder;
use itertools::Itertools;
pub use lines::Lines;
use records::{Cells, Records};
pub use writer::{Writer, write_failed};

use crate::{Error, Result};

/// The default limit on one line or row, in bytes.
pub const MAX_RECORD: usize = 4 << 20;
const SEPARATORS: [u8; 3] = [b';', b',', b'\t'];
const MAX_TITLE_ROWS: usize = 20;

/// A column's names, the preferred one first. Case, spaces and punctuation don't count.
pub type Names<'a> = &'a [&'a str];

/// UTF-8 bytes from somewhere, and what to call them in a message.
pub struct Source {
    pub name: String,
    pub bytes: Box<dyn Read + Send>,
    pub max_record: usize,
}

impl Source {
    /// Drops a byte-order mark, and decodes UTF-16 that has one.
    pub fn new(name: impl Into<String>, bytes: impl Read + Send + 'static) -> Self {
        let decoded = DecodeReaderBytesBuilder::new().utf8_passthru(true).strip_bom(true).build(bytes);
        Self { name: name.into(), bytes: Box::new(decoded), max_record: MAX_RECORD }
    }

    /// `-` is standard input.
    pub fn open(path: &Path) -> Result<Self> {
        if path == Path::new("-") {
            return Ok(Self::new("standard input", io::stdin()));
        }
        Ok(Self::new(path.display().to_string(), File::open(path).map_err(Error::file(path))?))
    }

    /// Appends up to `count` bytes to `buffer`, and says whether the input has ended.
    pub fn read_into(&mut self, buffer: &mut Vec<u8>, count: usize) -> Result<bool> {
        match self.bytes.by_ref().take(count as u64).read_to_end(buffer) {
            Ok(read) => Ok(read < count),
            Err(cause) => Err(read_failed(&self.name, cause)),
        }
    }
}

pub fn record_too_long(name: &str, line: u64, limit: usize) -> Error {
    Error::TooLarge(format!(
        "{name}, line {line}: a record is longer than the limit of {limit} bytes; put each record on its own line \
         (for a log or catalog, --max-record-bytes raises the limit)"
    ))
}

/// A reader may fail with one of our errors, such as a limit on size, which then keeps its kind.
pub fn read_failed(name: &str, cause: io::Error) -> Error {
    cause.downcast::<Error>().unwrap_or_else(|cause| Error::Unreadable(format!("{name} can't be read: {cause}")))
}

pub fn not_utf8(name: &str, line: u64) -> Error {
    Error::Unreadable(format!("{name}, line {line}: this is not UTF-8 text; save the file as UTF-8"))
}

/// The rows of a table with commas, semicolons or tabs, without the empty ones.
pub struct Table {
    records: Records,
    layout: Arc<Layout>,
}

#[derive(Default)]
struct Layout {
    source: String,
    separator: u8,
    header: Vec<String>,
    /// The header's cells with any unnamed ones at its end, such as a data frame's index.
    width: usize,
}

impl Table {
    pub fn open(path: &Path, required: &[Names]) -> Result<Self> {
        Self::new(Source::open(path)?, required)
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
                    let header = cells.iter().map(|cell| cell.trim().to_owned()).collect_vec();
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
                return Ok(Self { records, layout: Arc::new(Layout { source: name, separator, header, width }) });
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
        while let Some(line) = self.records.next(self.layout.separator, &mut row.cells)? {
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
    let others = if names.len() > 1 { format!(" (or {})", names[1..].join(", ")) } else { String::new() };
    Error::Invalid(format!("{source} has no column named {}{others}; add a header row that names it", names[0]))
}

#[derive(Clone, Default)]
pub struct Row {
    layout: Arc<Layout>,
    cells: Cells,
    /// Where the row starts, from 1.
    line: u64,
}

impl Row {
    /// The cell without the spaces around it. Empty where the row is short.
    pub fn text(&self, column: usize) -> &str {
        self.raw(column).trim()
    }

    /// The cell exactly as written.
    pub fn raw(&self, column: usize) -> &str {
        self.cells.get(column)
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
        number::parse(self.text(column), self.layout.separator == b';').map_err(|why| self.error_in(column, why))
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
