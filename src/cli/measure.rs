//! `evenkeel measure`.

use std::path::PathBuf;

use evenkeel_common::significance::LEVEL;
use evenkeel_common::table::check_not_input;
use evenkeel_common::{Error, Result, progress};
use evenkeel_language::Language;
use evenkeel_models::{Models, Role, Settings};
use evenkeel_moderation::measure::{self, DEFAULT_WORST, Difference, Figures, Measurement, Point};
use itertools::Itertools;
use serde::Serialize;

use super::choices::ChoiceArgs;
use super::figures::{fixed, p_value, table, with_interval};
use super::io::Output;
use crate::config::Config;

const RATES: [&str; 4] = ["precision", "recall", "F1", "false alarms"];
/// The name of the models that the flags choose, beside `--against`.
const CURRENT: &str = "current";
/// How much of the errors the terminal gets.
const ERRORS_SHOWN: usize = 5;
const CHARACTERS_SHOWN: usize = 100;

#[derive(clap::Args)]
pub struct Args {
    /// A CSV, TSV or JSON Lines table with the columns text and toxic, and optionally labels such as threat; - for standard input
    file: PathBuf,
    /// The column of texts, if it has another name
    #[arg(long, value_name = "NAME", alias = "text")]
    column: Option<String>,
    /// The column that says whether each is toxic, if it has another name
    #[arg(long, value_name = "NAME")]
    toxic: Option<String>,
    /// A second toxicity model to measure beside the current one: a hub name or a folder
    #[arg(long, value_name = "MODEL")]
    against: Option<String>,
    /// How many of the worst misses, and of the worst false alarms, --json and --html list
    #[arg(long, value_name = "N", default_value_t = DEFAULT_WORST)]
    worst: usize,
    /// Also write a report with the curves to this file
    #[arg(long, value_name = "FILE")]
    html: Option<PathBuf>,
    /// Write everything as JSON
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    choices: ChoiceArgs,
}

#[derive(Serialize)]
struct Report<'a> {
    #[serde(flatten)]
    measurement: Measurement,
    #[serde(skip_serializing_if = "Option::is_none")]
    against: Option<Against<'a>>,
}

#[derive(Serialize)]
struct Against<'a> {
    model: &'a str,
    #[serde(flatten)]
    measurement: Measurement,
    difference: Difference,
}

pub fn run(args: Args, config: &Config) -> Result<()> {
    args.html.iter().try_for_each(|report| check_not_input(report, [&args.file]))?;
    let labelled = measure::read_table(&args.file, args.column.as_deref(), args.toxic.as_deref())?;
    let toxicity = config.toxicity()?;
    let bar = progress::rows("texts", Some((labelled.texts.len() * (1 + args.against.iter().count())) as u64));
    let run = |settings: Settings| {
        let job = Models::new(&settings)?.job();
        let criteria = toxicity.criteria(&job, args.choices.clone().into())?;
        toxicity.measure(&job, &labelled, &criteria, args.worst, &|texts| bar.inc(texts as u64))
    };
    // The second model goes first, since its name may be wrong.
    let with =
        |model| Language::all().fold(config.model_settings(), |all, it| all.with_model(it, Role::Toxicity, model));
    let second = args.against.as_deref().map(|model| run(with(model)).map(|found| (model, found))).transpose()?;
    let first = run(config.model_settings())?;
    bar.finish_and_clear();

    let against =
        second.map(|(model, measurement)| Against { model, difference: first.against(&measurement), measurement });
    let report = Report { measurement: first, against };
    let second = report.against.iter().map(|it| (it.model, &it.measurement));
    let models = [(CURRENT, &report.measurement)].into_iter().chain(second).collect_vec();
    let mut output = Output::stdout();
    if args.json { output.json(&report) } else { output.line(describe(&report, &models)) }?;
    output.flush()?;
    if let Some(path) = &args.html {
        let title = args.file.file_name().unwrap_or_default().to_string_lossy();
        std::fs::write(path, measure::render(&title, &models)?).map_err(Error::file(path))?;
    }
    Ok(())
}

