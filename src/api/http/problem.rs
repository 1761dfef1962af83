//! Errors as `application/problem+json` (RFC 9457).

use std::time::Duration;

use axum::http::header::{CONTENT_TYPE, RETRY_AFTER, WWW_AUTHENTICATE};
use axum::http::{HeaderValue, StatusCode};
use axum::response::{IntoResponse, Response};
use evenkeel_common::Error;
use serde::Serialize;
use utoipa::ToSchema;

pub const MEDIA_TYPE: &str = "application/problem+json";

/// All that a client is told of a panic.
pub const PANICKED: &str = "the server failed on this request; please report it with the log's lines around its id";

/// Why a request failed.
#[derive(Clone, Debug, Serialize, ToSchema)]
pub struct Problem {
    /// Always `about:blank`: the status says what kind of problem it is.
    r#type: &'static str,
    title: &'static str,
    #[serde(serialize_with = "status_number")]
    #[schema(value_type = u16)]
    pub status: StatusCode,
    /// The field or line, the cause and the remedy.
    pub detail: String,
    #[serde(skip)]
    retry_after: Option<Duration>,
}

fn status_number<S: serde::Serializer>(status: &StatusCode, serializer: S) -> Result<S::Ok, S::Error> {
    serializer.serialize_u16(status.as_u16())
}

impl Problem {
    pub fn new(status: StatusCode, detail: impl Into<String>) -> Self {
        let title = status.canonical_reason().unwrap_or_default();
        Self { r#type: "about:blank", title, status, detail: detail.into(), retry_after: None }
    }

    pub fn retry_after(self, wait: Duration) -> Self {
        Self { retry_after: Some(wait), ..self }
    }
}

impl From<Error> for Problem {
    fn from(error: Error) -> Self {
        let problem = |status| Self::new(status, error.to_string());
        match error {
            Error::Unreadable(_) => problem(StatusCode::BAD_REQUEST),
            Error::Invalid(_) => problem(StatusCode::UNPROCESSABLE_ENTITY),
            Error::TooLarge(_) => problem(StatusCode::PAYLOAD_TOO_LARGE),
            Error::NotFound(_) => problem(StatusCode::NOT_FOUND),
            Error::Conflict(_) => problem(StatusCode::CONFLICT),
            Error::Unavailable(_) => problem(StatusCode::SERVICE_UNAVAILABLE).retry_after(Duration::from_secs(2)),
            Error::Overloaded { ahead } => problem(StatusCode::TOO_MANY_REQUESTS).retry_after(ahead),
            Error::DeadlinePassed | Error::Cancelled => problem(StatusCode::GATEWAY_TIMEOUT),
            Error::Internal(_) => problem(StatusCode::INTERNAL_SERVER_ERROR),
        }
    }
}

impl IntoResponse for Problem {
    fn into_response(self) -> Response {
        let mut response = (self.status, [(CONTENT_TYPE, MEDIA_TYPE)], axum::Json(&self)).into_response();
        if let Some(wait) = self.retry_after {
            response.headers_mut().insert(RETRY_AFTER, (wait.as_secs_f64().round() as u64).max(1).into());
        }
        if self.status == StatusCode::UNAUTHORIZED {
            // Google's Python client can't parse a challenge that has no parameter.
            response.headers_mut().insert(WWW_AUTHENTICATE, HeaderValue::from_static("Bearer realm=\"evenkeel\""));
        }
        // For the layers that log it, or that give it another protocol's shape.
        response.extensions_mut().insert(self);
        response
    }
}
