//! KBRD's recommender (Chen et al. 2019): attention over the mentioned entities' vectors from a knowledge graph.

use candle_core::{Device, Result, Tensor};
use itertools::Itertools;

use super::entities::EntityGraph;
use super::layers::AttentionPooling;
use super::links::Links;
use super::prediction::Prediction;
use super::weights::Weights;
use super::{Context, Domain, Network, Output};

const BASES: usize = 4;

pub struct Kbrd {
    pub graph: RelationalConvolution,
    pooling: AttentionPooling,
    item_bias: Tensor,
}

impl Kbrd {
    pub fn new(weights: &mut Weights, domain: &Domain, width: usize) -> Result<Self> {
        Ok(Self {
            graph: RelationalConvolution::new(weights, &domain.graph, width)?,
            pooling: AttentionPooling::new(weights, "entity_pooling", width)?,
            item_bias: weights.item_bias(domain.items)?,
        })
    }

    /// From the entities' vectors, among which the items come first.
    pub fn predict(&self, entities: &Tensor, contexts: &[&Context]) -> Result<Prediction> {
        Ok(Prediction {
            users: self.pooling.pool(entities, contexts.iter().map(|context| &context.entities))?,
            candidates: entities.narrow(0, 0, self.item_bias.elem_count())?,
            bias: self.item_bias.clone(),
        })
    }
}

impl Network for Kbrd {
    fn forward(&self, contexts: &[&Context]) -> Result<Output> {
        Ok(Output { items: self.predict(&self.graph.vectors()?, contexts)?, mentions: None })
    }
}

/// One R-GCN layer with no input features (Schlichtkrull et al. 2018). An entity's vector is its own, plus the mean of
/// its neighbours' under each relation, where a neighbour's vector is that relation's mix of its bases.
pub struct RelationalConvolution {
    bases: Tensor,
    mixes: Tensor,
    own: Tensor,
    bias: Tensor,
    edge_relations: Links,
    /// Each edge's share in its mean.
    edge_shares: Tensor,
    neighbour_bases: Links,
}

impl RelationalConvolution {
    fn new(weights: &mut Weights, graph: &EntityGraph, width: usize) -> Result<Self> {
        let EntityGraph { entities, relations, neighbours, ref edges } = *graph;
        let sizes = edges.iter().counts_by(|&[entity, relation, _]| (entity, relation));
        let shares = edges.iter().map(|&[entity, relation, _]| 1.0 / sizes[&(entity, relation)] as f32);
        let bases_of =
            |&[entity, _, neighbour]: &[usize; 3]| (0..BASES).map(move |at| [entity, neighbour * BASES + at]);
        let relation_of = |(edge, &[_, relation, _]): (usize, &[usize; 3])| [edge, relation];
        Ok(Self {
            bases: weights.table("graph.bases", neighbours * BASES, width)?,
            mixes: weights.matrix("graph.mixes", BASES, relations)?,
            own: weights.table("graph.own", entities, width)?,
            bias: weights.filled("graph.bias", width, 0.0)?,
            edge_relations: Links::new([edges.len(), relations], edges.iter().enumerate().map(relation_of)),
            edge_shares: Tensor::from_iter(shares, &Device::Cpu)?,
            neighbour_bases: Links::new([entities, neighbours * BASES], edges.iter().flat_map(bases_of)),
        })
    }

    pub fn vectors(&self) -> Result<Tensor> {
        let weights = self.edge_relations.sum(&self.mixes, &self.edge_shares)?.flatten_all()?;
        (self.neighbour_bases.sum(&self.bases, &weights)? + &self.own)?.broadcast_add(&self.bias)
    }
}
