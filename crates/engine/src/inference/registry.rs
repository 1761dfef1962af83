//! Loading each model once, in the background or on first use.

use std::any::Any;
use std::collections::{HashMap, VecDeque};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Condvar, Mutex, MutexGuard, OnceLock, PoisonError, Weak};
use std::time::{Duration, Instant};

use evenkeel_common::{Error, Result};

use super::admission::Ticket;
use super::queue::Lane;
use crate::model::{Checkpoint, Generator, Hub, LoadOptions, LoadedEncoder, Precision, Source, WordVectors};

const FIRST_RETRY: Duration = Duration::from_secs(2);
const LONGEST_RETRY: Duration = Duration::from_secs(60);
/// How often a request that waits for a model looks at its deadline and its client.
const WAIT_STEP: Duration = Duration::from_millis(50);

pub struct Resident {
    pub encoder: Arc<LoadedEncoder>,
    pub lane: Arc<Lane>,
    /// Parsed files from beside the weights, or `None` for one that isn't there.
    pub attachments: Mutex<HashMap<String, Option<Arc<dyn Any + Send + Sync>>>>,
}

#[derive(Clone)]
pub enum Loaded {
    Encoder(Arc<Resident>),
    Generator(Arc<Generator>),
    WordVectors(Arc<WordVectors>),
}

impl Loaded {
    pub fn revision_and_precision(&self) -> Option<(&str, Precision)> {
        match self {
            Self::Encoder(resident) => Some((&resident.encoder.checkpoint.revision, resident.encoder.precision)),
            Self::Generator(generator) => Some((&generator.checkpoint.revision, Precision::F32)),
            Self::WordVectors(_) => None,
        }
    }
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Kind {
    Encoder,
    Generator,
    WordVectors,
}

#[derive(Clone)]
pub enum State {
    /// Loaded on first use.
    Idle,
    Loading,
    Ready(Loaded),
    Failed(Error, Instant),
}

/// A model that is loaded, or will be when it is needed.
pub struct Slot {
    pub source: Source,
    pub kind: Kind,
    state: Mutex<State>,
    /// Whether the server loads it at its start. Then a request doesn't wait for it.
    at_start: AtomicBool,
    changed: Condvar,
}

pub struct Registry {
    slots: Mutex<Vec<Arc<Slot>>>,
    hub: Hub,
    options: LoadOptions,
    device_fault: OnceLock<Error>,
}

impl Registry {
    pub fn new(hub: Hub, options: LoadOptions) -> Self {
        Self { slots: Mutex::default(), hub, options, device_fault: OnceLock::new() }
    }

    pub fn slot(&self, source: Source, kind: Kind) -> Arc<Slot> {
        let mut slots = self.slots();
        if let Some(slot) = slots.iter().find(|slot| slot.source == source && slot.kind == kind) {
            return slot.clone();
        }
        let (state, at_start, changed) = (Mutex::new(State::Idle), AtomicBool::new(false), Condvar::new());
        slots.push_mut(Arc::new(Slot { source, kind, state, at_start, changed })).clone()
    }

    fn slots(&self) -> MutexGuard<'_, Vec<Arc<Slot>>> {
        self.slots.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub fn device(&self) -> &'static str {
        self.options.devices.name()
    }

    /// After a failed batch, finds out whether its device is lost too.
    pub fn check_devices(&self) {
        if let Some(cause) = self.options.devices.fault() {
            self.device_fault
                .get_or_init(|| Error::Unavailable(format!("a GPU has failed ({cause}); restart the server")));
        }
    }

    pub fn health(&self) -> Result<()> {
        self.device_fault.get().cloned().map_or(Ok(()), Err)
    }

    pub fn load_in_background(self: &Arc<Self>, slots: Vec<Arc<Slot>>) -> Result<()> {
        for slot in slots.iter().filter(|slot| self.hub.offline && slot.kind != Kind::WordVectors) {
            Checkpoint::open(&slot.source, &self.hub).map_err(|cause| slot.failure(cause))?;
        }
        for slot in &slots {
            slot.at_start.store(true, Ordering::Relaxed);
            *slot.state() = State::Loading;
        }
        self.spawn_loader(slots.into(), true)
    }

    /// Loads the slots in order. With `retry`, one whose download failed goes to the end of the line.
    fn spawn_loader(self: &Arc<Self>, mut slots: VecDeque<Arc<Slot>>, retry: bool) -> Result<()> {
        let registry = Arc::downgrade(self);
        let load = move || {
            let mut pause = FIRST_RETRY;
            while let Some(slot) = slots.pop_front() {
                if matches!(*slot.state(), State::Failed(..)) {
                    std::thread::sleep(pause);
                    pause = LONGEST_RETRY.min(2 * pause);
                }
                let Some(registry) = Weak::upgrade(&registry) else { return };
                if matches!(registry.load_into(&slot, &registry.hub), Err(Error::Unavailable(_))) && retry {
                    slots.push_back(slot);
                }
            }
        };
        std::thread::Builder::new().name("model-loader".into()).spawn(load).map(drop).map_err(Error::internal)
    }

