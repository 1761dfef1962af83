//! A turn's list while it is read.

use std::ops::Range;

use itertools::Itertools;

use super::fields::{self, Fault};
use crate::{ChunkBuilder, Details, Turn};

/// Numbers a list's items, and keeps the list within its limit.
pub struct List {
    pub items: Vec<u16>,
    /// These two count only if every item has one.
    pub scores: Vec<f64>,
    pub ranks: Vec<f64>,
    limit: usize,
}

impl List {
    pub fn new(limit: usize) -> Self {
        Self { items: Vec::new(), scores: Vec::new(), ranks: Vec::new(), limit }
    }

    pub fn clear(&mut self) {
        self.items.clear();
        self.scores.clear();
        self.ranks.clear();
    }

    #[inline(always)]
    pub fn push_known(&mut self, item: u16) -> Result<(), Fault> {
        if self.items.len() == self.limit {
            return Err(Fault::LongList(self.limit));
        }
        self.items.push(item);
        Ok(())
    }

    pub fn push(&mut self, text: &str, builder: &mut ChunkBuilder) -> Result<(), Fault> {
        self.push_known(builder.item(&fields::id(text)?))
    }

    /// The id is a part of the text. One that has been seen is not copied or checked again.
    #[inline(always)]
    pub fn push_part(&mut self, text: &str, part: Range<usize>, builder: &mut ChunkBuilder) -> Result<(), Fault> {
        match builder.known_item(&text.as_bytes()[part.start..], part.len()) {
            Some(item) => self.push_known(item),
            None => self.push(&text[part], builder),
        }
    }

    pub fn extend_integers(&mut self, ids: &[i64], builder: &mut ChunkBuilder) -> Result<(), Fault> {
        if self.items.len() + ids.len() > self.limit {
            return Err(Fault::LongList(self.limit));
        }
        self.items.extend(ids.iter().map(|&id| builder.integer_item(id)));
        Ok(())
    }

    /// For items that come in no order. Equal scores keep the order of the file.
    pub fn rank_by_score(&mut self) {
        self.ranks = self.scores.iter().map(|score| -score).collect();
    }

    /// Adds the turn to the builder, with this list in the order of its ranks.
    pub fn push_turn(&mut self, details: Details, targets: &[u16], builder: &mut ChunkBuilder) {
        if self.scores.len() != self.items.len() {
            self.scores.clear();
        }
        if self.ranks.len() == self.items.len() && !self.ranks.is_sorted() {
            // Adding zero makes -0 equal to 0.
            let by_rank = |&a: &usize, &b: &usize| (self.ranks[a] + 0.0).total_cmp(&(self.ranks[b] + 0.0));
            let order = (0..self.items.len()).sorted_by(by_rank).collect_vec();
            self.items = order.iter().map(|&at| self.items[at]).collect();
            self.scores = order.iter().filter_map(|&at| self.scores.get(at).copied()).collect();
        }
        let scores = self.scores.iter().map(|&score| (score as f32).clamp(f32::MIN, f32::MAX)).collect_vec();
        builder.push(Turn { details, recommended: &self.items, scores: &scores, targets });
    }
}
