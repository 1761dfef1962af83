//! One request's way through the models.

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex, PoisonError};
use std::time::Duration;

use evenkeel_common::{Error, Result};

use super::admission::Ticket;
use super::queue::Lane;
use super::registry::Loaded;
use super::{Engine, Model, Slot};
use crate::model::{Generator, Readout, Sequence, WordVectors};

/// Carries a request's priority, deadline and cancellation to every model that it calls. Cheap to clone.
#[derive(Clone)]
pub struct Job {
    engine: Engine,
    ticket: Arc<Ticket>,
}

/// Cancels the job when dropped. A handler holds it while it awaits the blocking work.
pub struct CancelOnDrop(Arc<AtomicBool>);

impl Drop for CancelOnDrop {
    fn drop(&mut self) {
        self.0.store(true, Ordering::Relaxed);
    }
}

impl Job {
    pub(super) fn new(engine: Engine, ticket: Ticket) -> Self {
        Self { engine, ticket: Arc::new(ticket) }
    }

    pub fn cancel_on_drop(&self) -> CancelOnDrop {
        CancelOnDrop(self.ticket.request.cancelled.clone())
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

    /// `Unavailable` while it loads in the background. Any other model is loaded now, if this is its first use.
    pub fn encoder(&self, slot: &Arc<Slot>) -> Result<Model> {
        match self.get(slot)? {
            Loaded::Encoder(resident) => Ok(Model::new(self.clone(), resident)),
            _ => Err(Error::Internal(format!("{} is no encoder", slot.source))),
        }
    }

    pub fn word_vectors(&self, slot: &Arc<Slot>) -> Result<Arc<WordVectors>> {
        match self.get(slot)? {
            Loaded::WordVectors(vectors) => Ok(vectors),
            _ => Err(Error::Internal(format!("{} holds no word vectors", slot.source))),
        }
    }

    /// Greedy decoding. `None` for a prompt that is too long, or an output that had not ended after `max_tokens`.
    pub fn generate(&self, slot: &Arc<Slot>, prompts: &[&str], max_tokens: usize) -> Result<Vec<Option<String>>> {
        match self.get(slot)? {
            Loaded::Generator(generator) => {
                prompts.iter().map(|prompt| self.generate_one(&generator, prompt, max_tokens)).collect()
            }
            _ => Err(Error::Internal(format!("{} is no generator", slot.source))),
        }
    }

    /// Each token takes its own turn in the queue, so that an output holds no one back.
    fn generate_one(&self, generator: &Generator, prompt: &str, max_tokens: usize) -> Result<Option<String>> {
        let Some(generation) = generator.start(prompt)? else { return Ok(None) };
        let generation = Arc::new(Mutex::new(generation));
        let stepping = generation.clone();
        let lane = Lane::new(&generator.checkpoint.source.to_string(), move |_, _, _, _| {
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

    fn get(&self, slot: &Arc<Slot>) -> Result<Loaded> {
        self.engine.registry.get(slot, &self.ticket)
    }

    pub(super) fn run(
        &self,
        lane: &Arc<Lane>,
        readout: Readout,
        sequences: impl Iterator<Item = Result<Sequence>>,
    ) -> Result<Vec<Vec<f32>>> {
        let outputs = self.engine.scheduler.run(&self.ticket, lane, readout, sequences);
        if matches!(outputs, Err(Error::Internal(_))) {
            self.engine.registry.check_devices();
        }
        outputs
    }
}
