//! The model being trained: the serving encoder with trainable linear operations put in, its loss, and its files.

use std::collections::{BTreeSet, HashMap};
use std::path::Path;
use std::sync::Arc;

use candle_core::{D, Device, Tensor, Var};
use evenkeel_common::{Error, NO_DEADLINE, Result};
use itertools::Itertools;
use rayon::prelude::*;
use serde_json::json;

use super::base::Base;
use super::examples::Encoded;
use super::variables::{Variables, summed_gradients, zeros};
use super::{Options, cross_entropy};
use crate::kernels::Backend;
use crate::kernels::plain::PlainLinear;
use crate::kernels::tuned::{FloatLinear, InputProfile, Int8Linear, LowRankLinear, PackedLinear, Quantized};
use crate::model::adapter::{self, HeadNames, PeftConfig};
use crate::model::{Batch, Encoder, HeadLayout, Heads, Precision, profile_inputs};

/// PEFT's `lora_alpha` over the rank.
const SCALE: f32 = 2.0;
/// A step's examples are cut into an even number of parts of at most about this many tokens, which threads take whole.
/// The cut doesn't depend on the number of threads, so neither do the weights.
const PART_TOKENS: usize = 384;
/// A source's biases must move by whole logits in the steps in which a weight moves by hundredths.
const SOURCE_BIAS_GAIN: f64 = 20.0;

pub struct Outputs {
    pub labels: Vec<String>,
    pub tags: Vec<String>,
    pub tag_weight: f32,
    pub sources: usize,
    /// For each label, the weights of the base's labels that it starts from.
    pub start: Option<Vec<Vec<f32>>>,
}

pub struct Student {
    base: Base,
    encoder: Encoder,
    heads: Heads,
    tag_weight: f32,
    /// A row for each source.
    source_biases: Option<Tensor>,
    variables: Vec<Var>,
    /// The adapted layers, with the two factors of each module, shaped as PEFT saves them. They are views of the variables.
    layers: BTreeSet<usize>,
    factors: Vec<(String, Tensor, Tensor)>,
    /// By module, the weight and the bias.
    head_weights: Vec<(String, Tensor, Tensor)>,
}

