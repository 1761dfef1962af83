//! The rows of logs: listing, locking, exporting and deleting them.

use std::time::Duration;

use evenkeel_common::{Error, Result};
use serde::Serialize;

use super::database::{Transaction, sql};
use super::gauges::Change;
use super::{Store, chunks, compute};
use crate::input::Format;
use crate::time::Micros;
use crate::{Chunk, Details, Turn, export, time};

#[derive(Debug, Serialize, utoipa::ToSchema)]
pub struct LogInfo {
    pub name: String,
    pub catalog: String,
    pub turns: i64,
    /// The time of the earliest turn that has one.
    pub oldest: Option<String>,
    pub newest: Option<String>,
    /// How long turns are kept, such as `30days`.
    pub retention: Option<String>,
    pub updated_at: String,
}

/// A log's version.
#[derive(PartialEq)]
pub(super) struct Head {
    pub catalog: String,
    pub generation: i64,
    pub turns: i64,
}

pub(super) struct LogRow {
    pub name: String,
    pub head: Head,
    pub catalog_version: i64,
    pub small_chunks: i64,
    pub retention: Option<Micros>,
    pub oldest: Option<Micros>,
    pub newest: Option<Micros>,
    updated_at: Micros,
}

impl From<LogRow> for LogInfo {
    fn from(log: LogRow) -> Self {
        let period = |micros| humantime::format_duration(Duration::from_micros(micros as u64)).to_string();
        Self {
            name: log.name,
            catalog: log.head.catalog,
            turns: log.head.turns,
            oldest: log.oldest.map(time::format),
            newest: log.newest.map(time::format),
            retention: log.retention.map(period),
            updated_at: time::format(log.updated_at),
        }
    }
}

pub(super) fn no_log(name: &str) -> Error {
    Error::NotFound(format!("there is no log named {name}; create it with PUT /v1/logs/{name}?catalog=NAME"))
}

/// Takes the lock that orders all writers of a log. Being a write, it does so in SQLite as in PostgreSQL.
pub(super) async fn lock(transaction: &mut Transaction, name: &str) -> Result<Option<Head>> {
    let update = sql("UPDATE logs SET turns = turns WHERE name = $1 RETURNING catalog, generation, turns");
    let row = update.text(name).fetch_all(transaction).await?.pop();
    Ok(row.map(|(catalog, generation, turns)| Head { catalog, generation, turns }))
}

pub(super) async fn set_head(transaction: &mut Transaction, name: &str, head: &Head) -> Result<()> {
    let update = sql("UPDATE logs SET catalog = $2, generation = $3, turns = $4, updated_at = $5 WHERE name = $1");
    let update = update.text(name).text(&head.catalog).integer(head.generation).integer(head.turns);
    Ok(update.integer(time::now()).execute(transaction).await.map(drop)?)
}

/// Creates an empty log if there is none, and locks it.
pub(super) async fn lock_or_create(transaction: &mut Transaction, name: &str, catalog: &str) -> Result<Head> {
    let insert = sql("INSERT INTO logs (name, catalog, generation, turns, updated_at) VALUES ($1, $2, $3, 0, $4) \
        ON CONFLICT (name) DO NOTHING");
    match insert.text(name).text(catalog).integer(super::random_id()).integer(time::now()).execute(transaction).await {
        Err(sqlx::Error::Database(refusal)) if refusal.is_foreign_key_violation() => {
            return Err(super::catalogs::no_catalog(catalog));
        }
        other => other?,
    };
    lock(transaction, name).await?.ok_or_else(|| no_log(name))
}

impl Store {
    pub(super) async fn head(&self, name: &str) -> Result<Option<Head>> {
        let query = sql("SELECT catalog, generation, turns FROM logs WHERE name = $1").text(name);
        Ok(self.database.read(query).await?.pop().map(|(catalog, generation, turns)| Head {
            catalog,
            generation,
            turns,
        }))
    }

