//! Tables that are safe to open in a spreadsheet.

use std::io::{self, Write};

use super::number;
use crate::{Error, Result};

/// Writes CSV or TSV. A cell that a spreadsheet would run as a formula gets a leading `'`; numbers are left alone.
pub struct Writer<W: Write>(csv::Writer<W>);

impl<W: Write> Writer<W> {
    pub fn new(output: W, separator: u8) -> Self {
        Self(csv::WriterBuilder::new().delimiter(separator).from_writer(output))
    }

    pub fn row(&mut self, cells: impl IntoIterator<Item = impl AsRef<str>>) -> Result<()> {
        for cell in cells {
            let cell = cell.as_ref();
            let written =
                if is_formula(cell) { self.0.write_field(format!("'{cell}")) } else { self.0.write_field(cell) };
            written.map_err(row_failed)?;
        }
        self.0.write_record(None::<&[u8]>).map_err(row_failed)
    }

    pub fn flush(&mut self) -> Result<()> {
        self.0.flush().map_err(write_failed)
    }
}

/// A closed pipe ends the command quietly.
pub fn write_failed(cause: io::Error) -> Error {
    match cause.kind() {
        io::ErrorKind::BrokenPipe => Error::Cancelled,
        _ => Error::Internal(format!("can't write the output: {cause}")),
    }
}

fn row_failed(cause: csv::Error) -> Error {
    match cause.into_kind() {
        csv::ErrorKind::Io(cause) => write_failed(cause),
        other => Error::Internal(format!("can't write the row: {other:?}")),
    }
}

fn is_formula(cell: &str) -> bool {
    cell.trim_start().starts_with(['=', '+', '-', '@']) && number::parse(cell.trim(), true).is_err()
}
