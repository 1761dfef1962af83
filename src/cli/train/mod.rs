//! `evenkeel train`.

mod calibration;
mod edits;
mod entities;
mod exits;
mod fitting;
mod fluency;
mod identifier;
mod judge;
mod meaning;
mod perspective;
mod preservation;
mod replacements;
mod spelling;
mod toxicity;

use evenkeel_common::Result;
use evenkeel_moderation::train as moderation;
use evenkeel_similarity::train as similarity;

pub use self::fitting::Fitting;
use crate::config::Config;

#[derive(clap::Args)]
pub struct Args {
    #[command(subcommand)]
    model: Model,
}

#[derive(clap::Subcommand)]
enum Model {
    /// A classifier of toxic texts and of the toxic words in them
    Toxicity(toxicity::Args),
    /// The scores of such a classifier, so that they mean the same in each language
    Calibration(calibration::Args),
    /// Heads on such a classifier's early layers, by which plainly clean text skips the rest
    Exits(exits::Args),
    /// The map from such a classifier's scores to Perspective's scale
    Perspective(perspective::Args),
    /// The statistics of words and letters that see through disguised spellings
    Spelling(spelling::Args),
    /// The classifier that tells languages apart
    Identifier(identifier::Args),
    /// A corruption detector, which scores fluency
    Fluency(fluency::Args),
    /// The replacements that the `auto` method of detoxification makes
    Replacements(replacements::Args),
    /// A tagger of the words that `auto` should keep, delete or replace
    Edits(edits::Args),
    /// The model behind `preservation`, `entailment`, the verdict and the judge of rewrites
    Meaning(meaning::Args),
    /// A cross-encoder that scores how much content a rewrite kept
    Preservation(preservation::Args),
    /// The weights that give a meaning model's confidence in a detoxified text
    Judge(judge::Args),
    /// A tagger of people, places and organizations
    Entities(entities::Args),
}

pub fn run(args: Args, config: &Config) -> Result<()> {
    let models = config.model_settings();
    match args.model {
        Model::Toxicity(args) => moderation::toxicity::run(args.into(), &models),
        Model::Calibration(args) => moderation::toxicity::calibration::run(args.into(), &models),
        Model::Exits(args) => moderation::toxicity::exits::run(args.into(), &models),
        Model::Perspective(args) => moderation::perspective::run(args.into(), &models, &config.toxicity.clone().into()),
        Model::Spelling(args) => moderation::spelling::run(args.into()),
        Model::Identifier(args) => evenkeel_language::identify::train::run(&args.table, &args.output),
        Model::Fluency(args) => moderation::fluency::run(args.into(), &models),
        Model::Replacements(args) => moderation::replacements::run(args.into(), &models),
        Model::Edits(args) => moderation::edits::run(args.into(), &models),
        Model::Meaning(args) => similarity::meaning::run(args.into(), &models),
        Model::Preservation(args) => similarity::preservation::run(args.into(), &models),
        Model::Judge(args) => moderation::judge::run(args.into(), &models, &*config.toxicity()?),
        Model::Entities(args) => similarity::entities::run(args.into(), &models),
    }
}
