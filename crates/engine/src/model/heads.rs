//! What turns the encoder's states into scores for a sequence, for each token, or for a masked word.

use candle_core::Tensor;
use evenkeel_common::{Error, Result};

use super::stored::StoredTensor;
use super::{Architecture, Config, Weights, adapter};
use crate::kernels::{Activation, Backend, Linear, Norm};

/// The module of a token head that shares its model with a sequence head, which has taken `classifier`.
pub const TOKEN_HEAD: &str = "token_head";

/// The modules of an architecture's sequence head.
pub struct HeadLayout {
    pub hidden: &'static str,
    pub activation: Activation,
    pub output: &'static str,
}

impl HeadLayout {
    pub fn of(architecture: Architecture) -> Self {
        let (hidden, activation, output) = match architecture {
            Architecture::Bert => ("pooler.dense", Activation::Tanh, "classifier"),
            Architecture::Roberta => ("classifier.dense", Activation::Tanh, "classifier.out_proj"),
            Architecture::DistilBert => ("pre_classifier", Activation::Relu, "classifier"),
            Architecture::Deberta | Architecture::DebertaV2 => ("pooler.dense", Activation::Gelu, "classifier"),
        };
        Self { hidden, activation, output }
    }
}

pub struct Heads {
    /// The hidden layer and the output.
    sequence: Option<[Box<dyn Linear>; 2]>,
    activation: Activation,
    token: Option<Box<dyn Linear>>,
}

impl Heads {
    /// `linear` makes the operation for a module of the checkpoint.
    pub fn new(config: &Config, linear: &mut dyn FnMut(&str) -> Result<Box<dyn Linear>>) -> Result<Self> {
        let layout = HeadLayout::of(config.architecture);
        let sequence = match config.labels.is_empty() {
            true => None,
            false => Some([linear(layout.hidden)?, linear(layout.output)?]),
        };
        let token_module = if config.classifies_tokens { "classifier" } else { TOKEN_HEAD };
        Ok(Self {
            sequence,
            activation: layout.activation,
            token: (!config.tags.is_empty()).then(|| linear(token_module)).transpose()?,
        })
    }

    /// `first_tokens` has the state of each sequence's first token.
    pub fn sequence_logits(&self, first_tokens: &Tensor) -> Result<Tensor> {
        let [hidden, output] = self.sequence.as_ref().ok_or_else(|| missing("classifying a sequence"))?;
        Ok(output.apply(&hidden.apply(first_tokens, self.activation)?, Activation::None)?)
    }

    pub fn token_logits(&self, states: &Tensor) -> Result<Tensor> {
        Ok(self.token.as_ref().ok_or_else(|| missing("classifying tokens"))?.apply(states, Activation::None)?)
    }
}

pub(super) fn missing(purpose: &str) -> Error {
    Error::Invalid(format!("the model has no head for {purpose}; give this role another model with --use"))
}

/// The masked-word head. Its last product is built apart, over only the words that are wanted.
pub(super) struct MaskedHead {
    dense: Box<dyn Linear>,
    activation: Activation,
    norm: Norm,
    words: StoredTensor,
    bias: Tensor,
}

impl MaskedHead {
    /// `None` if the checkpoint has no such head.
    pub fn new(config: &Config, weights: &Weights, backend: &Backend) -> Result<Option<Self>> {
        let (dense, norm, decoder, bias) = match config.architecture {
            Architecture::Bert | Architecture::Deberta | Architecture::DebertaV2 => (
                "cls.predictions.transform.dense",
                "cls.predictions.transform.LayerNorm",
                "cls.predictions.decoder",
                "cls.predictions.bias",
            ),
            Architecture::Roberta => ("lm_head.dense", "lm_head.layer_norm", "lm_head.decoder", "lm_head.bias"),
            Architecture::DistilBert => {
                ("vocab_transform", "vocab_layer_norm", "vocab_projector", "vocab_projector.bias")
            }
        };
        if !weights.has(&format!("{dense}.weight")) {
            return Ok(None);
        }
        if weights.low_rank_update(decoder)?.is_some() {
            return Err(adapter::unsupported(&format!("changes {decoder}")));
        }
        let (weight, dense_bias) = weights.linear(dense)?;
        // A checkpoint keeps tied tensors under either name.
        let words = weights
            .stored(&format!("{decoder}.weight"))
            .or_else(|_| weights.of_base("embeddings.word_embeddings.weight"))?;
        Ok(Some(Self {
            dense: backend.linear(&weight, &dense_bias)?,
            activation: config.activation,
            norm: weights.norm(norm, config.epsilon, backend)?,
            words: words.cached_if_small()?,
            bias: weights.tensor(bias).or_else(|_| weights.tensor(&format!("{decoder}.bias")))?,
        }))
    }

    pub fn transform(&self, states: &Tensor, backend: &Backend) -> Result<Tensor> {
        let dense = self.dense.apply(states, self.activation)?;
        Ok(backend.add_norm(&dense, &dense.zeros_like()?, &self.norm)?)
    }

    /// The weight and bias that score these tokens.
    pub fn decoder(&self, ids: &[u32]) -> Result<(Tensor, Tensor)> {
        Ok((self.words.select(ids)?, self.bias.index_select(&Tensor::new(ids, self.bias.device())?, 0)?))
    }
}