    fn load_into(&self, slot: &Slot, hub: &Hub) -> Result<()> {
        let started = Instant::now();
        let load = std::panic::AssertUnwindSafe(|| match self.load(slot, hub) {
            // A file may have been damaged since it was fetched.
            Err(Error::Unreadable(_)) if !hub.offline && !hub.refresh => {
                self.load(slot, &Hub { refresh: true, ..hub.clone() })
            }
            outcome => outcome,
        });
        // Threads of its own, so that the memory which packing took is given back when they end.
        let threads =
            rayon::ThreadPoolBuilder::new().num_threads(self.options.threads).build().map_err(Error::internal);
        let outcome = threads.and_then(|threads| {
            threads
                .install(|| std::panic::catch_unwind(load))
                .unwrap_or_else(|_| Err(Error::Invalid("its files do not fit together".into())))
        });
        let outcome = outcome.map_err(|cause| slot.failure(cause));
        let mut state = slot.state();
        match &outcome {
            Ok(_) => {
                tracing::info!(model = %slot.source, seconds = format_args!("{:.2}", started.elapsed().as_secs_f32()), "loaded")
            }
            Err(cause) if slot.loads_at_start() => tracing::error!("{cause}"),
            Err(_) => {}
        }
        *state = outcome.clone().map_or_else(|cause| State::Failed(cause, Instant::now()), State::Ready);
        slot.changed.notify_all();
        outcome.map(drop)
    }

    fn load(&self, slot: &Slot, hub: &Hub) -> Result<Loaded> {
        Ok(match (slot.kind, &slot.source) {
            (Kind::WordVectors, Source::Path(path)) => Loaded::WordVectors(Arc::new(WordVectors::open(path)?)),
            (Kind::WordVectors, _) => {
                return Err(Error::NotFound(
                    "there is no such file; give the path of a word2vec or FastText file".into(),
                ));
            }
            (Kind::Generator, source) => {
                Loaded::Generator(Arc::new(Generator::load(Checkpoint::open(source, hub)?, &self.options)?))
            }
            (Kind::Encoder, source) => {
                let encoder = Arc::new(LoadedEncoder::load(Checkpoint::open(source, hub)?, &self.options)?);
                let running = encoder.clone();
                let lane = Lane::new(&source.to_string(), move |device, sequences, readout, check| {
                    running.run(device, sequences, readout, check)
                });
                Loaded::Encoder(Arc::new(Resident { encoder, lane, attachments: Mutex::default() }))
            }
        })
    }

    pub fn pull(&self, slots: &[Arc<Slot>]) -> Result<()> {
        slots.iter().try_for_each(|slot| self.load_into(slot, &Hub { refresh: true, ..self.hub.clone() }))
    }

    /// Waits for a model that is loaded on first use, and refuses at once for one that the server is still loading.
    pub fn get(self: &Arc<Self>, slot: &Arc<Slot>, ticket: &Ticket) -> Result<Loaded> {
        let mut state = slot.state();
        loop {
            match &*state {
                State::Ready(loaded) => return Ok(loaded.clone()),
                State::Failed(cause, at) if slot.loads_at_start() || at.elapsed() < FIRST_RETRY => {
                    return Err(Error::Unavailable(cause.to_string()));
                }
                State::Loading if slot.loads_at_start() => return Err(slot.still_loading()),
                State::Loading => {}
                State::Idle | State::Failed(..) => {
                    self.spawn_loader([slot.clone()].into(), false)?;
                    *state = State::Loading;
                }
            }
            ticket.check()?;
            state = slot.changed.wait_timeout(state, WAIT_STEP).unwrap_or_else(PoisonError::into_inner).0;
        }
    }

    pub fn ready(&self) -> Result<()> {
        self.health()?;
        let mut loading = Ok(());
        for slot in self.slots().iter().filter(|slot| slot.loads_at_start()) {
            match &*slot.state() {
                State::Failed(cause, _) => return Err(Error::Unavailable(cause.to_string())),
                State::Loading if loading.is_ok() => loading = Err(slot.still_loading()),
                _ => {}
            }
        }
        loading
    }
}

impl Slot {
    pub fn current_state(&self) -> State {
        self.state().clone()
    }

    fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn loads_at_start(&self) -> bool {
        self.at_start.load(Ordering::Relaxed)
    }

    fn failure(&self, cause: Error) -> Error {
        cause.prefixed(&format!("the model {} can't be loaded", self.source))
    }

    fn still_loading(&self) -> Error {
        Error::Unavailable(format!(
            "the model {} is still loading; retry shortly, and see /v1/models for progress",
            self.source
        ))
    }
}
