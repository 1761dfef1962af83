//! The cache of quantized weights: one file a model, mapped at each start, and made again if it is stale or damaged.
//!
//! The file is an XXH3 of the rest, the length of a JSON header, the header, and each operation's bytes on a 64-byte boundary.

use std::collections::BTreeMap;
use std::fs::File;
use std::io::Write;
use std::path::{Path, PathBuf};

use bytes::Bytes;
use evenkeel_common::Result;
use serde::{Deserialize, Serialize};
use xxhash_rust::xxh3::xxh3_64;

use super::Checkpoint;
use super::source::replace;
use crate::kernels::tuned::{Quantized, weight_limit};

/// Raised with any change to the layout, the quantizing or the sample texts.
const FORMAT: u32 = 2;
const ALIGNMENT: usize = 64;
/// Under the folder of models.
pub const FOLDER: &str = "evenkeel-packed";

pub struct Packed {
    pub linears: BTreeMap<String, Quantized>,
    /// Whether the quantized model agreed with f32.
    pub acceptable: bool,
}

#[derive(Serialize, Deserialize)]
struct Header {
    made_from: String,
    acceptable: bool,
    /// Name, inputs, outputs and bytes.
    linears: Vec<(String, usize, usize, usize)>,
}

pub struct CacheFile {
    path: PathBuf,
    made_from: String,
}

impl CacheFile {
    pub fn new(models_folder: &Path, checkpoint: &Checkpoint) -> Self {
        let name =
            format!("{:016x}-{FORMAT}-{}.bin", xxh3_64(checkpoint.source.to_string().as_bytes()), weight_limit());
        Self { path: models_folder.join(FOLDER).join(name), made_from: checkpoint.revision.clone() }
    }

    /// Reading every model's file in place of mapping it would make a start far slower, and replicas couldn't share it.
    #[allow(unsafe_code)]
    fn map(&self) -> Option<Bytes> {
        let file = File::open(&self.path).ok()?;
        // SAFETY: only `write` makes these files. It replaces one by renaming, and makes it read-only against other programs.
        unsafe { memmap2::Mmap::map(&file) }.ok().map(Bytes::from_owner)
    }

    pub fn read(&self) -> Option<Packed> {
        let bytes = self.map()?;
        let (checksum, checked) = bytes.split_first_chunk()?;
        let (length, rest) = checked.split_first_chunk()?;
        let length = usize::try_from(u64::from_le_bytes(*length)).ok()?;
        let header: Header = serde_json::from_slice(rest.get(..length)?).ok()?;
        if header.made_from != self.made_from || u64::from_le_bytes(*checksum) != xxh3_64(checked) {
            return None;
        }
        let (mut linears, mut end) = (BTreeMap::new(), bytes.len() - rest.len() + length);
        for (name, inputs, outputs, size) in header.linears {
            let start = end.next_multiple_of(ALIGNMENT);
            end = start + size;
            linears.insert(name, Quantized::from_bytes(inputs, outputs, bytes.slice_ref(bytes.get(start..end)?))?);
        }
        Some(Packed { linears, acceptable: header.acceptable })
    }

    pub fn write(&self, packed: &Packed) -> Result<()> {
        let linears = packed
            .linears
            .iter()
            .map(|(name, linear)| (name.clone(), linear.inputs(), linear.outputs(), linear.bytes().len()));
        let header =
            Header { made_from: self.made_from.clone(), acceptable: packed.acceptable, linears: linears.collect() };
        replace(&self.path, |file| {
            let header = serde_json::to_vec(&header)?;
            let mut bytes = [&[0; 8], &(header.len() as u64).to_le_bytes(), &header[..]].concat();
            for linear in packed.linears.values() {
                bytes.resize(bytes.len().next_multiple_of(ALIGNMENT), 0);
                bytes.extend(linear.bytes());
            }
            let checksum = xxh3_64(&bytes[8..]);
            bytes[..8].copy_from_slice(&checksum.to_le_bytes());
            file.write_all(&bytes)?;
            // Windows protects a mapped file by itself, and won't rename over a read-only one.
            let mut permissions = file.metadata()?.permissions();
            permissions.set_readonly(cfg!(unix));
            file.set_permissions(permissions)
        })
    }
}
