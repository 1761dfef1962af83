//! `evenkeel bias`.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use comfy_table::{CellAlignment, Table, presets};
use evenkeel_common::{Error, Result, progress};
use evenkeel_recsys::analysis::{Analysis, Comparison, Query, Report, RowsQuery, Scoring, TimeRange};
use evenkeel_recsys::input::{Format, Input, LogReader, Mapping};
use evenkeel_recsys::{Ties, input};
use itertools::Itertools;

use super::io::Output;
use crate::config::{Config, RecordFlags, choice};

#[derive(clap::Args)]
pub struct Args {
    /// JSON Lines, CSV, TSV or Parquet, perhaps gzipped; - for standard input
    #[arg(value_name = "LOG")]
    log_file: PathBuf,
    /// A second log, to compare with the first
    #[arg(value_name = "OTHER_LOG", conflicts_with_all = ["by", "unknown"])]
    other_log: Option<PathBuf>,
    /// The items and their training counts: a table, JSON, or ReDial dialogues to count
    #[arg(long, value_name = "FILE")]
    catalog: PathBuf,
    /// For a Bias-CRS log: its movie_ids.json
    #[arg(long, value_name = "FILE")]
    item_order: Option<PathBuf>,
    /// The log's format [default: JSON if it starts as JSON, and otherwise a table]
    #[arg(long, value_parser = choice::<Format>())]
    format: Option<Format>,
    /// Where a field is that has another name or is nested, like conversation_id=session.id or segments.plan=user.plan
    #[arg(long, value_name = "FIELD=PATH")]
    map: Vec<String>,
    /// Don't look among the catalog's titles for an item that is no id of it
    #[arg(long)]
    no_titles: bool,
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
    /// Compare two models: of the one log, or the first log's and the second's
    #[arg(long, value_name = "A,B", conflicts_with_all = ["model", "by", "unknown"])]
    models: Option<String>,
    /// Only this user's turns
    #[arg(long, alias = "user-id", value_name = "ID")]
    user: Option<String>,
    /// Only turns with this value in a segment or any other field, like country=de
    #[arg(long, value_name = "NAME=VALUE")]
    segment: Vec<String>,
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
    #[command(flatten)]
    limits: RecordFlags,
}

pub fn run(args: Args, _: &Config) -> Result<()> {
    let mut query = Query {
        scoring: Scoring::new(args.k, args.popular, args.ties)?,
        range: TimeRange::parse(args.from.as_deref(), args.to.as_deref())?,
        model: args.model.clone(),
        ..Query::default()
    };
    query.select(args.user.as_deref(), &args.segment)?;
    let rows = |by| RowsQuery::parse(Some(by), args.metrics.as_deref(), args.interval.as_deref(), args.sort.as_deref());
    let mut rows = args.by.as_deref().or(args.unknown.then_some("item")).map(rows).transpose()?;
    if let Some(rows) = rows.as_mut().filter(|_| args.unknown) {
        rows.keep_only_unknown_items()?;
    }
    let mut mapping = Mapping::parse(&args.map.join(","))?;
    let filtered = query.segments.iter().map(|filter| filter.name.as_str());
    filtered.chain(rows.iter().flat_map(RowsQuery::segments)).for_each(|name| mapping.keep_segment(name));
    let logs = Logs::new(&args, mapping)?;

    let mut output = Output::stdout();
    if args.other_log.is_some() || args.models.is_some() {
        let comparison = compare(&logs, &query)?;
        if args.json {
            output.json(&comparison)?
        } else {
            output.line(describe_comparison(&comparison))?
        }
        return output.flush();
    }
    let mut analysis = logs.read(&args.log_file)?;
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

struct Logs<'a> {
    args: &'a Args,
    reader: LogReader,
    mapping: Mapping,
}

impl<'a> Logs<'a> {
    fn new(args: &'a Args, mapping: Mapping) -> Result<Self> {
        let catalog = Arc::new(input::read_catalog(open(args, &args.catalog)?)?);
        let order = args.item_order.as_deref().map(|path| input::read_item_order(open(args, path)?)).transpose()?;
        Ok(Self { args, reader: LogReader { catalog, item_order: order.map(Arc::from) }, mapping })
    }

    fn read(&self, path: &Path) -> Result<Analysis> {
        let Self { args, reader, mapping } = self;
        let log = Input { format: args.format, mapping: mapping.clone(), titles: !args.no_titles, ..open(args, path)? };
        let (name, mut analysis) = (log.name.clone(), Analysis::new(reader.catalog.clone()));
        let bar = progress::rows("turns", None);
        let receipt = reader.read(log, |chunk| {
            bar.inc(chunk.len() as u64);
            analysis.extend(chunk, 0);
            Ok(())
        });
        bar.finish_and_clear();
        let receipt = receipt?;
        receipt.require_match(&reader.catalog).map_err(|error| error.prefixed(&name))?;
        if receipt.added == 0 {
            return Err(Error::Invalid(format!("{name} has no turns; check that it was saved whole")));
        }
        if receipt.skipped > 0 {
            eprintln!("note: {name}: {} turns were skipped because an earlier turn has the same id", receipt.skipped);
        }
        if receipt.matched_titles > 0 {
            eprintln!("note: {name}: {} recommendations were matched by their titles", receipt.matched_titles);
        }
        for guess in &receipt.guessed_titles {
            eprintln!("note: {:?} was taken for {:?}, the item {}", guess.title, guess.item_title, guess.item);
        }
        receipt.warnings.iter().for_each(|warning| eprintln!("warning: {name}: {warning}"));
        Ok(analysis)
    }
}

fn open(args: &Args, path: &Path) -> Result<Input> {
    Ok(Input { limits: args.limits.into(), ..Input::file(path)? })
}

fn compare(logs: &Logs, query: &Query) -> Result<Comparison> {
    let Args { log_file, other_log, models, .. } = logs.args;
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

fn describe_scoring(Scoring { k, popular, .. }: Scoring) -> String {
    format!("Lists are cut at {k}, and the top {}% of the catalog is popular.", (popular * 100.0) as f32)
}

fn warning_lines(warnings: &[String]) -> String {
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
