//! TG-ReDial's recommender (Zhou et al. 2020): a linear layer over a vector of the dialogue's words, joined to SASRec's
//! of the items so far. The words' encoder has BERT's layers, but is small and starts from random weights.

use candle_core::{Result, Tensor};

use super::context::{MAX_ITEMS, MAX_WORDS};
use super::prediction::Prediction;
use super::transformer::{Size, Transformer};
use super::weights::Weights;
use super::{Context, Domain, Network, Output};

pub struct Tgredial {
    text: Transformer,
    history: Transformer,
    fusion: Tensor,
    item_bias: Tensor,
}

impl Tgredial {
    pub fn new(weights: &mut Weights, domain: &Domain, width: usize) -> Result<Self> {
        // With one layer, the causal mask hides nothing from the token that is read.
        let text = Size { tokens: domain.words, longest: MAX_WORDS, layers: 1, width };
        let history = Size { tokens: domain.items, longest: MAX_ITEMS, layers: 2, width };
        Ok(Self {
            text: Transformer::new(weights, "text", text)?,
            history: Transformer::new(weights, "history", history)?,
            fusion: weights.table("fusion", domain.items, 2 * width)?,
            item_bias: weights.item_bias(domain.items)?,
        })
    }
}

impl Network for Tgredial {
    fn forward(&self, contexts: &[&Context]) -> Result<Output> {
        let summary = [self.text.marker()];
        let texts = contexts.iter().map(|context| [&context.words[..], &summary].concat());
        let start = [self.history.marker()];
        let histories = contexts.iter().map(|context| [&start, &context.items[..]].concat());
        let users = Tensor::cat(&[self.text.read_last(texts)?, self.history.read_last(histories)?], 1)?;
        let items = Prediction { users, candidates: self.fusion.clone(), bias: self.item_bias.clone() };
        Ok(Output { items, mentions: None })
    }
}
