//! One seed's examples: seven tenths of the dialogues to train on, one tenth to choose the epoch, and two to test.

use std::sync::Arc;

use evenkeel_common::{Error, Result};
use itertools::Itertools;
use rand::SeedableRng;
use rand::rngs::Xoshiro256PlusPlus;
use rand::seq::SliceRandom;

use super::Inputs;
use crate::augment::recommender::{Domain, Example, Reader, Recommender};
use crate::augment::{Dialogue, script};
use crate::{Catalog, Item};

const MIN_DIALOGUES: usize = 20;
const FOLDS: u64 = 5;

pub struct Split {
    pub seed: u64,
    /// With the counts of the training part.
    pub catalog: Arc<Catalog>,
    pub domain: Domain,
    pub training: Vec<Example>,
    /// By dialogue.
    pub validation: Vec<Vec<Example>>,
    pub test: Vec<Vec<Example>>,
    /// By the item's place.
    pub synthetic: Vec<Vec<Example>>,
}

impl Split {
    pub fn new(inputs: &Inputs, recommender: Recommender, seed: u64) -> Result<Self> {
        let Inputs { corpus, other_items, synthetic, graphs } = inputs;
        let mut dialogues = corpus.dialogues().filter(|dialogue| dialogue.targets().next().is_some()).collect_vec();
        if dialogues.len() < MIN_DIALOGUES {
            let cause = format!("only {} dialogues recommend an item; a trial needs {MIN_DIALOGUES}", dialogues.len());
            return Err(Error::Invalid(cause));
        }
        let [test, validation, training] = parts(&mut dialogues, seed);
        let catalog = Arc::new(corpus.catalog(other_items, training.iter().copied())?);
        let (reader, domain) = Reader::new(recommender, graphs, &catalog, training)?;
        let each = |dialogues: &[&Dialogue]| dialogues.iter().map(|dialogue| reader.examples(dialogue)).collect_vec();
        let of_item = |item: &Item| match synthetic.and_then(|synthetic| synthetic.get(&item.id)) {
            Some(written) => reader.examples(written),
            None => reader.examples(&script::from_template(item)),
        };
        Ok(Self {
            seed,
            domain,
            training: each(training).into_iter().flatten().collect(),
            validation: each(validation),
            test: each(test),
            synthetic: catalog.items().iter().map(of_item).collect(),
            catalog: catalog.clone(),
        })
    }
}

/// Test, validation and training. Five seeds share a shuffle and test on a fifth each, so no dialogue counts twice.
fn parts<T>(all: &mut [T], seed: u64) -> [&[T]; 3] {
    let fold = all.len() / FOLDS as usize;
    all.shuffle(&mut Xoshiro256PlusPlus::seed_from_u64(seed / FOLDS));
    all.rotate_left(fold * (seed % FOLDS) as usize);
    let (test, rest) = all.split_at(fold);
    let (validation, training) = rest.split_at(fold / 2);
    [test, validation, training]
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn five_seeds_test_on_each_dialogue_once() {
        let tested = |seed| parts(&mut (0..100).collect_vec(), seed)[0].to_vec();
        assert_eq!((0..5).flat_map(tested).sorted().collect_vec(), (0..100).collect_vec());
        assert_ne!(tested(5), tested(0));
    }
}
