//! The flags of `evenkeel train judge`.

use std::path::PathBuf;

use evenkeel_language::LanguageChoice;
use evenkeel_moderation::train::judge::Recipe;

#[derive(Clone, Debug, clap::Args)]
pub struct Args {
    /// A folder from `train meaning`, to which the weights are added
    #[arg(value_name = "DIR")]
    model: PathBuf,
    /// Tables with `source`, `rewrite` and `acceptable`, of rewrites that the model has not learned from
    #[arg(required = true, value_name = "FILE")]
    tables: Vec<PathBuf>,
    /// The language of the sources; each that has 100 rows or more gets weights of its own
    #[arg(long, default_value = "auto")]
    language: LanguageChoice,
}

impl From<Args> for Recipe {
    fn from(Args { model, tables, language }: Args) -> Self {
        Self { model, tables, language }
    }
}
