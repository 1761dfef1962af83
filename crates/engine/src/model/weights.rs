//! A checkpoint's tensors by name, with its adapter merged in.

use std::collections::{HashMap, HashSet};
use std::fs::File;
use std::sync::Arc;

use bytes::Bytes;
use candle_core::{DType, Device, Tensor};
use evenkeel_common::{Error, Result};
use safetensors::SafeTensors;

use super::source::Folder;
use super::{Architecture, Checkpoint, adapter};
use crate::kernels::{Form, Norm};

/// In bytes.
const LARGE_TABLE: usize = 64 << 20;

/// A tensor as it lies in its file.
#[derive(Clone)]
pub struct Stored {
    dtype: DType,
    shape: Vec<usize>,
    bytes: Bytes,
    /// The open file and the tensor's offset in it, if it is on disk.
    place: Option<(Arc<File>, u64)>,
}

impl Stored {
    pub fn tensor(&self) -> Result<Tensor> {
        Ok(Tensor::from_raw_buffer(&self.bytes, self.dtype, &self.shape, &Device::Cpu)?.to_dtype(DType::F32)?)
    }

    /// These rows of a matrix, without reading the rest.
    pub fn select(&self, rows: &[u32]) -> Result<Tensor> {
        let [count, width] = self.shape[..] else {
            return Err(Error::Invalid("an embedding table is no matrix".into()));
        };
        let size = width * self.dtype.size_in_bytes();
        let mut bytes = vec![0; rows.len() * size];
        for (&row, out) in rows.iter().zip(bytes.chunks_mut(size.max(1))) {
            if row as usize >= count {
                return Err(Error::Internal(format!("an embedding table of {count} rows has no row {row}")));
            }
            self.read(row as usize * size, out).map_err(Error::internal)?;
        }
        Self { dtype: self.dtype, shape: vec![rows.len(), width], bytes: bytes.into(), place: None }.tensor()
    }

    /// Touching one mapped row makes its neighbours resident too, and in time the whole table. So a large one is read.
    fn read(&self, start: usize, out: &mut [u8]) -> std::io::Result<()> {
        #[cfg(unix)]
        if let Some((file, offset)) = self.place.as_ref().filter(|_| self.bytes.len() > LARGE_TABLE) {
            return std::os::unix::fs::FileExt::read_exact_at(&**file, out, offset + start as u64);
        }
        out.copy_from_slice(&self.bytes[start..start + out.len()]);
        Ok(())
    }
}

pub struct Weights {
    tensors: HashMap<String, Stored>,
    adapter_scale: f64,
    from_adapter: HashSet<String>,
}

impl Weights {
    pub fn open(checkpoint: &Checkpoint) -> Result<Self> {
        let mut weights = Self { tensors: HashMap::new(), adapter_scale: 0.0, from_adapter: HashSet::new() };
        let base = &checkpoint.base;
        match base.read("model.safetensors")? {
            Some(bytes) => weights.add(base, "model.safetensors", &bytes)?,
            None => weights.add(base, "pytorch_model.bin", &from_pickle(base)?)?,
        }
        if let Some(adapter) = &checkpoint.adapter {
            weights.adapter_scale = adapter.scale();
            for file in [adapter::WEIGHTS_FILE, adapter::TOKEN_HEAD_FILE] {
                if let Some(bytes) = adapter.folder.read(file)? {
                    weights.add(&adapter.folder, file, &bytes)?;
                }
            }
            let mut adapted = weights.tensors.keys().filter_map(|name| Some(name.split_once(".lora_")?.0));
            if let Some(module) =
                adapted.find(|module| !weights.has(&format!("{module}.weight")) || module.starts_with("embeddings"))
            {
                return Err(Error::Invalid(format!(
                    "the adapter changes {module}, which is no linear layer of its base"
                )));
            }
        }
        Ok(weights)
    }

    fn add(&mut self, folder: &Folder, file: &str, bytes: &Bytes) -> Result<()> {
        let on_disk = matches!(folder, Folder::Disk(_)) && file.ends_with(".safetensors");
        let opened =
            on_disk.then(|| File::open(folder.path(file))).transpose().map_err(folder.unreadable(file))?.map(Arc::new);
        for (name, view) in SafeTensors::deserialize(bytes).map_err(folder.unreadable(file))?.iter() {
            if let Some(dtype) = DType::try_from(view.dtype()).ok().filter(DType::is_float) {
                let offset = (view.data().as_ptr().addr() - bytes.as_ptr().addr()) as u64;
                let place = opened.clone().map(|file| (file, offset));
                let stored = Stored { place, dtype, shape: view.shape().to_vec(), bytes: bytes.slice_ref(view.data()) };
                self.from_adapter.extend(name.starts_with(adapter::PREFIX).then(|| plain_name(name)));
                self.tensors.insert(plain_name(name), stored);
            }
        }
        Ok(())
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

    pub fn stored(&self, name: &str) -> Result<&Stored> {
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
        self.tensors.get(name).map(Stored::tensor).transpose()
    }

    pub fn is_from_adapter(&self, name: &str) -> bool {
        self.from_adapter.contains(name)
    }

    pub fn norm(&self, module: &str, epsilon: f32, form: &Form) -> Result<Norm> {
        let part = |part: &str| Ok::<_, Error>(form.place(&self.tensor(&format!("{module}.{part}"))?)?);
        Ok(Norm { weight: part("weight")?, bias: part("bias")?, epsilon })
    }
}

/// One name for a tensor, whichever class, library version or adapter saved it.
fn plain_name(name: &str) -> String {
    let name = name.strip_prefix(adapter::PREFIX).unwrap_or(name);
    let name =
        Architecture::ALL.iter().find_map(|architecture| name.strip_prefix(architecture.prefix())).unwrap_or(name);
    name.replace("LayerNorm.gamma", "LayerNorm.weight").replace("LayerNorm.beta", "LayerNorm.bias")
}

/// Rewrites `pytorch_model.bin` as safetensors in memory. Candle's reader runs none of the pickle's code.
fn from_pickle(folder: &Folder) -> Result<Bytes> {
    let tensors = candle_core::pickle::read_all(folder.path("pytorch_model.bin")).map_err(|cause| {
        folder.unreadable("pytorch_model.bin")(format!(
            "{cause}; if it predates PyTorch 1.6, load it with transformers and write it again with save_pretrained"
        ))
    })?;
    Ok(safetensors::serialize(tensors, None).map_err(Error::internal)?.into())
}
