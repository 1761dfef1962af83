//! Deleting a log's turns by age or by user. The chunks concerned are copied without them, as a new generation.

use std::time::Duration;

use evenkeel_common::Result;
use foldhash::HashMap;
use sqlx::AnyConnection;

use super::chunks::{self, Encoded, Stage};
use super::logs::{self, Head, no_log};
use super::{LogInfo, Store, compute, random_id, to_the_end};
use crate::time::Micros;
use crate::{Chunk, Details, time};

/// A turn is deleted if it meets every condition that is given.
#[derive(Clone)]
pub struct Removal {
    pub before: Option<Micros>,
    pub user: Option<String>,
}

impl Removal {
    fn takes(&self, turn: Details) -> bool {
        self.before.is_none_or(|before| turn.time.is_some_and(|time| time < before))
            && self.user.as_ref().is_none_or(|user| user == turn.user)
    }
}

/// A chunk's id, its number of turns, and its earliest time.
type Listed = (i64, i64, Option<Micros>);

enum Fate {
    Kept,
    Dropped,
    Reduced(Encoded),
}

async fn list(db: &mut AnyConnection, head: &Head) -> Result<Vec<Listed>> {
    let sql = "SELECT id, turns, oldest FROM chunks WHERE generation = $1 ORDER BY end_turn";
    Ok(sqlx::query_as(sql).bind(head.generation).fetch_all(db).await?)
}

async fn fate(db: &mut AnyConnection, (id, turns, oldest): Listed, removal: &Removal) -> Result<Fate> {
    if removal.before.is_some_and(|before| oldest.is_none_or(|oldest| oldest >= before)) {
        return Ok(Fate::Kept);
    }
    // A chunk that is gone is in no later listing either.
    let Some(data) = chunks::load(db, id).await? else { return Ok(Fate::Dropped) };
    let removal = removal.clone();
    compute(move || {
        let rest = Chunk::from_bytes(&data)?.retain(|turn| !removal.takes(turn.details));
        Ok(match rest.len() as i64 {
            0 => Fate::Dropped,
            left if left == turns => Fate::Kept,
            _ => Fate::Reduced(Encoded::from(&rest)),
        })
    })
    .await
}

impl Store {
    /// Gives how many turns were deleted, and how many are left.
    pub async fn remove_turns(&self, name: &str, removal: Removal) -> Result<(i64, i64)> {
        let (store, name) = (self.clone(), name.to_owned());
        to_the_end(async move {
            let mut stage = Stage::new();
            let outcome = store.stage_and_remove(&name, &removal, &mut stage).await;
            stage.clear(&store.pool).await;
            outcome
        })
        .await
    }

    /// Also deletes what is already too old.
    pub async fn set_retention(&self, name: &str, retention: Option<Duration>) -> Result<LogInfo> {
        let update = sqlx::query("UPDATE logs SET retention = $2 WHERE name = $1").bind(name);
        update.bind(retention.map(time::span)).execute(&self.pool).await?;
        if let Some(retention) = retention {
            self.remove_turns(name, Removal { before: Some(time::now() - time::span(retention)), user: None }).await?;
        }
        self.log_info(name).await
    }

    async fn stage_and_remove(&self, name: &str, removal: &Removal, stage: &mut Stage) -> Result<(i64, i64)> {
        // The long work is done first, without the lock: for each chunk, the id and length of what takes its place.
        let mut successors: HashMap<i64, Option<(i64, i64)>> = HashMap::default();
        let head = self.head(name).await?.ok_or_else(|| no_log(name))?;
        let listed = list(&mut *self.pool.acquire().await?, &head).await?;
        for chunk in listed {
            let fate = fate(&mut *self.pool.acquire().await?, chunk, removal).await?;
            let successor = match fate {
                Fate::Kept => Some((chunk.0, chunk.1)),
                Fate::Dropped => None,
                Fate::Reduced(rest) => Some(stage.add_now(&self.pool, rest).await.map(|rest| (rest.id, rest.turns))?),
            };
            successors.insert(chunk.0, successor);
        }

        let mut transaction = self.pool.begin().await?;
        let old = logs::lock(&mut transaction, name).await?.ok_or_else(|| no_log(name))?;
        let mut kept = Vec::new();
        for chunk in list(&mut transaction, &old).await? {
            kept.extend(match successors.get(&chunk.0) {
                Some(&successor) => successor,
                None => match fate(&mut transaction, chunk, removal).await? {
                    Fate::Kept => Some((chunk.0, chunk.1)),
                    Fate::Dropped => None,
                    Fate::Reduced(rest) => {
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
            self.retire(name, old.generation).await;
        }
        Ok((old.turns - left, left))
    }
}
