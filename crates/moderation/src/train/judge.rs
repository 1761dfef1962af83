//! `evenkeel train judge`: the weights that turn what the models say of a rewrite into the chance that it is right.

use std::fs;
use std::path::{Path, PathBuf};

use evenkeel_common::stats::roc_auc;
use evenkeel_common::table::Table;
use evenkeel_common::text::by_group;
use evenkeel_common::{Error, Result};
use evenkeel_language::{Language, LanguageChoice};
use evenkeel_models::{Job, Models, Role};
use evenkeel_similarity::train::logistic::regress;
use itertools::{Itertools, izip};
use strum::VariantArray;

use super::toxicity::tables::probability;
use crate::detox::judge::signals::{self, Signal, Signals};
use crate::detox::judge::{self, Calibration, Rewrite, Weights};
use crate::detox::tagger::Tagger;
use crate::toxicity::{Choices, Toxicity};

const FEWEST_ROWS: usize = 100;
const FOLDS: usize = 5;
const CONFIDENCES: [f32; 6] = [0.0, 0.5, 0.6, 0.7, 0.8, 0.9];

/// `evenkeel train judge --help` explains each field.
#[derive(Clone, Debug)]
pub struct Recipe {
    pub model: PathBuf,
    pub tables: Vec<PathBuf>,
    pub language: LanguageChoice,
}

struct Labelled {
    source: String,
    rewrite: String,
    acceptable: f32,
}

#[derive(Clone, Copy)]
struct Row<'a> {
    signals: &'a Signals,
    acceptable: f32,
}

pub fn run(recipe: Recipe, models: &evenkeel_models::Settings, toxicity: &Toxicity) -> Result<()> {
    let labelled: Vec<Labelled> = recipe.tables.iter().map(|path| read(path)).flatten_ok().try_collect()?;
    if labelled.len() < FEWEST_ROWS || labelled.iter().map(|row| row.acceptable >= 0.5).all_equal() {
        return Err(Error::Invalid(format!(
            "give at least {FEWEST_ROWS} rewrites, of which some are acceptable and some not"
        )));
    }
    let folder = recipe.model.to_string_lossy();
    let settings = Language::all().fold(models.clone(), |models, it| models.with_model(it, Role::Meaning, &folder));
    let job = Models::new(&settings)?.job();
    let languages = labelled.iter().map(|row| recipe.language.resolve(&row.source)).collect_vec();
    let signals =
        by_group(&languages, &labelled.iter().collect_vec(), |language, rows| measure(&job, toxicity, rows, language))?;
    let rows =
        izip!(&signals, &labelled).map(|(signals, row)| Row { signals, acceptable: row.acceptable }).collect_vec();

    let common = Signal::VARIANTS.iter().copied().filter(|signal| signal.optional_role().is_none()).collect_vec();
    let mut calibration = Calibration { general: fit_and_report("any language", &rows, &common), ..Default::default() };
    let by_language = izip!(languages, rows).into_group_map().into_iter().sorted_by_key(|(language, _)| *language);
    for (language, rows) in by_language.filter(|(_, rows)| rows.len() >= FEWEST_ROWS) {
        let weights = fit_and_report(language.code(), &rows, &rows[0].signals.keys().copied().collect_vec());
        calibration.by_language.insert(language.to_string(), weights);
    }
    let (path, json) = (recipe.model.join(judge::FILE), serde_json::to_string_pretty(&calibration));
    fs::write(&path, json.map_err(Error::internal)? + "\n").map_err(Error::file(&path))
}

fn read(path: &Path) -> Result<Vec<Labelled>> {
    let names: [&[&str]; 3] = [&["source"], &["rewrite"], &["acceptable"]];
    let table = Table::open(path, &names)?;
    let [source, rewrite, acceptable] = [table.column(names[0])?, table.column(names[1])?, table.column(names[2])?];
    let labelled = table.map(|row| {
        let row = row?;
        let (source, rewrite) = (row.text(source).to_owned(), row.text(rewrite).to_owned());
        Ok(Labelled { source, rewrite, acceptable: probability(&row, acceptable)? })
    });
    labelled.collect()
}

fn measure(job: &Job, toxicity: &Toxicity, rows: &[&Labelled], language: Language) -> Result<Vec<Signals>> {
    if !signals::has_judge(job, language)? {
        let remedy = "give a folder from `evenkeel train meaning`, on tables with those columns";
        return Err(Error::Invalid(format!("the model has no heads for inoffensive, grammatical and true; {remedy}")));
    }
    let texts = rows.iter().map(|row| row.rewrite.as_str()).collect_vec();
    let verdicts = toxicity.score(job, &texts, &toxicity.criteria(job, Choices::default())?)?;
    let rewrites = izip!(rows, texts, verdicts).map(|(row, text, verdict)| Rewrite {
        source: &row.source,
        text,
        language,
        toxicity: verdict.toxicity,
    });
    signals::measure(job, &rewrites.collect_vec(), language, &mut Tagger::default(), |signal| {
        signal.is_available(job, language)
    })
}

fn fit<'a>(rows: impl Iterator<Item = &'a Row<'a>>, used: &[Signal]) -> Weights {
    let values = |row: &Row| -> [f64; Signal::VARIANTS.len()] {
        std::array::from_fn(|at| used.get(at).map_or(0.0, |signal| row.signals[signal].into()))
    };
    let (values, targets): (Vec<_>, Vec<_>) = rows.map(|row| (values(row), f64::from(row.acceptable))).unzip();
    izip!(used, regress(&values, &targets)).map(|(&signal, weight)| (signal, weight as f32)).collect()
}

/// Prints how each row fares under weights that were fitted without it.
fn fit_and_report(name: &str, rows: &[Row], used: &[Signal]) -> Weights {
    let others = |fold| rows.iter().enumerate().filter(move |(at, _)| at % FOLDS != fold).map(|(_, row)| row);
    let folds = (0..FOLDS).map(|fold| fit(others(fold), used)).collect_vec();
    let confidences = izip!(rows, folds.iter().cycle()).map(|(row, weights)| judge::confidence(weights, row.signals));
    let confidences = confidences.map(f64::from).collect_vec();
    let right = rows.iter().map(|row| row.acceptable >= 0.5).collect_vec();
    let auc = roc_auc(&confidences, &right).map_or("unknown".into(), |auc| format!("{auc:.3}"));
    eprintln!("{name}: ROC AUC {auc} on {} rewrites, cross-validated", rows.len());
    for least in CONFIDENCES {
        let shown = izip!(&confidences, &right).filter(|(confidence, _)| **confidence >= least.into()).collect_vec();
        let percent = |part: usize, whole: usize| 100.0 * part as f64 / whole as f64;
        let (share, right) = (percent(shown.len(), rows.len()), shown.iter().filter(|(_, right)| **right).count());
        if !shown.is_empty() {
            eprintln!(
                "  from {least:.1}: {share:.0}% are shown, and {:.0}% of those are right",
                percent(right, shown.len())
            );
        }
    }
    fit(rows.iter(), used)
}
