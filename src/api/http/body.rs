//! Reading a JSON body within limits of size, time and memory.

use std::error::Error as _;
use std::sync::Arc;
use std::time::Duration;

use axum::extract::Request;
use axum::http::StatusCode;
use axum::http::header::{CONTENT_ENCODING, CONTENT_LENGTH};
use evenkeel_common::table::replace_lone_surrogates;
use evenkeel_common::{Error, Result};
use futures_util::StreamExt;
use serde::de::DeserializeOwned;
use serde_json::value::RawValue;
use tokio::sync::{OwnedSemaphorePermit, Semaphore};
use tokio::time::{Instant, timeout_at};
use tower_http::timeout::TimeoutError;

use super::limits::Limits;
use super::problem::Problem;

/// A body up to this size is parsed in place and is never refused for want of memory, so that chat always gets through.
const SMALL_BYTES: usize = 128 << 10;
/// A client earns a second beyond `--body-timeout` for each so many bytes, so one that trickles is cut off.
const BYTES_A_SECOND: f64 = 64.0 * 1024.0;
/// How many bodies of the largest size may be held at once while they arrive and are parsed.
const LARGEST_BODIES_HELD: usize = 4;
/// A parsed value takes about this much memory however short its JSON is, so their number is limited too.
const BYTES_A_VALUE: usize = 16;
/// A parser's message quotes the wrong value, which may be as long as the body.
const QUOTED_BYTES: usize = 600;

pub struct BodyReader {
    free_bytes: Arc<Semaphore>,
    patience: Duration,
}

struct Received {
    bytes: Vec<u8>,
    /// This body's share of `free_bytes`.
    held: Vec<OwnedSemaphorePermit>,
}

impl BodyReader {
    pub fn new(limits: &Limits, patience: Duration) -> Self {
        let budget = limits.max_body_bytes.max(limits.max_evaluation_bytes).saturating_mul(LARGEST_BODIES_HELD);
        Self { free_bytes: Arc::new(Semaphore::new(budget.min(Semaphore::MAX_PERMITS))), patience }
    }

    /// `flag` is the setting that `limit` comes from.
    pub async fn json<T>(&self, request: Request, limit: usize, flag: &'static str) -> Result<T, Problem>
    where
        T: DeserializeOwned + Send + 'static,
    {
        self.parsed(request, limit, flag, parse).await
    }

    /// `json` for a body that holds JSON among other things.
    pub async fn parsed<T: Send + 'static>(
        &self,
        request: Request,
        limit: usize,
        flag: &'static str,
        parse: impl FnOnce(&mut [u8]) -> Result<T> + Send + 'static,
    ) -> Result<T, Problem> {
        let mut body = self.receive(request, limit, flag).await?;
        if body.bytes.len() <= SMALL_BYTES {
            return Ok(parse(&mut body.bytes)?);
        }
        let parsed = tokio::task::spawn_blocking(move || {
            let Received { mut bytes, held: _held } = body;
            check_values(&bytes, (limit / BYTES_A_VALUE).max(SMALL_BYTES), flag)?;
            parse(&mut bytes)
        });
        Ok(parsed.await.map_err(Error::internal)??)
    }

    async fn receive(&self, request: Request, limit: usize, flag: &str) -> Result<Received, Problem> {
        let too_large = || Error::TooLarge(format!("the body exceeds {limit} bytes; send less, or raise {flag}"));
        let (parts, body) = request.into_parts();
        let header = |name| parts.headers.get(name).and_then(|value| value.to_str().ok());
        if header(CONTENT_LENGTH).and_then(|length| length.parse().ok()).is_some_and(|length: usize| length > limit) {
            return Err(too_large().into());
        }
        if header(CONTENT_ENCODING).is_some_and(|encoding| encoding != "identity") {
            let detail = "only uploads may have a Content-Encoding; send this body uncompressed";
            return Err(Problem::new(StatusCode::UNSUPPORTED_MEDIA_TYPE, detail));
        }

        let started = Instant::now();
        let mut chunks = body.into_data_stream();
        let mut body = Received { bytes: Vec::new(), held: Vec::new() };
        loop {
            let deadline = started + self.patience + Duration::from_secs_f64(body.bytes.len() as f64 / BYTES_A_SECOND);
            let Some(chunk) = timeout_at(deadline, chunks.next()).await.map_err(|_| too_slow())? else {
                return Ok(body);
            };
            let chunk = chunk.map_err(broken)?;
            let size = body.bytes.len() + chunk.len();
            if size > limit {
                return Err(too_large().into());
            }
            while size > (1 + body.held.len()) * SMALL_BYTES {
                let share = self.free_bytes.clone().try_acquire_many_owned(SMALL_BYTES as u32);
                body.held.push(share.map_err(|_| crowded())?);
            }
            body.bytes.extend_from_slice(&chunk);
        }
    }
}

