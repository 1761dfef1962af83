//! Extractors whose refusals name the field, the cause and the remedy.

use axum::extract::{FromRequest, FromRequestParts, Request};
use axum::http::StatusCode;
use axum::http::request::Parts;
use axum::response::{IntoResponse, Response};
use futures_util::StreamExt;
use serde::Serialize;
use serde::de::DeserializeOwned;

use super::problem::Problem;
use crate::Error;
use crate::api::AppState;

/// A larger body is parsed on a blocking thread, so that it delays no other connection.
const INLINE_BYTES: usize = 32 << 10;

/// A JSON body of at most `--max-body-bytes`, whatever its `Content-Type`; also a JSON response.
pub struct Json<T>(pub T);

/// A JSON body of at most `--max-evaluation-bytes`.
pub struct EvaluationJson<T>(pub T);

impl<T: DeserializeOwned + Send + 'static> FromRequest<AppState> for Json<T> {
    type Rejection = Problem;

    async fn from_request(request: Request, state: &AppState) -> Result<Self, Problem> {
        parse(read(request, state.limits().max_body_bytes, "--max-body-bytes").await?).await.map(Self)
    }
}

impl<T: DeserializeOwned + Send + 'static> FromRequest<AppState> for EvaluationJson<T> {
    type Rejection = Problem;

    async fn from_request(request: Request, state: &AppState) -> Result<Self, Problem> {
        parse(read(request, state.limits().max_evaluation_bytes, "--max-evaluation-bytes").await?).await.map(Self)
    }
}

impl<T: Serialize> IntoResponse for Json<T> {
    fn into_response(self) -> Response {
        axum::Json(self.0).into_response()
    }
}

async fn read(request: Request, limit: usize, flag: &str) -> Result<Vec<u8>, Problem> {
    let mut chunks = request.into_body().into_data_stream();
    let mut body = Vec::new();
    while let Some(chunk) = chunks.next().await {
        let chunk = chunk.map_err(|cause| Error::Unreadable(format!("the body was cut short: {cause}")))?;
        if body.len() + chunk.len() > limit {
            return Err(Error::TooLarge(format!("the body exceeds {limit} bytes; send less, or raise {flag}")).into());
        }
        body.extend_from_slice(&chunk);
    }
    Ok(body)
}

async fn parse<T: DeserializeOwned + Send + 'static>(body: Vec<u8>) -> Result<T, Problem> {
    let inline = body.len() <= INLINE_BYTES;
    let parse = move || {
        let mut reader = serde_json::Deserializer::from_slice(&body);
        let value = serde_path_to_error::deserialize(&mut reader)
            .map_err(|cause| refusal(&cause.path().to_string(), cause.inner()))?;
        reader.end().map_err(|cause| refusal(".", &cause))?;
        Ok(value)
    };
    if inline { parse() } else { tokio::task::spawn_blocking(parse).await.map_err(Error::internal)? }
}

fn refusal(path: &str, cause: &serde_json::Error) -> Problem {
    let field = if path == "." { "the body" } else { path };
    Problem::from(if cause.is_data() {
        Error::Invalid(format!("{field}: {cause}; /docs describes each field"))
    } else {
        Error::Unreadable(format!("the body is not valid JSON: {cause}; send one JSON value in UTF-8"))
    })
}

/// The query string.
pub struct Query<T>(pub T);

impl<T: DeserializeOwned> FromRequestParts<AppState> for Query<T> {
    type Rejection = Error;

    async fn from_request_parts(parts: &mut Parts, _: &AppState) -> Result<Self, Error> {
        axum::extract::Query::try_from_uri(&parts.uri).map(|query| Self(query.0)).map_err(|refusal| {
            let cause = std::error::Error::source(&refusal).map_or_else(|| refusal.body_text(), ToString::to_string);
            Error::Invalid(format!("the query: {cause}; /docs describes each parameter"))
        })
    }
}

/// The path's parameters.
pub struct Path<T>(pub T);

impl<T: DeserializeOwned + Send> FromRequestParts<AppState> for Path<T> {
    type Rejection = Error;

    async fn from_request_parts(parts: &mut Parts, state: &AppState) -> Result<Self, Error> {
        let path = axum::extract::Path::from_request_parts(parts, state).await;
        path.map(|path| Self(path.0)).map_err(|refusal| Error::Invalid(refusal.body_text()))
    }
}
