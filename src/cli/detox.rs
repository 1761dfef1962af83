//! `evenkeel detox`.

use std::path::PathBuf;

use evenkeel_common::{Result, progress};
use evenkeel_moderation::detox::{Fallback, MIN_CONFIDENCE, Method, Request, as_strs};

use super::choices::ChoiceArgs;
use super::io::{Output, line_chunks};
use crate::config::{Config, choice, share};

const LINES_AT_ONCE: usize = 128;

#[derive(clap::Args)]
pub struct Args {
    /// Texts, one a line [default: standard input]
    #[arg(id = "texts", value_name = "FILE")]
    file: Option<PathBuf>,
    /// How to rewrite
    #[arg(long, default_value = "auto", value_parser = choice::<Method>())]
    method: Method,
    /// What to do where there is no rewrite
    #[arg(long, default_value = "mask", value_parser = choice::<Fallback>())]
    fallback: Fallback,
    /// Show a rewrite only if the chance that it is right is at least this
    #[arg(long, value_name = "CHANCE", default_value_t = MIN_CONFIDENCE, value_parser = share)]
    min_confidence: f32,
    /// List the rewrites that were weighed, with their scores
    #[arg(long, requires = "json")]
    explain: bool,
    /// For a masked or blocked text, print the rewrite that was tried; it may be offensive or false
    #[arg(long)]
    attempts: bool,
    /// Print each whole result as a line of JSON
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    choices: ChoiceArgs,
}

pub fn run(args: Args, config: &Config) -> Result<()> {
    let (toxicity, job) = (config.toxicity()?, config.models()?.job());
    let criteria = toxicity.criteria(&job, args.choices.into())?;
    let Args { method, fallback, min_confidence, explain, .. } = args;
    let request = Request { criteria, method, fallback, min_confidence, explain, longest_text: usize::MAX };
    let chunks = line_chunks(args.file.as_deref(), LINES_AT_ONCE)?;
    let detox = config.detox(toxicity)?;

    let (mut output, bar) = (Output::stdout(), progress::rows("Rewriting", None));
    for lines in chunks {
        let outcomes = detox.run(&job, &as_strs(&lines?), &request)?;
        bar.inc(outcomes.len() as u64);
        bar.suspend(|| {
            outcomes.into_iter().try_for_each(|outcome| match args.json {
                true => output.json(&outcome),
                false => output.line(outcome.attempt.filter(|_| args.attempts).or(outcome.text).unwrap_or_default()),
            })?;
            output.flush()
        })?;
    }
    bar.finish_and_clear();
    Ok(())
}
