//! Catalogs, and the item order that Bias-CRS logs need.

use std::sync::Arc;

use evenkeel_common::{Error, Result};
use serde::{Deserialize, Serialize};

use super::database::sql;
use super::gauges::Change;
use super::{Store, compute, random_id, read_upload};
use crate::input::{Input, LogReader};
use crate::{Catalog, Item, input, time};

#[derive(Debug, Serialize, utoipa::ToSchema)]
pub struct CatalogInfo {
    pub name: String,
    pub items: i64,
    /// The length of the item order, or 0 if none was sent.
    pub ordered_items: i64,
    pub updated_at: String,
}

/// Tags what is stored with its format, so that a later format can be another variant.
#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
enum Versioned<T> {
    V1(T),
}

fn encode(value: impl Serialize) -> Result<Vec<u8>> {
    serde_json::to_vec(&Versioned::V1(value)).map_err(Error::internal)
}

fn decode<T: serde::de::DeserializeOwned>(bytes: &[u8]) -> Result<T> {
    let stored = serde_json::from_slice(bytes);
    stored.map(|Versioned::V1(value)| value).map_err(|cause| {
        Error::Internal(format!("a stored catalog can't be read ({cause}); upgrade evenkeel, or upload it again"))
    })
}

pub fn no_catalog(name: &str) -> Error {
    Error::NotFound(format!("there is no catalog named {name}; upload it with PUT /v1/catalogs/{name}"))
}

impl Store {
    /// Creates or replaces a catalog. Its item order stays.
    pub async fn put_catalog(&self, name: &str, input: Input) -> Result<CatalogInfo> {
        let (items, data) = read_upload(move || {
            let catalog = input::read_catalog(input)?;
            Ok((catalog.items().len() as i64, encode(catalog.items())?))
        })
        .await?;
        let upsert = sql("INSERT INTO catalogs (name, version, items, ordered_items, updated_at, data) \
            VALUES ($1, $2, $3, 0, $4, $5) \
            ON CONFLICT (name) DO UPDATE SET version = $2, items = $3, updated_at = $4, data = excluded.data");
        self.database
            .write(upsert.text(name).integer(random_id()).integer(items).integer(time::now()).bytes(&data))
            .await?;
        self.notify_gauges(Change::Catalog);
        self.catalog_info(name).await
    }

    pub async fn put_item_order(&self, name: &str, input: Input) -> Result<CatalogInfo> {
        self.catalog_info(name).await?;
        let (length, data) = read_upload(move || {
            let order = input::read_item_order(input)?;
            Ok((order.len() as i64, encode(order)?))
        })
        .await?;
        let update = sql("UPDATE catalogs SET version = $2, ordered_items = $3, updated_at = $4, item_order = $5 \
            WHERE name = $1");
        self.database
            .write(update.text(name).integer(random_id()).integer(length).integer(time::now()).bytes(&data))
            .await?;
        self.catalog_info(name).await
    }

    pub async fn catalog_infos(&self) -> Result<Vec<CatalogInfo>> {
        let query = sql("SELECT name, items, ordered_items, updated_at FROM catalogs");
        let mut rows: Vec<(String, i64, i64, i64)> = self.database.read(query).await?;
        rows.sort();
        let info =
            |(name, items, ordered_items, at)| CatalogInfo { name, items, ordered_items, updated_at: time::format(at) };
        Ok(rows.into_iter().map(info).collect())
    }

    pub async fn catalog_info(&self, name: &str) -> Result<CatalogInfo> {
        self.catalog_infos().await?.into_iter().find(|info| info.name == name).ok_or_else(|| no_catalog(name))
    }

    pub async fn delete_catalog(&self, name: &str) -> Result<()> {
        match self.database.write(sql("DELETE FROM catalogs WHERE name = $1").text(name)).await {
            Ok(0) => Err(no_catalog(name)),
            Err(sqlx::Error::Database(refusal)) if refusal.is_foreign_key_violation() => {
                let users = self.log_infos().await?.into_iter().filter(|log| log.catalog == name).map(|log| log.name);
                let users = users.collect::<Vec<_>>().join(", ");
                Err(Error::Conflict(format!("the catalog {name} is in use; first delete its logs: {users}")))
            }
            other => Ok(other.map(drop)?),
        }
    }

    pub async fn catalog(&self, name: &str) -> Result<Arc<Catalog>> {
        Ok(self.database.with_timeout(self.log_reader(name)).await?.catalog.clone())
    }

    /// The catalog as it is now, with its item order.
    pub(super) async fn log_reader(&self, name: &str) -> Result<Arc<LogReader>> {
        let query = sql("SELECT version FROM catalogs WHERE name = $1").text(name);
        let (version,): (i64,) = self.database.read(query).await?.pop().ok_or_else(|| no_catalog(name))?;
        let slot = self.cache.catalogs.slot(name);
        let mut cached = slot.lock().await;
        if let Some((_, reader)) = cached.as_ref().filter(|(cached, _)| *cached == version) {
            return Ok(reader.clone());
        }
        let query = sql("SELECT version, data, item_order FROM catalogs WHERE name = $1").text(name);
        let (version, data, order): (i64, Vec<u8>, Option<Vec<u8>>) =
            self.database.read(query).await?.pop().ok_or_else(|| no_catalog(name))?;
        let reader = compute(move || {
            let catalog = Arc::new(Catalog::new(decode::<Vec<Item>>(&data)?));
            Ok(Arc::new(LogReader { catalog, item_order: order.as_deref().map(decode).transpose()? }))
        });
        Ok(cached.insert((version, reader.await?)).1.clone())
    }
}
