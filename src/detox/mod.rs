//! Rewriting toxic messages, and evaluating rewrites.

use std::path::PathBuf;
use std::sync::Arc;

use crate::Result;
use crate::inference::Role;
use crate::toxicity::Toxicity;

#[derive(Clone, Debug, clap::Args)]
#[group(id = "detox-settings")]
pub struct Settings {
    /// Words for the `delete` method to remove, one a line; without it, `delete` asks the toxic-word classifier
    #[arg(long, global = true, env = "EVENKEEL_VOCABULARY", value_name = "FILE")]
    pub vocabulary: Option<PathBuf>,
}

pub struct Detox {
    pub toxicity: Arc<Toxicity>,
}

impl Detox {
    /// The roles that rewriting and its evaluation call, in the order in which to load them.
    pub const ROLES: &[Role] = &[
        Role::Toxicity,
        Role::ToxicWords,
        Role::Fluency,
        Role::Embedding,
        Role::Entities,
        Role::MaskedLm,
        Role::WordVectors,
        Role::Generator,
    ];

    pub fn new(_settings: &Settings, toxicity: Arc<Toxicity>) -> Result<Self> {
        Ok(Self { toxicity })
    }
}
