//! Logs on standard error.

use std::io::{IsTerminal, stderr};

use evenkeel_common::{Error, Result};
use tracing::Level;
use tracing_subscriber::filter::{LevelFilter, Targets};
use tracing_subscriber::prelude::*;
use tracing_subscriber::{EnvFilter, fmt};

#[derive(clap::Args)]
#[group(id = "logging")]
pub struct Settings {
    /// What to log, such as `warn` or `warn,evenkeel=debug`. Libraries log only warnings and errors
    #[arg(long, value_name = "FILTER", global = true, env = "EVENKEEL_LOG", default_value = "warn,evenkeel=info")]
    log: String,
    /// `auto` is JSON for a server whose standard error is no terminal, and otherwise text
    #[arg(long, value_name = "FORMAT", value_enum, global = true, env = "EVENKEEL_LOG_FORMAT", default_value = "auto")]
    log_format: Format,
}

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
enum Format {
    Auto,
    Text,
    Json,
}

/// Whether each part of this is a level, or gives a target one.
pub fn names_levels(value: &str) -> bool {
    value.split(',').all(|part| part.rsplit('=').next().is_some_and(|level| level.parse::<LevelFilter>().is_ok()))
}

impl Settings {
    /// `filter` is for a command that takes `--log` itself.
    pub fn start(&self, filter: Option<&str>, serving: bool) -> Result<()> {
        let filter = EnvFilter::try_new(filter.unwrap_or(&self.log))
            .map_err(|cause| Error::Invalid(format!("--log: {cause}; give a level such as `info`")))?;
        // Libraries trace what they handle, as tokenizers does each text, so no filter reaches below their warnings.
        let allowed = Targets::new().with_default(Level::WARN).with_target("evenkeel", Level::TRACE);
        let terminal = stderr().is_terminal();
        let logs = fmt::layer().with_writer(stderr).with_target(false);
        let logs = if self.log_format == Format::Json || (self.log_format == Format::Auto && serving && !terminal) {
            logs.json().flatten_event(true).boxed()
        } else {
            logs.with_ansi(terminal).boxed()
        };
        tracing_subscriber::registry().with(logs).with(filter).with(allowed).init();
        Ok(())
    }
}
