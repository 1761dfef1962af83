//! Turning weights and activations into 8-bit integers.
//!
//! Weights get a scale for each output channel, and activations a scale and a zero point for each token. A few channels
//! of a transformer's activations are far larger than the rest and would take all of a token's 256 levels. So each input
//! channel is first shifted and scaled, and the weights and bias absorb the inverse (as in SmoothQuant, Xiao et al. 2023).

use std::mem::MaybeUninit;

use bytes::Bytes;
use candle_core::{Result, Tensor};
use rayon::prelude::*;
use rten_gemm::GemmExecutor;
use rten_simd::ops::{BitOps, NumOps};
use rten_simd::{Isa, Simd, SimdOp};

use super::matrix::Floats;

/// Output channels that are stored and computed together.
pub const PANEL: usize = 64;
/// Inputs that one dot-product instruction takes for each channel.
pub const QUAD: usize = 4;

/// The largest quantized weight. Without VNNI, x86 sums pairs of products in 16 bits, which 8-bit weights would overflow.
pub fn weight_limit() -> i8 {
    if GemmExecutor::<u8, i8, i32>::new().may_saturate() { 63 } else { 127 }
}

/// What each input channel of a linear operation looked like on sample texts.
pub struct InputProfile {
    mean: Vec<f32>,
    /// The usual distance from the mean, with large distances counting for more.
    reach: Vec<f32>,
}

impl InputProfile {
    pub fn of(input: &Tensor) -> Result<Self> {
        let mean = input.mean_keepdim(0)?;
        let reach = input.broadcast_sub(&mean)?.sqr()?.sqr()?.mean(0)?.sqrt()?.sqrt()?.to_vec1::<f32>()?;
        // A channel that was quiet on the samples may not be on other text, so none is taken for smaller than most.
        let median = median(&reach).max(1e-6);
        Ok(Self { mean: mean.squeeze(0)?.to_vec1()?, reach: reach.iter().map(|reach| reach.max(median)).collect() })
    }
}

fn median(values: &[f32]) -> f32 {
    *values.to_vec().select_nth_unstable_by(values.len() / 2, f32::total_cmp).1
}

/// A linear operation's quantized weights, as one block of bytes that can be written to a file and mapped from it.
#[derive(Clone)]
pub struct Quantized {
    pub inputs: usize,
    pub outputs: usize,
    /// The panels, each ordered by quad of inputs, channel and input; then the f32 vectors of `Factors`.
    bytes: Bytes,
}

pub struct Factors<'a> {
    /// For each output channel, padded to whole panels.
    pub scale: &'a [f32],
    pub weight_sum: &'a [f32],
    pub bias: &'a [f32],
    /// An input is quantized as `input * input_scale + input_shift`.
    pub input_scale: &'a [f32],
    pub input_shift: &'a [f32],
}

impl Quantized {
    pub fn new(weight: &Tensor, bias: &Tensor, profile: Option<&InputProfile>) -> Result<Self> {
        let (outputs, inputs) = weight.dims2()?;
        let (weight, mut bias) = (weight.contiguous()?, bias.to_vec1::<f32>()?);
        let weight: &[f32] = &Floats::of(&weight)?;
        let (mean, stretch) = match profile {
            Some(profile) => (profile.mean.clone(), balance(weight, profile)),
            None => (vec![0.0; inputs], vec![1.0; inputs]),
        };
        let (depth, channels) = (inputs.next_multiple_of(QUAD), outputs.next_multiple_of(PANEL));
        let limit = f32::from(weight_limit());
        bias.resize(channels, 0.0);
        let mut panels = vec![0i8; depth * channels];
        let (mut scale, mut weight_sum) = (vec![0f32; channels], vec![0f32; channels]);
        let per_channel = (scale.par_chunks_mut(PANEL), weight_sum.par_chunks_mut(PANEL), bias.par_chunks_mut(PANEL));
        (panels.par_chunks_mut(depth * PANEL), weight.par_chunks(inputs * PANEL), per_channel)
            .into_par_iter()
            .for_each(|(panel, rows, (scale, weight_sum, bias))| {
                for (channel, row) in rows.chunks(inputs).enumerate() {
                    let stretched = || row.iter().zip(&stretch).map(|(weight, stretch)| weight * stretch);
                    scale[channel] = stretched().fold(1e-20, |largest, weight| weight.abs().max(largest)) / limit;
                    bias[channel] += row.iter().zip(&mean).map(|(weight, mean)| weight * mean).sum::<f32>();
                    for (input, weight) in stretched().enumerate() {
                        let level = (weight / scale[channel] + 0.5f32.copysign(weight)) as i8;
                        panel[Self::place(input, channel)] = level;
                        weight_sum[channel] += f32::from(level);
                    }
                }
            });
        let input_scale: Vec<f32> = stretch.iter().map(|stretch| stretch.recip()).collect();
        let input_shift: Vec<f32> = mean.iter().zip(&stretch).map(|(mean, stretch)| -mean / stretch).collect();
        // Kept as f32 so that the factors are aligned.
        let mut block: Vec<f32> = bytemuck::pod_collect_to_vec(&panels);
        block.extend([scale, weight_sum, bias, input_scale, input_shift].iter().flatten());
        Ok(Self { inputs, outputs, bytes: Bytes::from_owner(AsBytes(block)) })
    }

