//! The flags of `evenkeel train spelling`.

use std::path::PathBuf;

use evenkeel_moderation::train::spelling::Recipe;

#[derive(Clone, Debug, clap::Args)]
pub struct Args {
    /// Tables as for `train toxicity`, which show the rude words and add the words of chat
    #[arg(required = true)]
    tables: Vec<PathBuf>,
    /// A table of English and Russian words: `word`, and its `frequency` as a share of its language
    #[arg(long, value_name = "FILE")]
    frequencies: PathBuf,
    /// How many words to keep of each language
    #[arg(long, default_value_t = 130_000)]
    words: usize,
    /// The file to write
    #[arg(short, long)]
    output: PathBuf,
}

impl From<Args> for Recipe {
    fn from(flags: Args) -> Self {
        Self { tables: flags.tables, frequencies: flags.frequencies, words: flags.words, output: flags.output }
    }
}
