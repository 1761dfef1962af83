//! How a route runs models: admitted once, off tokio's threads, and cancelled when its client leaves.

use std::collections::HashMap;
use std::sync::{Arc, Mutex, PoisonError};
use std::time::Duration;

use axum::response::{IntoResponse, Response};
use evenkeel_common::{Error, Result};
use evenkeel_engine::inference::Priority;
use evenkeel_models::Job;
use serde::{Deserialize, Serialize};
use tokio::sync::Semaphore;
use utoipa::openapi::{ObjectBuilder, RefOr, Schema, Type};

use super::http::problem::PANICKED;
use super::{AppState, Json};
use crate::api::http::problem::Problem;

/// The most texts in a request that is interactive by default.
const CHAT_TEXTS: usize = 16;
/// About two batches of chat messages.
const THREADS_A_CORE: usize = 40;
const INTERACTIVE_TIMEOUT: Duration = Duration::from_secs(5);
const BULK_TIMEOUT: Duration = Duration::from_secs(10 * 60);
const EVALUATION_TIMEOUT: Duration = Duration::from_secs(60 * 60);

/// A request's `timeout_ms`. As in JSON Schema, `500.0` is an integer too.
#[derive(Clone, Copy, Debug, Deserialize)]
#[serde(try_from = "f64")]
pub struct Timeout(Duration);

impl Timeout {
    const MAX_MS: u64 = 24 * 60 * 60 * 1000;
}

impl TryFrom<f64> for Timeout {
    type Error = String;

    fn try_from(milliseconds: f64) -> Result<Self, String> {
        if milliseconds.fract() != 0.0 || !(1.0..=Self::MAX_MS as f64).contains(&milliseconds) {
            return Err(format!("give from 1 to {} whole milliseconds", Self::MAX_MS));
        }
        Ok(Self(Duration::from_millis(milliseconds as u64)))
    }
}

impl utoipa::ToSchema for Timeout {}

impl utoipa::PartialSchema for Timeout {
    fn schema() -> RefOr<Schema> {
        let description = "Milliseconds until the request is given up with 504. By default 5 s for an interactive \
                           request, 10 minutes for a bulk one and an hour for an evaluation.";
        let integer = ObjectBuilder::new().schema_type(Type::Integer).minimum(Some(1)).maximum(Some(Self::MAX_MS));
        integer.description(Some(description)).into()
    }
}

/// What admission needs to know of a request. `kind` names the route, whose cost for each byte is measured.
pub struct Work {
    kind: &'static str,
    text_bytes: usize,
    priority: Priority,
    bulk_timeout: Duration,
    timeout: Option<Timeout>,
}

impl Work {
    /// Interactive for a few texts, and bulk for more.
    pub fn chat(kind: &'static str, texts: &[impl AsRef<str>]) -> Self {
        let priority = if texts.len() <= CHAT_TEXTS { Priority::Interactive } else { Priority::Bulk };
        Self { priority, ..Self::bulk(kind, texts) }
    }

    pub fn bulk(kind: &'static str, texts: impl IntoIterator<Item = impl AsRef<str>>) -> Self {
        let text_bytes = texts.into_iter().map(|text| text.as_ref().len()).sum();
        Self { kind, text_bytes, priority: Priority::Bulk, bulk_timeout: BULK_TIMEOUT, timeout: None }
    }

    pub fn evaluation(kind: &'static str, texts: impl IntoIterator<Item = impl AsRef<str>>) -> Self {
        Self { bulk_timeout: EVALUATION_TIMEOUT, ..Self::bulk(kind, texts) }
    }

    /// Applies the request's own `priority` and `timeout_ms`.
    pub fn asked(self, priority: Option<Priority>, timeout: Option<Timeout>) -> Self {
        Self { priority: priority.unwrap_or(self.priority), timeout, ..self }
    }

    fn timeout(&self) -> Duration {
        match (self.timeout, self.priority) {
            (Some(Timeout(asked)), _) => asked,
            (None, Priority::Interactive) => INTERACTIVE_TIMEOUT,
            (None, Priority::Bulk) => self.bulk_timeout,
        }
    }
}

/// A request holds a thread while it waits for its batches, and a thread costs about a megabyte. So only enough of them
/// to keep the batches full get one, and the other admitted requests wait their turn. Each route and priority has its
/// own share, so that chat never waits for bulk work's threads.
#[derive(Default)]
pub struct Threads(Mutex<HashMap<(&'static str, bool), Arc<Semaphore>>>);

impl Threads {
    fn of(&self, work: &Work) -> Arc<Semaphore> {
        let new =
            || Semaphore::new(THREADS_A_CORE * std::thread::available_parallelism().map_or(1, usize::from)).into();
        let mut shares = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        shares.entry((work.kind, work.priority == Priority::Interactive)).or_insert_with(new).clone()
    }
}

impl AppState {
    /// Admits the work, then runs `body` and serializes its result on a blocking thread.
    pub async fn run<T: Serialize>(
        &self,
        work: Work,
        body: impl FnOnce(&AppState, &Job) -> Result<T> + Send + 'static,
    ) -> Result<Response, Problem> {
        self.respond(work, Box::new(|state, job| Ok(Json(body(state, job)?).into_response()))).await
    }

    /// `run` for a body that makes its own response.
    pub async fn respond(&self, work: Work, body: Responder) -> Result<Response, Problem> {
        let job = self.models.admit(work.kind, work.priority, work.timeout(), work.text_bytes)?;
        // hyper drops this future when the client disconnects.
        let _cancel = job.cancel_on_drop();
        let (state, threads, span) = (self.clone(), self.threads.of(&work), tracing::Span::current());
        let task = tokio::spawn(async move {
            let _thread = threads.acquire().await.map_err(Error::internal)?;
            job.check()?;
            let in_span = move || span.in_scope(|| body(&state, &job));
            tokio::task::spawn_blocking(in_span).await.map_err(|_| Error::internal(PANICKED))?
        });
        let finished = tokio::time::timeout(work.timeout(), task).await.map_err(|_| Error::DeadlinePassed)?;
        Ok(finished.map_err(Error::internal)??)
    }
}

type Responder = Box<dyn FnOnce(&AppState, &Job) -> Result<Response> + Send>;
