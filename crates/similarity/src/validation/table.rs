//! Reading judged pairs from SGDD-TST's own files, `evenkeel similarity`'s output, or any table like them.

use std::path::Path;
use std::sync::LazyLock;

use evenkeel_common::table::{Row, Table, same_name};
use evenkeel_common::{Error, Result};
use itertools::Itertools;
use regex::Regex;

use super::Judgements;
use crate::columns::{HUMAN, MERGED, OVERLAP, REWRITE, SHARE, SOURCE, SYSTEM};
use crate::{Pair, columns};

/// SGDD-TST counts the votes for each of the scores 1, 2 and 3.
const VOTE_COUNTS: [&str; 3] = ["vote_different", "vote_some_details_lost", "vote_OK"];
const TOTALS: [&str; 7] = ["", "total", "sum", "mean", "average", "итого", "всего"];
const MAX_VOTES: f64 = 10_000.0;
/// Columns that may hold numbers, but no scores.
const NOT_SCORES: [&str; 11] =
    ["", "id", "index", "row", "Unnamed: 0", "vote_type", "CONFIDENCE:result", "lost", "added", "set", "split"];
/// The columns of a JSON object `scores`, as the route takes it, start so.
const IN_SCORES: &str = "scores.";
/// No scale of whole points goes higher.
const TOP_SCORE: f64 = 100.0;

/// `human` and `by` name the columns of people's scores and of systems, where those have unusual names.
/// The scores are the `wanted` columns, or if none is named, every other column of numbers.
pub fn read_table(path: &Path, human: Option<&str>, by: Option<&str>, wanted: &[String]) -> Result<Judgements> {
    let human = human.as_ref().map_or(HUMAN, std::slice::from_ref);
    let table = Table::open(path, &[SOURCE, REWRITE, human])?;
    let header = table.header().to_vec();
    let (source, rewrite, human) = (table.column(SOURCE)?, table.column(REWRITE)?, table.column(human)?);
    let entities = table.optional(OVERLAP).zip(table.optional(SHARE));
    let system = by.map(|name| table.column(&[name])).transpose()?.or(table.optional(SYSTEM));
    let references = columns::references(&header);
    let votes = ["vote", "votes", "rater", "annotator"].map(|name| columns::numbered(&header, name)).concat();
    let vote_counts: Vec<usize> =
        VOTE_COUNTS.iter().map(|name| table.optional(&[name])).collect::<Option<_>>().unwrap_or_default();
    let column_of = |name: &str| table.optional(&[name, &format!("{IN_SCORES}{name}")]);
    let named = wanted.iter().filter_map(|name| Some((name.clone(), column_of(name)?))).collect_vec();
    let rows: Vec<Row> = table.try_collect()?;
    if rows.is_empty() {
        return Err(Error::Invalid(format!("{} has a header and no rows; add the judged pairs", path.display())));
    }

    let is_total =
        |row: &&Row| row.text(rewrite).is_empty() && TOTALS.iter().any(|name| same_name(name, row.text(source)));
    if let Some(row) = rows.last().filter(is_total) {
        return Err(row.error("this looks like a row of totals, which would count as a pair; remove it"));
    }

    let mut taken = [vec![source, rewrite, human], references.clone(), votes.clone(), vote_counts.clone()].concat();
    taken.extend(system);
    taken.extend(entities.into_iter().flat_map(<[_; 2]>::from));
    let holds_scores = |&column: &usize| {
        let name = &header[column];
        let mostly_numbers = || {
            let filled = rows.iter().filter(|row| !is_missing(row.text(column)));
            filled.clone().filter(|row| row.number(column).is_ok()).count() * 2 > filled.count()
        };
        !taken.contains(&column)
            && !name.to_lowercase().ends_with(MERGED)
            && !NOT_SCORES.iter().chain(&columns::VERDICT).any(|not| same_name(not, name))
            && mostly_numbers()
    };
    let (ids, found): (Vec<usize>, Vec<usize>) = (0..header.len())
        .filter(|column| wanted.is_empty() && holds_scores(column))
        .partition(|&column| holds_ids(&header[column], rows.iter().filter_map(|row| row.number(column).ok())));
    let found = found.into_iter().map(|at| (header[at].trim_start_matches(IN_SCORES).to_owned(), at));
    let scores = named.into_iter().chain(found);
    let left_out = |column: usize| {
        format!("The column {} looks like ids and is left out; if it has scores, name it in --metrics.", header[column])
    };

    let score = |row: &Row, column| if is_missing(row.text(column)) { Ok(f64::NAN) } else { row.number(column) };
    let numbers = |column: usize| rows.iter().map(|row| score(row, column)).collect::<Result<Vec<f64>>>();
    Ok(Judgements {
        pairs: rows.iter().map(|row| Pair::of_row(row, source, rewrite, &references)).collect(),
        human: rows.iter().map(|row| row.number(human)).try_collect()?,
        votes: rows.iter().map(|row| read_votes(row, &votes, &vote_counts)).try_collect()?,
        scores: scores.map(|(name, column)| Ok((name, numbers(column)?))).collect::<Result<_>>()?,
        entities: entities
            .map(|(overlap, share)| {
                rows.iter().map(|row| Ok((row.number(overlap)?, row.number(share)?))).collect::<Result<_>>()
            })
            .transpose()?,
        systems: system.iter().flat_map(|&at| rows.iter().map(move |row| row.text(at).to_owned())).collect(),
        lines: rows.iter().map(Row::line).collect(),
        notes: ids.into_iter().map(left_out).collect(),
    })
}

/// Whole numbers under a name like `pair_id`, or that never repeat and only rise or leave every scale.
fn holds_ids(name: &str, numbers: impl Iterator<Item = f64>) -> bool {
    static ID: LazyLock<Regex> = LazyLock::new(|| {
        let words = "[a-z]?id|uuid|idx|index|key|no|nr|num|number|row|line|turn|fold|batch|seed|year";
        Regex::new(&format!("(?i:(^|[^a-z])({words})([^a-z]|$))|[a-z]I[Dd]$")).expect("the pattern is valid")
    });
    let numbers = numbers.collect_vec();
    let named_as_scores = ["score", "rating", "rank", "metric"].iter().any(|word| name.to_lowercase().contains(word));
    let counts = numbers.iter().map(|number| number.to_bits()).all_unique()
        && (numbers.is_sorted() || numbers.iter().any(|&number| number > TOP_SCORE));
    numbers.iter().all(|number| number.fract() == 0.0) && (ID.is_match(name) || (counts && !named_as_scores))
}

fn is_missing(cell: &str) -> bool {
    ["", "nan", "na", "n/a", "null"].iter().any(|blank| cell.trim().eq_ignore_ascii_case(blank))
}

fn read_votes(row: &Row, votes: &[usize], vote_counts: &[usize]) -> Result<Vec<f64>> {
    let given = votes.iter().flat_map(|&at| row.list(at).into_iter().map(move |vote| (at, vote)));
    let mut all: Vec<f64> =
        given.filter(|(_, vote)| !is_missing(vote)).map(|(at, vote)| row.number_in(at, &vote)).try_collect()?;
    for (score, &column) in (1..).zip(vote_counts) {
        let count = row.number(column)?;
        if count.fract() != 0.0 || !(0.0..=MAX_VOTES).contains(&count) {
            return Err(
                row.error_in(column, format!("{count} is no count of votes; give a whole number up to {MAX_VOTES}"))
            );
        }
        all.extend(std::iter::repeat_n(f64::from(score), count as usize));
    }
    Ok(all)
}
