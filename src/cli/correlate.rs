//! `evenkeel correlate`.

use std::path::PathBuf;

use evenkeel_common::table::check_not_input;
use evenkeel_common::{Error, Result, progress};
use evenkeel_language::LanguageChoice;
use evenkeel_similarity::validation;
use evenkeel_similarity::validation::{DEFAULT_WORST, MetricResult, Study, Validation};
use itertools::Itertools;

use super::figures::{fixed, interval, p_value, table};
use super::io::Output;
use crate::config::Config;

const DEFAULT_METRICS: [&str; 9] =
    ["preservation", "bleu", "bleu_char", "chrf", "chrf_pp", "rouge1", "rouge2", "rouge3", "rougeL"];

#[derive(clap::Args)]
pub struct Args {
    /// A CSV, TSV or JSON Lines table with the columns source, rewrite and human, or SGDD-TST's file; - for standard input
    file: PathBuf,
    /// Columns of scores, or metrics to compute, parted by commas
    /// [default: every column of scores, or if there is none, preservation and the word-overlap metrics]
    #[arg(long, alias = "metric", value_delimiter = ',')]
    metrics: Vec<String>,
    /// The column of human scores, if it has another name
    #[arg(long, value_name = "COLUMN")]
    human: Option<String>,
    /// The column that names each rewrite's system, for the correlation at that level [default: system, if there is one]
    #[arg(long, value_name = "COLUMN")]
    by: Option<String>,
    /// Find the entities anew, even if the table has overlap and share columns
    #[arg(long)]
    own_entities: bool,
    /// How many of each metric's worst-ranked pairs to diagnose; --json and --html list them
    #[arg(long, value_name = "N", default_value_t = DEFAULT_WORST)]
    worst: usize,
    #[arg(long, default_value = "auto")]
    language: LanguageChoice,
    /// Also write a report with plots to this file
    #[arg(long, value_name = "FILE", alias = "report")]
    html: Option<PathBuf>,
    /// Write everything as JSON
    #[arg(long)]
    json: bool,
}

pub fn run(args: Args, config: &Config) -> Result<()> {
    args.html.iter().try_for_each(|report| check_not_input(report, [&args.file]))?;
    let mut judgements = validation::read_table(&args.file, args.human.as_deref(), args.by.as_deref(), &args.metrics)?;
    if args.own_entities {
        judgements.entities = None;
    }
    let choices = [args.metrics, judgements.scores.keys().cloned().collect(), DEFAULT_METRICS.map(String::from).into()];
    let metrics = choices.into_iter().find(|names| !names.is_empty()).unwrap_or_default();
    let study = Study { metrics: &metrics, language: args.language, worst: args.worst };

    let bar = progress::rows("pairs", Some(judgements.pairs.len() as u64));
    let validation =
        config.similarity()?.validate(&config.models()?.job(), &judgements, &study, &|pairs| bar.inc(pairs as u64))?;
    bar.finish_and_clear();

    let mut output = Output::stdout();
    if args.json { output.json(&validation) } else { output.line(describe(&validation)) }?;
    output.flush()?;
    if let Some(path) = &args.html {
        let title = args.file.file_name().unwrap_or_default().to_string_lossy();
        std::fs::write(path, validation::render(&title, &validation, &judgements)?).map_err(Error::file(path))?;
    }
    Ok(())
}

fn describe(validation: &Validation) -> String {
    let best_first = validation.best_first();
    let rows = best_first.iter().map(|MetricResult { metric, correlations: found, .. }| {
        let next = validation.comparisons.iter().find(|comparison| comparison.better == *metric);
        vec![
            metric.clone(),
            fixed(found.spearman),
            fixed(found.spearman_merged),
            p_value(found.p_value, found.significant),
            interval(found.spearman_interval),
            interval(found.spearman_merged_interval),
            fixed(found.pearson),
            fixed(found.kendall),
            next.map_or(String::new(), |next| p_value(next.p_value, next.significant)),
        ]
    });
    let header = ["metric", "Spearman", "merged", "p gain", "95% plain", "95% merged", "Pearson", "Kendall", "p next"];

    let mut lines = vec![
        format!("{} pairs from {} sources\n\n{}\n", validation.pairs, validation.sources, table(&header, 1, rows)),
        "Williams' one-sided test (* below 0.05): p gain, that merging with entities helps; p next, that the metric beats the next row.".into(),
    ];
    lines.extend(validation.agreement.iter().map(|alpha| {
        let [ordinal, interval, nominal] = [alpha.ordinal, alpha.interval, alpha.nominal].map(fixed);
        format!("Krippendorff's alpha of the votes: {ordinal} ordinal, {interval} interval, {nominal} nominal.")
    }));
    if !validation.systems.is_empty() {
        let rows = best_first.iter().filter_map(|MetricResult { metric, system_level, .. }| {
            let found = system_level.as_ref()?;
            Some(vec![metric.clone(), fixed(found.pearson), fixed(found.spearman), fixed(found.kendall)])
        });
        let table = table(&["metric", "Pearson", "Spearman", "Kendall"], 1, rows);
        lines.push(format!("\nOver the means of {} systems:\n\n{table}", validation.systems.len()));
    }
    lines.extend(validation.notes.iter().cloned());
    if best_first.iter().any(|metric| !metric.worst.is_empty()) {
        lines.push("\nCauses among the worst-ranked pairs:".into());
        let causes =
            |metric: &MetricResult| metric.causes.iter().map(|(cause, count)| format!("{cause} {count}")).join(", ");
        lines.extend(best_first.iter().map(|metric| format!("  {}: {}", metric.metric, causes(metric))));
    }
    lines.join("\n")
}
