//! Activations on vectors, and GELU with its backward pass.

use candle_core::{Result, Tensor};
use rten_simd::ops::{BitOps, NumOps};
use rten_simd::{Isa, SimdUnaryOp};
use rten_vecmath::{ApproxGelu, Erf, Exp, ExtendInit, Gelu, Tanh};

use super::matrix::{Floats, differentiable, tensor};
use crate::kernels::{Activation, plain};

impl SimdUnaryOp<f32> for Activation {
    #[inline(always)]
    fn eval<I: Isa>(&self, isa: I, x: I::F32) -> I::F32 {
        match self {
            Self::None => x,
            Self::Gelu => Gelu {}.eval(isa, x),
            Self::GeluTanh => ApproxGelu {}.eval(isa, x),
            Self::Relu => isa.f32().max(x, isa.f32().zero()),
            Self::Tanh => Tanh {}.eval(isa, x),
        }
    }
}

/// GELU to within 2e-4, which int8's own rounding hides, at a third of the cost.
pub struct QuickGelu;

impl SimdUnaryOp<f32> for QuickGelu {
    #[inline(always)]
    fn eval<I: Isa>(&self, isa: I, x: I::F32) -> I::F32 {
        /// A minimax fit of `(Φ(x) - 1/2) / x` in powers of x², highest first, that makes Φ reach 0 and 1 at ±4.
        const FIT: [f32; 7] =
            [2.258_826_3e-8, -1.588_829_2e-6, 4.776_391_5e-5, -8.121_877e-4, 8.763_693e-3, -6.455_443e-2, 0.397_870_3];
        let ops = isa.f32();
        let bounded = ops.clamp(x, ops.splat(-4.0), ops.splat(4.0));
        let (square, mut fit) = (ops.mul(bounded, bounded), ops.splat(FIT[0]));
        for &coefficient in &FIT[1..] {
            fit = ops.mul_add(fit, square, ops.splat(coefficient));
        }
        ops.mul(x, ops.mul_add(bounded, fit, ops.splat(0.5)))
    }
}

/// The activation as a step of its own, as training needs it.
pub fn activate(input: &Tensor, activation: Activation) -> Result<Tensor> {
    if activation != Activation::Gelu {
        return plain::activate(input, activation);
    }
    let width = input.dim(1)?;
    let values = mapped(&Gelu {}, &Floats::of(input)?);
    let before = input.detach();
    differentiable([input], values, width, move |gradient| {
        let mut slopes = mapped(&GeluSlope, &Floats::of(&before)?);
        slopes.iter_mut().zip(gradient).for_each(|(slope, gradient)| *slope *= gradient);
        Ok([Some(tensor(slopes, width)?)])
    })
}

fn mapped(function: &impl SimdUnaryOp<f32>, values: &[f32]) -> Vec<f32> {
    let mut out = Vec::with_capacity(values.len());
    out.extend_init(|unwritten| function.map(values, &mut unwritten[..values.len()]));
    out
}

struct GeluSlope;

impl SimdUnaryOp<f32> for GeluSlope {
    #[inline(always)]
    fn eval<I: Isa>(&self, isa: I, x: I::F32) -> I::F32 {
        let ops = isa.f32();
        let half = ops.splat(0.5);
        let erf = Erf::apply(isa, ops.mul(x, ops.splat(std::f32::consts::FRAC_1_SQRT_2)));
        // The floor keeps the result clear of subnormal numbers, which are slow.
        let bell = Exp::apply(isa, ops.max(ops.mul(ops.mul(x, x), ops.splat(-0.5)), ops.splat(-30.0)));
        let density = ops.mul(bell, ops.splat(std::f32::consts::TAU.sqrt().recip()));
        ops.mul_add(x, density, ops.mul_add(erf, half, half))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn quick_gelu_keeps_its_bound() {
        for x in (-5000..5000).map(|step| step as f32 / 100.0) {
            assert!((QuickGelu.scalar_eval(x) - Gelu {}.scalar_eval(x)).abs() < 2e-4, "at {x}");
        }
    }
}
