//! Puts ids in the place of the titles in a log.

use itertools::Itertools;

use super::fields::is_digits;
use crate::titles::Match;
use crate::{Catalog, Chunk, ChunkBuilder, Turn};

#[derive(Default)]
pub struct Matched {
    pub chunks: Vec<Chunk>,
    /// The recommendations that were titles.
    pub count: u64,
    /// Each title whose item is a guess, that item's place, and how often the title is recommended or a target.
    pub guesses: Vec<(String, usize, u64)>,
}

/// What one of a chunk's items may be.
struct Reading {
    is_id: bool,
    is_number: bool,
    title: Option<Match>,
}

impl Matched {
    /// Without a catalog, nothing is taken for a title.
    pub fn new(chunks: Vec<Chunk>, catalog: Option<&Catalog>) -> Self {
        let Some(catalog) = catalog else { return Self { chunks, ..Self::default() } };
        let mut matched = Self::default();
        chunks.into_iter().for_each(|chunk| matched.add(chunk, catalog));
        matched
    }

    fn add(&mut self, chunk: Chunk, catalog: &Catalog) {
        let items = chunk.items();
        let may_be_title = |id: &&str| !id.is_empty() && !is_digits(id) && catalog.place(id).is_none();
        if !items.iter().copied().filter(may_be_title).any(|id| catalog.titles().find(id).is_some()) {
            return self.chunks.push(chunk);
        }
        let reading = |id: &&str| {
            let (is_id, is_number) = (catalog.place(id).is_some(), is_digits(id));
            Reading { is_id, is_number, title: (is_number || !is_id).then(|| catalog.titles().find(id)).flatten() }
        };
        let readings = items.iter().map(reading).collect_vec();
        let (mut builder, mut uses) = (ChunkBuilder::default(), vec![0; items.len()]);
        for turn in chunk.turns() {
            // `300` is a title among titles, and an id among ids. A target is often an id beside a list of titles.
            let listed = turn.recommended.iter().map(|&at| &readings[usize::from(at)]);
            let titles = listed.clone().filter(|reading| !reading.is_number && reading.title.is_some()).count();
            let among_titles = titles > 0 && titles >= listed.filter(|reading| reading.is_id).count();
            let mut renumber = |&at: &u16, is_target: bool| {
                let at = usize::from(at);
                let Reading { is_id, is_number, title } = readings[at];
                let title = title.filter(|_| !is_number || among_titles && !(is_target && is_id));
                uses[at] += u64::from(title.is_some());
                self.count += u64::from(title.is_some() && !is_target);
                builder.item(title.map_or(items[at], |title| &catalog.items()[title.place].id))
            };
            let recommended = turn.recommended.iter().map(|at| renumber(at, false)).collect_vec();
            let targets = turn.targets.iter().map(|at| renumber(at, true)).collect_vec();
            builder.push(Turn { recommended: &recommended, targets: &targets, ..turn });
        }
        self.chunks.extend(builder.finish());
        for ((text, reading), uses) in items.into_iter().zip(readings).zip(uses) {
            if let Some(title) = reading.title.filter(|title| title.is_guess && uses > 0) {
                self.guesses.push((text.to_owned(), title.place, uses));
            }
        }
    }
}
