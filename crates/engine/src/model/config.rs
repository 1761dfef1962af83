//! What `config.json` and the files beside it say of an encoder.

use std::collections::BTreeMap;

use evenkeel_common::{Error, Result};
use serde::Deserialize;

use super::deberta::DebertaConfig;
use super::{Checkpoint, Readout, Weights};
use crate::kernels::Activation;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Architecture {
    Bert,
    /// XLM-R too, which differs only in its tokenizer.
    Roberta,
    DistilBert,
    Deberta,
    /// v3 too, which differs only in how it was trained.
    DebertaV2,
}

/// Where a layer's parts lie in a checkpoint, after the layer's own prefix.
pub struct LayerNames {
    pub qkv: &'static [&'static str],
    pub attention_output: &'static str,
    pub attention_norm: &'static str,
    pub ffn_up: &'static str,
    pub ffn_down: &'static str,
    pub output_norm: &'static str,
}

impl Architecture {
    pub const ALL: [Self; 5] = [Self::Bert, Self::Roberta, Self::DistilBert, Self::Deberta, Self::DebertaV2];

    /// What transformers puts before the encoder's tensors in a model with a head.
    pub fn prefix(self) -> &'static str {
        match self {
            Self::Bert => "bert.",
            Self::Roberta => "roberta.",
            Self::DistilBert => "distilbert.",
            Self::Deberta | Self::DebertaV2 => "deberta.",
        }
    }

    pub fn layer(self, layer: usize) -> (String, LayerNames) {
        let bert = LayerNames {
            qkv: &["attention.self.query", "attention.self.key", "attention.self.value"],
            attention_output: "attention.output.dense",
            attention_norm: "attention.output.LayerNorm",
            ffn_up: "intermediate.dense",
            ffn_down: "output.dense",
            output_norm: "output.LayerNorm",
        };
        let distilbert = LayerNames {
            qkv: &["attention.q_lin", "attention.k_lin", "attention.v_lin"],
            attention_output: "attention.out_lin",
            attention_norm: "sa_layer_norm",
            ffn_up: "ffn.lin1",
            ffn_down: "ffn.lin2",
            output_norm: "output_layer_norm",
        };
        match self {
            Self::Bert | Self::Roberta => (format!("encoder.layer.{layer}"), bert),
            Self::Deberta => {
                (format!("encoder.layer.{layer}"), LayerNames { qkv: &["attention.self.in_proj"], ..bert })
            }
            Self::DebertaV2 => {
                let qkv = &["attention.self.query_proj", "attention.self.key_proj", "attention.self.value_proj"];
                (format!("encoder.layer.{layer}"), LayerNames { qkv, ..bert })
            }
            Self::DistilBert => (format!("transformer.layer.{layer}"), distilbert),
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Pooling {
    Mean,
    FirstToken,
    /// A sentence-transformers model with steps that are not implemented, which must not give other embeddings silently.
    Unsupported,
}

#[derive(Clone, Debug)]
pub struct Config {
    pub architecture: Architecture,
    pub layers: usize,
    pub heads: usize,
    pub activation: Activation,
    pub epsilon: f32,
    /// False for DeBERTa, which sees only distances.
    pub absolute_positions: bool,
    pub deberta: Option<DebertaConfig>,
    /// RoBERTa numbers its positions from after the padding id.
    pub first_position: usize,
    /// The most tokens in a sequence, special ones included.
    pub max_tokens: usize,
    pub pooling: Pooling,
    /// Whether `classifier` scores each token, not the sequence.
    pub classifies_tokens: bool,
    pub labels: Vec<String>,
    pub tags: Vec<String>,
    pub multi_label: bool,
    /// Whether the heads are known to take only pairs of texts.
    pub reads_pairs: bool,
}

#[derive(Deserialize)]
struct ConfigFile {
    model_type: Option<String>,
    #[serde(default)]
    architectures: Option<Vec<String>>,
    #[serde(alias = "n_layers")]
    num_hidden_layers: Option<usize>,
    #[serde(alias = "n_heads")]
    num_attention_heads: Option<usize>,
    #[serde(alias = "activation")]
    hidden_act: Option<String>,
    layer_norm_eps: Option<f32>,
    max_position_embeddings: Option<usize>,
    pad_token_id: Option<usize>,
    position_embedding_type: Option<String>,
    position_biased_input: Option<bool>,
    #[serde(default)]
    id2label: BTreeMap<usize, String>,
    problem_type: Option<String>,
}

#[derive(Deserialize)]
struct SentenceConfig {
    max_seq_length: Option<usize>,
}

impl Config {
    pub fn read(checkpoint: &Checkpoint, weights: &Weights) -> Result<Self> {
        let folder = &checkpoint.base;
        let file: ConfigFile =
            serde_json::from_slice(&folder.require("config.json")?).map_err(folder.unreadable("config.json"))?;
        let unsupported =
            |what: String| Error::Invalid(format!("{what}; use a BERT, RoBERTa, XLM-R, DistilBERT or DeBERTa encoder"));
        let class = file.architectures.iter().flatten().next().map_or("", String::as_str);
        // Older configs name only the class, or nothing at all.
        let by_class =
            [("Roberta", "roberta"), ("DistilBert", "distilbert")].into_iter().find(|(part, _)| class.contains(part));
        let architecture = match file.model_type.as_deref().or(by_class.map(|(_, kind)| kind)).unwrap_or("bert") {
            "bert" => Architecture::Bert,
            "roberta" | "xlm-roberta" => Architecture::Roberta,
            "distilbert" => Architecture::DistilBert,
            "deberta" => Architecture::Deberta,
            "deberta-v2" => Architecture::DebertaV2,
            other => return Err(unsupported(format!("its model_type is {other}"))),
        };
        if let Some(kind) = file.position_embedding_type.filter(|kind| kind != "absolute") {
            return Err(unsupported(format!("its position embeddings are {kind}")));
        }
        let deberta: Option<DebertaConfig> = match architecture {
            Architecture::Deberta | Architecture::DebertaV2 => folder.json("config.json")?,
            _ => None,
        };
        if let Some(fault) = deberta.as_ref().and_then(|deberta| deberta.fault(weights)) {
            return Err(unsupported(fault.into()));
        }
        let name = file.hidden_act.as_deref().unwrap_or("gelu");
        let activation = activation(name).ok_or_else(|| unsupported(format!("its activation is {name}")))?;
        let (Some(layers @ 1..), Some(heads @ 1..)) = (file.num_hidden_layers, file.num_attention_heads) else {
            return Err(unsupported("its config.json gives no number of layers or heads".into()));
        };

        let first_position = if architecture == Architecture::Roberta { file.pad_token_id.unwrap_or(1) + 1 } else { 0 };
        let mut max_tokens = file.max_position_embeddings.unwrap_or(512).saturating_sub(first_position);
        let adapter = checkpoint.adapter.as_ref();
        if let (None, Some(SentenceConfig { max_seq_length: Some(trained_on) })) =
            (adapter, folder.json("sentence_bert_config.json")?)
        {
            max_tokens = max_tokens.min(trained_on);
        }

        let classifies_tokens = match adapter.and_then(|adapter| adapter.config.task_type.as_deref()) {
            Some(task @ ("TOKEN_CLS" | "SEQ_CLS")) => task == "TOKEN_CLS",
            _ => class.ends_with("ForTokenClassification"),
        };
        let outputs =
            ["classifier.weight", "classifier.out_proj.weight"].iter().find_map(|name| weights.rows(name)).unwrap_or(0);
        let named = |output| file.id2label.get(&output).filter(|_| file.id2label.len() == outputs).cloned();
        let outputs = (0..outputs).map(|output| named(output).unwrap_or_else(|| format!("LABEL_{output}"))).collect();
        let own_names = adapter.and_then(|adapter| adapter.names.clone());
        let multi_label = own_names.is_some() || file.problem_type.as_deref() == Some("multi_label_classification");
        let reads_pairs = own_names.as_ref().is_some_and(|names| names.pairs);
        let (labels, tags) = match own_names {
            Some(names) => (names.labels, names.tags),
            None if classifies_tokens => (Vec::new(), outputs),
            None => (outputs, Vec::new()),
        };
        let epsilon = file.layer_norm_eps.unwrap_or(if deberta.is_some() { 1e-7 } else { 1e-12 });
        let pooling = pooling(checkpoint)?;
        Ok(Self {
            architecture,
            layers,
            heads,
            activation,
            epsilon,
            absolute_positions: file.position_biased_input.unwrap_or(true),
            deberta,
            first_position,
            max_tokens,
            pooling,
            classifies_tokens,
            labels,
            tags,
            multi_label,
            reads_pairs,
        })
    }

    /// What the model is for, as far as its heads tell.
    pub fn usual_readout(&self) -> Readout {
        match (self.labels.len(), self.tags.len()) {
            (1.., _) => Readout::Labels,
            (0, 1..) => Readout::Tags,
            (0, 0) => Readout::States(self.layers),
        }
    }

    /// Sigmoid for independent labels or a single one, and softmax otherwise.
    pub fn probabilities(&self, logits: &[f32]) -> Vec<f32> {
        if self.multi_label || logits.len() == 1 {
            return logits.iter().map(|logit| 1.0 / (1.0 + (-logit).exp())).collect();
        }
        softmax(logits)
    }
}

/// By its name in transformers.
pub(super) fn activation(name: &str) -> Option<Activation> {
    match name {
        "gelu" => Some(Activation::Gelu),
        "gelu_new" | "gelu_pytorch_tanh" => Some(Activation::GeluTanh),
        "relu" => Some(Activation::Relu),
        "tanh" => Some(Activation::Tanh),
        _ => None,
    }
}

pub fn softmax(logits: &[f32]) -> Vec<f32> {
    let highest = logits.iter().copied().fold(f32::MIN, f32::max);
    let total: f32 = logits.iter().map(|logit| (logit - highest).exp()).sum();
    logits.iter().map(|logit| (logit - highest).exp() / total).collect()
}

fn pooling(checkpoint: &Checkpoint) -> Result<Pooling> {
    let modules: Vec<serde_json::Value> = checkpoint.base.json("modules.json")?.unwrap_or_default();
    if modules.iter().any(|module| module["type"].as_str().is_some_and(|kind| kind.ends_with("Dense"))) {
        return Ok(Pooling::Unsupported);
    }
    let Some(modes) = checkpoint.base.json::<BTreeMap<String, serde_json::Value>>("1_Pooling/config.json")? else {
        return Ok(Pooling::Mean);
    };
    let flags =
        modes.iter().filter(|(_, value)| **value == true).filter_map(|(key, _)| key.strip_prefix("pooling_mode_"));
    Ok(match flags.chain(modes.get("pooling_mode").and_then(|mode| mode.as_str())).collect::<Vec<_>>()[..] {
        ["mean_tokens" | "mean"] => Pooling::Mean,
        ["cls_token" | "cls"] => Pooling::FirstToken,
        _ => Pooling::Unsupported,
    })
}
