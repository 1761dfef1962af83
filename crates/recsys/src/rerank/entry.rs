//! An entry of a live list, as JSON gives it.

use std::borrow::Cow;
use std::fmt;

use evenkeel_common::{Error, Result};
use itertools::Either;
use serde::de::value::MapAccessDeserializer;
use serde::de::{MapAccess, Visitor};
use serde::{Deserialize, Deserializer};
use serde_json::Value;

use crate::{Catalog, input};

/// An id, or `{"id", "score"}`.
#[derive(Clone, Debug)]
pub struct Entry {
    /// As it was written, which is how it is given back.
    pub(super) id: Value,
    pub(super) score: Option<f32>,
}

impl Entry {
    fn catalog_id(&self) -> Result<Cow<'_, str>, String> {
        match &self.id {
            Value::String(text) => input::id(text),
            Value::Number(number) if !number.is_f64() => Ok(number.to_string().into()),
            other => input::id_from_json(other).map(Into::into),
        }
    }
}

/// Each entry's place in the catalog, or its id if it has none. As in a log, a text that is no id may be a title, and
/// so may a number in a list of titles.
pub(super) fn look_up<'a>(entries: &'a [Entry], catalog: &Catalog) -> Result<Vec<Either<usize, Cow<'a, str>>>> {
    let (mut items, mut has_titles) = (Vec::with_capacity(entries.len()), false);
    for (at, entry) in entries.iter().enumerate() {
        let id = entry.catalog_id().map_err(|cause| Error::Invalid(format!("entry {}: {cause}", at + 1)))?;
        items.push(catalog.place(&id).map_or(Either::Right(id), Either::Left));
    }
    for numbers in [false, true] {
        for item in &mut items {
            if let Either::Right(id) = item
                && input::is_digits(id) == numbers
                && (has_titles || !numbers)
                && let Some(title) = catalog.titles().find(id)
            {
                (*item, has_titles) = (Either::Left(title.place), true);
            }
        }
    }
    Ok(items)
}

/// Written out, since an untagged enum buffers every entry and gives errors that name no cause.
impl<'de> Deserialize<'de> for Entry {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_any(EntryVisitor)
    }
}

struct EntryVisitor;

fn bare<E>(id: impl Into<Value>) -> Result<Entry, E> {
    Ok(Entry { id: id.into(), score: None })
}

impl<'de> Visitor<'de> for EntryVisitor {
    type Value = Entry;

    fn expecting(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str("an id, or an object with id and score")
    }

    fn visit_str<E>(self, id: &str) -> Result<Entry, E> {
        bare(id)
    }

    fn visit_u64<E>(self, id: u64) -> Result<Entry, E> {
        bare(id)
    }

    fn visit_i64<E>(self, id: i64) -> Result<Entry, E> {
        bare(id)
    }

    fn visit_f64<E>(self, id: f64) -> Result<Entry, E> {
        bare(id)
    }

    fn visit_map<A: MapAccess<'de>>(self, map: A) -> Result<Entry, A::Error> {
        #[derive(Deserialize)]
        struct Scored {
            #[serde(alias = "item_id")]
            id: Value,
            score: Option<f32>,
        }
        Scored::deserialize(MapAccessDeserializer::new(map)).map(|Scored { id, score }| Entry { id, score })
    }
}
