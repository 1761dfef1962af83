//! Admission control. Each request holds a ticket with the device time that it is still expected to take, and a newcomer
//! is refused when the tickets ahead of it add up to too much.

use std::collections::HashMap;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use evenkeel_common::{Error, Result};

/// Seconds for a byte of text until a route has been measured: about BERT-base on two cores.
const INITIAL_COST: f64 = 25e-6;
/// What a request costs beyond its text, in bytes.
const REQUEST_BYTES: usize = 16;
/// The weight that a route's past keeps with each new measurement.
const DECAY: f64 = 0.95;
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

pub struct AdmissionControl {
    interactive_backlog: Duration,
    bulk_backlog: Duration,
    devices: usize,
    state: Mutex<State>,
}

#[derive(Default)]
struct State {
    next_id: u64,
    in_flight: foldhash::HashMap<u64, Usage>,
    /// For each kind of request, decaying sums of seconds and of bytes.
    costs: HashMap<&'static str, (f64, f64)>,
}

struct Usage {
    rank: Rank,
    /// Seconds still to come.
    expected: f64,
    spent: f64,
}

impl AdmissionControl {
    pub fn new(interactive_backlog: Duration, bulk_backlog: Duration, devices: usize) -> Self {
        Self { interactive_backlog, bulk_backlog, devices, state: Mutex::default() }
    }

    pub fn admit(
        self: &Arc<Self>,
        kind: &'static str,
        priority: Priority,
        timeout: Duration,
        text_bytes: usize,
    ) -> Result<Ticket> {
        let rank = if priority == Priority::Interactive { Rank::Interactive } else { Rank::Bulk };
        self.try_issue(Request {
            kind,
            rank,
            deadline: Instant::now().checked_add(timeout),
            text_bytes,
            cancelled: Arc::default(),
        })
    }

    pub fn unlimited(self: &Arc<Self>) -> Ticket {
        let request =
            Request { kind: "command", rank: Rank::Bulk, deadline: None, text_bytes: 0, cancelled: Arc::default() };
        self.issue(&mut self.state(), request, 0.0)
    }

    fn try_issue(self: &Arc<Self>, request: Request) -> Result<Ticket> {
        let backlog = if request.rank == Rank::Bulk { self.bulk_backlog } else { self.interactive_backlog };
        let mut state = self.state();
        let rate = state.costs.get(request.kind).map_or(INITIAL_COST, |(seconds, bytes)| seconds / bytes);
        let expected = rate * (request.text_bytes + REQUEST_BYTES) as f64;
        // Within a rank a small request overtakes a large one, so no single request is all ahead of it.
        let most_of_one = expected.max(backlog.as_secs_f64() / 4.0);
        let ahead = state.in_flight.values().filter(|other| other.rank <= request.rank);
        let ahead: f64 = ahead
            .map(|other| if other.rank == request.rank { other.expected.min(most_of_one) } else { other.expected })
            .sum();
        let ahead = Duration::from_secs_f64(ahead.max(0.0) / self.devices as f64);
        let time_left = request.deadline.map(|deadline| deadline.saturating_duration_since(Instant::now()));
        if time_left.is_some_and(|time_left| ahead > backlog.min(time_left)) {
            return Err(Error::Overloaded { ahead });
        }
        Ok(self.issue(&mut state, request, expected))
    }

    fn issue(self: &Arc<Self>, state: &mut State, request: Request, expected: f64) -> Ticket {
        state.next_id += 1;
        state.in_flight.insert(state.next_id, Usage { rank: request.rank, expected, spent: 0.0 });
        Ticket {
            admission: self.clone(),
            id: state.next_id,
            issued: Instant::now(),
            cut_short: AtomicBool::new(false),
            request,
        }
    }

    fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

#[derive(Clone)]
pub struct Request {
    kind: &'static str,
    pub rank: Rank,
    pub deadline: Option<Instant>,
    text_bytes: usize,
    pub cancelled: Arc<AtomicBool>,
}

pub struct Ticket {
    pub request: Request,
    admission: Arc<AdmissionControl>,
    id: u64,
    issued: Instant,
    /// What an unfinished request took, like one that ran no model, says nothing of its route's cost.
    cut_short: AtomicBool,
}

impl Ticket {
    /// A ticket for the rewriting part of the same request. This one's scoring is over, so it expects no more.
    pub fn for_rewriting(&self, text_bytes: usize) -> Result<Self> {
        self.update(|usage| usage.expected = 0.0);
        let deadline =
            self.request.deadline.zip(self.remaining()).map(|(deadline, left)| deadline - left.mul_f64(TIME_TO_ANSWER));
        self.admission.try_issue(Request {
            kind: "rewriting",
            rank: self.request.rank.max(Rank::Rewriting),
            deadline,
            text_bytes,
            ..self.request.clone()
        })
    }

