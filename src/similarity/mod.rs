//! How much of a text's content a rewrite keeps.

use crate::Result;

#[derive(Clone, Debug, Default, clap::Args)]
#[group(id = "similarity-settings")]
pub struct Settings {
    /// The layer whose states BERTScore compares [default: bert_score's for a model that it lists, else the last]
    #[arg(long, global = true, env = "EVENKEEL_BERTSCORE_LAYER", value_name = "N", help_heading = "Similarity")]
    pub bertscore_layer: Option<usize>,
}

pub struct Similarity {
    pub settings: Settings,
}

impl Similarity {
    pub fn new(settings: &Settings) -> Result<Self> {
        Ok(Self { settings: settings.clone() })
    }
}
