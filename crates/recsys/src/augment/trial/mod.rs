//! Trains a recommender with each way of augmenting, and scores them, re-ranking and the most popular items on the same
//! held-out dialogues.

mod lists;
mod outcome;
mod split;
mod training;

use evenkeel_common::{Result, progress};
use itertools::Itertools;
use rayon::prelude::*;

use self::lists::Lists;
pub use self::outcome::{Outcome, Run};
use self::split::Split;
use self::training::Training;
use super::{Corpus, Graphs, Recommender, Synthetic};
use crate::analysis::{Analysis, Query, Report, Scoring};
use crate::{Chunk, ChunkBuilder, Item};

#[derive(Clone, Copy, Debug, PartialEq, strum::Display)]
pub enum Method {
    #[strum(to_string = "none")]
    None,
    #[strum(to_string = "Once-Aug")]
    Once,
    #[strum(to_string = "PopNudge k={0}")]
    PopNudge(usize),
    /// The lists of `None`, re-ranked.
    #[strum(to_string = "re-ranking")]
    Reranking,
    /// The same list at every turn, with no model.
    #[strum(to_string = "most popular")]
    MostPopular,
}

pub struct Trial {
    pub recommender: Recommender,
    pub scoring: Scoring,
    /// PopNudge's values of k.
    pub draws: Vec<usize>,
    /// Of the re-ranking.
    pub strength: f64,
    /// The length of the lists that are re-ranked and logged, if that is more than `k`.
    pub candidates: usize,
    pub epochs: usize,
    pub seeds: Vec<u64>,
}

pub struct Inputs<'a> {
    pub corpus: &'a Corpus,
    /// Those that could be recommended besides the corpus's. Their counts are not used.
    pub other_items: &'a [Item],
    /// An item that has no dialogue here gets one from templates.
    pub synthetic: Option<&'a Synthetic>,
    pub graphs: &'a Graphs,
}

impl Trial {
    /// In the order of the outcomes.
    pub fn methods(&self) -> Vec<Method> {
        self.trained().into_iter().chain([Method::Reranking, Method::MostPopular]).collect()
    }

    pub fn run(&self, inputs: &Inputs) -> Result<Vec<Outcome>> {
        let bar = progress::rows("models", Some((self.seeds.len() * self.trained().len()) as u64));
        let mut outcomes: Vec<Outcome> = Vec::new();
        for &seed in &self.seeds {
            let split = Split::new(inputs, self.recommender, seed)?;
            let of_seed = self.run_on(&split, || bar.inc(1))?;
            if outcomes.is_empty() {
                outcomes = of_seed;
            } else {
                outcomes.iter_mut().zip(of_seed).for_each(|(all, one)| all.runs.extend(one.runs));
            }
        }
        bar.finish_and_clear();
        Ok(outcomes)
    }

    fn trained(&self) -> Vec<Method> {
        let nudges = self.draws.iter().unique().map(|&k| Method::PopNudge(k));
        [Method::None, Method::Once].into_iter().chain(nudges).collect()
    }

    fn run_on(&self, split: &Split, after_model: impl Fn() + Sync) -> Result<Vec<Outcome>> {
        let length = self.candidates.max(self.scoring.k).min(ChunkBuilder::MAX_LIST);
        let training = Training::new(self, split)?;
        let train = |method| {
            let (epoch, model) = training.run(method)?;
            after_model();
            Ok((Some(epoch), Lists::of_model(&model, &split.test, length)?))
        };
        let mut all: Vec<_> = self.trained().into_par_iter().with_max_len(1).map(train).collect::<Result<_>>()?;
        let (epoch, plain) = &all[0];
        all.push((*epoch, plain.reranked(&split.catalog, self.scoring, self.strength)));
        all.push((None, Lists::most_popular(&split.catalog, &split.test, length)));
        let outcome = |(method, (epoch, lists)): (Method, (_, Lists))| {
            let log = lists.log(&split.catalog, &self.model_name(method));
            let run = Run { seed: split.seed, epoch, report: self.report(&log, split) };
            Outcome { method, runs: vec![run], log, catalog: split.catalog.clone() }
        };
        Ok(self.methods().into_iter().zip(all).map(outcome).collect())
    }

    fn model_name(&self, method: Method) -> String {
        match method {
            Method::None => self.recommender.to_string(),
            Method::MostPopular => method.to_string(),
            _ => format!("{} {method}", self.recommender),
        }
    }

    fn report(&self, log: &[Chunk], split: &Split) -> Report {
        let mut analysis = Analysis::new(split.catalog.clone());
        log.iter().for_each(|chunk| analysis.extend(chunk.clone(), 0));
        analysis.report(&Query { scoring: self.scoring, ..Query::default() }, false)
    }
}
