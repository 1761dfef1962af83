//! Tables of pairs with a column for each head that they know.

use std::fs::File;
use std::path::Path;

use evenkeel_common::table::{self, Table};
use evenkeel_common::{Error, Result};
use evenkeel_engine::train::Input;
use itertools::Itertools;
use rand::rngs::StdRng;
use rand::seq::SliceRandom;
use strum::VariantArray;
use xxhash_rust::xxh3::xxh3_64;

use crate::columns::{REWRITE, SOURCE};
use crate::meaning::{Head, Logits};

#[derive(Clone)]
pub struct Labelled {
    pub source: String,
    pub rewrite: String,
    /// From 0 to 1, for the heads that are known.
    pub targets: Logits,
    /// Shared by the rows of one source, or of one value in the `group` column.
    pub group: u64,
}

impl Labelled {
    pub fn texts(&self) -> (&str, &str) {
        (&self.source, &self.rewrite)
    }
}

pub fn read(path: &Path) -> Result<Vec<Labelled>> {
    let table = Table::open(path, &[SOURCE, REWRITE])?;
    let (source, rewrite) = (table.column(SOURCE)?, table.column(REWRITE)?);
    let group = table.optional(&["group"]).unwrap_or(source);
    let heads = Head::VARIANTS.iter().filter_map(|&head| Some((head, table.optional(&[head.into()])?))).collect_vec();
    let read = |row: table::Row| {
        let known = heads.iter().filter(|(_, column)| !row.text(*column).is_empty());
        let targets = known.map(|&(head, column)| match row.number(column) {
            Ok(target) if (0.0..=1.0).contains(&target) => Ok((head, target as f32)),
            _ => Err(row.error_in(column, "give a number from 0 to 1, or leave the cell empty")),
        });
        let group = if row.text(group).is_empty() { row.text(source) } else { row.text(group) };
        Ok(Labelled {
            source: row.text(source).into(),
            rewrite: row.text(rewrite).into(),
            targets: targets.collect::<Result<_>>()?,
            group: xxh3_64(group.as_bytes()),
        })
    };
    let labelled = table.map(|row| read(row?)).filter_ok(|row| row.targets.iter().next().is_some());
    let rows: Vec<Labelled> = labelled.collect::<Result<_>>()?;
    if rows.is_empty() {
        let names = Head::VARIANTS.iter().join(", ");
        return Err(Error::Invalid(format!("{} has no labelled row; fill in a column of {names}", path.display())));
    }
    Ok(rows)
}

/// `FILE:ROWS` takes whole groups at random, or repeats a smaller table.
pub fn draw(input: &Input, random: &mut StdRng) -> Result<Vec<Labelled>> {
    let mut rows = read(&input.path)?;
    rows.sort_by_key(|row| row.group);
    let mut groups = rows.chunk_by(|a, b| a.group == b.group).collect_vec();
    groups.shuffle(random);
    Ok(groups.into_iter().flatten().cycle().take(input.rows.unwrap_or(rows.len())).cloned().collect())
}

pub fn write(path: &Path, rows: &[Labelled]) -> Result<()> {
    let mut writer = table::Writer::new(File::create(path).map_err(Error::file(path))?, b'\t');
    writer.row(["source", "rewrite"].into_iter().chain(Head::VARIANTS.iter().map(<&str>::from)))?;
    for row in rows {
        let targets = Head::VARIANTS.iter().map(|&head| row.targets.get(head).iter().join("")).collect_vec();
        writer.row([&row.source, &row.rewrite].into_iter().chain(&targets).map(String::as_str))?;
    }
    writer.flush()
}