impl Student {
    /// The frozen products run in int8 both ways, as in SwitchBack (Wortsman et al. 2023), unless `precision` is f32.
    pub fn new(
        mut base: Base,
        Outputs { labels, tags, tag_weight, sources, start }: Outputs,
        rank: usize,
        options: &Options,
        precision: Precision,
    ) -> Result<Self> {
        if options.frozen_layers > base.config.layers {
            return Err(Error::Invalid(format!(
                "--frozen-layers must be at most the base's {} layers",
                base.config.layers
            )));
        }
        let profiles = (precision != Precision::F32)
            .then(|| profile_inputs(&base.config, &base.weights, &base.tokenizer))
            .transpose()?;
        let frozen = |weight: &Tensor, bias: &Tensor, profile: Option<&InputProfile>| match profiles {
            Some(_) => {
                Ok::<Arc<dyn PackedLinear>, Error>(Arc::new(Int8Linear::new(Quantized::new(weight, bias, profile)?)))
            }
            None => Ok(Arc::new(FloatLinear::new(weight, bias)?) as _),
        };
        let mut variables = Variables::new(options.seed);
        let (mut layers, mut factors, mut width) = (BTreeSet::new(), Vec::new(), 0);
        let encoder = Encoder::new(&base.config, &base.weights, &Backend::Tuned, &mut |projection| {
            let (weight, bias) = projection.load()?;
            let (outputs, inputs) = weight.dims2()?;
            width = outputs;
            let forward =
                frozen(&weight, &bias, profiles.as_ref().and_then(|profiles| profiles.get(projection.name())))?;
            // Where distances go through the projections to queries and keys too, those stay frozen. The distances are
            // then constants, here as in PEFT.
            let shared = base.config.deberta.as_ref().is_some_and(|deberta| deberta.share_att_key);
            let (fixed, adapted) = projection.modules.split_at(if shared { projection.modules.len() - 1 } else { 0 });
            let each = outputs / projection.modules.len();
            // Queries, keys and values are one product, so their adapters share the first factor.
            let (mut down, mut up) = (variables.uniform((inputs, rank), inputs)?, zeros((rank, each * adapted.len()))?);
            let trained = projection.layer >= options.frozen_layers;
            if trained {
                (down, up) = (variables.add(&down)?, variables.add(&up)?);
            }
            if trained || base.weights.is_adapted(&base.config.architecture.layer(projection.layer).0) {
                layers.insert(projection.layer);
                for (module, up) in adapted.iter().zip(up.chunk(adapted.len(), 1)?) {
                    factors.push((module.clone(), down.t()?, up.t()?));
                }
                for module in fixed.iter().filter(|module| base.weights.is_adapted(module)) {
                    factors.push((module.clone(), zeros((rank, inputs))?, zeros((each, rank))?));
                }
            }
            if !trained {
                return Ok(Box::new(forward));
            }
            let transposed = frozen(&weight.t()?, &zeros(inputs)?, None)?;
            Ok(Box::new(LowRankLinear { frozen: forward, transposed, down, up, scale: SCALE }))
        })?;

        // A head of the base is the start if it has as many outputs, and of the same kind, or if labels are only added.
        let same_kind = base.config.classifies_tokens == labels.is_empty();
        let adds_labels = !base.config.labels.is_empty() && labels.starts_with(&base.config.labels);
        // Tags go by name, since a tagger's follow its data. A new one starts as the base's last, which is its rarest.
        let known = |tag| base.config.tags.iter().position(|known| known == tag);
        let tag_rows = (same_kind && labels.is_empty() && tags.iter().any(|tag| known(tag).is_some())).then(|| {
            tags.iter().map(|tag| known(tag).unwrap_or(base.config.tags.len() - 1) as u32).collect::<Vec<_>>()
        });
        let source_biases = (sources > 0).then(|| variables.add(&zeros((sources, labels.len()))?)).transpose()?;
        (base.config.classifies_tokens, base.config.labels, base.config.tags) = (labels.is_empty(), labels, tags);
        let (layout, mut head_weights) = (HeadLayout::of(base.config.architecture), Vec::new());
        let heads = Heads::new(&base.config, &mut |module| {
            let outputs = match module {
                module if module == layout.hidden => width,
                module if module == layout.output && !base.config.classifies_tokens => base.config.labels.len(),
                _ => base.config.tags.len(),
            };
            let kept = base.weights.rows(&format!("{module}.weight")) == Some(outputs)
                && (same_kind || module == layout.hidden);
            let (weight, bias) = if let Some(start) = start.clone().filter(|_| module == layout.output) {
                let (start, (weight, bias)) = (Tensor::new(start, &Device::Cpu)?, base.weights.linear(module)?);
                (start.matmul(&weight)?, start.matmul(&bias.unsqueeze(1)?)?.squeeze(1)?)
            } else if let Some(rows) = tag_rows.clone() {
                let (rows, (weight, bias)) = (Tensor::new(rows, &Device::Cpu)?, base.weights.linear(module)?);
                (weight.index_select(&rows, 0)?, bias.index_select(&rows, 0)?)
            } else if kept {
                base.weights.linear(module)?
            } else if adds_labels && module == layout.output {
                let (weight, bias) = base.weights.linear(module)?;
                let added = outputs - bias.dim(0)?;
                (weight.pad_with_zeros(0, 0, added)?, bias.pad_with_zeros(0, 0, added)?)
            } else {
                (variables.uniform((outputs, width), width)?, zeros(outputs)?)
            };
            // BERT's pooler belongs to the base. Training it too would double the adapter's size for little.
            if kept && module.starts_with("pooler") && !base.weights.is_adapted(module) {
                return Ok(Box::new(PlainLinear { weight, bias }));
            }
            let (weight, bias) = (variables.add(&weight)?, variables.add(&bias)?);
            head_weights.push((module.to_owned(), weight.clone(), bias.clone()));
            Ok(Box::new(PlainLinear { weight, bias }))
        })?;
        Ok(Self {
            base,
            encoder,
            heads,
            tag_weight,
            source_biases,
            variables: variables.all,
            layers,
            factors,
            head_weights,
        })
    }

