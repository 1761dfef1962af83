//! `evenkeel similarity`.

use std::collections::HashSet;
use std::io;
use std::path::PathBuf;

use evenkeel_common::{Error, Result, progress, table};
use evenkeel_language::LanguageChoice;
use evenkeel_similarity::bertscore::Idf;
use evenkeel_similarity::entities::Entity;
use evenkeel_similarity::systems::{self, Systems};
use evenkeel_similarity::{Metric, Options, Pair, PairReport, PairTable, Scored, Summary, columns};
use itertools::Itertools;

use super::io::Output;
use crate::config::{Config, choice};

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
    /// Compare the systems that this column names: print their means and paired tests, and not the rows
    #[arg(long, value_name = "COLUMN")]
    by: Option<String>,
    /// The columns of rewrites, parted by commas. Several are compared as systems [default: rewrite, or else rewrite1, rewrite_b..]
    #[arg(long, alias = "rewrite", value_name = "COLUMNS", value_delimiter = ',')]
    rewrites: Vec<String>,
    /// Write JSON Lines, with each entity's kind and place, or the comparison of systems as JSON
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
    let open = || PairTable::open(&args.file, &args.rewrites, args.by.as_deref());
    let mut total = None;
    if args.file.is_file() {
        let (mut table, mut names) = (open()?, HashSet::new());
        while let Some((rows, pairs)) = table.next_chunk()? {
            *total.get_or_insert(0) += pairs.len() as u64;
            names.extend(table.systems(&rows).map(str::to_owned));
            systems::check_count(names.len())?;
            options.idf.iter_mut().try_for_each(|idf| idf.add(&job, &pairs, args.language))?;
        }
    }

    let mut table = open()?;
    let (bar, mut summary) = (progress::rows("pairs", total), Summary::default());
    if table.has_systems() {
        let mut systems = Systems::default();
        while let Some((rows, pairs)) = table.next_chunk()? {
            let scored = similarity.score(&job, &pairs, &options, &mut summary)?;
            itertools::izip!(table.systems(&rows), &pairs, &scored)
                .try_for_each(|(system, pair, scored)| systems.add(system, &pair.source, scored))?;
            bar.inc(pairs.len() as u64);
        }
        bar.finish_and_clear();
        summary.methods().iter().for_each(|(metric, method)| eprintln!("{metric}: {method}"));
        return super::systems::print(&systems.report(), args.json);
    }

    let (header, added) = (table.table.header().to_vec(), added_columns(&options));
    // Scoring a table that was scored before replaces its old scores.
    let kept = (0..header.len()).filter(|&column| !added.contains(&header[column])).collect_vec();
    let (mut lines, mut writer) = (Output::stdout(), table::Writer::new(io::stdout(), table.table.separator()));
    let mut new_header = (!args.json).then(|| kept.iter().map(|&column| &header[column]).chain(&added));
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
