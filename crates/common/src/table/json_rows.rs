//! JSON Lines as a table. Each field is a column, and a field of an inner object is named as in `scores.mine`.

use std::fmt::Display;

use indexmap::{IndexMap, IndexSet};
use serde_json::value::RawValue;

use super::records::Cells;
use super::{Lines, Names, Source, position, replace_lone_surrogates};
use crate::{Error, Result};

/// Every row has a cell for each, so objects whose keys are data would take quadratic memory.
const MAX_COLUMNS: usize = 1000;

type Fields = Vec<(String, String)>;
type Object<'a> = IndexMap<String, &'a RawValue>;

pub struct JsonRows {
    objects: Objects,
    columns: IndexSet<String>,
    required: Vec<usize>,
}

impl JsonRows {
    /// The columns are the fields of `sample`, which is the whole of `source` or its start.
    pub fn new(source: Source, sample: Source, required: &[Names]) -> Result<Self> {
        let (mut sample, mut columns) = (Objects::new(sample), IndexSet::new());
        while let Some(fields) = sample.next()? {
            columns.extend(fields.into_iter().map(|(name, _)| name));
            if columns.len() > MAX_COLUMNS {
                return Err(sample.error(format!("there are over {MAX_COLUMNS} different fields; leave some out")));
            }
        }
        let mut rows = Self { objects: Objects::new(source), columns, required: Vec::new() };
        let header = rows.header();
        for names in required {
            rows.required.push(position(&header, names).ok_or_else(|| {
                Error::Invalid(format!(
                    "{} has no field named {}; give each object one",
                    sample.name,
                    super::spell(names)
                ))
            })?);
        }
        Ok(rows)
    }

    pub fn header(&self) -> Vec<String> {
        self.columns.iter().cloned().collect()
    }

    /// Takes the next row, and gives its line.
    pub fn next(&mut self, cells: &mut Cells) -> Result<Option<u64>> {
        let Some(fields) = self.objects.next()? else { return Ok(None) };
        let mut row = vec![None; self.columns.len()];
        for (name, value) in &fields {
            let column = self.columns.get_index_of(name).ok_or_else(|| {
                self.objects.error(format!("{name:.40} first comes too late in a stream; give the input as a file"))
            })?;
            row[column] = Some(value.as_str());
        }
        if let Some(&column) = self.required.iter().find(|&&column| row[column].is_none()) {
            return Err(self.objects.error(format!("{} is missing; give each object one", self.columns[column])));
        }
        cells.set(row.into_iter().map(Option::unwrap_or_default));
        Ok(Some(self.objects.line))
    }
}

/// Whether a file opens an object, alone or in an array, after any comment or code fence. A table's header may start
/// with a bracket too.
pub fn starts_as_json(head: &[u8]) -> bool {
    let lines = head.split(|&byte| byte == b'\n').skip_while(|line| matches!(line.first(), Some(b'#' | b'/' | b'`')));
    let mut marks = lines.flatten().filter(|byte| !byte.is_ascii_whitespace()).skip_while(|&&byte| byte == b'[');
    marks.next() == Some(&b'{') && marks.next() == Some(&b'"')
}

struct Objects {
    name: String,
    lines: Lines,
    line: u64,
}

impl Objects {
    fn new(source: Source) -> Self {
        Self { name: source.name.clone(), lines: Lines::new(source), line: 0 }
    }

    fn next(&mut self) -> Result<Option<Fields>> {
        while let Some(line) = self.lines.next().transpose()? {
            self.line += 1;
            if line.trim_start().starts_with('[') {
                return Err(self.error("this is a JSON array; put one object on each line, as `jq -c '.[]'` does"));
            } else if !line.trim().is_empty() && !line.starts_with("```") {
                return fields(&mut line.into_bytes()).map(Some).map_err(|cause| {
                    self.error(format!(
                        "the JSON breaks at column {}; put one whole object on each line, with no comment or NaN",
                        cause.column()
                    ))
                });
            }
        }
        Ok(None)
    }

    fn error(&self, cause: impl Display) -> Error {
        Error::Invalid(format!("{}, line {}: {cause}", self.name, self.line))
    }
}

fn fields(line: &mut [u8]) -> serde_json::Result<Fields> {
    replace_lone_surrogates(line);
    let mut fields = Vec::new();
    for (name, value) in serde_json::from_slice::<Object>(line)? {
        if value.get().starts_with('{') {
            for (inner, value) in serde_json::from_str::<Object>(value.get())? {
                fields.push((format!("{name}.{inner}"), cell(value)?));
            }
        } else {
            fields.push((name, cell(value)?));
        }
    }
    Ok(fields)
}

/// The cells for the items of a JSON array. `None` for any other text.
pub fn items(text: &str) -> Option<Vec<String>> {
    let mut json = text.starts_with('[').then(|| text.as_bytes().to_vec())?;
    replace_lone_surrogates(&mut json);
    serde_json::from_slice::<Vec<&RawValue>>(&json).ok()?.into_iter().map(|item| cell(item).ok()).collect()
}

/// A string's text, nothing for `null`, and any other value as it is written.
fn cell(value: &RawValue) -> serde_json::Result<String> {
    match value.get() {
        "null" => Ok(String::new()),
        json if json.starts_with('"') => serde_json::from_str(json),
        json => Ok(json.to_owned()),
    }
}
