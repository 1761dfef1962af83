//! The flags of `evenkeel train edits`.

use std::path::PathBuf;

use evenkeel_moderation::train::edits::Recipe;

use super::fitting::Fitting;

#[derive(Clone, Debug, clap::Args)]
#[group(id = "edits")]
pub struct Args {
    /// Tables with a `toxic` column and one or more whose names start with `neutral`. A row with no rewrite is a text
    /// that has nothing to save
    #[arg(required = true, value_name = "FILE")]
    tables: Vec<PathBuf>,
    /// How many of the commonest replacements get a tag of their own
    #[arg(long, value_name = "N", default_value_t = 256)]
    replacements_named: usize,
    #[command(flatten)]
    options: Fitting,
}

impl From<Args> for Recipe {
    fn from(flags: Args) -> Self {
        Self { tables: flags.tables, replacements_named: flags.replacements_named, options: flags.options.into() }
    }
}
