//! The rows of catalogs and their versions: describing, loading and deleting them.

use std::sync::Arc;

use evenkeel_common::{Error, Result};
use itertools::Itertools;
use serde::{Deserialize, Serialize};

use super::database::sql;
use super::gauges::Change;
use super::logs::LogRow;
use super::{Store, compute, random_id};
use crate::input::LogReader;
use crate::time::Micros;
use crate::{Catalog, CatalogVersions, Item, time};

/// The `valid_from` of a version that was given no start.
pub const NO_START: Micros = Micros::MIN;

#[derive(Debug, Serialize, utoipa::ToSchema)]
pub struct CatalogInfo {
    pub name: String,
    /// In the version that is in force now.
    pub items: i64,
    /// The length of the item order, or 0 if none was sent.
    pub ordered_items: i64,
    pub updated_at: String,
    /// The earliest first.
    pub versions: Vec<VersionInfo>,
    /// The logs that use the catalog, whose figures its replacement changes. Given `from`, only those whose turns reach
    /// into the period of a version that starts then.
    pub logs: Vec<String>,
}

#[derive(Debug, Serialize, utoipa::ToSchema)]
#[schema(as = CatalogVersion)]
pub struct VersionInfo {
    /// Null for a version that was uploaded with no start.
    pub from: Option<String>,
    pub items: i64,
    pub updated_at: String,
}

/// A catalog in memory.
pub struct StoredCatalog {
    pub versions: CatalogVersions,
    /// It knows the items of every version, since a file may hold turns of any time.
    pub reader: Arc<LogReader>,
}

/// Tags what is stored with its format, so that a later format can be another variant.
#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
enum Versioned<T> {
    V1(T),
}

