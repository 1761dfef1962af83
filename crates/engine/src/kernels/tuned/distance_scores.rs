//! The two terms that DeBERTa adds to one head's scores, which have a row for each key and a lane for each query.

use std::ops::Range;

use candle_core::{Result, bail};

use super::matrix::Floats;
use super::small_product::{View, add_product, product};
use crate::kernels::distances::{Distances, PADDING};

/// Tokens taken at a time. So few of them meet hardly more buckets than the text has tokens, and not twice as many.
const BLOCK: usize = 12;

/// The values of a layer's `Distances`, borrowed.
pub struct Tables<'a> {
    distances: &'a Distances,
    queries: Floats<'a>,
    keys: Floats<'a>,
    columns: usize,
}

impl<'a> Tables<'a> {
    pub fn of(distances: Option<&'a Distances>, width: usize) -> Result<Option<Self>> {
        let Some(distances) = distances else { return Ok(None) };
        let (rows, columns) = distances.keys.dims2()?;
        if rows != width {
            bail!("the distances are {rows} wide, and the tokens {width}");
        }
        Ok(Some(Self {
            distances,
            queries: Floats::of(&distances.queries)?,
            keys: Floats::of(&distances.keys)?,
            columns,
        }))
    }

    pub fn views(&self) -> DistanceScores<'_> {
        let (queries, keys) = (View::new(&self.queries, self.columns), View::new(&self.keys, self.columns));
        DistanceScores { distances: self.distances, queries, keys }
    }
}

#[derive(Clone, Copy)]
pub struct DistanceScores<'a> {
    pub distances: &'a Distances,
    /// The two tables, or one head's rows of them.
    pub queries: View<'a>,
    pub keys: View<'a>,
}

impl DistanceScores<'_> {
    /// Adds to the scores of the queries in `wanted`, whose rows are `width` long.
    pub fn add(
        &self,
        scores: &mut [f32],
        width: usize,
        [queries, keys]: [View; 2],
        wanted: Range<usize>,
        scratch: &mut Vec<f32>,
    ) {
        let (distances, all) = (self.distances, 0..keys.rows());
        for block in blocks(&wanted) {
            let buckets = distances.between(&block, &all);
            let columns = by_bucket(scratch, queries, &block, self.keys, &buckets);
            for (query, row) in block.zip(scratch.chunks_exact(columns)) {
                for (key, scores) in scores.chunks_exact_mut(width).enumerate() {
                    scores[query - wanted.start] += row[distances.bucket(query, key) - buckets.start];
                }
            }
        }
        for block in blocks(&all) {
            let buckets = distances.between(&wanted, &block);
            let columns = by_bucket(scratch, keys, &block, self.queries, &buckets);
            for (key, row) in block.zip(scratch.chunks_exact(columns)) {
                for (query, score) in wanted.clone().zip(&mut scores[key * width..]) {
                    *score += row[distances.bucket(query, key) - buckets.start];
                }
            }
        }
    }

    /// Adds to the gradient of a text's queries, or else of its keys, given that of its scores.
    pub fn add_gradient(&self, gradient: &mut [f32], of_queries: bool, scores: &[f32], width: usize) {
        let (distances, all, head_width) = (self.distances, 0..scores.len() / width, self.keys.rows());
        let (used, table) = (distances.between(&all, &all), if of_queries { self.keys } else { self.queries });
        let (mut rows, mut sums) = (Vec::new(), Vec::new());
        table.block((0, used.start), (head_width, used.len())).transposed().copy_to(&mut rows, head_width);
        for (block, gradient) in blocks(&all).zip(gradient.chunks_mut(BLOCK * head_width)) {
            let buckets = if of_queries { distances.between(&block, &all) } else { distances.between(&all, &block) };
            sums.clear();
            sums.resize(block.len() * buckets.len(), 0.0);
            for (token, sums) in block.zip(sums.chunks_exact_mut(buckets.len())) {
                for other in all.clone() {
                    let (query, key) = if of_queries { (token, other) } else { (other, token) };
                    sums[distances.bucket(query, key) - buckets.start] += scores[key * width + query];
                }
            }
            let rows = View::new(&rows, head_width).block((buckets.start - used.start, 0), (buckets.len(), head_width));
            add_product(gradient, View::new(&sums, buckets.len()), rows);
        }
    }
}

fn blocks(tokens: &Range<usize>) -> impl Iterator<Item = Range<usize>> + use<> {
    let end = tokens.end;
    tokens.clone().step_by(BLOCK).map(move |start| start..end.min(start + BLOCK))
}

/// Sets `out` to the products of a block of tokens with these buckets, and gives the length of its rows.
fn by_bucket(out: &mut Vec<f32>, tokens: View, block: &Range<usize>, table: View, buckets: &Range<usize>) -> usize {
    let columns = buckets.len().next_multiple_of(PADDING);
    let tokens = tokens.block((block.start, 0), (block.len(), tokens.columns()));
    product(out, tokens, table.block((0, buckets.start), (table.rows(), columns)));
    columns
}
