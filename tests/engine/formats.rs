//! Checkpoints as transformers, peft and SentencePiece save them, against the results that `reference_formats.py` recorded.

use std::collections::{BTreeMap, HashMap};
use std::fs;
use std::path::{Path, PathBuf};

use candle_core::{DType, Device, Tensor};
use evenkeel_engine::inference::{Engine, Kind};
use evenkeel_engine::model::{Checkpoint, Source, Tokenizer};
use serde::Deserialize;
use serde_json::{Value, json};
use tempfile::{TempDir, tempdir};

use crate::{assert_close, probabilities, settings, try_load};

#[derive(Deserialize)]
struct Recorded {
    texts: [String; 4],
    tokens: BTreeMap<String, Vec<Vec<u32>>>,
    adapters: BTreeMap<String, Vec<f32>>,
    generated: Vec<Option<String>>,
}

impl Recorded {
    fn read() -> Self {
        serde_json::from_str(include_str!("recorded/formats/results.json")).unwrap()
    }

    fn texts(&self) -> [&str; 4] {
        self.texts.each_ref().map(String::as_str)
    }
}

pub fn recorded(name: &str) -> PathBuf {
    Path::new("tests/engine/recorded/formats").join(name)
}

fn copy_of(name: &str) -> TempDir {
    let copy = tempdir().unwrap();
    for entry in recorded(name).read_dir().unwrap().map(Result::unwrap) {
        fs::copy(entry.path(), copy.path().join(entry.file_name())).unwrap();
    }
    copy
}

fn set(file: &Path, key: &str, value: Value) {
    let mut config: Value = serde_json::from_slice(&fs::read(file).unwrap()).unwrap();
    config[key] = value;
    fs::write(file, config.to_string()).unwrap();
}

fn generate(model: &str, flags: &[&str]) -> Result<Vec<Option<String>>, String> {
    let engine = Engine::new(&settings(flags).engine).unwrap();
    let slot = engine.slot(model.parse().unwrap(), Kind::Generator);
    engine.job().generate(&slot, &Recorded::read().texts(), 64).map_err(|error| error.to_string())
}

pub fn assert_generates_as_recorded(model: &str, flags: &[&str]) {
    assert_eq!(generate(model, flags).unwrap(), Recorded::read().generated);
}

fn tokenizer(folder: &Path) -> Tokenizer {
    let checkpoint = Checkpoint::open(&Source::Path(folder.to_owned()), &settings(&["--offline"]).engine.hub);
    Tokenizer::open(&checkpoint.unwrap()).unwrap()
}

fn ids(tokenizer: &Tokenizer, text: &str) -> Vec<u32> {
    tokenizer.tokens(text).unwrap().iter().map(|token| token.id).collect()
}

fn refusal(folder: &TempDir) -> String {
    try_load(folder.path().to_str().unwrap(), &["--offline", "--precision", "f32"]).err().unwrap().to_string()
}

#[test]
fn a_sharded_t5_that_says_its_own_head_is_tied_generates_what_transformers_does() {
    assert_generates_as_recorded(recorded("t5").to_str().unwrap(), &["--offline"]);
}

#[test]
fn a_missing_shard_or_a_relative_of_t5_is_named() {
    let folder = copy_of("t5");
    let refusal = || generate(folder.path().to_str().unwrap(), &["--offline"]).unwrap_err();
    set(&folder.path().join("config.json"), "model_type", json!("umt5"));
    assert!(refusal().contains("its model_type is umt5"));
    fs::remove_file(folder.path().join("model-00002-of-00002.safetensors")).unwrap();
    assert!(refusal().contains("model-00002-of-00002.safetensors"));
    set(&folder.path().join("model.safetensors.index.json"), "weight_map", json!({"shared.weight": "../other"}));
    assert!(refusal().contains("no file beside it"));
}

#[test]
fn a_sentencepiece_file_alone_gives_sentencepieces_tokens() {
    let (expected, folder) = (Recorded::read(), copy_of("t5"));
    for (kind, tokens) in &expected.tokens {
        fs::copy(recorded(&format!("{kind}.model")), folder.path().join("spiece.model")).unwrap();
        let tokenizer = tokenizer(folder.path());
        assert_eq!(tokens[..], expected.texts().map(|text| ids(&tokenizer, text)), "{kind}");
    }
}

#[test]
fn xlm_r_numbers_its_pieces_as_fairseq_does() {
    let (expected, folder) = (Recorded::read(), copy_of("t5"));
    fs::rename(folder.path().join("spiece.model"), folder.path().join("sentencepiece.bpe.model")).unwrap();
    set(&folder.path().join("config.json"), "model_type", json!("xlm-roberta"));
    let tokenizer = tokenizer(folder.path());
    let shifted: Vec<u32> = expected.tokens["unigram"][0].iter().map(|id| id + 1).collect();
    assert_eq!(
        tokenizer.single(ids(&tokenizer, &expected.texts[0]).into_iter()).ids,
        [&[0], &shifted[..], &[2]].concat()
    );
    assert_eq!(tokenizer.mask(), Some(241));
}

#[test]
fn an_adapter_with_trained_biases_gives_pefts_results() {
    let expected = Recorded::read();
    for (name, scores) in &expected.adapters {
        let model = try_load(recorded(name).to_str().unwrap(), &["--offline", "--precision", "f32"]).unwrap();
        assert_close(&probabilities(&model, &expected.texts()), scores, 1e-4);
    }
}

#[test]
fn an_adapter_that_is_more_than_plain_lora_is_refused_with_the_setting() {
    let starts = ["pissa", "pissa_niter_4", "olora", "corda", "loftq"].map(|start| ("init_lora_weights", json!(start)));
    let others = [
        ("layer_replication", json!([[0, 1], [0, 1]])),
        ("trainable_token_indices", json!([5])),
        ("use_dora", json!(true)),
        ("a_later_variant", json!({"on": true})),
    ];
    for (key, value) in starts.into_iter().chain(others) {
        let folder = copy_of("bias-all");
        set(&folder.path().join("adapter_config.json"), key, value);
        let message = refusal(&folder);
        assert!(message.contains(key) && message.contains("merge_and_unload"), "{message}");
    }
}

#[test]
fn an_adapter_with_a_tensor_that_would_go_unused_is_refused() {
    for name in [
        "embeddings.word_embeddings.token_adapter.trainable_tokens_delta",
        "embeddings.word_embeddings.lora_embedding_A",
        "encoder.layer.1.output.dense.lora_A.weight",
        "encoder.layer.0.attention.self.key.lora_A.weight",
    ] {
        let folder = copy_of("bias-all");
        let file = folder.path().join("adapter_model.safetensors");
        let mut tensors: HashMap<_, _> = candle_core::safetensors::load(&file, &Device::Cpu).unwrap();
        tensors
            .insert(format!("base_model.model.bert.{name}"), Tensor::ones((2, 8), DType::F32, &Device::Cpu).unwrap());
        candle_core::safetensors::save(&tensors, file).unwrap();
        assert!(refusal(&folder).contains(name), "{name}");
    }
}
