//! Catalogs from a table, from JSON, or counted from ReDial dialogues; and the item order of a Bias-CRS log.

use std::io::Read;

use evenkeel_common::table::{Names, Row, Source, Table, read_failed, replace_lone_surrogates, same_name};
use evenkeel_common::{Error, Result};
use indexmap::IndexMap;
use indexmap::map::Entry;
use serde_json::{Map, Value};

use super::fields::{self, id_from_json};
use super::parquet::Parquet;
use super::table::Record;
use super::{Input, Mapping, Opened};
use crate::augment::{Dialogue, DialogueFormat};
use crate::{Catalog, Item};

const ID: Names = &["item_id", "movie_id", "item", "id", "product_id"];
const COUNT: Names = &["count", "nb_mentions", "mentions", "frequency", "popularity", "interactions"];
const TITLE: Names = &["title", "movie_name", "name"];

const MAX_BYTES: usize = 512 << 20;
const MAX_NUMERIC_FIELDS: usize = 8;
const MAX_COUNT: f64 = 1e15;
/// A file that is one JSON value may be this many times the limit on a record's size.
const WHOLE_FILE_RECORDS: usize = 16;

pub fn read_catalog(input: Input) -> Result<Catalog> {
    let name = input.name.clone();
    let mut items = Items::default();
    match input.open()? {
        Some(Opened::Table(source)) => items.read_table(source)?,
        Some(Opened::Parquet(file)) => items.read_parquet(*file)?,
        Some(Opened::Json(mut blocks)) => {
            blocks.source.max_record = blocks.source.max_record.saturating_mul(WHOLE_FILE_RECORDS);
            blocks.for_each(|object| items.add_object(&object))?;
        }
        None => {}
    }
    if items.by_id.is_empty() {
        return Err(Error::Invalid(format!("{name} has no items; a catalog needs an item_id and a count for each")));
    }
    let items = items.by_id.into_iter().map(|(id, (count, title))| Item { id, count, title });
    Ok(Catalog::new(items.collect()))
}

pub fn read_item_order(input: Input) -> Result<Vec<String>> {
    let name = input.name.clone();
    let wrong = |cause: &str| format!("{name} should be a JSON array of item ids, like movie_ids.json: {cause}");
    let Some(Opened::Json(blocks)) = input.open()? else { return Err(Error::Unreadable(wrong("it is not JSON"))) };
    let limit = blocks.source.max_record.saturating_mul(WHOLE_FILE_RECORDS);
    let mut text = Vec::new();
    blocks.source.bytes.take(limit as u64 + 1).read_to_end(&mut text).map_err(|cause| read_failed(&name, cause))?;
    if text.len() > limit {
        return Err(Error::TooLarge(format!("{name} is larger than {limit} bytes; raise --max-record-bytes")));
    }
    replace_lone_surrogates(&mut text);
    let ids: Vec<Box<serde_json::value::RawValue>> =
        serde_json::from_slice(&text).map_err(|cause| Error::Unreadable(wrong(&cause.to_string())))?;
    if ids.is_empty() {
        return Err(Error::Invalid(wrong("it is empty")));
    }
    let id = |raw: &str| id_from_json(&serde_json::from_str(raw).map_err(|cause| cause.to_string())?);
    ids.iter().map(|raw| id(raw.get()).map_err(|cause| Error::Invalid(wrong(&cause)))).collect()
}

#[derive(Default)]
struct Items {
    by_id: IndexMap<String, (f64, Option<String>), foldhash::fast::RandomState>,
    bytes: usize,
}

impl Items {
    fn read_table(&mut self, source: Source) -> Result<()> {
        let table = Table::new(source, &[ID, COUNT])?;
        let (id, count, title) = (table.column(ID)?, table.column(COUNT)?, table.optional(TITLE));
        let has_semicolons = table.separator() == b';';
        for row in table {
            let row = row?;
            let item = fields::id(row.text(id)).map_err(|cause| row.error_in(id, cause))?;
            self.add(&item, count_in(&row, count, has_semicolons)?, title.map(|title| row.text(title)))
                .map_err(|cause| row.error(cause))?;
        }
        self.drop_row_of_totals();
        Ok(())
    }

