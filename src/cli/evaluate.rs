//! `evenkeel evaluate`, with the flags and the table of the published script.

use std::fs::OpenOptions;
use std::io::{Read, Write};
use std::path::{Path, PathBuf};

use evenkeel_common::table::{Lines, check_not_input};
use evenkeel_common::{Error, Result, progress};
use evenkeel_language::LanguageChoice;
use evenkeel_moderation::detox::evaluation::{Evaluation, Scores, Summary};
use itertools::Itertools;

use super::io::Output;
use crate::config::Config;

const TABLE_HEADER: &str = "Method | STA | CS | FL | JS\n------ | --- | -- | -- | --\n";

#[derive(clap::Args)]
pub struct Args {
    /// The toxic texts, one a line
    #[arg(short, long, value_name = "FILE")]
    inputs: PathBuf,
    /// The detoxifier's outputs, line for line
    #[arg(short, long, value_name = "FILE")]
    preds: PathBuf,
    /// People's rewrites, line for line, which add chrF; repeat it for more, with empty lines where a text has fewer
    #[arg(short, long, value_name = "FILE")]
    references: Vec<PathBuf>,
    /// Rows to judge at a time
    #[arg(short, long = "batch_size", alias = "batch-size", value_name = "N", default_value_t = 32)]
    #[arg(value_parser = clap::value_parser!(u32).range(1..))]
    batch_size: u32,
    /// The method's name in the table [default: the name of the --preds file]
    #[arg(short, long, value_name = "NAME")]
    model: Option<String>,
    /// A Markdown table to add the result to, created if it is missing
    #[arg(short = 'f', long = "file", value_name = "FILE")]
    table: Option<PathBuf>,
    #[arg(long, default_value = "auto")]
    language: LanguageChoice,
    /// Print the means, unrounded, and the judges as JSON
    #[arg(long)]
    json: bool,
}

pub fn run(args: Args, config: &Config) -> Result<()> {
    let paths = [&args.inputs, &args.preds].into_iter().chain(&args.references).collect_vec();
    if paths.iter().filter(|path| path.as_os_str() == "-").count() > 1 {
        return Err(Error::Invalid("only one file can be standard input; save the others".into()));
    }
    args.table.iter().try_for_each(|table| check_not_input(table, &paths))?;
    let mut files: Vec<Lines> = paths.iter().map(|path| Lines::open(path)).try_collect()?;
    let (models, toxicity) = (config.models()?, config.toxicity()?);
    let job = models.job();
    let mut evaluation = Evaluation::new(&job, &toxicity, args.language)?;

    let (bar, mut count) = (progress::rows("Evaluating", None), 0);
    let rows = std::iter::from_fn(|| next_row(&mut files, &paths, &mut count).transpose());
    for batch in &rows.chunks(args.batch_size as usize) {
        let batch: Vec<Vec<String>> = batch.try_collect()?;
        evaluation.add(&batch.iter().map(|row| (row[0].as_str(), row[1].as_str())).collect_vec())?;
        batch.iter().try_for_each(|row| evaluation.add_references(&row[1], &row[2..]))?;
        bar.inc(batch.len() as u64);
    }
    bar.finish_and_clear();
    if count == 0 {
        return Err(Error::Invalid(format!("{} is empty; give one text a line", args.inputs.display())));
    }

    let summary = evaluation.summary(&models.statuses());
    let name = args.model.unwrap_or_else(|| args.preds.file_stem().unwrap_or_default().to_string_lossy().into_owned());
    let mut output = Output::stdout();
    if args.json { output.json(&summary) } else { output.line(describe(&name, &summary)) }?;
    output.flush()?;
    args.table.map_or(Ok(()), |path| add_to_table(&path, &name, summary.means))
}

/// One line of each file. They must end together.
fn next_row(files: &mut [Lines], paths: &[&PathBuf], count: &mut usize) -> Result<Option<Vec<String>>> {
    let lines: Vec<Option<String>> = files.iter_mut().map(|file| file.next().transpose()).try_collect()?;
    let Some(odd) = lines.iter().position(|line| line.is_some() != lines[0].is_some()) else {
        *count += usize::from(lines[0].is_some());
        return Ok(lines.into_iter().collect());
    };
    let [inputs, others] =
        [0, odd].map(|file| *count + lines[file].iter().count() + files[file].by_ref().map_while(Result::ok).count());
    Err(Error::Invalid(format!(
        "{} has {inputs} lines and {} has {others}; give one line for each input, an empty one where there is no text",
        paths[0].display(),
        paths[odd].display()
    )))
}

fn describe(name: &str, summary: &Summary) -> String {
    let Scores { sta, cs, fl, js, acceptable } = summary.means;
    let acceptable = acceptable.map(|share| format!("Acceptable: {share:.2}\n")).unwrap_or_default();
    let chrf = summary.chrf.map(|chrf| format!("chrF: {:.1}\n", 100.0 * chrf)).unwrap_or_default();
    let judges = summary.judges.iter().map(|(role, model)| format!("{role} by {model}")).join("; ");
    format!(
        "Model name: {name}\nSTA: {sta:.2}\nCS: {cs:.2}\nFL: {fl:.2}\nJS: {js:.2}\n{chrf}{acceptable}Judges: {judges}"
    )
}

fn add_to_table(path: &Path, name: &str, Scores { sta, cs, fl, js, .. }: Scores) -> Result<()> {
    let mut file = OpenOptions::new().read(true).append(true).create(true).open(path).map_err(Error::file(path))?;
    let mut existing = Vec::new();
    file.read_to_end(&mut existing).map_err(Error::file(path))?;
    let opening = match existing.last() {
        None => TABLE_HEADER,
        Some(b'\n') => "",
        Some(_) => "\n",
    };
    let name = name.replace('|', "\\|").replace('<', "&lt;").replace(['\n', '\r'], " ");
    writeln!(file, "{opening}{name} | {sta:.2} | {cs:.2} | {fl:.2} | **{js:.2}**").map_err(Error::file(path))
}
