//! The threads that run batches. There is no timer: a batch is what waited while the last one ran.
//!
//! Each GPU has a worker, and so has each CPU thread. Under load the CPU's workers run batches of their own and never
//! wait for each other. When they are all idle and little has arrived, they run it together, which answers it sooner.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, Condvar, Mutex, MutexGuard, PoisonError, mpsc};
use std::time::{Duration, Instant};

use evenkeel_common::{Error, Result};
use itertools::Itertools;

use super::admission::Ticket;
use super::queue::{Batch, Caller, Entry, Lane, Part, Queue};
use crate::model::{Readout, Sequence};

/// The longest that one batch should hold others back.
const BATCH_TIME: Duration = Duration::from_millis(45);
/// Tokens for a CPU thread: enough to pay for reading the weights, and few enough to stay in its cache.
const THREAD_TOKENS: [usize; 2] = [96, 256];
/// The most for a batch that texts leave early, so that those that stay still pay for the upper layers' weights.
const THINNING_TOKENS: usize = 1024;
/// Tokens for a GPU: enough to hide the launches, and few enough to leave memory for the models.
const GPU_TOKENS: [usize; 2] = [2048, 32_768];
/// Sequences are queued in runs, so that the first are computed while the rest are tokenized.
const SUBMIT_RUN: usize = 64;

pub struct Scheduler {
    shared: Arc<Shared>,
    /// One thread each, so that the kernels, which share work on the current pool, keep to it.
    _workers: Vec<rayon::ThreadPool>,
}

struct Shared {
    /// `None` once the scheduler has stopped.
    state: Mutex<Option<State>>,
    work_arrived: Condvar,
    workers: usize,
    /// The threads that run a batch together. GPUs have none.
    team: Option<rayon::ThreadPool>,
}

#[derive(Default)]
struct State {
    queue: Queue,
    /// A batch that is run together takes all workers.
    busy_workers: usize,
}

impl Scheduler {
    /// `cpu_threads` is `None` for GPUs.
    pub fn start(devices: usize, cpu_threads: Option<usize>) -> Result<Self> {
        let pool = |threads| {
            rayon::ThreadPoolBuilder::new()
                .num_threads(threads)
                .thread_name(|_| "inference".into())
                .build()
                .map_err(Error::internal)
        };
        let (workers, team) = (cpu_threads.unwrap_or(devices), cpu_threads.map(pool).transpose()?);
        let shared =
            Arc::new(Shared { state: Mutex::new(Some(State::default())), work_arrived: Condvar::new(), workers, team });
        let start = |worker| {
            let (shared, thread) = (shared.clone(), pool(1)?);
            thread.spawn(move || shared.work(worker % devices));
            Ok(thread)
        };
        Ok(Self { _workers: (0..workers).map(start).collect::<Result<_>>()?, shared })
    }

    /// Queues the sequences as they are made, and waits for an output for each.
    pub fn run(
        &self,
        ticket: &Arc<Ticket>,
        lane: &Arc<Lane>,
        readout: Readout,
        sequences: impl Iterator<Item = Result<Sequence>>,
    ) -> Result<Vec<Vec<f32>>> {
        let (replies, received) = mpsc::channel();
        let replies = Arc::new(replies);
        let span = tracing::debug_span!("queue", model = &*lane.name);
        let caller = Caller { ticket: Arc::downgrade(ticket), replies: Arc::downgrade(&replies), span };
        let (mut count, mut tokens) = (0, 0);
        for sequences in &sequences.chunks(SUBMIT_RUN) {
            ticket.check()?;
            let sequences = sequences.collect::<Result<_>>()?;
            let entry = Entry {
                caller: caller.clone(),
                lane: lane.clone(),
                readout,
                sequences,
                first: count,
                waiting_since: (count == 0).then(Instant::now),
            };
            count += entry.sequences.len();
            tokens += entry.sequences.iter().map(|sequence| sequence.ids.len()).sum::<usize>();
            ticket.expect_at_least(lane.time_of(tokens));
            self.shared.state().as_mut().expect("only dropping stops the scheduler").queue.push(entry);
            self.shared.work_arrived.notify_one();
        }
        let mut outputs = vec![Vec::new(); count];
        while count > 0 {
            let Ok(reply) = received.recv_timeout(ticket.remaining().unwrap_or(Duration::MAX)) else {
                ticket.check()?;
                continue;
            };
            let (first, computed) = reply?;
            count -= computed.len();
            outputs[first..].iter_mut().zip(computed).for_each(|(output, computed)| *output = computed);
        }
        Ok(outputs)
    }
}

