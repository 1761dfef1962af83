//! Naming the binary formats that tables are often saved in, which would otherwise pass for text in a wrong encoding.

use std::io::{self, Read};

use crate::Error;

const HEAD_BYTES: usize = 16;
const FORMATS: [(&[u8], &str); 7] = [
    (b"PAR1", "a Parquet file; export it as CSV or JSON Lines"),
    (b"ARROW1", "an Arrow (Feather) file; export it as CSV or JSON Lines"),
    (b"SQLite format 3", "an SQLite database; export its table as CSV or JSON Lines"),
    (b"PK\x03\x04", "an Excel workbook (xlsx) or another zip archive; save the sheet as CSV, or unpack the archive"),
    (b"\xd0\xcf\x11\xe0", "an Excel workbook (xls) or another Office document; save the sheet as CSV"),
    (b"\x1f\x8b", "compressed with gzip; unpack it"),
    (b"\x28\xb5\x2f\xfd", "compressed with Zstandard; unpack it"),
];

/// Fails once the first bytes show a binary format. It never reads ahead, which would stall a live pipe.
pub struct TextOnly<R> {
    name: String,
    inner: R,
    head: Vec<u8>,
}

impl<R> TextOnly<R> {
    pub fn new(name: &str, inner: R) -> Self {
        Self { name: name.to_owned(), inner, head: Vec::new() }
    }
}

impl<R: Read> Read for TextOnly<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let count = self.inner.read(buffer)?;
        self.head.extend(buffer[..count].iter().take(HEAD_BYTES - self.head.len()));
        // A text may start with `PAR1` too.
        let is_text = self.head.iter().all(|byte| byte.is_ascii_graphic() || byte.is_ascii_whitespace());
        match FORMATS.iter().find(|(signature, _)| !is_text && self.head.starts_with(signature)) {
            Some((_, what)) => Err(io::Error::other(Error::Unreadable(format!("{} is {what}", self.name)))),
            None => Ok(count),
        }
    }
}
