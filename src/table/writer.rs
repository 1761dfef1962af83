//! Tables that are safe to open in a spreadsheet.

use std::io::Write;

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
            written.map_err(Error::internal)?;
        }
        self.0.write_record(None::<&[u8]>).map_err(Error::internal)
    }

    pub fn flush(&mut self) -> Result<()> {
        self.0.flush().map_err(Error::internal)
    }
}

fn is_formula(cell: &str) -> bool {
    cell.trim_start().starts_with(['=', '+', '-', '@']) && !cell.trim().parse().is_ok_and(f64::is_finite)
}
