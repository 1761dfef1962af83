//! One head's attention on the matrix unit. Its operands are rounded to bf16, which int8's own rounding hides.

use std::arch::x86_64::*;
use std::mem::transmute;

use super::amx::{Amx, BLOCK, TILE_ROWS};
use super::small_product::View;

/// The floats in a vector. A line of a tile holds as many pairs of bf16.
const LANES: usize = 16;
/// A shorter text would be mostly padding.
const FEWEST_TOKENS: usize = 24;

#[derive(Default)]
pub struct Scratch {
    /// For each tile of keys, a line for each pair of channels, with a lane for each key.
    keys: Vec<__m512i>,
    /// For each tile of channels, a line for each pair of tokens, with a lane for each channel.
    values: Vec<__m512i>,
    // A block of rows each.
    queries: Vec<__m512i>,
    scores: Vec<__m512>,
    weights: Vec<__m512i>,
    result: Vec<__m512>,
}

pub fn suits(keys: View) -> bool {
    keys.rows() >= FEWEST_TOKENS && keys.columns().is_multiple_of(BLOCK)
}

/// Gives `write` each block of the result's rows, with the first one's number.
///
/// # Safety
/// `amx` proves that the instructions are there. The three views are of one shape, which `suits`.
#[target_feature(enable = "avx512f,avx512bw,avx512dq,avx512bf16")]
pub unsafe fn attend(
    amx: Amx,
    [queries, keys, values]: [View; 3],
    scale: f32,
    scratch: &mut Scratch,
    write: impl Fn(usize, &[f32]),
) {
    let (length, width, padded) = (keys.rows(), keys.columns(), keys.rows().next_multiple_of(BLOCK));
    scratch.pack(keys, values);
    // Lines in a row. The spare one keeps the rows from sharing a set of the cache.
    let (query_lines, score_lines, weight_lines) = (width / BLOCK, padded / LANES + 1, padded / BLOCK + 1);
    scratch.queries.resize(BLOCK * query_lines, _mm512_setzero_si512());
    scratch.weights.resize(BLOCK * weight_lines, _mm512_setzero_si512());
    scratch.scores.resize(BLOCK * score_lines, _mm512_setzero_ps());
    scratch.result.resize(BLOCK * width / LANES, _mm512_setzero_ps());
    let tiles = amx.tiles();
    for first in (0..length).step_by(BLOCK) {
        // Rows past the last keep old numbers. No other row depends on them, and they are not written.
        let height = BLOCK.min(length - first);
        for (row, lines) in scratch.queries.chunks_mut(query_lines).take(height).enumerate() {
            for (line, floats) in lines.iter_mut().zip(queries.row(first + row).as_chunks::<BLOCK>().0) {
                *line = rounded(load(floats), load(&floats[LANES..]));
            }
        }
        // SAFETY: the buffers have a block of rows, and the keys are packed in tiles of `query_lines` steps.
        unsafe { tiles.product(&scratch.queries, &scratch.keys, query_lines, &mut scratch.scores) };
        let mut totals = [0.0; BLOCK];
        let rows = scratch.scores.chunks_mut(score_lines).zip(scratch.weights.chunks_mut(weight_lines));
        for (total, (scores, weights)) in totals[..height].iter_mut().zip(rows) {
            floats(scores)[length..padded].fill(f32::MIN);
            *total = exponentiate(&scores[..padded / LANES], scale, weights);
        }
        // SAFETY: as above, for the values.
        unsafe { tiles.product(&scratch.weights, &scratch.values, padded / BLOCK, &mut scratch.result) };
        let result = &mut floats(&mut scratch.result)[..height * width];
        for (row, total) in result.chunks_mut(width).zip(totals) {
            let share = total.recip();
            row.iter_mut().for_each(|value| *value *= share);
        }
        write(first, result);
    }
}

