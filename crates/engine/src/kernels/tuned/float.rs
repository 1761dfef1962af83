//! The f32 linear operation, on rten-gemm with weights packed once.

use candle_core::{Result, Tensor};
use rten_gemm::{BiasVector, GemmExecutor, GemmInputA, GemmInputB, GemmOptions, PackedBMatrix};
use rten_simd::SimdUnaryOp;
use rten_tensor::Matrix;

use super::PackedLinear;
use super::matrix::Floats;
use crate::kernels::Activation;

pub struct FloatLinear {
    inputs: usize,
    weight: PackedBMatrix<f32>,
    bias: Vec<f32>,
}

impl FloatLinear {
    pub fn new(weight: &Tensor, bias: &Tensor) -> Result<Self> {
        let (outputs, inputs) = weight.dims2()?;
        let weight = weight.contiguous()?;
        let values = Floats::of(&weight)?;
        let weight = GemmExecutor::<f32>::new().prepack_b(Matrix::from_data([outputs, inputs], &*values).transposed());
        Ok(Self { inputs, weight, bias: bias.reshape(outputs)?.to_vec1()? })
    }
}

impl PackedLinear for FloatLinear {
    fn shape(&self) -> (usize, usize) {
        (self.inputs, self.bias.len())
    }

    fn compute(&self, input: &[f32], activation: Activation) -> Vec<f32> {
        let rows = input.len() / self.inputs;
        let mut output = vec![0.0; rows * self.bias.len()];
        let input = GemmInputA::Unpacked(Matrix::from_data([rows, self.inputs], input));
        let options = GemmOptions { bias: Some(BiasVector::Row(&self.bias)), ..GemmOptions::default() };
        GemmExecutor::<f32>::new()
            .gemm(&mut output, input, GemmInputB::Packed(&self.weight), options)
            .expect("the shapes agree");
        if activation != Activation::None {
            activation.map_mut(&mut output);
        }
        output
    }
}
