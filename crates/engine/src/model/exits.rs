//! Heads on early layers, by which a text that plainly has none of a classifier's labels leaves the batch.
//!
//! Each head guesses the logits that the whole model would give. It sees one text's states and nothing else, so the
//! result never depends on the batch or the load. `train::exits` fits them.

use std::collections::HashMap;

use candle_core::{DType, Device, Tensor};
use evenkeel_common::{Error, Result};

use super::{Batch, Checkpoint, Config};
use crate::kernels::{Activation, Backend, Linear};

pub const FILE: &str = "exits.safetensors";
pub const CEILINGS: &str = "ceilings";
/// An exit's tensors are named `LAYER.MODULE.weight` and `LAYER.MODULE.bias`.
pub const MODULES: [&str; 2] = ["tokens", "output"];

#[derive(Default)]
pub struct Exits {
    /// From the lowest layer up.
    pub heads: Vec<Exit>,
    /// For each label, the logit that a leaving text stays under.
    pub ceilings: Vec<f32>,
}

pub struct Exit {
    /// How many layers come before it.
    pub layer: usize,
    /// One for each of `MODULES`.
    pub linears: [Box<dyn Linear>; 2],
}

impl Exits {
    /// None, unless an adapter has them.
    pub(super) fn read(checkpoint: &Checkpoint, config: &Config, backend: &Backend) -> Result<Self> {
        let Some(folder) = checkpoint.adapter.as_ref().map(|adapter| &adapter.folder).filter(|it| it.has(FILE)) else {
            return Ok(Self::default());
        };
        let tensors = candle_core::safetensors::load_buffer(&folder.require(FILE)?, &Device::Cpu);
        Self::new(&tensors.map_err(folder.unreadable(FILE))?, config, backend).map_err(|cause| {
            folder.unreadable(FILE)(format!("{cause}; delete it, or run `evenkeel train exits` again"))
        })
    }

    fn new(tensors: &HashMap<String, Tensor>, config: &Config, backend: &Backend) -> Result<Self> {
        let tensor = |name: &str| {
            let tensor = tensors.get(name).ok_or_else(|| Error::Invalid(format!("it has no {name}")))?;
            Ok::<_, Error>(tensor.to_dtype(DType::F32)?)
        };
        let mut exits = Self { heads: Vec::new(), ceilings: tensor(CEILINGS)?.to_vec1()? };
        if exits.ceilings.len() != config.labels.len() {
            return Err(Error::Invalid("it was made for other labels".into()));
        }
        for layer in (1..config.layers).filter(|layer| tensors.keys().any(|it| it.starts_with(&format!("{layer}.")))) {
            let [tokens, output] = MODULES.map(|module| {
                let [weight, bias] = ["weight", "bias"].map(|part| tensor(&format!("{layer}.{module}.{part}")));
                Ok::<_, Error>(backend.linear(&weight?, &bias?)?)
            });
            exits.heads.push(Exit { layer, linears: [tokens?, output?] });
        }
        Ok(exits)
    }

    /// Whether a text with these logits leaves. NaN doesn't.
    pub fn lets_out(&self, logits: &[f32]) -> bool {
        logits.iter().zip(&self.ceilings).all(|(logit, ceiling)| logit < ceiling)
    }
}

impl Exit {
    /// A row of logits for each text.
    pub fn logits(&self, states: &Tensor, batch: &Batch) -> Result<Tensor> {
        let [tokens, output] = &self.linears;
        let sums = batch.sum_by_text(&tokens.apply(states, Activation::Relu)?)?;
        // One word's feature fades from a long text's mean, but not from the logarithm of its sum.
        let pooled = Tensor::cat(&[(&sums + 1.0)?.log()?, sums.broadcast_div(&batch.lengths(states.device())?)?], 1)?;
        Ok(output.apply(&pooled.to_dtype(states.dtype())?.contiguous()?, Activation::None)?)
    }
}
