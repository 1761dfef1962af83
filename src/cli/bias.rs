//! `evenkeel bias`.

use std::path::{Path, PathBuf};

use comfy_table::{CellAlignment, Table, presets};
use evenkeel_common::{Error, Result};
use evenkeel_recsys::analysis::{Analysis, Comparison, Query, Report, RowsQuery, Scoring};
use itertools::Itertools;

use super::io::Output;
use super::log_flags::{LogFlags, Logs};
use crate::config::Config;

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    log: LogFlags,
    /// A second log, to compare with the first
    #[arg(value_name = "OTHER_LOG", conflicts_with_all = ["by", "unknown"])]
    other_log: Option<PathBuf>,
    /// Compare two models: of the one log, or the first log's and the second's
    #[arg(long, value_name = "A,B", conflicts_with_all = ["model", "by", "unknown"])]
    models: Option<String>,
    /// Print CSV rows of all the items that the catalog lacks, in place of the report
    #[arg(long)]
    unknown: bool,
    /// Print CSV rows in place of the report, by any of turn, time, model, user, conversation, item, and the log's own
    /// fields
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
}

pub fn run(args: Args, _: &Config) -> Result<()> {
    let query = args.log.query()?;
    let rows = |by| RowsQuery::parse(Some(by), args.metrics.as_deref(), args.interval.as_deref(), args.sort.as_deref());
    let mut rows = args.by.as_deref().or(args.unknown.then_some("item")).map(rows).transpose()?;
    if let Some(rows) = rows.as_mut().filter(|_| args.unknown) {
        rows.keep_only_unknown_items()?;
    }
    let logs = args.log.logs(rows.iter().flat_map(RowsQuery::segments))?;

    let mut output = Output::stdout();
    if args.other_log.is_some() || args.models.is_some() {
        let comparison = compare(&args, &logs, &query)?;
        if args.json {
            output.json(&comparison)?
        } else {
            output.line(describe_comparison(&comparison))?
        }
        return output.flush();
    }
    let mut analysis = logs.read(&args.log.log_file)?;
    if let Some(rows) = rows {
        let rows = analysis.rows(&query, &rows)?;
        analysis.means(&query).warnings.iter().for_each(|warning| eprintln!("warning: {warning}"));
        if args.json {
            output.json(&rows)?
        } else {
            output.line(String::from_utf8_lossy(&rows.to_table(b',')?).trim_end())?
        }
    } else {
        let report = analysis.report(&query, false);
        if args.json { output.json(&report)? } else { output.line(describe(&report))? }
    }
    output.flush()
}

fn compare(args: &Args, logs: &Logs, query: &Query) -> Result<Comparison> {
    let Args { log: LogFlags { log_file, .. }, other_log, models, .. } = args;
    let models = match models {
        Some(models) => models.split(',').map(|model| Some(model.trim().to_owned())).collect_array(),
        None => Some([query.model.clone(), query.model.clone()]),
    };
    let [first, second] = models.ok_or_else(|| Error::Invalid("--models takes two names, like a,b".into()))?;
    let side = |path: &Path, analysis: &mut Analysis, model| {
        (path.display().to_string(), analysis.report(&Query { model, ..query.clone() }, false))
    };
    let mut analysis = logs.read(log_file)?;
    let first = side(log_file, &mut analysis, first);
    let second = match other_log {
        Some(path) => {
            drop(analysis);
            side(path, &mut logs.read(path)?, second)
        }
        None => side(log_file, &mut analysis, second),
    };
    Ok(Comparison::new([first, second]))
}

fn describe_comparison(comparison: &Comparison) -> String {
    let rows = comparison.metrics.iter().map(|(metric, row)| {
        let verdict = row.interval.map_or("", |_| if row.significant { "yes" } else { "no" });
        vec![
            metric.to_string(),
            figure(row.values[0]),
            figure(row.values[1]),
            row.difference.map_or_else(|| figure(None), |difference| format!("{difference:+.4}")),
            row.interval.map(|[low, high]| format!("{low:+.4} to {high:+.4}")).unwrap_or_default(),
            verdict.to_owned(),
        ]
    });
    let table = figure_table(&["metric", "A", "B", "B - A", "interval", "more than chance"], 1..5, rows);
    let sides = ["A", "B"].iter().zip(&comparison.logs).map(|(letter, side)| {
        let model = side.settings.model.as_ref().map(|model| format!(", model {model}")).unwrap_or_default();
        format!("{letter} is {}{model}: {} turns in {} conversations", side.name, side.turns, side.conversations)
    });
    format!(
        "{}\n{} The intervals hold together with 95% confidence.\n\n{table}{}",
        sides.format("\n"),
        describe_scoring(comparison.logs[0].settings.scoring),
        warning_lines(&comparison.warnings)
    )
}

pub(super) fn describe_scoring(Scoring { k, popular, .. }: Scoring) -> String {
    format!("Lists are cut at {k}, and the top {}% of the catalog is popular.", (popular * 100.0) as f32)
}

pub(super) fn warning_lines(warnings: &[String]) -> String {
    warnings.iter().map(|warning| format!("\nwarning: {warning}")).join("")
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
    let mut unknown =
        report.unknown.iter().map(|unknown| format!("\n{:>8}  {:?}", unknown.turns, unknown.item)).join("");
    if !unknown.is_empty() {
        unknown.insert_str(0, "\n\nNot in the catalog, and in how many lists (--unknown prints all):");
    }
    format!(
        "{turns} turns in {conversations} conversations, with {unknown_items} items that the catalog lacks\n\
         {}\n\n{table}{unknown}{}",
        describe_scoring(report.settings.scoring),
        warning_lines(&report.warnings)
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
