//! A client of OpenAI's chat completions protocol, which most servers of language models speak.

use std::time::Duration;

use evenkeel_common::table::replace_lone_surrogates;
use evenkeel_common::{Error, Result};
use reqwest::header::RETRY_AFTER;
use reqwest::{Client, StatusCode, Url};
use serde_json::{Value, json};

use super::dialogue::Dialogue;
use super::script;
use crate::Item;

const TIMEOUT: Duration = Duration::from_secs(180);
const FIRST_PAUSE: Duration = Duration::from_millis(500);
const LONGEST_PAUSE: Duration = Duration::from_secs(60);

pub struct Endpoint {
    client: Client,
    url: Url,
    model: String,
    key: Option<String>,
    prompt: String,
    retries: u32,
}

enum Failure {
    /// Retrying is of no use, for this item or any other.
    Refused(String),
    /// The server is busy or away, and may have said for how long.
    Passing(String, Option<Duration>),
    BadReply(String),
}

impl Endpoint {
    /// `base` is what OpenAI's clients call the base URL, such as `http://localhost:8000/v1`.
    pub fn new(base: &str, model: String, key: Option<String>, prompt: String, retries: u32) -> Result<Self> {
        let mut url =
            Url::parse(base).ok().filter(|url| matches!(url.scheme(), "http" | "https")).ok_or_else(|| {
                Error::Invalid("--endpoint is not an HTTP address; write it like http://localhost:8000/v1".into())
            })?;
        let path = url.path().trim_end_matches('/').trim_end_matches("/chat/completions");
        url.set_path(&format!("{}/chat/completions", if path.is_empty() { "/v1" } else { path }));
        if !prompt.contains("{title}") {
            return Err(Error::Invalid("the prompt has no {title}; put it where the item's title should stand".into()));
        }
        let client = Client::builder().timeout(TIMEOUT).build().map_err(Error::internal)?;
        Ok(Self { client, url, model, key, prompt, retries })
    }

    /// The inner error is this item's alone. The outer one means that going on is of no use.
    pub(super) async fn dialogue(&self, item: &Item) -> Result<Result<Dialogue, String>> {
        let mut attempt = 0;
        loop {
            let is_last = attempt == self.retries;
            match self.ask(item).await {
                Ok(dialogue) => return Ok(Ok(dialogue)),
                Err(Failure::BadReply(cause)) if is_last => return Ok(Err(cause)),
                Err(Failure::BadReply(_)) => {}
                Err(Failure::Passing(_, asked)) if !is_last => {
                    let backoff = FIRST_PAUSE.mul_f64(2_f64.powi(attempt.min(8) as i32) * rand::random_range(0.5..1.0));
                    tokio::time::sleep(asked.unwrap_or(backoff).min(LONGEST_PAUSE)).await;
                }
                Err(Failure::Passing(cause, _)) => {
                    return Err(Error::Unavailable(format!(
                        "the endpoint keeps failing: {cause}; run this again to go on"
                    )));
                }
                Err(Failure::Refused(cause)) => {
                    return Err(Error::Invalid(format!(
                        "{cause}; check --endpoint, --model and EVENKEEL_ENDPOINT_KEY"
                    )));
                }
            }
            attempt += 1;
        }
    }

    async fn ask(&self, item: &Item) -> Result<Dialogue, Failure> {
        let content = self.prompt.replace("{title}", &script::title_of(item));
        let body = json!({"model": self.model, "messages": [{"role": "user", "content": content}]});
        let mut request = self.client.post(self.url.clone()).json(&body);
        if let Some(key) = &self.key {
            request = request.bearer_auth(key);
        }
        let response = request.send().await.map_err(unreachable)?;
        let status = response.status();
        let asked = response.headers().get(RETRY_AFTER).and_then(|seconds| seconds.to_str().ok()?.parse().ok());
        let mut json = response.bytes().await.map_err(unreachable)?.to_vec();
        replace_lone_surrogates(&mut json);
        let reply: Value = serde_json::from_slice(&json).unwrap_or_default();
        if !status.is_success() {
            let said = reply["error"]["message"].as_str().or(reply["error"].as_str()).unwrap_or("no reason given");
            let cause = format!("the endpoint answered {status} ({said:.300})");
            return Err(match status {
                StatusCode::REQUEST_TIMEOUT | StatusCode::TOO_MANY_REQUESTS => {
                    Failure::Passing(cause, asked.map(Duration::from_secs))
                }
                _ if status.is_server_error() => Failure::Passing(cause, asked.map(Duration::from_secs)),
                // A content filter refuses one title this way.
                StatusCode::BAD_REQUEST => Failure::BadReply(cause),
                _ => Failure::Refused(cause),
            });
        }
        let choice = &reply["choices"][0];
        match choice["message"]["content"].as_str() {
            _ if choice["finish_reason"] == "length" => Err("the reply was cut off at the model's limit".into()),
            Some(text) => script::from_reply(item, text),
            None => Err("the reply has no choices[0].message.content".into()),
        }
        .map_err(Failure::BadReply)
    }
}

fn unreachable(cause: reqwest::Error) -> Failure {
    // The URL is left out, since it may hold an API key.
    let cause = cause.without_url();
    let root = std::iter::successors(Some(&cause as &dyn std::error::Error), |cause| cause.source()).last();
    Failure::Passing(root.map(ToString::to_string).unwrap_or_default(), None)
}
