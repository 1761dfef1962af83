//! A checkpoint's tensors by name, with its adapter merged in.

use std::collections::{HashMap, HashSet};

use candle_core::{DType, Device, Tensor};
use evenkeel_common::{Error, Result};

use super::adapter::{self, Adapter};
use super::stored::{StoredTensor, tensors_in, weights_files};
use super::{Architecture, Checkpoint};
use crate::kernels::{Backend, Norm};

/// The outermost modules of a model but for its heads.
const BODY: [&str; 5] = ["embeddings.", "encoder.", "transformer.", "decoder.", "shared."];
const FACTORS: [&str; 2] = [".lora_A.weight", ".lora_B.weight"];

pub struct Weights {
    tensors: HashMap<String, StoredTensor>,
    adapter_scale: f64,
    from_adapter: HashSet<String>,
    /// The base's tensors that the adapter has replaced.
    replaced: HashMap<String, StoredTensor>,
}

impl Weights {
    pub fn open(checkpoint: &Checkpoint) -> Result<Self> {
        let mut tensors = HashMap::new();
        for file in weights_files(&checkpoint.base)? {
            tensors.extend(tensors_in(file)?.into_iter().map(|(name, stored)| (plain_name(&name), stored)));
        }
        let mut weights = Self { tensors, adapter_scale: 0.0, from_adapter: HashSet::new(), replaced: HashMap::new() };
        if let Some(adapter) = &checkpoint.adapter {
            weights.add(adapter)?;
        }
        Ok(weights)
    }

    fn add(&mut self, adapter: &Adapter) -> Result<()> {
        self.adapter_scale = adapter.scale();
        for file in [adapter::WEIGHTS_FILE, adapter::TOKEN_HEAD_FILE] {
            let tensors = adapter.folder.file(file).map(tensors_in).transpose()?.unwrap_or_default();
            // With `bias="all"` PEFT also saves the bias of a head that it has replaced.
            for (name, stored) in tensors.into_iter().filter(|(name, _)| !name.contains(".original_module.")) {
                let name = plain_name(&name);
                let is_first = self.from_adapter.insert(name.clone());
                if let Some(earlier) = self.tensors.insert(name.clone(), stored).filter(|_| is_first) {
                    self.replaced.insert(name, earlier);
                }
            }
        }
        match self.from_adapter.iter().filter(|name| !self.has_place(name, adapter.config.r)).min() {
            Some(name) => Err(adapter::unsupported(&format!("has {name}, which does not fit its base"))),
            None => Ok(()),
        }
    }

    /// Whether a tensor of the adapter will be used. To leave one out would be to run another model.
    fn has_place(&self, name: &str, rank: usize) -> bool {
        let shape = |name: &str| self.tensors.get(name).map(|stored| &stored.shape[..]);
        if let Some(module) = FACTORS.iter().find_map(|factor| name.strip_suffix(factor)) {
            let [down, up] = FACTORS.map(|factor| shape(&format!("{module}{factor}")));
            let Some(&[outputs, inputs]) = shape(&format!("{module}.weight")) else { return false };
            return !module.ends_with("embeddings") && down == Some(&[rank, inputs]) && up == Some(&[outputs, rank]);
        }
        if is_in_body(name) {
            return self.replaced.get(name).is_some_and(|earlier| shape(name) == Some(&earlier.shape));
        }
        !name.contains(".lora_") && (name.ends_with(".weight") || name.ends_with(".bias"))
    }

    /// The tensors of the base, other than heads, that the adapter replaces whole, such as trained biases.
    pub fn replaced_in_body(&self) -> impl Iterator<Item = &str> {
        self.replaced.keys().map(String::as_str).filter(|name| is_in_body(name))
    }

    /// A tensor as the base has it. An adapter that replaces a table leaves a head that was tied to it as it was.
    pub fn of_base(&self, name: &str) -> Result<&StoredTensor> {
        self.replaced.get(name).map_or_else(|| self.stored(name), Ok)
    }

    pub fn names(&self) -> impl Iterator<Item = &str> {
        self.tensors.keys().map(String::as_str)
    }

    pub fn has(&self, name: &str) -> bool {
        self.tensors.contains_key(name)
    }

    pub fn rows(&self, name: &str) -> Option<usize> {
        self.tensors.get(name)?.shape.first().copied()
    }

    pub fn stored(&self, name: &str) -> Result<&StoredTensor> {
        self.tensors.get(name).ok_or_else(|| Error::Invalid(format!("its weights have no {name}")))
    }

    pub fn tensor(&self, name: &str) -> Result<Tensor> {
        self.stored(name)?.tensor()
    }

    /// A linear layer's weight, with a row for each output, and its bias.
    pub fn linear(&self, module: &str) -> Result<(Tensor, Tensor)> {
        let mut weight = self.tensor(&format!("{module}.weight"))?;
        if let Some((down, up)) = self.low_rank_update(module)? {
            weight = (weight + up.matmul(&down)?)?;
        }
        let bias = match self.optional(&format!("{module}.bias"))? {
            Some(bias) => bias,
            None => Tensor::zeros(weight.dim(0)?, DType::F32, &Device::Cpu)?,
        };
        Ok((weight, bias))
    }

    /// The adapter's two factors for a module, with its scale in the second.
    pub fn low_rank_update(&self, module: &str) -> Result<Option<(Tensor, Tensor)>> {
        let (down, up) =
            (self.optional(&format!("{module}.lora_A.weight"))?, self.optional(&format!("{module}.lora_B.weight"))?);
        Ok(down.zip(up.map(|up| up * self.adapter_scale).transpose()?))
    }

    fn optional(&self, name: &str) -> Result<Option<Tensor>> {
        self.tensors.get(name).map(StoredTensor::tensor).transpose()
    }

    /// Whether the adapter has any tensor for this module.
    pub fn is_adapted(&self, module: &str) -> bool {
        self.from_adapter.iter().any(|name| name.strip_prefix(module).is_some_and(|rest| rest.starts_with('.')))
    }

    pub fn norm(&self, module: &str, epsilon: f32, backend: &Backend) -> Result<Norm> {
        let part = |part: &str| Ok::<_, Error>(backend.place(&self.tensor(&format!("{module}.{part}"))?)?);
        Ok(Norm { weight: part("weight")?, bias: part("bias")?, epsilon })
    }
}

/// One name for a tensor, whichever class, library version or adapter saved it.
fn plain_name(name: &str) -> String {
    let name = name.strip_prefix(adapter::PREFIX).unwrap_or(name);
    let name =
        Architecture::ALL.iter().find_map(|architecture| name.strip_prefix(architecture.prefix())).unwrap_or(name);
    // PEFT wraps the layers that it adapts and the modules that it copies.
    let name =
        name.replace(".base_layer.", ".").replace(".modules_to_save.default.", ".").replace(".modules_to_save.", ".");
    name.replace("LayerNorm.gamma", "LayerNorm.weight").replace("LayerNorm.beta", "LayerNorm.bias")
}

fn is_in_body(name: &str) -> bool {
    BODY.iter().any(|module| name.starts_with(module))
}
