//! The operations tuned for the CPU. Instructions are chosen at run time, and work is shared on the current rayon pool.
//!
//! Every row is computed the same way wherever it stands, so a text gets the same result alone and in any batch.

// Tiles are indexed, not zipped: an iterator that the compiler fails to inline would move them out of the registers.
#![allow(clippy::needless_range_loop)]

mod activation;
mod attention;
mod distance_scores;
mod epilogue;
mod float;
#[cfg(target_arch = "x86_64")]
mod int16_attention;
mod int8;
mod low_rank;
mod matrix;
mod norm;
mod quantize;
mod small_product;
#[cfg(target_arch = "x86_64")]
mod vnni;

use std::sync::Arc;

pub use attention::{Rounding, attend};
use candle_core::{Result, Tensor, bail};
pub use float::FloatLinear;
pub use int8::Int8Linear;
pub use low_rank::LowRankLinear;
pub use norm::add_norm;
pub use quantize::{InputProfile, Quantized, weight_limit};

use self::matrix::{Floats, tensor};
use super::{Activation, Linear};

/// A linear operation with constant weights, packed for the CPU.
pub trait PackedLinear: Send + Sync {
    /// The inputs and the outputs of a row.
    fn shape(&self) -> (usize, usize);
    fn compute(&self, rows: &[f32], activation: Activation) -> Vec<f32>;
}

impl PackedLinear for Arc<dyn PackedLinear> {
    fn shape(&self) -> (usize, usize) {
        (**self).shape()
    }

    fn compute(&self, rows: &[f32], activation: Activation) -> Vec<f32> {
        (**self).compute(rows, activation)
    }
}

impl<T: PackedLinear> Linear for T {
    fn apply(&self, input: &Tensor, activation: Activation) -> Result<Tensor> {
        let (inputs, outputs) = self.shape();
        if input.dim(1)? != inputs {
            bail!("a linear operation for {inputs} inputs got the shape {:?}", input.dims());
        }
        tensor(self.compute(&Floats::of(input)?, activation), outputs)
    }
}
