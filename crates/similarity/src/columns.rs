//! The names that tables of pairs give their columns, ours first and then SGDD-TST's and other common ones.

use evenkeel_common::table::{Names, Row};

use super::Pair;

pub const SOURCE: Names = &["source", "INPUT:text_first", "text1", "sentence1", "original", "input", "toxic"];
pub const REWRITE: Names = &["rewrite", "INPUT:text_second", "text2", "sentence2", "output", "prediction", "neutral1"];
pub const HUMAN: Names = &["human", "average", "human_score", "rating", "label", "score"];
pub const OVERLAP: Names = &["overlap", "scipy_ner"];
pub const SHARE: Names = &["share", "scipy_proprotion"];
/// Ends the name of the column that `evenkeel similarity` writes a merged score in.
pub const MERGED: &str = "_merged";

/// The columns named `stem`, with or without a number: `reference`, `reference2`, `Reference 3`.
pub fn numbered(header: &[String], stem: &str) -> Vec<usize> {
    let is_numbered =
        |name: &str| evenkeel_common::table::same_name(name.trim_end_matches(|last: char| last.is_ascii_digit()), stem);
    (0..header.len()).filter(|&column| is_numbered(&header[column])).collect()
}

pub fn references(header: &[String]) -> Vec<usize> {
    ["reference", "references"].map(|stem| numbered(header, stem)).concat()
}

impl Pair {
    /// A blank cell is no reference.
    pub fn of_row(row: &Row, source: usize, rewrite: usize, references: &[usize]) -> Self {
        let text = |column: usize| row.raw(column).to_owned();
        let references = references.iter().copied().filter(|&column| !row.text(column).is_empty()).map(text).collect();
        Self { source: text(source), rewrite: text(rewrite), references }
    }
}
