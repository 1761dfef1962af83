//! Who is let in. Each request holds a ticket with the device time that it is still expected to take, and a newcomer
//! is refused when the tickets ahead of it add up to too much.

use std::collections::HashMap;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use evenkeel_common::{Error, Result};

/// Seconds for a byte of text until a route has been measured: about BERT-base on two cores.
const FIRST_GUESS: f64 = 25e-6;
/// What a request costs beyond its text, in bytes.
const REQUEST_BYTES: usize = 16;
/// The weight that a route's past keeps with each new measurement.
const MEMORY: f64 = 0.95;
/// Left of a deadline for answering that a rewrite was given up.
const TIME_TO_ANSWER: f64 = 0.2;

#[derive(Clone, Copy, Debug, PartialEq, Eq, serde::Serialize, serde::Deserialize, utoipa::ToSchema)]
#[serde(rename_all = "lowercase")]
pub enum Priority {
    Interactive,
    Bulk,
}

/// The order in which work is served.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, strum::IntoStaticStr)]
#[strum(serialize_all = "lowercase")]
pub enum Rank {
    Interactive,
    Rewriting,
    Bulk,
}

pub struct Ledger {
    interactive_backlog: Duration,
    bulk_backlog: Duration,
    devices: usize,
    books: Mutex<Books>,
}

#[derive(Default)]
struct Books {
    next_id: u64,
    open: foldhash::HashMap<u64, Account>,
    /// For each kind of request, decaying sums of seconds and of bytes.
    costs: HashMap<&'static str, (f64, f64)>,
}

struct Account {
    rank: Rank,
    /// Seconds still to come.
    expected: f64,
    spent: f64,
}

impl Ledger {
    pub fn new(interactive_backlog: Duration, bulk_backlog: Duration, devices: usize) -> Self {
        Self { interactive_backlog, bulk_backlog, devices, books: Mutex::default() }
    }

    pub fn admit(
        self: &Arc<Self>,
        kind: &'static str,
        priority: Priority,
        timeout: Duration,
        text_bytes: usize,
    ) -> Result<Ticket> {
        let rank = if priority == Priority::Interactive { Rank::Interactive } else { Rank::Bulk };
        self.open(Terms {
            kind,
            rank,
            deadline: Instant::now().checked_add(timeout),
            text_bytes,
            cancelled: Arc::default(),
        })
    }

    pub fn unlimited(self: &Arc<Self>) -> Ticket {
        let terms =
            Terms { kind: "command", rank: Rank::Bulk, deadline: None, text_bytes: 0, cancelled: Arc::default() };
        self.issue(&mut self.books(), terms, 0.0)
    }

    fn open(self: &Arc<Self>, terms: Terms) -> Result<Ticket> {
        let backlog = if terms.rank == Rank::Bulk { self.bulk_backlog } else { self.interactive_backlog };
        let mut books = self.books();
        let rate = books.costs.get(terms.kind).map_or(FIRST_GUESS, |(seconds, bytes)| seconds / bytes);
        let expected = rate * (terms.text_bytes + REQUEST_BYTES) as f64;
        // Within a rank a small request overtakes a large one, so no single request is all ahead of it.
        let most_of_one = expected.max(backlog.as_secs_f64() / 4.0);
        let ahead = books.open.values().filter(|other| other.rank <= terms.rank);
        let ahead: f64 = ahead
            .map(|other| if other.rank == terms.rank { other.expected.min(most_of_one) } else { other.expected })
            .sum();
        let ahead = Duration::from_secs_f64(ahead.max(0.0) / self.devices as f64);
        let time_left = terms.deadline.map(|deadline| deadline.saturating_duration_since(Instant::now()));
        if time_left.is_some_and(|time_left| ahead > backlog.min(time_left)) {
            return Err(Error::Overloaded { ahead });
        }
        Ok(self.issue(&mut books, terms, expected))
    }

    fn issue(self: &Arc<Self>, books: &mut Books, terms: Terms, expected: f64) -> Ticket {
        books.next_id += 1;
        books.open.insert(books.next_id, Account { rank: terms.rank, expected, spent: 0.0 });
        Ticket {
            ledger: self.clone(),
            id: books.next_id,
            issued: Instant::now(),
            cut_short: AtomicBool::new(false),
            terms,
        }
    }

