//! Turning weights and activations into 8-bit integers, with a scale for each output channel and for each token.
//!
//! A few of a transformer's values are far larger than the rest, and would take all 256 levels. Two changes of basis,
//! whose inverses the weights and bias absorb, even them out. Each input channel is shifted and scaled, which handles
//! channels that are always large (SmoothQuant, Xiao et al. 2023). Then channels are mixed in sixteens by a Hadamard
//! matrix, which spreads what is large only now and then (QuaRot, Ashkboos et al. 2024).

use std::mem::MaybeUninit;

use bytes::Bytes;
use candle_core::{Result, Tensor, bail};
use rayon::prelude::*;
use rten_gemm::GemmExecutor;
use rten_simd::isa::GenericIsa;
use rten_simd::ops::{BitOps, FloatOps, NumOps};
use rten_simd::{Isa, Simd, SimdOp};

use super::matrix::{Floats, prefetch};

/// Output channels that are stored and computed together.
pub const PANEL: usize = 64;
/// Inputs that one dot-product instruction takes for each channel.
pub const QUAD: usize = 4;
/// Input channels that are mixed with each other. They lie far apart, so that mixing never crosses a vector's lanes.
const MIXED: usize = 16;
/// The instructions take unsigned activations, so this level stands for zero.
const ZERO_LEVEL: u8 = 128;

/// The largest quantized weight. Without VNNI, x86 sums pairs of products in 16 bits, which 8-bit weights would overflow.
pub fn weight_limit() -> i8 {
    if GemmExecutor::<u8, i8, i32>::new().may_saturate() { 63 } else { 127 }
}

/// What each input channel of a linear operation looked like on sample texts.
pub struct InputProfile {
    mean: Vec<f32>,
    deviation: Vec<f32>,
}

impl InputProfile {
    pub fn of(input: &Tensor) -> Result<Self> {
        let mean = input.mean_keepdim(0)?;
        let deviation = input.broadcast_sub(&mean)?.sqr()?.mean(0)?.sqrt()?.to_vec1::<f32>()?;
        // A channel that was quiet on the samples may not be on other text, so none is taken for smaller than most.
        let median = median(&deviation).max(1e-6);
        Ok(Self {
            mean: mean.squeeze(0)?.to_vec1()?,
            deviation: deviation.iter().map(|each| each.max(median)).collect(),
        })
    }

    /// For each channel, the factor to move from the activations to the weights so that they share its size equally.
    fn balance(&self, weight: &[f32]) -> Vec<f32> {
        let mut squares = vec![0f32; self.mean.len()];
        for row in weight.chunks(squares.len()) {
            squares.iter_mut().zip(row).for_each(|(sum, weight)| *sum += weight * weight);
        }
        let floor = (median(&squares) / 16.0).max(1e-12);
        self.deviation.iter().zip(&squares).map(|(input, squares)| (input / squares.max(floor).sqrt()).sqrt()).collect()
    }
}

/// Whole sixteenths, each at least as long as the shortest vector.
fn depth_for(inputs: usize) -> usize {
    inputs.next_multiple_of(MIXED).max(MIXED * 4)
}

fn median(values: &[f32]) -> f32 {
    *values.to_vec().select_nth_unstable_by(values.len() / 2, f32::total_cmp).1
}

/// A linear operation's quantized weights, as one block of bytes that can be written to a file and mapped from it.
#[derive(Clone)]
pub struct Quantized {
    inputs: usize,
    outputs: usize,
    /// The panels, each ordered by quad of inputs, channel and input; then the vectors of `Factors`.
    bytes: Bytes,
}

pub struct Factors<'a> {
    /// For each output channel, padded to whole panels.
    pub scale: &'a [f32],
    /// The sum that an input of all zeros gives.
    pub zero_sum: &'a [i32],
    pub bias: &'a [f32],
    /// For each input channel, padded to the depth. An input is taken as `input * input_scale + input_shift`.
    input_scale: &'a [f32],
    input_shift: &'a [f32],
}

