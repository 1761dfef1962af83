//! Turns in a table with one row for each recommended item, and its rank or its score.

use std::ops::Range;
use std::sync::Arc;

use evenkeel_common::{Error, Result};
use foldhash::{HashMap, HashSet};
use itertools::Itertools;
use xxhash_rust::xxh3::xxh3_128;

use super::cell_list;
use super::layout::{Layout, Shape};
use super::record::{Record, Value};
use crate::input::fields::{self, Draft, Fault, Field};
use crate::input::list::List;
use crate::{Catalog, Chunk, ChunkBuilder, UNNAMED_TARGET};

/// A turn's rows may be scattered over about this much memory. Past it, they must stand together.
const WINDOW_BYTES: usize = 64 << 20;

struct OpenTurn {
    draft: Draft<'static>,
    entries: Vec<Entry>,
    highest_rank: f64,
    targets: Vec<String>,
}

struct Entry {
    /// Where the table has no ranks, minus the score.
    rank: f64,
    score: Option<f32>,
    /// In the window's text.
    id: Range<u32>,
}

/// Turns in the order of their first rows.
#[derive(Default)]
struct Window {
    turns: Vec<OpenTurn>,
    text: String,
    by_key: HashMap<u128, usize>,
    bytes: usize,
}

/// What tells a row's turn from the others.
#[derive(Clone, Copy, Default)]
struct TurnKey {
    hash: u128,
    is_numbered: bool,
}

pub struct ItemRows {
    source: String,
    layout: Layout,
    catalog: Arc<Catalog>,
    max_list: usize,
    window: Window,
    opened: HashSet<u128>,
    /// The columns that a turn's key and named targets come from. Most rows have the same cells there as the last.
    turn_columns: Vec<usize>,
    cells: [Vec<u8>; 2],
    key: TurnKey,
}

impl ItemRows {
    pub fn new(source: String, layout: Layout, catalog: Arc<Catalog>, max_list: usize) -> Self {
        let in_key = |field| matches!(field, Field::Conversation | Field::Number | Field::Model | Field::Time);
        let columns = layout.details.iter().filter_map(|&(field, column)| in_key(field).then_some(column));
        let turn_columns = columns.chain(layout.targets.map(|(column, _)| column)).collect();
        let (window, opened, cells, key) = Default::default();
        Self { source, layout, catalog, max_list, window, opened, turn_columns, cells, key }
    }

    /// Gives the window before this row, if that was full.
    pub fn add(&mut self, row: &impl Record) -> Result<Option<Closed>> {
        let Shape::Items { item, rank: ranks, score: scores, is_target } = self.layout.shape else {
            unreachable!("rows of lists")
        };
        row.check(item)?;
        let is_like_last = self.read_key(row, ranks.is_some())?;
        let TurnKey { hash, is_numbered } = self.key;

        let id = row.value(item).text();
        let id = fields::id(&id).map_err(|cause| row.error_in(item, cause))?;
        let order = ranks.or(scores).expect("the layout has one of them");
        // A row with no item and no rank stands for an empty list.
        let rank = if id.is_empty() && row.value(order).is_empty() { None } else { Some(row.number(order)?) };
        let current = self.window.by_key.get(&hash).copied();
        let mut is_over = false;
        if let Some(turn) = current.filter(|_| ranks.is_some()).map(|at| &self.window.turns[at]) {
            let has = |rank| rank <= turn.highest_rank && turn.entries.iter().any(|entry| entry.rank == rank);
            let repeats = rank.is_some_and(has);
            if is_numbered && repeats {
                return Err(row.error_in(order, "this turn has the rank twice; give each of its items its own"));
            }
            // Without turn numbers, a rank that comes again starts the next turn, and an empty list is a whole turn.
            is_over = !is_numbered && (repeats || rank.is_none() || turn.entries.is_empty());
        }
        let (mut closed, continued) = (None, current.filter(|_| !is_over));
        if continued.is_none() {
            closed = (self.window.bytes > WINDOW_BYTES).then(|| self.close()).flatten();
            let may_come_again = current.is_some() || ranks.is_some() && !is_numbered && rank <= Some(1.0);
            if !self.opened.insert(hash) && !may_come_again {
                return Err(row.error("the rows of this turn are far apart; sort the table by conversation and turn"));
            }
            let draft = self.layout.draft(row)?.into_owned();
            self.window.bytes += 256 + self.cells[0].len() + draft.segment_bytes();
            self.window.by_key.insert(hash, self.window.turns.len());
            let entries = Vec::with_capacity(self.window.turns.last().map_or(0, |last| last.entries.len()));
            self.window.turns.push(OpenTurn { draft, entries, highest_rank: f64::MIN, targets: Vec::new() });
        }

        let Window { turns, text, bytes, .. } = &mut self.window;
        let at = continued.unwrap_or(turns.len() - 1);
        let turn = &mut turns[at];
        if let Some(rank) = rank {
            if id.is_empty() {
                return Err(row.error_in(item, "the cell is empty; put an item id in it"));
            }
            let (rank, score) = match ranks {
                Some(_) => (rank, scores.filter(|&at| !row.value(at).is_empty()).and_then(|at| row.number(at).ok())),
                None => (-rank, Some(rank)),
            };
            let score = score.map(|score| score as f32);
            turn.entries.push(Entry { rank, score, id: text.len() as u32..(text.len() + id.len()) as u32 });
            turn.highest_rank = turn.highest_rank.max(rank);
            text.push_str(&id);
        }
        *bytes += size_of::<Entry>() + id.len();
        let mut targets = match self.layout.targets.filter(|_| !is_like_last || continued.is_none()) {
            Some((column, is_list)) => {
                cell_list::ids(row.value(column), &self.catalog, is_list).map_err(|why| row.error_in(column, why))?
            }
            None => Vec::new(),
        };
        if is_target.map_or(Ok(false), |column| is_marked(row, column))? {
            targets.push(id);
        }
        for target in &targets {
            let target = fields::id(target).map_err(|cause| row.error(cause))?;
            if turn.targets.len() <= self.max_list && !turn.targets.iter().any(|known| *known == target) {
                *bytes += 32 + target.len();
                turn.targets.push(target.into_owned());
            }
        }
        if turn.entries.len().max(turn.targets.len()) > self.max_list {
            return Err(Fault::LongList(self.max_list).at(&row.place_of(item)));
        }
        if *bytes > 4 * WINDOW_BYTES {
            return Err(row.error("the rows of the turns are far apart; sort the table by conversation and turn"));
        }
        Ok(closed)
    }

