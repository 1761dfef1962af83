//! Files of one text a line.

use std::io::{BufRead, BufReader, Read};
use std::path::Path;

use super::{Source, not_utf8, read_failed, record_too_long};
use crate::Result;

/// Each line without its end (LF, CRLF or CR). Empty lines are kept, so that outputs stay aligned with inputs.
pub struct Lines {
    name: String,
    reader: BufReader<Box<dyn Read + Send>>,
    max_record: usize,
    line: u64,
    after_carriage_return: bool,
}

impl Lines {
    /// `-` is standard input.
    pub fn open(path: &Path) -> Result<Self> {
        Source::open(path).map(Self::new)
    }

    pub fn new(Source { name, bytes, max_record }: Source) -> Self {
        Self {
            name,
            reader: BufReader::with_capacity(64 << 10, bytes),
            max_record,
            line: 0,
            after_carriage_return: false,
        }
    }

    /// Whether a whole line has arrived already. A batch that ends when this is false never waits on a slow pipe.
    pub fn has_ready_line(&self) -> bool {
        let buffer = self.reader.buffer();
        let buffer = buffer.strip_prefix(b"\n").filter(|_| self.after_carriage_return).unwrap_or(buffer);
        memchr::memchr2(b'\n', b'\r', buffer).is_some()
    }

    fn read(&mut self) -> Result<Option<String>> {
        self.line += 1;
        let mut text = Vec::new();
        loop {
            let buffer = self.reader.fill_buf().map_err(|cause| read_failed(&self.name, cause))?;
            if buffer.is_empty() && text.is_empty() {
                return Ok(None);
            }
            if std::mem::take(&mut self.after_carriage_return) && buffer.starts_with(b"\n") {
                self.reader.consume(1);
                continue;
            }
            let end = memchr::memchr2(b'\n', b'\r', buffer);
            let (length, done) = (end.unwrap_or(buffer.len()), end.is_some() || buffer.is_empty());
            text.extend_from_slice(&buffer[..length]);
            self.after_carriage_return = buffer.get(length) == Some(&b'\r');
            self.reader.consume(length + usize::from(end.is_some()));
            if text.len() > self.max_record {
                return Err(record_too_long(&self.name, self.line, self.max_record));
            }
            if done {
                return String::from_utf8(text).map(Some).map_err(|_| not_utf8(&self.name, self.line));
            }
        }
    }
}

impl Iterator for Lines {
    type Item = Result<String>;

    fn next(&mut self) -> Option<Self::Item> {
        self.read().transpose()
    }
}
