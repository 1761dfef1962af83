//! The one transformer encoder, for every architecture, device and precision.

use std::ops::Range;

use candle_core::Tensor;
use evenkeel_common::{Check, Error, Result};

use super::deberta::{self, Convolution};
use super::stored::StoredTensor;
use super::{Batch, Config, Weights};
use crate::kernels::{Activation, Backend, Distances, Linear, Norm};

/// One linear operation of a layer. Whoever builds an encoder decides what runs it: int8, floats, or a trainable adapter.
pub struct Projection<'a> {
    pub layer: usize,
    /// The checkpoint's modules, whose outputs lie side by side: queries, keys and values are one product.
    pub modules: Vec<String>,
    weights: &'a Weights,
    heads: usize,
}

impl Projection<'_> {
    pub fn name(&self) -> &str {
        &self.modules[0]
    }

    /// The weight, with a row for each output, and the bias.
    pub fn load(&self) -> Result<(Tensor, Tensor)> {
        let (weights, biases): (Vec<_>, Vec<_>) =
            self.modules.iter().map(|module| self.weights.linear(module)).collect::<Result<_>>()?;
        let (weight, bias) = (Tensor::cat(&weights, 0)?, Tensor::cat(&biases, 0)?);
        let Some(attention) = self.name().strip_suffix("in_proj") else { return Ok((weight, bias)) };
        // DeBERTa orders these rows by head first, and keeps the biases apart.
        let (outputs, inputs) = weight.dims2()?;
        let weight = weight.reshape((self.heads, 3, (), inputs))?.transpose(0, 1)?.reshape((outputs, inputs))?;
        let [queries, values] = ["q_bias", "v_bias"].map(|bias| self.weights.tensor(&format!("{attention}{bias}")));
        let (queries, values) = (queries?, values?);
        Ok((weight, Tensor::cat(&[&queries, &queries.zeros_like()?, &values], 0)?))
    }

    pub fn in_floats(&self, backend: &Backend) -> Result<Box<dyn Linear>> {
        let (weight, bias) = self.load()?;
        Ok(backend.linear(&weight, &bias)?)
    }
}

pub struct Encoder {
    pub(super) backend: Backend,
    config: Config,
    words: Table,
    positions: Option<Table>,
    segments: Option<Table>,
    embedding_norm: Norm,
    convolution: Option<Convolution>,
    layers: Vec<Layer>,
}

struct Layer {
    qkv: Box<dyn Linear>,
    distances: Option<Distances>,
    attention_output: Box<dyn Linear>,
    attention_norm: Norm,
    ffn_up: Box<dyn Linear>,
    ffn_down: Box<dyn Linear>,
    output_norm: Norm,
}

/// An embedding table. On the CPU a large one stays in its file, since few of a multilingual one's rows are ever read.
enum Table {
    InFile(StoredTensor),
    Resident(Tensor),
}

impl Table {
    fn new(weights: &Weights, name: &str, backend: &Backend) -> Result<Self> {
        let stored = weights.stored(&format!("embeddings.{name}_embeddings.weight"))?;
        Ok(if backend.device().is_cpu() {
            Self::InFile(stored.cached_if_small()?)
        } else {
            Self::Resident(backend.place(&stored.tensor()?)?)
        })
    }

    fn select(&self, rows: &[u32], backend: &Backend) -> Result<Tensor> {
        Ok(match self {
            Self::InFile(table) => backend.place(&table.select(rows)?)?,
            // A GPU would meet such a row with an assertion, after which it runs nothing more.
            Self::Resident(table) if rows.iter().any(|&row| row as usize >= table.dims()[0]) => {
                return Err(Error::Invalid("its tokenizer or config.json does not fit its embeddings".into()));
            }
            Self::Resident(table) => table.index_select(&Tensor::new(rows, table.device())?, 0)?,
        })
    }
}

