//! BERT's layers with causal attention, as in SASRec, over sequences that lie end to end with no padding.

use std::ops::Range;

use candle_core::{Result, Tensor};
use candle_nn::Linear;
use itertools::Itertools;

use super::layers::{linear, select};
use super::links::Links;
use super::weights::Weights;

const HEADS: usize = 2;
const EPSILON: f32 = 1e-5;

pub struct Size {
    /// This and `longest` leave out the marker.
    pub tokens: usize,
    pub longest: usize,
    pub layers: usize,
    pub width: usize,
}

pub struct Transformer {
    tokens: Tensor,
    /// Counted back from a sequence's end.
    positions: Tensor,
    norm: Norm,
    layers: Vec<Layer>,
    marker: usize,
}

impl Transformer {
    pub fn new(weights: &mut Weights, name: &str, Size { tokens, longest, layers, width }: Size) -> Result<Self> {
        Ok(Self {
            tokens: weights.table(&format!("{name}.tokens"), tokens + 1, width)?,
            positions: weights.table(&format!("{name}.positions"), longest + 1, width)?,
            norm: Norm::new(weights, &format!("{name}.norm"), width)?,
            layers: (0..layers).map(|at| Layer::new(weights, &format!("{name}.{at}"), width)).try_collect()?,
            marker: tokens,
        })
    }

    /// A token that stands for no word or item.
    pub fn marker(&self) -> usize {
        self.marker
    }

    /// The last state of each sequence. None is empty.
    pub fn read_last(&self, sequences: impl Iterator<Item = Vec<usize>>) -> Result<Tensor> {
        let (mut tokens, mut spans) = (Vec::new(), Vec::new());
        for sequence in sequences {
            spans.push(tokens.len()..tokens.len() + sequence.len());
            tokens.extend(sequence);
        }
        let positions = select(&self.positions, spans.iter().flat_map(|span| (0..span.len()).rev()))?;
        let mut states = self.norm.apply(&(select(&self.tokens, tokens)? + positions)?)?;
        let prefixes = spans.iter().flat_map(|span| span.clone().map(|last| span.start..last + 1)).collect_vec();
        for (at, layer) in self.layers.iter().enumerate() {
            states = layer.apply(&states, if at + 1 < self.layers.len() { &prefixes } else { &spans })?;
        }
        Ok(states)
    }
}

struct Layer {
    query: Linear,
    key: Linear,
    value: Linear,
    attended: Linear,
    attention_norm: Norm,
    widen: Linear,
    narrow: Linear,
    output_norm: Norm,
}

impl Layer {
    fn new(weights: &mut Weights, name: &str, width: usize) -> Result<Self> {
        let mut linear = |part, inputs, outputs| linear(weights, &format!("{name}.{part}"), inputs, outputs);
        Ok(Self {
            query: linear("query", width, width)?,
            key: linear("key", width, width)?,
            value: linear("value", width, width)?,
            attended: linear("attended", width, width)?,
            widen: linear("widen", width, 2 * width)?,
            narrow: linear("narrow", 2 * width, width)?,
            attention_norm: Norm::new(weights, &format!("{name}.attention_norm"), width)?,
            output_norm: Norm::new(weights, &format!("{name}.output_norm"), width)?,
        })
    }

    /// The new state of each span's last token, which attends to that span.
    fn apply(&self, states: &Tensor, spans: &[Range<usize>]) -> Result<Tensor> {
        let (tokens, width) = states.dims2()?;
        let cells = spans.iter().enumerate().flat_map(|(reader, span)| {
            span.clone().flat_map(move |token| (0..HEADS).map(move |head| [reader, token].map(|at| at * HEADS + head)))
        });
        let links = Links::new([spans.len() * HEADS, tokens * HEADS], cells);
        let heads = |states: &Tensor, layer: &Linear| states.apply(layer)?.reshape(((), width / HEADS));
        let readers = select(states, spans.iter().map(|span| span.end - 1))?;
        let scores = links.dots(&heads(&readers, &self.query)?, &heads(states, &self.key)?)?;
        let attention = links.softmax(&(scores / ((width / HEADS) as f64).sqrt())?)?;
        let attended = links.sum(&heads(states, &self.value)?, &attention)?.reshape(((), width))?;
        let states = self.attention_norm.apply(&(attended.apply(&self.attended)? + readers)?)?;
        self.output_norm.apply(&(states.apply(&self.widen)?.gelu_erf()?.apply(&self.narrow)? + states)?)
    }
}

struct Norm {
    weight: Tensor,
    bias: Tensor,
}

impl Norm {
    fn new(weights: &mut Weights, name: &str, width: usize) -> Result<Self> {
        let weight = weights.filled(&format!("{name}.weight"), width, 1.0)?;
        Ok(Self { weight, bias: weights.filled(&format!("{name}.bias"), width, 0.0)? })
    }

    /// Candle's fused form has no backward pass.
    fn apply(&self, states: &Tensor) -> Result<Tensor> {
        candle_nn::ops::layer_norm_slow(states, &self.weight, &self.bias, EPSILON)
    }
}
