//! `evenkeel toxicity`.

use std::path::{Path, PathBuf};

use evenkeel_common::Result;
use evenkeel_common::table::{Row, Table, Writer};
use evenkeel_moderation::toxicity::Report;
use itertools::Itertools;

use super::choices::ChoiceArgs;
use super::io::{self, Output};
use crate::config::Config;

const CHUNK: usize = 512;

#[derive(clap::Args)]
pub struct Args {
    /// One text a line, or a table with --column [default: standard input]
    file: Option<PathBuf>,
    /// Read a CSV, TSV or JSON Lines table, score this column, and print the table with the scores added
    #[arg(long, value_name = "NAME", conflicts_with = "json")]
    column: Option<String>,
    /// Print each result as a line of JSON, with its labels
    #[arg(long)]
    json: bool,
    /// Also find the toxic words
    #[arg(long)]
    spans: bool,
    #[command(flatten)]
    choices: ChoiceArgs,
}

pub fn run(args: Args, config: &Config) -> Result<()> {
    let toxicity = config.toxicity()?;
    let job = config.models()?.job();
    let criteria = toxicity.criteria(&job, args.choices.into())?;
    let score = |texts: &[&str]| toxicity.report(&job, texts, &criteria, args.spans);
    if let Some(column) = &args.column {
        return score_table(args.file.as_deref().unwrap_or(Path::new("-")), column, args.spans, score);
    }
    let mut output = Output::stdout();
    for lines in io::line_chunks(args.file.as_deref(), CHUNK)? {
        for report in score(&lines?.iter().map(String::as_str).collect_vec())? {
            if args.json { output.json(&report)? } else { output.line(cells(&report).format("\t"))? }
        }
        output.flush()?;
    }
    Ok(())
}

fn score_table(path: &Path, column: &str, spans: bool, score: impl Fn(&[&str]) -> Result<Vec<Report>>) -> Result<()> {
    let table = Table::open(path, &[&[column]])?;
    let column = table.column(&[column])?;
    let mut output = Writer::new(std::io::stdout(), table.separator());
    let added = ["toxicity", "verdict", "language"].into_iter().chain(spans.then_some("toxic_words"));
    output.row(table.header().iter().map(String::as_str).chain(added))?;
    for rows in &table.chunks(CHUNK) {
        let rows: Vec<Row> = rows.try_collect()?;
        for (row, report) in rows.iter().zip(score(&rows.iter().map(|row| row.text(column)).collect_vec())?) {
            output.row(row.cells().map(str::to_owned).chain(cells(&report)))?;
        }
    }
    output.flush()
}

fn cells(report: &Report) -> impl Iterator<Item = String> {
    let verdict = if report.toxic { "toxic" } else { "clean" };
    let words = report.spans.as_ref().map(|spans| spans.iter().map(|span| span.text.replace('\t', " ")).join(", "));
    [format!("{:.4}", report.toxicity), verdict.to_owned(), report.language.to_string()].into_iter().chain(words)
}
