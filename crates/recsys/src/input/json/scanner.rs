//! The tokens of JSON.
//!
//! Nearly all of a log is lists of short ids, so those are scanned here and looked up without being copied, several
//! times faster than through serde. Escapes and the values of unknown keys are left to `serde_json`.

use std::borrow::Cow;

use serde::de::{DeserializeOwned, IgnoredAny};

use crate::ChunkBuilder;
use crate::input::fields::{Fault, Field, is_digits, not_an_id};

pub struct Scanner<'a> {
    pub text: &'a str,
    pub at: usize,
}

impl<'a> Scanner<'a> {
    #[inline(always)]
    fn rest(&self) -> &'a [u8] {
        &self.text.as_bytes()[self.at..]
    }

    /// The next byte after any white space.
    #[inline(always)]
    pub fn peek(&mut self) -> Option<u8> {
        loop {
            match *self.text.as_bytes().get(self.at)? {
                b' ' | b'\t' | b'\r' | b'\n' => self.at += 1,
                byte => return Some(byte),
            }
        }
    }

    #[inline(always)]
    pub fn take(&mut self, byte: u8) -> bool {
        let found = self.peek() == Some(byte);
        if found {
            self.at += 1;
        }
        found
    }

    pub fn expect(&mut self, byte: u8) -> Result<(), Fault> {
        if self.take(byte) { Ok(()) } else { Err(self.expected(&format!("`{}`", byte as char))) }
    }

    /// Whether more follows a comma, or the list or object ends.
    #[inline(always)]
    pub fn separator(&mut self, end: u8) -> Result<bool, Fault> {
        if self.take(b',') {
            return Ok(true);
        }
        if self.take(end) { Ok(false) } else { Err(self.expected(&format!("`,` or `{}`", end as char))) }
    }

    #[cold]
    fn expected(&self, what: &str) -> Fault {
        Fault::Syntax(match self.text[self.at..].lines().next() {
            Some(rest) => format!("expected {what} before `{rest:.20}`"),
            None => format!("expected {what}, but the record ends; it may be cut short"),
        })
    }

    pub fn by_serde<T: DeserializeOwned>(&mut self) -> Result<T, Fault> {
        let mut values = serde_json::Deserializer::from_str(&self.text[self.at..]).into_iter();
        let value = values.next().and_then(Result::ok).ok_or_else(|| self.expected("a value"))?;
        self.at += values.byte_offset();
        Ok(value)
    }

    pub fn string(&mut self) -> Result<Cow<'a, str>, Fault> {
        if self.peek() != Some(b'"') {
            return Err(self.expected("a name in double quotes"));
        }
        let Some(length) = plain_string_length(&self.rest()[1..]) else { return self.by_serde().map(Cow::Owned) };
        self.at += length + 2;
        Ok(self.text[self.at - length - 1..self.at - 1].into())
    }

    /// A string or a number as text, and `null` as an empty one.
    pub fn scalar(&mut self, field: Field) -> Result<Cow<'a, str>, Fault> {
        if self.peek() == Some(b'"') {
            return self.string();
        }
        let (start, digits) = (self.at, digit_count(self.rest()));
        if digits > 0 && !matches!(self.rest().get(digits), Some(b'.' | b'e' | b'E')) {
            self.at += digits;
            return Ok(self.text[start..self.at].into());
        }
        let text = self.skip()?;
        let is_whole = is_digits(text.trim_start_matches('-').trim_end_matches(".0"));
        match field {
            _ if text == "null" => Ok("".into()),
            Field::Number | Field::Time => Ok(text.into()),
            _ if is_whole || field == Field::Model && text.parse::<f64>().is_ok() => Ok(text.into()),
            _ => Err(not_an_id(text).into()),
        }
    }

    /// Passes over any value, and gives its text.
    pub fn skip(&mut self) -> Result<&'a str, Fault> {
        self.peek();
        let start = self.at;
        self.by_serde::<IgnoredAny>()?;
        Ok(&self.text[start..self.at])
    }

    /// A finite number, perhaps in quotes. `None` for any other value.
    pub fn number(&mut self) -> Result<Option<f64>, Fault> {
        let text = self.skip()?.trim_matches('"').trim();
        Ok(text.parse().ok().filter(|number: &f64| number.is_finite()))
    }

    #[inline(always)]
    pub fn known_item(&mut self, builder: &ChunkBuilder) -> Option<u16> {
        let quoted = self.peek()? == b'"';
        let rest = self.rest();
        if quoted {
            let length = plain_string_length(&rest[1..])?;
            return builder.known_item(&rest[1..], length).inspect(|_| self.at += length + 2);
        }
        let length = digit_count(rest);
        let ends_here = length > 0 && matches!(rest.get(length), Some(b',' | b']'));
        builder.known_item(rest, ends_here.then_some(length)?).inspect(|_| self.at += length)
    }
}

const ONES: u64 = u64::from_le_bytes([1; 8]);

/// How many bytes at the start are digits. The first eight are tested at once.
#[inline(always)]
pub fn digit_count(bytes: &[u8]) -> usize {
    if let Some(&word) = bytes.first_chunk() {
        let values = u64::from_le_bytes(word) ^ (ONES * u64::from(b'0'));
        let not_digits = (values.wrapping_add(ONES * 0x76) | values) & (ONES * 0x80);
        if not_digits != 0 {
            return not_digits.trailing_zeros() as usize / 8;
        }
    }
    bytes.iter().take_while(|byte| byte.is_ascii_digit()).count()
}

/// The length up to the closing quote, unless an escape or a control character comes first. Eight bytes at a time.
#[inline(always)]
fn plain_string_length(bytes: &[u8]) -> Option<usize> {
    let below = |word: u64, limit: u64| word.wrapping_sub(ONES * limit) & !word & (ONES * 0x80);
    for (index, &word) in bytes.as_chunks::<8>().0.iter().enumerate() {
        let word = u64::from_le_bytes(word);
        let equal = |byte: u8| below(word ^ (ONES * u64::from(byte)), 1);
        let stops = equal(b'"') | equal(b'\\') | below(word, 0x20);
        if stops != 0 {
            let length = 8 * index + stops.trailing_zeros() as usize / 8;
            return (bytes[length] == b'"').then_some(length);
        }
    }
    None
}
