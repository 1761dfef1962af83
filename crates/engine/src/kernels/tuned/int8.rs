//! The int8 linear operation: it quantizes the input, and shares the product among threads.

use std::ops::Range;

use rayon::prelude::*;
use rten_gemm::{GemmExecutor, GemmInputA, GemmInputB, GemmOptions, PackedBMatrix};
use rten_simd::SimdOp;
use rten_tensor::Matrix;

use super::PackedLinear;
use super::epilogue::Epilogue;
use super::matrix::UninitMatrix;
use super::quantize::{PANEL, QuantizeRows, Quantized};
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
        let (weights, count) = (&self.weights, rows.len() / self.weights.inputs());
        assert_eq!(rows.len(), count * weights.inputs());
        let mut steps = vec![0.0; count];
        let mut quantized = Vec::with_capacity(count.strict_mul(weights.depth()));
        let unwritten = &mut quantized.spare_capacity_mut()[..count * weights.depth()];
        let rows = rows.par_chunks(ROWS_A_TASK * weights.inputs());
        (rows, unwritten.par_chunks_mut(ROWS_A_TASK * weights.depth()), steps.par_chunks_mut(ROWS_A_TASK))
            .into_par_iter()
            .for_each(|(rows, quantized, steps)| QuantizeRows { rows, weights, quantized, steps }.dispatch());
        // SAFETY: the three slices have `count` rows, and `QuantizeRows` writes all that it is given or panics.
        unsafe { quantized.set_len(count * weights.depth()) };
        (quantized, steps)
    }

    /// Writes these rows of the output, whole.
    ///
    /// # Safety
    /// No other thread writes these rows.
    unsafe fn multiply(&self, input: &[u8], rows: Range<usize>, epilogue: &Epilogue) {
        let (depth, channels) = (self.weights.depth(), self.weights.channels());
        match &self.products {
            #[cfg(target_arch = "x86_64")]
            Products::Vnni(vnni) => (0..channels / PANEL).into_par_iter().for_each(|panel| {
                // SAFETY: each panel of the caller's rows is one task.
                unsafe { vnni.multiply(input, &self.weights, rows.clone(), panel, epilogue) }
            }),
            Products::Portable(packed) => {
                let mut sums = vec![0; rows.len() * channels];
                let input = Matrix::from_data([rows.len(), depth], &input[rows.start * depth..rows.end * depth]);
                GemmExecutor::<u8, i8, i32>::new()
                    .gemm(&mut sums, GemmInputA::Unpacked(input), GemmInputB::Packed(packed), GemmOptions::default())
                    .expect("the shapes agree");
                sums.par_chunks(channels).zip_eq(rows).with_min_len(8).for_each(|(sums, row)| {
                    // SAFETY: each of the caller's rows is one task.
                    unsafe { epilogue.finish_row(row, sums) }
                });
            }
        }
    }
}

impl PackedLinear for Int8Linear {
    fn shape(&self) -> (usize, usize) {
        (self.weights.inputs(), self.weights.outputs())
    }

    fn compute(&self, input: &[f32], activation: Activation) -> Vec<f32> {
        let (weights, inputs) = (&self.weights, self.weights.inputs());
        let (input, steps) = &self.quantize(input);
        let rows = steps.len();
        let block = rows.div_ceil((rows * inputs).div_ceil(BLOCK_BYTES).max(1)).max(1);
        let fill = |output: &UninitMatrix| {
            let epilogue = Epilogue { steps, factors: weights.factors(), activation, output };
            for start in (0..rows).step_by(block) {
                // SAFETY: the blocks are taken one at a time, and nothing else has the output.
                unsafe { self.multiply(input, start..rows.min(start + block), &epilogue) };
            }
        };
        // SAFETY: the blocks cover the rows, and `multiply` finishes every panel of each.
        unsafe { UninitMatrix::fill(rows, weights.outputs(), fill) }
    }
}
