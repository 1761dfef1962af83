//! Products on Intel's matrix unit (AMX). In int8 its sums are exactly VNNI's, from the same layout of weights.
//!
//! Rust has no stable intrinsics for it, so the instructions are inline assembly. The compiler never uses the tile
//! registers, so they keep their values from one block of assembly to the next.

use std::arch::asm;
use std::arch::x86_64::{__cpuid_count, __m512, __m512i, _MM_HINT_T1, _mm_prefetch};
use std::ops::Range;
use std::sync::LazyLock;

use rten_simd::isa::Avx512Isa;

use super::epilogue::Epilogue;
use super::quantize::{PANEL, QUAD, Quantized};

/// A tile is this many rows of `TILE_BYTES`.
pub const TILE_ROWS: usize = 16;
pub const TILE_BYTES: usize = 64;
/// Sums are kept in two by two tiles, which leaves two tiles for each operand.
pub const BLOCK: usize = 2 * TILE_ROWS;

/// Proof that this CPU has the unit, and that the process may use it.
#[derive(Clone, Copy)]
pub struct Amx(Avx512Isa);

impl Amx {
    pub fn detect() -> Option<Self> {
        static IS_ALLOWED: LazyLock<bool> = LazyLock::new(|| {
            const BF16_TILE_AND_INT8: u32 = 1 << 22 | 1 << 24 | 1 << 25;
            const ARCH_REQ_XCOMP_PERM: libc::c_long = 0x1023;
            const XFEATURE_XTILEDATA: libc::c_long = 18;
            // SAFETY: the call takes no pointer. Linux saves the tiles only for a process that has asked for them.
            let ask = || unsafe { libc::syscall(libc::SYS_arch_prctl, ARCH_REQ_XCOMP_PERM, XFEATURE_XTILEDATA) };
            __cpuid_count(7, 0).edx & BF16_TILE_AND_INT8 == BF16_TILE_AND_INT8 && ask() == 0
        });
        Avx512Isa::new().filter(|_| is_x86_feature_detected!("avx512bf16") && *IS_ALLOWED).map(Self)
    }

    /// Gives this thread eight whole tiles, until the result is dropped.
    #[inline(always)]
    pub fn tiles(self) -> Tiles {
        #[repr(C, align(64))]
        struct Shapes {
            palette: [u8; 16],
            bytes: [[u16; 8]; 2],
            rows: [[u8; 8]; 2],
        }
        static SHAPES: Shapes = Shapes {
            palette: 1u128.to_le_bytes(),
            bytes: [[TILE_BYTES as u16; 8], [0; 8]],
            rows: [[TILE_ROWS as u8; 8], [0; 8]],
        };
        // SAFETY: `self` proves that the instruction is there, and it reads these 64 bytes.
        unsafe { asm!("ldtilecfg [{}]", in(reg) &SHAPES, options(nostack, readonly, preserves_flags)) };
        Tiles(std::marker::PhantomData)
    }

    /// Computes one panel of the output for these rows of `input`, which goes on to the end of their last tile.
    ///
    /// # Safety
    /// No other thread writes this panel of these rows.
    #[target_feature(enable = "avx512f,avx512vl,avx512bw,avx512dq")]
    pub unsafe fn multiply(
        self,
        input: &[u8],
        weights: &Quantized,
        rows: Range<usize>,
        panel: usize,
        epilogue: &Epilogue,
    ) {
        let (weights, depth) = (weights.panel(panel), weights.depth());
        assert!(depth.is_multiple_of(TILE_BYTES));
        let (tiles, steps) = (self.tiles(), depth / TILE_BYTES);
        // Weights come from memory once a batch, so each step fetches its share of the next panel.
        let lines_a_step = PANEL.div_ceil(PANEL / BLOCK * rows.len().div_ceil(BLOCK));
        let mut ahead = weights.as_ptr_range().end;
        // The vector unit finishes the last block's rows, a few a step, while the matrix unit sums this one.
        let rows_a_step = BLOCK.div_ceil(PANEL / BLOCK * steps);
        let mut buffers = Aligned([[[0; PANEL]; BLOCK]; 2]);
        let [mut sums, mut unfinished] = buffers.0.each_mut();
        let (mut unfinished_row, mut left) = (0, 0..0);
        for first in rows.clone().step_by(BLOCK) {
            let height = BLOCK.min(rows.end - first);
            let input = &input[first * depth..][..height.next_multiple_of(TILE_ROWS) * depth];
            for channel in (0..PANEL).step_by(BLOCK) {
                tiles.clear_sums();
                for step in 0..steps {
                    let weights = &weights[step * TILE_BYTES * PANEL + channel * QUAD..];
                    // SAFETY: `input` has the rows of its tiles, and the step has 16 quads of weights for these channels.
                    unsafe { tiles.add_int8(input[step * TILE_BYTES..].as_ptr(), depth, height, weights.as_ptr()) };
                    for _ in 0..lines_a_step {
                        _mm_prefetch::<_MM_HINT_T1>(ahead);
                        ahead = ahead.wrapping_add(TILE_BYTES);
                    }
                    let now = left.start..left.end.min(left.start + rows_a_step);
                    left.start = now.end;
                    let soon = (now.end + rows_a_step).min(left.end)..(now.end + 2 * rows_a_step).min(left.end);
                    epilogue.prefetch_output(unfinished_row + soon.start..unfinished_row + soon.end, panel);
                    // SAFETY: these rows lie in the rectangle that the caller has to itself.
                    unsafe { epilogue.finish(self.0, unfinished_row + now.start, panel, &unfinished[now]) };
                }
                // SAFETY: `sums` has a block of rows, and a block of columns from `channel` on.
                unsafe { tiles.store_sums(sums.as_mut_ptr().cast::<i32>().add(channel), PANEL) };
            }
            (sums, unfinished, unfinished_row, left) = (unfinished, sums, first, 0..height);
        }
        // SAFETY: as above.
        unsafe { epilogue.finish(self.0, unfinished_row, panel, &unfinished[left]) };
    }
}

