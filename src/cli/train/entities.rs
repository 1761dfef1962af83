//! The flags of `evenkeel train entities`.

use std::path::PathBuf;

use evenkeel_similarity::train::entities::Recipe;

use super::fitting::Fitting;

#[derive(Clone, Debug, clap::Args)]
#[group(id = "entities")]
pub struct Args {
    /// English texts, one a line, which the model in the en.entities role labels
    #[arg(long, value_name = "FILE", required = true)]
    english: Vec<PathBuf>,
    /// Russian texts, one a line, written with their usual capitals
    // Two fits follow each other, and a checkpoint holds one.
    #[arg(long, value_name = "FILE", conflicts_with_all = ["resume", "stop_after"])]
    russian: Vec<PathBuf>,
    /// The most texts with a name to take of each language. Half as many without one are added
    #[arg(long, value_name = "N", default_value_t = 3000)]
    texts: usize,
    #[command(flatten)]
    options: Fitting,
}

impl From<Args> for Recipe {
    fn from(flags: Args) -> Self {
        Self { english: flags.english, russian: flags.russian, texts: flags.texts, options: flags.options.into() }
    }
}
