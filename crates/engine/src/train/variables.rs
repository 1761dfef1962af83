//! The trained values, and their gradients over the parts of a batch.

use candle_core::{DType, Device, Tensor, Var};
use evenkeel_common::Result;
use rand::rngs::StdRng;
use rand::{RngExt, SeedableRng};
use rayon::prelude::*;

/// Makes and collects the variables.
pub struct Variables {
    random: StdRng,
    pub all: Vec<Var>,
}

impl Variables {
    pub fn new(seed: u64) -> Self {
        Self { random: StdRng::seed_from_u64(seed), all: Vec::new() }
    }

    pub fn add(&mut self, start: &Tensor) -> Result<Tensor> {
        let variable = Var::from_tensor(start)?;
        self.all.push(variable.clone());
        Ok(variable.into_inner())
    }

    /// As PyTorch starts a linear layer with this many inputs.
    pub fn uniform(&mut self, shape: (usize, usize), inputs: usize) -> Result<Tensor> {
        let bound = (inputs as f32).sqrt().recip();
        Ok(Tensor::from_vec(
            (0..shape.0 * shape.1).map(|_| self.random.random_range(-bound..bound)).collect(),
            shape,
            &Device::Cpu,
        )?)
    }
}

pub fn zeros(shape: impl Into<candle_core::Shape>) -> Result<Tensor> {
    Ok(Tensor::zeros(shape, DType::F32, &Device::Cpu)?)
}

/// The sum of the parts' losses, and its gradient for each variable. A thread takes a part whole.
pub fn summed_gradients<Part>(
    variables: &[Var],
    parts: impl ParallelIterator<Item = Part>,
    loss: impl Fn(Part) -> Result<Tensor> + Sync,
) -> Result<(f32, Vec<Vec<f32>>)> {
    let parts = parts.map(|part| {
        let loss = loss(part)?;
        Ok((loss.to_scalar::<f32>()?, loss.backward()?))
    });
    let parts = parts.collect::<Result<Vec<_>>>()?;
    let sum = |variable: &Var| {
        let mut sum = vec![0.0; variable.elem_count()];
        for gradient in parts.iter().filter_map(|(_, gradients)| gradients.get(variable)) {
            sum.iter_mut().zip(gradient.flatten_all()?.to_vec1::<f32>()?).for_each(|(sum, value)| *sum += value);
        }
        Ok(sum)
    };
    Ok((parts.iter().map(|(loss, _)| loss).sum(), variables.par_iter().map(sum).collect::<Result<_>>()?))
}
