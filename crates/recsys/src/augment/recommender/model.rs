//! A recommender's network with its weights: one step of training, and scoring.

use candle_core::{Device, Result, Tensor};
use itertools::Itertools;
use rand::{Rng, RngExt};

use super::kbrd::Kbrd;
use super::kgsf::Kgsf;
use super::redial::Redial;
use super::tgredial::Tgredial;
use super::weights::{Optimizer, Weights};
use super::{Context, Domain, Example, Network, Output, Recommender};

/// The weight of KGSF's second loss.
const MENTIONS_WEIGHT: f64 = 0.025;

#[derive(Clone, Copy)]
pub(super) struct Recipe {
    pub width: usize,
    /// The largest first value in an item's, entity's or word's vector.
    pub spread: f32,
    pub learning_rate: f32,
    pub weight_decay: f32,
    /// Of the user's vector.
    pub dropout: f32,
}

impl Recipe {
    /// Chosen on ReDial by the validation nDCG of seeds 2 and 3, whose dialogues seeds 0 to 2 don't test on.
    fn of(recommender: Recommender) -> Self {
        let (spread, learning_rate, weight_decay, dropout) = match recommender {
            Recommender::Redial => (0.02, 0.02, 0.5, 0.3),
            Recommender::Kbrd => (0.02, 0.01, 0.3, 0.6),
            Recommender::Kgsf => (0.02, 0.03, 0.3, 0.5),
            Recommender::Tgredial => (0.1, 0.01, 2.0, 0.5),
        };
        Self { width: 32, spread, learning_rate, weight_decay, dropout }
    }
}

#[derive(Clone, Copy, PartialEq)]
pub enum Goal {
    Items,
    /// KGSF's second task alone, which it learns first.
    Mentions,
}

pub struct Model {
    network: Box<dyn Network>,
    pub weights: Weights,
    optimizer: Optimizer,
    dropout: f32,
}

impl Model {
    pub fn new(recommender: Recommender, domain: &Domain, seed: u64) -> Result<Self> {
        Self::with_recipe(recommender, domain, Recipe::of(recommender), seed)
    }

    pub(super) fn with_recipe(recommender: Recommender, domain: &Domain, recipe: Recipe, seed: u64) -> Result<Self> {
        let Recipe { width, spread, learning_rate, weight_decay, dropout } = recipe;
        let mut weights = Weights::new(seed, spread);
        let network: Box<dyn Network> = match recommender {
            Recommender::Redial => Box::new(Redial::new(&mut weights, domain, width)?),
            Recommender::Kbrd => Box::new(Kbrd::new(&mut weights, domain, width)?),
            Recommender::Kgsf => Box::new(Kgsf::new(&mut weights, domain, width)?),
            Recommender::Tgredial => Box::new(Tgredial::new(&mut weights, domain, width)?),
        };
        Ok(Self { network, optimizer: Optimizer::new(&weights, learning_rate, weight_decay), weights, dropout })
    }

    /// Every item's score, for each context.
    pub fn scores(&self, contexts: &[&Context]) -> Result<Vec<Vec<f32>>> {
        self.network.forward(contexts)?.items.scores()
    }

    pub fn train(&mut self, batch: &[&Example], goal: Goal, random: &mut impl Rng) -> Result<()> {
        let gradients = self.loss(batch, goal, random)?.backward()?;
        self.optimizer.update(&self.weights, &gradients)
    }

    pub(super) fn loss(&self, batch: &[&Example], goal: Goal, random: &mut impl Rng) -> Result<Tensor> {
        // Examples with one context share their pass, as most of PopNudge's draws do.
        let batch = batch.iter().sorted_by_key(|example| &example.context).collect_vec();
        let groups = batch.chunk_by(|a, b| a.context == b.context).collect_vec();
        let targets = |of: fn(&Example) -> &[usize]| {
            groups.iter().map(|group| group.iter().flat_map(|example| of(example)).copied().collect()).collect_vec()
        };
        let contexts = groups.iter().map(|group| &group[0].context).collect_vec();
        let Output { mut items, mentions } = self.network.forward(&contexts)?;
        let of_mentions = mentions.map(|mentions| mentions.loss(&targets(|example| &example.context.entities)));
        match (goal, of_mentions.transpose()?) {
            (Goal::Mentions, Some(of_mentions)) => Ok(of_mentions),
            (_, of_mentions) => {
                items.users = self.drop_out(&items.users, random)?;
                let of_items = items.loss(&targets(|example| &example.targets))?;
                of_mentions.map_or(Ok(of_items.clone()), |of_mentions| (of_mentions * MENTIONS_WEIGHT)? + of_items)
            }
        }
    }

    /// Candle's dropout can't be seeded on the CPU.
    fn drop_out(&self, values: &Tensor, random: &mut impl Rng) -> Result<Tensor> {
        let factor = |_| if random.random::<f32>() < self.dropout { 0.0 } else { 1.0 / (1.0 - self.dropout) };
        values * Tensor::from_vec((0..values.elem_count()).map(factor).collect(), values.shape(), &Device::Cpu)?
    }
}
