//! Cuts a stream into rows and cells.
//!
//! The `csv` crate can't do this job: it drops the quotes of `"Crocodile" Dundee`, lets one stray quote swallow the
//! rows after it, misreads a quoted cell after `, `, and has no limit on a row's size.

use memchr::{memchr, memchr2_iter, memchr3, memrchr2};

use super::quoting::{Quoting, Reading};
use super::{Source, not_utf8, record_too_long};
use crate::{Error, Result};

const READ_SIZE: usize = 64 << 10;

#[derive(Clone, Default)]
pub struct Cells {
    text: String,
    ends: Vec<usize>,
}

impl Cells {
    pub fn get(&self, at: usize) -> &str {
        let Some(&end) = self.ends.get(at) else { return "" };
        &self.text[if at == 0 { 0 } else { self.ends[at - 1] + 1 }..end]
    }

    pub fn iter(&self) -> impl Iterator<Item = &str> {
        (0..self.ends.len()).map(|at| self.get(at))
    }

    pub fn set<'a>(&mut self, cells: impl Iterator<Item = &'a str>) {
        self.text.clear();
        self.ends.clear();
        for cell in cells {
            self.text.push_str(cell);
            self.ends.push(self.text.len());
            self.text.push('\n');
        }
    }
}

pub struct Records {
    source: Source,
    buffer: Vec<u8>,
    start: usize,
    ended: bool,
    line: u64,
    /// Set for TSV, after its header.
    quoting: Option<Quoting>,
    /// How many of the waiting bytes are rows whose quotes are text.
    plain: usize,
}

impl Records {
    pub fn new(source: Source) -> Self {
        Self { source, buffer: Vec::new(), start: 0, ended: false, line: 1, quoting: None, plain: 0 }
    }

    /// From here on, rows are TSV under a header of so many cells.
    pub fn expect_tsv(&mut self, width: usize) {
        self.quoting = Some(Quoting::new(&self.source.name, width));
    }

    /// Reads the next row without taking it, and gives its length in bytes.
    pub fn peek(&mut self, separator: u8, cells: &mut Cells) -> Result<Option<usize>> {
        let mut text = std::mem::take(&mut cells.text).into_bytes();
        loop {
            let waiting = &self.buffer[self.start..];
            if waiting.is_empty() && self.ended {
                cells.ends.clear();
                return Ok(None);
            }
            let row = split(waiting, separator, self.plain == 0, self.ended, &mut text, &mut cells.ends);
            let length = row.map(|(length, _)| length);
            let too_long = length.unwrap_or(waiting.len()) > self.source.max_record;
            if let Some(quoting) = self.quoting.as_mut().filter(|_| self.plain == 0) {
                let whole_lines = || &waiting[..memrchr2(b'\n', b'\r', waiting).unwrap_or(0)];
                self.plain = match row {
                    Some((length, quoted)) => match quoting.judge(&waiting[..length], cells.ends.len(), quoted) {
                        Reading::Quoted => 0,
                        Reading::Plain => length,
                        Reading::Unclear => return Err(unclear_quote(&self.source.name, self.line)),
                    },
                    // A quote that nothing closes.
                    None if too_long && quoting.are_rows(whole_lines()) => whole_lines().len(),
                    None => 0,
                };
                if self.plain > 0 {
                    continue;
                }
            }
            if too_long {
                return Err(record_too_long(&self.source.name, self.line, self.source.max_record));
            }
            if length.is_some() {
                cells.text = String::from_utf8(text).map_err(|_| not_utf8(&self.source.name, self.line))?;
                return Ok(length);
            }
            self.buffer.drain(..std::mem::take(&mut self.start));
            let more = READ_SIZE.max(self.buffer.len());
            self.ended = self.source.read_into(&mut self.buffer, more)?;
        }
    }

    /// Takes the next row, and gives the line on which it starts.
    pub fn next(&mut self, separator: u8, cells: &mut Cells) -> Result<Option<u64>> {
        let Some(length) = self.peek(separator, cells)? else { return Ok(None) };
        let row = &self.buffer[self.start..][..length];
        let line = self.line;
        let breaks = memchr2_iter(b'\n', b'\r', row).filter(|&at| !row[at..].starts_with(b"\r\n"));
        self.line += breaks.count() as u64;
        self.start += length;
        self.plain = self.plain.saturating_sub(length);
        Ok(Some(line))
    }
}

fn unclear_quote(name: &str, line: u64) -> Error {
    Error::Invalid(format!(
        "{name}, line {line}: a quote opens here and closes on a later line, and the lines between may be rows or one \
         cell; remove the quote, or save the table as a .csv file"
    ))
}

/// Splits off the first row. Gives its length and how many cells are in quotes, or `None` if that takes more input.
fn split(
    input: &[u8],
    separator: u8,
    with_quoting: bool,
    ended: bool,
    text: &mut Vec<u8>,
    ends: &mut Vec<usize>,
) -> Option<(usize, usize)> {
    text.clear();
    ends.clear();
    let (mut at, mut quoted) = (0, 0);
    loop {
        let (rest, mark) = (&input[at..], text.len());
        let in_quotes = if with_quoting { unquote(rest, separator, ended, text)? } else { None };
        quoted += usize::from(in_quotes.is_some());
        at += in_quotes.unwrap_or_else(|| {
            let length = memchr3(separator, b'\n', b'\r', rest).unwrap_or(rest.len());
            text.truncate(mark);
            text.extend_from_slice(&rest[..length]);
            length
        });
        ends.push(text.len());
        // Keeps two cells' broken halves of a character from passing as valid UTF-8 together.
        text.push(b'\n');
        match input[at..] {
            [] | [b'\r'] => return ended.then_some((input.len(), quoted)),
            [b'\r', b'\n', ..] => return Some((at + 2, quoted)),
            [b'\r' | b'\n', ..] => return Some((at + 1, quoted)),
            _ => at += 1,
        }
    }
}

/// Copies a cell that is wholly in quotes and gives its length. `Some(None)` for any other cell, whose quotes are
/// then plain text, and `None` if telling takes more input.
fn unquote(input: &[u8], separator: u8, ended: bool, text: &mut Vec<u8>) -> Option<Option<usize>> {
    let after_spaces = |from: usize| from + input[from..].iter().take_while(|&&byte| byte == b' ').count();
    let mut at = after_spaces(0);
    if input.get(at) != Some(&b'"') {
        return Some(None);
    }
    loop {
        at += 1;
        let Some(length) = memchr(b'"', &input[at..]) else { return ended.then_some(None) };
        text.extend_from_slice(&input[at..at + length]);
        at += length + 1;
        if input.get(at) != Some(&b'"') {
            let end = after_spaces(at);
            return match input.get(end) {
                None => ended.then_some(Some(end)),
                Some(&next) => Some([separator, b'\n', b'\r'].contains(&next).then_some(end)),
            };
        }
        text.push(b'"');
    }
}
