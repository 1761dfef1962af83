//! KGSF's recommender (Zhou et al. 2020): a gate between KBRD's vector and one of the dialogue's words.

use candle_core::{Device, Result, Tensor};
use candle_nn::Linear;
use itertools::Itertools;

use super::kbrd::Kbrd;
use super::layers::{AttentionPooling, linear};
use super::links::Links;
use super::prediction::Prediction;
use super::weights::Weights;
use super::{Context, Domain, Network, Output};

pub struct Kgsf {
    kbrd: Kbrd,
    words: Convolution,
    pooling: AttentionPooling,
    gate_hidden: Linear,
    gate: Linear,
    to_entities: Linear,
    entity_bias: Tensor,
}

impl Kgsf {
    pub fn new(weights: &mut Weights, domain: &Domain, width: usize) -> Result<Self> {
        Ok(Self {
            kbrd: Kbrd::new(weights, domain, width)?,
            words: Convolution::new(weights, domain, width)?,
            pooling: AttentionPooling::new(weights, "word_pooling", width)?,
            gate_hidden: linear(weights, "gate_hidden", 2 * width, width)?,
            gate: linear(weights, "gate", width, 1)?,
            to_entities: linear(weights, "to_entities", width, width)?,
            entity_bias: weights.filled("entity_bias", domain.graph.entities, 0.0)?,
        })
    }
}

impl Network for Kgsf {
    fn forward(&self, contexts: &[&Context]) -> Result<Output> {
        let entities = self.kbrd.graph.vectors()?;
        let by_entities = self.kbrd.predict(&entities, contexts)?;
        let by_words = self.pooling.pool(&self.words.vectors()?, contexts.iter().map(|context| &context.words))?;
        let both = Tensor::cat(&[&by_entities.users, &by_words], 1)?;
        let gate = candle_nn::ops::sigmoid(&both.apply(&self.gate_hidden)?.apply(&self.gate)?)?;
        let users = ((&by_entities.users - &by_words)?.broadcast_mul(&gate)? + &by_words)?;
        let mentions = Prediction {
            users: by_words.apply(&self.to_entities)?,
            candidates: entities,
            bias: self.entity_bias.clone(),
        };
        Ok(Output { items: Prediction { users, ..by_entities }, mentions: Some(mentions) })
    }
}

/// One GCN layer (Kipf and Welling 2017) over the words' own vectors.
struct Convolution {
    table: Tensor,
    matrix: Tensor,
    bias: Tensor,
    links: Links,
    shares: Tensor,
}

impl Convolution {
    fn new(weights: &mut Weights, domain: &Domain, width: usize) -> Result<Self> {
        // Candle can't multiply a table of no rows.
        let words = domain.words.max(1);
        let both_ways = domain.word_pairs.iter().flat_map(|&[a, b]| [[a, b], [b, a]]);
        let cells = both_ways.chain((0..words).map(|word| [word; 2])).sorted().dedup().collect_vec();
        let degrees = cells.iter().counts_by(|&[word, _]| word);
        let shares = cells.iter().map(|[a, b]| ((degrees[a] * degrees[b]) as f32).sqrt().recip());
        Ok(Self {
            table: weights.table("words.table", words, width)?,
            matrix: weights.matrix("words.matrix", width, width)?,
            bias: weights.filled("words.bias", width, 0.0)?,
            shares: Tensor::from_iter(shares, &Device::Cpu)?,
            links: Links::new([words; 2], cells),
        })
    }

    fn vectors(&self) -> Result<Tensor> {
        self.links.sum(&self.table, &self.shares)?.matmul(&self.matrix.t()?)?.broadcast_add(&self.bias)
    }
}