impl Encoder {
    pub fn new(
        config: &Config,
        weights: &Weights,
        backend: &Backend,
        linear: &mut dyn FnMut(&Projection) -> Result<Box<dyn Linear>>,
    ) -> Result<Self> {
        let (distances, convolution) = match &config.deberta {
            Some(own) => {
                (deberta::distances(config, own, weights, backend)?, Convolution::new(config, own, weights, backend)?)
            }
            None => (Vec::new(), None),
        };
        let mut layers = Vec::new();
        for layer in 0..config.layers {
            let (prefix, names) = config.architecture.layer(layer);
            let norm = |name: &str| weights.norm(&format!("{prefix}.{name}"), config.epsilon, backend);
            let mut linear = |names: &[&str]| {
                let modules = names.iter().map(|name| format!("{prefix}.{name}")).collect();
                linear(&Projection { layer, modules, weights, heads: config.heads })
            };
            layers.push(Layer {
                qkv: linear(names.qkv)?,
                distances: distances.get(layer).cloned(),
                attention_output: linear(&[names.attention_output])?,
                attention_norm: norm(names.attention_norm)?,
                ffn_up: linear(&[names.ffn_up])?,
                ffn_down: linear(&[names.ffn_down])?,
                output_norm: norm(names.output_norm)?,
            });
        }
        let has_segments = weights.has("embeddings.token_type_embeddings.weight");
        Ok(Self {
            words: Table::new(weights, "word", backend)?,
            positions: config.absolute_positions.then(|| Table::new(weights, "position", backend)).transpose()?,
            segments: has_segments.then(|| Table::new(weights, "token_type", backend)).transpose()?,
            embedding_norm: weights.norm("embeddings.LayerNorm", config.epsilon, backend)?,
            convolution,
            layers,
            backend: backend.clone(),
            config: config.clone(),
        })
    }

    /// The states after the first `layers` layers, of every token or only of `rows`.
    pub fn forward(&self, batch: &Batch, layers: usize, rows: Option<&[u32]>, check: Check) -> Result<Tensor> {
        self.advance(self.embed(batch)?, batch, 0..layers, rows, check)
    }

    /// Takes the batch's states through some of the layers.
    pub(super) fn advance(
        &self,
        mut states: Tensor,
        batch: &Batch,
        layers: Range<usize>,
        rows: Option<&[u32]>,
        check: Check,
    ) -> Result<Tensor> {
        let too_many = || Error::Invalid(format!("the model has {} layers, not {}", self.layers.len(), layers.end));
        let used = self.layers.get(layers.clone()).ok_or_else(too_many)?;
        let rows = rows.map(|rows| Tensor::new(rows, self.backend.device())).transpose()?;
        let attention = self.backend.attention(&batch.texts)?;
        for (at, layer) in layers.clone().zip(used) {
            check()?;
            let convolution = self.convolution.as_ref().filter(|_| at == 0);
            let mut convolved = convolution.map(|it| it.apply(&states, &batch.texts)).transpose()?;
            let qkv = layer.qkv.apply(&states, Activation::None)?;
            let mut attended = attention.apply(&qkv, self.config.heads, layer.distances.as_ref())?;
            // After the last attention no token needs another, so only the rows that are read go on.
            if let Some(rows) = rows.as_ref().filter(|_| at + 1 == layers.end) {
                (attended, states) = (attended.index_select(rows, 0)?, states.index_select(rows, 0)?);
                convolved = convolved.map(|all| all.index_select(rows, 0)).transpose()?;
            }
            let attended = layer.attention_output.apply(&attended, Activation::None)?;
            states = self.backend.add_norm(&attended, &states, &layer.attention_norm)?;
            let intermediate = layer.ffn_up.apply(&states, self.config.activation)?;
            states = self.backend.add_norm(
                &layer.ffn_down.apply(&intermediate, Activation::None)?,
                &states,
                &layer.output_norm,
            )?;
            if let Some((convolution, convolved)) = convolution.zip(convolved) {
                states = self.backend.add_norm(&convolved, &states, &convolution.norm)?;
            }
        }
        Ok(states)
    }

    pub(super) fn embed(&self, batch: &Batch) -> Result<Tensor> {
        let words = self.words.select(&batch.ids, &self.backend)?;
        let first = self.config.first_position as u32;
        let positions: Vec<u32> = batch.texts.iter().flat_map(|text| first..first + text.len() as u32).collect();
        let mut places = match &self.positions {
            Some(table) => table.select(&positions, &self.backend)?,
            None => words.zeros_like()?,
        };
        if let Some(table) = &self.segments {
            places = (places + table.select(&batch.segments, &self.backend)?)?;
        }
        Ok(self.backend.add_norm(&words, &places, &self.embedding_norm)?)
    }
}
