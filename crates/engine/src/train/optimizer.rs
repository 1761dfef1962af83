//! Adam with clipped gradients. Candle's optimizer keeps its state private, and a checkpoint needs it.

use std::collections::HashMap;
use std::path::Path;

use candle_core::{Device, Tensor, Var};
use evenkeel_common::{Error, Result, adam};
use rayon::prelude::*;

use crate::model::adapter::write_tensors;

const BETAS: [f32; 2] = [0.9, 0.99];
const LONGEST_GRADIENT: f32 = 1.0;

/// The share of the learning rate for this step. It rises at first, and then falls to zero.
pub fn schedule(step: usize, steps: usize) -> f64 {
    const WARM_UP: f64 = 0.06;
    let done = (step as f64 + 0.5) / steps as f64;
    (done / WARM_UP).min((1.0 - done) / (1.0 - WARM_UP))
}

pub struct Adam {
    pub step: usize,
    /// A digest of the examples and settings, which a checkpoint must share.
    run: u64,
    states: Vec<State>,
}

struct State {
    variable: Var,
    /// For each value: the value, and the running means of its gradient and of the gradient's square.
    values: Vec<[f32; 3]>,
}

impl Adam {
    pub fn new(variables: &[Var], run: u64) -> Result<Self> {
        let state = |variable: &Var| {
            let values = variable.flatten_all()?.to_vec1::<f32>()?.into_iter().map(|value| [value, 0.0, 0.0]).collect();
            Ok(State { variable: variable.clone(), values })
        };
        Ok(Self { step: 0, run, states: variables.iter().map(state).collect::<Result<_>>()? })
    }

    /// `gradients` are in the order of the variables.
    pub fn update(&mut self, gradients: &[Vec<f32>], learning_rate: f64) -> Result<()> {
        self.step += 1;
        let squares: Vec<f32> =
            gradients.par_iter().map(|gradient| gradient.iter().map(|value| value * value).sum()).collect();
        let clip = (LONGEST_GRADIENT / squares.iter().sum::<f32>().sqrt()).min(1.0);
        let step = adam::Step::new(self.step, learning_rate as f32, BETAS, 0.0);
        self.states.par_iter_mut().zip(gradients).try_for_each(|(state, gradient)| {
            for (values, gradient) in state.values.iter_mut().zip(gradient) {
                step.apply(values.each_mut(), gradient * clip);
            }
            state.publish()
        })
    }

    pub fn save(&self, path: &Path) -> Result<()> {
        let values =
            Tensor::from_iter(self.states.iter().flat_map(|state| state.values.as_flattened()).copied(), &Device::Cpu)?;
        let progress = Tensor::new(&[self.run.cast_signed(), self.step as i64], &Device::Cpu)?;
        write_tensors(path, HashMap::from([("values".to_owned(), values), ("progress".to_owned(), progress)]))
    }

    pub fn restore(&mut self, path: &Path) -> Result<()> {
        let unusable =
            |cause: &str| Error::Invalid(format!("{} {cause}; leave out --resume to start again", path.display()));
        let saved =
            candle_core::safetensors::load(path, &Device::Cpu).map_err(|_| unusable("is missing or damaged"))?;
        let (Some(values), Some(progress)) = (saved.get("values"), saved.get("progress")) else {
            return Err(unusable("is damaged"));
        };
        let (values, size) =
            (values.to_vec1::<f32>()?, self.states.iter().map(|state| 3 * state.values.len()).sum::<usize>());
        self.step = match progress.to_vec1::<i64>()?[..] {
            [run, step] if run.cast_unsigned() == self.run && values.len() == size => step as usize,
            _ => return Err(unusable("was made with other examples or settings")),
        };
        self.states
            .iter_mut()
            .flat_map(|state| state.values.as_flattened_mut())
            .zip(values)
            .for_each(|(value, saved)| *value = saved);
        self.states.iter().try_for_each(State::publish)
    }
}

impl State {
    fn publish(&self) -> Result<()> {
        let values = self.values.iter().map(|[value, ..]| *value).collect();
        Ok(self.variable.set(&Tensor::from_vec(values, self.variable.shape(), &Device::Cpu)?)?)
    }
}
