//! The last step of an int8 product: rescaling, bias and activation, applied to each tile of sums while it is in cache.

use std::ops::Range;

use rten_simd::ops::{BitOps, NumOps, ToFloat};
use rten_simd::{Isa, SimdOp, SimdUnaryOp};

use super::activation::QuickGelu;
use super::matrix::{UninitMatrix, prefetch};
use super::quantize::{Factors, PANEL};
use crate::kernels::Activation;

pub struct Epilogue<'a> {
    /// What one level of the input stands for in each row.
    pub steps: &'a [f32],
    pub factors: Factors<'a>,
    pub activation: Activation,
    pub output: &'a UninitMatrix<'a>,
}

impl Epilogue<'_> {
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

    /// Turns the sums of all a row's panels into outputs.
    ///
    /// # Safety
    /// No other thread finishes any panel of this row.
    pub unsafe fn finish_row(&self, row: usize, sums: &[i32]) {
        assert_eq!(sums.len(), self.output.width().next_multiple_of(PANEL));
        FinishRow { epilogue: self, row, sums }.dispatch();
    }

    /// # Safety
    /// As for `finish`.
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
        assert!(PANEL.is_multiple_of(ops.len()));
        let columns = panel * PANEL..self.output.width().min((panel + 1) * PANEL);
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

/// Only `finish_row` makes one.
struct FinishRow<'a> {
    epilogue: &'a Epilogue<'a>,
    row: usize,
    sums: &'a [i32],
}

impl SimdOp for FinishRow<'_> {
    type Output = ();

    #[inline(always)]
    fn eval<I: Isa>(self, isa: I) {
        for (panel, sums) in self.sums.as_chunks().0.iter().enumerate() {
            // SAFETY: as the caller of `finish_row` promises.
            unsafe { self.epilogue.finish(isa, self.row, panel, std::slice::from_ref(sums)) };
        }
    }
}
