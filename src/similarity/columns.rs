//! The names that tables of pairs give their columns, ours first and then SGDD-TST's and other common ones.

use crate::table::Names;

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
        |name: &str| crate::table::same_name(name.trim_end_matches(|last: char| last.is_ascii_digit()), stem);
    (0..header.len()).filter(|&column| is_numbered(&header[column])).collect()
}