impl Drop for Scheduler {
    fn drop(&mut self) {
        *self.shared.state() = None;
        self.shared.work_arrived.notify_all();
    }
}

impl Shared {
    fn state(&self) -> MutexGuard<'_, Option<State>> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn work(&self, device: usize) {
        let mut guard = self.state();
        while let Some(state) = guard.as_mut() {
            let Some((batch, workers)) = self.claim(state) else {
                guard = self.work_arrived.wait(guard).unwrap_or_else(PoisonError::into_inner);
                continue;
            };
            if state.busy_workers < self.workers && !state.queue.is_empty() {
                self.work_arrived.notify_one();
            }
            drop(guard);
            match &self.team {
                Some(team) if workers > 1 => team.install(|| run(batch, device, 1.0)),
                Some(_) => run(batch, device, 1.0 / self.workers as f64),
                None => run(batch, device, 1.0),
            }
            guard = self.state();
            guard.iter_mut().for_each(|state| state.busy_workers -= workers);
        }
    }

    /// The next batch, with how many workers it takes.
    fn claim(&self, state: &mut State) -> Option<(Batch, usize)> {
        if state.busy_workers == self.workers {
            return None;
        }
        let ([fewest, most], sharers) =
            if self.team.is_some() { (THREAD_TOKENS, self.workers) } else { (GPU_TOKENS, 1) };
        let all_idle = state.busy_workers == 0;
        let batch = state.queue.next_batch(|lane, readout, waiting| {
            if all_idle && waiting <= fewest * sharers {
                return waiting;
            }
            let in_time = BATCH_TIME.as_nanos().checked_div(lane.time_of(sharers).as_nanos()).unwrap_or(0) as usize;
            let thins_out = self.team.is_some() && matches!(readout, Readout::EarlyLabels { .. });
            let most = if thins_out { THINNING_TOKENS } else { most };
            // Batches shrink towards the end of the work, so that the workers finish together.
            in_time.min(waiting.div_ceil(self.workers)).clamp(fewest, most)
        })?;
        let workers = if all_idle && state.queue.is_empty() { sharers } else { 1 };
        state.busy_workers += workers;
        Some((batch, workers))
    }
}

/// `share` is how much of the device the batch has. A panic, or a device out of memory, fails this batch and nothing else.
fn run(Batch { lane, readout, sequences, parts }: Batch, device: usize, share: f64) {
    static NUMBER: AtomicU64 = AtomicU64::new(0);
    let number = NUMBER.fetch_add(1, Ordering::Relaxed);
    // A batch serves several requests, so it follows from their spans and is the child of none.
    let span = tracing::debug_span!(parent: None, "batch", number, model = &*lane.name, device).entered();
    parts.iter().for_each(|part| _ = span.follows_from(&part.caller.span));
    let started = Instant::now();
    // One long text can take a slow CPU most of a second, so the model asks between layers whether anyone still waits.
    let wanted_by = |part: &Part| part.caller.ticket.upgrade().ok_or(Error::Cancelled)?.check();
    let check = || if parts.iter().any(|part| wanted_by(part).is_ok()) { Ok(()) } else { Err(Error::Cancelled) };
    let outputs = catch_unwind(AssertUnwindSafe(|| (lane.run)(device, &sequences, readout, &check)));
    let outputs =
        outputs.unwrap_or_else(|_| Err(Error::Internal("the model's worker panicked; the log has the cause".into())));
    let time = started.elapsed();
    let tokens_of = |sequences: &[Sequence]| sequences.iter().map(|sequence| sequence.ids.len()).sum::<usize>();
    let tokens = tokens_of(&sequences);
    if outputs.is_ok() {
        lane.measured(tokens, time.mul_f64(share));
    }

    let (mut outputs, mut rest) =
        (outputs.map(Vec::into_iter).map_err(|cause| cause.prefixed(&lane.name)), &sequences[..]);
    for part in &parts {
        let own = rest.split_off(..part.count).unwrap_or_default();
        if let Some(ticket) = part.caller.ticket.upgrade() {
            ticket.spend(time.mul_f64(share * tokens_of(own) as f64 / tokens.max(1) as f64));
        }
        let (texts, ms) = (part.count, time.as_micros() as f64 / 1000.0);
        part.caller
            .span
            .in_scope(|| tracing::debug!(batch = number, texts, batch_texts = sequences.len(), ms, "computed"));
        let reply = outputs
            .as_mut()
            .map(|outputs| (part.first, outputs.take(part.count).collect()))
            .map_err(|cause| wanted_by(part).err().unwrap_or_else(|| cause.clone()));
        if let Some(replies) = part.caller.replies.upgrade() {
            // The caller may leave at any moment.
            let _ = replies.send(reply);
        }
    }
    metrics::histogram!("evenkeel_batch_texts", "model" => lane.name.clone()).record(sequences.len() as f64);
    metrics::histogram!("evenkeel_batch_seconds", "model" => lane.name.clone()).record(time);
}

