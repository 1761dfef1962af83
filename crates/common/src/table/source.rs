//! A file or stream of text, and what can go wrong in reading one.

use std::fs::File;
use std::io::{self, Cursor, Read};
use std::path::Path;

use encoding_rs_io::DecodeReaderBytesBuilder;

use super::binary::TextOnly;
use crate::{Error, Result};

/// The default limit on one line or row, in bytes.
pub const MAX_RECORD: usize = 4 << 20;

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
        let name = name.into();
        Self { bytes: Box::new(TextOnly::new(&name, decoded)), name, max_record: MAX_RECORD }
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

    /// Up to `count` bytes that will be read again, and whether they are the whole input.
    pub fn peek(&mut self, count: usize) -> Result<(Vec<u8>, bool)> {
        let mut head = Vec::new();
        let ended = self.read_into(&mut head, count)?;
        let rest = std::mem::replace(&mut self.bytes, Box::new(io::empty()));
        // A terminal would wait for a second end of input.
        self.bytes = Box::new(Cursor::new(head.clone()).chain(rest.take(if ended { 0 } else { u64::MAX })));
        Ok((head, ended))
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
