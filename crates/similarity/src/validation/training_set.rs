//! Which judged pairs an adapter was trained on, so that no one takes its score on them for a measurement.

use evenkeel_common::{Error, Result};
use itertools::Itertools;
use serde::{Deserialize, Serialize};
use xxhash_rust::xxh3::{xxh3_64, xxh3_64_with_seed};

#[derive(Debug, Serialize, Deserialize)]
pub struct TrainingSet {
    pub name: String,
    /// Sorted.
    fingerprints: Vec<u64>,
}

impl TrainingSet {
    /// A list of these, beside the adapter.
    pub const FILE: &str = "training_sets.json";

    pub fn new<'a>(name: &str, pairs: impl Iterator<Item = (&'a str, &'a str)>) -> Self {
        Self { name: name.to_owned(), fingerprints: pairs.map(|(a, b)| fingerprint(a, b)).sorted().dedup().collect() }
    }

    /// One set for each name.
    pub fn joined(sets: impl Iterator<Item = Self>) -> Vec<Self> {
        let by_name = sets.map(|set| (set.name, set.fingerprints)).into_group_map().into_iter().sorted();
        by_name.map(|(name, all)| Self { name, fingerprints: all.into_iter().kmerge().dedup().collect() }).collect()
    }

    pub(crate) fn parse(bytes: &[u8]) -> Result<Vec<Self>> {
        serde_json::from_slice(bytes)
            .map_err(|cause| Error::Invalid(format!("{}: {cause}; train the adapter again", Self::FILE)))
    }

    pub(super) fn holds(&self, source: &str, rewrite: &str) -> bool {
        self.fingerprints.binary_search(&fingerprint(source, rewrite)).is_ok()
    }
}

/// 48 bits, which JSON holds exactly.
fn fingerprint(source: &str, rewrite: &str) -> u64 {
    xxh3_64_with_seed(rewrite.trim().as_bytes(), xxh3_64(source.trim().as_bytes())) >> 16
}
