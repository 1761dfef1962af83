//! Tables as pairs with a target from 0 to 1.

use std::path::Path;

use evenkeel_common::table::{Row, Table};
use evenkeel_common::{Error, Result};
use evenkeel_engine::train::Example;
use itertools::Itertools;
use rand::RngExt;
use rand::rngs::StdRng;
use rand::seq::{IndexedRandom, SliceRandom};
use xxhash_rust::xxh3::xxh3_64;

use super::losses;
use crate::columns;
use crate::columns::{HUMAN, REWRITE, SOURCE};
use crate::train::missing_words;

/// The target of a person's rewrite. A few of them do lose something.
const KEPT: f32 = 0.95;
/// The share of well-kept judged pairs that get a negated twin. People's tables hold almost no reversals.
const NEGATED_SHARE: f64 = 0.04;
const UNRELATED_SHARE: f64 = 0.04;

pub fn example(source: &str, rewrite: &str, target: f32) -> Example {
    let group = xxh3_64(source.as_bytes());
    Example {
        text: source.into(),
        pair: Some(rewrite.into()),
        targets: vec![Some(target)],
        group,
        ..Example::default()
    }
}

pub struct Judged {
    pub name: String,
    pub examples: Vec<Example>,
}

impl Judged {
    /// Unless the scores lie within 0 to 1, the lowest becomes 0 and the highest 1.
    pub fn read(path: &Path) -> Result<Self> {
        let table = Table::open(path, &[SOURCE, REWRITE, HUMAN])?;
        let (source, rewrite, human) = (table.column(SOURCE)?, table.column(REWRITE)?, table.column(HUMAN)?);
        let name = match table.optional(&["INPUT:text_first"]) {
            Some(_) => "SGDD-TST".into(),
            None => path.file_name().unwrap_or_default().to_string_lossy().into(),
        };
        let split = table.optional(&["split"]);
        let rows: Vec<Row> = table
            .filter_ok(|row| split.is_none_or(|split| row.text(split).eq_ignore_ascii_case("train")))
            .try_collect()?;
        let scores: Vec<f64> = rows.iter().map(|row| row.number(human)).try_collect()?;
        let (lowest, highest) =
            scores.iter().minmax().into_option().filter(|(lowest, highest)| lowest < highest).ok_or_else(|| {
                Error::Invalid(format!("{} has no training rows with different human scores; add some", path.display()))
            })?;
        let (lowest, highest) = if *lowest >= 0.0 && *highest <= 1.0 { (0.0, 1.0) } else { (*lowest, *highest) };
        let scaled = scores.iter().map(|score| ((score - lowest) / (highest - lowest)) as f32);
        Ok(Self {
            name,
            examples: rows
                .iter()
                .zip(scaled)
                .map(|(row, score)| example(row.text(source), row.text(rewrite), score))
                .collect(),
        })
    }
}

/// Tags each word of a source whose stem its rewrite lacks, and gives the tags' names. Only training uses them.
pub fn tag_missing_words(examples: &mut [Example]) -> Vec<String> {
    for example in examples {
        example.spans = Some(missing_words(&example.text, example.pair.as_deref().unwrap_or_default()));
    }
    ["O", "missing"].map(String::from).into()
}

pub fn negated(judged: &[Example], random: &mut StdRng) -> Vec<Example> {
    let well_kept = judged.iter().filter(|it| it.targets[0] >= Some(0.8));
    let twins = well_kept.filter_map(|it| {
        let (rewrite, kept) =
            random.random_bool(NEGATED_SHARE).then(|| losses::negate(it.pair.as_deref()?, random))??;
        Some(example(&it.text, &rewrite, kept))
    });
    twins.collect()
}

/// For each row a person's rewrite and the same with something lost.
pub fn parallel(path: &Path, most_rows: Option<usize>, random: &mut StdRng) -> Result<Vec<Example>> {
    let table = Table::open(path, &[SOURCE, REWRITE])?;
    let source = table.column(SOURCE)?;
    let rewrites =
        columns::numbered(table.header(), "neutral").into_iter().chain([table.column(REWRITE)?]).unique().collect_vec();
    let rows: Vec<Row> = table.try_collect()?;
    let rows = rows.iter().map(|row| {
        (row.text(source), rewrites.iter().map(|&at| row.text(at)).filter(|it| !it.is_empty()).collect_vec())
    });
    let mut rows = rows.filter(|(_, rewrites)| !rewrites.is_empty()).collect_vec();
    rows.shuffle(random);

    let mut examples = Vec::new();
    for (index, (source, rewrites)) in rows.iter().enumerate().take(most_rows.unwrap_or(usize::MAX)) {
        let rewrite = rewrites.choose(random).expect("rows with no rewrite are left out");
        examples.push(example(source, rewrite, KEPT));
        examples
            .extend(losses::any(source, rewrite, random).map(|(damaged, kept)| example(source, &damaged, KEPT * kept)));
        if index > 0 && random.random_bool(UNRELATED_SHARE) {
            examples.push(example(source, rows[index - 1].1[0], 0.0));
        }
    }
    Ok(examples)
}