impl Quantized {
    pub fn new(weight: &Tensor, bias: &Tensor, profile: Option<&InputProfile>) -> Result<Self> {
        let (outputs, inputs) = weight.dims2()?;
        if inputs == 0
            || outputs == 0
            || bias.dims() != [outputs]
            || profile.is_some_and(|profile| profile.mean.len() != inputs)
        {
            bail!("weights of the shape {:?} are empty, or do not fit their bias or profile", weight.dims());
        }
        let (depth, channels) = (depth_for(inputs), outputs.next_multiple_of(PANEL));
        let (weight, mut bias) = (weight.contiguous()?, bias.to_vec1::<f32>()?);
        let weight: &[f32] = &Floats::of(&weight)?;
        let (mut mean, mut smoothing) =
            profile.map(|profile| (profile.mean.clone(), profile.balance(weight))).unwrap_or_default();
        mean.resize(depth, 0.0);
        smoothing.resize(depth, 1.0);
        bias.resize(channels, 0.0);
        // Scattered signs keep values that all lean one way from adding up in one mixed channel.
        for (channel, smoothing) in (0u32..).zip(&mut smoothing) {
            *smoothing *= if xxhash_rust::xxh3::xxh3_64(&channel.to_le_bytes()) & 1 == 0 { 1.0 } else { -1.0 };
        }

        let (limit, no_shift) = (f32::from(weight_limit()), vec![0.0; depth]);
        let mut panels = vec![0i8; depth * channels];
        let (mut scale, mut zero_sum) = (vec![0f32; channels], vec![0i32; channels]);
        let per_channel = (scale.par_chunks_mut(PANEL), zero_sum.par_chunks_mut(PANEL), bias.par_chunks_mut(PANEL));
        let by_panel = (panels.par_chunks_mut(depth * PANEL), weight.par_chunks(inputs * PANEL), per_channel);
        by_panel.into_par_iter().for_each(|(panel, rows, (scale, zero_sum, bias))| {
            let mut mixed = vec![0.0; depth];
            for (channel, row) in rows.chunks(inputs).enumerate() {
                let step = Mix { row, scale: &smoothing, shift: &no_shift, mixed: &mut mixed }.dispatch() / limit;
                // Mixing both sides multiplies their product by `MIXED`.
                scale[channel] = step / MIXED as f32;
                bias[channel] += row.iter().zip(&mean).map(|(weight, mean)| weight * mean).sum::<f32>();
                for (input, weight) in mixed.iter().enumerate() {
                    let level = (weight / step + 0.5f32.copysign(*weight)) as i8;
                    panel[Self::place(input, channel)] = level;
                    zero_sum[channel] += i32::from(level) * i32::from(ZERO_LEVEL);
                }
            }
        });
        let input_scale: Vec<f32> = smoothing.iter().map(|smoothing| smoothing.recip()).collect();
        let input_shift: Vec<f32> = mean.iter().zip(&smoothing).map(|(mean, smoothing)| -mean / smoothing).collect();
        // Kept as words so that the factors are aligned.
        let mut block: Vec<u32> = bytemuck::pod_collect_to_vec(&panels);
        for factors in [&scale, bytemuck::cast_slice(&zero_sum), &bias, &input_scale, &input_shift] {
            block.extend_from_slice(bytemuck::cast_slice::<f32, u32>(factors));
        }
        Ok(Self { inputs, outputs, bytes: Bytes::from_owner(AsBytes(block)) })
    }

    /// `None` if these are not the bytes of such an operation.
    pub fn from_bytes(inputs: usize, outputs: usize, bytes: Bytes) -> Option<Self> {
        // Each weight takes a byte. With this bound, padding the sizes can't overflow.
        inputs.checked_mul(outputs).filter(|weights| (1..=bytes.len()).contains(weights))?;
        let stored = Self { inputs, outputs, bytes };
        let factors = stored.bytes.get(stored.depth().checked_mul(stored.channels())?..)?;
        let factors = bytemuck::try_cast_slice::<u8, f32>(factors).ok()?;
        (factors.len() == 3 * stored.channels() + 2 * stored.depth()).then_some(stored)
    }

    pub fn inputs(&self) -> usize {
        self.inputs
    }

    pub fn outputs(&self) -> usize {
        self.outputs
    }

    pub fn bytes(&self) -> &[u8] {
        &self.bytes
    }

    /// Inputs with their padding.
    pub fn depth(&self) -> usize {
        depth_for(self.inputs)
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
        let (zero_sum, factors) = factors.split_at(self.channels());
        let (bias, factors) = factors.split_at(self.channels());
        let (input_scale, input_shift) = factors.split_at(self.depth());
        Factors { scale, zero_sum: bytemuck::cast_slice(zero_sum), bias, input_scale, input_shift }
    }
}

struct AsBytes(Vec<u32>);

impl AsRef<[u8]> for AsBytes {
    fn as_ref(&self) -> &[u8] {
        bytemuck::cast_slice(&self.0)
    }
}

