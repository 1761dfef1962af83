//! Taking new policies and keys on SIGHUP.

use std::io;

use evenkeel_common::{Error, Result};
use evenkeel_moderation::toxicity::NamedPolicies;
use futures_util::stream::{self, BoxStream, StreamExt};

use super::{AppState, Settings};
use crate::config::Config;

/// Gives the settings that the server would have if it started now.
pub type Reread = fn() -> Result<(Settings, Config)>;

#[cfg(unix)]
pub fn hangups() -> io::Result<BoxStream<'static, ()>> {
    use tokio::signal::unix::{SignalKind, signal};

    let mut signal = signal(SignalKind::hangup())?;
    Ok(stream::poll_fn(move |context| signal.poll_recv(context)).boxed())
}

#[cfg(windows)]
pub fn hangups() -> io::Result<BoxStream<'static, ()>> {
    Ok(stream::empty().boxed())
}

pub async fn on_each(mut hangups: BoxStream<'static, ()>, reread: Reread, state: AppState) {
    while hangups.next().await.is_some() {
        let state = state.clone();
        let task = tokio::task::spawn_blocking(move || reload(reread, &state));
        let result = match task.await.map_err(Error::internal).flatten() {
            Ok(()) => {
                tracing::info!("reloaded the policies and keys; other settings change only with a restart");
                "ok"
            }
            Err(error) => {
                tracing::error!(%error, "the reload failed, so the old policies and keys stay");
                "failed"
            }
        };
        metrics::counter!("evenkeel_config_reloads_total", "result" => result).increment(1);
    }
}

/// Changes both or neither.
fn reload(reread: Reread, state: &AppState) -> Result<()> {
    let (settings, config) = reread()?;
    let policies = NamedPolicies::new(&config.policies)?;
    policies.check_labels(&state.models.job())?;
    state.access.replace_keys(&settings.access)?;
    state.toxicity.replace_policies(policies);
    Ok(())
}
