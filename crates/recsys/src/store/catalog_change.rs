//! New items or a new item order for a catalog: read whole first, and then written in one transaction.

use std::sync::Arc;

use evenkeel_common::{Error, Result};

use super::catalogs::{NO_START, encode, no_catalog};
use super::database::{Transaction, sql};
use super::gauges::Change;
use super::{CatalogInfo, Store, compute, random_id, read_upload};
use crate::input::{Input, LogReader};
use crate::time::Micros;
use crate::{Catalog, CatalogVersions, input, time};

/// A replica holds all the versions of a catalog in memory.
const MAX_VERSIONS: i64 = 1000;
const MAX_ITEMS_OF_VERSIONS: i64 = 5_000_000;

/// Each part is kept with the bytes that will be stored.
#[derive(Default)]
pub struct CatalogChange {
    from: Option<Micros>,
    items: Option<(Arc<Catalog>, Vec<u8>)>,
    order: Option<(Arc<[String]>, Vec<u8>)>,
}

impl CatalogChange {
    /// Its items become the version that starts at `from`, or with none the catalog's only version.
    pub fn starting(from: Option<Micros>) -> Self {
        Self { from, ..Self::default() }
    }

    pub async fn read_items(&mut self, input: Input) -> Result<()> {
        let read = read_upload(move || {
            let catalog = input::read_catalog(input)?;
            encode(catalog.items()).map(|data| (catalog.into(), data))
        });
        self.items = Some(read.await?);
        Ok(())
    }

    pub async fn read_order(&mut self, input: Input) -> Result<()> {
        let read = read_upload(move || {
            let order = input::read_item_order(input)?;
            encode(&order).map(|data| (order.into(), data))
        });
        self.order = Some(read.await?);
        Ok(())
    }

    pub(super) fn is_empty(&self) -> bool {
        self.items.is_none() && self.order.is_none()
    }

    /// Its first statement locks the catalog's row, which orders all who change it.
    pub(super) async fn write(&self, db: &mut Transaction, name: &str) -> Result<()> {
        let now = time::now();
        if let Some((catalog, data)) = &self.items {
            let upsert = sql("INSERT INTO catalogs (name, version, ordered_items, updated_at) VALUES ($1, $2, 0, $3) \
                ON CONFLICT (name) DO UPDATE SET version = $2, updated_at = $3");
            upsert.text(name).integer(random_id()).integer(now).execute(db).await?;
            let delete = sql("DELETE FROM catalog_versions WHERE catalog = $1 AND ($2 IS NULL OR valid_from = $2)");
            delete.text(name).integer(self.from).execute(db).await?;
            let items = catalog.items().len() as i64;
            require_room(db, name, items).await?;
            let insert = sql("INSERT INTO catalog_versions (catalog, valid_from, items, updated_at, data) \
                VALUES ($1, $2, $3, $4, $5)");
            let insert = insert.text(name).integer(self.from.unwrap_or(NO_START)).integer(items).integer(now);
            insert.bytes(data).execute(db).await?;
        }
        if let Some((order, data)) = &self.order {
            let update = sql("UPDATE catalogs SET version = $2, ordered_items = $3, updated_at = $4, item_order = $5 \
                WHERE name = $1");
            let update = update.text(name).integer(random_id()).integer(order.len() as i64).integer(now);
            if update.bytes(data).execute(db).await? == 0 {
                return Err(no_catalog(name));
            }
        }
        Ok(())
    }
}

async fn require_room(db: &mut Transaction, name: &str, new_items: i64) -> Result<()> {
    let query = sql("SELECT items FROM catalog_versions WHERE catalog = $1").text(name);
    let kept: Vec<(i64,)> = query.fetch_all(db).await?;
    let items = new_items + kept.iter().map(|(items,)| items).sum::<i64>();
    if kept.len() as i64 >= MAX_VERSIONS || !kept.is_empty() && items > MAX_ITEMS_OF_VERSIONS {
        return Err(Error::TooLarge(format!(
            "a catalog may have {MAX_VERSIONS} versions, with {MAX_ITEMS_OF_VERSIONS} items in all; delete old versions \
             of {name} first"
        )));
    }
    Ok(())
}

impl Store {
    /// New items create the catalog if need be, and leave its item order as it is.
    pub async fn change_catalog(&self, name: &str, change: CatalogChange) -> Result<CatalogInfo> {
        let write = async {
            let mut transaction = self.database.begin_write().await?;
            change.write(&mut transaction, name).await?;
            Ok::<_, Error>(transaction.commit().await?)
        };
        self.database.with_timeout(write).await?;
        self.notify_gauges(Change::Catalog);
        self.catalog_info(name, change.from).await
    }

    /// The reader that the catalog will have once the change is written.
    pub(super) async fn reader_after(&self, name: &str, change: &CatalogChange) -> Result<Arc<LogReader>> {
        let stored = match self.stored_catalog(name).await {
            Ok(stored) if change.is_empty() => return Ok(stored.reader.clone()),
            Err(Error::NotFound(_)) => None,
            other => Some(other?),
        };
        let new = change.items.as_ref().map(|(catalog, _)| (change.from, catalog.clone()));
        let replaces_all = new.is_some() && change.from.is_none();
        let kept = stored.iter().filter(|_| !replaces_all).flat_map(|stored| stored.versions.all()).cloned();
        let versions = CatalogVersions::new(kept.chain(new)).ok_or_else(|| no_catalog(name))?;
        let new_order = change.order.as_ref().map(|(order, _)| order.clone());
        let item_order = new_order.or_else(|| stored?.reader.item_order.clone());
        compute(move || Ok(Arc::new(LogReader { catalog: versions.union(), item_order }))).await
    }
}
