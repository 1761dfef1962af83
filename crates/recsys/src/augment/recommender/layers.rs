//! The layers that several recommenders share.

use candle_core::{Device, Result, Tensor};
use candle_nn::Linear;
use indexmap::IndexSet;

use super::links::Links;
use super::weights::Weights;

pub fn linear(weights: &mut Weights, name: &str, inputs: usize, outputs: usize) -> Result<Linear> {
    let matrix = weights.matrix(&format!("{name}.weight"), inputs, outputs)?;
    Ok(Linear::new(matrix, Some(weights.filled(&format!("{name}.bias"), outputs, 0.0)?)))
}

pub fn select(vectors: &Tensor, rows: impl IntoIterator<Item = usize>) -> Result<Tensor> {
    vectors.index_select(&Tensor::from_iter(rows.into_iter().map(|row| row as u32), &Device::Cpu)?, 0)
}

/// Each set's number beside each of its members.
pub fn memberships<'a>(sets: impl Iterator<Item = &'a Vec<usize>>) -> impl Iterator<Item = [usize; 2]> {
    sets.enumerate().flat_map(|(set, members)| members.iter().map(move |&member| [set, member]))
}

/// A set's mean vector, weighted by the softmax of `query · tanh(key h)`. It is zero for an empty set.
pub struct AttentionPooling {
    key: Tensor,
    query: Tensor,
}

impl AttentionPooling {
    pub fn new(weights: &mut Weights, name: &str, width: usize) -> Result<Self> {
        let key = weights.matrix(&format!("{name}.key"), width, width)?;
        Ok(Self { key, query: weights.matrix(&format!("{name}.query"), width, 1)? })
    }

    pub fn pool<'a>(&self, vectors: &Tensor, sets: impl ExactSizeIterator<Item = &'a Vec<usize>>) -> Result<Tensor> {
        // A member's score is the same in every set, so it is computed once.
        let (count, mut members) = (sets.len(), IndexSet::new());
        let cells: Vec<_> = memberships(sets).map(|[set, member]| [set, members.insert_full(member).0]).collect();
        if cells.is_empty() {
            return Tensor::zeros((count, vectors.dim(1)?), vectors.dtype(), &Device::Cpu);
        }
        let links = Links::new([count, members.len()], cells.iter().copied());
        let vectors = select(vectors, members)?;
        let scores = vectors.matmul(&self.key.t()?)?.tanh()?.matmul(&self.query.t()?)?;
        let scores = select(&scores, cells.iter().map(|[_, member]| *member))?.flatten_all()?;
        links.sum(&vectors, &links.softmax(&scores)?)
    }
}
