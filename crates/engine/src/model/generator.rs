//! Sequence-to-sequence models of the T5 family, on candle-transformers, decoded greedily.

use std::collections::HashMap;

use candle_core::{D, DType, Tensor};
use candle_nn::VarBuilder;
use candle_transformers::models::t5::{self, T5ForConditionalGeneration};
use evenkeel_common::{Error, Result};
use serde::Deserialize;

use super::device::enter;
use super::{Checkpoint, LoadOptions, Tokenizer, Weights, adapter};

/// T5's training length. Its attention has no hard limit, but its memory grows with the square.
const MAX_PROMPT_TOKENS: usize = 512;
const SHARED: &str = "shared.weight";
const HEAD: &str = "lm_head.weight";
/// The names of the one table of embeddings. A file may have it under any or all of them.
const EMBEDDINGS: [&str; 3] = [SHARED, "encoder.embed_tokens.weight", "decoder.embed_tokens.weight"];

pub struct Generator {
    pub checkpoint: Checkpoint,
    tokenizer: Tokenizer,
    /// On the first device only, and in f32: T5 overflows f16.
    model: T5ForConditionalGeneration,
    config: t5::Config,
}

impl Generator {
    pub fn load(checkpoint: Checkpoint, options: &LoadOptions) -> Result<Self> {
        let mut config = read_config(&checkpoint)?;
        let weights = Weights::open(&checkpoint)?;
        if let Some(name) = EMBEDDINGS.iter().find(|name| weights.is_adapted(name.trim_end_matches(".weight"))) {
            return Err(adapter::unsupported(&format!("changes {name}")));
        }
        let mut tensors = HashMap::new();
        for name in weights.names().filter(|name| !name.contains(".lora_")) {
            let module = name.strip_suffix(".weight").filter(|module| weights.has(&format!("{module}.lora_A.weight")));
            let mut tensor = module.map_or_else(|| weights.tensor(name), |module| Ok(weights.linear(module)?.0))?;
            if name.ends_with("relative_attention_bias.weight") {
                tensor = with_exact_distances(&tensor, &config, name.starts_with("decoder"))?;
            }
            tensors.insert(name.to_owned(), tensor);
        }
        untie(&mut tensors, &mut config)?;
        config.relative_attention_num_buckets = 4 * config.relative_attention_max_distance;
        config.relative_attention_max_distance *= 2;
        config.use_cache = true;
        let model = T5ForConditionalGeneration::load(
            VarBuilder::from_tensors(tensors, DType::F32, &options.devices.0[0]),
            &config,
        )?;
        Ok(Self { tokenizer: Tokenizer::open(&checkpoint)?, checkpoint, model, config })
    }

    /// `None` for a prompt that is too long.
    pub fn start(&self, prompt: &str) -> Result<Option<Generation>> {
        let prompt = self.tokenizer.single(self.tokenizer.tokens(prompt)?.iter().map(|token| token.id)).ids;
        let first = self.config.decoder_start_token_id.unwrap_or(self.config.pad_token_id) as u32;
        Ok((prompt.len() <= MAX_PROMPT_TOKENS).then(|| Generation {
            model: self.model.clone(),
            prompt,
            encoded: None,
            ids: vec![first],
        }))
    }

    /// `None` until the output has ended.
    pub fn finished_text(&self, generation: &Generation) -> Result<Option<String>> {
        let ended = generation.ids[1..].last() == Some(&(self.config.eos_token_id as u32));
        ended.then(|| self.tokenizer.decode(&generation.ids)).transpose()
    }
}

