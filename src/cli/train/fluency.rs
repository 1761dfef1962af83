//! The flags of `evenkeel train fluency`.

use std::path::PathBuf;

use evenkeel_moderation::train::fluency::Recipe;

use super::fitting::Fitting;

#[derive(Clone, Debug, clap::Args)]
pub struct Args {
    /// .txt lists of natural texts; tables with `text` and perhaps `acceptable` and `corrected`; tables of `toxic` and `neutral` pairs
    #[arg(required = true, value_name = "FILE")]
    files: Vec<PathBuf>,
    /// The most texts to take from each list or table of texts, at random; each gives two examples
    #[arg(long, value_name = "COUNT")]
    max_texts: Option<usize>,
    /// The same for each table of pairs
    #[arg(long, value_name = "COUNT")]
    max_pairs: Option<usize>,
    #[command(flatten)]
    options: Fitting,
}

impl From<Args> for Recipe {
    fn from(flags: Args) -> Self {
        Self {
            files: flags.files,
            max_texts: flags.max_texts,
            max_pairs: flags.max_pairs,
            options: flags.options.into(),
        }
    }
}
