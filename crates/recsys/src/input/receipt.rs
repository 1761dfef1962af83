//! What reading a log found: its repeats, and how well it matches its catalog.

use std::cmp::Reverse;

use evenkeel_common::{Error, Result};
use foldhash::{HashMap, HashSet};
use itertools::Itertools;
use serde::{Deserialize, Serialize};
use xxhash_rust::xxh3::xxh3_64;

use super::Mapping;
use super::by_title::Matched;
use super::fields::Field;
use crate::{Catalog, Chunk, Turn, UNNAMED_TARGET, segments};

/// If a smaller share of its recommendations is in the catalog, a log probably uses other ids, and is refused.
const MIN_KNOWN_SHARE: f64 = 0.1;
/// Guessed titles and unknown targets are worth a warning from this share on.
const NOTABLE_SHARE: f64 = 0.005;
const EXAMPLES: usize = 5;
const GUESSES_LISTED: usize = 20;
/// These bound the memory of a log that matches nothing, or nothing well.
const MAX_UNKNOWN_COUNTED: usize = 1_000_000;
const MAX_GUESSES_COUNTED: usize = 100_000;

/// What reading a file found.
#[derive(Clone, Debug, Default, Serialize, Deserialize, utoipa::ToSchema)]
#[schema(as = UploadReceipt)]
pub struct Receipt {
    /// Turns taken from this upload.
    pub added: u64,
    /// Turns left out because their `id` had been seen.
    pub skipped: u64,
    /// Distinct recommended items that the catalog lacks, counted up to a million.
    pub unknown_items: usize,
    /// The first few of them.
    pub unknown_examples: Vec<String>,
    /// The share of recommendations whose item is in the catalog.
    pub known_share: Option<f64>,
    /// Recommendations that named their item by its title.
    #[serde(default)]
    #[schema(required)]
    pub matched_titles: u64,
    /// The commonest 20 titles that fit several items, or only one of another year.
    #[serde(default)]
    #[schema(required)]
    pub guessed_titles: Vec<GuessedTitle>,
    /// Reasons to doubt that the file was read as it was meant.
    #[serde(default)]
    #[schema(required)]
    pub warnings: Vec<String>,
}

#[derive(Clone, Debug, Serialize, Deserialize, utoipa::ToSchema)]
pub struct GuessedTitle {
    /// As the log has it.
    pub title: String,
    /// The id and the title of the item that it was taken for.
    pub item: String,
    pub item_title: String,
    /// How often it is recommended or a target.
    pub uses: u64,
}

impl Receipt {
    /// Items outside the catalog count as unpopular, so a log with other ids would pass for unbiased.
    pub fn require_match(&self, catalog: &Catalog) -> Result<()> {
        match self.known_share {
            Some(share) if share < MIN_KNOWN_SHARE => Err(Error::Invalid(format!(
                "the log hardly matches its catalog: only {:.1}% of its recommendations are catalog items. The log has \
                 ids like {}, and the catalog like {}; use the catalog that this recommender was trained on{}",
                100.0 * share,
                self.unknown_examples.iter().map(|id| format!("{id:?}")).join(", "),
                catalog.items().iter().take(EXAMPLES).map(|item| format!("{:?}", item.id)).join(", "),
                if catalog.titles().is_empty() { ", with a title column if the log has titles" } else { "" },
            ))),
            _ => Ok(()),
        }
    }
}

#[derive(Default)]
pub struct ReceiptBuilder {
    receipt: Receipt,
    fingerprints: HashSet<u128>,
    unknown: HashSet<u64>,
    /// Of recommendations, and then of targets.
    totals: [u64; 2],
    unknown_totals: [u64; 2],
    unknown_target: Option<String>,
    guesses: HashMap<String, (usize, u64)>,
    /// What is mapped and has had no value yet, and its path. In JSON only the whole file can show a wrong path.
    unseen: Vec<(Mapped, String)>,
}

enum Mapped {
    Field(Field),
    Segment(String),
}

impl Mapped {
    fn is_in(&self, Turn { details, scores, targets, .. }: Turn) -> bool {
        match self {
            Self::Segment(name) => segments::value(details.segments, name).is_some(),
            Self::Field(Field::Segments) => !details.segments.is_empty(),
            Self::Field(Field::Targets) => !targets.is_empty(),
            Self::Field(Field::Score | Field::Scores) => !scores.is_empty(),
            Self::Field(Field::Number) => details.number.is_some(),
            Self::Field(Field::Time) => details.time.is_some(),
            Self::Field(Field::Model) => !details.model.is_empty(),
            Self::Field(Field::User) => !details.user.is_empty(),
            Self::Field(Field::Id) => !details.id.is_empty(),
            Self::Field(_) => true,
        }
    }
}

