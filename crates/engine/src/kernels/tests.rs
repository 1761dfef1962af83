//! Each tuned operation against its plain twin, on seeded random shapes.

use std::ops::Range;
use std::sync::Arc;

use candle_core::{DType, Device, Tensor, Var};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use rand::rngs::StdRng;
use rand::{RngExt, SeedableRng};

use super::plain::PlainLinear;
use super::tuned::{FloatLinear, InputProfile, Int8Linear, LowRankLinear, Quantized};
use super::*;

const PLAIN: Backend = Backend::Plain(Device::Cpu, DType::F32);
const FLOAT_ERROR: f32 = 1e-4;
/// Of the largest output. 7-bit weights, which AVX2 takes, are within it too.
const INT8_ERROR: f32 = 0.03;
const INT16_ERROR: f32 = 0.003;
const ACTIVATIONS: [Activation; 5] =
    [Activation::None, Activation::Gelu, Activation::GeluTanh, Activation::Relu, Activation::Tanh];

struct Random(StdRng);

impl Random {
    fn new(seed: u64) -> Self {
        Self(StdRng::seed_from_u64(seed))
    }

    fn tensor(&mut self, shape: &[usize]) -> Tensor {
        let values: Vec<f32> = (0..shape.iter().product()).map(|_| self.0.random_range(-1.0..1.0)).collect();
        Tensor::from_vec(values, shape, &Device::Cpu).unwrap()
    }

    fn var(&mut self, shape: &[usize]) -> Var {
        Var::from_tensor(&self.tensor(shape)).unwrap()
    }

    /// Weights whose outputs are of about the size of the inputs.
    fn linear(&mut self, inputs: usize, outputs: usize) -> PlainLinear {
        PlainLinear {
            weight: (self.tensor(&[outputs, inputs]) / (inputs as f64).sqrt()).unwrap(),
            bias: self.tensor(&[outputs]),
        }
    }
}

fn values(tensor: &Tensor) -> Vec<f32> {
    tensor.to_dtype(DType::F32).unwrap().flatten_all().unwrap().to_vec1().unwrap()
}

/// The largest difference, as a share of the largest expected value if that is above 1.
fn error(actual: &Tensor, expected: &Tensor) -> f32 {
    assert_eq!(actual.dims(), expected.dims());
    let (actual, expected) = (values(actual), values(expected));
    assert!(actual.iter().all(|value| value.is_finite()));
    let largest = expected.iter().fold(1.0, |largest, value| value.abs().max(largest));
    actual.iter().zip(&expected).fold(0.0, |worst, (a, b)| (a - b).abs().max(worst)) / largest
}

/// The worst error of the result and of each variable's gradient.
fn error_with_gradients(actual: &Tensor, expected: &Tensor, variables: &[&Var], random: &mut Random) -> f32 {
    let direction = random.tensor(actual.dims());
    let [ours, theirs] =
        [actual, expected].map(|result| (result * &direction).unwrap().sum_all().unwrap().backward().unwrap());
    let gradients = variables.iter().map(|variable| error(ours.get(variable).unwrap(), theirs.get(variable).unwrap()));
    gradients.fold(error(actual, expected), f32::max)
}

