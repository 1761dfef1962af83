//! toxicity

#[derive(Clone, Debug, clap::Args)]
#[group(id = "toxicity-settings")]
pub struct Settings {}
