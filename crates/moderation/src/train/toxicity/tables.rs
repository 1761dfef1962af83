//! Reading labelled texts, texts with spans, toxic and neutral pairs, and lists of ordinary texts.

use std::collections::BTreeMap;
use std::ops::Range;
use std::path::Path;

use evenkeel_common::Result;
use evenkeel_common::table::{Lines, Names, Row, Table};
use itertools::Itertools;

use crate::toxicity::classifier::lowercase;
use crate::toxicity::labels::{self, TOXIC};
use crate::train::pairs::{self, Pair, TEXT, TOXIC_SIDE};

const VERDICT: Names = &["toxic", "toxicity", "is_toxic"];
const KINDS: Names = &["label", "labels"];
const SPANS: Names = &["spans"];

/// Where a text's `toxic` comes from. A teacher replaces all but a given one.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Label {
    Given,
    /// From the kind of file, or from having spans.
    #[default]
    Presumed,
    Missing,
}

#[derive(Clone, Debug, Default)]
pub struct Text {
    pub text: String,
    /// From 0 to 1.
    pub toxic: f32,
    pub label: Label,
    /// The kinds of toxicity that are known to be there or not.
    pub kinds: BTreeMap<String, f32>,
    pub spans: Option<Vec<Range<usize>>>,
    /// For the toxic side of a pair.
    pub rewrites: Vec<String>,
    /// Shared by a text and everything made from it.
    pub group: u64,
    /// The number of its table among the auxiliary ones.
    pub source: Option<usize>,
}

impl Text {
    fn new(text: &str, toxic: f32) -> Self {
        let group = xxhash_rust::xxh3::xxh3_64(lowercase(text).as_bytes());
        Self { text: text.to_owned(), toxic, spans: (toxic == 0.0).then(Vec::new), group, ..Self::default() }
    }

    pub fn is_toxic(&self) -> bool {
        self.toxic >= 0.5
    }
}

/// The kind of file is told by its columns; a `.txt` file is a list of ordinary texts.
pub fn read(path: &Path, has_teacher: bool) -> Result<Vec<Text>> {
    if pairs::is_list(path) {
        let lines = Lines::open(path)?.filter_ok(|line| !line.trim().is_empty());
        return lines.map_ok(|line| Text::new(line.trim(), 0.0)).collect();
    }
    let table = Table::open(path, &[&[TEXT, TOXIC_SIDE].concat()])?;
    let Some(text) = table.optional(TEXT) else {
        let pairs = pairs::of_table(table, path)
            .map_err(|cause| cause.prefixed("with no column named text, a table holds pairs"))?;
        return Ok(pairs.into_iter().flat_map(sides).collect());
    };
    let kind_columns = labels::BUILT_IN[1..].iter().filter_map(|&kind| Some((kind, table.optional(&[kind])?)));
    let columns = Columns {
        text,
        verdict: table.optional(VERDICT),
        kinds: table.optional(KINDS),
        kind_columns: kind_columns.collect(),
        spans: table.optional(SPANS),
    };
    if !has_teacher && columns.kinds.or(columns.spans).is_none() {
        table.column(VERDICT)?;
    }
    let read = |row: Row| match columns.read(&row)? {
        text if text.label == Label::Missing && !has_teacher => {
            Err(row.error("the row has no label; give it one, or give --teacher"))
        }
        text => Ok(text),
    };
    let mut texts: Vec<Text> = table.map(|row| read(row?)).try_collect()?;
    // A row that names its kinds lacks the others that this table names.
    let kinds = texts.iter().flat_map(|text| text.kinds.keys()).unique().cloned().collect_vec();
    for text in texts.iter_mut().filter(|text| columns.kinds.is_some() && !text.kinds.is_empty()) {
        kinds.iter().for_each(|kind| _ = text.kinds.entry(kind.clone()).or_default());
    }
    Ok(texts)
}

fn sides(pair: Pair) -> impl Iterator<Item = Text> {
    let toxic = Text::new(&pair.toxic, 1.0);
    let neutral = pair.neutral.first().map(|neutral| Text { group: toxic.group, ..Text::new(neutral, 0.0) });
    [Text { rewrites: pair.neutral, ..toxic }].into_iter().chain(neutral)
}