fn describe(report: &Report, models: &[(&str, &Measurement)]) -> String {
    let first = &report.measurement;
    let Figures { texts, positives, point, .. } = &first.figures;
    let mut parts = vec![
        format!("{texts} texts, {positives} of them toxic. At the threshold {}, with 95% intervals:", point.threshold),
        summary(models),
    ];
    parts.extend(report.against.iter().map(|Against { model, difference: it, .. }| {
        let p = |p: Option<f64>| p_value(p, p.is_some_and(|p| p < LEVEL)).trim_end().to_owned();
        format!(
            "{model} less {CURRENT}: AUC {}, p {}. Verdicts that only it has right: {}, against {}, p {}. (* below 0.05)",
            with_interval(it.auc, it.auc_interval),
            p(it.auc_p_value),
            it.only_second_right,
            it.only_first_right,
            p(it.verdicts_p_value),
        )
    }));
    let chosen = |it: &&Point| [Some(point.threshold), first.figures.best_threshold].contains(&Some(it.threshold));
    let tenths = first.thresholds.iter().filter(|it| chosen(it) || (it.threshold * 20.0).round() % 2.0 == 0.0);
    let rows = tenths.map(|it| [vec![it.threshold.to_string()], rates(it, with_interval)].concat());
    parts.push(table(&[&["threshold"], &RATES[..]].concat(), 1, rows));
    if first.by_language.len() > 1 {
        let languages = first.by_language.iter().sorted_by_key(|(_, it)| std::cmp::Reverse(it.texts));
        parts.push(groups("language", languages.map(|it| it.0), models, |it, name| it.by_language.get(name)));
    }
    if !first.by_label.is_empty() {
        parts.push(groups("label", first.by_label.keys(), models, |it, name| it.by_label.get(name)));
    }
    for (toxic, heading) in [(true, "Worst misses"), (false, "Worst false alarms")] {
        let lines = first.errors.iter().filter(|error| error.toxic == toxic).take(ERRORS_SHOWN).map(|error| {
            // A text's control characters must not reach the terminal.
            let plain = error.text.chars().map(|sign| if sign.is_control() { ' ' } else { sign });
            let cut = error.text.chars().nth(CHARACTERS_SHOWN).map(|_| '…');
            let text: String = plain.take(CHARACTERS_SHOWN).chain(cut).collect();
            format!("\n  line {}, {:.3}: {text}", error.line.unwrap_or_default(), error.toxicity)
        });
        parts.extend(Some(lines.collect::<String>()).filter(|it| !it.is_empty()).map(|it| format!("{heading}:{it}")));
    }
    let more = models[1..].iter().flat_map(|(name, it)| {
        it.notes.iter().filter(|note| !first.notes.contains(note)).map(move |note| format!("{name}: {note}"))
    });
    parts.extend(Some(first.notes.iter().cloned().chain(more).join("\n")).filter(|notes| !notes.is_empty()));
    parts.join("\n\n")
}

fn rates(it: &Point, show: fn(Option<f64>, Option<[f64; 2]>) -> String) -> Vec<String> {
    vec![
        show(it.precision, it.precision_interval),
        show(it.recall, it.recall_interval),
        show(it.f1, it.f1_interval),
        show(it.false_alarms, it.false_alarms_interval),
    ]
}

/// A column for each model.
fn summary(models: &[(&str, &Measurement)]) -> String {
    let column = |(_, Measurement { figures: it, .. }): &(&str, &Measurement)| {
        let best = it.best_threshold.map_or("-".into(), |threshold| threshold.to_string());
        [vec![with_interval(it.auc, it.auc_interval)], rates(&it.point, with_interval), vec![best, fixed(it.best_f1)]]
            .concat()
    };
    let (columns, names) =
        (models.iter().map(column).collect_vec(), [&["AUC"], &RATES[..], &["best threshold", "F1 there"]].concat());
    let row = |(index, name): (usize, &str)| {
        [name.to_owned()].into_iter().chain(columns.iter().map(|it| it[index].clone())).collect()
    };
    let header = [""].into_iter().chain(models.iter().map(|it| it.0)).collect_vec();
    table(&header, 1, names.into_iter().enumerate().map(row))
}

fn groups<'a>(
    heading: &str,
    names: impl Iterator<Item = &'a String>,
    models: &[(&str, &'a Measurement)],
    figures: fn(&'a Measurement, &String) -> Option<&'a Figures>,
) -> String {
    let rows = names.cartesian_product(models).filter_map(|(name, (model, measurement))| {
        let it = figures(measurement, name)?;
        let name = if models.len() > 1 { format!("{name}, {model}") } else { name.clone() };
        let counts = vec![name, it.texts.to_string(), it.positives.to_string(), with_interval(it.auc, it.auc_interval)];
        Some([counts, rates(&it.point, |value, _| fixed(value))].concat())
    });
    table(&[&[heading, "texts", "positive", "AUC"], &RATES[..]].concat(), 1, rows)
}
