//! Add and normalize, a row at a time while it is in cache.

use candle_core::{Result, Tensor, bail};
use rayon::prelude::*;
use rten_simd::{Isa, SimdOp};
use rten_vecmath::{Normalize, NormalizeOptions, Sum, SumSquareSub};

use super::matrix::{Floats, Unfilled, differentiable, tensor};
use crate::kernels::Norm;

const ROWS_A_TASK: usize = 32;

pub fn add_norm(input: &Tensor, residual: &Tensor, norm: &Norm) -> Result<Tensor> {
    let (rows, width) = input.dims2()?;
    if residual.dims() != input.dims() || norm.weight.dims() != [width] || norm.bias.dims() != [width] {
        bail!("add and normalize got shapes that differ");
    }
    let values = {
        let [input, residual, weight, bias] = [input, residual, &norm.weight, &norm.bias].map(Floats::of);
        let (input, residual, weight, bias): (&[f32], &[f32], &[f32], &[f32]) = (&input?, &residual?, &weight?, &bias?);
        let tasks = input.par_chunks(ROWS_A_TASK * width).zip(residual.par_chunks(ROWS_A_TASK * width)).enumerate();
        let fill = |out: &Unfilled| {
            tasks.for_each(|(task, (input, residual))| {
                AddNorm { input, residual, weight, bias, epsilon: norm.epsilon, out, first_row: task * ROWS_A_TASK }
                    .dispatch();
            });
        };
        // SAFETY: the tasks cover the rows, and each writes its own whole.
        unsafe { Unfilled::fill(rows, width, fill) }
    };
    let (saved, norm) = ([input.detach(), residual.detach()], norm.clone());
    differentiable([input, residual], values, width, move |gradient| {
        let (input, residual, weight) =
            (&*Floats::of(&saved[0])?, &*Floats::of(&saved[1])?, &*Floats::of(&norm.weight)?);
        let gradient = tensor(Backward { input, residual, weight, epsilon: norm.epsilon, gradient }.dispatch(), width)?;
        Ok([Some(gradient.clone()), Some(gradient)])
    })
}

/// Sets `sum`, and gives its mean and the inverse of its standard deviation.
#[inline(always)]
fn add<I: Isa>(isa: I, sum: &mut [f32], input: &[f32], residual: &[f32], epsilon: f32) -> (f32, f32) {
    for ((sum, input), residual) in sum.iter_mut().zip(input).zip(residual) {
        *sum = input + residual;
    }
    let mean = Sum::new(sum).eval(isa) / sum.len() as f32;
    (mean, (SumSquareSub::new(sum, mean).eval(isa) / sum.len() as f32 + epsilon).sqrt().recip())
}

struct AddNorm<'a> {
    input: &'a [f32],
    residual: &'a [f32],
    weight: &'a [f32],
    bias: &'a [f32],
    epsilon: f32,
    out: &'a Unfilled<'a>,
    first_row: usize,
}

impl SimdOp for AddNorm<'_> {
    type Output = ();

    #[inline(always)]
    fn eval<I: Isa>(self, isa: I) {
        let width = self.weight.len();
        let mut sum = vec![0.0; width];
        for (row, (input, residual)) in
            (self.first_row..).zip(self.input.chunks(width).zip(self.residual.chunks(width)))
        {
            let (mean, scale) = add(isa, &mut sum, input, residual, self.epsilon);
            let options = NormalizeOptions {
                pre_scale_bias: mean,
                scale,
                element_scale: Some(self.weight),
                bias: 0.0,
                element_bias: Some(self.bias),
            };
            // SAFETY: `cells` checks the bounds, this row is this task's alone, and it is seen as uninitialized.
            let out = unsafe { std::slice::from_raw_parts_mut(self.out.cells(row, 0..width).cast(), width) };
            Normalize::new(&sum, out, options).eval(isa);
        }
    }
}

struct Backward<'a> {
    input: &'a [f32],
    residual: &'a [f32],
    weight: &'a [f32],
    epsilon: f32,
    gradient: &'a [f32],
}

impl SimdOp for Backward<'_> {
    type Output = Vec<f32>;

    #[inline(always)]
    fn eval<I: Isa>(self, isa: I) -> Vec<f32> {
        let width = self.weight.len();
        let (mut normal, mut along, mut out) = (vec![0.0; width], vec![0.0; width], self.gradient.to_vec());
        for (out, (input, residual)) in
            out.chunks_mut(width).zip(self.input.chunks(width).zip(self.residual.chunks(width)))
        {
            let (mean, scale) = add(isa, &mut normal, input, residual, self.epsilon);
            for (((out, weight), normal), along) in out.iter_mut().zip(self.weight).zip(&mut normal).zip(&mut along) {
                *normal = (*normal - mean) * scale;
                *out *= weight;
                *along = *out * *normal;
            }
            let (shift, stretch) = (Sum::new(out).eval(isa) / width as f32, Sum::new(&along).eval(isa) / width as f32);
            for (out, normal) in out.iter_mut().zip(&normal) {
                *out = (*out - shift - normal * stretch) * scale;
            }
        }
        out
    }
}
