//! `evenkeel bias`.

use std::path::PathBuf;
use std::sync::Arc;

use comfy_table::{CellAlignment, Table, presets};
use evenkeel_common::{Error, Result, progress};
use evenkeel_recsys::analysis::{Analysis, Query, Report, RowsQuery, Scoring, TimeRange};
use evenkeel_recsys::input::{Format, Input, LogReader};
use evenkeel_recsys::{Ties, input};

use super::io::Output;
use crate::config::{Config, RecordFlags, choice};

#[derive(clap::Args)]
pub struct Args {
    /// JSON Lines, CSV or TSV, perhaps gzipped; - for standard input
    #[arg(value_name = "LOG")]
    log_file: PathBuf,
    /// The items and their training counts: a table, JSON, or ReDial dialogues to count
    #[arg(long, value_name = "FILE")]
    catalog: PathBuf,
    /// For a Bias-CRS log: its movie_ids.json
    #[arg(long, value_name = "FILE")]
    item_order: Option<PathBuf>,
    /// The log's format [default: JSON if it starts as JSON, and otherwise a table]
    #[arg(long, value_parser = choice::<Format>())]
    format: Option<Format>,
    /// Cut lists after this many items [default: 50]
    #[arg(short, long, value_name = "N")]
    k: Option<usize>,
    /// The share of the catalog that is popular [default: 0.1]
    #[arg(long, value_name = "SHARE")]
    popular: Option<f64>,
    /// How items with equal counts are ranked [default: shared]
    #[arg(long, value_parser = choice::<Ties>())]
    ties: Option<Ties>,
    /// Only turns from this time on
    #[arg(long, value_name = "TIME")]
    from: Option<String>,
    /// Only turns before this time
    #[arg(long, value_name = "TIME")]
    to: Option<String>,
    /// Only this model's turns
    #[arg(long, value_name = "NAME")]
    model: Option<String>,
    /// Print CSV rows by any of turn, time, model, conversation and item, in place of the report
    #[arg(long, value_name = "NAMES")]
    by: Option<String>,
    /// The rows' metrics, set apart by commas
    #[arg(long, value_name = "NAMES", requires = "by")]
    metrics: Option<String>,
    /// The period of a row by time [default: 1h]
    #[arg(long, value_name = "TIME", requires = "by")]
    interval: Option<String>,
    /// The column to sort the rows by, after - for a falling order
    #[arg(long, value_name = "COLUMN", requires = "by", allow_hyphen_values = true)]
    sort: Option<String>,
    /// Print JSON, as the API gives it
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    limits: RecordFlags,
}

pub fn run(args: Args, _: &Config) -> Result<()> {
    let query = Query {
        scoring: Scoring::new(args.k, args.popular, args.ties)?,
        range: TimeRange::parse(args.from.as_deref(), args.to.as_deref())?,
        model: args.model.clone(),
        ..Query::default()
    };
    let rows = |by| RowsQuery::parse(Some(by), args.metrics.as_deref(), args.interval.as_deref(), args.sort.as_deref());
    let rows = args.by.as_deref().map(rows).transpose()?;
    let mut analysis = read(&args)?;

    let mut output = Output::stdout();
    match rows.map(|rows| analysis.rows(&query, &rows)).transpose()? {
        Some(rows) if args.json => output.json(&rows)?,
        Some(rows) => output.line(String::from_utf8_lossy(&rows.to_table(b',')?).trim_end())?,
        None if args.json => output.json(&analysis.report(&query, false))?,
        None => output.line(describe(&analysis.report(&query, false)))?,
    }
    output.flush()
}

fn read(args: &Args) -> Result<Analysis> {
    let open = |path| Ok::<_, Error>(Input { limits: args.limits.into(), ..Input::file(path)? });
    let catalog = Arc::new(input::read_catalog(open(&args.catalog)?)?);
    let item_order = args.item_order.as_deref().map(|path| input::read_item_order(open(path)?)).transpose()?;
    let reader = LogReader { catalog: catalog.clone(), item_order: item_order.map(Arc::from) };

    let (mut analysis, bar) = (Analysis::new(catalog), progress::rows("turns", None));
    let receipt = reader.read(Input { format: args.format, ..open(&args.log_file)? }, |chunk| {
        bar.inc(chunk.len() as u64);
        analysis.extend(chunk, 0);
        Ok(())
    });
    bar.finish_and_clear();
    let receipt = receipt?;
    receipt.require_match(&reader.catalog)?;
    if receipt.added == 0 {
        return Err(Error::Invalid(format!("{} has no turns; check that it was saved whole", args.log_file.display())));
    }
    if receipt.skipped > 0 {
        eprintln!("note: {} turns were skipped because an earlier turn has the same id", receipt.skipped);
    }
    Ok(analysis)
}

fn describe(report: &Report) -> String {
    let rows = report.metrics.iter().map(|(metric, summary)| {
        let median = summary.quantiles.as_ref().map(|quantiles| quantiles["p50"]);
        let count = |count: Option<i32>| count.map(|count| count.to_string()).unwrap_or_default();
        vec![
            metric.to_string(),
            figure(summary.value),
            summary.interval.map(|[low, high]| format!("{low:.4} to {high:.4}")).unwrap_or_default(),
            median.map(|median| format!("{median:.3}")).unwrap_or_default(),
            count(summary.count),
            count(summary.undefined),
            metric.gist().to_owned(),
        ]
    });
    let table =
        figure_table(&["metric", "value", "95% interval", "median", "count", "undefined", "meaning"], 1..6, rows);
    let Report { turns, conversations, unknown_items, .. } = report;
    let Scoring { k, popular, .. } = report.settings.scoring;
    let warnings: String = report.warnings.iter().map(|warning| format!("\nwarning: {warning}")).collect();
    format!(
        "{turns} turns in {conversations} conversations, with {unknown_items} items that the catalog lacks\n\
         Lists are cut at {k}, and the top {}% of the catalog is popular.\n\n{table}{warnings}",
        (popular * 100.0) as f32
    )
}

pub(super) fn figure(value: Option<f64>) -> String {
    value.map_or_else(|| "-".to_owned(), |value| format!("{value:.4}"))
}

/// A Markdown table whose `figures` columns are aligned to the right.
pub(super) fn figure_table(
    header: &[&str],
    figures: std::ops::Range<usize>,
    rows: impl Iterator<Item = Vec<String>>,
) -> Table {
    let mut table = Table::new();
    table.load_style(presets::ASCII_MARKDOWN).set_header(header).add_rows(rows);
    table.column_iter_mut().filter(|column| figures.contains(&column.index)).for_each(|column| {
        column.set_cell_alignment(CellAlignment::Right);
    });
    table
}
