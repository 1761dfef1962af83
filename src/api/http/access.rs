//! Who may call what. With keys, a request needs one that has the route's scope. With none, it must not come from
//! another site's web page, which a browser on this machine would otherwise relay.

use std::net::{IpAddr, SocketAddr};
use std::sync::{PoisonError, RwLock};

use axum::extract::{MatchedPath, Query, Request, State};
use axum::http::header::{AUTHORIZATION, HOST, ORIGIN};
use axum::http::uri::Authority;
use axum::http::{HeaderMap, Method, StatusCode, Uri};
use axum::middleware::Next;
use axum::response::Response;
use evenkeel_common::{Error, Result};
use serde::Deserialize;

use super::key::{Key, Scope};
use super::problem::Problem;
use crate::api::AppState;
use crate::api::compat::Protocol;

#[derive(clap::Args)]
#[group(id = "access")]
pub struct Settings {
    /// A key that requests must send, as KEY, KEY:score+read+write or KEY:score:100/s; give several with commas
    #[arg(long, value_name = "KEY", env = "EVENKEEL_API_KEY", hide_env_values = true, value_delimiter = ',')]
    api_key: Vec<String>,
    /// Listen beyond loopback with no key, so that anyone who can connect can read and change everything
    #[arg(long, env = "EVENKEEL_ALLOW_UNAUTHENTICATED", value_parser = clap::builder::BoolishValueParser::new())]
    allow_unauthenticated: bool,
    /// A host name by which a server with no key may be called, besides localhost and IP addresses
    #[arg(long, value_name = "NAME", env = "EVENKEEL_ALLOW_HOST", value_delimiter = ',')]
    allow_host: Vec<String>,
}

/// What a route asks of a request once keys are set.
#[derive(Clone, Copy, PartialEq)]
pub enum Need {
    Nothing,
    AnyKey,
    Scope(Scope),
    /// Each call in a batch has its own key, which the route checks.
    ScopeInEachCall(Scope),
}

impl Need {
    /// `route` is the pattern that matched, or empty for none.
    pub fn of(method: &Method, route: &str) -> Self {
        let stored = ["/v1/catalogs", "/v1/logs", "/v1/bias"].iter().any(|prefix| route.starts_with(prefix));
        match route {
            "/health" | "/ready" | "/" | "/docs" | "/docs/" | "/openapi.yaml" => Self::Nothing,
            _ if route.starts_with("/web/") || route.starts_with("/swagger-ui") => Self::Nothing,
            // Google's Node client asks for it with no key.
            "/$discovery/rest" => Self::Nothing,
            "/batch" => Self::ScopeInEachCall(Scope::Score),
            "" | "/v1/models" => Self::AnyKey,
            "/metrics" | "/v1/catalogs/{name}/popnudge" | "/v1/catalogs/{name}/rerank" => Self::Scope(Scope::Read),
            _ if stored => Self::Scope(if method.is_safe() { Scope::Read } else { Scope::Write }),
            _ => Self::Scope(Scope::Score),
        }
    }
}

impl Settings {
    fn keys(&self) -> Result<Vec<Key>> {
        let mut keys: Vec<Key> = Vec::new();
        for text in &self.api_key {
            let wrong = |cause| Error::Invalid(format!("--api-key number {}: {cause}", keys.len() + 1));
            let key: Key = text.trim().parse().map_err(wrong)?;
            if keys.iter().any(|earlier| earlier.has_secret_of(&key)) {
                return Err(wrong("the key is given twice; join its scopes with `+`"));
            }
            keys.push(key);
        }
        Ok(keys)
    }
}

pub struct Access {
    keys: RwLock<Vec<Key>>,
    hosts: Vec<String>,
}

impl Access {
    pub fn new(settings: &Settings, address: SocketAddr) -> Result<Self> {
        let keys = settings.keys()?;
        if keys.is_empty() && !address.ip().to_canonical().is_loopback() && !settings.allow_unauthenticated {
            return Err(Error::Invalid(format!(
                "other machines can reach {address}, and no key is set; give --api-key (or EVENKEEL_API_KEY), \
                 or --allow-unauthenticated if something else guards the port"
            )));
        }
        Ok(Self { keys: keys.into(), hosts: settings.allow_host.clone() })
    }

