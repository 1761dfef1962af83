//! Sparse products with gradients, for graphs and for attention over sequences of any length.
//!
//! Candle has none, and its `index_select` and `index_add` would copy a vector for every link.

use std::sync::Arc;

use candle_core::{CpuStorage, CustomOp2, DType, Device, Layout, Result, Shape, Tensor};

use super::weights::floats;

/// The cells of a sparse matrix. Their weights are given for each product.
#[derive(Clone)]
pub struct Links {
    rows: Arc<[u32]>,
    columns: Arc<[u32]>,
    shape: [usize; 2],
}

impl Links {
    pub fn new(shape: [usize; 2], cells: impl IntoIterator<Item = [usize; 2]>) -> Self {
        let (rows, columns): (Vec<_>, Vec<_>) =
            cells.into_iter().map(|[row, column]| (row as u32, column as u32)).unzip();
        Self { rows: rows.into(), columns: columns.into(), shape }
    }

    pub fn ones(&self) -> Result<Tensor> {
        Tensor::ones(self.rows.len(), DType::F32, &Device::Cpu)
    }

    /// For each row, the weighted sum of its columns' vectors.
    pub fn sum(&self, vectors: &Tensor, weights: &Tensor) -> Result<Tensor> {
        vectors.contiguous()?.apply_op2(&weights.contiguous()?, Sum(self.clone()))
    }

    /// For each cell, the dot product of its row's vector and its column's.
    pub fn dots(&self, of_rows: &Tensor, of_columns: &Tensor) -> Result<Tensor> {
        of_rows.contiguous()?.apply_op2(&of_columns.contiguous()?, Dots(self.clone()))
    }

    /// The softmax of the cells' scores within each row.
    pub fn softmax(&self, scores: &Tensor) -> Result<Tensor> {
        let mut highest = vec![f32::MIN; self.shape[0]];
        for ([row, _], score) in self.cells().zip(scores.to_vec1::<f32>()?) {
            highest[row] = highest[row].max(score);
        }
        let powers = (scores - Tensor::from_iter(self.cells().map(|[row, _]| highest[row]), &Device::Cpu)?)?.exp()?;
        let ones = Tensor::ones((self.shape[1], 1), DType::F32, &Device::Cpu)?;
        &powers / self.dots(&self.sum(&ones, &powers)?, &ones)?
    }

    fn cells(&self) -> impl Iterator<Item = [usize; 2]> {
        self.rows.iter().zip(self.columns.iter()).map(|(&row, &column)| [row as usize, column as usize])
    }

    fn transposed(&self) -> Self {
        Self { rows: self.columns.clone(), columns: self.rows.clone(), shape: [self.shape[1], self.shape[0]] }
    }
}

struct Sum(Links);

impl CustomOp2 for Sum {
    fn name(&self) -> &'static str {
        "linked-sum"
    }

    fn cpu_fwd(&self, a: &CpuStorage, of_a: &Layout, b: &CpuStorage, of_b: &Layout) -> Result<(CpuStorage, Shape)> {
        let (vectors, weights) = (floats(a, of_a)?, floats(b, of_b)?);
        let (rows, width) = (self.0.shape[0], of_a.shape().dims2()?.1);
        let mut sums = vec![0.0; rows * width];
        for ([row, column], weight) in self.0.cells().zip(weights) {
            let terms = sums[row * width..][..width].iter_mut().zip(&vectors[column * width..][..width]);
            terms.for_each(|(sum, value)| *sum += weight * value);
        }
        Ok((CpuStorage::F32(sums), (rows, width).into()))
    }

    fn bwd(&self, vectors: &Tensor, weights: &Tensor, _: &Tensor, gradient: &Tensor) -> Result<Gradients> {
        let of_weights = weights.track_op().then(|| self.0.dots(gradient, &vectors.detach())).transpose()?;
        Ok((Some(self.0.transposed().sum(gradient, &weights.detach())?), of_weights))
    }
}

struct Dots(Links);

impl CustomOp2 for Dots {
    fn name(&self) -> &'static str {
        "linked-dots"
    }

    fn cpu_fwd(&self, a: &CpuStorage, of_a: &Layout, b: &CpuStorage, of_b: &Layout) -> Result<(CpuStorage, Shape)> {
        let (left, right, width) = (floats(a, of_a)?, floats(b, of_b)?, of_a.shape().dims2()?.1);
        let of_cell = |[row, column]: [usize; 2]| dot(&left[row * width..][..width], &right[column * width..][..width]);
        Ok((CpuStorage::F32(self.0.cells().map(of_cell).collect()), self.0.rows.len().into()))
    }

    fn bwd(&self, of_rows: &Tensor, of_columns: &Tensor, _: &Tensor, gradient: &Tensor) -> Result<Gradients> {
        let for_rows = self.0.sum(&of_columns.detach(), gradient)?;
        Ok((Some(for_rows), Some(self.0.transposed().sum(&of_rows.detach(), gradient)?)))
    }
}

type Gradients = (Option<Tensor>, Option<Tensor>);

/// In eight lanes, so that the compiler may use vectors.
fn dot(a: &[f32], b: &[f32]) -> f32 {
    let ((a, a_rest), (b, b_rest), mut lanes) = (a.as_chunks::<8>(), b.as_chunks::<8>(), [0.0; 8]);
    for (a, b) in a.iter().zip(b) {
        (0..8).for_each(|lane| lanes[lane] += a[lane] * b[lane]);
    }
    lanes.into_iter().chain(a_rest.iter().zip(b_rest).map(|(a, b)| a * b)).sum()
}
