//! LoRA adapters in PEFT's format, read and written.
//!
//! PEFT knows one head a model and no label names, so two files of ours lie beside its two.

use std::collections::HashMap;
use std::io::Write;
use std::path::Path;

use candle_core::{DType, Tensor};
use evenkeel_common::{Error, Result};
use serde::{Deserialize, Serialize};

use super::source::{Folder, Source, replace};

pub const CONFIG_FILE: &str = "adapter_config.json";
pub(super) const WEIGHTS_FILE: &str = "adapter_model.safetensors";
pub(super) const TOKEN_HEAD_FILE: &str = "token_head.safetensors";
const NAMES_FILE: &str = "heads.json";
/// What PEFT puts before the names that transformers gives to tensors.
pub const PREFIX: &str = "base_model.model.";

#[derive(Serialize, Deserialize)]
pub struct PeftConfig {
    pub peft_type: String,
    pub task_type: Option<String>,
    pub base_model_name_or_path: String,
    pub revision: Option<String>,
    pub r: usize,
    pub lora_alpha: f64,
    /// The rest is for PEFT, or is checked to be unused.
    #[serde(flatten)]
    pub other: serde_json::Map<String, serde_json::Value>,
}

/// The names of the heads' outputs. Labels are independent of each other, and tags exclude each other.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct HeadNames {
    pub labels: Vec<String>,
    pub tags: Vec<String>,
}

pub(super) struct Adapter {
    pub folder: Folder,
    pub config: PeftConfig,
    pub names: Option<HeadNames>,
}

impl Adapter {
    /// `None` if the folder holds no adapter.
    pub fn open(folder: &Folder) -> Result<Option<Self>> {
        let Some(config) = folder.json::<PeftConfig>(CONFIG_FILE)? else { return Ok(None) };
        let is_set = |key: &&str| {
            config
                .other
                .get(*key)
                .is_some_and(|value| *value == true || value.as_object().is_some_and(|map| !map.is_empty()))
        };
        let variant =
            ["use_dora", "rank_pattern", "alpha_pattern", "fan_in_fan_out", "lora_bias"].into_iter().find(is_set);
        if let Some(variant) = variant.or((config.peft_type != "LORA").then_some(&config.peft_type)) {
            return Err(Error::Invalid(format!(
                "the adapter uses {variant}, and only plain LoRA is read; merge it with peft's merge_and_unload"
            )));
        }
        folder.require(WEIGHTS_FILE)?;
        Ok(Some(Self { folder: folder.clone(), names: folder.json(NAMES_FILE)?, config }))
    }

    pub fn base_name(&self) -> &str {
        &self.config.base_model_name_or_path
    }

    pub fn base(&self) -> Result<Source> {
        Ok(match self.base_name().parse()? {
            Source::Hub { name, revision } => Source::Hub { name, revision: revision.or(self.config.revision.clone()) },
            other => other,
        })
    }

    pub fn scale(&self) -> f64 {
        let rank = self.config.r as f64;
        let stabilized = self.config.other.get("use_rslora").is_some_and(|value| *value == true);
        self.config.lora_alpha / if stabilized { rank.sqrt() } else { rank }
    }
}

/// Writes an adapter in f16. Tensors whose names start with `PREFIX` go to PEFT's file, and the rest are the token head.
pub fn write(folder: &Path, config: &PeftConfig, names: &HeadNames, tensors: HashMap<String, Tensor>) -> Result<()> {
    let (peft, token_head): (HashMap<_, _>, HashMap<_, _>) =
        tensors.into_iter().partition(|(name, _)| name.starts_with(PREFIX));
    for (file, tensors) in [(WEIGHTS_FILE, peft), (TOKEN_HEAD_FILE, token_head)] {
        let halved = tensors.into_iter().map(|(name, tensor)| Ok((name, tensor.to_dtype(DType::F16)?.contiguous()?)));
        match halved.collect::<Result<HashMap<_, _>>>()? {
            tensors if tensors.is_empty() => drop(std::fs::remove_file(folder.join(file))),
            tensors => write_tensors(&folder.join(file), tensors)?,
        }
    }
    replace(&folder.join(NAMES_FILE), |file| writeln!(file, "{}", serde_json::to_string_pretty(names)?))?;
    replace(&folder.join(CONFIG_FILE), |file| writeln!(file, "{}", serde_json::to_string_pretty(config)?))
}

pub fn write_tensors(path: &Path, tensors: HashMap<String, Tensor>) -> Result<()> {
    let bytes = safetensors::serialize(tensors, Some([("format".to_owned(), "pt".to_owned())].into()))
        .map_err(Error::internal)?;
    replace(path, |file| file.write_all(&bytes))
}
