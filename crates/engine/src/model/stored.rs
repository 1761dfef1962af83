//! Tensors as they lie in their files: safetensors or PyTorch's pickles, whole or in shards.

use std::sync::Arc;

use candle_core::{DType, Device, Tensor};
use evenkeel_common::{Error, Result};
use safetensors::tensor::Metadata;

use super::file::ModelFile;
use super::layout::{WEIGHTS_FILES, is_index, shards};
use super::source::Folder;

/// The format's own limit, in bytes.
const LARGEST_HEADER: u64 = 100_000_000;
/// In bytes.
const SMALL_TABLE: usize = 64 << 20;

#[derive(Clone)]
pub struct StoredTensor {
    dtype: DType,
    pub(super) shape: Vec<usize>,
    file: Arc<ModelFile>,
    offset: u64,
}

impl StoredTensor {
    pub fn tensor(&self) -> Result<Tensor> {
        self.to_floats(&self.file.read_parts(&[self.offset], self.size())?, &self.shape)
    }

    /// These rows of a matrix, without reading the rest.
    pub fn select(&self, rows: &[u32]) -> Result<Tensor> {
        let [count, width] = self.shape[..] else {
            return Err(Error::Invalid("an embedding table is no matrix".into()));
        };
        if let Some(row) = rows.iter().find(|&&row| row as usize >= count) {
            return Err(Error::Internal(format!("an embedding table of {count} rows has no row {row}")));
        }
        let size = width * self.dtype.size_in_bytes();
        let offsets: Vec<u64> = rows.iter().map(|&row| self.offset + u64::from(row) * size as u64).collect();
        self.to_floats(&self.file.read_parts(&offsets, size)?, &[rows.len(), width])
    }

    /// The same table, in memory if it is small. Few rows of a large one are ever read.
    pub(super) fn cached_if_small(&self) -> Result<Self> {
        if self.size() > SMALL_TABLE {
            return Ok(self.clone());
        }
        let file =
            ModelFile::in_memory(self.file.path.clone(), self.file.read_parts(&[self.offset], self.size())?.into());
        Ok(Self { file: file.into(), offset: 0, ..self.clone() })
    }

    fn size(&self) -> usize {
        self.shape.iter().product::<usize>() * self.dtype.size_in_bytes()
    }

    fn to_floats(&self, bytes: &[u8], shape: &[usize]) -> Result<Tensor> {
        Ok(Tensor::from_raw_buffer(bytes, self.dtype, shape, &Device::Cpu)?.to_dtype(DType::F32)?)
    }
}

/// The files that hold a model's weights. It is an error if one is missing.
pub fn weights_files(folder: &Folder) -> Result<Vec<Arc<ModelFile>>> {
    let name = WEIGHTS_FILES.into_iter().find(|name| folder.has(name)).unwrap_or(WEIGHTS_FILES[0]);
    let names = if is_index(name) { shards(name, &folder.require(name)?)? } else { [name.to_owned()].into() };
    names.iter().map(|name| folder.require_file(name)).collect()
}

/// The floating-point tensors of a file, by name.
pub fn tensors_in(file: Arc<ModelFile>) -> Result<Vec<(String, StoredTensor)>> {
    let file = if file.path.extension().is_some_and(|kind| kind == "bin") { from_pickle(&file)?.into() } else { file };
    let cut = || unreadable(&file, "it is cut short, or is no safetensors file");
    let after_prefix = file.size.checked_sub(8).ok_or_else(cut)?;
    let header_size = u64::from_le_bytes(file.read_parts(&[0], 8)?.try_into().map_err(|_| cut())?);
    if header_size > after_prefix.min(LARGEST_HEADER) {
        return Err(cut());
    }
    // Parsing checks that the tensors lie end to end, and that each is as long as its shape says.
    let header: Metadata = serde_json::from_slice(&file.read_parts(&[8], header_size as usize)?)
        .map_err(|cause| unreadable(&file, cause))?;
    if header.data_len() as u64 != after_prefix - header_size {
        return Err(cut());
    }
    let tensors = header.tensors().into_iter().filter_map(|(name, about)| {
        let dtype = DType::try_from(about.dtype).ok().filter(DType::is_float)?;
        let offset = 8 + header_size + about.data_offsets.0 as u64;
        Some((name, StoredTensor { dtype, shape: about.shape.clone(), file: file.clone(), offset }))
    });
    Ok(tensors.collect())
}

/// Rewrites a pickle as safetensors in memory. Candle's reader runs none of the pickle's code.
fn from_pickle(file: &ModelFile) -> Result<ModelFile> {
    let remedy = "if it predates PyTorch 1.6, load it with transformers and write it again with save_pretrained";
    let tensors = file.read_by_path(|path| {
        candle_core::pickle::read_all(path).map_err(|cause| unreadable(file, format!("{cause}; {remedy}")))
    })?;
    Ok(ModelFile::in_memory(file.path.clone(), safetensors::serialize(tensors, None).map_err(Error::internal)?.into()))
}

fn unreadable(file: &ModelFile, cause: impl std::fmt::Display) -> Error {
    Error::Unreadable(format!("{} can't be read: {cause}", file.path.display()))
}
