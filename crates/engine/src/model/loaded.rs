//! An encoder checkpoint made ready to run: in the chosen precision, on each device.

use std::collections::{BTreeMap, HashMap};
use std::path::PathBuf;
use std::sync::{Arc, Mutex};

use evenkeel_common::text::Script;
use evenkeel_common::{Check, Error, Result};

use super::calibration::{Purpose, samples};
use super::packed::{CacheFile, Packed};
use super::{
    Agreement, Checkpoint, Config, Devices, Network, Precision, Readout, Sequence, Tokenizer, Weights, profile_inputs,
};
use crate::kernels::tuned::{Int8Linear, Quantized};
use crate::kernels::{self, Backend};

#[derive(Clone)]
pub struct LoadOptions {
    pub devices: Devices,
    pub precision: Precision,
    /// Where packed weights are kept.
    pub models_folder: PathBuf,
    /// For packing them.
    pub threads: usize,
}

pub struct LoadedEncoder {
    pub checkpoint: Checkpoint,
    pub config: Config,
    pub tokenizer: Tokenizer,
    /// Never `Auto`.
    pub precision: Precision,
    networks: Vec<Network>,
    words: Mutex<HashMap<Script, Arc<[String]>>>,
}

impl LoadedEncoder {
    pub fn load(checkpoint: Checkpoint, options: &LoadOptions) -> Result<Self> {
        let weights = Weights::open(&checkpoint)?;
        let config = Config::read(&checkpoint, &weights)?;
        let tokenizer = Tokenizer::open(&checkpoint)?;
        if tokenizer.pair_budget(config.max_tokens) < 2
            || weights.rows("embeddings.word_embeddings.weight") < Some(tokenizer.size())
        {
            return Err(Error::Invalid(
                "its tokenizer does not fit its weights; they may come from different models".into(),
            ));
        }
        let mut model = Self {
            checkpoint,
            config,
            tokenizer,
            precision: options.precision,
            networks: Vec::new(),
            words: Mutex::default(),
        };
        if options.devices.is_cpu() && matches!(options.precision, Precision::Auto | Precision::Int8) {
            let packed = model.packed(&weights, options)?;
            kernels::release_freed_memory();
            if packed.acceptable || options.precision == Precision::Int8 {
                let network = in_int8(&model.config, &weights, &packed.linears)?;
                model.networks.push(network.with_exits(&model.checkpoint, &model.config)?);
                return Ok(Self { precision: Precision::Int8, ..model });
            }
            tracing::warn!(model = %model.checkpoint.source, "int8 changes this model's results too much, so it runs in f32");
        } else if options.precision == Precision::Auto {
            model.place(&weights, options, Precision::F16)?;
            if model.check(&[])?.is_acceptable() {
                return Ok(model);
            }
            tracing::warn!(model = %model.checkpoint.source, "f16 changes this model's results too much, so it runs in f32");
        }
        let precision = if options.precision == Precision::Auto { Precision::F32 } else { options.precision };
        model.place(&weights, options, precision)?;
        Ok(model)
    }

    fn place(&mut self, weights: &Weights, options: &LoadOptions, precision: Precision) -> Result<()> {
        self.networks.clear();
        for device in &options.devices.0 {
            let tuned = device.is_cpu() && precision == Precision::F32;
            let backend = if tuned { Backend::Tuned } else { Backend::Plain(device.clone(), precision.dtype()) };
            let network = Network::in_floats(&self.config, weights, &backend);
            self.networks.push(network.and_then(|it| it.with_exits(&self.checkpoint, &self.config)).map_err(|cause| match cause {
                Error::Internal(cause) if cause.contains("OUT_OF_MEMORY") => {
                    Error::TooLarge("it does not fit in the GPU's free memory; enable fewer jobs, or use a larger card or --device cpu".into())
                }
                other => other,
            })?);
        }
        self.precision = precision;
        Ok(())
    }

    fn packed(&self, weights: &Weights, options: &LoadOptions) -> Result<Packed> {
        let cache = CacheFile::new(&options.models_folder, &self.checkpoint);
        if let Some(packed) = cache.read() {
            return Ok(packed);
        }
        let profiles = profile_inputs(&self.config, weights, &self.tokenizer)?;
        let mut linears = BTreeMap::new();
        let exact = Network::new(&self.config, weights, &Backend::Tuned, &mut |projection| {
            let (weight, bias) = projection.load()?;
            linears
                .insert(projection.name().to_owned(), Quantized::new(&weight, &bias, profiles.get(projection.name()))?);
            Ok(Backend::Tuned.linear(&weight, &bias)?)
        })?;
        let sequences = samples(&self.tokenizer, &self.config, Purpose::Check)?;
        let agreement = Agreement::of(&in_int8(&self.config, weights, &linears)?, &exact, &self.config, &sequences)?;
        let packed = Packed { linears, acceptable: agreement.is_acceptable() };
        if let Err(cause) = cache.write(&packed) {
            tracing::info!(%cause, "packed weights can't be kept, so each start packs them again");
        }
        Ok(cache.read().unwrap_or(packed))
    }

    /// On the first device.
    pub(crate) fn network(&self) -> &Network {
        &self.networks[0]
    }

    pub fn run(&self, device: usize, sequences: &[Sequence], readout: Readout, check: Check) -> Result<Vec<Vec<f32>>> {
        self.networks[device].run(sequences, readout, check)
    }

    /// The texts' windows, or the built-in samples if there are no texts.
    pub fn sequences(&self, texts: &[String]) -> Result<Vec<Sequence>> {
        if texts.is_empty() {
            return samples(&self.tokenizer, &self.config, Purpose::Check);
        }
        let budget = self.tokenizer.text_budget(self.config.max_tokens);
        let windows = texts.iter().map(|text| self.tokenizer.windows(text, budget)).collect::<Result<Vec<_>>>()?;
        Ok(windows.iter().flatten().map(|window| self.tokenizer.single(window.ids())).collect())
    }

    /// Compares the model as it runs with f32 on the CPU, on `sequences(texts)`.
    pub fn check(&self, texts: &[String]) -> Result<Agreement> {
        let exact = Network::in_floats(&self.config, &Weights::open(&self.checkpoint)?, &Backend::Tuned)?;
        Agreement::of(self.network(), &exact, &self.config, &self.sequences(texts)?)
    }

    /// The words that `Readout::Masked(script)` scores, in its order. The first call for a script prepares that readout.
    pub fn words(&self, script: Script) -> Result<Arc<[String]>> {
        let mut prepared = self.words.lock().expect("no panic holds this lock");
        if let Some(words) = prepared.get(&script) {
            return Ok(words.clone());
        }
        let (ids, words): (Vec<u32>, Vec<String>) = self.tokenizer.whole_words(script).unzip();
        if !ids.is_empty() {
            let samples = (self.precision == Precision::Int8)
                .then(|| samples(&self.tokenizer, &self.config, Purpose::Profile))
                .transpose()?;
            self.networks.iter().try_for_each(|network| network.add_decoder(script, &ids, samples.as_deref()))?;
        }
        Ok(prepared.entry(script).or_insert(words.into()).clone())
    }
}

fn in_int8(config: &Config, weights: &Weights, linears: &BTreeMap<String, Quantized>) -> Result<Network> {
    Network::new(config, weights, &Backend::Rounded, &mut |projection| {
        let quantized = linears
            .get(projection.name())
            .ok_or_else(|| Error::Internal(format!("{} was not packed", projection.name())))?;
        Ok(Box::new(Int8Linear::new(quantized.clone())))
    })
}
