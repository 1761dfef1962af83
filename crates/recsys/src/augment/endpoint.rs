//! Asking a language model's endpoint for dialogues, with retries.

use std::time::Duration;

use evenkeel_common::{Error, Result};
use evenkeel_completions::{Client, Failure};
use serde_json::json;

use super::dialogue::Dialogue;
use super::script;
use crate::Item;

const TIMEOUT: Duration = Duration::from_secs(180);
const FIRST_PAUSE: Duration = Duration::from_millis(500);
const LONGEST_PAUSE: Duration = Duration::from_secs(60);

pub struct Endpoint {
    client: Client,
    prompt: String,
    retries: u32,
}

impl Endpoint {
    /// `base` is what OpenAI's clients call the base URL, such as `http://localhost:8000/v1`.
    pub fn new(base: &str, model: String, key: Option<String>, prompt: String, retries: u32) -> Result<Self> {
        let client = Client::new(base, model, key).map_err(|cause| cause.prefixed("--endpoint"))?;
        if !prompt.contains("{title}") {
            return Err(Error::Invalid("the prompt has no {title}; put it where the item's title should stand".into()));
        }
        Ok(Self { client, prompt, retries })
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
        let reply = self.client.complete(json!({"messages": [{"role": "user", "content": content}]}), TIMEOUT).await?;
        script::from_reply(item, &reply).map_err(Failure::BadReply)
    }
}
