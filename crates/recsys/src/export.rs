//! Stored turns written out again, in forms that can be uploaded.

use evenkeel_common::table::Writer;
use evenkeel_common::{Error, Result};
use indexmap::IndexMap;
use serde::Serialize;
use serde_json::Value;

use super::input::Format;
use super::{Chunk, Turn, segments, time};

const COLUMNS: [&str; 9] =
    ["conversation_id", "turn", "recommended", "targets", "timestamp", "model", "user_id", "id", "segments"];

#[derive(Serialize)]
struct Record<'a> {
    conversation_id: &'a str,
    #[serde(skip_serializing_if = "Value::is_null")]
    turn: Value,
    recommended: Vec<Entry<'a>>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    targets: Vec<&'a str>,
    #[serde(skip_serializing_if = "String::is_empty")]
    timestamp: String,
    #[serde(skip_serializing_if = "str::is_empty")]
    model: &'a str,
    #[serde(skip_serializing_if = "str::is_empty")]
    user_id: &'a str,
    #[serde(skip_serializing_if = "str::is_empty")]
    id: &'a str,
    #[serde(skip_serializing_if = "IndexMap::is_empty")]
    segments: IndexMap<&'a str, &'a str>,
}

#[derive(Serialize)]
#[serde(untagged)]
enum Entry<'a> {
    Plain(&'a str),
    Scored { id: &'a str, score: f32 },
}

/// What comes before the first turn.
pub fn header(format: Format) -> Vec<u8> {
    format
        .separator()
        .map_or_else(Vec::new, |separator| [COLUMNS.map(str::as_bytes).join(&separator), vec![b'\n']].concat())
}

pub fn turns(chunk: &Chunk, format: Format) -> Result<Vec<u8>> {
    let items = chunk.items();
    let records = chunk.turns().map(|turn| record(turn, &items));
    let mut bytes = Vec::new();
    let Some(separator) = format.separator() else {
        for record in records {
            serde_json::to_writer(&mut bytes, &record).map_err(Error::internal)?;
            bytes.push(b'\n');
        }
        return Ok(bytes);
    };
    let mut table = Writer::new(&mut bytes, separator);
    for Record { conversation_id, turn, recommended, targets, timestamp, model, user_id, id, segments } in records {
        let segments = if segments.is_empty() { String::new() } else { json(segments)? };
        table.row([
            conversation_id,
            &cell(&turn),
            &json(recommended)?,
            &json(targets)?,
            &timestamp,
            model,
            user_id,
            id,
            &segments,
        ])?;
    }
    drop(table);
    Ok(bytes)
}

fn json(value: impl Serialize) -> Result<String> {
    serde_json::to_string(&value).map_err(Error::internal)
}

/// A JSON value as the text of a table's cell.
pub fn cell(value: &Value) -> String {
    match value {
        Value::Null => String::new(),
        Value::String(text) => text.clone(),
        other => other.to_string(),
    }
}

/// A whole number without its `.0`.
pub fn number(value: f64) -> Value {
    if value == value as i64 as f64 { Value::from(value as i64) } else { Value::from(value) }
}

fn record<'a>(Turn { details, recommended, scores, targets }: Turn<'a>, items: &[&'a str]) -> Record<'a> {
    let id = |&at: &u16| items[usize::from(at)];
    let entry = |(at, id)| scores.get(at).map_or(Entry::Plain(id), |&score| Entry::Scored { id, score });
    Record {
        conversation_id: details.conversation,
        turn: details.number.map_or(Value::Null, number),
        recommended: recommended.iter().map(id).enumerate().map(entry).collect(),
        targets: targets.iter().map(id).collect(),
        timestamp: details.time.map(time::format).unwrap_or_default(),
        model: details.model,
        user_id: details.user,
        id: details.id,
        segments: segments::pairs(details.segments).collect(),
    }
}