    /// One log, or all of them.
    pub(super) async fn list_logs(&self, only: Option<&str>) -> Result<Vec<LogRow>> {
        let query = sql("SELECT l.name, l.catalog, l.generation, l.turns, l.retention, l.updated_at, \
            (SELECT version FROM catalogs WHERE name = l.catalog), \
            COUNT(CASE WHEN c.bytes < $1 THEN 1 END), MIN(c.oldest), MAX(c.newest) \
            FROM logs l LEFT JOIN chunks c ON c.generation = l.generation \
            WHERE $2 IS NULL OR l.name = $2 GROUP BY l.name");
        let rows = self.database.read(query.integer(chunks::SMALL_CHUNK_BYTES).optional_text(only)).await?;
        let mut logs = Vec::new();
        for (name, catalog, generation, turns, retention, updated_at, catalog_version, small_chunks, oldest, newest) in
            rows
        {
            let head = Head { catalog, generation, turns };
            logs.push(LogRow { name, head, catalog_version, small_chunks, retention, oldest, newest, updated_at });
        }
        logs.sort_by(|a, b| a.name.cmp(&b.name));
        Ok(logs)
    }

    pub async fn log_infos(&self) -> Result<Vec<LogInfo>> {
        Ok(self.list_logs(None).await?.into_iter().map(LogInfo::from).collect())
    }

    pub async fn log_info(&self, name: &str) -> Result<LogInfo> {
        self.list_logs(Some(name)).await?.pop().map(LogInfo::from).ok_or_else(|| no_log(name))
    }

    pub async fn delete_log(&self, name: &str) -> Result<()> {
        let (store, name) = (self.clone(), name.to_owned());
        self.detached(async move {
            let mut transaction = store.database.begin_write().await?;
            let delete = sql("DELETE FROM logs WHERE name = $1 RETURNING generation").text(&name);
            let (generation,) = delete.fetch_all(&mut transaction).await?.pop().ok_or_else(|| no_log(&name))?;
            transaction.commit().await?;
            store.discard_generation(&name, generation).await;
            Ok(())
        })
        .await
    }

    /// Drops what a log no longer has from memory and from the database. The sweep makes up for a failure.
    pub(super) async fn discard_generation(&self, name: &str, generation: i64) {
        self.cache.forget_log(name);
        self.notify_gauges(Change::Log(name.to_owned()));
        if let Err(error) = chunks::drop_generation(&self.database, generation).await {
            tracing::warn!(%error, "old chunks are left for the sweep");
        }
    }

    /// The log as it is now, to be read piece by piece.
    pub async fn turns(&self, name: &str) -> Result<Turns> {
        let head = self.head(name).await?.ok_or_else(|| no_log(name))?;
        Ok(Turns { store: self.clone(), head, read: 0 })
    }
}

pub struct Turns {
    store: Store,
    head: Head,
    read: i64,
}

impl Turns {
    /// The next turns that `keep` accepts, written in a format.
    pub async fn next(
        &mut self,
        format: Format,
        keep: impl Fn(Details) -> bool + Send + 'static,
    ) -> Result<Option<Vec<u8>>> {
        let wanted = self.read..self.head.turns;
        if wanted.is_empty() {
            return Ok(None);
        }
        let chunks = chunks::after(&self.store.database, self.head.generation, self.read).await?;
        let changed =
            || Error::Conflict("the log was replaced, or turns were deleted, during its export; retry".into());
        let end = chunks.last().ok_or_else(changed)?.turns.end;
        let bytes = compute(move || {
            let mut bytes = Vec::new();
            for mut stored in chunks {
                let is_wanted =
                    |turn: Turn| stored.turns.next().is_some_and(|at| wanted.contains(&at)) && keep(turn.details);
                bytes.append(&mut export::turns(&Chunk::from_bytes(&stored.data)?.retain(is_wanted), format)?);
            }
            Ok(bytes)
        })
        .await?;
        self.read = end;
        Ok(Some(bytes))
    }
}
