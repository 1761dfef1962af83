//! Extractors whose refusals name the field, the cause and the remedy.

use axum::extract::{FromRequest, FromRequestParts, Request};
use axum::http::request::Parts;
use axum::response::{IntoResponse, Response};
use evenkeel_common::Error;
use serde::Serialize;
use serde::de::DeserializeOwned;

use super::problem::Problem;
use crate::api::AppState;

/// A JSON body of at most `--max-body-bytes`, whatever its `Content-Type`; also a JSON response.
pub struct Json<T>(pub T);

/// A JSON body of at most `--max-evaluation-bytes`.
pub struct EvaluationJson<T>(pub T);

impl<T: DeserializeOwned + Send + 'static> FromRequest<AppState> for Json<T> {
    type Rejection = Problem;

    async fn from_request(request: Request, state: &AppState) -> Result<Self, Problem> {
        state.bodies.json(request, state.limits().max_body_bytes, "--max-body-bytes").await.map(Self)
    }
}

impl<T: DeserializeOwned + Send + 'static> FromRequest<AppState> for EvaluationJson<T> {
    type Rejection = Problem;

    async fn from_request(request: Request, state: &AppState) -> Result<Self, Problem> {
        state.bodies.json(request, state.limits().max_evaluation_bytes, "--max-evaluation-bytes").await.map(Self)
    }
}

impl<T: Serialize> IntoResponse for Json<T> {
    fn into_response(self) -> Response {
        axum::Json(self.0).into_response()
    }
}

/// The query string.
pub struct Query<T>(pub T);

impl<T: DeserializeOwned> FromRequestParts<AppState> for Query<T> {
    type Rejection = Problem;

    async fn from_request_parts(parts: &mut Parts, _: &AppState) -> Result<Self, Problem> {
        axum::extract::Query::try_from_uri(&parts.uri).map(|query| Self(query.0)).map_err(|refusal| {
            let cause = std::error::Error::source(&refusal).map_or_else(|| refusal.body_text(), ToString::to_string);
            Error::Invalid(format!("the query: {cause}; /docs describes each parameter")).into()
        })
    }
}

/// The path's parameters.
pub struct Path<T>(pub T);

impl<T: DeserializeOwned + Send> FromRequestParts<AppState> for Path<T> {
    type Rejection = Problem;

    async fn from_request_parts(parts: &mut Parts, state: &AppState) -> Result<Self, Problem> {
        let path = axum::extract::Path::from_request_parts(parts, state).await;
        path.map(|path| Self(path.0)).map_err(|refusal| Error::Invalid(refusal.body_text()).into())
    }
}
