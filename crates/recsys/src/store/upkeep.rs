//! Retention, compaction and sweeping. Every replica does them, and the log's lock keeps that safe.

use std::time::Duration;

use evenkeel_common::Result;

use super::chunks::{self, Encoded, Stage};
use super::logs::{self, Listed};
use super::{Removal, Store, compute};
use crate::{Chunk, ChunkBuilder, time};

const KEYS_KEPT: Duration = Duration::from_secs(7 * 24 * 3600);
/// A deletion makes every replica read the log anew, so turns may outstay their period by a twentieth, up to this.
const MAX_OVERSTAY: Duration = Duration::from_secs(3600);
const SMALL_CHUNK_BYTES: i64 = 256 << 10;
const CHUNKS_WORTH_MERGING: usize = 8;
const MOST_CHUNKS_MERGED: usize = 256;
const MOST_BYTES_MERGED: i64 = 2 << 20;

impl Store {
    pub(super) async fn keep_up(self) {
        loop {
            if let Err(error) = self.upkeep_round().await {
                tracing::warn!(%error, "the upkeep of logs failed, and will be tried again");
            }
            tokio::time::sleep(self.settings.upkeep_interval).await;
        }
    }

    async fn upkeep_round(&self) -> Result<()> {
        let logs = self.list_logs().await;
        metrics::gauge!("evenkeel_database_up").set(f64::from(logs.is_ok()));
        let logs = logs?;
        self.cache.keep_only(&logs, &self.catalog_infos().await?);
        chunks::sweep(&self.pool).await?;
        let expired = sqlx::query("DELETE FROM appends WHERE created_at < $1");
        expired.bind(time::now() - time::span(KEYS_KEPT)).execute(&self.pool).await?;
        for log in &logs {
            if let Err(error) = self.expire(log).await.and(self.compact(log).await) {
                tracing::warn!(log = log.name, %error, "the upkeep of a log failed, and will be tried again");
            }
        }
        Ok(())
    }

    async fn expire(&self, log: &Listed) -> Result<()> {
        let Some((retention, oldest)) = log.retention.zip(log.oldest) else { return Ok(()) };
        let before = time::now() - retention;
        if oldest < before - (retention / 20).min(time::span(MAX_OVERSTAY)) {
            self.remove_turns(&log.name, Removal { before: Some(before), user: None }).await?;
        }
        Ok(())
    }

    /// Merges runs of small chunks. The turns and their order stay, so no cache is affected.
    async fn compact(&self, log: &Listed) -> Result<()> {
        let sql = "SELECT id, end_turn - turns, bytes FROM chunks WHERE generation = $1 ORDER BY end_turn";
        let listed: Vec<(i64, i64, i64)> = sqlx::query_as(sql).bind(log.head.generation).fetch_all(&self.pool).await?;
        for mut small in listed.split(|&(_, _, bytes)| bytes >= SMALL_CHUNK_BYTES) {
            while small.len() >= CHUNKS_WORTH_MERGING {
                let mut total = 0;
                let fitting = small.iter().take(MOST_CHUNKS_MERGED).take_while(|(_, _, bytes)| {
                    total += bytes;
                    total <= MOST_BYTES_MERGED
                });
                let run;
                (run, small) = small.split_at(fitting.count());
                self.merge(log, run[0].1, run.iter().map(|chunk| chunk.0).collect()).await?;
            }
        }
        Ok(())
    }

    /// Does nothing if another writer has changed these chunks meanwhile.
    async fn merge(&self, log: &Listed, start: i64, ids: Vec<i64>) -> Result<()> {
        let mut parts = Vec::new();
        let mut connection = self.pool.acquire().await?;
        for &id in &ids {
            let Some(data) = chunks::load(&mut connection, id).await? else { return Ok(()) };
            parts.push(data);
        }
        drop(connection);
        let merged: Vec<Encoded> = compute(move || {
            let mut builder = ChunkBuilder::default();
            parts.iter().try_for_each(|data| Chunk::from_bytes(data).map(|chunk| builder.extend(&chunk)))?;
            Ok(builder.finish().iter().map(Encoded::from).collect())
        })
        .await?;

        let (mut transaction, generation) = (self.pool.begin().await?, log.head.generation);
        if logs::lock(&mut transaction, &log.name).await?.is_none_or(|head| head.generation != generation) {
            return Ok(());
        }
        for id in ids {
            let deleted = sqlx::query("DELETE FROM chunks WHERE id = $1").bind(id).execute(&mut *transaction).await?;
            if deleted.rows_affected() == 0 {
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