    /// Sets `key`, and says whether the row's turn columns are as in the last row.
    fn read_key(&mut self, row: &impl Record, has_ranks: bool) -> Result<bool> {
        self.cells.swap(0, 1);
        let [cells, last] = &mut self.cells;
        cells.clear();
        self.turn_columns.iter().for_each(|&column| row.value(column).write(cells));
        if cells == last {
            return Ok(true);
        }
        let draft = self.layout.draft(row)?;
        let details = draft.details().map_err(|cause| row.error(cause))?;
        // With neither numbers nor ranks, only the time can tell a conversation's turns apart.
        let time = details.time.filter(|_| details.number.is_none() && !has_ranks);
        last.clear();
        last.extend(details.number.unwrap_or(f64::NAN).to_le_bytes());
        last.extend(time.unwrap_or_default().to_le_bytes());
        last.extend(details.conversation.bytes().chain([0xff]).chain(details.model.bytes()));
        self.key = TurnKey { hash: xxh3_128(last), is_numbered: details.number.is_some() };
        Ok(false)
    }

    /// `None` if the window is empty.
    pub fn close(&mut self) -> Option<Closed> {
        let Shape::Items { rank, is_target, .. } = self.layout.shape else { unreachable!("rows of lists") };
        (!self.window.turns.is_empty()).then(|| Closed {
            source: self.source.clone(),
            window: std::mem::take(&mut self.window),
            has_ranks: rank.is_some(),
            // A table with only `is_target` has no row to mark for a target that was missed.
            unmarked_is_miss: is_target.is_some() && self.layout.targets.is_none(),
        })
    }
}

fn is_marked(row: &impl Record, column: usize) -> Result<bool> {
    let value = row.value(column);
    let is_any = |words: [&str; 2]| matches!(value, Value::Text(text) if words.iter().any(|word| text.eq_ignore_ascii_case(word)));
    match value.number() {
        Some(1.0) => Ok(true),
        Some(0.0) => Ok(false),
        _ if is_any(["true", "yes"]) => Ok(true),
        _ if is_any(["false", "no"]) || value.is_empty() => Ok(false),
        _ => Err(row.error_in(column, "write 1 or 0, or true or false")),
    }
}

/// A window that gets no more rows.
pub struct Closed {
    source: String,
    window: Window,
    has_ranks: bool,
    unmarked_is_miss: bool,
}

impl Closed {
    pub fn build(self) -> Result<Vec<Chunk>> {
        let (mut builder, mut list) = (ChunkBuilder::default(), List::new(usize::MAX));
        let Window { turns, text, .. } = &self.window;
        let is_lone_row = |turn: &OpenTurn| turn.draft.number.is_none() && turn.entries.len() == 1;
        let is_split = |(a, b): (&OpenTurn, &OpenTurn)| a.draft.conversation() == b.draft.conversation();
        if !self.has_ranks && turns.iter().all(is_lone_row) && turns.iter().tuple_windows().any(is_split) {
            return Err(self.unclear("each row has a time of its own"));
        }
        for turn in turns {
            list.clear();
            for Entry { rank, score, id } in &turn.entries {
                list.items.push(builder.item(&text[id.start as usize..id.end as usize]));
                list.ranks.push(*rank);
                list.scores.extend(score.map(f64::from));
            }
            let details = turn.draft.details().expect("checked when the turn was opened");
            if !self.has_ranks && details.number.is_none() && !list.items.iter().all_unique() {
                return Err(self.unclear(&format!("the conversation {:.40} has an item twice", details.conversation)));
            }
            let mut targets = turn.targets.iter().map(|id| builder.item(id)).collect_vec();
            if self.unmarked_is_miss && targets.is_empty() {
                targets.push(builder.item(UNNAMED_TARGET));
            }
            list.push_turn(details, &targets, &mut builder);
        }
        Ok(builder.finish())
    }

    fn unclear(&self, cause: &str) -> Error {
        Error::Invalid(format!(
            "{}: {cause}, so it is unclear which rows make one list; add a column named turn or rank",
            self.source
        ))
    }
}
