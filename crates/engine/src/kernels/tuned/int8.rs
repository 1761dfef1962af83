//! The int8 linear operation. Rescaling, bias and activation are applied to each tile of sums while it is in cache.

use std::ops::Range;

use rayon::prelude::*;
use rten_gemm::{GemmExecutor, GemmInputA, GemmInputB, GemmOptions, PackedBMatrix};
use rten_simd::ops::{BitOps, NumOps, ToFloat};
use rten_simd::{Isa, SimdOp, SimdUnaryOp};
use rten_tensor::Matrix;

use super::PackedLinear;
use super::activation::QuickGelu;
use super::matrix::{Unfilled, prefetch};
use super::quantize::{Factors, PANEL, QuantizeRows, Quantized};
use crate::kernels::Activation;

/// Quantized activations that stay in a core's L2 cache while the weights stream past.
const BLOCK_BYTES: usize = 384 * 1024;
const ROWS_A_TASK: usize = 32;

pub struct Int8Linear {
    weights: Quantized,
    products: Products,
}

enum Products {
    #[cfg(target_arch = "x86_64")]
    Vnni(super::vnni::Vnni),
    /// rten-gemm's kernels (AVX2, Arm and others), with the weights in their layout.
    Portable(PackedBMatrix<i8>),
}

/// One product in progress.
pub(super) struct Product<'a> {
    pub input: &'a [u8],
    pub weights: &'a Quantized,
    steps: &'a [f32],
    factors: Factors<'a>,
    activation: Activation,
    output: &'a Unfilled<'a>,
}

impl Int8Linear {
    pub fn new(weights: Quantized) -> Self {
        #[cfg(target_arch = "x86_64")]
        if let Some(vnni) = super::vnni::Vnni::detect() {
            return Self { weights, products: Products::Vnni(vnni) };
        }
        Self::portable(weights)
    }

    pub fn portable(weights: Quantized) -> Self {
        let (depth, channels) = (weights.depth(), weights.channels());
        let mut matrix = vec![0; depth * channels];
        for panel in 0..channels / PANEL {
            let levels = weights.panel(panel);
            for (input, row) in matrix.chunks_mut(channels).enumerate() {
                for (channel, level) in row[panel * PANEL..][..PANEL].iter_mut().enumerate() {
                    *level = levels[Quantized::place(input, channel)];
                }
            }
        }
        let packed = GemmExecutor::<u8, i8, i32>::new().prepack_b(Matrix::from_data([depth, channels], &matrix[..]));
        Self { weights, products: Products::Portable(packed) }
    }

    fn quantize(&self, rows: &[f32]) -> (Vec<u8>, Vec<f32>) {
        let (weights, count) = (&self.weights, rows.len() / self.weights.inputs);
        let mut steps = vec![0.0; count];
        let mut quantized = Vec::with_capacity(count * weights.depth());
        let unwritten = &mut quantized.spare_capacity_mut()[..count * weights.depth()];
        let rows = rows.par_chunks(ROWS_A_TASK * weights.inputs);
        (rows, unwritten.par_chunks_mut(ROWS_A_TASK * weights.depth()), steps.par_chunks_mut(ROWS_A_TASK))
            .into_par_iter()
            .for_each(|(rows, quantized, steps)| QuantizeRows { rows, weights, quantized, steps }.dispatch());
        // SAFETY: `QuantizeRows` has written every byte of every row.
        unsafe { quantized.set_len(count * weights.depth()) };
        (quantized, steps)
    }

    fn multiply(&self, product: &Product, rows: Range<usize>) {
        let (depth, channels) = (self.weights.depth(), self.weights.channels());
        match &self.products {
            #[cfg(target_arch = "x86_64")]
            Products::Vnni(vnni) => {
                (0..channels / PANEL).into_par_iter().for_each(|panel| vnni.multiply(product, rows.clone(), panel));
            }
            Products::Portable(packed) => {
                let mut sums = vec![0; rows.len() * channels];
                let input =
                    Matrix::from_data([rows.len(), depth], &product.input[rows.start * depth..rows.end * depth]);
                GemmExecutor::<u8, i8, i32>::new()
                    .gemm(&mut sums, GemmInputA::Unpacked(input), GemmInputB::Packed(packed), GemmOptions::default())
                    .expect("the shapes agree");
                sums.par_chunks(channels)
                    .zip(rows)
                    .with_min_len(8)
                    .for_each(|(sums, row)| FinishRow { product, row, sums }.dispatch());
            }
        }
    }
}

