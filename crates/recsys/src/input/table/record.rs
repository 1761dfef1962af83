//! A row of a table. Text has only text in its cells, and Parquet also numbers, times and lists.

use std::borrow::Cow;
use std::fmt::Display;
use std::ops::Range;

use evenkeel_common::table::{Row, same_name};
use evenkeel_common::{Error, Result};

use crate::time::{self, Micros};

pub trait Record {
    fn value(&self, column: usize) -> Value<'_>;

    fn number(&self, column: usize) -> Result<f64>;

    /// Refuses a row that is no turn, which must not pass for an empty list. `items` is the list's or item's column.
    fn check(&self, _items: usize) -> Result<()> {
        Ok(())
    }

    fn error(&self, cause: impl Display) -> Error;

    fn place_of(&self, column: usize) -> String;

    fn error_in(&self, column: usize, cause: impl Display) -> Error {
        Error::Invalid(format!("{}: {cause}", self.place_of(column)))
    }
}

impl Record for Row {
    fn value(&self, column: usize) -> Value<'_> {
        Value::Text(self.text(column))
    }

    fn number(&self, column: usize) -> Result<f64> {
        Row::number(self, column)
    }

    fn check(&self, items: usize) -> Result<()> {
        if !self.text(items).is_empty() {
            return Ok(());
        }
        if !self.reaches(items) {
            return Err(self.error_in(items, "the row ends before this column; it may be cut short"));
        }
        if same_name(self.text(0), "total") {
            return Err(self.error("this looks like a row of totals; delete it"));
        }
        Ok(())
    }

    fn error(&self, cause: impl Display) -> Error {
        Row::error(self, cause)
    }

    fn place_of(&self, column: usize) -> String {
        Row::place_of(self, column)
    }
}

/// A missing value is an empty text.
#[derive(Clone)]
pub enum Value<'a> {
    Text(&'a str),
    Integer(i64),
    Float(f64),
    Time(Micros),
    List(Entries<'a>),
}

impl<'a> Value<'a> {
    pub fn is_empty(&self) -> bool {
        matches!(self, Self::Text(""))
    }

    /// Empty for a list.
    pub fn text(&self) -> Cow<'a, str> {
        match *self {
            Self::Text(text) => text.into(),
            Self::Integer(number) => number.to_string().into(),
            Self::Float(number) => number.to_string().into(),
            Self::Time(time) => time::format(time).into(),
            Self::List(_) => "".into(),
        }
    }

    pub fn number(&self) -> Option<f64> {
        match *self {
            Self::Text(text) => text.parse().ok().filter(|number: &f64| number.is_finite()),
            Self::Integer(number) => Some(number as f64),
            Self::Float(number) => Some(number),
            Self::Time(_) | Self::List(_) => None,
        }
    }

    /// Adds bytes that tell it from any other value of its column.
    pub fn write(&self, bytes: &mut Vec<u8>) {
        match self {
            Self::Text(text) => bytes.extend_from_slice(text.as_bytes()),
            Self::Integer(number) | Self::Time(number) => bytes.extend(number.to_le_bytes()),
            Self::Float(number) => bytes.extend(number.to_le_bytes()),
            Self::List(entries) => entries.items.iter().for_each(|value| value.write(bytes)),
        }
        bytes.push(0xff);
    }
}

/// A list, and perhaps the rank and score of each of its items.
#[derive(Clone)]
pub struct Entries<'a> {
    pub items: Slice<'a>,
    pub ranks: Option<Slice<'a>>,
    pub scores: Option<Slice<'a>>,
}

/// Many rows' values of one column, end to end and without the nulls.
pub enum Values {
    Integers(Vec<i64>),
    Floats(Vec<f64>),
    Times(Vec<Micros>),
    /// `starts` ends with the text's length.
    Texts {
        text: String,
        starts: Vec<u32>,
    },
}

impl Values {
    pub fn len(&self) -> usize {
        match self {
            Self::Integers(numbers) | Self::Times(numbers) => numbers.len(),
            Self::Floats(numbers) => numbers.len(),
            Self::Texts { starts, .. } => starts.len() - 1,
        }
    }

    #[inline]
    pub fn get(&self, at: usize) -> Value<'_> {
        match self {
            Self::Integers(numbers) => Value::Integer(numbers[at]),
            // pandas' missing number.
            Self::Floats(numbers) if numbers[at].is_nan() => Value::Text(""),
            Self::Floats(numbers) => Value::Float(numbers[at]),
            Self::Times(times) => Value::Time(times[at]),
            Self::Texts { text, starts } => Value::Text(text[starts[at] as usize..starts[at + 1] as usize].trim()),
        }
    }
}

#[derive(Clone)]
pub struct Slice<'a> {
    pub values: &'a Values,
    pub range: Range<usize>,
    /// Whether the list has nulls, which are left out.
    pub has_gaps: bool,
}

impl<'a> Slice<'a> {
    pub fn iter(&self) -> impl Iterator<Item = Value<'a>> {
        self.range.clone().map(|at| self.values.get(at))
    }

    pub fn numbers(&self) -> impl Iterator<Item = f64> {
        self.iter().filter_map(|value| value.number())
    }
}
