//! Deleting a log's turns by age or by user. The chunks concerned are copied without them, as a new generation.

use std::time::Duration;

use evenkeel_common::Result;
use foldhash::HashMap;

use super::chunks::{self, Encoded, Stage};
use super::database::{Statement, Transaction, sql};
use super::logs::{self, Head, no_log};
use super::{LogInfo, Store, compute, random_id};
use crate::time::Micros;
use crate::{Chunk, Details, time};

/// A turn is deleted if it meets every condition that is given.
#[derive(Clone)]
pub struct Removal {
    pub before: Option<Micros>,
    pub user: Option<String>,
}

impl Removal {
    fn matches(&self, turn: Details) -> bool {
        self.before.is_none_or(|before| turn.time.is_some_and(|time| time < before))
            && self.user.as_ref().is_none_or(|user| user == turn.user)
    }
}

/// A chunk's id, its number of turns, and its earliest time.
type ChunkRow = (i64, i64, Option<Micros>);

/// The turns of a chunk that a removal leaves.
enum Remaining {
    All,
    None,
    Part(Encoded),
}

fn list_chunks(head: &Head) -> Statement<'static> {
    sql("SELECT id, turns, oldest FROM chunks WHERE generation = $1 ORDER BY end_turn").integer(head.generation)
}

async fn remaining(db: &mut Transaction, (id, turns, oldest): ChunkRow, removal: &Removal) -> Result<Remaining> {
    if removal.before.is_some_and(|before| oldest.is_none_or(|oldest| oldest >= before)) {
        return Ok(Remaining::All);
    }
    // A chunk that is gone is in no later listing either.
    let Some(data) = chunks::load(db, id).await? else { return Ok(Remaining::None) };
    let removal = removal.clone();
    compute(move || {
        let rest = Chunk::from_bytes(&data)?.retain(|turn| !removal.matches(turn.details));
        Ok(match rest.len() as i64 {
            0 => Remaining::None,
            left if left == turns => Remaining::All,
            _ => Remaining::Part(Encoded::from(&rest)),
        })
    })
    .await
}

impl Store {
    /// Gives how many turns were deleted, and how many are left.
    pub async fn remove_turns(&self, name: &str, removal: Removal) -> Result<(i64, i64)> {
        let (store, name) = (self.clone(), name.to_owned());
        self.detached(async move {
            let mut stage = Stage::new();
            let outcome = store.stage_and_remove(&name, &removal, &mut stage).await;
            stage.clear(&store.database).await;
            outcome
        })
        .await
    }

    /// Also deletes what is already too old.
    pub async fn set_retention(&self, name: &str, retention: Option<Duration>) -> Result<LogInfo> {
        let update = sql("UPDATE logs SET retention = $2 WHERE name = $1").text(name);
        self.database.write(update.integer(retention.map(time::span))).await?;
        if let Some(retention) = retention {
            self.remove_turns(name, Removal { before: Some(time::now() - time::span(retention)), user: None }).await?;
        }
        self.log_info(name).await
    }

    async fn stage_and_remove(&self, name: &str, removal: &Removal, stage: &mut Stage) -> Result<(i64, i64)> {
        // The long work is done first, without the lock: for each chunk, the id and length of what takes its place.
        let mut successors: HashMap<i64, Option<(i64, i64)>> = HashMap::default();
        let head = self.head(name).await?.ok_or_else(|| no_log(name))?;
        for chunk in self.database.read::<ChunkRow>(list_chunks(&head)).await? {
            let mut transaction = self.database.begin_read().await?;
            let remaining = remaining(&mut transaction, chunk, removal).await?;
            transaction.commit().await?;
            let successor = match remaining {
                Remaining::All => Some((chunk.0, chunk.1)),
                Remaining::None => None,
                Remaining::Part(rest) => {
                    Some(stage.add_and_commit(&self.database, rest).await.map(|rest| (rest.id, rest.turns))?)
                }
            };
            successors.insert(chunk.0, successor);
        }

        let mut transaction = self.database.begin_write().await?;
        let old = logs::lock(&mut transaction, name).await?.ok_or_else(|| no_log(name))?;
        let mut kept = Vec::new();
        for chunk in list_chunks(&old).fetch_all::<ChunkRow>(&mut transaction).await? {
            kept.extend(match successors.get(&chunk.0) {
                Some(&successor) => successor,
                None => match remaining(&mut transaction, chunk, removal).await? {
                    Remaining::All => Some((chunk.0, chunk.1)),
                    Remaining::None => None,
                    Remaining::Part(rest) => {
                        Some(stage.add(&mut transaction, rest).await.map(|rest| (rest.id, rest.turns))?)
                    }
                },
            });
        }
        let left: i64 = kept.iter().map(|(_, turns)| turns).sum();
        if left < old.turns {
            let head = Head { catalog: old.catalog, generation: random_id(), turns: left };
            chunks::place(&mut transaction, head.generation, 0, &kept).await?;
            logs::set_head(&mut transaction, name, &head).await?;
            transaction.commit().await?;
            self.discard_generation(name, old.generation).await;
        }
        Ok((old.turns - left, left))
    }
}