pub fn encode(value: impl Serialize) -> Result<Vec<u8>> {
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

fn start(valid_from: Micros) -> Option<Micros> {
    (valid_from != NO_START).then_some(valid_from)
}

/// A catalog's name, item order length and time of change, and then one version's start, items and time of change.
type VersionRow = (String, i64, Micros, Micros, i64, Micros);

/// `rows` are one catalog's, by their start.
fn describe(rows: &[VersionRow], logs: &[LogRow], from: Option<Micros>) -> CatalogInfo {
    let (name, ordered_items, updated_at, first_start, ..) = rows[0].clone();
    let is_touched = |log: &&LogRow| {
        let Some(from) = from else { return true };
        let end = rows.iter().map(|row| row.3).find(|&start| start > from);
        // The first version also takes earlier turns and those with no time, which any log may have.
        from <= first_start || log.newest >= Some(from) && end.is_none_or(|end| log.oldest < Some(end))
    };
    let version = |&(_, _, _, from, items, at): &VersionRow| VersionInfo {
        from: start(from).map(time::format),
        items,
        updated_at: time::format(at),
    };
    let now = time::now();
    CatalogInfo {
        items: rows.iter().rfind(|row| row.3 <= now).unwrap_or(&rows[0]).4,
        ordered_items,
        updated_at: time::format(updated_at),
        versions: rows.iter().map(version).collect(),
        logs: logs
            .iter()
            .filter(|log| log.head.catalog == name)
            .filter(is_touched)
            .map(|log| log.name.clone())
            .collect(),
        name,
    }
}

impl Store {
    pub async fn catalog_infos(&self) -> Result<Vec<CatalogInfo>> {
        self.list_catalogs(None, None).await
    }

    /// `from` narrows the logs to those that a version with this start touches.
    pub async fn catalog_info(&self, name: &str, from: Option<Micros>) -> Result<CatalogInfo> {
        self.list_catalogs(Some(name), from).await?.pop().ok_or_else(|| no_catalog(name))
    }

    async fn list_catalogs(&self, only: Option<&str>, from: Option<Micros>) -> Result<Vec<CatalogInfo>> {
        let query = sql("SELECT c.name, c.ordered_items, c.updated_at, v.valid_from, v.items, v.updated_at \
            FROM catalogs c JOIN catalog_versions v ON v.catalog = c.name WHERE $1 IS NULL OR c.name = $1");
        let mut rows: Vec<VersionRow> = self.database.read(query.optional_text(only)).await?;
        rows.sort();
        let logs = self.list_logs(None).await?;
        Ok(rows.chunk_by(|a, b| a.0 == b.0).map(|rows| describe(rows, &logs, from)).collect())
    }

    pub async fn delete_catalog(&self, name: &str) -> Result<()> {
        match self.database.write(sql("DELETE FROM catalogs WHERE name = $1").text(name)).await {
            Ok(0) => Err(no_catalog(name)),
            Err(sqlx::Error::Database(refusal)) if refusal.is_foreign_key_violation() => {
                let users = self.catalog_info(name, None).await?.logs.join(", ");
                Err(Error::Conflict(format!("the catalog {name} is in use; first delete its logs: {users}")))
            }
            other => Ok(other.map(drop)?),
        }
    }

    pub async fn delete_catalog_version(&self, name: &str, from: Micros) -> Result<()> {
        let delete = async {
            let mut transaction = self.database.begin_write().await?;
            let lock = sql("UPDATE catalogs SET version = $2, updated_at = $3 WHERE name = $1").text(name);
            if lock.integer(random_id()).integer(time::now()).execute(&mut transaction).await? == 0 {
                return Err(no_catalog(name));
            }
            let delete = sql("DELETE FROM catalog_versions WHERE catalog = $1 AND valid_from = $2").text(name);
            if delete.integer(from).execute(&mut transaction).await? == 0 {
                let from = time::format(from);
                return Err(Error::NotFound(format!("no version of {name} starts at {from}; check its versions")));
            }
            let left = sql("SELECT items FROM catalog_versions WHERE catalog = $1 LIMIT 1").text(name);
            if left.fetch_all::<(i64,)>(&mut transaction).await?.is_empty() {
                return Err(Error::Conflict(format!("this is the only version of {name}; delete the catalog instead")));
            }
            Ok(transaction.commit().await?)
        };
        self.database.with_timeout(delete).await?;
        self.notify_gauges(Change::Catalog);
        Ok(())
    }

    /// The version that is in force now.
    pub async fn catalog(&self, name: &str) -> Result<Arc<Catalog>> {
        Ok(self.database.with_timeout(self.stored_catalog(name)).await?.versions.at(Some(time::now())).clone())
    }

    pub(super) async fn stored_catalog(&self, name: &str) -> Result<Arc<StoredCatalog>> {
        let query = sql("SELECT version FROM catalogs WHERE name = $1").text(name);
        let (version,): (i64,) = self.database.read(query).await?.pop().ok_or_else(|| no_catalog(name))?;
        let slot = self.cache.catalogs.slot(name);
        let mut cached = slot.lock().await;
        if let Some((_, catalog)) = cached.as_ref().filter(|(cached, _)| *cached == version) {
            return Ok(catalog.clone());
        }
        let query = sql("SELECT version, item_order FROM catalogs WHERE name = $1").text(name);
        let (version, order): (i64, Option<Vec<u8>>) =
            self.database.read(query).await?.pop().ok_or_else(|| no_catalog(name))?;
        // If the catalog changes between the two reads, `version` is stale, and the next request loads it again.
        let query = sql("SELECT valid_from, data FROM catalog_versions WHERE catalog = $1").text(name);
        let (rows, missing): (Vec<(Micros, Vec<u8>)>, _) = (self.database.read(query).await?, no_catalog(name));
        let catalog = compute(move || {
            let version = |(from, data): (Micros, Vec<u8>)| {
                decode::<Vec<Item>>(&data).map(|items| (start(from), Arc::new(Catalog::new(items))))
            };
            let versions = rows.into_iter().map(version).process_results(|versions| CatalogVersions::new(versions))?;
            let versions = versions.ok_or(missing)?;
            let reader = LogReader { catalog: versions.union(), item_order: order.as_deref().map(decode).transpose()? };
            Ok(Arc::new(StoredCatalog { versions, reader: reader.into() }))
        });
        Ok(cached.insert((version, catalog.await?)).1.clone())
    }
}
