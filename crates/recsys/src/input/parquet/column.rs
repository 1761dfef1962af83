//! One leaf column's values, decoded into the few types that a log has.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use itertools::Itertools;
use parquet::basic::{Compression, ConvertedType, LogicalType, TimeUnit};
use parquet::column::reader::{ColumnReader as Typed, ColumnReaderImpl, get_column_reader};
use parquet::data_type::DataType;
use parquet::errors::ParquetError;
use parquet::file::reader::RowGroupReader;
use parquet::schema::types::{ColumnDescPtr, ColumnDescriptor};

use super::Failure;
use super::pages::{CountedPages, MAX_VALUES};
use crate::input::table::{Slice, Values};

const MAX_TEXT_BYTES: usize = 256 << 20;
const MICROS_A_DAY: i64 = 86_400_000_000;

pub struct ColumnReader {
    reader: Typed,
    kind: ColumnDescPtr,
    page_values: Arc<AtomicUsize>,
}

/// Dremel's levels: a definition level tells a value from a null or an empty list, and a repetition level of 0 starts
/// a row.
#[derive(Default)]
struct Levels {
    definition: Vec<i16>,
    repetition: Vec<i16>,
    /// How many the last batch had.
    expected: usize,
}

impl ColumnReader {
    pub fn new(group: &dyn RowGroupReader, leaf: usize) -> Result<Self, Failure> {
        let chunk = group.metadata().column(leaf);
        let codec = chunk.compression();
        if !matches!(
            codec,
            Compression::UNCOMPRESSED | Compression::SNAPPY | Compression::GZIP(_) | Compression::ZSTD(_)
        ) {
            let codec = codec.to_string();
            let codec = codec.split('(').next().unwrap_or_default();
            return Err(Failure::Unsupported(format!(
                "it is compressed with {codec}; save it with snappy, zstd or gzip"
            )));
        }
        let (kind, page_values) = (chunk.column_descr_ptr(), Arc::<AtomicUsize>::default());
        let pages = CountedPages { pages: group.get_column_page_reader(leaf)?, values: page_values.clone() };
        Ok(Self { reader: get_column_reader(kind.clone(), Box::new(pages)), kind, page_values })
    }

    pub fn read(&mut self, rows: usize) -> Result<Column, Failure> {
        self.page_values.store(0, Ordering::Relaxed);
        let is_list = self.kind.max_rep_level() > 0;
        let mut levels = Levels { expected: if is_list { super::BATCH_VALUES } else { rows }, ..Levels::default() };
        let values = self.values(rows, &mut levels);
        if self.page_values.load(Ordering::Relaxed) > MAX_VALUES {
            return Err(too_large());
        }
        let (entry_level, value_level) = (self.kind.repeated_ancestor_def_level(), self.kind.max_def_level());
        Ok(Column { is_list, values: values?, levels, entry_level, value_level, starts: Vec::new(), gaps: Vec::new() })
    }

    fn values(&mut self, rows: usize, levels: &mut Levels) -> Result<Values, Failure> {
        let kind = &*self.kind;
        Ok(match &mut self.reader {
            Typed::BoolColumnReader(reader) => {
                texts(levels.read(reader, rows)?.iter().map(|&truth| if truth { "true" } else { "false" }))?
            }
            Typed::Int32ColumnReader(reader) => {
                let mask = if kind.converted_type() == ConvertedType::UINT_32 { u32::MAX.into() } else { -1 };
                integers(levels.read(reader, rows)?.iter().map(|&number| i64::from(number) & mask).collect(), kind)?
            }
            Typed::Int64ColumnReader(reader) => integers(levels.read(reader, rows)?, kind)?,
            Typed::Int96ColumnReader(reader) => {
                Values::Times(levels.read(reader, rows)?.iter().map(|time| time.to_micros()).collect())
            }
            Typed::FloatColumnReader(reader) => {
                Values::Floats(levels.read(reader, rows)?.into_iter().map_into().collect())
            }
            Typed::DoubleColumnReader(reader) => Values::Floats(levels.read(reader, rows)?),
            Typed::ByteArrayColumnReader(reader) => {
                binary(levels.read(reader, rows)?.iter().map(|bytes| bytes.data()), kind)?
            }
            Typed::FixedLenByteArrayColumnReader(reader) => {
                binary(levels.read(reader, rows)?.iter().map(|bytes| bytes.data()), kind)?
            }
        })
    }
}

impl Levels {
    fn read<T: DataType>(&mut self, reader: &mut ColumnReaderImpl<T>, rows: usize) -> Result<Vec<T::T>, Failure> {
        let mut values = Vec::with_capacity(self.expected);
        let (read, ..) =
            reader.read_records(rows, Some(&mut self.definition), Some(&mut self.repetition), &mut values)?;
        if read != rows || self.repetition.first().is_some_and(|&level| level != 0) {
            return Err(ParquetError::General("a column lacks some of its rows".into()).into());
        }
        Ok(values)
    }
}

