//! A model's variables, with seeded first values, and the optimizer that moves them.

use std::cell::RefCell;

use candle_core::backprop::GradStore;
use candle_core::{CpuStorage, Device, InplaceOp2, Layout, Result, Shape, Tensor, Var, bail};
use evenkeel_common::adam;
use indexmap::IndexMap;
use itertools::izip;
use rand::rngs::Xoshiro256PlusPlus;
use rand::{RngExt, SeedableRng};

const BETAS: [f32; 2] = [0.9, 0.999];
const ITEM_BIAS: &str = "item_bias";
/// A table's row is moved by few examples and a layer by all, so layers learn at this part of the rate.
const LAYER_SPEED: f32 = 0.1;

pub struct Weights {
    pub variables: IndexMap<String, Var>,
    /// For each variable, the part of the learning rate that applies.
    speeds: Vec<f32>,
    table_spread: f32,
    random: Xoshiro256PlusPlus,
}

impl Weights {
    pub fn new(seed: u64, table_spread: f32) -> Self {
        let random = Xoshiro256PlusPlus::seed_from_u64(seed);
        Self { variables: IndexMap::new(), speeds: Vec::new(), table_spread, random }
    }

    /// A vector for each item, entity or word.
    pub fn table(&mut self, name: &str, rows: usize, width: usize) -> Result<Tensor> {
        self.uniform(name, (rows, width), self.table_spread, 1.0)
    }

    /// A linear layer's, with a row for each output.
    pub fn matrix(&mut self, name: &str, inputs: usize, outputs: usize) -> Result<Tensor> {
        self.uniform(name, (outputs, inputs), (inputs as f32).sqrt().recip(), LAYER_SPEED)
    }

    pub fn filled(&mut self, name: &str, length: usize, value: f32) -> Result<Tensor> {
        self.add(name, vec![value; length], length, LAYER_SPEED)
    }

    pub fn item_bias(&mut self, items: usize) -> Result<Tensor> {
        self.filled(ITEM_BIAS, items, 0.0)
    }

    /// Has the biases alone predict these counts, which the vectors would otherwise spend their first epochs on.
    pub fn set_item_prior(&self, counts: &[f32]) -> Result<()> {
        let logarithms = counts.iter().map(|count| count.ln_1p());
        self.variables[ITEM_BIAS].set(&Tensor::from_iter(logarithms, &Device::Cpu)?)
    }

    pub fn snapshot(&self) -> Result<Vec<Tensor>> {
        self.variables.values().map(|variable| variable.detach().copy()).collect()
    }

    pub fn restore(&self, snapshot: &[Tensor]) -> Result<()> {
        self.variables.values().zip(snapshot).try_for_each(|(variable, values)| variable.set(values))
    }

    fn uniform(&mut self, name: &str, shape: (usize, usize), spread: f32, speed: f32) -> Result<Tensor> {
        let values = (0..shape.0 * shape.1).map(|_| self.random.random_range(-spread..spread)).collect();
        self.add(name, values, shape, speed)
    }

    fn add(&mut self, name: &str, values: Vec<f32>, shape: impl Into<Shape>, speed: f32) -> Result<Tensor> {
        let variable = Var::from_vec(values, shape.into(), &Device::Cpu)?;
        self.variables.insert(name.to_owned(), variable.clone());
        self.speeds.push(speed);
        Ok(variable.into_inner())
    }
}

/// AdamW in place. Candle's makes a dozen copies of each table at every step.
pub struct Optimizer {
    learning_rate: f32,
    weight_decay: f32,
    steps: usize,
    moments: Vec<Moments>,
}

/// The running means of each weight's gradient, and of its square.
type Moments = RefCell<[Vec<f32>; 2]>;

impl Optimizer {
    pub fn new(weights: &Weights, learning_rate: f32, weight_decay: f32) -> Self {
        let zeros = |variable: &Var| RefCell::new([(); 2].map(|()| vec![0.0; variable.elem_count()]));
        Self { learning_rate, weight_decay, steps: 0, moments: weights.variables.values().map(zeros).collect() }
    }

    pub fn update(&mut self, weights: &Weights, gradients: &GradStore) -> Result<()> {
        self.steps += 1;
        for ((name, variable), speed, moments) in izip!(&weights.variables, &weights.speeds, &self.moments) {
            let Some(gradient) = gradients.get(variable) else { continue };
            let decay = if name == ITEM_BIAS { 0.0 } else { self.weight_decay };
            let step = adam::Step::new(self.steps, speed * self.learning_rate, BETAS, decay);
            variable.inplace_op2(&gradient.contiguous()?, &Update { step, moments })?;
        }
        Ok(())
    }
}

struct Update<'a> {
    step: adam::Step,
    moments: &'a Moments,
}

impl InplaceOp2 for Update<'_> {
    fn name(&self) -> &'static str {
        "adam"
    }

    fn cpu_fwd(&self, weights: &mut CpuStorage, _: &Layout, gradients: &CpuStorage, layout: &Layout) -> Result<()> {
        let CpuStorage::F32(weights) = weights else { bail!("weights are f32") };
        let (step, [means, squares]) = (self.step, &mut *self.moments.borrow_mut());
        for (weight, mean, square, &gradient) in izip!(weights, means, squares, floats(gradients, layout)?) {
            step.apply([weight, mean, square], gradient);
        }
        Ok(())
    }
}

/// The values of a contiguous tensor, as an operation is given them.
pub fn floats<'a>(storage: &'a CpuStorage, layout: &Layout) -> Result<&'a [f32]> {
    let Some((start, end)) = layout.contiguous_offsets() else { bail!("the tensor is not contiguous") };
    Ok(&storage.as_slice::<f32>()?[start..end])
}
