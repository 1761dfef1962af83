//! The static pages: the playground and dashboard from `web/`, and the API's reference.

use axum::Router;
use axum::http::HeaderValue;
use axum::http::header::CONTENT_TYPE;
use axum::response::{IntoResponse, Redirect, Response};
use axum::routing::get;
use evenkeel_common::{Error, Result};
use utoipa_swagger_ui::SwaggerUi;

use super::{AppState, Path, openapi};
use crate::api::http::problem::Problem;

#[derive(rust_embed::Embed)]
#[folder = "web"]
struct Files;

pub fn routes() -> Router<AppState> {
    Router::new()
        .route("/", get(async || file("index.html")))
        .route("/docs", get(async || file("docs.html")))
        // Relative, so that it also works under a proxy's prefix.
        .route("/docs/", get(async || Redirect::permanent("../docs")))
        .route("/web/{*path}", get(async |Path(path): Path<String>| file(&path)))
        .route("/openapi.yaml", get(async || ([(CONTENT_TYPE, "application/yaml")], openapi::YAML.as_str())))
        .merge(SwaggerUi::new("/swagger-ui"))
}

fn file(path: &str) -> Result<Response, Problem> {
    let file = Files::get(path).ok_or_else(|| Error::NotFound("there is no such file; the pages start at /".into()))?;
    let media_type = match path.rsplit('.').next() {
        Some("html") => "text/html; charset=utf-8",
        Some("css") => "text/css; charset=utf-8",
        Some("js") => "text/javascript; charset=utf-8",
        Some("svg") => "image/svg+xml",
        _ => "application/octet-stream",
    };
    Ok(([(CONTENT_TYPE, media_type)], file.data).into_response())
}

/// Tells browsers that no response may be framed, embedded by another site, cached, or run anyone else's code.
pub async fn protect(mut response: Response) -> Response {
    const POLICY: &str =
        "default-src 'self'; img-src 'self' data:; base-uri 'none'; form-action 'none'; frame-ancestors 'none'";
    for (name, value) in [
        ("content-security-policy", POLICY),
        ("cross-origin-resource-policy", "same-origin"),
        ("x-content-type-options", "nosniff"),
        ("cache-control", "no-store"),
    ] {
        response.headers_mut().insert(name, HeaderValue::from_static(value));
    }
    response
}
