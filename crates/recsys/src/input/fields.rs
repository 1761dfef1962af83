//! What a turn's fields may be called, and what makes an id.

use std::borrow::Cow;

use evenkeel_common::Error;
use evenkeel_common::table::Names;
use serde_json::Value;
use unicode_normalization::{UnicodeNormalization, is_nfc};

use crate::{Details, segments};

const MAX_ID_BYTES: usize = 1024;

#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::EnumCount, strum::EnumIter)]
pub enum Field {
    Conversation,
    Recommended,
    Targets,
    Number,
    Time,
    Model,
    User,
    Id,
    /// A list beside the recommended one.
    Scores,
    /// An object of the turn's own labels.
    Segments,
    Item,
    Rank,
    Score,
    IsTarget,
}

impl Field {
    /// Those that a [`Draft`] takes.
    pub const DETAILS: [Self; 6] = [Self::Conversation, Self::Number, Self::Time, Self::Model, Self::User, Self::Id];
    pub const OF_ENTRY: [Self; 3] = [Self::Item, Self::Rank, Self::Score];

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
            Self::Scores => &["scores"],
            Self::Segments => &["segments"],
            Self::Item => &["item_id", "item", "movie_id", "recommended_item", "recommendation", "recommended"],
            Self::Rank => &["rank", "position"],
            Self::Score => &["score", "predicted_score", "pred_score", "probability", "logit"],
            Self::IsTarget => &["is_target", "relevant"],
        }
    }

    pub const fn name(self) -> &'static str {
        self.names()[0]
    }

    /// What the field may be called in an entry of a list.
    pub fn entry_names(self) -> Names<'static> {
        match self {
            Self::Item => &["item_id", "item", "movie_id", "product_id", "id", "title", "name"],
            _ => self.names(),
        }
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
    pub fn in_field(self, name: &str) -> Self {
        match self {
            Self::Value(cause) => Self::Value(format!("{name:.60}: {cause}")),
            other => other,
        }
    }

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
    segments: String,
    pub number: Option<f64>,
    pub time: Option<i64>,
}

impl<'a> Draft<'a> {
    /// Takes any of [`Field::DETAILS`]. An empty text leaves it missing.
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
            _ => unreachable!("other fields are read by the caller"),
        };
        self.texts[slot] = match (field, text) {
            // Unlike an id, a model called `1.0` keeps its `.0`.
            (Field::Model, text) => within_limit(text)?,
            (_, Cow::Borrowed(text)) => id(text)?,
            (_, Cow::Owned(text)) => id(&text)?.into_owned().into(),
        };
        Ok(())
    }

    pub fn add_segment(&mut self, name: &str, value: &str) -> Result<(), String> {
        segments::add(&mut self.segments, name.trim(), &id(value)?)
    }

    pub fn conversation(&self) -> &str {
        &self.texts[0]
    }

    pub fn segment_bytes(&self) -> usize {
        self.segments.len()
    }

    pub fn details(&self) -> Result<Details<'_>, String> {
        let [conversation, model, user, id] = &self.texts;
        if conversation.is_empty() {
            return Err("conversation_id is missing; every turn needs one".into());
        }
        let Self { number, time, ref segments, .. } = *self;
        Ok(Details { conversation, number, time, model: model.trim(), user, id, segments })
    }

    pub fn into_owned(self) -> Draft<'static> {
        let Self { texts, segments, number, time } = self;
        Draft { texts: texts.map(|text| text.into_owned().into()), segments, number, time }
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
