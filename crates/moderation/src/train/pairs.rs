//! Tables of toxic texts and their neutral rewrites.

use std::path::Path;

use evenkeel_common::table::{Names, Row, Table};
use evenkeel_common::{Error, Result};
use itertools::Itertools;

/// A table with this column holds single texts, not pairs.
pub const TEXT: Names = &["text", "sentence", "comment", "comment_text", "message"];
pub const TOXIC_SIDE: Names = &["toxic", "toxic_comment", "toxic_sentence"];

/// A toxic text and its neutral rewrites, if it has any.
#[derive(Clone, Debug)]
pub struct Pair {
    pub toxic: String,
    pub neutral: Vec<String>,
}

/// A table with a `toxic` column and one or more whose names start with `neutral`.
pub fn read(path: &Path) -> Result<Vec<Pair>> {
    of_table(Table::open(path, &[TOXIC_SIDE])?, path)
}

/// Without the rows that nobody rewrote.
pub fn read_rewritten(path: &Path) -> Result<Vec<Pair>> {
    Ok(read(path)?.into_iter().filter(|pair| !pair.neutral.is_empty()).collect())
}

/// Whether the file is a list of texts, one a line, and no table.
pub fn is_list(path: &Path) -> bool {
    path.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("txt"))
}

pub fn of_table(table: Table, path: &Path) -> Result<Vec<Pair>> {
    let toxic = table.column(TOXIC_SIDE)?;
    let neutral = table.header().iter().positions(|name| name.to_lowercase().starts_with("neutral")).collect_vec();
    if neutral.is_empty() {
        let remedy = "give each toxic text's rewrites in neutral1, neutral2 and so on";
        return Err(Error::Invalid(format!(
            "{} has no column whose name starts with neutral; {remedy}",
            path.display()
        )));
    }
    let pair = |row: Row| {
        let rewrites = neutral.iter().map(|&column| row.text(column)).filter(|text| !text.is_empty());
        let pair = Pair { toxic: row.text(toxic).to_owned(), neutral: rewrites.map(str::to_owned).collect() };
        if pair.toxic.is_empty() {
            return Err(row.error_in(toxic, "the text is empty; fill it in or remove the row"));
        }
        Ok(pair)
    };
    table.map(|row| pair(row?)).collect()
}
