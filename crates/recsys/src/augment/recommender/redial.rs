//! ReDial's recommender (Li et al. 2018): an autoencoder of the items mentioned so far.

use candle_core::{Result, Tensor};

use super::layers::memberships;
use super::links::Links;
use super::prediction::Prediction;
use super::weights::Weights;
use super::{Context, Domain, Network, Output};

pub struct Redial {
    encoder: Tensor,
    code_bias: Tensor,
    decoder: Tensor,
    item_bias: Tensor,
}

impl Redial {
    pub fn new(weights: &mut Weights, domain: &Domain, width: usize) -> Result<Self> {
        Ok(Self {
            encoder: weights.table("encoder", domain.items, width)?,
            code_bias: weights.filled("code_bias", width, 0.0)?,
            decoder: weights.table("decoder", domain.items, width)?,
            item_bias: weights.item_bias(domain.items)?,
        })
    }
}

impl Network for Redial {
    fn forward(&self, contexts: &[&Context]) -> Result<Output> {
        let mentions = memberships(contexts.iter().map(|context| &context.entities));
        let links = Links::new([contexts.len(), self.encoder.dim(0)?], mentions);
        let users = links.sum(&self.encoder, &links.ones()?)?.broadcast_add(&self.code_bias)?.tanh()?;
        let items = Prediction { users, candidates: self.decoder.clone(), bias: self.item_bias.clone() };
        Ok(Output { items, mentions: None })
    }
}
