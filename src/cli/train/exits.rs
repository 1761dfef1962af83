//! The flags of `evenkeel train exits`.

use std::path::PathBuf;

use evenkeel_moderation::train::toxicity::Input;
use evenkeel_moderation::train::toxicity::exits::Recipe;

#[derive(Clone, Debug, clap::Args)]
pub struct Args {
    /// A folder from `train toxicity`, into which exits.safetensors is written
    #[arg(value_name = "DIR")]
    model: PathBuf,
    /// Tables with a `text` column, or .txt files with a text a line; they need no labels
    #[arg(required = true, value_name = "FILE[:ROWS]")]
    tables: Vec<Input>,
    /// Texts of every kind that the model flags, which nothing has learned from; they decide how sure an exit must be
    #[arg(long, required = true, value_name = "FILE[:ROWS]", num_args = 1..)]
    held_out: Vec<Input>,
}

impl From<Args> for Recipe {
    fn from(Args { model, tables, held_out }: Args) -> Self {
        Self { model, tables, held_out }
    }
}
