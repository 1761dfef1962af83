//! Attention within each text of a batch, with no padding.
//!
//! Scores are kept with a row for each key and a lane for each query, so that softmax needs no sum across lanes.

use std::ops::Range;

use candle_core::{Result, Tensor, bail};
use rayon::prelude::*;
use rten_simd::ops::{BitOps, FloatOps, NumOps};
use rten_simd::{Isa, SimdOp, SimdUnaryOp};
use rten_vecmath::Exp;

use super::distance_scores::{DistanceScores, Tables};
use super::matrix::{Floats, UninitMatrix, differentiable, tensor};
use super::small_product::{View, product};
use crate::kernels::Distances;

/// Queries taken at a time, so that their scores stay in cache.
const QUERY_BLOCK: usize = 64;
/// A multiple of every instruction set's vector length.
const LANES: usize = 16;

/// Whether attention may round its operands to 16 bits, where that is faster.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Rounding {
    Never,
    Allowed,
}

/// `texts` are the rows of each text. They must lie end to end and cover `qkv`, and none may be empty.
pub fn attend(
    qkv: &Tensor,
    texts: &[Range<usize>],
    heads: usize,
    distances: Option<&Distances>,
    rounding: Rounding,
) -> Result<Tensor> {
    let (rows, columns) = qkv.dims2()?;
    let width = columns / 3;
    // A range that runs backwards would let the next one overlap those before it.
    let end = texts.iter().try_fold(0, |end, text| (text.start == end && !text.is_empty()).then_some(text.end));
    if end != Some(rows) {
        bail!("attention needs texts that are not empty, lie end to end and cover the {rows} rows");
    }
    if width == 0 || 3 * width != columns || !width.is_multiple_of(heads) {
        bail!("{columns} columns are not the queries, keys and values of {heads} heads");
    }
    // SAFETY: as checked above, each cell belongs to one head of one text. Each of those is one task, and writes all its cells.
    let values = unsafe {
        let (qkv, tables): (&[f32], _) = (&Floats::of(qkv)?, Tables::of(distances, width)?);
        let tables = tables.as_ref().map(Tables::views);
        UninitMatrix::fill(rows, width, |out| {
            each_head(qkv, width, texts, heads, tables, |head, scratch| {
                if rounding == Rounding::Never || !head.forward_rounded(scratch, out) {
                    head.forward(scratch, out);
                }
            })
        })
    };
    let (saved, texts, distances) = (qkv.detach(), texts.to_vec(), distances.cloned());
    differentiable([qkv], values, width, move |gradient| {
        let (qkv, gradient): (&[f32], _) = (&Floats::of(&saved)?, View::new(gradient, width));
        let tables = Tables::of(distances.as_ref(), width)?;
        let tables = tables.as_ref().map(Tables::views);
        // SAFETY: as above, for the queries, keys and values.
        let gradient = unsafe {
            UninitMatrix::fill(rows, 3 * width, |out| {
                each_head(qkv, width, &texts, heads, tables, |head, scratch| head.backward(gradient, scratch, out));
            })
        };
        Ok([Some(tensor(gradient, 3 * width)?)])
    })
}

fn each_head(
    qkv: &[f32],
    width: usize,
    texts: &[Range<usize>],
    heads: usize,
    tables: Option<DistanceScores>,
    work: impl Fn(&Head, &mut Scratch) + Sync,
) {
    let (qkv, head_width) = (View::new(qkv, 3 * width), width / heads);
    (0..texts.len() * heads).into_par_iter().for_each_init(Scratch::default, |scratch, task| {
        let (text, column) = (&texts[task / heads], task % heads * head_width);
        let [queries, keys, values] =
            [0, 1, 2].map(|part| qkv.block((text.start, part * width + column), (text.len(), head_width)));
        let distances = tables.map(|all| {
            let [queries, keys] = [all.queries, all.keys].map(|it| it.block((column, 0), (head_width, it.columns())));
            DistanceScores { queries, keys, ..all }
        });
        work(&Head { row: text.start, column, queries, keys, values, distances }, scratch);
    });
}

#[derive(Default)]
struct Scratch {
    transposed: Vec<f32>,
    weights: Vec<f32>,
    values: Vec<f32>,
    result: Vec<f32>,
    #[cfg(target_arch = "x86_64")]
    rounded: super::int16_attention::Scratch,
}

/// One head of one text.
struct Head<'a> {
    row: usize,
    column: usize,
    queries: View<'a>,
    keys: View<'a>,
    values: View<'a>,
    distances: Option<DistanceScores<'a>>,
}

