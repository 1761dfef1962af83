//! Appending turns so that a retry, to any replica, stores nothing twice.

use std::io::{self, Read};
use std::sync::{Arc, Mutex};

use evenkeel_common::{Error, Result};
use foldhash::HashSet;
use futures_util::TryStreamExt;
use xxhash_rust::xxh3::Xxh3;

use super::chunks::{self, Encoded, Stage, Staged};
use super::database::{Transaction, sql};
use super::gauges::Change;
use super::logs::{self, Head, no_log};
use super::{Store, Stored, compute};
use crate::input::Input;
use crate::{Chunk, time};

/// The hashed ids of a log's first `turns` turns.
#[derive(Default)]
pub struct KnownIds {
    generation: i64,
    turns: i64,
    fingerprints: HashSet<u128>,
}

impl KnownIds {
    async fn catch_up(&mut self, db: &mut Transaction, head: &Head) -> Result<()> {
        if self.generation != head.generation {
            *self = Self { generation: head.generation, ..Self::default() };
        }
        let query = sql("SELECT d.fingerprints FROM chunks c JOIN chunk_data d ON d.chunk = c.id \
            WHERE c.generation = $1 AND c.end_turn > $2");
        let mut rows = query.integer(head.generation).integer(self.turns).fetch::<(Vec<u8>,)>(db);
        while let Some((bytes,)) = rows.try_next().await? {
            self.fingerprints.extend(bytes.as_chunks().0.iter().copied().map(u128::from_le_bytes));
        }
        self.turns = head.turns;
        Ok(())
    }

    /// The chunk itself if all its turns are new, and otherwise a copy of the new ones, if there are any.
    async fn new_part(&self, db: &mut Transaction, stage: &mut Stage, chunk: Staged) -> Result<Option<Staged>> {
        let repeated: HashSet<u128> =
            chunk.fingerprints.iter().copied().filter(|id| self.fingerprints.contains(id)).collect();
        if repeated.is_empty() || repeated.len() as i64 == chunk.turns {
            return Ok(repeated.is_empty().then_some(chunk));
        }
        let Some(data) = chunks::load(db, chunk.id).await? else { return Ok(Some(chunk)) };
        let rest = compute(move || {
            let rest = Chunk::from_bytes(&data)?
                .retain(|turn| turn.details.fingerprint().is_none_or(|id| !repeated.contains(&id)));
            Ok(Encoded::from(&rest))
        });
        stage.add(db, rest.await?).await.map(Some)
    }
}

/// Hashes what is read, to tell a retry from another upload under the same key.
struct HashingReader(Box<dyn Read + Send>, Arc<Mutex<Xxh3>>);

impl Read for HashingReader {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let count = self.0.read(buffer)?;
        self.1.lock().expect("hashing doesn't panic").update(&buffer[..count]);
        Ok(count)
    }
}

impl Store {
    /// All or nothing. With a catalog, a log that doesn't exist is created.
    pub async fn append(
        &self,
        name: String,
        catalog: Option<String>,
        key: Option<String>,
        input: Input,
    ) -> Result<Stored> {
        let store = self.clone();
        self.detached(async move {
            let mut stage = Stage::new();
            let outcome = store.stage_and_append(name, catalog, key, input, &mut stage).await;
            if !outcome.as_ref().is_ok_and(|stored| stored.receipt.skipped == 0 && !stored.repeated) {
                stage.clear(&store.database).await;
            }
            outcome
        })
        .await
    }

    async fn stage_and_append(
        &self,
        name: String,
        catalog: Option<String>,
        key: Option<String>,
        mut input: Input,
        stage: &mut Stage,
    ) -> Result<Stored> {
        let seen = self.head(&name).await?;
        let own_catalog = seen.as_ref().map(|head| &head.catalog).or(catalog.as_ref()).ok_or_else(|| no_log(&name))?;
        if let Some(other) = catalog.as_ref().filter(|&asked| asked != own_catalog) {
            return Err(Error::Conflict(format!(
                "the log {name} has the catalog {own_catalog}, not {other}; leave catalog out"
            )));
        }
        let reader = self.stored_catalog(own_catalog).await?.reader.clone();
        let hasher = Arc::new(Mutex::new(Xxh3::new()));
        input.bytes = Box::new(HashingReader(input.bytes, hasher.clone()));
        let mut received = self.receive(reader, input, Some(time::now()), stage).await?;
        let digest = hasher.lock().expect("hashing doesn't panic").digest() as i64;

        // This replica's appends to one log queue here, where they hold no connection.
        let slot = self.cache.known_ids.slot(&name);
        let mut known = slot.lock().await;
        let has_ids = received.has_ids();
        if let Some(head) = seen.as_ref().filter(|head| has_ids && head.generation != known.generation) {
            // The long read is done before the lock is taken.
            let mut transaction = self.database.begin_read().await?;
            known.catch_up(&mut transaction, head).await?;
            transaction.commit().await?;
        }

        let mut transaction = self.database.begin_write().await?;
        let mut head = match &catalog {
            Some(catalog) => logs::lock_or_create(&mut transaction, &name, catalog).await?,
            None => logs::lock(&mut transaction, &name).await?.ok_or_else(|| no_log(&name))?,
        };
        if let Some(key) = &key
            && let Some(first) = first_answer(&mut transaction, &name, key, digest).await?
        {
            return Ok(first);
        }
        if has_ids {
            known.catch_up(&mut transaction, &head).await?;
        }
        let mut new = Vec::new();
        for chunk in received.take_chunks(&mut transaction, stage).await? {
            new.extend(known.new_part(&mut transaction, stage, chunk).await?.map(|chunk| (chunk.id, chunk.turns)));
        }
        let before = head.turns;
        head.turns = chunks::place(&mut transaction, head.generation, before, &new).await?;
        logs::set_head(&mut transaction, &name, &head).await?;

        let (mut receipt, added) = (received.receipt, (head.turns - before) as u64);
        let stored_before = receipt.added - added;
        receipt.skipped += stored_before;
        receipt.added = added;
        let stored = Stored { name, catalog: head.catalog, turns: head.turns, receipt, repeated: false };
        if let Some(key) = key {
            let answer = serde_json::to_string(&stored).map_err(Error::internal)?;
            let insert = sql("INSERT INTO appends (log, idempotency_key, digest, receipt, created_at) \
                VALUES ($1, $2, $3, $4, $5)");
            let insert = insert.text(&stored.name).text(&key).integer(digest).text(&answer).integer(time::now());
            insert.execute(&mut transaction).await?;
        }
        transaction.commit().await?;
        self.notify_gauges(Change::Log(stored.name.clone()));
        Ok(stored)
    }
}

async fn first_answer(db: &mut Transaction, log: &str, key: &str, digest: i64) -> Result<Option<Stored>> {
    let query = sql("SELECT digest, receipt FROM appends WHERE log = $1 AND idempotency_key = $2");
    let row: Option<(i64, String)> = query.text(log).text(key).fetch_all(db).await?.pop();
    let Some((first_digest, answer)) = row else { return Ok(None) };
    if first_digest != digest {
        let cause =
            "this Idempotency-Key was used for another body, so nothing was stored; give each append its own key";
        return Err(Error::Conflict(cause.into()));
    }
    Ok(Some(Stored { repeated: true, ..serde_json::from_str(&answer).map_err(Error::internal)? }))
}
