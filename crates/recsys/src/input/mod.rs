//! Logs and catalogs in every form that users have them, read as streams.

mod by_title;
mod catalog;
mod fields;
mod json;
mod list;
mod log;
mod mapping;
mod parquet;
mod receipt;
mod table;
mod unpack;

use std::fs::File;
use std::io::{self, Read};
use std::path::{Path, PathBuf};

pub use catalog::{read_catalog, read_item_order};
use evenkeel_common::table::{MAX_RECORD, Source};
use evenkeel_common::{Error, Result};
pub(crate) use fields::is_digits;
pub use fields::{id, id_from_json};
pub use json::for_each_object;
pub use log::LogReader;
pub use mapping::Mapping;
pub use receipt::Receipt;

use self::parquet::Parquet;

const DEFAULT_MAX_LIST: usize = 1000;
const SNIFFED_BYTES: usize = 64 << 10;

/// The most bytes of a line or row, and the most items of a ranked list.
#[derive(Clone, Copy, Debug)]
pub struct Limits {
    pub max_record_bytes: usize,
    pub max_list_items: usize,
}

impl Default for Limits {
    fn default() -> Self {
        Self { max_record_bytes: MAX_RECORD, max_list_items: DEFAULT_MAX_LIST }
    }
}

#[derive(
    Clone, Copy, Debug, PartialEq, Eq, serde::Deserialize, strum::EnumMessage, strum::VariantArray, utoipa::ToSchema,
)]
#[serde(rename_all = "lowercase")]
#[schema(as = FileFormat)]
#[strum(serialize_all = "lowercase")]
pub enum Format {
    #[serde(alias = "json", alias = "ndjson")]
    Jsonl,
    Csv,
    Tsv,
}

impl Format {
    /// What to write between cells. Reading finds the separator by itself.
    pub fn separator(self) -> Option<u8> {
        match self {
            Self::Jsonl => None,
            Self::Csv => Some(b','),
            Self::Tsv => Some(b'\t'),
        }
    }
}

/// A file as it arrives, perhaps gzipped.
pub struct Input {
    pub name: String,
    pub bytes: Box<dyn Read + Send>,
    /// Without one, the file is JSON if it starts as JSON, and otherwise a table. Parquet is known by its start.
    pub format: Option<Format>,
    /// Applies before and after unpacking.
    pub max_bytes: Option<u64>,
    pub limits: Limits,
    /// For a log.
    pub mapping: Mapping,
    /// Whether a log may name items by their titles.
    pub titles: bool,
    /// Where `bytes` come from, if that is a file. Parquet is then read in place.
    pub path: Option<PathBuf>,
}

enum Opened {
    Json(json::Blocks),
    Table(Source),
    Parquet(Box<Parquet>),
}

impl Input {
    pub fn new(name: impl Into<String>, bytes: impl Read + Send + 'static) -> Self {
        Self {
            name: name.into(),
            bytes: Box::new(bytes),
            format: None,
            max_bytes: None,
            limits: Limits::default(),
            mapping: Mapping::default(),
            titles: true,
            path: None,
        }
    }

    /// `-` is standard input.
    pub fn file(path: &Path) -> Result<Self> {
        if path == Path::new("-") {
            return Ok(Self::new("standard input", io::stdin()));
        }
        let input = Self::new(path.display().to_string(), File::open(path).map_err(Error::file(path))?);
        Ok(Self { path: path.is_file().then(|| path.to_owned()), ..input })
    }

    /// `None` for a file with nothing in it.
    fn open(self) -> Result<Option<Opened>> {
        let (packed_head, bytes) = unpack::peek(&self.name, self.bytes)?;
        let (head, unpacked) = unpack::peek(&self.name, unpack::unpack(&self.name, bytes, self.max_bytes)?)?;
        if parquet::starts_as_parquet(&head) {
            let file = match self.path.filter(|_| head == packed_head) {
                Some(path) => File::open(&path).map_err(Error::file(&path))?,
                None => parquet::spool(&self.name, unpacked)?,
            };
            return Ok(Some(Opened::Parquet(Box::new(Parquet::open(self.name, file, self.max_bytes)?))));
        }
        let mut source = Source { max_record: self.limits.max_record_bytes, ..Source::new(self.name, unpacked) };
        let (head, ended) = source.peek(SNIFFED_BYTES)?;
        let start = head.trim_ascii_start();
        if start.is_empty() && ended {
            return Ok(None);
        }
        let is_json = self.format.map_or(starts_as_json(start), |format| format == Format::Jsonl);
        let shape = json::Shape::of(start);
        Ok(Some(if is_json { Opened::Json(json::Blocks::new(source, shape)) } else { Opened::Table(source) }))
    }
}

/// Looks past a comment or code fence too, so that the error names that line and not a missing column.
fn starts_as_json(start: &[u8]) -> bool {
    let is_remark = |line: &&[u8]| line.starts_with(b"//") || line.starts_with(b"```");
    matches!(start.split(|&byte| byte == b'\n').find(|line| !is_remark(line)), Some([b'{' | b'[', ..]))
}

pub fn upload_too_large(limit: u64) -> Error {
    Error::TooLarge(format!(
        "the upload is larger than the limit of {limit} bytes; append it in parts, or raise --max-upload-bytes"
    ))
}

#[cfg(test)]
mod tests;
