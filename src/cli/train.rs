//! `evenkeel train`.

use crate::Result;
use crate::config::Config;
use crate::train::{spelling, toxicity};

#[derive(clap::Args)]
pub struct Args {
    #[command(subcommand)]
    model: Model,
}

#[derive(clap::Subcommand)]
enum Model {
    /// A classifier of toxic texts and of the toxic words in them
    Toxicity(toxicity::Args),
    /// The statistics of words and letters that see through disguised spellings
    Spelling(spelling::Args),
}

pub fn run(args: Args, config: &Config) -> Result<()> {
    match args.model {
        Model::Toxicity(args) => toxicity::run(args, &config.inference),
        Model::Spelling(args) => spelling::run(args),
    }
}