    fn read_parquet(&mut self, mut file: Parquet) -> Result<()> {
        let (id, count, title) = (file.header.require(ID)?, file.header.require(COUNT)?, file.header.find(TITLE));
        [id, count].into_iter().chain(title).try_for_each(|column| file.select(column, &Mapping::default()))?;
        while let Some(mut batch) = file.next()? {
            for row in batch.rows() {
                let (item, title) = (row.value(id).text(), title.map(|title| row.value(title).text()));
                let item = fields::id(&item).map_err(|cause| row.error_in(id, cause))?;
                self.add(&item, row.number(count)?, title.as_deref()).map_err(|cause| row.error(cause))?;
            }
        }
        Ok(())
    }

    fn drop_row_of_totals(&mut self) {
        let sum: f64 = self.by_id.values().map(|(count, _)| count).sum();
        let is_total = |id: &str, count: f64| same_name(id, "total") && (2.0 * count - sum).abs() <= 1e-9 * sum;
        if self.by_id.last().is_some_and(|(id, (count, _))| is_total(id, *count)) {
            self.by_id.pop();
        }
    }

    fn add_object(&mut self, object: &Map<String, Value>) -> Result<(), String> {
        if DialogueFormat::of(object).is_some() {
            let dialogue = Dialogue::parse(object)?;
            dialogue.titles.iter().try_for_each(|(id, title)| self.count(id, Some(title), 0.0))?;
            return dialogue.mentions().try_for_each(|id| self.count(id, None, 1.0));
        }
        let field = |names: Names| names.iter().find_map(|name| object.iter().find(|(key, _)| same_name(key, name)));
        let number = |value: &Value| {
            let number = value.as_f64().or_else(|| value.as_str()?.trim().parse().ok());
            number.ok_or_else(|| format!("{:.40} is not a count; write a number", value.to_string()))
        };
        // Among many counts, `id` or `count` is just another item.
        let is_counts = object.len() > MAX_NUMERIC_FIELDS && object.values().all(Value::is_number);
        match if is_counts { (None, None) } else { (field(ID), field(COUNT)) } {
            (Some((_, id)), Some((_, count))) => {
                self.add(&id_from_json(id)?, number(count)?, field(TITLE).and_then(|(_, title)| title.as_str()))
            }
            (Some(_), None) => Err("count is missing; every item needs one".into()),
            (None, Some(_)) => Err("item_id is missing; every item needs one".into()),
            _ => object.iter().try_for_each(|(id, count)| {
                self.add(&fields::id(id)?, number(count).map_err(|cause| format!("{id:.40}: {cause}"))?, None)
            }),
        }
    }

    fn add(&mut self, id: &str, count: f64, title: Option<&str>) -> Result<(), String> {
        if id.is_empty() {
            return Err("the item id is empty; every item needs one".into());
        }
        if !(0.0..=MAX_COUNT).contains(&count) {
            return Err(format!("the count of {id:.40} is {count}; it should be from 0 to {MAX_COUNT:e}"));
        }
        match self.by_id.get(id) {
            Some((earlier, _)) if *earlier != count => {
                Err(format!("{id:.40} is listed twice, with the counts {earlier} and {count}; list each item once"))
            }
            Some(_) => Ok(()),
            None => self.count(id, title, count),
        }
    }

    fn count(&mut self, id: &str, title: Option<&str>, times: f64) -> Result<(), String> {
        let entry = self.by_id.entry(fields::id(id)?.into_owned());
        if matches!(entry, Entry::Vacant(_)) {
            self.bytes += 128 + 2 * id.len();
        }
        let (count, known_title) = entry.or_default();
        *count += times;
        if known_title.is_none() {
            *known_title = title.map(str::trim).filter(|title| !title.is_empty()).map(str::to_owned);
            self.bytes += known_title.as_ref().map_or(0, String::len);
        }
        if self.bytes > MAX_BYTES {
            return Err(format!("the catalog needs more than {} MiB of memory; leave out the titles", MAX_BYTES >> 20));
        }
        Ok(())
    }
}

/// Where the comma is the decimal mark, `1.234` is likelier a count in the thousands than a fraction.
fn count_in(row: &Row, column: usize, has_semicolons: bool) -> Result<f64> {
    let text = row.text(column);
    match text.split_once(['.', ',']) {
        Some((whole, part)) if has_semicolons && whole.len() <= 3 && whole != "0" && part.len() == 3 => Err(row
            .error_in(
                column,
                format!(
                    "the mark in {text} may set off thousands or a fraction; save the counts without thousands marks"
                ),
            )),
        _ => row.number(column),
    }
}