    pub fn remaining(&self) -> Option<Duration> {
        self.request.deadline.map(|deadline| deadline.saturating_duration_since(Instant::now()))
    }

    pub fn check(&self) -> Result<()> {
        let error = match self.request.cancelled.load(Ordering::Relaxed) {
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
        self.issued + Duration::from_secs_f64(2.0 * self.update(|usage| usage.spent))
    }

    /// Corrects the guess made at admission, once the tokens are counted.
    pub fn expect_at_least(&self, time: Duration) {
        self.update(|usage| usage.expected = usage.expected.max(time.as_secs_f64()));
    }

    pub fn spend(&self, time: Duration) {
        self.update(|usage| {
            usage.spent += time.as_secs_f64();
            usage.expected = (usage.expected - time.as_secs_f64()).max(0.0);
        });
    }

    fn update<T>(&self, change: impl FnOnce(&mut Usage) -> T) -> T {
        change(self.admission.state().in_flight.get_mut(&self.id).expect("an entry lasts as long as its ticket"))
    }
}

impl Drop for Ticket {
    fn drop(&mut self) {
        let mut state = self.admission.state();
        if let Some(usage) =
            state.in_flight.remove(&self.id).filter(|usage| usage.spent > 0.0 && !*self.cut_short.get_mut())
        {
            let (seconds, bytes) = state.costs.entry(self.request.kind).or_default();
            *seconds = *seconds * DECAY + usage.spent;
            *bytes = *bytes * DECAY + (self.request.text_bytes + REQUEST_BYTES) as f64;
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const MINUTE: Duration = Duration::from_secs(60);

    fn admission() -> Arc<AdmissionControl> {
        Arc::new(AdmissionControl::new(Duration::from_secs(1), MINUTE, 1))
    }

    /// Teaches it that a request of no bytes takes 0.15 s, and admits such requests until one is refused.
    fn fill(admission: &Arc<AdmissionControl>, priority: Priority) -> Vec<Ticket> {
        admission.admit("route", priority, MINUTE, 0).unwrap().spend(Duration::from_millis(150));
        std::iter::from_fn(|| admission.admit("route", priority, 10 * MINUTE, 0).ok()).collect()
    }

    #[test]
    fn requests_are_refused_past_the_measured_backlog_and_admitted_again_after() {
        let admission = admission();
        let mut admitted = fill(&admission, Priority::Interactive);
        assert_eq!(admitted.len(), 7);
        assert!(admission.admit("route", Priority::Bulk, MINUTE, 0).is_ok());
        assert!(matches!(
            admission.admit("route", Priority::Bulk, Duration::from_millis(500), 0),
            Err(Error::Overloaded { .. })
        ));
        admitted.pop();
        assert!(admission.admit("route", Priority::Interactive, MINUTE, 0).is_ok());
    }

    #[test]
    fn neither_bulk_work_nor_one_large_request_shuts_out_chat() {
        let admission = admission();
        let _bulk = fill(&admission, Priority::Bulk);
        let _large = admission.admit("route", Priority::Interactive, MINUTE, 1 << 20).unwrap();
        assert!(admission.admit("route", Priority::Interactive, MINUTE, 0).is_ok());
    }

    #[test]
    fn rewriting_gives_way_while_scoring_goes_on() {
        let admission = admission();
        let scoring = admission.admit("route", Priority::Interactive, MINUTE, 0).unwrap();
        let rewrites: Vec<Ticket> = std::iter::from_fn(|| scoring.for_rewriting(4000).ok()).collect();
        assert_eq!(rewrites.len(), 10);
        assert!(rewrites[0].remaining() < scoring.remaining());
        assert!(admission.admit("route", Priority::Interactive, MINUTE, 0).is_ok());
    }
}
