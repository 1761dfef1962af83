//! Which files of a repository or a folder make up a model.

use std::collections::{BTreeMap, BTreeSet};

use evenkeel_common::{Error, Result};

use super::{adapter, tokenizer};

/// Where the weights may be, in transformers' order of preference.
pub const WEIGHTS_FILES: [&str; 4] =
    ["model.safetensors", "model.safetensors.index.json", "pytorch_model.bin", "pytorch_model.bin.index.json"];

const OTHER_FILES: [&str; 11] = [
    "config.json",
    "tokenizer_config.json",
    "added_tokens.json",
    "modules.json",
    "1_Pooling/config.json",
    "sentence_bert_config.json",
    adapter::CONFIG_FILE,
    adapter::WEIGHTS_FILE,
    adapter::NAMES_FILE,
    adapter::TOKEN_HEAD_FILE,
    super::exits::FILE,
];

/// The files that are read, of those that a repository or folder `has`. Shards are not among them: their index is.
pub fn model_files(has: impl Fn(&str) -> bool, attachments: &[&str]) -> Vec<String> {
    let weights = WEIGHTS_FILES.into_iter().find(|file| has(file));
    let tokenizer = tokenizer::FILES.iter().copied().find(|files| has(files[0])).unwrap_or_default();
    let others = tokenizer.iter().chain(&OTHER_FILES).chain(attachments).copied();
    others.chain(weights).filter(|file| has(file)).map(str::to_owned).collect()
}

pub fn is_index(file: &str) -> bool {
    file.ends_with(".index.json")
}

/// The files that an index of sharded weights names.
pub fn shards(index: &str, json: &[u8]) -> Result<BTreeSet<String>> {
    #[derive(serde::Deserialize)]
    struct Index {
        weight_map: BTreeMap<String, String>,
    }
    let Index { weight_map } =
        serde_json::from_slice(json).map_err(|cause| Error::Unreadable(format!("{index} can't be read: {cause}")))?;
    let is_plain = |name: &str| {
        name.starts_with(char::is_alphanumeric) && name.chars().all(|c| c.is_alphanumeric() || "-_.".contains(c))
    };
    match weight_map.values().find(|name| !is_plain(name)) {
        Some(name) => Err(Error::Invalid(format!("{index} names {name}, which is no file beside it"))),
        None => Ok(weight_map.into_values().collect()),
    }
}
