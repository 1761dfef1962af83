//! Each module turns users' tables into one of the similarity models.

pub mod entities;
pub mod logistic;
pub mod meaning;
pub mod preservation;

use std::ops::Range;
use std::path::Path;

use evenkeel_common::{Error, Result, text};
use evenkeel_language::stem;
use foldhash::HashSet;

fn save(path: &Path, value: &impl serde::Serialize) -> Result<()> {
    std::fs::write(path, serde_json::to_vec(value).map_err(Error::internal)?).map_err(Error::file(path))
}

/// Each word of a source whose stem its rewrite lacks, with tag 1.
fn missing_words(source: &str, rewrite: &str) -> Vec<(Range<usize>, usize)> {
    let kept: HashSet<String> = text::words(rewrite).map(|word| stem(&rewrite[word])).collect();
    text::words(source).filter(|word| !kept.contains(&stem(&source[word.clone()]))).map(|word| (word, 1)).collect()
}
