//! Tables that are safe to open in a spreadsheet, and that `Table` reads back exactly.

use std::io::{self, BufWriter, Write};
use std::path::Path;

use itertools::Itertools;
use same_file::Handle;

use super::formula;
use crate::{Error, Result};

/// Writes CSV or TSV. A cell that a spreadsheet would run as a formula gets a leading `'`; numbers are left alone.
pub struct Writer<W: Write> {
    output: BufWriter<W>,
    separator: u8,
}

impl<W: Write> Writer<W> {
    pub fn new(output: W, separator: u8) -> Self {
        Self { output: BufWriter::new(output), separator }
    }

    pub fn row(&mut self, cells: impl IntoIterator<Item = impl AsRef<str>>) -> Result<()> {
        self.write(&cells.into_iter().collect_vec()).map_err(write_failed)
    }

    fn write(&mut self, cells: &[impl AsRef<str>]) -> io::Result<()> {
        // One quoted cell with tabs in it can look like rows of plain TSV, and a row of quoted cells can't.
        let quote_all = self.separator == b'\t' && cells.iter().any(|cell| cell.as_ref().contains('\t'));
        for (column, cell) in cells.iter().enumerate() {
            if column > 0 {
                self.output.write_all(&[self.separator])?;
            }
            let cell = formula::escape(cell.as_ref());
            if quote_all || cell.bytes().any(|byte| matches!(byte, b'"' | b'\n' | b'\r') || byte == self.separator) {
                write!(self.output, "\"{}\"", cell.replace('"', "\"\""))?;
            } else {
                self.output.write_all(cell.as_bytes())?;
            }
        }
        self.output.write_all(b"\n")
    }

    pub fn flush(&mut self) -> Result<()> {
        self.output.flush().map_err(write_failed)
    }
}

/// A closed pipe ends the command quietly.
pub fn write_failed(cause: io::Error) -> Error {
    match cause.kind() {
        io::ErrorKind::BrokenPipe => Error::Cancelled,
        _ => Error::Internal(format!("can't write the output: {cause}")),
    }
}

/// Refuses an `output` that is one of the `inputs` under any name. `-` is standard input.
pub fn check_not_input(output: &Path, inputs: impl IntoIterator<Item = impl AsRef<Path>>) -> Result<()> {
    // Opening a named pipe would wait for its other end.
    let file = |path: &Path| path.is_file().then(|| Handle::from_path(path).ok()).flatten();
    let input = |path: &Path| if path == Path::new("-") { Handle::stdin().ok() } else { file(path) };
    match file(output) {
        Some(written) if inputs.into_iter().any(|path| input(path.as_ref()).as_ref() == Some(&written)) => {
            Err(Error::Invalid(format!("{} is an input of this command; write to another file", output.display())))
        }
        _ => Ok(()),
    }
}