impl PackedLinear for Int8Linear {
    fn shape(&self) -> (usize, usize) {
        (self.weights.inputs, self.weights.outputs)
    }

    fn compute(&self, input: &[f32], activation: Activation) -> Vec<f32> {
        let (weights, inputs) = (&self.weights, self.weights.inputs);
        assert_eq!(input.len() % inputs, 0);
        let (input, steps) = &self.quantize(input);
        let rows = steps.len();
        let block = rows.div_ceil((rows * inputs).div_ceil(BLOCK_BYTES).max(1)).max(1);
        let fill = |output: &Unfilled| {
            let product = Product { input, weights, steps, factors: weights.factors(), activation, output };
            for start in (0..rows).step_by(block) {
                self.multiply(&product, start..rows.min(start + block));
            }
        };
        // SAFETY: the blocks cover the rows, and `multiply` finishes every panel of each.
        unsafe { Unfilled::fill(rows, weights.outputs, fill) }
    }
}

impl Product<'_> {
    /// Asks for the cells that `finish` will write, so that they arrive while the sums are computed.
    #[inline(always)]
    pub fn prefetch_output(&self, rows: Range<usize>, panel: usize) {
        for row in rows {
            prefetch(self.output.cells(row, 0..0).wrapping_add(panel * PANEL), PANEL);
        }
    }

    /// Turns one panel's sums for the rows from `first_row` on into outputs.
    ///
    /// # Safety
    /// No other thread finishes the same panel of these rows.
    #[inline(always)]
    pub unsafe fn finish<I: Isa>(&self, isa: I, first_row: usize, panel: usize, sums: &[[i32; PANEL]]) {
        // SAFETY: as the caller promises. A constant activation compiles to a loop with no branch in it.
        unsafe {
            match self.activation {
                Activation::None => self.finish_with(isa, first_row, panel, sums, Activation::None),
                Activation::Gelu => self.finish_with(isa, first_row, panel, sums, QuickGelu),
                other => self.finish_with(isa, first_row, panel, sums, other),
            }
        }
    }

    #[inline(always)]
    unsafe fn finish_with<I: Isa>(
        &self,
        isa: I,
        first_row: usize,
        panel: usize,
        sums: &[[i32; PANEL]],
        activation: impl SimdUnaryOp<f32>,
    ) {
        let ops = isa.f32();
        let columns = panel * PANEL..self.output.width.min((panel + 1) * PANEL);
        let scale = &self.factors.scale.as_chunks::<PANEL>().0[panel];
        let zero_sum = &self.factors.zero_sum.as_chunks::<PANEL>().0[panel];
        let bias = &self.factors.bias.as_chunks::<PANEL>().0[panel];
        for tile_row in 0..sums.len() {
            let (row, sums) = (first_row + tile_row, &sums[tile_row]);
            let (step, cells) = (ops.splat(self.steps[row]), self.output.cells(row, columns.clone()));
            for vector in 0..PANEL / ops.len() {
                let (at, integers) = (vector * ops.len(), isa.i32());
                let sum = integers.to_float(integers.sub(integers.load(&sums[at..]), integers.load(&zero_sum[at..])));
                let value = ops.mul_add(sum, ops.mul(step, ops.load(&scale[at..])), ops.load(&bias[at..]));
                let value = activation.eval(isa, value);
                // SAFETY: both stores stay within `columns`, which `cells` has checked and the caller has to itself.
                unsafe {
                    if columns.len() == PANEL {
                        ops.store_ptr(value, cells.add(at));
                    } else if at < columns.len() {
                        ops.store_ptr_mask(value, cells.add(at), ops.first_n_mask(ops.len().min(columns.len() - at)));
                    }
                }
            }
        }
    }
}

struct FinishRow<'a> {
    product: &'a Product<'a>,
    row: usize,
    sums: &'a [i32],
}

impl SimdOp for FinishRow<'_> {
    type Output = ();

    #[inline(always)]
    fn eval<I: Isa>(self, isa: I) {
        for (panel, sums) in self.sums.as_chunks().0.iter().enumerate() {
            // SAFETY: each row is given to one task.
            unsafe { self.product.finish(isa, self.row, panel, std::slice::from_ref(sums)) };
        }
    }
}
