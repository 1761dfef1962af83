//! `evenkeel models`.

use std::path::{Path, PathBuf};
use std::time::Instant;

use comfy_table::{Table, presets};
use evenkeel_common::table::Lines;
use evenkeel_common::{Error, Result};
use evenkeel_engine::inference::{Kind, Model};
use evenkeel_engine::model::Agreement;
use evenkeel_models::{ModelStatus, Models, Role};
use itertools::Itertools;
use strum::VariantArray;

use super::io::Output;
use crate::config::Config;

const TIMED_TEXTS: usize = 256;

#[derive(clap::Args)]
pub struct Args {
    #[command(subcommand)]
    action: Action,
    /// Only these roles' models [default: all]
    #[arg(long = "role", value_name = "ROLE", global = true, value_delimiter = ',')]
    roles: Vec<Role>,
    /// Print JSON Lines instead of a table
    #[arg(long, global = true)]
    json: bool,
}

#[derive(clap::Subcommand)]
enum Action {
    /// Show which model fills each role
    List,
    /// Download, verify and pack every configured model, so that --offline works with the same --models-dir
    Pull,
    /// Compare each encoder, on the chosen device and precision, with f32 on the CPU, and time it
    Check {
        /// One text a line [default: built-in samples]
        #[arg(long, value_name = "FILE")]
        texts: Option<PathBuf>,
    },
}

#[derive(serde::Serialize)]
struct Checked {
    name: String,
    device: String,
    precision: String,
    #[serde(flatten)]
    agreement: Agreement,
    acceptable: bool,
    texts_per_second: f64,
}

pub fn run(Args { action, roles, json }: Args, config: &Config) -> Result<()> {
    let models = config.models()?;
    let roles = if roles.is_empty() { Role::VARIANTS } else { &roles };
    match action {
        Action::List => list(&models, roles, json),
        Action::Pull => models.pull(roles).and_then(|()| list(&models, roles, json)),
        Action::Check { texts } => check(&models, roles, texts.as_deref(), json),
    }
}

fn list(models: &Models, roles: &[Role], json: bool) -> Result<()> {
    let statuses = models.statuses().into_iter().filter(|status| roles.contains(&status.role)).collect_vec();
    let cells = |status: &ModelStatus| {
        let alike = statuses.iter().filter(|other| other.role == status.role && other.name == status.name);
        [status.role.to_string(), status.name.clone(), alike.map(|other| other.language).join(" ")]
    };
    // JSON has a row for each language, and the table one for all that share a model.
    let rows = statuses.iter().unique_by(|status| (status.role, &status.name, json.then_some(status.language)));
    print(&rows.collect_vec(), json, ["role", "model", "languages"], |status| cells(status))
}

fn check(models: &Models, roles: &[Role], texts: Option<&Path>, json: bool) -> Result<()> {
    let texts: Vec<String> = texts.map_or(Ok(Vec::new()), |path| Lines::open(path)?.collect())?;
    let checked = check_all(models, roles, &texts)?;
    let header = ["model", "device", "precision", "error of", "mean", "worst", "acceptable", "texts/s"];
    print(&checked, json, header, |row: &Checked| {
        [
            row.name.clone(),
            row.device.clone(),
            row.precision.clone(),
            row.agreement.measure.to_owned(),
            format!("{:.5}", row.agreement.mean_error),
            format!("{:.5}", row.agreement.worst_error),
            row.acceptable.to_string(),
            format!("{:.0}", row.texts_per_second),
        ]
    })?;
    match checked.iter().find(|row| !row.acceptable) {
        Some(row) => {
            Err(Error::Invalid(format!("{} is too far from f32 in {}; use --precision f32", row.name, row.precision)))
        }
        None => Ok(()),
    }
}

/// JSON Lines, or a table of each row's `cells`.
fn print<T: serde::Serialize, const COLUMNS: usize>(
    rows: &[T],
    json: bool,
    header: [&str; COLUMNS],
    cells: impl Fn(&T) -> [String; COLUMNS],
) -> Result<()> {
    let mut output = Output::stdout();
    if json {
        for row in rows {
            output.json(row)?;
        }
    } else {
        let mut table = Table::new();
        table.load_style(presets::NOTHING);
        table.set_header(header);
        for row in rows {
            table.add_row(cells(row));
        }
        output.line(table.trim_fmt())?;
    }
    output.flush()
}

fn check_all(models: &Models, roles: &[Role], texts: &[String]) -> Result<Vec<Checked>> {
    let encoders = models
        .statuses()
        .into_iter()
        .filter(|status| roles.contains(&status.role) && status.role.kind() == Kind::Encoder);
    let check = |status: ModelStatus| {
        let model = models.job().model(status.role, status.language)?;
        let agreement = model.encoder().check(texts)?;
        let (precision, texts_per_second) = (model.encoder().precision.to_string(), speed(&model, texts)?);
        Ok(Checked {
            name: status.name,
            device: status.device,
            precision,
            agreement,
            acceptable: agreement.is_acceptable(),
            texts_per_second,
        })
    };
    encoders.unique_by(|status| status.name.clone()).map(check).collect()
}

/// Through the queue, with the tokenizing left out. The first round warms the device.
fn speed(model: &Model, texts: &[String]) -> Result<f64> {
    let sequences = model.encoder().sequences(texts)?;
    let count = sequences.len().max(TIMED_TEXTS);
    let round = || {
        let started = Instant::now();
        model.run(model.encoder().config.usual_readout(), sequences.iter().cycle().take(count).cloned())?;
        Ok(count as f64 / started.elapsed().as_secs_f64())
    };
    round().and_then(|_| round())
}
