//! One head's attention in 16-bit integers, which AVX-512 VNNI multiplies twice as fast as floats.
//!
//! The instruction sums pairs of products, so each run of 32 numbers is kept as 16 pairs: one from each of its halves.

use std::arch::x86_64::*;

use super::small_product::View;
use super::vnni::Vnni;

const LANES: usize = 16;
const RUN: usize = 2 * LANES;
/// Queries taken at a time. With two vectors of sums each, they keep both multipliers busy.
const ROWS: usize = 8;
/// In a shorter text the rounding and padding cost more than they save.
const FEWEST_TOKENS: usize = 64;
const ONE: f32 = i16::MAX as f32;

/// A run of columns at one step of a product.
type Run = [__m512i; 2];

#[derive(Default)]
pub struct Scratch {
    /// For each run of tokens, a step for each pair of channels.
    keys: Vec<Run>,
    /// For each run of channels, a step for each pair of tokens.
    values: Vec<Run>,
    // `ROWS` rows each.
    queries: Vec<__m512i>,
    scores: Vec<Run>,
    weights: Vec<__m512i>,
    sums: Vec<Run>,
    result: Vec<f32>,
}

pub fn suits(keys: View) -> bool {
    keys.rows() >= FEWEST_TOKENS && keys.columns().is_multiple_of(RUN)
}

/// Gives `write` each block of the result's rows, with the first one's number. The views are of one shape, which `suits`.
#[target_feature(enable = "avx512f,avx512bw,avx512dq,avx512vnni")]
pub fn attend(
    _: Vnni,
    [queries, keys, values]: [View; 3],
    scale: f32,
    scratch: &mut Scratch,
    write: impl Fn(usize, &[f32]),
) {
    let (length, width) = (keys.rows(), keys.columns());
    let (token_runs, channel_runs) = (length.div_ceil(RUN), width / RUN);
    // A score is a sum of `width` products, which must fit in 32 bits.
    let most = (i32::MAX as f32 / width as f32).sqrt().floor() - 1.0;
    let [query_factor, key_factor, value_factor] =
        [most / highest(queries), most / highest(keys), ONE / highest(values)];
    scratch.pack_keys(keys, key_factor);
    scratch.pack_values(values, value_factor);
    let zero = _mm512_setzero_si512();
    scratch.queries.resize(ROWS * channel_runs, zero);
    scratch.scores.resize(ROWS * token_runs, [zero; 2]);
    scratch.weights.resize(ROWS * token_runs, zero);
    scratch.sums.resize(ROWS * channel_runs, [zero; 2]);
    for first in (0..length).step_by(ROWS) {
        // Rows past the last keep old numbers. No other row depends on them, and they are not written.
        let height = ROWS.min(length - first);
        for (row, pairs) in scratch.queries.chunks_mut(channel_runs).take(height).enumerate() {
            for (pairs, run) in pairs.iter_mut().zip(queries.row(first + row).as_chunks::<RUN>().0) {
                *pairs = paired([load(run), load(&run[LANES..])], query_factor);
            }
        }
        product(lanes(&mut scratch.queries), &scratch.keys, &mut scratch.scores);
        for (scores, weights) in
            scratch.scores.chunks_mut(token_runs).zip(scratch.weights.chunks_mut(token_runs)).take(height)
        {
            softmax(scores, length, scale / query_factor / key_factor, weights);
        }
        product(lanes(&mut scratch.weights), &scratch.values, &mut scratch.sums);
        let (sums, step) = (lanes(scratch.sums.as_flattened_mut()), 1.0 / ONE / value_factor);
        scratch.result.clear();
        scratch.result.extend(sums[..height * width].iter().map(|&sum| sum as f32 * step));
        write(first, &scratch.result);
    }
}

impl Scratch {
    #[target_feature(enable = "avx512f,avx512bw")]
    fn pack_keys(&mut self, keys: View, factor: f32) {
        let steps = keys.columns() / 2;
        self.keys.clear();
        self.keys.resize(keys.rows().div_ceil(RUN) * steps, [_mm512_setzero_si512(); 2]);
        let packed = lanes(self.keys.as_flattened_mut()).as_chunks_mut::<RUN>().0;
        for token in 0..keys.rows() {
            let steps = packed[token / RUN * steps..].chunks_mut(LANES);
            for (steps, run) in steps.zip(keys.row(token).as_chunks::<RUN>().0) {
                let mut pairs = [paired([load(run), load(&run[LANES..])], factor)];
                steps.iter_mut().zip(lanes(&mut pairs)).for_each(|(step, pair)| step[token % RUN] = *pair);
            }
        }
    }

    #[target_feature(enable = "avx512f,avx512bw")]
    fn pack_values(&mut self, values: View, factor: f32) {
        self.values.clear();
        for channel in (0..values.columns()).step_by(RUN) {
            for token in (0..values.rows()).step_by(RUN).flat_map(|first| first..first + LANES) {
                let at = |token, channel| {
                    if token < values.rows() { load(&values.row(token)[channel..]) } else { _mm512_setzero_ps() }
                };
                let pairs = |channel| paired([at(token, channel), at(token + LANES, channel)], factor);
                self.values.push([pairs(channel), pairs(channel + LANES)]);
            }
        }
    }
}

