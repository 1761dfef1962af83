//! The flags of `evenkeel train preservation`.

use std::path::PathBuf;

use evenkeel_language::LanguageChoice;
use evenkeel_similarity::train::preservation::Recipe;

use super::fitting::Fitting;

#[derive(Clone, Debug, clap::Args)]
#[group(id = "preservation")]
pub struct Args {
    /// A table of source, rewrite and human, on any scale. With a split column, only its train rows are used
    #[arg(long, value_name = "FILE", required_unless_present = "parallel")]
    judged: Vec<PathBuf>,
    /// A table of toxic, neutral1, neutral2..: rewrites that change only the tone
    #[arg(long, value_name = "FILE")]
    parallel: Option<PathBuf>,
    /// Take at most this many rows of --parallel
    #[arg(long, value_name = "N", requires = "parallel")]
    parallel_rows: Option<usize>,
    /// Ordinary texts, one a line. Edited copies with the base model's own scores keep the adapter general
    #[arg(long, value_name = "FILE")]
    rehearse: Option<PathBuf>,
    /// How many pairs to make of --rehearse
    #[arg(long, value_name = "N", default_value_t = 1000)]
    rehearse_rows: usize,
    /// Chooses the base model and the defaults
    #[arg(long, default_value = "auto")]
    language: LanguageChoice,
    /// Fit no blend of the logit with other signals
    #[arg(long)]
    no_blend: bool,
    /// Write the judged pairs that were held out to this TSV file
    #[arg(long, value_name = "FILE")]
    held_out: Option<PathBuf>,
    #[command(flatten)]
    options: Fitting,
}

impl From<Args> for Recipe {
    fn from(flags: Args) -> Self {
        Self {
            judged: flags.judged,
            parallel: flags.parallel,
            parallel_rows: flags.parallel_rows,
            rehearse: flags.rehearse,
            rehearse_rows: flags.rehearse_rows,
            language: flags.language,
            no_blend: flags.no_blend,
            held_out: flags.held_out,
            options: flags.options.into(),
        }
    }
}
