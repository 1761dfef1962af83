//! Between Candle's tensors and the slices that kernels work on.

use std::marker::PhantomData;
use std::ops::{Deref, Range};
use std::sync::Mutex;

use candle_core::{CpuStorage, CustomOp3, Device, Layout, Result, Shape, Storage, Tensor, bail};

/// The values of a contiguous f32 tensor on the CPU, borrowed.
pub struct Floats<'a> {
    storage: Box<dyn Deref<Target = Storage> + 'a>,
    range: Range<usize>,
}

impl<'a> Floats<'a> {
    pub fn of(tensor: &'a Tensor) -> Result<Self> {
        let (storage, layout) = tensor.storage_and_layout();
        match (&*storage, layout.contiguous_offsets()) {
            (Storage::Cpu(CpuStorage::F32(_)), Some((start, end))) => {
                Ok(Self { storage: Box::new(storage), range: start..end })
            }
            _ => bail!("a tuned operation takes contiguous f32 tensors on the CPU"),
        }
    }
}

impl Deref for Floats<'_> {
    type Target = [f32];

    fn deref(&self) -> &[f32] {
        match &**self.storage {
            Storage::Cpu(CpuStorage::F32(values)) => &values[self.range.clone()],
            _ => unreachable!("checked in `of`"),
        }
    }
}

/// A matrix that several threads fill, each its own rectangles. It is not zeroed first, which would cost a pass.
pub struct UninitMatrix<'a> {
    start: *mut f32,
    rows: usize,
    width: usize,
    buffer: PhantomData<&'a mut [f32]>,
}

// SAFETY: sharing gives only raw pointers and `write`, and it is unsafe code that must keep to cells of its own.
unsafe impl Sync for UninitMatrix<'_> {}

impl UninitMatrix<'_> {
    /// # Safety
    /// `fill` writes every cell, unless it panics.
    pub unsafe fn fill(rows: usize, width: usize, fill: impl FnOnce(&UninitMatrix)) -> Vec<f32> {
        let mut values = Vec::with_capacity(rows.strict_mul(width));
        fill(&UninitMatrix { start: values.as_mut_ptr(), rows, width, buffer: PhantomData });
        // SAFETY: the capacity is there, and the caller has written all of it.
        unsafe { values.set_len(rows * width) };
        values
    }

    #[inline(always)]
    pub fn width(&self) -> usize {
        self.width
    }

    /// Where to write these columns of a row.
    #[inline(always)]
    pub fn cells(&self, row: usize, columns: Range<usize>) -> *mut f32 {
        assert!(row < self.rows && columns.start <= columns.end && columns.end <= self.width);
        self.start.wrapping_add(row * self.width + columns.start)
    }

    /// Copies in a block whose rows are `width` long, with its corner at `row` and `column`.
    ///
    /// # Safety
    /// No other thread writes these cells.
    #[inline(always)]
    pub unsafe fn write(&self, row: usize, column: usize, block: &[f32], width: usize) {
        for (at, values) in block.chunks_exact(width).enumerate() {
            // SAFETY: `cells` checks the bounds, and the caller has these cells to itself.
            unsafe { self.cells(row + at, column..column + width).copy_from_nonoverlapping(values.as_ptr(), width) };
        }
    }
}

/// Asks for `count` values to be brought to the nearest cache. A batch's activations outgrow the second level, and rows
/// are too short for the hardware to learn their order. Any address will do, since a prefetch never faults.
#[inline(always)]
pub fn prefetch(start: *const f32, count: usize) {
    #[cfg(target_arch = "x86_64")]
    for line in (0..count).step_by(16) {
        use std::arch::x86_64::{_MM_HINT_T0, _mm_prefetch};
        // SAFETY: every x86-64 has the instruction.
        unsafe { _mm_prefetch::<_MM_HINT_T0>(start.wrapping_add(line).cast()) };
    }
    #[cfg(not(target_arch = "x86_64"))]
    let _ = (start, count);
}

pub fn tensor(values: Vec<f32>, width: usize) -> Result<Tensor> {
    let rows = values.len() / width;
    Tensor::from_vec(values, (rows, width), &Device::Cpu)
}

/// Makes `values` the result of an operation on `inputs`, for Candle's backward pass. `backward` turns the result's
/// gradient into the inputs' gradients.
pub fn differentiable<const INPUTS: usize>(
    inputs: [&Tensor; INPUTS],
    values: Vec<f32>,
    width: usize,
    backward: impl Fn(&[f32]) -> Result<[Option<Tensor>; INPUTS]> + Send + Sync + 'static,
) -> Result<Tensor> {
    if !inputs.iter().any(|input| input.track_op()) {
        return tensor(values, width);
    }
    let [first, second, third] = [0, 1, 2].map(|at| inputs[at.min(INPUTS - 1)]);
    first.apply_op3(second, third, Recorded { values: Mutex::new(values), width, backward })
}

struct Recorded<F> {
    values: Mutex<Vec<f32>>,
    width: usize,
    backward: F,
}

impl<const INPUTS: usize, F: Fn(&[f32]) -> Result<[Option<Tensor>; INPUTS]>> CustomOp3 for Recorded<F> {
    fn name(&self) -> &'static str {
        "tuned"
    }

    fn cpu_fwd(
        &self,
        _: &CpuStorage,
        _: &Layout,
        _: &CpuStorage,
        _: &Layout,
        _: &CpuStorage,
        _: &Layout,
    ) -> Result<(CpuStorage, Shape)> {
        let values = std::mem::take(&mut *self.values.lock().expect("only this call takes the lock"));
        let shape = Shape::from((values.len() / self.width, self.width));
        Ok((CpuStorage::F32(values), shape))
    }

    fn bwd(
        &self,
        _: &Tensor,
        _: &Tensor,
        _: &Tensor,
        _: &Tensor,
        gradient: &Tensor,
    ) -> Result<(Option<Tensor>, Option<Tensor>, Option<Tensor>)> {
        let mut gradients = (self.backward)(&Floats::of(&gradient.contiguous()?)?)?.into_iter();
        Ok((gradients.next().flatten(), gradients.next().flatten(), gradients.next().flatten()))
    }
}
