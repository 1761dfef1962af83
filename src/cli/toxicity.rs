//! `evenkeel toxicity`.

use crate::Result;
use crate::config::Config;

#[derive(clap::Args)]
pub struct Args {}

pub fn run(_args: Args, _config: &Config) -> Result<()> {
    unimplemented!()
}
