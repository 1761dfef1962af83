//! The settings that commands share: flags, which become each crate's own settings, and the TOML file.

mod file;
mod jobs;
mod models;
mod storage;

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::Arc;

use clap::builder::{PossibleValue, PossibleValuesParser, Resettable, StyledStr, TypedValueParser};
use evenkeel_common::Result;
use evenkeel_models::Models;
use evenkeel_moderation::detox::Detox;
use evenkeel_moderation::toxicity::{Policy, Toxicity};
use evenkeel_similarity::Similarity;
use strum::{EnumMessage, VariantArray};

pub use self::file::File;
use self::jobs::{DetoxFlags, SimilarityFlags, ToxicityFlags};
pub use self::models::ModelFlags;
pub use self::storage::{RecordFlags, StoreFlags};

#[derive(Clone, Debug, clap::Args)]
pub struct Config {
    /// A TOML file of settings, whose keys are the flags' names
    #[arg(long = "config", id = "config", value_name = "FILE", global = true, env = "EVENKEEL_CONFIG")]
    pub file: Option<PathBuf>,
    /// A folder of your own language packs, one subfolder each
    #[arg(long, value_name = "DIR", global = true, env = "EVENKEEL_LANGUAGES_DIR")]
    pub languages_dir: Option<PathBuf>,
    #[command(flatten, next_help_heading = "Models")]
    pub models: ModelFlags,
    #[command(flatten, next_help_heading = "Toxicity")]
    pub toxicity: ToxicityFlags,
    #[command(flatten, next_help_heading = "Detoxification")]
    pub detox: DetoxFlags,
    #[command(flatten, next_help_heading = "Similarity")]
    pub similarity: SimilarityFlags,
    #[arg(skip)]
    pub policies: BTreeMap<String, Policy>,
}

impl Config {
    pub fn model_settings(&self) -> evenkeel_models::Settings {
        self.models.clone().into()
    }

    pub fn models(&self) -> Result<Models> {
        Models::new(&self.model_settings())
    }

    pub fn toxicity(&self) -> Result<Arc<Toxicity>> {
        Toxicity::new(&self.toxicity.clone().into(), self.policies.clone()).map(Arc::new)
    }

    pub fn detox(&self, toxicity: Arc<Toxicity>) -> Result<Detox> {
        Detox::new(&self.detox.clone().into(), toxicity)
    }

    pub fn similarity(&self) -> Result<Similarity> {
        Similarity::new(&self.similarity.clone().into())
    }
}

pub fn share(flag: &str) -> Result<f32, &'static str> {
    flag.parse().ok().filter(|share| (0.0..=1.0).contains(share)).ok_or("give a number from 0 to 1")
}

/// Parses a flag whose values are the variants of another crate's enum, with their doc comments as help.
pub fn choice<T: VariantArray + EnumMessage + Clone + Send + Sync>() -> impl TypedValueParser<Value = T> {
    let values = T::VARIANTS.iter().map(|variant| {
        let (name, aliases) = variant.get_serializations().split_last().expect("every variant has a name");
        PossibleValue::new(name)
            .aliases(aliases)
            .help(Resettable::from(variant.get_documentation().map(StyledStr::from)))
    });
    PossibleValuesParser::new(values).map(|name| {
        let chosen = T::VARIANTS.iter().find(|variant| variant.get_serializations().contains(&name.as_str()));
        chosen.expect("clap has checked the name").clone()
    })
}