/// `left` and `out` have `ROWS` rows.
#[target_feature(enable = "avx512f,avx512vnni")]
fn product(left: &[i32], right: &[Run], out: &mut [Run]) {
    let (steps, runs) = (left.len() / ROWS, out.len() / ROWS);
    for (run, right) in right.chunks_exact(steps).enumerate() {
        let mut sums = [[_mm512_setzero_si512(); 2]; ROWS];
        for (step, right) in right.iter().enumerate() {
            for row in 0..ROWS {
                // SAFETY: `row < ROWS` and `step < steps`.
                let pair = _mm512_set1_epi32(unsafe { *left.get_unchecked(row * steps + step) });
                for half in 0..2 {
                    // SAFETY: the instruction touches only these registers. The intrinsic is compiled to two slower ones.
                    unsafe {
                        std::arch::asm!("vpdpwssd {}, {}, {}", inout(zmm_reg) sums[row][half], in(zmm_reg) pair,
                            in(zmm_reg) right[half], options(pure, nomem, nostack, preserves_flags));
                    }
                }
            }
        }
        for row in 0..ROWS {
            out[row * runs + run] = sums[row];
        }
    }
}

/// The weights sum to about `ONE`, so their products with the values fit in 32 bits too. `scores` is overwritten.
#[target_feature(enable = "avx512f,avx512bw,avx512dq")]
#[inline]
fn softmax(scores: &mut [Run], length: usize, scale: f32, weights: &mut [__m512i]) {
    /// 2 to the power of a fraction, within 1e-4, highest power first.
    const FIT: [f32; 4] = [0.078_024_52, 0.226_067_16, 0.695_833_54, 0.999_925_2];
    lanes(scores.as_flattened_mut())[length..].fill(i32::MIN);
    let mut top = scores[0][0];
    for &[first, second] in &*scores {
        top = _mm512_max_epi32(top, _mm512_max_epi32(first, second));
    }
    let top = _mm512_set1_ps(_mm512_reduce_max_epi32(top) as f32);
    let (scale, mut total) = (_mm512_set1_ps(scale * std::f32::consts::LOG2_E), _mm512_setzero_ps());
    for score in scores.as_flattened_mut() {
        let is_token = _mm512_cmpneq_epi32_mask(*score, _mm512_set1_epi32(i32::MIN));
        let exponent = _mm512_mul_ps(_mm512_sub_ps(_mm512_cvtepi32_ps(*score), top), scale);
        // The floor keeps clear of subnormal numbers, which are slow.
        let exponent = _mm512_max_ps(_mm512_set1_ps(-60.0), exponent);
        let (fraction, mut fit) = (_mm512_reduce_ps::<_MM_FROUND_TO_NEG_INF>(exponent), _mm512_set1_ps(FIT[0]));
        for &coefficient in &FIT[1..] {
            fit = _mm512_fmadd_ps(fit, fraction, _mm512_set1_ps(coefficient));
        }
        let power = _mm512_maskz_scalef_ps(is_token, fit, exponent);
        (*score, total) = (_mm512_castps_si512(power), _mm512_add_ps(total, power));
    }
    let factor = ONE / _mm512_reduce_add_ps(total);
    for (weights, &[first, second]) in weights.iter_mut().zip(&*scores) {
        *weights = paired([_mm512_castsi512_ps(first), _mm512_castsi512_ps(second)], factor);
    }
}

/// The largest magnitude, which is never so small that its reciprocal overflows.
#[target_feature(enable = "avx512f")]
fn highest(matrix: View) -> f32 {
    let mut top = _mm512_set1_ps(1e-10);
    for row in 0..matrix.rows() {
        for floats in matrix.row(row).as_chunks::<LANES>().0 {
            top = _mm512_max_ps(top, _mm512_abs_ps(load(floats)));
        }
    }
    _mm512_reduce_max_ps(top)
}

/// Scales and rounds. The results must fit in 16 bits.
#[target_feature(enable = "avx512f,avx512bw")]
#[inline]
fn paired([low, high]: [__m512; 2], factor: f32) -> __m512i {
    let rounded = |floats| _mm512_cvtps_epi32(_mm512_mul_ps(floats, _mm512_set1_ps(factor)));
    _mm512_mask_blend_epi16(0xAAAA_AAAA, rounded(low), _mm512_slli_epi32::<16>(rounded(high)))
}

#[inline(always)]
fn load(floats: &[f32]) -> __m512 {
    // SAFETY: the slice is as long as the vector.
    unsafe { floats[..LANES].as_ptr().cast::<__m512>().read_unaligned() }
}

#[inline(always)]
fn lanes(vectors: &mut [__m512i]) -> &mut [i32] {
    // SAFETY: a vector is sixteen such numbers.
    unsafe { std::slice::from_raw_parts_mut(vectors.as_mut_ptr().cast(), vectors.len() * LANES) }
}