    pub fn variables(&self) -> &[Var] {
        &self.variables
    }

    pub fn base_revision(&self) -> &str {
        &self.base.checkpoint.revision
    }

    /// The batch's mean loss, and its gradient for each variable.
    pub fn gradients(&self, batch: &[&Encoded]) -> Result<(f32, Vec<Vec<f32>>)> {
        let loss = |part: Vec<&Encoded>| Ok((self.loss(&part)?.0 / batch.len() as f64)?);
        summed_gradients(&self.variables, parts(batch).into_par_iter(), loss)
    }

    /// The mean loss, and each example's label logits.
    pub fn evaluate(&self, examples: &[Encoded]) -> Result<(f32, Vec<Vec<f32>>)> {
        let parts = examples.par_chunks(16).map(|part| {
            let (loss, logits) = self.loss(&part.iter().collect_vec())?;
            Ok((
                loss.to_scalar::<f32>()?,
                logits.map_or(Ok(vec![Vec::new(); part.len()]), |logits| logits.to_vec2::<f32>())?,
            ))
        });
        let (losses, logits): (Vec<f32>, Vec<_>) = parts.collect::<Result<_>>()?;
        Ok((losses.iter().sum::<f32>() / examples.len() as f32, logits.concat()))
    }

    /// The sum over the examples of their losses on labels and their mean losses on tags, and the label logits.
    fn loss(&self, examples: &[&Encoded]) -> Result<(Tensor, Option<Tensor>)> {
        let batch: Batch = examples.iter().map(|example| &example.sequence).collect();
        let mut rows = batch.focus.clone();
        let (mut tags, mut tag_shares) = (Vec::new(), Vec::new());
        for (example, text) in examples.iter().zip(&batch.texts) {
            rows.extend(example.tags.iter().map(|(place, _)| (text.start + place) as u32));
            tags.extend(example.tags.iter().map(|&(_, tag)| tag as u32));
            tag_shares.extend(example.tags.iter().map(|_| self.tag_weight / example.tags.len() as f32));
        }
        let states = self.encoder.forward(&batch, self.base.config.layers, Some(&rows), NO_DEADLINE)?;
        let (mut loss, mut label_logits) = (zeros(())?, None);
        if !self.base.config.labels.is_empty() {
            let mut logits = self.heads.sequence_logits(&states.narrow(0, 0, examples.len())?)?;
            if let Some(biases) = &self.source_biases {
                let sources = biases.dim(0)?;
                let one_hot =
                    examples.iter().flat_map(|example| (0..sources).map(|it| f32::from(example.source == Some(it))));
                let one_hot = Tensor::from_vec(one_hot.collect(), (examples.len(), sources), &Device::Cpu)?;
                logits = (logits + (one_hot.matmul(biases)? * SOURCE_BIAS_GAIN)?)?;
            }
            let cells = |cell: fn(Option<f32>) -> f32| {
                let cells = examples.iter().flat_map(|example| example.targets.iter().copied().map(cell));
                Tensor::from_vec(cells.collect(), logits.shape(), &Device::Cpu)
            };
            let (targets, known) = (cells(|target| target.unwrap_or(0.0))?, cells(|target| target.is_some().into())?);
            loss = (cross_entropy(&logits, &targets)? * known)?.sum_all()?;
            label_logits = Some(logits);
        }
        if !tags.is_empty() {
            let logits = self.heads.token_logits(&states.narrow(0, examples.len(), tags.len())?)?;
            let chosen = candle_nn::ops::log_softmax(&logits, D::Minus1)?
                .gather(&Tensor::new(tags, &Device::Cpu)?.unsqueeze(1)?, 1)?;
            loss = (loss - (chosen.squeeze(1)? * Tensor::new(tag_shares, &Device::Cpu)?)?.sum_all()?)?;
        }
        Ok((loss, label_logits))
    }