fn end_to_end(lengths: &[usize]) -> Vec<Range<usize>> {
    lengths.iter().scan(0, |end, length| Some(std::mem::replace(end, *end + length)..*end)).collect()
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 16, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn linear_forms_agree(rows in 1..20usize, inputs in 1..90usize, outputs in 1..140usize, activation in 0..5usize, seed: u64) {
        let mut random = Random::new(seed);
        let (plain, input, activation) = (random.linear(inputs, outputs), random.tensor(&[rows, inputs]), ACTIVATIONS[activation]);
        let expected = plain.apply(&input, activation).unwrap();
        let quantized = Quantized::new(&plain.weight, &plain.bias, Some(&InputProfile::of(&random.tensor(&[50, inputs])).unwrap())).unwrap();
        let forms: [(Box<dyn Linear>, f32); 3] = [
            (Backend::Tuned.linear(&plain.weight, &plain.bias).unwrap(), FLOAT_ERROR),
            (Box::new(Int8Linear::new(quantized.clone())), INT8_ERROR),
            (Box::new(Int8Linear::portable(quantized)), INT8_ERROR),
        ];
        for (linear, bound) in forms {
            let actual = linear.apply(&input, activation).unwrap();
            prop_assert!(error(&actual, &expected) < bound);
            let alone = linear.apply(&input.narrow(0, rows - 1, 1).unwrap(), activation).unwrap();
            prop_assert_eq!(values(&alone), values(&actual.get(rows - 1).unwrap()));
        }
    }

    #[test]
    fn add_norm_forms_agree(rows in 1..40usize, width in 3..70usize, seed: u64) {
        let mut random = Random::new(seed);
        let (input, residual) = (random.var(&[rows, width]), random.var(&[rows, width]));
        let norm = Norm { weight: random.tensor(&[width]), bias: random.tensor(&[width]), epsilon: 1e-5 };
        let [actual, expected] = [Backend::Tuned, PLAIN].map(|backend| backend.add_norm(&input, &residual, &norm).unwrap());
        prop_assert!(error_with_gradients(&actual, &expected, &[&input, &residual], &mut random) < FLOAT_ERROR);
    }

    #[test]
    fn attention_forms_agree(lengths in prop::collection::vec(1..75usize, 1..4), heads in 1..3usize, width in 1..70usize, seed: u64) {
        let mut random = Random::new(seed);
        let qkv = random.var(&[lengths.iter().sum(), 3 * heads * width]);
        let [actual, expected] = [Backend::Tuned, PLAIN].map(|backend| backend.attention(&end_to_end(&lengths)).unwrap().apply(&qkv, heads, None).unwrap());
        prop_assert!(error_with_gradients(&actual, &expected, &[&qkv], &mut random) < FLOAT_ERROR);
    }

    #[test]
    fn rounded_attention_keeps_its_bound(lengths in prop::collection::vec(50..135usize, 1..3), heads in 1..3usize, runs in 1..3usize, seed: u64) {
        let qkv = (Random::new(seed).tensor(&[lengths.iter().sum(), 3 * heads * 32 * runs]) * 2.0).unwrap();
        let [actual, expected] = [Backend::Rounded, PLAIN].map(|backend| backend.attention(&end_to_end(&lengths)).unwrap().apply(&qkv, heads, None).unwrap());
        prop_assert!(error(&actual, &expected) < INT16_ERROR);
    }

    #[test]
    fn attention_with_distances_agrees(lengths in prop::collection::vec(1..75usize, 1..3), heads in 1..3usize, width in 1..20usize, span in 1..60usize, seed: u64) {
        let mut random = Random::new(seed);
        let qkv = random.var(&[lengths.iter().sum(), 3 * heads * width]);
        let [queries, keys] = [(); 2].map(|()| random.tensor(&[2 * span, heads * width]));
        // Some distances share a bucket, and the longest texts outrun the table.
        let buckets: Arc<[usize]> = (0..=3 * span - 2).map(|distance| distance * 2 / 3).collect();
        let [actual, expected] = [Backend::Tuned, PLAIN].map(|backend| {
            let distances = Distances::new(&queries, &keys, buckets.clone(), &backend).unwrap();
            backend.attention(&end_to_end(&lengths)).unwrap().apply(&qkv, heads, Some(&distances)).unwrap()
        });
        prop_assert!(error_with_gradients(&actual, &expected, &[&qkv], &mut random) < FLOAT_ERROR);
    }

    #[test]
    fn low_rank_gradients_agree(rows in 1..20usize, inputs in 1..70usize, outputs in 1..70usize, rank in 1..18usize, seed: u64) {
        let mut random = Random::new(seed);
        let frozen = random.linear(inputs, outputs);
        let (input, down, up) = (random.var(&[rows, inputs]), random.var(&[inputs, rank]), random.var(&[rank, outputs]));
        let tuned = LowRankLinear {
            frozen: Arc::new(FloatLinear::new(&frozen.weight, &frozen.bias).unwrap()),
            transposed: Arc::new(FloatLinear::new(&frozen.weight.t().unwrap(), &Tensor::zeros(inputs, DType::F32, &Device::Cpu).unwrap()).unwrap()),
            down: down.as_tensor().clone(),
            up: up.as_tensor().clone(),
            scale: 0.25,
        };
        let update = (down.matmul(&up).unwrap().t().unwrap() * 0.25).unwrap();
        let merged = PlainLinear { weight: (&frozen.weight + update).unwrap(), ..frozen };
        let (actual, expected) = (tuned.apply(&input, Activation::Gelu).unwrap(), merged.apply(&input, Activation::Gelu).unwrap());
        prop_assert!(error_with_gradients(&actual, &expected, &[&input, &down, &up], &mut random) < FLOAT_ERROR);
    }
}

