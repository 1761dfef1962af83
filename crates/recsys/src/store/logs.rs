//! The rows of logs: listing, locking, exporting and deleting them.

use std::time::Duration;

use evenkeel_common::{Error, Result};
use serde::Serialize;
use sqlx::AnyConnection;

use super::{Store, chunks, compute, to_the_end};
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
pub(super) struct Head {
    pub catalog: String,
    pub generation: i64,
    pub turns: i64,
}

pub(super) struct Listed {
    pub name: String,
    pub head: Head,
    pub retention: Option<Micros>,
    pub oldest: Option<Micros>,
    pub newest: Option<Micros>,
    updated_at: Micros,
}

pub(super) fn no_log(name: &str) -> Error {
    Error::NotFound(format!("there is no log named {name}; create it with PUT /v1/logs/{name}?catalog=NAME"))
}

/// Takes the lock that orders all writers of a log. Being a write, it does so in SQLite as in PostgreSQL.
pub(super) async fn lock(transaction: &mut AnyConnection, name: &str) -> Result<Option<Head>> {
    let sql = "UPDATE logs SET turns = turns WHERE name = $1 RETURNING catalog, generation, turns";
    // All rows, since SQLite ends the statement only after the last.
    let row = sqlx::query_as(sql).bind(name).fetch_all(transaction).await?.pop();
    Ok(row.map(|(catalog, generation, turns)| Head { catalog, generation, turns }))
}

pub(super) async fn set_head(transaction: &mut AnyConnection, name: &str, head: &Head) -> Result<()> {
    let sql = "UPDATE logs SET catalog = $2, generation = $3, turns = $4, updated_at = $5 WHERE name = $1";
    let update = sqlx::query(sql).bind(name).bind(head.catalog.as_str()).bind(head.generation).bind(head.turns);
    Ok(update.bind(time::now()).execute(transaction).await.map(drop)?)
}

/// Creates an empty log if there is none, and locks it.
pub(super) async fn lock_or_create(transaction: &mut AnyConnection, name: &str, catalog: &str) -> Result<Head> {
    let sql = "INSERT INTO logs (name, catalog, generation, turns, updated_at) VALUES ($1, $2, $3, 0, $4) \
        ON CONFLICT (name) DO NOTHING";
    let insert = sqlx::query(sql).bind(name).bind(catalog).bind(super::random_id()).bind(time::now());
    match insert.execute(&mut *transaction).await {
        Err(sqlx::Error::Database(refusal)) if refusal.is_foreign_key_violation() => {
            return Err(super::catalogs::no_catalog(catalog));
        }
        other => other?,
    };
    lock(transaction, name).await?.ok_or_else(|| no_log(name))
}

impl Store {
    pub(super) async fn head(&self, name: &str) -> Result<Option<Head>> {
        let row = sqlx::query_as("SELECT catalog, generation, turns FROM logs WHERE name = $1").bind(name);
        Ok(row.fetch_optional(&self.pool).await?.map(|(catalog, generation, turns)| Head {
            catalog,
            generation,
            turns,
        }))
    }

    pub(super) async fn list_logs(&self) -> Result<Vec<Listed>> {
        let sql = "SELECT l.name, l.catalog, l.generation, l.turns, l.retention, l.updated_at, \
            MIN(c.oldest), MAX(c.newest) FROM logs l LEFT JOIN chunks c ON c.generation = l.generation GROUP BY l.name";
        let listed = |(name, catalog, generation, turns, retention, updated_at, oldest, newest)| Listed {
            name,
            head: Head { catalog, generation, turns },
            retention,
            oldest,
            newest,
            updated_at,
        };
        let mut logs: Vec<_> = sqlx::query_as(sql).fetch_all(&self.pool).await?.into_iter().map(listed).collect();
        logs.sort_by(|a, b| a.name.cmp(&b.name));
        Ok(logs)
    }

    pub async fn log_infos(&self) -> Result<Vec<LogInfo>> {
        let period = |micros| humantime::format_duration(Duration::from_micros(micros as u64)).to_string();
        let info = |log: Listed| LogInfo {
            name: log.name,
            catalog: log.head.catalog,
            turns: log.head.turns,
            oldest: log.oldest.map(time::format),
            newest: log.newest.map(time::format),
            retention: log.retention.map(period),
            updated_at: time::format(log.updated_at),
        };
        Ok(self.list_logs().await?.into_iter().map(info).collect())
    }

    pub async fn log_info(&self, name: &str) -> Result<LogInfo> {
        self.log_infos().await?.into_iter().find(|info| info.name == name).ok_or_else(|| no_log(name))
    }

    pub async fn delete_log(&self, name: &str) -> Result<()> {
        let (store, name) = (self.clone(), name.to_owned());
        to_the_end(async move {
            let delete =
                sqlx::query_scalar("DELETE FROM logs WHERE name = $1 RETURNING generation").bind(name.as_str());
            let generation: i64 = delete.fetch_all(&store.pool).await?.pop().ok_or_else(|| no_log(&name))?;
            store.retire(&name, generation).await;
            Ok(())
        })
        .await
    }

    /// Drops what a log no longer has from memory and from the database. The sweep makes up for a failure.
    pub(super) async fn retire(&self, name: &str, generation: i64) {
        self.cache.forget_log(name);
        self.written.notify_one();
        if let Err(error) = chunks::drop_generation(&self.pool, generation).await {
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
        let chunks = chunks::after(&self.store.pool, self.head.generation, self.read).await?;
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