impl ReceiptBuilder {
    pub fn new(mapping: &Mapping) -> Self {
        let fields = mapping.fields.iter().map(|(field, path)| (Mapped::Field(*field), path.clone()));
        let segments = mapping.segments.iter().map(|(name, path)| (Mapped::Segment(name.clone()), path.clone()));
        Self { unseen: fields.chain(segments).filter(|(_, path)| !path.is_empty()).collect(), ..Self::default() }
    }

    /// Gives the turns whose ids are new.
    pub fn take(&mut self, matched: Matched, catalog: &Catalog) -> Vec<Chunk> {
        self.receipt.matched_titles += matched.count;
        for (title, place, uses) in matched.guesses {
            if self.guesses.len() < MAX_GUESSES_COUNTED || self.guesses.contains_key(&title) {
                self.guesses.entry(title).or_insert((place, 0)).1 += uses;
            }
        }
        let new_turns = matched.chunks.into_iter().map(|chunk| self.take_chunk(chunk, catalog));
        new_turns.filter(|chunk| !chunk.is_empty()).collect()
    }

    fn take_chunk(&mut self, chunk: Chunk, catalog: &Catalog) -> Chunk {
        let read = chunk.len();
        self.unseen.retain(|(mapped, _)| !chunk.turns().any(|turn| mapped.is_in(turn)));
        let chunk = chunk.retain(|turn| turn.details.fingerprint().is_none_or(|id| self.fingerprints.insert(id)));
        self.receipt.added += chunk.len() as u64;
        self.receipt.skipped += (read - chunk.len()) as u64;
        for turn in chunk.turns() {
            self.totals[0] += turn.recommended.len() as u64;
            self.totals[1] += turn.targets.len() as u64;
        }

        let items = chunk.items();
        let unknown = items.iter().positions(|id| catalog.place(id).is_none()).collect_vec();
        if unknown.is_empty() {
            return chunk;
        }
        let mut uses = vec![[0; 2]; items.len()];
        for turn in chunk.turns() {
            turn.recommended.iter().for_each(|&at| uses[usize::from(at)][0] += 1);
            turn.targets.iter().for_each(|&at| uses[usize::from(at)][1] += 1);
        }
        for (id, [listed, wanted]) in unknown.into_iter().map(|at| (items[at], uses[at])) {
            self.unknown_totals[0] += listed;
            let is_new =
                listed > 0 && self.unknown.len() < MAX_UNKNOWN_COUNTED && self.unknown.insert(xxh3_64(id.as_bytes()));
            if is_new && self.unknown.len() <= EXAMPLES {
                self.receipt.unknown_examples.push(id.to_owned());
            }
            if wanted > 0 && id != UNNAMED_TARGET {
                self.unknown_totals[1] += wanted;
                self.unknown_target.get_or_insert_with(|| id.to_owned());
            }
        }
        chunk
    }

    pub fn receipt(self, catalog: &Catalog) -> Receipt {
        let Self { mut receipt, totals: [listed, wanted], unknown_totals, .. } = self;
        receipt.unknown_items = self.unknown.len();
        receipt.known_share = (listed > 0).then(|| (listed - unknown_totals[0]) as f64 / listed as f64);
        let guesses = self.guesses.iter().map(|(title, &(place, uses))| (Reverse(uses), title, place));
        for (Reverse(uses), title, place) in guesses.k_smallest(GUESSES_LISTED) {
            let item = &catalog.items()[place];
            let item_title = item.title.as_ref().unwrap_or(&item.id).clone();
            receipt.guessed_titles.push(GuessedTitle { title: title.clone(), item: item.id.clone(), item_title, uses });
        }

        let percent = |part: u64, whole: u64| {
            Some(part as f64 / whole as f64).filter(|&share| share >= NOTABLE_SHARE).map(|share| 100.0 * share)
        };
        let guessed = self.guesses.values().map(|&(_, uses)| uses).sum();
        if let Some((percent, first)) = percent(guessed, listed + wanted).zip(receipt.guessed_titles.first()) {
            receipt.warnings.push(format!(
                "{percent:.1}% of the items are titles that fit several of the catalog's, or none of their year, and were \
                 taken for the likeliest, such as {:?} for {:?}; years or ids would settle it",
                first.title, first.item_title
            ));
        }
        if let Some((percent, example)) = percent(unknown_totals[1], wanted).zip(self.unknown_target) {
            receipt.warnings.push(format!(
                "{percent:.1}% of the targets match nothing in the catalog, such as {example:?}. They count as \
                 unpopular, and are hit only by the same text"
            ));
        }
        let unseen = self.unseen.iter().filter(|_| receipt.added > 0);
        receipt.warnings.extend(unseen.map(|(_, path)| format!("no turn has a value for {path}; check the mapping")));
        receipt
    }
}
