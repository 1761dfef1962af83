//! Parquet files, read a batch of rows at a time and only in the columns that are needed.

mod column;
mod footer;
mod pages;
mod schema;

use std::fmt::Display;
use std::fs::File;
use std::io::{self, Read};
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;

use ::parquet::errors::ParquetError;
use ::parquet::file::reader::{FileReader, SerializedFileReader};
use evenkeel_common::table::read_failed;
use evenkeel_common::{Error, Result};

use self::column::{Column, ColumnReader};
use self::schema::Leaves;
use super::fields::Field;
use super::table::{Entries, Header, Record, Slice, Value};
use super::{Mapping, upload_too_large};

/// A batch has about this many values in its longest column, which fills about one chunk.
const BATCH_VALUES: usize = 650_000;
const MAX_BATCH_ROWS: usize = 16_384;

/// `PAR1`, unless a text starts so.
pub fn starts_as_parquet(head: &[u8]) -> bool {
    head.strip_prefix(b"PAR1")
        .is_some_and(|rest| rest.iter().any(|byte| !byte.is_ascii_graphic() && !byte.is_ascii_whitespace()))
}

/// Parquet's index is at its end, so a stream has to be stored first. The file has no name, and goes when it is closed.
pub fn spool(name: &str, mut bytes: impl Read) -> Result<File> {
    let no_room = |cause| {
        Error::Unavailable(format!(
            "{name} can't be stored in the temporary folder ({cause}); set TMPDIR to one with room"
        ))
    };
    let (mut file, mut buffer) = (tempfile::tempfile().map_err(no_room)?, Vec::new());
    while bytes.by_ref().take(1 << 20).read_to_end(&mut buffer).map_err(|cause| read_failed(name, cause))? > 0 {
        io::Write::write_all(&mut file, &buffer).map_err(no_room)?;
        buffer.clear();
    }
    Ok(file)
}

pub struct Parquet {
    pub header: Arc<Header>,
    file: SerializedFileReader<File>,
    leaves: Vec<Leaves>,
    /// For each column that is read, the leaves of its values, ranks and scores.
    selected: Vec<[Option<usize>; 3]>,
    readers: Vec<[Option<ColumnReader>; 3]>,
    next_group: usize,
    /// Of the row group that is being read.
    rows_left: usize,
    batch_rows: usize,
    rows_read: u64,
    /// At least what the values would take as text.
    unpacked_bytes: u64,
    max_bytes: Option<u64>,
}

impl Parquet {
    pub fn open(name: String, file: File, max_bytes: Option<u64>) -> Result<Self> {
        let file = guarded(&name, || footer::open(file))?;
        let (columns, leaves): (_, Vec<_>) =
            schema::columns(file.metadata().file_metadata().schema()).into_iter().unzip();
        Ok(Self {
            header: Arc::new(Header { source: name, columns }),
            file,
            selected: vec![[None; 3]; leaves.len()],
            leaves,
            readers: Vec::new(),
            next_group: 0,
            rows_left: 0,
            batch_rows: 0,
            rows_read: 0,
            unpacked_bytes: 0,
            max_bytes,
        })
    }

    /// `None` for a column of text, which may have lists written in it.
    pub fn holds_lists(&self, column: usize) -> Option<bool> {
        match self.leaves[column] {
            Leaves::One(leaf) => {
                let kind = self.file.metadata().file_metadata().schema_descr().column(leaf).physical_type();
                (kind != ::parquet::basic::Type::BYTE_ARRAY).then_some(false)
            }
            _ => Some(true),
        }
    }

    /// Adds a column to those that are read.
    pub fn select(&mut self, column: usize, mapping: &Mapping) -> Result<()> {
        let place = || format!("{}, column {}", self.header.source, self.header.columns[column]);
        self.selected[column] = match &self.leaves[column] {
            &(Leaves::One(leaf) | Leaves::List(leaf)) => [Some(leaf), None, None],
            Leaves::Entries(fields) => {
                let header = Header { source: place(), columns: fields.keys().cloned().collect() };
                let find = |field: Field| header.find(&mapping.names(field, field.entry_names(), &Field::OF_ENTRY));
                let leaves = Field::OF_ENTRY.map(|field| find(field).map(|at| fields[at]));
                if leaves[0].is_none() {
                    return Err(Error::Invalid(format!(
                        "{}: the entries have no id; map one of their fields ({:.200}) as item_id=FIELD",
                        header.source,
                        header.columns.join(", ")
                    )));
                }
                leaves
            }
            Leaves::Nested => {
                return Err(Error::Invalid(format!("{}: the list holds other lists; write one flat list", place())));
            }
        };
        Ok(())
    }

    pub fn next(&mut self) -> Result<Option<Batch>> {
        let header = self.header.clone();
        guarded(&header.source, || self.read_batch())
    }

