//! evenkeel's models: the roles that they fill in each language, and those that are built into the binary.
//!
//! The engine loads and runs a model. This crate says which one a job gets when it asks for, say, English toxicity.

pub mod builtin;
mod defaults;
mod endpoint;
mod job;
mod role;
mod settings;
mod status;

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use evenkeel_common::{Error, Result};
use evenkeel_engine::inference::{Engine, Priority, Slot};
use evenkeel_language::Language;
use itertools::Itertools;
use strum::VariantArray;

use self::endpoint::Endpoint;
pub use self::endpoint::EndpointSettings;
pub use self::job::Job;
pub use self::role::Role;
pub use self::settings::{Choice, Preset, Settings};
pub use self::status::{ModelState, ModelStatus};

/// An engine, and the model that fills each role in each language. Cheap to clone.
#[derive(Clone)]
pub struct Models {
    engine: Engine,
    slots: Arc<BTreeMap<(Role, Language), Arc<Slot>>>,
    /// Generators that have no slot, since they run elsewhere.
    endpoints: Arc<BTreeMap<Language, Arc<Endpoint>>>,
}

impl Models {
    pub fn new(settings: &Settings) -> Result<Self> {
        let (engine, mut slots) = (Engine::new(&settings.engine)?, BTreeMap::new());
        let mut endpoints = BTreeMap::new();
        for language in Language::all() {
            let defaults = defaults::of(language, settings.preset)?;
            for &role in Role::VARIANTS {
                let Some(model) = settings.model(role, language, &defaults) else { continue };
                let named = |cause: Error| cause.prefixed(&format!("--use {language}.{role}"));
                if role == Role::Generator && Endpoint::is_address(model) {
                    endpoints.insert(language, Endpoint::new(model, &settings.endpoint).map_err(named)?.into());
                } else {
                    slots.insert((role, language), engine.slot(model.parse().map_err(named)?, role.kind()));
                }
            }
        }
        Ok(Self { engine, slots: Arc::new(slots), endpoints: Arc::new(endpoints) })
    }

    /// Starts loading these roles' models, in this order, and returns at once. Roles with no model are skipped.
    pub fn load_in_background(&self, roles: &[Role]) -> Result<()> {
        self.engine.load_in_background(self.slots_of(roles))
    }

    /// `Unavailable`, with the reason, until everything given to `load_in_background` is loaded.
    pub fn ready(&self) -> Result<()> {
        self.engine.ready()
    }

    /// `Unavailable` once a GPU has failed for good.
    pub fn health(&self) -> Result<()> {
        self.engine.health()
    }

    pub fn statuses(&self) -> Vec<ModelStatus> {
        let device = self.engine.device();
        let own = self.slots.iter().map(|(&(role, language), slot)| ModelStatus::new(role, language, slot, device));
        own.chain(self.endpoints.iter().map(|(&language, endpoint)| ModelStatus::remote(language, endpoint.name())))
            .collect()
    }

    /// Downloads these roles' models, checks their files, and packs their weights.
    pub fn pull(&self, roles: &[Role]) -> Result<()> {
        self.engine.pull(&self.slots_of(roles))
    }

    /// Admits a request or refuses it, as [`Engine::admit`] does.
    pub fn admit(&self, kind: &'static str, priority: Priority, timeout: Duration, text_bytes: usize) -> Result<Job> {
        Ok(Job::new(self.clone(), self.engine.admit(kind, priority, timeout, text_bytes)?))
    }

    /// For commands: no deadline, no admission, and models are loaded when first asked for.
    pub fn job(&self) -> Job {
        Job::new(self.clone(), self.engine.job())
    }

    fn slots_of(&self, roles: &[Role]) -> Vec<Arc<Slot>> {
        let slots = roles.iter().flat_map(|role| self.slots.iter().filter(move |((filled, _), _)| filled == role));
        slots.map(|(_, slot)| slot.clone()).unique_by(Arc::as_ptr).collect()
    }
}
