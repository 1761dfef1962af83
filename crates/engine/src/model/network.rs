//! An encoder with its heads on one device: sequences in, numbers out.

use std::collections::HashMap;
use std::sync::{Arc, RwLock};

use candle_core::{DType, Device, Tensor};
use evenkeel_common::text::Script;
use evenkeel_common::{Check, Error, NO_DEADLINE, Result};

use super::config::Pooling;
use super::heads::{MaskedHead, missing};
use super::{Batch, Config, Encoder, Heads, Projection, Sequence, Weights};
use crate::kernels::tuned::{InputProfile, Int8Linear, Quantized};
use crate::kernels::{Activation, Backend, Linear};

/// What is read from a pass. Each gives one run of numbers for a sequence.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Readout {
    Labels,
    /// Each token's logits.
    Tags,
    /// The sequence's logits, then each token's.
    LabelsAndTags,
    Pooled,
    /// Each token's state after this many layers.
    States(usize),
    /// The logits of the script's words at the sequence's `focus`.
    Masked(Script),
}

pub struct Network {
    encoder: Encoder,
    heads: Heads,
    masked: Option<MaskedHead>,
    decoders: RwLock<HashMap<Script, Arc<dyn Linear>>>,
    layers: usize,
    pooling: Pooling,
}

impl Network {
    /// The heads stay in floats, whatever `linear` makes of the layers: they cost little, and their errors are the result's.
    pub fn new(
        config: &Config,
        weights: &Weights,
        backend: &Backend,
        linear: &mut dyn FnMut(&Projection) -> Result<Box<dyn Linear>>,
    ) -> Result<Self> {
        let heads = Heads::new(config, &mut |module| {
            let (weight, bias) = weights.linear(module)?;
            Ok(backend.linear(&weight, &bias)?)
        })?;
        Ok(Self {
            encoder: Encoder::new(config, weights, backend, linear)?,
            heads,
            masked: MaskedHead::new(config, weights, backend)?,
            decoders: RwLock::default(),
            layers: config.layers,
            pooling: config.pooling,
        })
    }

    pub fn in_floats(config: &Config, weights: &Weights, backend: &Backend) -> Result<Self> {
        Self::new(config, weights, backend, &mut |projection| projection.in_floats(backend))
    }

    /// Makes `Readout::Masked(script)` score the tokens `ids`: in int8 if there are `samples` to profile it on.
    pub(super) fn add_decoder(&self, script: Script, ids: &[u32], samples: Option<&[Sequence]>) -> Result<()> {
        let head = self.masked.as_ref().ok_or_else(|| missing("masked words"))?;
        let (weight, bias) = head.decoder(ids)?;
        let decoder: Arc<dyn Linear> = match samples {
            None => self.encoder.backend.linear(&weight, &bias)?.into(),
            Some(samples) => {
                let states = self.encoder.forward(&samples.iter().collect(), self.layers, None, NO_DEADLINE)?;
                let profile = InputProfile::of(&head.transform(&states, &self.encoder.backend)?)?;
                Arc::new(Int8Linear::new(Quantized::new(&weight, &bias, Some(&profile))?))
            }
        };
        self.decoders.write().expect("no panic holds this lock").insert(script, decoder);
        Ok(())
    }

    pub fn run(&self, sequences: &[Sequence], readout: Readout, check: Check) -> Result<Vec<Vec<f32>>> {
        let batch: Batch = sequences.iter().collect();
        let focus: Vec<u32> =
            batch.texts.iter().zip(sequences).map(|(text, sequence)| (text.start + sequence.focus) as u32).collect();
        let in_focus = || self.encoder.forward(&batch, self.layers, Some(&focus), check);
        let every_token = || self.encoder.forward(&batch, self.layers, None, check);
        let by_sequence = |rows: Tensor| Ok::<_, Error>(to_host(&rows)?.to_vec2::<f32>()?);
        let by_text = |rows: Tensor| {
            let (width, values) = (rows.dim(1)?, to_host(&rows)?.flatten_all()?.to_vec1::<f32>()?);
            Ok::<Vec<_>, Error>(
                batch.texts.iter().map(|text| values[text.start * width..text.end * width].to_vec()).collect(),
            )
        };
        match (readout, self.pooling) {
            (Readout::Labels, _) => by_sequence(self.heads.sequence_logits(&in_focus()?)?),
            (Readout::Tags, _) => by_text(self.heads.token_logits(&every_token()?)?),
            (Readout::LabelsAndTags, _) => {
                let states = every_token()?;
                let first_tokens = states.index_select(&Tensor::new(&focus[..], states.device())?, 0)?;
                let labels = by_sequence(self.heads.sequence_logits(&first_tokens)?)?;
                Ok(labels
                    .into_iter()
                    .zip(by_text(self.heads.token_logits(&states)?)?)
                    .map(|(labels, tags)| [labels, tags].concat())
                    .collect())
            }
            (Readout::States(layers), _) => by_text(self.encoder.forward(&batch, layers, None, check)?),
            (Readout::Pooled, Pooling::FirstToken) => by_sequence(in_focus()?),
            (Readout::Pooled, Pooling::Mean) => by_sequence(mean_by_text(&every_token()?, &batch)?),
            (Readout::Pooled, Pooling::Unsupported) => Err(Error::Invalid(
                "the model pools by more than the mean or the first token; give this role another with --use".into(),
            )),
            (Readout::Masked(script), _) => {
                let decoder = self.decoders.read().expect("no panic holds this lock").get(&script).cloned();
                let (head, decoder) = self.masked.as_ref().zip(decoder).ok_or_else(|| missing("masked words"))?;
                by_sequence(decoder.apply(&head.transform(&in_focus()?, &self.encoder.backend)?, Activation::None)?)
            }
        }
    }
}

fn to_host(tensor: &Tensor) -> Result<Tensor> {
    Ok(tensor.to_device(&Device::Cpu)?.to_dtype(DType::F32)?)
}

fn mean_by_text(states: &Tensor, batch: &Batch) -> Result<Tensor> {
    let (device, texts) = (states.device(), &batch.texts);
    let owners: Vec<u32> = (0..).zip(texts).flat_map(|(owner, text)| std::iter::repeat_n(owner, text.len())).collect();
    let lengths = Tensor::from_iter(texts.iter().map(|text| text.len() as f32), device)?.unsqueeze(1)?;
    let sums = Tensor::zeros((texts.len(), states.dim(1)?), DType::F32, device)?;
    Ok(sums.index_add(&Tensor::new(owners, device)?, &states.to_dtype(DType::F32)?, 0)?.broadcast_div(&lengths)?)
}
