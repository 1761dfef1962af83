//! Telling a quoted cell of TSV from stray quotes.
//!
//! Spreadsheets and pandas quote TSV as they do CSV, while most other programs quote nothing. In those files a text
//! that opens with a quote and a later one that ends with it look like one cell, which holds all the rows between.

use itertools::Itertools;
use memchr::{memchr, memchr_iter};

pub enum Reading {
    Quoted,
    /// Each line is a row, and its quotes are text.
    Plain,
    Unclear,
}

/// What is known of a TSV file's quoting.
pub struct Quoting {
    width: usize,
    named_tsv: bool,
    /// A quote has stood in an unquoted cell, which no program that quotes would write.
    has_bare_quotes: bool,
}

impl Quoting {
    /// `width` is the header's.
    pub fn new(name: &str, width: usize) -> Self {
        Self { width, named_tsv: name.to_ascii_lowercase().ends_with(".tsv"), has_bare_quotes: false }
    }

    /// Read with quoting, `record` has so many `cells`, and `quoted` of them are in quotes.
    pub fn judge(&mut self, record: &[u8], cells: usize, quoted: usize) -> Reading {
        if self.width == 1 {
            return self.judge_one_column(record, quoted);
        }
        if quoted == 0 || (cells, quoted) == (self.width, self.width) {
            return Reading::Quoted;
        }
        let hides_tabs = tabs(record) >= cells;
        if (hides_tabs || cells > self.width) && self.are_rows(record) {
            return Reading::Plain;
        }
        if !hides_tabs {
            return Reading::Quoted;
        }
        // Rows that lack their last cells leave only hints.
        let lines = lines(record).collect_vec();
        let [_, inner @ .., _] = lines.as_slice() else { return Reading::Quoted };
        let like_rows = inner.iter().filter(|line| tabs(line.trim_ascii_start()) > 0).count();
        if cells != self.width || 2 * like_rows > inner.len() { Reading::Unclear } else { Reading::Quoted }
    }

    /// Whether each line has the header's number of cells.
    pub fn are_rows(&self, record: &[u8]) -> bool {
        self.width > 1 && lines(record).all(|line| tabs(line) + 1 == self.width)
    }

    /// With no separator to count, the file may as well be CSV.
    fn judge_one_column(&mut self, record: &[u8], quoted: usize) -> Reading {
        self.has_bare_quotes |= quoted == 0 && memchr(b'"', record).is_some();
        match lines(record).nth(1) {
            Some(_) if self.has_bare_quotes => Reading::Plain,
            Some(_) if self.named_tsv => Reading::Unclear,
            _ => Reading::Quoted,
        }
    }
}

fn lines(record: &[u8]) -> impl Iterator<Item = &[u8]> {
    record.split(|byte| matches!(byte, b'\n' | b'\r')).filter(|line| !line.trim_ascii().is_empty())
}

fn tabs(bytes: &[u8]) -> usize {
    memchr_iter(b'\t', bytes).count()
}
