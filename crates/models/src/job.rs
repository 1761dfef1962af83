//! One request's way through the models, which it asks for by role and language.

use std::collections::BTreeSet;
use std::sync::{Arc, Mutex, PoisonError};
use std::time::Duration;

use evenkeel_common::{Error, Result};
use evenkeel_engine::inference::{self, CancelOnDrop, Model, Slot, State};
use evenkeel_engine::model::WordVectors;
use evenkeel_language::Language;
use itertools::Itertools;

use crate::{Models, Role};

/// Carries a request's priority, deadline and cancellation to every model that it calls. Cheap to clone.
#[derive(Clone)]
pub struct Job {
    models: Models,
    inner: inference::Job,
    used: Arc<Mutex<BTreeSet<(Role, Language)>>>,
}

impl Job {
    pub(crate) fn new(models: Models, inner: inference::Job) -> Self {
        Self { models, inner, used: Arc::default() }
    }

    pub fn cancel_on_drop(&self) -> CancelOnDrop {
        self.inner.cancel_on_drop()
    }

    /// `DeadlinePassed` or `Cancelled`. Long work that calls no model checks this now and then.
    pub fn check(&self) -> Result<()> {
        self.inner.check()
    }

    /// Maps the items in order, with a `check` before each.
    pub fn map<T, U>(&self, items: impl IntoIterator<Item = T>, work: impl FnMut(T) -> U) -> Result<Vec<U>> {
        self.checked(items).map_ok(work).collect()
    }

    /// The items, with a `check` before each.
    pub fn checked<T>(&self, items: impl IntoIterator<Item = T>) -> impl Iterator<Item = Result<T>> {
        items.into_iter().map(|item| self.check().map(|()| item))
    }

    pub fn remaining(&self) -> Option<Duration> {
        self.inner.remaining()
    }

    /// The same request, behind all interactive scoring. `Overloaded` when too much rewriting is ahead.
    pub fn rewriting(&self, text_bytes: usize) -> Result<Self> {
        Ok(Self { inner: self.inner.rewriting(text_bytes)?, ..self.clone() })
    }

    /// Whether any model is configured for the role.
    pub fn has(&self, role: Role, language: Language) -> bool {
        self.models.slots.contains_key(&(role, language)) || (role == Role::Generator && self.has_endpoint(language))
    }

    /// Whether the language's generator runs in another server. Then `complete` takes the place of `generate`.
    pub fn has_endpoint(&self, language: Language) -> bool {
        self.models.endpoints.contains_key(&language)
    }

    /// Whether the two languages have the same model, or none, in each of these roles.
    pub fn shares_models(&self, roles: &[Role], languages: [Language; 2]) -> bool {
        let model = |role, language| self.models.slots.get(&(role, language)).map(Arc::as_ptr);
        roles.iter().all(|&role| model(role, languages[0]) == model(role, languages[1]))
    }

    /// `Unavailable` while the server loads it, and `Invalid`, naming the flag to give, for a role with no model.
    pub fn model(&self, role: Role, language: Language) -> Result<Model> {
        self.inner.encoder(self.slot(role, language)?)
    }

    pub fn word_vectors(&self, language: Language) -> Result<Arc<WordVectors>> {
        self.inner.word_vectors(self.slot(Role::WordVectors, language)?)
    }

    /// Greedy decoding. `None` for a prompt that is too long, or an output that had not ended after `max_tokens`.
    pub fn generate(&self, language: Language, prompts: &[&str], max_tokens: usize) -> Result<Vec<Option<String>>> {
        self.inner.generate(self.slot(Role::Generator, language)?, prompts, max_tokens)
    }

    /// The endpoint's reply to each prompt, or `None` where it failed or was too slow.
    pub fn complete(
        &self,
        language: Language,
        instruction: Option<&str>,
        prompts: &[&str],
        max_tokens: usize,
    ) -> Result<Vec<Option<String>>> {
        let endpoint = self.models.endpoints.get(&language);
        let endpoint = endpoint.ok_or_else(|| Error::Internal(format!("{language} has no endpoint")))?;
        self.note_use(Role::Generator, language);
        endpoint.complete(instruction, prompts, max_tokens, self.remaining())
    }

    /// Names the version, each model that this job used with its revision and precision, and the given settings.
    pub fn signature(&self, settings: &str) -> String {
        let used = self.used.lock().unwrap_or_else(PoisonError::into_inner);
        let models = used.iter().filter_map(|&(role, language)| {
            let Some(slot) = self.models.slots.get(&(role, language)) else {
                return Some(format!("{language}.{role}={}", self.models.endpoints.get(&language)?.name()));
            };
            let State::Ready(loaded) = slot.current_state() else { return None };
            let about = loaded.revision_and_precision().map(|(revision, precision)| {
                let short = revision.split('+').map(|part| part.get(..8).unwrap_or(part)).join("+");
                format!("@{short} {precision} {}", self.models.engine.device())
            });
            Some(format!("{language}.{role}={}{}", slot.source, about.unwrap_or_default()))
        });
        let version = concat!("evenkeel ", env!("CARGO_PKG_VERSION")).to_owned();
        [version].into_iter().chain(models).chain((!settings.is_empty()).then(|| settings.to_owned())).join("; ")
    }

    fn slot(&self, role: Role, language: Language) -> Result<&Arc<Slot>> {
        let slot = self.models.slots.get(&(role, language)).ok_or_else(|| {
            let what = if role == Role::WordVectors { "FILE" } else { "NAME_OR_FOLDER" };
            Error::Invalid(format!(
                "no model is configured for {language}.{role}; start evenkeel with --use {language}.{role}={what}"
            ))
        })?;
        self.note_use(role, language);
        Ok(slot)
    }

    fn note_use(&self, role: Role, language: Language) {
        self.used.lock().unwrap_or_else(PoisonError::into_inner).insert((role, language));
    }
}