fn integers(numbers: Vec<i64>, kind: &ColumnDescriptor) -> Result<Values, Failure> {
    let times = |to_micros: fn(i64) -> i64| Values::Times(numbers.iter().copied().map(to_micros).collect());
    Ok(match (kind.converted_type(), kind.logical_type_ref()) {
        (_, Some(LogicalType::Timestamp(time))) if time.unit == TimeUnit::NANOS => times(|time| time.div_euclid(1000)),
        (ConvertedType::TIMESTAMP_MICROS, _) => Values::Times(numbers),
        (ConvertedType::TIMESTAMP_MILLIS, _) => times(|time| time.saturating_mul(1000)),
        (ConvertedType::DATE, _) => times(|days| days.saturating_mul(MICROS_A_DAY)),
        (_, Some(LogicalType::Time(_))) => {
            return Err(Failure::Unsupported("has times of day and no dates; save it as timestamps".into()));
        }
        (ConvertedType::DECIMAL, _) if kind.type_scale() != 0 => {
            decimals(numbers.into_iter().map_into().collect(), kind)?
        }
        (ConvertedType::UINT_64, _) if numbers.iter().any(|&number| number < 0) => {
            texts(numbers.iter().map(|number| number.cast_unsigned().to_string()))?
        }
        _ => Values::Integers(numbers),
    })
}

fn binary<'a>(values: impl Iterator<Item = &'a [u8]>, kind: &ColumnDescriptor) -> Result<Values, Failure> {
    match (kind.converted_type(), kind.logical_type_ref()) {
        (_, Some(LogicalType::Uuid)) => texts(values.map(|bytes| {
            let hex = |part: &[u8]| format!("{:02x}", part.iter().format(""));
            [0..4, 4..6, 6..8, 8..10, 10..16].map(|part| hex(&bytes[part])).join("-")
        })),
        (_, Some(LogicalType::Float16)) => {
            Err(Failure::Unsupported("has 16-bit floats; save them with 32 bits".into()))
        }
        // Warehouses export their integers so: big-endian, in two's complement.
        (ConvertedType::DECIMAL, _) if kind.type_precision() <= 38 => {
            let sign = |bytes: &[u8]| -i128::from(bytes.first().is_some_and(|&first| first >= 0x80));
            let number = |bytes: &[u8]| bytes.iter().fold(sign(bytes), |number, &byte| number << 8 | i128::from(byte));
            decimals(values.map(number).collect(), kind)
        }
        (ConvertedType::DECIMAL, _) => {
            Err(Failure::Unsupported("has decimals of over 38 digits; save them as text".into()))
        }
        _ => texts(values),
    }
}

/// Whole numbers may be ids, so they keep all their digits.
fn decimals(unscaled: Vec<i128>, kind: &ColumnDescriptor) -> Result<Values, Failure> {
    let unit = 10_i128.pow(kind.type_scale().cast_unsigned());
    if unscaled.iter().all(|number| number % unit == 0) {
        return texts(unscaled.iter().map(|number| (number / unit).to_string()));
    }
    Ok(Values::Floats(unscaled.iter().map(|&number| number as f64 / unit as f64).collect()))
}

/// Copied end to end here, since each value holds a count on its page, which threads would contend for.
fn texts(values: impl Iterator<Item = impl AsRef<[u8]>>) -> Result<Values, Failure> {
    let (mut bytes, mut starts) = (Vec::new(), Vec::with_capacity(values.size_hint().0 + 1));
    starts.push(0);
    for value in values {
        if bytes.len() + value.as_ref().len() > MAX_TEXT_BYTES {
            return Err(too_large());
        }
        bytes.extend_from_slice(value.as_ref());
        starts.push(bytes.len() as u32);
    }
    let is_cut_well =
        |text: &String| text.is_ascii() || starts.iter().all(|&start| text.is_char_boundary(start as usize));
    let text = String::from_utf8(bytes).ok().filter(is_cut_well);
    let text = text.ok_or_else(|| Failure::Unsupported("is not UTF-8 text; save it as strings or integers".into()))?;
    Ok(Values::Texts { text, starts })
}

fn too_large() -> Failure {
    Failure::Unsupported("unpacks to far more than lists of ids do; check that it is the right one".into())
}

/// A batch of rows of one leaf.
pub struct Column {
    pub is_list: bool,
    values: Values,
    levels: Levels,
    /// The definition levels of a list's entry, and of a value that is not null.
    entry_level: i16,
    value_level: i16,
    /// Where each row's values start, and then their end. Empty if each row has one value.
    starts: Vec<u32>,
    /// The rows whose lists hold a null.
    gaps: Vec<u32>,
}

impl Column {
    pub fn unpacked_bytes(&self) -> usize {
        let text = if let Values::Texts { text, .. } = &self.values { text.len() } else { self.values.len() };
        text + self.values.len().max(self.levels.definition.len())
    }

    /// Prepares for [`Self::row`].
    pub fn index(&mut self) {
        let Levels { definition, repetition, .. } = std::mem::take(&mut self.levels);
        let has_nulls = definition.len() > self.values.len();
        if has_nulls {
            let mut count = 0;
            for (at, &level) in definition.iter().enumerate() {
                if repetition.get(at).is_none_or(|&repeated| repeated == 0) {
                    self.starts.push(count);
                }
                count += u32::from(level == self.value_level);
                if self.is_list && (self.entry_level..self.value_level).contains(&level) {
                    self.gaps.push(self.starts.len() as u32 - 1);
                }
            }
        } else if self.is_list {
            // A level is 0 or 1, so it is 0 where its low byte is, and bytes can be searched many at once.
            let bytes = repetition.iter().map(|&level| level as u8).collect_vec();
            self.starts.extend(memchr::memchr_iter(0, &bytes).map(|at| at as u32));
        } else {
            return;
        }
        self.starts.push(self.values.len() as u32);
    }

    #[inline]
    pub fn row(&self, at: usize) -> Slice<'_> {
        let range =
            if self.starts.is_empty() { at..at + 1 } else { self.starts[at] as usize..self.starts[at + 1] as usize };
        Slice { values: &self.values, range, has_gaps: self.gaps.binary_search(&(at as u32)).is_ok() }
    }
}
