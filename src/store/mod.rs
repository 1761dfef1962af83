//! store

#[derive(Clone, Debug, clap::Args)]
#[group(id = "store-settings")]
pub struct Settings {}
