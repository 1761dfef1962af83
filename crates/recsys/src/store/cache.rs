//! What a replica keeps in memory, and bringing a log there up to date before it is queried.

use std::sync::{Arc, Mutex, MutexGuard};
use std::time::Instant;

use evenkeel_common::{Error, Result};
use foldhash::HashMap;
use futures_util::future::try_join;
use tokio::sync::OwnedMutexGuard;

use super::append::KnownIds;
use super::catalogs::StoredCatalog;
use super::logs::{Head, LogRow, no_log};
use super::{Store, chunks, compute};
use crate::Chunk;
use crate::analysis::Analysis;

/// A log with fewer turns is quick to load again, and takes far more memory for each turn than a large one.
const SMALL_LOG_TURNS: usize = 1000;
/// All small logs together.
const SMALL_LOGS_BYTES: usize = 4 << 20;

#[derive(Default)]
pub struct Cache {
    /// Each with its version.
    pub catalogs: Slots<Option<(i64, Arc<StoredCatalog>)>>,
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
    pub fn keep_only(&self, logs: &[LogRow], catalogs: &[(String,)]) {
        let generations: HashMap<&str, i64> = logs.iter().map(|log| (log.name.as_str(), log.head.generation)).collect();
        let generation = |name: &str| generations.get(name).copied();
        self.logs.all().retain(|name, slot| {
            slot.try_lock().map_or(true, |log| log.as_ref().is_some_and(|log| Some(log.generation) == generation(name)))
        });
        self.known_ids.all().retain(|name, _| generation(name).is_some());
        self.catalogs.all().retain(|name, _| catalogs.iter().any(|catalog| catalog.0 == *name));
    }

    /// Drops the logs that were used longest ago, but never the last one used or one in use.
    fn trim(&self, budget: usize) {
        let mut logs = self.logs.all();
        let usage = |slot: &Slot<Option<Loaded>>| {
            slot.try_lock().ok()?.as_ref().map(|log| (log.used_at, log.analysis.bytes(), log.analysis.turns()))
        };
        let mut idle: Vec<_> = logs.iter().filter_map(|(name, slot)| Some((usage(slot)?, name.clone()))).collect();
        idle.sort();
        let (mut total, mut small_total) = (0, 0);
        for (newer, ((_, bytes, turns), name)) in idle.into_iter().rev().enumerate() {
            let is_small = turns < SMALL_LOG_TURNS;
            total += bytes;
            small_total += if is_small { bytes } else { 0 };
            if newer > 0 && (total > budget || is_small && small_total > SMALL_LOGS_BYTES) {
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
            let catalog = self.stored_catalog(&head.catalog).await?.versions.clone();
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

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Catalog;
    use crate::input::{Input, LogReader};

    fn load(cache: &Cache, name: &str, turns: usize) {
        let reader = LogReader { catalog: Arc::new(Catalog::of(&[("a", 1.0)])), item_order: None };
        let turn = "{\"conversation_id\": 1, \"recommended\": [\"a\"]}\n";
        let mut analysis = Analysis::new(reader.catalog.clone());
        let input = Input::new(name, std::io::Cursor::new(turn.repeat(turns)));
        let extend = |chunk| {
            analysis.extend(chunk, 0);
            Ok(())
        };
        reader.read(input, extend).unwrap();
        analysis.means(&Default::default());
        *cache.logs.slot(name).try_lock().unwrap() = Some(Loaded { generation: 0, analysis, used_at: Instant::now() });
    }

    #[test]
    fn many_small_logs_give_way_to_each_other_and_leave_a_large_one_loaded() {
        let cache = Cache::default();
        load(&cache, "large", SMALL_LOG_TURNS);
        (0..600).for_each(|number| load(&cache, &number.to_string(), 1));
        cache.trim(1 << 30);
        assert_eq!(["large", "0", "599"].map(|name| cache.logs.all().contains_key(name)), [true, false, true]);
    }
}
