//! How a route runs models: admitted once, off tokio's threads, and cancelled when its client leaves.

use std::time::Duration;

use axum::response::{IntoResponse, Response};
use serde::{Deserialize, Serialize};
use utoipa::openapi::{ObjectBuilder, RefOr, Schema, Type};

use super::http::problem::PANICKED;
use super::{AppState, Json};
use crate::inference::{Job, Priority};
use crate::{Error, Result};

/// The most texts in a request that is interactive by default.
const CHAT_TEXTS: usize = 16;
const INTERACTIVE_TIMEOUT: Duration = Duration::from_secs(5);
const BULK_TIMEOUT: Duration = Duration::from_secs(10 * 60);
const EVALUATION_TIMEOUT: Duration = Duration::from_secs(60 * 60);

/// A request's `timeout_ms`.
#[derive(Clone, Copy, Debug, Deserialize)]
#[serde(try_from = "u64")]
pub struct Timeout(Duration);

impl Timeout {
    const MAX_MS: u64 = 24 * 60 * 60 * 1000;
}

impl TryFrom<u64> for Timeout {
    type Error = String;

    fn try_from(milliseconds: u64) -> Result<Self, String> {
        match milliseconds {
            1..=Self::MAX_MS => Ok(Self(Duration::from_millis(milliseconds))),
            _ => Err(format!("give from 1 to {} milliseconds", Self::MAX_MS)),
        }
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

impl AppState {
    /// Admits the work, then runs `body` and serializes its result on a blocking thread.
    pub async fn run<T: Serialize>(
        &self,
        work: Work,
        body: impl FnOnce(&AppState, &Job) -> Result<T> + Send + 'static,
    ) -> Result<Response> {
        self.respond(work, Box::new(|state, job| Ok(Json(body(state, job)?).into_response()))).await
    }

    /// `run` for a body that makes its own response.
    pub async fn respond(&self, work: Work, body: Responder) -> Result<Response> {
        let job = self.engine.admit(work.kind, work.priority, work.timeout(), work.text_bytes)?;
        // hyper drops this future when the client disconnects.
        let _cancel = job.cancel_on_drop();
        let state = self.clone();
        let task = tokio::task::spawn_blocking(move || body(&state, &job));
        let finished = tokio::time::timeout(work.timeout(), task).await.map_err(|_| Error::DeadlinePassed)?;
        finished.map_err(|_| Error::internal(PANICKED))?
    }
}

type Responder = Box<dyn FnOnce(&AppState, &Job) -> Result<Response> + Send>;
