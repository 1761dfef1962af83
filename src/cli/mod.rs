//! The command line: one file a command, each a few lines around the library code that its route calls too.

mod augment;
mod bias;
mod choices;
mod correlate;
mod detox;
mod evaluate;
mod figures;
mod health;
pub mod io;
mod log_flags;
mod logging;
mod measure;
mod models;
mod rerank;
mod serve;
mod similarity;
mod systems;
mod toxicity;
mod tradeoff;
mod train;
mod trial;

use std::path::PathBuf;
use std::process::ExitCode;

use clap::{Arg, CommandFactory, FromArgMatches, Parser, Subcommand, value_parser};
use evenkeel_common::{Error, Result};

pub use self::train::Fitting;
use crate::api;
use crate::config::{self, Config};

#[derive(Parser)]
#[command(version, about, max_term_width = 120)]
#[command(after_help = "A flag beats its EVENKEEL_* variable, which beats the --config file.")]
struct Cli {
    #[command(subcommand)]
    command: Command,
    #[command(flatten, next_help_heading = "General")]
    logging: logging::Settings,
    #[command(flatten)]
    config: Config,
}

#[derive(Subcommand)]
enum Command {
    /// Run the HTTP service
    Serve(Box<serve::Args>),
    /// Score texts for toxicity, one a line
    Toxicity(toxicity::Args),
    /// Measure the toxicity classifier on your own labelled texts
    Measure(measure::Args),
    /// Rewrite toxic texts, one a line
    Detox(detox::Args),
    /// Score a detoxifier's outputs for style, content and fluency
    Evaluate(evaluate::Args),
    /// Score how well each rewrite in a table keeps its source's content
    Similarity(similarity::Args),
    /// Measure how well similarity metrics agree with human judgements
    Correlate(correlate::Args),
    /// Report the popularity bias in a recommender's log
    Bias(bias::Args),
    /// Reorder a recommender's lists to lower their popularity bias, one a line
    Rerank(rerank::Args),
    /// Show what each strength of re-ranking does to the bias and the accuracy of a log
    Tradeoff(tradeoff::Args),
    /// Make training data that counters popularity bias
    Augment(augment::Args),
    /// Fit a model to your own data
    Train(train::Args),
    /// List, download and check models
    Models(models::Args),
    /// Check that a server on this machine answers, as a container's health check
    Health(health::Args),
}

pub fn run() -> ExitCode {
    match parse().and_then(dispatch) {
        // A command is cancelled only when the reader of its output has had enough, as `head` does.
        Ok(()) | Err(Error::Cancelled) => ExitCode::SUCCESS,
        Err(error) => {
            eprintln!("error: {error}");
            ExitCode::FAILURE
        }
    }
}

/// Parses twice: first only to find the config file, whose values are the second pass's defaults, and the language packs,
/// whose codes it accepts.
fn parse() -> Result<Cli> {
    let path = first_pass();
    let file = path("config").as_deref().map(config::File::read).transpose()?.unwrap_or_default();
    if let Some(folder) = path("languages_dir").or_else(|| file.path_setting("languages-dir")) {
        evenkeel_language::add_packs(&folder)?;
    }
    let matches = file.apply(Cli::command())?.get_matches();
    let mut cli = Cli::from_arg_matches(&matches).unwrap_or_else(|error| error.exit());
    cli.config.policies = file.policies;
    Ok(cli)
}

/// `parse` for a server that is running, which no error may end.
fn reread() -> Result<(api::Settings, Config)> {
    let path =
        first_pass()("config").ok_or_else(|| Error::Invalid("the server was started with no --config".into()))?;
    let file = config::File::read(&path)?;
    let cli = file.apply(Cli::command())?.try_get_matches().and_then(|matches| Cli::from_arg_matches(&matches));
    // clap's own message may quote a key.
    match cli.map_err(|error| Error::Invalid(format!("{}: {}", path.display(), error.kind())))? {
        Cli { command: Command::Serve(args), config, .. } => {
            Ok((args.server, Config { policies: file.policies, ..config }))
        }
        _ => Err(Error::internal("only a server reads its settings again")),
    }
}

/// Looks up the paths that flags and variables give, by their ids.
fn first_pass() -> impl Fn(&str) -> Option<PathBuf> {
    let matches = taking_any_value(Cli::command()).ignore_errors(true).try_get_matches().ok();
    move |id| matches.as_ref()?.get_one::<PathBuf>(id).cloned()
}

/// clap stops at the first value that it refuses, and would miss the flags after it.
fn taking_any_value(command: clap::Command) -> clap::Command {
    let any = |arg: Arg| if arg.get_action().takes_values() { arg.value_parser(value_parser!(PathBuf)) } else { arg };
    command.mut_args(any).mut_subcommands(taking_any_value)
}

fn dispatch(Cli { command, logging, config }: Cli) -> Result<()> {
    let filter = if let Command::Augment(args) = &command { args.log_filter() } else { None };
    logging.start(filter, matches!(command, Command::Serve(_)))?;
    match command {
        Command::Serve(args) => serve::run(*args, &config, reread),
        Command::Toxicity(args) => toxicity::run(args, &config),
        Command::Measure(args) => measure::run(args, &config),
        Command::Detox(args) => detox::run(args, &config),
        Command::Evaluate(args) => evaluate::run(args, &config),
        Command::Similarity(args) => similarity::run(args, &config),
        Command::Correlate(args) => correlate::run(args, &config),
        Command::Bias(args) => bias::run(args, &config),
        Command::Rerank(args) => rerank::run(args, &config),
        Command::Tradeoff(args) => tradeoff::run(args, &config),
        Command::Augment(args) => augment::run(args, &config),
        Command::Train(args) => train::run(args, &config),
        Command::Models(args) => models::run(args, &config),
        Command::Health(args) => health::run(args),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_flags_are_consistent() {
        Cli::command().debug_assert();
    }
}
