//! `evenkeel similarity`.

use std::io;
use std::path::{Path, PathBuf};

use evenkeel_common::table::{Row, Table};
use evenkeel_common::{Error, Result, progress, table};
use evenkeel_language::LanguageChoice;
use evenkeel_similarity::bertscore::Idf;
use evenkeel_similarity::entities::Entity;
use evenkeel_similarity::{Metric, Options, Pair, PairReport, Scored, Summary, columns};
use itertools::Itertools;

use super::io::Output;
use crate::config::{Config, choice};

const ROWS_AT_ONCE: usize = 512;
const BYTES_AT_ONCE: usize = 1 << 20;

#[derive(clap::Args)]
pub struct Args {
    /// A CSV, TSV or JSON Lines table with the columns source and rewrite, and optionally reference1, reference2..; - for standard input
    file: PathBuf,
    /// The metrics, parted by commas [default: preservation, with --entities and --verdict]
    #[arg(long, alias = "metric", value_delimiter = ',', value_parser = choice::<Metric>())]
    metrics: Vec<Metric>,
    /// Compare entities, and merge them into each score
    #[arg(long)]
    entities: bool,
    /// Say whether each rewrite keeps its source's meaning, and if not, why
    #[arg(long)]
    verdict: bool,
    #[arg(long, default_value = "auto")]
    language: LanguageChoice,
    /// Weigh BERTScore's tokens by how rare they are in the table's sources, or references
    #[arg(long)]
    idf: bool,
    /// Write JSON Lines, with each entity's kind and place
    #[arg(long)]
    json: bool,
}

pub fn run(args: Args, config: &Config) -> Result<()> {
    let (similarity, job) = (config.similarity()?, config.models()?.job());
    let [entities, verdict] = [args.entities, args.verdict].map(|asked| asked || args.metrics.is_empty());
    let metrics = if args.metrics.is_empty() { vec![Metric::Preservation] } else { args.metrics };
    let metrics = metrics.into_iter().sorted().dedup().collect_vec();
    if args.idf && !(metrics.contains(&Metric::Bertscore) && args.file.is_file()) {
        return Err(Error::Invalid(
            "--idf needs --metrics bertscore, and a file, since it reads the table twice".into(),
        ));
    }
    let mut options = Options { language: args.language, metrics, entities, verdict, idf: args.idf.then(Idf::default) };

    // A first pass over a file finds a faulty row before any model has run, and gives the progress bar its length.
    let mut total = None;
    if args.file.is_file() {
        let mut table = Pairs::open(&args.file)?;
        while let Some((_, pairs)) = table.next_chunk()? {
            *total.get_or_insert(0) += pairs.len() as u64;
            options.idf.iter_mut().try_for_each(|idf| idf.add(&job, &pairs, args.language))?;
        }
    }

    let mut table = Pairs::open(&args.file)?;
    let (header, added) = (table.table.header().to_vec(), added_columns(&options));
    // Scoring a table that was scored before replaces its old scores.
    let kept = (0..header.len()).filter(|&column| !added.contains(&header[column])).collect_vec();
    let (mut lines, mut writer) = (Output::stdout(), table::Writer::new(io::stdout(), table.table.separator()));
    let mut new_header = (!args.json).then(|| kept.iter().map(|&column| &header[column]).chain(&added));
    let (bar, mut summary) = (progress::rows("pairs", total), Summary::default());
    while let Some((rows, pairs)) = table.next_chunk()? {
        let scored = similarity.score(&job, &pairs, &options, &mut summary)?;
        new_header.take().map_or(Ok(()), |names| writer.row(names))?;
        for (row, pair, scored) in itertools::izip!(&rows, &pairs, scored) {
            if args.json {
                let columns = header.iter().map(String::as_str).zip(row.cells()).collect();
                lines.json(&JsonRow { columns, report: PairReport::new(pair, scored) })?;
            } else {
                let cells = added_cells(pair, &scored);
                writer.row(kept.iter().map(|&column| row.raw(column)).chain(cells.iter().map(String::as_str)))?;
            }
        }
        lines.flush()?;
        writer.flush()?;
        bar.inc(rows.len() as u64);
    }
    new_header.map_or(Ok(()), |names| writer.row(names))?;
    writer.flush()?;
    bar.finish_and_clear();
    for ((metric, score), method) in summary.corpus().into_iter().zip(summary.methods().values()) {
        eprintln!("{metric} {score:.4} ({method})");
    }
    Ok(())
}

#[derive(serde::Serialize)]
struct JsonRow<'a> {
    columns: indexmap::IndexMap<&'a str, &'a str>,
    #[serde(flatten)]
    report: PairReport,
}

struct Pairs {
    table: Table,
    source: usize,
    rewrite: usize,
    references: Vec<usize>,
}

impl Pairs {
    fn open(path: &Path) -> Result<Self> {
        let table = Table::open(path, &[columns::SOURCE, columns::REWRITE])?;
        let (source, rewrite) = (table.column(columns::SOURCE)?, table.column(columns::REWRITE)?);
        let references = columns::references(table.header());
        Ok(Self { table, source, rewrite, references })
    }

    fn next_chunk(&mut self) -> Result<Option<(Vec<Row>, Vec<Pair>)>> {
        let (mut rows, mut bytes) = (Vec::new(), 0);
        while rows.len() < ROWS_AT_ONCE
            && bytes < BYTES_AT_ONCE
            && let Some(row) = self.table.next().transpose()?
        {
            bytes += row.cells().map(str::len).sum::<usize>();
            rows.push(row);
        }
        let pairs = rows.iter().map(|row| Pair::of_row(row, self.source, self.rewrite, &self.references)).collect();
        Ok((!rows.is_empty()).then_some((rows, pairs)))
    }
}

fn added_columns(options: &Options) -> Vec<String> {
    let mut names = options.metrics.iter().map(Metric::to_string).collect_vec();
    if options.metrics.contains(&Metric::Bertscore) {
        names.extend(["bertscore_precision", "bertscore_recall"].map(String::from));
    }
    if options.entities {
        names.extend(options.metrics.iter().map(|metric| format!("{metric}{}", columns::MERGED)));
        names.extend([columns::OVERLAP[0], columns::SHARE[0], "lost", "added"].map(String::from));
    }
    if options.verdict {
        names.extend(columns::VERDICT.map(String::from));
    }
    names
}

fn added_cells(pair: &Pair, scored: &Scored) -> Vec<String> {
    let mut numbers = scored.scores.values().copied().collect_vec();
    numbers.extend(scored.bertscore.iter().flat_map(|score| [score.precision, score.recall]));
    numbers.extend(scored.merged().unwrap_or_default().values());
    numbers.extend(scored.entities.iter().flat_map(|found| [found.overlap, found.share]));
    // With four decimals or more, no reader takes the point for a mark of thousands.
    let number = |value: &f64| format!("{value:.9}");
    let list = |text: &str, entities: Vec<&Entity>| {
        entities.iter().unique_by(|it| &it.normalized).map(|it| &text[it.range.clone()]).join(" | ")
    };
    let lists =
        scored.entities.iter().flat_map(|found| [list(&pair.source, found.lost()), list(&pair.rewrite, found.added())]);
    let verdict = scored.verdict.iter().flat_map(|verdict| {
        let reasons = verdict.reasons.iter().map(|reason| reason.describe(&pair.source, &pair.rewrite)).join(" | ");
        [verdict.kept.to_string(), number(&verdict.confidence), reasons]
    });
    numbers.iter().map(number).chain(lists).chain(verdict).collect()
}
