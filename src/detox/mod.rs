//! detox

#[derive(Clone, Debug, clap::Args)]
#[group(id = "detox-settings")]
pub struct Settings {}
