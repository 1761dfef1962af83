//! LoRA adapters in PEFT's format, read and written.
//!
//! PEFT knows one head a model and no label names, so two files of ours lie beside its two.

use std::collections::HashMap;
use std::io::Write;
use std::path::Path;

use candle_core::{DType, Tensor};
use evenkeel_common::{Error, Result};
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::source::{Folder, Source, replace};

pub const CONFIG_FILE: &str = "adapter_config.json";
pub(super) const WEIGHTS_FILE: &str = "adapter_model.safetensors";
pub(super) const TOKEN_HEAD_FILE: &str = "token_head.safetensors";
pub(super) const NAMES_FILE: &str = "heads.json";
/// What PEFT puts before the names that transformers gives to tensors.
pub const PREFIX: &str = "base_model.model.";
/// The options that are honoured, or matter only to training, or show in the tensors. PEFT adds a variant of LoRA with
/// most releases, so any other that is switched on is refused.
const PLAIN_OPTIONS: [&str; 15] = [
    "astra_config",
    "auto_mapping",
    "corda_config",
    "eva_config",
    "exclude_modules",
    "inference_mode",
    "init_lora_weights",
    "layers_pattern",
    "layers_to_transform",
    "loftq_config",
    "lora_ga_config",
    "modules_to_save",
    "runtime_config",
    "target_modules",
    "use_rslora",
];
/// The named starts that leave the base alone. PiSSA, OLoRA, CorDA and LoftQ change it, and the adapter doesn't say how.
const PLAIN_STARTS: [&str; 3] = ["gaussian", "eva", "orthogonal"];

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
    pub other: serde_json::Map<String, Value>,
}

impl PeftConfig {
    /// The setting that makes this other than plain LoRA.
    fn variant(&self) -> Option<String> {
        let start = self.other.get("init_lora_weights").and_then(Value::as_str);
        if let Some(start) = start.filter(|start| !PLAIN_STARTS.contains(&&*start.to_lowercase())) {
            return Some(format!("init_lora_weights={start}"));
        }
        let is_on = |value: &Value| match value {
            Value::Bool(on) => *on,
            Value::Array(items) => !items.is_empty(),
            Value::Object(fields) => !fields.is_empty(),
            _ => false,
        };
        let option = self.other.iter().find(|(key, value)| is_on(value) && !PLAIN_OPTIONS.contains(&key.as_str()));
        option.map(|(key, _)| key.clone())
    }
}

pub(crate) fn unsupported(fault: &str) -> Error {
    Error::Invalid(format!(
        "the adapter {fault}; merge it into its base with peft's merge_and_unload, and give the folder that save_pretrained then writes"
    ))
}

/// The names of the heads' outputs. Labels are independent of each other, and tags exclude each other.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct HeadNames {
    pub labels: Vec<String>,
    pub tags: Vec<String>,
    /// Whether the heads were trained on pairs of texts alone.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub pairs: bool,
}

pub(super) struct Adapter {
    pub folder: Folder,
    pub config: PeftConfig,
    pub names: Option<HeadNames>,
}

impl Adapter {
    /// `None` if the folder holds no adapter.
    pub fn open(folder: &Folder) -> Result<Option<Self>> {
        let Some(config) = folder.json::<Value>(CONFIG_FILE)? else { return Ok(None) };
        let not_plain = |variant: &str| unsupported(&format!("uses {variant}, and only plain LoRA is read"));
        // Other kinds lack LoRA's fields, and would be called damaged.
        if let Some(kind) = config["peft_type"].as_str().filter(|&kind| kind != "LORA") {
            return Err(not_plain(kind));
        }
        let config = PeftConfig::deserialize(config).map_err(folder.unreadable(CONFIG_FILE))?;
        if let Some(variant) = config.variant() {
            return Err(not_plain(&variant));
        }
        folder.require_file(WEIGHTS_FILE)?;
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
    // Exits that were in this folder belong to other weights.
    drop(std::fs::remove_file(folder.join(super::exits::FILE)));
    replace(&folder.join(NAMES_FILE), |file| writeln!(file, "{}", serde_json::to_string_pretty(names)?))?;
    replace(&folder.join(CONFIG_FILE), |file| writeln!(file, "{}", serde_json::to_string_pretty(config)?))
}

pub fn write_tensors(path: &Path, tensors: HashMap<String, Tensor>) -> Result<()> {
    let bytes = safetensors::serialize(tensors, Some([("format".to_owned(), "pt".to_owned())].into()))
        .map_err(Error::internal)?;
    replace(path, |file| file.write_all(&bytes))
}
