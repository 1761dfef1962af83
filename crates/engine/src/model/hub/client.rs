//! The hub's HTTP interface: a repository's files at a revision, each file's hash, and its content.
//!
//! The hf-hub crate saves an error's body as the file, and its Xet transfers write under the home folder. The hub serves
//! every file over plain HTTP too.

use std::fs::File;
use std::io::Write;
use std::path::PathBuf;
use std::time::Duration;

use evenkeel_common::{Error, Result, progress};
use itertools::Itertools;
use reqwest::{IntoUrl, Method, Response, StatusCode, Url, redirect};
use serde::Deserialize;

use crate::model::digest::Digest;

const ATTEMPTS: u32 = 4;
const FIRST_PAUSE: Duration = Duration::from_millis(200);
const MOST_REDIRECTS: usize = 10;
/// The hash of a file that the hub redirects to. The storage's own ETag is another hash.
const LINKED_ETAG: &str = "x-linked-etag";

pub struct Client {
    endpoint: String,
    name: String,
    token: Option<String>,
    /// Follows redirects anywhere. reqwest drops the token on the way to another host.
    http: reqwest::Client,
    no_redirects: reqwest::Client,
    runtime: tokio::runtime::Runtime,
}

#[derive(Deserialize)]
pub struct Listing {
    #[serde(rename = "sha")]
    pub commit: String,
    #[serde(default)]
    siblings: Vec<Sibling>,
}

#[derive(Deserialize)]
struct Sibling {
    rfilename: String,
}

impl Listing {
    pub fn has(&self, file: &str) -> bool {
        self.siblings.iter().any(|sibling| sibling.rfilename == file)
    }
}

/// What the hub says of a file. A mirror may say neither.
pub struct Expected {
    pub digest: Option<Digest>,
    pub size: Option<u64>,
}

impl Client {
    pub fn new(endpoint: Option<&str>, name: &str) -> Result<Self> {
        let endpoint = endpoint.map(str::to_owned).or_else(|| variable("HF_ENDPOINT"));
        let http = |redirects| {
            let builder = reqwest::Client::builder().user_agent(concat!("evenkeel/", env!("CARGO_PKG_VERSION")));
            let builder = builder.connect_timeout(Duration::from_secs(15)).read_timeout(Duration::from_secs(300));
            builder.redirect(redirects).build().map_err(Error::internal)
        };
        Ok(Self {
            endpoint: endpoint.as_deref().unwrap_or("https://huggingface.co").trim_end_matches('/').to_owned(),
            name: name.to_owned(),
            token: token(),
            http: http(redirect::Policy::limited(MOST_REDIRECTS))?,
            no_redirects: http(redirect::Policy::none())?,
            runtime: tokio::runtime::Builder::new_current_thread().enable_all().build().map_err(Error::internal)?,
        })
    }

    pub fn list(&self, revision: &str) -> Result<Listing> {
        let url = format!("{}/api/models/{}/revision/{}", self.endpoint, self.name, revision.replace('/', "%2F"));
        let response = self.send(&self.http, Method::GET, url)?;
        let listing = self.runtime.block_on(response.json::<Listing>()).map_err(failed)?;
        // It becomes the name of a folder.
        if listing.commit.is_empty() || !listing.commit.bytes().all(|byte| byte.is_ascii_hexdigit()) {
            return Err(Error::Unavailable("the hub named no commit; check HF_ENDPOINT".into()));
        }
        Ok(listing)
    }

    pub fn describe(&self, commit: &str, file: &str) -> Result<Expected> {
        let mut response = self.send(&self.no_redirects, Method::HEAD, self.file_url(commit, file))?;
        for _ in 0..MOST_REDIRECTS {
            let Some(next) = moved_within_hub(&response) else { break };
            response = self.send(&self.no_redirects, Method::HEAD, next)?;
        }
        let header = |linked: &str, own: &str| {
            let own = response.headers().get(own).filter(|_| response.status().is_success());
            response.headers().get(linked).or(own)?.to_str().ok()
        };
        Ok(Expected {
            digest: header(LINKED_ETAG, "etag")
                .and_then(|tag| Digest::parse(tag.trim_start_matches("W/").trim_matches('"'))),
            size: header("x-linked-size", "content-length").and_then(|size| size.parse().ok()).filter(|&size| size > 0),
        })
    }