    fn read_batch(&mut self) -> Result<Option<Batch>, Failure> {
        while self.rows_left == 0 {
            if self.next_group == self.file.num_row_groups() {
                return Ok(None);
            }
            self.open_group()?;
        }
        let rows = self.batch_rows.min(self.rows_left);
        let mut columns = Vec::with_capacity(self.readers.len());
        for (readers, name) in self.readers.iter_mut().zip(&self.header.columns) {
            let mut read: [Option<Column>; 3] = Default::default();
            for (reader, column) in readers.iter_mut().zip(&mut read) {
                let Some(reader) = reader else { continue };
                let values = reader.read(rows).map_err(|failure| failure.in_column(name))?;
                self.unpacked_bytes += column.insert(values).unpacked_bytes() as u64;
            }
            columns.push(read);
        }
        if let Some(limit) = self.max_bytes.filter(|&limit| self.unpacked_bytes > limit) {
            return Err(Failure::Other(upload_too_large(limit)));
        }
        let batch = Batch { header: self.header.clone(), columns, first_row: self.rows_read + 1, rows };
        self.rows_left -= rows;
        self.rows_read += rows as u64;
        Ok(Some(batch))
    }

    fn open_group(&mut self) -> Result<(), Failure> {
        let group = self.file.get_row_group(self.next_group)?;
        self.next_group += 1;
        self.rows_left = usize::try_from(group.metadata().num_rows()).map_err(ParquetError::from)?;
        let leaves = self.selected.iter().flatten().flatten();
        let longest = leaves.map(|&leaf| group.metadata().column(leaf).num_values()).max().unwrap_or(0) as usize;
        self.batch_rows = (BATCH_VALUES / (longest / self.rows_left.max(1)).max(1)).clamp(1, MAX_BATCH_ROWS);
        self.readers.clear();
        for leaves in &self.selected {
            let [values, ranks, scores] =
                leaves.map(|leaf| leaf.map(|leaf| ColumnReader::new(&*group, leaf)).transpose());
            self.readers.push([values?, ranks?, scores?]);
        }
        Ok(())
    }
}

enum Failure {
    Damaged(ParquetError),
    /// The file is sound, and holds what can't be taken.
    Unsupported(String),
    Other(Error),
}

impl From<ParquetError> for Failure {
    fn from(cause: ParquetError) -> Self {
        Self::Damaged(cause)
    }
}

impl Failure {
    fn in_column(self, name: &str) -> Self {
        match self {
            Self::Unsupported(cause) => Self::Unsupported(format!("the column {name:.60} {cause}")),
            other => other,
        }
    }
}

/// The `parquet` crate panics on some damaged files.
fn guarded<T>(name: &str, read: impl FnOnce() -> Result<T, Failure>) -> Result<T> {
    let damaged = |cause: &dyn Display| {
        Error::Unreadable(format!("{name} can't be read as Parquet ({cause}); it may be cut short or damaged"))
    };
    catch_unwind(AssertUnwindSafe(read)).map_err(|_| damaged(&"its parts don't agree"))?.map_err(
        |failure| match failure {
            Failure::Damaged(cause) => damaged(&cause.to_string().trim_start_matches("Parquet error: ")),
            Failure::Unsupported(cause) => Error::Invalid(format!("{name}: {cause}")),
            Failure::Other(error) => error,
        },
    )
}

pub struct Batch {
    header: Arc<Header>,
    columns: Vec<[Option<Column>; 3]>,
    /// Counted from 1.
    first_row: u64,
    rows: usize,
}

impl Batch {
    /// Also finds where each row's values are, which is work worth doing on another thread than the file's.
    pub fn rows(&mut self) -> impl Iterator<Item = impl Record> {
        self.columns.iter_mut().flatten().flatten().for_each(Column::index);
        let batch = &*self;
        (0..self.rows).map(move |at| Row { batch, at })
    }
}

struct Row<'a> {
    batch: &'a Batch,
    at: usize,
}

impl Row<'_> {
    fn place(&self) -> String {
        format!("{}, row {}", self.batch.header.source, self.batch.first_row + self.at as u64)
    }
}

impl Record for Row<'_> {
    #[inline]
    fn value(&self, column: usize) -> Value<'_> {
        let [Some(values), ranks, scores] = &self.batch.columns[column] else { unreachable!("it was selected") };
        let items = values.row(self.at);
        if values.is_list {
            let [ranks, scores] = [ranks, scores].map(|column| column.as_ref().map(|column| column.row(self.at)));
            return Value::List(Entries { items, ranks, scores });
        }
        let Slice { values, range, .. } = items;
        if range.is_empty() { Value::Text("") } else { values.get(range.start) }
    }

    fn number(&self, column: usize) -> Result<f64> {
        let value = self.value(column);
        value.number().ok_or_else(|| match value.text() {
            text if text.is_empty() => self.error_in(column, "the cell is empty; put a number in it"),
            text => self.error_in(column, format!("{text:.40} is not a number; write one like 12 or 0.5")),
        })
    }

    fn error(&self, cause: impl Display) -> Error {
        Error::Invalid(format!("{}: {cause}", self.place()))
    }

    fn place_of(&self, column: usize) -> String {
        format!("{}, column {}", self.place(), self.batch.header.columns[column])
    }
}
