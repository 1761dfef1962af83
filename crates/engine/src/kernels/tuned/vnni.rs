//! The int8 product on AVX-512 VNNI.
//!
//! rten-gemm's kernel for these instructions reaches about three quarters of their peak, since it packs the input again
//! and writes its sums to memory. This one reads rows where they lie and finishes each tile at once.

use std::arch::x86_64::*;
use std::ops::Range;

use rten_simd::isa::Avx512Isa;

use super::epilogue::Epilogue;
use super::quantize::{PANEL, QUAD, Quantized};

/// 6 rows of 4 vectors, 4 vectors of weights and one of input fill 29 of the 32 registers.
const TILE_ROWS: usize = 6;
const VECTORS: usize = PANEL / 16;

/// Proof that this CPU has the instructions.
#[derive(Clone, Copy)]
pub struct Vnni(Avx512Isa);

impl Vnni {
    pub fn detect() -> Option<Self> {
        Avx512Isa::new().filter(|_| is_x86_feature_detected!("avx512vnni")).map(Self)
    }

    /// Computes one panel of the output for these rows of `input`.
    ///
    /// # Safety
    /// No other thread writes this panel of these rows.
    pub unsafe fn multiply(
        self,
        input: &[u8],
        weights: &Quantized,
        rows: Range<usize>,
        panel: usize,
        epilogue: &Epilogue,
    ) {
        // SAFETY: `self` proves that the instructions are there, and the caller promises the rest.
        unsafe { multiply(self.0, input, weights, rows, panel, epilogue) }
    }
}

/// # Safety
/// As for `Vnni::multiply`.
#[target_feature(enable = "avx512f,avx512vl,avx512bw,avx512dq,avx512vnni")]
unsafe fn multiply(
    isa: Avx512Isa,
    input: &[u8],
    weights: &Quantized,
    rows: Range<usize>,
    panel: usize,
    epilogue: &Epilogue,
) {
    let (weights, depth) = (weights.panel(panel), weights.depth());
    let tiles = rows.len().div_ceil(TILE_ROWS);
    // Weights come from memory once a batch, so each tile fetches its share of the next panel.
    let share = weights.len() / tiles;
    let mut sums = [[0; PANEL]; TILE_ROWS];
    let mut row = rows.start;
    for tile in 0..tiles {
        // Equal tiles: a last one of one or two rows would wait on its loads.
        let height = (rows.end - row).div_ceil(tiles - tile);
        let input = &input[row * depth..(row + height) * depth];
        let ahead = Prefetch {
            next: weights.as_ptr_range().end.wrapping_add(tile * share),
            step: QUAD * PANEL / 2 / tiles + 1,
        };
        epilogue.prefetch_output(row..row + height, panel);
        match height {
            1 => sum_tile::<1>(input, weights, ahead, &mut sums),
            2 => sum_tile::<2>(input, weights, ahead, &mut sums),
            3 => sum_tile::<3>(input, weights, ahead, &mut sums),
            4 => sum_tile::<4>(input, weights, ahead, &mut sums),
            5 => sum_tile::<5>(input, weights, ahead, &mut sums),
            _ => sum_tile::<TILE_ROWS>(input, weights, ahead, &mut sums),
        }
        // SAFETY: the tile lies in the rectangle that the caller has to itself.
        unsafe { epilogue.finish(isa, row, panel, &sums[..height]) };
        row += height;
    }
}

/// Memory to prefetch. It may lie past the weights, since a prefetch never faults.
struct Prefetch {
    next: *const i8,
    step: usize,
}

#[inline(never)]
#[target_feature(enable = "avx512f,avx512vnni")]
fn sum_tile<const ROWS: usize>(input: &[u8], weights: &[i8], mut ahead: Prefetch, out: &mut [[i32; PANEL]; TILE_ROWS]) {
    let depth = weights.len() / PANEL;
    assert_eq!(input.len(), ROWS * depth);
    let mut sums = [[_mm512_setzero_si512(); VECTORS]; ROWS];
    for (quad, weights) in weights.as_chunks::<{ QUAD * PANEL }>().0.iter().enumerate() {
        _mm_prefetch::<_MM_HINT_T1>(ahead.next);
        _mm_prefetch::<_MM_HINT_T1>(ahead.next.wrapping_add(ahead.step));
        ahead.next = ahead.next.wrapping_add(2 * ahead.step);
        // SAFETY: the chunk is as long as the vectors.
        let weights = unsafe { weights.as_ptr().cast::<[__m512i; VECTORS]>().read_unaligned() };
        for row in 0..ROWS {
            // SAFETY: `row < ROWS` and `(quad + 1) * QUAD <= depth`, so these four bytes are in `input`.
            let inputs = _mm512_set1_epi32(unsafe {
                input.as_ptr().add(row * depth + quad * QUAD).cast::<i32>().read_unaligned()
            });
            for vector in 0..VECTORS {
                sums[row][vector] = _mm512_dpbusd_epi32(sums[row][vector], inputs, weights[vector]);
            }
        }
    }
    for row in 0..ROWS {
        // SAFETY: both are 256 bytes of plain integers.
        out[row] = unsafe { std::mem::transmute::<[__m512i; VECTORS], [i32; PANEL]>(sums[row]) };
    }
}