    pub fn download(
        &self,
        commit: &str,
        file: &str,
        out: &mut File,
        unwritable: impl Fn(std::io::Error) -> Error,
    ) -> Result<()> {
        let response = self.send(&self.http, Method::GET, self.file_url(commit, file));
        // The hub has just described the file, so a refusal now is the storage's, and may pass.
        let mut response = response.map_err(|cause| Error::Unavailable(cause.to_string()))?;
        let bar = progress::bytes(&format!("{} {file}", self.name), response.content_length());
        if bar.is_hidden() {
            tracing::info!(file = format!("{}/{file}", self.name), bytes = response.content_length(), "downloading");
        }
        while let Some(chunk) = self.runtime.block_on(response.chunk()).map_err(failed)? {
            out.write_all(&chunk).map_err(&unwritable)?;
            bar.inc(chunk.len() as u64);
        }
        Ok(())
    }

    fn file_url(&self, commit: &str, file: &str) -> String {
        format!("{}/{}/resolve/{commit}/{file}", self.endpoint, self.name)
    }

    fn send(&self, http: &reqwest::Client, method: Method, url: impl IntoUrl) -> Result<Response> {
        let mut request = http.request(method, url);
        if let Some(token) = &self.token {
            request = request.bearer_auth(token);
        }
        let response = self.runtime.block_on(async { request.send().await }).map_err(failed)?;
        match response.status() {
            StatusCode::UNAUTHORIZED | StatusCode::FORBIDDEN | StatusCode::NOT_FOUND => Err(Error::NotFound(
                "the hub has no such model or does not give it out; check the name, set HF_TOKEN for a private model, or give a folder".into(),
            )),
            _ => response.error_for_status().map_err(failed),
        }
    }
}

/// Where to ask next, if this answer has no hash and leads elsewhere on the hub, as for a model that was renamed.
fn moved_within_hub(response: &Response) -> Option<Url> {
    let next = response.url().join(response.headers().get("location")?.to_str().ok()?).ok()?;
    let moved = response.status().is_redirection() && !response.headers().contains_key(LINKED_ETAG);
    (moved && next.origin() == response.url().origin()).then_some(next)
}

/// Tries again, after a growing pause, what failed for a reason that may pass.
pub fn with_retries<T>(mut attempt: impl FnMut() -> Result<T>) -> Result<T> {
    for failures in 0..ATTEMPTS - 1 {
        match attempt() {
            Err(Error::Unavailable(cause)) => tracing::warn!(cause, "trying the download again"),
            outcome => return outcome,
        }
        std::thread::sleep(FIRST_PAUSE * 2u32.pow(failures));
    }
    attempt()
}

fn failed(cause: reqwest::Error) -> Error {
    // An address may hold a mirror's password or the storage's signature.
    let cause = cause.without_url();
    let causes = std::iter::successors(Some(&cause as &dyn std::error::Error), |cause| cause.source()).join(": ");
    Error::Unavailable(format!(
        "the download failed: {causes}; check the network, or prepare a folder with `evenkeel models pull` and give --models-dir and --offline"
    ))
}

// The variables are those of Python's huggingface_hub, in its order.

fn variable(name: &str) -> Option<String> {
    std::env::var(name).ok().filter(|value| !value.is_empty())
}

fn home() -> PathBuf {
    let caches = || {
        let usual = || std::env::home_dir().unwrap_or_else(std::env::temp_dir).join(".cache");
        variable("XDG_CACHE_HOME").map_or_else(usual, PathBuf::from)
    };
    variable("HF_HOME").map_or_else(|| caches().join("huggingface"), PathBuf::from)
}

pub fn cache_folder() -> PathBuf {
    variable("HF_HUB_CACHE")
        .or_else(|| variable("HUGGINGFACE_HUB_CACHE"))
        .map_or_else(|| home().join("hub"), PathBuf::from)
}

fn token() -> Option<String> {
    if variable("HF_HUB_DISABLE_IMPLICIT_TOKEN").is_some() {
        return None;
    }
    let saved =
        || std::fs::read_to_string(variable("HF_TOKEN_PATH").map_or_else(|| home().join("token"), PathBuf::from)).ok();
    variable("HF_TOKEN").or_else(saved).map(|token| token.trim().to_owned()).filter(|token| !token.is_empty())
}