#[test]
fn a_profile_keeps_an_outlier_channel_from_taking_all_levels() {
    let mut random = Random::new(7);
    let mut sizes = vec![1f32; 64];
    sizes[3] = 200.0;
    let sizes = Tensor::new(sizes, &Device::Cpu).unwrap();
    let plain = random.linear(64, 64);
    let plain = PlainLinear { weight: plain.weight.broadcast_div(&sizes).unwrap(), ..plain };
    let [samples, input] = [(); 2].map(|()| random.tensor(&[40, 64]).broadcast_mul(&sizes).unwrap());
    let expected = plain.apply(&input, Activation::None).unwrap();
    let [with, without] = [Some(&InputProfile::of(&samples).unwrap()), None].map(|profile| {
        let linear = Int8Linear::new(Quantized::new(&plain.weight, &plain.bias, profile).unwrap());
        error(&linear.apply(&input, Activation::None).unwrap(), &expected)
    });
    assert!(with < INT8_ERROR && without > 3.0 * with, "{with} against {without}");
}

#[test]
fn attention_refuses_texts_that_overlap_or_leave_rows_out() {
    let qkv = Random::new(1).tensor(&[6, 12]);
    let attend = |texts: &[(usize, usize)], heads| {
        tuned::attend(
            &qkv,
            &texts.iter().map(|&(start, end)| start..end).collect::<Vec<_>>(),
            heads,
            None,
            Rounding::Never,
        )
    };
    assert!(attend(&[(0, 4), (4, 6)], 2).is_ok());
    let (backwards, past_the_end) = ([(0, 4), (4, 2), (2, 6)], [(0, 9), (9, 6)]);
    for texts in
        [&backwards[..], &past_the_end, &[(0, 4), (2, 6)], &[(0, 2), (3, 6)], &[(0, 6), (6, 6)], &[(0, 5)], &[]]
    {
        assert!(attend(texts, 2).is_err(), "{texts:?}");
    }
    assert!(attend(&[(0, 6)], 0).is_err() && attend(&[(0, 6)], 3).is_err());
}

#[test]
fn quantized_weights_refuse_sizes_that_do_not_fit() {
    let mut random = Random::new(1);
    let plain = random.linear(8, 8);
    let profile = InputProfile::of(&random.tensor(&[4, 9])).unwrap();
    assert!(Quantized::new(&plain.weight, &random.tensor(&[7]), None).is_err());
    assert!(Quantized::new(&plain.weight, &plain.bias, Some(&profile)).is_err());

    let bytes = bytes::Bytes::copy_from_slice(Quantized::new(&plain.weight, &plain.bias, None).unwrap().bytes());
    assert!(Quantized::from_bytes(8, 8, bytes.clone()).is_some());
    for (inputs, outputs) in [(0, 8), (8, 65), (1, usize::MAX), (usize::MAX, usize::MAX)] {
        assert!(Quantized::from_bytes(inputs, outputs, bytes.clone()).is_none(), "{inputs} by {outputs}");
    }
}
