//! What DeBERTa has and BERT lacks: embeddings of distances, and in the largest of v2 a convolution.

use std::ops::Range;
use std::sync::Arc;

use candle_core::Tensor;
use evenkeel_common::{Error, Result};
use serde::Deserialize;
use serde_json::Value;

use super::{Architecture, Config, Weights};
use crate::kernels::{Activation, Backend, Distances, Linear, Norm};

/// DeBERTa's own fields of `config.json`.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default)]
pub struct DebertaConfig {
    relative_attention: bool,
    /// A list, or names parted by `|`.
    pos_att_type: Value,
    position_buckets: i64,
    max_relative_positions: i64,
    max_position_embeddings: Option<i64>,
    norm_rel_ebd: String,
    /// Whether distances go through the tokens' own projections to queries and keys.
    pub share_att_key: bool,
    conv_kernel_size: usize,
    conv_act: Option<String>,
}

impl DebertaConfig {
    /// What of it is not implemented.
    pub(super) fn fault(&self, weights: &Weights) -> Option<&'static str> {
        let terms = self.pos_att_type.to_string().to_lowercase();
        if !(self.relative_attention && terms.contains("c2p") && terms.contains("p2c")) {
            return Some("its relative attention is not both c2p and p2c");
        }
        weights.has("embeddings.embed_proj.weight").then_some("its embeddings are narrower than its layers")
    }

    /// As transformers' `make_log_bucket_position`: near distances are exact, and far ones share buckets.
    fn bucket(&self, distance: i64) -> i64 {
        let middle = self.position_buckets / 2;
        if middle < 1 || distance.abs() <= middle {
            return distance;
        }
        let given = Some(self.max_relative_positions).filter(|&given| given > 0);
        let farthest = given.or(self.max_position_embeddings).unwrap_or(512) - 1;
        let log = |distance: i64| (distance as f32 / middle as f32).ln();
        distance.signum() * ((log(distance.abs()) / log(farthest) * (middle - 1) as f32).ceil() as i64 + middle)
    }
}

/// Each layer's queries and keys for distances. They are projected once, in f32 whatever the model's precision.
pub(super) fn distances(
    config: &Config,
    deberta: &DebertaConfig,
    weights: &Weights,
    backend: &Backend,
) -> Result<Vec<Distances>> {
    let mut table = weights.tensor("encoder.rel_embeddings.weight")?;
    if deberta.norm_rel_ebd.to_lowercase().contains("layer_norm") {
        let norm = weights.norm("encoder.LayerNorm", config.epsilon, &Backend::Tuned)?;
        table = Backend::Tuned.add_norm(&table, &table.zeros_like()?, &norm)?;
    }
    let (rows, reach) = (table.dim(0)? as i64, config.max_tokens as i64);
    let row = |distance| (deberta.bucket(distance) + rows / 2).min(rows - 1).max(0) as usize;
    let buckets: Arc<[usize]> = (-reach..=reach).map(row).collect();
    let modules = match config.architecture {
        Architecture::Deberta => ["pos_q_proj", "pos_proj"],
        _ if deberta.share_att_key => ["query_proj", "key_proj"],
        _ => ["pos_query_proj", "pos_key_proj"],
    };
    let of_layer = |layer| {
        let [queries, keys] = modules.map(|module| {
            let (weight, bias) = weights.linear(&format!("encoder.layer.{layer}.attention.self.{module}"))?;
            Ok::<_, Error>(Backend::Tuned.linear(&weight, &bias)?.apply(&table, Activation::None)?)
        });
        Ok(Distances::new(&queries?, &keys?, buckets.clone(), backend)?)
    };
    (0..config.layers).map(of_layer).collect()
}

/// Mixes each token's embedding with its neighbours', for adding to the first layer's output.
pub(super) struct Convolution {
    size: usize,
    linear: Box<dyn Linear>,
    activation: Activation,
    pub norm: Norm,
}

impl Convolution {
    pub fn new(config: &Config, deberta: &DebertaConfig, weights: &Weights, backend: &Backend) -> Result<Option<Self>> {
        if deberta.conv_kernel_size == 0 {
            return Ok(None);
        }
        let (weight, bias) = weights.linear("encoder.conv.conv")?;
        let (outputs, inputs, size) = weight.dims3()?;
        let activation = super::config::activation(deberta.conv_act.as_deref().unwrap_or("tanh"));
        let Some(activation) = activation.filter(|_| inputs == outputs && size % 2 == 1) else {
            return Err(Error::Invalid("its convolution has groups, an even size or an unknown activation".into()));
        };
        let linear = backend.linear(&weight.transpose(1, 2)?.reshape((outputs, size * inputs))?, &bias)?;
        let norm = weights.norm("encoder.conv.LayerNorm", config.epsilon, backend)?;
        Ok(Some(Self { size, linear, activation, norm }))
    }

    pub fn apply(&self, embeddings: &Tensor, texts: &[Range<usize>]) -> Result<Tensor> {
        // A row of zeros after the last stands for what lies beyond a text's ends.
        let (outside, mut neighbours) = (embeddings.dim(0)?, Vec::new());
        for text in texts {
            for token in text.clone() {
                let around = (token..token + self.size).map(|other| other.wrapping_sub(self.size / 2));
                neighbours.extend(around.map(|other| if text.contains(&other) { other } else { outside } as u32));
            }
        }
        let neighbours = Tensor::new(neighbours, embeddings.device())?;
        let side_by_side = embeddings.pad_with_zeros(0, 0, 1)?.index_select(&neighbours, 0)?.reshape((outside, ()))?;
        Ok(self.linear.apply(&side_by_side, self.activation)?)
    }
}