/// Scales, shifts and mixes a row, taken as padded with zeros to the length of `mixed`. Gives the largest magnitude.
struct Mix<'a> {
    row: &'a [f32],
    scale: &'a [f32],
    shift: &'a [f32],
    mixed: &'a mut [f32],
}

impl SimdOp for Mix<'_> {
    type Output = f32;

    #[inline(always)]
    fn eval<I: Isa>(self, isa: I) -> f32 {
        let (padded, depth) = (self.row.len() < self.mixed.len(), self.mixed.len());
        let padded = padded.then(|| [self.row, &vec![0.0; depth - self.row.len()]].concat());
        let whole = Mix { row: padded.as_deref().unwrap_or(self.row), ..self };
        if depth / MIXED >= isa.f32().len() { whole.mix(isa) } else { whole.mix(GenericIsa::new()) }
    }
}

impl Mix<'_> {
    #[inline(always)]
    fn mix<I: Isa>(self, isa: I) -> f32 {
        let (ops, depth, apart) = (isa.f32(), self.mixed.len(), self.mixed.len() / MIXED);
        assert!(apart >= ops.len() && [self.row.len(), self.scale.len(), self.shift.len()] == [depth; 3]);
        let mut largest = ops.zero();
        for vector in 0..apart.div_ceil(ops.len()) {
            // The last vector may overlap the one before, and then writes the same values again.
            let first = (vector * ops.len()).min(apart - ops.len());
            let mut values = [ops.zero(); MIXED];
            for (member, value) in values.iter_mut().enumerate() {
                let at = member * apart + first;
                prefetch(self.row.as_ptr().wrapping_add(depth + first * MIXED + member * ops.len()), 1);
                // SAFETY: each vector lies within its sixteenth of the slices, whose lengths are checked.
                *value = unsafe {
                    let (input, scale) =
                        (ops.load_ptr(self.row.as_ptr().add(at)), ops.load_ptr(self.scale.as_ptr().add(at)));
                    ops.mul_add(input, scale, ops.load_ptr(self.shift.as_ptr().add(at)))
                };
            }
            for _ in 0..MIXED.ilog2() {
                let before = values;
                for pair in 0..MIXED / 2 {
                    values[pair] = ops.add(before[2 * pair], before[2 * pair + 1]);
                    values[pair + MIXED / 2] = ops.sub(before[2 * pair], before[2 * pair + 1]);
                }
            }
            for (member, value) in values.iter().enumerate() {
                largest = ops.max(largest, ops.abs(*value));
                // SAFETY: as above.
                unsafe { ops.store_ptr(*value, self.mixed.as_mut_ptr().add(member * apart + first)) };
            }
        }
        // Bits order as magnitudes do, and the largest of integers compiles to a few instructions.
        let mut bits = 0;
        for lane in largest.to_array().as_ref() {
            bits = lane.to_bits().max(bits);
        }
        f32::from_bits(bits).max(1e-20)
    }
}

/// Quantizes rows of activations. `quantized` has `depth` bytes for each, and is written whole.
pub struct QuantizeRows<'a> {
    pub rows: &'a [f32],
    pub weights: &'a Quantized,
    pub quantized: &'a mut [MaybeUninit<u8>],
    /// What one level stands for in each row.
    pub steps: &'a mut [f32],
}

impl SimdOp for QuantizeRows<'_> {
    type Output = ();

    #[inline(always)]
    fn eval<I: Isa>(self, isa: I) {
        let Factors { input_scale: scale, input_shift: shift, .. } = self.weights.factors();
        let mut mixed = vec![0.0; self.weights.depth()];
        let count = self.steps.len();
        assert!(self.rows.len() == count * self.weights.inputs && self.quantized.len() == count * mixed.len());
        let rows = self.rows.chunks(self.weights.inputs).zip(self.quantized.chunks_mut(mixed.len()));
        for ((row, quantized), step) in rows.zip(self.steps) {
            *step = Mix { row, scale, shift, mixed: &mut mixed }.eval(isa) / f32::from(i8::MAX);
            // Adding 1.5 * 2^23 rounds to a whole number and leaves it in the lowest bits, on any vector unit.
            let (per_step, offset) = (step.recip(), 12_582_912.0 + f32::from(ZERO_LEVEL));
            let quantized = &mut quantized[..mixed.len()];
            for at in 0..mixed.len() {
                quantized[at].write((mixed[at] * per_step + offset).to_bits() as u8);
            }
        }
    }
}
