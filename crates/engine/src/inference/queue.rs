//! The work that waits for a device, and how the next batch is picked from it.

use std::collections::VecDeque;
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, Weak, mpsc};
use std::time::{Duration, Instant};

use evenkeel_common::{Check, Result};

use super::admission::{Rank, Ticket};
use crate::model::{Readout, Sequence};

/// More than this many waiting sequences are simply plenty.
const SEQUENCES_COUNTED: usize = 4096;

type Run = dyn Fn(usize, &[Sequence], Readout, Check) -> Result<Vec<Vec<f32>>> + Send + Sync;

/// One model's work, which can share a batch.
pub struct Lane {
    pub name: Arc<str>,
    /// Takes the index of a device, and a check that fails once nobody waits for the batch.
    pub run: Box<Run>,
    nanos_a_token: AtomicU64,
}

impl Lane {
    pub fn new(
        name: &str,
        run: impl Fn(usize, &[Sequence], Readout, Check) -> Result<Vec<Vec<f32>>> + Send + Sync + 'static,
    ) -> Arc<Self> {
        Arc::new(Self { name: name.into(), run: Box::new(run), nanos_a_token: AtomicU64::new(0) })
    }

    /// The measured time of this many tokens: zero until a batch has run.
    pub fn time_of(&self, tokens: usize) -> Duration {
        Duration::from_nanos(self.nanos_a_token.load(Ordering::Relaxed) * tokens as u64)
    }

    pub fn measured(&self, tokens: usize, time: Duration) {
        let (before, now) = (self.nanos_a_token.load(Ordering::Relaxed), time.as_nanos() as u64 / tokens.max(1) as u64);
        self.nanos_a_token.store(if before == 0 { now } else { (3 * before + now) / 4 }, Ordering::Relaxed);
    }
}

/// Outputs, from the sequence with this index on.
pub type Reply = Result<(usize, Vec<Vec<f32>>)>;

/// Who waits for some sequences. It is gone once `replies` can't be upgraded.
#[derive(Clone)]
pub struct Caller {
    pub ticket: Weak<Ticket>,
    pub replies: Weak<mpsc::Sender<Reply>>,
    /// Its wait in the queue, inside whatever span the caller was in.
    pub span: tracing::Span,
}

pub struct Entry {
    pub caller: Caller,
    pub lane: Arc<Lane>,
    pub readout: Readout,
    pub sequences: VecDeque<Sequence>,
    /// The caller's index of the first of `sequences`.
    pub first: usize,
    /// Until its first sequence is taken.
    pub waiting_since: Option<Instant>,
}

pub struct Batch {
    pub lane: Arc<Lane>,
    pub readout: Readout,
    pub sequences: Vec<Sequence>,
    /// Whose the sequences are, in their order.
    pub parts: Vec<Part>,
}

pub struct Part {
    pub caller: Caller,
    pub first: usize,
    pub count: usize,
}

#[derive(Default)]
pub struct Queue {
    entries: Vec<Entry>,
}

impl Queue {
    pub fn is_empty(&self) -> bool {
        self.entries.is_empty()
    }

    pub fn push(&mut self, entry: Entry) {
        self.entries.push(entry);
    }

    /// Fills a batch from the lane and rank of whoever is first. `budget` gives its tokens, from the lane, the readout
    /// and about how many tokens wait. A longer sequence goes alone.
    pub fn next_batch(&mut self, budget: impl FnOnce(&Lane, Readout, usize) -> usize) -> Option<Batch> {
        let mut waiting: Vec<_> = self
            .entries
            .drain(..)
            .filter_map(still_wanted)
            .map(|(ticket, entry)| ((ticket.request.rank, ticket.turn()), entry))
            .collect();
        waiting.sort_by_key(|(place, _)| *place);
        let first = waiting.first().map(|((rank, _), entry)| (*rank, entry.lane.clone(), entry.readout));
        let batch = first.map(|(rank, lane, readout)| {
            let same_rank = waiting.iter_mut().take_while(|((other, _), _)| *other == rank).map(|(_, entry)| entry);
            let entries: Vec<&mut Entry> =
                same_rank.filter(|entry| Arc::ptr_eq(&entry.lane, &lane) && entry.readout == readout).collect();
            let sequences = entries.iter().flat_map(|entry| &entry.sequences).take(SEQUENCES_COUNTED);
            let room = budget(&lane, readout, sequences.map(|sequence| sequence.ids.len()).sum());
            Batch { lane, readout, sequences: Vec::new(), parts: Vec::new() }.filled(entries, room, rank)
        });
        self.entries.extend(waiting.into_iter().map(|(_, entry)| entry).filter(|entry| !entry.sequences.is_empty()));
        metrics::gauge!("evenkeel_queue_depth")
            .set(self.entries.iter().map(|entry| entry.sequences.len()).sum::<usize>() as f64);
        batch
    }
}

