//! A run of turns, stored by column with its own dictionary of item ids. Chunks never change once built.

mod builder;
mod bytes;

pub use builder::ChunkBuilder;
use itertools::izip;
use xxhash_rust::xxh3::xxh3_128;

use super::time::Micros;

const NO_TIME: Micros = Micros::MIN;

/// The id of a target of which a log says only that it was not recommended.
pub const UNNAMED_TARGET: &str = "";

#[derive(Clone, Debug, Default)]
pub struct Chunk {
    items: Strings,
    /// Each turn's recommended items and then its targets, as indexes into `items`.
    slots: Vec<u16>,
    /// Empty if no turn has scores. Otherwise one for each slot, NaN where there is none.
    scores: Vec<f32>,
    list_lengths: Vec<u16>,
    target_counts: Vec<u16>,
    /// NaN where a turn has no number.
    numbers: Vec<f64>,
    times: Vec<Micros>,
    conversations: Strings,
    models: Strings,
    users: Strings,
    ids: Strings,
    segments: Strings,
}

/// All that a turn says besides its items. An empty text stands for a missing one.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Details<'a> {
    pub conversation: &'a str,
    pub number: Option<f64>,
    pub time: Option<Micros>,
    pub model: &'a str,
    pub user: &'a str,
    pub id: &'a str,
    /// As the `segments` module packs them.
    pub segments: &'a str,
}

impl Details<'_> {
    /// Stands in for the turn's id where repeats are looked for. At 128 bits, no two ids share one.
    pub fn fingerprint(&self) -> Option<u128> {
        (!self.id.is_empty()).then(|| xxh3_128(self.id.as_bytes()))
    }
}

#[derive(Clone, Copy, Debug, Default)]
pub struct Turn<'a> {
    pub details: Details<'a>,
    pub recommended: &'a [u16],
    /// The recommender's score for each recommended item, or none at all.
    pub scores: &'a [f32],
    pub targets: &'a [u16],
}

impl Chunk {
    pub fn len(&self) -> usize {
        self.times.len()
    }

    pub fn is_empty(&self) -> bool {
        self.times.is_empty()
    }

    /// The ids that the turns' item numbers stand for.
    pub fn items(&self) -> Vec<&str> {
        self.items.iter().collect()
    }

    pub fn turns(&self) -> impl Iterator<Item = Turn<'_>> {
        let mut start = 0;
        let texts = [&self.conversations, &self.models, &self.users, &self.ids, &self.segments];
        let [conversations, models, users, ids, segments] = texts.map(Strings::iter);
        let texts = izip!(conversations, models, users, ids, segments);
        izip!(texts, &self.numbers, &self.times, &self.list_lengths, &self.target_counts).map(
            move |((conversation, model, user, id, segments), &number, &time, &listed, &targets)| {
                let list = start..start + usize::from(listed);
                start = list.end + usize::from(targets);
                let (number, time) = ((!number.is_nan()).then_some(number), (time != NO_TIME).then_some(time));
                Turn {
                    details: Details { conversation, number, time, model, user, id, segments },
                    targets: &self.slots[list.end..start],
                    recommended: &self.slots[list.clone()],
                    scores: list_scores(&self.scores, list),
                }
            },
        )
    }

    /// The slots, and their scores for [`list_scores`].
    pub fn into_lists(self) -> (Vec<u16>, Vec<f32>) {
        (self.slots, self.scores)
    }

    /// The earliest and the latest time, if any turn has one.
    pub fn time_span(&self) -> Option<(Micros, Micros)> {
        let times = self.times.iter().copied().filter(|&time| time != NO_TIME);
        times.clone().min().zip(times.max())
    }

    pub fn fill_missing_times(&mut self, arrival: Micros) {
        self.times.iter_mut().filter(|time| **time == NO_TIME).for_each(|time| *time = arrival);
    }

    pub fn fingerprints(&self) -> Vec<u128> {
        self.turns().filter_map(|turn| turn.details.fingerprint()).collect()
    }

    /// The same chunk with only the turns to keep, each of which is asked about once and in order.
    pub fn retain(self, keep: impl FnMut(Turn) -> bool) -> Self {
        let kept: Vec<bool> = self.turns().map(keep).collect();
        if !kept.contains(&false) {
            return self;
        }
        // A part of one chunk always fits in one.
        let mut builder = ChunkBuilder::default();
        let items = self.items();
        self.turns().zip(kept).filter(|(_, kept)| *kept).for_each(|(turn, _)| builder.copy(turn, &items));
        builder.into_chunk()
    }
}

/// The scores of the list in these slots. Empty if it has none.
pub fn list_scores(scores: &[f32], slots: std::ops::Range<usize>) -> &[f32] {
    scores.get(slots).filter(|scores| scores.first().is_some_and(|score| !score.is_nan())).unwrap_or_default()
}

#[derive(Clone, Debug, Default)]
struct Strings {
    text: String,
    lengths: Vec<u16>,
}

impl Strings {
    fn push(&mut self, text: &str) {
        self.text.push_str(text);
        self.lengths.push(text.len().try_into().expect("readers limit the length of an id"));
    }

    fn iter(&self) -> impl Iterator<Item = &str> {
        let mut rest = self.text.as_str();
        self.lengths.iter().map(move |&length| {
            let text;
            (text, rest) = rest.split_at(length.into());
            text
        })
    }
}
