//! Gathers turns into chunks.

use foldhash::HashMap;

use super::{Chunk, Details, NO_TIME, Turn};

/// Leaves room in a 16-bit dictionary for one more turn with the longest lists that may be allowed.
const FULL_DICTIONARY: usize = 45_000;
const FULL_BYTES: usize = 2 << 20;

#[derive(Default)]
pub struct ChunkBuilder {
    chunk: Chunk,
    /// Ids of up to seven bytes, packed into a number: most are, and this is the hottest lookup in reading a log.
    short_ids: HashMap<u64, u16>,
    long_ids: HashMap<Box<[u8]>, u16>,
    integer_ids: HashMap<i64, u16>,
    full: Vec<Chunk>,
}

impl ChunkBuilder {
    /// The most that the limit on a list's length can be raised to.
    pub const MAX_LIST: usize = 10_000;

    /// The number of an id that has been seen. The id is the first `length` bytes of `bytes`.
    #[inline(always)]
    pub fn known_item(&self, bytes: &[u8], length: usize) -> Option<u16> {
        if length < 8 { self.short_ids.get(&pack(bytes, length)) } else { self.long_ids.get(&bytes[..length]) }.copied()
    }

    /// The item's number in the chunk being built, valid until the next [`Self::push`].
    pub fn item(&mut self, id: &str) -> u16 {
        self.known_item(id.as_bytes(), id.len()).unwrap_or_else(|| {
            let number = self.chunk.items.lengths.len().try_into().expect("a full dictionary ends its chunk");
            self.chunk.items.push(id);
            match id.len() {
                length @ ..8 => self.short_ids.insert(pack(id.as_bytes(), length), number),
                _ => self.long_ids.insert(id.as_bytes().into(), number),
            };
            number
        })
    }

    /// The same for an id that a file holds as an integer.
    #[inline(always)]
    pub fn integer_item(&mut self, id: i64) -> u16 {
        self.integer_ids.get(&id).copied().unwrap_or_else(|| self.new_integer_item(id))
    }

    #[inline(never)]
    fn new_integer_item(&mut self, id: i64) -> u16 {
        let number = self.item(&id.to_string());
        self.integer_ids.insert(id, number);
        number
    }

    pub fn push(&mut self, turn: Turn) {
        self.append(turn);
        self.end_if_full();
    }

    /// Adds all of another chunk's turns.
    pub fn extend(&mut self, chunk: &Chunk) {
        let items = chunk.items();
        for turn in chunk.turns() {
            self.copy(turn, &items);
            self.end_if_full();
        }
    }

    pub fn finish(mut self) -> Vec<Chunk> {
        self.full.extend(Some(self.chunk).filter(|chunk| !chunk.is_empty()));
        self.full
    }

    pub(super) fn copy(&mut self, turn: Turn, items: &[&str]) {
        let mut renumber = |list: &[u16]| list.iter().map(|&at| self.item(items[usize::from(at)])).collect::<Vec<_>>();
        let (recommended, targets) = (renumber(turn.recommended), renumber(turn.targets));
        self.append(Turn { recommended: &recommended, targets: &targets, ..turn });
    }

    pub(super) fn into_chunk(self) -> Chunk {
        self.chunk
    }

    fn append(&mut self, Turn { details, recommended, scores, targets }: Turn) {
        let Details { conversation, number, time, model, user, id, segments } = details;
        let chunk = &mut self.chunk;
        if !scores.is_empty() {
            assert_eq!(scores.len(), recommended.len(), "each item has a score, or none has");
            chunk.scores.resize(chunk.slots.len(), f32::NAN);
            chunk.scores.extend_from_slice(scores);
        }
        chunk.slots.extend_from_slice(recommended);
        chunk.slots.extend_from_slice(targets);
        if !chunk.scores.is_empty() {
            chunk.scores.resize(chunk.slots.len(), f32::NAN);
        }
        chunk.list_lengths.push(recommended.len() as u16);
        chunk.target_counts.push(targets.len() as u16);
        chunk.numbers.push(number.unwrap_or(f64::NAN));
        chunk.times.push(time.unwrap_or(NO_TIME));
        chunk.conversations.push(conversation);
        chunk.models.push(model);
        chunk.users.push(user);
        chunk.ids.push(id);
        chunk.segments.push(segments);
    }

    fn end_if_full(&mut self) {
        let chunk = &self.chunk;
        let texts = [&chunk.items, &chunk.conversations, &chunk.models, &chunk.users, &chunk.ids, &chunk.segments];
        let bytes = 2 * chunk.slots.len()
            + 4 * chunk.scores.len()
            + 30 * chunk.len()
            + texts.iter().map(|column| column.text.len()).sum::<usize>();
        if chunk.items.lengths.len() >= FULL_DICTIONARY || bytes >= FULL_BYTES {
            self.full.push(std::mem::take(&mut self.chunk));
            self.short_ids.clear();
            self.long_ids.clear();
            self.integer_ids.clear();
        }
    }
}

/// The first `length` bytes, fewer than eight, and that length.
#[inline(always)]
fn pack(bytes: &[u8], length: usize) -> u64 {
    let word = bytes.first_chunk().map_or_else(
        || bytes.iter().rev().fold(0, |word, &byte| word << 8 | u64::from(byte)),
        |&word| u64::from_le_bytes(word),
    );
    word & ((1 << (8 * length)) - 1) | (length as u64) << 56
}
