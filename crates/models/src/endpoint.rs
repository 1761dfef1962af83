//! A generator that runs in another server, which `--use LANGUAGE.generator=URL` names.

use std::sync::LazyLock;
use std::time::Duration;

use evenkeel_common::{Error, Result};
use evenkeel_completions::{Client, Failure};
use futures_util::{StreamExt, stream};
use serde_json::json;
use tokio::runtime::Runtime;
use tokio::time::Instant;

const REQUESTS_AT_ONCE: usize = 16;

/// Jobs are synchronous, and commands have no runtime of their own.
static RUNTIME: LazyLock<Result<Runtime>> = LazyLock::new(|| {
    tokio::runtime::Builder::new_multi_thread().worker_threads(1).enable_all().build().map_err(Error::internal)
});

/// The flags `--generator-model`, `--generator-key` and `--generator-timeout`.
#[derive(Clone)]
pub struct EndpointSettings {
    pub model: Option<String>,
    pub key: Option<String>,
    pub timeout: Duration,
}

pub struct Endpoint {
    client: Client,
    timeout: Duration,
}

impl Endpoint {
    pub(crate) fn is_address(model: &str) -> bool {
        model.contains("://")
    }

    pub(crate) fn new(url: &str, settings: &EndpointSettings) -> Result<Self> {
        let model = settings.model.clone();
        let model = model.ok_or_else(|| Error::Invalid("name the endpoint's model with --generator-model".into()))?;
        Ok(Self { client: Client::new(url, model, settings.key.clone())?, timeout: settings.timeout })
    }

    pub(crate) fn name(&self) -> String {
        self.client.name()
    }

    /// `None` for a prompt that got no reply in time. Half of the `remaining` time is left for checking the replies.
    pub(crate) fn complete(
        &self,
        instruction: Option<&str>,
        prompts: &[&str],
        max_tokens: usize,
        remaining: Option<Duration>,
    ) -> Result<Vec<Option<String>>> {
        let deadline = Instant::now() + remaining.map_or(self.timeout, |remaining| self.timeout.min(remaining / 2));
        let ask = async |prompt: &str| {
            let system = instruction.map(|content| json!({"role": "system", "content": content}));
            let messages: Vec<_> = system.into_iter().chain([json!({"role": "user", "content": prompt})]).collect();
            let body = json!({"messages": messages, "temperature": 0, "max_tokens": max_tokens});
            let reply = self.client.complete(body, deadline.saturating_duration_since(Instant::now())).await;
            count(&reply);
            reply.ok()
        };
        let replies = stream::iter(prompts.iter().map(|prompt| ask(prompt))).buffered(REQUESTS_AT_ONCE).collect();
        Ok(RUNTIME.as_ref().map_err(Error::clone)?.block_on(replies))
    }
}

/// The cause stays out of the log, since an endpoint may quote the user's message in it.
fn count(reply: &Result<String, Failure>) {
    let (outcome, problem) = match reply {
        Ok(_) => ("ok", None),
        Err(Failure::Refused(_)) => ("refused", Some("refused; check its address, --generator-model and the key")),
        Err(Failure::Passing(..)) => ("unavailable", Some("failed, or gave no answer within --generator-timeout")),
        Err(Failure::BadReply(_)) => ("bad_reply", Some("gave no whole rewrite")),
    };
    metrics::counter!("evenkeel_generator_requests_total", "outcome" => outcome).increment(1);
    problem.inspect(|problem| tracing::warn!("the generator's endpoint {problem}"));
}
