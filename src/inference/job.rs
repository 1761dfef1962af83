//! One request's way through the models.

use std::collections::BTreeMap;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex, PoisonError};
use std::time::Duration;

use itertools::Itertools;

use super::admission::Ticket;
use super::queue::Lane;
use super::registry::Loaded;
use super::{Engine, Model, Role};
use crate::model::{Generator, Readout, Sequence, WordVectors};
use crate::text::Language;
use crate::{Error, Result};

/// Carries a request's priority, deadline and cancellation to every model that it calls. Cheap to clone.
#[derive(Clone)]
pub struct Job {
    engine: Engine,
    ticket: Arc<Ticket>,
    used: Arc<Mutex<BTreeMap<(Role, Language), Loaded>>>,
}

/// Cancels the job when dropped. A handler holds it while it awaits the blocking work.
pub struct CancelOnDrop(Arc<AtomicBool>);

impl Drop for CancelOnDrop {
    fn drop(&mut self) {
        self.0.store(true, Ordering::Relaxed);
    }
}

/// Other scripts go to Russian's models, which are multilingual.
fn served_by(language: Language) -> Language {
    if language == Language::En { Language::En } else { Language::Ru }
}

impl Job {
    pub(super) fn new(engine: Engine, ticket: Ticket) -> Self {
        Self { engine, ticket: Arc::new(ticket), used: Arc::default() }
    }

    pub fn cancel_on_drop(&self) -> CancelOnDrop {
        CancelOnDrop(self.ticket.terms.cancelled.clone())
    }

    /// `DeadlinePassed` or `Cancelled`. Long work that calls no model checks this now and then.
    pub fn check(&self) -> Result<()> {
        self.ticket.check()
    }

    pub fn remaining(&self) -> Option<Duration> {
        self.ticket.remaining()
    }

    /// The same request, behind all interactive scoring and with an earlier deadline, so that there is time to answer
    /// `busy`. `Overloaded` when too much rewriting is ahead.
    pub fn rewriting(&self, text_bytes: usize) -> Result<Self> {
        Ok(Self { ticket: Arc::new(self.ticket.for_rewriting(text_bytes)?), ..self.clone() })
    }

    /// Whether any model is configured for the role.
    pub fn has(&self, role: Role, language: Language) -> bool {
        self.engine.registry.source(role, served_by(language)).is_some()
    }

    /// `Unavailable` while the server loads it, and `Invalid`, naming the flag to give, for a role with no model.
    pub fn model(&self, role: Role, language: Language) -> Result<Model> {
        match self.get(role, language)? {
            Loaded::Encoder(resident) => Ok(Model::new(self.clone(), resident)),
            _ => Err(Error::Internal(format!("{role} is not filled by an encoder"))),
        }
    }

    pub fn word_vectors(&self, language: Language) -> Result<Arc<WordVectors>> {
        match self.get(Role::WordVectors, language)? {
            Loaded::WordVectors(vectors) => Ok(vectors),
            _ => unreachable!("the registry loads word vectors for this role"),
        }
    }

    /// Greedy decoding. `None` for a prompt that is too long, or an output that had not ended after `max_tokens`.
    pub fn generate(&self, language: Language, prompts: &[&str], max_tokens: usize) -> Result<Vec<Option<String>>> {
        match self.get(Role::Generator, language)? {
            Loaded::Generator(generator) => {
                prompts.iter().map(|prompt| self.generate_one(&generator, prompt, max_tokens)).collect()
            }
            _ => unreachable!("the registry loads a generator for this role"),
        }
    }

    /// Each token takes its own turn in the queue, so that an output holds no one back.
    fn generate_one(&self, generator: &Generator, prompt: &str, max_tokens: usize) -> Result<Option<String>> {
        let Some(generation) = generator.start(prompt)? else { return Ok(None) };
        let generation = Arc::new(Mutex::new(generation));
        let stepping = generation.clone();
        let lane = Lane::new(&generator.checkpoint.source.to_string(), move |_, _, _| {
            stepping.lock().unwrap_or_else(PoisonError::into_inner).step().map(|()| vec![Vec::new()])
        });
        for _ in 0..max_tokens {
            self.run(
                &lane,
                Readout::Labels,
                std::iter::once(Ok(Sequence { ids: vec![0], first_segment: 1, focus: 0 })),
            )?;
            if let Some(text) = generator.finished_text(&generation.lock().unwrap_or_else(PoisonError::into_inner))? {
                return Ok(Some(text));
            }
        }
        Ok(None)
    }

    /// Names the version, each model that this job used with its revision and precision, and the given settings.
    pub fn signature(&self, settings: &str) -> String {
        let registry = &self.engine.registry;
        let used = self.used.lock().unwrap_or_else(PoisonError::into_inner);
        let models = used.iter().map(|(&(role, language), loaded)| {
            let name = registry.source(role, language).map(ToString::to_string).unwrap_or_default();
            let about = loaded.revision_and_precision().map(|(revision, precision)| {
                let short = revision.split('+').map(|part| part.get(..8).unwrap_or(part)).join("+");
                format!("@{short} {precision} {}", registry.device())
            });
            format!("{language}.{role}={name}{}", about.unwrap_or_default())
        });
        let version = concat!("evenkeel ", env!("CARGO_PKG_VERSION")).to_owned();
        [version].into_iter().chain(models).chain((!settings.is_empty()).then(|| settings.to_owned())).join("; ")
    }

    fn get(&self, role: Role, language: Language) -> Result<Loaded> {
        let loaded = self.engine.registry.get(role, served_by(language), &self.ticket)?;
        self.used.lock().unwrap_or_else(PoisonError::into_inner).insert((role, served_by(language)), loaded.clone());
        Ok(loaded)
    }

    pub(super) fn run(
        &self,
        lane: &Arc<Lane>,
        readout: Readout,
        sequences: impl Iterator<Item = Result<Sequence>>,
    ) -> Result<Vec<Vec<f32>>> {
        self.engine.scheduler.run(&self.ticket, lane, readout, sequences)
    }
}
