//! What DeBERTa's attention knows of the distance between two tokens.

use std::ops::Range;
use std::sync::Arc;

use candle_core::{Result, Tensor, bail};

use super::Backend;

/// Spare columns, so that a product may take whole vectors. They also keep the rows out of each other's cache sets.
pub(super) const PADDING: usize = 16;

/// One layer's query and key for each bucket of distances. They are constants, since they depend on no text.
///
/// A query `i` scores a key `j` by `query_i · key_j + query_i · keys[b] + queries[b] · key_j`, where `b` is the bucket of `i - j`.
#[derive(Clone)]
pub struct Distances {
    /// Both have a column for each bucket.
    pub(super) queries: Tensor,
    pub(super) keys: Tensor,
    /// For each distance from `-n` to `n`.
    buckets: Arc<[usize]>,
}

impl Distances {
    /// `queries` and `keys` have a row for each bucket. `buckets` has those of the distances from `-n` to `n`.
    pub fn new(queries: &Tensor, keys: &Tensor, buckets: Arc<[usize]>, backend: &Backend) -> Result<Self> {
        let rows = queries.dim(0)?;
        if queries.dims() != keys.dims() || !buckets.is_sorted() || buckets.last().is_none_or(|&last| last >= rows) {
            bail!("the buckets of distances do not fit their table of {rows} rows");
        }
        let place = |table: &Tensor| backend.place(&table.pad_with_zeros(0, 0, PADDING)?.t()?.contiguous()?);
        Ok(Self { queries: place(queries)?, keys: place(keys)?, buckets })
    }

    #[inline(always)]
    pub(super) fn bucket(&self, query: usize, key: usize) -> usize {
        self.buckets[(self.buckets.len() / 2 + query).saturating_sub(key).min(self.buckets.len() - 1)]
    }

    /// The buckets that occur between these queries and keys, of which there must be some.
    pub(super) fn between(&self, queries: &Range<usize>, keys: &Range<usize>) -> Range<usize> {
        self.bucket(queries.start, keys.end - 1)..self.bucket(queries.end - 1, keys.start) + 1
    }
}
