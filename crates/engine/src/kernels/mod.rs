//! The few operations that the encoder is written over: linear with its activation, add and normalize, attention.
//!
//! Each has a `plain` form in Candle's own operations, which runs on any device and is the tests' oracle, and a `tuned`
//! form for the CPU. All take and give matrices with one row a token, and all are differentiable.

mod distances;
pub mod plain;
#[cfg(test)]
mod tests;
pub mod tuned;

use std::ops::Range;

use candle_core::{DType, Device, Result, Tensor};

pub use self::distances::Distances;
use self::tuned::Rounding;

/// Keeps Candle's elementwise operations on the thread that calls them. Its own pool ignores the cgroup's limit and
/// waits by spinning, which takes the cores from ours. A variable is its only switch.
///
/// # Safety
/// The process has no other thread yet.
pub unsafe fn disable_candle_pool() {
    // SAFETY: no other thread can be reading the environment.
    unsafe { std::env::set_var("CANDLE_NUM_THREADS", "1") };
}

/// Gives freed memory back to the system. mimalloc would keep the hundreds of megabytes that packing a model takes.
pub fn release_freed_memory() {
    // SAFETY: it may be called at any time, on any thread.
    unsafe { libmimalloc_sys::mi_collect(true) };
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Activation {
    None,
    Gelu,
    /// GELU's approximation by tanh.
    GeluTanh,
    Relu,
    Tanh,
}

/// `activation(input · weightᵀ + bias)`.
pub trait Linear: Send + Sync {
    fn apply(&self, input: &Tensor, activation: Activation) -> Result<Tensor>;
}

/// A layer normalization's parameters.
#[derive(Clone)]
pub struct Norm {
    pub weight: Tensor,
    pub bias: Tensor,
    pub epsilon: f32,
}

/// Which implementation of the operations runs, and where.
#[derive(Clone, Debug)]
pub enum Backend {
    Plain(Device, DType),
    Tuned,
    /// `Tuned`, for a model in int8, whose attention need not be exact either.
    Rounded,
}

/// Attention over one batch, prepared once for all layers.
pub enum Attention {
    Plain(plain::Groups),
    Tuned(Vec<Range<usize>>, Rounding),
}

impl Backend {
    pub fn device(&self) -> &Device {
        match self {
            Self::Plain(device, _) => device,
            Self::Tuned | Self::Rounded => &Device::Cpu,
        }
    }

    /// Moves a weight to where this backend computes.
    pub fn place(&self, weight: &Tensor) -> Result<Tensor> {
        match self {
            Self::Plain(device, dtype) => weight.to_dtype(*dtype)?.to_device(device),
            Self::Tuned | Self::Rounded => weight.to_dtype(DType::F32),
        }
    }

    /// A floating-point linear operation. `weight` has a row for each output.
    pub fn linear(&self, weight: &Tensor, bias: &Tensor) -> Result<Box<dyn Linear>> {
        Ok(match self {
            Self::Plain(..) => Box::new(plain::PlainLinear { weight: self.place(weight)?, bias: self.place(bias)? }),
            Self::Tuned | Self::Rounded => Box::new(tuned::FloatLinear::new(weight, bias)?),
        })
    }

    pub fn add_norm(&self, input: &Tensor, residual: &Tensor, norm: &Norm) -> Result<Tensor> {
        match self {
            Self::Plain(..) => plain::add_norm(input, residual, norm),
            Self::Tuned | Self::Rounded => tuned::add_norm(input, residual, norm),
        }
    }

    /// `texts` are the rows of each text, end to end. A token attends only within its text.
    pub fn attention(&self, texts: &[Range<usize>]) -> Result<Attention> {
        Ok(match self {
            Self::Plain(device, dtype) => Attention::Plain(plain::Groups::new(texts, device, *dtype)?),
            Self::Tuned => Attention::Tuned(texts.to_vec(), Rounding::Never),
            Self::Rounded => Attention::Tuned(texts.to_vec(), Rounding::Allowed),
        })
    }
}

impl Attention {
    /// Each row of `qkv` holds a token's queries, then its keys, then its values.
    pub fn apply(&self, qkv: &Tensor, heads: usize, distances: Option<&Distances>) -> Result<Tensor> {
        match self {
            Self::Plain(groups) => groups.attend(qkv, heads, distances),
            Self::Tuned(texts, rounding) => tuned::attend(qkv, texts, heads, distances, *rounding),
        }
    }
}
