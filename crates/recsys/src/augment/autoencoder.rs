//! ReDial's recommender: an autoencoder from the items mentioned so far to a score for every item.
//!
//! It is small enough to train by hand-written gradients, with its sparse input and one hidden layer.

use evenkeel_common::adam;
use rand::{Rng, RngExt};

const HIDDEN: usize = 32;
const LEARNING_RATE: f32 = 0.01;
const BETAS: [f32; 2] = [0.9, 0.999];
const WEIGHT_DECAY: f32 = 0.1;

type Vector = [f32; HIDDEN];

/// Items are given by their places in the catalog.
pub struct Example {
    pub context: Vec<usize>,
    pub targets: Vec<usize>,
}

#[derive(Clone)]
pub struct Autoencoder {
    /// A row for each item, and the hidden layer's bias last.
    encoder: Parameters,
    /// A row for each hidden unit with a weight for each item, and the items' biases last.
    decoder: Parameters,
    items: usize,
    steps: usize,
}

impl Autoencoder {
    pub fn new(items: usize, random: &mut impl Rng) -> Self {
        let (encoder, decoder) =
            (Parameters::new((items + 1) * HIDDEN, random), Parameters::new((HIDDEN + 1) * items, random));
        Self { encoder, decoder, items, steps: 0 }
    }

    pub fn scores(&self, context: &[usize]) -> Vec<f32> {
        self.decode(&self.encode(context))
    }

    /// One step on the mean cross-entropy of the batch's targets.
    pub fn train(&mut self, batch: &[&Example]) {
        let share = 1.0 / batch.iter().map(|example| example.targets.len()).sum::<usize>() as f32;
        // Examples with one context share their pass. Most synthetic dialogues have none.
        let mut batch = batch.to_vec();
        batch.sort_by_key(|example| &example.context);
        for alike in batch.chunk_by(|a, b| a.context == b.context) {
            let targets: Vec<usize> = alike.iter().flat_map(|example| &example.targets).copied().collect();
            self.add_gradients(&alike[0].context, &targets, share);
        }
        self.steps += 1;
        let step = adam::Step::new(self.steps, LEARNING_RATE, BETAS, WEIGHT_DECAY);
        self.encoder.update(step);
        self.decoder.update(step);
    }

    fn encoder_rows<'a>(&self, context: &'a [usize]) -> impl Iterator<Item = usize> + use<'a> {
        context.iter().copied().chain([self.items])
    }

    fn encode(&self, context: &[usize]) -> Vector {
        let mut hidden = [0.0; HIDDEN];
        self.encoder_rows(context).for_each(|row| add_scaled(&mut hidden, &self.encoder.values[row * HIDDEN..], 1.0));
        hidden.map(f32::tanh)
    }

    fn decode(&self, hidden: &Vector) -> Vec<f32> {
        let mut scores = vec![0.0; self.items];
        let rows = self.decoder.values.chunks(self.items).zip(hidden.iter().chain(&[1.0]));
        rows.for_each(|(weights, &unit)| add_scaled(&mut scores, weights, unit));
        scores
    }

    fn add_gradients(&mut self, context: &[usize], targets: &[usize], share: f32) {
        let hidden = self.encode(context);
        let mut errors = self.decode(&hidden);
        let highest = errors.iter().copied().fold(f32::MIN, f32::max);
        errors.iter_mut().for_each(|score| *score = (*score - highest).exp());
        let scale = share * targets.len() as f32 / errors.iter().sum::<f32>();
        errors.iter_mut().for_each(|error| *error *= scale);
        targets.iter().for_each(|&target| errors[target] -= share);

        let rows = self.decoder.gradients.chunks_mut(self.items).zip(hidden.iter().chain(&[1.0]));
        rows.for_each(|(gradients, &unit)| add_scaled(gradients, &errors, unit));
        let hidden_errors: Vector = std::array::from_fn(|unit| {
            dot(&self.decoder.values[unit * self.items..][..self.items], &errors) * (1.0 - hidden[unit] * hidden[unit])
        });
        for row in self.encoder_rows(context) {
            add_scaled(&mut self.encoder.gradients[row * HIDDEN..], &hidden_errors, 1.0);
        }
    }
}

/// Weights with AdamW's state.
#[derive(Clone)]
struct Parameters {
    values: Vec<f32>,
    gradients: Vec<f32>,
    means: Vec<f32>,
    squares: Vec<f32>,
}

impl Parameters {
    fn new(count: usize, random: &mut impl Rng) -> Self {
        let (values, zeros) = ((0..count).map(|_| random.random_range(-0.05..0.05)).collect(), vec![0.0; count]);
        Self { values, gradients: zeros.clone(), means: zeros.clone(), squares: zeros }
    }

    /// Also clears the gradients.
    fn update(&mut self, step: adam::Step) {
        let states = itertools::izip!(&mut self.values, &mut self.gradients, &mut self.means, &mut self.squares);
        for (value, gradient, mean, square) in states {
            step.apply([value, mean, square], std::mem::take(gradient));
        }
    }
}

fn add_scaled(sum: &mut [f32], values: &[f32], scale: f32) {
    sum.iter_mut().zip(values).for_each(|(sum, value)| *sum += scale * value);
}

/// In sixteen lanes, so that the compiler may use vectors.
fn dot(a: &[f32], b: &[f32]) -> f32 {
    let ((a, a_rest), (b, b_rest), mut lanes) = (a.as_chunks::<16>(), b.as_chunks::<16>(), [0.0; 16]);
    for (a, b) in a.iter().zip(b) {
        (0..16).for_each(|lane| lanes[lane] += a[lane] * b[lane]);
    }
    lanes.into_iter().chain(a_rest.iter().zip(b_rest).map(|(a, b)| a * b)).sum()
}

#[cfg(test)]
mod tests {
    use rand::SeedableRng;
    use rand::rngs::Xoshiro256PlusPlus;

    use super::*;

    #[test]
    fn it_learns_which_item_follows_which() {
        let examples: Vec<_> =
            (0..20).map(|item| Example { context: vec![item], targets: vec![(item + 7) % 20] }).collect();
        let mut model = Autoencoder::new(20, &mut Xoshiro256PlusPlus::seed_from_u64(1));
        (0..40).for_each(|_| model.train(&examples.iter().collect::<Vec<_>>()));
        for example in &examples {
            let scores = model.scores(&example.context);
            assert!(scores.iter().all(|&score| score <= scores[example.targets[0]]));
        }
    }
}
