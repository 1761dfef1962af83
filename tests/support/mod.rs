//! What the test binaries share. Each uses only a part of it.
#![allow(dead_code)]

pub mod checkpoint;
pub mod models;

use std::path::Path;
use std::process::Command;

/// The built binary, cut off from the developer's settings.
pub fn binary() -> Command {
    let mut command = Command::new(env!("CARGO_BIN_EXE_evenkeel"));
    for (name, _) in std::env::vars_os().filter(|(name, _)| name.to_string_lossy().starts_with("EVENKEEL_")) {
        command.env_remove(name);
    }
    command
}

/// `binary`, also cut off from the network, with its models and data under `home`.
pub fn isolated_binary(home: &Path) -> Command {
    let mut command = binary();
    command.env("EVENKEEL_OFFLINE", "true").env("EVENKEEL_MODELS_DIR", home.join("models"));
    command.env("EVENKEEL_DATABASE", format!("sqlite://{}", home.join("test.db").display()));
    command.env("HOME", home).env("XDG_CACHE_HOME", home.join("cache")).env("XDG_DATA_HOME", home.join("data"));
    command
}
