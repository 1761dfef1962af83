//! `evenkeel train`.

use crate::Result;
use crate::config::Config;
use crate::train::{edits, entities, fluency, preservation, replacements, spelling, toxicity};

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
    /// A corruption detector, which scores fluency
    Fluency(fluency::Args),
    /// The replacements that the `auto` method of detoxification makes
    Replacements(replacements::Args),
    /// A tagger of the words that `auto` should keep, delete or replace
    Edits(edits::Args),
    /// A cross-encoder that scores how much content a rewrite kept
    Preservation(preservation::Args),
    /// A tagger of people, places and organizations
    Entities(entities::Args),
}

pub fn run(args: Args, config: &Config) -> Result<()> {
    match args.model {
        Model::Toxicity(args) => toxicity::run(args, &config.inference),
        Model::Spelling(args) => spelling::run(args),
        Model::Fluency(args) => fluency::run(args, &config.inference),
        Model::Replacements(args) => replacements::run(args, &config.inference),
        Model::Edits(args) => edits::run(args, &config.inference),
        Model::Preservation(args) => preservation::run(args, &config.inference),
        Model::Entities(args) => entities::run(args, &config.inference),
    }
}
