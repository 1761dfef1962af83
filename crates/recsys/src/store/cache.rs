//! What a replica keeps in memory, and bringing a log there up to date before it is queried.

use std::sync::{Arc, Mutex, MutexGuard};
use std::time::Instant;

use evenkeel_common::{Error, Result};
use foldhash::HashMap;
use futures_util::future::try_join;
use tokio::sync::OwnedMutexGuard;

use super::append::KnownIds;
use super::logs::{Head, LogRow, no_log};
use super::{CatalogInfo, Store, chunks, compute};
use crate::Chunk;
use crate::analysis::Analysis;
use crate::input::LogReader;

#[derive(Default)]
pub struct Cache {
    /// Each with its version.
    pub catalogs: Slots<Option<(i64, Arc<LogReader>)>>,
    pub known_ids: Slots<KnownIds>,
    logs: Slots<Option<Loaded>>,
}

struct Loaded {
    generation: i64,
    analysis: Analysis,
    used_at: Instant,
}

type Slot<T> = Arc<tokio::sync::Mutex<T>>;

/// A value and a lock for each name.
#[derive(Default)]
pub struct Slots<T>(Mutex<HashMap<String, Slot<T>>>);

impl<T: Default> Slots<T> {
    pub fn slot(&self, name: &str) -> Slot<T> {
        self.all().entry(name.to_owned()).or_default().clone()
    }

    fn all(&self) -> MutexGuard<'_, HashMap<String, Slot<T>>> {
        self.0.lock().expect("nothing panics while holding the map")
    }
}

impl Cache {
    pub fn forget_log(&self, name: &str) {
        self.logs.all().remove(name);
        self.known_ids.all().remove(name);
    }

    /// Forgets what other replicas have deleted or replaced.
    pub fn keep_only(&self, logs: &[LogRow], catalogs: &[CatalogInfo]) {
        let generations: HashMap<&str, i64> = logs.iter().map(|log| (log.name.as_str(), log.head.generation)).collect();
        let generation = |name: &str| generations.get(name).copied();
        self.logs.all().retain(|name, slot| {
            slot.try_lock().map_or(true, |log| log.as_ref().is_some_and(|log| Some(log.generation) == generation(name)))
        });
        self.known_ids.all().retain(|name, _| generation(name).is_some());
        self.catalogs.all().retain(|name, _| catalogs.iter().any(|catalog| catalog.name == *name));
    }

    /// Drops the logs that were used longest ago, but never the last one used or one in use.
    fn trim(&self, budget: usize) {
        let mut logs = self.logs.all();
        let size =
            |slot: &Slot<Option<Loaded>>| slot.try_lock().ok()?.as_ref().map(|log| (log.used_at, log.analysis.bytes()));
        let mut idle: Vec<_> = logs.iter().filter_map(|(name, slot)| Some((size(slot)?, name.clone()))).collect();
        idle.sort();
        let mut total = 0;
        for (newer, ((_, bytes), name)) in idle.into_iter().rev().enumerate() {
            total += bytes;
            if newer > 0 && total > budget {
                logs.remove(&name);
            }
        }
    }
}

impl Store {
    /// Runs a query on the log and its catalog as they are now.
    pub async fn analyse<T: Send + 'static>(
        &self,
        name: &str,
        query: impl FnOnce(&mut Analysis) -> Result<T> + Send + 'static,
    ) -> Result<T> {
        // The timeout covers the wait for the slot, or queries in line for one log would each wait out their own.
        self.database
            .with_timeout(async {
                let slot = self.cache.logs.slot(name).lock_owned().await;
                // A long load is not lost when an impatient client leaves and asks again.
                self.detached(self.clone().load_and_query(name.to_owned(), slot, query)).await
            })
            .await
    }

    async fn load_and_query<T: Send + 'static>(
        self,
        name: String,
        mut slot: OwnedMutexGuard<Option<Loaded>>,
        query: impl FnOnce(&mut Analysis) -> Result<T> + Send + 'static,
    ) -> Result<T> {
        let mut loaded = self.load(&name, &mut slot).await?;
        let answer = compute(move || {
            let answer = query(&mut loaded.analysis);
            *slot = Some(Loaded { used_at: Instant::now(), ..loaded });
            answer
        });
        let answer = answer.await;
        self.cache.trim(self.settings.log_cache_bytes);
        answer
    }

    /// Takes the log out of its slot, so that a failure halfway leaves nothing wrong behind.
    async fn load(&self, name: &str, slot: &mut Option<Loaded>) -> Result<Loaded> {
        // The log may be replaced while it is read, so try again. Missing chunks twice in one generation are damage.
        let mut last_tried = None;
        loop {
            let head = self.head(name).await?.ok_or_else(|| no_log(name))?;
            if last_tried.replace(head.generation) == Some(head.generation) {
                return Err(Error::Internal(format!("chunks of the log {name} are missing; upload it again")));
            }
            let catalog = self.catalog(&head.catalog).await?;
            // A database restored from a backup has the same generation with fewer turns.
            let is_prefix =
                |log: &Loaded| log.generation == head.generation && log.analysis.turns() as i64 <= head.turns;
            let cached = slot.take().filter(is_prefix).map(|log| log.analysis);
            let mut analysis = cached.unwrap_or_else(|| Analysis::new(catalog.clone()));
            analysis.set_catalog(catalog);
            if let Some(analysis) = self.catch_up(analysis, &head).await? {
                return Ok(Loaded { generation: head.generation, analysis, used_at: Instant::now() });
            }
        }
    }

    /// `None` if the generation ends meanwhile. Each batch of chunks is indexed while the next is fetched.
    async fn catch_up(&self, mut analysis: Analysis, head: &Head) -> Result<Option<Analysis>> {
        let fetch = async |start: i64| {
            if start < head.turns {
                chunks::after(&self.database, head.generation, start).await
            } else {
                Ok(Vec::new())
            }
        };
        let mut batch = fetch(analysis.turns() as i64).await?;
        while let Some(end) = batch.last().map(|chunk| chunk.turns.end) {
            let indexing = compute(move || {
                for chunk in batch {
                    let known = analysis.turns() - chunk.turns.start as usize;
                    analysis.extend(Chunk::from_bytes(&chunk.data)?, known);
                }
                Ok(analysis)
            });
            (analysis, batch) = try_join(indexing, fetch(end)).await?;
        }
        Ok((analysis.turns() as i64 >= head.turns).then_some(analysis))
    }
}