impl Scratch {
    #[target_feature(enable = "avx512f,avx512bw,avx512bf16")]
    fn pack(&mut self, keys: View, values: View) {
        let (length, width, padded) = (keys.rows(), keys.columns(), keys.rows().next_multiple_of(BLOCK));
        for packed in [&mut self.keys, &mut self.values] {
            packed.clear();
            packed.resize(padded * width / BLOCK, _mm512_setzero_si512());
        }
        // SAFETY: a line is sixteen such pairs.
        let pairs: &mut [u32] = unsafe { self.keys.align_to_mut().1 };
        for key in 0..length {
            for (step, floats) in keys.row(key).as_chunks::<BLOCK>().0.iter().enumerate() {
                // SAFETY: as above.
                let line: [u32; LANES] = unsafe { transmute(rounded(load(floats), load(&floats[LANES..]))) };
                let tile = &mut pairs[(key / LANES * width / 2 + step * TILE_ROWS) * LANES..][..TILE_ROWS * LANES];
                (0..TILE_ROWS).for_each(|pair| tile[pair * LANES + key % LANES] = line[pair]);
            }
        }
        let interleaved: [u16; BLOCK] = std::array::from_fn(|at| (at / 2 + at % 2 * LANES) as u16);
        // SAFETY: both are 64 bytes of plain numbers.
        let interleaved: __m512i = unsafe { transmute(interleaved) };
        for even in (0..length).step_by(2) {
            for channel in (0..width).step_by(LANES) {
                let odd = if even + 1 < length { load(&values.row(even + 1)[channel..]) } else { _mm512_setzero_ps() };
                let both = rounded(load(&values.row(even)[channel..]), odd);
                self.values[(channel / LANES * padded + even) / 2] = _mm512_permutexvar_epi16(interleaved, both);
            }
        }
    }
}

/// Softmax's numerators, and their sum.
#[target_feature(enable = "avx512f,avx512dq,avx512bf16")]
#[inline]
fn exponentiate(scores: &[__m512], scale: f32, weights: &mut [__m512i]) -> f32 {
    /// 2 to the power of a fraction, within 1e-4, highest power first.
    const FIT: [f32; 4] = [0.078_024_52, 0.226_067_16, 0.695_833_54, 0.999_925_2];
    let (pairs, scale) = (scores.as_chunks::<2>().0, scale * std::f32::consts::LOG2_E);
    let mut highest = scores[0];
    for &[first, second] in pairs {
        highest = _mm512_max_ps(highest, _mm512_max_ps(first, second));
    }
    let (highest, mut total) = (_mm512_set1_ps(_mm512_reduce_max_ps(highest) * scale), _mm512_setzero_ps());
    let power = |score| {
        // The floor keeps clear of subnormal numbers, which are slow.
        let exponent = _mm512_max_ps(_mm512_set1_ps(-60.0), _mm512_fmsub_ps(score, _mm512_set1_ps(scale), highest));
        let (fraction, mut fit) = (_mm512_reduce_ps::<_MM_FROUND_TO_NEG_INF>(exponent), _mm512_set1_ps(FIT[0]));
        for &coefficient in &FIT[1..] {
            fit = _mm512_fmadd_ps(fit, fraction, _mm512_set1_ps(coefficient));
        }
        _mm512_scalef_ps(fit, exponent)
    };
    for (weight, &[first, second]) in weights.iter_mut().zip(pairs) {
        let (first, second) = (power(first), power(second));
        (*weight, total) = (rounded(first, second), _mm512_add_ps(total, _mm512_add_ps(first, second)));
    }
    _mm512_reduce_add_ps(total)
}

#[target_feature(enable = "avx512f,avx512bf16")]
#[inline]
fn rounded(first: __m512, second: __m512) -> __m512i {
    // SAFETY: both are 64 bytes of plain numbers.
    unsafe { transmute(_mm512_cvtne2ps_pbh(second, first)) }
}

#[inline(always)]
fn load(floats: &[f32]) -> __m512 {
    // SAFETY: the slice is as long as the vector.
    unsafe { floats[..LANES].as_ptr().cast::<__m512>().read_unaligned() }
}

#[inline(always)]
fn floats(vectors: &mut [__m512]) -> &mut [f32] {
    // SAFETY: a vector is sixteen floats.
    unsafe { vectors.align_to_mut().1 }
}