struct Columns {
    text: usize,
    verdict: Option<usize>,
    kinds: Option<usize>,
    kind_columns: Vec<(&'static str, usize)>,
    spans: Option<usize>,
}

impl Columns {
    fn read(&self, row: &Row) -> Result<Text> {
        if row.text(self.text).is_empty() {
            return Err(row.error_in(self.text, "the text is empty; fill it in or remove the row"));
        }
        let mut verdict = self.verdict.map(|column| probability(row, column)).transpose()?;
        let mut kinds = BTreeMap::new();
        match self.kinds.map(|column| (column, row.text(column))) {
            Some((_, "")) => {}
            Some((column, cell)) if verdict.is_none() && is_probability(cell) => {
                verdict = Some(probability(row, column)?)
            }
            Some((_, cell)) if !is_probability(cell) => {
                let names = cell
                    .split([',', ';', '|'])
                    .map(str::trim)
                    .filter(|name| !name.is_empty() && !labels::is_clean(name));
                kinds.extend(names.map(|name| (kind_name(name), 1.0)));
                verdict = verdict.or(Some(f32::from(kinds.keys().any(|kind| labels::is_abuse(kind)))));
                kinds.remove(TOXIC);
            }
            _ => {}
        }
        for &(kind, column) in self.kind_columns.iter().filter(|(_, column)| !row.text(*column).is_empty()) {
            kinds.insert(kind.to_owned(), probability(row, column)?);
        }
        let spans = self.spans.filter(|&column| !row.text(column).is_empty());
        let spans = spans.map(|column| spans_in_bytes(row, column, row.raw(self.text))).transpose()?;
        let presumed = f32::from(spans.as_ref().is_some_and(|spans| !spans.is_empty()));
        let text = Text::new(row.raw(self.text), verdict.unwrap_or(presumed));
        let label = match (verdict, &spans) {
            (Some(_), _) => Label::Given,
            (None, Some(_)) => Label::Presumed,
            (None, None) => Label::Missing,
        };
        Ok(Text { label, kinds, spans: spans.or(text.spans.clone()), ..text })
    }
}

fn yes_or_no(cell: &str) -> Option<f32> {
    let among = |words: [&str; 3]| words.iter().any(|word| cell.eq_ignore_ascii_case(word));
    among(["true", "yes", "y"]).then_some(1.0).or(among(["false", "no", "n"]).then_some(0.0))
}

fn is_probability(cell: &str) -> bool {
    yes_or_no(cell).is_some() || cell.starts_with(|first: char| first.is_ascii_digit() || first == '-')
}

pub fn probability(row: &Row, column: usize) -> Result<f32> {
    match yes_or_no(row.text(column)).or_else(|| Some(row.number(column).ok()? as f32)) {
        Some(value) if (0.0..=1.0).contains(&value) => Ok(value),
        _ => Err(row.error_in(column, "give 1 or 0, true or false, or a probability between them")),
    }
}

fn kind_name(name: &str) -> String {
    labels::standard_name(name).map_or_else(|| name.to_lowercase().replace([' ', '-'], "_"), str::to_owned)
}

fn spans_in_bytes(row: &Row, column: usize, text: &str) -> Result<Vec<Range<usize>>> {
    let expected = "give a list of starts and ends in code points within the text, such as [[0,5],[9,14]]";
    let spans: Vec<(usize, usize)> =
        serde_json::from_str(row.text(column)).map_err(|_| row.error_in(column, expected))?;
    let bytes = text.char_indices().map(|(byte, _)| byte).chain([text.len()]).collect_vec();
    let in_bytes = |(start, end): (usize, usize)| (start <= end).then_some(*bytes.get(start)?..*bytes.get(end)?);
    spans.into_iter().map(|span| in_bytes(span).ok_or_else(|| row.error_in(column, expected))).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn read_table(content: &str) -> Result<Vec<Text>> {
        let file = tempfile::NamedTempFile::with_suffix(".csv").unwrap();
        std::fs::write(&file, content).unwrap();
        read(file.path(), false)
    }

    #[test]
    fn labels_come_as_numbers_words_or_kinds() {
        let toxic = |content| read_table(content).unwrap().iter().map(|text| text.toxic).collect_vec();
        assert_eq!(toxic("Text;Toxic\na;0,25\nb;TRUE\n"), [0.25, 1.0]);
        assert_eq!(toxic("text,label\na,0\nb,1\n"), [0.0, 1.0]);
        let texts = read_table("text,label\na,NORMAL\nb,OBSCENITY\nc,insult|threat\n").unwrap();
        assert_eq!(texts.iter().map(|text| text.toxic).collect_vec(), [0.0, 1.0, 1.0]);
        assert_eq!(texts[1].kinds.values().collect_vec(), [&0.0, &1.0, &0.0]);
    }

    #[test]
    fn spans_count_code_points() {
        let texts = read_table("text\tspans\n🚀 ты дурак\t[[5,10]]\n").unwrap();
        assert_eq!(&texts[0].text[texts[0].spans.clone().unwrap().remove(0)], "дурак");
    }

    #[test]
    fn a_broken_row_is_named() {
        for (content, place) in [
            ("text,toxic\na,1\nb,2\n", "line 3, column toxic"),
            ("text,toxic\na,\n", "line 2, column toxic"),
            ("text\tspans\nshort\t[[0,9]]\n", "line 2, column spans"),
            ("toxic,neutral\n,hello\n", "line 2"),
            ("text,score\na,1\n", "no column named toxic"),
        ] {
            let message = read_table(content).unwrap_err().to_string();
            assert!(message.contains(place), "{message}");
        }
    }
}
