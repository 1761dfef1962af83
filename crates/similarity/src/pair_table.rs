//! A table of pairs, read a chunk at a time. It may hold several systems' rewrites, in rows or in columns.

use std::path::Path;

use evenkeel_common::table::{Row, Table};
use evenkeel_common::{Error, Result};
use itertools::Itertools;

use super::{Pair, columns};

const PAIRS_AT_ONCE: usize = 512;
const BYTES_AT_ONCE: usize = 1 << 20;

pub struct PairTable {
    pub table: Table,
    source: usize,
    rewrites: Vec<usize>,
    references: Vec<usize>,
    by: Option<usize>,
}

impl PairTable {
    /// `rewrites` names the columns of rewrites, if they are not the usual ones, and `by` a column of systems.
    pub fn open(path: &Path, rewrites: &[String], by: Option<&str>) -> Result<Self> {
        let table = Table::open(path, &[columns::SOURCE])?;
        let mut rewrites: Vec<usize> = rewrites.iter().map(|name| table.column(&[name])).try_collect()?;
        if rewrites.is_empty() {
            let several = columns::rewrites(table.header());
            let is_plain = table.optional(columns::REWRITE).is_some() || several.len() < 2;
            rewrites = if is_plain { vec![table.column(columns::REWRITE)?] } else { several };
        }
        let rewrites = rewrites.into_iter().unique().collect_vec();
        let (source, by) = (table.column(columns::SOURCE)?, by.map(|name| table.column(&[name])).transpose()?);
        if by.is_some() && rewrites.len() > 1 {
            return Err(Error::Invalid(
                "--by needs one column of rewrites; name it in --rewrites, or leave --by out".into(),
            ));
        }
        let mut references = columns::references(table.header());
        references.retain(|column| !rewrites.contains(column));
        Ok(Self { table, source, rewrites, references, by })
    }

    pub fn has_systems(&self) -> bool {
        self.by.is_some() || self.rewrites.len() > 1
    }

    /// Each row gives a pair for each column of rewrites.
    pub fn next_chunk(&mut self) -> Result<Option<(Vec<Row>, Vec<Pair>)>> {
        let (mut rows, mut pairs, mut bytes) = (Vec::new(), Vec::new(), 0);
        while pairs.len() < PAIRS_AT_ONCE
            && bytes < BYTES_AT_ONCE
            && let Some(row) = self.table.next().transpose()?
        {
            if let Some(by) = self.by.filter(|&by| row.text(by).is_empty()) {
                return Err(row.error_in(by, "the cell is empty; name the system"));
            }
            bytes += row.cells().map(str::len).sum::<usize>();
            pairs.extend(
                self.rewrites.iter().map(|&rewrite| Pair::of_row(&row, self.source, rewrite, &self.references)),
            );
            rows.push(row);
        }
        Ok((!rows.is_empty()).then_some((rows, pairs)))
    }

    /// The system of each pair of a chunk.
    pub fn systems<'a>(&'a self, rows: &'a [Row]) -> impl Iterator<Item = &'a str> {
        let name =
            |(row, &rewrite): (&'a Row, &usize)| self.by.map_or(&*self.table.header()[rewrite], |by| row.text(by));
        rows.iter().cartesian_product(&self.rewrites).map(name)
    }
}
