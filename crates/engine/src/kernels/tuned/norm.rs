//! Add and normalize, a row at a time while it is in cache.

use std::mem::MaybeUninit;

use candle_core::{Result, Tensor, bail};
use rayon::prelude::*;
use rten_simd::ops::{BitOps, NumOps};
use rten_simd::{Isa, Simd, SimdOp};
use rten_vecmath::{Normalize, NormalizeOptions};

use super::matrix::{Floats, differentiable, prefetch, tensor};
use crate::kernels::Norm;

const ROWS_A_TASK: usize = 32;

pub fn add_norm(input: &Tensor, residual: &Tensor, norm: &Norm) -> Result<Tensor> {
    let (_, width) = input.dims2()?;
    if width == 0 || residual.dims() != input.dims() || norm.weight.dims() != [width] || norm.bias.dims() != [width] {
        bail!("add and normalize got shapes that differ or are empty");
    }
    let values = {
        let [input, residual, weight, bias] = [input, residual, &norm.weight, &norm.bias].map(Floats::of);
        let (input, residual, weight, bias): (&[f32], &[f32], &[f32], &[f32]) = (&input?, &residual?, &weight?, &bias?);
        let (mut values, task) = (Vec::with_capacity(input.len()), ROWS_A_TASK * width);
        let out = values.spare_capacity_mut()[..input.len()].par_chunks_mut(task);
        (input.par_chunks(task), residual.par_chunks(task), out).into_par_iter().for_each(|(input, residual, out)| {
            AddNorm { input, residual, weight, bias, epsilon: norm.epsilon, out }.dispatch();
        });
        // SAFETY: the three slices are whole rows and of one length, as checked above, and `AddNorm` writes every row.
        unsafe { values.set_len(input.len()) };
        values
    };
    let (saved, norm) = ([input.detach(), residual.detach()], norm.clone());
    differentiable([input, residual], values, width, move |gradient| {
        let (input, residual, weight) =
            (&*Floats::of(&saved[0])?, &*Floats::of(&saved[1])?, &*Floats::of(&norm.weight)?);
        let gradient = tensor(Backward { input, residual, weight, epsilon: norm.epsilon, gradient }.dispatch(), width)?;
        Ok([Some(gradient.clone()), Some(gradient)])
    })
}

/// Sets `centred` to the sum less its mean, and gives the inverse of its standard deviation.
#[inline(always)]
fn add_and_centre<I: Isa>(isa: I, centred: &mut [f32], input: &[f32], residual: &[f32], epsilon: f32) -> f32 {
    for ((sum, input), residual) in centred.iter_mut().zip(input).zip(residual) {
        *sum = input + residual;
    }
    prefetch(input.as_ptr_range().end, input.len());
    let mean = mean_product(isa, centred, None);
    prefetch(residual.as_ptr_range().end, residual.len());
    for value in &mut *centred {
        *value -= mean;
    }
    (mean_product(isa, centred, Some(centred)) + epsilon).sqrt().recip()
}

/// The mean of `values`, each times its factor if there are any.
#[inline(always)]
fn mean_product<I: Isa>(isa: I, values: &[f32], factors: Option<&[f32]>) -> f32 {
    let (ops, mut sums) = (isa.f32(), [isa.f32().zero(); 4]);
    let run = sums.len() * ops.len();
    let whole = values.len() - values.len() % run;
    for start in (0..whole).step_by(run) {
        for (vector, sum) in sums.iter_mut().enumerate() {
            let at = start + vector * ops.len();
            let factor = if let Some(factors) = factors { ops.load(&factors[at..]) } else { ops.one() };
            *sum = ops.mul_add(ops.load(&values[at..]), factor, *sum);
        }
    }
    let lanes = ops.add(ops.add(sums[0], sums[1]), ops.add(sums[2], sums[3])).to_array();
    let mut quarters = [0.0; 4];
    for four in lanes.as_ref().as_chunks::<4>().0 {
        quarters = std::array::from_fn(|at| quarters[at] + four[at]);
    }
    let mut total = (quarters[0] + quarters[2]) + (quarters[1] + quarters[3]);
    for at in whole..values.len() {
        total += values[at] * factors.map_or(1.0, |factors| factors[at]);
    }
    total / values.len() as f32
}

struct AddNorm<'a> {
    input: &'a [f32],
    residual: &'a [f32],
    weight: &'a [f32],
    bias: &'a [f32],
    epsilon: f32,
    out: &'a mut [MaybeUninit<f32>],
}

impl SimdOp for AddNorm<'_> {
    type Output = ();

    #[inline(always)]
    fn eval<I: Isa>(self, isa: I) {
        let width = self.weight.len();
        let mut sum = vec![0.0; width];
        let rows = self.input.chunks(width).zip(self.residual.chunks(width));
        for ((input, residual), out) in rows.zip(self.out.chunks_mut(width)) {
            let scale = add_and_centre(isa, &mut sum, input, residual, self.epsilon);
            let options = NormalizeOptions {
                pre_scale_bias: 0.0,
                scale,
                element_scale: Some(self.weight),
                bias: 0.0,
                element_bias: Some(self.bias),
            };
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
        let (mut centred, mut out) = (vec![0.0; width], self.gradient.to_vec());
        for (out, (input, residual)) in
            out.chunks_mut(width).zip(self.input.chunks(width).zip(self.residual.chunks(width)))
        {
            let scale = add_and_centre(isa, &mut centred, input, residual, self.epsilon);
            for (out, weight) in out.iter_mut().zip(self.weight) {
                *out *= weight;
            }
            let (shift, along) = (mean_product(isa, out, None), mean_product(isa, out, Some(&centred)) * scale * scale);
            for (out, centred) in out.iter_mut().zip(&centred) {
                *out = (*out - shift - centred * along) * scale;
            }
        }
        out
    }
}
