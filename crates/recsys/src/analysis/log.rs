//! A log in memory, indexed by conversation. It only grows, so each earlier state is a prefix of it.

use indexmap::IndexSet;

use crate::Chunk;
use crate::chunk::list_scores;
use crate::time::Micros;

const NONE: u32 = u32::MAX;
const NO_TIME: Micros = Micros::MIN;

#[derive(Default)]
pub struct Log {
    pub parts: Vec<Part>,
    pub turns: Vec<Entry>,
    pub items: Interner,
    pub conversations: Interner,
    pub models: Interner,
    pub users: Interner,
    /// Each combination of segments that a turn has.
    pub cohorts: Interner,
    pub has_turns_without_time: bool,
    /// For each conversation, the turn that arrived last.
    last_turns: Vec<u32>,
    part_bytes: usize,
}

/// A chunk's lists. Its other columns are in the log's `turns`.
pub struct Part {
    /// Each turn's list and then its targets, as the chunk's item numbers.
    slots: Vec<u16>,
    scores: Vec<f32>,
    /// Maps the chunk's item numbers to the log's.
    pub items: Vec<u32>,
    pub turns: std::ops::Range<usize>,
    pub time_span: Option<(Micros, Micros)>,
}

/// One turn.
pub struct Entry {
    pub conversation: u32,
    pub model: u32,
    pub user: u32,
    pub cohort: u32,
    /// NaN for none.
    number: f64,
    time: Micros,
    part: u32,
    start: u32,
    listed: u16,
    targets: u16,
    /// The conversation's turn that arrived before this one.
    earlier: u32,
}

impl Entry {
    pub fn number(&self) -> Option<f64> {
        (!self.number.is_nan()).then_some(self.number)
    }

    pub fn time(&self) -> Option<Micros> {
        (self.time != NO_TIME).then_some(self.time)
    }
}

impl Log {
    pub fn extend(&mut self, chunk: Chunk, skip: usize) {
        let items: Vec<u32> = chunk.items().into_iter().map(|id| self.items.number(id)).collect();
        let (first, mut end) = (self.turns.len(), 0);
        for (at, turn) in chunk.turns().enumerate() {
            let start = end;
            end += turn.recommended.len() + turn.targets.len();
            if at < skip {
                continue;
            }
            let conversation = self.conversations.number(turn.details.conversation);
            self.last_turns.resize(self.conversations.len(), NONE);
            let earlier = std::mem::replace(&mut self.last_turns[conversation as usize], self.turns.len() as u32);
            self.has_turns_without_time |= turn.details.time.is_none();
            self.turns.push(Entry {
                conversation,
                model: self.models.number(turn.details.model),
                user: self.users.number(turn.details.user),
                cohort: self.cohorts.number(turn.details.segments),
                number: turn.details.number.unwrap_or(f64::NAN),
                time: turn.details.time.unwrap_or(NO_TIME),
                part: self.parts.len() as u32,
                start: start as u32,
                listed: turn.recommended.len() as u16,
                targets: turn.targets.len() as u16,
                earlier,
            });
        }
        let (time_span, (slots, scores)) = (chunk.time_span(), chunk.into_lists());
        self.part_bytes += size_of::<Part>() + 2 * end + 4 * (items.len() + scores.len());
        self.parts.push(Part { slots, scores, items, turns: first..self.turns.len(), time_span });
    }

    /// Adds to `indexes` those of a conversation's turns among the log's first `length`: by turn number (0 for none),
    /// then by arrival.
    pub fn conversation(&self, conversation: u32, length: usize, indexes: &mut Vec<u32>) {
        let start = indexes.len();
        let mut at = self.last_turns[conversation as usize];
        while at != NONE {
            if (at as usize) < length {
                indexes.push(at);
            }
            at = self.turns[at as usize].earlier;
        }
        let number = |&at: &u32| self.turns[at as usize].number().unwrap_or(0.0);
        indexes[start..].reverse();
        indexes[start..].sort_by(|a, b| number(a).total_cmp(&number(b)));
    }

    /// A turn's list and targets, and the log's item number for each of their values.
    pub fn lists(&self, entry: &Entry) -> (&[u16], &[u16], &[u32]) {
        let part = &self.parts[entry.part as usize];
        let (listed, rest) = part.slots[entry.start as usize..].split_at(entry.listed.into());
        (listed, &rest[..entry.targets.into()], &part.items)
    }

    /// The recommender's score for each item of a turn's list, or none at all.
    pub fn scores(&self, entry: &Entry) -> &[f32] {
        let start = entry.start as usize;
        list_scores(&self.parts[entry.part as usize].scores, start..start + usize::from(entry.listed))
    }

    pub fn earliest_from(&self, from: Micros) -> Option<Micros> {
        let earliest = |part: &Part| match part.time_span? {
            (_, newest) if newest < from => None,
            (oldest, _) if oldest >= from => Some(oldest),
            _ => self.turns[part.turns.clone()].iter().filter_map(Entry::time).filter(|&time| time >= from).min(),
        };
        self.parts.iter().filter_map(earliest).min()
    }

    pub fn bytes(&self) -> usize {
        let names =
            self.items.bytes + self.conversations.bytes + self.models.bytes + self.users.bytes + self.cohorts.bytes;
        self.part_bytes + self.turns.len() * size_of::<Entry>() + names
    }
}

/// Numbers texts in the order of their first appearance.
#[derive(Default)]
pub struct Interner {
    names: IndexSet<Box<str>, foldhash::fast::RandomState>,
    last: usize,
    bytes: usize,
}

impl Interner {
    fn number(&mut self, name: &str) -> u32 {
        // Turns of one conversation or model mostly come together.
        if self.names.get_index(self.last).is_none_or(|last| **last != *name) {
            self.last = self.names.get_index_of(name).unwrap_or_else(|| {
                self.bytes += 48 + name.len();
                self.names.insert_full(name.into()).0
            });
        }
        self.last as u32
    }

    pub fn find(&self, name: &str) -> Option<u32> {
        self.names.get_index_of(name).map(|number| number as u32)
    }

    pub fn name(&self, number: u32) -> &str {
        &self.names[number as usize]
    }

    pub fn names(&self) -> impl Iterator<Item = &str> {
        self.names.iter().map(AsRef::as_ref)
    }

    pub fn len(&self) -> usize {
        self.names.len()
    }
}
