//! The flags of `evenkeel train replacements`.

use std::path::PathBuf;

use evenkeel_moderation::train::replacements::Recipe;

#[derive(Clone, Debug, clap::Args)]
pub struct Args {
    /// Tables of one language, with a `toxic` column and one or more whose names start with `neutral`
    #[arg(required = true, value_name = "FILE")]
    tables: Vec<PathBuf>,
    /// A table with the same columns, of single words or idioms and their replacements in the same grammatical form
    #[arg(long, value_name = "FILE")]
    glossary: Vec<PathBuf>,
    /// More ordinary texts, one a line, from which to learn which words go together
    #[arg(long, value_name = "FILE")]
    ordinary: Vec<PathBuf>,
    /// The folder to write to; give it to --replacements
    #[arg(short, long, value_name = "FOLDER")]
    output: PathBuf,
    /// The percentage of texts to hold out and report chrF on
    #[arg(long, value_name = "PERCENT", default_value_t = 5, value_parser = clap::value_parser!(u64).range(..=50))]
    held_out: u64,
    #[arg(long, default_value_t = 1)]
    seed: u64,
}

impl From<Args> for Recipe {
    fn from(flags: Args) -> Self {
        Self {
            tables: flags.tables,
            glossary: flags.glossary,
            ordinary: flags.ordinary,
            output: flags.output,
            held_out: flags.held_out,
            seed: flags.seed,
        }
    }
}
