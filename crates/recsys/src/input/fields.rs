//! What a turn's fields may be called, and what makes an id.

use std::borrow::Cow;

use evenkeel_common::Error;
use evenkeel_common::table::{Names, same_name};
use serde_json::Value;
use unicode_normalization::{UnicodeNormalization, is_nfc};

use crate::{ChunkBuilder, Details};

const MAX_ID_BYTES: usize = 1024;

#[derive(Clone, Copy, PartialEq, Eq, strum::EnumIter)]
pub enum Field {
    Conversation,
    Recommended,
    Targets,
    Number,
    Time,
    Model,
    User,
    Id,
}

impl Field {
    pub const fn names(self) -> Names<'static> {
        match self {
            Self::Conversation => {
                &["conversation_id", "conv_id", "conversation", "dialogue_id", "dialog_id", "session_id"]
            }
            Self::Recommended => {
                &["recommended", "recommendations", "recommended_items", "prediction", "predictions", "items"]
            }
            Self::Targets => &["targets", "target", "target_item_index", "target_id", "target_item", "ground_truth"],
            Self::Number => &["turn", "turn_number", "turn_index", "turn_id"],
            Self::Time => &["timestamp", "time", "created_at", "datetime", "date", "ts"],
            Self::Model => &["model", "model_name"],
            Self::User => &["user_id", "user"],
            Self::Id => &["id", "event_id"],
        }
    }

    /// The field that a key stands for, and the key's index in its names, where lower is preferred.
    pub fn named(key: &str) -> Option<(Self, usize)> {
        <Self as strum::IntoEnumIterator>::iter()
            .find_map(|field| field.names().iter().position(|name| same_name(name, key)).map(|rank| (field, rank)))
    }
}

/// Why a record is refused. The caller adds the line or row.
pub enum Fault {
    Syntax(String),
    Value(String),
    LongList(usize),
}

impl From<String> for Fault {
    fn from(cause: String) -> Self {
        Self::Value(cause)
    }
}

impl Fault {
    pub fn at(self, place: &str) -> Error {
        match self {
            Self::Syntax(cause) => Error::Unreadable(format!("{place}: this is not valid JSON: {cause}")),
            Self::Value(cause) => Error::Invalid(format!("{place}: {cause}")),
            Self::LongList(limit) => Error::TooLarge(format!(
                "{place}: a list has more than the limit of {limit} items; shorten it, or raise --max-list-items"
            )),
        }
    }
}

/// A turn's details while they are gathered.
#[derive(Default)]
pub struct Draft<'a> {
    texts: [Cow<'a, str>; 4],
    pub number: Option<f64>,
    pub time: Option<i64>,
}

impl<'a> Draft<'a> {
    /// Takes any field but the two lists. An empty text leaves it missing.
    pub fn set(&mut self, field: Field, text: Cow<'a, str>) -> Result<(), String> {
        let trimmed = text.trim();
        let slot = match field {
            _ if trimmed.is_empty() => return Ok(()),
            Field::Conversation => 0,
            Field::Model => 1,
            Field::User => 2,
            Field::Id => 3,
            Field::Number => {
                let number = trimmed.parse().ok().filter(|number: &f64| number.is_finite());
                // Adding zero turns -0 into 0, which would otherwise sort before it.
                self.number =
                    Some(number.ok_or_else(|| format!("{trimmed:.40} is not a number; number the turns"))? + 0.0);
                return Ok(());
            }
            Field::Time => return crate::time::parse(trimmed).map(|time| self.time = Some(time)),
            Field::Recommended | Field::Targets => unreachable!("lists are read by the caller"),
        };
        self.texts[slot] = match (field, text) {
            // Unlike an id, a model called `1.0` keeps its `.0`.
            (Field::Model, text) => within_limit(text)?,
            (_, Cow::Borrowed(text)) => id(text)?,
            (_, Cow::Owned(text)) => id(&text)?.into_owned().into(),
        };
        Ok(())
    }

    pub fn details(&self) -> Result<Details<'_>, String> {
        let [conversation, model, user, id] = &self.texts;
        if conversation.is_empty() {
            return Err("conversation_id is missing; every turn needs one".into());
        }
        Ok(Details { conversation, number: self.number, time: self.time, model: model.trim(), user, id })
    }

    pub fn into_owned(self) -> Draft<'static> {
        Draft { texts: self.texts.map(|text| text.into_owned().into()), number: self.number, time: self.time }
    }
}

/// The one spelling of an id: no spaces around it, accents composed, and `7` for the `7.0` that pandas writes.
pub fn id(text: &str) -> Result<Cow<'_, str>, String> {
    let text = text.trim();
    let whole = text.strip_suffix(".0").filter(|digits| is_digits(digits)).unwrap_or(text);
    within_limit(if whole.is_ascii() || is_nfc(whole) { whole.into() } else { Cow::Owned(whole.nfc().collect()) })
}

pub fn id_from_json(value: &Value) -> Result<String, String> {
    match value {
        Value::String(text) => Ok(id(text)?.into_owned()),
        Value::Number(number) if number.as_f64().is_some_and(|number| number.fract() == 0.0) => {
            Ok(id(&number.to_string())?.into_owned())
        }
        other => Err(not_an_id(&other.to_string())),
    }
}

pub fn not_an_id(text: &str) -> String {
    format!("{text:.40} is not an id; use a string or an integer")
}

pub fn is_digits(text: &str) -> bool {
    !text.is_empty() && text.bytes().all(|byte| byte.is_ascii_digit())
}

fn within_limit(text: Cow<'_, str>) -> Result<Cow<'_, str>, String> {
    if text.len() > MAX_ID_BYTES {
        return Err(format!("an id or name is longer than {MAX_ID_BYTES} bytes; use a shorter one"));
    }
    Ok(text)
}

/// Numbers a list's items, and keeps the list within its limit.
pub struct List {
    pub items: Vec<u16>,
    limit: usize,
}

impl List {
    pub fn new(limit: usize) -> Self {
        Self { items: Vec::new(), limit }
    }

    #[inline(always)]
    pub fn push_known(&mut self, item: u16) -> Result<(), Fault> {
        if self.items.len() == self.limit {
            return Err(Fault::LongList(self.limit));
        }
        self.items.push(item);
        Ok(())
    }

    pub fn push(&mut self, text: &str, builder: &mut ChunkBuilder) -> Result<(), Fault> {
        self.push_known(builder.item(&id(text)?))
    }
}
