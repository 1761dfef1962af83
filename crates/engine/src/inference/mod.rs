//! The model registry and the batching queue.
//!
//! Everything here blocks the calling thread: routes call it inside `spawn_blocking`, and commands directly.

mod admission;
mod job;
mod model;
mod queue;
mod registry;
mod scheduler;
mod settings;

use std::sync::Arc;
use std::time::Duration;

pub use admission::Priority;
use evenkeel_common::Result;
pub use job::{CancelOnDrop, Job};
pub use model::{Candidate, Model, TokenScores, TokenStates, WindowScores};
pub use registry::{Kind, Loaded, Slot, State};
pub use settings::Settings;

use self::admission::AdmissionControl;
use self::registry::Registry;
use self::scheduler::Scheduler;
use crate::model::Source;

/// The loaded models and the threads that run them. Cheap to clone.
#[derive(Clone)]
pub struct Engine {
    registry: Arc<Registry>,
    scheduler: Arc<Scheduler>,
    admission: Arc<AdmissionControl>,
}

impl Engine {
    pub fn new(settings: &Settings) -> Result<Self> {
        let options = settings.load_options()?;
        Ok(Self {
            scheduler: Arc::new(Scheduler::start(
                options.devices.count(),
                options.devices.is_cpu().then_some(options.threads),
            )?),
            admission: Arc::new(AdmissionControl::new(
                settings.interactive_backlog,
                settings.bulk_backlog,
                options.devices.count(),
            )),
            registry: Arc::new(Registry::new(settings.hub.clone(), options)),
        })
    }

    /// Names a model without loading it. The same source and kind give the same slot, and are loaded once.
    pub fn slot(&self, source: Source, kind: Kind) -> Arc<Slot> {
        self.registry.slot(source, kind)
    }

    /// Starts loading these models, in this order, and returns at once. A failed download is tried again. Offline, a
    /// missing file is an error now.
    pub fn load_in_background(&self, slots: Vec<Arc<Slot>>) -> Result<()> {
        self.registry.load_in_background(slots)
    }

    /// `Unavailable`, with the reason, until everything given to `load_in_background` is loaded.
    pub fn ready(&self) -> Result<()> {
        self.registry.ready()
    }

    /// `Unavailable` once a GPU has failed for good, which only a restart mends.
    pub fn health(&self) -> Result<()> {
        self.registry.health()
    }

    /// `cpu` or `cuda`.
    pub fn device(&self) -> &'static str {
        self.registry.device()
    }

    /// Downloads these models, checks their files, and packs their weights.
    pub fn pull(&self, slots: &[Arc<Slot>]) -> Result<()> {
        self.registry.pull(slots)
    }

    /// Admits a request or refuses it with `Overloaded`, without blocking. `kind` names the route, whose cost for each
    /// byte of text is measured.
    pub fn admit(&self, kind: &'static str, priority: Priority, timeout: Duration, text_bytes: usize) -> Result<Job> {
        Ok(Job::new(self.clone(), self.admission.admit(kind, priority, timeout, text_bytes)?))
    }

    /// For commands: no deadline, no admission, and models are loaded when first asked for.
    pub fn job(&self) -> Job {
        Job::new(self.clone(), self.admission.unlimited())
    }
}
