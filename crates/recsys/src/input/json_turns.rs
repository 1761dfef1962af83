//! Turns in JSON.
//!
//! Nearly all of a log is lists of short ids, so those are scanned here and looked up without being copied, several
//! times faster than through serde. Escapes and the values of unknown keys are left to `serde_json`.

use std::borrow::Cow;

use evenkeel_common::Result;
use foldhash::HashMap;
use serde::de::{DeserializeOwned, IgnoredAny};

use super::blocks::Block;
use super::fields::{Draft, Fault, Field, List, is_digits, not_an_id};
use crate::{Chunk, ChunkBuilder, Turn};

pub fn parse(block: &Block, max_list: usize) -> Result<Vec<Chunk>> {
    let mut parser = Parser {
        builder: ChunkBuilder::default(),
        recommended: List::new(max_list),
        targets: List::new(max_list),
        keys: HashMap::default(),
    };
    block.for_each_object(|text, start| {
        let mut scanner = Scanner { text, at: start };
        parser.turn(&mut scanner).map_err(|fault| fault.at(&block.place(start)))?;
        Ok(scanner.at)
    })?;
    Ok(parser.builder.finish())
}

struct Parser {
    builder: ChunkBuilder,
    recommended: List,
    targets: List,
    keys: HashMap<String, Option<(Field, usize)>>,
}

impl Parser {
    fn turn(&mut self, scanner: &mut Scanner) -> Result<(), Fault> {
        let mut draft = Draft::default();
        let mut lists_read = [false; 2];
        // Where a turn has two names of one field, such as `turn` and `turn_id`, the preferred one that has a value
        // counts. A wrong value is a fault only if no name that is preferred to it is there at all.
        let (mut best_with_value, mut best_present) = ([usize::MAX; 8], [usize::MAX; 8]);
        let mut deferred: Vec<(Field, usize, Fault)> = Vec::new();
        self.targets.items.clear();
        scanner.expect(b'{')?;
        let mut more = !scanner.take(b'}');
        while more {
            let key = scanner.string()?;
            scanner.expect(b':')?;
            let named = self.keys.get(&*key).copied();
            let named = named.unwrap_or_else(|| *self.keys.entry(key.to_string()).or_insert(Field::named(&key)));
            let in_field = |fault| match fault {
                Fault::Value(cause) => Fault::Value(format!("{key}: {cause}")),
                other => other,
            };
            match named.filter(|&(field, rank)| rank < best_with_value[field as usize]) {
                Some((field @ (Field::Recommended | Field::Targets), _)) => {
                    let is_targets = field == Field::Targets;
                    if std::mem::replace(&mut lists_read[usize::from(is_targets)], true) {
                        return Err(format!("{key} repeats the field {}; keep one", field.names()[0]).into());
                    }
                    let list = if is_targets { &mut self.targets } else { &mut self.recommended };
                    scanner.list(list, &mut self.builder, is_targets).map_err(in_field)?;
                }
                Some((field, rank)) => {
                    let start = scanner.at;
                    best_present[field as usize] = rank.min(best_present[field as usize]);
                    let has_value = scanner.scalar(field).and_then(|text| {
                        let is_empty = text.trim().is_empty();
                        draft.set(field, text)?;
                        Ok(!is_empty)
                    });
                    match has_value.map_err(in_field) {
                        Ok(true) => best_with_value[field as usize] = rank,
                        Ok(false) => {}
                        Err(fault @ Fault::Value(_)) if rank > 0 => {
                            deferred.push((field, rank, fault));
                            scanner.at = start;
                            scanner.by_serde::<IgnoredAny>()?;
                        }
                        Err(fault) => return Err(fault),
                    }
                }
                None => _ = scanner.by_serde::<IgnoredAny>()?,
            }
            more = scanner.separator(b'}')?;
        }
        if let Some((_, _, fault)) = deferred.into_iter().find(|&(field, rank, _)| rank == best_present[field as usize])
        {
            return Err(fault);
        }
        let details = draft.details()?;
        if !lists_read[0] {
            return Err(Fault::Value("recommended is missing; every turn needs a list of item ids, best first".into()));
        }
        self.builder.push(Turn { details, recommended: &self.recommended.items, targets: &self.targets.items });
        Ok(())
    }
}