impl Head<'_> {
    fn scale(&self) -> f32 {
        let terms = if self.distances.is_some() { 3 } else { 1 };
        ((terms * self.keys.columns()) as f32).sqrt().recip()
    }

    /// Sets `weights` to the attention of these queries, and gives the length of its rows.
    fn attention_weights(&self, wanted: Range<usize>, transposed: &mut Vec<f32>, weights: &mut Vec<f32>) -> usize {
        let queries = self.queries.block((wanted.start, 0), (wanted.len(), self.queries.columns()));
        let padded = queries.rows().next_multiple_of(LANES);
        queries.transposed().copy_to(transposed, padded);
        product(weights, self.keys, View::new(transposed, padded));
        if let Some(distances) = &self.distances {
            distances.add(weights, padded, [self.queries, self.keys], wanted, transposed);
        }
        SoftmaxColumns { scores: weights, width: padded, scale: self.scale() }.dispatch();
        padded
    }

    /// # Safety
    /// No other thread writes this head's cells.
    unsafe fn forward(&self, scratch: &mut Scratch, out: &UninitMatrix) {
        let (length, width) = (self.keys.rows(), self.keys.columns());
        let mut values = self.values;
        if length > QUERY_BLOCK {
            // Many rows so far apart would evict each other from the cache.
            values.copy_to(&mut scratch.values, width);
            values = View::new(&scratch.values, width);
        }
        self.queries.prefetch_next();
        for first in (0..length).step_by(QUERY_BLOCK) {
            let count = QUERY_BLOCK.min(length - first);
            let padded = self.attention_weights(first..first + count, &mut scratch.transposed, &mut scratch.weights);
            self.keys.prefetch_next();
            let weights = View::new(&scratch.weights, padded).block((0, 0), (length, count));
            product(&mut scratch.result, weights.transposed(), values);
            self.values.prefetch_next();
            // SAFETY: as the caller promises.
            unsafe { out.write(self.row + first, self.column, &scratch.result, width) };
        }
    }

    /// Gives false, and does nothing, unless 16 bits would be faster.
    ///
    /// # Safety
    /// No other thread writes this head's cells.
    #[allow(unused_variables)]
    unsafe fn forward_rounded(&self, scratch: &mut Scratch, out: &UninitMatrix) -> bool {
        #[cfg(target_arch = "x86_64")]
        if let Some(vnni) = super::vnni::Vnni::detect()
            && self.distances.is_none()
            && super::int16_attention::suits(self.keys)
        {
            // SAFETY: `vnni` proves that the instructions are there, and the caller has the cells to itself.
            unsafe {
                let write = |first, rows: &[f32]| out.write(self.row + first, self.column, rows, self.keys.columns());
                super::int16_attention::attend(
                    vnni,
                    [self.queries, self.keys, self.values],
                    self.scale(),
                    &mut scratch.rounded,
                    write,
                );
            }
            return true;
        }
        false
    }

    /// # Safety
    /// No other thread writes this head's cells.
    unsafe fn backward(&self, gradient: View, scratch: &mut Scratch, out: &UninitMatrix) {
        let (length, width) = (self.keys.rows(), self.keys.columns());
        let gradient = gradient.block((self.row, self.column), (length, width));
        let padded = self.attention_weights(0..length, &mut scratch.transposed, &mut scratch.weights);
        let mut scores = Vec::new();
        gradient.transposed().copy_to(&mut scratch.transposed, padded);
        product(&mut scores, self.values, View::new(&scratch.transposed, padded));
        let mut expected = vec![0.0; padded];
        for (scores, weights) in scores.chunks(padded).zip(scratch.weights.chunks(padded)) {
            expected
                .iter_mut()
                .zip(scores.iter().zip(weights))
                .for_each(|(sum, (score, weight))| *sum += score * weight);
        }
        for (scores, weights) in scores.chunks_mut(padded).zip(scratch.weights.chunks(padded)) {
            for ((score, weight), expected) in scores.iter_mut().zip(weights).zip(&expected) {
                *score = (*score - expected) * weight * self.scale();
            }
        }
        let [by_key, weights] =
            [&scores, &scratch.weights].map(|matrix| View::new(matrix, padded).block((0, 0), (length, length)));
        let parts = [(by_key.transposed(), self.keys), (by_key, self.queries), (weights, gradient)];
        for (part, (left, right)) in parts.into_iter().enumerate() {
            product(&mut scratch.result, left, right);
            if let Some(distances) = self.distances.filter(|_| part < 2) {
                distances.add_gradient(&mut scratch.result, part == 0, &scores, padded);
            }
            // SAFETY: as the caller promises.
            unsafe { out.write(self.row, part * out.width() / 3 + self.column, &scratch.result, width) };
        }
    }
}

struct SoftmaxColumns<'a> {
    scores: &'a mut [f32],
    width: usize,
    scale: f32,
}

impl SimdOp for SoftmaxColumns<'_> {
    type Output = ();

    #[inline(always)]
    fn eval<I: Isa>(self, isa: I) {
        let ops = isa.f32();
        // Smaller weights count for nothing, and their products would be subnormal, which is slow.
        let floor = ops.splat(-40.0);
        for column in (0..self.width).step_by(ops.len()) {
            let (mut highest, mut total) = (ops.splat(f32::MIN), ops.zero());
            for row in self.scores.chunks_exact(self.width) {
                highest = ops.max(highest, ops.load(&row[column..]));
            }
            for row in self.scores.chunks_exact_mut(self.width) {
                let score = ops.mul(ops.sub(ops.load(&row[column..]), highest), ops.splat(self.scale));
                let weight = Exp::apply(isa, ops.max(floor, score));
                total = ops.add(total, weight);
                ops.store(weight, &mut row[column..]);
            }
            let share = ops.div(ops.one(), total);
            for row in self.scores.chunks_exact_mut(self.width) {
                ops.store(ops.mul(ops.load(&row[column..]), share), &mut row[column..]);
            }
        }
    }
}
