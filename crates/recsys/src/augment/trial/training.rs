//! Training a recommender on one split, with one way of augmenting.

use candle_core::Tensor;
use evenkeel_common::Result;
use itertools::Itertools;
use rand::rngs::Xoshiro256PlusPlus;
use rand::seq::SliceRandom;
use rand::{Rng, SeedableRng};

use super::lists::Lists;
use super::split::Split;
use super::{Method, Trial};
use crate::analysis::Metric;
use crate::augment::PopNudge;
use crate::augment::recommender::{Example, Goal, Model, Recommender};

/// Large, since each step updates every item's vector whatever the batch holds.
const MAX_BATCH: usize = 256;
/// Batches shrink to give a small corpus this many steps an epoch.
const MIN_STEPS: usize = 8;
const KGSF_FIRST_EPOCHS: usize = 3;

pub struct Training<'a> {
    trial: &'a Trial,
    split: &'a Split,
    batch: usize,
    /// The weights that every method starts from.
    start: Vec<Tensor>,
}

impl<'a> Training<'a> {
    pub fn new(trial: &'a Trial, split: &'a Split) -> Result<Self> {
        let batch = split.training.len().div_ceil(MIN_STEPS).clamp(1, MAX_BATCH);
        let mut model = Model::new(trial.recommender, &split.domain, split.seed)?;
        if trial.recommender == Recommender::Kgsf {
            let mut random = Xoshiro256PlusPlus::seed_from_u64(split.seed);
            let mut examples = split.training.iter().collect_vec();
            for _ in 0..KGSF_FIRST_EPOCHS {
                examples.shuffle(&mut random);
                examples.chunks(batch).try_for_each(|batch| model.train(batch, Goal::Mentions, &mut random))?;
            }
        }
        Ok(Self { trial, split, batch, start: model.weights.snapshot()? })
    }

    /// The epoch with the best nDCG on the validation dialogues, from 1, and its model.
    ///
    /// It never stops early: with synthetic dialogues, nDCG may fall for several epochs before it passes its best.
    pub fn run(&self, method: Method) -> Result<(usize, Model)> {
        let Self { trial, split, .. } = *self;
        let (catalog, mut random) = (&*split.catalog, Xoshiro256PlusPlus::seed_from_u64(split.seed));
        let mut model = Model::new(trial.recommender, &split.domain, split.seed)?;
        model.weights.restore(&self.start)?;
        let mut nudge = PopNudge::new(catalog, trial.scoring.ties, split.seed);
        let mut best = (None, 0, Vec::new());
        for epoch in 1..=trial.epochs {
            let batches = self.batches(method, &mut nudge, &mut random);
            if epoch == 1 {
                let mut counts = vec![0.0; catalog.items().len()];
                batches.iter().flatten().flat_map(|example| &example.targets).for_each(|&item| counts[item] += 1.0);
                model.weights.set_item_prior(&counts)?;
            }
            batches.iter().try_for_each(|batch| model.train(batch, Goal::Items, &mut random))?;
            let log = Lists::of_model(&model, &split.validation, trial.scoring.k)?.log(catalog, "");
            let gain = trial.report(&log, split).metrics[&Metric::Ndcg].value;
            tracing::debug!(seed = split.seed, %method, epoch, ndcg = gain, "scored the validation dialogues");
            if gain > best.0 {
                best = (gain, epoch, model.weights.snapshot()?);
            }
        }
        model.weights.restore(&best.2)?;
        Ok((best.1, model))
    }

    /// One epoch's.
    fn batches(&self, method: Method, nudge: &mut PopNudge, random: &mut impl Rng) -> Vec<Vec<&'a Example>> {
        let Split { catalog, training, synthetic, .. } = self.split;
        let mut examples = training.iter().collect_vec();
        if method == Method::Once {
            examples.extend(synthetic.iter().flatten());
        }
        examples.shuffle(random);
        let draws = if let Method::PopNudge(k) = method { k } else { 0 };
        let with_draws = |batch: &[&'a Example]| {
            let targets = batch.iter().flat_map(|example| &example.targets);
            let drawn = targets.flat_map(|&target| nudge.draw(&catalog.items()[target].id, draws));
            let added = drawn.filter_map(|item| catalog.place(&item.id)).flat_map(|place| &synthetic[place]);
            batch.iter().copied().chain(added).collect()
        };
        examples.chunks(self.batch).map(with_draws).collect()
    }
}
