//! Products of matrices too small or too thin to be worth packing: attention's, and low-rank adapters'.

use rten_simd::ops::{BitOps, NumOps};
use rten_simd::{Isa, SimdOp};

use super::matrix::prefetch;

/// A matrix within a slice. All its cells lie in the slice: only `new`, `transposed` and `block` set the fields.
#[derive(Clone, Copy)]
pub struct View<'a> {
    values: &'a [f32],
    rows: usize,
    columns: usize,
    row_step: usize,
    column_step: usize,
}

impl<'a> View<'a> {
    pub fn new(values: &'a [f32], columns: usize) -> Self {
        Self { values, rows: values.len() / columns, columns, row_step: columns, column_step: 1 }
    }

    #[inline(always)]
    pub fn rows(self) -> usize {
        self.rows
    }

    #[inline(always)]
    pub fn columns(self) -> usize {
        self.columns
    }

    /// The matrix is not a transposed one.
    #[inline(always)]
    pub fn row(self, row: usize) -> &'a [f32] {
        assert!(self.column_step == 1);
        &self.values[row * self.row_step..][..self.columns]
    }

    pub fn transposed(self) -> Self {
        Self { rows: self.columns, columns: self.rows, row_step: self.column_step, column_step: self.row_step, ..self }
    }

    /// The block of this size with its corner at `row` and `column`.
    #[inline(always)]
    pub fn block(self, (row, column): (usize, usize), (rows, columns): (usize, usize)) -> Self {
        assert!(row.strict_add(rows) <= self.rows && column.strict_add(columns) <= self.columns);
        Self { values: &self.values[row * self.row_step + column * self.column_step..], rows, columns, ..self }
    }

    /// Asks for the first rows of the block that lies to the right of this one.
    #[inline(always)]
    pub fn prefetch_next(self) {
        for row in 0..self.rows.min(32) {
            prefetch(self.values.as_ptr().wrapping_add(row * self.row_step + self.columns), self.columns);
        }
    }

    /// Copies the matrix into `out`, with each row padded with zeros to `width`.
    #[inline(always)]
    pub fn copy_to(self, out: &mut Vec<f32>, width: usize) {
        out.clear();
        out.resize(self.rows * width, 0.0);
        for (row, out) in out.chunks_exact_mut(width).enumerate() {
            let (values, out) = (&self.values[row * self.row_step..], &mut out[..self.columns]);
            if self.column_step == 1 {
                out.copy_from_slice(self.row(row));
                continue;
            }
            for (column, out) in out.iter_mut().enumerate() {
                // SAFETY: a view's cells all lie in its slice.
                *out = unsafe { *values.get_unchecked(column * self.column_step) };
            }
        }
    }
}

/// `out += left · right`. The rows of `right` are contiguous.
pub fn add_product(out: &mut [f32], left: View, right: View) {
    assert!(left.columns == right.rows && right.column_step == 1 && out.len() == left.rows.strict_mul(right.columns));
    AddProduct { out, left, right }.dispatch();
}

/// Sets `out` to `left · right`.
pub fn product(out: &mut Vec<f32>, left: View, right: View) {
    out.clear();
    out.resize(left.rows * right.columns, 0.0);
    add_product(out, left, right);
}

struct AddProduct<'a> {
    out: &'a mut [f32],
    left: View<'a>,
    right: View<'a>,
}

impl SimdOp for AddProduct<'_> {
    type Output = ();

    #[inline(always)]
    fn eval<I: Isa>(mut self, isa: I) {
        let (lanes, mut column) = (isa.f32().len(), 0);
        // AVX2 has 16 registers, too few for the widest tile.
        let many_registers = lanes != 8;
        while column < self.right.columns {
            let rest = self.right.columns - column;
            column += match rest / lanes {
                4.. if many_registers => self.strip::<I, 6, 4, false>(isa, column),
                2.. => self.strip::<I, 6, 2, false>(isa, column),
                1 => self.strip::<I, 8, 1, false>(isa, column),
                0 => self.strip::<I, 8, 1, true>(isa, column),
            };
        }
    }
}

impl AddProduct<'_> {
    /// Adds `VECTORS` vectors of columns, or with `PARTIAL` what is left of one, and gives the width covered.
    #[inline(always)]
    fn strip<I: Isa, const ROWS: usize, const VECTORS: usize, const PARTIAL: bool>(
        &mut self,
        isa: I,
        column: usize,
    ) -> usize {
        let (ops, left, right) = (isa.f32(), self.left, self.right);
        let mask = ops.first_n_mask(if PARTIAL { right.columns - column } else { 0 });
        for first_row in (0..left.rows).step_by(ROWS) {
            // A tile that hangs over the last row computes that row again, and stores it once.
            let mut left_rows = [left.values.as_ptr(); ROWS];
            for (row, start) in left_rows.iter_mut().enumerate() {
                *start = start.wrapping_add((first_row + row).min(left.rows - 1) * left.row_step);
            }
            let mut sums = [[ops.zero(); VECTORS]; ROWS];
            // SAFETY: `add_product` has checked the shapes, a view's cells all lie in its slice, `eval` asks for whole
            // vectors only where the columns are there, and the mask covers the rest.
            unsafe {
                for inner in 0..left.columns {
                    let mut vectors = [ops.zero(); VECTORS];
                    for (at, vector) in vectors.iter_mut().enumerate() {
                        let cells = right.values.as_ptr().add(inner * right.row_step + column + at * ops.len());
                        *vector = if PARTIAL { ops.load_ptr_mask(cells, mask) } else { ops.load_ptr(cells) };
                    }
                    for row in 0..ROWS {
                        let factor = ops.splat(*left_rows[row].add(inner * left.column_step));
                        for at in 0..VECTORS {
                            sums[row][at] = ops.mul_add(factor, vectors[at], sums[row][at]);
                        }
                    }
                }
                for (row, sums) in sums.iter().enumerate() {
                    if first_row + row < left.rows {
                        for (at, sum) in sums.iter().enumerate() {
                            let cells =
                                self.out.as_mut_ptr().add((first_row + row) * right.columns + column + at * ops.len());
                            if PARTIAL {
                                ops.store_ptr_mask(ops.add(ops.load_ptr_mask(cells, mask), *sum), cells, mask);
                            } else {
                                ops.store_ptr(ops.add(ops.load_ptr(cells), *sum), cells);
                            }
                        }
                    }
                }
            }
        }
        VECTORS * ops.len()
    }
}
