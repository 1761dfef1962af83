//! The lists recommended at each turn of held-out dialogues.

use evenkeel_common::Result;
use itertools::Itertools;

use crate::analysis::Scoring;
use crate::augment::recommender::{Example, Model};
use crate::rerank::{Merge, in_tail};
use crate::{Catalog, Chunk, ChunkBuilder, Details, Turn};

const TURNS_AT_ONCE: usize = 512;

pub struct Lists<'a> {
    dialogues: &'a [Vec<Example>],
    lists: Vec<List>,
}

#[derive(Clone)]
struct List {
    places: Vec<usize>,
    /// Empty unless they explain the order.
    scores: Vec<f32>,
}

impl<'a> Lists<'a> {
    pub fn of_model(model: &Model, dialogues: &'a [Vec<Example>], length: usize) -> Result<Self> {
        let best = |scores: Vec<f32>| {
            let by_score = |&a: &usize, &b: &usize| scores[a].total_cmp(&scores[b]);
            let places = (0..scores.len()).k_largest_relaxed_by(length.min(scores.len()), by_score).collect_vec();
            List { scores: places.iter().map(|&place| scores[place]).collect(), places }
        };
        let (contexts, mut lists) = (dialogues.iter().flatten().map(|turn| &turn.context).collect_vec(), Vec::new());
        for contexts in contexts.chunks(TURNS_AT_ONCE) {
            lists.extend(model.scores(contexts)?.into_iter().map(best));
        }
        Ok(Self { dialogues, lists })
    }

    pub fn most_popular(catalog: &Catalog, dialogues: &'a [Vec<Example>], length: usize) -> Self {
        let list = List { places: (0..length.min(catalog.items().len())).collect(), scores: Vec::new() };
        Self { dialogues, lists: vec![list; dialogues.iter().flatten().count()] }
    }

    pub fn reranked(&self, catalog: &Catalog, scoring: Scoring, strength: f64) -> Self {
        let mut merge = Merge::default();
        let rerank = |List { places, scores }: &List| {
            let weights = places.iter().map(|&place| catalog.popular_weight(place, scoring.popular, scoring.ties));
            merge.load(weights.map(in_tail), scores, places.len());
            List { places: merge.order(strength).map(|at| places[at]).collect(), scores: Vec::new() }
        };
        Self { dialogues: self.dialogues, lists: self.lists.iter().map(rerank).collect() }
    }

    pub fn log(&self, catalog: &Catalog, model: &str) -> Vec<Chunk> {
        let (mut builder, mut lists) = (ChunkBuilder::default(), self.lists.iter());
        for (conversation, turns) in self.dialogues.iter().enumerate() {
            let conversation = conversation.to_string();
            for (turn, List { places, scores }) in turns.iter().zip(&mut lists) {
                let [recommended, targets] = [places, &turn.targets]
                    .map(|places| places.iter().map(|&place| builder.item(&catalog.items()[place].id)).collect_vec());
                let details = Details { conversation: &conversation, model, ..Details::default() };
                builder.push(Turn { details, recommended: &recommended, targets: &targets, scores });
            }
        }
        builder.finish()
    }
}