    fn books(&self) -> MutexGuard<'_, Books> {
        self.books.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

#[derive(Clone)]
pub struct Terms {
    kind: &'static str,
    pub rank: Rank,
    pub deadline: Option<Instant>,
    text_bytes: usize,
    pub cancelled: Arc<AtomicBool>,
}

pub struct Ticket {
    pub terms: Terms,
    ledger: Arc<Ledger>,
    id: u64,
    issued: Instant,
    /// What an unfinished request took, like one that ran no model, says nothing of its route's cost.
    cut_short: AtomicBool,
}

impl Ticket {
    /// A ticket for the rewriting part of the same request. This one's scoring is over, so it expects no more.
    pub fn for_rewriting(&self, text_bytes: usize) -> Result<Self> {
        self.update(|account| account.expected = 0.0);
        let deadline =
            self.terms.deadline.zip(self.remaining()).map(|(deadline, left)| deadline - left.mul_f64(TIME_TO_ANSWER));
        self.ledger.open(Terms {
            kind: "rewriting",
            rank: self.terms.rank.max(Rank::Rewriting),
            deadline,
            text_bytes,
            ..self.terms.clone()
        })
    }

    pub fn remaining(&self) -> Option<Duration> {
        self.terms.deadline.map(|deadline| deadline.saturating_duration_since(Instant::now()))
    }

    pub fn check(&self) -> Result<()> {
        let error = match self.terms.cancelled.load(Ordering::Relaxed) {
            true => Error::Cancelled,
            false if self.remaining() == Some(Duration::ZERO) => Error::DeadlinePassed,
            false => return Ok(()),
        };
        self.cut_short.store(true, Ordering::Relaxed);
        Err(error)
    }

    /// Its place within its rank: first come, first served, except that time on the device moves a request back. So a
    /// large request lets small ones pass, and is not starved by them.
    pub fn turn(&self) -> Instant {
        self.issued + Duration::from_secs_f64(2.0 * self.update(|account| account.spent))
    }

    /// Corrects the guess made at admission, once the tokens are counted.
    pub fn expect_at_least(&self, time: Duration) {
        self.update(|account| account.expected = account.expected.max(time.as_secs_f64()));
    }

    pub fn spend(&self, time: Duration) {
        self.update(|account| {
            account.spent += time.as_secs_f64();
            account.expected = (account.expected - time.as_secs_f64()).max(0.0);
        });
    }

    fn update<T>(&self, change: impl FnOnce(&mut Account) -> T) -> T {
        change(self.ledger.books().open.get_mut(&self.id).expect("an account lasts as long as its ticket"))
    }
}

impl Drop for Ticket {
    fn drop(&mut self) {
        let mut books = self.ledger.books();
        if let Some(account) =
            books.open.remove(&self.id).filter(|account| account.spent > 0.0 && !*self.cut_short.get_mut())
        {
            let (seconds, bytes) = books.costs.entry(self.terms.kind).or_default();
            *seconds = *seconds * MEMORY + account.spent;
            *bytes = *bytes * MEMORY + (self.terms.text_bytes + REQUEST_BYTES) as f64;
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const MINUTE: Duration = Duration::from_secs(60);

    fn ledger() -> Arc<Ledger> {
        Arc::new(Ledger::new(Duration::from_secs(1), MINUTE, 1))
    }

    /// Teaches the ledger that a request of no bytes takes 0.15 s, and admits such requests until one is refused.
    fn fill(ledger: &Arc<Ledger>, priority: Priority) -> Vec<Ticket> {
        ledger.admit("route", priority, MINUTE, 0).unwrap().spend(Duration::from_millis(150));
        std::iter::from_fn(|| ledger.admit("route", priority, 10 * MINUTE, 0).ok()).collect()
    }

    #[test]
    fn requests_are_refused_past_the_measured_backlog_and_admitted_again_after() {
        let ledger = ledger();
        let mut admitted = fill(&ledger, Priority::Interactive);
        assert_eq!(admitted.len(), 7);
        assert!(ledger.admit("route", Priority::Bulk, MINUTE, 0).is_ok());
        assert!(matches!(
            ledger.admit("route", Priority::Bulk, Duration::from_millis(500), 0),
            Err(Error::Overloaded { .. })
        ));
        admitted.pop();
        assert!(ledger.admit("route", Priority::Interactive, MINUTE, 0).is_ok());
    }

    #[test]
    fn neither_bulk_work_nor_one_large_request_shuts_out_chat() {
        let ledger = ledger();
        let _bulk = fill(&ledger, Priority::Bulk);
        let _large = ledger.admit("route", Priority::Interactive, MINUTE, 1 << 20).unwrap();
        assert!(ledger.admit("route", Priority::Interactive, MINUTE, 0).is_ok());
    }

    #[test]
    fn rewriting_gives_way_while_scoring_goes_on() {
        let ledger = ledger();
        let request = ledger.admit("route", Priority::Interactive, MINUTE, 0).unwrap();
        let rewrites: Vec<Ticket> = std::iter::from_fn(|| request.for_rewriting(4000).ok()).collect();
        assert_eq!(rewrites.len(), 10);
        assert!(rewrites[0].remaining() < request.remaining());
        assert!(ledger.admit("route", Priority::Interactive, MINUTE, 0).is_ok());
    }
}
