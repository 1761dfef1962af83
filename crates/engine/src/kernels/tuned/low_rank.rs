//! A frozen linear operation with a trainable low-rank update (LoRA).
//!
//! Candle's own backward pass would also compute the frozen weights' gradient. This one doesn't, and runs both frozen
//! products on packed weights, which may be int8.

use std::sync::Arc;

use candle_core::{Result, Tensor};

use super::PackedLinear;
use super::activation::activate;
use super::matrix::{Floats, differentiable, tensor};
use super::small_product::{View, add_product, product};
use crate::kernels::{Activation, Linear};

/// `frozen(input) + scale * input · down · up`.
pub struct LowRankLinear {
    pub frozen: Arc<dyn PackedLinear>,
    /// The frozen weights transposed, with no bias.
    pub transposed: Arc<dyn PackedLinear>,
    /// Shaped (inputs, rank).
    pub down: Tensor,
    /// Shaped (rank, outputs). If it is narrower, it updates only the last outputs.
    pub up: Tensor,
    pub scale: f32,
}

impl Linear for LowRankLinear {
    fn apply(&self, input: &Tensor, activation: Activation) -> Result<Tensor> {
        let ((inputs, rank), (_, outputs), scale) = (self.down.dims2()?, self.frozen.shape(), self.scale);
        let whole_up = self.up.pad_with_zeros(1, outputs - self.up.dim(1)?, 0)?.contiguous()?;
        let project = move |rows: View, factor: View| {
            let mut projected = Vec::new();
            product(&mut projected, rows, factor);
            projected.iter_mut().for_each(|value| *value *= scale);
            projected
        };
        let reduced = project(View::new(&Floats::of(input)?, inputs), View::new(&Floats::of(&self.down)?, rank));
        let mut values = self.frozen.compute(&Floats::of(input)?, Activation::None);
        add_product(&mut values, View::new(&reduced, rank), View::new(&Floats::of(&whole_up)?, outputs));

        let (saved, down, up) = (input.detach(), self.down.detach(), whole_up.detach());
        let transposed = input.track_op().then(|| self.transposed.clone());
        let linear = differentiable([input, &self.down, &whole_up], values, outputs, move |gradient| {
            let output_gradient = View::new(gradient, outputs);
            let reduced_gradient = project(output_gradient, View::new(&Floats::of(&up.t()?.contiguous()?)?, rank));
            let reduced_gradient = View::new(&reduced_gradient, rank);
            let (mut down_gradient, mut up_gradient, mut input_gradient) = (Vec::new(), Vec::new(), None);
            product(&mut up_gradient, View::new(&reduced, rank).transposed(), output_gradient);
            product(&mut down_gradient, reduced_gradient.transposed(), View::new(&Floats::of(&saved)?, inputs));
            if let Some(transposed) = &transposed {
                let mut values = transposed.compute(gradient, Activation::None);
                add_product(&mut values, reduced_gradient, View::new(&Floats::of(&down.t()?.contiguous()?)?, inputs));
                input_gradient = Some(tensor(values, inputs)?);
            }
            Ok([input_gradient, Some(tensor(down_gradient, inputs)?.t()?), Some(tensor(up_gradient, outputs)?)])
        })?;
        activate(&linear, activation)
    }
}
