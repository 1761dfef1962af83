//! The operations in Candle's own terms.

use std::ops::Range;

use candle_core::{D, DType, Device, Result, Tensor};

use super::{Activation, Distances, Linear, Norm};

/// Added to the scores of padding. Far enough down for softmax to give 0, and finite in f16, where -inf breeds NaN.
const PADDING_SCORE: f32 = -1e4;
/// A group's longest text exceeds its shortest by at most half, plus this many tokens. On a GPU, each group costs launches.
const GROUP_SLACK: usize = 24;

pub struct PlainLinear {
    pub weight: Tensor,
    pub bias: Tensor,
}

impl Linear for PlainLinear {
    fn apply(&self, input: &Tensor, activation: Activation) -> Result<Tensor> {
        activate(&input.matmul(&self.weight.t()?)?.broadcast_add(&self.bias)?, activation)
    }
}

pub fn activate(input: &Tensor, activation: Activation) -> Result<Tensor> {
    match activation {
        Activation::None => Ok(input.clone()),
        Activation::Gelu => input.gelu_erf(),
        Activation::GeluTanh => input.gelu(),
        Activation::Relu => input.relu(),
        Activation::Tanh => input.tanh(),
    }
}

pub fn add_norm(input: &Tensor, residual: &Tensor, norm: &Norm) -> Result<Tensor> {
    let sum = (input + residual)?;
    // Candle's fused form has no backward pass.
    let normalize = if sum.track_op() { candle_nn::ops::layer_norm_slow } else { candle_nn::ops::layer_norm };
    normalize(&sum, &norm.weight, &norm.bias, norm.epsilon)
}

/// A batch's texts gathered into padded groups of like length.
pub struct Groups {
    groups: Vec<Group>,
    /// For each token, its row among the groups' padded rows.
    padded_rows: Tensor,
}

struct Group {
    length: usize,
    /// The token behind each padded row.
    tokens: Tensor,
    /// Shaped (texts, 1, 1, length).
    padding: Tensor,
}

impl Groups {
    pub fn new(texts: &[Range<usize>], device: &Device, dtype: DType) -> Result<Self> {
        let mut by_length = texts.to_vec();
        by_length.sort_by_key(Range::len);
        let mut padded_rows = vec![0; texts.iter().map(Range::len).sum()];
        let (mut groups, mut rest, mut next_row) = (Vec::new(), &by_length[..], 0u32);
        while let Some(shortest) = rest.first() {
            let members;
            (members, rest) =
                rest.split_at(rest.partition_point(|text| text.len() <= shortest.len() * 3 / 2 + GROUP_SLACK));
            let length = members[members.len() - 1].len();
            let (mut tokens, mut padding) = (Vec::new(), Vec::new());
            for text in members {
                padded_rows[text.clone()].iter_mut().zip(next_row..).for_each(|(row, padded)| *row = padded);
                next_row += length as u32;
                tokens.extend((text.start..text.start + length).map(|token| token.min(text.end - 1) as u32));
                padding.extend((0..length).map(|token| if token < text.len() { 0.0 } else { PADDING_SCORE }));
            }
            let padding = Tensor::from_vec(padding, (members.len(), 1, 1, length), device)?.to_dtype(dtype)?;
            groups.push(Group { length, tokens: Tensor::new(tokens, device)?, padding });
        }
        Ok(Self { groups, padded_rows: Tensor::new(padded_rows, device)? })
    }

    pub fn attend(&self, qkv: &Tensor, heads: usize, distances: Option<&Distances>) -> Result<Tensor> {
        let attended = self.groups.iter().map(|group| group.attend(qkv, heads, distances));
        Tensor::cat(&attended.collect::<Result<Vec<_>>>()?, 0)?.index_select(&self.padded_rows, 0)
    }
}

impl Group {
    fn attend(&self, qkv: &Tensor, heads: usize, distances: Option<&Distances>) -> Result<Tensor> {
        let width = qkv.dim(1)? / 3;
        let parts = qkv.index_select(&self.tokens, 0)?.reshape(((), self.length, 3, heads, width / heads))?;
        let parts = parts.permute((2, 0, 3, 1, 4))?.contiguous()?;
        let (queries, keys, values) = (parts.get(0)?, parts.get(1)?, parts.get(2)?);
        let terms = if distances.is_some() { 3 } else { 1 };
        let scale = ((terms * width / heads) as f64).sqrt().recip();
        // Scaled before the product, which could otherwise overflow f16.
        let queries = (queries * scale)?;
        let mut scores = queries.matmul(&keys.t()?)?.broadcast_add(&self.padding)?;
        if let Some(distances) = distances {
            let to_position = self.by_distance(&queries, &distances.keys, distances, false)?;
            let to_content = self.by_distance(&(keys * scale)?, &distances.queries, distances, true)?.t()?;
            scores = ((scores + to_position)? + to_content)?;
        }
        let weights = match scores.track_op() {
            true => candle_nn::ops::softmax(&scores, D::Minus1)?,
            false => candle_nn::ops::softmax_last_dim(&scores)?,
        };
        weights.matmul(&values)?.transpose(1, 2)?.reshape(((), width))
    }

    /// Element (i, j) is token i's product with the table's column for its distance from token j.
    fn by_distance(&self, tokens: &Tensor, table: &Tensor, distances: &Distances, are_keys: bool) -> Result<Tensor> {
        let (texts, heads, length, head_width) = tokens.dims4()?;
        let used = distances.between(&(0..length), &(0..length));
        let table = table.narrow(1, used.start, used.len())?.reshape((heads, head_width, used.len()))?;
        let bucket = |i, j| if are_keys { distances.bucket(j, i) } else { distances.bucket(i, j) };
        let places = (0..length * length).map(|cell| (bucket(cell / length, cell % length) - used.start) as u32);
        let places = Tensor::from_vec(places.collect(), (length, length), tokens.device())?;
        tokens.broadcast_matmul(&table)?.gather(&places.broadcast_as((texts, heads, length, length))?.contiguous()?, 3)
    }
}
