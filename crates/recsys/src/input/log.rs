//! Reads a log in any format into chunks: cut on this thread, parsed on the workers, and handed on in order.

use std::collections::VecDeque;
use std::sync::{Arc, mpsc};

use evenkeel_common::table::{Row, Table};
use evenkeel_common::{Error, Result};
use foldhash::HashSet;
use itertools::Itertools;
use serde::{Deserialize, Serialize};
use xxhash_rust::xxh3::xxh3_64;

use super::fields::Field;
use super::json::{self, BLOCK_BYTES};
use super::ranked_rows::{ITEM, RANK, RankedRows};
use super::table_turns::TurnRows;
use super::{Input, Opened};
use crate::workers::POOL;
use crate::{Catalog, Chunk};

/// If a smaller share of its recommendations is in the catalog, a log probably uses other ids, and is refused.
const MIN_KNOWN_SHARE: f64 = 0.1;
const MAX_BLOCKS_AHEAD: usize = 12;
const EXAMPLES: usize = 5;
/// Bounds the memory of a log that matches nothing.
const MAX_UNKNOWN_COUNTED: usize = 1_000_000;

type Job = Box<dyn FnOnce() -> Result<Vec<Chunk>> + Send>;
type Jobs = Box<dyn FnMut() -> Result<Option<Job>>>;

pub struct LogReader {
    pub catalog: Arc<Catalog>,
    /// What a position in a Bias-CRS log stands for.
    pub item_order: Option<Arc<[String]>>,
}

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
}

impl Receipt {
    /// Items outside the catalog count as unpopular, so a log with other ids would pass for unbiased.
    pub fn require_match(&self, catalog: &Catalog) -> Result<()> {
        match self.known_share {
            Some(share) if share < MIN_KNOWN_SHARE => Err(Error::Invalid(format!(
                "the log hardly matches its catalog: only {:.1}% of its recommendations are catalog items. The log has \
                 ids like {}, and the catalog like {}; use the catalog that this recommender was trained on",
                100.0 * share,
                self.unknown_examples.iter().map(|id| format!("{id:?}")).join(", "),
                catalog.items().iter().take(EXAMPLES).map(|item| format!("{:?}", item.id)).join(", "),
            ))),
            _ => Ok(()),
        }
    }
}

impl LogReader {
    /// Hands `take` the chunks in the file's order, without turns whose `id` came earlier in the file.
    pub fn read(&self, input: Input, mut take: impl FnMut(Chunk) -> Result<()>) -> Result<Receipt> {
        let mut next_job = self.jobs(input)?;
        let mut receipt = ReceiptBuilder::default();
        let mut running: VecDeque<mpsc::Receiver<Result<Vec<Chunk>>>> = VecDeque::new();
        let ahead = (POOL.current_num_threads() + 2).min(MAX_BLOCKS_AHEAD);
        // Kept until the blocks before it are done, so that the first fault in the file is the one reported.
        let mut ending = None;
        loop {
            while ending.is_none() && running.len() < ahead {
                match next_job() {
                    Ok(Some(job)) => {
                        let (sender, receiver) = mpsc::channel();
                        POOL.spawn_fifo(move || _ = sender.send(job()));
                        running.push_back(receiver);
                    }
                    end => ending = Some(end.map(drop)),
                }
            }
            let Some(receiver) = running.pop_front() else { break };
            for chunk in receiver.recv().map_err(|_| Error::internal("parsing the log failed"))?? {
                let new_turns = receipt.take(chunk, &self.catalog);
                if !new_turns.is_empty() {
                    take(new_turns)?;
                }
            }
        }
        ending.transpose()?;
        Ok(receipt.receipt())
    }

    fn jobs(&self, input: Input) -> Result<Jobs> {
        let max_list = input.limits.max_list_items;
        let mapping = Arc::new(input.mapping.clone());
        let mut table = match input.open()? {
            None => return Ok(Box::new(|| Ok(None))),
            Some(Opened::Json(mut blocks)) => {
                return Ok(Box::new(move || {
                    let mapping = mapping.clone();
                    Ok(blocks.next()?.map(|block| Box::new(move || json::parse(&block, &mapping, max_list)) as Job))
                }));
            }
            Some(Opened::Table(source)) => {
                let items = Field::Recommended.names().iter().chain(ITEM).copied().unique().collect_vec();
                Table::new(source, &[Field::Conversation.names(), &items])?
            }
        };
        let has_ranks = table.optional(RANK).and(table.optional(ITEM)).is_some();
        if has_ranks || table.optional(Field::Recommended.names()).is_none() {
            let mut rows = RankedRows::new(table, Arc::clone(&self.catalog), max_list)?;
            return Ok(Box::new(move || Ok(rows.next()?.map(|chunks| Box::new(|| Ok(chunks)) as Job))));
        }
        let parser = Arc::new(TurnRows::new(&table, Arc::clone(&self.catalog), self.item_order.clone(), max_list)?);
        Ok(Box::new(move || {
            let (mut rows, mut bytes, mut row) = (Vec::new(), 0, Row::default());
            while bytes < BLOCK_BYTES && table.read(&mut row)? {
                bytes += 128 + row.cells().map(|cell| cell.len() + 8).sum::<usize>();
                rows.push(row.clone());
            }
            let parser = Arc::clone(&parser);
            Ok((!rows.is_empty()).then(|| Box::new(move || parser.parse(&rows)) as Job))
        }))
    }
}

#[derive(Default)]
struct ReceiptBuilder {
    receipt: Receipt,
    fingerprints: HashSet<u128>,
    unknown: HashSet<u64>,
    recommendations: u64,
    unknown_recommendations: u64,
}

impl ReceiptBuilder {
    fn take(&mut self, chunk: Chunk, catalog: &Catalog) -> Chunk {
        let read = chunk.len();
        let chunk = chunk.retain(|turn| turn.details.fingerprint().is_none_or(|id| self.fingerprints.insert(id)));
        self.receipt.added += chunk.len() as u64;
        self.receipt.skipped += (read - chunk.len()) as u64;
        self.recommendations += chunk.turns().map(|turn| turn.recommended.len() as u64).sum::<u64>();

        let items = chunk.items();
        let unknown = items.iter().positions(|id| catalog.place(id).is_none()).collect_vec();
        if !unknown.is_empty() {
            let mut uses = vec![0; items.len()];
            chunk.turns().for_each(|turn| turn.recommended.iter().for_each(|&at| uses[usize::from(at)] += 1));
            for at in unknown.into_iter().filter(|&at| uses[at] > 0) {
                self.unknown_recommendations += uses[at];
                let is_new =
                    self.unknown.len() < MAX_UNKNOWN_COUNTED && self.unknown.insert(xxh3_64(items[at].as_bytes()));
                if is_new && self.unknown.len() <= EXAMPLES {
                    self.receipt.unknown_examples.push(items[at].to_owned());
                }
            }
        }
        chunk
    }

    fn receipt(self) -> Receipt {
        let known = (self.recommendations - self.unknown_recommendations) as f64;
        let known_share = (self.recommendations > 0).then(|| known / self.recommendations as f64);
        Receipt { unknown_items: self.unknown.len(), known_share, ..self.receipt }
    }
}
