//! Cuts a stream of JSON objects into blocks that can be parsed side by side.

use std::fmt::Display;

use evenkeel_common::table::{Source, not_utf8, record_too_long, replace_lone_surrogates};
use evenkeel_common::{Error, Result};
use serde::de::DeserializeOwned;

use crate::input::{Input, Opened};

pub const BLOCK_BYTES: usize = 4 << 20;

#[derive(Clone, Copy, PartialEq)]
pub enum Shape {
    /// One object a line.
    Lines,
    /// Objects that may span lines.
    Spread,
    /// One array of objects.
    Array,
}

impl Shape {
    pub fn of(start: &[u8]) -> Self {
        let first_line = memchr::memchr(b'\n', start).map(|end| start[..end].trim_ascii_end());
        match (start.first(), first_line) {
            (Some(b'['), _) => Self::Array,
            (_, Some([.., b'}'])) => Self::Lines,
            _ => Self::Spread,
        }
    }
}

pub struct Blocks {
    pub source: Source,
    shape: Shape,
    carried: Vec<u8>,
    line: u64,
    ended: bool,
}

/// Whole objects, and where they came from.
pub struct Block {
    bytes: Vec<u8>,
    source: String,
    line: u64,
    shape: Shape,
    max_record: usize,
}

impl Blocks {
    pub fn new(source: Source, shape: Shape) -> Self {
        Self { source, shape, carried: Vec::new(), line: 1, ended: false }
    }

    pub fn next(&mut self) -> Result<Option<Block>> {
        if self.ended {
            return Ok(None);
        }
        let mut bytes = std::mem::take(&mut self.carried);
        loop {
            self.ended = self.source.read_into(&mut bytes, BLOCK_BYTES)?;
            if self.ended {
                break;
            }
            let end = if self.shape == Shape::Lines { memchr::memrchr(b'\n', &bytes) } else { last_object_end(&bytes) };
            if let Some(end) = end {
                self.carried = Vec::with_capacity(bytes.len() - end + BLOCK_BYTES);
                self.carried.extend(bytes.drain(end + 1..));
                break;
            }
            if bytes.len() > self.source.max_record {
                return Err(record_too_long(&self.source.name, self.line, self.source.max_record));
            }
        }
        replace_lone_surrogates(&mut bytes);
        let Source { name, max_record, .. } = &self.source;
        let block = Block { bytes, source: name.clone(), line: self.line, shape: self.shape, max_record: *max_record };
        self.line = block.line_at(block.bytes.len());
        if self.ended && self.shape == Shape::Array && !block.bytes.trim_ascii_end().ends_with(b"]") {
            return Err(block.unreadable(block.bytes.len(), "the array is not closed; the file may be cut short"));
        }
        Ok(Some(block))
    }

    pub fn for_each<T: DeserializeOwned>(mut self, mut take: impl FnMut(T) -> Result<(), String>) -> Result<()> {
        while let Some(block) = self.next()? {
            block.for_each_object(|text, start| {
                let mut values = serde_json::Deserializer::from_str(&text[start..]).into_iter();
                let value = values.next().expect("an object starts here").map_err(|cause| {
                    let fault = if cause.is_data() { Block::invalid } else { Block::unreadable };
                    fault(&block, start, cause.to_string().split(" at line ").next().unwrap_or_default().to_owned())
                })?;
                take(value).map_err(|cause| block.invalid(start, cause))?;
                Ok(start + values.byte_offset())
            })?;
        }
        Ok(())
    }
}

/// Reads JSON Lines or a JSON array. `take` may refuse an object, and its reason is then given with the line.
pub fn for_each_object<T: DeserializeOwned>(input: Input, take: impl FnMut(T) -> Result<(), String>) -> Result<()> {
    let name = input.name.clone();
    match input.open()? {
        Some(Opened::Json(blocks)) => blocks.for_each(take),
        Some(_) => Err(Error::Unreadable(format!("{name} is not JSON; it should have one object a line"))),
        None => Ok(()),
    }
}

impl Block {
    /// Calls `parse` with the text and the offset of each object's `{`. It returns the offset after the object.
    pub fn for_each_object(&self, mut parse: impl FnMut(&str, usize) -> Result<usize>) -> Result<()> {
        let text =
            str::from_utf8(&self.bytes).map_err(|bad| not_utf8(&self.source, self.line_at(bad.valid_up_to())))?;
        let mut at = 0;
        while let Some(&byte) = self.bytes.get(at) {
            at = match byte {
                b'{' => {
                    let parsed = parse(text, at);
                    // A record over the limit is refused as that, whatever else is wrong with it.
                    let line_end = || text[at..].find('\n').map_or(text.len(), |length| at + length);
                    let end = parsed
                        .as_ref()
                        .map_or_else(|_| if self.shape == Shape::Array { at } else { line_end() }, |&end| end);
                    if end - at > self.max_record {
                        return Err(record_too_long(&self.source, self.line_at(at), self.max_record));
                    }
                    parsed?
                }
                b' ' | b'\t' | b'\r' | b'\n' => at + 1,
                b'[' | b',' | b']' if self.shape == Shape::Array => at + 1,
                _ => return Err(self.unreadable(at, "a JSON object should start here; put one on each line")),
            };
        }
        Ok(())
    }

    pub fn place(&self, at: usize) -> String {
        format!("{}, line {}", self.source, self.line_at(at))
    }

    fn unreadable(&self, at: usize, cause: impl Display) -> Error {
        Error::Unreadable(format!("{}: this is not valid JSON: {cause}", self.place(at)))
    }

    fn invalid(&self, at: usize, cause: impl Display) -> Error {
        Error::Invalid(format!("{}: {cause}", self.place(at)))
    }

    fn line_at(&self, at: usize) -> u64 {
        self.line + memchr::memchr_iter(b'\n', &self.bytes[..at]).count() as u64
    }
}

fn last_object_end(bytes: &[u8]) -> Option<usize> {
    let (mut depth, mut in_string, mut escaped, mut end) = (0_i64, false, false, None);
    for (at, &byte) in bytes.iter().enumerate() {
        match byte {
            _ if escaped => escaped = false,
            b'\\' => escaped = in_string,
            b'"' => in_string = !in_string,
            b'{' if !in_string => depth += 1,
            b'}' if !in_string => {
                depth -= 1;
                end = if depth == 0 { Some(at) } else { end };
            }
            _ => {}
        }
    }
    end
}
