//! Which model fills each role, and loading each model once, however many roles it fills.

use std::any::Any;
use std::collections::{BTreeMap, HashMap, VecDeque};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Condvar, Mutex, MutexGuard, PoisonError, Weak};
use std::time::{Duration, Instant};

use itertools::Itertools;
use strum::VariantArray;

use super::admission::Ticket;
use super::queue::Lane;
use super::{Role, Settings};
use crate::model::{Checkpoint, Generator, Hub, LoadOptions, LoadedEncoder, Precision, Source, WordVectors};
use crate::text::Language;
use crate::{Error, Result};

const FIRST_RETRY: Duration = Duration::from_secs(2);
const LONGEST_RETRY: Duration = Duration::from_secs(60);
/// How often a request that waits for a model looks at its deadline and its client.
const WAIT_STEP: Duration = Duration::from_millis(50);

#[derive(Clone, Debug, serde::Serialize, utoipa::ToSchema)]
pub struct ModelStatus {
    pub role: Role,
    pub language: Language,
    pub name: String,
    /// The hub's commit or a digest of the files. An adapter's is joined to its base's by `+`.
    pub revision: Option<String>,
    pub device: String,
    pub precision: Option<String>,
    pub state: ModelState,
    pub error: Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, serde::Serialize, utoipa::ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum ModelState {
    /// Loaded on first use.
    Idle,
    Loading,
    Ready,
    Failed,
}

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
enum Kind {
    Encoder,
    Generator,
    WordVectors,
}

enum State {
    Idle,
    Loading,
    Ready(Loaded),
    Failed(Error, Instant),
}

struct Slot {
    source: Source,
    kind: Kind,
    state: Mutex<State>,
    /// Whether the server loads it at its start. Then a request doesn't wait for it.
    at_start: AtomicBool,
    changed: Condvar,
}

pub struct Registry {
    slots: BTreeMap<(Role, Language), Arc<Slot>>,
    hub: Hub,
    options: LoadOptions,
}

impl Registry {
    pub fn new(settings: &Settings, options: LoadOptions) -> Result<Self> {
        let (mut slots, mut by_source) = (BTreeMap::new(), HashMap::new());
        for (&role, language) in Role::VARIANTS.iter().cartesian_product([Language::En, Language::Ru]) {
            let Some(source) = settings.source(role, language)? else { continue };
            let kind = match role {
                Role::Generator => Kind::Generator,
                Role::WordVectors => Kind::WordVectors,
                _ => Kind::Encoder,
            };
            let new = || {
                Arc::new(Slot {
                    source: source.clone(),
                    kind,
                    state: Mutex::new(State::Idle),
                    at_start: AtomicBool::new(false),
                    changed: Condvar::new(),
                })
            };
            slots.insert((role, language), by_source.entry((source.clone(), kind)).or_insert_with(new).clone());
        }
        Ok(Self { slots, hub: settings.hub(), options })
    }

    pub fn source(&self, role: Role, language: Language) -> Option<&Source> {
        self.slots.get(&(role, language)).map(|slot| &slot.source)
    }

    pub fn device(&self) -> &'static str {
        self.options.devices.name()
    }

    fn slots_of(&self, roles: &[Role]) -> Vec<Arc<Slot>> {
        let slots = roles.iter().flat_map(|&role| self.slots.range((role, Language::En)..=(role, Language::Ru)));
        slots.map(|(_, slot)| slot.clone()).unique_by(Arc::as_ptr).collect()
    }

    pub fn load_in_background(self: &Arc<Self>, roles: &[Role]) -> Result<()> {
        let slots = self.slots_of(roles);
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
        let threads = rayon::ThreadPoolBuilder::new().build().map_err(Error::internal);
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
                let lane = Lane::new(&source.to_string(), move |device, sequences, readout| {
                    running.run(device, sequences, readout)
                });
                Loaded::Encoder(Arc::new(Resident { encoder, lane, attachments: Mutex::default() }))
            }
        })
    }

    pub fn pull(&self, roles: &[Role]) -> Result<()> {
        self.slots_of(roles)
            .iter()
            .try_for_each(|slot| self.load_into(slot, &Hub { refresh: true, ..self.hub.clone() }))
    }

    /// Waits for a model that is loaded on first use, and refuses at once for one that the server is still loading.
    pub fn get(self: &Arc<Self>, role: Role, language: Language, ticket: &Ticket) -> Result<Loaded> {
        let slot = self.slots.get(&(role, language)).ok_or_else(|| {
            let what = if role == Role::WordVectors { "FILE" } else { "NAME_OR_FOLDER" };
            Error::Invalid(format!(
                "no model is configured for {language}.{role}; start evenkeel with --use {language}.{role}={what}"
            ))
        })?;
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
        let mut loading = Ok(());
        for slot in self.slots.values().filter(|slot| slot.loads_at_start()) {
            match &*slot.state() {
                State::Failed(cause, _) => return Err(Error::Unavailable(cause.to_string())),
                State::Loading if loading.is_ok() => loading = Err(slot.still_loading()),
                _ => {}
            }
        }
        loading
    }

    pub fn statuses(&self) -> Vec<ModelStatus> {
        let status = |(&(role, language), slot): (_, &Arc<Slot>)| {
            let guard = slot.state();
            let (state, about, error) = match &*guard {
                State::Idle => (ModelState::Idle, None, None),
                State::Loading => (ModelState::Loading, None, None),
                State::Ready(loaded) => (ModelState::Ready, loaded.revision_and_precision(), None),
                State::Failed(cause, _) => (ModelState::Failed, None, Some(cause.to_string())),
            };
            let (revision, precision) =
                about.map(|(revision, precision)| (revision.to_owned(), precision.to_string())).unzip();
            let device = if slot.kind == Kind::WordVectors { "cpu" } else { self.device() }.to_owned();
            ModelStatus { role, language, name: slot.source.to_string(), revision, device, precision, state, error }
        };
        self.slots.iter().map(status).collect()
    }
}

impl Slot {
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
