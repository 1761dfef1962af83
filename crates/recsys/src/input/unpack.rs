//! Gzip, and the limits on an upload's size.

use std::io::{self, Cursor, Read};

use evenkeel_common::table::read_failed;
use evenkeel_common::{Error, Result};
use flate2::read::MultiGzDecoder;

/// Real logs shrink 3 to 10 times, and one whose lists are all the same about 100 times. A bomb shrinks up to 1,000.
const MAX_RATIO: u64 = 200;
const RATIO_CHECKED_FROM_BYTES: u64 = 32 << 20;
const HEAD_BYTES: u64 = 16;

/// The first few bytes, and the whole stream again.
pub fn peek(name: &str, mut bytes: Box<dyn Read + Send>) -> Result<(Vec<u8>, Box<dyn Read + Send>)> {
    let mut head = Vec::new();
    bytes.by_ref().take(HEAD_BYTES).read_to_end(&mut head).map_err(|cause| read_failed(name, cause))?;
    Ok((head.clone(), Box::new(Cursor::new(head).chain(bytes))))
}

pub fn unpack(name: &str, bytes: Box<dyn Read + Send>, max_bytes: Option<u64>) -> Result<Box<dyn Read + Send>> {
    let (head, bytes) = peek(name, bytes)?;
    let is_gzip = head.starts_with(&[0x1f, 0x8b]);
    Ok(match (is_gzip, max_bytes) {
        (false, None) => bytes,
        (true, None) => Box::new(MultiGzDecoder::new(bytes)),
        (false, Some(limit)) => Box::new(Limited::new(bytes, limit)),
        (true, Some(limit)) => {
            Box::new(RatioLimited(Limited::new(MultiGzDecoder::new(Limited::new(bytes, limit)), limit)))
        }
    })
}

struct Limited<R> {
    inner: R,
    read: u64,
    limit: u64,
}

impl<R> Limited<R> {
    fn new(inner: R, limit: u64) -> Self {
        Self { inner, read: 0, limit }
    }
}

impl<R: Read> Read for Limited<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let count = self.inner.read(buffer)?;
        self.read += count as u64;
        if self.read > self.limit {
            return Err(io::Error::other(super::upload_too_large(self.limit)));
        }
        Ok(count)
    }
}

/// Stops a gzip bomb long before it reaches the limit on size.
struct RatioLimited<R>(Limited<MultiGzDecoder<Limited<R>>>);

impl<R: Read> Read for RatioLimited<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let count = self.0.read(buffer)?;
        if self.0.read > RATIO_CHECKED_FROM_BYTES.max(MAX_RATIO * self.0.inner.get_ref().read) {
            return Err(io::Error::other(Error::TooLarge(format!(
                "the upload unpacks to more than {MAX_RATIO} times its size, as a gzip bomb does; send it \
                 uncompressed, which --max-upload-bytes alone limits"
            ))));
        }
        Ok(count)
    }
}
