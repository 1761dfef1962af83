//! A client of OpenAI's chat completions protocol, which most servers of language models speak.

use std::time::Duration;

use evenkeel_common::table::replace_lone_surrogates;
use evenkeel_common::{Error, Result};
use reqwest::header::RETRY_AFTER;
use reqwest::{Response, StatusCode, Url};
use serde_json::{Value, json};

const LONGEST_REPLY_BYTES: usize = 4 << 20;

pub struct Client {
    http: reqwest::Client,
    url: Url,
    model: String,
    key: Option<String>,
}

/// Each holds the cause, which may quote the endpoint, and so the prompt.
pub enum Failure {
    /// Retrying is of no use, for this prompt or any other.
    Refused(String),
    /// The server is busy or away, and may have said for how long.
    Passing(String, Option<Duration>),
    BadReply(String),
}

impl Client {
    /// `base` is what OpenAI's clients call the base URL, such as `http://localhost:8000/v1`.
    pub fn new(base: &str, model: String, key: Option<String>) -> Result<Self> {
        let url = Url::parse(base).ok().filter(|url| matches!(url.scheme(), "http" | "https"));
        let mut url = url
            .ok_or_else(|| Error::Invalid("that is no HTTP address; write it like http://localhost:8000/v1".into()))?;
        let path = url.path().trim_end_matches('/').trim_end_matches("/chat/completions");
        url.set_path(&format!("{}/chat/completions", if path.is_empty() { "/v1" } else { path }));
        Ok(Self { http: reqwest::Client::builder().build().map_err(Error::internal)?, url, model, key })
    }

    /// The model and the server, without the parts of the address that may hold a key.
    pub fn name(&self) -> String {
        format!("{} at {}", self.model, self.url.origin().ascii_serialization())
    }

    /// The text of the reply. `body` is the request but for its `model`.
    pub async fn complete(&self, mut body: Value, timeout: Duration) -> Result<String, Failure> {
        body["model"] = json!(self.model);
        let mut request = self.http.post(self.url.clone()).timeout(timeout).json(&body);
        if let Some(key) = &self.key {
            request = request.bearer_auth(key);
        }
        let response = request.send().await.map_err(unreachable)?;
        let status = response.status();
        let asked = response.headers().get(RETRY_AFTER).and_then(|seconds| seconds.to_str().ok()?.parse().ok());
        let reply = read(response).await?;
        if !status.is_success() {
            let said = reply["error"]["message"].as_str().or(reply["error"].as_str()).unwrap_or("no reason given");
            let cause = format!("the endpoint answered {status} ({said:.300})");
            let is_passing = status.is_server_error()
                || matches!(status, StatusCode::REQUEST_TIMEOUT | StatusCode::TOO_MANY_REQUESTS);
            return Err(match status {
                _ if is_passing => Failure::Passing(cause, asked.map(Duration::from_secs)),
                // A content filter refuses one prompt this way.
                StatusCode::BAD_REQUEST => Failure::BadReply(cause),
                _ => Failure::Refused(cause),
            });
        }
        let choice = &reply["choices"][0];
        match choice["message"]["content"].as_str() {
            _ if choice["finish_reason"] == "length" => Err("the reply was cut off at the model's limit"),
            Some(text) => Ok(text.to_owned()),
            None => Err("the reply has no choices[0].message.content"),
        }
        .map_err(|cause| Failure::BadReply(cause.into()))
    }
}

/// Null for a body that is not JSON.
async fn read(mut response: Response) -> Result<Value, Failure> {
    let mut json = Vec::new();
    while let Some(chunk) = response.chunk().await.map_err(unreachable)? {
        json.extend(chunk);
        if json.len() > LONGEST_REPLY_BYTES {
            return Err(Failure::BadReply(format!("the reply is longer than {LONGEST_REPLY_BYTES} bytes")));
        }
    }
    replace_lone_surrogates(&mut json);
    Ok(serde_json::from_slice(&json).unwrap_or_default())
}

fn unreachable(cause: reqwest::Error) -> Failure {
    // The URL is left out, since it may hold an API key.
    let cause = cause.without_url();
    let root = std::iter::successors(Some(&cause as &dyn std::error::Error), |cause| cause.source()).last();
    Failure::Passing(root.map(ToString::to_string).unwrap_or_default(), None)
}