    pub fn replace_keys(&self, settings: &Settings) -> Result<()> {
        let (mut new, mut keys) = (settings.keys()?, self.keys.write().unwrap_or_else(PoisonError::into_inner));
        // A file that is caught half written must not open the server to all.
        if new.is_empty() && !keys.is_empty() {
            return Err(Error::Invalid("no key is left; give one, or restart the server to run with none".into()));
        }
        new.iter_mut().for_each(|key| key.keep_spending_of(&keys));
        *keys = new;
        Ok(())
    }

    /// Checks one call of a batch, which counts as a request.
    pub fn check_call(&self, presented: Option<&str>) -> Result<(), Problem> {
        let keys = self.keys.read().unwrap_or_else(PoisonError::into_inner);
        if keys.is_empty() { Ok(()) } else { Self::check_key(&keys, Need::Scope(Scope::Score), presented) }
    }

    fn check(&self, request: &Request) -> Result<(), Problem> {
        let keys = self.keys.read().unwrap_or_else(PoisonError::into_inner);
        match Need::of(request.method(), route_of(request)) {
            _ if keys.is_empty() => self.check_site(request.headers()),
            Need::Nothing | Need::ScopeInEachCall(_) => Ok(()),
            need => Self::check_key(&keys, need, presented_key(request.uri(), request.headers()).as_deref()),
        }
    }

    fn check_key(keys: &[Key], need: Need, presented: Option<&str>) -> Result<(), Problem> {
        let unauthorized = |detail| Problem::new(StatusCode::UNAUTHORIZED, detail);
        let presented =
            presented.ok_or_else(|| unauthorized("this server needs a key; send it as `Authorization: Bearer KEY`"))?;
        let key = Key::find(keys, presented)
            .ok_or_else(|| unauthorized("the key is not one of this server's; check it against --api-key"))?;
        if let Need::Scope(scope) = need
            && !key.scopes.contains(&scope)
        {
            return Err(forbidden(format!("the key lacks the `{scope}` scope; use one that has it")));
        }
        key.spend().map_err(|wait| {
            Problem::new(StatusCode::TOO_MANY_REQUESTS, "the key is over its rate limit; retry later").retry_after(wait)
        })
    }

    fn check_site(&self, headers: &HeaderMap) -> Result<(), Problem> {
        let host = headers.get(HOST).map(|host| host.to_str().unwrap_or_default());
        if host.is_some_and(|host| !self.knows_host(host)) {
            return Err(forbidden("the Host header names another site; add it with --allow-host, or set --api-key"));
        }
        let Some(origin) = headers.get(ORIGIN) else { return Ok(()) };
        match origin.to_str().unwrap_or_default().split_once("://").zip(host) {
            Some(((_, site), host)) if site.eq_ignore_ascii_case(host) => Ok(()),
            _ => Err(forbidden("a web page from another origin may not call this server; call it from your backend")),
        }
    }

    /// A site can point its own name at this machine, but can't be served from an IP address or from localhost.
    fn knows_host(&self, host: &str) -> bool {
        let Ok(authority) = host.parse::<Authority>() else { return false };
        let name = authority.host();
        name.trim_matches(['[', ']']).parse::<IpAddr>().is_ok()
            || name.eq_ignore_ascii_case("localhost")
            || self.hosts.iter().any(|allowed| allowed.eq_ignore_ascii_case(name))
    }
}

pub async fn layer(State(state): State<AppState>, request: Request, next: Next) -> Result<Response, Problem> {
    state.access.check(&request)?;
    Ok(next.run(request).await)
}

/// The pattern that the request matched, or an empty string. Unlike the URI it holds nothing of the caller's.
pub fn route_of(request: &Request) -> &str {
    request.extensions().get::<MatchedPath>().map_or("", MatchedPath::as_str)
}

fn forbidden(detail: impl Into<String>) -> Problem {
    Problem::new(StatusCode::FORBIDDEN, detail)
}

pub fn presented_key(uri: &Uri, headers: &HeaderMap) -> Option<String> {
    #[derive(Deserialize)]
    struct GoogleKey {
        key: String,
    }

    let header = |name: &str| headers.get(name)?.to_str().ok();
    if let Some((scheme, token)) = header(AUTHORIZATION.as_str()).and_then(|value| value.split_once(' '))
        && scheme.eq_ignore_ascii_case("bearer")
    {
        return Some(token.trim().to_owned());
    }
    // Proxies log queries, so a key is taken from one only where Google's clients put it there.
    if Protocol::of(uri.path()) != Some(Protocol::Perspective) {
        return None;
    }
    let in_query = || Some(Query::<GoogleKey>::try_from_uri(uri).ok()?.0.key);
    header("x-goog-api-key").map(str::to_owned).or_else(in_query)
}
