//! The names that tables of pairs give their columns, ours first and then SGDD-TST's and other common ones.

use std::sync::LazyLock;

use evenkeel_common::table::{Names, Row};
use itertools::Itertools;
use regex::Regex;

use super::Pair;

pub const SOURCE: Names = &["source", "INPUT:text_first", "text1", "sentence1", "original", "input", "toxic"];
pub const REWRITE: Names = &["rewrite", "INPUT:text_second", "text2", "sentence2", "output", "prediction", "neutral1"];
pub const HUMAN: Names = &["human", "average", "human_score", "rating", "label", "score"];
pub const SYSTEM: Names = &["system", "system_name", "system_id"];
pub const OVERLAP: Names = &["overlap", "scipy_ner"];
pub const SHARE: Names = &["share", "scipy_proprotion"];
/// The columns that `evenkeel similarity` writes a verdict in. None of them is a score.
pub const VERDICT: [&str; 3] = ["verdict_kept", "verdict_confidence", "verdict_reasons"];
/// Ends the name of the column that `evenkeel similarity` writes a merged score in.
pub const MERGED: &str = "_merged";

/// The columns named `stem`, with or without a number: `reference`, `reference2`, `Reference 3`.
pub fn numbered(header: &[String], stem: &str) -> Vec<usize> {
    let is_numbered =
        |name: &str| evenkeel_common::table::same_name(name.trim_end_matches(|last: char| last.is_ascii_digit()), stem);
    (0..header.len()).filter(|&column| is_numbered(&header[column])).collect()
}

/// `reference`, `refs`, `ref_text`, `Ref 2`, `refA` and the like.
pub fn references(header: &[String]) -> Vec<usize> {
    static NAME: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new("^ref(erence)?((text|sentence|translation|rewrite)?s?[0-9]*|[a-d])$").expect("the pattern is valid")
    });
    header
        .iter()
        .positions(|name| NAME.is_match(&name.to_lowercase().replace(|c: char| !c.is_alphanumeric(), "")))
        .collect()
}

/// `rewrite1`, `Rewrite B`, `output_gpt`, `t5 prediction` and the like.
pub fn rewrites(header: &[String]) -> Vec<usize> {
    static NAME: LazyLock<Regex> = LazyLock::new(|| {
        let (word, gap) = ("(rewrite|output|prediction|hypothesis)", r"[\s_.:-]");
        Regex::new(&format!("(?i)^{word}({gap}.+|[0-9]+|[a-r])$|{gap}{word}$")).expect("the pattern is valid")
    });
    let references = references(header);
    header.iter().positions(|name| NAME.is_match(name)).filter(|column| !references.contains(column)).collect()
}

impl Pair {
    /// A cell of `references` holds one, or a JSON array of them.
    pub fn of_row(row: &Row, source: usize, rewrite: usize, references: &[usize]) -> Self {
        let text = |column: usize| row.raw(column).to_owned();
        let references = references.iter().flat_map(|&column| row.list(column)).collect();
        Self { source: text(source), rewrite: text(rewrite), references }
    }
}
