//! Sequence-to-sequence models of the T5 family, on candle-transformers, decoded greedily.

use std::collections::HashMap;

use candle_core::{D, DType, Tensor};
use candle_nn::VarBuilder;
use candle_transformers::models::t5::{self, T5ForConditionalGeneration};
use evenkeel_common::{Error, Result};

use super::{Checkpoint, LoadOptions, Tokenizer, Weights};

/// T5's training length. Its attention has no hard limit, but its memory grows with the square.
const MAX_PROMPT_TOKENS: usize = 512;

pub struct Generator {
    pub checkpoint: Checkpoint,
    tokenizer: Tokenizer,
    /// On the first device only, and in f32: T5 overflows f16.
    model: T5ForConditionalGeneration,
    config: t5::Config,
}

impl Generator {
    pub fn load(checkpoint: Checkpoint, options: &LoadOptions) -> Result<Self> {
        let not_t5 = |cause: String| Error::Invalid(format!("it is no model of the T5 family ({cause})"));
        let mut config: t5::Config = serde_json::from_slice(&checkpoint.base.require("config.json")?)
            .map_err(|cause| not_t5(cause.to_string()))?;
        if !config.is_encoder_decoder {
            return Err(not_t5("it has no decoder".into()));
        }
        let weights = Weights::open(&checkpoint)?;
        let mut tensors = HashMap::new();
        for name in weights.names().filter(|name| !name.contains(".lora_")) {
            let module = name.strip_suffix(".weight").filter(|module| weights.has(&format!("{module}.lora_A.weight")));
            let mut tensor = module.map_or_else(|| weights.tensor(name), |module| Ok(weights.linear(module)?.0))?;
            if name.ends_with("relative_attention_bias.weight") {
                tensor = with_exact_distances(&tensor, &config, name.starts_with("decoder"))?;
            }
            tensors.insert(name.to_owned(), tensor);
        }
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