impl Batch {
    fn filled(mut self, entries: Vec<&mut Entry>, mut room: usize, rank: Rank) -> Self {
        for entry in entries {
            let before = self.sequences.len();
            while let Some(sequence) =
                entry.sequences.pop_front_if(|next| next.ids.len() <= room || self.sequences.is_empty())
            {
                room = room.saturating_sub(sequence.ids.len());
                self.sequences.push(sequence);
            }
            let count = self.sequences.len() - before;
            if count > 0 {
                self.parts.push(Part { caller: entry.caller.clone(), first: entry.first, count });
                entry.first += count;
                if let Some(since) = entry.waiting_since.take() {
                    metrics::histogram!("evenkeel_queue_wait_seconds", "priority" => <&str>::from(rank))
                        .record(since.elapsed());
                }
            }
            if !entry.sequences.is_empty() {
                break;
            }
        }
        self
    }
}

/// Drops work whose caller has gone or whose deadline has passed, and tells the caller why.
fn still_wanted(entry: Entry) -> Option<(Arc<Ticket>, Entry)> {
    let (ticket, replies) = (entry.caller.ticket.upgrade()?, entry.caller.replies.upgrade()?);
    match ticket.check() {
        Ok(()) => Some((ticket, entry)),
        Err(cause) => {
            // The caller may leave at any moment.
            let _ = replies.send(Err(cause));
            None
        }
    }
}

#[cfg(test)]
mod tests {
    use super::super::admission::{AdmissionControl, Priority};
    use super::*;

    const HOUR: Duration = Duration::from_secs(3600);

    struct Scene {
        queue: Queue,
        admission: Arc<AdmissionControl>,
        replies: Arc<mpsc::Sender<Reply>>,
    }

    impl Scene {
        fn new() -> Self {
            Self {
                queue: Queue::default(),
                admission: Arc::new(AdmissionControl::new(HOUR, HOUR, 1)),
                replies: Arc::new(mpsc::channel().0),
            }
        }

        /// Queues sequences of these lengths, made of `id`.
        fn request(&mut self, id: u32, lane: &Arc<Lane>, priority: Priority, lengths: &[usize]) -> Arc<Ticket> {
            let ticket = Arc::new(self.admission.admit("route", priority, HOUR, 0).unwrap());
            let (replies, span) = (Arc::downgrade(&self.replies), tracing::Span::none());
            let caller = Caller { ticket: Arc::downgrade(&ticket), replies, span };
            let sequences = lengths
                .iter()
                .map(|&length| Sequence { ids: vec![id; length], first_segment: length, focus: 0 })
                .collect();
            self.queue.push(Entry {
                caller,
                lane: lane.clone(),
                readout: Readout::Labels,
                sequences,
                first: 0,
                waiting_since: None,
            });
            ticket
        }

        fn next(&mut self) -> Vec<u32> {
            self.queue
                .next_batch(|_, _, _| 10)
                .iter()
                .flat_map(|batch| &batch.sequences)
                .map(|sequence| sequence.ids[0])
                .collect()
        }
    }

    fn lane() -> Arc<Lane> {
        Lane::new("model", |_, _, _, _| unreachable!("the queue runs nothing"))
    }

    #[test]
    fn a_batch_is_one_lanes_work_up_to_the_budget() {
        let (mut scene, first, second) = (Scene::new(), lane(), lane());
        let _tickets = [(1, &first, [4, 4]), (2, &second, [30, 1]), (3, &first, [2, 2])]
            .map(|(id, lane, lengths)| scene.request(id, lane, Priority::Bulk, &lengths));
        assert_eq!([(); 5].map(|()| scene.next()), [vec![1, 1, 3], vec![2], vec![2], vec![3], vec![]]);
    }

    #[test]
    fn chat_goes_first_and_a_large_request_lets_small_ones_pass() {
        let (mut scene, lane) = (Scene::new(), lane());
        let large = scene.request(1, &lane, Priority::Bulk, &[10; 3]);
        assert_eq!(scene.next(), [1]);
        large.spend(HOUR);
        let _later =
            [scene.request(2, &lane, Priority::Bulk, &[1]), scene.request(3, &lane, Priority::Interactive, &[1])];
        assert_eq!([(); 3].map(|()| scene.next()), [[3], [2], [1]]);
    }

    #[test]
    fn work_that_nobody_waits_for_is_dropped() {
        let (mut scene, lane) = (Scene::new(), lane());
        drop(scene.request(1, &lane, Priority::Bulk, &[1]));
        let tickets = [2, 3].map(|id| scene.request(id, &lane, Priority::Bulk, &[1]));
        tickets[0].request.cancelled.store(true, Ordering::Relaxed);
        assert_eq!([scene.next(), scene.next()], [vec![3], vec![]]);
    }
}
