//! Retention, compaction and sweeping. Every replica does them, and the log's lock keeps that safe.

use std::time::Duration;

use evenkeel_common::Result;

use super::chunks::{self, Encoded, SMALL_CHUNK_BYTES, Stage};
use super::database::sql;
use super::logs::{self, LogRow};
use super::{Removal, Store, compute};
use crate::{Chunk, ChunkBuilder, time};

const IDEMPOTENCY_KEY_TTL: Duration = Duration::from_secs(7 * 24 * 3600);
/// A deletion makes every replica reload the log, so expiry waits for 5% of the retention period, and at most this.
const MAX_EXPIRY_DELAY: Duration = Duration::from_secs(3600);
const MIN_MERGED_CHUNKS: usize = 8;
const MAX_MERGED_CHUNKS: usize = 256;
const MAX_MERGED_BYTES: i64 = 2 << 20;

impl Store {
    pub(super) async fn run_upkeep(self) {
        metrics::describe_gauge!("evenkeel_database_up", "Whether the database answered the last round of upkeep");
        loop {
            if let Err(error) = self.upkeep_round().await {
                tracing::warn!(%error, "the upkeep of logs failed, and will be tried again");
            }
            tokio::time::sleep(self.settings.upkeep_interval).await;
        }
    }

    async fn upkeep_round(&self) -> Result<()> {
        let logs = self.list_logs(None).await;
        metrics::gauge!("evenkeel_database_up").set(f64::from(logs.is_ok()));
        let logs = logs?;
        self.cache.keep_only(&logs, &self.database.read(sql("SELECT name FROM catalogs")).await?);
        self.database.with_timeout(self.clean_up(&logs)).await
    }

    async fn clean_up(&self, logs: &[LogRow]) -> Result<()> {
        chunks::sweep(&self.database).await?;
        let expired =
            sql("DELETE FROM appends WHERE created_at < $1").integer(time::now() - time::span(IDEMPOTENCY_KEY_TTL));
        self.database.write(expired).await?;
        for log in logs {
            if let Err(error) = self.expire(log).await.and(self.compact(log).await) {
                tracing::warn!(log = log.name, %error, "the upkeep of a log failed, and will be tried again");
            }
        }
        Ok(())
    }

    async fn expire(&self, log: &LogRow) -> Result<()> {
        let Some((retention, oldest)) = log.retention.zip(log.oldest) else { return Ok(()) };
        let before = time::now() - retention;
        if oldest < before - (retention / 20).min(time::span(MAX_EXPIRY_DELAY)) {
            self.remove_turns(&log.name, Removal { before: Some(before), user: None }).await?;
        }
        Ok(())
    }

    /// Merges runs of small chunks. The turns and their order stay, so no cache is affected.
    async fn compact(&self, log: &LogRow) -> Result<()> {
        if log.small_chunks < MIN_MERGED_CHUNKS as i64 {
            return Ok(());
        }
        let query = sql("SELECT id, end_turn - turns, bytes FROM chunks WHERE generation = $1 ORDER BY end_turn");
        let listed: Vec<(i64, i64, i64)> = self.database.read(query.integer(log.head.generation)).await?;
        for mut small in listed.split(|&(_, _, bytes)| bytes >= SMALL_CHUNK_BYTES) {
            while small.len() >= MIN_MERGED_CHUNKS {
                let mut total = 0;
                let fitting = small.iter().take(MAX_MERGED_CHUNKS).take_while(|(_, _, bytes)| {
                    total += bytes;
                    total <= MAX_MERGED_BYTES
                });
                let run;
                (run, small) = small.split_at(fitting.count());
                self.merge(log, run[0].1, run.iter().map(|chunk| chunk.0).collect()).await?;
            }
        }
        Ok(())
    }

    /// Does nothing if another writer has changed these chunks meanwhile.
    async fn merge(&self, log: &LogRow, start: i64, ids: Vec<i64>) -> Result<()> {
        let mut parts = Vec::new();
        let mut transaction = self.database.begin_read().await?;
        for &id in &ids {
            let Some(data) = chunks::load(&mut transaction, id).await? else { return Ok(()) };
            parts.push(data);
        }
        transaction.commit().await?;
        let merged: Vec<Encoded> = compute(move || {
            let mut builder = ChunkBuilder::default();
            parts.iter().try_for_each(|data| Chunk::from_bytes(data).map(|chunk| builder.extend(&chunk)))?;
            Ok(builder.finish().iter().map(Encoded::from).collect())
        })
        .await?;

        let (mut transaction, generation) = (self.database.begin_write().await?, log.head.generation);
        if logs::lock(&mut transaction, &log.name).await?.is_none_or(|head| head.generation != generation) {
            return Ok(());
        }
        for id in ids {
            if sql("DELETE FROM chunks WHERE id = $1").integer(id).execute(&mut transaction).await? == 0 {
                return Ok(());
            }
        }
        let (mut stage, mut staged) = (Stage::new(), Vec::new());
        for chunk in merged {
            staged.push(stage.add(&mut transaction, chunk).await.map(|chunk| (chunk.id, chunk.turns))?);
        }
        chunks::place(&mut transaction, generation, start, &staged).await?;
        Ok(transaction.commit().await?)
    }
}
