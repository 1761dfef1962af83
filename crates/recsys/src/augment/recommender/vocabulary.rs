//! The words that a recommender reads, and the graph between them.

use std::cmp::Reverse;

use evenkeel_common::{Error, Result, text};
use indexmap::IndexSet;
use itertools::Itertools;

use super::graph::Graph;
use crate::augment::Dialogue;

/// A word, or a pair of them, must be seen this often to count.
const MIN_COUNT: usize = 3;
/// Words stand together if they are at most this far apart in a message.
const WINDOW: usize = 4;
const MAX_PARTNERS: usize = 4;

/// In lower case, and without the items' `@id`.
pub fn words_of(text: &str) -> Vec<String> {
    let words = text::words(text).filter(|word| !text[..word.start].ends_with('@'));
    words.map(|word| text::fold(&text[word])).collect()
}

#[derive(Default)]
pub struct Vocabulary(IndexSet<String>);

impl Vocabulary {
    /// Words in more than half of the dialogues are left out, which does for a list of stop words in any language.
    pub fn new(training: &[&Dialogue]) -> Self {
        let distinct_words = training
            .iter()
            .flat_map(|dialogue| dialogue.messages.iter().flat_map(|message| words_of(&message.text)).unique());
        let kept =
            distinct_words.counts().into_iter().filter(|(_, count)| (MIN_COUNT..=training.len() / 2).contains(count));
        Self(kept.map(|(word, _)| word).sorted().collect())
    }

    pub fn size(&self) -> usize {
        self.0.len()
    }

    pub fn numbers(&self, words: &[String]) -> Vec<usize> {
        words.iter().filter_map(|word| self.0.get_index_of(word)).collect()
    }

    /// The edges of a user's graph that join two known words.
    pub fn pairs_in(&self, graph: &Graph) -> Result<Vec<[usize; 2]>> {
        let numbers = graph.nodes.iter().map(|node| self.0.get_index_of(&text::fold(node))).collect_vec();
        let pairs = graph.edges.iter().filter_map(|&[a, _, b]| Some([numbers[a]?, numbers[b]?])).collect_vec();
        if pairs.is_empty() {
            return Err(Error::Invalid(format!(
                "{} links no two words of the dialogues; its head and tail should each be one plain word",
                graph.file
            )));
        }
        Ok(pairs)
    }

    /// Each word with the few that stand with it most, for how common they are.
    pub fn pairs_together(&self, training: &[&Dialogue]) -> Vec<[usize; 2]> {
        let (mut counts, mut met) = (vec![0; self.size()], Vec::new());
        for message in training.iter().flat_map(|dialogue| &dialogue.messages) {
            let words = self.numbers(&words_of(&message.text));
            for (at, &word) in words.iter().enumerate() {
                counts[word] += 1;
                let near = words[at + 1..].iter().take(WINDOW).filter(|&&other| other != word);
                met.extend(near.flat_map(|&other| [[word, other], [other, word]]));
            }
        }
        let pairs = met.into_iter().sorted().dedup_with_count().filter(|(times, _)| *times >= MIN_COUNT).collect_vec();
        let closeness = |&&(times, [_, other]): &&(usize, [usize; 2])| Reverse((times << 20) / counts[other]);
        let partners = pairs.chunk_by(|a, b| a.1[0] == b.1[0]);
        partners.flat_map(|all| all.iter().sorted_by_key(closeness).take(MAX_PARTNERS)).map(|(_, pair)| *pair).collect()
    }
}