    /// If the base was an adapter, its factors are put beside the new ones, so that the result needs only its base.
    pub fn write(&self, folder: &Path) -> Result<()> {
        let (config, earlier) = (&self.base.config, &self.base.weights);
        let in_encoder = |module: &str| format!("{}{}{module}", adapter::PREFIX, config.architecture.prefix());
        let (mut tensors, mut rank) = (HashMap::new(), 1);
        let earlier_rank = self.base.checkpoint.adapter_rank();
        for (module, down, up) in &self.factors {
            let (mut down, mut up) = (down.detach(), up.detach());
            if earlier_rank > 0 {
                let none = (zeros((earlier_rank, down.dim(1)?))?, zeros((up.dim(0)?, earlier_rank))?);
                let (earlier_down, earlier_up) = earlier.low_rank_update(module)?.unwrap_or(none);
                (down, up) =
                    (Tensor::cat(&[earlier_down, down], 0)?, Tensor::cat(&[(earlier_up / f64::from(SCALE))?, up], 1)?);
            }
            rank = down.dim(0)?;
            tensors.extend(
                [("lora_A", down), ("lora_B", up)]
                    .map(|(factor, tensor)| (format!("{}.{factor}.weight", in_encoder(module)), tensor)),
            );
        }
        let mut saved = BTreeSet::new();
        for (module, weight, bias) in &self.head_weights {
            let (outermost, _) = module.split_once('.').unwrap_or((module, ""));
            let name = match outermost {
                crate::model::TOKEN_HEAD => module.clone(),
                "pooler" => in_encoder(module),
                _ => format!("{}{module}", adapter::PREFIX),
            };
            saved.extend(name.starts_with(adapter::PREFIX).then_some(outermost));
            tensors.extend([(format!("{name}.weight"), weight.detach()), (format!("{name}.bias"), bias.detach())]);
        }
        let targets =
            self.factors.iter().filter_map(|(module, ..)| module.splitn(4, '.').nth(3)).unique().collect_vec();
        let other = [
            ("target_modules", json!(targets)),
            ("layers_to_transform", json!(self.layers)),
            ("layers_pattern", json!("layer")),
            ("modules_to_save", json!(saved)),
        ];
        let (base_model_name_or_path, revision) = self.base.checkpoint.base_name_and_commit()?;
        let peft = PeftConfig {
            peft_type: "LORA".into(),
            task_type: Some(if config.classifies_tokens { "TOKEN_CLS" } else { "SEQ_CLS" }.into()),
            base_model_name_or_path,
            revision,
            r: rank,
            lora_alpha: f64::from(SCALE) * rank as f64,
            other: other.into_iter().map(|(key, value)| (key.to_owned(), value)).collect(),
        };
        let names = HeadNames { labels: config.labels.clone(), tags: config.tags.clone(), pairs: config.reads_pairs };
        adapter::write(folder, &peft, &names, tensors)
    }
}

/// The longest examples go first, each to the part that has the fewest tokens.
fn parts<'a>(batch: &[&'a Encoded]) -> Vec<Vec<&'a Encoded>> {
    let length = |example: &Encoded| example.sequence.ids.len();
    let tokens: usize = batch.iter().map(|example| length(example)).sum();
    let mut parts = vec![(0, Vec::new()); (2 * tokens.div_ceil(2 * PART_TOKENS)).min(batch.len())];
    for &example in batch.iter().sorted_by_key(|example| length(example)).rev() {
        let (tokens, part) = parts.iter_mut().min_by_key(|(tokens, _)| *tokens).expect("a batch has an example");
        *tokens += length(example);
        part.push(example);
    }
    parts.into_iter().map(|(_, part)| part).collect()
}
