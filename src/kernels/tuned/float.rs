//! The f32 linear operation, on rten-gemm with weights packed once.

use candle_core::{Result, Tensor};
use rten_gemm::{BiasVector, GemmExecutor, GemmInputA, GemmInputB, GemmOptions, PackedBMatrix};
use rten_simd::SimdUnaryOp;
use rten_tensor::Matrix;

use super::matrix::{Floats, tensor};
use crate::kernels::{Activation, Linear};

pub struct FloatLinear {
    weight: PackedBMatrix<f32>,
    bias: Vec<f32>,
}

impl FloatLinear {
    pub fn new(weight: &Tensor, bias: &Tensor) -> Result<Self> {
        let (outputs, inputs) = weight.dims2()?;
        let weight = weight.contiguous()?;
        let values = Floats::of(&weight)?;
        let weight = GemmExecutor::<f32>::new().prepack_b(Matrix::from_data([outputs, inputs], &*values).transposed());
        Ok(Self { weight, bias: bias.to_vec1()? })
    }
}

impl Linear for FloatLinear {
    fn apply(&self, input: &Tensor, activation: Activation) -> Result<Tensor> {
        let (rows, inputs) = input.dims2()?;
        let values = Floats::of(input)?;
        let mut output = vec![0.0; rows * self.bias.len()];
        let input = GemmInputA::Unpacked(Matrix::from_data([rows, inputs], &*values));
        let options = GemmOptions { bias: Some(BiasVector::Row(&self.bias)), ..GemmOptions::default() };
        GemmExecutor::<f32>::new()
            .gemm(&mut output, input, GemmInputB::Packed(&self.weight), options)
            .map_err(candle_core::Error::msg)?;
        if activation != Activation::None {
            activation.map_mut(&mut output);
        }
        tensor(output, self.bias.len())
    }
}