#[cfg(test)]
mod tests {
    use super::super::admission::{AdmissionControl, Priority};
    use super::*;

    fn numbered(ids: std::ops::Range<u32>) -> impl Iterator<Item = Result<Sequence>> {
        ids.map(|id| Ok(Sequence { ids: vec![id; 9], first_segment: 9, focus: 0 }))
    }

    /// Gives each sequence's first id, and panics on 13.
    fn echo() -> Arc<Lane> {
        let first_id =
            |sequence: &Sequence| if sequence.ids[0] == 13 { panic!("unlucky") } else { vec![sequence.ids[0] as f32] };
        Lane::new("echo", move |_, sequences, _, _| Ok(sequences.iter().map(first_id).collect()))
    }

    fn admission() -> Arc<AdmissionControl> {
        Arc::new(AdmissionControl::new(Duration::MAX, Duration::MAX, 1))
    }

    #[test]
    fn a_running_batch_learns_that_its_caller_has_left() {
        let ticket = Arc::new(admission().unlimited());
        let cancelled = ticket.request.cancelled.clone();
        let lane = Lane::new("model", move |_, _, _, check| {
            check()?;
            cancelled.store(true, Ordering::Relaxed);
            check().map(|()| vec![Vec::new()])
        });
        let outcome = Scheduler::start(1, Some(1)).unwrap().run(&ticket, &lane, Readout::Labels, numbered(0..1));
        assert!(matches!(outcome, Err(Error::Cancelled)));
    }

    #[test]
    fn each_caller_gets_its_own_outputs_in_order_from_any_device() {
        let (scheduler, lane, admission) = (&Scheduler::start(2, None).unwrap(), &echo(), &admission());
        std::thread::scope(|scope| {
            for ids in (1..9).map(|caller| caller * 1000..caller * 1100) {
                scope.spawn(move || {
                    let outputs = scheduler
                        .run(&Arc::new(admission.unlimited()), lane, Readout::Labels, numbered(ids.clone()))
                        .unwrap();
                    assert_eq!(outputs.concat(), ids.map(|id| id as f32).collect::<Vec<_>>());
                });
            }
        });
    }

    #[test]
    fn a_panic_fails_one_batch_and_the_worker_goes_on() {
        let (scheduler, lane, ticket) =
            (Scheduler::start(1, Some(1)).unwrap(), echo(), Arc::new(admission().unlimited()));
        assert!(matches!(scheduler.run(&ticket, &lane, Readout::Labels, numbered(13..14)), Err(Error::Internal(_))));
        assert_eq!(scheduler.run(&ticket, &lane, Readout::Labels, numbered(14..15)).unwrap(), [[14.0]]);
    }

    #[test]
    fn a_caller_stops_waiting_at_its_deadline() {
        let (release, held) = mpsc::channel::<()>();
        let held = Mutex::new(held);
        let stuck = Lane::new("stuck", move |_, _, _, _| {
            held.lock().unwrap().recv().map(|()| Vec::new()).map_err(Error::internal)
        });
        let ticket = Arc::new(admission().admit("route", Priority::Interactive, Duration::from_millis(20), 0).unwrap());
        let outcome = Scheduler::start(1, Some(1)).unwrap().run(&ticket, &stuck, Readout::Labels, numbered(0..1));
        assert!(matches!(outcome, Err(Error::DeadlinePassed)));
        drop(release);
    }
}