fn too_slow() -> Problem {
    Problem::new(StatusCode::REQUEST_TIMEOUT, "the body arrived too slowly; send it at once, or raise --body-timeout")
}

fn crowded() -> Problem {
    Problem::new(StatusCode::TOO_MANY_REQUESTS, "too many large bodies are arriving at once; retry later")
        .retry_after(Duration::from_secs(1))
}

fn broken(cause: axum::Error) -> Problem {
    if std::iter::successors(cause.source(), |&cause| cause.source()).any(|cause| cause.is::<TimeoutError>()) {
        return too_slow();
    }
    Error::Unreadable(format!("the body was cut short ({cause}); send it again")).into()
}

fn check_values(json: &[u8], limit: usize, flag: &str) -> Result<()> {
    if json.len() > limit && count_values(json) > limit {
        return Err(Error::TooLarge(format!("the body has over {limit} JSON values; send fewer, or raise {flag}")));
    }
    Ok(())
}

/// The values inside arrays and objects, where an empty one counts as holding one.
fn count_values(json: &[u8]) -> usize {
    let (mut count, mut in_string, mut escaped) = (0, false, false);
    for byte in json {
        match byte {
            _ if escaped => escaped = false,
            b'\\' => escaped = true,
            b'"' => in_string = !in_string,
            b',' | b'[' | b'{' if !in_string => count += 1,
            _ => {}
        }
    }
    count
}

pub fn parse<T: DeserializeOwned>(json: &mut [u8]) -> Result<T> {
    replace_lone_surrogates(json);
    // Windows PowerShell writes a byte order mark.
    let json = json.strip_prefix("\u{feff}".as_bytes()).unwrap_or(json);
    let mut reader = serde_json::Deserializer::from_slice(json);
    let value = serde_path_to_error::deserialize(&mut reader).map_err(|cause| refusal(json, &cause))?;
    reader.end().map_err(|cause| not_json(&cause))?;
    Ok(value)
}

fn refusal(json: &[u8], cause: &serde_path_to_error::Error<serde_json::Error>) -> Error {
    // The error's own kind won't do: broken JSON may follow a wrong value, and a huge number counts as broken JSON.
    if let Err(broken) = serde_json::from_slice::<&RawValue>(json) {
        return not_json(&broken);
    }
    let mut detail = if cause.path().iter().len() == 0 { format!("the body: {cause}") } else { cause.to_string() };
    if detail.len() > QUOTED_BYTES {
        let cut =
            detail.floor_char_boundary(QUOTED_BYTES / 4)..detail.floor_char_boundary(detail.len() - QUOTED_BYTES / 2);
        detail.replace_range(cut, " … ");
    }
    Error::Invalid(format!("{detail}; /docs describes each field"))
}

fn not_json(cause: &serde_json::Error) -> Error {
    Error::Unreadable(format!("the body is not valid JSON: {cause}; send one JSON value in UTF-8"))
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..ProptestConfig::default() })]

        #[test]
        fn punctuation_in_strings_is_not_counted(texts in prop::collection::vec(r#"[a,\[{"\\я]{0,8}"#, 1..20)) {
            prop_assert_eq!(count_values(&serde_json::to_vec(&texts).unwrap()), texts.len());
        }

        #[test]
        fn a_refusal_stays_short(text in "[aя😀]{0,900}") {
            let refusal = parse::<Vec<String>>(&mut serde_json::to_vec(&text).unwrap()).unwrap_err().to_string();
            prop_assert!(refusal.len() < QUOTED_BYTES + 50 && refusal.contains("expected a sequence"));
        }
    }
}