fn read_config(checkpoint: &Checkpoint) -> Result<t5::Config> {
    let not_t5 = |cause: String| Error::Invalid(format!("it is no T5, Flan-T5 or mT5 model ({cause})"));
    let file: serde_json::Value = checkpoint.base.json("config.json")?.unwrap_or_default();
    // Relatives such as UMT5 have the same settings and tensors' names, and compute something else.
    if let Some(kind) = file["model_type"].as_str().filter(|kind| !["t5", "mt5"].contains(kind)) {
        return Err(not_t5(format!("its model_type is {kind}")));
    }
    // Candle takes ReLU for any that has no gate.
    if let Some(kind) = file["feed_forward_proj"].as_str().filter(|&kind| kind != "relu" && !kind.starts_with("gated-"))
    {
        return Err(not_t5(format!("its feed_forward_proj is {kind}")));
    }
    let config = t5::Config::deserialize(file).map_err(|cause| not_t5(cause.to_string()))?;
    if config.is_encoder_decoder { Ok(config) } else { Err(not_t5("it has no decoder".into())) }
}

/// Goes by the tensors, as transformers 5 does: it writes `tie_word_embeddings: true` even for a model with a head of its
/// own. The flag also scales all logits alike, which changes nothing in greedy decoding.
fn untie(tensors: &mut HashMap<String, Tensor>, config: &mut t5::Config) -> Result<()> {
    let mut tables = EMBEDDINGS.iter().filter_map(|name| tensors.remove(*name)).collect::<Vec<_>>().into_iter();
    let tied_head = tensors.get(HEAD).filter(|_| config.tie_word_embeddings).cloned();
    let shared = tables.next().or(tied_head).ok_or_else(|| Error::Invalid(format!("its weights have no {SHARED}")))?;
    for other in tables {
        if other.ne(&shared)?.max_all()?.to_scalar::<u8>()? != 0 {
            return Err(Error::Invalid(
                "its encoder and decoder have different embeddings, which is not supported".into(),
            ));
        }
    }
    config.tie_word_embeddings &= !tensors.contains_key(HEAD);
    tensors.insert(SHARED.to_owned(), shared);
    Ok(())
}

/// One output in the making. It shares the weights, and has its own cache of keys and values.
pub struct Generation {
    model: T5ForConditionalGeneration,
    prompt: Vec<u32>,
    encoded: Option<Tensor>,
    ids: Vec<u32>,
}

impl Generation {
    /// Adds a token.
    pub fn step(&mut self) -> Result<()> {
        let device = self.model.device().clone();
        let encoded = match self.encoded.take() {
            Some(encoded) => encoded,
            None => self.model.encode(&Tensor::new(&self.prompt[..], &device)?.unsqueeze(0)?)?,
        };
        let last = Tensor::new(&self.ids[self.ids.len() - 1..], &device)?.unsqueeze(0)?;
        let next = self.model.decode(&last, &encoded)?.argmax(D::Minus1)?.squeeze(0)?.to_scalar::<u32>()?;
        self.encoded = Some(encoded);
        self.ids.push(next);
        Ok(())
    }
}

impl Drop for Generation {
    fn drop(&mut self) {
        enter(self.model.device());
    }
}

impl Drop for Generator {
    fn drop(&mut self) {
        enter(self.model.device());
    }
}

/// candle-transformers buckets the decoder's distances as if it looked both ways, which is wrong from the ninth token on.
/// With four times `max_distance` buckets it gives every distance its own, so each gets the row that T5 means.
fn with_exact_distances(table: &Tensor, config: &t5::Config, one_way: bool) -> Result<Tensor> {
    let (buckets, farthest) = (config.relative_attention_num_buckets, config.relative_attention_max_distance);
    let a_side = if one_way { buckets } else { buckets / 2 };
    let exact = a_side / 2;
    let bucket = |distance: usize| {
        if distance < exact {
            return distance;
        }
        let along = (distance as f32 / exact as f32).ln() / (farthest as f64 / exact as f64).ln() as f32;
        (exact + (along * (a_side - exact) as f32) as usize).min(a_side - 1)
    };
    let behind = (0..2 * farthest).map(bucket);
    let ahead = (0..2 * farthest).map(|distance| if one_way { 0 } else { a_side + bucket(distance) });
    Ok(table.index_select(&Tensor::from_iter(behind.chain(ahead).map(|row| row as u32), table.device())?, 0)?)
}
