//! Trains one small recommender for each way of augmenting, and scores each on the same held-out dialogues.

use std::sync::Arc;

use evenkeel_common::{Error, Result, progress};
use itertools::Itertools;
use rand::SeedableRng;
use rand::rngs::Xoshiro256PlusPlus;
use rand::seq::SliceRandom;
use rayon::prelude::*;

use super::autoencoder::{Autoencoder, Example};
use super::dialogue::{Dialogue, Role};
use super::{Corpus, PopNudge, Synthetic};
use crate::analysis::{Analysis, Metric, Query, Report, Scoring};
use crate::{Catalog, Chunk, ChunkBuilder, Details, Item, Turn};

const BATCH: usize = 64;
const MIN_DIALOGUES: usize = 20;

#[derive(Clone, Copy, Debug, strum::Display)]
pub enum Method {
    #[strum(to_string = "none")]
    None,
    #[strum(to_string = "Once-Aug")]
    Once,
    #[strum(to_string = "PopNudge k={0}")]
    PopNudge(usize),
}

pub struct Outcome {
    pub method: Method,
    /// The epoch whose model did best on the validation dialogues, from 1.
    pub epoch: usize,
    pub report: Report,
    /// The model's lists for the held-out dialogues, with their scores.
    pub log: Vec<Chunk>,
    /// With the counts of the training dialogues.
    pub catalog: Arc<Catalog>,
}

pub struct Trial {
    pub scoring: Scoring,
    /// The length of the lists in an outcome's log, if that is more than `k`.
    pub candidates: usize,
    pub epochs: usize,
    pub seed: u64,
}

/// The examples of seven tenths of the dialogues to train on, one tenth to choose the epoch, and two to test.
struct Data {
    catalog: Arc<Catalog>,
    training: Vec<Example>,
    validation: Vec<Vec<Example>>,
    test: Vec<Vec<Example>>,
    /// By the item's place.
    synthetic: Vec<Vec<Example>>,
}

impl Trial {
    /// Counts come from the training part alone. `other_items` are those that could be recommended besides.
    pub fn run(
        &self,
        corpus: &Corpus,
        other_items: &[Item],
        synthetic: Option<Synthetic>,
        methods: &[Method],
    ) -> Result<Vec<Outcome>> {
        let mut dialogues = corpus.dialogues().filter(|dialogue| dialogue.targets().next().is_some()).collect_vec();
        if dialogues.len() < MIN_DIALOGUES {
            let cause = format!("only {} dialogues recommend an item; a trial needs {MIN_DIALOGUES}", dialogues.len());
            return Err(Error::Invalid(cause));
        }
        dialogues.shuffle(&mut Xoshiro256PlusPlus::seed_from_u64(self.seed));
        let (test, rest) = dialogues.split_at(dialogues.len() / 5);
        let (validation, training) = rest.split_at(dialogues.len() / 10);
        let catalog = Arc::new(corpus.catalog(other_items, training.iter().copied())?);
        let synthetic = synthetic.unwrap_or_else(|| Synthetic::from_templates(&catalog));
        synthetic.require_drawable(&catalog)?;

        let each =
            |dialogues: &[&Dialogue]| dialogues.iter().map(|dialogue| examples(dialogue, &catalog)).collect_vec();
        let of_item =
            |item: &Item| synthetic.get(&item.id).map(|dialogue| examples(dialogue, &catalog)).unwrap_or_default();
        let data = Data {
            training: each(training).into_iter().flatten().collect(),
            validation: each(validation),
            test: each(test),
            synthetic: catalog.items().iter().map(of_item).collect(),
            catalog: catalog.clone(),
        };
        let bar = progress::rows("epochs", Some((methods.len() * self.epochs) as u64));
        let outcomes =
            methods.par_iter().with_max_len(1).map(|&method| self.train(&data, method, || bar.inc(1))).collect();
        bar.finish_and_clear();
        Ok(outcomes)
    }

    fn train(&self, data: &Data, method: Method, after_epoch: impl Fn()) -> Outcome {
        let mut random = Xoshiro256PlusPlus::seed_from_u64(self.seed);
        let catalog = &*data.catalog;
        let mut model = Autoencoder::new(catalog.items().len(), &mut random);
        let mut nudge = PopNudge::new(catalog, self.scoring.ties, self.seed);
        let mut examples = data.training.iter().collect_vec();
        if matches!(method, Method::Once) {
            examples.extend(data.synthetic.iter().flatten());
        }
        let mut best = (None, 0, model.clone());
        for epoch in 1..=self.epochs {
            examples.shuffle(&mut random);
            for batch in examples.chunks(BATCH) {
                let mut batch = batch.to_vec();
                if let Method::PopNudge(k) = method {
                    let targets = batch.iter().flat_map(|example| &example.targets);
                    let drawn = targets.flat_map(|&target| nudge.draw(&catalog.items()[target].id, k)).collect_vec();
                    batch.extend(
                        drawn.iter().filter_map(|item| catalog.place(&item.id)).flat_map(|at| &data.synthetic[at]),
                    );
                }
                model.train(&batch);
            }
            let gain =
                self.report(log(&model, &data.validation, catalog, self.scoring.k), data).metrics[&Metric::Ndcg].value;
            if gain > best.0 {
                best = (gain, epoch, model.clone());
            }
            after_epoch();
        }
        let log = log(&best.2, &data.test, catalog, self.candidates.max(self.scoring.k));
        Outcome { method, epoch: best.1, report: self.report(log.clone(), data), log, catalog: data.catalog.clone() }
    }

    fn report(&self, log: Vec<Chunk>, data: &Data) -> Report {
        let mut analysis = Analysis::new(data.catalog.clone());
        log.into_iter().for_each(|chunk| analysis.extend(chunk, 0));
        analysis.report(&Query { scoring: self.scoring, ..Query::default() }, false)
    }
}

/// The model's best `length` items at each turn of these dialogues.
fn log(model: &Autoencoder, dialogues: &[Vec<Example>], catalog: &Catalog, length: usize) -> Vec<Chunk> {
    let (mut builder, items, length) = (ChunkBuilder::default(), catalog.items(), length.min(ChunkBuilder::MAX_LIST));
    for (conversation, examples) in dialogues.iter().enumerate() {
        for Example { context, targets } in examples {
            let scores = model.scores(context);
            let best = (0..items.len()).k_largest_by(length, |&a, &b| scores[a].total_cmp(&scores[b]));
            let (recommended, scores): (Vec<_>, Vec<_>) =
                best.map(|at| (builder.item(&items[at].id), scores[at])).unzip();
            let targets = targets.iter().map(|&place| builder.item(&items[place].id)).collect_vec();
            let details = Details { conversation: &conversation.to_string(), ..Details::default() };
            builder.push(Turn { details, recommended: &recommended, targets: &targets, scores: &scores });
        }
    }
    builder.finish()
}

/// One for each message in which the recommender names items.
fn examples(dialogue: &Dialogue, catalog: &Catalog) -> Vec<Example> {
    let (mut context, mut examples) = (Vec::new(), Vec::new());
    for message in &dialogue.messages {
        let items = message.items.iter().filter_map(|id| catalog.place(id)).collect_vec();
        if message.role == Role::Recommender && !items.is_empty() {
            examples
                .push(Example { context: context.iter().copied().sorted().dedup().collect(), targets: items.clone() });
        }
        context.extend(items);
    }
    examples
}
