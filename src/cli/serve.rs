//! `evenkeel serve`.

use evenkeel_common::{Error, Result};

use crate::api;
use crate::config::{Config, StoreFlags};

/// High enough that only each route's own share of threads limits it. Threads start on demand and end when idle.
const BLOCKING_THREADS: usize = 8192;

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    pub server: api::Settings,
    #[command(flatten, next_help_heading = "Storage")]
    store: StoreFlags,
}

pub fn run(args: Args, config: &Config, reread: api::Reread) -> Result<()> {
    // The default hook prints the panic's message, which can quote a user's text.
    std::panic::set_hook(Box::new(|panic| {
        tracing::error!(location = panic.location().map(ToString::to_string), "a thread panicked; please report this");
    }));
    let runtime = tokio::runtime::Builder::new_multi_thread()
        .max_blocking_threads(BLOCKING_THREADS)
        .enable_all()
        .build()
        .map_err(Error::internal)?;
    let outcome = runtime.block_on(api::serve(args.server, &args.store.into(), config, reread));
    runtime.shutdown_background();
    outcome
}
