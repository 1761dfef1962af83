//! What a recommender reads of a dialogue, as numbers.

use evenkeel_common::{Error, Result};
use itertools::Itertools;

use super::entities::{self, EntityGraph, Names};
use super::graph::Graph;
use super::vocabulary::{Vocabulary, words_of};
use super::{Domain, Recommender};
use crate::Catalog;
use crate::augment::dialogue::{Dialogue, Role};

pub const MAX_ITEMS: usize = 20;
pub const MAX_WORDS: usize = 32;

/// The dialogue before a recommendation. Items are given by their places in the catalog.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
#[cfg_attr(test, derive(Debug, serde::Deserialize))]
pub struct Context {
    /// The latest, in order.
    pub items: Vec<usize>,
    /// The set of all items and other entities mentioned.
    pub entities: Vec<usize>,
    /// The latest, in order.
    pub words: Vec<usize>,
}

#[cfg_attr(test, derive(serde::Deserialize))]
pub struct Example {
    pub context: Context,
    pub targets: Vec<usize>,
}

#[derive(Default)]
pub struct Graphs {
    pub entities: Option<Graph>,
    /// Without one, words are linked that stand together in the training dialogues.
    pub words: Option<Graph>,
}

/// It knows only the names and words that its recommender uses, so that contexts which that can't tell apart are equal.
pub struct Reader<'a> {
    catalog: &'a Catalog,
    names: Names,
    vocabulary: Vocabulary,
}

impl<'a> Reader<'a> {
    pub fn new(
        recommender: Recommender,
        graphs: &Graphs,
        catalog: &'a Catalog,
        training: &[&Dialogue],
    ) -> Result<(Self, Domain)> {
        let (graph, names) = match &graphs.entities {
            _ if !recommender.uses_graph() => (EntityGraph::default(), Names::default()),
            Some(graph) => entities::extract(graph, catalog, training)?,
            None => {
                return Err(Error::Invalid(format!(
                    "{recommender} needs a knowledge graph; give --graph, a table with head, relation and tail"
                )));
            }
        };
        let vocabulary = if recommender.reads_words() { Vocabulary::new(training) } else { Vocabulary::default() };
        let word_pairs = match &graphs.words {
            _ if !recommender.uses_word_graph() => Vec::new(),
            Some(graph) => vocabulary.pairs_in(graph)?,
            None => vocabulary.pairs_together(training),
        };
        let domain = Domain { items: catalog.items().len(), graph, words: vocabulary.size(), word_pairs };
        Ok((Self { catalog, names, vocabulary }, domain))
    }

    /// One for each message in which the recommender names items.
    pub fn examples(&self, dialogue: &Dialogue) -> Vec<Example> {
        let (mut items, mut named, mut words, mut examples) = (Vec::new(), Vec::new(), Vec::new(), Vec::new());
        let latest = |all: &[usize], most: usize| all[all.len().saturating_sub(most)..].to_vec();
        for message in &dialogue.messages {
            let mentioned = message.items.iter().filter_map(|id| self.catalog.place(id)).collect_vec();
            if message.role == Role::Recommender && !mentioned.is_empty() {
                let entities = items.iter().chain(&named).copied().sorted().dedup().collect();
                let context = Context { items: latest(&items, MAX_ITEMS), entities, words: latest(&words, MAX_WORDS) };
                examples.push(Example { context, targets: mentioned.clone() });
            }
            let text = words_of(&message.text);
            items.extend(mentioned);
            named.extend(self.names.find(&text));
            words.extend(self.vocabulary.numbers(&text));
        }
        examples
    }
}
