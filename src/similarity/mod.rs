//! similarity

#[derive(Clone, Debug, clap::Args)]
#[group(id = "similarity-settings")]
pub struct Settings {}
