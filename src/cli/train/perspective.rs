//! The flags of `evenkeel train perspective`.

use std::path::PathBuf;

use evenkeel_moderation::train::perspective::Recipe;

#[derive(Clone, Debug, clap::Args)]
pub struct Args {
    /// A toxicity classifier's folder, into which perspective.json is written
    #[arg(value_name = "DIR")]
    model: PathBuf,
    /// A table with `text`, and Perspective's scores in columns named as its attributes; every fifth row is held out
    #[arg(value_name = "FILE")]
    table: PathBuf,
}

impl From<Args> for Recipe {
    fn from(Args { model, table }: Args) -> Self {
        Self { model, table }
    }
}