    /// `None` if these are not the bytes of such an operation.
    pub fn from_bytes(inputs: usize, outputs: usize, bytes: Bytes) -> Option<Self> {
        let stored = Self { inputs, outputs, bytes };
        let factors =
            bytemuck::try_cast_slice::<u8, f32>(stored.bytes.get(stored.depth() * stored.channels()..)?).ok()?;
        (factors.len() == 3 * stored.channels() + 2 * inputs).then_some(stored)
    }

    pub fn bytes(&self) -> &[u8] {
        &self.bytes
    }

    /// Inputs, padded to whole quads.
    pub fn depth(&self) -> usize {
        self.inputs.next_multiple_of(QUAD)
    }

    /// Outputs, padded to whole panels.
    pub fn channels(&self) -> usize {
        self.outputs.next_multiple_of(PANEL)
    }

    /// Where in its panel a weight lies.
    pub fn place(input: usize, channel: usize) -> usize {
        input / QUAD * QUAD * PANEL + channel * QUAD + input % QUAD
    }

    pub fn panel(&self, panel: usize) -> &[i8] {
        bytemuck::cast_slice(&self.bytes[panel * self.depth() * PANEL..][..self.depth() * PANEL])
    }

    pub fn factors(&self) -> Factors<'_> {
        let factors: &[f32] = bytemuck::cast_slice(&self.bytes[self.depth() * self.channels()..]);
        let (scale, factors) = factors.split_at(self.channels());
        let (weight_sum, factors) = factors.split_at(self.channels());
        let (bias, factors) = factors.split_at(self.channels());
        let (input_scale, input_shift) = factors.split_at(self.inputs);
        Factors { scale, weight_sum, bias, input_scale, input_shift }
    }
}

struct AsBytes(Vec<f32>);

impl AsRef<[u8]> for AsBytes {
    fn as_ref(&self) -> &[u8] {
        bytemuck::cast_slice(&self.0)
    }
}

/// For each input channel, the factor to move from the activations to the weights so that they share its size equally.
fn balance(weight: &[f32], profile: &InputProfile) -> Vec<f32> {
    let mut reach = vec![0f32; profile.reach.len()];
    for row in weight.chunks(reach.len()) {
        reach.iter_mut().zip(row).for_each(|(reach, weight)| *reach += weight.powi(4));
    }
    let floor = (median(&reach) / 256.0).max(1e-24);
    profile.reach.iter().zip(&reach).map(|(input, weight)| (input / weight.max(floor).powf(0.25)).sqrt()).collect()
}

/// How to read a token's levels: `(level - zero) * step`.
#[derive(Clone, Copy, Default)]
pub struct Levels {
    pub step: f32,
    pub zero: f32,
}

/// Quantizes rows of activations. `quantized` has `depth` bytes for each, and is written whole.
pub struct QuantizeRows<'a> {
    pub rows: &'a [f32],
    pub weights: &'a Quantized,
    pub quantized: &'a mut [MaybeUninit<u8>],
    pub levels: &'a mut [Levels],
}

impl SimdOp for QuantizeRows<'_> {
    type Output = ();

    #[inline(always)]
    fn eval<I: Isa>(self, isa: I) {
        let (ops, inputs, depth) = (isa.f32(), self.weights.inputs, self.weights.depth());
        let Factors { input_scale, input_shift, .. } = self.weights.factors();
        let (lanes, whole) = (ops.len(), inputs - inputs % (2 * ops.len()));
        let mut smoothed = vec![0.0; depth];
        for ((row, quantized), levels) in
            self.rows.chunks(inputs).zip(self.quantized.chunks_mut(depth)).zip(self.levels)
        {
            let (mut lows, mut highs) = (ops.zero(), ops.zero());
            let factors = input_scale.chunks_exact(2 * lanes).zip(input_shift.chunks_exact(2 * lanes));
            for ((values, out), (scale, shift)) in
                row.chunks_exact(2 * lanes).zip(smoothed.chunks_exact_mut(2 * lanes)).zip(factors)
            {
                let first = ops.mul_add(ops.load(values), ops.load(scale), ops.load(shift));
                let second =
                    ops.mul_add(ops.load(&values[lanes..]), ops.load(&scale[lanes..]), ops.load(&shift[lanes..]));
                (lows, highs) = (ops.min(lows, ops.min(first, second)), ops.max(highs, ops.max(first, second)));
                ops.store(first, out);
                ops.store(second, &mut out[lanes..]);
            }
            for at in whole..inputs {
                smoothed[at] = row[at] * input_scale[at] + input_shift[at];
            }
            let (mut low, mut high) = (0f32, 0f32);
            for &value in lows.to_array().as_ref().iter().chain(&smoothed[whole..]) {
                low = if value < low { value } else { low };
            }
            for &value in highs.to_array().as_ref().iter().chain(&smoothed[whole..]) {
                high = if value > high { value } else { high };
            }
            let step = ((high - low) / 255.0).max(1e-30);
            let zero = (0.5 - low / step) as u8;
            rten_vecmath::Quantize::new(&smoothed, quantized, step.recip(), zero).eval(isa);
            *levels = Levels { step, zero: f32::from(zero) };
        }
    }
}
