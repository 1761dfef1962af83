//! Turns in a table with one row for each recommended item and its rank.

use std::ops::Range;
use std::sync::Arc;

use evenkeel_common::Result;
use evenkeel_common::table::{Names, Row, Table};
use foldhash::{HashMap, HashSet};
use xxhash_rust::xxh3::xxh3_128;

use super::cell_list;
use super::detail_columns::DetailColumns;
use super::fields::{self, Draft, Fault};
use crate::{Catalog, Chunk, ChunkBuilder, Turn, UNNAMED_TARGET};

pub const ITEM: Names = &["item_id", "item", "movie_id", "recommended_item", "recommendation", "recommended"];
pub const RANK: Names = &["rank", "position"];
const IS_TARGET: Names = &["is_target", "relevant"];

/// A turn's rows may be scattered over about this much memory. Past it, they must stand together.
const WINDOW_BYTES: usize = 64 << 20;

struct OpenTurn {
    draft: Draft<'static>,
    /// Each item's rank, and its id's range in the window's text.
    items: Vec<(f64, Range<u32>)>,
    targets: Vec<String>,
}

pub struct RankedRows {
    table: Table,
    /// Read, but not yet taken into a window.
    row: Option<Row>,
    columns: DetailColumns,
    item: usize,
    rank: usize,
    is_target: Option<usize>,
    catalog: Arc<Catalog>,
    max_list: usize,
    closed: HashSet<u128>,
}

impl RankedRows {
    pub fn new(mut table: Table, catalog: Arc<Catalog>, max_list: usize) -> Result<Self> {
        Ok(Self {
            row: table.next().transpose()?,
            columns: DetailColumns::of(&table),
            item: table.column(ITEM)?,
            rank: table.column(RANK)?,
            is_target: table.optional(IS_TARGET),
            table,
            catalog,
            max_list,
            closed: HashSet::default(),
        })
    }

    /// The turns of the next window, in the order of their first rows.
    pub fn next(&mut self) -> Result<Option<Vec<Chunk>>> {
        let Some(mut row) = self.row.take() else { return Ok(None) };
        let mut turns: Vec<OpenTurn> = Vec::new();
        let mut open: HashMap<u128, usize> = HashMap::default();
        let (mut text, mut key_text, mut held) = (String::new(), Vec::new(), 0);
        loop {
            let draft = self.columns.draft(&row, self.item)?;
            let details = draft.details().map_err(|cause| row.error(cause))?;
            key_text.clear();
            key_text.extend(details.number.unwrap_or(f64::NAN).to_le_bytes());
            key_text.extend(details.conversation.bytes().chain([0xff]).chain(details.model.bytes()));
            let (key, is_numbered) = (xxh3_128(&key_text), details.number.is_some());

            let id = fields::id(row.text(self.item)).map_err(|cause| row.error_in(self.item, cause))?;
            // A row with no item and no rank stands for an empty list.
            let rank =
                if id.is_empty() && row.text(self.rank).is_empty() { None } else { Some(row.number(self.rank)?) };
            let repeats = |&at: &usize| turns[at].items.iter().any(|item| Some(item.0) == rank);
            let current = open.get(&key).copied();
            if is_numbered && current.as_ref().is_some_and(repeats) {
                return Err(row.error_in(self.rank, "this turn has the rank twice; give each of its items its own"));
            }
            // Without turn numbers, a rank that comes again starts the next turn, and an empty list is a whole turn.
            let is_over = |at: &usize| rank.is_none() || turns[*at].items.is_empty() || repeats(at);
            let at = match current.filter(|at| is_numbered || !is_over(at)) {
                Some(at) => at,
                None if held > WINDOW_BYTES => {
                    drop(draft);
                    self.row = Some(row);
                    break;
                }
                None => {
                    if !self.closed.insert(key) && current.is_none() && (is_numbered || rank > Some(1.0)) {
                        return Err(
                            row.error("the rows of this turn are far apart; sort the table by conversation and turn")
                        );
                    }
                    held += 256 + key_text.len();
                    open.insert(key, turns.len());
                    turns.push(OpenTurn { draft: draft.into_owned(), items: Vec::new(), targets: Vec::new() });
                    turns.len() - 1
                }
            };
            let turn = &mut turns[at];
            if let Some(rank) = rank {
                if id.is_empty() {
                    return Err(row.error_in(self.item, "the cell is empty; put an item id in it"));
                }
                turn.items.push((rank, text.len() as u32..(text.len() + id.len()) as u32));
                text.push_str(&id);
            }
            held += 24 + id.len() + self.add_targets(&row, &id, &mut turn.targets)?;
            if turn.items.len().max(turn.targets.len()) > self.max_list {
                return Err(Fault::LongList(self.max_list).at(&row.place_of(self.item)));
            }
            if held > 4 * WINDOW_BYTES {
                return Err(row.error("the rows of the turns are far apart; sort the table by conversation and turn"));
            }
            if !self.table.read(&mut row)? {
                break;
            }
        }
        // A table with only `is_target` has no row to mark for a target that was missed.
        if self.is_target.is_some() && self.columns.targets.is_none() {
            let unmarked = turns.iter_mut().filter(|turn| turn.targets.is_empty());
            unmarked.for_each(|turn| turn.targets.push(UNNAMED_TARGET.into()));
        }
        Ok(Some(build(turns, &text)))
    }

    /// Gives the bytes added.
    fn add_targets(&self, row: &Row, item: &str, targets: &mut Vec<String>) -> Result<usize> {
        let mut named = Vec::new();
        if let Some((column, is_list)) = self.columns.targets {
            named =
                cell_list::split(row.text(column), &self.catalog, is_list).map_err(|why| row.error_in(column, why))?;
        }
        if let Some(column) = self.is_target {
            match row.text(column).to_lowercase().as_str() {
                "1" | "1.0" | "true" | "yes" => named.push(item.into()),
                "" | "0" | "0.0" | "false" | "no" => {}
                _ => return Err(row.error_in(column, "write 1 or 0, or true or false")),
            }
        }
        let mut added = 0;
        for target in &named {
            let target = fields::id(target).map_err(|cause| row.error(cause))?;
            if targets.len() <= self.max_list && !targets.iter().any(|known| *known == target) {
                added += 32 + target.len();
                targets.push(target.into_owned());
            }
        }
        Ok(added)
    }
}

fn build(turns: Vec<OpenTurn>, text: &str) -> Vec<Chunk> {
    let mut builder = ChunkBuilder::default();
    for mut turn in turns {
        turn.items.sort_by(|a, b| a.0.total_cmp(&b.0));
        let ids = turn.items.iter().map(|(_, range)| &text[range.start as usize..range.end as usize]);
        let recommended: Vec<u16> = ids.map(|id| builder.item(id)).collect();
        let targets: Vec<u16> = turn.targets.iter().map(|id| builder.item(id)).collect();
        let details = turn.draft.details().expect("checked when the turn was opened");
        builder.push(Turn { details, recommended: &recommended, targets: &targets, scores: &[] });
    }
    builder.finish()
}
