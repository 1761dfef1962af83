//! Receiving a file of turns, and making it a log.

use std::sync::Arc;
use std::time::Duration;

use evenkeel_common::{Error, Result};
use serde::{Deserialize, Serialize};

use super::chunks::{self, Encoded, Stage, Staged};
use super::database::{Transaction, sql};
use super::gauges::Change;
use super::logs::{self, Head};
use super::{CatalogChange, Store, random_id, read_upload};
use crate::input::{Input, LogReader, Receipt};
use crate::time;
use crate::time::Micros;

/// The answer to an upload or an append.
#[derive(Debug, Serialize, Deserialize, utoipa::ToSchema)]
#[schema(as = StoredTurns)]
pub struct Stored {
    pub name: String,
    pub catalog: String,
    /// All the turns that the log has now.
    pub turns: i64,
    #[serde(flatten)]
    pub receipt: Receipt,
    /// Whether this `Idempotency-Key` had been seen. Nothing was stored then, and the rest is the first answer.
    pub repeated: bool,
}

/// A file that has been read to its end.
pub(super) struct Received {
    pub receipt: Receipt,
    staged: Vec<Staged>,
    /// Stored only when the upload is published, so that a small one takes one transaction.
    last: Option<Encoded>,
}

impl Received {
    pub async fn take_chunks(&mut self, transaction: &mut Transaction, stage: &mut Stage) -> Result<Vec<Staged>> {
        if let Some(last) = self.last.take() {
            self.staged.push(stage.add(transaction, last).await?);
        }
        Ok(std::mem::take(&mut self.staged))
    }

    pub fn has_ids(&self) -> bool {
        self.last.as_ref().is_some_and(Encoded::has_ids)
            || self.staged.iter().any(|chunk| !chunk.fingerprints.is_empty())
    }
}

impl Store {
    /// Creates or replaces a log, all or nothing. Without a catalog or a retention period, the log keeps its own.
    /// `change` is made to its catalog, and only if the log is stored too.
    pub async fn put_log(
        &self,
        name: String,
        catalog: Option<String>,
        change: CatalogChange,
        retention: Option<Duration>,
        input: Input,
    ) -> Result<Stored> {
        let store = self.clone();
        self.detached(async move {
            let mut stage = Stage::new();
            let outcome = store.replace(name, catalog, change, retention, input, &mut stage).await;
            stage.clear(&store.database).await;
            outcome
        })
        .await
    }

    async fn replace(
        &self,
        name: String,
        catalog: Option<String>,
        change: CatalogChange,
        retention: Option<Duration>,
        input: Input,
        stage: &mut Stage,
    ) -> Result<Stored> {
        let catalog = catalog.or(self.head(&name).await?.map(|head| head.catalog));
        let catalog =
            catalog.ok_or_else(|| Error::Invalid("catalog is missing; a new log needs ?catalog=NAME".into()))?;
        let reader = self.reader_after(&catalog, &change).await?;
        let mut received = self.receive(reader.clone(), input, None, stage).await?;
        received.receipt.require_match(&reader.catalog)?;

        let mut transaction = self.database.begin_write().await?;
        change.write(&mut transaction, &catalog).await?;
        let old = logs::lock_or_create(&mut transaction, &name, &catalog).await?;
        if received.receipt.added == 0 && old.turns > 0 {
            let cause = format!("the upload has no turns, and the log has {}; to empty it, DELETE it first", old.turns);
            return Err(Error::Invalid(cause));
        }
        let staged = received.take_chunks(&mut transaction, stage).await?;
        let staged: Vec<_> = staged.iter().map(|chunk| (chunk.id, chunk.turns)).collect();
        let generation = random_id();
        let head = Head { catalog, generation, turns: chunks::place(&mut transaction, generation, 0, &staged).await? };
        logs::set_head(&mut transaction, &name, &head).await?;
        let update = sql("UPDATE logs SET retention = COALESCE($2, retention) WHERE name = $1");
        update.text(&name).integer(retention.map(time::span)).execute(&mut transaction).await?;
        sql("DELETE FROM appends WHERE log = $1").text(&name).execute(&mut transaction).await?;
        transaction.commit().await?;
        if !change.is_empty() {
            self.notify_gauges(Change::Catalog);
        }

        let (store, replaced) = (self.clone(), name.clone());
        tokio::spawn(async move { store.discard_generation(&replaced, old.generation).await });
        Ok(Stored { name, catalog: head.catalog, turns: head.turns, receipt: received.receipt, repeated: false })
    }

    /// Stages chunks while the rest of the file is still read. Turns with no time get `arrival`.
    pub(super) async fn receive(
        &self,
        reader: Arc<LogReader>,
        input: Input,
        arrival: Option<Micros>,
        stage: &mut Stage,
    ) -> Result<Received> {
        let (sender, mut encoded) = tokio::sync::mpsc::channel(4);
        let reading = read_upload(move || {
            reader.read(input, |mut chunk| {
                if let Some(arrival) = arrival {
                    chunk.fill_missing_times(arrival);
                }
                sender.blocking_send(Encoded::from(&chunk)).map_err(|_| Error::Cancelled)
            })
        });
        let (mut staged, mut last) = (Vec::new(), None);
        while let Some(chunk) = encoded.recv().await {
            if let Some(earlier) = last.replace(chunk) {
                staged.push(stage.add_and_commit(&self.database, earlier).await?);
            }
        }
        Ok(Received { receipt: reading.await?, staged, last })
    }
}
