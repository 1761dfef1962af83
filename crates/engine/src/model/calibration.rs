//! Measuring a model on sample texts: its activations, to quantize it well, and its errors, to trust the result.
//!
//! The samples are model-written chat and prose. The first half is for profiles and the second for checks.

use std::collections::HashMap;
use std::sync::{Arc, Mutex};

use candle_core::Tensor;
use evenkeel_common::{NO_DEADLINE, Result};

use super::{Config, Encoder, Network, Readout, Sequence, Tokenizer, Weights, softmax};
use crate::kernels::tuned::InputProfile;
use crate::kernels::{Activation, Backend, Linear};

const SAMPLES: &str = include_str!("samples.txt");

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Purpose {
    Profile,
    Check,
}

/// Each text alone, and a few in pairs, except to check a model that has no head to read a pair with.
pub(super) fn samples(tokenizer: &Tokenizer, config: &Config, purpose: Purpose) -> Result<Vec<Sequence>> {
    let budget = tokenizer.pair_budget(config.max_tokens) / 2;
    let lines: Vec<&str> = SAMPLES.lines().collect();
    let mut texts = Vec::new();
    for line in lines.chunks(lines.len() / 2).nth(purpose as usize).unwrap_or_default() {
        texts.push(tokenizer.tokens(line)?.iter().take(budget).map(|token| token.id).collect::<Vec<_>>());
    }
    if purpose == Purpose::Check && config.reads_pairs {
        // Its scores for a lone text mean nothing. So each text is beside itself, its first half or the next one.
        let partner = |at: usize| {
            [&texts[at][..], &texts[at][..texts[at].len().div_ceil(2)], &texts[(at + 1) % texts.len()]][at % 3]
        };
        return Ok((0..texts.len()).map(|at| tokenizer.pair(&texts[at], partner(at))).collect());
    }
    let pairs = [(0, 0), (1, 8), (4, 7), (10, 10)].map(|(first, second)| tokenizer.pair(&texts[first], &texts[second]));
    Ok(texts
        .iter()
        .map(|ids| tokenizer.single(ids.iter().copied()))
        .chain(pairs.into_iter().filter(|_| purpose == Purpose::Profile || !config.labels.is_empty()))
        .collect())
}

/// The profile of each projection's input, by the projection's name.
pub fn profile_inputs(
    config: &Config,
    weights: &Weights,
    tokenizer: &Tokenizer,
) -> Result<HashMap<String, InputProfile>> {
    let profiles = Arc::new(Mutex::new(HashMap::new()));
    let encoder = Encoder::new(config, weights, &Backend::Tuned, &mut |projection| {
        let (name, linear) = (projection.name().to_owned(), projection.in_floats(&Backend::Tuned)?);
        Ok(Box::new(Observed { name, linear, profiles: profiles.clone() }))
    })?;
    encoder.forward(
        &samples(tokenizer, config, Purpose::Profile)?.iter().collect(),
        config.layers,
        None,
        NO_DEADLINE,
    )?;
    Ok(std::mem::take(&mut profiles.lock().expect("no panic holds this lock")))
}

struct Observed {
    name: String,
    linear: Box<dyn Linear>,
    profiles: Arc<Mutex<HashMap<String, InputProfile>>>,
}

impl Linear for Observed {
    fn apply(&self, input: &Tensor, activation: Activation) -> candle_core::Result<Tensor> {
        let profile = InputProfile::of(input)?;
        self.profiles.lock().expect("no panic holds this lock").insert(self.name.clone(), profile);
        self.linear.apply(input, activation)
    }
}

/// How far a network's results are from a reference's.
#[derive(Clone, Copy, Debug, serde::Serialize)]
pub struct Agreement {
    /// `probability` for a model with a head, and `1 - cosine` of each token's state for any other.
    pub measure: &'static str,
    /// With several labels, that of the label where it is highest.
    pub mean_error: f32,
    pub worst_error: f32,
}

impl Agreement {
    pub(super) fn of(network: &Network, reference: &Network, config: &Config, sequences: &[Sequence]) -> Result<Self> {
        let readout = config.usual_readout();
        let measure = if matches!(readout, Readout::States(_)) { "1 - cosine" } else { "probability" };
        let gaps = |a: Vec<f32>, b: Vec<f32>| a.iter().zip(b).map(|(a, b)| (a - b).abs()).collect::<Vec<_>>();
        let dot = |a: &[f32], b: &[f32]| a.iter().zip(b).map(|(a, b)| a * b).sum::<f32>();
        let mut errors: Vec<Vec<f32>> = Vec::new();
        for sequences in sequences.chunks(64) {
            for ((ours, exact), sequence) in network
                .run(sequences, readout, NO_DEADLINE)?
                .iter()
                .zip(reference.run(sequences, readout, NO_DEADLINE)?)
                .zip(sequences)
            {
                let width = if readout == Readout::Labels { exact.len() } else { exact.len() / sequence.ids.len() };
                errors.extend(ours.chunks(width).zip(exact.chunks(width)).map(|(ours, exact)| match readout {
                    Readout::Labels => gaps(config.probabilities(ours), config.probabilities(exact)),
                    Readout::Tags => vec![highest(gaps(softmax(ours), softmax(exact)))],
                    _ => vec![(1.0 - dot(ours, exact) / (dot(ours, ours) * dot(exact, exact)).sqrt()).abs()],
                }));
            }
        }
        let mean = |label: usize| errors.iter().map(|row| row[label]).sum::<f32>() / errors.len() as f32;
        let mean_error = highest((0..errors.first().map_or(0, Vec::len)).map(mean));
        Ok(Self { measure, mean_error, worst_error: highest(errors.concat()) })
    }

    /// Rounding stays well within these bounds, and a model that quantizing breaks falls far outside. NaN fails.
    pub fn is_acceptable(&self) -> bool {
        self.mean_error <= 0.02 && self.worst_error <= 0.2
    }
}

/// NaN if any is.
fn highest(errors: impl IntoIterator<Item = f32>) -> f32 {
    errors.into_iter().map(f32::abs).max_by(f32::total_cmp).unwrap_or(0.0)
}