struct Scanner<'a> {
    text: &'a str,
    at: usize,
}

impl<'a> Scanner<'a> {
    #[inline(always)]
    fn rest(&self) -> &'a [u8] {
        &self.text.as_bytes()[self.at..]
    }

    /// The next byte after any white space.
    #[inline(always)]
    fn peek(&mut self) -> Option<u8> {
        loop {
            match *self.text.as_bytes().get(self.at)? {
                b' ' | b'\t' | b'\r' | b'\n' => self.at += 1,
                byte => return Some(byte),
            }
        }
    }

    #[inline(always)]
    fn take(&mut self, byte: u8) -> bool {
        let found = self.peek() == Some(byte);
        if found {
            self.at += 1;
        }
        found
    }

    fn expect(&mut self, byte: u8) -> Result<(), Fault> {
        if self.take(byte) { Ok(()) } else { Err(self.expected(&format!("`{}`", byte as char))) }
    }

    /// Whether more follows a comma, or the list or object ends.
    #[inline(always)]
    fn separator(&mut self, end: u8) -> Result<bool, Fault> {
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

    fn by_serde<T: DeserializeOwned>(&mut self) -> Result<T, Fault> {
        let mut values = serde_json::Deserializer::from_str(&self.text[self.at..]).into_iter();
        let value = values.next().and_then(Result::ok).ok_or_else(|| self.expected("a value"))?;
        self.at += values.byte_offset();
        Ok(value)
    }

    fn string(&mut self) -> Result<Cow<'a, str>, Fault> {
        if self.peek() != Some(b'"') {
            return Err(self.expected("a name in double quotes"));
        }
        let Some(length) = plain_string_length(&self.rest()[1..]) else { return self.by_serde().map(Cow::Owned) };
        self.at += length + 2;
        Ok(self.text[self.at - length - 1..self.at - 1].into())
    }

    /// A string or a number as text, and `null` as an empty one.
    fn scalar(&mut self, field: Field) -> Result<Cow<'a, str>, Fault> {
        if self.peek() == Some(b'"') {
            return self.string();
        }
        let (start, digits) = (self.at, digit_count(self.rest()));
        if digits > 0 && !matches!(self.rest().get(digits), Some(b'.' | b'e' | b'E')) {
            self.at += digits;
            return Ok(self.text[start..self.at].into());
        }
        self.by_serde::<IgnoredAny>()?;
        let text = &self.text[start..self.at];
        let is_whole = is_digits(text.trim_start_matches('-').trim_end_matches(".0"));
        match field {
            _ if text == "null" => Ok("".into()),
            Field::Number | Field::Time => Ok(text.into()),
            _ if is_whole || field == Field::Model && text.parse::<f64>().is_ok() => Ok(text.into()),
            _ => Err(not_an_id(text).into()),
        }
    }

    /// Where `may_be_one` is set, a lone id or `null` stands for a list.
    fn list(&mut self, list: &mut List, builder: &mut ChunkBuilder, may_be_one: bool) -> Result<(), Fault> {
        list.items.clear();
        if !self.take(b'[') {
            if !may_be_one {
                return Err(Fault::Value("this should be a list of item ids, like [\"a\", 7]".into()));
            }
            let id = self.scalar(Field::Targets)?;
            return if id.is_empty() { Ok(()) } else { list.push(&id, builder) };
        }
        let mut more = !self.take(b']');
        while more {
            match self.known_item(builder) {
                Some(item) => list.push_known(item)?,
                None => self.new_item(list, builder)?,
            }
            more = self.separator(b']')?;
        }
        Ok(())
    }

    #[inline(always)]
    fn known_item(&mut self, builder: &ChunkBuilder) -> Option<u16> {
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

    #[inline(never)]
    fn new_item(&mut self, list: &mut List, builder: &mut ChunkBuilder) -> Result<(), Fault> {
        if self.rest().starts_with(b"null") {
            return Err(not_an_id("null").into());
        }
        list.push(&self.scalar(Field::Recommended)?, builder)
    }
}

const ONES: u64 = u64::from_le_bytes([1; 8]);

/// How many bytes at the start are digits. The first eight are tested at once.
#[inline(always)]
fn digit_count(bytes: &[u8]) -> usize {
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
