//! The commands' standard input and output.

use std::fmt::Display;
use std::io::{self, BufWriter, Stdout, Write};
use std::path::Path;

use evenkeel_common::table::{Lines, write_failed};
use evenkeel_common::{Error, Result};

/// The lines of a file, or of standard input for none or `-`, in chunks of at most `size`. Empty lines are kept.
///
/// A chunk ends with what has arrived so far, so a file fills its batches and a live pipe gets each answer at once.
pub fn line_chunks(path: Option<&Path>, size: usize) -> Result<impl Iterator<Item = Result<Vec<String>>> + use<>> {
    let mut lines = Lines::open(path.unwrap_or(Path::new("-")))?;
    Ok(std::iter::from_fn(move || {
        let first = lines.next()?;
        let ready = std::iter::from_fn(|| if lines.has_ready_line() { lines.next() } else { None });
        Some(std::iter::once(first).chain(ready).take(size).collect())
    }))
}

/// Buffered standard output. Call `flush` after each chunk and at the end.
pub struct Output(BufWriter<Stdout>);

impl Output {
    pub fn stdout() -> Self {
        Self(BufWriter::new(io::stdout()))
    }

    pub fn line(&mut self, line: impl Display) -> Result<()> {
        writeln!(self.0, "{line}").map_err(write_failed)
    }

    /// One line of JSON Lines.
    pub fn json(&mut self, value: &impl serde::Serialize) -> Result<()> {
        self.line(serde_json::to_string(value).map_err(Error::internal)?)
    }

    pub fn flush(&mut self) -> Result<()> {
        self.0.flush().map_err(write_failed)
    }
}