/// A row of a tile that straddles two cache lines takes twice as long to move.
#[repr(align(64))]
struct Aligned<T>(T);

/// The calling thread's tile registers. The first four hold a block of sums.
pub struct Tiles(std::marker::PhantomData<*const ()>);

impl Tiles {
    #[inline(always)]
    fn clear_sums(&self) {
        // SAFETY: the tiles are configured, and no memory is touched.
        unsafe { asm!("tilezero tmm0", "tilezero tmm1", "tilezero tmm2", "tilezero tmm3", options(nostack, nomem)) };
    }

    /// # Safety
    /// `input` starts one tile of rows `depth` apart, or two if `height` needs them, and `weights` two tiles of a panel.
    #[inline(always)]
    unsafe fn add_int8(&self, input: *const u8, depth: usize, height: usize, weights: *const i8) {
        // SAFETY: as the caller promises.
        unsafe {
            asm!(
                "tileloadd tmm4, [{input} + {depth}]",
                "tileloaddt1 tmm6, [{weights} + {quad}]",
                "tdpbusd tmm0, tmm4, tmm6",
                "tileloaddt1 tmm7, [{weights} + {quad} + 64]",
                "tdpbusd tmm1, tmm4, tmm7",
                input = in(reg) input, depth = in(reg) depth, weights = in(reg) weights, quad = in(reg) QUAD * PANEL,
                options(nostack, readonly),
            );
            if height > TILE_ROWS {
                asm!(
                    "tileloadd tmm5, [{input} + {depth}]",
                    "tdpbusd tmm2, tmm5, tmm6",
                    "tdpbusd tmm3, tmm5, tmm7",
                    input = in(reg) input.add(TILE_ROWS * depth), depth = in(reg) depth,
                    options(nostack, readonly),
                );
            }
        }
    }

    /// Sets a block of rows of `out` to the product of as many of `left` with `right`, both in bf16. `right` has `steps`
    /// tiles for each 16 columns, and a row of `left` a line for each step.
    ///
    /// # Safety
    /// `right` has an even number of such runs of tiles, and a row of `out` a vector for each.
    #[inline(always)]
    pub unsafe fn product(&self, left: &[__m512i], right: &[__m512i], steps: usize, out: &mut [__m512]) {
        let (left_lines, out_lines, run) = (left.len() / BLOCK, out.len() / BLOCK, steps * TILE_ROWS);
        for (pair, right) in right.chunks_exact(2 * run).enumerate() {
            self.clear_sums();
            // SAFETY: as the caller promises.
            unsafe {
                for step in 0..steps {
                    asm!(
                        "tileloadd tmm4, [{upper} + {stride}]",
                        "tileloadd tmm6, [{first} + {line}]",
                        "tdpbf16ps tmm0, tmm4, tmm6",
                        "tileloadd tmm7, [{second} + {line}]",
                        "tdpbf16ps tmm1, tmm4, tmm7",
                        "tileloadd tmm5, [{lower} + {stride}]",
                        "tdpbf16ps tmm2, tmm5, tmm6",
                        "tdpbf16ps tmm3, tmm5, tmm7",
                        upper = in(reg) left.as_ptr().add(step), lower = in(reg) left.as_ptr().add(TILE_ROWS * left_lines + step),
                        first = in(reg) right.as_ptr().add(step * TILE_ROWS), second = in(reg) right.as_ptr().add(run + step * TILE_ROWS),
                        stride = in(reg) left_lines * TILE_BYTES, line = in(reg) TILE_BYTES,
                        options(nostack, readonly),
                    );
                }
                self.store_sums(out.as_mut_ptr().add(2 * pair).cast::<f32>(), out_lines * TILE_BYTES / 4);
            }
        }
    }

    /// # Safety
    /// `T` has four bytes, and `corner` starts a block of them whose rows are `width` apart.
    #[inline(always)]
    unsafe fn store_sums<T>(&self, corner: *mut T, width: usize) {
        // SAFETY: as the caller promises.
        unsafe {
            asm!(
                "tilestored [{upper} + {stride}], tmm0",
                "tilestored [{upper} + {stride} + 64], tmm1",
                "tilestored [{lower} + {stride}], tmm2",
                "tilestored [{lower} + {stride} + 64], tmm3",
                upper = in(reg) corner, lower = in(reg) corner.add(TILE_ROWS * width), stride = in(reg) 4 * width,
                options(nostack),
            );
        }
    }
}

impl Drop for Tiles {
    /// A thread that holds tiles has 8 KB more to save at each switch.
    #[inline(always)]
    fn drop(&mut self) {
        // SAFETY: the instruction is there, and no memory is touched.
        unsafe { asm!("tilerelease", options(nostack, nomem)) };
    }
}
