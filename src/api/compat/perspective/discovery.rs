//! The discovery document, from which Google's clients build their methods.

use axum::http::HeaderMap;
use axum::http::header::HOST;
use axum::http::uri::Authority;
use evenkeel_common::{Error, Result};
use serde_json::Value;
use utoipa_axum::router::OpenApiRouter;
use utoipa_axum::routes;

use crate::api::http::problem::Problem;
use crate::api::{AppState, Json};

pub fn routes() -> OpenApiRouter<AppState> {
    OpenApiRouter::new().routes(routes!(discover))
}

/// Perspective's discovery document
///
/// It points back at the address by which it was fetched. A proxy that ends TLS must pass on `Host` and
/// `X-Forwarded-Proto`.
#[utoipa::path(
    get, path = "/$discovery/rest", tag = "compatibility",
    responses((status = 200, description = "The document, in Google's discovery format", body = Object))
)]
async fn discover(headers: HeaderMap) -> Result<Json<Value>, Problem> {
    let host = headers.get(HOST).and_then(|host| Authority::try_from(host.as_bytes()).ok());
    let host = host.ok_or_else(|| Error::Invalid("the Host header is missing or wrong; send this server's".into()))?;
    let secure = headers.get("x-forwarded-proto").is_some_and(|scheme| scheme.as_bytes().starts_with(b"https"));
    let root = format!("{}://{host}/", if secure { "https" } else { "http" });

    let mut document: Value = serde_json::from_str(include_str!("discovery.json")).map_err(Error::internal)?;
    document["rootUrl"] = root.as_str().into();
    document["baseUrl"] = root.into();
    Ok(Json(document))
}
