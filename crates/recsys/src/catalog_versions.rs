//! A catalog over time, so that new counts leave the figures of earlier turns as they were.

use std::collections::BTreeMap;
use std::sync::Arc;

use itertools::Itertools;

use crate::Catalog;
use crate::time::Micros;

/// The versions by their start. Cheap to clone.
#[derive(Clone, Debug)]
pub struct CatalogVersions(Arc<[(Option<Micros>, Arc<Catalog>)]>);

impl From<Arc<Catalog>> for CatalogVersions {
    fn from(catalog: Arc<Catalog>) -> Self {
        Self([(None, catalog)].into())
    }
}

impl PartialEq for CatalogVersions {
    fn eq(&self, other: &Self) -> bool {
        let versions = [self, other].map(|side| side.0.iter().map(|(start, catalog)| (start, catalog.items())));
        let [own, others] = versions;
        self.is(other) || own.eq(others)
    }
}

impl CatalogVersions {
    /// Of two versions with one start, the later given counts. `None` with no versions.
    pub fn new(versions: impl IntoIterator<Item = (Option<Micros>, Arc<Catalog>)>) -> Option<Self> {
        let mut by_start = BTreeMap::new();
        by_start.extend(versions);
        (!by_start.is_empty()).then(|| Self(by_start.into_iter().collect()))
    }

    /// Whether both are clones of one value.
    pub fn is(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.0, &other.0)
    }

    pub fn all(&self) -> &[(Option<Micros>, Arc<Catalog>)] {
        &self.0
    }

    /// The index of the version in force. The first also stands for earlier times, and for no time.
    pub fn index_at(&self, time: Option<Micros>) -> usize {
        self.0[1..].partition_point(|(start, _)| *start <= time)
    }

    pub fn at(&self, time: Option<Micros>) -> &Arc<Catalog> {
        &self.0[self.index_at(time)].1
    }

    /// Every item of any version, as the last version that has it gives it.
    pub fn union(&self) -> Arc<Catalog> {
        if let [(_, only)] = &*self.0 {
            return only.clone();
        }
        let items = self.0.iter().rev().flat_map(|(_, catalog)| catalog.items());
        Arc::new(Catalog::new(items.unique_by(|&item| &item.id).cloned().collect()))
    }
}
