//! The part of a knowledge graph that can reach a recommendation, and finding its entities' names in a text.

use evenkeel_common::{Error, Result};
use foldhash::HashMap;
use indexmap::IndexSet;
use itertools::Itertools;

use super::graph::Graph;
use super::vocabulary::words_of;
use crate::Catalog;
use crate::augment::Dialogue;

/// The entities are the catalog's items, by place, and then the others that the training dialogues name.
#[derive(Default)]
#[cfg_attr(test, derive(serde::Deserialize))]
pub struct EntityGraph {
    pub entities: usize,
    pub relations: usize,
    /// The nodes that entities' vectors are made from, which have numbers of their own.
    pub neighbours: usize,
    /// Entity, relation and neighbour.
    pub edges: Vec<[usize; 3]>,
}

/// A number for each name, as its words.
#[derive(Default)]
pub struct Names {
    numbers: HashMap<Vec<String>, usize>,
    longest: usize,
}

impl Names {
    /// The longest name wins where two overlap.
    pub fn find(&self, mut words: &[String]) -> Vec<usize> {
        let mut found = Vec::new();
        while !words.is_empty() {
            let mut lengths = (1..=self.longest.min(words.len())).rev();
            let name = lengths.find_map(|length| Some((length, *self.numbers.get(&words[..length])?)));
            found.extend(name.map(|(_, number)| number));
            words = &words[name.map_or(1, |(length, _)| length)..];
        }
        found
    }

    /// `Kevin_Heffernan_(actor)` is said without its brackets. One word that needs them, as `Yes_(band)`, is no name.
    fn add(&mut self, node: &str, number: usize) {
        let node = node.trim_start_matches("<http://dbpedia.org/resource/");
        let words = words_of(node.split('(').next().unwrap_or(node));
        if words.len() > usize::from(node.contains('(')) {
            self.longest = self.longest.max(words.len());
            self.numbers.entry(words).or_insert(number);
        }
    }
}

/// Gives the names of the entities that aren't items.
pub fn extract(graph: &Graph, catalog: &Catalog, training: &[&Dialogue]) -> Result<(EntityGraph, Names)> {
    let mark = if graph.nodes.iter().any(|node| node.starts_with('@')) { "@" } else { "" };
    let mut entity_of = graph.nodes.iter().map(|node| catalog.place(node.strip_prefix(mark)?)).collect_vec();
    let mut linked_items = vec![0; graph.nodes.len()];
    let item_links = graph.edges.iter().filter(|&&[head, ..]| entity_of[head].is_some());
    item_links.map(|&[head, _, tail]| [head, tail]).unique().for_each(|[_, tail]| linked_items[tail] += 1);

    let mut nodes = Names::default();
    for (node, name) in graph.nodes.iter().enumerate() {
        if entity_of[node].is_none() && linked_items[node] > 0 {
            nodes.add(name, node);
        }
    }
    let (mut names, mut entities) = (Names::default(), catalog.items().len());
    let messages = training.iter().flat_map(|dialogue| &dialogue.messages);
    for node in messages.flat_map(|message| nodes.find(&words_of(&message.text))).unique() {
        names.add(&graph.nodes[node], entities);
        entity_of[node] = Some(entities);
        entities += 1;
    }

    // Any other neighbour of one item alone could teach nothing that the item's own vector can't.
    let mut neighbours = IndexSet::new();
    let useful = graph.edges.iter().filter(|&&[.., tail]| entity_of[tail].is_some() || linked_items[tail] > 1);
    let edges = useful
        .filter_map(|&[head, relation, tail]| Some([entity_of[head]?, relation, neighbours.insert_full(tail).0]))
        .collect_vec();
    if edges.is_empty() {
        return Err(Error::Invalid(format!(
            "{} links no item of the catalog to another, or to a name in the dialogues; write an item as @id",
            graph.file
        )));
    }
    Ok((EntityGraph { entities, relations: graph.relations, neighbours: neighbours.len(), edges }, names))
}
