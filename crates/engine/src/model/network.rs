//! An encoder with its heads on one device: sequences in, numbers out.

use std::collections::HashMap;
use std::sync::{Arc, RwLock};

use candle_core::{DType, Device, Tensor};
use evenkeel_common::text::Script;
use evenkeel_common::{Check, Error, NO_DEADLINE, Result};
use itertools::{Itertools, izip};

use super::config::Pooling;
use super::device::enter;
use super::exits::Exits;
use super::heads::{MaskedHead, missing};
use super::{Batch, Checkpoint, Config, Encoder, Heads, Projection, Sequence, Weights};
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
    /// `Labels` or `LabelsAndTags`, but a sequence that takes an early exit has only that exit's logits.
    EarlyLabels {
        tags: bool,
    },
    Pooled,
    /// Each token's state after this many layers.
    States(usize),
    /// The logits of the script's words at the sequence's `focus`.
    Masked(Script),
}

pub struct Network {
    encoder: Encoder,
    heads: Heads,
    exits: Exits,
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
            exits: Exits::default(),
            masked: MaskedHead::new(config, weights, backend)?,
            decoders: RwLock::default(),
            layers: config.layers,
            pooling: config.pooling,
        })
    }

    pub fn in_floats(config: &Config, weights: &Weights, backend: &Backend) -> Result<Self> {
        Self::new(config, weights, backend, &mut |projection| projection.in_floats(backend))
    }

    pub(super) fn with_exits(mut self, checkpoint: &Checkpoint, config: &Config) -> Result<Self> {
        self.exits = Exits::read(checkpoint, config, &self.encoder.backend)?;
        Ok(self)
    }

    pub fn has_exits(&self) -> bool {
        !self.exits.heads.is_empty()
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
        let mut batch: Batch = sequences.iter().collect();
        let (mut states, mut layer) = (self.encoder.embed(&batch)?, 0);
        let (mut outputs, mut staying) = (vec![Vec::new(); sequences.len()], (0..sequences.len()).collect_vec());
        for exit in self.exits.heads.iter().filter(|_| matches!(readout, Readout::EarlyLabels { .. })) {
            (states, layer) = (self.encoder.advance(states, &batch, layer..exit.layer, None, check)?, exit.layer);
            let (guesses, mut rows) = (to_host(&exit.logits(&states, &batch)?)?.to_vec2()?, Vec::new());
            for (place, text, logits) in izip!(std::mem::take(&mut staying), &batch.texts, guesses) {
                if self.exits.lets_out(&logits) {
                    outputs[place] = logits;
                } else {
                    staying.push(place);
                    rows.extend(text.start as u32..text.end as u32);
                }
            }
            if staying.is_empty() {
                return Ok(outputs);
            }
            if staying.len() < batch.texts.len() {
                states = states.index_select(&Tensor::new(rows, states.device())?, 0)?;
                batch = staying.iter().map(|&place| &sequences[place]).collect();
            }
        }
        for (place, output) in izip!(staying, self.finish(states, &batch, layer, readout, check)?) {
            outputs[place] = output;
        }
        Ok(outputs)
    }

    /// The states after each of `layers`, which are in order, and the sequence head's logits.
    pub(crate) fn states_and_logits(&self, batch: &Batch, layers: &[usize]) -> Result<(Vec<Tensor>, Tensor)> {
        let (mut states, mut done, mut all) = (self.encoder.embed(batch)?, 0, Vec::new());
        for &layer in layers {
            (states, done) = (self.encoder.advance(states, batch, done..layer, None, NO_DEADLINE)?, layer);
            all.push(states.clone());
        }
        Ok((all, Tensor::new(self.finish(states, batch, done, Readout::Labels, NO_DEADLINE)?, &Device::Cpu)?))
    }

    /// `states` have been through `done` layers.
    fn finish(
        &self,
        states: Tensor,
        batch: &Batch,
        done: usize,
        readout: Readout,
        check: Check,
    ) -> Result<Vec<Vec<f32>>> {
        let after = |layers, rows| self.encoder.advance(states.clone(), batch, done..layers, rows, check);
        let in_focus = || after(self.layers, Some(&batch.focus[..]));
        let every_token = || after(self.layers, None);
        let by_sequence = |rows: Tensor| Ok::<_, Error>(to_host(&rows)?.to_vec2::<f32>()?);
        let by_text = |rows: Tensor| {
            let (width, values) = (rows.dim(1)?, to_host(&rows)?.flatten_all()?.to_vec1::<f32>()?);
            Ok::<Vec<_>, Error>(
                batch.texts.iter().map(|text| values[text.start * width..text.end * width].to_vec()).collect(),
            )
        };
        match (readout, self.pooling) {
            (Readout::Labels | Readout::EarlyLabels { tags: false }, _) => {
                by_sequence(self.heads.sequence_logits(&in_focus()?)?)
            }
            (Readout::Tags, _) => by_text(self.heads.token_logits(&every_token()?)?),
            (Readout::LabelsAndTags | Readout::EarlyLabels { tags: true }, _) => {
                let states = every_token()?;
                let first_tokens = states.index_select(&Tensor::new(&batch.focus[..], states.device())?, 0)?;
                let labels = by_sequence(self.heads.sequence_logits(&first_tokens)?)?;
                Ok(labels
                    .into_iter()
                    .zip(by_text(self.heads.token_logits(&states)?)?)
                    .map(|(labels, tags)| [labels, tags].concat())
                    .collect())
            }
            (Readout::States(layers), _) => by_text(after(layers, None)?),
            (Readout::Pooled, Pooling::FirstToken) => by_sequence(in_focus()?),
            (Readout::Pooled, Pooling::Mean) => {
                by_sequence(batch.sum_by_text(&every_token()?)?.broadcast_div(&batch.lengths(states.device())?)?)
            }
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

impl Drop for Network {
    fn drop(&mut self) {
        enter(self.encoder.backend.device());
    }
}

fn to_host(tensor: &Tensor) -> Result<Tensor> {
    Ok(tensor.to_device(&Device::Cpu)?.to_dtype(DType::F32)?)
}
