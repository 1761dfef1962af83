//! Activations on vectors, and GELU with its backward pass.

use candle_core::{Result, Tensor};
use rten_simd::ops::{BitOps, NumOps};
use rten_simd::{Isa, SimdUnaryOp};
use rten_vecmath::{ApproxGelu, Erf, Exp, Gelu, Tanh};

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

/// The activation as a step of its own, as training needs it.
pub fn activate(input: &Tensor, activation: Activation) -> Result<Tensor> {
    if activation != Activation::Gelu {
        return plain::activate(input, activation);
    }
    let width = input.dim(1)?;
    let mut values = Floats::of(input)?.to_vec();
    Gelu {}.map_mut(&mut values);
    let before = input.detach();
    differentiable([input], values, width, move |gradient| {
        let mut slopes = Floats::of(&before)?.to_vec();
        GeluSlope.map_mut(&mut slopes);
        slopes.iter_mut().zip(gradient).for_each(|(slope, gradient)| *slope *= gradient);
        Ok([Some(tensor(slopes, width)?)])
    })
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
