//! Catalogs and logs in SQLite or PostgreSQL, through one piece of code. `docs/storage.md` explains the layout.
//!
//! The database is the only truth. All that a replica keeps is cached by versions that it checks on every request.

mod append;
mod cache;
mod catalog_change;
mod catalogs;
mod chunks;
mod database;
mod gauges;
mod logs;
mod removal;
mod upkeep;
mod upload;

use std::sync::Arc;
use std::time::Duration;

pub use catalog_change::CatalogChange;
pub use catalogs::CatalogInfo;
use evenkeel_common::{Error, Result};
pub use logs::{LogInfo, Turns};
pub use removal::Removal;
use tokio::sync::mpsc;
pub use upload::Stored;

use self::cache::Cache;
use self::database::Database;
use self::gauges::{Change, Gauges};
use crate::input::Limits;
use crate::workers;

/// The flags of the same names explain each field.
#[derive(Clone, Debug)]
pub struct Settings {
    pub database: Option<String>,
    pub max_upload_bytes: u64,
    pub limits: Limits,
    pub log_cache_bytes: usize,
    pub gauge_window: Duration,
    pub upkeep_interval: Duration,
}

/// Cheap to clone.
#[derive(Clone)]
pub struct Store {
    database: Database,
    settings: Arc<Settings>,
    cache: Arc<Cache>,
    changes: mpsc::UnboundedSender<Change>,
}

impl Store {
    /// Connects, migrates, and starts the upkeep of logs in the background.
    pub async fn open(settings: &Settings) -> Result<Self> {
        workers::yield_to_other_work();
        let database = Database::open(settings.database.as_deref()).await?;
        let (changes, receiver) = mpsc::unbounded_channel();
        let store = Self { database, settings: Arc::new(settings.clone()), cache: Arc::default(), changes };
        tokio::spawn(store.clone().run_upkeep());
        if !settings.gauge_window.is_zero() {
            tokio::spawn(Gauges::new(store.clone()).run(receiver));
        }
        Ok(store)
    }

    pub fn settings(&self) -> &Settings {
        &self.settings
    }

    fn notify_gauges(&self, change: Change) {
        // Fails where the gauges are off.
        _ = self.changes.send(change);
    }

    /// Runs work on a task of its own, so that it finishes and cleans up even if its client leaves.
    async fn detached<T: Send + 'static>(&self, work: impl Future<Output = Result<T>> + Send + 'static) -> Result<T> {
        let database = self.database.clone();
        let task = tokio::spawn(async move { database.with_timeout(work).await });
        task.await.map_err(|_| Error::internal("the work on the log failed"))?
    }
}

/// Does heavy work on the analytics threads.
async fn compute<T: Send + 'static>(work: impl FnOnce() -> Result<T> + Send + 'static) -> Result<T> {
    let (sender, receiver) = tokio::sync::oneshot::channel();
    workers::POOL.spawn_fifo(move || _ = sender.send(work()));
    receiver.await.map_err(|_| Error::internal("the work on the log failed"))?
}

/// Reads an upload on a thread of its own, since it waits on the client for as long as that takes.
fn read_upload<T: Send + 'static>(
    work: impl FnOnce() -> Result<T> + Send + 'static,
) -> impl Future<Output = Result<T>> + Send {
    let (sender, receiver) = tokio::sync::oneshot::channel();
    let thread = std::thread::Builder::new().name("upload".into()).spawn(move || {
        workers::set_priority();
        _ = sender.send(work());
    });
    async move {
        thread.map_err(|cause| Error::Unavailable(format!("no thread can be started ({cause}); retry later")))?;
        receiver.await.map_err(|_| Error::internal("reading the upload failed"))?
    }
}

/// For ids and versions, which replicas must be able to make without asking each other.
fn random_id() -> i64 {
    rand::random()
}
