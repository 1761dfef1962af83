//! The rows of chunks: staging, placing, reading and sweeping them.

use std::ops::Range;
use std::time::Duration;

use evenkeel_common::{Error, Result};

use super::database::{Database, Transaction, sql};
use super::random_id;
use crate::time::Micros;
use crate::{Chunk, time};

/// How long the chunks of an upload that has gone quiet, or whose replica has died, are kept.
const LEASE: Duration = Duration::from_secs(3600);
/// Compaction merges chunks below this size.
pub const SMALL_CHUNK_BYTES: i64 = 256 << 10;

/// A chunk ready to be stored.
pub struct Encoded {
    pub turns: i64,
    fingerprints: Vec<u128>,
    time_span: Option<(Micros, Micros)>,
    data: Vec<u8>,
}

impl Encoded {
    pub fn has_ids(&self) -> bool {
        !self.fingerprints.is_empty()
    }
}

impl From<&Chunk> for Encoded {
    fn from(chunk: &Chunk) -> Self {
        let (fingerprints, time_span) = (chunk.fingerprints(), chunk.time_span());
        Self { turns: chunk.len() as i64, fingerprints, time_span, data: chunk.to_bytes() }
    }
}

/// A stored chunk, without its turns.
#[derive(Clone)]
pub struct Staged {
    pub id: i64,
    pub turns: i64,
    pub fingerprints: Vec<u128>,
}

/// Chunks on their way into a log. They have a generation that no log has, so no reader sees them.
pub struct Stage {
    generation: i64,
    renewed_at: Micros,
}

impl Stage {
    pub fn new() -> Self {
        Self { generation: random_id(), renewed_at: time::now() }
    }

    pub async fn add(&mut self, db: &mut Transaction, chunk: Encoded) -> Result<Staged> {
        let (id, now, lease) = (random_id(), time::now(), time::span(LEASE));
        if now - self.renewed_at > lease / 60 {
            self.renewed_at = now;
            let renewal = sql("UPDATE chunks SET leased_until = $2 WHERE generation = $1");
            renewal.integer(self.generation).integer(now + lease).execute(db).await?;
        }
        let (oldest, newest) = chunk.time_span.unzip();
        let row = sql("INSERT INTO chunks (id, generation, end_turn, turns, bytes, oldest, newest, leased_until) \
            VALUES ($1, $2, 0, $3, $4, $5, $6, $7)");
        let row = row.integer(id).integer(self.generation).integer(chunk.turns).integer(chunk.data.len() as i64);
        row.integer(oldest).integer(newest).integer(now + lease).execute(db).await?;
        let row = sql("INSERT INTO chunk_data (chunk, fingerprints, data) VALUES ($1, $2, $3)");
        row.integer(id).bytes(bytemuck::cast_slice(&chunk.fingerprints)).bytes(&chunk.data).execute(db).await?;
        Ok(Staged { id, turns: chunk.turns, fingerprints: chunk.fingerprints })
    }

    /// `add` in a short transaction of its own, so that other writers get their turn.
    pub async fn add_and_commit(&mut self, database: &Database, chunk: Encoded) -> Result<Staged> {
        let mut transaction = database.begin_write().await?;
        let staged = self.add(&mut transaction, chunk).await?;
        transaction.commit().await?;
        Ok(staged)
    }

    /// Drops whatever was not placed. What a failure leaves is swept when its lease ends.
    pub async fn clear(self, database: &Database) {
        if let Err(error) = drop_generation(database, self.generation).await {
            tracing::warn!(%error, "staged chunks are left for the sweep");
        }
    }
}

/// Makes these chunks, given by id and length, the turns of a generation after its first `start`. Gives the new length.
pub async fn place(db: &mut Transaction, generation: i64, start: i64, chunks: &[(i64, i64)]) -> Result<i64> {
    let mut end = start;
    for &(id, turns) in chunks {
        end += turns;
        let update = sql("UPDATE chunks SET generation = $2, end_turn = $3, leased_until = 0 WHERE id = $1");
        if update.integer(id).integer(generation).integer(end).execute(db).await? == 0 {
            return Err(Error::Conflict(
                "the upload paused for so long that its start was dropped; send it again".into(),
            ));
        }
    }
    Ok(end)
}

/// `None` for a chunk that has been compacted or deleted since it was listed.
pub async fn load(db: &mut Transaction, id: i64) -> Result<Option<Vec<u8>>> {
    let mut rows = sql("SELECT data FROM chunk_data WHERE chunk = $1").integer(id).fetch_all(db).await?;
    Ok(rows.pop().map(|(data,)| data))
}

pub struct Placed {
    /// Which of the log's turns it holds.
    pub turns: Range<i64>,
    pub data: Vec<u8>,
}

/// The next few chunks that hold turns after the first `start`, or none once the generation is over.
/// Compaction changes the chunks and not the turns, so the first may begin earlier.
pub async fn after(database: &Database, generation: i64, start: i64) -> Result<Vec<Placed>> {
    let query = sql("SELECT c.end_turn, c.turns, d.data \
        FROM (SELECT * FROM chunks WHERE generation = $1 AND end_turn > $2 ORDER BY end_turn LIMIT 8) c \
        JOIN chunk_data d ON d.chunk = c.id WHERE EXISTS (SELECT 1 FROM logs WHERE generation = $1)");
    let mut rows: Vec<(i64, i64, Vec<u8>)> = database.read(query.integer(generation).integer(start)).await?;
    rows.sort_by_key(|row| row.0);
    Ok(rows.into_iter().map(|(end, turns, data)| Placed { turns: end - turns..end, data }).collect())
}

/// Deletes the chunks of a generation that no log has, one at a time so that other writers get their turn.
pub async fn drop_generation(database: &Database, generation: i64) -> Result<()> {
    let ids: Vec<(i64,)> =
        database.read(sql("SELECT id FROM chunks WHERE generation = $1").integer(generation)).await?;
    for &(id,) in &ids {
        // A chunk that has been placed meanwhile has another generation.
        let delete = sql("DELETE FROM chunks WHERE id = $1 AND generation = $2");
        database.write(delete.integer(id).integer(generation)).await?;
    }
    if !ids.is_empty() {
        database.reclaim_space().await?;
    }
    Ok(())
}

/// Deletes staged chunks whose lease has ended, and those of generations that were replaced.
pub async fn sweep(database: &Database) -> Result<()> {
    let abandoned = sql("SELECT generation FROM chunks WHERE generation NOT IN (SELECT generation FROM logs) \
        GROUP BY generation HAVING MAX(leased_until) < $1");
    for (generation,) in database.read(abandoned.integer(time::now())).await? {
        drop_generation(database, generation).await?;
    }
    Ok(())
}
